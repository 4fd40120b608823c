//! The actions that need proof: they change an owner or a mode, end a process or remove a lock.

use std::path::Path;

use super::planner::{Planner, text};
use crate::facts::sealed_bundle;
use crate::proof::{Claimant, LeftByRoot, NoProof, OwnProcess, OwnProgram, UnusedLock};
use crate::report::{Action, Change, Class, Remedy, Scope};

impl Planner<'_> {
    /// Gives the account back what root left in its home.
    pub fn take_back(self, proof: &Result<LeftByRoot, NoProof>) -> Result<Remedy, NoProof> {
        let proof = proof.clone()?;
        self.check_account(proof.uid())?;
        let (file, owner) = (exact_text(proof.path())?, self.instance.account.name.clone());
        let summary = format!("Give {file} back to {owner}. Only the files that root left there change.");
        let action = self.as_root(Change::ChangeOwner { file, owner, proof: proof.into() });
        Ok(Remedy { actions: vec![action], ..Remedy::new(Scope::File, summary) })
    }

    /// Lets the account run a program of its own.
    pub fn make_executable(self, proof: &Result<OwnProgram, NoProof>) -> Result<Remedy, NoProof> {
        let proof = proof.clone()?;
        self.check_account(proof.uid())?;
        // On Windows a file's ending makes it a program, and not its mode.
        if !self.system.os.program_endings.is_empty() {
            return Err(NoProof::NotProgram);
        }
        if let Some(bundle) = sealed_bundle(proof.path()) {
            let summary =
                format!("Install {} again. It is signed, so nothing in it may be changed.", bundle.display());
            return Ok(Remedy::new(Scope::Package, summary));
        }
        let is_in_hermes_home = proof.path().starts_with(&self.setup.home.root);
        let class = if is_in_hermes_home { Class::Safe } else { Class::Unsafe };
        let change = Change::MakeExecutable { file: exact_text(proof.path())?, proof: proof.into() };
        let actions = vec![self.as_owner(change, class)];
        Ok(Remedy { actions, ..Remedy::new(Scope::File, "Make it executable for its owner.") })
    }

    pub fn remove_lock(self, proof: &Result<UnusedLock, NoProof>) -> Result<Remedy, NoProof> {
        let proof = proof.clone()?;
        self.check_account(proof.uid())?;
        let change = Change::RemoveLock { file: exact_text(proof.file())?, proof: proof.into() };
        let actions = vec![self.as_owner(change, Class::Unsafe)];
        Ok(Remedy {
            actions,
            ..Remedy::new(Scope::File, "No program is using the profile, so remove its lock.")
        })
    }

    pub fn end_processes(self, proofs: Vec<OwnProcess>) -> Action {
        let pids = proofs.iter().map(|proof| proof.id().pid).collect();
        self.as_owner(Change::EndProcesses { pids, proof: proofs.into() }, Class::Unsafe)
    }

    /// This instance, for the rule that says whether a process was started for it.
    pub fn claimant(self, session: Option<&str>) -> Claimant {
        Claimant {
            uid: self.instance.account.uid,
            hermes_homes: vec![self.setup.home.path.clone(), self.setup.launch_home.path.clone()],
            user_home: self.setup.settings.env.home(),
            session: session.map(str::to_owned),
        }
    }

    /// A proof is for the doctor's own account, and a service may run Hermes as another.
    fn check_account(self, uid: u32) -> Result<(), NoProof> {
        if uid == self.instance.account.uid { Ok(()) } else { Err(NoProof::OtherOwner) }
    }
}

/// A name that is not UTF-8 would be printed as that of another file.
fn exact_text(path: &Path) -> Result<String, NoProof> {
    path.to_str().map(text).ok_or(NoProof::CannotTell)
}
