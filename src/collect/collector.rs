//! What every part of a run shares.

use crate::facts::{Options, Setup};
use crate::net::fixture::Fixture;
use crate::routes::Attempt;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;

/// Is told what the doctor is waiting for.
pub type OnProgress<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Clone, Copy)]
pub struct Collector<'a> {
    pub options: &'a Options,
    pub fixture: &'a Fixture,
    pub workspace: &'a Workspace,
    pub progress: OnProgress<'a>,
    pub deadline: Deadline,
}

impl<'a> Collector<'a> {
    /// The same, for work that does not show its progress.
    pub fn quiet(self) -> Self {
        Self { progress: &|_| (), ..self }
    }

    pub fn attempt(self, setup: &'a Setup) -> Attempt<'a> {
        Attempt { setup, fixture: self.fixture, workspace: self.workspace, deadline: self.deadline }
    }
}
