//! What is planned, what is refused, and what applying keeps.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown, symlink};

use hermes_browser::fix::files::plan;
use hermes_browser::fix::{Applied, Applier, Error, Reason, Refusal, Transaction};
use hermes_browser::report::{Action, Change, Class};
use hermes_browser::sys::replace::Owner;
use jiff::Timestamp;

use crate::support::{Home, RECORD, plan_now};

fn refusal(change: Change) -> Reason {
    let mut plan = plan_now(&[change]);
    assert!(plan.edits.is_empty());
    plan.refusals.remove(0).reason
}

#[test]
fn changes_to_one_file_give_one_diff_without_its_other_lines_or_comments() {
    let home = Home::new();
    home.write(".env", "KEY=secret\r\nA=1 # secret\r\nTOKEN=secret", 0o600);
    let by_hand = Change::ByHand { step: "Wait.".into() };
    let plan = plan_now(&[home.set_variable("A", "2"), by_hand, home.set_variable("B", "3")]);
    let [edit] = plan.edits.as_slice() else { panic!("{plan:?}") };
    let name = home.name(".env");
    assert_eq!(edit.diff().join("\n"), format!("--- {name}\n+++ {name}\n-A=1\n+A=2\n+B=3"));
    assert_eq!(home.listing(), [".env"]);
}

#[test]
fn a_file_that_must_not_be_written_is_refused() {
    let home = Home::new();
    let change = || home.set_variable("A", "2");
    home.write(".env", "A=1\n", 0o400);
    assert!(matches!(refusal(change()), Reason::ReadOnly));
    assert!(plan_now(&[home.set_variable("A", "1")]).refusals.is_empty());

    home.set_mode(".env", 0o600);
    home.set_mode("", 0o500);
    assert!(matches!(refusal(change()), Reason::FolderReadOnly));
    home.set_mode("", 0o700);

    let stale = plan(&[&change()], Timestamp::UNIX_EPOCH);
    assert!(matches!(stale.refusals[0].reason, Reason::ChangedSinceDiagnosis));

    fs::hard_link(home.path(".env"), home.path("twin")).unwrap();
    assert!(matches!(refusal(change()), Reason::HardLinked));
}

#[test]
fn a_link_is_judged_by_where_it_leads() {
    let refusal_for = |target: &str| {
        let home = Home::new();
        symlink(target, home.path(".env")).unwrap();
        refusal(home.set_variable("A", "1"))
    };
    assert!(matches!(refusal_for("/nix/store/none-hermes/.env"), Reason::Managed));
    assert!(matches!(refusal_for("unmounted/.env"), Reason::FolderMissing));
    assert!(matches!(refusal_for(".env"), Reason::NotRegular));
    assert!(matches!(refusal_for("."), Reason::NotRegular));
}

#[test]
fn a_file_that_does_not_parse_is_refused_without_quoting_it() {
    let home = Home::new();
    home.write("config.yaml", "key: \"secret\n", 0o600);
    let message = refusal(home.set_key("a", "b")).to_string();
    assert!(message.contains("not valid YAML") && !message.contains("secret"), "{message}");
}

#[test]
fn a_file_that_changed_after_the_plan_stops_the_whole_plan() {
    let home = Home::new();
    let plan = plan_now(&[home.set_key("a", "b"), home.set_variable("A", "2")]);
    home.write(".env", "A=mine\n", 0o600);
    let result = Transaction::begin(&home.root).unwrap().apply(&plan.edits);
    assert!(matches!(result, Err(Error::Refused(Refusal { reason: Reason::ChangedSincePlan, .. }))));
    assert_eq!(home.listing(), [".env"]);
}

#[test]
fn applying_keeps_the_link_the_mode_and_the_owner() {
    let home = Home::new();
    home.write("dotfiles/env", "A=1\n", 0o640);
    symlink("dotfiles/env", home.path(".env")).unwrap();
    if Owner::current().uid == 0 {
        chown(home.path("dotfiles/env"), Some(1234), Some(5678)).unwrap();
        chown(&home.root, Some(1234), Some(1234)).unwrap();
    }
    let metadata = |name| fs::metadata(home.path(name)).unwrap();
    let owner = Owner::of(&metadata(".env"));

    home.fix(&[home.set_variable("A", "2"), home.set_key("a", "b")]).unwrap();

    assert!(home.path(".env").is_symlink());
    assert_eq!(home.read("dotfiles/env"), "A=2\n");
    assert_eq!((home.mode(".env"), Owner::of(&metadata(".env"))), (0o640, owner));
    assert_eq!((home.mode("config.yaml"), metadata("config.yaml").uid()), (0o600, owner.uid));
    assert_eq!((home.mode("backups/hermes-browser"), home.mode(RECORD)), (0o700, 0o600));
}

#[test]
fn an_install_runs_before_the_edit_that_follows_it() {
    let home = Home::new();
    let check = ["/bin/sh", "-c", "test ! -e \"$0\"", &home.name(".env")].map(str::to_owned);
    let actions = [Change::Install { command: check.into() }, home.set_variable("A", "1")]
        .map(|change| Action { change, class: Class::Unsafe, user: None });
    let mut applier = Applier::new(&home.root, &hermes_browser::sys::env::current(), false);
    let outcomes: Vec<_> =
        Applier::batches(&actions).flat_map(|batch| applier.apply(batch).unwrap()).collect();
    assert!(matches!(outcomes[..], [Applied::Ran(_), Applied::Edited(_)]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_keeps_its_access_list_and_gains_none_from_its_folder() {
    const LIST: &str = "system.posix_acl_access";
    // user::rw-, user:1501:r--, group::---, mask::r--, other::---
    let rows = [(1u16, 6u16, u32::MAX), (2, 4, 1501), (4, 0, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    let rows = rows
        .map(|(tag, rights, id)| [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    let list = [2u32.to_le_bytes().to_vec(), rows.concat()].concat();
    let home = Home::new();
    home.write(".env", "A=1\n", 0o600);
    home.write("config.yaml", "a: x\n", 0o640);
    xattr::set(home.path(".env"), LIST, &list).unwrap();
    xattr::set(&home.root, "system.posix_acl_default", &list).unwrap();
    let lists = || [".env", "config.yaml"].map(|name| xattr::get(home.path(name), LIST).unwrap());

    home.fix(&[home.set_variable("A", "2"), home.set_key("a", "b")]).unwrap();
    assert_eq!(lists(), [Some(list.clone()), None]);
    home.undo();
    assert_eq!(lists(), [Some(list), None]);
}
