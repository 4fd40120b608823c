//! How findings add up, and the commands that they advise.

use super::healthy;
use super::instances::Machine;
use super::machine::failure;
use crate::diagnose::judge_with_trials;
use crate::facts::{
    Account, BridgeError, CLASSIC, CdpFault, Drills, Hang, LAUNCHER, PM, Platform, ProgramFault,
    ServiceManager, StepError, UNKNOWN, step,
};
use crate::facts::{Activity, NotExamined, Role, ServiceState, Setting};
use crate::hermes::home;
use crate::remedy::planner::Planner;
use crate::remedy::shell;
use crate::report::{Basis, Change, Class, Code, LinkId, LinkStatus, Remedy, Report, Scope, Status, Verdict};

pub fn changed(change: impl FnOnce(&mut Machine)) -> Machine {
    let mut machine = healthy();
    change(&mut machine);
    machine
}

pub fn commands(machine: &Machine) -> Vec<String> {
    let report = machine.report();
    report.next_steps.iter().flat_map(|step| commands_of(step, &report)).collect()
}

fn commands_of(remedy: &Remedy, report: &Report) -> Vec<String> {
    remedy.actions.iter().flat_map(|action| shell::commands(action, report.shell.as_ref().unwrap())).collect()
}

#[test]
fn exit_codes_follow_the_contract() {
    let codes = |machine: Machine| [false, true].map(|strict| machine.report().exit_code(strict));
    assert_eq!(codes(healthy()), [0, 0]);
    assert_eq!(codes(changed(|f| f.unsandboxed().system.is_root = true)), [0, 1]);
    assert_eq!(codes(changed(|f| _ = f.no_browser())), [1, 1]);
    assert_eq!(codes(changed(|f| f.npx_says("ENOTCACHED"))), [3, 1]);
    assert_eq!(codes(changed(|f| f.records().database_error = Some("locked".into()))), [0, 1]);
}

#[test]
fn a_fault_blocks_what_depends_on_it() {
    let report = changed(|f| _ = f.with_gateway().no_browser()).report();
    let statuses: Vec<_> = report.links.iter().map(|link| link.status.word()).collect();
    assert_eq!(statuses, ["pass", "pass", "fail", "blocked", "blocked", "skip"]);
}

#[test]
fn a_fault_that_the_launch_reveals_belongs_to_its_cause() {
    let machine = changed(|f| {
        f.page_load().loaded =
            Err(StepError::Failed("error while loading shared libraries: libgbm.so.1: gone".into()));
    });
    assert_eq!(machine.report().first_broken, Some(LinkId::Browser));
    assert_eq!(commands(&machine), ["sudo apt-get install -y --reinstall libgbm1"]);
}

#[test]
fn a_loaded_page_overrules_a_bad_look() {
    let machine = changed(|f| {
        f.setup.browser.launched.as_mut().unwrap().fault = Some(ProgramFault::WrongCpu("x86".into()));
    });
    assert_eq!(machine.report().verdict, Verdict::Warn);
}

#[test]
fn a_route_that_hermes_could_not_name_is_taken_from_the_settings() {
    let machine = changed(|f| {
        f.answers().route = Err(BridgeError::MissingNames(vec!["_get_cdp_override".into()]));
        f.config("browser: {cdp_url: 'http://127.0.0.1:9222'}");
    });
    let route = machine.finding(Code::BackendRoute).unwrap();
    assert!(route.summary.starts_with("The route is CDP endpoint") && route.basis == Basis::Inferred);
}

#[test]
fn a_guess_about_a_hermes_that_could_not_be_asked_is_no_failure() {
    let machine = changed(|f| {
        f.no_browser();
        f.setup.answers = Err(BridgeError::ForeignCode(1000));
    });
    assert_eq!(machine.report().exit_code(false), 3);
}

#[test]
fn only_hermes_s_own_limit_makes_a_slow_browser_a_failure() {
    let status = |missed: bool| {
        let machine = changed(|f| {
            (f.page_load().loaded, f.page_load().hang) =
                (Err(StepError::TimedOut), missed.then_some(Hang::AtStart));
        });
        machine.finding(Code::LaunchTimedOut).unwrap().status
    };
    assert_eq!([status(false), status(true)], [Status::Unknown, Status::Fail]);
}

#[test]
fn a_fault_that_only_the_shell_has_is_a_warning_unless_the_terminal_is_asked_about() {
    let mut machine = changed(|f| _ = f.with_gateway().own_setup(|_| ()).no_browser());
    assert_eq!(machine.report().verdict, Verdict::Warn);
    machine.options.platform = Some("cli".into());
    assert_eq!(machine.report().first_broken, Some(LinkId::Browser));
}

