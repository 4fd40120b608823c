//! Links 5 and 6: which signals make a process or a conversation stale, and which only look as if they did.

use jiff::tz::{Offset, TimeZone};

use super::healthy;
use super::instances::Machine;
use super::machine::at;
use crate::facts::{Ability, Agent, CallOutcome, LastRun, LogEventKind, NPX, PM, PathProblem, Role, Trigger};
use crate::report::{Basis, Code, LinkStatus};

/// The statuses of links 5 and 6 after `story` happens to a running gateway.
fn after(story: impl FnOnce(&mut Machine)) -> [&'static str; 2] {
    let mut machine = healthy();
    story(machine.with_gateway());
    let links = machine.report().links;
    [links[4].status.word(), links[5].status.word()]
}

#[test]
fn a_no_before_the_install_is_stale_whatever_happens_to_the_config() {
    assert_eq!(after(|f| _ = f.failed_check(1, Some("irc")).browser_arrives(5).chat(1)), ["fail", "fail"]);
    assert_eq!(
        after(|f| _ = f.failed_check(1, Some("irc")).browser_arrives(5).config_edited(6).chat(1)),
        ["fail", "fail"]
    );
}

#[test]
fn a_no_from_another_process_does_not_count_against_the_gateway() {
    assert_eq!(after(|f| _ = f.failed_check(1, Some("cli")).browser_arrives(5)), ["pass", "skip"]);
    assert_eq!(after(|f| _ = f.failed_check(1, None).browser_arrives(5)), ["pass", "skip"]);
    assert_eq!(after(|f| _ = f.failed_check(-1, Some("irc")).browser_arrives(5)), ["pass", "skip"]);
}

#[test]
fn an_upgrade_under_a_gateway_that_never_said_no_is_harmless() {
    assert_eq!(after(|f| _ = f.browser_arrives(5).chat(1)), ["pass", "pass"]);
}

#[test]
fn an_opened_page_clears_an_earlier_no() {
    assert_eq!(
        after(|f| {
            f.failed_check(1, Some("irc")).browser_arrives(5).chat(6);
            f.call(7, None);
        }),
        ["pass", "pass"]
    );
}

#[test]
fn a_newer_config_frees_the_gateway_but_not_the_conversation() {
    assert_eq!(
        after(|f| _ = f.failed_check(1, Some("irc")).helper_arrives(5).config_edited(6).chat(1)),
        ["pass", "fail"]
    );
    assert_eq!(
        after(|f| _ = f.failed_check(1, Some("irc")).helper_arrives(5).config_edited(6).chat(7)),
        ["pass", "pass"]
    );
}

#[test]
fn a_list_rebuilt_from_the_cached_no_is_as_stale_as_the_first() {
    let story = |f: &mut Machine| {
        let soon = at(1) + jiff::SignedDuration::from_secs(3);
        f.failed_check(1, Some("irc")).helper_arrives(5).chat(1).turns = vec![soon];
        f.setup.settings.own.config_edited = Some(soon);
    };
    assert_eq!(after(story), ["fail", "fail"]);
}

#[test]
fn a_failed_import_lasts_in_every_generation() {
    let story = |f: &mut Machine| {
        let then = Some((TimeZone::UTC.to_datetime(at(1)), Trigger::GatewayWarmUp));
        f.log(1, LogEventKind::FailedCheck { check: None, then }).config_edited(6).setup.generation = &PM;
    };
    assert_eq!(after(story)[0], "fail");
}

#[test]
fn an_idle_hour_frees_the_conversation_too() {
    let story = |f: &mut Machine| {
        f.failed_check(1, Some("irc")).helper_arrives(5).config_edited(6).chat(1);
        f.now = at(70);
    };
    assert_eq!(after(story), ["pass", "pass"]);
}

#[test]
fn a_failed_call_fails_the_link_unless_the_site_or_the_model_is_shown_to_be_at_fault() {
    let no_dns = "net::ERR_NAME_NOT_RESOLVED";
    for error in [
        no_dns,
        "net::ERR_CONNECTION_REFUSED",
        "Cannot navigate to invalid URL",
        "Blocked: URL targets a private or internal address",
        "Operation timed out. The page may still be loading",
    ] {
        assert_eq!(after(|f| _ = f.failed_sites(1, error)), ["pass", "warn"], "{error}");
    }
    for error in [
        "the moon is wrong",
        "Chrome exited early",
        "Command timed out after 30 seconds",
        "Blocked by a plugin",
        "net::ERR_BLOCKED_BY_ADMINISTRATOR",
        "net::ERR_INSUFFICIENT_RESOURCES",
        "net::ERR_INTERNET_DISCONNECTED",
        "pthread_create: Resource temporarily unavailable",
        "Cannot connect to Camofox",
    ] {
        assert_eq!(after(|f| _ = f.failed_sites(1, error))[0], "fail", "{error}");
    }
    assert_eq!(after(|f| _ = f.failed_sites(3, no_dns))[0], "fail");
}

