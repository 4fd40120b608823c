//! Every code fires. The match is exhaustive, so a new code needs a case before it compiles.

use super::machine::{at, failed, healthy, miss, program};
use crate::catalog::Code::{self, *};
use crate::doctor::{Facts, Reach, View};
use crate::hermes::answers::{Generation, Platform, Provider, Spawn};
use crate::hermes::install::NoInstall;
use crate::hermes::leftovers::{Leftover, State};
use crate::hermes::logs::Kind;
use crate::hermes::probe::Failure;
use crate::hermes::route::Backend;
use crate::hermes::settings::{Problem, Setting};
use crate::host::child::{End, Output};
use crate::host::executable::{Confinement, Fault};
use crate::host::os::UserNamespaces;
use crate::host::system::Container;
use crate::probe::cloud::Reply;
use crate::probe::dialogs::Supervision;
use crate::probe::launch::Remote;
use crate::probe::{Miss, camofox, endpoint};
use crate::report::Status;

fn timed_out() -> Fault {
    Fault::Failed(Output { end: End::TimedOut, ..failed("") })
}

fn sample(code: Code) -> Miss {
    Miss::Failed(code.page().signatures[0].sample.clone())
}

#[rustfmt::skip]
#[expect(clippy::too_many_lines, reason = "one line for each code")]
pub fn arrange(code: Code, f: &mut Facts) {
    match code {
        BackendInstall | BackendRoute | BackendToolsetOn | HelperReady | BrowserReady | LaunchLoaded | GatewayNotRunning | ConversationNone => {}

        HostAccount => f.subject.started_as_root = true,
        HostRoot => f.unsandboxed().system.is_root = true,
        HostContainer => f.unsandboxed().system.containers.push(Container { kind: "Podman", marker: "m", hermes_bypasses: false, helper_bypasses: true }),
        HostApparmorUserns => f.unsandboxed().system.apparmor_restricts_userns = true,
        HostUserNamespaces => f.unsandboxed().system.user_namespaces = UserNamespaces::Denied("writing uid_map".into()),
        HostSandboxDropped | LaunchBareHelper => { f.unsandboxed().system.apparmor_restricts_userns = true; f.chain.bare_helper = Some(Ok(())); }

        BackendHermesMissing => f.chain.install = Err(NoInstall::NotFound),
        BackendHermesBroken => f.chain.answers = Err(Failure::Ended(failed("No module named 'hermes_cli'"))),
        BackendHermesUnasked => f.chain.answers = Err(Failure::ForeignCode(1000)),
        BackendNewerHermes => f.answers().generation = Generation::Unknown,
        BackendProfileMissing => { f.subject.home.path.push("profiles/gone"); f.subject.home_owner = None; }
        BackendRestartEnvironment | GatewayRestart => _ = f.service(),
        BackendServiceBroken => f.service().unreadable.push(("/etc/gone".into(), std::io::ErrorKind::NotFound)),
        BackendConfigUnreadable => f.chain.settings.own.problems.push(Problem::Unreadable { path: ".env".into(), why: "denied".into() }),
        BackendConfigInvalid => _ = f.config("a: [1"),
        BackendDuplicateKey => _ = f.config("browser: {headed: no}\nbrowser: {}"),
        BackendEnvLineSkipped => _ = f.files("", "two words"),
        BackendIgnoredKey => f.config("browser: {cdp_ulr: x}").answers().ignored_keys.push("cdp_ulr".into()),
        BackendBadValue => _ = f.config("browser: {dialog_policy: ask}"),
        BackendDialogsAutoAccepted => _ = f.config("browser: {dialog_policy: auto_accept}"),
        BackendProviderUnknown => f.config("browser: {cloud_provider: browserbse}").answers().providers.push("browserbase".into()),
        BackendNoCredentials => f.unlaunched().route.backend = Backend::Cloud(Provider { name: "firecrawl".into(), ..Provider::default() }),
        BackendCloudAccepted | LaunchNotPaid | BrowserRemote => _ = f.cloud(200),
        BackendCloudKeyRefused => _ = f.cloud(401),
        BackendCloudUnpaid => _ = f.cloud(402),
        BackendCloudRateLimited => _ = f.cloud(429),
        BackendCloudUnreachable => _ = f.cloud(503),
        BackendSlowChecks => f.chain.spawns = vec![Spawn { command: "npx --version".into(), seconds: 1.0, hung: false }; 9],
        BackendSkillTools => f.skill_tools.push(("browser_wait".into(), "skills/a/SKILL.md:3".into())),
        BackendToolsetOff => _ = f.platforms(|platform| *platform = Platform::default()),
        BackendToolsetDenied => _ = f.platforms(|platform| *platform = Platform { denied: true, ..Platform::default() }),
        BackendExecNeedsTerminal => f.platforms(|platform| platform.tools.clear()).chain.route.exec_mode = true,
        BackendToolsetUnknown => _ = f.config("platform_toolsets: {cli: [brwoser]}"),
        BackendToolsetShape => _ = f.config("platform_toolsets: {cli: browser}"),
        BackendToolsWithheld => _ = f.platforms(|platform| platform.tools.clear()),
        BackendTwoStacks => { f.mcp(""); f.platforms(|platform| platform.tools.push("browser_navigate".into())); }
        BackendMcpSdkMissing => f.mcp("").has_sdk = false,
        BackendMcpNameClash => { f.mcp(""); f.chain.tools.as_mut().unwrap().builtin_toolsets.push("pages".into()); }
        BackendMcpEnvNotText => _ = f.mcp("env: {EGO_BROWSER_ENABLE_ADVANCED: true}"),
        BackendMcpUnresolved => f.mcp("").launch.as_mut().unwrap().args.push("${UNSET}".into()),
        BackendMcpEnvStripped => { f.subject.env.set("EGO_LINUX_CHROME", "/c"); f.mcp(""); }
        BackendMcpOutputFolder => f.trial().output_problem = Some("is relative"),
        BackendMcpFilter => _ = f.mcp("tools: {include: ['nav*']}"),
        BackendMcpRawTools => _ = f.mcp(""),

        HelperNotNeeded => f.chain.route.backend = Backend::Camofox(String::new()),
        HelperMissing => f.unlaunched().helper.winner = None,
        HelperDanglingLink => f.helper_fault(Fault::Dangling("/gone".into())),
        HelperNotExecutable => f.helper_fault(Fault::NotExecutable("/file".into())),
        HelperNoInterpreter => f.helper_fault(Fault::NoInterpreter("node".into())),
        HelperNoLoader => f.helper_fault(Fault::NoLoader("/lib64/ld".into())),
        HelperDamaged => f.helper_fault(Fault::Failed(failed("Segmentation fault"))),
        HelperUnchecked => f.helper_fault(timed_out()),
        HelperFetchFailed => f.npx_says("npm error code EACCES"),
        HelperNeedsDownload => f.npx_says("npm error code ENOTCACHED"),
        HelperOutdated => { f.unlaunched().helper.winner = None; f.answers().outdated.insert("agent-browser".into(), "0.25".into()); }
        HelperMcpFailed => f.trial().handshake = Some(Err(miss())),
        HelperNodeTooOld => f.trial().node = Some(program("/usr/bin/node", "v20.20.2")),

        BrowserMissing => _ = f.no_browser(),
        BrowserUnseenByHermes => f.unlaunched().browser.hermes_finds = false,
        BrowserUnseenByHelper => { let browser = f.no_browser(); browser.hermes_finds = true; browser.seen_by_hermes = Some("/bin/chrome".into()); }
        BrowserMissingLibrary => f.browser_fault(Fault::MissingLibraries(vec!["libnss3.so".into()])),
        BrowserBadOverride => { f.browser_fault(Fault::Absent); f.chain.browser.named_by = Some(Setting::default()); }
        BrowserIncomplete => f.browser_fault(Fault::Incomplete("empty".into())),
        BrowserWrongCpu => f.browser_fault(Fault::WrongCpu("arm".into())),
        BrowserCannotRun => f.browser_fault(Fault::Failed(failed("Illegal instruction"))),
        BrowserUnchecked => f.browser_fault(timed_out()),
        BrowserOutdated => { f.no_browser(); f.answers().outdated.insert("chromium".into(), "1200".into()); }
        BrowserNeedsDownload => { f.no_browser(); f.answers().generation = Generation::Pm; f.chain.route.exec_mode = true; }
        BrowserConfined => f.chain.browser.launched.as_mut().unwrap().confinement = Some(Confinement::Snap),

        LaunchSetuidHelper | LaunchNoSandbox | LaunchNoDisplay | LaunchSocketPath | LaunchTempFolder | LaunchResources | LaunchEngineArguments
        | LaunchTimedOut => f.visit().loaded = Err(sample(code)),
        LaunchUrlBlocked | LaunchUrlDns | LaunchUrlTls => f.visit().users_page = Some(Err(sample(code))),
        LaunchUrlFailed => f.visit().users_page = Some(Err(miss())),
        LaunchUrlLoaded => f.visit().users_page = Some(Ok(())),
        LaunchFailed => f.visit().loaded = Err(miss()),
        LaunchBypassSuppressed => { f.files("", "AGENT_BROWSER_ARGS=").system.apparmor_restricts_userns = true; f.visit().loaded = Err(sample(LaunchNoSandbox)); }
        LaunchProfileLocked => f.files("", "AGENT_BROWSER_PROFILE=/p").chain.profile_holder = Some("otherhost".into()),
        LaunchSkipped => f.unlaunched().reach = Reach::FarEnds,
        LaunchNotTried => f.chain.launch.visit = Some(Err("it is yours".into())),
        LaunchSessionUnreleased => f.cloud(200).release = Some(Reply { request: "POST".into(), status: Ok(500) }),
        LaunchEngineFallback => f.visit().engine_fallback = Some("retried".into()),
        LaunchServiceHardening => f.service().hardening.push(Setting { name: "RestrictNamespaces".into(), value: "yes".into(), source: "unit:9".into() }),
        LaunchProxy => f.visit().proxy = Some(("proxy:3128".into(), Ok(()))),
        LaunchProxyDead => f.visit().proxy = Some(("proxy:3128".into(), Err(miss()))),
        LaunchCdpAddress => f.cdp_fault(endpoint::Fault::Dns(miss())),
        LaunchCdpClosed => f.cdp_fault(endpoint::Fault::Tcp(miss(), None)),
        LaunchCdpTls => f.cdp_fault(endpoint::Fault::Tls(miss())),
        LaunchCdpSilent => f.cdp_fault(endpoint::Fault::Silent { stage: "discovery", owner: None }),
        LaunchCdpNotDevtools => f.cdp_fault(endpoint::Fault::NotDevTools { answer: "HTTP 404".into(), owner: None }),
        LaunchCdpAdvertised => f.cdp_fault(endpoint::Fault::Advertised { url: "ws://other".into(), miss: miss() }),
        LaunchCdpRefused => f.cdp_fault(endpoint::Fault::Refused { stage: "discovery", why: "HTTP 401".into() }),
        LaunchCdpProxy => f.remote(Remote::Cdp(Ok(endpoint::Endpoint { proxy_in_the_way: Some(("HTTP_PROXY".into(), miss())), ..Default::default() }))),
        LaunchCamofoxUnreachable => f.remote(Remote::Camofox(Err(camofox::Fault::Unreachable(miss())))),
        LaunchCamofoxKey => f.remote(Remote::Camofox(Err(camofox::Fault::KeyRefused("HTTP 401".into())))),
        LaunchCamofoxNoBrowser => f.remote(Remote::Camofox(Err(camofox::Fault::NoBrowser("ENOENT".into())))),
        LaunchWorkflowDrill | LaunchDialogDrill | LaunchSupervisorDrill | LaunchCdpTools => f.options.deep = true,
        LaunchHermesDefect => { f.options.deep = true; f.visit().drills.supervisor = Some(Supervision { steps: Vec::new(), frame_lacks_url: true }); }

        GatewayCurrent => _ = f.gateway(),
        GatewayStaleBrowserCheck => _ = f.gateway().refusal(1, Some("irc")).browser_arrives(5),
        GatewayStaleToolList => _ = f.gateway().refusal(1, Some("irc")).helper_arrives(5),
        GatewayStaleHelper => { f.gateway().helper_arrives(5).chain.helper.has_npx = true; f.chat(1).failed_to_browse = Some(at(2)); }
        GatewayMcpNotRunning => _ = f.gateway().mcp(""),
        GatewayMaybeStale | ConversationUncertain => { f.gateway().browser_arrives(5).answers().logs_refusals = false; f.chat(1); }
        GatewayStaleProvider => _ = f.gateway().log(1, Kind::Session { provider: "browserbase".into(), conversation: "chat1".into() }).config_edited(5).chat(1),
        GatewayCodeUpdated => f.gateway().chain.code_changed = Some(at(5)),
        GatewayDifferentEnvironment => { let mut other = healthy(); other.no_browser(); f.gateway().views[0] = View::Own(Box::new(other.chain)); }
        GatewayUnreadable => f.gateway().views[0] = View::Unknown("denied".into()),
        GatewayLeftovers => f.leftovers.push(Leftover { pid: 9, state: State::Orphaned, age: std::time::Duration::ZERO, memory: 1 }),
        GatewayBusy => { f.options.preflight = true; f.gateway().census.processes[0].record.active_agents = Some(2); }

        ConversationHasTools => _ = f.gateway().chat(1),
        ConversationLacksTools => f.gateway().chat(1).pinned_tools = Some(vec!["browser_vault".into()]),
        ConversationFrozen => f.gateway().chat(1).frozen_toolsets = Some(vec!["file".into()]),
        ConversationToolsetOff => { f.gateway().chat(1); f.census.platforms.push("cli".into()); f.chain.tools.as_mut().unwrap().platforms.insert("irc".into(), Platform::default()); }
        ConversationNotFound => f.options.session = Some("none".into()),
        ConversationUnreadable => f.conversations = Err("database disk image is malformed".into()),
    }
}

#[test]
fn each_code_fires_and_each_failure_has_evidence_and_a_remedy() {
    for &code in Code::ALL {
        let mut facts = healthy();
        arrange(code, &mut facts);
        let finding = facts.finding(code).unwrap_or_else(|| panic!("{} does not fire", code.name()));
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
        let mut facts = healthy();
        arrange(code, &mut facts);
        let text =
            format!("{} {:?}", code.page().body, facts.finding(code).and_then(|finding| finding.remedy));
        assert!(!weakening.is_match(&text), "{text}");
    }
}
