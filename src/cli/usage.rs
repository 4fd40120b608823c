//! Names on the command line that only Hermes can check.

use anyhow::{Result, bail};

use crate::facts::{Facts, LOCAL_PLATFORMS, Options};
use crate::report::nearest;

/// Where Hermes could not say what it has, a name gets the benefit of the doubt.
pub fn check_names(options: &Options, facts: &Facts) -> Result<()> {
    options.required_platform().iter().try_for_each(|name| check_platform(name, facts))?;
    options.session.iter().try_for_each(|id| check_session(id, facts))
}

fn check_platform(name: &str, facts: &Facts) -> Result<()> {
    let Some(tools) =
        facts.subject().setup.tools.as_ref().ok().filter(|tools| !tools.known_platforms.is_empty())
    else {
        return Ok(());
    };
    let configured = facts.subject().setup.settings.keys(&["platform_toolsets"]);
    let conversations = facts.histories.values().flat_map(|history| &history.conversations);
    let in_use =
        conversations.map(|conversation| &conversation.platform).chain(&facts.gateway_record.platforms);
    let mut known: Vec<_> =
        tools.known_platforms.iter().chain(&configured).chain(in_use).map(String::as_str).collect();
    known.extend(LOCAL_PLATFORMS.into_iter().chain(["acp", "cron"]));
    known.sort_unstable();
    known.dedup();
    if known.contains(&name) {
        return Ok(());
    }
    match nearest(name, known.iter().copied()) {
        Some(meant) => bail!("this Hermes has no platform named {name}; did you mean {meant}?"),
        None => bail!("this Hermes has no platform named {name}; it has {}", known.join(", ")),
    }
}

fn check_session(id: &str, facts: &Facts) -> Result<()> {
    let histories = || facts.histories.values();
    let ids = || {
        histories().flat_map(|history| &history.conversations).map(|conversation| conversation.id.as_str())
    };
    if ids().any(|known| known.starts_with(id)) || histories().any(|history| history.database_error.is_some())
    {
        return Ok(());
    }
    let start = nearest(id, ids().map(|known| known.get(..id.len()).unwrap_or(known)));
    let meant = start.and_then(|start| ids().find(|known| known.starts_with(start)));
    let hint = match (meant, ids().next()) {
        (Some(meant), _) => format!("did you mean {meant}?"),
        (None, Some(latest)) => {
            format!("the latest is {latest}, and `hermes sessions list` shows the others")
        }
        (None, None) => "it has none yet, so check --profile".into(),
    };
    bail!(
        "no conversation of the profile {} has an id that starts with {id}; {hint}",
        facts.target.home.profile
    )
}
