//! Hermes's private names, from the table that the Python programs read too.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

/// The whole table, in the form in which the Python programs are given it.
pub static NAME_TABLE: LazyLock<Value> =
    LazyLock::new(|| toml::from_str(include_str!("names.toml")).expect("the table is valid TOML"));

/// The parts that Rust uses.
pub static NAMES: LazyLock<Names> =
    LazyLock::new(|| Names::deserialize(&*NAME_TABLE).expect("the table has every part"));

#[derive(Debug, Deserialize)]
pub struct Names {
    pub checks: CheckNames,
    pub files: FileNames,
    /// From the name of a memory slot to its key in the `browser` section.
    pub kept_settings: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
pub struct CheckNames {
    pub navigate: Vec<String>,
    pub exec: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct FileNames {
    pub deciding: Vec<String>,
}
