//! Link 4 for the built-in route: reach the far end, then load a page through Hermes's own tools.

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use super::cdp::endpoint;
use super::drills::{dialogs, workflow};
use super::driver::{Driver, Plan};
use crate::facts::{
    Backend, BridgeError, Cloud, Env, Generation, HelperOptions, Launch, Options, PageLoad, Process,
    Provider, Remote, Route, StepError, switch,
};
use crate::hermes::bridge::Bridge;
use crate::net::cdp::{Cdp, Page};
use crate::net::fixture::Fixture;
use crate::net::{socket, tab_filter};
use crate::routes::camofox::server::Camofox;
use crate::routes::cloud::vendor::Vendor;
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{child, files};

/// Chromium's background traffic all goes to `.com` hosts. A broader rule would need a comma,
/// where the helper splits its arguments.
const SILENCE: &str = "--host-resolver-rules=MAP *.com ~NOTFOUND";

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub route: &'a Route,
    pub generation: Generation,
    pub env: &'a Env,
    pub helper_options: &'a HelperOptions,
    pub options: &'a Options,
    pub fixture: &'a Fixture,
    pub workspace: &'a Workspace,
    pub deadline: Deadline,
}

/// A fresh Hermes to drive; `None` when no browser is to be used.
pub type Hermes = Option<Result<Bridge, BridgeError>>;

