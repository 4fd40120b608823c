//! When a search is started, and what the report makes of its result.

use super::healthy;
use super::instances::Machine;
use super::machine::failure;
use crate::diagnose::unexplained;
use crate::facts::{
    BridgeError, Conclusion, Goal, Override, PartsAlone, Remainder, Rule, Setting, StepError,
};
use crate::report::{Change, Class, Code, Finding, Verdict};

const ARGS: &str = "AGENT_BROWSER_ARGS";

impl Machine {
    fn variable(&self, name: &str) -> Setting {
        self.setup.settings.variable(name).unwrap()
    }

    fn cause(&mut self, changes: Vec<Override>) -> Finding {
        self.searched(Conclusion::Found(changes));
        self.finding(Code::LaunchBadSetting).unwrap()
    }
}

fn changes(finding: &Finding) -> Vec<&Change> {
    finding.remedy.iter().flat_map(|remedy| &remedy.actions).map(|action| &action.change).collect()
}

#[test]
fn only_a_failure_without_a_known_cure_is_searched() {
    let goals = |change: fn(&mut Machine)| {
        let mut machine = healthy();
        change(&mut machine);
        unexplained(&machine.facts())
    };
    assert_eq!(goals(|_| ()), []);
    assert_eq!(goals(|f| f.page_load().loaded = Err(failure())), [(0, Goal::Page)]);
    assert_eq!(goals(|f| f.page_load().loaded = Err(StepError::TimedOut)), []);
    assert_eq!(goals(|f| f.page_load().loaded = Err(StepError::Failed("No usable sandbox!".into()))), []);
    let under_a_restriction = goals(|f| {
        f.page_load().loaded = Err(StepError::Failed("No usable sandbox!".into()));
        f.setup.restrictions.rules.push((Rule::Namespaces(Vec::new()), Setting::default()));
    });
    assert_eq!(under_a_restriction, [(0, Goal::Page)]);
    assert_eq!(goals(|f| _ = f.platforms(|platform| platform.tools.clear())), [(0, Goal::Tools)]);
}

#[test]
fn two_switches_go_in_one_edit_that_keeps_the_reference_of_the_third() {
    let mut machine = healthy();
    machine.files("", "L=de\nAGENT_BROWSER_ARGS=--guest,--lang=${L},--kiosk");
    let remove = |switch: &str| Override::RemoveItem(machine.variable(ARGS), switch.into());
    let culprits = vec![remove("--guest"), remove("--kiosk")];
    let finding = machine.cause(culprits);
    assert!(matches!(changes(&finding)[..], [Change::SetVariable { value, .. }] if value == "--lang=${L}"));
}

#[test]
fn an_inherited_variable_is_emptied_only_if_that_was_seen_to_work() {
    let mut machine = healthy();
    machine.target.env.set("MOOD", "plum");
    let mood = machine.files("", "").variable("MOOD");
    let blank = machine.cause(vec![Override::Blank(mood.clone())]);
    assert!(matches!(changes(&blank)[..], [Change::SetVariable { value, .. }] if value.is_empty()));
    let gone = machine.cause(vec![Override::Remove(mood)]);
    assert!(matches!(changes(&gone)[..], [Change::UnsetInShell { .. }]));
    assert!(!format!("{gone:?}").contains("plum"));
}

#[test]
fn to_take_a_guard_away_is_left_to_the_user() {
    let mut machine = healthy();
    let policy = machine.files("", "AGENT_BROWSER_ACTION_POLICY=/p").variable("AGENT_BROWSER_ACTION_POLICY");
    assert_eq!(machine.cause(vec![Override::Remove(policy)]).remedy.unwrap().actions[0].class, Class::Manual);
}

#[test]
fn a_search_that_did_not_finish_blames_nobody_and_lists_its_suspects() {
    let mut machine = healthy();
    let suspect = machine.files("", "MOOD=1").variable("MOOD");
    machine.searched(Conclusion::Unfinished(vec![Override::Remove(suspect)]));
    let report = machine.report();
    assert!(!format!("{} {:?}", report.summary, report.next_steps).contains("MOOD"));
    let evidence = machine.finding(Code::LaunchFailed).unwrap().evidence;
    assert!(evidence.iter().any(|evidence| evidence.detail.ends_with("still suspected: MOOD")));
}

#[test]
fn hermes_is_blamed_only_once_the_settings_are_ruled_out() {
    let summary = |has_ruled_out: bool| {
        let mut machine = healthy();
        let setting = Override::Remove(machine.files("", "MOOD=1").variable("MOOD"));
        machine.searched(Conclusion::NotFound(Remainder {
            ruled_out: has_ruled_out.then_some(setting).into_iter().collect(),
            alone: PartsAlone { browser: Some(Ok(())), helper: Some(Ok(())) },
            ..Remainder::default()
        }));
        machine.report().summary
    };
    assert!(summary(true).ends_with("how Hermes uses it."));
    assert!(!summary(false).contains("how Hermes uses it"));
}

#[test]
fn a_gateway_that_has_used_its_code_works_until_it_restarts_without_that_code() {
    let verdict = |has_browsed: bool, helper: Result<(), String>| {
        let mut machine = healthy();
        machine.with_gateway();
        if has_browsed {
            machine.call(10, None);
        }
        let alone = PartsAlone { browser: Some(Ok(())), helper: Some(helper) };
        machine.searched(Conclusion::NotFound(Remainder { alone, ..Remainder::default() }));
        let error = BridgeError::Raised { kind: "ModuleNotFoundError".into(), message: "urllib3".into() };
        (machine.setup.answers, machine.setup.tools) = (Err(error.clone()), Err(error));
        machine.report().verdict
    };
    assert_eq!(verdict(true, Ok(())), Verdict::Warn);
    assert_eq!(verdict(false, Ok(())), Verdict::Fail);
    assert_eq!(verdict(true, Err("no".into())), Verdict::Fail);
}
