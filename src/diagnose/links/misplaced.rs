//! Settings that Hermes never reads, but that look meant for the browser: a near spelling, a key at the
//! wrong level, or a made-up name. Such a setting is named only beside a failure that it could have prevented.

use crate::diagnose::context::Context;
use crate::diagnose::resolve::Claim;
use crate::facts::{ARGS_VARIABLE, BROWSER_VARIABLE, Setting, Setup, YamlNode};
use crate::report::{Action, BUILTIN, Class, Code, Finding, Scope};

/// What a user may have wanted to set.
struct Intent {
    /// The variable, or the key, that does it.
    meant: &'static str,
    /// Patterns for the other names that people give it, in lower case with `_` between words, and for its value.
    name: &'static str,
    value: &'static str,
    prevents: &'static [Code],
}

const NO_BROWSER: &[Code] = &[
    Code::BrowserMissing,
    Code::BrowserNeedsDownload,
    Code::BrowserUnseenByHermes,
    Code::BrowserUnseenByHelper,
    Code::LaunchNoSandbox,
];

const INTENTS: [Intent; 7] = [
    Intent {
        meant: "BROWSER_CDP_URL",
        name: "cdp|devtools|remote_debug|(?:chrom|browser|puppeteer|playwright).*_(?:endpoint|remote|url|ws)",
        value: "^(?:http|ws)s?://",
        prevents: NO_BROWSER,
    },
    Intent { meant: "CAMOFOX_URL", name: "camou?fox", value: "^https?://", prevents: NO_BROWSER },
    Intent {
        meant: BROWSER_VARIABLE,
        name: "(?:chrom|browser|puppeteer|playwright).*_(?:bin|binary|executable|path)$|^executable_path$",
        value: r"(?i)[/\\][^/\\]*(?:chrom|edge|brave)[^/\\]*$",
        prevents: NO_BROWSER,
    },
    Intent {
        meant: ARGS_VARIABLE,
        name: "(?:chrom|browser|puppeteer|playwright).*_(?:args|arguments|flags|options|switches)$",
        value: "--no-sandbox",
        prevents: &[Code::LaunchNoSandbox],
    },
    Intent {
        meant: "AGENT_BROWSER_PROXY",
        name: "^(?:(?:browser|chrom[a-z]*|network|playwright)_)*(?:https?_)?proxy(?:_server|_url)?$",
        value: "://|:[0-9]+$",
        prevents: &[Code::LaunchUrlFailed, Code::LaunchUrlDns],
    },
    Intent {
        meant: "browser.allow_private_urls",
        name: "allow_(?:private|local)",
        value: "(?i)^(?:true|1|yes|on)$",
        prevents: &[Code::LaunchUrlBlocked],
    },
    Intent {
        meant: "AGENT_BROWSER_PROFILE",
        name: "(?:chrom|browser).*_(?:profile|profile_dir|user_data_dir)$|^user_data_dir$",
        value: r"[/\\]",
        prevents: &[Code::LaunchUrlLogin],
    },
];

/// Hermes, the helper or the browser does read these, although their names fit a pattern.
const READ: &str = "^(?:BU_CDP_(?:URL|WS)|BROWSER(?:BASE|_USE)_.*|CAMOFOX_(?:API_KEY|USER_ID)|PLAYWRIGHT_(?:BROWSERS_PATH|MCP_.*|DOWNLOAD_HOST)\
    |AGENT_BROWSER_(?:CDP|CHROME_FLAGS)|HERMES_ALLOW_PRIVATE_URLS|(?i:https?_proxy))$";

pub(super) fn name_in(context: Context<'_>, claims: Vec<Claim>) -> Vec<Claim> {
    claims.into_iter().map(|claim| claim.map(|finding| with_misplaced(context, finding))).collect()
}

