//! A kill, a full disk, and two runs at once. The child in each is this test program again.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use hermes_browser::fix::{Error, Outcome, Reason, Transaction, undo};

use crate::support::{Home, RECORD, plan_now};

const HOME_VARIABLE: &str = "INTERRUPTED_HOME";
const TASK_VARIABLE: &str = "INTERRUPTED_TASK";
const READY: &str = "child is ready";
const NO_ROOM: &str = "child found no room";
/// With the signal ignored, a write past the limit fails as on a full disk, for root too.
const SMALL_DISK: &str = "trap '' XFSZ; ulimit -f 1;";

/// Does nothing unless one of the tests below started it.
#[test]
fn child() {
    let (Some(root), Ok(task)) = (env::var_os(HOME_VARIABLE), env::var(TASK_VARIABLE)) else { return };
    let home = Home::at(root.into());
    let found_no_room = match task.as_str() {
        "fix" => matches!(home.fix(&[home.set_variable("A", "2")]), Err(Error::BackupNotWritten { .. })),
        "undo" => matches!(home.undo()[..], [Outcome::Failed(Reason::WriteFailed(_))]),
        _ => return fix_until_killed(&home),
    };
    if found_no_room {
        eprintln!("{NO_ROOM}");
    }
}

/// Each run applies two plans, and counts both files up by one. It gives up if no kill comes.
fn fix_until_killed(home: &Home) {
    let started = Instant::now();
    for round in (1..).take_while(|_| started.elapsed() < Duration::from_mins(1)) {
        let value = format!("v{round}");
        let mut transaction = Transaction::begin(&home.root).unwrap();
        if round == 1 {
            eprintln!("{READY}");
        }
        transaction.apply(&plan_now(&[home.set_variable("A", &value)]).edits).unwrap();
        transaction.apply(&plan_now(&[home.set_key("a", &value)]).edits).unwrap();
    }
}

fn command(home: &Home, task: &str, setup: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", &format!("{setup} exec \"$0\" --exact --nocapture interruptions::child")])
        .arg(env::current_exe().unwrap())
        .env(HOME_VARIABLE, &home.root)
        .env(TASK_VARIABLE, task)
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    command
}

fn start_looping(home: &Home) -> Child {
    let mut child = command(home, "loop", "").spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line.trim_end(), READY);
    child
}

fn run_on_a_full_disk(home: &Home, task: &str) {
    let output = command(home, task, SMALL_DISK).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).trim_end(), NO_ROOM);
}

/// Makes a file larger than the small disk.
fn padding() -> String {
    "# a comment that must survive\n".repeat(100)
}

/// The round that each file is in. Anything but a whole file fails here.
fn rounds(home: &Home) -> (u32, u32) {
    let round = |name: &str, prefix: &str| {
        let text = home.read(name);
        let number = text.strip_prefix(&format!("{}{prefix}", padding())).and_then(|n| n.strip_suffix('\n'));
        number.unwrap().parse().unwrap()
    };
    (round(".env", "A=v"), round("config.yaml", "a: v"))
}

#[test]
fn a_kill_at_any_moment_leaves_whole_files_and_a_working_undo() {
    for moment in 0..80 {
        let home = Home::new();
        home.write(".env", format!("{}A=v0\n", padding()), 0o600);
        home.write("config.yaml", format!("{}a: v0\n", padding()), 0o600);
        let mut child = start_looping(&home);
        thread::sleep(Duration::from_micros(moment * 700));
        child.kill().unwrap();
        child.wait().unwrap();

        let (round, config_round) = rounds(&home);
        assert!(round == config_round || round == config_round + 1);
        assert!(home.undo().iter().all(|outcome| matches!(outcome, Outcome::Restored)));
        let previous = round.saturating_sub(1);
        assert_eq!(rounds(&home), (previous, previous));
        let is_no_record = |name: &String| !name.contains("last-fix") && !name.contains("earlier-fix");
        assert_eq!(
            home.listing().into_iter().filter(is_no_record).collect::<Vec<_>>(),
            [".env", "config.yaml"]
        );
    }
}

#[test]
fn what_a_killed_run_left_is_removed_by_the_next() {
    let home = Home::new();
    home.fix(&[home.set_variable("A", "1")]).unwrap();
    home.write(".hermes-browser-tmp-a1b2c3", "A=", 0o600);
    home.write("backups/hermes-browser/.hermes-browser-tmp-a1b2c3", "{", 0o600);
    home.fix(&[]).unwrap();
    assert_eq!(home.listing(), [".env", RECORD]);
}

#[test]
fn a_full_disk_leaves_the_old_file_and_a_working_undo() {
    let home = Home::new();
    home.write(".env", padding(), 0o600);
    home.fix(&[home.set_variable("A", "1")]).unwrap();
    let fixed = home.read(".env");
    for task in ["fix", "undo"] {
        run_on_a_full_disk(&home, task);
        assert_eq!(home.read(".env"), fixed);
        assert_eq!(home.listing(), [".env", RECORD]);
    }
    home.undo();
    assert_eq!(home.read(".env"), padding());
}

#[test]
fn a_second_run_at_the_same_time_is_told_to_wait() {
    let home = Home::new();
    let first = Transaction::begin(&home.root).unwrap();
    assert!(matches!(undo(&home.root), Err(Error::Busy { .. })));
    let second = command(&home, "loop", "").output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("Busy"));
    assert!(home.listing().is_empty());
    drop(first);
    home.fix(&[home.set_variable("A", "1")]).unwrap();
}
