//! The route to a browser that the built-in tools take.

use super::{Provider, Setting};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Backend {
    #[default]
    Chromium,
    Lightpanda,
    Cdp(String),
    Camofox(String),
    Cloud(Provider),
}

impl Backend {
    pub fn name(&self) -> String {
        match self {
            Self::Chromium => "local Chromium".into(),
            Self::Lightpanda => "local Lightpanda".into(),
            Self::Cdp(_) => "CDP endpoint".into(),
            Self::Camofox(_) => "Camofox".into(),
            Self::Cloud(provider) if provider.managed_token.is_some() => "Nous managed gateway".into(),
            Self::Cloud(provider) => format!("{} cloud", provider.name),
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self, Self::Chromium | Self::Lightpanda)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Route {
    pub backend: Backend,
    /// `None` when nothing is set and the default applies.
    pub chosen_by: Option<Setting>,
    pub shadows: Vec<Setting>,
    /// Whether `browser_exec` stands in for the classic tools.
    pub exec_mode: bool,
}

/// The variables that a bundled provider needs; the first is its key.
pub fn credentials(provider: &str) -> &'static [&'static str] {
    match provider {
        "browserbase" => &["BROWSERBASE_API_KEY", "BROWSERBASE_PROJECT_ID"],
        "browser-use" => &["BROWSER_USE_API_KEY"],
        "firecrawl" => &["FIRECRAWL_API_KEY"],
        _ => &[],
    }
}
