//! What only a container's engine knows, added to the findings from inside.
//!
//! Each remedy also learns whether it outlives the container.

use std::path::Path;

use crate::diagnose::finding::list;
use crate::facts::{Container, ContainerManager, Facts, FromHost, NO_DEV_SHM, PathProblem, Source};
use crate::remedy::planner::{by_hand, words};
use crate::remedy::shell::{quote, split_variables};
use crate::report::{Action, Change, Code, Evidence, Finding, LinkId, Remedy, Scope, Status};

const DEFINITION: &str = "the container's definition";
/// With less than these, a browser is at risk.
const ENOUGH_MEMORY: u64 = 1 << 30;
const ENOUGH_SHM: u64 = 256 << 20;
const ENOUGH_PIDS: u64 = 512;

/// What a browser looks like when it is short of memory or of processes.
const CRASHES: [Code; 5] = [
    Code::LaunchResources,
    Code::LaunchFailed,
    Code::LaunchTimedOut,
    Code::LaunchIntermittent,
    Code::GatewayCallsFail,
];

pub(super) fn judge(facts: &Facts) -> Vec<Finding> {
    let memory = facts.target.caller.from_host.as_ref().and_then(|host| out_of_memory(&host.container));
    memory.into_iter().chain(others(&facts.options.other_containers)).collect()
}

fn out_of_memory(container: &Container) -> Option<Finding> {
    if !container.state.ran_out_of_memory {
        return None;
    }
    let finding = Code::HostContainerMemory
        .warn("The kernel has ended a process in this container for lack of memory.")
        .evidence(&container.engine, "OOMKilled is true");
    Some(with_memory_remedy(finding, container))
}

pub(super) fn with_memory_remedy(finding: Finding, container: &Container) -> Finding {
    let Some(limit) = container.limits.memory_bytes else {
        return finding
            .remedy(Scope::Service, "The container has no memory limit, so give its host more memory.");
    };
    let wanted = format!("{}g", (2 * limit).div_ceil(1 << 30).max(2));
    let change =
        redefine(container, &format!("set `mem_limit: {wanted}`"), &format!("with `--memory={wanted}`"));
    finding
        .evidence(DEFINITION, format!("its memory is limited to {}", size(limit)))
        .remedy(Scope::Service, change)
}

fn others(names: &[String]) -> Option<Finding> {
    let first = names.first()?;
    let which = if names.len() == 1 { "container" } else { "containers" };
    let summary = format!(
        "Another Hermes is in the {which} {}, and was not checked. Use `--container {first}`, or --all.",
        list(names)
    );
    Some(Code::HostOtherContainers.info(summary))
}

pub(super) fn explain(finding: Finding, facts: &Facts) -> Finding {
    let Some(from_host) = &facts.target.caller.from_host else { return finding };
    let container = &from_host.container;
    let mut finding = with_variables(finding, container);
    if finding.status > Status::Pass {
        finding = with_hosts_program(finding, from_host);
        finding = with_read_only_root(finding, container, facts);
        finding = with_loopback(finding, container);
        finding = with_limits(finding, container);
    }
    Finding { remedy: finding.remedy.map(|remedy| with_lifetime(remedy, container)), ..finding }
}

/// A container that is created again needs no restart afterwards.
pub(super) fn without_needless_restart(mut steps: Vec<Remedy>) -> Vec<Remedy> {
    if steps.iter().any(|step| step.scope == Scope::Service) {
        steps.retain(|step| step.actions.iter().all(|action| action.change != Change::RestartContainer));
    }
    steps
}

/// How to change the definition. `in_compose` follows the file's name, and `in_run` follows "Create the container again".
fn redefine(container: &Container, in_compose: &str, in_run: &str) -> String {
    match &container.manager {
        ContainerManager::Compose { project, files, service } => {
            let flags: Vec<_> = files.iter().map(|file| format!("-f {}", quote(file))).collect();
            let (engine, flags) = (&container.engine, flags.join(" "));
            format!(
                "In the service {service} of {}, {in_compose}. Then run `{engine} compose -p {} {flags} up -d {}`.",
                list(files),
                quote(project),
                quote(service)
            )
        }
        ContainerManager::Systemd { unit, .. } => {
            format!("Change {unit} so that it creates the container {in_run}, and restart it.")
        }
        ContainerManager::None => format!("Create the container again {in_run}."),
    }
}

fn add_to_remedy(finding: Finding, sentence: &str) -> Finding {
    finding.map_remedy(|own| format!("{own} {sentence}"))
}

