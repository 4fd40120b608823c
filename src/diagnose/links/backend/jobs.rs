//! Scheduled jobs, which have toolsets of their own.

use super::toolsets::{has_route, lacks_terminal};
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{Job, Platform};
use crate::report::{Code, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let asks_about_jobs = context.facts.options.platform.as_ref().is_none_or(|platform| platform == "cron");
    if let Some(why) = &context.setup.settings.jobs_error
        && asks_about_jobs
    {
        let finding = Code::BackendJobsUnreadable
            .unknown(
                "cron/jobs.json cannot be read, so it is not known whether the scheduled jobs can browse.",
            )
            .brief("the scheduled jobs cannot be read");
        return vec![finding.evidence("cron/jobs.json", why)];
    }
    let Ok(tools) = &context.setup.tools else { return Vec::new() };
    let jobs = context.facts.options.judged_jobs(&context.setup.settings);
    if tools.jobs.len() < jobs.len() {
        let finding =
            Code::BackendJobLacksBrowser.info("This release does not tell which tools a scheduled job gets.");
        return vec![finding];
    }
    let lacks_browser = |(job, offer): &(&Job, &Platform)| {
        let is_asked = job.asks_for_browser || context.facts.options.platform.is_some();
        !has_route(context, offer) && (is_asked || !can_fetch_pages(context, offer))
    };
    let lacking = jobs.into_iter().zip(&tools.jobs).filter(lacks_browser);
    lacking.map(|(job, offer)| without_browser(context, job, offer)).collect()
}

/// With no browser. Any MCP server may be one that fetches.
fn can_fetch_pages(context: Context<'_>, offer: &Platform) -> bool {
    let servers = context.setup.settings.keys(&["mcp_servers"]);
    let fetches =
        |toolset: &String| ["web", "code_execution"].contains(&toolset.as_str()) || servers.contains(toolset);
    offer.has_terminal || offer.toolsets.iter().any(fetches)
}

fn without_browser(context: Context<'_>, job: &Job, offer: &Platform) -> Finding {
    let name = &job.label;
    let place = match job.toolsets {
        Some(_) => format!("the toolsets of the job {name} (enabled_toolsets in cron/jobs.json)"),
        None => "platform_toolsets.cron in config.yaml".to_owned(),
    };
    let (why, remedy) = if lacks_terminal(context, offer) {
        (
            "browser_exec comes only with the terminal toolset",
            format!("If the job may run commands, add terminal to {place}."),
        )
    } else if offer.denied {
        (
            "agent.disabled_toolsets takes it away",
            "Take the browser out of agent.disabled_toolsets.".to_owned(),
        )
    } else {
        ("its toolsets do not include browser", format!("Add browser to {place}."))
    };

    // The chats still work, so it is a failure only for someone who asks about the jobs.
    let status = if context.facts.options.platform.is_some() { Status::Fail } else { Status::Warn };
    Code::BackendJobLacksBrowser
        .with(status, format!("The scheduled job {name} gets no browser tool, because {why}."))
        .brief(format!("the job {name} has no browser"))
        .on_platforms(["cron"])
        .citing(&format!("job {name}"))
        .evidence(format!("job {name}"), format!("has the toolsets {}", list(&offer.toolsets)))
        .remedy(Scope::Config, remedy)
}
