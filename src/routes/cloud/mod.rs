//! The cloud route.

pub mod vendor;
