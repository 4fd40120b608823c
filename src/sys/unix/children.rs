//! Starting, watching and ending children.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use crate::sys::os::Ending;

/// Starts a child in a process group of its own, where the terminal's Ctrl-C does not reach it.
pub fn spawn_apart(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

/// Ends a child of [`spawn_apart`] that has not been reaped, with its process group.
pub fn end_child(child: &mut Child) {
    let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
}

/// Also reaps the process, if it is a child that has ended.
pub fn end_process(pid: i32, ending: Ending) -> io::Result<()> {
    let pid = Pid::from_raw(pid);
    kill(pid, if ending == Ending::Forced { Signal::SIGKILL } else { Signal::SIGTERM })?;
    let _ = waitpid(pid, Some(WaitPidFlag::WNOHANG));
    Ok(())
}

pub fn signal_of(status: ExitStatus) -> i32 {
    status.signal().unwrap_or_default()
}

/// Waits up to `limit` for any pipe, and says of each whether a read would return at once.
pub fn wait_readable(pipes: &[&PipeReader], limit: Duration) -> Vec<bool> {
    let mut polled: Vec<_> = pipes.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
    let _ = poll(&mut polled, PollTimeout::try_from(limit).unwrap_or(PollTimeout::ZERO));
    polled.iter().map(|pipe| pipe.any().unwrap_or(true)).collect()
}
