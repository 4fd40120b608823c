//! Files and folders that Hermes cannot use: a full disk, a read-only mount, another user's folder.

use std::path::Path;

use crate::diagnose::context::Context;
use crate::facts::{PathProblem, PathPurpose, Setting, Setup, UnusablePath};
use crate::proof::NoProof;
use crate::report::{Class, Code, Finding, Scope, Status};

/// The Hermes home belongs to link 1.
pub(super) fn home(context: Context<'_>) -> Vec<Finding> {
    if let Some(finding) = of_another_user(context) {
        return vec![finding];
    }
    let paths = &context.setup.unusable_paths;
    let whole = paths.iter().find(|path| path.purpose == PathPurpose::Home);
    let finding = |unusable: &UnusablePath| {
        let (status, effect) = match (unusable.purpose, &unusable.problem) {
            (PathPurpose::Home, PathProblem::Full(1..)) => {
                (Status::Warn, "Hermes will soon be unable to write there")
            }
            (PathPurpose::Home, _) => (Status::Fail, "Hermes cannot run without writing there"),
            _ => (Status::Warn, "Hermes cannot write what it keeps there"),
        };
        describe(context, Code::BackendHomeUnwritable, status, unusable, effect)
    };
    let entries = paths.iter().filter(|path| path.purpose == PathPurpose::HomeEntry && whole.is_none());
    whole.into_iter().chain(entries).map(finding).collect()
}

/// A home that the caller only asks about. Its owner runs that Hermes, and may well be able to write there.
pub(super) fn of_another_user(context: Context<'_>) -> Option<Finding> {
    let home = context.setup.unusable_paths.iter().find(|path| path.purpose == PathPurpose::Home)?;
    let PathProblem::NotPermitted(owner) = &home.problem else { return None };
    let caller = &context.facts.target.caller;
    let is_callers_home = caller.home.root == context.setup.home.root;
    let may_be_own = matches!(home.left_by_root, Ok(_) | Err(NoProof::AlreadyOwn));
    if is_callers_home || may_be_own || context.facts.target.home_owner.is_none() || caller.started_as_root {
        return None;
    }
    let finding = Code::BackendHomeUnwritable
        .unknown(format!("This Hermes belongs to {owner}, so the doctor cannot check it with your rights."))
        .brief(format!("this Hermes belongs to {owner}"))
        .evidence(home.path.display(), &home.problem)
        .remedy(
            Scope::Diagnosis,
            format!("Run the doctor with sudo. It then checks this Hermes as {owner}."),
        );
    Some(finding.with_actions([context.planner.run_doctor_as_root()]))
}

/// The doctor launches with folders of its own, so these are judged from how the real ones look.
pub(super) fn launch(context: Context<'_>) -> Vec<Finding> {
    let is_local = context.setup.route.kind().is_local();
    let finding = |unusable: &UnusablePath| {
        let (code, effect) = match unusable.purpose {
            PathPurpose::Temp if temp_folder_matters(context.setup, unusable) => {
                (Code::LaunchTempFolder, "The browser cannot write its temporary files")
            }
            PathPurpose::BrowserProfile if is_local => {
                (Code::LaunchPathUnusable, "The browser cannot write its profile")
            }
            PathPurpose::ToolFolder => {
                (Code::LaunchPathUnusable, "The browser tool cannot write its files there")
            }
            PathPurpose::Program => (Code::LaunchPathUnusable, "Hermes cannot run it"),
            _ => return None,
        };
        Some(describe(context, code, Status::Fail, unusable, effect))
    };
    context.setup.unusable_paths.iter().filter_map(finding).collect()
}

/// Whether the launch failed on a folder of the home that cannot be written.
pub(super) fn stopped_launch(setup: &Setup) -> bool {
    let mut met = setup.launch.page_load().into_iter().flat_map(|page_load| &page_load.notes.unwritable);
    met.any(|path| {
        setup
            .unusable_paths
            .iter()
            .any(|unusable| unusable.path == *path && unusable.purpose == PathPurpose::ToolFolder)
    })
}

fn temp_folder_matters(setup: &Setup, unusable: &UnusablePath) -> bool {
    let is_named = setup.settings.env.temp_variable().is_some();
    let is_used = setup.route.needs_helper() && (is_named || !setup.generation.has_package_manager);
    // The launch keeps a TMPDIR that the doctor cannot write either, and so shows the effect itself.
    let was_tried = is_named && unusable.directive.is_none() && setup.restrictions.root.is_none();
    is_used
        && (matches!(unusable.problem, PathProblem::Full(_))
            || !(was_tried || setup.generation.finds_usable_temp_folder))
}

