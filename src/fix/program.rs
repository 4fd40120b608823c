//! The program that the plugin's chat command and the alert run.
//!
//! A doctor that was piped into a container has no file there. It leaves a copy of itself in the folder
//! of the plugin or the alert, which is in the volume and so outlives the container.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sys::own_program;
use crate::sys::replace::{self, Owner};

const MODE: u32 = 0o755;

pub fn path(folder: &Path) -> PathBuf {
    own_program::file().unwrap_or_else(|| copy_in(folder))
}

pub fn needs_copy() -> bool {
    own_program::file().is_none()
}

pub fn write_copy(folder: &Path) -> io::Result<()> {
    let copy = copy_in(folder);
    fs::create_dir_all(folder.join("bin"))?;
    replace::write(&copy, &fs::read(own_program::running())?, MODE, Owner::for_new(&copy))
}

pub fn remove_copy(folder: &Path) {
    let _ = fs::remove_file(copy_in(folder));
    let _ = fs::remove_dir(folder.join("bin"));
}

fn copy_in(folder: &Path) -> PathBuf {
    folder.join("bin").join(own_program::NAME)
}
