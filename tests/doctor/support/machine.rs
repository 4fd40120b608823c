//! A user's home with Hermes in it, and a `PATH` that holds only what the test puts there.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use hermes_browser::sys::files;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::{Background, Run, chromium, eventually, helper, repository, tool};

pub struct Machine {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
    config: Value,
}

impl Machine {
    /// Hermes and the helper, without a browser.
    pub fn without_browser() -> Self {
        let folder = tempfile::Builder::new().prefix("hbt").tempdir_in("/tmp").unwrap();
        let place = |name: &str| folder.path().join(name).display().to_string();
        let env = [
            ("HOME", place("")),
            ("PATH", place("bin")),
            ("TMPDIR", place("tmp")),
            ("LANG", "C.UTF-8".into()),
        ];
        let config = json!({
            "browser": {"cloud_provider": "local"},
            "platform_toolsets": {"cli": ["browser", "file"]},
            "security": {"allow_lazy_installs": false, "tirith_enabled": false},
        });
        let mut machine =
            Self { env: env.map(|(name, value)| (name.to_owned(), value)).into(), config, folder };
        fs::create_dir(machine.path("tmp")).unwrap();
        machine.link("bin/hermes", tool("venv/bin/hermes"));
        machine.link("bin/hermes-browser", env!("CARGO_BIN_EXE_hermes-browser"));
        machine.link("bin/agent-browser", helper("agent-browser"));
        machine.configure(json!({}));
        machine
    }

    /// Its fault has the same code whichever browsers the system has.
    pub fn with_bad_override() -> Self {
        let machine = Self::without_browser();
        machine.write(".hermes/.env", "AGENT_BROWSER_EXECUTABLE_PATH=/gone\n");
        machine
    }

    pub fn healthy() -> Self {
        let machine = Self::without_browser();
        machine.install_browser("bin/google-chrome");
        machine
    }

    /// The stand-in for Hermes 0.23, laid out with these options of its `install.py`.
    pub fn with_launcher(options: &[&str]) -> Self {
        let mut machine = Self::without_browser();
        for program in ["bin/hermes", "bin/agent-browser"] {
            fs::remove_file(machine.path(program)).unwrap();
        }
        let mut install = machine.command(tool("venv/bin/python"));
        install.arg("-B").arg(repository("tests/standins/launcher/install.py")).arg(machine.path(".hermes"));
        let output = install.arg("--command").arg(machine.path("bin/hermes")).args(options).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        machine.configure(json!({"platform_toolsets": {"cli": ["browser", "terminal"]}}));
        machine
    }

    /// The same with a browser.
    pub fn healthy_launcher() -> Self {
        Self::with_launcher(&["--browser", &chromium()])
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn vacate(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        path
    }

    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.vacate(relative);
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) {
        symlink(target, self.vacate(relative)).unwrap();
    }

