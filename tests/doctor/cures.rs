//! Each remedy cures its finding on a real Hermes. A code without such a case must say why.
//!
//! The commands of all codes, these others too, also run against stand-ins in `src/diagnose/tests/remedies.rs`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use hermes_browser::report::Code::{self, *};
use serde_json::{Value, json};

use crate::support::http::closed_port;
use crate::support::{Machine, helper, repository, tool};

/// Breaks a healthy machine, types the finding's commands, and checks that the finding is gone.
fn assert_cured(code: Code, flags: &[&str], arrange: fn(&mut Machine)) {
    let mut machine = Machine::healthy();
    arrange(&mut machine);
    let find = || {
        machine
            .doctor(flags)
            .findings()
            .find(|finding| finding["code"] == code.name() && finding["remedy"].is_object())
            .cloned()
    };
    machine.apply(&find().unwrap_or_else(|| panic!("{:#}", machine.doctor(flags).report["links"])));
    assert_eq!(find(), None);
    assert_eq!(machine.doctor(flags).code, 0);
}

macro_rules! cures {
    ($($name:ident: $code:ident, $flags:expr, $arrange:expr;)+) => {
        const CURED_HERE: &[Code] = &[$($code),+];
        $(#[test]
        #[ignore = "needs the tools that scripts/test installs"]
        fn $name() {
            assert_cured($code, $flags, $arrange);
        })+
    };
}

const QUICK: &[&str] = &["--quick"];
const FULL: &[&str] = &[];

fn config(machine: &mut Machine, sections: Value) {
    machine.configure(sections);
}

fn dotenv(machine: &Machine, text: &str) {
    machine.write(".hermes/.env", text);
}

/// The only route is an MCP server of this name, with `more` in its entry.
fn server(machine: &mut Machine, name: &str, more: Value) {
    let mut entry = json!({"command": tool("node_modules/node/bin/node"), "args": [repository("tests/standins/ego-browser.mjs")]});
    let Value::Object(more) = more else { panic!("an entry is an object") };
    entry.as_object_mut().unwrap().extend(more);
    config(machine, json!({"mcp_servers": {name: entry}, "platform_toolsets": {"cli": [name]}}));
}

fn without_mode(path: std::path::PathBuf) {
    fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
}

/// Names a browser whose file holds these bytes, beside the sound one.
fn named_browser(machine: &mut Machine, bytes: &[u8]) {
    let path = machine.write("other/chrome", bytes);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", path.display());
}

/// Stands in for npm, which cannot download here. It installs the real helper under `--prefix`.
fn with_npm(machine: &Machine) {
    let install = format!(
        r#"while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2/bin"; ln -sf {} "$2/bin/agent-browser""#,
        helper("agent-browser").display()
    );
    machine.script("bin/npm", &install);
    fs::remove_file(machine.path("bin/agent-browser")).unwrap();
}

