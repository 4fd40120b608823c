//! An AppArmor profile that gives one browser executable its user namespaces back.

use std::path::Path;

use anyhow::bail;

use super::planner::Planner;
use super::shell;
use crate::facts::file_name;
use crate::report::Shell;

const NAME: &str = "hermes-browser";
const FILE: &str = "/etc/apparmor.d/hermes-browser";
const COPY: &str = "/opt/hermes-chromium";

pub struct Profile<'a> {
    planner: Planner<'a>,
    shell: Shell,
    binary: &'a Path,
}

/// A paragraph of the instructions, and its commands.
type Section = (String, Vec<String>);

impl<'a> Profile<'a> {
    /// The profile for the browser that `planner`'s Hermes launches.
    pub fn new(planner: Planner<'a>) -> anyhow::Result<Self> {
        anyhow::ensure!(
            planner.system.os.has_user_namespaces,
            "only Linux has AppArmor, and this is {}",
            planner.system.os.name
        );
        let found = &planner.setup.browser;
        let Some(browser) = &found.launched else {
            bail!("Hermes has no local browser; run `hermes-browser doctor`")
        };
        let path = browser.path.display();
        if browser.is_broken()
            && let Some(fault) = &browser.fault
        {
            bail!("the browser at {path} {fault}");
        }
        anyhow::ensure!(
            browser.confinement.is_none(),
            "{path} is a snap or a Flatpak, which brings its own profile"
        );
        anyhow::ensure!(
            !found.ends_in_script,
            "{path} is a script, and the doctor cannot tell which binary it starts"
        );
        // apparmor_parser 4.1 reads even an escaped `?` as an operator.
        let is_plain =
            browser.binary.to_str().is_some_and(|text| !text.contains(|c: char| c.is_control() || c == '?'));
        anyhow::ensure!(is_plain, "the browser's path has characters that a profile cannot hold");
        Ok(Self {
            planner,
            shell: shell::of_caller(planner.caller, planner.instance, planner.system.os),
            binary: &browser.binary,
        })
    }

    pub fn warning(&self) -> Option<String> {
        let path = self.planner.setup.browser.replaceable_through.as_ref()?.display();
        Some(format!(
            "{path} is writable without root, so any program that is put at the browser's path would get the same rights"
        ))
    }

    /// The profile, with its instructions as comments, so that the whole can be saved as it is.
    /// `clean` makes a line of text from the machine safe to show.
    pub fn render(&self, clean: impl Fn(&str) -> String) -> String {
        let mut lines = vec![
            "Lets one browser create the user namespaces that its sandbox needs.".to_owned(),
            "The restriction stays on for every other program.".into(),
        ];
        for (title, commands) in self.safer_ways().into_iter().chain(self.steps()) {
            lines.extend([String::new(), title]);
            lines.extend(commands.iter().map(|command| format!("  {command}")));
        }
        let comment = |line: &String| format!("# {}", clean(line).replace('\n', " ")).trim_end().to_owned();
        format!(
            r#"{}

abi <abi/4.0>,
include <tunables/global>

profile {NAME} "{}" flags=(unconfined) {{
  userns,

  include if exists <local/{NAME}>
}}
"#,
            lines.iter().map(comment).collect::<Vec<_>>().join("\n"),
            literal(&self.binary.to_string_lossy()),
        )
    }

    fn safer_ways(&self) -> Vec<Section> {
        let Some(warning) = self.warning() else { return Vec::new() };
        // Everyone may read the copy, so it must hold nothing but the browser.
        if !self.planner.setup.browser.has_own_folder {
            let advice =
                "It is safer to install a browser that root owns, and then to print this profile again.";
            return vec![(format!("WARNING: {warning}."), Vec::new()), (advice.into(), Vec::new())];
        }
        let folder = self.binary.parent().unwrap_or(self.binary).to_string_lossy();
        let mut copy = vec![
            self.as_root(&["cp", "-RL", "--no-preserve=ownership", &folder, COPY]),
            self.as_root(&["chmod", "-R", "u=rwX,go=rX", COPY]),
        ];
        copy.extend(shell::commands(
            &self.planner.name_browser(&Path::new(COPY).join(file_name(self.binary))),
            &self.shell,
        ));
        let setuid = self.as_root(&[
            "install",
            "-o",
            "root",
            "-m",
            "4755",
            &format!("{COPY}/chrome_sandbox"),
            &format!("{COPY}/chrome-sandbox"),
        ]);
        vec![
            (format!("WARNING: {warning}."), Vec::new()),
            ("It is safer to use a copy that root owns, and then to print this profile again.".into(), copy),
            (
                "With such a copy, Chromium's setuid helper also works, and needs no profile:".into(),
                vec![setuid],
            ),
        ]
    }

    fn steps(&self) -> [Section; 3] {
        let save = format!("hermes-browser apparmor-profile | {} >/dev/null", self.as_root(&["tee", FILE]));
        let keep_sandbox = if self.planner.setup.generation.can_keep_sandbox() {
            let title = "Hermes keeps passing --no-sandbox unless AGENT_BROWSER_ARGS is set. Set it, and restart the gateway:";
            (title.into(), shell::commands(&self.planner.keep_sandbox(), &self.shell))
        } else {
            let title = "The profile alone changes nothing, because this Hermes passes --no-sandbox while the restriction \
                         is on. Start this browser yourself with --remote-debugging-port, and name it in browser.cdp_url.";
            (title.into(), Vec::new())
        };
        [
            (
                "Install (repeat any options that you gave):".into(),
                vec![save, self.as_root(&["apparmor_parser", "-r", FILE])],
            ),
            keep_sandbox,
            (
                "Undo, after taking that setting out again:".into(),
                vec![self.as_root(&["apparmor_parser", "-R", FILE]), self.as_root(&["rm", FILE])],
            ),
        ]
    }

    fn as_root(&self, command: &[&str]) -> String {
        shell::as_user(Some("root"), command, &self.shell)
    }
}

/// A path in which nothing is a glob, a variable or the end of the string.
fn literal(path: &str) -> String {
    path.chars().flat_map(|c| r#"\"*[]{}^@,"#.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_matches_only_itself() {
        assert_eq!(literal(r#"/opt/my {a,b}*"/chrome"#), r#"/opt/my \{a\,b\}\*\"/chrome"#);
    }
}
