//! What a process has cached, as read from its memory.

use jiff::Timestamp;

use super::cache::{Cache, CacheState};
use super::check::ProcessCheck;
use crate::facts::{
    BrowserSource, CachedHelper, CachedToolList, Memory, NAMES, NPX_HELPER, Program, Setup, opens_pages,
    plain_option,
};

/// `None` if the memory does not hold the tool lists in a known form. A fresh process is known to work.
pub(super) fn cache_state(memory: &Memory, check: &ProcessCheck<'_>) -> Option<CacheState> {
    let has_known_caches = check.context.setup.answers.iter().all(|answers| answers.has_known_caches);
    if !has_known_caches {
        return None;
    }
    let lists = memory.tool_lists.as_ref()?;
    Some(with_tool_lists(memory, lists, check))
}

pub(super) fn with_tool_lists(
    memory: &Memory,
    lists: &[CachedToolList],
    check: &ProcessCheck<'_>,
) -> CacheState {
    let (setup, since) = (check.context.setup, check.process.started());
    let helper = if setup.route.needs_helper() { memory.helper.as_ref() } else { None };
    let needs_chromium = setup.route.kind().browser == BrowserSource::Checked;
    if needs_chromium && memory.finds_chromium == Some(false)
        || helper.is_some_and(|helper| helper.command.is_none())
    {
        CacheState::Stale { cache: Cache::Check, since }
    } else if lists.iter().any(|list| is_in_use(list, setup) && lacks_browser(list, setup))
        || has_failed_check(memory, check)
    {
        CacheState::Stale { cache: Cache::ToolList, since }
    } else if helper.is_some_and(|helper| helper.is_gone || is_failing_npx(helper, check)) {
        CacheState::OldHelper
    } else {
        // The memory shows the present. Only the records show that it could not browse earlier.
        check
            .history
            .failed_period()
            .map_or(CacheState::UpToDate, |(since, until)| CacheState::Recovered { since, until })
    }
}

fn is_in_use(list: &CachedToolList, setup: &Setup) -> bool {
    let config_time = setup.settings.own.config_edited.map(Timestamp::as_nanosecond);
    let is_for_profile =
        list.home.as_ref().unwrap_or(&setup.launch_home.path).file_name() == setup.home.path.file_name();
    is_for_profile && list.config_mtime_ns.map(i128::from) == config_time
}

/// Whether the list was built with the browser switched on, and has no tool that opens a page.
pub(super) fn lacks_browser(list: &CachedToolList, setup: &Setup) -> bool {
    let is_on = |toolset: &str| {
        list.enabled.iter().flatten().any(|name| name == toolset)
            && !list.disabled.iter().any(|name| name == toolset)
    };
    let should_browse =
        setup.offers_builtin() && is_on("browser") && (!setup.route.exec_mode || is_on("terminal"));
    should_browse && !list.browser_tools.iter().any(|tool| opens_pages(tool))
}

/// The next tool list would be built from this failure, and would then be cached.
fn has_failed_check(memory: &Memory, check: &ProcessCheck<'_>) -> bool {
    let setup = check.context.setup;
    let is_meaningful =
        setup.offers_builtin() && !setup.route.exec_mode && setup.home.path == setup.launch_home.path;
    is_meaningful && memory.failed_checks.iter().flatten().any(|name| NAMES.checks.navigate.contains(name))
}

fn is_failing_npx(helper: &CachedHelper, check: &ProcessCheck<'_>) -> bool {
    let has_own_helper = matches!(check.context.setup.helper.chosen, Some(Program::Installed(_)));
    helper.command.as_deref() == Some(NPX_HELPER) && has_own_helper && check.history.last_failure().is_some()
}

/// The provider that the process has cached, if a fresh one would choose another.
pub(super) fn other_provider<'a>(memory: &'a Memory, check: &ProcessCheck<'_>) -> Option<&'a str> {
    if !check.context.setup.route.kind().follows_provider {
        return None;
    }
    let kept = memory.kept_for(&check.process.home);
    // Where there is only one cache, it belongs to whichever profile was served last.
    let shared = if check.process.is_gateway_of_one_profile() { memory.provider.as_ref() } else { None };
    let cached = kept.and_then(|kept| kept.provider.as_ref()).or(shared);
    let cached = cached?.name.as_deref();
    let is_same = match (cached, check.context.setup.route.backend.provider()) {
        (Some(class), Some(provider)) => plain_option(class).contains(&plain_option(&provider.name)),
        (cached, fresh) => cached.is_none() && fresh.is_none(),
    };
    (!is_same).then(|| cached.unwrap_or("the local browser"))
}
