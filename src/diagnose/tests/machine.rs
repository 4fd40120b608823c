//! The small changes that break a healthy machine.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::healthy::healthy;
use super::instances::{Machine, TestProcess};
use crate::facts::{
    Ability, Answers, Browser, CallOutcome, CdpFault, ChildOutput, Cloud, Conversation, Drills, Executable,
    Exit, Handshake, HermesProcess, History, Launch, LogEvent, LogEventKind, McpCheck, McpLaunch, McpRoute,
    McpServer, Measure, Memory, NotInspected, PageEvents, PageLoad, PathProblem, PathPurpose, Placement,
    Platform, Process, Program, ProgramFault, Provider, Reading, Remote, Role, RouteAnswer, Running, Service,
    ServiceManager, Setting, Settings, SettingsLayer, Setup, Source, StepError, ToolCall, Trigger,
    UnusablePath, VendorReply, Visit,
};
use crate::facts::{Conclusion, GatewayStatus, Goal, Lifeline, Override, Search, VisitRequest, Workload};
use crate::hermes::{config, route};

/// Minutes from the gateway's start. The doctor runs at 30.
pub fn at(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000).unwrap() + SignedDuration::from_mins(minutes)
}

pub fn program(path: &str, version: &str) -> Executable {
    Executable {
        path: path.into(),
        binary: path.into(),
        version: Some(version.into()),
        installed_at: Some(at(-60)),
        ..Executable::default()
    }
}

pub fn failed(stderr: &str) -> ChildOutput {
    ChildOutput { end: Exit::Exited(1), stdout: String::new(), stderr: stderr.into(), was_confined: false }
}

pub fn failure() -> StepError {
    StepError::Failed("no".into())
}

impl Machine {
    pub(crate) fn files(&mut self, config: &str, dotenv: &str) -> &mut Self {
        let layer = config::parse_layer(config.as_bytes(), dotenv.as_bytes(), None);
        self.setup.settings = Settings::from_layers(layer, SettingsLayer::default(), &self.target.env);
        self.setup.helper_options = config::helper_options::read(&self.setup);
        self.setup.route =
            route::resolve(&self.setup.settings, self.setup.answers.as_ref().ok(), self.setup.generation);
        self
    }

    pub(super) fn config(&mut self, config: &str) -> &mut Self {
        self.files(config, "")
    }

    pub(super) fn answers(&mut self) -> &mut Answers {
        self.setup.answers.as_mut().unwrap()
    }

    pub(super) fn route_answer(&mut self) -> &mut RouteAnswer {
        self.answers().route.as_mut().unwrap()
    }

    pub(super) fn records(&mut self) -> &mut History {
        self.histories.get_mut("default").unwrap()
    }

    pub(crate) fn process(&mut self) -> &mut HermesProcess {
        &mut self.processes.last_mut().unwrap().running.process
    }

    /// The latest process's memory is read, and holds nothing yet.
    pub(super) fn memory(&mut self) -> &mut Memory {
        let memory = &mut self.processes.last_mut().unwrap().running.memory;
        *memory = Ok(Memory { tool_lists: Some(Vec::new()), agents: Some(Vec::new()), ..Memory::default() });
        memory.as_mut().unwrap()
    }

    /// The latest process has a setup of its own, which is healthy but for `change`.
    pub(super) fn own_setup(&mut self, change: impl FnOnce(&mut Self)) -> &mut Self {
        let mut other = healthy();
        change(&mut other);
        self.processes.last_mut().unwrap().setup = Some(other.setup);
        self
    }

    /// The bot opens a page for the latest chat, or fails to with `error`.
    pub(super) fn call(&mut self, minute: i64, error: Option<&str>) -> &mut Self {
        let call = ToolCall {
            at: at(minute),
            conversation: self.records().conversations.last().map(|chat| chat.id.clone()).unwrap_or_default(),
            platform: "irc".into(),
            tool: "browser_navigate".into(),
            host: Some("shop.example".into()),
            outcome: error.map_or(CallOutcome::Worked, |error| CallOutcome::Failed(error.into())),
            source: "state.db".into(),
            ..ToolCall::default()
        };
        self.records().calls.push(call);
        self
    }

    /// The same for a step on the open page.
    pub(super) fn step(&mut self, minute: i64, ability: Ability, error: Option<&str>) -> &mut ToolCall {
        let call = self.call(minute, error).records().calls.last_mut().unwrap();
        call.ability = ability;
        call
    }

    /// It fails on so many sites, one after another.
    pub(super) fn failed_sites(&mut self, count: usize, error: &str) -> &mut Self {
        for site in 0..count {
            self.call(2, Some(error)).records().calls.last_mut().unwrap().host =
                Some(format!("site{site}.example"));
        }
        self
    }

