//! Which values are secret, and finding them however they were encoded on the way.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

use super::{MASK, printable};
use crate::facts::{Cloud, Env, Facts, ProcessSetup, Remote, Setup, YamlNode};

/// Anything shorter would be found inside ordinary words.
const SHORTEST: usize = 4;
const SECRET_WORDS: [&str; 12] = [
    "key",
    "apikey",
    "token",
    "secret",
    "password",
    "passwd",
    "pass",
    "pwd",
    "credential",
    "credentials",
    "authorization",
    "cookie",
];
const NOT_SECRETS: [&str; 7] = ["true", "false", "none", "null", "auto", "local", "default"];

/// Whether a variable's, key's or flag's name says that its value is secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_location = ["pwd", "oldpwd", "session_key"].contains(&name.as_str())
        || ["_path", "_file", "_dir", "_sock", "_env"].iter().any(|end| name.ends_with(end));
    let has_word = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|word| SECRET_WORDS.contains(&word) || word == "auth" || word == "dsn");
    !is_location
        && (has_word
            || ["token", "secret", "password", "apikey", "webhook_url"].iter().any(|end| name.ends_with(end)))
}

/// A key under a name that gives nothing away.
fn looks_random(value: &str) -> bool {
    let digits = value.chars().filter(char::is_ascii_digit).count();
    let longest_word = value.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0);
    let is_mixed = digits > 0 && value.chars().any(|c| c.is_ascii_alphabetic());
    is_mixed
        && (longest_word >= 12 || value.len() >= 16 && digits >= 4)
        && !value.contains(char::is_whitespace)
        && !value.starts_with(['/', '~', '.'])
        && !value.starts_with("--")
}

#[derive(Debug, Default)]
pub struct Secrets {
    values: BTreeSet<String>,
}

impl Secrets {
    pub fn learn(facts: &Facts) -> Self {
        let mut secrets = Self::default();
        let process_setups = facts
            .process_setups
            .iter()
            .filter_map(|view| if let ProcessSetup::Own(setup) = view { Some(&**setup) } else { None });
        process_setups.chain([&facts.setup]).for_each(|setup| secrets.setup(setup));
        let environments = facts
            .running
            .processes
            .iter()
            .flat_map(|live| &live.env)
            .chain(facts.target.service.iter().map(|service| &service.env));
        environments.flat_map(Env::texts).for_each(|(name, value)| secrets.entry(name, value));
        facts.options.url.iter().for_each(|url| secrets.url(url));
        secrets
    }

    fn setup(&mut self, setup: &Setup) {
        let settings = &setup.settings;
        settings
            .env
            .texts()
            .chain(settings.inherited.texts())
            .for_each(|(name, value)| self.entry(name, value));
        for layer in [&settings.own, &settings.managed] {
            self.yaml("", &layer.config.root);
            // A value that a later line replaced may still be in an old process's output.
            layer
                .dotenv
                .entries
                .iter()
                .for_each(|entry| self.entry(&entry.name, entry.value.as_deref().unwrap_or_default()));
        }
        self.json("", &settings.auth);
        setup
            .answers
            .iter()
            .flat_map(|answers| &answers.provider)
            .flat_map(|provider| &provider.managed_token)
            .for_each(|token| self.add(token));
        if let Some(Remote::Cloud(Cloud { session_url: Some(url), .. })) = &setup.launch.remote {
            self.url(url);
        }
        for launch in setup.mcp.iter().flat_map(|route| &route.launch) {
            launch.env.iter().chain(&launch.headers).for_each(|(name, value)| self.entry(name, value));
            self.words(launch.args.iter().chain(&launch.url).map(String::as_str));
        }
    }

    fn yaml(&mut self, name: &str, node: &YamlNode) {
        match node.text() {
            Some(text) => self.entry(name, text),
            None if is_secret_name(name) => node.texts().into_iter().for_each(|text| self.add(text)),
            None => self.words(node.texts().into_iter()),
        }
        node.entries().iter().for_each(|(key, child)| self.yaml(key, child));
        node.items().iter().filter(|item| item.text().is_none()).for_each(|item| self.yaml(name, item));
    }

