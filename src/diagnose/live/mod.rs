//! Links 5 and 6: the running processes, their services and their conversations.

mod cache;
mod check;
mod conversation;
mod drift;
mod environment;
mod failed_calls;
mod inferred;
mod last_task;
mod leftovers;
mod observed;
mod plugin;
mod process;
mod service;
mod sources;
mod verdict;

use self::check::ProcessCheck;
use self::verdict::ProcessState;
pub use self::verdict::ProcessVerdict;
use crate::diagnose::context::Context;
use crate::diagnose::finding::catch_panic;
use crate::diagnose::resolve::{self, Claim, Weight};
use crate::diagnose::timeline::TimelineEvent;
use crate::facts::Facts;
use crate::report::{Code, Finding};

/// `shown` are the subject's links 1 to 4.
pub fn judge_processes<'a>(facts: &'a Facts, shown: &[Finding]) -> Vec<ProcessVerdict<'a>> {
    let mut verdicts = Vec::new();
    for instance in &facts.instances {
        if let Some(running) = instance.running() {
            let check = ProcessCheck::new(Context::new(facts, instance), running);
            verdicts.push(ProcessVerdict::new(check, shown));
        }
    }
    verdicts
}

pub fn judge(subject: Context<'_>, processes: &[ProcessVerdict<'_>], shown: &[Finding]) -> Vec<Claim> {
    let mut held = Vec::new();
    for verdict in processes {
        let findings = catch_panic(Code::GatewayUnreadable, || process::judge(verdict, shown));
        held.extend(findings.into_iter().map(|finding| finding.about_process(verdict.check.process)));
    }
    let is_blocked = shown.iter().any(Finding::fails);
    held.extend(catch_panic(Code::ConversationUnreadable, || {
        conversation::judge(subject, processes, is_blocked)
    }));

    let mut lasting = catch_panic(Code::GatewayUnreadable, || service::judge(subject));
    lasting.extend(leftovers::judge(subject));
    lasting.extend(plugin::outdated_copy(subject));

    // What the old process holds is the reason for a restart, and no argument against it.
    let weight = if subject.instance.is_next() { Weight::Irrelevant } else { Weight::Full };
    [resolve::claims(held, weight), resolve::claims(lasting, Weight::Full)].concat()
}

/// What happened to the first process that is stale, or may be.
pub fn timeline(processes: &[ProcessVerdict<'_>]) -> Vec<TimelineEvent> {
    let is_behind = |verdict: &&ProcessVerdict<'_>| matches!(&verdict.state, ProcessState::Cached { state, .. } if !state.is_current());
    processes.iter().find(is_behind).map(|verdict| verdict.check.history.events()).unwrap_or_default()
}
