//! The one account that the doctor has on Windows. Nobody is root here, an administrator included.

use std::io;
use std::sync::LazyLock;

use sysinfo::{ProcessRefreshKind, UpdateKind};

use crate::facts::Account;
use crate::sys::process_table::{detail, uid_in};

/// This user's security identifier, such as `S-1-5-21-…-1001`.
pub(super) fn own_sid() -> Option<&'static str> {
    static SID: LazyLock<Option<String>> = LazyLock::new(|| {
        let wanted = ProcessRefreshKind::nothing().with_user(UpdateKind::Always);
        detail(std::process::id().cast_signed(), wanted, |process| Some(process.user_id()?.to_string())).ok()
    });
    SID.as_deref()
}

pub fn current_uid() -> u32 {
    own_sid().and_then(uid_in).unwrap_or_default().max(1)
}

pub fn current_gid() -> u32 {
    current_uid()
}

pub fn with_uid(uid: u32) -> Account {
    let name = if uid == current_uid() { std::env::var("USERNAME").ok() } else { None };
    Account {
        uid,
        gid: uid,
        name: name.unwrap_or_else(|| uid.to_string()),
        home: std::env::home_dir().unwrap_or_default(),
    }
}

pub fn named(name: &str) -> Option<Account> {
    Some(with_uid(current_uid())).filter(|account| account.name.eq_ignore_ascii_case(name))
}

pub fn assume(account: &Account) -> io::Result<()> {
    Err(io::Error::other(format!("sign in as {}, and run the doctor there", account.name)))
}
