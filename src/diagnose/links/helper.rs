//! Link 2: is the program that drives the browser found, and does it run?

use std::path::{Path, PathBuf};

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{
    ChildOutput, Depth, Executable, HELPER_NAME, Program, ProgramFault, Setup, file_name, wants_download,
};
use crate::report::{Class, Code, Evidence, Finding, Scope, Status};

pub(super) const NOEXEC_REMEDY: &str =
    "Move the program to a disk that allows programs to run, and tell Hermes where it is.";

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let setup = context.setup;
    if !setup.generation.is_known {
        return as_launched(context);
    }
    let needs_agent_browser = setup.generation.uses_agent_browser && setup.route.needs_helper();
    let mut findings = if needs_agent_browser { agent_browser(context) } else { Vec::new() };
    findings.extend((setup.route.exec_mode && setup.helper_answer().is_some()).then(|| harness(context)));
    if findings.is_empty() {
        findings.push(Code::HelperNotNeeded.info("This route needs no helper program.").brief("none needed"));
    }
    findings.into_iter().map(|finding| finding.inferred_if(setup.helper_answer().is_none())).collect()
}

/// An unknown release shows its helpers only by starting them.
fn as_launched(context: Context<'_>) -> Vec<Finding> {
    let Setup { helper, route, answers, .. } = context.setup;
    let mut findings = Vec::new();
    if let Some(Program::Installed(started)) = &helper.chosen {
        findings.push(broken(context, started, HELPER_NAME).unwrap_or_else(|| ready(started)));
    }
    if let Some(Program::Installed(started)) = &helper.harness {
        let ready = || harness_ready().evidence("Hermes started", started.path.display());
        findings.push(broken(context, started, "The program of browser_exec").unwrap_or_else(ready));
    }
    let lacks_harness = answers.as_ref().is_ok_and(|answers| !answers.has_harness);
    let is_withheld = context.setup.platforms().any(|(_, platform)| platform.on && platform.has_terminal)
        && !context.setup.offers_builtin();
    if route.exec_mode && lacks_harness && is_withheld {
        let remedy = "Run `hermes update`, which installs what Hermes's Python lacks.";
        findings.push(harness_missing().inferred().remedy(Scope::Package, remedy));
    }
    if findings.is_empty() {
        findings.push(not_started(context, Code::HelperUnchecked, "helper"));
    }
    findings
}

/// For a program that an unknown release did not start. If a launch was wanted, link 4 says why.
pub(super) fn not_started(context: Context<'_>, code: Code, what: &str) -> Finding {
    let summary = format!("Only a launch shows which {what} this Hermes uses");
    if context.setup.depth == Depth::Pages {
        return code.info(format!("{summary}, and it did not get that far.")).brief("not started");
    }
    code.unknown(format!("{summary}."))
        .brief("not known without a launch")
        .evidence("--quick", "nothing was launched")
        .remedy(Scope::Diagnosis, "Run the doctor without --quick.")
}

fn harness_ready() -> Finding {
    Code::HelperReady.pass("The program that browser_exec runs is installed.").brief("browser_exec harness")
}

fn harness_missing() -> Finding {
    Code::HelperMissing
        .fail("browser_exec is selected, but the program that it runs is not installed.")
        .brief("the program of browser_exec is missing")
        .evidence("Hermes", "finds neither browser-harness nor browser-use")
}

fn agent_browser(context: Context<'_>) -> Vec<Finding> {
    let helper = &context.setup.helper;
    let broken_copy = helper.others.iter().find(|other| other.is_broken());
    let of_copy = |status| broken_copy.and_then(|copy| broken_with(context, copy, HELPER_NAME, status));
    let (finding, warning) = match (&helper.chosen, of_copy(Status::Fail)) {
        (Some(Program::Installed(chosen)), _) => {
            (broken(context, chosen, HELPER_NAME).unwrap_or_else(|| ready(chosen)), None)
        }
        // A copy that was meant to work is the fault to fix, whatever npx would do.
        (Some(Program::Fetched { output, .. }), Some(copy))
            if !output.succeeded() && !wants_download(&output.stderr) =>
        {
            return vec![copy.evidence("npx", format!("the fallback {output}"))];
        }
        (Some(Program::Fetched { command, output }), _) => {
            (with_helper_remedy(context, fetched(command, output, HELPER_NAME)), of_copy(Status::Warn))
        }
        (None, Some(copy)) => return vec![copy],
        (None, None) => (missing(context), None),
    };
    let unused = helper
        .others
        .iter()
        .map(|other| Evidence::new(other.path.display(), format!("not used: {}", state(other))));
    [finding.with_evidence(unused)].into_iter().chain(warning).collect()
}

