//! Which parts of a report can hold text from the machine.

use crate::report::page::{FailedRequest, PageView};
use crate::report::{
    Action, Call, ContainerShell, Evidence, Finding, Hermes, Host, Link, Moment, Remedy, Report, Shell,
    Subject,
};

/// Every action of every remedy. These are never shortened, and are masked only for a real secret.
pub fn actions(report: &mut Report) -> Vec<&mut Action> {
    report.remedies_mut().flat_map(|remedy| &mut remedy.actions).collect()
}

/// The whole text of a page, which is masked and never shortened.
pub fn whole_page(report: &mut Report) -> Option<&mut String> {
    report.page.as_mut()?.snapshot.as_mut()?.text.as_mut()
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
        shell,
        fix_command,
        summary,
        hermes,
        host: Host { name, os, arch: _, findings },
        links,
        timeline,
        next_steps,
        settings,
        log_events,
        calls,
        since_it_worked,
        page,
    } = report;
    let mut texts = vec![summary, os];
    texts.extend([name, fix_command].into_iter().flatten());
    texts.extend(hermes_texts(hermes));
    texts.extend(page.iter_mut().flat_map(page_texts));
    if let Some(Shell {
        is_powershell: _,
        is_root: _,
        lacks_sudo: _,
        has_setsid: _,
        lacks_hermes_home: _,
        home,
        own_command,
        own_path,
        selection,
        container,
    }) = shell
    {
        if let Some(ContainerShell { engine: _, name, user, needs_root: _, restart, restart_needs_root: _ }) =
            container
        {
            texts.extend([name].into_iter().chain(user).chain(restart));
        }
        texts.extend([own_command, own_path].into_iter().chain(home).chain(selection));
    }
    texts.extend(findings.iter_mut().flat_map(finding_texts));
    for Link { id: _, status: _, duration_ms: _, summary, findings } in links {
        texts.push(summary);
        texts.extend(findings.iter_mut().flat_map(finding_texts));
    }
    texts.extend(
        timeline
            .iter_mut()
            .chain(since_it_worked)
            .flat_map(|Moment { at: _, event, source }| source.iter_mut().chain([event])),
    );
    texts.extend(next_steps.iter_mut().map(remedy_text));
    texts.extend(settings.iter_mut().chain(log_events).flat_map(evidence_texts));
    for Call { at: _, platform, tool, host, error } in calls {
        texts.extend([platform, tool].into_iter().chain(host).chain(error));
    }
    texts
}

fn hermes_texts(hermes: &mut Hermes) -> impl Iterator<Item = &mut String> {
    let Hermes {
        version,
        generation: _,
        command,
        home,
        profile,
        user,
        helper_version,
        browser_version,
        user_home,
        route,
        helper_path,
        browser_path,
        container,
    } = hermes;
    let optional = [
        version,
        command,
        helper_version,
        browser_version,
        user_home,
        route,
        helper_path,
        browser_path,
        container,
    ];
    [home, profile, user].into_iter().chain(optional.into_iter().flatten())
}

fn page_texts(page: &mut PageView) -> Vec<&mut String> {
    let PageView {
        url,
        readable: _,
        coverage: _,
        can_click: _,
        find,
        instance,
        route,
        tool,
        logins_from,
        status: _,
        final_url,
        snapshot,
        console_errors,
        failed_requests,
    } = page;
    let mut texts = vec![url, instance, route, tool];
    texts.extend([logins_from, final_url].into_iter().flatten());
    texts.extend(find.iter_mut().map(|search| &mut search.text));
    texts.extend(snapshot.iter_mut().map(|snapshot| &mut snapshot.start));
    texts.extend(console_errors.iter_mut().flatten());
    texts.extend(failed_requests.iter_mut().flatten().flat_map(|FailedRequest { url, error }| [url, error]));
    texts
}

fn finding_texts(finding: &mut Finding) -> impl Iterator<Item = &mut String> {
    let Finding {
        code: _,
        status: _,
        basis: _,
        route,
        subject,
        ignored: _,
        summary,
        evidence,
        remedy,
        steps,
        brief,
        cited: _,
    } = finding;
    let Subject { profile, role: _, platform, key, server } = subject;
    ([route, summary].into_iter().chain([brief, profile, platform, key, server].into_iter().flatten()))
        .chain(evidence.iter_mut().flat_map(evidence_texts))
        .chain(remedy.iter_mut().map(remedy_text))
        .chain(steps.iter_mut().flat_map(|step| &mut step.detail))
}

fn evidence_texts(Evidence { source, detail }: &mut Evidence) -> [&mut String; 2] {
    [source, detail]
}

/// The commands are written from the actions afterwards.
fn remedy_text(Remedy { summary, scope: _, commands: _, actions: _, shell: _ }: &mut Remedy) -> &mut String {
    summary
}
