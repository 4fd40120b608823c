//! Why a path cannot be written or run: its mount, its disk or its owner.

use std::io::ErrorKind;

use std::path::{Path, PathBuf};

use super::os::Permission;
use super::{account, files, os};
use crate::facts::PathProblem;

/// A new browser profile takes more than this.
const LEAST_SPACE: u64 = 2 << 20;

/// `path` as seen by a process whose root folder is `root`.
pub fn under(root: Option<&Path>, path: &Path) -> PathBuf {
    // An absolute link would lead back to the doctor's own root.
    root.map_or_else(
        || path.to_owned(),
        |root| root.join(files::real(path).strip_prefix("/").unwrap_or(path)),
    )
}

/// What stops this user from writing to `path`, or from creating it.
pub fn write_problem(path: &Path) -> Option<PathProblem> {
    let existing = path.ancestors().find(|ancestor| files::present(ancestor))?;
    if existing != path && !existing.is_dir() {
        return Some(PathProblem::NoFolder(existing.to_owned()));
    }
    match os::check_permission(existing, Permission::Write).map_err(|error| error.kind()) {
        Err(ErrorKind::ReadOnlyFilesystem) => Some(PathProblem::ReadOnly),
        Err(ErrorKind::PermissionDenied) if os::is_on_read_only_mount(existing) => {
            Some(PathProblem::ReadOnly)
        }
        Err(ErrorKind::PermissionDenied) => {
            Some(PathProblem::NotPermitted(account::with_uid(files::owner(existing)?).name))
        }
        _ => os::free_space(existing).filter(|&free| free < LEAST_SPACE).map(PathProblem::Full),
    }
}

/// What stops a process from running a program that the doctor itself can run.
pub fn run_problem(path: &Path) -> Option<PathProblem> {
    match path.metadata().map_err(|error| error.kind()) {
        Err(ErrorKind::NotFound | ErrorKind::PermissionDenied) => Some(PathProblem::Hidden),
        Ok(metadata) if os::mode_of(&metadata) & 0o111 == 0 => Some(PathProblem::Hidden),
        _ => os::is_on_noexec_mount(path).then_some(PathProblem::Noexec),
    }
}

/// Whether `path` is a setuid program of root's.
pub fn is_setuid_root(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| os::owner_of(&metadata).uid == 0 && os::mode_of(&metadata) & 0o4000 != 0)
}

/// The outermost file or folder through which someone other than root could replace `path`.
pub fn replaceable_through(path: &Path) -> Option<PathBuf> {
    let is_open = |path: &&Path| {
        path.metadata().is_ok_and(|metadata| {
            let (is_shared, is_sticky) =
                (os::mode_of(&metadata) & 0o022 != 0, os::mode_of(&metadata) & 0o1000 != 0);
            os::owner_of(&metadata).uid != 0 || is_shared && !is_sticky
        })
    };
    path.ancestors().filter(is_open).last().map(Path::to_owned)
}

/// The outermost folder, at or above `path`, that this user may not look into.
pub fn closed_folder(path: &Path) -> Option<PathBuf> {
    let is_closed = |folder: &&Path| {
        folder.is_dir()
            && folder.join(".").metadata().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    let is_unlisted = || path.read_dir().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    let closed = path.ancestors().filter(is_closed).last();
    closed.or_else(|| is_unlisted().then_some(path)).map(Path::to_owned)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn nothing_can_be_made_below_a_file_or_a_link_to_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        std::fs::write(&file, "").unwrap();
        std::os::unix::fs::symlink("gone", &link).unwrap();
        assert_eq!(write_problem(&file), None);
        assert_eq!(write_problem(&folder.path().join("new/deeper")), None);
        for place in [file, link] {
            assert_eq!(write_problem(&place.join("new/deeper")), Some(PathProblem::NoFolder(place)));
        }
    }
}