fn ready(helper: &Executable) -> Finding {
    let name = helper.version.as_deref().unwrap_or(HELPER_NAME);
    Code::HelperReady.pass(format!("{name} runs.")).brief(name).evidence(helper.path.display(), state(helper))
}

fn missing(context: Context<'_>) -> Finding {
    let setup = context.setup;
    let outdated = setup.answers.as_ref().ok().and_then(|answers| answers.outdated.get(HELPER_NAME));
    let finding = if downloads_on_first_use(context) {
        Code::HelperNeedsDownload
            .unknown("agent-browser is not installed. Hermes would download it on first use.")
    } else if let Some(found) = outdated {
        Code::HelperOutdated
            .fail("The installed agent-browser is not the version that this Hermes requires.")
            .evidence("package store", found)
    } else if unseen(context).is_some() {
        Code::HelperMissing
            .fail("agent-browser is installed where Hermes does not look.")
            .brief("agent-browser is not on PATH")
    } else {
        Code::HelperMissing.fail("agent-browser is not installed.").brief("agent-browser is not installed")
    };
    let folders = list(setup.settings.env.path().iter().map(|folder| folder.display()));
    with_helper_remedy(context, finding.evidence("PATH", format!("no agent-browser in {folders}")))
}

/// A copy that is installed where Hermes does not look, and the Node that goes with it.
fn unseen(context: Context<'_>) -> Option<(&PathBuf, Option<&Path>)> {
    let (helper, caller) = (&context.setup.helper, &context.facts.target.caller);
    let on_own_path = context.setup.settings.env.path();
    let copies = [(&helper.unseen, &helper.unseen_node), (&caller.helper, &caller.node)];
    let mut copies = copies.into_iter().filter_map(|(copy, node)| Some((copy.as_ref()?, node.as_deref())));
    copies.find(|(copy, _)| !on_own_path.iter().any(|folder| copy.parent() == Some(folder)))
}

/// A link to such a copy is a smaller step than installing another.
fn with_helper_remedy(context: Context<'_>, finding: Finding) -> Finding {
    let elsewhere = if finding.blocks() { unseen(context) } else { None };
    let Some((copy, node)) = elsewhere else {
        return finding.with_actions(context.planner.install_helper());
    };
    let finding = finding.evidence(copy.display(), "is installed, and is not on PATH");
    match context.planner.link_helper(copy, node) {
        Some(links) => finding
            .remedy(
                Scope::File,
                "Link agent-browser into a folder that Hermes searches whatever its PATH is.",
            )
            .with_actions(links),
        None => finding.with_actions(context.planner.install_helper()),
    }
}

/// With a package manager `browser_exec` is offered regardless, and its first call installs what is missing.
pub(super) fn downloads_on_first_use(context: Context<'_>) -> bool {
    let setup = context.setup;
    setup.generation.has_package_manager && setup.route.exec_mode && setup.settings.allows_lazy_installs()
}

/// The program that `browser_exec` runs.
fn harness(context: Context<'_>) -> Finding {
    let (setup, planner) = (context.setup, context.planner);
    let finding = match &setup.helper.harness {
        None => harness_missing(),
        Some(Program::Fetched { command, output }) => fetched(command, output, "browser-use"),
        Some(Program::Installed(program)) => broken(context, program, "browser-use").unwrap_or_else(|| {
            let command =
                setup.helper_answer().map(|answer| answer.exec_command.join(" ")).unwrap_or_default();
            harness_ready().evidence("Hermes runs", command)
        }),
    };
    match (finding.blocks(), setup.generation.has_package_manager) {
        (false, _) => finding,
        (true, true) => finding.remedy(Scope::Package, "Have Hermes install it.").with_actions([planner.hermes_install(&["pm", "repair"])]),
        (true, false) => finding
            .remedy(Scope::Config, "Install browser-use with `hermes tools`. Or go back to the classic browser tools, which do not need it.")
            .with_actions([planner.set_browser_key("backend", "off", Class::Unsafe)]),
    }
}

