//! How to try each route to a browser, with one folder for each route.

mod camofox;
mod cdp;
mod cloud;
mod drills;
mod driver;
pub mod local;
pub mod login;
pub mod mcp;
mod redirect;
mod visit;

use std::time::Instant;

use self::driver::{Driver, ToolTarget};
use crate::facts::{
    Backend, BrowserSource, DrillSet, Launch, NotTried, PageLoad, Setup, StepError, Visit, VisitRequest,
};
use crate::hermes::bridge::Bridge;
use crate::net::cdp::{Cdp, OwnTab};
use crate::net::fixture::Fixture;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;

/// All that trying a route needs. The setup holds its tasks.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub setup: &'a Setup,
    pub fixture: &'a Fixture,
    pub workspace: &'a Workspace,
    pub deadline: Deadline,
}

/// Tries the built-in route. Without `hermes`, only the other end is reached and no page is loaded.
pub fn launch(attempt: Attempt<'_>, hermes: Option<Result<Bridge, NotTried>>) -> Launch {
    if let Some(reason) = route_in_doubt(attempt.setup) {
        return Launch::new(None, hermes.map(|_| Err(reason)));
    }
    match &attempt.setup.route.backend {
        Backend::Chromium | Backend::RealProfile | Backend::Lightpanda => {
            Launch::new(None, hermes.map(|hermes| local::load(attempt, hermes)))
        }
        Backend::Cdp(url) => cdp::launch(attempt, url, hermes),
        Backend::Camofox(url) => camofox::launch(attempt, url, hermes),
        Backend::Cloud(provider) => cloud::launch(attempt, provider, hermes),
        Backend::Sandbox(_) => Launch::default(),
    }
}

/// A launch on the wrong route could drive a browser of the user's.
fn route_in_doubt(setup: &Setup) -> Option<NotTried> {
    let setting = setup.route.contradicted_by.as_ref()?;
    Some(NotTried::new(&setting.source, format!("{} names a route that Hermes's answer lacks", setting.name)))
}

impl<'a> Attempt<'a> {
    fn visit(self) -> Option<&'a VisitRequest> {
        self.setup.tasks.visit.as_ref()
    }

    fn may_pay(self) -> bool {
        self.setup.tasks.may_pay
    }

    /// Points Hermes's tools at what `plan` names, with the user's output paths redirected.
    fn driver(self, hermes: Result<Bridge, NotTried>, plan: ToolTarget) -> Result<Driver, NotTried> {
        let bridge = hermes?;
        let table = self.workspace.earlier_processes();
        let may_auto_connect = redirect::auto_connect_finds_nothing(self.setup, table, self.deadline);
        let check = if may_auto_connect { redirect::foreign_files } else { redirect::unredirectable };
        if let Some(reason) = check(self.setup, plan.uses_local_browser()) {
            return Err(reason);
        }
        let mut plan = ToolTarget { opens_users_page: self.visit().is_some(), may_auto_connect, ..plan };
        plan.redirect(self.setup, &bridge.folder)
            .map_err(|error| NotTried::new("the doctor's folder", error.to_string()))?;
        if plan.uses_local_browser() && self.needs_profile() {
            plan.redirected.use_profile(self.setup, &bridge.folder.join("profile"));
        }
        Driver::prepare(bridge, &plan, self.setup.route.exec_mode, self.deadline)
    }

    /// Whether the browser must be given a profile folder. One in the helper's options is redirected anyway.
    fn needs_profile(self) -> bool {
        let is_in_yaml = self.setup.generation.configures_browser_in_yaml
            && self.setup.route.kind().browser != BrowserSource::Desktop
            && self.setup.browser_profile().is_some();
        is_in_yaml && (self.visit().is_some() || self.setup.tasks.drills.is_some())
    }

    /// Whether the user's page is to be visited as the bot.
    fn wants_logins(self) -> bool {
        self.visit().is_some_and(|visit| visit.uses_logins)
    }

    /// Loads the marker page: from loopback if the browser can reach it, and otherwise inline.
    fn load_marker(self, driver: &mut Driver, can_reach_loopback: bool) -> PageLoad {
        let started = Instant::now();
        let loaded = self.fixture.load_marker(can_reach_loopback, |url| driver.open(url));
        let loaded = loaded.map_err(|error| match self.workspace.hides(&error.to_string()) {
            Some(folder) => StepError::Unsupported(format!("the doctor hid {} from it", folder.display())),
            None => error,
        });
        PageLoad { notes: driver.bridge.notes.clone(), ..PageLoad::new(loaded, started.elapsed()) }
    }

    /// What follows a loaded page: the drills, and the user's own page.
    fn run_tasks(self, driver: &mut Driver, page_load: &mut PageLoad, mut access: BrowserAccess<'_>) {
        if page_load.loaded.is_err() {
            return;
        }
        let (drills, tasks) = (&mut page_load.drills, &self.setup.tasks);
        let can_drill = tasks.is_deep() && access.can_reach_loopback;
        match tasks.drills {
            Some(DrillSet::Turns) => drills.turns = Some(drills::abilities::turns(driver, self.fixture)),
            Some(_) if access.can_reach_loopback => {
                drills.workflow = drills::workflow::drill(driver, self.fixture);
            }
            _ => {}
        }
        if can_drill {
            drills.far_click = drills::abilities::far_click(driver, self.fixture);
            if let Some((cdp, page)) = &mut access.shared_page {
                drills.supervisor = Some(drills::dialogs::supervisor_drill(driver, cdp, page, self.fixture));
            }
        }
        if let Some(request) = self.visit() {
            page_load.visits = visit::visit_all(self, driver, &access, request);
        }

        // The first of these closes the browser, and the second may leave it waiting.
        if can_drill && !page_load.visits.iter().any(Visit::is_stuck) && !driver.is_camofox {
            drills.turns = Some(drills::abilities::turns(driver, self.fixture));
            if self.setup.route.kind().has_dialogs {
                let answered = drills::abilities::dialog(driver, self.fixture, access.shared_page.is_some());
                drills.dialog = Some(answered);
            }
        }
    }
}

/// What the doctor can do with a browser, besides using it through Hermes.
#[derive(Default)]
struct BrowserAccess<'a> {
    /// Whether it reaches the doctor's pages on loopback.
    can_reach_loopback: bool,
    devtools_url: Option<&'a str>,
    /// A page that both the doctor and Hermes are attached to.
    shared_page: Option<(&'a mut Cdp, &'a OwnTab)>,
}
