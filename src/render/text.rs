//! The report for a terminal: the answer first, on one screen.

use std::path::Path;

use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use owo_colors::{OwoColorize, Style};

use super::{WIDTH, wrap};
use crate::redact::Redacted;
use crate::remedy::shell;
use crate::report::{
    BUILTIN, Basis, Call, Class, Code, Evidence, Finding, LinkStatus, Moment, Outcome, Remedy, Report,
    Status, Step,
};

/// How much of a finding's evidence shows without `-v`.
const EVIDENCE_ITEMS: usize = 4;
const EVIDENCE_LINES: usize = 5;
const CALLS: usize = 3;

/// Paths under `home` are shown with `~`, except in commands.
pub fn render(report: &Redacted, home: &Path, verbose: bool) -> String {
    let page = Page { report: &super::with_commands(report), home: format!("{}/", home.display()), verbose };
    let mut sections = vec![page.heading(), page.links() + &page.calls(), page.answer(), page.next_steps()];
    sections.extend(page.remarks());
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

struct Page<'a> {
    report: &'a Report,
    home: String,
    verbose: bool,
}

fn mark(status: LinkStatus) -> (&'static str, Style) {
    match status {
        LinkStatus::Pass => ("✓", Style::new().green()),
        LinkStatus::Warn => ("!", Style::new().yellow()),
        LinkStatus::Fail => ("✗", Style::new().red().bold()),
        LinkStatus::Unknown => ("?", Style::new().magenta()),
        LinkStatus::Blocked => ("·", Style::new().dimmed()),
        LinkStatus::Skip => ("-", Style::new().dimmed()),
    }
}

/// Colours the first `sign` in text that is already laid out; escapes would upset the widths.
fn paint(text: &str, (sign, style): (&str, Style)) -> String {
    text.replacen(sign, &sign.style(style).to_string(), 1)
}

