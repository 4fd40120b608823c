//! The Camofox route.

mod server;

use self::server::Camofox;
use super::driver::Plan;
use super::{Attempt, BrowserAccess, Hermes, visit};
use crate::facts::{CamofoxFault, Launch, NotTried, PageLoad, Remote, StepError};

pub(super) fn launch(attempt: Attempt<'_>, url: &str, hermes: Option<Hermes>) -> Launch {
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
    hermes: Hermes,
) -> Result<Result<PageLoad, NotTried>, CamofoxFault> {
    server.has_session = true;
    let plan = Plan {
        camofox_user: Some(server.user.clone()),
        needs_network: true,
        logins: visit::logins::of_camofox(&attempt.setup.settings),
        ..Plan::default()
    };
    let mut driver = match attempt.driver(hermes, plan) {
        Ok(driver) => driver,
        Err(reason) => return server.open_tab(None, attempt.deadline).map(|()| Err(reason)),
    };
    let mut page_load = attempt.load_marker(&mut driver, true);
    let Err(StepError::Failed(error)) = &page_load.loaded else {
        let access = BrowserAccess { is_near: true, ..BrowserAccess::default() };
        attempt.run_tasks(&mut driver, &mut page_load, access);
        return Ok(Ok(page_load));
    };

    // If the doctor itself can open the page there, the failure is Hermes's.
    match server.open_tab(Some(&attempt.fixture.url("inner")), attempt.deadline) {
        Ok(()) => return Ok(Ok(page_load)),
        Err(fault @ CamofoxFault::Unreachable(_)) => return Err(fault),
        Err(_) => server.open_tab(None, attempt.deadline)?,
    }

    // Camofox takes only http pages, and in a container it cannot reach the doctor's.
    let Some(request) = attempt.visit() else {
        let why = format!("it opened a tab, but not the doctor's page on loopback ({error})");
        return Ok(Err(NotTried::new("Camofox", why)));
    };
    let visit = visit::visit(attempt, &mut driver, &mut BrowserAccess::default(), request);
    Ok(Ok(PageLoad { loaded: visit.error.clone().map_or(Ok(()), Err), users_page: Some(visit), ..page_load }))
}
