//! `hermes-browser doctor`.

use anyhow::Result;

use super::args::{Format, OutputArgs};
use super::examination::Examination;
use super::output;
use super::ticket::TicketWriter;
use crate::collect::Session;
use crate::facts::Options;
use crate::render;

pub fn run(options: &Options, args: &OutputArgs) -> Result<u8> {
    let ticket = args.report.as_ref().map(TicketWriter::prepare).transpose()?;
    let examination = Examination::run(&Session::open(options)?, options)?;
    let report = examination.redacted();
    let text = match args.format() {
        Format::Text => render::text::render(&report, output::terminal(), args.text.verbose),
        Format::Json => output::fit_json(render::json::document(&report)),
        Format::Line => render::fleet::line(&report),
        Format::Prometheus => render::prometheus::render(std::slice::from_ref(&report)),
    };
    output::print(&text, args.text.color)?;
    if let Some(ticket) = ticket {
        ticket.write(&examination.anonymised())?;
    }
    Ok(report.exit_code(args.strict))
}
