//! The apps of macOS: the version that one declares, and whether it is in quarantine.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use super::files;
use crate::facts::sealed_bundle;

/// Set in a quarantine mark once the user has agreed to open the download.
const APPROVED: u32 = 0x40;

/// `Google Chrome 156.0.1.2`, for a program in an app.
pub fn declared_version(program: &Path) -> Option<String> {
    // An app may hold another, as Hermes's Desktop holds Chromium. The nearest one is the program's own.
    let app = program.ancestors().find(|folder| folder.extension().is_some_and(|ending| ending == "app"))?;
    let bytes = files::read(&app.join("Contents/Info.plist")).ok()?;
    let info = plist::Value::from_reader(Cursor::new(bytes)).ok()?.into_dictionary()?;
    let text = |key: &str| info.get(key)?.as_string();
    Some(format!(
        "{} {}",
        text("CFBundleDisplayName").or(text("CFBundleName"))?,
        text("CFBundleShortVersionString")?
    ))
}

/// The app, or the bare program, that still waits for approval. `mark_of` reads a file's quarantine mark.
pub fn quarantine(program: &Path, mark_of: impl Fn(&Path) -> Option<Vec<u8>>) -> Option<PathBuf> {
    let download = sealed_bundle(program).unwrap_or(program);
    let mark = String::from_utf8(mark_of(download)?).ok()?;
    let flags = u32::from_str_radix(mark.split(';').next()?, 16).ok()?;
    (flags & APPROVED == 0).then(|| download.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_app_is_in_quarantine_until_it_is_approved() {
        let program = Path::new("/Applications/Chromium.app/Contents/MacOS/Chromium");
        let with = |mark: &str| quarantine(program, |_| Some(mark.into()));
        assert_eq!(with("0083;65a1b2c3;Safari;"), Some("/Applications/Chromium.app".into()));
        assert_eq!(
            (with("01c3;65a1b2c3;Safari;"), with("junk"), quarantine(program, |_| None)),
            (None, None, None)
        );
    }

    #[test]
    fn an_app_inside_another_declares_its_own_version() {
        let folder = tempfile::tempdir().unwrap();
        let contents = folder.path().join("Hermes.app/Contents/Resources/Chromium.app/Contents");
        std::fs::create_dir_all(&contents).unwrap();
        let keys = "<key>CFBundleName</key><string>Chromium</string><key>CFBundleShortVersionString</key><string>156.0.1</string>";
        std::fs::write(
            contents.join("Info.plist"),
            format!("<?xml version=\"1.0\"?><plist><dict>{keys}</dict></plist>"),
        )
        .unwrap();
        assert_eq!(declared_version(&contents.join("MacOS/Chromium")).unwrap(), "Chromium 156.0.1");
        assert_eq!(declared_version(&folder.path().join("chromium")), None);
    }
}
