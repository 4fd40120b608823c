//! The facts of a healthy machine, and the small changes that break it.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::catalog::Code;
use crate::doctor::{Chain, Facts, McpRoute, Origin, Subject, View};
use crate::hermes::answers::{Answers, McpLaunch, Platform, Provider, Tools};
use crate::hermes::browser::Browser;
use crate::hermes::helper::{self, Program};
use crate::hermes::home::Home;
use crate::hermes::install::Install;
use crate::hermes::live::{Census, Live, Record, Role};
use crate::hermes::logs::{Event, Kind, Logs, Sequel};
use crate::hermes::mcp::Server;
use crate::hermes::route::Route;
use crate::hermes::service::Service;
use crate::hermes::settings::{Layer, Settings};
use crate::hermes::state_db::Conversation;
use crate::host::account::Account;
use crate::host::child::{End, Output};
use crate::host::env::Env;
use crate::host::executable::{Executable, Fault};
use crate::host::os::Process;
use crate::host::packages::PackageManager;
use crate::host::system::System;
use crate::links::judge;
use crate::options::Options;
use crate::probe::Miss;
use crate::probe::cloud::Reply;
use crate::probe::endpoint;
use crate::probe::launch::{Cloud, Launch, Remote, Visit};
use crate::probe::mcp::{Handshake, Trial};
use crate::report::Finding;

/// Minutes from the gateway's start. The doctor runs at 30.
pub fn at(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000).unwrap() + SignedDuration::from_mins(minutes)
}

pub fn program(path: &str, version: &str) -> Executable {
    Executable {
        path: path.into(),
        binary: path.into(),
        version: Some(version.into()),
        arrived: Some(at(-60)),
        ..Executable::default()
    }
}

pub fn failed(stderr: &str) -> Output {
    Output { end: End::Exited(1), stdout: String::new(), stderr: stderr.into() }
}

pub fn miss() -> Miss {
    Miss::Failed("no".into())
}

pub fn healthy() -> Facts {
    let env = Env::from_iter([("HOME", "/home/ada"), ("PATH", "/usr/bin")]);
    let account = Account { uid: 1000, gid: 1000, name: "ada".into(), home: "/home/ada".into() };
    let home = Home::resolve(&env, None);
    let install = Install {
        launcher: "/usr/bin/hermes".into(),
        python: "/venv/bin/python".into(),
        ..Install::default()
    };
    let on = Platform {
        tools: vec!["browser_navigate".into()],
        on: true,
        configurable: true,
        ..Platform::default()
    };
    let answers = Answers { logs_refusals: true, ..Answers::default() };
    let settings = Settings::from_layers(Layer::default(), Layer::default(), &env);

    let mut chain = Chain::blank(Ok(install.clone()), settings, Ok(answers));
    chain.tools = Ok(Tools {
        platforms: [("cli".into(), on.clone()), ("irc".into(), on)].into(),
        builtin_toolsets: vec!["browser".into(), "file".into()],
        ..Tools::default()
    });
    chain.helper.winner = Some(Program::Installed(program("/usr/bin/agent-browser", "agent-browser 0.26.0")));
    chain.browser = Browser {
        hermes_finds: true,
        launched: Some(program("/usr/bin/chromium", "Chromium 156.0")),
        ..Browser::default()
    };
    chain.launch.visit = Some(Ok(Visit {
        command_line: vec!["chromium".into()],
        ..Visit::new(Ok(()), Duration::from_secs(1))
    }));
    Facts {
        options: Options::default(),
        now: at(30),
        subject: Subject {
            caller: account.clone(),
            account,
            started_as_root: false,
            env,
            origin: Origin::Shell,
            shell: (Some(install.launcher.clone()), home.clone()),
            home,
            home_owner: Some(1000),
            install: Ok(install),
            other_launchers: Vec::new(),
            service: None,
        },
        system: System { packages: PackageManager::Debian, ..System::default() },
        chain,
        census: Census::default(),
        views: Vec::new(),
        logs: Logs { begins: Some(TimeZone::UTC.to_datetime(at(-60))), shows_turns: true, ..Logs::default() },
        conversations: Ok(Vec::new()),
        leftovers: Vec::new(),
        skill_tools: Vec::new(),
        gateway_time: Duration::ZERO,
        conversation_time: Duration::ZERO,
    }
}

impl Facts {
    pub(crate) fn finding(&self, code: Code) -> Option<Finding> {
        judge(self).findings().find(|finding| finding.code == code).cloned()
    }

    pub(crate) fn files(&mut self, config: &str, dotenv: &str) -> &mut Self {
        let layer = Layer::parse(config.as_bytes(), dotenv.as_bytes(), String::new());
        self.chain.settings = Settings::from_layers(layer, Layer::default(), &self.subject.env);
        self.chain.helper_options = helper::Options::read(&self.chain.settings);
        self.chain.route = Route::resolve(&self.chain.settings, self.chain.answers.as_ref().ok());
        self
    }

    pub(super) fn config(&mut self, config: &str) -> &mut Self {
        self.files(config, "")
    }

    pub(super) fn answers(&mut self) -> &mut Answers {
        self.chain.answers.as_mut().unwrap()
    }

    pub(super) fn platforms(&mut self, change: impl Fn(&mut Platform)) -> &mut Self {
        self.chain.tools.as_mut().unwrap().platforms.values_mut().for_each(change);
        self
    }

    pub(crate) fn visit(&mut self) -> &mut Visit {
        self.chain.launch.visit.as_mut().unwrap().as_mut().unwrap()
    }

    pub(super) fn unlaunched(&mut self) -> &mut Chain {
        self.chain.launch.visit = None;
        &mut self.chain
    }