impl Page<'_> {
    fn short(&self, text: &str) -> String {
        let starts_path =
            |at: usize| !text[..at].ends_with(|c: char| c.is_alphanumeric() || "/._-".contains(c));
        let mut shortened = text.to_owned();
        for (at, home) in
            text.rmatch_indices(&self.home).filter(|(at, home)| home.len() > 2 && starts_path(*at))
        {
            shortened.replace_range(at..at + home.len(), "~/");
        }
        shortened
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
            Some(host.os.clone()),
            preflight.then(|| "pre-flight".into()),
        ];
        format!("{}\n", parts.into_iter().flatten().collect::<Vec<_>>().join(" · ").bold())
    }

    fn links(&self) -> String {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(WIDTH.try_into().unwrap_or(u16::MAX));
        for (link, number) in self.report.links.iter().zip(1..) {
            table.add_row([
                format!("{} {number} {}", mark(link.status).0, link.id.title()),
                self.short(&link.summary),
            ]);
        }
        table
            .set_constraints([ColumnConstraint::ContentWidth])
            .column_mut(1)
            .map(|column| column.set_padding((1, 0)));
        let mut links = self.report.links.iter();
        let line = |line: &str| {
            let link = if line.starts_with("  ") { None } else { links.next() };
            link.map_or_else(|| line.to_owned(), |link| paint(line, mark(link.status))) + "\n"
        };
        table.trim_fmt().lines().map(line).collect()
    }

    /// The bot's latest calls, under link 6. An error is cut to one line, and `-v` shows it whole.
    fn calls(&self) -> String {
        let line = |Call { at, platform, tool, host, error }: &Call| {
            let sign = mark(if error.is_some() { LinkStatus::Fail } else { LinkStatus::Pass });
            let time = at.get(5..16).unwrap_or_default().replace('T', " ");
            let error = error
                .as_ref()
                .map(|error| format!(": {}", self.short(error).replace('\n', " ")))
                .unwrap_or_default();
            let text = wrap(
                &format!("{time} {platform} {}{error}", host.as_ref().unwrap_or(tool)),
                &format!("     {} ", sign.0),
                "       ",
            );
            match text.trim_end().split_once('\n').filter(|_| !self.verbose) {
                Some((first_line, _)) => paint(&format!("{first_line} …\n"), sign),
                None => paint(&text, sign),
            }
        };
        let hidden = if self.verbose { 0 } else { self.report.calls.len().saturating_sub(CALLS) };
        self.report.calls.iter().skip(hidden).map(line).collect()
    }

    /// The finding that the summary speaks of.
    fn leading(&self) -> Option<&Finding> {
        [Status::Fail, Status::Unknown]
            .into_iter()
            .find_map(|status| self.report.findings().find(|finding| finding.status == status))
    }

    fn answer(&self) -> String {
        let summary = wrap(&self.short(&self.report.summary), "", "");
        let Some(finding) = self.leading().filter(|_| !self.verbose) else {
            return summary + &self.timeline();
        };
        let is_told_by_timeline = !self.report.timeline.is_empty() && finding.code.page().has_timeline;
        summary + &if is_told_by_timeline { self.timeline() } else { self.details(finding) }
    }

    fn timeline(&self) -> String {
        let today = self.report.generated_at.get(..10);
        let all_today = self.report.timeline.iter().all(|moment| moment.at.get(..10) == today);
        let times = if all_today { 11..19 } else { 0..19 };
        let width = times.len();
        let line = |moment: &Moment| {
            let time = moment.at.get(times.clone()).unwrap_or_default().replace('T', " ");
            format!("  {time}  {:<32}{}", moment.event, moment.source.as_deref().unwrap_or_default())
                .trim_end()
                .to_owned()
                + "\n"
        };
        let now = (!self.report.timeline.is_empty())
            .then(|| format!("  {:<width$}  a fresh process gets the browser tools\n", "now"));
        self.report.timeline.iter().map(line).chain(now).collect()
    }

    fn details(&self, finding: &Finding) -> String {
        let (items, lines) =
            if self.verbose { (usize::MAX, usize::MAX) } else { (EVIDENCE_ITEMS, EVIDENCE_LINES) };
        let item = |Evidence { source, detail }: &Evidence| {
            let text = wrap(&self.short(&format!("{source}: {detail}")), "  ", "    ");
            let cut = (text.lines().count() > lines).then_some("    …\n");
            text.split_inclusive('\n').take(lines).chain(cut).collect::<String>()
        };
        let step = |step: &Step| {
            let sign = mark(match step.outcome {
                Outcome::Passed => LinkStatus::Pass,
                Outcome::Failed => LinkStatus::Fail,
                Outcome::Unsupported => LinkStatus::Skip,
            });
            let why = step
                .detail
                .as_ref()
                .map(|detail| format!(" ({}: {detail})", step.outcome.word()))
                .unwrap_or_default();
            paint(&wrap(&format!("{}{why}", step.name), &format!("  {} ", sign.0), "    "), sign)
        };
        if finding.steps.is_empty() {
            let more = (finding.evidence.len() > items).then(|| "  … and more with -v\n".to_owned());
            finding.evidence.iter().take(items).map(item).chain(more).collect()
        } else {
            finding
                .steps
                .iter()
                .filter(|_| finding.steps.len() > 1 || finding.status != Status::Info)
                .map(step)
                .collect()
        }
    }

    fn next_steps(&self) -> String {
        let steps = self
            .report
            .next_steps
            .iter()
            .zip(1..)
            .map(|(remedy, number)| self.remedy(remedy, &format!("  {number}. ")));
        let steps: String = steps.collect();
        let actions = || self.report.next_steps.iter().flat_map(|remedy| &remedy.actions);
        let offer = actions().any(|action| action.class != Class::Manual).then(|| {
            format!(
                "  To see the changes and have them made for you, run `{}`.\n",
                shell::fix_command(&self.report.shell)
            )
        });
        if steps.is_empty() {
            steps
        } else {
            format!("{}\n{steps}{}", "Next".bold(), offer.unwrap_or_default())
        }
    }

    fn is_next(&self, remedy: &Remedy) -> bool {
        self.report.next_steps.iter().any(|step| step.summary == remedy.summary)
    }

    /// Commands are never wrapped or shortened, so that they can be copied.
    fn remedy(&self, remedy: &Remedy, lead: &str) -> String {
        let indent = " ".repeat(lead.chars().count());
        let commands = remedy.commands.iter().map(|command| format!("{indent}{}\n", command.cyan()));
        [wrap(&self.short(&remedy.summary), lead, &indent)].into_iter().chain(commands).collect()
    }

    /// What the answer and the next steps leave unsaid.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let is_covered = |finding: &Finding| {
            let is_next = finding.remedy.as_ref().is_some_and(|remedy| self.is_next(remedy));
            self.leading().is_some_and(|leading| std::ptr::eq(leading, finding))
                || is_next && finding.code.link().is_some_and(|link| !link.is_fresh())
        };
        let is_notable = move |finding: &&Finding| {
            self.verbose
                || !is_covered(finding) && (finding.status > Status::Pass || !finding.steps.is_empty())
        };
        self.report.findings().filter(is_notable).map(|finding| self.remark(finding))
    }

    fn remark(&self, finding: &Finding) -> String {
        let sign = mark(finding.status.into());
        let route = if finding.route == BUILTIN { String::new() } else { format!(", {}", finding.route) };
        let basis = if finding.basis == Basis::Inferred { "inferred" } else { "observed" };
        let tag =
            if self.verbose { format!(" [{}, {basis}{route}]", finding.code.name()) } else { String::new() };
        let mut text = paint(
            &wrap(&self.short(&format!("{}{tag}", finding.summary)), &format!("{} ", sign.0), "  "),
            sign,
        );
        if self.verbose || finding.code.link().is_some() {
            text += &self.details(finding);
        }
        let remedy = finding.remedy.iter().filter(|remedy| !self.is_next(remedy));
        text.extend(remedy.map(|remedy| self.remedy(remedy, "  ")));
        text
    }
}