    /// The latest process is for the profile `work`, and has a system unit of its own.
    pub(super) fn for_work(&mut self) -> &mut TestProcess {
        let home = self.target.home.clone().with_profile("work", "a test");
        (self.process().home, self.process().launch_home) = (home.clone(), home);
        let process = self.processes.last_mut().unwrap();
        let files = vec!["hermes-gateway-work.service".into()];
        process.service =
            Some(Service { files, manager: ServiceManager::SystemdSystem, ..Service::default() });
        process
    }

    pub(super) fn unusable(&mut self, path: &str, purpose: PathPurpose, problem: PathProblem) {
        self.setup.unusable_paths.push(UnusablePath {
            path: path.into(),
            purpose,
            problem,
            directive: None,
            left_by_root: Err(crate::proof::NoProof::OutsideHome),
        });
    }

    /// The launch fails, and works without this setting.
    pub(super) fn fails_because_of(&mut self, name: &str, value: &str, source: Source) {
        self.searched(Conclusion::Found(vec![Override::Remove(Setting {
            name: name.into(),
            value: value.into(),
            source,
        })]));
    }

    /// The launch fails, and the search for its cause ends like this.
    pub(super) fn searched(&mut self, conclusion: Conclusion) {
        self.page_load().loaded = Err(failure());
        self.setup.search = Some(Search { goal: Goal::Page, launches: 9, conclusion });
    }

    pub(crate) fn names_page(&mut self, url: &str) {
        self.options.visit = Some(VisitRequest::of(url, Duration::ZERO));
    }

    pub(super) fn users_page(&mut self, outcome: Result<u16, StepError>) {
        self.names_page("https://shop.example/");
        let page = |&status| Measure {
            status: Some(status),
            length: 900,
            words: 200,
            body_words: 200,
            ..Measure::default()
        };
        self.page_load().visits = vec![Visit {
            url: "https://shop.example/".into(),
            measure: outcome.as_ref().ok().map(page),
            read: outcome.is_ok().then_some(Ok(900)),
            reading: outcome.is_ok().then(|| Reading { seen: 900, ..Reading::default() }),
            error: outcome.err(),
            events: Some(PageEvents { was_sent: true, ..PageEvents::default() }),
            ..Visit::default()
        }];
    }

    /// A visit that went well so far.
    pub(super) fn visit(&mut self) -> &mut Visit {
        self.users_page(Ok(200));
        &mut self.page_load().visits[0]
    }

    pub(super) fn drills(&mut self) -> &mut Drills {
        self.options.deep = true;
        &mut self.page_load().drills
    }

    pub(super) fn platforms(&mut self, change: impl Fn(&mut Platform)) -> &mut Self {
        self.setup.tools.as_mut().unwrap().platforms.values_mut().for_each(change);
        self
    }

    pub(crate) fn page_load(&mut self) -> &mut PageLoad {
        self.setup.launch.page_load.as_mut().unwrap().as_mut().unwrap()
    }

    pub(super) fn unlaunched(&mut self) -> &mut Setup {
        self.setup.launch.page_load = None;
        &mut self.setup
    }

    pub(super) fn unsandboxed(&mut self) -> &mut Self {
        self.page_load().command_line.push("--no-sandbox".into());
        self.page_load().notes.helper_args = Some("--no-sandbox".into());
        self
    }

    pub(super) fn helper_fault(&mut self, fault: ProgramFault) {
        self.unlaunched().helper.chosen = Some(Program::Installed(Executable {
            fault: Some(fault),
            ..program("/usr/bin/agent-browser", "")
        }));
    }

    pub(super) fn npx_says(&mut self, stderr: &str) {
        self.unlaunched().helper.chosen =
            Some(Program::Fetched { command: vec!["npx".into()], output: failed(stderr) });
    }

    pub(super) fn browser_fault(&mut self, fault: ProgramFault) {
        self.unlaunched().browser.launched.as_mut().unwrap().fault = Some(fault);
    }

    pub(super) fn no_browser(&mut self) -> &mut Browser {
        self.unlaunched().browser = Browser::default();
        &mut self.setup.browser
    }

    pub(super) fn remote(&mut self, remote: Remote) {
        self.setup.launch = Launch::new(Some(remote), None);
    }

    pub(super) fn cdp_fault(&mut self, fault: CdpFault) {
        self.route_answer().cdp_url = Some("http://127.0.0.1:9222".into());
        self.config("browser: {cdp_url: 'http://127.0.0.1:9222'}").remote(Remote::Cdp(Err(fault)));
    }

