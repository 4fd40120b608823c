//! All that differs between an instance and a clean Hermes, and the parts of each difference.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::facts::{
    BrowserSource, Exemption, Goal, Instance, List, NO_DEV_SHM, NO_SANDBOX, Os, Override, Program, Setting,
    Settings, Setup, Source, System, UserNamespaces, YamlNode, YamlValue, affects_browsing,
    differing_variables, file_name, is_harmless_variable,
};
use crate::hermes::config::{self, helper_options};
use crate::net::socket;
use crate::sys::files;

/// A longer list is named as a whole.
const MOST_ITEMS: usize = 200;

/// Without these it would be another Hermes, or none. The last are what Windows needs to start a program.
const KEPT_VARIABLES: [&str; 12] = [
    "HOME",
    "PATH",
    "HERMES_HOME",
    "HERMES_MANAGED_DIR",
    "HERMES_RUNTIME_DIR",
    "HERMES_SITE",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
];

/// How likely a difference is to be the cause. This orders the launches, and rules nothing out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    Harmless = 1,
    Ordinary = 2,
    AboutTheBrowser = 50,
    InTheError = 1000,
}

pub struct Suspects<'a> {
    instance: &'a Instance,
    setup: &'a Setup,
    system: &'a System,
    goal: &'a Goal,
    /// The settings of the profile whose `.env` is exported, before Hermes has added to them.
    exported: Settings,
    error: String,
}

impl<'a> Suspects<'a> {
    pub fn new(instance: &'a Instance, system: &'a System, goal: &'a Goal) -> Self {
        let setup = &instance.setup;
        let exported = config::load(&setup.launch_home, &instance.env);
        Self { instance, setup, system, goal, exported, error: goal.error(setup) }
    }

    /// What would make the instance like `working`, which is the same Hermes in another environment.
    pub fn differences_from(&self, working: &Instance) -> Vec<Override> {
        let other = config::load(&working.setup.launch_home, &working.env).env;
        let as_in_other = |name: String| match other.raw(&name) {
            Some(value) => Some(Override::SetVariable { value: Some(value.to_owned()), name }),
            None => self.variable(&name).map(Override::Remove),
        };
        let variables = differing_variables(&self.exported.env, &other).into_iter().filter_map(as_in_other);
        self.likeliest_first(variables.chain(self.restrictions()).collect())
    }

    /// The clean launch. It keeps the user's route, and has what this machine needs for any launch.
    pub fn clean(&self) -> Vec<Override> {
        let mut settings = self.settings();
        settings.retain(|change| !self.is_about_route(change));
        [self.supplies(), self.likeliest_first(settings)].concat()
    }

    /// What to try if the clean launch fails too, in the order of how little each takes from the user.
    pub fn other_launches(&self) -> Vec<Vec<Override>> {
        let clean = self.clean();
        // The clean launch may lack a variable that this machine needs.
        let mut likely = clean.clone();
        likely.retain(|change| change.setting().is_none() || self.likelihood(change) > Likelihood::Ordinary);
        let mut additions = vec![self.surroundings()];
        additions.extend(self.swaps().into_iter().map(|swap| vec![swap]));
        additions.push(self.settings().into_iter().filter(|change| self.is_about_route(change)).collect());

        let additions = additions.into_iter().filter(|more| !more.is_empty());
        let mut launches = vec![likely];
        launches.retain(|likely| likely.iter().any(|change| change.setting().is_some()));
        launches.extend(additions.map(|more| [clean.clone(), more].concat()));
        launches
    }

    /// The smaller changes that `change` is made of. It is empty for one that cannot be opened.
    pub fn parts(&self, change: &Override) -> Vec<Override> {
        match change {
            Override::Remove(setting) => self.parts_of_setting(setting),
            // The copy of a folder can be written, so it would mend one that cannot.
            Override::Hide(folder) if files::is_writable_folder(folder) && !folder.is_symlink() => {
                self.likeliest_first(files::entries(folder).into_iter().map(Override::Hide).collect())
            }
            _ => Vec::new(),
        }
    }

