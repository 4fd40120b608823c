//! A scheduled job. It has toolsets of its own, and nothing of its prompt is kept.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Job {
    /// Its name, or its id where Hermes made the name from the prompt.
    pub label: String,
    /// `None` if it has those of the `cron` platform.
    pub toolsets: Option<Vec<String>>,
    /// Whether its toolsets or its prompt name a browser tool.
    pub asks_for_browser: bool,
    /// Whether its prompt has a web address, and it has no script that could fetch the page.
    pub names_page: bool,
}
