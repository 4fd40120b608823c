//! What outlives a call: who holds the browser's profile, and which browser each daemon drives.

use crate::diagnose::context::Context;
use crate::diagnose::finding::count;
use crate::facts::{
    Address, BoundBrowser, BrowserSource, Daemon, DaemonKind, LocalBrowser, LockHolder, ProfileHolder,
    ProfileLock, Remote, Setup,
};
use crate::proof::{NoProof, OwnProcess, Reason, UnusedLock};
use crate::report::{Code, Evidence, Finding, Scope, Status};

/// The one session of the helper that every task of a Hermes shares.
const REAL_PROFILE_SESSION: &str = "hermes-real-profile";

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let setup = context.setup;
    let daemons: Vec<_> = context.facts.daemons.iter().filter(|daemon| daemon.belongs_to(setup)).collect();
    let mut findings: Vec<_> = daemons.iter().filter_map(|daemon| stale(context, daemon)).collect();
    if setup.route.kind().is_local()
        && let Some(lock) = &setup.profile_lock
    {
        findings.push(match &lock.holder {
            LockHolder::Here(holder) => held_here(context, lock, holder),
            LockHolder::Elsewhere(unused) => held_elsewhere(context, lock, unused),
        });
    }
    if !daemons.is_empty() {
        let summary =
            format!("This Hermes has {} running from earlier calls.", count(daemons.len(), "browser daemon"));
        findings.push(Code::LaunchDaemons.info(summary).with_evidence(daemons.into_iter().map(describe)));
    }
    findings
}

/// A daemon that the next call will use, and whose browser is gone or is not the one that the settings name.
fn stale(context: Context<'_>, daemon: &Daemon) -> Option<Finding> {
    let (setup, browser) = (context.setup, daemon.browser.as_ref()?);
    let (pid, address) = (daemon.id.pid, browser.address.as_ref()?);
    let finding = match daemon.kind {
        DaemonKind::Helper if is_bound_to_ended_profile_browser(setup, daemon, browser) => {
            Code::LaunchStaleDaemon.fail(format!(
                "The helper's daemon (pid {pid}) is bound to a browser at {address} that has ended, and Hermes uses that daemon again."
            ))
        }
        // The harness replaces a daemon whose browser does not answer.
        DaemonKind::Harness if setup.route.exec_mode && browser.answers != Some(false) && is_another(setup, daemon, browser) => {
            let is_certain = browser.answers.is_some() && daemon.session == next_session(setup, daemon.kind);
            Code::LaunchStaleDaemon.with(
                if is_certain { Status::Fail } else { Status::Warn },
                format!(
                    "The daemon of browser_exec (pid {pid}) still drives the old browser at {address}. The settings name another."
                ),
            )
        }
        _ => return None,
    };
    let finding = finding
        .brief("a daemon has the wrong browser")
        .inferred()
        .with_evidence([describe(daemon)])
        .settings(&setup.route.chosen_by);
    let claimant = context.planner.claimant(Some(next_session(setup, daemon.kind)));
    let reason = Reason::BoundTo(address.to_string());
    Some(match OwnProcess::started_for(&claimant, daemon.id, &daemon.started_for(), reason) {
        Ok(proof) => {
            let remedy = format!(
                "End that daemon (pid {pid}). The next browser call starts a new one, and Hermes needs no restart."
            );
            finding.remedy(Scope::Process, remedy).with_actions([context.planner.end_processes(vec![proof])])
        }
        Err(why) => finding.remedy(
            Scope::Diagnosis,
            format!(
                "Tell the bot not to use the session {}. Its daemon is left running, because {why}.",
                daemon.session
            ),
        ),
    })
}

/// The session that a call asks for, unless the model names another.
fn next_session(setup: &Setup, kind: DaemonKind) -> &str {
    match kind {
        DaemonKind::Helper => REAL_PROFILE_SESSION,
        DaemonKind::Harness => setup.settings.env.get("BU_NAME").unwrap_or("default"),
    }
}

fn is_bound_to_ended_profile_browser(setup: &Setup, daemon: &Daemon, browser: &BoundBrowser) -> bool {
    setup.route.kind().browser == BrowserSource::Desktop
        && setup.generation.uses_agent_browser
        && daemon.session == REAL_PROFILE_SESSION
        && browser.answers == Some(false)
}

