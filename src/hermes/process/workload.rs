//! What a restart of a gateway would interrupt.
//!
//! Hermes keeps no one list of it. The count in its state file is written only when a chat's turn
//! starts or ends, and older releases write it only when the gateway starts or stops.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;

use crate::facts::{HermesProcess, Home, Process, Work, Workload};
use crate::hermes::database;
use crate::hermes::history::open_turns;
use crate::sys::deadline::Deadline;
use crate::sys::files;

/// A release that has this file records each run of a job, and keeps its count of turns up to date.
const JOB_LEDGER: &str = "cron/executions.db";
const RUNNING_JOBS: &str = "SELECT pid FROM executions WHERE status IN ('claimed', 'running')";
const RUNNING_SUBAGENTS: &str =
    "SELECT owner_pid FROM async_delegations WHERE state IN ('running', 'finalizing')";

/// A gateway, and where its work shows.
pub(super) struct Sources<'a> {
    pub gateway: &'a HermesProcess,
    /// The home of each profile that it serves.
    pub homes: &'a [&'a Home],
    /// The count in its state file.
    pub active_agents: Option<u32>,
    pub table: &'a [Process],
    pub deadline: Deadline,
}

/// An entry in `processes.json`: a command that the bot left running in the background.
#[derive(Deserialize)]
struct BackgroundCommand {
    pid: Option<i32>,
    pid_scope: Option<String>,
    /// Seconds since the epoch.
    started_at: f64,
}

impl Sources<'_> {
    pub fn workload(&self) -> Workload {
        let has_full_records = files::present(&self.gateway.launch_home.path.join(JOB_LEDGER));
        let mut work = BTreeSet::new();
        let mut is_known = has_full_records && self.active_agents.is_some();
        if self.active_agents > Some(0) {
            work.insert(Work::Turn);
        }
        for home in self.homes {
            for (kind, is_running) in self.recorded_in(&home.path) {
                work.extend((is_running == Some(true)).then_some(kind));
                is_known &= is_running.is_some();
            }
            // A turn that fails early logs no end, so the log is asked only about what has no other record.
            let logged = open_turns(&home.path, self.gateway);
            work.extend(logged.into_iter().filter(|&kind| !has_full_records || kind == Work::Background));
        }
        if !work.is_empty() {
            Workload::Busy(work)
        } else if is_known {
            Workload::Idle
        } else {
            Workload::Unknown
        }
    }

    /// Whether each record shows work, or `None` for one that cannot be read.
    fn recorded_in(&self, home: &Path) -> [(Work, Option<bool>); 3] {
        [
            (Work::Job, self.owns_a_row(&home.join(JOB_LEDGER), "executions", RUNNING_JOBS)),
            (
                Work::Background,
                self.owns_a_row(&home.join("state.db"), "async_delegations", RUNNING_SUBAGENTS),
            ),
            (Work::Background, self.runs_a_command(&home.join("processes.json"))),
        ]
    }

    /// `sql` selects the pids of those who do the work.
    fn owns_a_row(&self, file: &Path, table: &str, sql: &str) -> Option<bool> {
        let owners = database::read(file, self.deadline, |db| {
            if !db.table_exists(None, table)? {
                return Ok(Vec::new());
            }
            db.prepare(sql)?.query_map([], |row| row.get::<_, Option<i32>>(0))?.collect()
        });
        Some(owners.ok()?.into_iter().flatten().flatten().any(|pid| self.ends_with_gateway(pid)))
    }

    fn ends_with_gateway(&self, pid: i32) -> bool {
        let gateway = &self.gateway.process;
        pid == gateway.pid || gateway.descendants(self.table).iter().any(|child| child.pid == pid)
    }

    fn runs_a_command(&self, file: &Path) -> Option<bool> {
        if !files::present(file) {
            return Some(false);
        }
        let commands: Vec<BackgroundCommand> = files::json(file)?;
        Some(commands.iter().any(|command| self.is_running(command)))
    }

    fn is_running(&self, command: &BackgroundCommand) -> bool {
        const START_TIME: f64 = 5.0;
        // A pid inside a sandbox means nothing here.
        if command.pid_scope.as_deref().is_some_and(|scope| scope != "host") {
            return command.started_at >= seconds(self.gateway.started());
        }
        let is_same = |process: &Process| {
            Some(process.pid) == command.pid && seconds(process.started) < command.started_at + START_TIME
        };
        self.table.iter().any(|process| is_same(process) && !process.argv.is_empty())
    }
}

fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use jiff::tz::TimeZone;
    use rusqlite::Connection;

    use super::*;
    use crate::facts::Env;
    use crate::hermes::{home, process};

    /// Pid 7 is a gateway that serves the profiles `default` and `w`.
    struct Gateway(tempfile::TempDir);

    impl Gateway {
        fn of_old_release() -> Self {
            let gateway = Self(tempfile::tempdir().unwrap());
            for folder in ["cron", "logs", "profiles/w/cron", "profiles/other/cron"] {
                fs::create_dir_all(gateway.0.path().join(folder)).unwrap();
            }
            gateway.counts("0");
            gateway
        }

        fn new() -> Self {
            let gateway = Self::of_old_release();
            gateway.records_job("", 7, "completed");
            gateway
        }

        fn counts(&self, agents: &str) {
            let fields = r#""pid": 7, "start_time": 0, "served_profiles": ["default", "w"]"#;
            self.write("gateway_state.json", &format!(r#"{{{fields}, "active_agents": {agents}}}"#));
        }

        fn records_job(&self, folder: &str, pid: i32, status: &str) {
            let sql = format!(
                "CREATE TABLE IF NOT EXISTS executions (pid, status); INSERT INTO executions VALUES ({pid}, '{status}')"
            );
            self.execute(&format!("{folder}{JOB_LEDGER}"), &sql);
        }

        fn logs(&self, messages: &[&str]) {
            let now =
                Timestamp::now().to_zoned_datetime(TimeZone::system()).strftime("%F %T,000").to_string();
            let lines: Vec<_> =
                messages.iter().map(|text| format!("{now} INFO agent.turn: {text}")).collect();
            self.write("logs/agent.log", &lines.join("\n"));
        }

        fn execute(&self, file: &str, sql: &str) {
            Connection::open(self.0.path().join(file)).unwrap().execute_batch(sql).unwrap();
        }

        fn write(&self, file: &str, text: &str) {
            fs::write(self.0.path().join(file), text).unwrap();
        }

        fn workload(&self) -> Workload {
            let process = |pid| Process { pid, argv: vec!["program".into()], ..Process::default() };
            let home = home::resolve(&Env::from_iter([("HERMES_HOME", self.0.path())]), None);
            let deadline = Deadline::after(Duration::from_secs(30));
            process::find(&home, &[process(7), process(8)], deadline)[0].work_in_progress()
        }
    }

    fn busy(kind: Work) -> Workload {
        Workload::Busy([kind].into())
    }

    #[test]
    fn a_job_of_any_served_profile_is_work() {
        let gateway = Gateway::new();
        gateway.records_job("", 99, "running");
        gateway.records_job("profiles/other/", 7, "running");
        assert_eq!(gateway.workload(), Workload::Idle);
        gateway.records_job("profiles/w/", 7, "running");
        assert_eq!(gateway.workload(), busy(Work::Job));
    }

    #[test]
    fn a_subagent_a_background_command_and_a_background_task_are_work() {
        let gateway = Gateway::new();
        gateway.execute("state.db", "CREATE TABLE async_delegations AS SELECT 7 owner_pid, 'running' state");
        assert_eq!(gateway.workload(), busy(Work::Background));

        let gateway = Gateway::new();
        gateway.write("processes.json", r#"[{"pid": 99, "started_at": 1.0}]"#);
        assert_eq!(gateway.workload(), Workload::Idle);
        gateway.write("processes.json", r#"[{"pid": 8, "started_at": 1.0}]"#);
        assert_eq!(gateway.workload(), busy(Work::Background));

        let gateway = Gateway::new();
        gateway.logs(&["conversation turn: session=bg_1 model=m platform=irc"]);
        assert_eq!(gateway.workload(), busy(Work::Background));
    }

    #[test]
    fn a_gateway_is_idle_only_if_every_record_says_so() {
        let gateway = Gateway::new();
        gateway.counts("2");
        assert_eq!(gateway.workload(), busy(Work::Turn));
        gateway.counts("null");
        assert_eq!(gateway.workload(), Workload::Unknown);
        for file in [JOB_LEDGER, "state.db", "processes.json"] {
            let gateway = Gateway::new();
            gateway.write(file, "This is no record of Hermes's.");
            assert_eq!(gateway.workload(), Workload::Unknown, "{file}");
        }
    }

    #[test]
    fn an_old_release_is_never_known_to_be_idle_and_its_log_shows_its_work() {
        let gateway = Gateway::of_old_release();
        let (turn, end) =
            ("conversation turn: session=a model=m platform=irc", "Turn ended: reason=x session=a");
        gateway.logs(&[turn, end, "conversation turn: session=b model=m platform=cli"]);
        assert_eq!(gateway.workload(), Workload::Unknown);
        gateway.logs(&[turn, end, turn, "conversation turn: session=c model=m platform=cron"]);
        assert_eq!(gateway.workload(), Workload::Busy([Work::Turn, Work::Job].into()));
    }
}