fn with_variables(mut finding: Finding, container: &Container) -> Finding {
    let (inherited, mut defined) = (Source::Environment.to_string(), Vec::new());
    for evidence in finding.evidence.iter_mut().filter(|evidence| evidence.source == inherited) {
        let name = evidence.detail.split(['=', ' ']).next().unwrap_or_default();
        if container.variable(name).is_some() {
            defined.push(name.to_owned());
            DEFINITION.clone_into(&mut evidence.source);
        }
    }
    if defined.is_empty() || !finding.fails() {
        return finding;
    }
    let names = list(defined);
    let change = redefine(container, "correct or remove it", "without it, or with the right value");
    add_to_remedy(finding, &format!("{names} comes from {DEFINITION} or its image. {change}"))
}

fn with_hosts_program(finding: Finding, from_host: &FromHost) -> Finding {
    let on_host = match finding.code {
        Code::BrowserMissing | Code::BrowserNeedsDownload => &from_host.browser,
        Code::HelperMissing | Code::HelperNeedsDownload => &from_host.helper,
        _ => return finding,
    };
    let Some(path) = on_host else { return finding };
    let summary = format!(
        "{} The one on the host does not count, because the container cannot see it.",
        finding.summary
    );
    Finding { summary, ..finding }.evidence(path, "is on the host, outside the container")
}

/// The doctor's usual advice, to mount the disk for writing, would take the container's hardening away.
fn with_read_only_root(finding: Finding, container: &Container, facts: &Facts) -> Finding {
    let mut unusable = facts.setups().flat_map(|setup| &setup.unusable_paths);
    let read_only = unusable.find(|unusable| {
        let is_cited = finding.evidence.iter().any(|evidence| Path::new(&evidence.source) == unusable.path);
        is_cited && unusable.problem == PathProblem::ReadOnly
    });
    let Some(path) = read_only.map(|unusable| unusable.path.display().to_string()) else {
        let is_refused =
            |evidence: &Evidence| evidence.detail.to_lowercase().contains("read-only file system");
        if container.is_read_only && finding.evidence.iter().any(is_refused) {
            return finding.evidence(DEFINITION, "its root is read-only");
        }
        return finding;
    };
    if finding.code.link() == Some(LinkId::Backend) {
        let change = redefine(
            container,
            &format!("mount a volume for writing at {path}"),
            &format!("with a volume for writing at {path}"),
        );
        return finding.remedy(Scope::Service, change);
    }
    let change =
        redefine(container, &format!("add {path} under `tmpfs:`"), &format!("with `--tmpfs={path}`"));
    let root = container.is_read_only.then(|| Evidence::new(DEFINITION, "its root is read-only"));
    finding.with_evidence(root).remedy(
        Scope::Service,
        format!("Keep the container read-only, and give it a place to write. {change} What must last, such as a profile with logins, belongs in a volume."),
    )
}

fn with_loopback(finding: Finding, container: &Container) -> Finding {
    let is_loopback = |evidence: &Evidence| {
        finding.cited.iter().any(|name| evidence.detail.starts_with(name))
            && regex!(r"(?://|@|[=:] ?)(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]):\d")
                .is_match(&evidence.detail)
    };
    if !container.has_own_network || !finding.blocks() || !finding.evidence.iter().any(is_loopback) {
        return finding;
    }
    let host = "host.docker.internal:host-gateway";
    let change = redefine(
        container,
        &format!("add {host} under `extra_hosts:`"),
        &format!("with `--add-host={host}`"),
    );
    let summary = format!("{} In a container, that address means the container itself.", finding.summary);
    Finding { summary, ..finding }.evidence(DEFINITION, "it has a network of its own").remedy(
        Scope::Config,
        format!(
            "For a server in another container, use that container's name in the address. For one on the host, use \
             host.docker.internal, and let the server listen on the engine's network. On Linux that name needs one more step. {change}"
        ),
    )
}

