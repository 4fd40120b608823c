//! The fix of one profile: rounds of changes, and then the restarts.

use anyhow::Result;
use jiff::Timestamp;

use super::args::FixArgs;
use super::consent::Consent;
use super::handover::Handover;
use super::journal::Journal;
use super::restart::Restart;
use crate::cli::channel;
use crate::cli::examination::Examination;
use crate::collect::Session;
use crate::facts::Options;
use crate::fix::{Applied, Applier};
use crate::remedy::{order, plugin};
use crate::report::{Action, Change, Class, Report, Scope};

/// A fix can uncover another fault. More rounds than this would mean that the fixes do not work.
const MOST_ROUNDS: usize = 4;

pub fn run(session: &Session, options: &Options, args: &FixArgs) -> Result<u8> {
    let mut diagnosed_at = Timestamp::now();
    let mut examination = Examination::run(session, options)?;
    let mut fixer = Fixer {
        consent: args.consent(),
        applier: Applier::new(&session.home().path, session.env(), session.started_as_root()),
        journal: Journal::begin(&examination, args)?,
        offered: Vec::new(),
        left_out: Vec::new(),
        restarts: Vec::new(),
        refreshes: Vec::new(),
        has_installed_plugin: false,
        container_restart: None,
    };
    for _ in 0..MOST_ROUNDS {
        if fixer.journal.has_failure() || !fixer.round(&with_offers(&examination), diagnosed_at)? {
            break;
        }
        diagnosed_at = Timestamp::now();
        examination = Examination::run(session, options)?;
    }
    fixer.drop_what_the_plugin_spares(&examination.report);
    if fixer.restart(session, options)? {
        if let Some((number, channel)) = fixer.container_restart.zip(channel::get()) {
            let has_changed_files = fixer.applier.has_changed_files();
            Handover { steps: fixer.journal.into_steps(), number, has_changed_files }.send(channel);
            return Ok(0);
        }
        examination = Examination::run(session, options)?;
    }
    fixer.journal.end(&examination.redacted(), fixer.applier.has_changed_files())?;
    Ok(examination.report.exit_code(false))
}

/// The plugin comes after the steps that are needed.
fn with_offers(Examination { facts, report }: &Examination) -> Examination {
    let mut report = report.clone();
    report.next_steps.extend(plugin::offers(facts, &report));
    Examination { facts: facts.clone(), report }
}

struct Fixer {
    consent: Consent,
    applier: Applier,
    journal: Journal,
    /// Each change is offered once, whether or not it was applied or helped.
    offered: Vec<Change>,
    /// What was offered and will not be done.
    left_out: Vec<Change>,
    /// The approved restarts, which wait until every other change is made.
    restarts: Vec<(usize, Action)>,
    /// The steps that restart a process or renew a conversation, whoever takes them.
    refreshes: Vec<(usize, Vec<Action>)>,
    has_installed_plugin: bool,
    /// The number of the step that the host is to take.
    container_restart: Option<usize>,
}

/// What can be applied of one step of the plan.
struct Task {
    number: usize,
    class: Class,
    actions: Vec<Action>,
}

impl Fixer {
    /// Offers the steps that are new, and says whether any changed the machine.
    fn round(&mut self, examination: &Examination, diagnosed_at: Timestamp) -> Result<bool> {
        let tasks = self.plan(examination, diagnosed_at)?;
        let tasks = self.approved(tasks, &examination.report)?;
        // The questions took time. From here on, the steps themselves change the files.
        for task in &tasks {
            for refusal in Applier::refusals(&task.actions, diagnosed_at) {
                self.journal.record(task.number, &Applied::Refused(refusal))?;
            }
        }
        let changes = self.journal.count_changes();
        for task in tasks {
            self.apply(task)?;
        }
        Ok(self.journal.count_changes() > changes)
    }

