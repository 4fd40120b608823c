//! Each kind of action is applied to real files and processes: by its printed command, and by `fix`.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use hermes_browser::facts::LockHolder;
use hermes_browser::fix::{Applied, Applier};
use hermes_browser::hermes::process::leftovers;
use hermes_browser::hermes::profile_lock;
use hermes_browser::proof::{Claimant, NoProof, OwnProcess, Reason};
use hermes_browser::remedy::planner::words;
use hermes_browser::remedy::shell;
use hermes_browser::report::{self, Action, Change, Class, Shell};
use hermes_browser::sys::{env, files, os};
use serde_json::Value;

use crate::support::Home;

/// Kinds that need a real Hermes, systemd or root, and the test in `tests/doctor` that applies each.
const APPLIED_ELSEWHERE: [(&str, &str); 6] = [
    ("change-owner", "a_home_that_root_has_taken_over_is_named"),
    ("write-drop-in", "a_directive_that_stops_the_browser_is_named_and_its_drop_in_cures_it"),
    ("restart", "the_printed_restart_and_the_recipe_return_and_their_gateway_outlives_the_terminal"),
    ("restart-container", "a_stale_gateway_in_a_hardened_container_is_found_and_fixed_from_the_host"),
    ("on-host", "a_stopped_container_is_a_finding_and_stays_stopped"),
    ("install-plugin", "fix_offers_the_plugin_to_a_stale_gateway_and_needs_a_yes_for_it"),
];
/// Only macOS has the first, and the others have no command.
const CANNOT_RUN_HERE: [&str; 3] = ["clear-quarantine", "chat-command", "by-hand"];

fn action(change: Change) -> Action {
    Action { change, class: Class::Unsafe, user: None }
}

fn printed(change: Change) -> String {
    let shell = Shell { own_command: env!("CARGO_BIN_EXE_hermes-browser").into(), ..Shell::default() };
    shell::commands(&action(change), &shell).join("\n")
}

