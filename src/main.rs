use std::panic;
use std::process::ExitCode;

use hermes_browser::cli::args::{Cli, asks_for_json};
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
    let arguments = match commands::arguments() {
        Ok(arguments) => arguments,
        Err(error) => return output::finish(give_up(&format!("{error:#}"), false)),
    };
    let is_json = asks_for_json(&arguments);
    let cli = match Cli::parse_with_default(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            if is_json && error.use_stderr() {
                output::print_error(error.to_string().trim_start_matches("error: ").trim_end());
            }
            error.exit()
        }
    };
    output::finish(match panic::catch_unwind(|| commands::run(cli)) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => give_up(&format!("{error:#}"), is_json),
        Err(_) => give_up("the doctor stopped because of an internal error", is_json),
    })
}

fn give_up(message: &str, is_json: bool) -> u8 {
    complain(message);
    if is_json {
        output::print_error(message);
    }
    OWN_ERROR
}
