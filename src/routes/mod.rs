//! How to try each route to a browser, with one folder for each route.

pub mod attempt;
pub mod camofox;
pub mod cdp;
pub mod cloud;
pub mod drills;
pub mod driver;
pub mod mcp;
