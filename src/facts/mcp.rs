//! The entries of `mcp_servers` that are browsers. Other servers are left alone.

use std::time::Duration;

use super::{Executable, McpLaunch, Platform, Settings, Source, StepError, Tools, Visit, YamlNode};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum McpKind {
    #[default]
    Playwright,
    ChromeDevTools,
    Ego,
}

#[derive(Debug, Clone, Default)]
pub struct McpServer {
    pub name: String,
    pub kind: McpKind,
    pub entry: YamlNode,
    pub source: Source,
}

/// ego's tools that run no code of the model's, without the `ego_browser_` that some releases add.
pub const EGO_SAFE_TOOLS: [&str; 17] = [
    "status",
    "space_open",
    "space_close",
    "space_list",
    "navigate",
    "tabs",
    "snapshot",
    "page_info",
    "click",
    "fill",
    "press",
    "scroll",
    "wait",
    "control",
    "screenshot",
    "upload",
    "download",
];
pub const EGO_RAW_TOOLS: [&str; 4] = ["js", "cdp", "cli", "http"];

impl McpKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Playwright => "Playwright MCP",
            Self::ChromeDevTools => "chrome-devtools-mcp",
            Self::Ego => "ego-browser-hermes",
        }
    }

    /// What the variables that are meant for it start with.
    pub fn variable_prefix(self) -> &'static str {
        match self {
            Self::Playwright => "PLAYWRIGHT_",
            Self::ChromeDevTools => "CHROME_DEVTOOLS_",
            Self::Ego => "EGO_",
        }
    }

    /// The flag that names its browser. ego takes variables, and no flags.
    pub fn browser_flag(self) -> Option<&'static str> {
        match self {
            Self::Playwright => Some("--executable-path"),
            Self::ChromeDevTools => Some("--executablePath"),
            Self::Ego => None,
        }
    }

    pub fn no_sandbox_flag(self) -> Option<&'static str> {
        match self {
            Self::Playwright => Some("--no-sandbox"),
            Self::ChromeDevTools => Some("--chromeArg=--no-sandbox"),
            Self::Ego => None,
        }
    }

    pub fn oldest_node(self) -> [u32; 2] {
        match self {
            Self::Playwright => [20, 0],
            Self::ChromeDevTools => [20, 19],
            Self::Ego => [22, 0],
        }
    }

    /// Whether `tool` is one that opens a page.
    pub fn opens_pages(self, tool: &str) -> bool {
        matches!(plain_name(tool), "browser_navigate" | "new_page" | "navigate_page")
            || (self == Self::Ego && plain_name(tool) == "navigate")
    }

    /// By what the entry runs; for a server behind a URL, by its name.
    fn of(name: &str, entry: &YamlNode) -> Option<Self> {
        if entry.get("env").is_some_and(|env| env.entries().iter().any(|(name, _)| name.starts_with("EGO_")))
        {
            return Some(Self::Ego);
        }
        if entry.get("url").is_some() {
            return Self::named_in(&format!("{name}-mcp"));
        }
        let words: Vec<_> =
            ["command", "args"].iter().filter_map(|key| entry.get(key)).flat_map(YamlNode::texts).collect();
        Self::named_in(&words.join(" "))
    }

    fn named_in(text: &str) -> Option<Self> {
        const SIGNS: [(&str, Option<McpKind>); 7] = [
            // Another maker's server, with other tools.
            ("@executeautomation", None),
            ("ego-browser", Some(McpKind::Ego)),
            ("chrome-devtools", Some(McpKind::ChromeDevTools)),
            ("@playwright/mcp", Some(McpKind::Playwright)),
            ("playwright-mcp", Some(McpKind::Playwright)),
            ("mcp-server-playwright", Some(McpKind::Playwright)),
            ("mcp/playwright", Some(McpKind::Playwright)),
        ];
        let text = text.to_lowercase().replace('_', "-");
        SIGNS.iter().find(|(sign, _)| text.contains(sign))?.1
    }
}

pub fn plain_name(tool: &str) -> &str {
    tool.strip_prefix("ego_browser_").unwrap_or(tool)
}

impl McpServer {
    /// The enabled browser servers.
    pub fn all(settings: &Settings) -> Vec<Self> {
        let server = |name: String| {
            let (entry, source) = settings.node(&["mcp_servers", &name])?;
            if !entry.get("enabled").is_none_or(YamlNode::is_true) {
                return None;
            }
            let kind = McpKind::of(&name, entry)?;
            Some(Self { name, kind, entry: entry.clone(), source })
        };
        settings.keys(&["mcp_servers"]).into_iter().filter_map(server).collect()
    }

    pub fn is_on_for(&self, platform: &Platform) -> bool {
        platform
            .toolsets
            .iter()
            .any(|toolset| *toolset == self.name || toolset.strip_prefix("mcp-") == Some(&self.name))
    }

    pub fn is_on(&self, tools: &Tools) -> bool {
        tools.platforms.values().any(|platform| self.is_on_for(platform))
    }

    /// Whether a process with this command line is the server. npx and node rewrite theirs.
    pub fn is_run_by(&self, command_line: &str, launch: &McpLaunch) -> bool {
        let is_as_configured =
            launch.args.iter().chain([&launch.command]).all(|word| command_line.contains(word));
        is_as_configured || McpKind::named_in(command_line) == Some(self.kind)
    }

    pub fn route(&self) -> String {
        format!("mcp:{}", self.name)
    }

    pub fn filter(&self, which: &str) -> Vec<&str> {
        self.entry.at(&["tools", which]).map(YamlNode::texts).unwrap_or_default()
    }

    /// The patterns of both lists.
    pub fn patterns(&self) -> Vec<&str> {
        [self.filter("include"), self.filter("exclude")].concat()
    }

    /// The place of one of the entry's own lines.
    pub fn source_of(&self, node: &YamlNode) -> Source {
        let overlay = if let Source::Config { overlay, .. } = &self.source { overlay.clone() } else { None };
        Source::Config { overlay, line: node.line }
    }
}

#[derive(Debug, Clone, Default)]
pub struct McpCheck {
    /// Absent for a server behind a URL.
    pub command: Option<Executable>,
    pub node: Option<Executable>,
    /// The browser that the entry names.
    pub browser: Option<Executable>,
    /// Absent if the server was not started; `not_tried` then says why.
    pub handshake: Option<Result<Handshake, StepError>>,
    pub page: Option<(Result<(), StepError>, Duration)>,
    pub visits: Vec<Visit>,
    pub not_tried: Option<String>,
    /// How long the server took to list its tools.
    pub start_time: Duration,
    pub stderr: String,
    /// What is wrong with the folder for ego's downloads and screenshots.
    pub output_problem: Option<&'static str>,
}

#[derive(Debug, Clone, Default)]
pub struct Handshake {
    pub server: String,
    pub tools: Vec<String>,
}

impl McpCheck {
    pub fn loaded(&self) -> bool {
        matches!(self.page, Some((Ok(()), _)))
    }
}