    pub(super) fn unsandboxed(&mut self) -> &mut Self {
        self.visit().command_line.push("--no-sandbox".into());
        self.visit().helper_args = Some("--no-sandbox".into());
        self
    }

    pub(super) fn helper_fault(&mut self, fault: Fault) {
        self.unlaunched().helper.winner = Some(Program::Installed(Executable {
            fault: Some(fault),
            ..program("/usr/bin/agent-browser", "")
        }));
    }

    pub(super) fn npx_says(&mut self, stderr: &str) {
        self.unlaunched().helper.winner =
            Some(Program::Fetched { command: vec!["npx".into()], output: failed(stderr) });
    }

    pub(super) fn browser_fault(&mut self, fault: Fault) {
        self.unlaunched().browser.launched.as_mut().unwrap().fault = Some(fault);
    }

    pub(super) fn no_browser(&mut self) -> &mut Browser {
        self.unlaunched().browser = Browser::default();
        &mut self.chain.browser
    }

    pub(super) fn remote(&mut self, remote: Remote) {
        self.chain.launch = Launch { remote: Some(remote), visit: None };
    }

    pub(super) fn cdp_fault(&mut self, fault: endpoint::Fault) {
        self.answers().cdp_url = Some("http://127.0.0.1:9222".into());
        self.config("browser: {cdp_url: 'http://127.0.0.1:9222'}").remote(Remote::Cdp(Err(fault)));
    }

    /// Browserbase answers the check of its key with `status`, and there is no local browser.
    pub(super) fn cloud(&mut self, status: u16) -> &mut Cloud {
        self.answers().provider =
            Some(Provider { name: "browserbase".into(), available: true, ..Provider::default() });
        self.config("browser: {cloud_provider: browserbase}").no_browser();
        self.remote(Remote::Cloud(Cloud {
            check: Some(Reply { request: "GET".into(), status: Ok(status) }),
            ..Cloud::default()
        }));
        let Some(Remote::Cloud(cloud)) = &mut self.chain.launch.remote else { unreachable!() };
        cloud
    }

    /// A working MCP server, with `more` in its entry, is the only route.
    pub(super) fn mcp(&mut self, more: &str) -> &mut McpRoute {
        self.config(&format!("mcp_servers: {{pages: {{command: ego-browser, {more}}}}}"));
        self.platforms(|platform| {
            *platform = Platform { toolsets: vec!["pages".into()], ..Platform::default() }
        });
        let handshake = Handshake { server: "ego".into(), tools: vec!["navigate".into(), "js".into()] };
        let trial = Trial {
            handshake: Some(Ok(handshake)),
            page: Some((Ok(()), Duration::ZERO)),
            ..Trial::default()
        };
        let server = Server::all(&self.chain.settings).remove(0);
        self.chain.mcp = vec![McpRoute {
            server,
            launch: Ok(McpLaunch::default()),
            has_sdk: true,
            filters_take_globs: false,
            trial: Some(trial),
        }];
        &mut self.chain.mcp[0]
    }

    pub(super) fn trial(&mut self) -> &mut Trial {
        self.mcp("").trial.as_mut().unwrap()
    }

    pub(super) fn service(&mut self) -> &mut Service {
        self.options.preflight = true;
        self.subject.origin = Origin::Service;
        let service = Service {
            files: vec!["hermes-gateway.service".into()],
            account: self.subject.account.clone(),
            ..Service::default()
        };
        self.subject.service.insert(service)
    }

    pub(crate) fn gateway(&mut self) -> &mut Self {
        self.census.platforms = vec!["irc".into()];
        self.census.processes.push(Live {
            process: Process { pid: 4121, started: at(0), ..Process::default() },
            role: Role::Gateway,
            env: Ok(self.subject.env.clone()),
            profile: "default".into(),
            platforms: vec!["irc".into()],
            record: Record::default(),
            descendants: Vec::new(),
            time_zone: TimeZone::UTC,
        });
        self.views.push(View::Same);
        self
    }

    pub(super) fn log(&mut self, minute: i64, kind: Kind) -> &mut Self {
        self.logs.events.push_back(Event {
            at: TimeZone::UTC.to_datetime(at(minute)),
            source: "logs/agent.log:212".into(),
            kind,
        });
        self
    }

    /// The browser check says no, for a turn on `platform` or for none.
    pub(super) fn refusal(&mut self, minute: i64, platform: Option<&str>) -> &mut Self {
        let then = platform.map(|platform| {
            (TimeZone::UTC.to_datetime(at(minute)), Sequel::Turn { platform: platform.into() })
        });
        self.log(minute, Kind::Refusal { check: "check_browser_requirements".into(), then })
    }

    pub(crate) fn chat(&mut self, minute: i64) -> &mut Conversation {
        let all = self.conversations.as_mut().unwrap();
        let (id, platform) = (format!("chat{minute}"), "irc".into());
        all.push(Conversation {
            id,
            platform,
            started: at(minute),
            is_open: true,
            turns: vec![at(minute)],
            ..Conversation::default()
        });
        all.last_mut().unwrap()
    }

    pub(super) fn browser_arrives(&mut self, minute: i64) -> &mut Self {
        self.chain.browser.arrived = Some(at(minute));
        self
    }

    pub(super) fn helper_arrives(&mut self, minute: i64) -> &mut Self {
        let helper = Executable {
            arrived: Some(at(minute)),
            ..program("/usr/bin/agent-browser", "agent-browser 0.26.0")
        };
        self.chain.helper.winner = Some(Program::Installed(helper));
        self
    }

    pub(super) fn config_edited(&mut self, minute: i64) -> &mut Self {
        self.chain.settings.own.config_edited = Some(at(minute));
        self
    }
}
