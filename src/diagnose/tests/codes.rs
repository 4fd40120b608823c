//! Every code fires. The match is exhaustive, so a new code needs a case before it compiles.

use std::time::Duration;

use super::healthy;
use super::instances::Machine;
use super::machine::{at, failed, failure, program};
use crate::facts::{
    Ability, Activity, Backend, BridgeError, CamofoxFault, CdpFault, ChildOutput, ChildRun, ClosedPath,
    Component, Conclusion, Confinement, ContainerActivity, ContainerMarker, DaemonKind, Depth, Endpoint,
    Exemption, Exit, FileProblem, Gap, GatewayStatus, Job, Leftover, LeftoverKind, LockHolder, LogEventKind,
    McpFilters, NoEntry, NoInstall, NotExamined, NotTried, Override, PM, Package, PathProblem, PathPurpose,
    Platform, ProfileLock, ProgramFault, Provider, ProxyCheck, Remote, ServiceState, Setting, Source,
    StepError, SupervisorDrill, Survivors, UNKNOWN, UnreadableFolder, UserNamespaces, VendorReply, Vision,
    Visit, Work, Workload, step,
};
use crate::proof::{NoProof, OwnProgram, ProcessId, SeenFile, SeenLock, StartedFor, UnusedLock};
use crate::report::Code::{self, *};
use crate::report::Status;

fn timed_out() -> ProgramFault {
    ProgramFault::Unchecked(ChildOutput { end: Exit::TimedOut, ..failed("") })
}

fn sample(code: Code) -> StepError {
    StepError::Failed(code.page().signatures[0].sample.clone())
}

fn http(status: u16) -> StepError {
    StepError::Http { status, reason: None }
}

const ADA: u32 = 1000;

fn own_program(path: &str) -> Result<OwnProgram, NoProof> {
    let file = SeenFile { path: path.into(), owner: ADA, is_regular: true, ..SeenFile::default() };
    OwnProgram::prove(&file, Some(true), ADA)
}

fn unused_lock(file: &str) -> Result<UnusedLock, NoProof> {
    let (has_users, has_locked_databases) = (Some(false), Some(false));
    let lock = SeenLock {
        file: file.into(),
        profile_owner: ADA,
        has_users,
        has_locked_databases,
        ..SeenLock::default()
    };
    UnusedLock::prove(&lock, ADA)
}

fn restrict(machine: &mut Machine) {
    machine.fails_because_of("RestrictNamespaces", "yes", Source::Unit { file: "site.conf".into(), line: 2 });
}

