//! Why a path cannot be written or run: its mount, its disk or its owner.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};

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
    match access(existing, AccessFlags::W_OK) {
        Err(Errno::EROFS) => Some(PathProblem::ReadOnly),
        Err(Errno::EACCES | Errno::EPERM) if os::is_on_read_only_mount(existing) => {
            Some(PathProblem::ReadOnly)
        }
        Err(Errno::EACCES | Errno::EPERM) => {
            Some(PathProblem::NotPermitted(account::with_uid(files::owner(existing)?).name))
        }
        _ => free_space(existing).filter(|&free| free < LEAST_SPACE).map(PathProblem::Full),
    }
}

/// What stops a process from running a program that the doctor itself can run.
pub fn run_problem(path: &Path) -> Option<PathProblem> {
    match path.metadata().map_err(|error| error.kind()) {
        Err(ErrorKind::NotFound | ErrorKind::PermissionDenied) => Some(PathProblem::Hidden),
        Ok(metadata) if metadata.mode() & 0o111 == 0 => Some(PathProblem::Hidden),
        _ => os::is_on_noexec_mount(path).then_some(PathProblem::Noexec),
    }
}

/// The bytes that this user can still write. A disk without a free inode has none.
#[allow(clippy::useless_conversion, reason = "the types differ between systems")]
pub fn free_space(folder: &Path) -> Option<u64> {
    let disk = statvfs(folder).ok().filter(|disk| disk.blocks() > 0)?;
    let blocks = if account::is_root() { disk.blocks_free() } else { disk.blocks_available() };
    let has_inodes = disk.files() == 0 || disk.files_available() > 0;
    Some(if has_inodes { u64::from(blocks) * u64::from(disk.fragment_size()) } else { 0 })
}

/// Whether `path` is a setuid program of root's.
pub fn is_setuid_root(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.uid() == 0 && metadata.mode() & 0o4000 != 0)
}

/// The outermost file or folder through which someone other than root could replace `path`.
pub fn replaceable_through(path: &Path) -> Option<PathBuf> {
    let is_open = |path: &&Path| {
        path.metadata().is_ok_and(|metadata| {
            let (is_shared, is_sticky) = (metadata.mode() & 0o022 != 0, metadata.mode() & 0o1000 != 0);
            metadata.uid() != 0 || is_shared && !is_sticky
        })
    };
    path.ancestors().filter(is_open).last().map(Path::to_owned)
}
