//! Opens one of Hermes's SQLite files without changing it, or anything beside it.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::facts::file_name;
use crate::sys::deadline::Deadline;
use crate::sys::files;

/// What `query` finds in the database, or `None` if Hermes has not made it yet.
pub fn read<T>(
    path: &Path,
    deadline: Deadline,
    query: impl FnOnce(Connection) -> rusqlite::Result<T>,
) -> Result<Option<T>, String> {
    if !files::present(path) {
        return Ok(None);
    }
    let header = files::head(path, 20).map_err(|error| error.to_string())?;
    if header.is_empty() {
        return Ok(None);
    }
    let is_wal = header.get(18) == Some(&2);
    open(path, is_wal, deadline).and_then(query).map(Some).map_err(|error| error.to_string())
}

/// Even a read-only connection creates a WAL database's side files, so where they are absent
/// nobody has it open and it is read as immutable. Where they exist, it holds the newest rows.
fn open(path: &Path, is_wal: bool, deadline: Deadline) -> rusqlite::Result<Connection> {
    let path = files::real(path);
    let beside = |suffix: &str| path.with_file_name(format!("{}-{suffix}", file_name(&path))).is_file();
    let options =
        if is_wal && !(beside("wal") && beside("shm")) { "immutable=1" } else { "mode=ro&readonly_shm=1" };
    let url = url::Url::from_file_path(&path).map_err(|()| rusqlite::Error::InvalidPath(path.clone()))?;
    let mut db = Connection::open_with_flags(
        format!("{url}?{options}"),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?;
    db.busy_timeout(deadline.remaining().min(Duration::from_secs(1)))?;
    db.progress_handler(10_000, Some(move || deadline.passed()))?;
    Ok(db)
}
