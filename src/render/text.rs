//! The report for a terminal: the answer first, on one screen.

use owo_colors::OwoColorize;

use super::Terminal;
use super::commands::code_pattern;
use crate::redact::Redacted;
use crate::report::{
    BUILTIN, Call, Code, Evidence, Finding, Link, LinkStatus, Moment, Outcome, Remedy, Report, Status, Step,
};

/// How much of a finding's evidence shows without `-v`.
const EVIDENCE_ITEMS: usize = 4;
const EVIDENCE_LINES: usize = 5;
const CALLS: usize = 5;

pub fn render(report: &Redacted, terminal: Terminal, verbose: bool) -> String {
    let report = &super::with_commands(report);
    let leading = report.cause().filter(|finding| finding.status > Status::Warn);
    let page = Page { report, leading, terminal, verbose };
    let mut sections = vec![
        page.heading(),
        page.links() + &page.calls(),
        page.answer(),
        page.since_it_worked(),
        page.next_steps(),
    ];
    sections.extend(page.remarks());
    sections.push(page.hint());
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

/// Only the findings that need attention, each with its evidence and its remedy.
pub fn findings(report: &Redacted, terminal: Terminal, verbose: bool) -> Vec<String> {
    let report = &Report { next_steps: Vec::new(), ..super::with_commands(report) };
    Page { report, leading: None, terminal, verbose }.remarks().collect()
}

struct Page<'a> {
    report: &'a Report,
    /// The finding that the summary speaks of.
    leading: Option<&'a Finding>,
    terminal: Terminal,
    verbose: bool,
}

impl Page<'_> {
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
        let hidden = if self.verbose { 0 } else { self.report.calls.len().saturating_sub(CALLS) };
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

    fn answer(&self) -> String {
        let (Some(finding), false) = (self.leading, self.verbose) else {
            return self.wrap(&self.report.summary, "", "") + &self.timeline();
        };
        let summary = self.wrap(&format!("{} {}", self.report.summary, self.tag(finding)), "", "");
        let is_told_by_timeline = !self.report.timeline.is_empty() && finding.code.page().has_timeline;
        summary + &if is_told_by_timeline { self.timeline() } else { self.details(finding) }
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
        let now = now.filter(|_| !moments.is_empty()).map(|event| line("now", event));
        moments.iter().map(moment).chain(now).collect()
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

    fn evidence(&self, evidence: &[Evidence]) -> String {
        let (items, lines) =
            if self.verbose { (usize::MAX, usize::MAX) } else { (EVIDENCE_ITEMS, EVIDENCE_LINES) };
        let ellipsis = self.terminal.ellipsis();
        let item = |Evidence { source, detail }: &Evidence| {
            let text = self.wrap(&format!("{source}: {detail}"), "  ", "    ");
            let cut = (text.lines().count() > lines).then(|| format!("    {ellipsis}\n"));
            text.split_inclusive('\n').take(lines).chain(cut.as_deref()).collect::<String>()
        };
        let more = (evidence.len() > items).then(|| format!("  {ellipsis} and more with -v\n"));
        evidence.iter().take(items).map(item).chain(more).collect()
    }

    fn step(&self, Step { name, outcome, detail }: &Step) -> String {
        let mark = self.terminal.mark(match outcome {
            Outcome::Passed => LinkStatus::Pass,
            Outcome::Failed => LinkStatus::Fail,
            Outcome::Unsupported => LinkStatus::Skip,
        });
        let why =
            detail.as_ref().map(|detail| format!(" ({}: {detail})", outcome.word())).unwrap_or_default();
        self.terminal.marked("  ", mark, &format!("{name}{why}"))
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

    fn is_next(&self, remedy: &Remedy) -> bool {
        self.report.next_steps.iter().any(|step| step.summary == remedy.summary)
    }

    /// Commands are never wrapped or shortened, so that they can be copied.
    fn remedy(&self, remedy: &Remedy, lead: &str) -> String {
        let indent = " ".repeat(lead.chars().count());
        let commands = remedy.commands.iter().map(|command| format!("{indent}{}\n", command.cyan()));
        [self.wrap(&remedy.summary, lead, &indent)].into_iter().chain(commands).collect()
    }

    /// What the answer and the next steps leave unsaid.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let is_notable = |finding: &&Finding| {
            let is_leading = self.leading.is_some_and(|leading| std::ptr::eq(leading, *finding));
            // That the browser itself can answer a dialog does not mean that the bot can.
            let has_steps = !finding.steps.is_empty() && finding.code != Code::LaunchDialogDrill;
            self.verbose
                || !is_leading
                    && (finding.status > Status::Pass || has_steps || finding.code.page().is_always_shown)
        };
        self.report.findings().filter(is_notable).map(|finding| self.remark(finding))
    }

    fn remark(&self, finding: &Finding) -> String {
        let mark = self.terminal.mark(finding.weight());
        let mut text = self.terminal.marked(
            "",
            mark,
            &self.short(&format!("{} {}", finding.summary, self.tag(finding))),
        );
        let is_next = finding.remedy.as_ref().is_some_and(|remedy| self.is_next(remedy));
        let needs_evidence = finding.code.link().is_some_and(|link| link.is_fresh() || !is_next);
        if self.verbose || needs_evidence && !finding.ignored {
            text += &self.details(finding);
        }
        if let Some(remedy) = &finding.remedy
            && !is_next
            && (self.verbose || !finding.ignored)
        {
            text += &self.remedy(remedy, "  ");
        }
        text
    }

    fn hint(&self) -> String {
        let known = self.report.cause().filter(|finding| Code::ALL.contains(&finding.code));
        let command = known.map(|finding| format!("hermes-browser explain {}", finding.code.name()));
        command.map(|command| self.offer("", "To learn more, run", &command)).unwrap_or_default()
    }
}
