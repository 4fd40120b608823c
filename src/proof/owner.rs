//! The proof for a change of owner.

use std::path::{Path, PathBuf};

use super::{NoProof, ROOT, SeenFile};

/// A file or a folder of root's, inside a home that the account owns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeftByRoot {
    path: PathBuf,
    home: PathBuf,
    uid: u32,
}

impl LeftByRoot {
    /// `chain` is the file and then each folder above it. `homes` are the real paths of the account's
    /// own home and of its Hermes home. They count only if the account owns them.
    pub fn prove(
        chain: &[SeenFile],
        uid: u32,
        homes: &[PathBuf],
        mount_points: &[PathBuf],
    ) -> Result<Self, NoProof> {
        let file = chain.first().ok_or(NoProof::CannotTell)?;
        if file.owner == uid {
            return Err(NoProof::AlreadyOwn);
        }
        let is_own_home = |folder: &SeenFile| {
            folder.owner == uid && folder.path.parent().is_some() && homes.contains(&folder.path)
        };
        let depth = chain.iter().position(is_own_home).ok_or(NoProof::OutsideHome)?;
        let (inside, home) = (&chain[..depth], &chain[depth]);
        if inside.iter().any(|step| step.owner != ROOT && step.owner != uid) {
            return Err(NoProof::OtherOwner);
        }
        let is_mounted = |step: &SeenFile| {
            mount_points.contains(&step.path) || step.is_folder && step.device != home.device
        };
        if inside.iter().any(is_mounted) || mount_points.iter().any(|point| point.starts_with(&file.path)) {
            return Err(NoProof::Mounted);
        }
        if file.has_hard_links {
            return Err(NoProof::HardLinked);
        }
        if !file.is_folder && !file.is_regular {
            return Err(NoProof::CannotTell);
        }
        Ok(Self { path: file.path.clone(), home: home.path.clone(), uid })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The account's home that holds it.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The account that may take it back.
    pub fn uid(&self) -> u32 {
        self.uid
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADA: u32 = 1000;

    /// Folders with these owners, from `path` upwards. The rest are root's.
    fn chain(path: &str, owners: &[u32]) -> Vec<SeenFile> {
        let owners = owners.iter().copied().chain(std::iter::repeat(ROOT));
        let folder = |(path, owner): (&Path, u32)| SeenFile {
            path: path.into(),
            owner,
            is_folder: true,
            ..SeenFile::default()
        };
        Path::new(path).ancestors().zip(owners).map(folder).collect()
    }

    fn refusal(chain: &[SeenFile], mount_points: &[&str]) -> Option<NoProof> {
        let homes = ["/home/ada", "/srv/hermes", "/"].map(PathBuf::from);
        let mount_points: Vec<_> = mount_points.iter().map(PathBuf::from).collect();
        LeftByRoot::prove(chain, ADA, &homes, &mount_points).err()
    }

    #[test]
    fn only_what_root_left_inside_an_own_home_is_taken_back() {
        let cases: [(&str, &[u32], _); 9] = [
            ("/home/ada/.config", &[ROOT, ADA], None),
            ("/srv/hermes/logs/old", &[ROOT, ROOT, ADA], None),
            ("/home/ada/.config", &[ADA, ADA], Some(NoProof::AlreadyOwn)),
            ("/home/ada/shared", &[1001, ADA], Some(NoProof::OtherOwner)),
            ("/home/ada/shared/logs", &[ROOT, 1001, ADA], Some(NoProof::OtherOwner)),
            ("/srv/hermes", &[ROOT], Some(NoProof::OutsideHome)),
            ("/srv/hermes/logs", &[ROOT, 1001], Some(NoProof::OutsideHome)),
            ("/srv/project/logs", &[ROOT, ADA], Some(NoProof::OutsideHome)),
            ("/etc", &[ROOT, ADA], Some(NoProof::OutsideHome)),
        ];
        for (path, owners, expected) in cases {
            assert_eq!(refusal(&chain(path, owners), &[]), expected, "{path} {owners:?}");
        }
    }

    #[test]
    fn a_mount_or_a_hard_link_may_lead_out_of_the_home() {
        let mut chain = chain("/home/ada/data/logs", &[ROOT, ROOT, ADA]);
        assert_eq!(refusal(&chain, &["/", "/home/ada", "/home/ada/other"]), None);
        for point in ["/home/ada/data", "/home/ada/data/logs", "/home/ada/data/logs/host"] {
            assert_eq!(refusal(&chain, &[point]), Some(NoProof::Mounted), "{point}");
        }
        chain[0].has_hard_links = true;
        assert_eq!(refusal(&chain, &[]), Some(NoProof::HardLinked));
        chain[1].device = 7;
        assert_eq!(refusal(&chain, &[]), Some(NoProof::Mounted));
    }
}