fn describe(
    context: Context<'_>,
    code: Code,
    status: Status,
    unusable: &UnusablePath,
    effect: &str,
) -> Finding {
    let (path, problem) = (unusable.path.display(), &unusable.problem);
    let cause = unusable.directive.as_ref().map(|directive| format!(", because of {}=", directive.name));
    let finding = code
        .with(status, format!("{path} {problem}{}. {effect}.", cause.unwrap_or_default()))
        .brief(format!("{path} {problem}"))
        .inferred()
        .evidence(&path, problem)
        .settings(&unusable.directive);
    if let Some(line) = directive_cure(unusable) {
        let remedy = finding.remedy(Scope::Service, format!("Add {line} to the service."));
        return remedy.with_actions(context.planner.drop_in(line));
    }
    match problem {
        PathProblem::Full(_) => finding.remedy(Scope::File, format!("Free some space on the disk that holds {path}. If `df` shows space, see `df -i` for too many files.")),
        PathProblem::NotPermitted(_) => with_access_remedy(context, finding, unusable),
        PathProblem::ReadOnly => finding.remedy(
            Scope::File,
            format!("Mount the disk that holds {path} for writing again. If it became read-only by itself, check the disk first."),
        ),
        PathProblem::NoFolder(place) => {
            finding.remedy(Scope::File, format!("Put a folder in the place of {}.", place.display()))
        }
        PathProblem::Hidden | PathProblem::Noexec => finding,
    }
}

/// Takes the path back if it is provably the user's. If not, Hermes must use another.
fn with_access_remedy(context: Context<'_>, finding: Finding, unusable: &UnusablePath) -> Finding {
    let Context { setup, planner, instance, .. } = context;
    let (path, user) = (unusable.path.display(), &instance.account.name);
    let why = match planner.take_back(&unusable.left_by_root) {
        Ok(remedy) => return finding.with_remedy(remedy),
        Err(NoProof::AlreadyOwn) => {
            return finding
                .remedy(Scope::File, format!("{user} owns {path}, so allow its owner to write to it."));
        }
        Err(why) => why,
    };
    let stays = format!("Leave {path} as it is, because {why}.");
    match (unusable.purpose, setup.browser_profile()) {
        (PathPurpose::BrowserProfile, Some(setting)) => {
            // Among switches, the folder is only a part of the value.
            let is_switch = setup.switches().is_some_and(|switches| switches.name == setting.name);
            let own_folder = setup.own_profile_folder().display().to_string();
            let change = if is_switch { None } else { planner.change(&setting, &own_folder, Class::Unsafe) };
            finding
                .settings([&setting])
                .remedy(Scope::Config, format!("In {}, name a folder that {user} owns. {stays}", setting.name))
                .with_actions(change)
        }
        (PathPurpose::Temp, _) if setup.settings.env.temp_variable().is_some() => finding
            .remedy(Scope::Config, format!("Use the usual temporary folder. {stays}"))
            .with_actions([planner.use_usual_temp_folder()]),
        (PathPurpose::Home, _) => finding.remedy(
            Scope::Account,
            format!("Run Hermes as the owner of this home and the doctor with sudo, or use a home that {user} owns. {stays}"),
        ),
        _ if let Some(variable) = variable_behind(setup, &unusable.path) => finding
            .settings([&variable])
            .remedy(Scope::Config, format!("Remove {}, or let it name a folder that {user} owns. {stays}", variable.name))
            .with_actions(planner.remove(&variable)),
        _ => finding.remedy(Scope::File, format!("Have Hermes use a place that {user} owns, or ask the owner. {stays}")),
    }
}

/// The variable that sends the browser or its tools to `path`, or to a place that would be made in it.
fn variable_behind(setup: &Setup, path: &Path) -> Option<Setting> {
    let env = &setup.settings.env;
    let leads_there = |variable: &Setting| {
        let place = env.expand_home(&variable.value);
        let is_related = place.starts_with(path) || path.starts_with(&place);
        variable.can_be_shown()
            && place.is_absolute()
            && place != env.home()
            && variable.name != "PATH"
            && is_related
    };
    env.texts().filter_map(|(name, _)| setup.settings.variable(name)).find(leads_there)
}

/// The smallest line that gives the service this one path back.
fn directive_cure(unusable: &UnusablePath) -> Option<String> {
    let (directive, path) = (unusable.directive.as_ref()?, unusable.path.display());
    Some(match (&unusable.problem, directive.name.as_str()) {
        (PathProblem::ReadOnly, _)
            if unusable.purpose == PathPurpose::Temp && unusable.path == Path::new("/tmp") =>
        {
            "PrivateTmp=yes".into()
        }
        (PathProblem::ReadOnly, _) => format!("ReadWritePaths={path}"),
        (PathProblem::Noexec, _) => format!("ExecPaths={}", unusable.path.parent()?.display()),
        (_, name @ ("ProtectHome" | "PrivateTmp")) => format!("{name}=no"),
        (_, name) => format!("{name}="),
    })
}