impl Attempt<'_> {
    pub fn launch(self, hermes: Hermes) -> Launch {
        match &self.route.backend {
            Backend::Chromium | Backend::Lightpanda => {
                Launch { remote: None, page_load: hermes.map(|hermes| self.local(hermes)) }
            }
            Backend::Cdp(url) => self.cdp(url, hermes),
            Backend::Camofox(url) => self.camofox(url, hermes),
            Backend::Cloud(provider) => self.cloud(provider, hermes),
        }
    }

    fn local(self, hermes: Result<Bridge, BridgeError>) -> Result<PageLoad, String> {
        if let Some(setting) = &self.helper_options.elsewhere {
            return Err(format!(
                "{} ({}) sends the helper to a browser or a session of yours",
                setting.name, setting.source
            ));
        }
        let silenced = self.options.url.is_none() && self.route.backend != Backend::Lightpanda;
        let plan = Plan {
            private_profile: self.helper_options.profile.is_some(),
            helper_args: self.helper_options.file_args.clone(),
            extra_switches: silenced.then(|| SILENCE.to_owned()).into_iter().collect(),
            ..Plan::default()
        };
        let (mut driver, mut page_load) = self.load(hermes, plan, true)?;
        let mut devtools = None;
        if page_load.loaded.is_ok() {
            page_load.command_line = self.command_line(&driver.probe.folder);
            devtools = switch(&page_load.command_line, "--user-data-dir=")
                .and_then(|profile| devtools_url(profile.as_ref()));
            page_load.product =
                devtools.as_ref().and_then(|url| Cdp::connect(url, self.deadline).ok()?.product().ok());
            let proxy = switch(&page_load.command_line, "--proxy-server=");
            page_load.proxy =
                proxy.map(|proxy| (proxy.to_owned(), socket::connect_to_proxy(proxy, self.deadline)));
        }
        self.run_extra_checks(&mut driver, &mut page_load, true, devtools.as_deref(), None);
        Ok(page_load)
    }

    fn cdp(self, url: &str, hermes: Hermes) -> Launch {
        let mut env = self.env.clone();
        if self.generation != Generation::Classic {
            env.set(
                "no_proxy",
                format!(
                    "127.0.0.1,localhost,{}",
                    env.get("no_proxy").or(env.get("NO_PROXY")).unwrap_or_default()
                ),
            );
        }
        match endpoint::reach(url, &env, self.options.allow_paid, self.deadline) {
            Err(fault) => Launch { remote: Some(Remote::Cdp(Err(fault))), page_load: None },
            Ok((endpoint, cdp)) => {
                let page_load = hermes.map(|hermes| self.shared_browser(&endpoint.socket_url, cdp, hermes));
                Launch { remote: Some(Remote::Cdp(Ok(endpoint))), page_load }
            }
        }
    }

    /// Uses a browser that may hold the user's tabs.
    fn shared_browser(
        self,
        url: &str,
        mut cdp: Cdp,
        hermes: Result<Bridge, BridgeError>,
    ) -> Result<PageLoad, String> {
        let page = cdp
            .open_page()
            .map_err(|error| format!("the endpoint gives no private browser context ({error})"))?;
        // Loopback may still be a container's published port, so the browser is asked.
        let is_near = url.parse().is_ok_and(|url| socket::is_loopback(&url))
            && cdp
                .navigate(&page, &self.fixture.url("inner"))
                .and_then(|()| cdp.await_text(&page.session, &self.fixture.marker))
                .is_ok();
        let is_fenced = !self.each_connection_is_alone(url, &page);
        let cdp_url = if is_fenced {
            tab_filter::start(url, &page).map_err(|error| error.to_string())?
        } else {
            url.to_owned()
        };

        let (mut driver, mut page_load) = self.load(
            hermes,
            Plan { cdp_url: Some(cdp_url), needs_network: !is_fenced, ..Plan::default() },
            is_near,
        )?;
        self.run_extra_checks(
            &mut driver,
            &mut page_load,
            is_near,
            Some(url),
            (is_fenced && is_near).then_some((&mut cdp, &page)),
        );
        let _ = cdp.call(None, "Target.disposeBrowserContext", json!({"browserContextId": page.context}));
        Ok(page_load)
    }

    /// Lightpanda and pooled services give every connection an empty browser, which needs no fence.
    fn each_connection_is_alone(self, url: &str, page: &Page) -> bool {
        let listing = Cdp::connect(url, self.deadline)
            .and_then(|mut other| other.call(None, "Target.getTargets", json!({})));
        let is_blank = |target: &serde_json::Value| {
            target["targetId"] != page.target && (target["type"] != "page" || target["url"] == "about:blank")
        };
        listing.is_ok_and(|listing| {
            listing["targetInfos"].as_array().is_some_and(|targets| targets.iter().all(is_blank))
        })
    }

    fn camofox(self, url: &str, hermes: Hermes) -> Launch {
        let opened = Camofox::reach(url, self.env, self.deadline).and_then(|mut server| {
            hermes.as_ref().map_or(Ok(()), |_| server.open_tab(self.deadline))?;
            Ok(server)
        });
        let page_load = opened.as_ref().ok().zip(hermes).map(|(server, hermes)| {
            let plan =
                Plan { camofox_user: Some(server.user.clone()), needs_network: true, ..Plan::default() };
            let (mut driver, mut page_load) = self.load(hermes, plan, true)?;
            // It takes only http pages, and in a container it cannot reach the doctor's.
            if let Err(StepError::Failed(own_page)) = &page_load.loaded {
                let url = self.options.url.as_ref().ok_or(format!(
                    "Camofox opened a tab, but not the doctor's loopback page ({own_page})"
                ))?;
                page_load.loaded = driver.open_users(url);
                page_load.users_page = Some(page_load.loaded.clone());
                return Ok(page_load);
            }
            self.run_extra_checks(&mut driver, &mut page_load, true, None, None);
            Ok(page_load)
        });
        Launch { remote: Some(Remote::Camofox(opened.map(drop))), page_load }
    }

    fn cloud(self, provider: &Provider, hermes: Hermes) -> Launch {
        let vendor = Vendor::of(provider, self.env).filter(|_| provider.available);
        let mut cloud = Cloud {
            check: vendor.as_ref().and_then(|vendor| vendor.check(self.deadline)),
            ..Cloud::default()
        };
        let page_load = hermes.and_then(|hermes| {
            let vendor = match vendor {
                _ if !provider.available || cloud.refusal().is_some() => return Some(self.local(hermes)),
                Some(vendor) if self.options.allow_paid && hermes.is_ok() && !self.deadline.passed() => {
                    vendor
                }
                _ => return None,
            };
            let session = match vendor.open(self.deadline) {
                Ok(session) => session,
                Err(refusal) => {
                    cloud.refused_session = Some(refusal);
                    return Some(self.local(hermes));
                }
            };
            let plan =
                Plan { cdp_url: Some(session.cdp_url.clone()), needs_network: true, ..Plan::default() };
            let page_load = self.load(hermes, plan, false).map(|(mut driver, mut page_load)| {
                self.run_extra_checks(&mut driver, &mut page_load, false, None, None);
                page_load
            });
            cloud.release = Some(vendor.release(&session));
            cloud.session_url = Some(session.cdp_url);
            Some(page_load)
        });
        Launch { remote: Some(Remote::Cloud(cloud)), page_load }
    }

    /// Loads the marker page: from loopback if the browser `is_near`, and otherwise inline.
    fn load(
        self,
        hermes: Result<Bridge, BridgeError>,
        mut plan: Plan,
        is_near: bool,
    ) -> Result<(Driver, PageLoad), String> {
        plan.needs_network |= self.options.url.is_some();
        let probe = hermes.map_err(|failure| failure.to_string())?;
        let mut driver = Driver::prepare(probe, &plan, self.route.exec_mode, self.deadline)?;
        let url = self.fixture.marker_url(is_near);

        driver.deadline = self.deadline.within(self.options.launch_limit());
        let started = Instant::now();
        let loaded = driver.open(&url).and_then(|text| self.fixture.verify(&text));
        driver.deadline = self.deadline;
        let page_load = PageLoad {
            helper_args: driver.probe.helper_args.clone(),
            engine_fallback: driver.fallback.clone(),
            ..PageLoad::new(loaded, started.elapsed())
        };
        Ok((driver, page_load))
    }

    /// What follows a loaded page: the drills, and then the user's own page.
    fn run_extra_checks(
        self,
        driver: &mut Driver,
        page_load: &mut PageLoad,
        is_near: bool,
        devtools: Option<&str>,
        fenced: Option<(&mut Cdp, &Page)>,
    ) {
        if page_load.loaded.is_err() {
            return;
        }
        if self.options.deep {
            let drills = &mut page_load.drills;
            drills.workflow = if is_near { workflow::drill(driver, self.fixture) } else { Vec::new() };
            drills.supervisor =
                fenced.map(|(cdp, page)| dialogs::supervisor_drill(driver, cdp, page, self.fixture));
        }
        if let Some(url) = &self.options.url {
            driver.deadline = self.deadline.within(self.options.launch_limit());
            page_load.users_page = Some(driver.open_users(url));
        }
        // Last, because the helper may turn its attention to the drill's page.
        if let Some(url) = devtools.filter(|_| self.options.deep) {
            page_load.drills.browser =
                dialogs::browser_drill(url, self.fixture, dialogs::PATIENCE, self.deadline);
        }
        page_load.drills.cut_short = self.deadline.passed();
    }

    /// The arguments of the browser whose profile is in `folder`.
    fn command_line(self, folder: &Path) -> Vec<String> {
        let is_main = |switches: &Vec<String>| {
            let profile = switch(switches, "--user-data-dir=");
            profile.is_some_and(|profile| Path::new(profile).starts_with(folder))
                && switch(switches, "--type=").is_none()
        };
        // A wrapper script that does not `exec` comes before the browser that it started.
        self.workspace.processes().iter().map(Process::switches).rfind(is_main).unwrap_or_default()
    }

    /// Runs the helper as a person would in a terminal, without what Hermes adds.
    pub fn bare_helper(self, helper: &[String], env: &Env) -> Option<Result<(), String>> {
        let folder = self.workspace.folder().ok()?;
        let (program, args) = helper.split_first().filter(|_| self.helper_options.elsewhere.is_none())?;
        let own_args = self
            .helper_options
            .file_args
            .split([',', '\n'])
            .filter(|word| !word.is_empty() && !word.contains("--user-data-dir"));
        let mut command = self.workspace.command(program, env);
        command.args(args).args(["--session", "bare", "--json", "open", "about:blank"]);
        command.env("AGENT_BROWSER_ARGS", own_args.chain([SILENCE]).collect::<Vec<_>>().join(","));
        command.envs(["AGENT_BROWSER_SOCKET_DIR", "TMPDIR"].map(|name| (name, &folder)));
        command.env("AGENT_BROWSER_PROFILE", folder.join("profile")).env_remove("AGENT_BROWSER_SESSION_NAME");
        command.env("AGENT_BROWSER_IDLE_TIMEOUT_MS", "60000");
        let output = child::run(&mut command, self.deadline.within(self.options.launch_limit()));
        let error = serde_json::from_str::<serde_json::Value>(&output.stdout)
            .ok()
            .and_then(|reply| reply["error"].as_str().map(str::to_owned));
        Some(if output.succeeded() { Ok(()) } else { Err(error.unwrap_or_else(|| output.to_string())) })
    }
}

fn devtools_url(profile: &Path) -> Option<String> {
    let text = files::text(profile.join("DevToolsActivePort"))?;
    let (port, path) = text.trim().split_once('\n')?;
    Some(format!("ws://127.0.0.1:{port}{path}"))
}
