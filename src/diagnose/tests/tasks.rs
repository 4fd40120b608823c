//! The bot's latest task: which failures count, what clears them, and what changed since it worked.

use super::healthy;
use super::instances::Machine;
use super::machine::at;
use crate::facts::{Ability, Address, BoundBrowser, Daemon, DaemonKind, Endpoint, Remote};
use crate::report::Code;

/// A gateway whose bot opened a page in minute 2, and failed at `ability` in minute 3.
fn failed_at(ability: Ability) -> Machine {
    let mut machine = healthy();
    machine.with_gateway().chat(1);
    machine.call(2, None).step(3, ability, Some("no"));
    machine
}

fn warns(machine: &Machine) -> bool {
    machine.finding(Code::ConversationTaskFailed).is_some()
}

#[test]
fn a_failed_step_is_cleared_by_its_own_success_and_not_by_another() {
    for ability in [Ability::Click, Ability::Screenshot, Ability::See] {
        let mut machine = failed_at(ability);
        machine.call(4, None).step(4, Ability::Read, None);
        assert!(warns(&machine), "{ability:?}");
        machine.step(5, ability, None);
        assert!(!warns(&machine), "{ability:?}");
    }
}

#[test]
fn a_new_task_clears_a_click_and_not_a_vision_model() {
    for (ability, stands) in [(Ability::Click, false), (Ability::See, true)] {
        let mut machine = failed_at(ability);
        machine.records().conversations[0].turns.push(at(4));
        machine.call(5, None);
        assert_eq!(warns(&machine), stands);
    }
}

#[test]
fn an_edit_that_the_gateway_has_not_taken_up_clears_nothing() {
    assert!(warns(failed_at(Ability::See).config_edited(5)));
}

#[test]
fn a_page_that_empties_within_one_message_was_not_lost_between_two() {
    let mut machine = healthy();
    machine.with_gateway().chat(1);
    machine.call(2, None).step(3, Ability::Read, None).found_nothing = true;
    assert!(warns(&machine) && machine.finding(Code::ConversationPageLost).is_none());
    assert_eq!(machine.report().calls[1].error.as_deref(), Some("the page was empty"));
}

#[test]
fn a_fault_comes_with_the_last_success_and_the_changes_since() {
    let mut machine = healthy();
    machine.call(2, None).config_edited(7).system.packages_changed = Some(at(5));
    machine.setup.code_changed = Some(at(1));
    assert!(machine.report().since_it_worked.is_empty());

    machine.no_browser();
    let events: Vec<_> = machine.report().since_it_worked.into_iter().map(|moment| moment.event).collect();
    assert_eq!(
        events,
        ["the bot could still open a page", "system packages were changed", "config.yaml was edited"]
    );
}

impl Machine {
    /// A daemon of this home that is bound to a browser on port 9222.
    pub(super) fn daemon(&mut self, kind: DaemonKind, session: &str, answers: bool) -> &mut Self {
        let browser = BoundBrowser { address: Address::parse("9222"), answers: Some(answers), local: None };
        let home = Some(self.setup.home.path.clone());
        self.daemons.push(Daemon {
            id: crate::proof::ProcessId { pid: 70, start_stamp: 0, uid: self.target.account.uid },
            kind,
            session: session.into(),
            home,
            browser: Some(browser),
            ..Daemon::default()
        });
        self
    }
}

#[test]
fn a_harness_daemon_is_stale_only_while_it_drives_a_live_browser_that_is_not_the_configured_one() {
    let is_stale = |configured: &str, answers| {
        let mut machine = healthy();
        machine.daemon(DaemonKind::Harness, "default", answers).setup.route.exec_mode = true;
        let endpoint = Endpoint { socket_url: configured.into(), ..Endpoint::default() };
        machine.setup.launch.remote = Some(Remote::Cdp(Ok(endpoint)));
        machine.finding(Code::LaunchStaleDaemon).is_some()
    };
    assert!(is_stale("ws://127.0.0.1:9224/devtools/browser/a", true));
    assert!(!is_stale("ws://127.0.0.1:9224/devtools/browser/a", false));
    assert!(!is_stale("ws://localhost:9222/devtools/browser/a", true));
}

#[test]
fn a_login_box_on_a_long_start_page_is_no_login_page() {
    let needs_login = |final_url: &str, words_outside_forms| {
        let mut machine = healthy();
        let measure = machine.visit().measure.as_mut().unwrap();
        (measure.asks_for_password, measure.words_outside_forms) = (true, words_outside_forms);
        measure.final_url = Some(final_url.into());
        machine.finding(Code::LaunchUrlLogin).is_some()
    };
    assert!(needs_login("https://shop.example/anmelden", 40) && needs_login("https://shop.example/", 3));
    assert!(!needs_login("https://shop.example/de/", 900) && !needs_login("https://www.shop.example", 40));
}

#[test]
fn a_page_that_is_gone_after_a_pause_longer_than_the_idle_limit_names_that_limit() {
    let is_named = |config: &str| {
        let mut machine = healthy();
        machine.with_gateway().config(config).chat(1);
        machine.call(2, None).step(5, Ability::Read, None).found_nothing = true;
        let lost = machine.finding(Code::ConversationPageLost);
        lost.is_some_and(|finding| finding.summary.contains("browser.inactivity_timeout"))
    };
    assert!(is_named("{}") && !is_named("browser: {inactivity_timeout: 600}"));
}

#[test]
fn a_sandbox_passes_only_on_a_page_that_the_bot_has_lately_opened() {
    let status = |minute, error| {
        let mut machine = healthy();
        machine.sandbox("docker", None);
        machine.call(minute, error);
        machine.finding(Code::LaunchInSandbox).unwrap().status.word()
    };
    assert_eq!([status(2, None), status(2, Some("no")), status(-5000, None)], ["pass", "fail", "unknown"]);
    assert_eq!(status(2, Some("Cannot navigate to invalid URL")), "unknown");
}

#[test]
fn a_page_is_laid_to_the_site_only_on_evidence() {
    let blames = |error: &str, code| {
        let mut machine = healthy();
        machine.users_page(Err(crate::facts::StepError::Failed(error.into())));
        machine.finding(code).is_some()
    };
    assert!(blames("net::ERR_CONNECTION_RESET", Code::LaunchUrlFailed));
    for error in ["net::ERR_INSUFFICIENT_RESOURCES", "the tab is gone"] {
        assert!(blames(error, Code::LaunchFailed) && !blames(error, Code::LaunchUrlFailed), "{error}");
    }
}
