//! A machine on which everything works.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::tz::TimeZone;

use super::instances::Machine;
use super::machine::{at, program};
use crate::facts::{
    Account, Answers, Browser, BrowserAnswer, CLASSIC, Caller, Env, HelperAnswer, History, Logs, Options,
    PackageManager, PageLoad, Platform, Program, RecordedGateway, RouteAnswer, Settings, SettingsLayer,
    Setup, System, Target, Tools,
};
use crate::facts::{Install, LINUX};
use crate::hermes::home;

fn healthy_answers() -> Answers {
    Answers {
        version: Some("0.19.0".into()),
        generation: CLASSIC.name.into(),
        missing_names: Vec::new(),
        sections: vec!["browser".into(), "bot_desktop".into()],
        has_known_caches: true,
        kept_settings: BTreeMap::new(),
        reads_browser_keys: false,
        can_install_browser: true,
        can_detach_gateway: false,
        has_harness: true,
        exec_mode: false,
        placement: None,
        watched_route: None,
        source: "/venv/lib".into(),
        env: BTreeMap::new(),
        helper_home: None,
        config_parses: None,
        ignored_keys: Vec::new(),
        logs_failed_checks: true,
        can_drop_sandbox: true,
        providers: Vec::new(),
        outdated: BTreeMap::new(),
        route: Ok(RouteAnswer::default()),
        helper: Ok(HelperAnswer::default()),
        browser: Ok(BrowserAnswer::default()),
    }
}

fn healthy_setup(target: &Target) -> Setup {
    let settings = Settings::from_layers(SettingsLayer::default(), SettingsLayer::default(), &target.env);
    let on = Platform { tools: vec!["browser_navigate".into()], on: true, ..Platform::default() };
    let install = Install {
        command: "/usr/bin/hermes".into(),
        python: "/venv/bin/python".into(),
        ..Install::default()
    };
    let mut setup = Setup::new(target.home.clone(), Ok(install), settings);
    setup.answers = Ok(healthy_answers());
    setup.route.is_observed = true;
    setup.tools = Ok(Tools {
        platforms: [("cli".into(), on.clone()), ("irc".into(), on)].into(),
        builtin_toolsets: vec!["browser".into(), "file".into()],
        registered: vec!["browser_navigate".into()],
        denying_browser: vec!["browser".into()],
        ..Tools::default()
    });
    setup.helper.chosen = Some(Program::Installed(program("/usr/bin/agent-browser", "agent-browser 0.26.0")));
    setup.browser = Browser {
        hermes_finds: true,
        launched: Some(program("/usr/bin/chromium", "Chromium 156.0")),
        ..Browser::default()
    };
    setup.launch.page_load = Some(Ok(PageLoad {
        command_line: vec!["chromium".into()],
        ..PageLoad::new(Ok(()), Duration::from_secs(1))
    }));
    setup
}

fn target() -> Target {
    let env = Env::from_iter([("HOME", "/home/ada"), ("PATH", "/usr/bin")]);
    let account = Account { uid: 1000, gid: 1000, name: "ada".into(), home: "/home/ada".into() };
    let home = home::resolve(&env, None);
    let caller = Caller {
        account: account.clone(),
        started_as_root: false,
        has_sudo: true,
        home: home.clone(),
        hermes: Some("/usr/bin/hermes".into()),
        helper: None,
        node: None,
        browser: None,
        own_path: "/usr/bin/hermes-browser".into(),
        is_doctor_on_path: true,
        from_host: None,
    };
    Target { account, env, home, home_owner: Some(1000), other_commands: Vec::new(), caller }
}

pub fn healthy() -> Machine {
    let target = target();
    let logs =
        Logs { begins: Some(TimeZone::UTC.to_datetime(at(-60))), shows_turns: true, ..Logs::default() };
    Machine {
        options: Options::default(),
        now: at(30),
        system: System { os: &LINUX, packages: PackageManager::Debian, ..System::default() },
        setup: healthy_setup(&target),
        target,
        service: None,
        processes: Vec::new(),
        gateway_record: RecordedGateway::default(),
        histories: [("default".into(), History { logs, ..History::default() })].into(),
        leftovers: Vec::new(),
        daemons: Vec::new(),
        skill_tools: Vec::new(),
        no_entry: None,
    }
}
