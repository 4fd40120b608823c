//! An AppArmor profile that gives one browser executable its user namespaces back.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::advice::Advice;
use crate::facts::{Executable, Generation};
use crate::redact::printable;
use crate::sys::script::{Script, quote};

const NAME: &str = "hermes-browser";
const FILE: &str = "/etc/apparmor.d/hermes-browser";
const COPY: &str = "/opt/hermes-chromium";

pub struct Profile {
    binary: PathBuf,
    /// The file or folder through which someone other than root could replace the binary.
    weak_point: Option<PathBuf>,
}

impl Profile {
    pub fn for_browser(browser: &Executable) -> Result<Self> {
        let (path, binary) = (browser.path.display(), &browser.binary);
        if let Some(fault) = &browser.fault {
            bail!("the browser at {path} {fault}");
        }
        ensure!(browser.confinement.is_none(), "{path} is a snap or a Flatpak, which brings its own profile");
        ensure!(
            Script::read(binary).is_none(),
            "{path} is a script, and the doctor cannot tell which binary it starts"
        );
        // apparmor_parser 4.1 reads even an escaped `?` as an operator.
        let is_plain =
            binary.to_str().is_some_and(|text| !text.contains(|c: char| c.is_control() || c == '?'));
        ensure!(is_plain, "the browser's path has characters that a profile cannot hold");
        let is_weak = |path: &&Path| {
            path.metadata().is_ok_and(|found| {
                found.uid() != 0 || found.mode() & 0o022 != 0 && found.mode() & 0o1000 == 0
            })
        };
        Ok(Self {
            binary: binary.clone(),
            weak_point: binary.ancestors().filter(is_weak).last().map(Path::to_owned),
        })
    }

    pub fn warning(&self) -> Option<String> {
        let weak_point = self.weak_point.as_ref()?.display();
        Some(format!(
            "{weak_point} is writable without root, so any program put at the browser's path would gain the exemption"
        ))
    }

    /// The profile, with its instructions as comments, so that the whole can be saved as it is.
    pub fn render(&self, advice: &Advice) -> String {
        let mut notes = vec![
            "Lets one browser create the user namespaces that its sandbox needs.".to_owned(),
            "The restriction stays on for every other program.".into(),
        ];
        let mut section = |title: &str, commands: Vec<String>| {
            notes.extend([String::new(), title.to_owned()]);
            notes.extend(commands.into_iter().map(|command| format!("  {command}")));
        };
        if let Some(warning) = self.warning() {
            let folder = self.binary.parent().unwrap_or(&self.binary);
            let copy = Path::new(COPY).join(self.binary.file_name().unwrap_or_default());
            let make_copy =
                advice.as_root(&format!("cp -RL --no-preserve=ownership {} {COPY}", quote(folder)));
            let protect = advice.as_root(&format!("chmod -R u=rwX,go=rX {COPY}"));
            section(&format!("WARNING: {warning}."), Vec::new());
            section(
                "Safer: use a copy that root owns, and then print this profile again.",
                vec![make_copy, protect, advice.name_browser(&copy)],
            );
            let setuid = advice
                .as_root(&format!("install -o root -m 4755 {COPY}/chrome_sandbox {COPY}/chrome-sandbox"));
            section(
                "With such a copy, Chromium's setuid helper also works, and needs no profile:",
                vec![setuid],
            );
        }
        let save = format!(
            "hermes-browser apparmor-profile | {} >/dev/null",
            advice.as_root(&format!("tee {FILE}"))
        );
        section(
            "Install (repeat any options that you gave):",
            vec![save, advice.as_root(&format!("apparmor_parser -r {FILE}"))],
        );
        if advice.generation == Generation::Launcher {
            section(
                "This Hermes has no setting that stops it from passing --no-sandbox while the restriction is on.",
                Vec::new(),
            );
        } else {
            let title = "Hermes keeps passing --no-sandbox unless AGENT_BROWSER_ARGS is set. \
                         Set it, and restart the gateway:";
            section(title, vec![advice.keep_sandbox()]);
        }
        let undo = [format!("apparmor_parser -R {FILE}"), format!("rm {FILE}")]
            .map(|command| advice.as_root(&command));
        section("Undo, after taking that setting out again:", undo.into());

        let comments: Vec<_> = notes
            .iter()
            .map(|note| format!("# {}", printable(note).replace('\n', " ")).trim_end().to_owned())
            .collect();
        format!(
            r#"{}

abi <abi/4.0>,
include <tunables/global>

profile {NAME} "{}" flags=(unconfined) {{
  userns,

  include if exists <local/{NAME}>
}}
"#,
            comments.join("\n"),
            literal(&self.binary.to_string_lossy()),
        )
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
