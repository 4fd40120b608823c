//! What Hermes's launchers hide: the Python in a Windows `.exe`, and a script that is written in base64.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::bytes::Regex;

use crate::sys::files;

/// The Python that a launcher of pip, uv or Hermes starts, and its arguments. The last is the script's text.
pub fn python_in(launcher: &Path) -> Option<(PathBuf, Vec<String>)> {
    static SHEBANG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"#!"?([^\x00\r\n"]*[Pp]ython[\w.]*\.exe)"?([^\r\n]*)\r?\n"#).expect("valid")
    });
    let (bytes, folder) = (files::read(launcher).ok()?, launcher.parent()?);
    let Some(parts) = SHEBANG.captures_iter(&bytes).last() else {
        return Some((folder.join("python.exe"), Vec::new())).filter(|(python, _)| python.exists());
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut args: Vec<_> = text(&parts[2]).split_whitespace().map(str::to_owned).collect();
    args.push(text(&bytes[parts.get_match().end()..]));
    Some((folder.join(text(&parts[1]).trim_start_matches(r"<launcher_dir>\")), args))
}

/// The script that an argument of Python holds in base64, or else the argument itself.
pub fn decoded(argument: &str) -> String {
    let encoded = argument.split_once("b64decode('").and_then(|(_, rest)| rest.split('\'').next());
    let script = encoded.and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
    script.unwrap_or_else(|| argument.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_python_and_the_script_are_read_from_behind_the_stub() {
        let folder = tempfile::tempdir().unwrap();
        let launcher = folder.path().join("hermes.exe");
        std::fs::write(&launcher, b"MZ\xff#!\0stub#!\"/my tools/python.exe\" -I\n\r\nPK\x03\x04import sys")
            .unwrap();
        let (python, args) = python_in(&launcher).unwrap();
        assert_eq!((python.to_str().unwrap(), args[0].as_str()), ("/my tools/python.exe", "-I"));
        assert!(args[1].ends_with("import sys"));

        std::fs::write(&launcher, b"MZ").unwrap();
        assert_eq!(python_in(&launcher), None);
    }

    #[test]
    fn a_script_in_base64_is_decoded() {
        assert_eq!(decoded("import base64; exec(base64.b64decode('aW1wb3J0IG9z'))"), "import os");
        assert_eq!(decoded("b64decode('!')"), "b64decode('!')");
    }
}
