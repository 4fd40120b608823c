//! Link 2: is the program that drives the browser found, and does it run?

use super::Case;
use super::finding::list;
use crate::catalog::Code;
use crate::hermes::answers::Generation;
use crate::hermes::helper::{self, Program, wants_download};
use crate::hermes::route::Backend;
use crate::host::child::{End, Output};
use crate::host::executable::{Executable, Fault};
use crate::host::files;
use crate::report::{Evidence, Finding, Scope, Status};

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let (chain, generation) = (case.chain, case.chain.generation());
    if generation == Generation::Unknown {
        return vec![unrecognised(case, Code::HelperReady, Code::HelperUnchecked, "helper")];
    }
    let needs_agent_browser = generation.uses_agent_browser()
        && match chain.route.backend {
            Backend::Camofox(_) => false,
            Backend::Chromium => true,
            _ => !chain.route.exec_mode,
        };
    let mut findings = if needs_agent_browser { agent_browser(case) } else { Vec::new() };
    findings.extend(chain.route.exec_mode.then(|| harness(case)));
    if findings.is_empty() {
        findings.push(Code::HelperNotNeeded.info("Hermes talks to Camofox directly.").brief("none needed"));
    }
    findings.into_iter().map(|finding| finding.inferred_if(chain.answers.is_err())).collect()
}

/// For a Hermes whose rules are not known, only a loaded page proves anything.
pub(super) fn unrecognised(case: &Case<'_>, proved: Code, unproved: Code, what: &str) -> Finding {
    if case.chain.launch.loaded() {
        return proved
            .pass(format!("A page loaded, so the {what} works."))
            .inferred()
            .brief("proved by the page load");
    }
    unproved
        .unknown(format!("The doctor does not know where this Hermes looks for its {what}."))
        .evidence("probe", "no known browser module")
}