    fn json(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.entry(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.json(name, item)),
            Value::Object(entries) => entries.iter().for_each(|(key, child)| self.json(key, child)),
            _ => {}
        }
    }

    fn entry(&mut self, name: &str, value: &str) {
        if is_secret_name(name) {
            self.add(value);
            // `Bearer x`, a list of keys, or a key of several lines.
            let parts = value
                .split([' ', ',', '\n'])
                .filter(|part| part.len() >= 12 || value.starts_with("Bearer ") && *part != "Bearer");
            parts.for_each(|part| self.add(part));
        }
        self.words(value.split([' ', ',']));
    }

    /// Learns from `--token x`, `--token=x`, URLs, and whatever looks like a key.
    fn words<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        let mut follows_flag = false;
        for word in words {
            match word.split_once('=').filter(|(name, _)| !name.contains("://")) {
                _ if follows_flag && !word.starts_with('-') => self.add(word),
                Some((name, value)) if is_secret_name(name) => self.add(value),
                // A proxy may be given without its scheme.
                _ if word
                    .split_once('@')
                    .is_some_and(|(login, _)| login.contains(':') && !login.contains('/')) =>
                {
                    self.url(&format!("http://{word}"));
                }
                _ if word.contains("://") => self.url(
                    word.split_once('=')
                        .filter(|(name, _)| !name.contains("://"))
                        .map_or(word, |(_, url)| url),
                ),
                _ if looks_random(word) && !word.contains(['/', '@'])
                    || looks_random(word) && word.len() >= 32 && !word.contains('.') =>
                {
                    self.add(word);
                }
                _ => {}
            }
            follows_flag = word.starts_with('-') && !word.contains('=') && is_secret_name(word);
        }
    }

    fn url(&mut self, text: &str) {
        // A password with a `/` or `#` in it makes the URL invalid, and is still a password.
        let credentials = text
            .split_once("://")
            .and_then(|(_, rest)| rest.split('?').next()?.rsplit_once('@'))
            .map(|(credentials, _)| credentials);
        if let Some(credentials) =
            credentials.filter(|credentials| credentials.contains(':') || !credentials.contains('/'))
        {
            let password = credentials.split_once(':').map_or(credentials, |(_, password)| password);
            self.add(password);
            url::form_urlencoded::parse(password.as_bytes())
                .take(1)
                .for_each(|(decoded, _)| self.add(&decoded));
        }
        let Ok(url) = url::Url::parse(text) else { return };
        url.query_pairs()
            .filter(|(name, value)| is_secret_name(name) || looks_random(value))
            .for_each(|(_, value)| self.add(&value));
        url.path_segments()
            .into_iter()
            .flatten()
            .filter(|segment| looks_random(segment))
            .for_each(|segment| self.add(segment));
    }

    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST
            || value.starts_with("${")
            || NOT_SECRETS.contains(&value.to_lowercase().as_str())
        {
            return;
        }
        self.values.insert(printable(value));
        // Inside a longer base64 text, a value takes one of three forms, less its blurred ends.
        for shift in 0..3 {
            let padded = [&[0; 2][..shift], value.as_bytes()].concat();
            for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
                let encoded = engine.encode(&padded);
                let certain = &encoded[(shift * 4).div_ceil(3)..padded.len() * 4 / 3];
                self.values.extend((certain.len() >= 6).then(|| certain.to_owned()));
            }
        }
    }

    pub fn remove(&self, text: &str) -> String {
        let bytes = text.as_bytes();
        let mut hidden = vec![false; bytes.len()];
        for secret in self
            .values
            .iter()
            .map(String::as_bytes)
            .filter(|secret| (SHORTEST..=bytes.len()).contains(&secret.len()))
        {
            let escapes = if secret[0] == b' ' { b'+' } else { b'\\' };
            for start in memchr::memchr3_iter(secret[0], b'%', escapes, bytes) {
                let end = spelt_out(&bytes[start..], secret).map_or(start, |length| start + length);
                hidden[start..end].fill(true);
            }
        }
        let mut shown = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            match (hidden[at], at > 0 && hidden[at - 1]) {
                (false, _) => shown.push(c),
                (true, false) => shown.push_str(MASK),
                (true, true) => {}
            }
        }
        shown
    }
}

/// How much of the start of `text` spells `secret`, each byte plain, percent-encoded or escaped.
fn spelt_out(text: &[u8], secret: &[u8]) -> Option<usize> {
    // A byte can match in two ways, as `%` does in `%25`, so every reading is followed.
    let mut ends = vec![0];
    for &byte in secret {
        let readings = |at: usize| {
            let rest = &text[at..];
            let hex = rest
                .strip_prefix(b"%")
                .and_then(|rest| u8::from_str_radix(std::str::from_utf8(rest.get(..2)?).ok()?, 16).ok());
            let escaped = [b'\\', if byte == b'\n' { b'n' } else { byte }];
            let plain = rest.first().is_some_and(|&first| first == byte || (first, byte) == (b'+', b' '));
            let shell_quoted = byte == b'\'' && rest.starts_with(br"'\''");
            let matches = [
                plain,
                rest.starts_with(&escaped) && !byte.is_ascii_alphanumeric(),
                hex == Some(byte),
                shell_quoted,
            ];
            matches.into_iter().zip(1..).filter(|(matches, _)| *matches).map(move |(_, length)| at + length)
        };
        ends = ends.into_iter().flat_map(readings).collect();
        ends.sort_unstable();
        ends.dedup();
        ends.first()?;
    }
    ends.pop()
}
