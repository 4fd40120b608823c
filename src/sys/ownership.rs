//! Looks at files for the rules in `proof`.

use std::fs;
use std::path::{Path, PathBuf};

use super::{account, binary, files, os};
use crate::proof::{LeftByRoot, NoProof, OwnProgram, SeenFile};

/// Whether this user may take back `path`, or the folder that it would be made in.
///
/// `homes` are the account's own home and its Hermes homes.
pub fn left_by_root(path: &Path, homes: &[PathBuf]) -> Result<LeftByRoot, NoProof> {
    let existing = path.ancestors().find(|ancestor| files::present(ancestor)).ok_or(NoProof::CannotTell)?;
    let real = dunce::canonicalize(existing).map_err(|_| NoProof::CannotTell)?;
    let chain = real.ancestors().map(look_at).collect::<Result<Vec<_>, _>>()?;
    let homes: Vec<_> = homes.iter().map(|home| files::real(home)).collect();
    let mounts = os::mounts().map_err(|_| NoProof::CannotTell)?;
    let mount_points: Vec<_> = mounts.into_iter().map(|mount| mount.point).collect();
    LeftByRoot::prove(&chain, account::current_uid(), &homes, &mount_points)
}

/// Whether this user may make `path` executable.
pub fn own_program(path: &Path) -> Result<OwnProgram, NoProof> {
    let real = dunce::canonicalize(path).map_err(|_| NoProof::CannotTell)?;
    let has_header =
        files::head(&real, 2).ok().map(|head| head == b"#!" || binary::format_of(&real).is_some());
    OwnProgram::prove(&look_at(&real)?, has_header, account::current_uid())
}

fn look_at(real: &Path) -> Result<SeenFile, NoProof> {
    let metadata = fs::symlink_metadata(real).map_err(|_| NoProof::CannotTell)?;
    Ok(SeenFile {
        path: real.to_owned(),
        owner: os::owner_of(&metadata).uid,
        mode: os::mode_of(&metadata),
        device: os::device_of(&metadata),
        is_folder: metadata.is_dir(),
        is_regular: metadata.is_file(),
        has_hard_links: metadata.is_file() && os::has_other_names(real),
    })
}
