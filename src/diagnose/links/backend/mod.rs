//! Link 1: is there a Hermes, which route does it take, and is that route switched on?

pub mod config;
mod environment;
mod jobs;
pub mod route;
pub mod toolsets;

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::diagnose::links::paths;
use crate::facts::{Answers, BridgeError, Install, NoInstall, Setup, Target};
use crate::report::{Code, Evidence, Finding, Scope};

/// What holds for every route.
pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let mut findings = vec![install(context)];
    findings.extend(missing_profile(context));
    findings.extend(environment::judge(context));
    findings.extend(paths::home(context));
    findings.extend(config::judge(context));
    findings.extend(toolsets::judge(context));
    findings.extend(jobs::judge(context));
    findings
}

fn install(context: Context<'_>) -> Finding {
    let (setup, home) = (context.setup, &context.setup.home);
    let finding = match &setup.install {
        Ok(install) => {
            let origin = format!("the home, chosen by: {}", home.chosen_by);
            answers(setup, install).evidence(home.path.display(), origin)
        }
        Err(NoInstall::NotFound) => Code::BackendHermesMissing
            .fail("Hermes is not installed, or this user cannot find it.")
            .brief("Hermes is not installed")
            .evidence(
                "PATH",
                "no `hermes` there, nor where the installer, pipx, uv or the Docker image put it",
            ),
        Err(NoInstall::Broken { command, why }) => Code::BackendHermesBroken
            .fail("The hermes command leads to a program that cannot run.")
            .brief("the hermes command cannot run")
            .evidence(command.display(), why),
        Err(NoInstall::Packaged(command)) => {
            packaged().evidence(command.display(), "is the alias of a Windows package")
        }
        Err(NoInstall::Opaque(command)) => {
            not_asked().evidence(command.display(), "could not tell which Python this command runs")
        }
    };
    let others = context.facts.target.other_commands.iter();
    finding.with_evidence(
        others.map(|other| Evidence::new(other.display(), "another install, which was not checked")),
    )
}

fn not_asked() -> Finding {
    Code::BackendHermesUnasked.unknown("Hermes could not be asked, so the rest is inferred from its files.")
}

fn packaged() -> Finding {
    Code::BackendHermesUnasked.unknown("The desktop app does not let the doctor start its Python, so the rest is inferred from its files.")
.brief("the desktop app cannot be asked")
.remedy(Scope::Diagnosis, "Ask the bot to run `hermes-browser doctor`, which then runs inside the app. Or name another install with --hermes.")
}

fn answers(setup: &Setup, install: &Install) -> Finding {
    let python = install.python.display();
    let answers = match (&setup.answers, &setup.tools) {
        (Err(error), _) | (_, Err(error))
            if error.shows_damage() && !install.is_partly_read && setup.generation.is_known =>
        {
            let finding = Code::BackendHermesBroken
                .fail("Hermes's own code is damaged or incomplete, and does not load.");
            return finding.brief("Hermes does not start").evidence(python, error);
        }
        (Err(error @ BridgeError::PythonRefused), _) => return packaged().evidence(python, error),
        (Err(error), _) => return not_asked().evidence(python, error),
        (_, Err(error)) => {
            return Code::BackendHermesUnasked
                .unknown("Could not get Hermes's tool list.")
                .evidence(python, error);
        }
        (Ok(answers), Ok(_)) => answers,
    };
    let version = answers.version.as_deref().unwrap_or("of unknown version");
    let errors = [
        ("route", answers.route.as_ref().err()),
        ("helper", answers.helper.as_ref().err()),
        ("browser", answers.browser.as_ref().err()),
    ];
    let unanswered: Vec<_> = errors
        .into_iter()
        .filter_map(|(topic, error)| Some(Evidence::new(format!("question about the {topic}"), error?)))
        .collect();
    if !setup.generation.is_known {
        return unknown_release(answers, version)
            .evidence(install.command.display(), format!("runs {python}"));
    }
    let finding = if unanswered.is_empty() || !setup.wants_builtin() {
        Code::BackendInstall.info(format!(
            "This is Hermes {version}, of the {} generation, in a {}.",
            setup.generation.name,
            install.kind()
        ))
    } else {
        Code::BackendHermesUnasked
            .unknown("Some questions could not be put to Hermes, so those parts are inferred from its files.")
    };
    finding.with_evidence(unanswered).evidence(install.command.display(), format!("runs {python}"))
}

fn unknown_release(answers: &Answers, version: &str) -> Finding {
    let missing = Some(list(&answers.missing_names)).filter(|names| !names.is_empty());
    Code::BackendNewerHermes
        .warn(format!("Hermes {version} differs from the releases that this doctor knows. It was judged by what it does, with less detail."))
        .brief("a Hermes that this doctor does not know")
        .with_evidence(missing.map(|names| Evidence::new("Hermes", format!("has no {names}"))))
}

fn missing_profile(context: Context<'_>) -> Option<Finding> {
    let Target { home, home_owner, .. } = &context.facts.target;
    (home.path != home.root && home_owner.is_none()).then(|| {
        Code::BackendProfileMissing
            .fail(format!("There is no profile named {}.", home.profile))
            .evidence(home.path.display(), format!("does not exist, and was chosen by {}", home.chosen_by))
    })
}
