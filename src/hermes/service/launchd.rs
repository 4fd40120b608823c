//! The launchd job of a gateway: its plist, and what `launchctl` says about it.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use crate::facts::{
    Account, Activity, Env, Service, ServiceManager, ServiceState, Setting, Source, program_name,
};
use crate::sys::deadline::Deadline;
use crate::sys::workspace::Workspace;
use crate::sys::{env, files};

pub(super) const DEFAULT_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";
const LIMIT: Duration = Duration::from_secs(3);

pub(super) fn read(path: &Path, account: &Account) -> Option<Service> {
    let job = plist::Value::from_reader(Cursor::new(files::read(path).ok()?)).ok()?.into_dictionary()?;
    let mut env = Env::from_iter([("PATH", DEFAULT_PATH), ("HERMES_SUPERVISED_CHILD", "1")]);
    account.log_in(&mut env);
    let variables = job.get("EnvironmentVariables").and_then(plist::Value::as_dictionary);
    env.extend(variables.into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_string()?))));
    let words = job.get("ProgramArguments")?.as_array()?.iter().filter_map(plist::Value::as_string);
    let command = unwrapped(words.map(str::to_owned).collect());
    let line = |name: &str, value: &str| Setting {
        name: name.into(),
        value: value.into(),
        source: Source::ServiceFile(path.to_owned()),
    };
    let folder = job.get("WorkingDirectory").and_then(plist::Value::as_string);
    Some(Service {
        manager: ServiceManager::Launchd,
        files: vec![path.to_owned()],
        account: account.clone(),
        directives: folder.map(|folder| line("WorkingDirectory", folder)).into_iter().collect(),
        start_problems: command
            .first()
            .and_then(|program| super::missing_program(line("ProgramArguments", program)))
            .into_iter()
            .collect(),
        command,
        env,
        ..Service::default()
    })
}

/// The gateway's own command. Hermes puts it behind a wrapper that stamps its errors, and both behind osascript.
fn unwrapped(mut words: Vec<String>) -> Vec<String> {
    if let [program, .., script] = &words[..]
        && program_name(program) == "osascript"
        && let Some(inner) = shell_command_in(script)
    {
        words = inner;
    }
    let is_stamped = words.iter().any(|word| word.contains("stderr_timestamp"));
    match words.iter().position(|word| word == "--") {
        Some(at) if is_stamped => words.split_off(at + 1),
        _ => words,
    }
}

/// The words in `$.system("exec WORDS >> log")`.
fn shell_command_in(script: &str) -> Option<Vec<String>> {
    let (_, argument) = script.split_once("system(")?;
    let line: String = serde_json::Deserializer::from_str(argument).into_iter().next()?.ok()?;
    let words = shlex::split(&line)?.into_iter().skip_while(|word| word == "exec");
    Some(words.take_while(|word| !word.trim_start_matches(['1', '2']).starts_with('>')).collect())
}

/// `None` where launchctl cannot be run.
pub(super) fn ask(
    service: &Service,
    session: &Env,
    workspace: &Workspace,
    deadline: Deadline,
) -> Option<ServiceState> {
    let launchctl = env::which(session, "launchctl").unwrap_or_else(|| "/bin/launchctl".into());
    let run = |verb: &str, target: String| {
        let output = workspace
            .run(workspace.command(&launchctl, session).args([verb, &target]), deadline.within(LIMIT));
        output.succeeded().then_some(output.stdout)
    };
    let label = service.name().trim_end_matches(".plist");
    let domains = ["gui", "user"].map(|kind| format!("{kind}/{}", service.account.uid));
    let disabled = domains.iter().find_map(|domain| run("print-disabled", domain.clone()))?;
    let is_disabled =
        ["disabled", "true"].iter().any(|word| disabled.contains(&format!("\"{label}\" => {word}")));
    let listing = domains.iter().find_map(|domain| run("print", format!("{domain}/{label}")));
    let not_loaded = ServiceState { activity: Activity::Stopped, ..ServiceState::default() };
    Some(ServiceState { is_enabled: !is_disabled, ..listing.as_deref().map_or(not_loaded, state) })
}

/// Reads `launchctl print`. The job's own lines are those with one tab before them.
fn state(listing: &str) -> ServiceState {
    let own_lines =
        listing.lines().filter_map(|line| line.strip_prefix('\t')).filter(|line| !line.starts_with('\t'));
    let properties: BTreeMap<_, _> = own_lines.filter_map(|line| line.split_once(" = ")).collect();
    let property = |name: &str| properties.get(name).copied();
    let failure = property("last exit code").filter(|code| !["0", "(never exited)"].contains(code));
    let last_exit = failure.or(property("last terminating signal")).map(str::to_owned);
    let activity = match (property("state").unwrap_or_default(), &last_exit) {
        ("running", _) => Activity::Running,
        ("spawn scheduled", Some(_)) => Activity::CrashLoop,
        ("spawn scheduled" | "spawning" | "xpcproxy", _) => Activity::Starting,
        (_, Some(_)) => Activity::Failed,
        (_, None) => Activity::Stopped,
    };
    // launchd counts the starts that were asked for too, so they matter only after a failure.
    let runs: u32 = property("runs").and_then(|runs| runs.parse().ok()).unwrap_or_default();
    ServiceState {
        activity,
        restarts: if failure.is_some() { runs.saturating_sub(1) } else { 0 },
        last_exit,
        ..ServiceState::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gateway_s_command_is_found_behind_osascript_and_the_wrapper() {
        let line = "exec '/my h/hermes' --run-module hermes_cli.stderr_timestamp --error-log /e -- '/my h/hermes' -p w gateway run >> /o 2>> /e";
        let script = format!("const status=$.system({}); $.exit(status);", serde_json::json!(line));
        let words = ["/usr/bin/osascript", "-l", "JavaScript", "-e", &script].map(str::to_owned);
        assert_eq!(unwrapped(words.into()), ["/my h/hermes", "-p", "w", "gateway", "run"]);
    }

    #[test]
    fn the_state_is_that_of_the_job_and_not_of_its_parts() {
        let of = |lines: &str| {
            state(&format!(
                "gui/501/job = {{\n\t{}\n\tcoalition = {{\n\t\tstate = active\n\t}}\n}}",
                lines.replace(';', "\n\t")
            ))
        };
        let running = of("state = running;runs = 4;pid = 77;last exit code = 0");
        assert_eq!((running.activity, running.restarts), (Activity::Running, 0));
        let looping = of("state = spawn scheduled;runs = 9;last exit code = 78: EX_CONFIG");
        assert_eq!(
            (looping.activity, looping.restarts, looping.last_exit.as_deref()),
            (Activity::CrashLoop, 8, Some("78: EX_CONFIG"))
        );
        assert_eq!(of("state = not running;last exit code = 1").activity, Activity::Failed);
        assert_eq!(of("state = not running;last exit code = (never exited)").activity, Activity::Stopped);
    }
}
