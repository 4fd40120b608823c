//! Asks the system about a program that fails: its files, its libraries, and the settings that it obeys.

pub mod desktop_proxy;
pub mod fonts;
pub mod libraries;
pub mod policies;
pub mod python_packages;
pub mod system_packages;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use super::{binary, files};
use crate::facts::Damage;

/// What is wrong with a file or a folder that must be there, as far as that shows without a checksum.
pub fn damage_of(path: &Path) -> Option<Damage> {
    let opened = fs::metadata(path).and_then(|metadata| {
        if metadata.is_dir() {
            path.read_dir()?;
        } else if metadata.is_file() {
            files::open(path)?;
        }
        Ok(metadata)
    });
    match opened {
        Err(error) if error.kind() == ErrorKind::NotFound => Some(Damage::Missing),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Some(Damage::Unreadable),
        Ok(metadata) if metadata.is_file() && metadata.len() == 0 => Some(Damage::Empty),
        Ok(_) if binary::is_cut_short(path) => Some(Damage::CutShort),
        _ => None,
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    #[test]
    fn a_program_shows_its_damage_without_a_checksum() {
        let (folder, sound) = (tempfile::tempdir().unwrap(), fs::read("/bin/sh").unwrap());
        let path = folder.path().join("program");
        assert_eq!(damage_of(&path), Some(Damage::Missing));
        let cases = [
            (&sound[..], None),
            (&sound[..sound.len() / 3], Some(Damage::CutShort)),
            (b"", Some(Damage::Empty)),
        ];
        for (bytes, expected) in cases {
            fs::write(&path, bytes).unwrap();
            assert_eq!(damage_of(&path), expected);
        }
        assert_eq!(damage_of(folder.path()), None);
    }
}
