//! The program that the plugin's chat command runs.
//!
//! A doctor that was piped into a container has no file there. It leaves a copy of itself in the plugin's
//! folder, which is in the volume and so outlives the container.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::hermes::plugin;
use crate::sys::own_program;
use crate::sys::replace::{self, Owner};

const MODE: u32 = 0o755;

pub fn path(home: &Path) -> PathBuf {
    own_program::file().unwrap_or_else(|| copy_in(home))
}

pub fn needs_copy() -> bool {
    own_program::file().is_none()
}

pub fn write_copy(home: &Path) -> io::Result<()> {
    let copy = copy_in(home);
    fs::create_dir_all(plugin::folder(home).join("bin"))?;
    replace::write(&copy, &fs::read(own_program::running())?, MODE, Owner::for_new(&copy))
}

pub fn remove_copy(home: &Path) {
    let _ = fs::remove_file(copy_in(home));
    let _ = fs::remove_dir(plugin::folder(home).join("bin"));
}

fn copy_in(home: &Path) -> PathBuf {
    plugin::folder(home).join("bin").join(own_program::NAME)
}
