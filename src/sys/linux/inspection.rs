//! Looking at another process without changing it: its memory, limits and mounts.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use procfs::process::{Limit, LimitValue, Limits};

use crate::facts::{NotInspected, Restrictions, Rule, Setting, Shortage, Source};
use crate::sys::{account, files};

/// Chromium cannot start with less than the first, and is at risk with less than the second.
const TASKS_NEEDED: [u64; 2] = [40, 150];
const MEMORY_NEEDED: [u64; 2] = [0, 300 << 20];

/// Opens a process's memory for reading. Where Yama would refuse and log it, nothing is tried.
pub fn open_memory(pid: i32) -> Result<File, NotInspected> {
    let scope = files::text("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "3" => return Err(NotInspected::Failed("Yama forbids it, even for root".into())),
        "1" | "2" if !account::is_root() => return Err(NotInspected::NeedsRoot),
        _ => {}
    }
    File::open(format!("/proc/{pid}/mem")).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied if !account::is_root() => NotInspected::NeedsRoot,
        _ => NotInspected::Failed(error.to_string()),
    })
}

pub fn executable_of(pid: i32) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe"))
}

/// The lines of the memory map that say where each file starts.
pub fn mapped_files(pid: i32) -> String {
    let starts_file = |line: &&str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        matches!(fields[..], [_, _, "00000000", _, inode, ..] if inode != "0")
    };
    let maps = files::text(format!("/proc/{pid}/maps")).unwrap_or_default();
    maps.lines().filter(starts_file).collect::<Vec<_>>().join("\n")
}

/// What the kernel shows of the ways in which a process is more restricted than the doctor, and
/// whether it has a seccomp filter. The filter itself cannot be read.
pub fn restrictions_of(pid: i32) -> (Restrictions, bool) {
    let (Ok(process), Ok(own)) = (procfs::process::Process::new(pid), procfs::process::Process::myself())
    else {
        return Default::default();
    };
    let status = process.status().ok();
    let has_no_new_privileges = status.as_ref().is_some_and(|status| status.nonewprivs == Some(1));
    let mut rules = match (process.limits(), own.limits()) {
        (Ok(limits), Ok(own_limits)) => lower_limits(&limits, &own_limits),
        _ => Vec::new(),
    };
    if has_no_new_privileges && own.status().is_ok_and(|status| status.nonewprivs != Some(1)) {
        rules.push((Rule::NoNewPrivileges, setting("NoNewPrivileges", "yes")));
    }
    let mounts_of = |process: &str| fs::read_link(format!("/proc/{process}/ns/mnt")).ok();
    let has_own_mounts = mounts_of(&pid.to_string()).is_some_and(|mounts| Some(mounts) != mounts_of("self"));
    let restrictions = Restrictions {
        rules,
        untested: Vec::new(),
        root: has_own_mounts.then(|| format!("/proc/{pid}/root").into()),
        working_folder: process.cwd().ok(),
        shortages: shortages(&process),
        lacks_callers_limits: process.limits().is_ok_and(|limits| {
            let its_own = tight(&limits);
            tight_limits().iter().any(|limit| !its_own.contains(limit))
        }),
    };
    (restrictions, status.is_some_and(|status| status.seccomp == Some(2)))
}

/// The doctor's own limits that can stop a browser. All that it starts has them too.
pub fn tight_limits() -> Vec<Setting> {
    procfs::process::Process::myself()
        .and_then(|own| own.limits())
        .map(|limits| tight(&limits))
        .unwrap_or_default()
}

/// Chromium reserves more than a terabyte of addresses, and needs hundreds of threads and files.
fn tight(limits: &Limits) -> Vec<Setting> {
    let kinds = [
        ("ulimit -v", limits.max_address_space.soft_limit, 1 << 42, 1024),
        ("ulimit -d", limits.max_data_size.soft_limit, 1 << 33, 1024),
        ("ulimit -f", limits.max_file_size.soft_limit, 1 << 26, 1024),
        ("ulimit -u", limits.max_processes.soft_limit, 512, 1),
        ("ulimit -n", limits.max_open_files.hard_limit, 512, 1),
    ];
    let is_tight = |(name, limit, enough, unit): (&str, LimitValue, u64, u64)| match limit {
        LimitValue::Value(value) if value < enough => Some(setting(name, &(value / unit).to_string())),
        _ => None,
    };
    kinds.into_iter().filter_map(is_tight).collect()
}

fn setting(name: &str, value: &str) -> Setting {
    Setting { name: name.to_owned(), value: value.to_owned(), source: Source::Process }
}

fn lower_limits(limits: &Limits, own: &Limits) -> Vec<(Rule, Setting)> {
    type Pick = fn(&Limits) -> LimitValue;
    const SOFT: fn(&Limit) -> LimitValue = |limit| limit.soft_limit;
    let kinds: [(&str, Pick); 5] = [
        // Chromium raises this one to the hard limit.
        ("LimitNOFILE", |limits| limits.max_open_files.hard_limit),
        ("LimitNPROC", |limits| SOFT(&limits.max_processes)),
        ("LimitAS", |limits| SOFT(&limits.max_address_space)),
        ("LimitDATA", |limits| SOFT(&limits.max_data_size)),
        ("LimitFSIZE", |limits| SOFT(&limits.max_file_size)),
    ];
    let number = |value| if let LimitValue::Value(number) = value { number } else { u64::MAX };
    let lower = kinds.into_iter().filter(|(_, pick)| number(pick(limits)) < number(pick(own)));
    lower
        .map(|(name, pick)| {
            let value = number(pick(limits));
            (Rule::Limit(name.to_owned(), value), setting(name, &value.to_string()))
        })
        .collect()
}

fn shortages(process: &procfs::process::Process) -> Vec<Shortage> {
    let groups = process.cgroups().map(|groups| groups.0).unwrap_or_default();
    let Some(group) = groups.iter().find(|group| group.hierarchy == 0) else { return Vec::new() };
    let text = |file: &str| files::text(format!("/sys/fs/cgroup{}/{file}", group.pathname));
    let number = |file: &str| text(file)?.trim().parse::<u64>().ok();
    // The rest of a group's memory is cache, which the kernel gives back.
    let memory_in_use =
        || text("memory.stat")?.lines().find_map(|line| line.strip_prefix("anon ")?.parse().ok());
    let shortage = |directive, limit: Option<u64>, used: Option<u64>, [least, enough]: [u64; 2]| {
        let (limit, used) = limit.zip(used)?;
        let left = limit.saturating_sub(used);
        (left < enough).then_some(Shortage { directive, limit, used, is_fatal: left < least })
    };
    let tasks = shortage("TasksMax", number("pids.max"), number("pids.current"), TASKS_NEEDED);
    tasks
        .into_iter()
        .chain(shortage("MemoryMax", number("memory.max"), memory_in_use(), MEMORY_NEEDED))
        .collect()
}
