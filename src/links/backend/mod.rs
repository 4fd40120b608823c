//! Link 1: is there a Hermes, which route does it take, and is that route switched on?

mod config;
mod route;
mod toolsets;

pub(super) use self::config::blame_duplicates;
pub(super) use self::route::judge as judge_route;
pub(super) use self::toolsets::withheld;
use super::Case;
use crate::catalog::Code;
use crate::doctor::Origin;
use crate::hermes::answers::Generation;
use crate::hermes::install::NoInstall;
use crate::hermes::probe::Failure;
use crate::host::child::End;
use crate::host::script::quote;
use crate::report::{Evidence, Finding, Scope};

/// What holds for every route.
pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = vec![install(case)];
    findings.extend(missing_profile(case));
    findings.extend(restart_environment(case));
    findings.extend(config::judge(case));
    findings.extend(toolsets::judge(case));
    findings
}

fn install(case: &Case<'_>) -> Finding {
    let (chain, subject) = (case.chain, &case.facts.subject);
    let others = subject
        .other_launchers
        .iter()
        .map(|other| Evidence::new(other.display().to_string(), "another install, not examined"));
    let install = match &chain.install {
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
                .all(others);
        }
        Err(NoInstall::Opaque(launcher)) => {
            let finding = Code::BackendHermesUnasked
                .unknown("Hermes could not be asked, so the rest is inferred from its files.");
            return finding
                .evidence(
                    launcher.display(),
                    "the Python interpreter behind this command cannot be worked out",
                )
                .all(others);
        }
    };
    let python = install.python.display();
    let finding = match (&chain.answers, &chain.tools) {
        (Err(Failure::Ended(output)), _)
            if output.end != End::TimedOut && output.stderr.contains("No module named") =>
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
            finding.evidence(install.launcher.display(), format!("runs {python}")).all(unanswered)
        }
    };
    finding
        .evidence(subject.home.path.display(), format!("the home, chosen by: {}", subject.home.chosen_by))
        .all(others)
}

fn missing_profile(case: &Case<'_>) -> Option<Finding> {
    let home = &case.facts.subject.home;
    (home.path != home.root && case.facts.subject.home_owner.is_none()).then(|| {
        (Code::BackendProfileMissing.fail(format!("There is no profile named {}.", home.profile)))
            .evidence(home.path.display(), format!("does not exist; chosen by {}", home.chosen_by))
    })
}

/// Says which environment a pre-flight stands on, and what is missing from it.
fn restart_environment(case: &Case<'_>) -> Vec<Finding> {
    let subject = &case.facts.subject;
    let judged =
        |what: &str| Code::BackendRestartEnvironment.info(format!("Links 1 to 4 were judged in {what}."));
    let doubtful = |why: String| {
        Code::BackendRestartEnvironment.unknown(why).brief("the new process's environment is not known")
    };
    let service = match (subject.origin, &subject.service) {
        (Origin::Service, Some(service)) => service,
        (Origin::Gateway(pid), _) => {
            return vec![judged(&format!("the environment of the running gateway (pid {pid})"))];
        }
        (Origin::UnreadableGateway(pid), _) => {
            let finding =
                doubtful("The gateway's environment cannot be read, so this shell's was judged.".into());
            return vec![finding.evidence(format!("pid {pid}"), "no service file was found either")];
        }
        _ if case.facts.options.preflight => {
            return vec![judged("this shell's environment: there is no service and no gateway")];
        }
        _ => return Vec::new(),
    };
    let read = service.files.iter().map(|file| Evidence::new(file.display().to_string(), "read"));
    let mut findings = vec![judged(&format!("the environment of {}", service.name())).all(read)];
    if service.account.uid != subject.account.uid {
        let why = format!(
            "{} runs as {}, and the doctor ran as {}.",
            service.name(),
            service.account.name,
            subject.account.name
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
