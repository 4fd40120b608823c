//! Conversations from `state.db`: when they ran, which tools they hold and how their calls went, but never what was said.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value;

use super::{calls, script};
use crate::facts::{Ability, CallOutcome, Conversation, ERROR_PAGE, ToolCall};
use crate::hermes::database;
use crate::sys::deadline::Deadline;

/// Conversations come from the newest messages and the newest sessions, so that no query grows with the database.
const RECENT_MESSAGES: u32 = 2000;
const RECENT_SESSIONS: u32 = 50;
const MESSAGES_PER_SESSION: u32 = 400;
const RECENT_CALLS: u32 = 200;

type Records = (Vec<Conversation>, Vec<ToolCall>);

/// The recent conversations and those whose id starts with `wanted`, the most recently active first.
/// With them come the latest calls of browser tools, oldest first.
pub fn read(home: &Path, wanted: Option<&str>, deadline: Deadline) -> Result<Records, String> {
    let records = database::read(&home.join("state.db"), deadline, |db| Reader::new(db)?.records(wanted));
    records.map(Option::unwrap_or_default)
}

struct Reader {
    db: Connection,
    columns: HashSet<String>,
}

impl Reader {
    fn new(db: Connection) -> rusqlite::Result<Self> {
        let columns = db
            .prepare("SELECT name FROM pragma_table_info('sessions')")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Self { db, columns })
    }

    /// Other parts of Hermes create the file too, before the first chat makes its tables.
    fn records(&self, wanted: Option<&str>) -> rusqlite::Result<Records> {
        if self.columns.is_empty() && !self.db.table_exists(None, "messages")? {
            return Ok(Records::default());
        }
        Ok((self.conversations(wanted)?, self.calls()?))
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

        let sql = "SELECT timestamp FROM (SELECT timestamp, role FROM messages WHERE session_id = ?1
            ORDER BY timestamp DESC LIMIT ?2) WHERE role = 'user' ORDER BY timestamp";
        let mut turns = self.db.prepare_cached(sql)?;
        conversation.turns = turns
            .query_map((id, MESSAGES_PER_SESSION), |row| row.get(0).map(time))?
            .collect::<Result<_, _>>()?;
        Ok(Some(conversation))
    }

    fn calls(&self) -> rusqlite::Result<Vec<ToolCall>> {
        let read = |row: &rusqlite::Row<'_>| {
            let (conversation, tool): (String, String) = (row.get("session_id")?, row.get("tool_name")?);
            let text = |column| row.get::<_, String>(column).unwrap_or_default();
            let arguments = self.arguments(&conversation, row.get("id")?, &text("tool_call_id"));
            let flag = |column| row.get(column).unwrap_or(false);
            let (mut ability, outcome) = if flag("shows_error_page") {
                (Ability::Open, CallOutcome::Failed(ERROR_PAGE.into()))
            } else if flag("says_success") {
                calls::of_success(&tool, arguments.as_deref(), flag("shows_page"))
            } else {
                calls::of_result(&tool, &text("result"), arguments.as_deref())
            };
            let host = arguments.as_deref().and_then(calls::host_in);

            // Code without an address reads the page that is open.
            let found_nothing = outcome == CallOutcome::Worked && flag("found_nothing");
            if found_nothing && tool == script::TOOL && host.is_none() {
                ability = Ability::Read;
            }
            let (at, platform) = (time(row.get("timestamp")?), row.get("source")?);
            let source = "state.db".into();
            let met_login =
                outcome == CallOutcome::Worked && calls::met_login(&text("landing"), arguments.as_deref());
            Ok(ToolCall {
                at,
                conversation,
                platform,
                tool,
                ability,
                host,
                outcome,
                found_nothing,
                met_login,
                source,
            })
        };
        let mut statement = self.db.prepare(include_str!("calls.sql"))?;
        let latest_first = statement.query_map((RECENT_MESSAGES, RECENT_CALLS), read)?;
        Ok(with_hosts(latest_first.collect::<Result<Vec<_>, _>>()?.into_iter().rev()))
    }

    /// The arguments of the call whose result is the message `result_id`.
    fn arguments(&self, conversation: &str, result_id: i64, call_id: &str) -> Option<String> {
        let sql = "SELECT json_extract(call.value, '$.function.arguments') FROM messages, json_each(tool_calls) AS call
            WHERE messages.id BETWEEN ?2 - 50 AND ?2 AND +session_id = ?1 AND json_valid(tool_calls)
                AND json_extract(call.value, '$.id') = ?3
            ORDER BY messages.id DESC";
        let mut statement = self.db.prepare_cached(sql).ok()?;
        statement.query_row((conversation, result_id, call_id), |row| row.get(0)).ok()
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

    /// The toolsets of a local chat of Hermes 0.23, unless it takes those of its profile at each turn.
    fn frozen_toolsets(&self, id: &str) -> Option<Vec<String>> {
        let entry =
            self.text("SELECT value FROM state_meta WHERE key = 'gateway.local_policy.v1:' || ?1", id)?;
        let policy = serde_json::from_str::<Value>(&entry).ok()?.get_mut("policy")?.take();
        let inner = |key: &str| serde_json::from_str::<Value>(policy[key].as_str()?).ok();
        let (request, config) =
            (inner("request_json").unwrap_or_default(), inner("config_json").unwrap_or_default());
        let follows_profile = request["follow_profile_config"] == true || config["follow_adopted"] == true;
        if follows_profile && request.get("toolsets").is_none() {
            return None;
        }
        serde_json::from_value(policy["toolsets"].clone()).ok()
    }

    fn text(&self, sql: &str, key: &str) -> Option<String> {
        self.db.prepare_cached(sql).ok()?.query_row([key], |row| row.get(0)).ok()
    }
}

