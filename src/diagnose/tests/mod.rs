//! The judges on made-up facts. Real machines are in `tests/`.

mod causes;
mod codes;
mod containers;
mod healthy;
mod inspection;
mod instances;
mod machine;
mod plugin;
mod processes;
mod remedies;
mod snapshots;
mod tasks;
mod verdicts;

pub(crate) use self::codes::arrange;
pub(crate) use self::healthy::healthy;
