//! `hermes-browser doctor`.

use anyhow::{Context, Result};

use super::args::OutputArgs;
use super::examination::Examination;
use super::output;
use crate::collect::Session;
use crate::facts::Options;
use crate::render;

pub fn run(options: &Options, args: &OutputArgs) -> Result<u8> {
    let examination = Examination::run(&Session::open(options)?, options)?;
    let text = if args.json { render::json(&examination.redacted()) } else { examination.text(args.verbose) };
    output::print(&text, args.color)?;

    if let Some(ticket) = &args.report {
        let anonymous = examination.anonymised();
        let text =
            if ticket.is_json { render::json(&anonymous) } else { render::markdown::render(&anonymous) };
        output::save(&ticket.path, &text)
            .with_context(|| format!("cannot write the report to {}", ticket.path.display()))?;
    }
    Ok(examination.report.exit_code(args.strict))
}
