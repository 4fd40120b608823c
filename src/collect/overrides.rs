//! Makes the copy of an instance that has some overrides. They are in its variables and files before it starts.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value};

use crate::facts::{
    ARGS_VARIABLE, BROWSER_VARIABLE, DotenvEntry, EditedFiles, Env, HELPER_NAME, Home, Instance, List, Os,
    Override, Restrictions, Setting, Setup, Source,
};
use crate::hermes::config;
use crate::sys::workspace::Workspace;
use crate::sys::{files, os};

pub fn apply(instance: &Instance, overrides: &[Override], workspace: &Workspace) -> io::Result<Instance> {
    let mut draft = Draft::of(instance);
    // What is added must not be taken away again with the setting that holds it.
    let (removals, others): (Vec<_>, Vec<_>) =
        overrides.iter().partition(|change| change.setting().is_some());
    for change in removals.into_iter().chain(others) {
        draft.apply(change, workspace)?;
    }
    if !draft.hidden.is_empty() {
        let home = workspace.folder()?;
        link_all_but(&draft.hidden, &draft.env.home(), &home)?;
        draft.set(Os::current().home_variable, Some(&home.to_string_lossy()));
    }
    Ok(draft.finish())
}

/// An instance's settings while they are changed. A file is here only once it has changed.
struct Draft<'a> {
    instance: &'a Instance,
    env: Env,
    /// The entries of the `.env` that the process exports.
    dotenv: Vec<DotenvEntry>,
    original_dotenv: Vec<DotenvEntry>,
    configs: BTreeMap<PathBuf, Value>,
    files: EditedFiles,
    restrictions: Restrictions,
    hidden: Vec<PathBuf>,
}

impl<'a> Draft<'a> {
    fn of(instance: &'a Instance) -> Self {
        let dotenv = config::load(&instance.setup.launch_home, &instance.env).own.dotenv.entries;
        Self {
            instance,
            env: instance.env.clone(),
            original_dotenv: dotenv.clone(),
            dotenv,
            configs: BTreeMap::new(),
            files: instance.home().edited.clone(),
            restrictions: instance.setup.restrictions.clone(),
            hidden: Vec::new(),
        }
    }

    fn apply(&mut self, change: &Override, workspace: &Workspace) -> io::Result<()> {
        match change {
            Override::Remove(setting) => self.remove(setting),
            Override::RemoveItem(setting, item) => self.remove_item(setting, item),
            Override::Blank(setting) => self.set_in_dotenv(&setting.name, ""),
            Override::SetVariable { name, value } => self.set(name, value.as_deref()),
            Override::Exempt(exemption) => {
                self.append("NO_PROXY", &exemption.hosts);
                self.append("no_proxy", &exemption.hosts);
            }
            Override::AddSwitch(switch) => self.add_switch(switch),
            Override::Hide(path) => self.hidden.push(path.clone()),
            Override::Browser(path) => self.set_option("executable_path", BROWSER_VARIABLE, path),
            Override::ScratchProfile => {
                self.set_option("user_data_dir", "AGENT_BROWSER_PROFILE", &workspace.folder()?);
            }
            Override::Helper(path) => self.put_first_on_path(path, &workspace.folder()?)?,
            Override::Files(files) => self.files.extend(files.clone()),
        }
        Ok(())
    }

    fn remove(&mut self, setting: &Setting) {
        match &setting.source {
            Source::Unit { .. } | Source::Process => self.restrictions = self.restrictions.without(setting),
            Source::Config { .. } | Source::HelperConfig(_) => {
                if let Some((section, key)) = self.section_of(setting) {
                    section.shift_remove(&key);
                }
            }
            _ => self.set(&setting.name, None),
        }
    }

