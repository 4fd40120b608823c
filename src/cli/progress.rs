//! One line on a terminal that says what the doctor is waiting for.

use std::io::{self, IsTerminal, Write};

use super::channel::{self, Message};

/// Each line is filled to this width, because an old Windows console has no code to clear one.
const WIDTH: usize = 35;

/// Dropping it clears the line.
pub struct Progress {
    is_visible: bool,
}

impl Progress {
    pub fn on_stderr() -> Self {
        Self {
            is_visible: io::stderr().is_terminal()
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
        }
    }

    pub fn show(&self, activity: &str) {
        match channel::get() {
            Some(channel) => channel.send(&Message::Progress(activity.to_owned())),
            None => self.write(&format!("{activity}...")),
        }
    }

    pub fn clear(&self) {
        self.write("");
    }

    fn write(&self, text: &str) {
        if self.is_visible {
            let _ = io::stderr().write_all(format!("{text:WIDTH$}\r").as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
