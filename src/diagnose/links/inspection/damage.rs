//! Damaged files. Damage is not yet a cause: a browser loads pages with some of its files cut short.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{Component, Damage, DamagedFile, Override, PartsAlone, file_name};
use crate::report::{Code, Evidence, Finding, Remedy, Scope};

const MOST_NAMED: usize = 5;

/// The finding for files that the error quotes, or else for those of a program that fails by itself.
pub(super) fn cause(context: Context<'_>, failure: &Finding, said: &str) -> Option<Finding> {
    let damaged = &context.setup.inspection.files.as_ref()?.damaged;
    let mut culprits: Vec<_> = damaged.iter().filter(|file| is_quoted(file, said)).collect();
    let is_observed = !culprits.is_empty();
    if !is_observed {
        let failing = failing_program(context, failure)?;
        culprits.extend(damaged.iter().filter(|file| file.component == failing));
    }
    let first = *culprits.first()?;
    culprits.retain(|file| file.component == first.component);

    let (code, name) = match first.component {
        Component::Browser if failure.code == Code::BrowserMissingLibrary => (failure.code, "The browser"),
        Component::Browser | Component::System => (Code::BrowserDamaged, "The browser"),
        Component::Helper => (Code::HelperDamaged, "agent-browser"),
        Component::Hermes => (Code::BackendHermesBroken, "Hermes"),
    };
    let finding = code
        .fail(format!("{name} needs a file that is damaged: {} {}.", first.path.display(), first.damage))
        .brief(format!("{} {}", file_name(&first.path), first.damage))
        .inferred_if(!is_observed)
        .with_evidence(culprits.iter().take(MOST_NAMED).map(|file| evidence(file)));
    // Another browser that is installed already is a smaller step than a download.
    let edits_settings =
        |remedy: &&Remedy| remedy.actions.iter().any(|action| action.change.edits_settings());
    let smaller = failure.remedy.as_ref().filter(edits_settings).cloned();
    Some(finding.with_remedy(smaller.unwrap_or_else(|| restoration(context, &culprits))))
}

/// A library is quoted by the name of its link, and a Python module without its ending.
fn is_quoted(file: &DamagedFile, said: &str) -> bool {
    let name = file_name(&file.path);
    let signs = match file.component {
        Component::System => vec![file.path.display().to_string()],
        Component::Hermes => {
            let module = name.split('.').next().unwrap_or(name);
            vec![
                format!("'{module}'"),
                format!("'{module}."),
                format!(".{module}'"),
                file.path.display().to_string(),
            ]
        }
        Component::Browser | Component::Helper => {
            vec![name.split_inclusive(".so").next().unwrap_or(name).to_owned()]
        }
    };
    // The error of a program names that program whatever is wrong.
    signs.iter().any(|sign| sign.contains(['.', '/', '\'']) && said.contains(sign))
}

fn failing_program(context: Context<'_>, failure: &Finding) -> Option<Component> {
    match failure.code {
        Code::BrowserCannotRun | Code::BrowserMissingLibrary => return Some(Component::Browser),
        Code::HelperDamaged => return Some(Component::Helper),
        _ => {}
    }
    match (context.setup.parts_alone(), context.setup.culprits()) {
        (Some(PartsAlone { browser: Some(Err(_)), .. }), _) | (_, Some([Override::Browser(_)])) => {
            Some(Component::Browser)
        }
        (Some(PartsAlone { helper: Some(Err(_)), .. }), _) => Some(Component::Helper),
        _ => None,
    }
}

fn evidence(file: &DamagedFile) -> Evidence {
    let package =
        file.package.as_ref().map(|package| format!("; it is part of the package {}", package.name()));
    Evidence::new(file.path.display(), format!("{}{}", file.damage, package.unwrap_or_default()))
}

/// `files` are all of one component.
fn restoration(context: Context<'_>, files: &[&DamagedFile]) -> Remedy {
    let (planner, first) = (context.planner, files[0]);
    let packages: Vec<_> = files.iter().filter_map(|file| file.package.as_ref()).collect();
    let mut names: Vec<_> = packages.iter().map(|package| package.name()).collect();
    names.dedup();
    let path = first.path.display();
    let is_library = file_name(&first.path).contains(".so");
    if !names.is_empty() {
        let summary = format!("Install {} again.", list(names));
        return Remedy { actions: planner.reinstall(&packages), ..Remedy::new(Scope::Package, summary) };
    }
    if first.damage == Damage::Unreadable {
        let user = &context.instance.account.name;
        return Remedy::new(Scope::File, format!("Have the owner of {path} let {user} read it."));
    }
    let (summary, actions) = match first.component {
        Component::Browser if !is_library => ("Install the browser again.".into(), planner.install_browser()),
        Component::Helper if !is_library => ("Install agent-browser again.".into(), planner.install_helper()),
        _ => (format!("Restore {path} from where it came from."), Vec::new()),
    };
    Remedy { actions, ..Remedy::new(Scope::Package, summary) }
}

/// Adds damage that nothing ties to the failure, or says that there is none.
pub(super) fn as_suspects(context: Context<'_>, failure: Finding) -> Finding {
    let Some(report) = &context.setup.inspection.files else { return failure };
    if report.damaged.is_empty() {
        let how = if report.has_checksums {
            "the browser's match their checksums"
        } else {
            "no checksums were at hand, so a data file may still be damaged"
        };
        return failure
            .evidence("the programs' files and libraries", format!("none is missing or unreadable; {how}"));
    }
    let suspects = &report.damaged[..report.damaged.len().min(MOST_NAMED)];
    let paths = list(suspects.iter().map(|file| file.path.display()));
    failure
        .with_evidence(suspects.iter().map(evidence))
        .map_remedy(|own| format!("{own} These are damaged, which may or may not be the cause: {paths}."))
}