#[test]
fn an_unrelated_duplicate_key_does_not_take_the_blame() {
    let machine = changed(|f| _ = f.config("agent: {max_turns: 1}\nagent: {max_turns: 2}").no_browser());
    assert_eq!(machine.report().first_broken, Some(LinkId::Browser));
}

#[test]
fn a_hidden_fault_is_a_later_step_and_not_the_verdict() {
    let machine = changed(|f| f.with_gateway().cdp_fault(CdpFault::Tcp(failure(), None)));
    let report =
        judge_with_trials(&machine.facts(), &[changed(|f| _ = f.with_gateway().no_browser()).facts()]);
    let scopes: Vec<_> = report.next_steps.iter().map(|step| step.scope).collect();
    assert_eq!(
        (report.first_broken, scopes),
        (Some(LinkId::Launch), vec![Scope::Config, Scope::Package, Scope::Process])
    );
    assert!(!report.next_steps[0].summary.contains("Tried"));
    assert!(
        judge_with_trials(&machine.facts(), &[healthy().facts()]).next_steps[0]
            .summary
            .ends_with("(Tried on a copy: the page loaded.)")
    );
}

#[test]
fn a_drill_that_ran_out_of_time_is_unknown() {
    let verdict = |error| {
        let workflow = vec![step("back", Err(error))];
        changed(|f| {
            (f.options.deep, f.page_load().drills) = (true, Drills { workflow, ..Drills::default() });
        })
        .report()
        .verdict
    };
    assert_eq!(
        [verdict(failure()), verdict(crate::facts::StepError::NotFinished)],
        [Verdict::Fail, Verdict::Unknown]
    );
}

#[test]
fn a_toolset_that_is_off_fails_only_where_it_is_needed() {
    let status = |more: fn(&mut Machine)| {
        let mut machine = changed(more);
        machine.setup.tools.as_mut().unwrap().platforms.insert("irc".into(), Platform::default());
        machine.finding(Code::BackendToolsetOff).unwrap().status
    };
    assert_eq!(status(|_| ()), Status::Info);
    assert_eq!(status(|f| _ = f.with_gateway()), Status::Fail);
    assert_eq!(status(|f| f.options.platform = Some("irc".into())), Status::Fail);
}

#[test]
fn a_broken_server_is_a_warning_only_while_another_route_works() {
    let mut machine = changed(|f| f.check().handshake = Some(Err(failure())));
    assert_eq!(machine.report().verdict, Verdict::Fail);
    machine.platforms(|platform| (platform.on, platform.tools) = (true, vec!["browser_navigate".into()]));
    assert_eq!(machine.report().verdict, Verdict::Warn);

    // The terminal's route is no help to the one platform that the gateway serves.
    let irc = Platform { toolsets: vec!["pages".into()], ..Platform::default() };
    machine.with_gateway().setup.tools.as_mut().unwrap().platforms.insert("irc".into(), irc);
    assert_eq!(machine.report().verdict, Verdict::Fail);
}

#[test]
fn advice_about_the_sandbox_keeps_the_user_s_switches() {
    let machine = changed(|f| _ = f.files("", "AGENT_BROWSER_ARGS=--lang=de --no-sandbox"));
    let facts = machine.facts();
    let planner = Planner::new(&facts.target.caller, &facts.system, facts.subject());
    let with = |value| planner.set_variable("AGENT_BROWSER_ARGS", value, Class::Unsafe);
    assert_eq!(planner.drop_sandbox(), with("--lang=de,--no-sandbox"));
    assert_eq!(planner.keep_sandbox(), with("--lang=de,--disable-dev-shm-usage"));
}

#[test]
fn remedies_fit_the_generation() {
    let advised = |generation| {
        commands(&changed(|f| {
            f.setup.generation = generation;
            f.no_browser();
        }))
    };
    assert_eq!(advised(&CLASSIC), ["sudo apt-get install -y chromium"]);
    assert_eq!(advised(&PM), ["hermes pm install chromium"]);
}

