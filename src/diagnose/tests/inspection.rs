//! What is blamed, and what is only suspected, of all that the system reports.

use serde_json::{Value, json};

use super::healthy;
use super::instances::Machine;
use crate::diagnose::to_inspect;
use crate::facts::{
    Component, Conclusion, Damage, DamagedFile, DesktopProxy, FileReport, Package, PartsAlone, Policy,
    Remainder, StepError,
};
use crate::report::{Code, Status};

impl Machine {
    /// The launch fails with `error`, no setting is the cause, and the browser does like this by itself.
    pub(super) fn fails_anyway(&mut self, error: &str, browser: Result<(), String>) -> &mut Self {
        let alone = PartsAlone { browser: Some(browser), helper: None };
        self.searched(Conclusion::NotFound(Remainder { alone, ..Remainder::default() }));
        self.page_load().loaded = Err(StepError::Failed(error.into()));
        self
    }

    pub(super) fn damaged(&mut self, component: Component, path: &str, package: Package) -> &mut Self {
        let file =
            DamagedFile { component, path: path.into(), damage: Damage::CutShort, package: Some(package) };
        self.setup.inspection.files.get_or_insert_with(FileReport::default).damaged.push(file);
        self
    }

    pub(super) fn policy(&mut self, name: &str, value: Value) -> &mut Self {
        let file = "/etc/chromium/policies/managed/a.json".into();
        self.setup.inspection.policies.push(Policy { file, name: name.into(), value });
        self
    }
}

fn system(name: &str) -> Package {
    Package::System(name.into())
}

#[test]
fn a_healthy_machine_is_not_inspected() {
    let mut machine = healthy();
    assert!(to_inspect(&machine.facts()).is_empty());
    assert_eq!(to_inspect(&machine.fails_anyway("no", Ok(())).facts()), [0]);
}

#[test]
fn damage_is_blamed_only_if_the_error_quotes_it_or_its_program_fails_alone() {
    let summary = |error: &str, alone: Result<(), String>| {
        let mut machine = healthy();
        machine.fails_anyway(error, alone).damaged(Component::Browser, "/c/resources.pak", system("a"));
        machine.damaged(Component::Browser, "/lib/libdrm.so.2.4", system("b")).report().summary
    };
    assert!(summary("no", Err("crash".into())).contains("damaged: /c/resources.pak is cut short"));
    assert!(summary("libdrm.so.2 is bad", Ok(())).contains("damaged: /lib/libdrm.so.2.4"));
    assert!(!summary("no", Ok(())).contains("damaged"));
}

#[test]
fn a_python_package_is_installed_again_in_its_own_version() {
    let package =
        Package::Python { name: "idna".into(), version: "3.1".into(), python: Some("/v/python".into()) };
    let mut machine = healthy();
    machine.fails_anyway("No module named 'idna'", Ok(())).damaged(Component::Hermes, "/v/lib/idna", package);
    let remedy = machine.finding(Code::BackendHermesBroken).unwrap().remedy.unwrap();
    let command = remedy.actions[0].change.command().unwrap().join(" ");
    assert_eq!(command, "/v/python -m pip install --force-reinstall --no-deps idna==3.1");
}

#[test]
fn a_policy_is_named_where_the_browser_points_to_it_and_is_else_a_suspect() {
    let machine = |error: &str| {
        let mut machine = healthy();
        machine.fails_anyway(error, Err(error.into())).policy("URLBlocklist", json!(["plum.example"]));
        machine.policy("RemoteDebuggingAllowed", json!(false)).policy("BrowserSignin", json!(2));
        machine
    };
    let cases = [
        (
            "DevTools remote debugging is disallowed by the system admin.",
            "the policy RemoteDebuggingAllowed,",
        ),
        ("net::ERR_BLOCKED_BY_ADMINISTRATOR", "the policy URLBlocklist,"),
    ];
    for (error, expected) in cases {
        let finding = machine(error).finding(Code::LaunchBrowserPolicy).unwrap();
        assert!(
            finding.summary.contains(expected) && !format!("{finding:?}").contains("plum"),
            "{finding:?}"
        );
    }
    let unexplained = machine("no").finding(Code::LaunchFailed).unwrap();
    assert!(unexplained.evidence.iter().any(|evidence| evidence.detail == "BrowserSignin: 2"));
}

#[test]
fn a_policy_that_keeps_the_test_page_out_fails_only_if_it_allows_no_site() {
    let mut machine = healthy();
    machine.page_load().loaded = Err(StepError::Unsupported("net::ERR_BLOCKED_BY_ADMINISTRATOR".into()));
    let status = |machine: &Machine| machine.finding(Code::LaunchBrowserPolicy).unwrap().status;
    assert_eq!(status(machine.policy("URLBlocklist", json!(["*"]))), Status::Fail);
    assert_eq!(status(machine.policy("URLAllowlist", json!(["shop.example"]))), Status::Unknown);
}

#[test]
fn the_desktop_proxy_fails_only_if_it_is_dead_and_a_page_failed() {
    let status = |answer: Result<(), StepError>, error: Option<&str>| {
        let mut machine = healthy();
        machine.setup.settings.env.set("XDG_CURRENT_DESKTOP", "GNOME");
        let (source, address) = ("gsettings".into(), "http://127.0.0.1:1".into());
        machine.setup.inspection.desktop_proxy = Some(DesktopProxy { source, address, answer: Some(answer) });
        machine.call(5, error).finding(Code::LaunchProxyDead).map(|finding| finding.status)
    };
    let (dead, error) = (Err(StepError::Failed("refused".into())), Some("net::ERR_PROXY_CONNECTION_FAILED"));
    assert_eq!(status(dead.clone(), error), Some(Status::Fail));
    assert_eq!(status(dead, None), Some(Status::Warn));
    assert_eq!(status(Ok(()), error), None);
}

#[test]
fn a_setting_that_is_never_read_is_named_only_beside_a_fault_that_it_could_prevent() {
    let cases = [
        ("", "CHROME_CDP_URL=http://h:1", Some("CHROME_CDP_URL")),
        ("", "BROWSER_CPD_ULR=http://h:1", Some("BROWSER_CPD_ULR")),
        ("", "PUPPETEER_EXECUTABLE_PATH=/opt/chrome", Some("PUPPETEER_EXECUTABLE_PATH")),
        ("cdp_url: ws://h:1", "", Some("cdp_url")),
        ("bot_desktop: {browser: {cdp_url: 'ws://h:1'}}", "", Some("bot_desktop.browser.cdp_url")),
        ("proxy: http://h:1", "BU_CDP_URL=http://h:1\nDATABASE_URL=http://h:1", None),
    ];
    for (config, dotenv, expected) in cases {
        let mut machine = healthy();
        assert!(!format!("{:?}", machine.files(config, dotenv).report()).contains("looks meant"));
        machine.no_browser();
        assert_eq!(machine.finding(Code::BrowserMissing).unwrap().subject.key.as_deref(), expected);
    }
}