    /// A shell script that can use the system's programs.
    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        let path = self.write(relative, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn install_browser(&self, relative: &str) -> PathBuf {
        self.script(relative, &format!("exec {} \"$@\"", chromium()))
    }

    /// Names a browser that knows its version and otherwise runs `body`.
    pub fn fake_browser(&mut self, body: &str) {
        let path =
            self.script("bin/fake", &format!("[ \"$1\" = --version ] && echo Chromium 1.0 && exit\n{body}"));
        self.set("AGENT_BROWSER_EXECUTABLE_PATH", path.display());
    }

    pub fn set(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    /// Replaces top-level sections of config.yaml.
    pub fn configure(&mut self, sections: Value) -> &mut Self {
        let Value::Object(sections) = sections else { panic!("sections are an object") };
        self.config.as_object_mut().unwrap().extend(sections);
        self.write(".hermes/config.yaml", format!("{:#}\n", self.config));
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    pub fn hermes_browser(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_hermes-browser"));
        command.args(args);
        command
    }

    /// Runs any command, and returns its exit code, its output and its errors.
    pub fn run(&self, args: &[&str]) -> (i32, String, String) {
        let Output { status, stdout, stderr } = self.hermes_browser(args).output().unwrap();
        (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    }

    /// Runs agent-browser as a user would. Its daemon stays, and would hold a pipe open.
    pub fn run_helper(&self, args: &[&str]) {
        let mut command = self.command(self.path("bin/agent-browser"));
        command.args(args).env("AGENT_BROWSER_ARGS", "--no-sandbox");
        command.env("AGENT_BROWSER_EXECUTABLE_PATH", self.path("bin/google-chrome"));
        assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
    }

    /// Runs `doctor --json`, with time to spare for a busy machine.
    pub fn doctor(&self, flags: &[&str]) -> Run {
        let patience: &[_] = if flags.contains(&"--timeout") { &[] } else { &["--timeout", "180"] };
        Run::of(self.hermes_browser(&["doctor", "--json"]).args(patience).args(flags))
    }

    /// Runs `fix`, and returns its exit code and all that it printed.
    pub fn fix(&self, flags: &[&str]) -> (i32, String) {
        let output = self.hermes_browser(&["fix", "--timeout", "180"]).args(flags).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Runs Python `code` in every Hermes process, just after it has imported `module`.
    pub fn patch_hermes(&mut self, module: &str, code: &str) -> &mut Self {
        let hook = include_str!("../../standins/patch.py")
            .replace("MODULE", module)
            .replace("\"CODE\"", &json!(code).to_string());
        let folder = self.write("patch/sitecustomize.py", hook).parent().unwrap().display().to_string();
        // The command sets the variable, so that the patch is part of this Hermes and no setting of the user's.
        if let Ok(real) = fs::read_link(self.path("bin/hermes")) {
            fs::remove_file(self.path("bin/hermes")).unwrap();
            let launcher = format!("#!/bin/sh\nexport PYTHONPATH={folder}\nexec {} \"$@\"\n", real.display());
            let launcher = self.write("bin/hermes", launcher);
            fs::set_permissions(launcher, fs::Permissions::from_mode(0o755)).unwrap();
        }
        self
    }

    /// Installs and enables a plugin with this source.
    pub fn plugin(&mut self, source: &str) -> &mut Self {
        self.write(".hermes/plugins/extra/__init__.py", source);
        self.write(".hermes/plugins/extra/plugin.yaml", "name: extra\n");
        self.configure(json!({"plugins": {"enabled": ["extra"]}}))
    }

    /// Types a finding's remedy into a shell.
    pub fn apply(&self, finding: &Value) {
        let commands: Vec<_> = finding["remedy"]["commands"]
            .as_array()
            .unwrap()
            .iter()
            .map(|command| command.as_str().unwrap())
            .collect();
        assert!(!commands.is_empty(), "{finding:#}");
        let path = format!("{}:/usr/bin:/bin", self.env["PATH"]);
        let output =
            self.command("/bin/sh").env("PATH", path).args(["-ec", &commands.join("\n")]).output().unwrap();
        assert!(output.status.success(), "{commands:?}: {output:?}");
    }

    /// Starts a browser of the user's with one tab open, and returns its DevTools port.
    pub fn debug_browser(&self, page: &str) -> (Background, u16) {
        let mut command = self.command(self.install_browser("debug/browser"));
        command.args([
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            "--remote-debugging-port=0",
        ]);
        command
            .arg(format!("--user-data-dir={}", self.path("debug").display()))
            .arg(page)
            .stderr(Stdio::null());
        let browser = Background(command.spawn().unwrap());
        let port = eventually("a DevTools port", || {
            files::text(self.path("debug/DevToolsActivePort"))?.split_once('\n')?.0.parse().ok()
        });
        (browser, port)
    }

    /// The processes whose working folder is on this machine. Everything that the tests start is.
    pub fn processes(&self) -> Vec<Pid> {
        let is_here = |process: &PathBuf| {
            fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.folder.path()))
        };
        files::entries("/proc")
            .into_iter()
            .filter(is_here)
            .filter_map(|process| hermes_browser::facts::file_name(&process).parse().ok().map(Pid::from_raw))
            .collect()
    }

    /// Every file and folder, with its contents.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(path) = pending.pop() {
            if path.is_symlink() {
                found.insert(path, None);
                continue;
            }
            pending.extend(files::entries(&path));
            found.insert(path.clone(), files::read(&path).ok());
        }
        found
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.processes().into_iter().for_each(|pid| _ = kill(pid, Signal::SIGKILL));
    }
}
