//! The few log lines that bear on browsers. Logs also hold chat text, so no line is kept whole.
//!
//! Lines carry no pid and every Hermes process writes to the same file. What follows a line is the
//! best clue to who wrote it.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};
use regex::bytes::{Captures, Regex};

use super::{calls, script};
use crate::facts::{Ability, CallOutcome, LogEvent, LogEventKind, Logs, NAMES, Trigger, file_name};
use crate::sys::deadline::Deadline;
use crate::sys::files;

const CHUNK: usize = 256 << 10;
/// Only the end of a larger file is read. Hermes rotates at 5 MB.
const FILE_LIMIT: u64 = 256 << 20;
const EVENT_LIMIT: usize = 2000;
/// Parts of the lines that say why Hermes built a tool list: for a turn, or to warm up.
const TURN_CLUE: &str = "conversation turn: ";
const WARM_UP_CLUE: &str = "Turn machinery w";
/// How long after a check the tool list that it was for can be put to use.
const BUILD_TIME: SignedDuration = SignedDuration::from_secs(20);

/// Reads the log and those of its rotations that were written to since `since`.
pub fn read(home: &Path, since: Timestamp, deadline: Deadline) -> Logs {
    let mut scanner = Scanner::default();
    let mut files: Vec<(u32, PathBuf)> = (files::entries(home.join("logs")).into_iter())
        .filter_map(|path| match file_name(&path).strip_prefix("agent.log")? {
            "" => Some((0, path)),
            suffix => Some((suffix.strip_prefix('.')?.parse().ok()?, path)),
        })
        .collect();
    files.sort_by_key(|(age, _)| std::cmp::Reverse(*age));
    for (_, path) in files {
        let name = format!("logs/{}", file_name(&path));
        let is_recent = files::modified(&path).is_none_or(|modified| modified >= since);
        if let Err(error) = scanner.scan_file(&path, &name, is_recent, deadline) {
            scanner.logs.unreadable.push(format!("{name}: {error}"));
        }
    }
    scanner.logs
}

/// Collects events while the files are read.
#[derive(Default)]
struct Scanner {
    logs: Logs,
}

impl Scanner {
    fn scan_file(&mut self, path: &Path, name: &str, whole: bool, deadline: Deadline) -> io::Result<()> {
        let mut file = files::open(path)?;
        let skipped = file.metadata()?.len().saturating_sub(FILE_LIMIT);
        if skipped > 0 {
            file.seek(SeekFrom::Start(skipped))?;
            self.logs.begins = None;
        }
        let (mut buffer, mut lines_before) = (Vec::with_capacity(2 * CHUNK), 0);
        loop {
            if deadline.passed() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            let at_end = file.by_ref().take(CHUNK as u64).read_to_end(&mut buffer)? == 0;
            self.logs.begins =
                self.logs.begins.or_else(|| buffer.split(|&byte| byte == b'\n').find_map(time_of));
            let last_break = if at_end { None } else { memchr::memrchr(b'\n', &buffer) };
            let end = last_break.map_or(buffer.len(), |at| at + 1);
            if !whole {
                return Ok(());
            }
            let source =
                |line| if skipped > 0 { name.to_owned() } else { format!("{name}:{}", lines_before + line) };
            lines_before += self.scan(&buffer[..end], source);
            buffer.drain(..end);
            if at_end {
                return Ok(());
            }
        }
    }