    /// A text whose last item goes is not set any more. An empty one would mean something else.
    fn remove_item(&mut self, setting: &Setting, item: &str) {
        if !setting.source.has_keys() {
            let kept =
                List::in_text(&setting.name, &self.value(&setting.name).unwrap_or_default()).without(item);
            match (kept.pieces.is_empty(), &setting.source) {
                (true, _) => self.set(&setting.name, None),
                (false, Source::Environment) => self.env.set(&setting.name, kept.text()),
                (false, _) => self.set_in_dotenv(&setting.name, &kept.text()),
            }
            return;
        }
        let Some((section, key)) = self.section_of(setting) else { return };
        section[&key] = match &section[&key] {
            Value::String(text) => List::in_text(&key, text).without(item).text().into(),
            Value::Array(items) => List::of(items.iter().map(scalar_text)).without(item).pieces.into(),
            other => other.clone(),
        };
    }

    fn value(&self, name: &str) -> Option<String> {
        let in_file =
            self.dotenv.iter().rfind(|entry| entry.name == name).and_then(|entry| entry.value.clone());
        in_file.or_else(|| self.env.raw(name).map(str::to_owned))
    }

    /// The process starts with this value, and `.env` leaves it alone.
    fn set(&mut self, name: &str, value: Option<&str>) {
        self.dotenv.retain(|entry| !Os::current().is_same_name(&entry.name, name));
        match value {
            Some(value) => self.env.set(name, value),
            None => self.env.remove(name),
        }
    }

    fn set_in_dotenv(&mut self, name: &str, value: &str) {
        self.dotenv.retain(|entry| !Os::current().is_same_name(&entry.name, name));
        self.dotenv.push(DotenvEntry { name: name.to_owned(), value: Some(value.to_owned()), line: 0 });
    }

    fn append(&mut self, name: &str, item: &str) {
        let list = self.value(name).filter(|list| !list.is_empty());
        self.set_in_dotenv(name, &list.map_or_else(|| item.to_owned(), |list| format!("{list},{item}")));
    }

    fn add_switch(&mut self, switch: &str) {
        let setup = &self.instance.setup;
        if setup.generation.configures_browser_in_yaml {
            let switches = self.browser_key("chromium_args");
            let mut list = match &*switches {
                Value::Array(items) => List::of(items.iter().map(scalar_text)),
                other => List::in_text("chromium_args", other.as_str().unwrap_or_default()),
            };
            list.pieces.push(switch.to_owned());
            *switches = list.pieces.into();
            return;
        }
        // The variable replaces the switches in the helper's config files, so it starts from those.
        if self.value(ARGS_VARIABLE).is_none() {
            let in_files = self.switches_in_helper_files().unwrap_or_default();
            self.set_in_dotenv(ARGS_VARIABLE, &in_files);
        }
        self.append(ARGS_VARIABLE, switch);
    }

    /// This only reads. A file that was written again would lose its faults, such as broken JSON.
    fn switches_in_helper_files(&self) -> Option<String> {
        self.instance.setup.helper_options.files.iter().rev().find_map(|file| {
            let switches = match self.configs.get(&file.path) {
                Some(changed) => changed.get("args"),
                None => file.options.get("args"),
            };
            Some(switches?.as_str()?.to_owned())
        })
    }

    /// Sets a path with `browser.KEY` or with the variable, whichever this generation reads.
    fn set_option(&mut self, key: &str, variable: &str, path: &Path) {
        let path = path.to_string_lossy();
        if self.instance.setup.generation.configures_browser_in_yaml {
            *self.browser_key(key) = path.into();
        } else {
            self.set(variable, Some(&path));
        }
    }

    fn put_first_on_path(&mut self, helper: &Path, folder: &Path) -> io::Result<()> {
        os::link_file(helper, &folder.join(HELPER_NAME))?;
        let rest = self.value("PATH").unwrap_or_default();
        self.set_in_dotenv("PATH", &format!("{}{}{rest}", folder.display(), Os::current().path_separator));
        Ok(())
    }

    fn config(&mut self, path: &Path) -> &mut Value {
        let setup = &self.instance.setup;
        self.configs.entry(path.to_owned()).or_insert_with(|| {
            match setup.helper_options.files.iter().find(|file| file.path == path) {
                Some(file) => file.options.clone().into(),
                None => setup.settings.own.config.root.to_json(),
            }
        })
    }

    fn browser_key(&mut self, key: &str) -> &mut Value {
        let browser = &mut self.config(&self.instance.home().config())["browser"];
        if !browser.is_object() {
            *browser = Value::Null;
        }
        &mut browser[key]
    }