/// Whether it is known that the settings would lead to a different browser.
fn is_another(setup: &Setup, daemon: &Daemon, browser: &BoundBrowser) -> bool {
    // Hermes sends private addresses to a local browser under such a name, whatever the route is.
    if daemon.session.starts_with("_local_") {
        return false;
    }
    if let Some(Remote::Cdp(Ok(endpoint))) = &setup.launch.remote {
        let configured = setup.route.chosen_by.as_ref().and_then(|setting| Address::parse(&setting.value));
        return browser.address != Address::parse(&endpoint.socket_url) && browser.address != configured;
    }
    if let Some(Remote::Cloud(cloud)) = &setup.launch.remote
        && cloud.session_url.as_ref().is_some_and(|url| Address::parse(url) == browser.address)
    {
        return false;
    }
    let is_started_by_hermes = |local: &LocalBrowser| {
        local.has_helper_as_parent
            || local.profile.starts_with(&setup.home.root)
            || setup
                .browser_profile()
                .is_some_and(|profile| local.profile.ends_with(profile.value.trim_start_matches("~/")))
    };
    let is_remote = browser.address.as_ref().is_some_and(|address| address.host.is_some());
    match &browser.local {
        Some(local) => setup.launch.loaded() && !is_started_by_hermes(local),
        None => is_remote && setup.route.kind().is_local(),
    }
}

fn describe(daemon: &Daemon) -> Evidence {
    let whose = if daemon.kind == DaemonKind::Helper { "agent-browser" } else { "browser_exec" };
    let mut parts = vec![format!("the daemon of {whose} for the session {}", daemon.session)];
    match &daemon.browser {
        None => parts.push("it has no browser".into()),
        Some(BoundBrowser { address, answers, local }) => {
            let state = match answers {
                Some(true) => "which answers",
                Some(false) => "where no browser answers",
                None => "which was not contacted",
            };
            parts.extend(address.as_ref().map(|address| format!("it is bound to {address}, {state}")));
            parts.extend(
                local.as_ref().map(|local| {
                    format!("its browser (pid {}) holds {}", local.pid, local.profile.display())
                }),
            );
        }
    }
    Evidence::new(format!("pid {}", daemon.id.pid), parts.join("; "))
}

fn held_here(context: Context<'_>, lock: &ProfileLock, holder: &ProfileHolder) -> Finding {
    let pid = holder.pid;
    let finding = if holder.is_in_use_by_hermes() {
        Code::LaunchProfileLocked.info(format!(
            "A task of the bot has the browser's profile open (pid {pid}). Another conversation cannot browse until it ends."
        ))
    } else {
        let how = if context.setup.generation.uses_agent_browser { "" } else { " that does not answer" };
        let finding = Code::LaunchProfileLocked
            .fail(format!("The profile is in use by another browser{how} (pid {pid}), so Hermes cannot start its own on it."))
            .brief("another browser holds the profile");
        match &holder.proof {
            Ok(proof) => finding
                .remedy(
                    Scope::Process,
                    "Close that browser. Its open tabs are lost, and Hermes needs no restart.",
                )
                .with_actions([context.planner.end_processes(vec![proof.clone()])]),
            Err(why) => finding.remedy(
                Scope::Config,
                format!("Give Hermes a profile of its own. That browser is left running, because {why}."),
            ),
        }
    };
    let daemon = context.facts.daemons.iter().find(|daemon| Some(daemon.id.pid) == holder.daemon);
    finding
        .inferred()
        .settings([&lock.profile])
        .evidence(lock.file.display(), format!("names pid {pid}"))
        .with_evidence(daemon.map(describe))
}

fn held_elsewhere(context: Context<'_>, lock: &ProfileLock, unused: &Result<UnusedLock, NoProof>) -> Finding {
    let finding = Code::LaunchProfileLocked
        .fail("The browser's profile is locked by a Chromium on another machine or container.")
        .inferred()
        .settings([&lock.profile])
        .evidence(lock.file.display(), format!("names the host {}", lock.host));
    match context.planner.remove_lock(unused) {
        Ok(remedy) => finding.with_remedy(remedy),
        Err(why) => finding.remedy(
            Scope::Config,
            format!("Close that browser where it runs, or give Hermes a profile of its own. The lock stays, because {why}."),
        ),
    }
}