#[test]
fn a_time_out_is_laid_to_one_site_if_the_same_process_has_opened_another() {
    let slow = "Command timed out after 30 seconds";
    assert_eq!(after(|f| _ = f.call(1, None).failed_sites(1, slow)), ["pass", "warn"]);
    assert_eq!(after(|f| _ = f.call(1, None).failed_sites(2, slow))[0], "fail");
}

#[test]
fn a_call_that_proves_nothing_does_not_clear_a_failure() {
    let strange = Some("the moon is wrong");
    for outcome in [CallOutcome::NotRun, CallOutcome::Unclear, CallOutcome::Failed("invalid URL".into())] {
        assert_eq!(after(|f| f.call(2, strange).step(3, Ability::Open, None).outcome = outcome)[0], "fail");
    }
    assert_eq!(after(|f| _ = f.call(2, strange).step(3, Ability::Script, None))[0], "fail");
}

#[test]
fn a_lock_that_the_probe_finds_free_leaves_only_a_warning() {
    assert_eq!(after(|f| _ = f.call(2, Some("The profile appears to be in use"))), ["pass", "warn"]);
}

#[test]
fn a_new_browser_variable_leaves_it_unknown_where_no_failed_check_would_be_logged() {
    let with_dotenv = |line| {
        after(|f| {
            f.chat(1);
            f.files("", line).answers().logs_failed_checks = false;
            f.setup.settings.own.dotenv_edited = Some(at(5));
        })[0]
    };
    assert_eq!([with_dotenv("AGENT_BROWSER_HEADED=0"), with_dotenv("MODEL=other")], ["unknown", "pass"]);
}

#[test]
fn a_gateway_that_ran_until_lately_is_mentioned_and_one_that_died_is_a_warning() {
    let ended = |minute, has_stopped_cleanly| {
        let mut machine = healthy();
        machine.gateway_record.last_run = Some(LastRun { at: at(minute), has_stopped_cleanly });
        let finding = machine.finding(Code::GatewayNotRunning).unwrap();
        (finding.status.word(), finding.summary.contains("The last one"))
    };
    assert_eq!(
        [ended(1, true), ended(1, false), ended(-5000, false)],
        [("info", true), ("warn", true), ("info", false)]
    );
}

#[test]
fn a_success_or_an_install_clears_a_failed_call_and_an_edit_does_not() {
    let crash = Some("Chrome exited early");
    assert_eq!(after(|f| _ = f.call(2, crash).call(3, None)), ["pass", "skip"]);
    assert_eq!(after(|f| _ = f.call(2, crash).browser_arrives(5)), ["pass", "skip"]);
    assert_eq!(after(|f| _ = f.call(-2, crash)), ["pass", "skip"]);
    assert_eq!(after(|f| _ = f.call(2, crash).config_edited(5))[0], "unknown");
    assert_eq!(after(|f| _ = f.call(2, crash).config_edited(5).memory()), ["pass", "warn"]);
}

#[test]
fn a_process_fails_once_the_temporary_folder_that_it_chose_cannot_be_made() {
    let lost =
        ("/home/ada/.hermes/cache/scratch".into(), PathProblem::NoFolder("/home/ada/.hermes/cache".into()));
    assert_eq!(after(|f| f.memory().lost_temp_folder = Some(lost))[0], "fail");
}

#[test]
fn a_terminal_chat_that_the_gateway_runs_is_the_gateway_s() {
    let fails_on = |platform: &str, f: &mut Machine| {
        f.step(2, Ability::Open, Some("Chrome exited early")).platform = platform.into();
    };
    assert_eq!(after(|f| fails_on("local", f))[0], "fail");
    assert_eq!(after(|f| fails_on("cli", f))[0], "pass");

    // Unlike a turn from a chat app, its turns do not read `.env` again.
    let after_edit = |platform| {
        after(|f| {
            fails_on(platform, f);
            f.setup.settings.own.dotenv_edited = Some(at(5));
        })
    };
    assert_eq!([after_edit("local")[0], after_edit("irc")[0]], ["fail", "unknown"]);
}

#[test]
fn a_question_about_the_terminal_finds_the_chat_that_the_gateway_runs() {
    let conversation_link = |asked: &str| {
        after(|f| {
            f.options.platform = Some(asked.into());
            f.chat(1).platform = "local".into();
        })[1]
    };
    assert_eq!([conversation_link("cli"), conversation_link("irc")], ["pass", "skip"]);
}