/// A call without an address is on the site of the call before it. A picture counts only after such a call.
fn with_hosts(calls: impl Iterator<Item = ToolCall>) -> Vec<ToolCall> {
    const SAME_TASK: SignedDuration = SignedDuration::from_mins(2);
    let mut previous: HashMap<String, (Timestamp, Option<String>)> = HashMap::new();
    let mut kept = Vec::new();
    for mut call in calls {
        let (at, host) = previous.get(&call.conversation).cloned().unwrap_or_default();
        if call.tool == "vision_analyze" && call.at.duration_since(at) > SAME_TASK {
            continue;
        }
        let stays =
            if call.tool == script::TOOL { call.host.is_none() } else { call.ability != Ability::Open };
        if stays {
            call.host = host;
        }
        previous.insert(call.conversation.clone(), (call.at, call.host.clone()));
        kept.push(call);
    }
    kept
}

fn time(seconds: f64) -> Timestamp {
    let since_epoch = SignedDuration::try_from_secs_f64(seconds).unwrap_or_default();
    Timestamp::from_duration(since_epoch).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::sys::files;

    fn database(home: &Path) -> Connection {
        let db = Connection::open(home.join("state.db")).unwrap();
        db.execute_batch(
            r#"PRAGMA journal_mode = WAL;
            CREATE TABLE sessions (id TEXT PRIMARY KEY, source, started_at, ended_at, tool_names);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, tool_name, content, timestamp, tool_call_id, tool_calls);
            CREATE TABLE system_prompts (hash, prompt);
            CREATE TABLE state_meta (key, value);
            INSERT INTO sessions VALUES ('inline', 'irc', 1.0, NULL, '["terminal"]'), ('hashed', 'irc', 2.0, 3.0, 'abc'), ('plain', 'cli', 3.0, NULL, NULL);
            INSERT INTO system_prompts VALUES ('abc', '{"tools": [{"function": {"name": "browser_exec"}}]}');
            INSERT INTO state_meta VALUES ('gateway.local_policy.v1:plain', '{"policy": {"toolsets": ["file"]}}');
            INSERT INTO messages (id, session_id, role, tool_name, content, timestamp) VALUES (1, 'inline', 'user', NULL, 'hi', 10.0),
                (2, 'inline', 'tool', 'browser_navigate', '{"success": true}', 11.0),
                (4, 'inline', 'tool', 'browser_navigate', '{"success": false, "error": "no"}', 12.0);
            INSERT INTO messages (id, session_id, role, timestamp, tool_calls)
                VALUES (3, 'inline', 'assistant', 11.5, '[{"id": "c", "function": {"arguments": "http://shop.test/x"}}]');
            UPDATE messages SET tool_call_id = 'c' WHERE id = 4;"#,
        )
        .unwrap();
        db
    }

    fn read(home: &Path) -> Result<Vec<Conversation>, String> {
        super::read(home, None, Deadline::after(Duration::from_mins(1)))
            .map(|(conversations, _)| conversations)
    }

    #[test]
    fn a_live_database_shows_its_committed_rows_in_every_pin_form() {
        let home = tempfile::tempdir().unwrap();
        let writer = database(home.path());
        writer.execute_batch("BEGIN; DELETE FROM sessions;").unwrap();

        let [inline, plain, hashed] = &read(home.path()).unwrap()[..] else { panic!("three conversations") };
        assert_eq!(inline.pinned_tools.as_deref().unwrap(), ["terminal"]);
        assert_eq!(inline.turns, [time(10.0)]);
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
    fn a_local_chat_that_follows_its_profile_is_frozen_only_if_it_chose_toolsets() {
        let is_frozen = |request: &str, config: &str| {
            let home = tempfile::tempdir().unwrap();
            let policy = serde_json::json!({"policy": {"toolsets": [], "request_json": request, "config_json": config}});
            database(home.path()).execute("UPDATE state_meta SET value = ?1", [policy.to_string()]).unwrap();
            read(home.path()).unwrap()[1].frozen_toolsets.is_some()
        };
        assert!(is_frozen("{}", "{}"));
        assert!(is_frozen(r#"{"follow_profile_config": true, "toolsets": []}"#, "{}"));
        assert!(!is_frozen(r#"{"follow_profile_config": true}"#, "{}"));
        assert!(!is_frozen("{}", r#"{"follow_adopted": true}"#));
    }

    #[test]
    fn calls_have_their_time_host_and_error() {
        let home = tempfile::tempdir().unwrap();
        drop(database(home.path()));
        let (_, calls) = super::read(home.path(), None, Deadline::after(Duration::from_mins(1))).unwrap();
        let found: Vec<_> = calls.iter().map(|call| (call.at, call.host.as_deref(), call.error())).collect();
        assert_eq!(found, [(time(11.0), None, None), (time(12.0), Some("shop.test"), Some("no"))]);
    }

    #[test]
    fn every_browser_call_is_read_and_is_on_the_site_of_the_call_before_it() {
        let home = tempfile::tempdir().unwrap();
        let later = r#"INSERT INTO messages (session_id, role, tool_name, content, timestamp) VALUES
            ('inline', 'tool', 'browser_snapshot', '{"success": true, "snapshot": "(empty page)"}', 13.0),
            ('inline', 'tool', 'browser_vault_fill', '{"success": false, "error": "no"}', 14.0),
            ('inline', 'tool', 'vision_analyze', '{"success": false, "error": "401"}', 15.0),
            ('plain', 'tool', 'vision_analyze', '{"success": false, "error": "a photo"}', 999.0);"#;
        database(home.path()).execute_batch(later).unwrap();

        let (_, calls) = super::read(home.path(), None, Deadline::after(Duration::from_mins(1))).unwrap();
        let found: Vec<_> =
            calls[2..].iter().map(|call| (call.ability, call.host.as_deref(), call.found_nothing)).collect();
        let site = Some("shop.test");
        assert_eq!(found, [(Ability::Read, site, true), (Ability::See, site, false)]);
    }

    #[test]
    fn a_stored_call_has_worked_only_if_its_result_says_so() {
        let home = tempfile::tempdir().unwrap();
        let later = r#"INSERT INTO messages (session_id, role, tool_name, content, timestamp) VALUES
            ('inline', 'tool', 'browser_navigate', NULL, 13.0),
            ('inline', 'tool', 'browser_navigate', '[Tool execution skipped — it was not started.]', 14.0),
            ('inline', 'tool', 'browser_exec', '{"success": true, "exit_code": 0, "output": "1"}', 15.0),
            ('inline', 'tool', 'browser_exec', '{"success": true, "output": "{''url'': ''https://a''}"}', 16.0),
            ('inline', 'tool', 'browser_vision', 'Image attached natively for the main model', 17.0),
            ('inline', 'tool', 'mcp_a_browser_navigate', '{"result": "A page"}', 18.0);"#;
        database(home.path()).execute_batch(later).unwrap();

        let (_, calls) = super::read(home.path(), None, Deadline::after(Duration::from_mins(1))).unwrap();
        let worked: Vec<_> = calls.iter().map(ToolCall::worked).collect();
        assert_eq!(worked, [true, false, false, false, false, true, true, true]);
        assert_eq!((&calls[2].outcome, &calls[3].outcome), (&CallOutcome::Unclear, &CallOutcome::NotRun));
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

    #[test]
    fn a_database_from_before_the_first_chat_has_no_conversations() {
        let home = tempfile::tempdir().unwrap();
        let db = Connection::open(home.path().join("state.db")).unwrap();
        db.execute_batch("CREATE TABLE async_delegations (id TEXT)").unwrap();
        assert!(read(home.path()).unwrap().is_empty());
    }
}
