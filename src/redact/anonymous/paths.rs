//! Paths. One keeps its depth, its public folders, its spaces and its file's ending.

use std::ops::Range;

use regex::Match;

use super::draft::{Draft, split};
use super::placeholders::Role;
use super::public::Vocabulary;

/// Below these folders the names are those of software, and not the user's.
const SOFTWARE_FOLDERS: [&str; 7] =
    ["dist-packages", "hermes-agent", "hermes_cli", "node_modules", "proc", "site-packages", "sys"];

/// The components of each path in `text` that starts at a root, a home or the working folder.
fn paths(text: &str) -> impl Iterator<Item = Vec<Range<usize>>> {
    // A space belongs to a folder's name only if a capital letter follows, and then a separator.
    let pattern = regex!(
        r#"(?x) (?: ^ | [^\w/\\] )
        ( (?: [/\\]+ [^\s/\\"'`,:;=<>|]+ (?: \x20 [A-Z(] [^\s/\\"'`,:;=<>|]* )* )*
          [/\\]+ [^\s/\\"'`,:;=<>|]* )"#
    );
    let is_url = move |path: &Match<'_>| {
        text[..path.start()].ends_with(':') && regex!("^//[^/]").is_match(path.as_str())
    };
    let found =
        pattern.captures_iter(text).filter_map(|parts| parts.get(1)).filter(move |path| !is_url(path));
    found.map(|path| split(text, path.range(), &['/', '\\']))
}

/// The names in `text` whose role shows in the folder that holds them.
pub fn named_by_folder(text: &str) -> Vec<(Role, &str)> {
    let mut names = Vec::new();
    for components in paths(text) {
        for pair in components.windows(2) {
            let name = text[pair[1].clone()].trim_end_matches(['.', ')', ']', '}']);
            let role = match &text[pair[0].clone()] {
                "home" | "Users" if !name.starts_with('.') => Role::User,
                "profiles" => Role::Profile,
                "plugins" => Role::Plugin,
                "skills" => Role::Skill,
                "hooks" | "agent-hooks" => Role::Hook,
                _ => continue,
            };
            names.push((role, name));
        }
    }
    let owners = regex!(r"\B~([A-Za-z_][\w.-]*)/").captures_iter(text).filter_map(|parts| parts.get(1));
    names.extend(owners.map(|owner| (Role::User, owner.as_str())));
    names
}

pub fn hide(draft: &mut Draft<'_>) {
    let text = draft.text;
    for components in paths(text) {
        let mut vocabulary = Vocabulary::Names;
        for component in &components {
            let name = &text[component.clone()];
            let is_last = components.last() == Some(component);
            let role = if is_last && regex!(r"\w\.\w").is_match(name) { Role::File } else { Role::Folder };
            draft.hide_words(component.clone(), vocabulary, role);
            if SOFTWARE_FOLDERS.contains(&name) {
                vocabulary = Vocabulary::Prose;
            }
        }
    }
}
