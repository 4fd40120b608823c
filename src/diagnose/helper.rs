//! Link 2: is the program that drives the browser found, and does it run?

use super::Context;
use super::finding::list;
use crate::facts::{
    Backend, ChildOutput, Executable, Exit, Generation, HELPER_NAME, Program, ProgramFault, wants_download,
};
use crate::report::{Code, Evidence, Finding, Scope, Status};
use crate::sys::files;

pub(super) fn judge(context: &Context<'_>) -> Vec<Finding> {
    let (setup, generation) = (context.setup, context.setup.generation());
    if generation == Generation::Unknown {
        return vec![unrecognised(context, Code::HelperReady, Code::HelperUnchecked, "helper")];
    }
    let needs_agent_browser = generation.uses_agent_browser()
        && match setup.route.backend {
            Backend::Camofox(_) => false,
            Backend::Chromium => true,
            _ => !setup.route.exec_mode,
        };
    let mut findings = if needs_agent_browser { agent_browser(context) } else { Vec::new() };
    findings.extend(setup.route.exec_mode.then(|| harness(context)));
    if findings.is_empty() {
        findings.push(Code::HelperNotNeeded.info("Hermes talks to Camofox directly.").brief("none needed"));
    }
    findings.into_iter().map(|finding| finding.inferred_if(setup.answers.is_err())).collect()
}

/// For a Hermes whose rules are not known, only a loaded page proves anything.
pub(super) fn unrecognised(context: &Context<'_>, proved: Code, unproved: Code, what: &str) -> Finding {
    if context.setup.launch.loaded() {
        return proved
            .pass(format!("A page loaded, so the {what} works."))
            .inferred()
            .brief("proved by the page load");
    }
    unproved
        .unknown(format!("The doctor does not know where this Hermes looks for its {what}."))
        .evidence("probe", "no known browser module")
}

fn agent_browser(context: &Context<'_>) -> Vec<Finding> {
    let helper = &context.setup.helper;
    let candidates = || {
        helper.others.iter().map(|other| {
            Evidence::new(other.path.display().to_string(), format!("passed over; {}", state(other)))
        })
    };
    let broken_copy = helper.others.iter().find_map(|other| broken(context, other, HELPER_NAME));
    let finding = match &helper.winner {
        Some(Program::Installed(winner)) => broken(context, winner, HELPER_NAME).unwrap_or_else(|| {
            let name = winner.version.as_deref().unwrap_or(HELPER_NAME);
            Code::HelperReady
                .pass(format!("{name} runs."))
                .brief(name)
                .evidence(winner.path.display(), state(winner))
        }),
        // A copy that was meant to work is the fault to mend, whatever npx would do.
        Some(Program::Fetched { output, .. })
            if !output.succeeded() && !wants_download(&output.stderr) && broken_copy.is_some() =>
        {
            return broken_copy
                .into_iter()
                .map(|finding| finding.evidence("npx", format!("the fallback {output}")))
                .collect();
        }
        Some(Program::Fetched { command, output }) => {
            fetched(command, output, HELPER_NAME).with_commands(context.advice.install_helper())
        }
        None if broken_copy.is_some() => return broken_copy.into_iter().collect(),
        None => missing(context),
    };
    let relies_on_npx = matches!(helper.winner, Some(Program::Fetched { .. }));
    let warning =
        broken_copy.filter(|_| relies_on_npx).map(|finding| Finding { status: Status::Warn, ..finding });
    [finding.with_evidence(candidates())].into_iter().chain(warning).collect()
}

fn missing(context: &Context<'_>) -> Finding {
    let (setup, advice) = (context.setup, &context.advice);
    let searched = Evidence::new(
        "PATH",
        format!(
            "no agent-browser in {}",
            list(setup.settings.env.path().iter().map(|folder| folder.display()))
        ),
    );
    let outdated = setup.answers.as_ref().ok().and_then(|answers| answers.outdated.get(HELPER_NAME));
    let finding = if downloads_on_first_use(context) {
        Code::HelperNeedsDownload
            .unknown("agent-browser is not installed; Hermes would download it on first use.")
    } else if let Some(found) = outdated {
        Code::HelperOutdated
            .fail("The installed agent-browser no longer matches this release's pin.")
            .evidence("package store", found)
    } else if let Some(unseen) = &setup.helper.unseen {
        let folder = unseen.parent().unwrap_or(unseen);
        let path = std::env::join_paths([folder.to_owned()].into_iter().chain(setup.settings.env.path()))
            .unwrap_or_default();
        return (Code::HelperMissing
            .fail("agent-browser is installed where Hermes does not look.")
            .brief("agent-browser is not on PATH"))
        .evidence(unseen.display(), "is not on PATH")
        .remedy(Scope::Config, "Put its folder on Hermes's PATH.")
        .with_commands([advice.set_variable("PATH", path)]);
    } else {
        Code::HelperMissing.fail("agent-browser is not installed.").brief("agent-browser is not installed")
    };
    finding.with_evidence([searched]).with_commands(advice.install_helper())
}

