//! The Camofox route.

pub mod server;
