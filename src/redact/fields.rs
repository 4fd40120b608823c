//! Which parts of a report can hold text from the machine.

use crate::report::{Action, Call, Evidence, Finding, Hermes, Host, Link, Moment, Remedy, Report, Shell};

/// Every action of every remedy. These are never shortened, and are masked only for a real secret.
pub fn actions(report: &mut Report) -> Vec<&mut Action> {
    report.remedies_mut().flat_map(|remedy| &mut remedy.actions).collect()
}

/// Every string that can hold text from the machine. The patterns name each field, so that a new
/// one does not compile until it is listed here.
pub fn texts(report: &mut Report) -> Vec<&mut String> {
    let Report {
        schema_version: _,
        verdict: _,
        first_broken: _,
        doctor_version: _,
        generated_at: _,
        preflight: _,
        shell: Shell { is_powershell: _, is_root: _, home: callers_home, own_command, own_path, selection },
        summary,
        hermes:
            Hermes { version, generation: _, command, home, profile, user, helper_version, browser_version },
        host: Host { os, arch: _, findings },
        links,
        timeline,
        next_steps,
        settings,
        log_events,
        calls,
    } = report;
    let mut texts = vec![summary, home, profile, user, os, own_command, own_path];
    texts.extend([version, command, helper_version, browser_version, callers_home].into_iter().flatten());
    texts.extend(selection);
    texts.extend(findings.iter_mut().flat_map(finding_texts));
    for Link { id: _, status: _, duration_ms: _, summary, findings } in links {
        texts.push(summary);
        texts.extend(findings.iter_mut().flat_map(finding_texts));
    }
    texts.extend(
        timeline.iter_mut().flat_map(|Moment { at: _, event, source }| source.iter_mut().chain([event])),
    );
    texts.extend(next_steps.iter_mut().map(remedy_text));
    texts.extend(settings.iter_mut().chain(log_events).flat_map(evidence_texts));
    for Call { at: _, platform, tool, host, error } in calls {
        texts.extend([platform, tool].into_iter().chain(host).chain(error));
    }
    texts
}

fn finding_texts(finding: &mut Finding) -> impl Iterator<Item = &mut String> {
    let Finding { code: _, status: _, basis: _, route, summary, evidence, remedy, steps, brief, cited: _ } =
        finding;
    ([route, summary].into_iter().chain(brief))
        .chain(evidence.iter_mut().flat_map(evidence_texts))
        .chain(remedy.iter_mut().map(remedy_text))
        .chain(steps.iter_mut().flat_map(|step| &mut step.detail))
}

fn evidence_texts(Evidence { source, detail }: &mut Evidence) -> [&mut String; 2] {
    [source, detail]
}

/// The commands are written from the actions afterwards.
fn remedy_text(Remedy { summary, scope: _, commands: _, actions: _ }: &mut Remedy) -> &mut String {
    summary
}
