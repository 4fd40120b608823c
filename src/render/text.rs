//! The report for a terminal. It fits one screen, and ends with the cause and the next step.

use owo_colors::OwoColorize;

use super::Terminal;
use super::commands::code_pattern;
use crate::redact::Redacted;
use crate::report::{
    BUILTIN, Call, Code, Evidence, Finding, Link, LinkId, LinkStatus, Moment, Outcome, Remedy, Report,
    Status, Step,
};

/// The usual screen has 24 lines, and the prompt takes one.
const SCREEN: usize = 23;

/// How much of the evidence and the history is shown.
#[derive(Clone, Copy)]
struct Detail {
    evidence: usize,
    lines_of_each: usize,
    calls: usize,
    moments: usize,
}

const ALL: Detail =
    Detail { evidence: usize::MAX, lines_of_each: usize::MAX, calls: usize::MAX, moments: usize::MAX };
/// Without `-v`, the first of these with which the report fits the screen.
const DETAILS: [Detail; 4] = [
    Detail { evidence: 4, lines_of_each: 3, calls: 5, moments: 8 },
    Detail { evidence: 3, lines_of_each: 3, calls: 2, moments: 5 },
    Detail { evidence: 2, lines_of_each: 2, calls: 1, moments: 3 },
    Detail { evidence: 1, lines_of_each: 2, calls: 0, moments: 2 },
];

pub fn render(report: &Redacted, terminal: Terminal, verbose: bool) -> String {
    let report = &super::with_commands(report);
    let leading = report.cause().filter(|finding| finding.status > Status::Warn);
    let with = |detail| Layout { report, leading, terminal, verbose, detail }.text();
    if verbose {
        return with(ALL);
    }
    let mut texts = DETAILS.map(with).into_iter();
    let shortest = texts.next_back().unwrap_or_default();
    texts.find(|text| text.lines().count() <= SCREEN).unwrap_or(shortest)
}

/// Only the findings that need attention, each with its evidence and its remedy.
pub fn findings(report: &Redacted, terminal: Terminal, verbose: bool) -> Vec<String> {
    let report = &Report { next_steps: Vec::new(), ..super::with_commands(report) };
    let detail = if verbose { ALL } else { DETAILS[0] };
    Layout { report, leading: None, terminal, verbose, detail }.remarks()
}

struct Layout<'a> {
    report: &'a Report,
    /// The failure, or else the unknown, that the summary speaks of.
    leading: Option<&'a Finding>,
    terminal: Terminal,
    verbose: bool,
    detail: Detail,
}

