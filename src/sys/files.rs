//! Reading files on a machine in trouble: no waiting on a FIFO, no reading without end.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use serde::de::DeserializeOwned;

use super::os::{self, Permission};
use crate::facts::{Os, is_same_path};

/// The most that is read of any settings file.
pub const SIZE_LIMIT: u64 = 4 << 20;
/// As many links as Linux follows.
const LINK_LIMIT: usize = 40;

/// Opens a regular file, and refuses anything else.
pub fn open(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    os::open_to_read(path)
}

/// At most the first `limit` bytes.
pub fn head(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text in the last `limit` bytes.
pub fn tail(file: &mut File, limit: u64) -> io::Result<String> {
    let start = file.metadata()?.len().saturating_sub(limit);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = head(path, SIZE_LIMIT + 1)?;
    if bytes.len() as u64 > SIZE_LIMIT {
        let limit = format!("limit {} MiB", SIZE_LIMIT >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, limit));
    }
    Ok(bytes)
}

/// The text of a file whose absence or damage is no news.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(decode(&read(path.as_ref()).ok()?))
}

/// UTF-8, or the UTF-16 that Windows programs write, without its byte order mark.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn json<T: DeserializeOwned>(path: impl AsRef<Path>) -> Option<T> {
    serde_json::from_str(&text(path)?).ok()
}

/// A folder's entries, sorted; none if it cannot be listed.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// `path`, then whatever each symbolic link on the way points to, whether or not that exists.
pub fn link_chain(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(LINK_LIMIT).collect()
}

/// The path without links, or as given if it leads nowhere.
pub fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

pub fn same(a: &Path, b: &Path) -> bool {
    is_same_path(&real(a), &real(b))
}

/// Whether anything has this name, even a dangling link.
pub fn present(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && os::check_permission(path, Permission::Execute).is_ok()
}

pub fn is_writable_folder(path: &Path) -> bool {
    path.is_dir() && os::check_permission(&path.join("."), Permission::Write).is_ok()
}

pub fn owner(path: &Path) -> Option<u32> {
    fs::metadata(path).ok().map(|metadata| os::owner_of(&metadata).uid)
}

/// The same for a link itself, and not for what it leads to.
pub fn owner_of_name(path: &Path) -> Option<u32> {
    fs::symlink_metadata(path).ok().map(|metadata| os::owner_of(&metadata).uid)
}

pub fn modified(path: &Path) -> Option<Timestamp> {
    fs::metadata(path).ok()?.modified().ok()?.try_into().ok()
}

/// When `path` came to lead to what it leads to now.
///
/// Packages keep their files' modification times, so this is the latest status change along the
/// links. An upgrade in place looks the same as a first install.
pub fn installed_at(path: &Path) -> Option<Timestamp> {
    let changed = |step: &PathBuf| os::status_changed(&fs::symlink_metadata(step).ok()?);
    link_chain(path).iter().filter_map(changed).max()
}

/// The file in `folder` that is meant to be the program `name`, even if it cannot run.
pub fn program_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let endings = Os::current().program_endings.iter().chain(&[""]);
    endings.map(|ending| folder.join(format!("{name}{ending}"))).find(|path| present(path))
}

/// Writes a folder that is embedded in the doctor.
pub fn unpack(embedded: &include_dir::Dir<'_>, into: &Path) -> io::Result<()> {
    fs::create_dir_all(into.join(embedded.path()))?;
    embedded.files().try_for_each(|file| fs::write(into.join(file.path()), file.contents()))?;
    embedded.dirs().try_for_each(|inner| unpack(inner, into))
}
