//! The built-in route that wins, the setting that chose it, and the settings that it shadows.

use crate::facts::{
    Answers, Backend, Generation, Provider, Route, RouteAnswer, Setting, Settings, credentials,
};

/// A setting that asks for a route.
type Request = (Backend, Setting);

/// Takes Hermes's answer for the winner, or applies the classic order where Hermes cannot say.
pub fn resolve(settings: &Settings, answers: Option<&Answers>, generation: &Generation) -> Route {
    let answer = answers.and_then(|answers| answers.route.as_ref().ok());
    let exec_mode = answer.is_some_and(|answer| answer.exec_mode);
    let requests = requests(settings, exec_mode);
    let backend = match answer {
        Some(answer) => backend_of(answer, settings),
        None => requests.first().map(|(backend, _)| backend.clone()).unwrap_or_default(),
    };
    let contradicted_by = answers.filter(|_| answer.is_some()).and_then(|answers| {
        let strongest = requests.iter().find(|request| must_win(request, settings, answers, generation));
        strongest.filter(|_| backend.kind().is_local()).map(|(_, setting)| setting.clone())
    });
    let (winners, mut losers): (Vec<_>, Vec<_>) =
        requests.into_iter().partition(|(requested, _)| is_same(requested, &backend));
    let chosen_by = winners.into_iter().next().map(|(_, setting)| setting);
    // `local` does not rule out an engine, and an API key may serve other tools.
    losers.retain(|(requested, setting)| {
        let is_compatible = backend.kind().is_local() && *requested == Backend::Chromium;
        !(is_compatible || setting.name.ends_with("_API_KEY") && chosen_by.is_some())
    });
    let shadows = losers.into_iter().map(|(_, setting)| setting).collect();
    Route { backend, chosen_by, shadows, exec_mode, is_observed: answer.is_some(), contradicted_by }
}

fn is_same(a: &Backend, b: &Backend) -> bool {
    match (a, b) {
        (Backend::Cloud(a), Backend::Cloud(b)) => a.name == b.name,
        (Backend::Cdp(a), Backend::Cdp(b)) => a == b,
        _ => a.kind() == b.kind(),
    }
}

/// Whether every known release would take this route rather than a local one.
fn must_win(
    (backend, setting): &Request,
    settings: &Settings,
    answers: &Answers,
    generation: &Generation,
) -> bool {
    if setting.source.has_keys() && answers.config_parses == Some(false) {
        return false;
    }
    match backend {
        Backend::Cdp(_) => true,
        Backend::Camofox(url) => {
            let is_outranked =
                generation.chooses_camofox_as_provider && settings.browser("cloud_provider").is_some();
            generation.uses_agent_browser && !url.is_empty() && !is_outranked
        }
        Backend::Cloud(provider) => {
            setting.source.has_keys() && answers.providers.contains(&setting.value) && provider.available
        }
        Backend::Chromium | Backend::RealProfile | Backend::Lightpanda => false,
    }
}

fn backend_of(answer: &RouteAnswer, settings: &Settings) -> Backend {
    match (&answer.cdp_url, &answer.provider) {
        (Some(url), _) => Backend::Cdp(url.trim().to_owned()),
        _ if answer.camofox => {
            Backend::Camofox(settings.env.get("CAMOFOX_URL").unwrap_or_default().to_owned())
        }
        (_, Some(provider)) => Backend::Cloud(provider.clone()),
        _ if answer.real_profile => Backend::RealProfile,
        _ if answer.engine.as_deref() == Some("lightpanda") => Backend::Lightpanda,
        _ => Backend::Chromium,
    }
}

/// Every setting that asks for a route, the strongest first. No key's value is kept.
fn requests(settings: &Settings, exec_mode: bool) -> Vec<Request> {
    let harness = ["BU_CDP_WS", "BU_CDP_URL"].into_iter().filter(|_| exec_mode);
    let variables = harness.chain(["BROWSER_CDP_URL"]).filter_map(|name| settings.variable(name));
    let endpoints = variables.chain(settings.browser("cdp_url"));
    let mut requests: Vec<_> = endpoints.map(|url| (Backend::Cdp(url.value.clone()), url)).collect();
    requests.extend(settings.variable("CAMOFOX_URL").map(|url| (Backend::Camofox(url.value.clone()), url)));

    let provider =
        settings.browser("cloud_provider").map(|setting| (named_provider(&setting.value, settings), setting));
    let (local, remote): (Vec<_>, Vec<_>) =
        provider.into_iter().partition(|(backend, _)| backend.kind().is_local());
    requests.extend(remote);
    for name in ["browser-use", "browserbase"].into_iter().filter(|_| local.is_empty()) {
        let key = credentials(name).first().and_then(|key| settings.variable(key));
        requests.extend(
            key.map(|key| (named_provider(name, settings), Setting { value: "(set)".into(), ..key })),
        );
    }
    let real_profile =
        settings.browser("use_real_profile").filter(|_| settings.is_on(&["browser", "use_real_profile"]));
    requests.extend(real_profile.map(|setting| (Backend::RealProfile, setting)));
    let engines = settings.browser("engine").into_iter().chain(settings.variable("AGENT_BROWSER_ENGINE"));
    let lightpanda = engines.filter(|engine| engine.value.eq_ignore_ascii_case("lightpanda"));
    requests.extend(lightpanda.map(|engine| (Backend::Lightpanda, engine)));
    requests.extend(local);
    requests
}

fn named_provider(name: &str, settings: &Settings) -> Backend {
    let name = match name.to_lowercase().as_str() {
        "local" => return Backend::Chromium,
        "camofox" => return Backend::Camofox(String::new()),
        "nous" => "browser-use".to_owned(),
        other => other.to_owned(),
    };
    let available = credentials(&name).iter().all(|variable| settings.env.get(variable).is_some());
    Backend::Cloud(Provider { name, available, ..Provider::default() })
}
