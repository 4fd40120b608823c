//! What a check may look at.

use crate::facts::{Facts, Instance, Platform, Setup, is_on_platform};
use crate::remedy::planner::Planner;

/// One instance under judgement.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub facts: &'a Facts,
    pub instance: &'a Instance,
    pub setup: &'a Setup,
    pub planner: Planner<'a>,
}

impl<'a> Context<'a> {
    pub fn new(facts: &'a Facts, instance: &'a Instance) -> Self {
        let planner = Planner::new(&facts.target.caller, &facts.system, instance);
        Self { facts, instance, setup: &instance.setup, planner }
    }

    /// The same instance with other variables.
    pub fn with_setup(self, setup: &'a Setup) -> Self {
        Self { setup, planner: Planner { setup, ..self.planner }, ..self }
    }

    /// Whether the instance is for the profile that the report is about.
    pub fn is_target_profile(self) -> bool {
        self.setup.home.path == self.facts.subject().home().path
    }

    pub fn needs(self, platform: &str) -> bool {
        let needed = &self.instance.platforms;
        needed.is_empty() || needed.iter().any(|asked| is_on_platform(asked, platform))
    }

    pub fn needed_platforms(self) -> impl Iterator<Item = &'a Platform> {
        self.setup.platforms().filter(move |(name, _)| self.needs(name)).map(|(_, platform)| platform)
    }
}