cures! {
    no_helper: HelperNeedsDownload, QUICK, |m| {
        with_npm(m);
        m.link("bin/npx", which::which("npx").unwrap());
        m.link("bin/node", tool("node_modules/node/bin/node"));
    };
    damaged_helper: HelperDamaged, QUICK, |m| {
        with_npm(m);
        m.script("old", "exit 9");
        m.link(".hermes/node/bin/agent-browser", m.path("old"));
    };
    helper_that_is_gone: HelperDanglingLink, QUICK, |m| {
        with_npm(m);
        m.link(".hermes/node/bin/agent-browser", m.path("gone"));
    };
    deny_list: BackendToolsetDenied, QUICK, |m| config(m, json!({"agent": {"disabled_toolsets": ["web", "browser"]}}));
    toolset_list: BackendToolsetOff, QUICK, |m| config(m, json!({"platform_toolsets": {"cli": ["file"]}}));
    misspelt_provider: BackendProviderUnknown, QUICK, |m| config(m, json!({"browser": {"cloud_provider": "locl"}}));
    provider_without_key: BackendNoCredentials, QUICK, |m| config(m, json!({"browser": {"cloud_provider": "firecrawl"}}));
    dialog_policy: BackendDialogsAutoAccepted, QUICK, |m| config(m, json!({"browser": {"dialog_policy": "auto_accept"}}));
    browser_under_an_unread_key: BackendIgnoredKey, QUICK, |m| {
        let browser = m.script("other/chrome", "echo Chromium 150.0.1.2");
        config(m, json!({"browser": {"executable_path": browser}}));
    };
    mcp_filter: BackendMcpFilter, QUICK, |m| server(m, "ego", json!({"tools": {"exclude": ["navigate"]}}));
    mcp_value: BackendMcpEnvNotText, QUICK, |m| server(m, "ego", json!({"env": {"EGO_LINUX_HEADLESS": true}}));
    mcp_name: BackendMcpNameClash, QUICK, |m| server(m, "browser", json!({}));
    slow_mcp_server: BackendMcpStartsLate, QUICK, |m| {
        let command = m.script("slow", &format!("sleep 8; exec {} \"$@\"", tool("node_modules/node/bin/node").display()));
        server(m, "ego", json!({"command": command}));
    };
    helper_off_path: HelperNeedsDownload, QUICK, |m| {
        m.link("bin/npx", which::which("npx").unwrap());
        m.link("bin/node", tool("node_modules/node/bin/node"));
        fs::remove_file(m.path("bin/agent-browser")).unwrap();
        m.link(".npm-global/bin/agent-browser", helper("agent-browser"));
    };
    helper_mode: HelperNotExecutable, QUICK, |m| without_mode(m.write("bin/agent-browser", fs::read(helper("agent-browser")).unwrap()));
    browser_mode: BrowserCannotRun, QUICK, |m| {
        let browser = m.path("browser");
        fs::rename(m.path("bin/google-chrome"), &browser).unwrap();
        m.set("AGENT_BROWSER_EXECUTABLE_PATH", browser.display());
        without_mode(browser);
    };
    empty_browser: BrowserIncomplete, QUICK, |m| named_browser(m, b"");
    foreign_browser: BrowserWrongCpu, QUICK, |m| {
        let mut program = fs::read("/bin/true").unwrap();
        program[18] = 2;
        named_browser(m, &program);
    };
    no_lightpanda: BrowserMissing, QUICK, |m| config(m, json!({"browser": {"engine": "lightpanda"}}));
    headed: LaunchNoDisplay, FULL, |m| _ = m.write(".agent-browser/config.json", r#"{"headed": true, "debug": false}"#);
    comma_in_a_switch: LaunchBadSetting, FULL, |m| dotenv(m, "AGENT_BROWSER_ARGS=--no-sandbox,--window-size=800,600,--window-position=1,2");
    unusable_temp_folder: LaunchTempFolder, FULL, |m| dotenv(m, "TMPDIR=/dev/null/tmp");
    profile_lock: LaunchProfileLocked, FULL, |m| {
        m.link("profile/SingletonLock", "another-host-7");
        dotenv(m, &format!("AGENT_BROWSER_PROFILE={}", m.path("profile").display()));
    };
    dead_cdp_address: LaunchCdpClosed, QUICK, |m| config(m, json!({"browser": {"cdp_url": format!("http://127.0.0.1:{}", closed_port())}}));
    dead_camofox: LaunchCamofoxUnreachable, QUICK, |m| {
        dotenv(m, &format!("CAMOFOX_URL=http://127.0.0.1:{}", closed_port()));
        config(m, json!({"browser": {"cloud_provider": "camofox"}}));
    };
}

const WITHOUT_A_CASE_HERE: [(&str, &[Code]); 8] = [
    (
        "another test applies it, in accounts.rs, local.rs, causes.rs, gateway.rs, generations.rs or systemd.rs",
        &[
            BackendPlacementRefused,
            BrowserUnreadable,
            BackendEnvLineSkipped,
            BackendHomeUnwritable,
            BrowserBadOverride,
            BrowserUnseenByHermes,
            LaunchSocketPath,
            LaunchProxyDead,
            LaunchUrlBlocked,
            LaunchServiceHardening,
            GatewayRestricted,
            GatewayDifferentEnvironment,
            GatewayStaleBrowserCheck,
            GatewayRestart,
        ],
    ),
    (
        "it needs a server or a second browser, and is applied in tasks.rs or vendors.rs",
        &[LaunchStaleDaemon, LaunchProxyUnsupported, LaunchProxyInTheWay, LaunchUrlDialog, LaunchDialogHangs],
    ),
    (
        "it is the same restart as that of gateway.stale-browser-check",
        &[
            GatewayStaleToolList,
            GatewayStaleHelper,
            GatewayStaleEnvironment,
            GatewayCallsFail,
            GatewayMcpNotRunning,
            GatewayMaybeStale,
            GatewayStaleProvider,
            GatewayStaleSettings,
            GatewayCodeUpdated,
            GatewayProfileBroken,
            GatewayNotRunning,
        ],
    ),
    (
        "it downloads or installs, and the tests have no network",
        &[
            BackendHermesMissing,
            BackendHermesBroken,
            BackendNewerHermes,
            BackendSlowChecks,
            BackendMcpSdkMissing,
            HelperNoInterpreter,
            HelperNoLoader,
            HelperFetchFailed,
            HelperMissing,
            HelperOutdated,
            HelperNodeTooOld,
            BrowserMissingLibrary,
            BrowserOutdated,
            BrowserNeedsDownload,
            BrowserConfined,
            LaunchUrlNoFont,
            LaunchFarClick,
        ],
    ),
    (
        "it needs a machine without a sandbox or without a system browser, a Mac, or a Hermes that is not on PyPI",
        &[
            BrowserUnseenByHelper,
            HostRoot,
            HostContainer,
            HostApparmorUserns,
            HostUserNamespaces,
            HostSandboxDropped,
            LaunchNoSandbox,
            LaunchBypassSuppressed,
            LaunchSetuidHelper,
            BackendExecNeedsTerminal,
            BrowserQuarantined,
            LaunchRealProfile,
        ],
    ),
    (
        "it is a chat message, or a change to a server, an account or a disk that is not Hermes's",
        &[
            ConversationLacksTools,
            ConversationFrozen,
            ConversationUncertain,
            ConversationToolsetOff,
            ConversationLastCallFailed,
            ConversationPageLost,
            BackendCloudKeyRefused,
            BackendCloudUnpaid,
            BackendCloudRateLimited,
            BackendCloudUnreachable,
            BackendConfigUnreadable,
            LaunchPathUnusable,
            LaunchResources,
            LaunchUrlDns,
            LaunchUrlTls,
            LaunchUrlStatus,
            LaunchUrlLogin,
            LaunchUrlFailed,
            LaunchUrlDownload,
            LaunchUrlSlow,
            LaunchUrlCovered,
            LaunchUrlEmpty,
            LaunchUrlLate,
            LaunchUrlUnread,
            LaunchVision,
            LaunchCdpTls,
            LaunchCdpSilent,
            LaunchCdpNotDevtools,
            LaunchCdpAdvertised,
            LaunchCdpRefused,
            LaunchCdpTabFrozen,
            LaunchCamofoxKey,
            LaunchCamofoxNoBrowser,
            LaunchSessionUnreleased,
            LaunchHumanHasControl,
            GatewayLeftovers,
            GatewayBusy,
        ],
    ),
    (
        "only a person knows what was meant",
        &[
            BackendProfileMissing,
            BackendServiceBroken,
            BackendConfigInvalid,
            BackendDuplicateKey,
            BackendBadValue,
            BackendSkillTools,
            BackendToolsetUnknown,
            BackendToolsetShape,
            BackendTwoStacks,
            BackendJobLacksBrowser,
            BackendMcpUnresolved,
            BackendMcpEnvStripped,
            BackendMcpOutputFolder,
            BackendMcpRawTools,
            LaunchBlockedByHook,
            LaunchEngineArguments,
            LaunchEngineFallback,
            LaunchCdpAddress,
            LaunchCdpProxy,
            GatewayServiceDown,
        ],
    ),
    (
        "the cause is not known, so it says how to find out more",
        &[
            BackendHermesUnasked,
            BackendRestartEnvironment,
            BackendToolsWithheld,
            HelperUnchecked,
            HelperMcpFailed,
            BrowserUnchecked,
            LaunchNotTried,
            LaunchNotPaid,
            LaunchInSandbox,
            LaunchTimedOut,
            LaunchFailed,
            LaunchUrlLoaded,
            LaunchWorkflowDrill,
            LaunchDialogDrill,
            LaunchSupervisorDrill,
            GatewayUnreadable,
            ConversationTaskFailed,
            ConversationNotFound,
            ConversationUnreadable,
        ],
    ),
];

#[test]
fn every_code_with_a_remedy_has_a_case_or_a_reason() {
    let has_reason = |code: &Code| WITHOUT_A_CASE_HERE.iter().any(|(_, codes)| codes.contains(code));
    let with_remedy = Code::ALL.iter().filter(|code| code.page().remedy().is_some());
    let unexplained: Vec<_> =
        with_remedy.filter(|code| CURED_HERE.contains(code) == has_reason(code)).collect();
    assert!(unexplained.is_empty(), "{unexplained:?}");
}
