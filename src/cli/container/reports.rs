//! Reports about containers: those that come back from inside, and those that the host must make itself.

use anyhow::Result;
use serde_json::Value;

use super::relay::{Answer, Relay};
use crate::cli::output::{self, Extent, OWN_ERROR};
use crate::cli::output_args::{Format, OutputArgs};
use crate::cli::ticket::TicketWriter;
use crate::container::{self, Choice, Group, Place};
use crate::diagnose;
use crate::facts::{Container, NoEntry, Options, Selection};
use crate::redact::{self, Redacted, Redactor};
use crate::remedy::shell;
use crate::render;
use crate::report::Report;
use crate::report::page::{Coverage, PageView};

/// The reports of one Hermes: one for each profile that was examined.
#[derive(Default)]
struct Examined {
    reports: Vec<Report>,
    /// The same as the first report, made fit for strangers.
    ticket: Option<Report>,
    /// Whether the doctor inside ended with an error of its own.
    has_failed: bool,
}

pub fn doctor(choice: &Choice, options: &Options, args: &OutputArgs) -> Result<u8> {
    let writer = args.report.as_ref().map(TicketWriter::prepare).transpose()?;
    let (Examined { reports, ticket, .. }, redactor) = match &choice.place {
        Place::Container { group, .. } => examine(group, &choice.others, options, args),
        Place::Unreached(why) => unexamined(why.clone(), options, args),
        Place::Host => Default::default(),
    };
    let reports: Vec<_> = reports.into_iter().take(1).map(|report| redactor.redact(report)).collect();
    let code = reports.first().map_or(OWN_ERROR, |report| report.exit_code(args.strict));
    output::print_reports(reports, Extent::OneProfile, args)?;
    if let Some((writer, ticket)) = writer.zip(ticket) {
        writer.write(&redactor.redact(ticket), args.notice())?;
    }
    Ok(code)
}

/// Every profile in every container. `None` stands for a Hermes whose doctor had an error of its own.
pub fn examine_all(choice: &Choice, options: &Options, args: &OutputArgs) -> Vec<Option<Redacted>> {
    let mut outcomes = Vec::new();
    match &choice.place {
        Place::Container { group, .. } => outcomes.push(examine(group, &[], options, args)),
        Place::Unreached(why) => outcomes.push(unexamined(why.clone(), options, args)),
        Place::Host => {}
    }
    outcomes.extend(choice.others.iter().map(|group| examine(group, &[], options, args)));
    let mut all = Vec::new();
    for (Examined { reports, has_failed, .. }, redactor) in outcomes {
        if has_failed {
            all.push(None);
        }
        all.extend(reports.into_iter().map(|report| Some(redactor.redact(report))));
    }
    all
}

/// The first container's reports, with what each of the others adds about its own processes.
fn examine(group: &Group, others: &[Group], options: &Options, args: &OutputArgs) -> (Examined, Redactor) {
    let in_container = |member| {
        let relay = Relay::new(container::describe_for(member, group, others), options.timeout);
        examine_one(&relay, options, args)
    };
    let mut main = match in_container(group.main()) {
        Ok(examined) => examined,
        Err(why) => return unexamined(why, options, args),
    };
    for member in &group.0[1..] {
        let sibling = in_container(member).and_then(|examined| with_a_report(examined, member));
        let sibling = sibling.unwrap_or_else(|why| unexamined(why, options, args).0);
        for report in &mut main.reports {
            let same_profile =
                sibling.reports.iter().find(|other| other.hermes.profile == report.hermes.profile);
            same_profile.or(sibling.reports.first()).inspect(|other| diagnose::add_sibling(report, other));
        }
        if let Some((ticket, other)) = main.ticket.as_mut().zip(sibling.ticket.as_ref()) {
            diagnose::add_sibling(ticket, other);
        }
    }
    let variables: Vec<_> = group.0.iter().flat_map(|member| member.variables.clone()).collect();
    (main, Redactor::of_variables(&variables))
}

