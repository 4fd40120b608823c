//! Starts the doctor's own program in a container, and talks to it in JSON lines.

use std::io::Write;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use super::engine;
use crate::facts::{ChildOutput, Container, Exit, NoEntry};
use crate::sys::child::{Child, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::own_program;

const LOADER: &str = include_str!("loader.py");

/// For an image whose Python is in no usual place. A running Hermes shows where it is.
const PYTHON_OF_A_PROCESS: &str = r#"for file in /proc/[0-9]*/cmdline; do
program=$(tr '\0' '\n' <"$file" | head -n 1)
case ${program##*/} in python*) exec "$program" "$@" ;; esac
done; echo no Python was found >&2; exit 127"#;

/// The ways to start a Python, which are tried in turn.
const PYTHONS: [&[&str]; 3] =
    [&["python3"], &["/opt/hermes/.venv/bin/python"], &["sh", "-c", PYTHON_OF_A_PROCESS, "sh"]];

/// What an engine that hangs costs, for each of the two steps of a start.
const START_LIMIT: Duration = Duration::from_secs(10);
/// More than a doctor takes to clean up.
const GRACE: Duration = Duration::from_secs(20);

/// Dropping it closes the input of the doctor inside, which then cleans up and ends.
pub struct Exec {
    client: Child,
    input: Option<Sender<Vec<u8>>>,
    has_started: bool,
}

impl Exec {
    /// A container that is not running is not started.
    pub fn start(container: &Container) -> Result<Self, NoEntry> {
        let boxed = || Box::new(container.clone());
        if !container.is_running() {
            return Err(NoEntry::Down { container: boxed(), errors: engine::logged_errors(container) });
        }
        let (mut exec, cpu) = Self::with_loader(container)?;
        let file = own_program::linux_file_name(&cpu);
        let no_program = |why| NoEntry::NoProgram { container: boxed(), file: file.clone(), why };
        let path = own_program::for_linux(&cpu).ok_or_else(|| {
            no_program(format!("it runs Linux on {cpu}, and the doctor has no program for that"))
        })?;
        let program = fs::read(&path).map_err(|error| no_program(format!("{}: {error}", path.display())))?;
        exec.write(format!("{:016}", program.len()).into_bytes());
        exec.write(program);
        match exec.receive(Deadline::after(START_LIMIT)) {
            Ok(greeting) if greeting["version"] == env!("CARGO_PKG_VERSION") => exec.has_started = true,
            Ok(_) => return Err(no_program(format!("{} is of another release", path.display()))),
            Err(output) if output.end == Exit::TimedOut => {
                return Err(NoEntry::Silent { engine: container.engine.clone() });
            }
            Err(output) => return Err(no_program(format!("the doctor's program {output}"))),
        }
        Ok(exec)
    }

    /// The running loader, and the container's CPU.
    fn with_loader(container: &Container) -> Result<(Self, String), NoEntry> {
        let mut why = String::new();
        for python in PYTHONS {
            let greeted = Self::spawn(container, python).and_then(|mut exec| {
                let greeting = exec.receive(Deadline::after(START_LIMIT))?;
                let cpu = greeting["cpu"].as_str().filter(|cpu| regex!(r"^\w{1,16}$").is_match(cpu));
                Ok((exec, cpu.unwrap_or("unknown").to_owned()))
            });
            match greeted {
                Ok(started) => return Ok(started),
                Err(output) if output.end == Exit::TimedOut => {
                    return Err(NoEntry::Silent { engine: container.engine.clone() });
                }
                Err(output) => why = format!("`{} exec` {output}", container.engine),
            }
        }
        Err(NoEntry::Failed { container: Box::new(container.clone()), why })
    }

    fn spawn(container: &Container, python: &[&str]) -> Result<Self, ChildOutput> {
        let mut command = engine::command(&container.engine);
        command.args(["exec", "-i"]).args(container.user.iter().flat_map(|user| ["-u", user]));
        command.arg(&container.id).args(python).args(["-I", "-S", "-B", "-c", LOADER]);
        let mut client =
            Child::spawn(&mut command, Guard::None).map_err(|error| ChildOutput::not_started(&error))?;
        // A write to a client that hangs would never return, so a thread does it.
        let (input, pending) = mpsc::channel::<Vec<u8>>();
        if let Some(mut pipe) = client.take_input() {
            thread::spawn(move || pending.iter().try_for_each(|bytes| pipe.write_all(&bytes)));
        }
        Ok(Self { client, input: Some(input), has_started: false })
    }

    pub fn send(&self, message: &Value) {
        self.write(format!("{message}\n").into_bytes());
    }

    pub fn receive(&mut self, deadline: Deadline) -> Result<Value, ChildOutput> {
        self.client.receive(deadline)
    }

    fn write(&self, bytes: Vec<u8>) {
        if let Some(input) = &self.input {
            // A client that has gone is noticed by the next `receive`.
            let _ = input.send(bytes);
        }
    }
}

impl Drop for Exec {
    fn drop(&mut self) {
        self.input = None;
        if self.has_started {
            self.client.wait(Deadline::for_cleanup(GRACE));
        }
    }
}
