//! Restarts a service, but only one that would work afterwards and that has no work in progress.

use std::time::Duration;

use anyhow::Result;

use crate::collect::{Run, Session};
use crate::diagnose;
use crate::facts::{Home, Options, Workload};
use crate::fix::{Applied, Applier, Gateway};
use crate::hermes::home;
use crate::report::{Action, Change, Class};

pub const COME_BACK_LIMIT: Duration = Duration::from_secs(90);

pub struct Restart<'a> {
    session: &'a Session,
    options: &'a Options,
    action: &'a Action,
    /// A profile of the gateway that is restarted. It need not be the one that was examined.
    home: Home,
}

impl<'a> Restart<'a> {
    pub fn new(session: &'a Session, options: &'a Options, action: &'a Action) -> Self {
        let home = match &action.change {
            Change::Restart { profile: Some(profile), .. } => session.for_profile(profile).home().clone(),
            _ => session.home().clone(),
        };
        Self { session, options, action, home }
    }

    /// Why the gateway must not be restarted at this moment.
    pub fn obstacle(&self) -> Result<Option<String>> {
        let mut served: Vec<_> = self.gateways().into_iter().flat_map(|gateway| gateway.profiles).collect();
        if served.is_empty() {
            served.push(self.home.profile.clone());
        }
        for profile in served {
            if !self.would_work(&profile)? {
                return Ok(Some(format!(
                    "`hermes-browser doctor --preflight --profile {profile}` does not pass"
                )));
            }
        }
        // A pre-flight takes seconds, in which a turn can begin. So this comes last.
        let forbids = |workload: &Workload| match workload {
            Workload::Idle => false,
            // The user has agreed to a step that "may interrupt the bot".
            Workload::Unknown => self.action.class == Class::Safe,
            Workload::Busy(_) => true,
        };
        let workload = self.gateways().iter().map(Gateway::workload).find(forbids);
        Ok(workload.map(|workload| format!("the gateway {workload}")))
    }

    /// The gateways that the restart would end. That of a container ends them all.
    fn gateways(&self) -> Vec<Gateway> {
        if self.action.change != Change::RestartContainer {
            return Vec::from_iter(Gateway::serving(&self.home));
        }
        let mut all: Vec<_> = home::profiles(&self.home).iter().filter_map(Gateway::serving).collect();
        all.dedup_by(|one, other| one.profiles == other.profiles);
        all
    }

    pub fn run(&self, applier: &Applier) -> Vec<Applied> {
        let old = Gateway::serving(&self.home);
        let outcome = applier.run(self.action);
        let is_back =
            outcome.is_done() && Gateway::wait_for_new(&self.home, old.as_ref(), COME_BACK_LIMIT).is_some();
        if is_back { vec![outcome] } else { vec![outcome, Applied::NotBack] }
    }

    fn would_work(&self, profile: &str) -> Result<bool> {
        let is_examined = profile == self.session.home().profile;
        let mut options = self.options.clone();
        options.selection.profile = Some(profile.to_owned());
        if !is_examined {
            // A profile that has turned its browser off loses nothing by a restart.
            options.without_browser.push(profile.to_owned());
            options.platform = None;
        }
        let options = Options {
            preflight: true,
            deep: false,
            session: None,
            requires_gateway: false,
            // One launch for each gateway is enough, however many profiles it serves.
            quick: options.quick || !is_examined && profile != self.home.profile,
            ..options
        };
        let report = diagnose::judge(&self.session.for_profile(profile).facts(&Run::new(&options, &|_| ()))?);
        Ok(report.exit_code(false) == 0)
    }
}
