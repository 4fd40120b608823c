//! Conversations from `state.db`: when they ran and which tools they hold, never what was said.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde_json::Value;

use crate::facts::Conversation;
use crate::sys::deadline::Deadline;
use crate::sys::files;

/// Conversations come from the newest messages and the newest sessions, so that no query grows with the database.
const RECENT_MESSAGES: u32 = 2000;
const RECENT_SESSIONS: u32 = 50;
const MESSAGES_PER_SESSION: u32 = 400;

/// The recent conversations and those whose id starts with `wanted`, the most recently active first.
pub fn conversations(
    home: &Path,
    wanted: Option<&str>,
    deadline: Deadline,
) -> Result<Vec<Conversation>, String> {
    let path = home.join("state.db");
    if !files::present(&path) {
        return Ok(Vec::new());
    }
    let header = files::head(&path, 20).map_err(|error| error.to_string())?;
    if header.is_empty() {
        return Ok(Vec::new());
    }
    let read = || Reader::open(&path, header.get(18) == Some(&2), deadline)?.conversations(wanted);
    read().map_err(|error| error.to_string())
}

struct Reader {
    db: Connection,
    columns: HashSet<String>,
}

impl Reader {
    /// Even a read-only connection creates a WAL database's side files, so where they are absent
    /// nobody has it open and it is read as immutable. Where they exist, it holds the newest rows.
    fn open(path: &Path, is_wal: bool, deadline: Deadline) -> rusqlite::Result<Self> {
        let path = files::real(path);
        let beside = |suffix: &str| path.with_file_name(format!("{}-{suffix}", files::name(&path))).is_file();
        let options = if is_wal && !(beside("wal") && beside("shm")) {
            "immutable=1"
        } else {
            "mode=ro&readonly_shm=1"
        };
        let url = url::Url::from_file_path(&path).map_err(|()| rusqlite::Error::InvalidPath(path.clone()))?;
        let mut db = Connection::open_with_flags(
            format!("{url}?{options}"),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        db.busy_timeout(deadline.remaining().min(Duration::from_secs(1)))?;
        db.progress_handler(10_000, Some(move || deadline.passed()))?;
        let columns = db
            .prepare("SELECT name FROM pragma_table_info('sessions')")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Self { db, columns })
    }

    fn conversations(&self, wanted: Option<&str>) -> rusqlite::Result<Vec<Conversation>> {
        let sql = "SELECT session_id FROM (SELECT session_id FROM messages ORDER BY id DESC LIMIT ?1)
            UNION SELECT id FROM (SELECT id FROM sessions ORDER BY started_at DESC LIMIT ?2)
            UNION SELECT id FROM (SELECT id FROM sessions WHERE id >= ?3 AND id < ?3 || char(1114111) LIMIT ?2)";
        let ids: BTreeSet<String> = self
            .db
            .prepare(sql)?
            .query_map((RECENT_MESSAGES, RECENT_SESSIONS, wanted), |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        let mut found =
            ids.iter().filter_map(|id| self.conversation(id).transpose()).collect::<Result<Vec<_>, _>>()?;
        found.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_active()));
        Ok(found)
    }

    fn conversation(&self, id: &str) -> rusqlite::Result<Option<Conversation>> {
        let optional = ["tool_names", "user_id", "chat_id"]
            .map(|name| if self.columns.contains(name) { name } else { "NULL" });
        let sql = format!(
            "SELECT source, started_at, ended_at IS NULL, {} FROM sessions WHERE id = ?1",
            optional.join(", ")
        );
        let read = |row: &rusqlite::Row<'_>| {
            let text = |at| row.get::<_, String>(at).ok();
            Ok(Conversation {
                id: id.to_owned(),
                platform: row.get(0)?,
                started: time(row.get(1)?),
                is_open: row.get(2)?,
                pinned_tools: text(3).and_then(|pin| self.pinned_tools(&pin)),
                personal_ids: [4, 5].into_iter().filter_map(text).collect(),
                frozen_toolsets: self.frozen_toolsets(id),
                ..Conversation::default()
            })
        };
        let Some(mut conversation) = self.db.prepare_cached(&sql)?.query_row([id], read).optional()? else {
            return Ok(None);
        };

        // SQLite looks for the tool's own verdict; no content leaves the database.
        let mut messages = self.db.prepare_cached(
            "SELECT timestamp, role = 'user',
                CASE WHEN role = 'tool' AND tool_name IN ('browser_navigate', 'browser_exec')
                THEN instr(substr(content, 1, 1000), '\"success\": true') > 0 END
            FROM messages WHERE session_id = ?1 ORDER BY timestamp DESC LIMIT ?2",
        )?;
        let mut rows = messages.query((id, MESSAGES_PER_SESSION))?;
        while let Some(row) = rows.next()? {
            let at = time(row.get(0)?);
            conversation.turns.extend(row.get::<_, bool>(1)?.then_some(at));
            match row.get(2) {
                Ok(true) => _ = conversation.browsed.get_or_insert(at),
                Ok(false) => _ = conversation.failed_to_browse.get_or_insert(at),
                Err(_) => {}
            }
        }
        conversation.turns.reverse();
        Ok(Some(conversation))
    }

    /// A pin is a list of names or an object of definitions, inline or behind a hash.
    fn pinned_tools(&self, pin: &str) -> Option<Vec<String>> {
        let stored = || self.text("SELECT prompt FROM system_prompts WHERE hash = ?1", pin);
        let pin: Value = if pin.starts_with(['[', '{']) {
            serde_json::from_str(pin)
        } else {
            serde_json::from_str(&stored()?)
        }
        .ok()?;
        let name = |tool: &Value| tool.as_str().or(tool["function"]["name"].as_str()).map(str::to_owned);
        Some(pin.get("tools").unwrap_or(&pin).as_array()?.iter().filter_map(name).collect())
    }

    fn frozen_toolsets(&self, id: &str) -> Option<Vec<String>> {
        let entry =
            self.text("SELECT value FROM state_meta WHERE key = 'gateway.local_policy.v1:' || ?1", id)?;
        let policy = serde_json::from_str::<Value>(&entry).ok()?.get_mut("policy")?.take();
        serde_json::from_value(policy["toolsets"].clone())
            .ok()
            .filter(|_| policy["follow_profile_config"] != true)
    }

    fn text(&self, sql: &str, key: &str) -> Option<String> {
        self.db.prepare_cached(sql).ok()?.query_row([key], |row| row.get(0)).ok()
    }
}

