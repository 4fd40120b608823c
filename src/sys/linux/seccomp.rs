//! The seccomp filters that systemd builds for its hardening directives.

use std::collections::BTreeMap;
use std::error::Error;

use nix::libc::{self, c_int};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use syscalls::Sysno;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
/// For each system call, the cases that match. With no case listed, every call does.
type Calls = BTreeMap<i64, Vec<SeccompRule>>;

const NAMESPACES: [(&str, c_int); 7] = [
    ("cgroup", libc::CLONE_NEWCGROUP),
    ("ipc", libc::CLONE_NEWIPC),
    ("mnt", libc::CLONE_NEWNS),
    ("net", libc::CLONE_NEWNET),
    ("pid", libc::CLONE_NEWPID),
    ("user", libc::CLONE_NEWUSER),
    ("uts", libc::CLONE_NEWUTS),
];
const FAMILIES: [(&str, c_int); 4] = [
    ("AF_UNIX", libc::AF_UNIX),
    ("AF_INET", libc::AF_INET),
    ("AF_INET6", libc::AF_INET6),
    ("AF_NETLINK", libc::AF_NETLINK),
];

/// `RestrictNamespaces=`
pub fn restrict_namespaces(allowed: &[String]) -> Result {
    let forbidden = NAMESPACES.iter().filter(|(name, _)| !allowed.iter().any(|allowed| allowed == name));
    let cases = forbidden.map(|&(_, flag)| has_bits(0, flag)).collect::<Result<Vec<_>>>()?;
    if cases.is_empty() {
        return Ok(());
    }
    // A filter cannot see the flags of clone3, so callers are made to fall back on clone.
    refuse([(libc::SYS_clone3, Vec::new())].into(), libc::ENOSYS)?;
    refuse([(libc::SYS_unshare, cases.clone()), (libc::SYS_clone, cases)].into(), libc::EPERM)
}

/// `MemoryDenyWriteExecute=`
pub fn forbid_writable_code() -> Result {
    let becomes_code = vec![has_bits(2, libc::PROT_EXEC)?];
    let calls = [
        (libc::SYS_mmap, vec![has_bits(2, libc::PROT_EXEC | libc::PROT_WRITE)?]),
        (libc::SYS_mprotect, becomes_code.clone()),
        (libc::SYS_pkey_mprotect, becomes_code),
    ];
    refuse(calls.into(), libc::EPERM)
}

/// `RestrictAddressFamilies=`
pub fn forbid_socket_families(names: &[String]) -> Result {
    let denied = FAMILIES.iter().filter(|(name, _)| names.iter().any(|denied| denied == name));
    let cases = denied.map(|&(_, family)| case(0, SeccompCmpOp::Eq, family)).collect::<Result<Vec<_>>>()?;
    if cases.is_empty() { Ok(()) } else { refuse([(libc::SYS_socket, cases)].into(), libc::EAFNOSUPPORT) }
}

/// `SystemCallFilter=`. Names that this CPU does not have are skipped.
pub fn filter_calls(names: &[String], is_deny_list: bool, returns_error: bool) -> Result {
    let numbers = names.iter().filter_map(|name| name.parse::<Sysno>().ok());
    let calls = numbers.map(|call| (call.id().into(), Vec::new())).collect();
    let refusal = if returns_error { error(libc::EPERM) } else { SeccompAction::KillProcess };
    if is_deny_list {
        install(calls, refusal, SeccompAction::Allow)
    } else {
        install(calls, SeccompAction::Allow, refusal)
    }
}

fn has_bits(argument: u8, bits: c_int) -> Result<SeccompRule> {
    case(argument, SeccompCmpOp::MaskedEq(bits.cast_unsigned().into()), bits)
}

fn case(argument: u8, comparison: SeccompCmpOp, value: c_int) -> Result<SeccompRule> {
    let value = value.cast_unsigned().into();
    Ok(SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?])?)
}

fn error(errno: c_int) -> SeccompAction {
    SeccompAction::Errno(errno.cast_unsigned())
}

fn refuse(calls: Calls, errno: c_int) -> Result {
    install(calls, error(errno), SeccompAction::Allow)
}

fn install(calls: Calls, on_match: SeccompAction, otherwise: SeccompAction) -> Result {
    let filter = SeccompFilter::new(calls, otherwise, on_match, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