#[test]
fn the_restart_fits_the_profile_the_user_and_the_service() {
    let restart = |change: fn(&mut Machine)| {
        let machine = changed(|f| {
            f.service();
            change(f);
        });
        commands_of(&machine.finding(Code::GatewayRestart).unwrap().remedy.unwrap(), &machine.report())
    };
    assert_eq!(
        restart(|f| f.target.home = home::resolve(&f.target.env, Some("work"))),
        ["hermes -p work gateway restart"]
    );
    assert_eq!(
        restart(|f| f.service().manager = ServiceManager::SystemdSystem),
        ["sudo systemctl restart hermes-gateway.service"]
    );
    assert_eq!(
        restart(|f| f.target.caller.account = Account::default()),
        ["runuser -u ada -- env HERMES_HOME=/home/ada/.hermes /usr/bin/hermes gateway restart"]
    );
    // One gateway serves this profile among others.
    assert_eq!(
        restart(|f| {
            f.with_gateway().target.home = home::resolve(&healthy().target.env, Some("work"));
            f.process().home = f.target.home.clone();
        }),
        ["hermes gateway restart"]
    );
    assert_eq!(
        restart(|f| f.with_gateway().process().is_supervised = false),
        [r#"(trap "" HUP; setsid hermes gateway run --replace </dev/null >/dev/null 2>&1 &)"#]
    );
}

#[test]
fn a_pre_flight_does_not_approve_a_crash_loop() {
    let exit_code = |activity| {
        changed(|f| {
            f.service().state = Some(ServiceState { activity, is_enabled: true, ..ServiceState::default() });
        })
        .report()
        .exit_code(false)
    };
    assert_eq!([Activity::CrashLoop, Activity::Failed, Activity::Stopped].map(exit_code), [1, 0, 0]);
}

#[test]
fn a_pre_flight_asks_for_a_restart_only_if_that_cures_something() {
    let steps = |code| {
        let mut machine = healthy();
        super::codes::arrange(code, &mut machine);
        machine.options.preflight = true;
        machine.report().next_steps.len()
    };
    assert_eq!([Code::GatewayCurrent, Code::GatewayStaleBrowserCheck].map(steps), [0, 1]);
}

#[test]
fn an_ignored_unknown_is_shown_and_is_never_a_pass() {
    let report = changed(|f| {
        f.npx_says("ENOTCACHED");
        f.options.ignored = vec![Code::HelperNeedsDownload.name()];
    })
    .report();
    let finding = report.findings().find(|finding| finding.ignored).unwrap();
    assert_eq!((finding.status, report.links[1].status), (Status::Unknown, LinkStatus::Skip));
    assert_eq!((report.exit_code(true), report.next_steps.len()), (0, 0));
}

#[test]
fn a_required_gateway_must_run_whatever_its_service_says() {
    let exit_code = |change: fn(&mut Machine)| {
        changed(|f| {
            change(f);
            (f.options.requires_gateway, f.options.preflight) = (true, false);
        })
        .report()
        .exit_code(false)
    };
    assert_eq!(exit_code(|f| _ = f.with_gateway()), 0);
    assert_eq!(exit_code(|_| ()), 1);
    assert_eq!(
        exit_code(|f| f.service().state =
            Some(ServiceState { activity: Activity::Stopped, is_enabled: true, ..ServiceState::default() })),
        1
    );
}

#[test]
fn no_restart_of_the_doctor_s_own_parent_can_be_applied() {
    for manager in [ServiceManager::SystemdUser, ServiceManager::SystemdSystem, ServiceManager::Launchd] {
        let classes = [false, true].map(|started_doctor| {
            let machine = changed(|f| {
                f.service().manager = manager;
                f.with_gateway().process().started_doctor = started_doctor;
            });
            machine.finding(Code::GatewayRestart).unwrap().remedy.unwrap().actions[0].class == Class::Manual
        });
        assert_eq!(classes, [false, true]);
    }
}

#[test]
fn a_terminal_chat_that_asks_hears_nothing_about_the_gateway() {
    let machine = changed(|f| {
        f.with_gateway().process().role = Role::Chat;
        (f.options.is_from_bot, f.gateway_record.is_hidden) = (true, true);
    });
    let codes: Vec<_> = machine.report().links[4].findings.iter().map(|finding| finding.code).collect();
    assert_eq!(codes, [Code::GatewayCurrent]);
}

#[test]
fn a_browser_in_a_sandbox_is_judged_by_the_bot_s_latest_call() {
    let exit_code =
        |story: fn(&mut Machine)| changed(|f| story(f.sandbox("docker", None))).report().exit_code(false);
    assert_eq!(exit_code(|_| ()), 3);
    assert_eq!(exit_code(|f| _ = f.call(2, None)), 0);
    assert_eq!(exit_code(|f| _ = f.call(2, Some("agent-browser: not found"))), 1);
    assert_eq!(exit_code(|f| _ = f.call(2, None).config_edited(5)), 3);
}

#[test]
fn a_gateway_that_a_chat_started_is_restarted_in_the_background() {
    let machine = changed(|f| {
        f.answers().can_detach_gateway = true;
        f.with_gateway().memory().finds_chromium = Some(false);
        f.process().is_supervised = false;
        f.process().env.as_mut().unwrap().set("HERMES_GATEWAY_DETACHED", "1");
    });
    assert_eq!(commands(&machine), ["hermes gateway restart --detach"]);
    assert_eq!(machine.report().next_steps[0].summary, "Restart the gateway.");
}

#[test]
fn an_apparmor_profile_is_advised_only_where_it_gives_the_sandbox_back() {
    let advises_profile = |generation| {
        let machine = changed(|f| {
            f.unsandboxed().system.apparmor_restricts_userns = true;
            f.setup.generation = generation;
        });
        machine
            .finding(Code::HostApparmorUserns)
            .unwrap()
            .remedy
            .unwrap()
            .summary
            .contains("apparmor-profile")
    };
    assert_eq!([&CLASSIC, &LAUNCHER, &UNKNOWN].map(advises_profile), [true, false, false]);
}

#[test]
fn a_stale_gateway_gets_the_restart_of_its_own_unit() {
    let machine = changed(|f| {
        f.service().manager = ServiceManager::SystemdSystem;
        f.options.preflight = false;
        f.with_gateway().with_gateway().for_work();
        f.memory().finds_chromium = Some(false);
    });
    assert_eq!(commands(&machine), ["sudo systemctl restart hermes-gateway-work.service"]);
}

#[test]
fn a_crash_loop_fails_although_another_profile_s_gateway_runs() {
    let machine = changed(|f| {
        f.service().state = Some(ServiceState { activity: Activity::CrashLoop, ..ServiceState::default() });
        f.options.preflight = false;
        f.with_gateway().for_work();
    });
    assert_eq!(machine.finding(Code::GatewayServiceDown).unwrap().status, Status::Fail);
}

#[test]
fn a_profile_that_was_left_out_counts_only_if_it_was_used_and_needs_no_sudo() {
    let mut machine = changed(|f| f.with_gateway().processes[0].not_examined = Some(NotExamined::TooMany));
    assert_eq!(machine.report().verdict, Verdict::Pass);
    machine.chat(1);
    let remedy = machine.finding(Code::GatewayUnreadable).unwrap().remedy.unwrap();
    assert_eq!(
        commands_of(&remedy, &machine.report()),
        ["/usr/bin/hermes-browser doctor --home ~/.hermes --profile default"]
    );
}

#[test]
fn a_limit_of_the_shell_is_not_the_browser_s_fault_nor_the_gateway_s() {
    let crash = |f: &mut Machine| f.page_load().loaded = Err(failure());
    let mut machine = changed(crash);
    machine.system.callers_limits.push(Setting { name: "ulimit -v".into(), ..Setting::default() });
    assert_eq!(machine.report().summary, "This shell's `ulimit -v` leaves too little for a browser.");

    machine.with_gateway().own_setup(|own| {
        crash(own);
        own.setup.restrictions.lacks_callers_limits = true;
    });
    assert_eq!(machine.report().verdict, Verdict::Unknown);
    assert_eq!(machine.call(2, None).report().verdict, Verdict::Warn);
}

#[test]
fn a_profile_may_be_without_a_browser_on_purpose_but_not_with_a_broken_one() {
    let mut machine = changed(|f| _ = f.with_gateway().no_browser());
    machine.options.without_browser.push("default".into());
    assert_eq!(machine.report().verdict, Verdict::Fail);
    assert_eq!(machine.platforms(|platform| *platform = Platform::default()).report().verdict, Verdict::Pass);
    machine.options.without_browser = vec!["work".into()];
    assert_eq!(machine.report().verdict, Verdict::Fail);
}

#[test]
fn a_setting_that_names_a_browser_which_is_gone_is_removed_if_no_other_was_found() {
    let mut machine = healthy();
    machine.files("", "AGENT_BROWSER_EXECUTABLE_PATH=/gone");
    machine.setup.browser.named_by = machine.setup.settings.variable("AGENT_BROWSER_EXECUTABLE_PATH");
    machine.browser_fault(ProgramFault::Absent);
    let remedy = machine.finding(Code::BrowserBadOverride).unwrap().remedy.unwrap();
    assert!(matches!(remedy.actions[0].change, Change::RemoveVariable { .. }), "{remedy:?}");
}