fn with_limits(mut finding: Finding, container: &Container) -> Finding {
    let (limits, is_crash) = (&container.limits, CRASHES.contains(&finding.code));
    let blames_shm = finding.summary.contains("/dev/shm")
        || finding.remedy.iter().any(|own| own.summary.contains(NO_DEV_SHM));
    let kinds = [
        (
            is_crash,
            limits.memory_bytes.filter(|&bytes| bytes < ENOUGH_MEMORY).map(size),
            "its memory",
            "mem_limit",
            "--memory",
            "2g",
        ),
        (
            is_crash,
            limits.pids.filter(|&pids| pids < ENOUGH_PIDS).map(|pids| pids.to_string()),
            "the number of its processes and threads",
            "pids_limit",
            "--pids-limit",
            "1024",
        ),
        (
            blames_shm || finding.code == Code::LaunchResources,
            limits.shm_bytes.filter(|&bytes| bytes < ENOUGH_SHM).map(size),
            "its /dev/shm",
            "shm_size",
            "--shm-size",
            "1g",
        ),
    ];
    for (may_explain, limit, what, key, flag, enough) in kinds {
        if let Some(limit) = limit
            && may_explain
        {
            let change =
                redefine(container, &format!("set `{key}: {enough}`"), &format!("with `{flag}={enough}`"));
            finding = finding.evidence(DEFINITION, format!("{what} is limited to {limit}"));
            finding = add_to_remedy(
                finding,
                &format!("The container limits {what} to {limit}, which is little for a browser. {change}"),
            );
        }
    }
    finding
}

fn size(bytes: u64) -> String {
    format!("{} MB", bytes >> 20)
}

/// Says whether the remedy outlives the container, and puts the image in the place of an install that would not.
fn with_lifetime(mut remedy: Remedy, container: &Container) -> Remedy {
    remedy.actions.retain(|action| !matches!(action.change, Change::UnsetInShell { .. }));
    let lifetimes: Vec<_> =
        remedy.actions.iter().filter_map(|action| outlives(&action.change, container)).collect();
    let for_image = remedy.actions.iter().filter(|action| is_lost_install(action, container));
    let for_image: Vec<_> =
        for_image.flat_map(with_package_lists).map(|action| dockerfile_command(&action)).collect();
    let sentence = if !for_image.is_empty() {
        let line = format!("RUN {}", for_image.join(" && "));
        remedy.actions =
            remedy.actions.into_iter().flat_map(|action| until_replaced(action, container)).collect();
        let at_once = remedy.actions.iter().any(|action| is_lost_install(action, container));
        let commands = if at_once {
            " The commands below work at once, but only until the container is replaced."
        } else {
            ""
        };
        format!(
            "To make it outlive the container, add `{line}` to a Dockerfile for its image, and create the container again.{commands}"
        )
    } else if lifetimes.contains(&false) {
        "This is lost when the container is replaced, so make the same change in its image.".to_owned()
    } else if lifetimes.contains(&true) {
        "This is in a volume, so it outlives the container.".to_owned()
    } else {
        return remedy;
    };
    Remedy { summary: format!("{} {sentence}", remedy.summary), ..remedy }
}

/// `None` for a change that writes nothing.
fn outlives(change: &Change, container: &Container) -> Option<bool> {
    let is_kept = |path: &str| container.volume_of(Path::new(path)).is_some();
    match change {
        Change::Install { command } => Some(split_variables(command).1[1..].iter().any(|word| is_kept(word))),
        Change::InstallPlugin { home: path, .. } | Change::ChangeOwner { file: path, .. } => {
            Some(is_kept(path))
        }
        _ => change.file().map(is_kept),
    }
}

fn is_lost_install(action: &Action, container: &Container) -> bool {
    matches!(action.change, Change::Install { .. }) && outlives(&action.change, container) == Some(false)
}

/// What can be done in the running container. Hermes's user cannot write to the image, and root must leave no files in the volume.
fn until_replaced(action: Action, container: &Container) -> Vec<Action> {
    if !is_lost_install(&action, container) {
        vec![action]
    } else if container.is_read_only || !is_system_package(&action) {
        vec![by_hand("Add it to the container's image.")]
    } else {
        with_package_lists(&action)
    }
}

fn is_system_package(action: &Action) -> bool {
    action.change.command().is_some_and(|command| ["apt-get", "dnf", "pacman"].contains(&command[0].as_str()))
}

/// An image is built without apt's lists of packages.
fn with_package_lists(action: &Action) -> Vec<Action> {
    let update =
        Action { change: Change::Install { command: words(&["apt-get", "update"]) }, ..action.clone() };
    let needs_lists = action.change.command().is_some_and(|command| command[0] == "apt-get");
    needs_lists.then_some(update).into_iter().chain([action.clone()]).collect()
}

fn dockerfile_command(action: &Action) -> String {
    let command = split_variables(action.change.command().unwrap_or_default()).1;
    command.iter().map(quote).collect::<Vec<_>>().join(" ")
}
