//! One question and one answer on a gateway's control socket, which is a named pipe on Windows.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use super::deadline::Deadline;
use super::{files, os};

pub fn ask_gateway(home: PathBuf, question: String, deadline: Deadline) -> Option<String> {
    deadline.wait_for(move || {
        let mut socket = os::connect_to_gateway(&home).ok()?;
        socket.write_all(format!("{question}\n").as_bytes()).ok()?;
        let mut answer = String::new();
        BufReader::new(socket.take(files::SIZE_LIMIT)).read_line(&mut answer).ok()?;
        Some(answer)
    })?
}
