//! The proof for a change of mode. The only such change is the owner's execute bit, which opens nothing.

use std::path::{Path, PathBuf};

use super::{NoProof, SeenFile};

const SETUID_OR_SETGID: u32 = 0o6000;

/// A program that belongs to the account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnProgram {
    path: PathBuf,
    uid: u32,
}

impl OwnProgram {
    /// `has_program_header` is `None` if the file cannot be read.
    pub fn prove(file: &SeenFile, has_program_header: Option<bool>, uid: u32) -> Result<Self, NoProof> {
        if !file.is_regular || has_program_header == Some(false) {
            return Err(NoProof::NotProgram);
        }
        if file.owner != uid {
            return Err(NoProof::OtherOwner);
        }
        if has_program_header.is_none() {
            return Err(NoProof::CannotTell);
        }
        if file.mode & SETUID_OR_SETGID != 0 {
            return Err(NoProof::Setuid);
        }
        Ok(Self { path: file.path.clone(), uid })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn uid(&self) -> u32 {
        self.uid
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_program_of_the_account_gets_its_execute_bit() {
        let file = SeenFile { owner: 1000, mode: 0o600, is_regular: true, ..SeenFile::default() };
        let refusal = |file: &SeenFile, header| OwnProgram::prove(file, header, 1000).err();
        assert_eq!(refusal(&file, Some(true)), None);
        assert_eq!(refusal(&file, Some(false)), Some(NoProof::NotProgram));
        assert_eq!(refusal(&file, None), Some(NoProof::CannotTell));
        assert_eq!(refusal(&SeenFile { is_regular: false, ..file.clone() }, None), Some(NoProof::NotProgram));
        assert_eq!(refusal(&SeenFile { owner: 0, ..file.clone() }, Some(true)), Some(NoProof::OtherOwner));
        assert_eq!(refusal(&SeenFile { mode: 0o4644, ..file }, Some(true)), Some(NoProof::Setuid));
    }
}