    /// Shows the steps that are new, and returns those that need no person.
    fn plan(&mut self, examination: &Examination, diagnosed_at: Timestamp) -> Result<Vec<Task>> {
        let mut steps = Vec::new();
        for (index, remedy) in examination.report.next_steps.iter().enumerate() {
            let mut actions = remedy.actions.clone();
            actions.retain(|action| !self.offered.contains(&action.change));
            if actions.is_empty() {
                continue;
            }
            let step = self.applier.plan(&actions, diagnosed_at);
            self.offered.extend(actions.iter().map(|action| action.change.clone()));
            actions.retain(|action| !step.actions.contains(action));
            self.left_out.extend(actions.into_iter().map(|action| action.change));
            steps.push((index, step));
        }
        let first_number = self.journal.show_plan(examination, &steps)?;
        for (number, (index, _)) in (first_number..).zip(&steps) {
            let remedy = &examination.report.next_steps[*index];
            if matches!(remedy.scope, Scope::Process | Scope::Conversation) {
                self.refreshes.push((number, remedy.actions.clone()));
            }
        }
        let tasks = (first_number..).zip(steps).map(|(number, (_, step))| Task {
            number,
            class: step.class(),
            actions: step.actions,
        });
        Ok(tasks.filter(|task| task.class != Class::Manual).collect())
    }

    fn approved(&mut self, tasks: Vec<Task>, report: &Report) -> Result<Vec<Task>> {
        let mut approved = Vec::new();
        for task in tasks {
            let objection = if self.lacks_install(&task, report) {
                Some("it depends on an install that was left out")
            } else {
                self.consent.objection(task.number, task.class)?
            };
            if let Some(why) = objection {
                self.journal.leave_out(task.number, why);
                self.left_out.extend(task.actions.into_iter().map(|action| action.change));
            } else {
                approved.push(task);
            }
        }
        Ok(approved)
    }

    fn lacks_install(&self, task: &Task, report: &Report) -> bool {
        let remedies = || report.findings().filter_map(|finding| finding.remedy.as_ref());
        let mut needed = task.actions.iter().flat_map(|action| order::installs_before(action, remedies()));
        needed.any(|install| self.left_out.contains(install))
    }

    /// Each step may rest on all that come before it, so the first failure stops the rest.
    fn apply(&mut self, task: Task) -> Result<()> {
        let (restarts, changes): (Vec<_>, Vec<_>) = task.actions.into_iter().partition(Action::is_restart);
        self.restarts.extend(restarts.into_iter().map(|restart| (task.number, restart)));
        for batch in Applier::batches(&changes) {
            if self.journal.has_failure() {
                self.journal.leave_out(task.number, "another step failed");
                break;
            }
            self.journal.announce(task.number, batch)?;
            for outcome in self.applier.apply(batch)? {
                self.has_installed_plugin |= matches!(outcome, Applied::InstalledPlugin);
                self.journal.record(task.number, &outcome)?;
            }
        }
        Ok(())
    }

    /// A gateway that has taken the plugin while it runs no longer asks for a restart.
    fn drop_what_the_plugin_spares(&mut self, report: &Report) {
        if !self.has_installed_plugin {
            return;
        }
        let needed: Vec<_> =
            report.next_steps.iter().flat_map(|step| &step.actions).map(|action| &action.change).collect();
        for (number, actions) in &self.refreshes {
            if !actions.iter().any(|action| needed.contains(&&action.change)) {
                self.journal.leave_out(*number, "the plugin has made it needless");
                self.restarts.retain(|(its_number, _)| its_number != number);
            }
        }
    }

    /// Says whether a restart was tried.
    fn restart(&mut self, session: &Session, options: &Options) -> Result<bool> {
        let mut has_tried = false;
        for (number, action) in &self.restarts {
            let restart = Restart::new(session, options, action);
            let obstacle = if self.journal.has_failure() {
                Some("another step failed".into())
            } else if action.change == Change::RestartContainer && options.is_for_all_profiles {
                Some("--all restarts no container. Run `fix` without it".into())
            } else {
                restart.obstacle()?
            };
            if let Some(why) = obstacle {
                self.journal.leave_out(*number, &why);
                self.journal.print("The gateway was not restarted.\n")?;
                continue;
            }
            has_tried = true;
            self.journal.announce(*number, std::slice::from_ref(action))?;
            if action.change == Change::RestartContainer {
                self.container_restart = Some(*number);
                continue;
            }
            for outcome in restart.run(&self.applier) {
                self.journal.record(*number, &outcome)?;
            }
        }
        Ok(has_tried)
    }
}
