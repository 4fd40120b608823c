//! The routes that the built-in tools can take to a browser, with one row of properties for each.

use super::{Address, Placement, Provider, Setting};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Chromium,
    /// The user's default browser, on a copy of their profile.
    RealProfile,
    Lightpanda,
    Cdp(String),
    Camofox(String),
    Cloud(Provider),
    /// The browser belongs inside the terminal's sandbox, where the doctor starts nothing.
    Sandbox(Placement),
}

#[derive(Debug, PartialEq, Eq)]
pub struct RouteKind {
    pub name: &'static str,
    pub browser: BrowserSource,
    pub helper: HelperUse,
    /// A process chooses it through the cloud provider, which it caches.
    pub follows_provider: bool,
    pub has_cdp: bool,
    pub has_dialogs: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BrowserSource {
    /// A Chromium that Hermes checks for before it offers the tools.
    Checked,
    /// The default browser of the user's desktop.
    Desktop,
    /// A program that is not Chromium, and that only the helper looks for.
    OtherEngine,
    Remote,
}

/// When a route needs agent-browser.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HelperUse {
    Always,
    /// `browser_exec` connects by itself.
    UnlessExec,
    Never,
}

const CHROMIUM: RouteKind = RouteKind {
    name: "local Chromium",
    browser: BrowserSource::Checked,
    helper: HelperUse::Always,
    follows_provider: true,
    has_cdp: true,
    has_dialogs: true,
};
const REAL_PROFILE: RouteKind =
    RouteKind { name: "your own browser in real-profile mode", browser: BrowserSource::Desktop, ..CHROMIUM };
const LIGHTPANDA: RouteKind = RouteKind {
    name: "local Lightpanda",
    browser: BrowserSource::OtherEngine,
    helper: HelperUse::UnlessExec,
    has_dialogs: false,
    ..CHROMIUM
};
const CLOUD: RouteKind =
    RouteKind { name: "cloud", browser: BrowserSource::Remote, helper: HelperUse::UnlessExec, ..CHROMIUM };
const CDP: RouteKind = RouteKind { name: "CDP endpoint", follows_provider: false, ..CLOUD };
const CAMOFOX: RouteKind = RouteKind { name: "Camofox", helper: HelperUse::Never, has_cdp: false, ..CDP };
const SANDBOX: RouteKind =
    RouteKind { name: "a browser in the terminal's sandbox", helper: HelperUse::Never, ..CLOUD };

impl Backend {
    pub fn kind(&self) -> &'static RouteKind {
        match self {
            Self::Chromium => &CHROMIUM,
            Self::RealProfile => &REAL_PROFILE,
            Self::Lightpanda => &LIGHTPANDA,
            Self::Cdp(_) => &CDP,
            Self::Camofox(_) => &CAMOFOX,
            Self::Cloud(_) => &CLOUD,
            Self::Sandbox(_) => &SANDBOX,
        }
    }

    /// The address of the server that the settings name.
    pub fn address(&self) -> Option<&str> {
        if let Self::Cdp(address) | Self::Camofox(address) = self { Some(address) } else { None }
    }

    pub fn placement(&self) -> Option<&Placement> {
        if let Self::Sandbox(placement) = self { Some(placement) } else { None }
    }

    pub fn provider(&self) -> Option<&Provider> {
        if let Self::Cloud(provider) = self { Some(provider) } else { None }
    }
}

impl RouteKind {
    pub fn is_local(&self) -> bool {
        self.browser != BrowserSource::Remote
    }
}

#[derive(Debug, Clone, Default)]
pub struct Route {
    pub backend: Backend,
    /// `None` when nothing is set and the default applies.
    pub chosen_by: Option<Setting>,
    /// The settings that ask for another route, and lose.
    pub shadows: Vec<Setting>,
    /// Whether `browser_exec` replaces the classic tools.
    pub exec_mode: bool,
    /// Whether Hermes named it. Otherwise it is worked out from the settings.
    pub is_observed: bool,
    /// A setting that should have won, and that Hermes's answer lacks.
    pub contradicted_by: Option<Setting>,
}

impl Route {
    /// Whether the browser runs on this machine, and so obeys its policies and its desktop.
    pub fn has_browser_here(&self) -> bool {
        match &self.backend {
            Backend::Cdp(url) => Address::parse(url).is_some_and(|address| address.host.is_none()),
            _ => self.kind().is_local(),
        }
    }

    pub fn kind(&self) -> &'static RouteKind {
        self.backend.kind()
    }

    pub fn name(&self) -> String {
        match &self.backend {
            Backend::Cloud(provider) if provider.managed_token.is_some() => "Nous managed gateway".into(),
            Backend::Cloud(provider) => format!("{} cloud", provider.name),
            Backend::Sandbox(placement) => format!("a browser in the {} sandbox", placement.backend),
            _ => self.kind().name.into(),
        }
    }

    /// The tool that opens a page.
    pub fn tool(&self) -> &'static str {
        if self.exec_mode { "browser_exec" } else { "browser_navigate" }
    }

    pub fn needs_helper(&self) -> bool {
        match self.kind().helper {
            HelperUse::Always => true,
            HelperUse::UnlessExec => !self.exec_mode,
            HelperUse::Never => false,
        }
    }
}

/// The variables that a bundled provider needs. The first is its key.
pub fn credentials(provider: &str) -> &'static [&'static str] {
    match provider {
        "browserbase" => &["BROWSERBASE_API_KEY", "BROWSERBASE_PROJECT_ID"],
        "browser-use" => &["BROWSER_USE_API_KEY"],
        "firecrawl" => &["FIRECRAWL_API_KEY"],
        _ => &[],
    }
}