fn with_misplaced(context: Context<'_>, finding: Finding) -> Finding {
    let setup = context.setup;
    // Nothing is known of what a newer release reads.
    if finding.remedy.is_none() || finding.route != BUILTIN || !setup.generation.is_known {
        return finding;
    }
    let mut intents =
        INTENTS.iter().filter(|intent| intent.prevents.contains(&finding.code) && !intent.is_set(setup));
    let Some((intent, setting)) = intents.find_map(|intent| Some((intent, intent.misplaced(setup)?))) else {
        return finding;
    };
    if finding.cited.contains(&setting.name) {
        return finding;
    }
    let (name, meant) = (&setting.name, intent.meant);
    let summary = format!("{} {name} is set, but Hermes never gives that to the browser.", finding.summary);
    let finding = Finding { summary, ..finding }.citing(name).evidence(
        &setting.source,
        format!("{name} looks meant for the browser, which needs {meant} instead"),
    );
    // The remedy that is there already may do the same, as one that names a browser does.
    let is_cured =
        finding.remedy.iter().flat_map(|remedy| &remedy.actions).any(|action| action.change.edits_settings());
    if is_cured {
        return finding;
    }
    let remedy =
        format!("If {name} ({}) is meant for the browser, put its value in {meant}.", setting.source);
    finding.remedy(Scope::Config, remedy).with_actions([intent.action(context, &setting)])
}

impl Intent {
    fn is_set(&self, setup: &Setup) -> bool {
        match self.meant.strip_prefix("browser.") {
            Some(key) => setup.settings.is_on(&["browser", key]),
            None => setup.settings.variable(self.meant).is_some(),
        }
    }

    fn misplaced(&self, setup: &Setup) -> Option<Setting> {
        let matches =
            |pattern: &str, text: &str| regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(text));
        let plain = |name: &str| name.to_lowercase().replace(['.', '-'], "_");
        let has_fitting_name = |setting: &Setting| {
            let (name, meant) = (plain(&setting.name), plain(self.meant));
            let can_reach_loopback =
                name.ends_with(&meant) || strsim::damerau_levenshtein(&name, &meant) <= 2;
            can_reach_loopback || matches(self.name, &name)
        };
        let mut settings = unread_keys(setup).into_iter().chain(variables(setup));
        settings.find(|setting| {
            matches(self.value, &setting.value) && has_fitting_name(setting) && !matches(READ, &setting.name)
        })
    }

    fn action(&self, context: Context<'_>, setting: &Setting) -> Action {
        match self.meant.strip_prefix("browser.") {
            Some(key) => context.planner.set_browser_key(key, true, Class::Unsafe),
            None => context.planner.set_variable(
                self.meant,
                context.setup.settings.as_written(setting),
                Class::Unsafe,
            ),
        }
    }
}

fn variables(setup: &Setup) -> impl Iterator<Item = Setting> {
    setup.settings.env.texts().filter_map(|(name, _)| setup.settings.variable(name))
}

/// The `browser` keys that this release ignores, what stands outside its sections, and a `browser` inside another.
fn unread_keys(setup: &Setup) -> Vec<Setting> {
    let (settings, Ok(answers)) = (&setup.settings, &setup.answers) else { return Vec::new() };
    let mut pending: Vec<Vec<&str>> = answers.ignored_keys.iter().map(|key| vec!["browser", key]).collect();
    for (section, node) in settings.own.config.root.entries() {
        if answers.sections.contains(section) || section == "mcp_servers" {
            pending.extend(node.get("browser").map(|_| vec![section.as_str(), "browser"]));
        } else {
            pending.push(vec![section]);
        }
    }
    let mut found = Vec::new();
    while let Some(path) = pending.pop() {
        let children = settings.node(&path).map(|(node, _)| node).map_or(&[][..], YamlNode::entries);
        pending.extend(children.iter().map(|(key, _)| [&path[..], &[key.as_str()]].concat()));
        found.extend(settings.key(&path));
    }
    found.reverse();
    found
}
