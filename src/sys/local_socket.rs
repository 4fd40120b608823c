//! One question and one answer on a program's local control socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::deadline::Deadline;
use super::files;

pub fn ask(path: PathBuf, question: String, deadline: Deadline) -> Option<String> {
    deadline.wait_for(move || {
        let mut socket = UnixStream::connect(path).ok()?;
        writeln!(socket, "{question}").ok()?;
        let mut answer = String::new();
        BufReader::new(socket.take(files::SIZE_LIMIT)).read_line(&mut answer).ok()?;
        Some(answer)
    })?
}