fn time(seconds: f64) -> Timestamp {
    let since_epoch = jiff::SignedDuration::try_from_secs_f64(seconds).unwrap_or_default();
    Timestamp::from_duration(since_epoch).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database(home: &Path) -> Connection {
        let db = Connection::open(home.join("state.db")).unwrap();
        db.execute_batch(
            r#"PRAGMA journal_mode = WAL;
            CREATE TABLE sessions (id TEXT PRIMARY KEY, source, started_at, ended_at, tool_names);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, tool_name, content, timestamp);
            CREATE TABLE system_prompts (hash, prompt);
            CREATE TABLE state_meta (key, value);
            INSERT INTO sessions VALUES ('inline', 'irc', 1.0, NULL, '["terminal"]'), ('hashed', 'irc', 2.0, 3.0, 'abc'), ('plain', 'cli', 3.0, NULL, NULL);
            INSERT INTO system_prompts VALUES ('abc', '{"tools": [{"function": {"name": "browser_exec"}}]}');
            INSERT INTO state_meta VALUES ('gateway.local_policy.v1:plain', '{"policy": {"toolsets": ["file"]}}');
            INSERT INTO messages VALUES (1, 'inline', 'user', NULL, 'hi', 10.0),
                (2, 'inline', 'tool', 'browser_navigate', '{"success": true}', 11.0),
                (3, 'inline', 'tool', 'browser_navigate', '{"success": false}', 12.0);"#,
        )
        .unwrap();
        db
    }

    fn read(home: &Path) -> Result<Vec<Conversation>, String> {
        conversations(home, None, Deadline::after(Duration::from_mins(1)))
    }

    #[test]
    fn a_live_database_shows_its_committed_rows_in_every_pin_form() {
        let home = tempfile::tempdir().unwrap();
        let writer = database(home.path());
        writer.execute_batch("BEGIN; DELETE FROM sessions;").unwrap();

        let [inline, plain, hashed] = &read(home.path()).unwrap()[..] else { panic!("three conversations") };
        assert_eq!(inline.pinned_tools.as_deref().unwrap(), ["terminal"]);
        assert_eq!(inline.failed_to_browse, Some(time(12.0)));
        assert_eq!((&inline.turns[..], inline.browsed), (&[time(10.0)][..], Some(time(11.0))));
        assert_eq!(
            (hashed.pinned_tools.as_deref().unwrap(), hashed.is_open),
            (&["browser_exec".to_owned()][..], false)
        );
        assert_eq!(
            (&plain.pinned_tools, plain.frozen_toolsets.as_deref().unwrap()),
            (&None, &["file".to_owned()][..])
        );
    }

    #[test]
    fn a_closed_database_gains_no_side_files() {
        let home = tempfile::tempdir().unwrap();
        drop(database(home.path()));
        assert_eq!(read(home.path()).unwrap().len(), 3);
        assert_eq!(files::entries(home.path()), [home.path().join("state.db")]);
    }

    #[test]
    fn a_locked_database_is_an_error() {
        let home = tempfile::tempdir().unwrap();
        let writer = database(home.path());
        writer.execute_batch("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE;").unwrap();
        assert!(read(home.path()).unwrap_err().contains("locked"));
    }
}
