//! What stands between the bot and the content of one page. It goes by measures, and not by the page's words.

mod failure;
mod gaps;
mod logins;
mod obstacles;
mod unfinished;

pub use self::failure::{has_left_blocklist, with_blocklist_entry};
use self::obstacles::PageCheck;
use crate::diagnose::context::Context;
use crate::facts::Visit;
use crate::report::page::Coverage;
use crate::report::{Code, Evidence, Finding};

/// The obstacle that stops the bot, or else each part of the page that it lacks, or else that the page loaded.
pub fn judge(context: Context<'_>, visit: &Visit) -> Vec<Finding> {
    let page = PageCheck { context, visit };
    let mut findings = match page.stopper() {
        Some(obstacle) => vec![logins::qualify(context, obstacle, visit)],
        None => page.remarks(),
    };
    if findings.is_empty() {
        let loaded = Code::LaunchUrlLoaded.pass(format!("{} loaded.", visit.url)).brief("--url loaded");
        findings.push(logins::qualify(context, loaded, visit));
    }
    let first = with_circumstances(context, findings.remove(0), visit);
    [first].into_iter().chain(findings).chain(page.missing_fonts()).collect()
}

/// How much of the page the bot gets, and whether it can be said to read it. `None` if that cannot be told.
pub fn coverage(context: Context<'_>, visit: &Visit) -> Option<(Coverage, bool)> {
    let page = PageCheck { context, visit };
    match page.stopper().map(|obstacle| logins::qualify(context, obstacle, visit)) {
        Some(obstacle) if obstacle.blocks() && !obstacle.fails() => None,
        Some(_) => Some((Coverage::None, false)),
        None => Some(page.coverage()),
    }
}

impl PageCheck<'_> {
    /// What keeps the whole page from the bot, or keeps the doctor from telling.
    fn stopper(&self) -> Option<Finding> {
        let Self { context, visit } = *self;
        let failure = || Some(failure::judge(context, &visit.url, visit, visit.error.as_ref()?));
        self.obstacle()
            .or_else(failure)
            .or_else(|| self.unread())
            .or_else(|| self.unmeasured())
            .or_else(|| self.unfinished())
    }

    fn remarks(&self) -> Vec<Finding> {
        let mut findings = self.gaps();
        if findings.iter().all(|finding| finding.code != Code::LaunchUrlCovered) {
            findings.extend(self.stopped_clicks());
        }
        findings.extend(self.slow_server());
        findings
    }
}

fn with_circumstances(context: Context<'_>, finding: Finding, visit: &Visit) -> Finding {
    let proxy = context.setup.launch.page_load().and_then(|page_load| page_load.proxy.as_ref());
    let mut evidence = Vec::new();
    // `page` has a place of its own for these two.
    if !context.facts.options.shows_page() {
        evidence.extend(visit.status().map(|status| Evidence::new("status", format!("HTTP {status}"))));
        evidence.extend(visit.final_url().map(|url| Evidence::new("final URL", url)));
    }
    evidence.extend(finding.evidence);
    let finding = Finding { evidence, ..finding };
    match proxy {
        Some(proxy) => {
            finding.evidence("proxy", &proxy.address).settings(&context.setup.helper_options.proxy)
        }
        None => finding,
    }
}