fn run_in_shell(home: &Home, script: &str) {
    let output =
        Command::new("/bin/sh").args(["-ec", script]).env("HERMES_HOME", &home.root).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

fn by_fix(home: &Home, change: Change) -> Applied {
    Applier::new(&home.root, &env::current(), false).apply(&[action(change)]).unwrap().remove(0)
}

/// A process that keeps `file` open, as a browser does with the `LOCK` of each database.
fn keep_open(home: &Home, file: &str) -> Child {
    home.write(file, "", 0o600);
    let file = fs::OpenOptions::new().append(true).open(home.path(file)).unwrap();
    Command::new("cat").stdin(Stdio::piped()).stdout(file).spawn().unwrap()
}

fn lock_for(home: &Home, process: &Child) {
    let _ = fs::remove_file(home.path("SingletonLock"));
    symlink(format!("{}-{}", os::host_name(), process.id()), home.path("SingletonLock")).unwrap();
}

fn holder(home: &Home) -> Option<LockHolder> {
    Some(profile_lock::holder(&home.root, &os::processes())?.1)
}

fn end_holder(home: &Home) -> Change {
    let Some(LockHolder::Here(holder)) = holder(home) else { panic!("the profile has no holder") };
    Change::EndProcesses { pids: vec![holder.pid], proof: vec![holder.proof.unwrap()].into() }
}

/// Sets up a case of `kind`, has `apply` apply it, and checks the effect.
fn check_kind(kind: &str, apply: fn(&Home, Change)) {
    let home = Home::new();
    home.write(".env", "A=1\n", 0o600);
    home.write("it's mine", "#!/bin/sh\n", 0o600);
    let copy = words(&["cp", &home.name("it's mine"), &home.name("copy")]);
    match kind {
        "set-variable" => {
            apply(&home, home.set_variable("A", "2"));
            assert_eq!(home.read(".env"), "A=2\n");
        }
        "remove-variable" => {
            apply(&home, Change::RemoveVariable { file: home.name(".env"), name: "A".into() });
            assert!(home.read(".env").starts_with('#'));
        }
        "unset-in-shell" => {
            let unset = printed(Change::UnsetInShell { name: "A".into() });
            run_in_shell(&home, &format!("export A=1; {unset}; test -z \"${{A+set}}\""));
        }
        "edit-config" => {
            apply(&home, home.set_key("a", "b"));
            assert_eq!(home.read("config.yaml"), "a: b\n");
        }
        "install" => {
            apply(&home, Change::Install { command: copy });
            assert!(home.path("copy").exists());
        }
        "inspect" => {
            apply(&home, Change::Inspect { command: copy });
            assert!(home.path("copy").exists());
        }
        "make-link" => {
            apply(&home, Change::MakeLink { file: home.name("bin/helper"), target: home.name("it's mine") });
            assert_eq!(fs::read_link(home.path("bin/helper")).unwrap(), home.path("it's mine"));
        }
        "make-executable" => {
            apply(&home, home.make_executable("it's mine"));
            assert_eq!(home.mode("it's mine"), 0o700);
        }
        "remove-file" => {
            symlink("another-host-7", home.path("SingletonLock")).unwrap();
            apply(&home, home.remove_lock());
            assert!(!home.path("SingletonLock").is_symlink());
        }
        "end-processes" => {
            let mut browser = keep_open(&home, "Default/LOCK");
            // `wait` would close its input, and so end it.
            let _input = browser.stdin.take();
            lock_for(&home, &browser);
            apply(&home, end_holder(&home));
            // `fix` may have reaped it already.
            assert!(!browser.wait().is_ok_and(|status| status.success()));
        }
        _ => panic!("no test applies an action of the kind {kind}"),
    }
}

#[test]
fn every_kind_of_action_is_applied() {
    let schema: Value = serde_json::from_str(&report::schema()).unwrap();
    let variants = schema["$defs"]["Action"]["oneOf"].as_array().unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/doctor");
    let other_tests: String = files::entries(folder).iter().filter_map(files::text).collect();
    assert!(variants.len() > APPLIED_ELSEWHERE.len() + CANNOT_RUN_HERE.len());
    for kind in variants.iter().map(|variant| variant["properties"]["kind"]["const"].as_str().unwrap()) {
        if let Some((_, test)) = APPLIED_ELSEWHERE.iter().find(|(applied, _)| *applied == kind) {
            assert!(other_tests.contains(&format!("fn {test}(")), "{test} is gone");
        } else if !CANNOT_RUN_HERE.contains(&kind) {
            check_kind(kind, |home, change| run_in_shell(home, &printed(change)));
            check_kind(kind, |home, change| assert!(by_fix(home, change).has_changed_something()));
        }
    }
}

#[test]
fn a_program_that_became_a_link_or_a_data_file_keeps_its_mode() {
    let home = Home::new();
    home.write("helper", "#!/bin/sh\n", 0o600);
    home.write("other", "#!/bin/sh\n", 0o600);
    let change = home.make_executable("helper");
    home.write("helper", "a note", 0o600);
    assert!(matches!(by_fix(&home, change.clone()), Applied::Refused(_)));
    fs::remove_file(home.path("helper")).unwrap();
    symlink("other", home.path("helper")).unwrap();
    assert!(matches!(by_fix(&home, change), Applied::Refused(_)));
    assert_eq!(home.mode("other"), 0o600);
}

#[test]
fn a_lock_stays_if_the_profile_was_opened_after_the_diagnosis() {
    let home = Home::new();
    symlink("another-host-7", home.path("SingletonLock")).unwrap();
    let change = home.remove_lock();
    let mut user = keep_open(&home, "Default/Cookies");
    assert!(matches!(holder(&home), Some(LockHolder::Elsewhere(Err(NoProof::ProfileInUse)))));
    assert!(matches!(by_fix(&home, change), Applied::Refused(_)));
    assert!(home.path("SingletonLock").is_symlink());
    user.wait().unwrap();
}

#[test]
fn a_locked_database_shows_a_browser_that_is_not_in_the_process_table() {
    let home = Home::new();
    symlink("another-host-7", home.path("SingletonLock")).unwrap();
    home.write("Default/Local Storage/leveldb/LOCK", "", 0o600);
    let lock = "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()";
    let mut command = Command::new("python3");
    command.args(["-c", lock, &home.name("Default/Local Storage/leveldb/LOCK")]);
    let mut browser = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    browser.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let seen = profile_lock::holder(&home.root, &[]);
    assert!(matches!(seen, Some((_, LockHolder::Elsewhere(Err(NoProof::ProfileInUse))))), "{seen:?}");
    browser.wait().unwrap();
}

#[test]
fn a_process_that_only_has_the_pid_of_a_lock_is_left_alone() {
    let home = Home::new();
    let mut reader = keep_open(&home, "chrome_debug.log");
    lock_for(&home, &reader);
    assert!(holder(&home).is_none());

    let mut browser = keep_open(&home, "Default/LOCK");
    lock_for(&home, &browser);
    let change = end_holder(&home);
    lock_for(&home, &reader);
    assert!(matches!(by_fix(&home, change), Applied::Ended(0)));
    assert!(reader.wait().unwrap().success() && browser.wait().unwrap().success());
}

#[test]
fn a_leftover_daemon_that_is_used_again_is_left_alone() {
    let home = Home::new();
    home.write("agent-browser-h_1/h_1.pid", "", 0o600);
    let sockets = fs::File::open(home.path("agent-browser-h_1")).unwrap();
    let mut command = Command::new("cat");
    command.arg0("agent-browser").env("AGENT_BROWSER_DAEMON", "1").env("HERMES_HOME", &home.root);
    command.env("AGENT_BROWSER_SOCKET_DIR", home.path("agent-browser-h_1"));
    let mut daemon = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // Its answer shows that it has started.
    daemon.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    daemon.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();

    sockets.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let (uid, pid) = (os::current_uid(), daemon.id().cast_signed());
    let found = leftovers::find(&os::processes(), uid, |pid| os::environment(pid).ok());
    let leftover = found.iter().find(|leftover| leftover.id.pid == pid).unwrap();
    let claimant =
        Claimant { uid, hermes_homes: vec![home.root.clone()], user_home: "/".into(), session: None };
    let proof = OwnProcess::started_for(&claimant, leftover.id, &leftover.started_for, Reason::LeftOver);
    let change = Change::EndProcesses { pids: vec![pid], proof: vec![proof.unwrap()].into() };

    sockets.set_modified(SystemTime::now()).unwrap();
    assert!(matches!(by_fix(&home, change.clone()), Applied::Ended(0)));
    sockets.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert!(matches!(by_fix(&home, change), Applied::Ended(1)));
    let _ = daemon.wait();
}

#[test]
fn an_action_from_a_saved_report_has_no_proof() {
    let home = Home::new();
    home.write("helper", "#!/bin/sh\n", 0o600);
    let saved = serde_json::to_string(&home.make_executable("helper")).unwrap();
    assert!(matches!(by_fix(&home, serde_json::from_str(&saved).unwrap()), Applied::Refused(_)));
    assert_eq!(home.mode("helper"), 0o600);
}
