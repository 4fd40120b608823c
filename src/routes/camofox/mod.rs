//! The Camofox route.

mod server;

use self::server::Camofox;
use super::driver::ToolTarget;
use super::{Attempt, BrowserAccess, visit};
use crate::facts::{CamofoxFault, Launch, NotTried, PageLoad, Remote, Settings, StepError};
use crate::hermes::bridge::Bridge;

pub(super) fn launch(attempt: Attempt<'_>, url: &str, hermes: Option<Result<Bridge, NotTried>>) -> Launch {
    let tried = Camofox::connect(url, &attempt.setup.settings, attempt.deadline)
        .and_then(|mut server| hermes.map(|hermes| load(attempt, &mut server, hermes)).transpose());
    match tried {
        Ok(page_load) => Launch::new(Some(Remote::Camofox(Ok(()))), page_load),
        Err(_) if attempt.deadline.passed() => Launch::new(
            None,
            Some(Err(NotTried::new("Camofox", "the doctor's time ran out before it answered"))),
        ),
        Err(fault) => Launch::new(Some(Remote::Camofox(Err(fault))), None),
    }
}

/// Hermes goes first, so that a slow server has all of the run's time. The doctor's own tabs explain a failure.
fn load(
    attempt: Attempt<'_>,
    server: &mut Camofox<'_>,
    hermes: Result<Bridge, NotTried>,
) -> Result<Result<PageLoad, NotTried>, CamofoxFault> {
    server.has_session = true;
    let plan = ToolTarget {
        camofox_user: Some(server.user.clone()),
        needs_network: true,
        logins: visit::logins::of_camofox(&attempt.setup.settings),
        ..ToolTarget::default()
    };
    let mut driver = match attempt.driver(hermes, plan) {
        Ok(driver) => driver,
        Err(reason) => return server.open_tab(None, attempt.deadline).map(|()| Err(reason)),
    };
    let mut page_load = attempt.load_marker(&mut driver, true);
    let Err(StepError::Failed(error)) = &page_load.loaded else {
        let access = BrowserAccess { can_reach_loopback: true, ..BrowserAccess::default() };
        attempt.run_tasks(&mut driver, &mut page_load, access);
        return Ok(Ok(page_load));
    };

    // If the doctor itself can open the page there, the failure is Hermes's.
    match server.open_tab(Some(&attempt.fixture.url("inner")), attempt.deadline) {
        Ok(()) => return Ok(Ok(page_load)),
        Err(fault @ CamofoxFault::Unreachable(_)) => return Err(fault),
        Err(_) => server.open_tab(None, attempt.deadline)?,
    }

    // In a container Camofox has a loopback of its own, and may know this machine by another name.
    let why = format!("it opened a tab, but not the doctor's page on loopback ({error})");
    let alias = loopback_alias(&attempt.setup.settings);
    let by_alias =
        attempt.fixture.load_marker(true, |url| driver.open(&url.replacen("127.0.0.1", &alias, 1)));
    if by_alias.is_ok() {
        page_load.loaded = Ok(());
        page_load.notes.loopback_alias = Some(alias);
        attempt.run_tasks(&mut driver, &mut page_load, BrowserAccess::default());
        return Ok(Ok(page_load));
    }

    // Camofox takes only http pages, so a real site is the last way to see it read one.
    let Some(request) = attempt.visit() else { return Ok(Err(NotTried::new("Camofox", why))) };
    page_load.visits = visit::visit_all(attempt, &mut driver, &BrowserAccess::default(), request);
    page_load.loaded = match page_load.visits.first().map(|visit| (&visit.error, &visit.read)) {
        Some((Some(error), _) | (None, Some(Err(error)))) => Err(error.clone()),
        Some((None, Some(Ok(1..)))) => Ok(()),
        _ => Err(StepError::Unsupported(why)),
    };
    Ok(Ok(page_load))
}

/// The name that Hermes would put in the place of 127.0.0.1.
fn loopback_alias(settings: &Settings) -> String {
    let named = settings.variable("CAMOFOX_LOOPBACK_HOST_ALIAS");
    let named = named.or_else(|| settings.key(&["browser", "camofox", "loopback_host_alias"]));
    named.map_or_else(|| "host.docker.internal".into(), |setting| setting.value)
}
