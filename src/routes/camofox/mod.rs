//! The Camofox route.

mod server;

use self::server::Camofox;
use super::driver::Plan;
use super::{Attempt, BrowserAccess, Hermes};
use crate::facts::{Launch, NotTried, PageLoad, Remote, StepError};

pub(super) fn launch(attempt: Attempt<'_>, url: &str, hermes: Option<Hermes>) -> Launch {
    let server =
        Camofox::connect(url, &attempt.setup.settings.env, attempt.deadline).and_then(|mut server| {
            if hermes.is_some() {
                server.open_tab(None, attempt.deadline)?;
            }
            Ok(server)
        });
    match server {
        Ok(mut server) => {
            let page_load = hermes.map(|hermes| load(attempt, &mut server, hermes));
            Launch { remote: Some(Remote::Camofox(Ok(()))), page_load }
        }
        Err(fault) => Launch { remote: Some(Remote::Camofox(Err(fault))), page_load: None },
    }
}

fn load(attempt: Attempt<'_>, server: &mut Camofox<'_>, hermes: Hermes) -> Result<PageLoad, NotTried> {
    let plan = Plan { camofox_user: Some(server.user.clone()), needs_network: true, ..Plan::default() };
    let mut driver = attempt.driver(hermes, plan)?;
    let mut page_load = attempt.load_marker(&mut driver, true);
    let Err(StepError::Failed(error)) = &page_load.loaded else {
        attempt.run_extra_checks(
            &mut driver,
            &mut page_load,
            BrowserAccess { is_near: true, ..BrowserAccess::default() },
        );
        return Ok(page_load);
    };
    // If the doctor itself can open the page there, the failure is Hermes's.
    if server.open_tab(Some(&attempt.fixture.url("inner")), attempt.deadline).is_ok() {
        return Ok(page_load);
    }
    // Camofox takes only http pages, and in a container it cannot reach the doctor's.
    let why = format!("it opened a tab, but not the doctor's page on loopback ({error})");
    let users_page =
        driver.open_users_page(attempt.options.url.as_ref().ok_or(NotTried::new("Camofox", why))?);
    Ok(PageLoad { loaded: users_page.clone().map(drop), users_page: Some(users_page), ..page_load })
}