#[rustfmt::skip]
#[expect(clippy::too_many_lines, reason = "one line for each code")]
pub fn arrange(code: Code, f: &mut Machine) {
    match code {
        BackendInstall | BackendRoute | BackendToolsetOn | HelperReady | BrowserReady | LaunchLoaded | GatewayNotRunning | ConversationNone => {}

        HostAccount => f.target.caller.started_as_root = true,
        HostRoot => f.unsandboxed().system.is_root = true,
        HostContainer => f.unsandboxed().system.containers.push(ContainerMarker { kind: "Podman", marker: "m", hermes_bypasses: false, helper_bypasses: true }),
        HostContainerMemory => f.in_container().state.ran_out_of_memory = true,
        HostOtherContainers => f.options.other_containers = vec!["bot".into()],
        BackendContainerUnreached => f.no_entry = Some(NoEntry::Refused { engine: "docker".into(), error: "permission denied".into() }),
        GatewayContainerDown => f.container_is(ContainerActivity::Stopped),
        HostApparmorUserns => f.unsandboxed().system.apparmor_restricts_userns = true,
        HostUserNamespaces => f.unsandboxed().system.user_namespaces = UserNamespaces::Denied("writing uid_map".into()),
        HostSandboxDropped | LaunchBareHelper => { f.unsandboxed().system.apparmor_restricts_userns = true; f.setup.bare_helper = Some(Ok(())); }

        BackendHermesMissing => f.setup.install = Err(NoInstall::NotFound),
        BackendHermesBroken => f.setup.answers = Err(BridgeError::Raised { kind: "ImportError".into(), message: "No module named 'hermes_cli'".into() }),
        BackendHermesUnasked => f.setup.answers = Err(BridgeError::ForeignCode(1000)),
        BackendNewerHermes => { f.setup.generation = &UNKNOWN; f.answers().version = Some("0.25.0".into()); }
        BackendProfileMissing => { f.target.home.path.push("profiles/gone"); f.target.home_owner = None; }
        BackendRestartEnvironment | GatewayRestart => _ = f.service(),
        BackendServiceBroken => f.service().unreadable.push(("/etc/gone".into(), std::io::ErrorKind::NotFound)),
        BackendHomeUnwritable => f.unusable("/home/ada/.hermes", PathPurpose::Home, PathProblem::ReadOnly),
        BackendConfigUnreadable => f.setup.settings.own.problems.push(FileProblem::Unreadable { path: ".env".into(), why: "denied".into() }),
        BackendConfigInvalid => _ = f.config("a: [1"),
        BackendDuplicateKey => _ = f.config("browser: {headed: no}\nbrowser: {}"),
        BackendEnvLineSkipped => _ = f.files("", "two words"),
        BackendIgnoredKey => f.config("browser: {cdp_ulr: x}").answers().ignored_keys.push("cdp_ulr".into()),
        BackendBadValue => _ = f.config("browser: {dialog_policy: ask}"),
        BackendDialogsAutoAccepted => _ = f.config("browser: {dialog_policy: auto_accept}"),
        BackendPlacementRefused => _ = f.sandbox("modal", Some(&code.page().signatures[0].sample)),
        BackendProviderUnknown => f.config("browser: {cloud_provider: browserbse}").answers().providers.push("browserbase".into()),
        BackendNoCredentials => f.unlaunched().route.backend = Backend::Cloud(Provider { name: "firecrawl".into(), ..Provider::default() }),
        BackendCloudAccepted | LaunchNotPaid | BrowserRemote => _ = f.cloud(200),
        BackendCloudKeyRefused => _ = f.cloud(401),
        BackendCloudUnpaid => _ = f.cloud(402),
        BackendCloudRateLimited => _ = f.cloud(429),
        BackendCloudUnreachable => _ = f.cloud(503),
        BackendSlowChecks => f.setup.child_runs = vec![ChildRun { command: "npx --version".into(), seconds: 1.0, hung: false }; 9],
        BackendSkillTools => f.skill_tools.push(("browser_wait".into(), "skills/a/SKILL.md:3".into())),
        BackendToolsetOff => _ = f.config("platform_toolsets: {cli: [file]}").platforms(|platform| *platform = Platform::default()),
        BackendToolsetDenied => _ = f.config("agent: {disabled_toolsets: [browser]}").platforms(|platform| *platform = Platform { denied: true, ..Platform::default() }),
        BackendExecNeedsTerminal => f.platforms(|platform| platform.tools.clear()).setup.route.exec_mode = true,
        BackendJobLacksBrowser => { f.setup.settings.jobs.push(Job { label: "prices".into(), asks_for_browser: true, ..Job::default() }); f.setup.tools.as_mut().unwrap().jobs.push(Platform::default()); }
        BackendToolsetUnknown => _ = f.config("platform_toolsets: {cli: [brwoser]}"),
        BackendToolsetShape => _ = f.config("platform_toolsets: {cli: browser}"),
        BackendToolsWithheld => _ = f.platforms(|platform| platform.tools.clear()),
        BackendTwoStacks => { f.mcp(""); f.platforms(|platform| platform.tools.push("browser_navigate".into())); }
        BackendMcpSdkMissing => f.mcp("").has_sdk = false,
        BackendMcpNameClash => { f.mcp(""); f.setup.tools.as_mut().unwrap().builtin_toolsets.push("pages".into()); }
        BackendMcpEnvNotText => _ = f.mcp("env: {EGO_BROWSER_ENABLE_ADVANCED: true}"),
        BackendMcpUnresolved => f.mcp("").launch.as_mut().unwrap().args.push("${UNSET}".into()),
        BackendMcpEnvStripped => { f.target.env.set("EGO_LINUX_CHROME", "/c"); f.mcp(""); }
        BackendMcpOutputFolder => f.check().output_problem = Some("is relative"),
        BackendMcpFilter => f.mcp("tools: {include: ['nav*']}").filters = Some(Ok(McpFilters { admitted: Vec::new(), matches: [("nav*".into(), Vec::new())].into() })),
        BackendMcpStartsLate => { f.check().start_time = Duration::from_secs(9); f.setup.mcp[0].start_wait = Some(Duration::from_secs(1)); }
        BackendMcpRawTools => _ = f.mcp(""),

        HelperNotNeeded => f.setup.route.backend = Backend::Camofox(String::new()),
        BackendJobsUnreadable => f.setup.settings.jobs_error = Some("trailing comma at line 1 column 14".into()),
        BackendFilesUnreadable => { f.no_browser(); f.setup.inspection.closed.push(ClosedPath { path: "/home/ada/.hermes/tools/facts.json".into(), owner: "bob".into(), left_by_root: Err(NoProof::OtherOwner) }); }
        HelperMissing => f.unlaunched().helper.chosen = None,
        HelperDanglingLink => f.helper_fault(ProgramFault::Dangling("/gone".into())),
        HelperNotExecutable => f.helper_fault(ProgramFault::NotExecutable("/file".into(), own_program("/file"))),
        HelperNoInterpreter => f.helper_fault(ProgramFault::NoInterpreter("node".into())),
        HelperNoLoader => f.helper_fault(ProgramFault::NoLoader("/lib64/ld".into())),
        HelperDamaged => f.helper_fault(ProgramFault::Failed(failed("Segmentation fault"))),
        HelperUnchecked => f.helper_fault(timed_out()),
        HelperFetchFailed => f.npx_says("npm error code EACCES"),
        HelperNeedsDownload => f.npx_says("npm error code ENOTCACHED"),
        HelperOutdated => { f.unlaunched().helper.chosen = None; f.answers().outdated.insert("agent-browser".into(), "0.25".into()); }
        HelperMcpFailed => f.check().handshake = Some(Err(failure())),
        HelperNodeTooOld => f.check().node = Some(program("/usr/bin/node", "v20.20.2")),

        BrowserDamaged => _ = f.fails_anyway("no", Err("it crashed".into())).damaged(Component::Browser, "/usr/lib/chromium/icudtl.dat", Package::System("chromium-common".into())),
        BrowserNoFont => f.setup.inspection.lacks_fonts = true,
        BrowserMissing => _ = f.no_browser(),
        BrowserUnreadable => f.no_browser().unreadable = Some(UnreadableFolder { closed: "/opt/browsers".into(), owner: "root".into(), left_by_root: Err(NoProof::OutsideHome), named_by: None }),
        BrowserUnseenByHermes => f.unlaunched().browser.hermes_finds = false,
        BrowserUnseenByHelper => { let browser = f.no_browser(); browser.hermes_finds = true; browser.seen_by_hermes = Some("/bin/chrome".into()); }
        BrowserMissingLibrary => f.browser_fault(ProgramFault::MissingLibraries(vec!["libnss3.so".into()])),
        BrowserBadOverride => { f.browser_fault(ProgramFault::Absent); f.setup.browser.named_by = Some(Setting::default()); }
        BrowserIncomplete => f.browser_fault(ProgramFault::Incomplete("empty".into())),
        BrowserWrongCpu => f.browser_fault(ProgramFault::WrongCpu("arm".into())),
        BrowserCannotRun => f.browser_fault(ProgramFault::Failed(failed("Illegal instruction"))),
        BrowserUnchecked => f.browser_fault(timed_out()),
        BrowserOutdated => { f.no_browser(); f.answers().outdated.insert("chromium".into(), "1200".into()); }
        BrowserNeedsDownload => { f.no_browser(); f.setup.generation = &PM; f.setup.route.exec_mode = true; }
        BrowserQuarantined => f.unlaunched().browser.launched.as_mut().unwrap().quarantine = Some("/Applications/Chromium.app".into()),
        BrowserConfined => f.setup.browser.launched.as_mut().unwrap().confinement = Some(Confinement::Snap),

        LaunchSetuidHelper | LaunchNoSandbox | LaunchNoDisplay | LaunchSocketPath | LaunchTempFolder | LaunchResources | LaunchEngineArguments
        | LaunchTimedOut | LaunchRealProfile | LaunchHumanHasControl => f.page_load().loaded = Err(sample(code)),
        LaunchUrlBlocked | LaunchUrlDns | LaunchUrlTls => f.users_page(Err(sample(code))),
        LaunchUrlFailed => f.users_page(Err(StepError::Failed("net::ERR_CONNECTION_REFUSED".into()))),
        LaunchUrlDialog => f.visit().events.as_mut().unwrap().open_dialog = Some("confirm".into()),
        LaunchUrlDownload => *f.visit() = Visit { url: "https://shop.example/".into(), error: Some(StepError::Failed("net::ERR_ABORTED".into())), ..Default::default() },
        LaunchUrlSlow => f.visit().events.as_mut().unwrap().server_time = Duration::from_secs(20),
        LaunchUrlCovered => f.visit().measure.as_mut().unwrap().covered = 1.0,
        LaunchUrlEmpty => f.visit().measure.as_mut().unwrap().length = 0,
        LaunchUrlLate => f.visit().reading.as_mut().unwrap().missing = [(Gap::Late, 800)].into(),
        LaunchUrlPartial => f.visit().reading.as_mut().unwrap().missing = [(Gap::Frame, 200)].into(),
        LaunchUrlUnread => f.visit().read = Some(Err(failure())),
        LaunchUrlNoFont => f.visit().measure.as_mut().unwrap().without_font = 0.9,
        LaunchFarClick => { f.drills().workflow.push(step("click by ref", Ok(()))); f.drills().far_click = Some(Err(failure())); }
        LaunchVision => { f.drills(); f.setup.vision = Some(Ok(Vision { provider: "custom".into(), model: Some("eyes".into()), is_main_model: false, answer: Some(Err(BridgeError::Unanswered("HTTP 401".into()))) })); }
        LaunchBotDialog => f.drills().dialog = Some(Err(failure())),
        LaunchBetweenMessages => f.drills().turns = Some(Ok(Survivors::default())),
        LaunchUrlLoaded => f.users_page(Ok(200)),
        LaunchUrlStatus => f.users_page(Ok(502)),
        LaunchUrlLogin => f.users_page(Ok(401)),
        LaunchBlockedByHook => f.page_load().loaded = Err(StepError::RefusedByPolicy("Browsing is not allowed.".into())),
        LaunchPathUnusable => f.unusable("/profile", PathPurpose::BrowserProfile, PathProblem::NotPermitted("root".into())),
        LaunchBadSetting => f.fails_because_of("AGENT_BROWSER_ARGS", "--lang=de,--window-size=1,2", Source::Dotenv { overlay: None, line: 1 }),
        LaunchCdpTabFrozen => f.remote(Remote::Cdp(Ok(Endpoint { first_tab_is_frozen: true, ..Default::default() }))),
        LaunchBrowserPolicy => _ = f.fails_anyway("Headless mode is disallowed by the system admin.", Ok(())).policy("HeadlessMode", 2.into()),
        LaunchFailed => f.page_load().loaded = Err(failure()),
        LaunchBypassSuppressed => { f.files("", "AGENT_BROWSER_ARGS=").system.apparmor_restricts_userns = true; f.page_load().loaded = Err(sample(LaunchNoSandbox)); }
        LaunchProfileLocked => f.setup.profile_lock = Some(ProfileLock { profile: f.files("", "AGENT_BROWSER_PROFILE=/p").setup.browser_profile().unwrap(), file: "/p/SingletonLock".into(), host: "otherhost".into(), holder: LockHolder::Elsewhere(unused_lock("/p/SingletonLock")) }),
        LaunchInSandbox => _ = f.sandbox("docker", None),
        LaunchSkipped => f.unlaunched().depth = Depth::Connections,
        LaunchNotTried => f.setup.launch.page_load = Some(Err(NotTried::new("the browser", "it is yours"))),
        LaunchSessionUnreleased => f.cloud(200).release = Some(VendorReply { request: "POST".into(), status: Ok(500) }),
        LaunchEngineFallback => f.page_load().notes.engine_fallback = Some("retried".into()),
        LaunchServiceHardening => { f.service(); restrict(f); }
        LaunchProxy => f.page_load().proxy = Some(ProxyCheck { address: "proxy:3128".into(), result: Ok(crate::facts::ProxyAnswer::Forwards), correction: None }),
        LaunchProxyDead => f.page_load().proxy = Some(ProxyCheck { address: "proxy:3128".into(), result: Err(failure()), correction: None }),
        LaunchProxyUnsupported => f.files("", "ALL_PROXY=socks5h://proxy").page_load().proxy = Some(ProxyCheck { address: "socks5h://proxy".into(), result: Err(sample(code)), correction: Some("socks5".into()) }),
        LaunchProxyInTheWay => {
            let proxy = f.files("", "HTTP_PROXY=proxy").setup.settings.variable("HTTP_PROXY").unwrap();
            f.searched(Conclusion::Found(vec![Override::Exempt(Exemption { proxy, hosts: "localhost".into() })]));
        }
        LaunchAllowedSites => { f.files("", "AGENT_BROWSER_ALLOWED_DOMAINS=*,https://a.example"); }
        LaunchIntermittent => f.searched(Conclusion::Erratic),
        LaunchDaemons => _ = f.daemon(DaemonKind::Helper, "login", true),
        LaunchStaleDaemon => f.daemon(DaemonKind::Helper, "hermes-real-profile", false).setup.route.backend = Backend::RealProfile,
        LaunchCdpAddress => f.cdp_fault(CdpFault::Dns(failure())),
        LaunchCdpClosed => f.cdp_fault(CdpFault::Tcp(failure(), None)),
        LaunchCdpTls => f.cdp_fault(CdpFault::Tls(failure())),
        LaunchCdpSilent => f.cdp_fault(CdpFault::Silent { stage: "discovery", owner: None }),
        LaunchCdpNotDevtools => f.cdp_fault(CdpFault::NotDevTools { answer: http(404), owner: None }),
        LaunchCdpAdvertised => f.cdp_fault(CdpFault::Advertised { url: "ws://other".into(), error: failure() }),
        LaunchCdpRefused => f.cdp_fault(CdpFault::Refused { stage: "discovery", why: http(401) }),
        LaunchCdpProxy => f.remote(Remote::Cdp(Ok(Endpoint { proxy_in_the_way: Some(("HTTP_PROXY".into(), failure())), ..Default::default() }))),
        LaunchCamofoxUnreachable => f.remote(Remote::Camofox(Err(CamofoxFault::Unreachable(failure())))),
        LaunchCamofoxLoopback => { f.setup.launch.remote = Some(Remote::Camofox(Ok(()))); f.page_load().notes.loopback_alias = Some("host.docker.internal".into()); }
        LaunchCamofoxKey => f.remote(Remote::Camofox(Err(CamofoxFault::KeyRefused(http(401))))),
        LaunchCamofoxNoBrowser => f.remote(Remote::Camofox(Err(CamofoxFault::NoBrowser(http(500))))),
        LaunchWorkflowDrill | LaunchDialogDrill | LaunchSupervisorDrill | LaunchCdpTools => f.options.deep = true,
        LaunchHermesDefect => { f.options.deep = true; f.page_load().drills.supervisor = Some(SupervisorDrill { steps: Vec::new(), frame_lacks_url: true }); }

        GatewayCurrent => _ = f.with_gateway(),
        GatewayStaleBrowserCheck => _ = f.with_gateway().failed_check(1, Some("irc")).browser_arrives(5),
        GatewayStaleToolList => _ = f.with_gateway().failed_check(1, Some("irc")).helper_arrives(5),
        GatewayStaleHelper => { f.with_gateway().helper_arrives(5).setup.helper.has_npx = true; f.chat(1); f.call(2, Some("npx failed")); }
        GatewayMcpNotRunning => _ = f.with_gateway().mcp(""),
        GatewayMaybeStale | ConversationUncertain => { f.with_gateway().browser_arrives(5).answers().logs_failed_checks = false; f.chat(1); }
        GatewayStaleProvider => _ = f.with_gateway().log(1, LogEventKind::Session { provider: "browserbase".into(), conversation: "chat1".into() }).config_edited(5).chat(1),
        GatewayStaleSettings => { f.answers().kept_settings.insert("engine".into(), "auto".into()); f.with_gateway().memory().kept.entry("/home/ada/.hermes".into()).or_default().values.insert("engine".into(), "lightpanda".into()); }
        GatewayCodeUpdated => f.with_gateway().setup.code_changed = Some(at(5)),
        GatewayDifferentEnvironment => _ = f.with_gateway().own_setup(|own| _ = own.files("", "PATH=/bin").no_browser()),
        GatewayRestricted => _ = f.with_gateway().own_setup(restrict),
        GatewayProfileBroken => f.with_gateway().own_setup(|own| _ = own.no_browser()).process().home = healthy().target.home.with_profile("work", "a test"),
        GatewayStaleEnvironment => { f.with_gateway().call(2, Some(&LaunchCamofoxUnreachable.page().signatures[0].sample)).setup.settings.own.dotenv_edited = Some(at(5)); }
        GatewayCallsFail => _ = f.with_gateway().failed_sites(2, "the moon is wrong"),
        GatewayServiceDown => { f.service().state = Some(ServiceState { activity: Activity::CrashLoop, restarts: 7, ..Default::default() }); f.options.preflight = false; }
        GatewayUnreadable => f.with_gateway().processes[0].not_examined = Some(NotExamined::Unreadable("denied".into())),
        GatewayLeftovers => f.leftovers.push(Leftover { id: ProcessId { pid: 9, start_stamp: 0, uid: ADA }, started_for: StartedFor::HermesHome("/home/ada/.hermes".into()), kind: LeftoverKind::Orphaned, age: Duration::ZERO, memory: 1 }),
        GatewayPluginOutdated => f.config("plugins: {enabled: [hermes-browser]}").setup.settings.plugin_revision = Some(0),
        GatewayHeals | GatewayPlugin => f.with_gateway().plugin().finds_chromium = Some(false),
        GatewayDisconnected => f.with_gateway().process().status = Some(GatewayStatus { disconnected: vec![("irc".into(), "retrying".into())], ..Default::default() }),
        GatewayBusy => { f.options.preflight = true; f.with_gateway().process().status = Some(GatewayStatus { workload: Workload::Busy([Work::Turn].into()), ..Default::default() }); }

        ConversationHasTools => _ = f.with_gateway().chat(1),
        ConversationLacksTools => f.with_gateway().chat(1).pinned_tools = Some(vec!["browser_vault".into()]),
        ConversationFrozen => f.with_gateway().chat(1).frozen_toolsets = Some(vec!["file".into()]),
        ConversationToolsetOff => { f.with_gateway().chat(1); f.gateway_record.platforms.push("cli".into()); f.process().platforms.push("cli".into()); f.setup.tools.as_mut().unwrap().platforms.insert("irc".into(), Platform::default()); }
        ConversationLastCallFailed => _ = f.with_gateway().call(2, Some("net::ERR_NAME_NOT_RESOLVED")),
        ConversationTaskFailed => _ = f.with_gateway().step(2, Ability::See, Some("Error code: 401")),
        ConversationPageLost => { f.with_gateway().chat(1).turns.push(at(3)); f.call(2, None).step(4, Ability::Read, None).found_nothing = true; }
        ConversationNotFound => f.options.session = Some("none".into()),
        ConversationUnreadable => f.records().database_error = Some("database disk image is malformed".into()),
        Later(name) => panic!("{name} is not a code of this release"),
    }
}

#[test]
fn each_code_fires_and_each_failure_has_evidence_and_a_remedy() {
    for &code in Code::ALL {
        let mut machine = healthy();
        arrange(code, &mut machine);
        let finding = machine.finding(code).unwrap_or_else(|| panic!("{} does not fire", code.name()));
        if finding.status > Status::Pass {
            assert!(finding.remedy.is_some() && !finding.evidence.is_empty(), "{finding:#?}");
        }
    }
}

#[test]
fn no_page_and_no_remedy_weakens_the_host() {
    let weakening = regex::Regex::new(
        r"sysctl|apparmor=0|aa-teardown|aa-disable|setenforce|--privileged|=unconfined|chmod (-R )?777",
    )
    .unwrap();
    for &code in Code::ALL {
        let mut machine = healthy();
        arrange(code, &mut machine);
        let text =
            format!("{} {:?}", code.page().body, machine.finding(code).and_then(|finding| finding.remedy));
        assert!(!weakening.is_match(&text), "{text}");
    }
}