#[test]
fn a_plugin_that_left_the_settings_and_not_the_process_fails_after_a_failed_call() {
    let story = |f: &mut Machine| f.config_edited(5).memory().disabled_plugins.push("policy".into());
    assert_eq!(after(story)[0], "pass");
    assert_eq!(after(|f| story(f.call(2, Some("policy"))))[0], "fail");
}

#[test]
fn the_memory_outranks_the_logs_in_both_directions() {
    assert_eq!(after(|f| f.memory().finds_chromium = Some(false))[0], "fail");
    assert_eq!(after(|f| _ = f.failed_check(1, Some("irc")).browser_arrives(5).memory())[0], "pass");
}

#[test]
fn an_agent_in_memory_shows_its_own_tools() {
    let with_tools = |tools: &[&str]| {
        let agent = Agent {
            session_id: Some("chat1".into()),
            browser_tools: tools.iter().map(|&tool| tool.into()).collect(),
        };
        after(|f| {
            f.chat(1);
            f.memory().agents = Some(vec![agent]);
        })
    };
    assert_eq!(
        [with_tools(&["browser_navigate"]), with_tools(&["browser_vault"])],
        [["pass", "pass"], ["pass", "fail"]]
    );
}

#[test]
fn a_gateway_that_runs_its_mcp_server_is_current() {
    let story = |f: &mut Machine| {
        f.mcp("").launch.as_mut().unwrap().command = "ego-browser".into();
        f.process().descendants.push("node /opt/ego-browser/index.js".into());
    };
    assert_eq!(after(story)[0], "pass");
}

#[test]
fn logs_that_are_rotated_away_leave_it_unknown() {
    let story = |f: &mut Machine| {
        f.browser_arrives(5).chat(1);
        f.records().logs.begins = Some(TimeZone::UTC.to_datetime(at(20)));
    };
    assert_eq!(after(story), ["unknown", "unknown"]);
}

#[test]
fn a_quiet_log_level_falls_back_on_the_time_of_the_message() {
    let story = |f: &mut Machine| {
        f.failed_check(1, None).browser_arrives(5).chat(1);
        f.records().logs.shows_turns = false;
    };
    assert_eq!(after(story), ["fail", "fail"]);
}

#[test]
fn log_times_are_read_in_the_zone_of_the_process() {
    let in_zone = |hours| {
        after(|f| {
            f.failed_check(-299, Some("irc")).browser_arrives(5);
            f.records().logs.begins = Some(TimeZone::UTC.to_datetime(at(-400)));
            f.process().time_zone = TimeZone::fixed(Offset::constant(hours));
        })[0]
    };
    assert_eq!([in_zone(-5), in_zone(0)], ["fail", "pass"]);
}

#[test]
fn a_no_from_the_idle_driver_means_nothing() {
    let later = |checks: &'static [&str]| {
        after(|f| {
            f.setup.generation = &NPX;
            f.failed_check(1, Some("irc")).browser_arrives(5);
            for &check in checks {
                f.log(1, LogEventKind::FailedCheck { check: Some(check.into()), then: None });
            }
        })[0]
    };
    assert_eq!([later(&[]), later(&["is_browser_use_cli_mode"])], ["pass", "fail"]);
}

#[test]
fn a_pin_from_before_a_restart_needs_only_a_message() {
    assert_eq!(after(|f| f.chat(-5).pinned_tools = Some(Vec::new())), ["pass", "pass"]);
}

#[test]
fn a_pin_makes_link_6_observed_and_stands_in_for_a_lost_log() {
    let mut machine = healthy();
    machine.with_gateway().browser_arrives(5).chat(1).pinned_tools = Some(Vec::new());
    assert!(machine.finding(Code::GatewayStaleBrowserCheck).is_some());
    assert_eq!(machine.finding(Code::ConversationLacksTools).unwrap().basis, Basis::Observed);
}

#[test]
fn each_process_has_its_own_verdict() {
    let mut machine = healthy();
    machine.with_gateway().with_gateway().failed_check(1, Some("tui")).browser_arrives(5);
    machine.process().role = Role::Dashboard;
    machine.process().process.pid = 77;
    assert!(machine.finding(Code::GatewayCurrent).unwrap().summary.contains("gateway (pid 4121)"));
    assert!(machine.finding(Code::GatewayStaleBrowserCheck).unwrap().summary.contains("dashboard (pid 77)"));
}

#[test]
fn staleness_does_not_fail_a_pre_flight() {
    let mut machine = healthy();
    machine.with_gateway().failed_check(1, Some("irc")).browser_arrives(5).chat(1);
    machine.options.preflight = true;
    let report = machine.report();
    assert_eq!((report.exit_code(true), report.links[4].status), (0, LinkStatus::Pass));
    assert!(report.next_steps[0].actions[0].is_restart());
}
