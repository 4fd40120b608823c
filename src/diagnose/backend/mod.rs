//! Link 1: is there a Hermes, which route does it take, and is that route switched on?

mod config;
mod route;
mod toolsets;

use super::Context;
use crate::facts::{BridgeError, EnvOrigin, Exit, Generation, NoInstall};
use crate::report::{Code, Evidence, Finding, Scope};
use crate::sys::script::quote;

pub(super) use self::config::blame_duplicates;
pub(super) use self::route::judge as judge_route;
pub(super) use self::toolsets::withheld;

/// What holds for every route.
pub(super) fn judge(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = vec![install(context)];
    findings.extend(missing_profile(context));
    findings.extend(restart_environment(context));
    findings.extend(config::judge(context));
    findings.extend(toolsets::judge(context));
    findings
}

fn install(context: &Context<'_>) -> Finding {
    let (setup, target) = (context.setup, &context.facts.target);
    let others = target
        .other_launchers
        .iter()
        .map(|other| Evidence::new(other.display().to_string(), "another install, not examined"));
    let install = match &setup.install {
        Ok(install) => install,
        Err(NoInstall::NotFound) => {
            return (Code::BackendHermesMissing
                .fail("Hermes is not installed, or not where this user can find it."))
            .brief("Hermes is not installed")
            .evidence(
                "PATH",
                "no `hermes` there, nor where the installer, pipx, uv or the Docker image put it",
            );
        }
        Err(NoInstall::Broken { launcher, why }) => {
            let finding =
                Code::BackendHermesBroken.fail("The hermes command leads to a program that cannot run.");
            return finding
                .brief("the hermes command cannot run")
                .evidence(launcher.display(), why)
                .with_evidence(others);
        }
        Err(NoInstall::Opaque(launcher)) => {
            let finding = Code::BackendHermesUnasked
                .unknown("Hermes could not be asked, so the rest is inferred from its files.");
            return finding
                .evidence(
                    launcher.display(),
                    "the Python interpreter behind this command cannot be worked out",
                )
                .with_evidence(others);
        }
    };
    let python = install.python.display();
    let finding = match (&setup.answers, &setup.tools) {
        (Err(BridgeError::Ended(output)), _)
            if output.end != Exit::TimedOut && output.stderr.contains("No module named") =>
        {
            Code::BackendHermesBroken
                .fail("Hermes's interpreter cannot import Hermes.")
                .brief("Hermes does not start")
                .evidence(python, output)
        }
        (Err(failure), _) => Code::BackendHermesUnasked
            .unknown("Hermes could not be asked, so the rest is inferred from its files.")
            .evidence(python, failure),
        (_, Err(failure)) => Code::BackendHermesUnasked
            .unknown("Hermes could not build its tool list.")
            .evidence(python, failure),
        (Ok(answers), Ok(_)) => {
            let version = answers.version.as_deref().unwrap_or("of unknown version");
            let finding = match answers.generation {
                Generation::Unknown => Code::BackendNewerHermes
                    .unknown(format!(
                        "Hermes {version} keeps its browser code where this doctor does not know it."
                    ))
                    .brief("a Hermes newer than this doctor"),
                known => Code::BackendInstall.info(format!(
                    "Hermes {version}, {} generation, in a {}.",
                    known.name(),
                    install.kind()
                )),
            };
            let unanswered =
                answers.errors.iter().map(|(fact, error)| Evidence::new(format!("probe: {fact}"), error));
            finding.evidence(install.launcher.display(), format!("runs {python}")).with_evidence(unanswered)
        }
    };
    finding
        .evidence(target.home.path.display(), format!("the home, chosen by: {}", target.home.chosen_by))
        .with_evidence(others)
}

fn missing_profile(context: &Context<'_>) -> Option<Finding> {
    let home = &context.facts.target.home;
    (home.path != home.root && context.facts.target.home_owner.is_none()).then(|| {
        (Code::BackendProfileMissing.fail(format!("There is no profile named {}.", home.profile)))
            .evidence(home.path.display(), format!("does not exist; chosen by {}", home.chosen_by))
    })
}

/// Says which environment a pre-flight stands on, and what is missing from it.
fn restart_environment(context: &Context<'_>) -> Vec<Finding> {
    let target = &context.facts.target;
    let judged =
        |what: &str| Code::BackendRestartEnvironment.info(format!("Links 1 to 4 were judged in {what}."));
    let doubtful = |why: String| {
        Code::BackendRestartEnvironment.unknown(why).brief("the new process's environment is not known")
    };
    let service = match (target.origin, &target.service) {
        (EnvOrigin::Service, Some(service)) => service,
        (EnvOrigin::Gateway(pid), _) => {
            return vec![judged(&format!("the environment of the running gateway (pid {pid})"))];
        }
        (EnvOrigin::UnreadableGateway(pid), _) => {
            let finding =
                doubtful("The gateway's environment cannot be read, so this shell's was judged.".into());
            return vec![finding.evidence(format!("pid {pid}"), "no service file was found either")];
        }
        _ if context.facts.options.preflight => {
            return vec![judged("this shell's environment: there is no service and no gateway")];
        }
        _ => return Vec::new(),
    };
    let read = service.files.iter().map(|file| Evidence::new(file.display().to_string(), "read"));
    let mut findings = vec![judged(&format!("the environment of {}", service.name())).with_evidence(read)];
    if service.account.uid != target.account.uid {
        let why = format!(
            "{} runs as {}, and the doctor ran as {}.",
            service.name(),
            service.account.name,
            target.account.name
        );
        findings.push(
            doubtful(why).evidence(service.files[0].display(), format!("User={}", service.account.name)),
        );
    }
    findings.extend(service.unreadable.iter().map(|(path, error)| {
        let finding = match error {
            std::io::ErrorKind::NotFound => Code::BackendServiceBroken
                .fail(format!("{} would not start: an EnvironmentFile is missing.", service.name()))
                .remedy(
                    Scope::Service,
                    format!("Restore {}, or put `-` before its name in the unit.", quote(path)),
                ),
            _ => doubtful(format!("An EnvironmentFile of {} cannot be read.", service.name())),
        };
        finding.evidence(path.display(), error)
    }));
    findings
}
