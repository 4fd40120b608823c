use std::panic;
use std::process::ExitCode;

use hermes_browser::cli::commands;
use hermes_browser::cli::output::{self, OWN_ERROR, complain};
use hermes_browser::sys;

fn main() -> ExitCode {
    if let Some(code) = sys::os::run_internal_step().or_else(sys::sweeper::run_step) {
        return code;
    }
    // A panic's message could quote a secret, and the YAML parser's are expected and caught.
    panic::set_hook(Box::new(|info| {
        if let Some(place) = info.location().filter(|place| !place.file().contains("libyaml")) {
            complain(&format!("internal error at {place}; please report it"));
        }
    }));
    let code = match panic::catch_unwind(|| commands::run(commands::parse()?)) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => {
            complain(&format!("{error:#}"));
            OWN_ERROR
        }
        Err(_) => OWN_ERROR,
    };
    output::finish(code)
}
