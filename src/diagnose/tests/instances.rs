//! A machine as a test describes it, and the instances that a run would find on it.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::diagnose::{judge, judge_host};
use crate::facts::{
    Daemon, EnvOrigin, Facts, History, Instance, InstanceKind, Leftover, NoEntry, NotExamined, Options,
    RecordedGateway, Relevance, Role, Running, Service, Setup, System, Target,
};
use crate::report::{Code, Finding, Report};

pub struct Machine {
    pub options: Options,
    pub now: Timestamp,
    pub target: Target,
    pub system: System,
    /// The shell's.
    pub setup: Setup,
    pub service: Option<Service>,
    pub processes: Vec<TestProcess>,
    pub gateway_record: RecordedGateway,
    pub histories: BTreeMap<String, History>,
    pub leftovers: Vec<Leftover>,
    pub daemons: Vec<Daemon>,
    pub skill_tools: Vec<(String, String)>,
    /// Present if the doctor gets no further than a container's host.
    pub no_entry: Option<NoEntry>,
}

pub struct TestProcess {
    pub running: Running,
    /// Where they are absent, it has the machine's.
    pub setup: Option<Setup>,
    pub service: Option<Service>,
    pub not_examined: Option<NotExamined>,
}

impl Machine {
    pub fn report(&self) -> Report {
        match &self.no_entry {
            Some(why) => judge_host(&super::containers::host_facts(why.clone())),
            None => judge(&self.facts()),
        }
    }

    pub fn finding(&self, code: Code) -> Option<Finding> {
        self.report().findings().find(|finding| finding.code == code).cloned()
    }

    pub fn facts(&self) -> Facts {
        Facts {
            options: self.options.clone(),
            now: self.now,
            time_zone: TimeZone::UTC,
            target: self.target.clone(),
            system: self.system.clone(),
            instances: self.instances(),
            gateway_record: self.gateway_record.clone(),
            histories: self.histories.clone(),
            leftovers: self.leftovers.clone(),
            daemons: self.daemons.clone(),
            skill_tools: self.skill_tools.clone(),
            gateway_time: Duration::ZERO,
            conversation_time: Duration::ZERO,
        }
    }

    fn instances(&self) -> Vec<Instance> {
        let mut instances: Vec<_> = self.processes.iter().map(|process| self.of_process(process)).collect();
        let is_own = |instance: &&Instance| instance.home().path == self.target.home.path;
        let has_gateway = instances.iter().filter(is_own).any(|instance| instance.gateway().is_some());
        let is_served = instances
            .iter()
            .filter(is_own)
            .filter_map(Instance::process)
            .any(|process| process.role != Role::Chat);
        let mut subject = self.shell();
        if has_gateway || self.options.preflight {
            subject.platforms = self.gateway_record.platforms.clone();
        }
        if self.options.preflight {
            let origin = if self.service.is_some() { EnvOrigin::Service } else { EnvOrigin::Shell };
            (subject.kind, subject.service) = (InstanceKind::Next(origin), self.service.clone());
        } else if is_served && self.options.platform.as_deref() != Some("cli") {
            subject.relevance = Relevance::Idle;
        } else if self.service.is_some() && !has_gateway {
            instances.push(Instance {
                kind: InstanceKind::Stopped,
                service: self.service.clone(),
                ..self.shell()
            });
        }
        if !self.options.is_from_bot {
            instances.insert(0, subject);
        }
        for instance in &mut instances {
            instance.setup.tasks = self.options.tasks();
            if let Some(platform) = &self.options.platform {
                instance.platforms = [platform.clone()].into();
            }
        }
        instances
    }

    fn shell(&self) -> Instance {
        let home = self.target.home.clone();
        Instance {
            kind: InstanceKind::Shell,
            relevance: Relevance::Serving,
            account: self.target.account.clone(),
            env: self.target.env.clone(),
            service: None,
            platforms: Vec::new(),
            command: Some("/usr/bin/hermes".into()),
            is_on_callers_path: true,
            setup: Setup { launch_home: home.clone(), home, ..self.setup.clone() },
            not_examined: None,
        }
    }

    fn of_process(&self, found: &TestProcess) -> Instance {
        let process = &found.running.process;
        let setup = found.setup.clone().unwrap_or_else(|| self.setup.clone());
        let is_own = process.launch_home.path == self.target.home.path;
        Instance {
            kind: InstanceKind::Running(Box::new(found.running.clone())),
            relevance: if self.options.preflight { Relevance::ReplacedByRestart } else { Relevance::Serving },
            service: found.service.clone().or(if is_own || self.options.preflight {
                self.service.clone()
            } else {
                None
            }),
            platforms: process.platforms.clone(),
            setup: Setup { home: process.home.clone(), launch_home: process.launch_home.clone(), ..setup },
            not_examined: found.not_examined.clone(),
            ..self.shell()
        }
    }
}
