//! The built-in route that wins, the setting that chose it, and the settings that it shadows.

use crate::facts::{Answers, Backend, Provider, Route, Setting, Settings, credentials};

/// Takes Hermes's word for the winner, or applies the classic order where Hermes cannot say.
pub fn resolve(settings: &Settings, answers: Option<&Answers>) -> Route {
    let exec_mode = answers.is_some_and(|answers| answers.exec_mode);
    let mut claims = claims(settings, exec_mode);
    let backend = match answers.filter(|answers| answers.settle_route()) {
        Some(answers) => decided(answers, settings),
        None => claims.first().map(|(backend, _)| backend.clone()).unwrap_or_default(),
    };
    let same = |other: &Backend| match (&backend, other) {
        (Backend::Cloud(a), Backend::Cloud(b)) => a.name == b.name,
        (Backend::Cdp(a), Backend::Cdp(b)) => a == b,
        (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
    };
    let chosen_by = claims.iter().find(|(other, _)| same(other)).map(|(_, setting)| setting.clone());
    // `local` does not rule out an engine, and an API key may serve other tools.
    claims.retain(|(other, setting)| {
        let compatible = backend.is_local() && *other == Backend::Chromium;
        !(same(other) || compatible || setting.name.ends_with("_API_KEY") && chosen_by.is_some())
    });
    Route { backend, chosen_by, shadows: claims.into_iter().map(|(_, setting)| setting).collect(), exec_mode }
}

fn decided(answers: &Answers, settings: &Settings) -> Backend {
    match (&answers.cdp_url, &answers.provider) {
        (Some(url), _) => Backend::Cdp(url.trim().to_owned()),
        _ if answers.camofox => {
            Backend::Camofox(settings.env.get("CAMOFOX_URL").unwrap_or_default().to_owned())
        }
        (_, Some(provider)) => Backend::Cloud(provider.clone()),
        _ if answers.engine.as_deref() == Some("lightpanda") => Backend::Lightpanda,
        _ => Backend::Chromium,
    }
}

/// Every setting that asks for a route, strongest first. No key's value is kept.
fn claims(settings: &Settings, exec_mode: bool) -> Vec<(Backend, Setting)> {
    let cloud = |name: &str| {
        let available = credentials(name).iter().all(|variable| settings.env.get(variable).is_some());
        Backend::Cloud(Provider { name: name.to_owned(), available, ..Provider::default() })
    };
    let harness = ["BU_CDP_WS", "BU_CDP_URL"].into_iter().filter(|_| exec_mode);
    let endpoints = harness
        .chain(["BROWSER_CDP_URL"])
        .filter_map(|name| settings.variable(name))
        .chain(settings.browser("cdp_url"));
    let mut claims: Vec<_> =
        endpoints.map(|setting| (Backend::Cdp(setting.value.clone()), setting)).collect();
    claims.extend(
        settings.variable("CAMOFOX_URL").map(|setting| (Backend::Camofox(setting.value.clone()), setting)),
    );

    let mut local = None;
    if let Some(setting) = settings.browser("cloud_provider") {
        match setting.value.to_lowercase().as_str() {
            "local" => local = Some((Backend::Chromium, setting)),
            "camofox" => claims.push((Backend::Camofox(String::new()), setting)),
            "nous" => claims.push((cloud("browser-use"), setting)),
            name => claims.push((cloud(name), setting)),
        }
    }
    for name in ["browser-use", "browserbase"].into_iter().filter(|_| local.is_none()) {
        let key = credentials(name).first().and_then(|key| settings.variable(key));
        claims.extend(key.map(|key| (cloud(name), Setting { value: "(set)".into(), ..key })));
    }
    let engines = settings.browser("engine").into_iter().chain(settings.variable("AGENT_BROWSER_ENGINE"));
    claims.extend(
        engines
            .filter(|engine| engine.value.eq_ignore_ascii_case("lightpanda"))
            .map(|e| (Backend::Lightpanda, e)),
    );
    claims.extend(local);
    claims
}
