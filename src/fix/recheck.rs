//! Looks again, just before an action that needs proof. The machine may have changed since the diagnosis.

use std::path::Path;

use super::Refusal;
use crate::facts::{LeftoverKind, LockHolder, Process};
use crate::hermes::process::{daemons, leftovers};
use crate::hermes::profile_lock;
use crate::proof::{NoProof, OwnProcess, Reason, UnusedLock};
use crate::report::{Change, Proof};
use crate::sys::{os, ownership};

/// Proves a change to a file anew. Any other change passes.
pub fn file(change: &Change) -> Result<(), Refusal> {
    let (file, outcome) = match change {
        Change::ChangeOwner { file, proof, .. } => {
            let homes: Vec<_> = proof.get().iter().map(|proof| proof.home().to_owned()).collect();
            (file, same(proof, ownership::left_by_root(file.as_ref(), &homes)))
        }
        Change::MakeExecutable { file, proof } => (file, same(proof, ownership::own_program(file.as_ref()))),
        Change::RemoveLock { file, proof } => (file, same(proof, unused_lock(file.as_ref()))),
        _ => return Ok(()),
    };
    outcome.map_err(|why| Refusal { path: file.into(), reason: super::Reason::Unproven(why) })
}

/// Whether the process is still the same one, and should still end for the same reason.
pub fn process(proof: &OwnProcess, table: &[Process]) -> bool {
    let (id, environment) = (proof.id(), |pid| os::environment(pid).ok());
    match proof.reason() {
        Reason::HoldsProfile(profile) => matches!(
            profile_lock::holder(profile, table),
            Some((_, LockHolder::Here(holder))) if holder.proof.as_ref() == Ok(proof)
        ),
        Reason::BoundTo(address) => daemons::find(table, id.uid, environment, |_| false)
            .into_iter()
            .filter(|daemon| daemon.id == id)
            .filter_map(|daemon| daemon.browser?.address)
            .any(|bound| bound.to_string() == *address),
        Reason::LeftOver => leftovers::find(table, id.uid, environment)
            .iter()
            .any(|leftover| leftover.id == id && leftover.kind != LeftoverKind::Closing),
    }
}

fn unused_lock(file: &Path) -> Result<UnusedLock, NoProof> {
    let profile = file.parent().ok_or(NoProof::CannotTell)?;
    match profile_lock::holder(profile, &os::processes()) {
        Some((_, LockHolder::Elsewhere(unused))) => unused,
        Some((_, LockHolder::Here(_))) => Err(NoProof::ProfileInUse),
        None => Err(NoProof::Changed),
    }
}

fn same<T: PartialEq>(earlier: &Proof<T>, now: Result<T, NoProof>) -> Result<(), NoProof> {
    if earlier.get() == Some(&now?) { Ok(()) } else { Err(NoProof::Changed) }
}
