//! The layout's rules, which `docs/architecture.md` explains, held against the source.

#![allow(clippy::unwrap_used, reason = "a failed step should fail the test")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each folder of `src`, and the others that it may import. No cycle can form, as each names only earlier ones.
/// Every folder may also import `proof`.
const MAY_IMPORT: [(&str, &[&str]); 16] = [
    ("proof", &[]),
    ("facts", &[]),
    ("report", &[]),
    ("sys", &["facts"]),
    ("hermes", &["facts", "sys"]),
    ("container", &["facts", "sys", "hermes"]),
    ("net", &["facts", "sys"]),
    ("routes", &["facts", "sys", "hermes", "net"]),
    ("collect", &["facts", "sys", "hermes", "net", "routes"]),
    ("remedy", &["facts", "report"]),
    ("diagnose", &["facts", "report", "remedy"]),
    ("redact", &["facts", "report"]),
    ("render", &["report", "redact", "remedy"]),
    ("fix", &["facts", "report", "sys", "hermes", "remedy"]),
    ("trials", &["facts", "report", "collect", "diagnose", "fix"]),
    (
        "cli",
        &[
            "facts",
            "report",
            "sys",
            "hermes",
            "collect",
            "remedy",
            "diagnose",
            "redact",
            "render",
            "fix",
            "trials",
            "container",
        ],
    ),
];

struct Source {
    /// From `src`.
    path: String,
    /// Without its comments and its tests.
    code: String,
}

impl Source {
    fn folder(&self) -> &str {
        self.path.split('/').next().unwrap()
    }
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let not_code = Regex::new(r"(?m)^\s*//.*$|^#\[cfg\(test\)\]\n(?:#.*\n)*mod tests \{(?s:.*)").unwrap();
    let (mut found, mut pending): (Vec<Source>, Vec<PathBuf>) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = pending.pop() {
        if path.file_stem().unwrap() == "tests" {
            continue;
        }
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") && path.parent() != Some(&root)
        {
            let code = not_code.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
            found.push(Source { path: path.strip_prefix(&root).unwrap().display().to_string(), code });
        }
    }
    assert!(found.len() > 100);
    found
}

/// The files that match `pattern`, less those whose path starts with one of `allowed`.
fn outside(allowed: &[&str], pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let mut paths: Vec<_> = sources()
        .into_iter()
        .filter(|source| pattern.is_match(&source.code))
        .map(|source| source.path)
        .collect();
    assert!(!paths.is_empty(), "{pattern} no longer matches anything");
    paths.retain(|path| !allowed.iter().any(|start| path.starts_with(start)));
    paths
}

const NONE: [&str; 0] = [];

#[test]
fn imports_go_in_one_direction() {
    let import = Regex::new(r"\bcrate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    for source in sources() {
        let allowed = MAY_IMPORT.iter().find(|(folder, _)| *folder == source.folder()).unwrap().1;
        for parts in import.captures_iter(&source.code) {
            for name in parts.get(1).or(parts.get(2)).unwrap().as_str().split(',').map(str::trim) {
                assert!(
                    [source.folder(), "proof"].contains(&name) || allowed.contains(&name),
                    "{} imports {name}",
                    source.path
                );
            }
        }
    }
}

#[test]
fn the_parts_of_diagnose_import_in_one_direction() {
    const ORDER: [&str; 14] = [
        "finding",
        "container",
        "context",
        "hermes_words",
        "calls",
        "timeline",
        "advice",
        "page",
        "resolve",
        "host",
        "links",
        "live",
        "trials",
        "assembly",
    ];
    let import = Regex::new(r"\bcrate::diagnose::(\w+)").unwrap();
    let place = |part: &str| ORDER.iter().position(|known| *known == part.trim_end_matches(".rs")).unwrap();
    for source in
        sources().iter().filter(|source| source.folder() == "diagnose" && source.path != "diagnose/mod.rs")
    {
        let own = place(source.path.split('/').nth(1).unwrap());
        for parts in import.captures_iter(&source.code) {
            assert!(place(&parts[1]) <= own, "{} imports {}", source.path, &parts[1]);
        }
    }
}

