//! Every child is in one Job Object, and so is all that it starts. Windows ends them when the doctor ends.

use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, IsProcessInJob, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, OpenThread, PROCESS_QUERY_INFORMATION, PROCESS_TERMINATE,
    ResumeThread, THREAD_SUSPEND_RESUME, TerminateProcess,
};

use super::processes::open_process;
use super::{checked, owned, size_in_u32};
use crate::facts::Process;
use crate::sys::os::Ending;

/// An anonymous pipe cannot be waited for, so it is looked at this often.
const PIPE_INTERVAL: Duration = Duration::from_millis(3);

/// Its only handle closes with the doctor, even if that is killed.
static JOB: LazyLock<io::Result<OwnedHandle>> = LazyLock::new(create_job);

fn create_job() -> io::Result<OwnedHandle> {
    // SAFETY: null asks for the default security and for no name. The handle is new.
    let job = unsafe { owned(CreateJobObjectW(null(), null())) }?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_in_u32::<JOBOBJECT_EXTENDED_LIMIT_INFORMATION>();
    // SAFETY: the pointer and the size are those of `limits`, which is the structure that this class takes.
    checked(unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size,
        )
    })?;
    Ok(job)
}

/// The job makes a sweeper needless.
pub fn sweeper_program() -> Option<PathBuf> {
    None
}

/// Starts a child in the job, where the console's Ctrl-C does not reach it. Without a job, nothing is started.
pub fn spawn_apart(command: &mut Command) -> io::Result<Child> {
    let job =
        JOB.as_ref().map_err(|error| io::Error::other(format!("no Job Object could be made: {error}")))?;
    // It is suspended until it is in the job, so that it cannot start a child outside.
    let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP).spawn()?;
    // SAFETY: both handles are open.
    let assigned = checked(unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) });
    assigned.and_then(|()| resume(child.id())).inspect_err(|_| end_child(&mut child))?;
    Ok(child)
}

/// The standard library does not hand out the thread of a new process, so it is looked up.
fn resume(pid: u32) -> io::Result<()> {
    // SAFETY: the call takes no pointer. The handle is new.
    let threads = unsafe { owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)) }?;
    let mut entry = THREADENTRY32 { dwSize: size_in_u32::<THREADENTRY32>(), ..THREADENTRY32::default() };
    // SAFETY: the snapshot is open, and `entry` states its own size.
    checked(unsafe { Thread32First(threads.as_raw_handle(), &raw mut entry) })?;
    while entry.th32OwnerProcessID != pid {
        // SAFETY: as above.
        checked(unsafe { Thread32Next(threads.as_raw_handle(), &raw mut entry) })?;
    }
    // SAFETY: the call takes no pointer. The handle is new.
    let thread = unsafe { owned(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID)) }?;
    // SAFETY: the handle is open.
    checked((unsafe { ResumeThread(thread.as_raw_handle()) } != u32::MAX).into())
}

/// What the child has started stays in the job, and ends with the workspace.
pub fn end_child(child: &mut Child) {
    let _ = child.kill();
}

/// Windows has no way to ask a process without a window to end.
pub fn end_process(pid: i32, _ending: Ending) -> io::Result<()> {
    let process = open_process(pid, PROCESS_TERMINATE)?;
    // SAFETY: the handle is open.
    checked(unsafe { TerminateProcess(process.as_raw_handle(), 1) })
}

/// A daemon whose parent has ended is still in the job.
pub fn is_escaped_child(process: &Process, _workspace: &Path) -> bool {
    let (Ok(job), Ok(process)) = (JOB.as_ref(), open_process(process.pid, PROCESS_QUERY_INFORMATION)) else {
        return false;
    };
    let mut is_in_job = 0;
    // SAFETY: both handles are open, and the pointer is to a local.
    let asked = unsafe { IsProcessInJob(process.as_raw_handle(), job.as_raw_handle(), &raw mut is_in_job) };
    asked != 0 && is_in_job != 0
}

/// Every process ends with a code here.
pub fn signal_of(_status: ExitStatus) -> i32 {
    0
}

/// Waits up to `limit` for any pipe, and says of each whether a read would return at once.
pub fn wait_readable(pipes: &[&PipeReader], limit: Duration) -> Vec<bool> {
    let started = Instant::now();
    loop {
        let ready: Vec<_> = pipes.iter().map(|pipe| is_readable(pipe)).collect();
        if ready.contains(&true) || started.elapsed() >= limit {
            return ready;
        }
        thread::sleep(PIPE_INTERVAL);
    }
}

/// A pipe that is closed is readable too: the read tells its end.
fn is_readable(pipe: &PipeReader) -> bool {
    let mut waiting = 0;
    // SAFETY: the handle is open, no buffer is given, and the one pointer is to a local.
    let is_open = unsafe {
        PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &raw mut waiting, null_mut())
    };
    is_open == 0 || waiting > 0
}
