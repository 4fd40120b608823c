//! The mount table.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

use crate::sys::os::Mount;

/// File systems that another machine, or the host of this one, can use at the same time.
const SHARED_KINDS: [&str; 12] =
    ["nfs", "cifs", "smb", "ceph", "afs", "lustre", "gfs", "ocfs", "9p", "virtiofs", "vboxsf", "fuse."];

/// In the order in which they were mounted.
pub fn mounts() -> io::Result<Vec<Mount>> {
    Ok(fs::read("/proc/self/mounts")?.split(|&byte| byte == b'\n').filter_map(parse).collect())
}

fn parse(line: &[u8]) -> Option<Mount> {
    let mut fields = line.split(|&byte| byte == b' ').skip(1);
    let (point, kind) = (fields.next()?, fields.next()?);
    let is_shared = SHARED_KINDS.iter().any(|shared| kind.starts_with(shared.as_bytes()));
    Some(Mount { point: unescaped(point), is_shared })
}

/// The kernel writes white space and a backslash as a backslash and three octal digits.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_keeps_its_spaces_and_backslashes() {
        let mount = parse(br"nas:/a /home/ada/my\040disk\134b nfs4 rw 0 0").unwrap();
        assert_eq!((mount.point.to_str(), mount.is_shared), (Some(r"/home/ada/my disk\b"), true));
        assert!(!parse(b"/dev/sda1 / ext4 rw 0 0").unwrap().is_shared);
    }
}
