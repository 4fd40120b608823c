//! What the engine's knowledge adds to a finding, and the commands for the host's shell.

use jiff::tz::TimeZone;

use super::healthy;
use super::instances::Machine;
use super::machine::{at, failure};
use super::verdicts::{changed, commands};
use crate::diagnose::add_sibling;
use crate::facts::{
    CdpFault, Container, ContainerActivity, ContainerLimits, ContainerManager, ContainerMarker, FromHost,
    HostFacts, HostShell, Lifeline, NoEntry, PathProblem, PathPurpose, Role, Volume,
};
use crate::report::{Class, Code, LinkId, Verdict};

fn host_shell() -> HostShell {
    HostShell {
        own_command: "hermes-browser".into(),
        own_path: "/usr/bin/hermes-browser".into(),
        ..Default::default()
    }
}

fn container() -> Container {
    let volume = Volume { on_host: "/srv/bot".into(), inside: "/home/ada/.hermes".into() };
    Container { engine: "docker".into(), name: "bot".into(), volumes: vec![volume], ..Container::default() }
}

pub fn host_facts(why: NoEntry) -> HostFacts {
    HostFacts {
        why,
        now: at(30),
        time_zone: TimeZone::UTC,
        system_name: "Linux".into(),
        host_name: "box".into(),
        user: "ada".into(),
        shell: host_shell(),
        own_file: "/usr/bin/hermes-browser".into(),
        profile: None,
        named_container: None,
        variables: Vec::new(),
    }
}

impl Machine {
    /// The doctor was started from the host of this machine, which is a container.
    pub(super) fn in_container(&mut self) -> &mut Container {
        self.target.caller.has_sudo = false;
        let from_host = FromHost { container: container(), shell: host_shell(), ..FromHost::default() };
        &mut self.target.caller.from_host.get_or_insert(from_host).container
    }

    pub(super) fn container_is(&mut self, activity: ContainerActivity) {
        let mut container = Box::new(container());
        container.state.activity = activity;
        self.no_entry = Some(NoEntry::Down { container, errors: vec!["OSError: no space".into()] });
    }

    fn with_stale_gateway(&mut self, lifeline: Lifeline) -> &mut Self {
        super::codes::arrange(Code::GatewayStaleBrowserCheck, self);
        (self.process().is_supervised, self.process().lifeline) = (false, lifeline);
        self
    }
}

fn remedy(machine: &Machine, code: Code) -> String {
    machine.finding(code).unwrap().remedy.unwrap().summary
}

#[test]
fn the_restart_fits_what_started_the_gateway() {
    let restart = |lifeline, is_supervised| {
        commands(&changed(|f| {
            f.with_stale_gateway(lifeline).process().is_supervised = is_supervised;
            f.in_container();
        }))
    };
    assert_eq!(restart(Lifeline::MainProcess, false), ["docker restart bot -t 60"]);
    assert_eq!(restart(Lifeline::UnderMainProcess, false), ["docker restart bot -t 60"]);
    assert_eq!(restart(Lifeline::MainProcess, true), ["docker exec bot hermes gateway restart"]);
    assert_eq!(restart(Lifeline::Apart, false), ["docker exec -d bot hermes gateway run --replace"]);
}

#[test]
fn inside_and_under_a_unit_only_a_person_restarts_the_container() {
    let inside = changed(|f| {
        let marker =
            ContainerMarker { kind: "Docker", marker: "m", hermes_bypasses: true, helper_bypasses: true };
        f.with_stale_gateway(Lifeline::MainProcess).system.containers.push(marker);
    });
    let under_unit = changed(|f| {
        f.with_stale_gateway(Lifeline::MainProcess).in_container().manager =
            ContainerManager::Systemd { unit: "bot.service".into(), is_user_unit: false };
    });
    assert_eq!(commands(&inside), [""; 0]);
    assert_eq!(commands(&under_unit), ["sudo systemctl restart bot.service"]);
    for machine in [&inside, &under_unit] {
        let step = machine.report().next_steps.remove(0);
        assert!(step.summary.contains("restart the container") && Class::of(&step.actions) == Class::Manual);
    }
}

