//! The one place that decides final statuses. Every other file states a finding once, and never changes it.

use super::Context;
use crate::diagnose::gateway::check::ProcessCheck;
use crate::facts::{Options, Platform, Setup};
use crate::report::{Basis, Code, Evidence, Finding, LinkStatus, Remedy, Scope, Status, Verdict};

/// A loaded page outranks how the helper and the browser look, and Hermes outranks the doctor's own search.
pub(super) fn weigh_inventory(setup: &Setup, programs: &mut [Finding]) {
    if setup.launch.loaded() {
        for finding in programs.iter_mut().filter(|finding| finding.status == Status::Unknown) {
            finding.status = Status::Pass;
            finding.basis = Basis::Inferred;
            finding.summary += " A page loaded, so it works.";
            (finding.remedy, finding.brief) = (None, Some("works, since a page loaded".into()));
        }
        lower_to_warning(programs, "A page loaded anyway.");
    }
    // Which programs Hermes needs depends on its generation, so a guess gets no remedy of its own.
    if !setup.shows_programs() {
        for finding in programs.iter_mut().filter(|finding| finding.fails()) {
            finding.status = Status::Unknown;
            finding.remedy =
                Some(Remedy::new(Scope::Diagnosis, "Fix link 1 first. Not every Hermes needs this."));
        }
    }
}

/// A broken route is a warning while the model has another that works, and is not offered this one.
pub(super) fn excuse_unneeded_routes(context: Context<'_>, builtin: &mut [Finding], servers: &mut [Finding]) {
    let is_builtin_offered = context.needed_platforms().any(Platform::can_browse);
    let builtin_works = is_builtin_offered && !builtin.iter().any(Finding::fails);
    let server_works = context.setup.mcp.iter().any(|route| {
        let is_needed = context.needed_platforms().any(|platform| route.server.is_on_for(platform));
        let is_blocked =
            servers.iter().any(|finding| finding.blocks() && finding.route == route.server.route());
        route.check.is_some() && is_needed && !is_blocked
    });
    if server_works && !is_builtin_offered {
        lower_to_warning(builtin, "An MCP server does the browsing.");
    }
    if builtin_works || server_works {
        lower_to_warning(servers, "Another route works.");
    }
}

/// A duplicate key is the likely cause of a failure in the setting that it replaced, and of no other.
pub(super) fn blame_duplicate_keys(findings: &mut [Finding]) {
    let failing: Vec<_> =
        findings.iter().filter(|finding| finding.fails()).flat_map(|finding| finding.cited.clone()).collect();
    let covers =
        |key: &String| failing.iter().any(|name| name == key || name.starts_with(&format!("{key}.")));
    for duplicate in findings.iter_mut().filter(|finding| finding.code == Code::BackendDuplicateKey) {
        if duplicate.cited.iter().any(covers) {
            duplicate.status = Status::Fail;
        }
    }
}

/// With a gateway or a backend running, the verdict is about it. A fault that only the shell has is a warning.
pub(super) fn excuse_shell_only_faults(
    shell: &mut [Finding],
    processes: &[ProcessCheck<'_>],
    options: &Options,
) {
    let serving: Vec<_> = processes.iter().filter(|check| check.serves_target()).collect();
    if serving.is_empty() || options.platform.as_deref() == Some("cli") {
        return;
    }
    for finding in shell.iter_mut().filter(|finding| !serving.iter().any(|check| check.may_share(finding))) {
        lower_to_warning(
            std::slice::from_mut(finding),
            "This affects only a Hermes that is started from this shell.",
        );
    }
}

/// What the old process has cached is the reason for a restart, and no argument against it.
pub(super) fn excuse_what_a_restart_ends(running: &mut [Finding], options: &Options) {
    const OUTLASTING: [Code; 4] =
        [Code::GatewayNotRunning, Code::GatewayLeftovers, Code::GatewayBusy, Code::GatewayServiceDown];
    for finding in running.iter_mut().filter(|finding| options.preflight && finding.status > Status::Pass) {
        if !OUTLASTING.contains(&finding.code) {
            finding.status = Status::Info;
        }
    }
}

/// An accepted warning or unknown keeps its status, and counts for nothing. A failure always counts.
pub(super) fn set_aside_ignored(findings: &mut [Finding], options: &Options) {
    for finding in findings.iter_mut().filter(|finding| options.ignored.contains(&finding.code.name())) {
        match finding.status {
            Status::Warn | Status::Unknown => finding.ignored = true,
            Status::Fail => finding.evidence.push(Evidence::new("--ignore", "a failure cannot be ignored")),
            Status::Info | Status::Pass => {}
        }
    }
}

/// A fault that only a trial shows is not why Hermes fails now, and another choice of fix may avoid it.
pub(super) fn not_yet_in_force(finding: Finding) -> Finding {
    let summary = format!("After the earlier fix: {}", finding.summary);
    Finding { status: Status::Info, summary, brief: None, ..finding }
}

/// The status of a link whose most serious finding has the status `worst`.
pub(super) fn of_link(
    worst: Option<Status>,
    has_nothing_to_say: bool,
    is_after_obstacle: bool,
) -> LinkStatus {
    match worst {
        None | Some(Status::Info) if has_nothing_to_say && is_after_obstacle => LinkStatus::Blocked,
        None => LinkStatus::Skip,
        Some(status) => status.into(),
    }
}

pub(super) fn verdict(findings: &[Finding]) -> Verdict {
    match findings.iter().map(Finding::weight).max() {
        Some(Status::Fail) => Verdict::Fail,
        Some(Status::Unknown) => Verdict::Unknown,
        Some(Status::Warn) => Verdict::Warn,
        _ => Verdict::Pass,
    }
}

fn lower_to_warning(findings: &mut [Finding], why: &str) {
    for finding in findings.iter_mut().filter(|finding| finding.blocks()) {
        finding.status = Status::Warn;
        finding.summary = format!("{} {why}", finding.summary);
    }
}