fn fetched(command: &[String], output: &ChildOutput, name: &str) -> Finding {
    let fetcher = command.first().map_or("", |program| file_name(program.as_ref()));
    let finding = if output.succeeded() {
        Code::HelperReady
            .pass(format!("{fetcher} supplies {name} from its cache."))
            .brief(format!("{} through {fetcher}", output.first_line()))
    } else if wants_download(&output.stderr) {
        Code::HelperNeedsDownload.unknown(format!(
            "Hermes relies on {fetcher} for {name}, which would first have to be downloaded."
        ))
    } else if output.is_inconclusive() {
        Code::HelperUnchecked
            .unknown(format!("Hermes relies on {fetcher} for {name}, and the doctor could not try it."))
    } else {
        Code::HelperFetchFailed
            .fail(format!("Hermes relies on {fetcher} for {name}, but {fetcher} cannot supply it."))
    };
    finding.evidence(format!("{} --version", command.join(" ")), output)
}

/// The result of running a program, or of looking at it.
pub(super) fn state(program: &Executable) -> String {
    let behind = if program.binary == program.path {
        String::new()
    } else {
        format!(" (really {})", program.binary.display())
    };
    match (&program.fault, &program.version) {
        (Some(ProgramFault::Failed(output) | ProgramFault::Unchecked(output)), _) => output.to_string(),
        (Some(fault), _) => fault.to_string(),
        (None, version) => format!("{}{behind}", version.as_deref().unwrap_or("looks fine")),
    }
}

/// The finding for a helper that cannot run.
pub(super) fn broken(context: Context<'_>, program: &Executable, name: &str) -> Option<Finding> {
    broken_with(context, program, name, Status::Fail)
}

fn broken_with(context: Context<'_>, program: &Executable, name: &str, status: Status) -> Option<Finding> {
    let (fault, planner) = (program.fault.as_ref()?, context.planner);
    let summary = format!("{name} {fault}.");
    let with = |code: Code| code.with(status, &summary);
    let reinstall = || if name == HELPER_NAME { planner.install_helper() } else { Vec::new() };
    let finding = match fault {
        ProgramFault::Absent => with(Code::HelperMissing),
        ProgramFault::Dangling(_) => with(Code::HelperDanglingLink).with_actions(reinstall()),
        ProgramFault::NotExecutable(_, proof) => match planner.make_executable(proof) {
            Ok(remedy) => with(Code::HelperNotExecutable).with_remedy(remedy),
            Err(why) => with(Code::HelperNotExecutable)
                .remedy(
                    Scope::Package,
                    format!("Install another copy. The file's mode stays as it is, because {why}."),
                )
                .with_actions(reinstall()),
        },
        ProgramFault::NoShim(_) => with(Code::HelperNotExecutable)
            .remedy(Scope::Package, "Install it again with npm, which writes that file.")
            .with_actions(reinstall()),
        ProgramFault::Noexec(_) => with(Code::HelperNotExecutable).remedy(Scope::File, NOEXEC_REMEDY),
        ProgramFault::NoInterpreter(interpreter) => with(Code::HelperNoInterpreter)
            .with_actions(interpreter.ends_with("node").then(|| planner.install_node())),
        ProgramFault::NoLoader(_) => with(Code::HelperNoLoader),
        ProgramFault::MissingLibraries(libraries) => with(Code::HelperDamaged)
            .remedy(Scope::Package, "Install the missing libraries.")
            .with_actions(planner.install_libraries(libraries)),
        ProgramFault::Unchecked(_) => Code::HelperUnchecked.unknown(&summary),
        ProgramFault::NeedsNewerLibrary(_) => with(Code::HelperDamaged).remedy(
            Scope::Package,
            format!("Use a build of {name} that runs here: its musl build, or a newer or older release. Installing the same one again does not help."),
        ),
        ProgramFault::Failed(_) => with(Code::HelperDamaged).remedy(
            Scope::Diagnosis,
            format!("Correct what {name} complains of, or use another release of it."),
        ),
        ProgramFault::Incomplete(_) | ProgramFault::WrongCpu(_) | ProgramFault::WrongSystem(_) => {
            with(Code::HelperDamaged).with_actions(reinstall())
        }
    };
    Some(finding.evidence(program.path.display(), state(program)))
}
