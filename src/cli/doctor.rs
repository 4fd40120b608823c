//! `hermes-browser doctor`.

use anyhow::Result;

use super::examination::Examination;
use super::output::{self, Extent};
use super::output_args::{Format, OutputArgs};
use super::ticket::TicketWriter;
use crate::collect::Session;
use crate::facts::Options;
use crate::redact::Audience;

pub fn run(options: &Options, args: &OutputArgs) -> Result<u8> {
    let ticket = args.report.as_ref().map(TicketWriter::prepare).transpose()?;
    let examination = Examination::run(&Session::open(options)?, options)?;
    // A chat may be a group.
    let report = if args.format() == Format::Chat {
        examination.anonymised(Audience::Chat)
    } else {
        examination.redacted()
    };
    let code = report.exit_code(args.strict);
    output::print_reports(vec![report], Extent::OneProfile, args)?;
    if let Some(ticket) = ticket {
        ticket.write(&examination.anonymised(Audience::Ticket), args.notice())?;
    }
    Ok(code)
}
