//! The one way to run a child: in its own process group, with a deadline and bounded output.

use std::io::{self, PipeReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::deadline::Deadline;
use super::{files, os};
use crate::facts::{ChildOutput, Env, Exit};

/// How much of the end of an output stream is kept.
const TAIL_LIMIT: usize = 64 << 10;
/// The longest line of a JSON dialogue.
const LINE_LIMIT: usize = 4 << 20;

/// What the kernel forbids a child, where it can.
#[derive(Debug, Clone, Copy)]
pub enum Guard<'a> {
    /// For the browser under test, whose own sandbox needs what Landlock takes away.
    None,
    WritesOnlyIn(&'a Path),
    RunsOnly {
        writable: &'a Path,
        programs: &'a [PathBuf],
    },
}

/// Runs `command` to its end or to the deadline.
pub fn run(command: &mut Command, guard: Guard<'_>, deadline: Deadline) -> ChildOutput {
    run_with_input(command, Stdio::null(), guard, deadline)
}

pub fn run_with_input(
    command: &mut Command,
    input: Stdio,
    guard: Guard<'_>,
    deadline: Deadline,
) -> ChildOutput {
    match Child::spawn_with_input(command, input, guard) {
        Ok(mut child) => {
            child.stdout.limit = TAIL_LIMIT;
            let output = child.wait(deadline);
            log::debug!("{} {}", command.get_program().display(), output.end);
            output
        }
        Err(error) => ChildOutput::not_started(&error),
    }
}

/// Runs a command on the user's own terminal, where sudo can ask for a password and Ctrl-C ends it.
///
/// At the deadline it is left running, because it may have become something that the user wants. So both of
/// its outputs go to one nameless file: a pipe would break under it, or keep the doctor's caller waiting.
pub fn run_in_foreground(words: &[String], env: &Env, deadline: Deadline) -> ChildOutput {
    let run = || {
        let (name, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let log = os::temp_folders().iter().find_map(|folder| tempfile::tempfile_in(folder).ok());
        let mut log = log.ok_or_else(|| io::Error::other("no temporary folder can be written"))?;
        let mut command = Command::new(super::env::which(env, name).unwrap_or_else(|| name.into()));
        command.args(args).env_clear().envs(env.iter()).stdin(Stdio::null());
        let mut child = command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
        let status = deadline.retry(|| child.try_wait().ok()?);
        Ok(ChildOutput {
            end: status.map_or(Exit::TimedOut, exit_of),
            stdout: status.and_then(|_| files::tail(&mut log, TAIL_LIMIT as u64).ok()).unwrap_or_default(),
            stderr: String::new(),
            was_confined: false,
        })
    };
    run().unwrap_or_else(|error| ChildOutput::not_started(&error))
}

/// A command's own `Debug` form would show its variables.
fn command_line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ").replace('\n', "; ")
}

fn exit_of(status: std::process::ExitStatus) -> Exit {
    status.code().map_or_else(|| Exit::Signalled(os::signal_of(status)), Exit::Exited)
}

/// Starts `command` under `guard`, and says whether the kernel enforces it.
fn start(command: &mut Command, guard: Guard<'_>) -> io::Result<(std::process::Child, bool)> {
    let (writable, programs) = match guard {
        Guard::WritesOnlyIn(writable) if os::can_confine() => (writable, None),
        Guard::RunsOnly { writable, programs } => (writable, Some(programs)),
        Guard::None | Guard::WritesOnlyIn(_) => return Ok((os::spawn_apart(command)?, false)),
    };
    // Confinement lasts as long as the thread does, so each child gets a thread of its own.
    let started = thread::scope(|scope| {
        scope.spawn(|| os::confine_thread(writable, programs).and_then(|()| os::spawn_apart(command))).join()
    });
    Ok((started.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, true))
}

/// A running child that speaks JSON lines. Dropping it kills its process group.
pub struct Child {
    process: std::process::Child,
    stdin: Option<ChildStdin>,
    stdout: Pipe,
    stderr: Pipe,
    end: Option<Exit>,
    is_confined: bool,
}

impl Child {
    pub fn spawn(command: &mut Command, guard: Guard<'_>) -> io::Result<Self> {
        Self::spawn_with_input(command, Stdio::piped(), guard)
    }

    fn spawn_with_input(command: &mut Command, input: Stdio, guard: Guard<'_>) -> io::Result<Self> {
        log::debug!("started {}", command_line(command));
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let started = start(command.stdin(input).stdout(stdout_end).stderr(stderr_end), guard);
        // The command holds the child's ends of the pipes until it is given others.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (mut process, is_confined) = started?;
        Ok(Self {
            stdin: process.stdin.take(),
            stdout: Pipe::new(stdout, LINE_LIMIT),
            stderr: Pipe::new(stderr, TAIL_LIMIT),
            process,
            end: None,
            is_confined,
        })
    }

    /// Sends one message. A child that has gone is noticed by the next [`Self::receive`].
    pub fn send(&mut self, message: &Value) {
        if let Some(stdin) = &mut self.stdin {
            let _ = stdin.write_all(format!("{message}\n").as_bytes());
        }
    }

    /// For a caller that writes to the child by itself.
    pub fn take_input(&mut self) -> Option<ChildStdin> {
        self.stdin.take()
    }

    /// The next JSON object that the child prints; other lines are passed over.
    pub fn receive(&mut self, deadline: Deadline) -> Result<Value, ChildOutput> {
        let mut end = None;
        loop {
            while let Some(line) = self.stdout.take_line() {
                if let Ok(message @ Value::Object(_)) = serde_json::from_slice(&line) {
                    return Ok(message);
                }
            }
            match end {
                Some(end) => return Err(ChildOutput { stdout: String::new(), ..self.output(end) }),
                None => end = self.advance(deadline),
            }
        }
    }

    /// Closes the child's input and waits for it to leave.
    pub fn wait(&mut self, deadline: Deadline) -> ChildOutput {
        self.stdin = None;
        loop {
            if let Some(end) = self.advance(deadline) {
                return self.output(end);
            }
        }
    }

    /// The end of what it has written to its error output so far.
    pub fn errors(&mut self) -> String {
        self.pump(Duration::ZERO);
        self.stderr.text()
    }

    /// Gives the child until the deadline to clean up after itself.
    pub fn ask_to_end(&mut self, deadline: Deadline) {
        let _ = os::end_process(self.process.id().cast_signed(), os::Ending::Asked);
        self.wait(deadline);
    }

    fn output(&self, end: Exit) -> ChildOutput {
        ChildOutput {
            end,
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            was_confined: self.is_confined,
        }
    }

    /// Collects output for one tick. The child's exit ends the wait, not the end of its output:
    /// a daemon that it left behind may hold the pipes open for ever.
    fn advance(&mut self, deadline: Deadline) -> Option<Exit> {
        if let Ok(Some(status)) = self.process.try_wait() {
            while !deadline.passed() && self.pump(Duration::ZERO) {}
            self.end = Some(exit_of(status));
            return self.end.clone();
        }
        let Some(tick) = deadline.tick() else { return Some(Exit::TimedOut) };
        self.pump(tick);
        None
    }

    /// Reads from whichever pipes are ready within `wait`, and says whether any was.
    fn pump(&mut self, wait: Duration) -> bool {
        let mut open: Vec<_> =
            [&mut self.stdout, &mut self.stderr].into_iter().filter(|s| s.file.is_some()).collect();
        // With both pipes closed, the exit is a moment away.
        let wait = if open.is_empty() { wait.min(Duration::from_millis(1)) } else { wait };
        let ready = os::wait_readable(&open.iter().flat_map(|stream| &stream.file).collect::<Vec<_>>(), wait);
        for (stream, _) in open.iter_mut().zip(&ready).filter(|(_, ready)| **ready) {
            stream.fill();
        }
        ready.contains(&true)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Once the child is reaped its id may be another's; the workspace ends what it left.
        if self.end.is_none() {
            os::end_child(&mut self.process);
        }
    }
}

/// The end of what came down a pipe.
struct Pipe {
    file: Option<PipeReader>,
    bytes: Vec<u8>,
    limit: usize,
}

impl Pipe {
    fn new(pipe: PipeReader, limit: usize) -> Self {
        Self { file: Some(pipe), bytes: Vec::new(), limit }
    }

    fn fill(&mut self) {
        let mut chunk = [0; 16 << 10];
        match self.file.as_mut().map(|pipe| pipe.read(&mut chunk)) {
            Some(Ok(count @ 1..)) => self.bytes.extend(&chunk[..count]),
            Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => self.file = None,
        }
        if self.bytes.len() > self.limit {
            // Cut between lines: half a secret would no longer be recognised as one.
            let from = self.bytes.len() - self.limit / 2;
            let cut = memchr::memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |at| from + at + 1);
            self.bytes.drain(..cut);
        }
    }

    fn take_line(&mut self) -> Option<Vec<u8>> {
        let end = memchr::memchr(b'\n', &self.bytes)?;
        Some(self.bytes.drain(..=end).collect())
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sh(script: &str, limit: Duration) -> ChildOutput {
        run(Command::new("sh").args(["-c", script]), Guard::None, Deadline::after(limit))
    }

    #[test]
    fn collects_both_streams_and_the_status() {
        let output = sh("echo out; echo err >&2; exit 7", Duration::from_secs(30));
        assert_eq!((output.end, &*output.stdout, &*output.stderr), (Exit::Exited(7), "out\n", "err\n"));
    }

    #[test]
    fn a_child_that_prints_without_end_is_cut_off() {
        let output = sh("yes >&2 & exec yes", Duration::from_millis(300));
        assert_eq!(output.end, Exit::TimedOut);
        assert!(output.stdout.len() <= TAIL_LIMIT && output.stderr.len() <= TAIL_LIMIT);
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_does_not_delay_the_result() {
        let output = sh("sleep 600 & echo $!", Duration::from_mins(5));
        assert!(output.succeeded());
        os::end_process(output.first_line().parse().unwrap(), os::Ending::Forced).unwrap();
    }

    #[test]
    fn a_dialogue_passes_over_banners_and_reports_the_exit() {
        let deadline = Deadline::after(Duration::from_secs(30));
        let script = "echo banner; read line; echo \"$line\"; echo bye >&2";
        let mut child = Child::spawn(Command::new("sh").args(["-c", script]), Guard::None).unwrap();
        child.send(&serde_json::json!({"n": 1}));
        assert_eq!(child.receive(deadline).unwrap()["n"], 1);
        assert_eq!(child.receive(deadline).unwrap_err().to_string(), "exited with status 0:\nbye");
    }
}
