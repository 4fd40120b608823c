//! The pages in `checks/`, one for each finding code, embedded at build time.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use regex::RegexBuilder;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Code, LinkId, Remedy, Scope};

static CHECKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/checks");

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub title: String,
    remedy: Option<DefaultRemedy>,
    /// Whether the report's timeline tells this finding's story.
    #[serde(default)]
    pub has_timeline: bool,
    /// Whether the text report shows it without `-v`, although it needs no attention.
    #[serde(default)]
    pub is_always_shown: bool,
    /// Whether it is a lasting condition of the host that takes the browser's sandbox away.
    #[serde(default)]
    pub is_standing: bool,
    /// What people call this trouble, for `explain`.
    #[serde(default)]
    keywords: Vec<String>,
    /// Whether a running process must be restarted after the fault is fixed.
    #[serde(default = "yes")]
    pub needs_restart: bool,
    /// Whether the cause lies outside the process and the doctor's probe meets the same one, as with a server that was down.
    #[serde(default)]
    pub can_heal: bool,
    /// Whether the error is about a server or a proxy that a setting names.
    #[serde(default)]
    pub is_about_server: bool,
    /// Whether the error has many causes, so that Hermes's own advice comes before the page's.
    #[serde(default)]
    pub defers_to_hermes: bool,
    #[serde(default)]
    pub signatures: Vec<Signature>,
    /// Markdown.
    #[serde(skip)]
    pub body: &'static str,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct DefaultRemedy {
    scope: Scope,
    summary: String,
}

/// An error message that means this finding.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pattern: String,
    pub sample: String,
}

fn yes() -> bool {
    true
}

impl Page {
    fn load(code: Code) -> Result<Self> {
        let file = CHECKS
            .get_file(format!("{}.md", code.name().replace('.', "/")))
            .and_then(|file| file.contents_utf8());
        let parts = file.and_then(|text| text.strip_prefix("+++\n")?.split_once("+++\n"));
        let (front_matter, body) = parts.context("no page with front matter")?;
        Ok(Self { body: body.trim(), ..toml::from_str(front_matter)? })
    }

    fn searchable(&self) -> String {
        let samples = self.signatures.iter().map(|signature| signature.sample.as_str());
        let keywords = self.keywords.iter().map(String::as_str);
        samples.chain(keywords).chain([self.title.as_str()]).collect::<Vec<_>>().join("\n").to_lowercase()
    }

    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy.as_ref().map(|remedy| Remedy::new(remedy.scope, &remedy.summary))
    }
}

impl Code {
    pub fn named(name: &str) -> Result<Self> {
        Self::known(name).with_context(|| {
            let names = || Self::ALL.iter().map(|code| code.name());
            let meant = nearest(name, names()).or_else(|| names().find(|code| code.contains(name)));
            let hint = meant.map_or_else(
                || "`hermes-browser explain` lists them".into(),
                |meant| format!("did you mean {meant}?"),
            );
            format!("no finding has the code {name}; {hint}")
        })
    }

    /// The one page that `text` means: by its code, by an error that it recognises, or by its words.
    pub fn look_up(text: &str) -> Result<Self> {
        let by_code = Self::starting_with(text);
        if Self::ALL.iter().any(|code| code.name().starts_with(text)) {
            return by_code;
        }
        if let Some(code) = Self::with_keyword(text).or_else(|| recognise(text)) {
            return Ok(code);
        }
        match Self::mentioning(text)[..] {
            [] if text.contains(' ') => {
                bail!("no page has those words; `hermes-browser explain` lists all pages")
            }
            [] => by_code,
            [only] => Ok(only),
            ref several => {
                let line = |code: &Self| format!("{}: {}", code.name(), code.page().title);
                bail!(
                    "several pages have those words:\n  {}",
                    several.iter().map(line).collect::<Vec<_>>().join("\n  ")
                )
            }
        }
    }

    fn with_keyword(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let is_meant = |keyword: &String| [keyword.as_str(), &format!("{keyword}s")].contains(&text.as_str());
        Self::ALL.iter().copied().find(|code| code.page().keywords.iter().any(is_meant))
    }

    /// The pages whose title or sample errors have `text` as it is, or else each of its words.
    fn mentioning(text: &str) -> Vec<Self> {
        let text = text.to_lowercase();
        let having = |parts: &[&str]| -> Vec<Self> {
            let has_all = |code: &Self| {
                let own = code.page().searchable();
                parts.iter().all(|part| own.contains(part))
            };
            Self::ALL.iter().copied().filter(has_all).collect()
        };
        let exact = having(&[text.trim()]);
        if exact.is_empty() { having(&text.split_whitespace().collect::<Vec<_>>()) } else { exact }
    }

