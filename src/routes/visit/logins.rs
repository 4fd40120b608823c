//! Gives the doctor's browser a copy of the logins that the bot's browser has. The originals are only read.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::net::cdp::{Cdp, Page};
use crate::sys::deadline::Deadline;
use crate::sys::files;

/// Where a Chromium profile keeps what sites use to know a user, and the key to it.
const LOGIN_FILES: [&str; 5] = [
    "Local State",
    "Default/Cookies",
    "Default/Network/Cookies",
    "Default/Local Storage",
    "Default/IndexedDB",
];

/// Returns whether the profile had anything to copy.
pub fn copy_profile(real: &Path, scratch: &Path, deadline: Deadline) -> bool {
    let mut pending: Vec<_> = LOGIN_FILES.iter().map(|name| (real.join(name), scratch.join(name))).collect();
    let mut has_copied = false;
    while let Some((from, to)) = pending.pop().filter(|_| !deadline.passed()) {
        if from.is_dir() && !from.is_symlink() {
            let inside = files::entries(&from).into_iter();
            pending.extend(inside.filter_map(|path| Some((path.clone(), to.join(path.file_name()?)))));
        } else if let Ok(bytes) = files::read(&from) {
            has_copied |= fs::create_dir_all(to.parent().unwrap_or(scratch))
                .and_then(|()| fs::write(&to, bytes))
                .is_ok();
        }
    }
    has_copied
}

/// Copies an attached browser's cookies into the doctor's context there. Returns whether it had any.
pub fn copy_cookies(cdp: &mut Cdp, page: &Page) -> bool {
    let mut listing = cdp.call(None, "Storage.getCookies", json!({})).unwrap_or_default();
    let Some(Value::Array(cookies)) = listing.get_mut("cookies") else { return false };
    // A cookie that lasts for the session is listed with a time in the past.
    for cookie in
        cookies.iter_mut().filter(|cookie| cookie["session"] == true).filter_map(Value::as_object_mut)
    {
        cookie.remove("expires");
    }
    let copy = json!({"cookies": cookies, "browserContextId": page.context});
    !cookies.is_empty() && cdp.call(None, "Storage.setCookies", copy).is_ok()
}
