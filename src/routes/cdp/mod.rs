//! The CDP route.

pub mod endpoint;