#[test]
fn a_missing_browser_belongs_in_the_image_whatever_the_host_has() {
    let mut machine = changed(|f| _ = f.in_container());
    machine.no_browser();
    machine.target.caller.from_host.as_mut().unwrap().browser = Some("/usr/bin/chromium".into());
    assert!(machine.finding(Code::BrowserMissing).unwrap().summary.contains("container cannot see it"));
    assert!(
        remedy(&machine, Code::BrowserMissing)
            .contains("`RUN apt-get update && apt-get install -y chromium`")
    );
    assert_eq!(
        commands(&machine),
        [
            "docker exec --user=root bot apt-get update",
            "docker exec --user=root bot apt-get install -y chromium"
        ]
    );
    machine.in_container().is_read_only = true;
    assert_eq!(commands(&machine), [""; 0]);
}

#[test]
fn an_edit_says_whether_it_outlives_the_container() {
    let mut machine = changed(|f| super::codes::arrange(Code::BackendToolsetDenied, f));
    machine.in_container();
    assert!(remedy(&machine, Code::BackendToolsetDenied).ends_with("so it outlives the container."));
    machine.in_container().volumes.clear();
    assert!(remedy(&machine, Code::BackendToolsetDenied).contains("lost when the container is replaced"));
}

#[test]
fn a_loopback_address_of_the_definition_is_changed_in_the_compose_file() {
    let address = "http://127.0.0.1:9222";
    let mut machine = changed(|f| {
        f.target.env.set("BROWSER_CDP_URL", address);
        f.cdp_fault(CdpFault::Tcp(failure(), None));
        f.config("");
        f.in_container().variables = vec![("BROWSER_CDP_URL".into(), address.into())];
        f.in_container().manager = ContainerManager::Compose {
            project: "bots".into(),
            files: vec!["/srv/my bots/compose.yml".into()],
            service: "hermes".into(),
        };
    });
    let up = "`docker compose -p bots -f '/srv/my bots/compose.yml' up -d hermes`";
    assert!(remedy(&machine, Code::LaunchCdpClosed).contains(up));
    assert!(!remedy(&machine, Code::LaunchCdpClosed).contains("host.docker.internal"));
    machine.in_container().has_own_network = true;
    assert!(remedy(&machine, Code::LaunchCdpClosed).contains("host.docker.internal:host-gateway"));
}

#[test]
fn a_read_only_root_stays_read_only() {
    let machine = changed(|f| {
        f.unusable("/tmp", PathPurpose::Temp, PathProblem::ReadOnly);
        f.in_container().is_read_only = true;
    });
    assert!(remedy(&machine, Code::LaunchTempFolder).contains("with `--tmpfs=/tmp`"));
}

#[test]
fn tight_limits_are_named_only_for_a_crash() {
    let limits = ContainerLimits { shm_bytes: Some(64 << 20), memory_bytes: Some(256 << 20), pids: Some(64) };
    let mut machine = changed(|f| f.in_container().limits = limits);
    assert_eq!(machine.report().verdict, Verdict::Pass);
    super::codes::arrange(Code::LaunchResources, &mut machine);
    let remedy = remedy(&machine, Code::LaunchResources);
    assert!(["--memory=2g", "--pids-limit=1024", "--shm-size=1g"].iter().all(|flag| remedy.contains(flag)));
}

#[test]
fn a_stale_dashboard_in_another_container_fails_the_one_hermes() {
    let mut report = changed(|f| _ = f.with_gateway().in_container()).report();
    let dashboard = changed(|f| {
        f.with_stale_gateway(Lifeline::MainProcess).process().role = Role::Dashboard;
        f.memory().finds_chromium = Some(false);
        f.in_container().name = "board".into();
    });
    add_sibling(&mut report, &healthy().report());
    assert_eq!(report.verdict, Verdict::Pass);
    add_sibling(&mut report, &dashboard.report());
    assert_eq!((report.verdict, report.first_broken), (Verdict::Fail, Some(LinkId::Gateway)));
    let written = crate::render::with_commands(&crate::redact::Redactor::default().redact(report));
    assert_eq!(written.next_steps[0].commands, ["docker restart board -t 60"]);
}
