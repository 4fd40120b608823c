//! Links 5 and 6 with the plugin: the doctor promises a healing only where one will come.

use super::healthy;
use super::instances::Machine;
use super::machine::at;
use crate::facts::{
    Agent, FreshRefusal, Memory, PLUGIN_REVISION, PluginRecord, RecordedConversation, UNKNOWN,
};
use crate::remedy::plugin::offers;
use crate::report::{Action, Code, Report};

impl Machine {
    /// The latest process has the plugin, whose record stands for its memory.
    pub(super) fn plugin(&mut self) -> &mut Memory {
        self.config("plugins: {enabled: [hermes-browser]}");
        self.processes.last_mut().unwrap().running.plugin_record = Some(PluginRecord {
            version: "0.3.0".into(),
            revision: PLUGIN_REVISION,
            ..PluginRecord::default()
        });
        let memory = self.memory();
        *memory = Memory { is_recorded: true, agents: Some(Vec::new()), ..Memory::default() };
        memory
    }

    fn plugin_record(&mut self) -> &mut PluginRecord {
        self.processes.last_mut().unwrap().running.plugin_record.as_mut().unwrap()
    }
}

/// The browser comes at minute 5. The plugin last asked Hermes in vain at `refused`.
fn stale_with_plugin(refused: i64, change: impl FnOnce(&mut Machine)) -> Report {
    let mut machine = healthy();
    machine.with_gateway().failed_check(1, Some("irc")).browser_arrives(5).chat(1);
    let memory = machine.plugin();
    memory.finds_chromium = Some(false);
    memory.agents = Some(vec![Agent { session_id: Some("chat1".into()), browser_tools: Vec::new() }]);
    let refusal =
        FreshRefusal { at: at(refused), enabled: Some(vec!["browser".into()]), disabled: Vec::new() };
    machine.plugin_record().conversations.push(RecordedConversation {
        session_id: "chat1".into(),
        is_granted: true,
        refusal: Some(refusal),
        ..RecordedConversation::default()
    });
    change(&mut machine);
    machine.report()
}

fn statuses(report: &Report) -> [&'static str; 2] {
    [report.links[4].status.word(), report.links[5].status.word()]
}

fn summary(report: &Report, code: Code) -> &str {
    &report.findings().find(|finding| finding.code == code).unwrap().summary
}

#[test]
fn a_stale_process_with_the_plugin_needs_only_its_next_turn() {
    let report = stale_with_plugin(1, |_| ());
    assert_eq!(statuses(&report), ["pass", "pass"]);
    assert!(report.next_steps.is_empty() && !report.links[4].is_inferred() && !report.links[5].is_inferred());
}

#[test]
fn a_healing_that_was_tried_in_vain_is_not_promised_again() {
    let report = stale_with_plugin(6, |_| ());
    assert_eq!(statuses(&report), ["fail", "fail"]);
    assert!(summary(&report, Code::GatewayStaleBrowserCheck).ends_with("The plugin cannot heal this."));
    assert_eq!(
        statuses(&stale_with_plugin(6, |f| f.plugin_record().watched_changed = Some(at(7)))),
        ["pass", "pass"]
    );
}

#[test]
fn a_plugin_with_a_limit_promises_nothing_and_the_limit_is_named() {
    type Arrange = fn(&mut Machine);
    let limits: [(Arrange, &str); 4] = [
        (|f| f.plugin_record().is_isolated = true, "plugins.isolation: host"),
        (|f| f.plugin_record().reaches_agents = Some(false), "does not know this release"),
        (
            |f| f.plugin_record().missing_names.push("memory.finds_chromium".into()),
            "does not know this release",
        ),
        (|f| _ = f.config("plugins: {enabled: []}"), "no longer enables"),
    ];
    for (limit, words) in limits {
        let report = stale_with_plugin(1, limit);
        assert_eq!(statuses(&report), ["fail", "fail"], "{words}");
        assert!(summary(&report, Code::GatewayPlugin).contains(words));
    }
    let unseen = stale_with_plugin(1, |f| f.setup.generation = &UNKNOWN);
    assert!(unseen.findings().all(|finding| finding.code != Code::GatewayHeals));
}

#[test]
fn the_limit_shows_beside_a_process_that_works_and_is_no_warning() {
    let mut machine = healthy();
    machine.with_gateway().plugin();
    machine.plugin_record().is_isolated = true;
    let link = &machine.report().links[4];
    assert!(link.status.word() == "pass" && link.summary.contains("plugins.isolation"), "{}", link.summary);
}

#[test]
fn a_missing_browser_needs_no_restart_with_the_plugin() {
    let mut machine = healthy();
    machine.with_gateway().no_browser();
    let has_restart =
        |report: Report| report.next_steps.iter().flat_map(|step| &step.actions).any(Action::is_restart);
    assert!(has_restart(machine.report()));
    machine.plugin();
    assert!(!has_restart(machine.report()));
}

#[test]
fn a_variable_that_the_plugin_only_knows_to_be_old_is_named() {
    let report = stale_with_plugin(1, |f| f.plugin_record().old_hidden_variables.push("HTTPS_PROXY".into()));
    assert!(summary(&report, Code::GatewayStaleEnvironment).contains("HTTPS_PROXY"));
}

#[test]
fn the_plugin_is_offered_only_for_a_stale_process_whose_user_has_not_decided() {
    let count = |config: &str, is_stale: bool| {
        let mut machine = healthy();
        machine.with_gateway().config(config);
        if is_stale {
            machine.failed_check(1, Some("irc")).browser_arrives(5).chat(1);
        }
        offers(&machine.facts(), &machine.report()).len()
    };
    assert_eq!([count("{}", true), count("{}", false)], [1, 0]);
    assert_eq!(count("plugins: {disabled: [hermes-browser]}", true), 0);
    assert_eq!(count("plugins: {isolation: host}", true), 0);
}

#[test]
fn an_outdated_copy_is_updated_if_it_is_enabled_and_a_process_that_still_runs_it_is_named() {
    let installed = |config: &str| {
        let mut machine = healthy();
        machine.config(config).setup.settings.plugin_revision = Some(0);
        let is_named = machine.report().findings().any(|finding| finding.code == Code::GatewayPluginOutdated);
        (is_named, offers(&machine.facts(), &machine.report()).len())
    };
    assert_eq!(installed("plugins: {enabled: [hermes-browser]}"), (true, 1));
    assert_eq!(installed("plugins: {disabled: [hermes-browser]}"), (false, 0));

    let report = stale_with_plugin(1, |f| f.plugin_record().revision = 0);
    assert!(summary(&report, Code::GatewayPluginOutdated).contains("still runs an old copy"));
}
