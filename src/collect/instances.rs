//! When the bot runs the doctor, the question is about that process and that conversation.

use crate::facts::{Env, EnvOrigin, HermesProcess, Options, Role, Target};
use crate::hermes::install;

/// The nearest Hermes above the doctor, unless the flags ask about something else.
pub fn find(running: &[HermesProcess], target: &Target, options: &Options) -> Option<HermesProcess> {
    let Options { preflight, requires_gateway, session, selection, platform, .. } = options;
    let parents =
        running.iter().filter(|process| process.started_doctor && process.home.path == target.home.path);
    let nearest = parents.max_by_key(|process| process.started()).filter(|parent| parent.env.is_ok())?;
    let is_about_another = *preflight
        || *requires_gateway
        || session.is_some()
        || selection.hermes.is_some()
        || platform.as_ref().is_some_and(|platform| !nearest.serves(platform));
    (!is_about_another).then(|| nearest.clone())
}

/// Hermes names the conversation and its platform to every command that it runs.
pub fn narrow(options: &Options, parent: &HermesProcess, env: &Env) -> Options {
    let platform = env.get("HERMES_SESSION_PLATFORM").or((parent.role == Role::Chat).then_some("cli"));
    let platform = platform.filter(|platform| parent.serves(platform)).map(str::to_owned);
    if options.platform.is_some() && options.platform != platform {
        return options.clone();
    }
    Options { platform, session: env.get("HERMES_SESSION_ID").map(str::to_owned), ..options.clone() }
}

/// The terminal tool hides keys and may move `HOME`, so the doctor's own variables would mislead.
pub fn adopt_environment(target: &mut Target, parent: &HermesProcess) {
    let Ok(env) = &parent.env else { return };
    if let Some(install) = install::of_process(&parent.process.argv, env) {
        super::preflight::adopt_install(target, Some(Ok(install)));
    }
    (target.env, target.origin) = (env.clone(), EnvOrigin::Parent(parent.pid()));
}