/// A sibling whose doctor ended with an error of its own must not look like one with nothing to add.
fn with_a_report(examined: Examined, member: &Container) -> Result<Examined, NoEntry> {
    if examined.reports.is_empty() {
        let why = "the doctor inside ended with an error".to_owned();
        return Err(NoEntry::Failed { container: Box::new(member.clone()), why });
    }
    Ok(examined)
}

fn examine_one(relay: &Relay, options: &Options, args: &OutputArgs) -> Result<Examined, NoEntry> {
    let mut answer = relay.run()?;
    let has_failed = answer.exit_code == OWN_ERROR;
    let ticket = answer.ticket.take().map(|ticket| read(relay, ticket)).transpose()?;
    let reports = if args.format() == Format::Chat {
        answer.reports.into_iter().map(|(report, _)| read(relay, report)).collect::<Result<_, _>>()?
    } else {
        with_host_commands(relay, &mut answer, options)?
    };
    Ok(Examined { reports, ticket, has_failed })
}

/// The pages of an answer.
pub(super) fn received(
    relay: &Relay,
    answer: &mut Answer,
    options: &Options,
) -> Result<Vec<Redacted>, NoEntry> {
    let redactor = Redactor::of_variables(&relay.from_host.container.variables);
    Ok(with_host_commands(relay, answer, options)?
        .into_iter()
        .map(|report| redactor.redact(report))
        .collect())
}

/// The host writes every command itself, so that none acts outside the container.
fn with_host_commands(relay: &Relay, answer: &mut Answer, options: &Options) -> Result<Vec<Report>, NoEntry> {
    if answer.reports.is_empty() && answer.exit_code != OWN_ERROR {
        return Err(relay.failure("it sent no report"));
    }
    let adopt = |(report, page): (Value, Option<Box<PageView>>)| {
        let mut report = read(relay, report)?;
        let mut options = options.clone();
        if options.is_for_all_profiles {
            options.selection.profile = Some(report.hermes.profile.clone());
        }
        report.shell = Some(shell::of_host(&relay.from_host, &options));
        report.hermes.container = Some(relay.from_host.container.name.clone());
        report.page = page.map(|page| *page);
        Ok(report)
    };
    answer.reports.drain(..).map(adopt).collect()
}

fn read(relay: &Relay, report: Value) -> Result<Report, NoEntry> {
    redact::read_untrusted(report).map_err(|error| relay.failure(error))
}

fn unexamined(why: NoEntry, options: &Options, args: &OutputArgs) -> (Examined, Redactor) {
    let facts = container::facts_about(why, &options.selection);
    let (report, redactor) = (diagnose::judge_host(&facts), Redactor::of_variables(&facts.variables));
    let anonymous = Redactor::of_variables(&facts.variables).anonymising_host(&facts).redact(report.clone());
    let anonymous = Report { shell: None, ..render::with_commands(&anonymous) };
    let shown = if args.format() == Format::Chat { anonymous.clone() } else { report };
    (Examined { reports: vec![shown], ticket: Some(anonymous), has_failed: false }, redactor)
}

pub(super) fn of_obstacle(why: NoEntry, selection: &Selection) -> Redacted {
    let facts = container::facts_about(why, selection);
    Redactor::of_variables(&facts.variables).redact(diagnose::judge_host(&facts))
}

pub(super) fn of_unvisited_page(why: NoEntry, url: &str, options: &Options) -> Redacted {
    let facts = container::facts_about(why, &options.selection);
    let report = diagnose::judge_host(&facts);
    let readable = report.first_broken.map(|_| false);
    let page = Some(PageView {
        url: url.to_owned(),
        readable,
        coverage: readable.and(Some(Coverage::None)),
        ..PageView::default()
    });
    Redactor::of_variables(&facts.variables).redact(Report { page, ..report })
}