    /// Browserbase answers the check of its key with `status`, and there is no local browser.
    pub(super) fn cloud(&mut self, status: u16) -> &mut Cloud {
        self.route_answer().provider =
            Some(Provider { name: "browserbase".into(), available: true, ..Provider::default() });
        self.config("browser: {cloud_provider: browserbase}").no_browser();
        self.remote(Remote::Cloud(Cloud {
            check: Some(VendorReply { request: "GET".into(), status: Ok(status) }),
            ..Cloud::default()
        }));
        let Some(Remote::Cloud(cloud)) = &mut self.setup.launch.remote else { unreachable!() };
        cloud
    }

    /// The terminal's backend holds the browser, or else Hermes refuses it.
    pub(super) fn sandbox(&mut self, backend: &str, refusal: Option<&str>) -> &mut Self {
        self.answers().placement =
            Some(Placement { backend: backend.into(), refusal: refusal.map(str::to_owned) });
        self.config(&format!("terminal: {{backend: {backend}}}")).no_browser();
        self
    }

    /// A working MCP server, with `more` in its entry, is the only route.
    pub(super) fn mcp(&mut self, more: &str) -> &mut McpRoute {
        self.config(&format!("mcp_servers: {{pages: {{command: ego-browser, {more}}}}}"));
        self.platforms(|platform| {
            *platform = Platform { toolsets: vec!["pages".into()], ..Platform::default() }
        });
        let handshake = Handshake { server: "ego".into(), tools: vec!["navigate".into(), "js".into()] };
        let check = McpCheck {
            handshake: Some(Ok(handshake)),
            page: Some((Ok(()), Duration::ZERO)),
            ..McpCheck::default()
        };
        let server = McpServer::all(&self.setup.settings).remove(0);
        self.setup.mcp = vec![McpRoute {
            server,
            launch: Ok(McpLaunch::default()),
            has_sdk: true,
            filters: None,
            start_wait: None,
            check: Some(check),
        }];
        &mut self.setup.mcp[0]
    }

    pub(super) fn check(&mut self) -> &mut McpCheck {
        self.mcp("").check.as_mut().unwrap()
    }

    pub(super) fn service(&mut self) -> &mut Service {
        self.options.preflight = true;
        let service = Service {
            files: vec!["hermes-gateway.service".into()],
            account: self.target.account.clone(),
            env: self.target.env.clone(),
            ..Service::default()
        };
        self.service.insert(service)
    }

    pub(crate) fn with_gateway(&mut self) -> &mut Self {
        self.gateway_record.platforms = vec!["irc".into()];
        let process = HermesProcess {
            process: Process { pid: 4121, started: at(0), ..Process::default() },
            role: Role::Gateway,
            env: Ok(self.target.env.clone()),
            home: self.target.home.clone(),
            launch_home: self.target.home.clone(),
            platforms: vec!["irc".into()],
            status: Some(GatewayStatus { workload: Workload::Idle, ..GatewayStatus::default() }),
            is_supervised: true,
            lifeline: Lifeline::Apart,
            started_doctor: false,
            descendants: Vec::new(),
            time_zone: TimeZone::UTC,
        };
        let memory = Err(NotInspected::NeedsRoot);
        let running = Running { process, memory, plugin_record: None, with_held_variables: None };
        self.processes.push(TestProcess { running, setup: None, service: None, not_examined: None });
        self
    }

    pub(super) fn log(&mut self, minute: i64, kind: LogEventKind) -> &mut Self {
        self.records().logs.events.push_back(LogEvent {
            at: TimeZone::UTC.to_datetime(at(minute)),
            source: "logs/agent.log:212".into(),
            kind,
        });
        self
    }

    /// The browser check says no, for a turn on `platform` or for none.
    pub(super) fn failed_check(&mut self, minute: i64, platform: Option<&str>) -> &mut Self {
        let then = platform.map(|platform| {
            (TimeZone::UTC.to_datetime(at(minute)), Trigger::Turn { platform: platform.into() })
        });
        self.log(minute, LogEventKind::FailedCheck { check: Some("check_browser_requirements".into()), then })
    }

    pub(crate) fn chat(&mut self, minute: i64) -> &mut Conversation {
        let all = &mut self.records().conversations;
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
        self.setup.browser.installed_at = Some(at(minute));
        self
    }

    pub(super) fn helper_arrives(&mut self, minute: i64) -> &mut Self {
        let helper = Executable {
            installed_at: Some(at(minute)),
            ..program("/usr/bin/agent-browser", "agent-browser 0.26.0")
        };
        self.setup.helper.chosen = Some(Program::Installed(helper));
        self
    }

    pub(super) fn config_edited(&mut self, minute: i64) -> &mut Self {
        self.setup.settings.own.config_edited = Some(at(minute));
        self
    }
}
