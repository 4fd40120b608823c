//! The alert: a script in Hermes's home, and a job in Hermes's own scheduler that runs it with no model.

pub mod chat;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::program;
use crate::facts::{Env, Home, file_name};
use crate::hermes::config::jobs;
use crate::sys::deadline::Deadline;
use crate::sys::{child, files, replace};

pub const JOB_NAME: &str = "browser-alert";
/// As a job names it, inside Hermes's folder for scripts.
const SCRIPT: &str = "hermes-browser/alert.py";
const FOLDER_MODE: u32 = 0o700;
const COMMAND_LIMIT: Duration = Duration::from_mins(2);

/// When the job runs, and where its messages go.
#[derive(Debug, PartialEq, Eq)]
pub struct Schedule {
    pub minutes: u64,
    /// As `hermes cron create --deliver` takes it.
    pub chat: String,
}

/// A job of Hermes's that runs the script.
pub struct Job {
    pub id: String,
    /// Absent if it is paused, or was changed to run at set times.
    schedule: Option<Schedule>,
}

pub struct Alert<'a> {
    pub home: &'a Home,
    pub env: &'a Env,
    /// The `hermes` command, if there is one.
    pub hermes: Option<&'a Path>,
}

impl Alert<'_> {
    pub fn script(&self) -> PathBuf {
        self.home.path.join("scripts").join(SCRIPT)
    }

    pub fn folder(&self) -> PathBuf {
        self.script().parent().map(Path::to_owned).unwrap_or_default()
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        let entries =
            jobs::entries(self.home).map_err(|why| anyhow!("cron/jobs.json cannot be read: {why}"))?;
        Ok(entries.iter().filter(|entry| entry["script"] == SCRIPT).map(job).collect())
    }

    /// The schedule of the job that is there, if there is exactly one.
    pub fn schedule(&self) -> Result<Option<Schedule>> {
        let mut jobs = self.jobs()?;
        Ok(if jobs.len() == 1 { jobs.remove(0).schedule } else { None })
    }

    pub fn has_current_script(&self) -> bool {
        files::text(self.script()).is_some_and(|found| found == self.script_text())
    }

    /// The new job comes before the old ones go, so a failure leaves the alert as it was.
    pub fn install(&self, schedule: &Schedule) -> Result<()> {
        let (is_scheduled, old_jobs) = (self.schedule()?.as_ref() == Some(schedule), self.jobs()?);
        self.write_files().with_context(|| format!("could not write {}", self.script().display()))?;
        if is_scheduled {
            return Ok(());
        }
        let created = self.create_job(schedule, old_jobs.len());
        if created.is_err() && old_jobs.is_empty() {
            self.remove_files();
        }
        created?;
        self.remove_jobs(&old_jobs)
    }

    pub fn remove(&self) -> Result<()> {
        self.remove_jobs(&self.jobs()?)?;
        self.remove_files();
        Ok(())
    }

    fn create_job(&self, schedule: &Schedule, earlier: usize) -> Result<()> {
        let (every, chat) = (format!("every {}m", schedule.minutes), format!("--deliver={}", schedule.chat));
        let said =
            self.cron(&["create", &every, "--name", JOB_NAME, "--no-agent", "--script", SCRIPT, &chat])?;
        // Some releases exit with 0 whatever has happened.
        ensure!(self.jobs()?.len() > earlier, "Hermes did not create the job. It said: {said}");
        Ok(())
    }

    fn remove_jobs(&self, jobs: &[Job]) -> Result<()> {
        for job in jobs {
            let said = self.cron(&["remove", &job.id])?;
            ensure!(
                self.jobs()?.iter().all(|left| left.id != job.id),
                "Hermes did not remove the job. It said: {said}"
            );
        }
        Ok(())
    }

    /// Runs `hermes cron`, and returns its last line.
    fn cron(&self, arguments: &[&str]) -> Result<String> {
        let hermes =
            self.hermes.context("Hermes's command was not found. Run `hermes-browser` to see why")?;
        let start = [&hermes.to_string_lossy(), "-p", &self.home.profile, "cron"];
        let words: Vec<_> = start.iter().chain(arguments).map(|&word| word.to_owned()).collect();
        let mut env = self.env.clone();
        env.set("HERMES_HOME", &self.home.root);
        let output = child::run_in_foreground(&words, &env, Deadline::after(COMMAND_LIMIT));
        Ok(output.stdout.trim().lines().next_back().map_or_else(|| output.end.to_string(), str::to_owned))
    }

    /// A text in JSON is a text in Python too.
    fn script_text(&self) -> String {
        let doctor = Value::from(program::path(&self.folder()).to_string_lossy());
        include_str!("alert.py").replacen("DOCTOR = \"\"", &format!("DOCTOR = {doctor}"), 1)
    }

    fn write_files(&self) -> io::Result<()> {
        replace::create_folders(&self.script(), FOLDER_MODE)?;
        if program::needs_copy() {
            program::write_copy(&self.folder())?;
        }
        replace::write_private(&self.script(), self.script_text().as_bytes())
    }

    /// A file that someone else has put in the folder stays.
    fn remove_files(&self) {
        let folder = self.folder();
        for path in files::entries(&folder) {
            if path == self.script() || file_name(&path).starts_with("state.") {
                let _ = fs::remove_file(path);
            }
        }
        program::remove_copy(&folder);
        let _ = fs::remove_dir(&folder);
        let _ = fs::remove_dir(self.home.path.join("scripts"));
    }
}

fn job(entry: &Value) -> Job {
    let text = |key: &str| entry[key].as_str().unwrap_or_default().to_owned();
    let minutes = if jobs::is_idle(entry) { None } else { entry["schedule"]["minutes"].as_u64() };
    Job { id: text("id"), schedule: minutes.map(|minutes| Schedule { minutes, chat: text("deliver") }) }
}
