//! Lists the doctor's own words, which a ticket may keep, and tells Cargo what `include_dir!` reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut source = String::new();
    for folder in ["checks", "src"] {
        println!("cargo::rerun-if-changed={folder}");
        read_without_tests(Path::new(folder), &mut source)?;
    }
    let is_path_character = |c: char| c.is_ascii_alphanumeric() || "/._-~%{}".contains(c);
    let is_file_name = |text: &&str| {
        let has_ending =
            [".json", ".lock", ".log", ".pid", ".toml", ".yaml"].iter().any(|ending| text.ends_with(ending));
        (text.contains('/') || has_ending) && text.chars().all(is_path_character)
    };
    let file_names: Vec<_> = source.split('"').filter(is_file_name).collect();

    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(output.join("own_words.txt"), words(&source))?;
    fs::write(output.join("own_names.txt"), words(&file_names.join(" ")))
}

/// Tests are left out, because they are full of made-up private names.
fn read_without_tests(path: &Path, source: &mut String) -> io::Result<()> {
    if path.is_dir() && !path.ends_with("tests") {
        for entry in fs::read_dir(path)? {
            read_without_tests(&entry?.path(), source)?;
        }
    } else if path
        .extension()
        .is_some_and(|ending| ["md", "py", "rs", "toml"].iter().any(|own| ending == *own))
        && !path.ends_with("tests.rs")
    {
        let text = fs::read_to_string(path)?;
        source.push_str(text.split_once("mod tests {").map_or(&text, |(code, _)| code));
    }
    Ok(())
}

/// Each run of letters in `text` once, in lower case.
fn words(text: &str) -> String {
    let text = text.replace("\\n", " ").to_ascii_lowercase();
    let words: BTreeSet<_> = text.split(|c: char| !c.is_ascii_alphabetic()).collect();
    Vec::from_iter(words).join("\n")
}