    /// The code with this name, or else the only one that starts with it.
    fn starting_with(prefix: &str) -> Result<Self> {
        let names: Vec<_> =
            Self::ALL.iter().map(|code| code.name()).filter(|name| name.starts_with(prefix)).collect();
        match names[..] {
            [only] => Self::named(only),
            [_, _, ..] if !names.contains(&prefix) => {
                bail!("several codes start with {prefix}:\n  {}", names.join("\n  "))
            }
            _ => Self::named(prefix),
        }
    }

    fn known(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// The link that the finding belongs to; `None` for the host's.
    pub fn link(self) -> Option<LinkId> {
        LinkId::ALL.iter().copied().find(|link| self.name().starts_with(link.word()))
    }

    /// Parsed on first use. The page of a later release's code is empty.
    pub fn page(self) -> &'static Page {
        static PAGES: [OnceLock<Page>; Code::ALL.len()] = [const { OnceLock::new() }; Code::ALL.len()];
        static EMPTY: OnceLock<Page> = OnceLock::new();
        match Self::ALL.binary_search(&self) {
            Ok(at) => PAGES[at].get_or_init(|| Page::load(self).unwrap_or_default()),
            Err(_) => EMPTY.get_or_init(Page::default),
        }
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Code {
    /// An unknown name is kept until the program ends, so that a code stays cheap to copy.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Ok(Self::known(&name).unwrap_or_else(|| Self::Later(name.leak())))
    }
}

/// The first code with a signature that matches `error`.
pub fn recognise(error: &str) -> Option<Code> {
    let matches = |signature: &Signature| {
        RegexBuilder::new(&signature.pattern)
            .multi_line(true)
            .build()
            .is_ok_and(|regex| regex.is_match(error))
    };
    Code::ALL.iter().copied().find(|code| code.page().signatures.iter().any(matches))
}

/// The candidate that `name` is most likely a typing error for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distances = candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&name.to_lowercase(), candidate), candidate));
    distances.min().filter(|(distance, _)| *distance <= 2.max(name.len() / 3)).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_and_codes_are_one_to_one() {
        for &code in Code::ALL {
            let page = Page::load(code).unwrap_or_else(|error| panic!("{}: {error}", code.name()));
            assert!(!page.title.is_empty() && !page.body.is_empty(), "{}", code.name());
        }
        assert_eq!(CHECKS.dirs().flat_map(Dir::files).count(), Code::ALL.len());
    }

    #[test]
    fn each_sample_is_recognised_as_its_own_code() {
        for &code in Code::ALL {
            for signature in &code.page().signatures {
                assert_eq!(recognise(&signature.sample), Some(code), "{}", signature.sample);
            }
        }
    }

    #[test]
    fn the_word_sandbox_proves_nothing() {
        let early_exit =
            "Chrome exited early (exit code: 2)\nHint: try --args \"--no-sandbox\" (required in containers)";
        assert_eq!(recognise(early_exit), None);
    }

    #[test]
    fn a_page_is_found_by_an_error_and_by_its_title() {
        for text in
            ["No usable sandbox", "no usable SANDBOX", "[1:1:FATAL] No usable sandbox! Update your kernel"]
        {
            assert_eq!(Code::look_up(text).unwrap(), Code::LaunchNoSandbox, "{text}");
        }
        assert_eq!(Code::look_up("there is no display").unwrap(), Code::LaunchNoDisplay);
        assert!(Code::look_up("sandbox").unwrap_err().to_string().contains("\n  launch.no-sandbox: "));
        assert!(Code::look_up("purple elephants").unwrap_err().to_string().starts_with("no page has"));
    }

    #[test]
    fn a_page_is_found_by_the_words_that_people_use() {
        let found = ["captcha", "Cookies", "timeout", "403"].map(|word| Code::look_up(word).unwrap());
        let expected =
            [Code::LaunchUrlStatus, Code::LaunchUrlLogin, Code::LaunchTimedOut, Code::LaunchUrlStatus];
        assert_eq!(found, expected);
        for &code in Code::ALL {
            for keyword in &code.page().keywords {
                assert_eq!(Code::look_up(keyword).unwrap(), code, "{keyword}");
            }
        }
    }

    #[test]
    fn a_prefix_must_be_a_whole_code_or_fit_only_one() {
        assert_eq!(Code::starting_with("gateway.stale-b").unwrap(), Code::GatewayStaleBrowserCheck);
        assert_eq!(Code::starting_with("browser.missing").unwrap(), Code::BrowserMissing);
        assert!(
            Code::starting_with("gateway.stale")
                .unwrap_err()
                .to_string()
                .contains("\n  gateway.stale-helper")
        );
    }
}