    pub fn likelihood(&self, change: &Override) -> Likelihood {
        let is_quoted = |text: &str| text.len() > 5 && self.error.contains(text);
        let (name, value) = match change {
            Override::Exempt(_) => return Likelihood::InTheError,
            Override::Remove(setting) | Override::Blank(setting) => (&*setting.name, &*setting.value),
            Override::RemoveItem(setting, item) => (&*setting.name, &**item),
            Override::SetVariable { name, .. } => (&**name, ""),
            Override::Hide(path) if is_quoted(&path.to_string_lossy()) => return Likelihood::InTheError,
            Override::Hide(path) if !file_name(path).starts_with('.') => return Likelihood::Harmless,
            _ => return Likelihood::Ordinary,
        };
        let is_restriction = change.setting().is_some_and(|setting| setting.source.is_restriction());
        let is_about_browser = is_restriction
            || affects_browsing(name) && name != "PATH"
            || ["browser.", "agent-browser.", "plugins.", "hooks."]
                .iter()
                .any(|start| name.starts_with(start));
        if is_harmless_variable(name) {
            Likelihood::Harmless
        } else if is_quoted(name) || is_about_browser && is_quoted(value) {
            Likelihood::InTheError
        } else if is_about_browser {
            Likelihood::AboutTheBrowser
        } else {
            Likelihood::Ordinary
        }
    }

    /// The settings that the error quotes.
    pub fn quoted(&self) -> Vec<Setting> {
        let quoted =
            self.clean().into_iter().filter(|change| self.likelihood(change) == Likelihood::InTheError);
        quoted.filter_map(|change| change.setting().cloned()).collect()
    }

    pub fn lacks_sandbox(&self) -> bool {
        self.system.is_root || matches!(self.system.user_namespaces, UserNamespaces::Denied(_))
    }

    fn likeliest_first(&self, mut changes: Vec<Override>) -> Vec<Override> {
        changes.sort_by_cached_key(|change| Reverse(self.likelihood(change)));
        changes
    }

    /// Every setting of the user's own. What an administrator has set is never set aside.
    fn settings(&self) -> Vec<Override> {
        let mut settings = Vec::new();
        add_keys(&self.setup.settings.own.config.root, "", &mut settings);
        settings.retain(|key| !self.is_part_of_goal(&key.name));
        for file in &self.setup.helper_options.files {
            settings.extend(file.options.keys().filter_map(|key| helper_options::setting(file, key)));
        }
        let names = self.exported.env.texts().map(|(name, _)| name).filter(|name| !self.is_kept(name));
        settings.extend(names.filter_map(|name| self.variable(name)));
        let removals = settings.into_iter().map(Override::Remove);
        removals.chain(self.restrictions()).chain(self.spare_path_folders()).collect()
    }

    fn variable(&self, name: &str) -> Option<Setting> {
        let setting = self.exported.variable_even_if_blank(name)?;
        match setting.source {
            Source::Dotenv { overlay: Some(_), .. } => None,
            Source::Dotenv { .. } if self.setup.home.path != self.setup.launch_home.path => {
                Some(Setting { source: Source::OtherDotenv, ..setting })
            }
            _ => Some(setting),
        }
    }

    fn is_kept(&self, name: &str) -> bool {
        let mut set_by_launcher = self.setup.install.iter().flat_map(|install| &install.changes);
        KEPT_VARIABLES.contains(&name) || set_by_launcher.any(|(set, _)| set == name)
    }

    /// Whether the key says what is tried: which toolsets are on, or how the server is started.
    fn is_part_of_goal(&self, key: &str) -> bool {
        match self.goal {
            Goal::Tools => key.starts_with("platform_toolsets"),
            Goal::Server(name) => {
                let in_entry = key.strip_prefix(&format!("mcp_servers.{name}."));
                in_entry.is_some_and(|key| !key.starts_with("env."))
            }
            Goal::Page | Goal::Step(_) => false,
        }
    }

    fn is_about_route(&self, change: &Override) -> bool {
        change.setting().is_some_and(|setting| self.setup.is_route_setting(setting))
    }

    fn restrictions(&self) -> impl Iterator<Item = Override> {
        let mut directives: Vec<_> =
            self.setup.restrictions.rules.iter().rev().map(|(_, rule)| rule).collect();
        directives.dedup();
        directives.into_iter().cloned().map(Override::Remove)
    }

    /// The folders on `PATH` that are not the system's, and hold none of the programs that the route needs.
    fn spare_path_folders(&self) -> Vec<Override> {
        let Some(path) = self.variable("PATH") else { return Vec::new() };
        let helper = &self.setup.helper;
        let commands =
            helper.chosen.iter().chain(&helper.harness).flat_map(Program::command).map(PathBuf::from);
        let programs: Vec<_> = commands.chain(helper.node.clone()).chain(self.browser().cloned()).collect();
        let standard = self.instance.env.places(Os::current().places.standard_folders);
        let is_spare = |folder: &PathBuf| {
            let is_needed = programs.iter().any(|program| program.parent() == Some(folder));
            folder.is_dir() && !is_needed && !standard.contains(folder)
        };
        let spare = self.exported.env.path().into_iter().filter(is_spare);
        spare.map(|folder| Override::RemoveItem(path.clone(), folder.display().to_string())).collect()
    }