    /// The mapping that holds the setting, and its key there.
    fn section_of(&mut self, setting: &Setting) -> Option<(&mut Map<String, Value>, String)> {
        match &setting.source {
            Source::HelperConfig(file) => find_key(self.config(file), setting.name.split_once('.')?.1),
            _ => find_key(self.config(&self.instance.home().config()), &setting.name),
        }
    }

    fn finish(mut self) -> Instance {
        let setup = &self.instance.setup;
        // JSON is YAML too.
        self.files
            .extend(self.configs.into_iter().map(|(path, config)| (path, config.to_string().into_bytes())));
        if self.dotenv != self.original_dotenv {
            self.files.insert(setup.launch_home.dotenv(), dotenv_text(&self.dotenv).into_bytes());
        }
        let edited = |home: &Home| Home { edited: self.files.clone(), ..home.clone() };
        let home = edited(&setup.home);
        let settings = config::load(&home, &self.env);
        let setup = Setup {
            launch_home: edited(&setup.launch_home),
            restrictions: self.restrictions,
            ..Setup::new(home, setup.install.clone(), settings)
        };
        Instance { env: self.env, setup, ..self.instance.clone() }
    }
}

/// Follows a dotted name. A key may have dots of its own.
fn find_key<'a>(config: &'a mut Value, name: &str) -> Option<(&'a mut Map<String, Value>, String)> {
    let section = config.as_object_mut()?;
    if section.contains_key(name) {
        return Some((section, name.to_owned()));
    }
    section.iter_mut().find_map(|(key, inner)| find_key(inner, name.strip_prefix(key)?.strip_prefix('.')?))
}

fn scalar_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn dotenv_text(entries: &[DotenvEntry]) -> String {
    let mut text = String::new();
    for DotenvEntry { name, value, .. } in entries {
        let _ = match value {
            Some(value) => writeln!(text, "{name}='{}'", value.replace('\\', r"\\").replace('\'', r"\'")),
            None => writeln!(text, "{name}"),
        };
    }
    text
}

/// Fills the empty folder `copy` with links to what is in `real`, except for what is `hidden`.
fn link_all_but(hidden: &[PathBuf], real: &Path, copy: &Path) -> io::Result<()> {
    if hidden.iter().any(|path| path == real) {
        return Ok(());
    }
    for entry in files::entries(real).into_iter().filter(|entry| !hidden.contains(entry)) {
        let link = copy.join(entry.file_name().unwrap_or_default());
        if hidden.iter().any(|path| path.starts_with(&entry)) {
            fs::create_dir(&link)?;
            link_all_but(hidden, &entry, &link)?;
        } else if entry.is_dir() {
            os::link_folder(&entry, &link)?;
        } else {
            os::link_file(&entry, &link)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_with_dots_of_its_own_is_found() {
        let mut config = json!({"a": {"b": 1}, "a.b": {"c.d": 2}});
        assert_eq!(find_key(&mut config, "a.b.c.d").unwrap().1, "c.d");
        assert!(find_key(&mut config, "a.c").is_none());
    }

    #[test]
    fn a_dotenv_that_is_written_anew_holds_the_same_values() {
        let read = |bytes: &[u8]| -> Vec<_> {
            config::dotenv::parse(bytes).entries.into_iter().map(|entry| (entry.name, entry.value)).collect()
        };
        let original = b"A=\"it's\\n#two\"\nexport B=${A}\\x\nC\nD=\n";
        assert_eq!(read(dotenv_text(&config::dotenv::parse(original).entries).as_bytes()), read(original));
    }

    #[test]
    fn the_copy_of_a_home_lacks_only_what_is_hidden() {
        let (real, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(real.path().join(".config")).unwrap();
        for file in [".config/bad", ".config/good", "notes"] {
            fs::write(real.path().join(file), "").unwrap();
        }
        link_all_but(&[real.path().join(".config/bad")], real.path(), copy.path()).unwrap();
        let seen = [".config/bad", ".config/good", "notes"].map(|file| copy.path().join(file).exists());
        assert_eq!(seen, [false, true, true]);
    }
}