/// The modules that each module declares or imports from. A module is written as `cli/fix/all`.
fn module_graph() -> BTreeMap<String, BTreeSet<String>> {
    let name = |source: &Source| source.path.trim_end_matches(".rs").trim_end_matches("/mod").to_owned();
    let modules: BTreeSet<_> = sources().iter().map(name).collect();
    let mention = Regex::new(r"\bmod (\w+);|[^(]\b(crate|super)\b((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let mut graph = BTreeMap::new();
    for source in sources() {
        let own = name(&source);
        let mut paths = Vec::new();
        for parts in mention.captures_iter(&source.code) {
            if let Some(child) = parts.get(1) {
                paths.push(Path::new(&own).join(child.as_str()));
                continue;
            }
            let start = if &parts[2] == "super" { Path::new(&own).parent().unwrap() } else { Path::new("") };
            let path = start.join(parts[3].replace("::", "/").trim_start_matches('/'));
            let items = parts.get(4).map_or("", |items| items.as_str()).split(',').map(str::trim);
            paths.extend(
                items.filter(|item| parts.get(4).is_none() || !item.is_empty()).map(|item| path.join(item)),
            );
        }
        let module_of = |path: &PathBuf| {
            let mut outwards = path.ancestors().map(|path| path.to_str().unwrap().trim_end_matches('/'));
            outwards.find(|path| modules.contains(*path)).map(str::to_owned)
        };
        let imported = paths.iter().filter_map(module_of).filter(|module| *module != own).collect();
        graph.insert(own, imported);
    }
    graph
}

#[test]
fn the_files_of_these_folders_import_in_no_circle() {
    let mut graph = module_graph();
    graph.retain(|module, _| {
        ["cli", "collect", "diagnose/live"].iter().any(|folder| module.starts_with(folder))
    });
    assert!(graph["cli/fix/all"].contains("cli/fix/fixer") && graph["collect"].contains("collect/probe"));
    let is_leaf = |graph: &BTreeMap<String, BTreeSet<String>>, module: &String| {
        !graph[module].iter().any(|imported| graph.contains_key(imported))
    };
    while let Some(leaf) = graph.keys().find(|module| is_leaf(&graph, module)).cloned() {
        graph.remove(&leaf);
    }
    assert_eq!(graph.into_keys().collect::<Vec<_>>(), NONE);
}

#[test]
fn a_route_sees_only_the_tasks_of_its_probe() {
    assert!(outside(&[], r"\bOptions\b").iter().all(|path| !path.starts_with("routes/")));
}

#[test]
fn the_flags_only_choose_the_instances() {
    assert_eq!(
        outside(&["cli/", "collect/", "remedy/shell/"], r"options\.(?:preflight|is_from_bot|selection)"),
        NONE
    );
}

#[test]
fn only_sys_knows_the_operating_system() {
    // `facts` names two paths, to show one and to match one. It opens neither.
    let allowed = ["sys/", "facts/system.rs", "facts/service.rs"];
    assert_eq!(outside(&allowed, r#""/proc\b"#), NONE);
    assert_eq!(
        outside(
            &["sys/"],
            r"target_os|target_vendor|cfg\(unix|\b(?:nix|procfs|libc|signal_hook)::|std::os::"
        ),
        NONE
    );
}

#[test]
fn judging_and_rendering_do_no_input_or_output() {
    let io = r"\bfs::|Tcp(?:Stream|Listener)|process::Command|env::(?:var|current)|::now\(\)|\.(?:exists|is_file|is_dir|metadata|canonicalize)\(\)|print(?:ln)?!";
    assert_eq!(
        outside(&["sys/", "hermes/", "net/", "routes/", "collect/", "container/", "fix/", "cli/"], io),
        NONE
    );
}

#[test]
fn code_asks_what_a_generation_or_a_route_can_do_and_not_which_it_is() {
    assert_eq!(
        outside(&["facts/generation.rs"], r"\b(?:CLASSIC|NPX|PM|LAUNCHER|UNKNOWN)\b|generation\.name [=!]="),
        NONE
    );
    let by_route = r"\bBackend::(?:Chromium|RealProfile|Lightpanda|Cdp|Camofox|Cloud|Sandbox)";
    assert_eq!(outside(&["facts/route.rs", "hermes/route.rs", "routes/mod.rs"], by_route), NONE);
}

#[test]
fn one_file_changes_the_status_of_a_finding() {
    assert_eq!(
        outside(&["diagnose/resolve.rs"], r"\.status = |Finding \{[^{}]*\bstatus\b[^{}]*\.\.\w+ \}"),
        NONE
    );
}

#[test]
fn only_the_windows_calls_are_unsafe() {
    assert_eq!(outside(&["sys/windows/"], r"\bunsafe (?:\{|fn|impl|extern)|unsafe_code"), NONE);
}