    fn browser(&self) -> Option<&PathBuf> {
        self.setup.browser.launched.as_ref().map(|browser| &browser.path)
    }

    fn launches_chromium(&self) -> bool {
        self.setup.route.kind().browser == BrowserSource::Checked && !matches!(self.goal, Goal::Server(_))
    }

    /// What a clean launch needs here. These come first, so that no later change breaks a launch by their lack.
    fn supplies(&self) -> Vec<Override> {
        let mut supplies: Vec<_> = self.exemption().map(Override::Exempt).into_iter().collect();
        if self.launches_chromium() {
            supplies.extend(self.lacks_sandbox().then_some(Override::AddSwitch(NO_SANDBOX)));
            supplies.extend(self.browser_off_path().map(|path| Override::Browser(path.to_owned())));
        }
        supplies
    }

    /// A browser that is found through a variable or the home folder, which a clean launch may lack.
    fn browser_off_path(&self) -> Option<&Path> {
        let browser = self.browser()?;
        let is_on_path = self.exported.env.path().iter().any(|folder| browser.parent() == Some(folder));
        (self.setup.browser.named_by.is_none() && !is_on_path).then_some(browser)
    }

    /// The way round a proxy. It is never tried for a public service.
    fn exemption(&self) -> Option<Exemption> {
        let configured = self.setup.route.backend.address().and_then(|address| address.parse().ok());
        let service = configured.or_else(|| "http://127.0.0.1/".parse().ok())?;
        if !socket::is_private(&service) {
            return None;
        }
        let (variable, _) = socket::proxy_for(&service, &self.setup.settings.env)?;
        let hosts = if socket::is_loopback(&service) { "localhost,127.0.0.1" } else { service.host_str()? };
        Some(Exemption { proxy: self.setup.settings.variable(&variable)?, hosts: hosts.to_owned() })
    }

    /// The folders that a launch uses without any setting.
    fn surroundings(&self) -> Vec<Override> {
        let mut changes = vec![Override::Hide(self.exported.env.home())];
        changes.extend(self.launches_chromium().then_some(Override::AddSwitch(NO_DEV_SHM)));
        changes
    }

    /// Each other browser and helper on the machine. For an MCP server, each switch of its command.
    fn swaps(&self) -> Vec<Override> {
        if let Goal::Server(name) = self.goal {
            let arguments = self.setup.settings.key(&["mcp_servers", name, "args"]);
            let mut switches = arguments.map(|setting| self.parts_of_setting(&setting)).unwrap_or_default();
            switches
                .retain(|change| matches!(change, Override::RemoveItem(_, item) if item.starts_with("--")));
            return switches;
        }
        let mut swaps = Vec::new();
        if self.launches_chromium() {
            swaps.extend(self.setup.browser.spares.iter().cloned().map(Override::Browser));
        }
        if self.setup.route.needs_helper() && !self.setup.generation.has_package_manager {
            let sound = self.setup.helper.others.iter().filter(|helper| helper.fault.is_none());
            swaps.extend(sound.map(|helper| Override::Helper(helper.path.clone())));
        }
        swaps
    }

    fn parts_of_setting(&self, setting: &Setting) -> Vec<Override> {
        let items = self.items(setting);
        let is_list = items.len() > 1 || self.setup.list_in_file(setting).is_some();
        if is_list && items.len() <= MOST_ITEMS {
            let parts = items.into_iter().map(|item| Override::RemoveItem(setting.clone(), item));
            return self.likeliest_first(parts.collect());
        }
        let is_inherited = !setting.source.has_keys() && self.instance.env.raw(&setting.name).is_some();
        if is_inherited { vec![Override::Blank(setting.clone())] } else { Vec::new() }
    }

    /// A text that could be a secret is never cut into items, because an item is named in the report.
    fn items(&self, setting: &Setting) -> Vec<String> {
        match self.setup.list_in_file(setting) {
            Some(list) => list.items(),
            None if setting.can_be_shown() => List::in_text(&setting.name, &setting.value).items(),
            None => Vec::new(),
        }
    }
}

/// Adds each key of `section` that is not itself a mapping with keys.
fn add_keys(section: &YamlNode, prefix: &str, keys: &mut Vec<Setting>) {
    for (key, node) in section.entries() {
        let name = format!("{prefix}{key}");
        if node.entries().is_empty() {
            let value = match &node.value {
                YamlValue::List(items) if !items.is_empty() => node.texts().join(","),
                YamlValue::Text(text) if !text.is_empty() => text.clone(),
                _ => node.to_json().to_string(),
            };
            keys.push(Setting { name, value, source: Source::Config { overlay: None, line: node.line } });
        } else {
            add_keys(node, &format!("{name}."), keys);
        }
    }
}
