//! Whether a process in a container ends and starts with that container.

use jiff::SignedDuration;

use crate::facts::{Lifeline, Process, program_name};

/// Programs that only wait for their child, and end when it does.
const WRAPPERS: [&str; 14] = [
    "tini",
    "docker-init",
    "podman-init",
    "catatonit",
    "dumb-init",
    "s6-svscan",
    "sh",
    "bash",
    "dash",
    "ash",
    "su",
    "runuser",
    "sudo",
    "uv",
];
/// The entry point starts its child within this time. A later child of process 1 is an orphan.
const AT_START: SignedDuration = SignedDuration::from_secs(10);

pub fn of(process: &Process, table: &[Process]) -> Lifeline {
    let chain: Vec<_> = [process].into_iter().chain(process.ancestors(table)).collect();
    match chain[..] {
        [Process { pid: 1, .. }] => Lifeline::MainProcess,
        [.., first_child, init @ Process { pid: 1, .. }]
            if first_child.started.duration_since(init.started) < AT_START =>
        {
            if chain[1..].iter().all(|parent| is_wrapper(parent)) {
                Lifeline::MainProcess
            } else {
                Lifeline::UnderMainProcess
            }
        }
        _ => Lifeline::Apart,
    }
}

fn is_wrapper(process: &Process) -> bool {
    // A shell without arguments has a person at it.
    process.argv.len() > 1 && WRAPPERS.contains(&program_name(&process.argv[0]).as_str())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    /// Each process is a child of the one before it, and has its command and the second of its start.
    fn of_last(chain: &[(&str, i64)]) -> Lifeline {
        let process = |(pid, &(command, second)): (i32, &(&str, i64))| Process {
            pid,
            parent: pid - 1,
            argv: command.split(' ').map(str::to_owned).collect(),
            started: Timestamp::from_second(second).unwrap(),
            ..Process::default()
        };
        let table: Vec<_> = (1..).zip(chain).map(process).collect();
        of(table.last().unwrap(), &table)
    }

    #[test]
    fn only_a_gateway_that_the_entry_point_waits_for_is_the_main_process() {
        assert_eq!(of_last(&[("hermes gateway", 0)]), Lifeline::MainProcess);
        assert_eq!(of_last(&[("/bin/tini -g", 0), ("sh /start", 0), ("hermes", 90)]), Lifeline::MainProcess);
        assert_eq!(of_last(&[("python server.py", 0), ("hermes", 2)]), Lifeline::UnderMainProcess);
        assert_eq!(of_last(&[("/bin/tini -g", 0), ("hermes", 600)]), Lifeline::Apart);
    }
}