impl Layout<'_> {
    fn text(&self) -> String {
        let top = self.heading() + &self.links() + &self.calls() + &self.sandbox_note();
        let mut sections = match self.leading {
            Some(finding) if finding.code == Code::BackendHermesMissing && !self.verbose => {
                vec![self.answer()]
            }
            Some(_) => [vec![top], self.remarks(), vec![self.answer() + &self.since_it_worked()]].concat(),
            None => [vec![top, self.answer() + &self.since_it_worked()], self.remarks()].concat(),
        };
        sections.push(self.next_steps());
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    /// Shows the paths in the user's home folder with `~`, except in a command, which that could break.
    fn short(&self, text: &str) -> String {
        let Some(home) = self.report.hermes.user_home.as_ref().filter(|home| home.len() > 1) else {
            return text.to_owned();
        };
        let starts_path =
            |at: usize| !text[..at].ends_with(|c: char| c.is_alphanumeric() || "/._-".contains(c));
        let is_folder = |at: usize| text[at + home.len()..].starts_with(['/', '\\']);
        let is_code = |at: usize| code_pattern().find_iter(text).any(|code| code.range().contains(&at));
        let mut shortened = text.to_owned();
        for (at, _) in
            text.rmatch_indices(home).filter(|&(at, _)| starts_path(at) && is_folder(at) && !is_code(at))
        {
            shortened.replace_range(at..at + home.len(), "~");
        }
        shortened
    }

    fn wrap(&self, text: &str, first: &str, rest: &str) -> String {
        self.terminal.wrap(&self.short(text), first, rest)
    }

    fn heading(&self) -> String {
        let Report { hermes, host, preflight, .. } = self.report;
        let version = hermes
            .version
            .as_ref()
            .map_or_else(|| "Hermes".to_owned(), |version| format!("Hermes {version}"));
        let is_someone_elses = host.findings.iter().any(|finding| finding.code == Code::HostAccount);
        let user = is_someone_elses.then(|| format!("user {}", hermes.user));
        let parts = [
            Some(version),
            user,
            Some(format!("profile {}", hermes.profile)),
            hermes.container.as_ref().map(|name| format!("container {name}")).or(host.name.clone()),
            Some(host.os.clone()),
            preflight.then(|| "pre-flight".into()),
        ];
        let line = parts.into_iter().flatten().collect::<Vec<_>>().join(self.terminal.either(" · ", " | "));
        format!("{}\n", self.wrap(&line, "", "").trim_end().bold())
    }

    fn links(&self) -> String {
        let row = |link: &Link| {
            let sign = self.terminal.mark(link.status).sign;
            let basis = if link.is_inferred() { " (inferred)" } else { "" };
            [format!("{sign} {} {}", link.id.number(), link.id.title()), self.short(&link.summary) + basis]
        };
        let table = self.terminal.columns(self.report.links.iter().map(row), [(1, 1), (1, 0)]);
        let mut links = self.report.links.iter();
        let paint = |line: &str| {
            let link = if line.starts_with("  ") { None } else { links.next() };
            link.map_or_else(|| line.to_owned(), |link| self.terminal.mark(link.status).paint(line))
        };
        table.split_inclusive('\n').map(paint).collect()
    }

    /// The bot's latest calls, under link 6.
    fn calls(&self) -> String {
        let hidden = self.report.calls.len().saturating_sub(self.detail.calls);
        self.report.calls.iter().skip(hidden).map(|call| self.call(call)).collect()
    }

    /// An error is cut to one line, and `-v` shows it whole.
    fn call(&self, Call { at, platform, tool, host, error }: &Call) -> String {
        let mark = self.terminal.mark(if error.is_some() { Status::Fail } else { Status::Pass });
        let time = at.get(5..16).unwrap_or_default().replace('T', " ");
        let error = error
            .as_ref()
            .map(|error| format!(": {}", self.short(error).replace('\n', " ")))
            .unwrap_or_default();
        let tool = tool.strip_prefix("browser_").unwrap_or(tool);
        let site = host.as_ref().map(|host| format!(" {host}")).unwrap_or_default();
        let narrower = Terminal { width: self.terminal.width.saturating_sub(4), ..self.terminal };
        let text = narrower.marked("     ", mark, &format!("{time} {platform} {tool}{site}{error}"));
        match text.trim_end().split_once('\n') {
            Some((first_line, _)) if !self.verbose => format!("{first_line} {}\n", self.terminal.ellipsis()),
            _ => text,
        }
    }

    /// A host on which the browser has no sandbox stays so, and gets one line.
    fn sandbox_note(&self) -> String {
        let is_condition =
            |finding: &&Finding| finding.code.page().is_standing && finding.weight() == Status::Warn;
        let Some(condition) = self.report.host.findings.iter().find(is_condition) else {
            return String::new();
        };
        if self.verbose {
            return String::new();
        }
        let has_launched = |link: &Link| link.id == LinkId::Launch && link.status == LinkStatus::Pass;
        let note = match self.leading {
            None => format!("The browser has no sandbox to stop a hostile page. {}", self.tag(condition)),
            Some(_) if self.report.links.iter().any(has_launched) => {
                "The browser works, without its sandbox. That is not the cause of this fault.".into()
            }
            Some(_) => return String::new(),
        };
        self.terminal.marked(" ", self.terminal.mark(Status::Warn), &note)
    }

    fn answer(&self) -> String {
        let (Some(finding), false) = (self.leading, self.verbose) else {
            return self.wrap(&self.report.summary, "", "") + &self.timeline();
        };
        let summary = self.wrap(&format!("{} {}", self.report.summary, self.tag(finding)), "", "");
        let is_told_by_timeline = !self.report.timeline.is_empty() && finding.code.page().has_timeline;
        let details = if is_told_by_timeline { self.timeline() } else { self.details(finding) };
        summary + &details + &self.hint(finding)
    }

    /// The finding's code, for `explain`.
    fn tag(&self, finding: &Finding) -> String {
        let parts = [
            Some(finding.code.name()),
            self.verbose.then(|| finding.basis.word()),
            (self.verbose && finding.route != BUILTIN).then_some(finding.route.as_str()),
            finding.ignored.then_some("ignored"),
        ];
        format!("[{}]", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }

    fn timeline(&self) -> String {
        self.moments(&self.report.timeline, Some("a fresh process gets the browser tools"))
    }

    /// The timeline of a stale process tells the same in more detail.
    fn since_it_worked(&self) -> String {
        let Report { since_it_worked, timeline, .. } = self.report;
        if since_it_worked.is_empty() || !timeline.is_empty() {
            return String::new();
        }
        let unchanged =
            (since_it_worked.len() == 1).then_some("no setting, program or package is newer than that");
        format!("{}\n{}", "Since it last worked".bold(), self.moments(since_it_worked, unchanged))
    }

    fn moments(&self, moments: &[Moment], now: Option<&str>) -> String {
        let today = self.report.generated_at.get(..10);
        let all_today = moments.iter().all(|moment| moment.at.get(..10) == today);
        let times = if all_today { 11..19 } else { 0..19 };
        let width = times.len();
        let line = |time: &str, event: &str| {
            self.terminal.wrap(event, &format!("  {time:width$}  "), &" ".repeat(width + 4))
        };
        let moment = |Moment { at, event, source }: &Moment| {
            let time = at.get(times.clone()).unwrap_or_default().replace('T', " ");
            line(&time, format!("{event:<32}{}", source.as_deref().unwrap_or_default()).trim_end())
        };
        // The first one is where the story starts, and the latest ones matter most.
        let Some((first, later)) = moments.split_first() else { return String::new() };
        let later = &later[later.len().saturating_sub(self.detail.moments)..];
        [first].into_iter().chain(later).map(moment).chain(now.map(|event| line("now", event))).collect()
    }

    fn details(&self, finding: &Finding) -> String {
        if finding.steps.is_empty() {
            return self.evidence(&finding.evidence);
        }
        if finding.steps.len() == 1 && finding.status <= Status::Pass {
            return String::new();
        }
        finding.steps.iter().map(|step| self.step(step)).collect()
    }

    /// What follows the first line of a program's error is its raw log, which only `-v` shows.
    fn evidence(&self, evidence: &[Evidence]) -> String {
        let item = |Evidence { source, detail }: &Evidence| {
            let whole = format!("{source}: {detail}");
            let text = self.wrap(&whole, "  ", "    ");
            if self.verbose || !detail.contains('\n') && text.lines().count() <= self.detail.lines_of_each {
                return text;
            }
            let narrower = Terminal { width: self.terminal.width.saturating_sub(4), ..self.terminal };
            let start = narrower.wrap(&self.short(whole.lines().next().unwrap_or_default()), "  ", "    ");
            let start: Vec<_> = start.lines().take(self.detail.lines_of_each).collect();
            format!("{} {}\n", start.join("\n"), self.terminal.ellipsis())
        };
        evidence.iter().take(self.detail.evidence).map(item).collect()
    }

    fn step(&self, Step { name, outcome, detail }: &Step) -> String {
        let mark = self.terminal.mark(match outcome {
            Outcome::Passed => LinkStatus::Pass,
            Outcome::Failed => LinkStatus::Fail,
            Outcome::Unsupported => LinkStatus::Skip,
        });
        let text = match detail {
            Some(detail) => format!("{name}: {detail}"),
            None => name.clone(),
        };
        self.terminal.marked("  ", mark, &text)
    }

    fn next_steps(&self) -> String {
        let steps = self
            .report
            .next_steps
            .iter()
            .zip(1..)
            .map(|(remedy, number)| self.remedy(remedy, &format!("  {number}. ")));
        let steps: String = steps.collect();
        let offer =
            self.report.fix_command.as_ref().map(|command| {
                self.offer("  ", "To see the changes and have them made for you, run", command)
            });
        if steps.is_empty() {
            steps
        } else {
            format!("{}\n{steps}{}", "Next".bold(), offer.unwrap_or_default())
        }
    }

    /// A sentence that ends with a command.
    fn offer(&self, indent: &str, sentence: &str, command: &str) -> String {
        self.wrap(&format!("{sentence} `{command}`."), indent, indent)
    }

    fn has_next_step(&self, finding: &Finding) -> bool {
        let is_next =
            |remedy: &Remedy| self.report.next_steps.iter().any(|step| step.summary == remedy.summary);
        finding.remedy.as_ref().is_some_and(is_next)
    }

    /// Each alternative starts a line. Commands are never wrapped or shortened, so that they can be copied.
    fn remedy(&self, remedy: &Remedy, lead: &str) -> String {
        let indent = " ".repeat(lead.chars().count());
        let commands = remedy.commands.iter().map(|command| format!("{indent}{}\n", command.cyan()));
        let alternatives = remedy.summary.replace(". Or ", ".\nOr ");
        [self.wrap(&alternatives, lead, &indent)].into_iter().chain(commands).collect()
    }

    /// What the answer and the next steps leave unsaid. Beside a failure, warnings wait for `-v`.
    fn remarks(&self) -> Vec<String> {
        let least = if self.leading.is_some() { Status::Unknown } else { Status::Warn };
        let is_notable = |finding: &&Finding| {
            let page = finding.code.page();
            let is_told_elsewhere = self.leading.is_some_and(|leading| std::ptr::eq(leading, *finding))
                || page.is_standing && finding.status == Status::Warn
                || finding.steps.is_empty() && self.has_next_step(finding);
            // That the browser itself can answer a dialog does not mean that the bot can.
            let has_steps = !finding.steps.is_empty() && finding.code != Code::LaunchDialogDrill;
            self.verbose
                || !is_told_elsewhere && (finding.status >= least || has_steps || page.is_always_shown)
        };
        self.report.findings().filter(is_notable).map(|finding| self.remark(finding)).collect()
    }

    fn remark(&self, finding: &Finding) -> String {
        let mark = self.terminal.mark(finding.weight());
        let mut text = self.terminal.marked(
            "",
            mark,
            &self.short(&format!("{} {}", finding.summary, self.tag(finding))),
        );
        if self.verbose || finding.code.link().is_some() && !finding.ignored {
            text += &self.details(finding);
        }
        if let Some(remedy) = &finding.remedy
            && !self.has_next_step(finding)
            && (self.verbose || !finding.ignored)
        {
            text += &self.remedy(remedy, "  ");
        }
        text
    }

    fn hint(&self, finding: &Finding) -> String {
        if !Code::ALL.contains(&finding.code) {
            return String::new();
        }
        self.offer("  ", "See -v, or", &format!("hermes-browser explain {}", finding.code.name()))
    }
}
