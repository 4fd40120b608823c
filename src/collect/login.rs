//! Where the bot of a setup keeps its logins, for a person to add one.

use crate::facts::{LoginPlace, Os, Remote, Setup, switches_for_login};
use crate::routes::login;
use crate::sys::{env, os};

/// `None` if its browser did not work. The error completes "because".
pub fn login_place(setup: &Setup) -> Result<Option<LoginPlace>, String> {
    if let Some(Remote::Cdp(endpoint)) = &setup.launch.remote {
        let endpoint = endpoint.as_ref().ok();
        return Ok(endpoint.map(|endpoint| LoginPlace::Attached { socket_url: endpoint.socket_url.clone() }));
    }
    let folder = login::profile_folder(setup)?.unwrap_or_else(|| setup.own_profile_folder());
    if let Some(sign) = login::sign_of_use(&folder, &os::processes()) {
        return Err(format!("{sign}. Try again when the bot has closed its browser"));
    }
    let Some((page_load, browser)) = setup.launch.page_load().zip(setup.local_browser()) else {
        return Ok(None);
    };
    let program = browser.path.display().to_string();
    let has_screen = Os::current().has_screen(&env::current()) && !program.contains("headless");
    let command = [program].into_iter().chain(switches_for_login(&page_load.command_line)).collect();
    Ok(page_load.loaded.is_ok().then_some(LoginPlace::Profile { folder, command, has_screen }))
}