/// With a package manager `browser_exec` is offered regardless, and its first call installs what is missing.
pub(super) fn downloads_on_first_use(context: &Context<'_>) -> bool {
    let setup = context.setup;
    setup.generation().has_package_manager() && setup.route.exec_mode && setup.settings.allows_lazy_installs()
}

fn harness(context: &Context<'_>) -> Finding {
    let reinstall = || {
        [context.advice.hermes(if context.advice.generation.has_package_manager() {
            "pm repair"
        } else {
            "tools"
        })]
    };
    match &context.setup.helper.harness {
        None => (Code::HelperMissing
            .fail("browser_exec is selected, and the program that it runs is not installed."))
        .brief("browser_exec's harness is missing")
        .evidence("probe", "Hermes finds neither browser-harness nor browser-use")
        .remedy(Scope::Package, "Have Hermes install it.")
        .with_commands(reinstall()),
        Some(Program::Fetched { command, output }) => fetched(command, output, "browser-use")
            .remedy(Scope::Package, "Install browser-use, under Browser Automation.")
            .with_commands(reinstall()),
        Some(Program::Installed(program)) => {
            if let Some(finding) = broken(context, program, "browser-use") {
                finding.remedy(Scope::Package, "Have Hermes install it again.").with_commands(reinstall())
            } else {
                let command = context
                    .setup
                    .answers
                    .iter()
                    .flat_map(|answers| &answers.exec_command)
                    .map(String::as_str)
                    .collect::<Vec<_>>();
                Code::HelperReady
                    .pass("browser_exec's harness is installed.")
                    .brief("browser_exec harness")
                    .evidence("Hermes runs", command.join(" "))
            }
        }
    }
}

fn fetched(command: &[String], output: &ChildOutput, name: &str) -> Finding {
    let fetcher = command.first().map_or("", |program| files::name(program.as_ref()));
    let finding = if output.succeeded() {
        Code::HelperReady
            .pass(format!("{fetcher} supplies {name} from its cache."))
            .brief(format!("{} through {fetcher}", output.first_line()))
    } else if wants_download(&output.stderr) {
        Code::HelperNeedsDownload.unknown(format!(
            "Hermes relies on {fetcher} for {name}, which would first have to be downloaded."
        ))
    } else if output.end == Exit::TimedOut {
        Code::HelperUnchecked
            .unknown(format!("Hermes relies on {fetcher} for {name}, and {fetcher} did not answer in time."))
    } else {
        Code::HelperFetchFailed
            .fail(format!("Hermes relies on {fetcher} for {name}, and {fetcher} cannot supply it."))
    };
    finding.evidence(format!("{} --version", command.join(" ")), output)
}

/// What became of running a program, or of looking at it.
pub(super) fn state(program: &Executable) -> String {
    let behind = if program.binary == program.path {
        String::new()
    } else {
        format!(" (really {})", program.binary.display())
    };
    match (&program.fault, &program.version) {
        (Some(ProgramFault::Failed(output)), _) => output.to_string(),
        (Some(fault), _) => fault.to_string(),
        (None, version) => format!("{}{behind}", version.as_deref().unwrap_or("looks sound")),
    }
}

/// The finding for a helper that cannot run.
pub(super) fn broken(context: &Context<'_>, program: &Executable, name: &str) -> Option<Finding> {
    let (fault, advice) = (program.fault.as_ref()?, &context.advice);
    let summary = format!("{name} {fault}.");
    let reinstall = || if name == HELPER_NAME { advice.install_helper() } else { Vec::new() };
    let finding = match fault {
        ProgramFault::Absent => Code::HelperMissing.fail(summary),
        ProgramFault::Dangling(_) => Code::HelperDanglingLink.fail(summary).with_commands(reinstall()),
        ProgramFault::NotExecutable(file) => Code::HelperNotExecutable
            .fail(summary)
            .with_commands([advice.to_change(file, &format!("chmod a+rx {}", advice.path(file)))]),
        ProgramFault::NoInterpreter(interpreter) => Code::HelperNoInterpreter
            .fail(summary)
            .with_commands(advice.install_node().filter(|_| interpreter.ends_with("node"))),
        ProgramFault::NoLoader(_) => Code::HelperNoLoader.fail(summary),
        ProgramFault::MissingLibraries(libraries) => Code::HelperDamaged
            .fail(summary)
            .remedy(Scope::Package, "Install the missing libraries.")
            .with_commands(advice.install_libraries(libraries)),
        ProgramFault::Failed(_) if program.timed_out() => Code::HelperUnchecked.unknown(summary),
        ProgramFault::Incomplete(_) | ProgramFault::WrongCpu(_) | ProgramFault::Failed(_) => {
            Code::HelperDamaged.fail(summary).with_commands(reinstall())
        }
    };
    Some(finding.evidence(program.path.display(), state(program)))
}
