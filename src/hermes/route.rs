//! The built-in route that wins, the setting that chose it, and the settings that it shadows.

use url::Url;

use crate::facts::{
    Answers, Backend, Generation, Provider, Route, RouteAnswer, Setting, Settings, WatchedRoute, credentials,
};

/// A setting that asks for a route.
type Request = (Backend, Setting);

/// Takes the winner from Hermes. Only where Hermes cannot be asked does the order of the settings decide.
pub fn resolve(settings: &Settings, answers: Option<&Answers>, generation: &Generation) -> Route {
    let exec_mode = answers.is_some_and(|answers| answers.exec_mode);
    let requests = requests(settings, exec_mode);
    let backend = match answers {
        Some(answers) => in_its_place(winner(settings, answers), answers, generation),
        None => requests.first().map(|(backend, _)| backend.clone()).unwrap_or_default(),
    };
    let has_answer = answers.is_some_and(|answers| answers.route.is_ok());
    let contradicted_by = match answers {
        Some(answers) if has_answer && backend.kind().is_local() => {
            let strongest = requests.iter().find(|request| must_win(request, settings, answers, generation));
            strongest.map(|(_, setting)| setting.clone())
        }
        _ => None,
    };
    let (winners, mut losers): (Vec<_>, Vec<_>) =
        requests.into_iter().partition(|(requested, _)| is_same(requested, &backend));
    let chosen_by = match &backend {
        Backend::Sandbox(_) => {
            settings.key(&["terminal", "backend"]).or_else(|| settings.variable("TERMINAL_ENV"))
        }
        _ => winners.into_iter().next().map(|(_, setting)| setting),
    };
    // `local` does not rule out an engine or a sandbox, and an API key may serve other tools.
    losers.retain(|(requested, setting)| {
        let is_own_browser = backend.kind().is_local() || backend.placement().is_some();
        let is_compatible = is_own_browser && *requested == Backend::Chromium;
        !(is_compatible || setting.name.ends_with("_API_KEY") && chosen_by.is_some())
    });
    let shadows = losers.into_iter().map(|(_, setting)| setting).collect();
    let is_observed = has_answer || answers.is_some_and(|answers| answers.watched_route.is_some());
    Route { backend, chosen_by, shadows, exec_mode, is_observed, contradicted_by }
}

/// Whether Hermes must be watched as it chooses: it affirms several routes, or it cannot say.
pub fn is_in_doubt(settings: &Settings, answers: &Answers) -> bool {
    let remote = candidates(settings, answers).iter().filter(|backend| !backend.kind().is_local()).count();
    remote > usize::from(answers.route.is_ok())
}

/// The routes that Hermes might take, in the order that known releases prefer.
fn candidates(settings: &Settings, answers: &Answers) -> Vec<Backend> {
    match &answers.route {
        Ok(answer) => affirmed(answer, settings),
        Err(_) => requests(settings, answers.exec_mode).into_iter().map(|(backend, _)| backend).collect(),
    }
}

fn winner(settings: &Settings, answers: &Answers) -> Backend {
    let mut candidates = candidates(settings, answers);
    match &answers.watched_route {
        Some(watched) if !watched.addresses.is_empty() => {
            candidates.sort_by_key(|backend| !was_reached(backend, watched));
        }
        Some(watched) if watched.starts_browser => candidates.retain(|backend| backend.kind().is_local()),
        // A release that has Camofox would have tried to reach it.
        Some(_) => candidates.retain(|backend| !matches!(backend, Backend::Camofox(_))),
        None => {}
    }
    candidates.into_iter().next().unwrap_or_default()
}

fn was_reached(backend: &Backend, watched: &WatchedRoute) -> bool {
    match backend {
        Backend::Cdp(address) | Backend::Camofox(address) => {
            let port = Url::parse(address).ok().and_then(|url| url.port_or_known_default());
            let port = port.or_else(|| address.parse().ok());
            watched.addresses.first().is_some_and(|(_, reached)| Some(*reached) == port)
        }
        _ => false,
    }
}

/// The terminal's sandbox takes Hermes's own Chromium, and agent-browser on any route that needs it.
fn in_its_place(backend: Backend, answers: &Answers, generation: &Generation) -> Backend {
    let runs_helper = generation.uses_agent_browser && !answers.exec_mode && backend.kind().has_cdp;
    match &answers.placement {
        Some(placement) if backend == Backend::Chromium || runs_helper => Backend::Sandbox(placement.clone()),
        _ => backend,
    }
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
        Backend::Chromium | Backend::RealProfile | Backend::Lightpanda | Backend::Sandbox(_) => false,
    }
}

fn affirmed(answer: &RouteAnswer, settings: &Settings) -> Vec<Backend> {
    let camofox_url = settings.env.get("CAMOFOX_URL").unwrap_or_default();
    let routes = [
        answer.cdp_url.as_ref().map(|url| Backend::Cdp(url.trim().to_owned())),
        answer.camofox.then(|| Backend::Camofox(camofox_url.to_owned())),
        answer.provider.clone().map(Backend::Cloud),
        answer.real_profile.then_some(Backend::RealProfile),
        (answer.engine.as_deref() == Some("lightpanda")).then_some(Backend::Lightpanda),
    ];
    routes.into_iter().flatten().collect()
}

/// Every setting that asks for a route, the strongest first. No key's value is kept.
fn requests(settings: &Settings, exec_mode: bool) -> Vec<Request> {
    let names: &[&str] =
        if exec_mode { &["BU_CDP_WS", "BU_CDP_URL", "BROWSER_CDP_URL"] } else { &["BROWSER_CDP_URL"] };
    let variables = names.iter().filter_map(|name| settings.variable(name));
    let endpoints = variables.chain(settings.browser("cdp_url"));
    let mut requests: Vec<_> = endpoints.map(|url| (Backend::Cdp(url.value.clone()), url)).collect();
    requests.extend(settings.variable("CAMOFOX_URL").map(|url| (Backend::Camofox(url.value.clone()), url)));

    let provider =
        settings.browser("cloud_provider").map(|setting| (named_provider(&setting.value, settings), setting));
    let (local, remote): (Vec<_>, Vec<_>) =
        provider.into_iter().partition(|(backend, _)| backend.kind().is_local());
    requests.extend(remote);
    if local.is_empty() {
        for name in ["browser-use", "browserbase"] {
            let key = credentials(name).first().and_then(|key| settings.variable(key));
            requests.extend(
                key.map(|key| (named_provider(name, settings), Setting { value: "(set)".into(), ..key })),
            );
        }
    }
    if settings.is_on(&["browser", "use_real_profile"]) {
        requests.extend(settings.browser("use_real_profile").map(|setting| (Backend::RealProfile, setting)));
    }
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