    /// Takes the events from whole lines, and returns how many lines there were.
    fn scan(&mut self, text: &[u8], source: impl Fn(usize) -> String) -> usize {
        static CLUE: LazyLock<Regex> = LazyLock::new(|| {
            let checks = [&NAMES.checks.navigate[..], &NAMES.checks.exec].concat().join("|");
            let clues = [
                &format!("check_fn (?:{checks})"),
                "import tool module tools.browser_",
                ": Created [lBF]",
                TURN_CLUE,
                r": [Tt]ool (?:mcp\w*_)?(?:browser_(?:navigate|exec) )",
                WARM_UP_CLUE,
            ];
            Regex::new(&clues.join("|")).expect("valid")
        });
        let (mut counted, mut lines) = (0, 0);
        for clue in CLUE.find_iter(text) {
            let is_trigger = [TURN_CLUE.as_bytes(), WARM_UP_CLUE.as_bytes()].contains(&clue.as_bytes());
            if is_trigger && self.logs.shows_turns && !self.awaits_trigger() {
                continue;
            }
            let start = memchr::memrchr(b'\n', &text[..clue.start()]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
            if start >= counted {
                lines += memchr::memchr_iter(b'\n', &text[counted..start]).count();
                counted = start;
                self.take(&text[start..end], || source(lines + 1));
            }
        }
        lines + memchr::memchr_iter(b'\n', &text[counted..]).count()
    }

    fn awaits_trigger(&self) -> bool {
        self.logs
            .events
            .back()
            .is_some_and(|event| matches!(event.kind, LogEventKind::FailedCheck { then: None, .. }))
    }

    fn take(&mut self, line: &[u8], source: impl FnOnce() -> String) {
        // Anchored at the start of the line and of the message, so that a chat cannot forge an event.
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            let messages = [
                r"check_fn (?<check>\w+) (?:returned False|raised)",
                r"conversation turn: session=\S+ .*?platform=(?<platform>[\w-]+)",
                r"Could not (?<failure>import) tool module tools\.browser_(?:tool|use_cli):",
                r"(?<warm>Turn machinery warmed)",
                r"[Tt]ool (?<tool>\w*browser_(?:navigate|exec)) (?:completed|returned error \([^)]*\): (?<result>[ -~]*))",
                r"Created (?<provider>local|Browserbase|Browser Use|Firecrawl) (?:browser )?session",
            ];
            Regex::new(&format!(
                r"(?-u)^.{{23}} [A-Z]+(?: \[(?<session>[\w-]+)\])? [\w.-]+: (?:{})",
                messages.join("|")
            ))
            .expect("valid")
        });
        let Some((parts, at)) = LINE.captures(line).zip(time_of(line)) else { return };
        let part = |name| text_of(&parts, name);
        let kind = if part("check").or_else(|| part("failure")).is_some() {
            LogEventKind::FailedCheck { check: part("check"), then: None }
        } else if let Some(tool) = part("tool") {
            let (ability, outcome) = logged_outcome(&tool, part("result").as_deref());
            LogEventKind::Call { tool, conversation: part("session").unwrap_or_default(), ability, outcome }
        } else if let Some(provider) = part("provider") {
            LogEventKind::Session {
                provider: provider.to_lowercase().replace(' ', "-"),
                conversation: part("session").unwrap_or_default(),
            }
        } else {
            return self.attribute_failed_checks(
                at,
                &part("platform").map_or(Trigger::GatewayWarmUp, |platform| Trigger::Turn { platform }),
            );
        };
        if self.logs.events.len() == EVENT_LIMIT {
            self.logs.events.pop_front();
        }
        self.logs.events.push_back(LogEvent { at, source: source(), kind });
    }

    fn attribute_failed_checks(&mut self, at: DateTime, trigger: &Trigger) {
        self.logs.shows_turns = true;
        for event in self.logs.events.iter_mut().rev() {
            match &mut event.kind {
                LogEventKind::FailedCheck { then: then @ None, .. }
                    if at.duration_since(event.at).abs() <= BUILD_TIME =>
                {
                    *then = Some((at, trigger.clone()));
                }
                _ => return,
            }
        }
    }
}