fn agent_browser(case: &Case<'_>) -> Vec<Finding> {
    let helper = &case.chain.helper;
    let candidates = || {
        helper.others.iter().map(|other| {
            Evidence::new(other.path.display().to_string(), format!("passed over; {}", state(other)))
        })
    };
    let broken_copy = helper.others.iter().find_map(|other| broken(case, other, helper::NAME));
    let finding = match &helper.winner {
        Some(Program::Installed(winner)) => broken(case, winner, helper::NAME).unwrap_or_else(|| {
            let name = winner.version.as_deref().unwrap_or(helper::NAME);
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
            fetched(command, output, helper::NAME).run(case.advice.install_helper())
        }
        None if broken_copy.is_some() => return broken_copy.into_iter().collect(),
        None => missing(case),
    };
    let relies_on_npx = matches!(helper.winner, Some(Program::Fetched { .. }));
    let warning =
        broken_copy.filter(|_| relies_on_npx).map(|finding| Finding { status: Status::Warn, ..finding });
    [finding.all(candidates())].into_iter().chain(warning).collect()
}

fn missing(case: &Case<'_>) -> Finding {
    let (chain, advice) = (case.chain, &case.advice);
    let searched = Evidence::new(
        "PATH",
        format!(
            "no agent-browser in {}",
            list(chain.settings.env.path().iter().map(|folder| folder.display()))
        ),
    );
    let outdated = chain.answers.as_ref().ok().and_then(|answers| answers.outdated.get(helper::NAME));
    let finding = if downloads_on_first_use(case) {
        Code::HelperNeedsDownload
            .unknown("agent-browser is not installed; Hermes would download it on first use.")
    } else if let Some(found) = outdated {
        Code::HelperOutdated
            .fail("The installed agent-browser no longer matches this release's pin.")
            .evidence("package store", found)
    } else if let Some(unseen) = &chain.helper.unseen {
        let folder = unseen.parent().unwrap_or(unseen);
        let path = std::env::join_paths([folder.to_owned()].into_iter().chain(chain.settings.env.path()))
            .unwrap_or_default();
        return (Code::HelperMissing
            .fail("agent-browser is installed where Hermes does not look.")
            .brief("agent-browser is not on PATH"))
        .evidence(unseen.display(), "is not on PATH")
        .remedy(Scope::Config, "Put its folder on Hermes's PATH.")
        .run([advice.set_variable("PATH", path)]);
    } else {
        Code::HelperMissing.fail("agent-browser is not installed.").brief("agent-browser is not installed")
    };
    finding.all([searched]).run(advice.install_helper())
}

/// With a package manager `browser_exec` is offered regardless, and its first call installs what is missing.
pub(super) fn downloads_on_first_use(case: &Case<'_>) -> bool {
    let chain = case.chain;
    chain.generation().has_package_manager() && chain.route.exec_mode && chain.settings.allows_lazy_installs()
}

fn harness(case: &Case<'_>) -> Finding {
    let reinstall = || {
        [case.advice.hermes(if case.advice.generation.has_package_manager() { "pm repair" } else { "tools" })]
    };
    match &case.chain.helper.harness {
        None => (Code::HelperMissing
            .fail("browser_exec is selected, and the program that it runs is not installed."))
        .brief("browser_exec's harness is missing")
        .evidence("probe", "Hermes finds neither browser-harness nor browser-use")
        .remedy(Scope::Package, "Have Hermes install it.")
        .run(reinstall()),
        Some(Program::Fetched { command, output }) => fetched(command, output, "browser-use")
            .remedy(Scope::Package, "Install browser-use, under Browser Automation.")
            .run(reinstall()),
        Some(Program::Installed(program)) => {
            if let Some(finding) = broken(case, program, "browser-use") {
                finding.remedy(Scope::Package, "Have Hermes install it again.").run(reinstall())
            } else {
                let command = case
                    .chain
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

fn fetched(command: &[String], output: &Output, name: &str) -> Finding {
    let fetcher = command.first().map_or("", |program| files::name(program.as_ref()));
    let finding = if output.succeeded() {
        Code::HelperReady
            .pass(format!("{fetcher} supplies {name} from its cache."))
            .brief(format!("{} through {fetcher}", output.first_line()))
    } else if wants_download(&output.stderr) {
        Code::HelperNeedsDownload.unknown(format!(
            "Hermes relies on {fetcher} for {name}, which would first have to be downloaded."
        ))
    } else if output.end == End::TimedOut {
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
        (Some(Fault::Failed(output)), _) => output.to_string(),
        (Some(fault), _) => fault.to_string(),
        (None, version) => format!("{}{behind}", version.as_deref().unwrap_or("looks sound")),
    }
}

/// The finding for a helper that cannot run.
pub(super) fn broken(case: &Case<'_>, program: &Executable, name: &str) -> Option<Finding> {
    let (fault, advice) = (program.fault.as_ref()?, &case.advice);
    let summary = format!("{name} {fault}.");
    let reinstall = || if name == helper::NAME { advice.install_helper() } else { Vec::new() };
    let finding = match fault {
        Fault::Absent => Code::HelperMissing.fail(summary),
        Fault::Dangling(_) => Code::HelperDanglingLink.fail(summary).run(reinstall()),
        Fault::NotExecutable(file) => Code::HelperNotExecutable
            .fail(summary)
            .run([advice.to_change(file, &format!("chmod a+rx {}", advice.path(file)))]),
        Fault::NoInterpreter(interpreter) => Code::HelperNoInterpreter
            .fail(summary)
            .run(advice.install_node().filter(|_| interpreter.ends_with("node"))),
        Fault::NoLoader(_) => Code::HelperNoLoader.fail(summary),
        Fault::MissingLibraries(libraries) => Code::HelperDamaged
            .fail(summary)
            .remedy(Scope::Package, "Install the missing libraries.")
            .run(advice.install_libraries(libraries)),
        Fault::Failed(_) if program.timed_out() => Code::HelperUnchecked.unknown(summary),
        Fault::Incomplete(_) | Fault::WrongCpu(_) | Fault::Failed(_) => {
            Code::HelperDamaged.fail(summary).run(reinstall())
        }
    };
    Some(finding.evidence(program.path.display(), state(program)))
}
