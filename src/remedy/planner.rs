//! Makes the actions for one instance. It sees no other, so it cannot name another's unit, file or profile.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::Value;

use crate::facts::{
    ARGS_VARIABLE, BROWSER_VARIABLE, Caller, ContainerManager, DEFAULT_PROFILE, HELPER_NAME, HermesProcess,
    Home, Instance, Lifeline, ServiceManager, Setting, Setup, Source, System, Workload,
};
use crate::report::{Action, Change, Class, ConfigEdit};

const DROP_IN: &str = "zz-hermes-browser.conf";
const ROOT: &str = "root";

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub caller: &'a Caller,
    pub system: &'a System,
    pub instance: &'a Instance,
    pub setup: &'a Setup,
}

impl<'a> Planner<'a> {
    pub fn new(caller: &'a Caller, system: &'a System, instance: &'a Instance) -> Self {
        Self { caller, system, instance, setup: &instance.setup }
    }
}

pub fn by_hand(step: impl Into<String>) -> Action {
    Action { change: Change::ByHand { step: step.into() }, class: Class::Manual, user: None }
}

pub fn chat_command(command: &str) -> Action {
    Action { change: Change::ChatCommand { command: command.to_owned() }, class: Class::Manual, user: None }
}

impl Planner<'_> {
    /// Sets a variable in the `.env` that the process exports.
    pub fn set_variable(self, name: &str, value: impl AsRef<OsStr>, class: Class) -> Action {
        let (file, value) = (text(self.setup.launch_home.dotenv()), text(value.as_ref()));
        self.as_owner(Change::SetVariable { file, name: name.to_owned(), value }, class)
    }

    /// Adds to both spellings of `NO_PROXY`. Programs differ in which they prefer, and Hermes itself sets both.
    pub fn exempt_from_proxy(self, hosts: &str) -> Vec<Action> {
        let settings = &self.setup.settings;
        let written = |name| settings.variable(name).map(|list| settings.as_written(&list).to_owned());
        let extend = |(name, twin)| {
            let list = match (written(name), written(twin)) {
                // A `${NAME}` can stay only in the value that has it.
                (None, Some(list)) if list.contains("${") => return None,
                (Some(list), _) | (None, Some(list)) => format!("{list},{hosts}"),
                (None, None) => hosts.to_owned(),
            };
            Some(self.set_variable(name, list, Class::Unsafe))
        };
        let spellings = [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")];
        let count = if self.system.os.is_same_name("NO_PROXY", "no_proxy") { 1 } else { 2 };
        spellings.into_iter().take(count).filter_map(extend).collect()
    }

    pub fn use_usual_temp_folder(self) -> Action {
        let os = self.system.os;
        self.set_variable(os.temp_variables[0], self.instance.env.place(os.places.temp_folder), Class::Safe)
    }

    /// Links a helper into a folder that Hermes searches whatever its `PATH` is, with `node` if it has none.
    ///
    /// A `PATH` in `.env` would replace that of every Hermes process, or grow with each turn.
    pub fn link_helper(self, helper: &Path, node: Option<&Path>) -> Option<Vec<Action>> {
        if self.setup.generation.has_package_manager || self.system.os.uses_powershell {
            return None;
        }
        let link = |name, target: &Path| {
            let file = text(self.setup.home.path.join("node_modules/.bin").join(name));
            self.as_owner(Change::MakeLink { file, target: text(target) }, Class::Safe)
        };
        let mut links = vec![link(HELPER_NAME, helper)];
        if self.setup.helper.node.is_none() {
            links.extend(node.map(|node| link("node", node)));
        }
        Some(links)
    }

    pub fn edit_config(self, key: &[&str], edit: ConfigEdit, class: Class) -> Action {
        self.edit_file(&self.setup.home.config(), key, edit, class)
    }

    pub fn set_browser_key(self, key: &str, value: impl Into<Value>, class: Class) -> Action {
        self.edit_config(&["browser", key], ConfigEdit::Set(value.into()), class)
    }

    /// Gives a variable or a config key another value, where it is set now.
    pub fn change(self, setting: &Setting, value: &str, class: Class) -> Option<Action> {
        match &setting.source {
            Source::Config { .. } | Source::HelperConfig(_) => {
                self.edit_key(setting, ConfigEdit::Set(value.into()), class)
            }
            Source::Dotenv { overlay: Some(_), .. } => None,
            _ => Some(self.set_variable(&setting.name, value, class)),
        }
    }

    /// Takes a setting out of force. `None` for one that only an administrator or a person can change.
    pub fn remove(self, setting: &Setting) -> Option<Action> {
        let name = setting.name.clone();
        match &setting.source {
            Source::Config { .. } | Source::HelperConfig(_) => {
                self.edit_key(setting, ConfigEdit::Remove, Class::Unsafe)
            }
            Source::Dotenv { overlay: None, .. } => Some(self.as_owner(
                Change::RemoveVariable { file: text(self.setup.home.dotenv()), name },
                Class::Unsafe,
            )),
            // An empty value of this one would still turn Hermes's own switches off.
            Source::Environment if name == ARGS_VARIABLE => {
                let is_callers = self.instance.is_from_shell() && self.instance.env.raw(&name).is_some();
                is_callers.then_some(Action {
                    change: Change::UnsetInShell { name },
                    class: Class::Manual,
                    user: None,
                })
            }
            // `.env` wins over whatever a shell or a service passes on.
            Source::Environment | Source::OtherDotenv => Some(self.set_variable(&name, "", Class::Unsafe)),
            Source::Unit { .. } => self.drop_in(format!("{name}={}", unrestricted(&name))),
            Source::Dotenv { .. } | Source::ServiceFile(_) | Source::Process => None,
        }
    }

    /// Adds a line to a drop-in of the doctor's own, which comes after all others.
    pub fn drop_in(self, line: String) -> Option<Action> {
        let service = self.instance.service.as_ref().filter(|service| service.manager.is_systemd())?;
        let is_user_unit = service.manager == ServiceManager::SystemdUser;
        let units = if is_user_unit {
            service.env.home().join(".config/systemd/user")
        } else {
            "/etc/systemd/system".into()
        };
        let file = text(units.join(format!("{}.d", service.name())).join(DROP_IN));
        let change = Change::WriteDropIn { file, lines: vec![line], is_user_unit };
        Some(if is_user_unit { self.as_owner(change, Class::Unsafe) } else { self.as_root(change) })
    }

    /// The setting with which this generation names a browser.
    pub fn browser_setting(self) -> &'static str {
        if self.setup.generation.configures_browser_in_yaml {
            "browser.executable_path"
        } else {
            BROWSER_VARIABLE
        }
    }

    pub fn name_browser(self, path: &Path) -> Action {
        if self.setup.generation.configures_browser_in_yaml {
            return self.set_browser_key("executable_path", text(path), Class::Safe);
        }
        self.set_variable(BROWSER_VARIABLE, path, Class::Safe)
    }

    /// Keeps the browser's configured switches, and adds `--no-sandbox`.
    pub fn drop_sandbox(self) -> Action {
        self.set_switches(self.switches_with("--no-sandbox"), Class::Unsafe)
    }

    /// Keeps them too, and sets the variable, which stops Hermes from adding that flag.
    pub fn keep_sandbox(self) -> Action {
        self.set_switches(self.switches_with("--disable-dev-shm-usage"), Class::Unsafe)
    }

    pub fn set_switches(self, switches: Vec<String>, class: Class) -> Action {
        if self.setup.generation.configures_browser_in_yaml {
            return self.set_browser_key("chromium_args", switches, class);
        }
        self.set_variable(ARGS_VARIABLE, switches.join(","), class)
    }

    pub(super) fn switches_with(self, switch: &str) -> Vec<String> {
        // The helper splits at commas only, so switches that a space separates arrive as one.
        let configured = self
            .setup
            .switches()
            .map(|setting| self.setup.settings.as_written(&setting).replace(" --", ",--"))
            .unwrap_or_default();
        let others = configured
            .split([',', '\n'])
            .map(str::trim)
            .filter(|other| !["", "--no-sandbox", switch].contains(other));
        others.chain([switch]).map(str::to_owned).collect()
    }

    /// Restarts the gateway, or starts it if none runs. The doctor never restarts the Hermes that ran it.
    pub fn restart(self) -> Action {
        let restart = self.restart_from_outside(self.instance.gateway());
        let is_own_parent = self.instance.gateway().is_some_and(|gateway| gateway.started_doctor);
        Action { class: if is_own_parent { Class::Manual } else { restart.class }, ..restart }
    }

    fn restart_from_outside(self, gateway: Option<&HermesProcess>) -> Action {
        let (home, service) = (&self.setup.launch_home, self.instance.service.as_ref());
        let is_service = gateway.map_or(service.is_some(), |gateway| self.is_service(gateway));
        let is_busy = gateway.is_some_and(|gateway| gateway.work_in_progress() != Workload::Idle);
        let restart = |command| Change::Restart { command, is_service, profile: Some(home.profile.clone()) };
        if let Some(unit) =
            service.filter(|service| is_service && service.manager == ServiceManager::SystemdSystem)
        {
            return self.as_root(restart(words(&["systemctl", "restart", unit.name()])));
        }
        let class = if is_busy { Class::Unsafe } else { Class::Safe };
        if !is_service && gateway.is_some_and(|gateway| self.comes_with_container(gateway)) {
            return self.restart_container(class);
        }
        // On Windows, and where launchd refuses the job, `gateway restart` starts the new gateway apart from the terminal.
        let restart_detaches = self.system.os.uses_powershell
            || service.is_some_and(|service| service.manager == ServiceManager::Launchd);
        let (arguments, class): (&[_], _) = if is_service {
            (&["gateway", "restart"], class)
        } else if gateway.is_some_and(HermesProcess::is_detached) && self.can_detach() {
            (&["gateway", "restart", "--detach"], class)
        } else if restart_detaches {
            (&["gateway", "restart"], Class::Manual)
        } else {
            // Without a service, `gateway restart` may exit and do nothing.
            (&["gateway", "run", "--replace"], Class::Manual)
        };
        self.as_owner(restart(self.hermes_in(home, arguments)), class)
    }

    /// Whether the container starts this process, and may end with it.
    pub fn comes_with_container(self, process: &HermesProcess) -> bool {
        match process.lifeline {
            Lifeline::MainProcess => self.caller.from_host.is_some() || self.system.is_app_container(),
            // Without word from a host, that main process may be a whole development machine's.
            Lifeline::UnderMainProcess => self.caller.from_host.is_some(),
            Lifeline::Apart => false,
        }
    }

    /// Only the host can do it. A unit's name comes from a label, which is no proof, so that is left to a person.
    pub fn restart_container(self, class: Class) -> Action {
        let manager = self.caller.from_host.as_ref().map(|host| &host.container.manager);
        let is_by_engine =
            manager.is_some_and(|manager| !matches!(manager, ContainerManager::Systemd { .. }));
        Action {
            change: Change::RestartContainer,
            class: if is_by_engine { class } else { Class::Manual },
            user: None,
        }
    }

    fn can_detach(self) -> bool {
        self.setup.answers.as_ref().is_ok_and(|answers| answers.can_detach_gateway)
    }

    /// Some terminals pass systemd's variable on to what is started in them, so it counts only with a unit.
    fn is_service(self, gateway: &HermesProcess) -> bool {
        let is_from_systemd = gateway.env.as_ref().is_ok_and(|env| env.get("INVOCATION_ID").is_some());
        match &self.instance.service {
            // On Windows, Hermes restarts any gateway in the background once it has a logon script.
            Some(service) => gateway.is_supervised || service.manager == ServiceManager::WindowsLogon,
            None => gateway.is_supervised && !is_from_systemd,
        }
    }

    pub fn as_owner(self, change: Change, class: Class) -> Action {
        Action { change, class, user: self.other_user() }
    }

    /// The instance's account, if that is not the caller's.
    pub(super) fn other_user(self) -> Option<String> {
        let account = &self.instance.account;
        (account.uid != self.caller.account.uid).then(|| account.name.clone())
    }

    /// For a Hermes of another user. Root becomes that user, and then sees what they see.
    pub fn run_doctor_as_root(self) -> Action {
        let (doctor, home) = (text(&self.caller.own_path), text(&self.setup.home.path));
        let command = words(&[&doctor, "doctor", "--home", &home]);
        Action { class: Class::Manual, ..self.as_root(Change::Inspect { command }) }
    }

    /// Without sudo, it takes a person who knows root's password.
    pub fn as_root(self, change: Change) -> Action {
        let is_all_root = self.caller.account.is_root() && self.instance.account.is_root();
        let is_possible =
            if self.caller.from_host.is_some() { is_all_root } else { self.caller.can_become_root() };
        let class = if is_possible { Class::Unsafe } else { Class::Manual };
        Action { change, class, user: (!is_all_root).then(|| ROOT.to_owned()) }
    }

    pub(super) fn edit_key(self, setting: &Setting, edit: ConfigEdit, class: Class) -> Option<Action> {
        let key: Vec<_> = setting.name.split('.').collect();
        match &setting.source {
            Source::Config { overlay: None, .. } => Some(self.edit_config(&key, edit, class)),
            Source::HelperConfig(file) => {
                Some(self.edit_file(file, key.strip_prefix(&[HELPER_NAME])?, edit, Class::Unsafe))
            }
            _ => None,
        }
    }

    fn edit_file(self, file: &Path, key: &[&str], edit: ConfigEdit, class: Class) -> Action {
        self.as_owner(Change::EditConfig { file: text(file), key: words(key), edit }, class)
    }

    /// `hermes`, with whatever makes it use this install and `home`.
    pub(super) fn hermes_in(self, home: &Home, arguments: &[&str]) -> Vec<String> {
        let callers_home = &self.caller.home;
        let is_other_user = self.instance.account.uid != self.caller.account.uid;
        let mut command = Vec::new();
        if is_other_user || callers_home.root != home.root {
            command.extend(["env".to_owned(), format!("HERMES_HOME={}", home.root.display())]);
        }
        command.push(match &self.instance.command {
            Some(path) if is_other_user || !self.instance.is_on_callers_path => text(path),
            _ => "hermes".into(),
        });
        if home.profile != DEFAULT_PROFILE
            || home.has_active_profile
            || callers_home.profile != DEFAULT_PROFILE
        {
            command.extend(words(&["-p", &home.profile]));
        }
        command.extend(words(arguments));
        command
    }
}

/// The value that switches a directive off.
fn unrestricted(directive: &str) -> &'static str {
    if directive.starts_with("Limit") || directive.ends_with("Max") {
        return "infinity";
    }
    match directive {
        "NoNewPrivileges"
        | "MemoryDenyWriteExecute"
        | "RestrictNamespaces"
        | "ProtectHome"
        | "PrivateTmp" => "no",
        _ => "",
    }
}

pub(super) fn text(path: impl AsRef<OsStr>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

pub fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}
