//! Undo, and the stored record that it reads.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use hermes_browser::fix::{Error, Outcome, Transaction, Undo, undo};
use hermes_browser::report::Change;
use hermes_browser::sys::replace::Owner;

use crate::support::{Home, RECORD, plan_now};

/// Never change this file: it stands for the backups that users have.
const VERSION_1: &str = include_str!("version-1.json");

#[test]
fn undo_restores_every_kind_of_change_byte_for_byte() {
    let home = Home::new();
    let latin1 = b"# caf\xe9\r\nA=1";
    home.write(".env", latin1, 0o640);
    home.write("helper", "#!/bin/sh\n", 0o640);
    symlink("host-123", home.path("SingletonLock")).unwrap();
    let listing = home.listing();
    let lines = vec!["PrivateTmp=no".into()];

    home.fix(&[
        home.set_variable("A", "2"),
        home.set_key("a", "b"),
        Change::WriteDropIn { file: home.name("systemd/unit.d/fix.conf"), lines, is_user_unit: true },
        home.make_executable("helper"),
        home.remove_lock(),
    ])
    .unwrap();
    assert_eq!(home.listing(), [".env", RECORD, "config.yaml", "helper", "systemd/unit.d/fix.conf"]);
    assert_eq!(home.mode("helper"), 0o740);

    assert!(home.undo().iter().all(|outcome| matches!(outcome, Outcome::Restored | Outcome::Removed)));
    assert_eq!(home.listing(), listing);
    assert!(!home.path("systemd").exists());
    assert_eq!(fs::read(home.path(".env")).unwrap(), latin1);
    assert_eq!([".env", "helper"].map(|name| home.mode(name)), [0o640, 0o640]);
    assert_eq!(fs::read_link(home.path("SingletonLock")).unwrap(), Path::new("host-123"));
    assert!(matches!(undo(&home.root), Ok(Undo::NothingToUndo)));
}

#[test]
fn undo_takes_back_every_plan_of_the_last_run_and_no_earlier_run() {
    let home = Home::new();
    home.fix(&[home.set_variable("A", "1")]).unwrap();
    let mut transaction = Transaction::begin(&home.root).unwrap();
    for change in [home.set_variable("A", "2"), home.set_key("a", "b"), home.set_variable("B", "3")] {
        transaction.apply(&plan_now(&[change]).edits).unwrap();
    }
    drop(transaction);
    assert!(matches!(home.undo()[..], [Outcome::Restored, Outcome::Removed]));
    assert_eq!(home.read(".env"), "A=1\n");
}

#[test]
fn each_undo_goes_one_fix_further_back_up_to_twenty() {
    let home = Home::new();
    for value in 0..25 {
        home.fix(&[home.set_variable("A", &value.to_string())]).unwrap();
    }
    for value in (4..24).rev() {
        assert!(matches!(home.undo()[..], [Outcome::Restored]));
        assert_eq!(home.read(".env"), format!("A={value}\n"));
    }
    assert!(home.undo().is_empty());
}

#[test]
fn undo_takes_back_the_setting_in_a_file_that_was_written_since() {
    let home = Home::new();
    home.write("dotfiles/mine", "B=1", 0o600);
    symlink("dotfiles/mine", home.path(".env")).unwrap();
    home.fix(&[home.set_variable("A", "2"), home.set_key("a", "b")]).unwrap();
    home.write(".env", "B=1\nA=2\nC=3\n", 0o600);
    home.write("config.yaml", "c: d\na: b\n", 0o600);
    assert!(matches!(home.undo()[..], [Outcome::SettingsRestored, Outcome::SettingsRestored]));
    assert_eq!([".env", "config.yaml"].map(|name| home.read(name)), ["B=1\nC=3\n", "c: d\n"]);
}

#[test]
fn undo_leaves_a_setting_that_was_changed_again_and_keeps_its_backup() {
    let home = Home::new();
    home.write(".env", "A=1\n", 0o600);
    home.fix(&[home.set_variable("A", "2"), home.set_key("a", "b")]).unwrap();
    home.write(".env", "A=mine\n", 0o600);
    assert!(matches!(home.undo()[..], [Outcome::EditedSince, Outcome::Removed]));
    assert_eq!(home.read(".env"), "A=mine\n");

    home.write(".env", "A=2\n", 0o600);
    assert!(matches!(home.undo()[..], [Outcome::Restored]));
}

#[test]
fn undo_keeps_a_mode_that_was_narrowed_since() {
    let home = Home::new();
    home.write(".env", "A=1\n", 0o644);
    home.write("helper", "#!/bin/sh\n", 0o644);
    home.fix(&[home.set_variable("A", "2"), home.make_executable("helper")]).unwrap();
    home.set_mode(".env", 0o600);
    home.set_mode("helper", 0o700);
    assert!(matches!(home.undo()[..], [Outcome::Restored, Outcome::Restored]));
    assert_eq!([".env", "helper"].map(|name| home.mode(name)), [0o600, 0o600]);
}

#[test]
fn a_fix_that_changes_nothing_keeps_the_last_backup() {
    let home = Home::new();
    home.fix(&[home.set_variable("A", "1")]).unwrap();
    let record = home.read(RECORD);
    home.fix(&[home.set_variable("A", "1")]).unwrap();
    assert_eq!(home.read(RECORD), record);
}

#[test]
fn a_version_1_record_still_opens_and_undoes() {
    let home = Home::new();
    let Owner { uid, gid } = Owner::current();
    let record = VERSION_1.replace("\"uid\": 1000", &format!("\"uid\": {uid}"));
    home.write(RECORD, record.replace("\"gid\": 1000", &format!("\"gid\": {gid}")), 0o600);
    home.write(".env", "A=2\n# Written since.\n", 0o640);
    home.write("unit.d/fix.conf", "[Service]\n", 0o644);
    home.write("helper", "", 0o755);
    home.fix(&[home.set_key("later", "fix")]).unwrap();

    home.undo();
    home.undo();

    assert_eq!(home.listing(), [".env", "SingletonLock", "helper"]);
    assert_eq!(home.read(".env"), "A=1\n# Written since.\n");
    assert_eq!([".env", "helper"].map(|name| home.mode(name)), [0o640, 0o644]);
}

#[test]
fn a_later_or_damaged_record_is_an_error_and_stays() {
    let home = Home::new();
    home.write(RECORD, r#"{"version": 2, "steps": "another shape"}"#, 0o600);
    assert!(matches!(undo(&home.root), Err(Error::BackupTooNew { version: 2, .. })));
    for damaged in ["", "[]", &VERSION_1[..200], &VERSION_1.replace("QT0xCg==", "secret!")] {
        home.write(RECORD, damaged, 0o600);
        assert!(matches!(undo(&home.root), Err(Error::BackupDamaged { .. })));
        assert_eq!(home.read(RECORD), damaged);
    }
}