/// Hermes logs the start of a result only if it takes that result for an error.
fn logged_outcome(tool: &str, result: Option<&str>) -> (Ability, CallOutcome) {
    match result {
        // This tool either opens the page or gives an error. The others can end well with no page.
        None if tool == "browser_navigate" => (Ability::Open, CallOutcome::Worked),
        None => (Ability::Open, CallOutcome::Unclear),
        // A page with the word "error" near its start is enough for that.
        Some(result) if result.starts_with(r#"{"success": true"#) => calls::of_success(tool, None, false),
        // The traceback, which shows whose fault it was, is cut off.
        Some(result) if script::has_failed(result) => {
            (Ability::Script, CallOutcome::Failed(format!("{tool} ended with an error")))
        }
        Some(result) => match calls::of_result(tool, result, None) {
            (ability, CallOutcome::Unclear) => (ability, CallOutcome::Failed(calls::NO_REASON.into())),
            known => known,
        },
    }
}

fn text_of(parts: &Captures<'_>, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(parts.name(name)?.as_bytes()).into_owned())
}

/// Reads `2026-12-25 05:31:04,672`.
fn time_of(line: &[u8]) -> Option<DateTime> {
    std::str::from_utf8(line.get(..23)?).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;

    const FAILED_CHECK: &str =
        "WARNING tools.registry: check_fn check_browser_requirements returned False; dependent tools";
    const TURN: &str =
        "INFO [s1] agent.turn_context: conversation turn: session=s1 model=m platform=irc msg='hi'";

    fn read(files: &[(&str, &[u8])]) -> Logs {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join("logs")).unwrap();
        for (name, bytes) in files {
            std::fs::write(home.path().join("logs").join(name), bytes).unwrap();
        }
        super::read(home.path(), Timestamp::UNIX_EPOCH, Deadline::after(Duration::from_mins(1)))
    }

    #[test]
    fn a_failed_check_is_tied_to_the_turn_that_follows_it_across_junk_and_rotation() {
        let mut rotated = b"\xff\0junk\n".repeat(100_000);
        rotated.extend(
            format!("2026-01-02 09:00:00,000 {FAILED_CHECK}\n2026-01-02 09:02:40,123 {FAILED_CHECK}\n")
                .bytes(),
        );
        let logs = read(&[
            ("agent.log.1", &rotated),
            ("agent.log", format!("2026-01-02 09:02:41,000 {TURN}").as_bytes()),
        ]);

        let found: Vec<_> = logs.events.iter().map(|event| (event.source.as_str(), &event.kind)).collect();
        let failed =
            |then| LogEventKind::FailedCheck { check: Some("check_browser_requirements".into()), then };
        let turn = (jiff::civil::datetime(2026, 1, 2, 9, 2, 41, 0), Trigger::Turn { platform: "irc".into() });
        assert_eq!(
            found,
            [("logs/agent.log.1:100001", &failed(None)), ("logs/agent.log.1:100002", &failed(Some(turn)))]
        );
    }

    #[test]
    fn a_failed_import_of_the_browser_tools_is_a_failed_check() {
        let line = "2026-01-02 09:00:00,000 WARNING tools.registry: Could not import tool module tools.browser_tool: x";
        assert_eq!(
            read(&[("agent.log", line.as_bytes())]).events[0].kind,
            LogEventKind::FailedCheck { check: None, then: None }
        );
    }

    #[test]
    fn a_logged_error_is_never_dropped_and_code_that_completed_proves_nothing() {
        let outcome = |message: &str| {
            let line = format!("2026-01-02 09:00:00,000 INFO [s1] agent.tool_executor: {message}");
            match read(&[("agent.log", line.as_bytes())]).events.remove(0).unwrap().kind {
                LogEventKind::Call { outcome, .. } => outcome,
                other => panic!("{other:?}"),
            }
        };
        assert_eq!(outcome("tool browser_navigate completed (1.00s, 90 chars)"), CallOutcome::Worked);
        assert_eq!(outcome("tool browser_exec completed (1.00s, 90 chars)"), CallOutcome::Unclear);
        assert_eq!(
            outcome("Tool browser_navigate returned error (1.00s): in words of its own"),
            CallOutcome::Failed(calls::NO_REASON.into())
        );
    }

    #[test]
    fn chat_text_that_quotes_a_log_line_is_no_event() {
        let line =
            format!("2026-01-02 09:00:00,000 INFO gateway.run: inbound message: msg='{FAILED_CHECK}'\n");
        assert!(read(&[("agent.log", line.as_bytes())]).events.is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_lines_are_read_without_a_panic(text in "(2026-01-02 09:00:00,000 |INFO a: |check_fn check_browser_r|conversation turn: |: Created l|\n|é|x){0,30}") {
            let lines = Scanner::default().scan(text.as_bytes(), |line| line.to_string());
            prop_assert_eq!(lines, text.matches('\n').count());
        }
    }
}
