//! Links 5 and 6: which signals make a process or a conversation stale, and which only look as if they did.

use jiff::tz::{Offset, TimeZone};

use super::healthy;
use super::machine::at;
use crate::diagnose::judge;
use crate::facts::{Agent, Facts, LogEventKind, NPX, PM, Role, Trigger};
use crate::report::{Basis, Code, LinkStatus};

/// The statuses of links 5 and 6 after `story` happens to a running gateway.
fn after(story: impl FnOnce(&mut Facts)) -> [&'static str; 2] {
    let mut facts = healthy();
    story(facts.with_gateway());
    let links = judge(&facts).links;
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
fn another_process_s_no_is_not_the_gateway_s() {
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
    let story = |f: &mut Facts| {
        let soon = at(1) + jiff::SignedDuration::from_secs(3);
        f.failed_check(1, Some("irc")).helper_arrives(5).chat(1).turns = vec![soon];
        f.setup.settings.own.config_edited = Some(soon);
    };
    assert_eq!(after(story), ["fail", "fail"]);
}

#[test]
fn a_failed_import_lasts_in_every_generation() {
    let story = |f: &mut Facts| {
        let then = Some((TimeZone::UTC.to_datetime(at(1)), Trigger::GatewayWarmUp));
        f.log(1, LogEventKind::FailedCheck { check: None, then }).config_edited(6).setup.generation = &PM;
    };
    assert_eq!(after(story)[0], "fail");
}

#[test]
fn an_idle_hour_frees_the_conversation_too() {
    let story = |f: &mut Facts| {
        f.failed_check(1, Some("irc")).helper_arrives(5).config_edited(6).chat(1);
        f.now = at(70);
    };
    assert_eq!(after(story), ["pass", "pass"]);
}

#[test]
fn a_failed_call_counts_until_a_change_or_a_success_follows_it() {
    let failure = Some("the moon is wrong");
    assert_eq!(after(|f| _ = f.config_edited(1).call(2, failure))[0], "fail");
    assert_eq!(after(|f| _ = f.call(2, failure).config_edited(5))[0], "unknown");
    assert_eq!(after(|f| _ = f.call(2, failure).config_edited(5).memory())[0], "pass");
    assert_eq!(after(|f| _ = f.call(2, failure).call(3, None)), ["pass", "skip"]);
    assert_eq!(after(|f| _ = f.call(-2, failure)), ["pass", "skip"]);
}

#[test]
fn a_failure_on_one_site_is_a_warning() {
    assert_eq!(after(|f| _ = f.call(2, Some("net::ERR_CERT_AUTHORITY_INVALID"))), ["pass", "warn"]);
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
    let story = |f: &mut Facts| {
        f.mcp("").launch.as_mut().unwrap().command = "ego-browser".into();
        f.process().descendants.push("node /opt/ego-browser/index.js".into());
    };
    assert_eq!(after(story)[0], "pass");
}

#[test]
fn logs_that_are_rotated_away_leave_it_unknown() {
    let story = |f: &mut Facts| {
        f.browser_arrives(5).chat(1);
        f.records().logs.begins = Some(TimeZone::UTC.to_datetime(at(20)));
    };
    assert_eq!(after(story), ["unknown", "unknown"]);
}

#[test]
fn a_quiet_log_level_falls_back_on_the_time_of_the_message() {
    let story = |f: &mut Facts| {
        f.failed_check(1, None).browser_arrives(5).chat(1);
        f.records().logs.shows_turns = false;
    };
    assert_eq!(after(story), ["fail", "fail"]);
}

#[test]
fn log_times_are_read_in_the_process_s_zone() {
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
fn the_idle_driver_s_no_means_nothing() {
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
    let mut facts = healthy();
    facts.with_gateway().browser_arrives(5).chat(1).pinned_tools = Some(Vec::new());
    assert!(facts.finding(Code::GatewayStaleBrowserCheck).is_some());
    assert_eq!(facts.finding(Code::ConversationLacksTools).unwrap().basis, Basis::Observed);
}

#[test]
fn each_process_has_its_own_verdict() {
    let mut facts = healthy();
    facts.with_gateway().with_gateway().failed_check(1, Some("tui")).browser_arrives(5);
    facts.process().role = Role::Dashboard;
    facts.process().process.pid = 77;
    assert!(facts.finding(Code::GatewayCurrent).unwrap().summary.contains("gateway (pid 4121)"));
    assert!(facts.finding(Code::GatewayStaleBrowserCheck).unwrap().summary.contains("dashboard (pid 77)"));
}

#[test]
fn staleness_does_not_fail_a_pre_flight() {
    let mut facts = healthy();
    facts.with_gateway().failed_check(1, Some("irc")).browser_arrives(5).chat(1);
    facts.options.preflight = true;
    let report = judge(&facts);
    assert_eq!((report.exit_code(true), report.links[4].status), (0, LinkStatus::Pass));
    assert!(report.next_steps[0].actions[0].is_restart());
}
