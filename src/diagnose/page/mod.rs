//! What stands between the bot and the content of one page. It goes by measures, and not by the page's words.

mod failure;
mod logins;
mod obstacles;

pub use self::failure::{has_left_blocklist, with_blocklist_entry};
use crate::diagnose::context::Context;
use crate::facts::Visit;
use crate::report::{Code, Evidence, Finding};

/// The first obstacle, or that the page loaded. Missing fonts come on top, since the text can still be read.
pub fn judge(context: Context<'_>, visit: &Visit) -> Vec<Finding> {
    let url = context.facts.options.url().map_or("", String::as_str);
    let page = obstacles::Page { context, url, visit };
    let finding = match (page.obstacle(), &visit.error, visit.status()) {
        // The tool did wait for this slow server, so what matters is whether it then read the page.
        (Some(slow), None, _) if slow.code == Code::LaunchUrlSlow => page.unread().unwrap_or(slow),
        (Some(obstacle), ..) => obstacle,
        (None, None, _) if let Some(unread) = page.unread() => unread,
        (None, Some(error), _) => failure::judge(context, url, visit, error),
        (None, None, Some(_)) if visit.last.is_some() => {
            Code::LaunchUrlLoaded.pass(format!("{url} loaded.")).brief("--url loaded")
        }
        (None, None, _) => Code::LaunchUrlLoaded
            .unknown(format!("{url} opened, but this browser does not let the doctor measure it."))
            .brief("--url opened")
            .evidence("--url", "the page gave no answer to the doctor's script"),
    };
    let finding = logins::qualify(context, finding, visit);
    [with_circumstances(context, finding, visit)].into_iter().chain(page.missing_fonts()).collect()
}

fn with_circumstances(context: Context<'_>, finding: Finding, visit: &Visit) -> Finding {
    let proxy = context.setup.launch.page_load().and_then(|page_load| page_load.proxy.as_ref());
    let answer = [
        visit.status().map(|status| Evidence::new("status", format!("HTTP {status}"))),
        visit.final_url().map(|url| Evidence::new("final URL", url)),
    ];
    // `page` has a place of its own for these two.
    let answer = answer.into_iter().flatten().filter(|_| !context.facts.options.shows_page());
    let evidence = answer.chain(finding.evidence).collect();
    Finding { evidence, ..finding }
        .with_evidence(proxy.map(|proxy| Evidence::new("proxy", &proxy.address)))
        .settings(context.setup.helper_options.proxy.iter().filter(|_| proxy.is_some()))
}
