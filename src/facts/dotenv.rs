//! The entries of a `.env` file.

use regex::Captures;

use super::{Env, Os};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dotenv {
    pub entries: Vec<DotenvEntry>,
    /// Lines that python-dotenv skips without setting anything.
    pub bad_lines: Vec<usize>,
    /// Whether the file starts with a UTF-8 byte order mark, which some releases take for part of a name.
    pub has_bom: bool,
}

impl Dotenv {
    /// The line that sets `name`.
    pub fn line_of(&self, name: &str) -> Option<usize> {
        self.entries
            .iter()
            .rfind(|entry| Os::current().is_same_name(&entry.name, name))
            .filter(|entry| entry.value.is_some())
            .map(|entry| entry.line)
    }

    /// Overrides `env` with the file's values.
    pub fn apply(&self, env: &mut Env) {
        /// Linux starts no program with a longer variable, so doubling tricks end here.
        const VALUE_LIMIT: usize = 128 << 10;
        let reference = regex!(r"\$\{([^}:]*)(?::-([^}]*))?\}");
        let mut scope = env.clone();
        let mut set = std::collections::BTreeMap::new();
        for entry in &self.entries {
            let mut room = VALUE_LIMIT;
            let look_up = |parts: &Captures<'_>| {
                let value =
                    scope.raw(&parts[1]).or(parts.get(2).map(|default| default.as_str())).unwrap_or_default();
                room = room.saturating_sub(value.len());
                if room > 0 { value.to_owned() } else { String::new() }
            };
            let value =
                reference.replace_all(entry.value.as_deref().unwrap_or_default(), look_up).into_owned();
            scope.set(&entry.name, &value);
            set.insert(&entry.name, entry.value.is_some().then_some(value));
        }
        env.extend(set.into_iter().filter_map(|(name, value)| Some((name, value?))));
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DotenvEntry {
    pub name: String,
    /// Before `${NAME}` is expanded. A bare name has none, and cancels the file's earlier values.
    pub value: Option<String>,
    pub line: usize,
}
