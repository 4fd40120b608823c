//! An MCP browser server, started with Hermes's environment and made to load a page.

mod logins;
mod pages;
mod private_launch;
mod session;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use self::pages::Pages;
use self::private_launch::PrivateLaunch;
use self::session::McpSession;
use super::Attempt;
use super::redirect::Redirect;
use super::visit::logins::BorrowedProfile;
use crate::facts::{
    Depth, Env, Handshake, Logins, McpCheck, McpKind, McpLaunch, McpServer, NotTried, Setup, StepError,
    Visit, program_name,
};
use crate::hermes::bridge::Bridge;
use crate::net::mcp::McpClient;
use crate::net::socket;
use crate::sys::child::{Child, Guard};
use crate::sys::deadline::Deadline;
use crate::sys::script::Script;
use crate::sys::{certificate_store, env, executable, files, os};

/// How long Hermes waits for a server, unless its entry says otherwise.
const CONNECT_TIMEOUT: Duration = Duration::from_mins(1);

/// `hermes` is used for a server behind a URL, which is reached with Hermes's own client.
pub fn check(
    attempt: Attempt<'_>,
    server: &McpServer,
    launch: &McpLaunch,
    hermes: impl FnOnce() -> Result<Bridge, NotTried>,
) -> McpCheck {
    let output_folder = launch.env.get("EGO_BROWSER_OUTPUT_DIR");
    let mut check = McpCheck {
        output_problem: output_folder.and_then(|folder| output_problem(folder.as_ref())),
        ..McpCheck::default()
    };
    let logins = logins::of_server(attempt, server.kind, launch);
    let _profile = BorrowedProfile::of(&logins, attempt.workspace);
    let session = match &launch.url {
        Some(_) => connect(server, hermes, &mut check),
        None => start(attempt, server.kind, launch, &logins, &mut check),
    };
    let Some(mut session) = session else { return check };

    let started = Instant::now();
    let handshake = handshake(&mut session, server, attempt.deadline);
    check.start_time = started.elapsed();
    if attempt.setup.depth == Depth::Pages
        && check.not_tried.is_none()
        && let Ok(handshake) = &handshake
    {
        let can_reach_loopback =
            launch.url.as_ref().is_none_or(|url| url.parse().is_ok_and(|url| socket::is_loopback(&url)));
        let mut pages = Pages {
            session: &mut session,
            kind: server.kind,
            tools: &handshake.tools,
            deadline: attempt.deadline,
        };
        let started = Instant::now();
        let loaded = attempt.fixture.load_marker(can_reach_loopback, |url| pages.read(url));
        check.page = Some((loaded.clone(), started.elapsed()));
        if let (Some(request), Ok(())) = (attempt.visit(), loaded) {
            let keeps_logins = logins::has_own_browser(server.kind, launch) && !attempt.wants_logins();
            for url in &request.urls {
                let mut visit = Visit { url: url.clone(), logins: logins.clone(), ..Visit::default() };
                if keeps_logins {
                    let why = "this server's browser cannot visit a site without its logins";
                    visit.error = Some(StepError::Unsupported(why.into()));
                } else {
                    pages.deadline = attempt.deadline.within(request.time_for_each);
                    pages.visit(request, &mut visit);
                }
                check.visits.push(visit);
            }
        }
    }
    McpCheck { handshake: Some(handshake), stderr: session.close(), ..check }
}

/// Only Hermes's own limit makes a silent server a failure.
fn handshake(
    session: &mut McpSession,
    server: &McpServer,
    deadline: Deadline,
) -> Result<Handshake, StepError> {
    let configured = server.entry.get("connect_timeout").and_then(|node| node.text()?.parse().ok());
    let limit = configured
        .and_then(|seconds: f64| Duration::try_from_secs_f64(seconds.min(3600.0)).ok())
        .unwrap_or(CONNECT_TIMEOUT);
    session.handshake(deadline.within(limit)).map_err(|error| match error {
        StepError::TimedOut if !deadline.passed() => {
            StepError::Failed(format!("no answer within {} s, when Hermes gives up", limit.as_secs()))
        }
        other => other,
    })
}

fn connect(
    server: &McpServer,
    hermes: impl FnOnce() -> Result<Bridge, NotTried>,
    check: &mut McpCheck,
) -> Option<McpSession> {
    let has_login = server.entry.get("auth").is_some();
    let bridge = if has_login {
        Err("it needs an OAuth login, which the doctor does not use".into())
    } else {
        hermes().map_err(|reason| reason.why)
    };
    let bridge = bridge.map_err(|why| check.not_tried = Some(why)).ok()?;
    Some(McpSession::Remote { bridge: Box::new(bridge), name: server.name.clone() })
}

fn start(
    attempt: Attempt<'_>,
    kind: McpKind,
    launch: &McpLaunch,
    logins: &Logins,
    check: &mut McpCheck,
) -> Option<McpSession> {
    let env: Env = launch.env.iter().collect();
    let program = env::which(&env, &launch.command).unwrap_or_else(|| launch.command.clone().into());
    if check.command.insert(executable::inspect(&program, &env)).fault.is_some() {
        return None;
    }
    if ["docker", "podman"].contains(&program_name(&program).as_str()) {
        check.not_tried = Some("starting it would pull or create a container".into());
        return None;
    }
    let run = |path: &Path| {
        executable::run_for_version(path, "--version", &env, attempt.workspace, attempt.deadline)
    };
    check.node = node_of(&program, &env).map(|node| run(&node));
    check.browser = private_launch::named_browser(launch).map(|path| {
        executable::browser_with_version(
            path.as_ref(),
            "--version",
            &env,
            attempt.workspace,
            attempt.deadline,
        )
    });
    let started = spawn(attempt, kind, launch, logins, &program, check);
    started.map_err(|error| check.handshake = Some(Err(StepError::Failed(error.to_string())))).ok()
}

fn spawn(
    attempt: Attempt<'_>,
    kind: McpKind,
    launch: &McpLaunch,
    logins: &Logins,
    program: &Path,
    check: &mut McpCheck,
) -> io::Result<McpSession> {
    let Attempt { setup, workspace, .. } = attempt;
    let folder = workspace.folder()?;
    let scratch = folder.join("profile");
    let visit_profile = attempt.visit().is_some().then(|| logins.profile().unwrap_or(&scratch));
    let redirect = Redirect { folder: &folder, visit_profile };
    let private = PrivateLaunch::new(kind, launch, program, &redirect, working_folder(setup))?;
    let wrapper = check.browser.iter().find_map(|browser| browser.side_effect.as_ref());
    let by_wrapper = wrapper.map(|(script, words)| {
        format!("{} would use a file or a browser of yours (`{words}`)", script.display())
    });
    check.not_tried = private.hazard.or(by_wrapper);

    let mut command = workspace.command(program, &private.env);
    command.args(&private.args).current_dir(&folder);
    // The server is the browser's parent, so it is confined only when it will open no page.
    let opens_page = setup.depth == Depth::Pages && check.not_tried.is_none();
    if opens_page {
        let views = certificate_store::views(&private.env, &folder)?;
        command.envs(views.into_iter().map(|(variable, view)| (variable, view.path)));
    }
    let guard = if opens_page { Guard::None } else { workspace.guard() };
    Ok(McpSession::Local(McpClient::new(Child::spawn(
        &mut os::restricted(command, &setup.restrictions),
        guard,
    )?)))
}

/// Where Hermes runs, and so where relative paths start.
fn working_folder(setup: &Setup) -> &Path {
    setup.restrictions.working_folder.as_deref().unwrap_or(Path::new("/"))
}

fn node_of(program: &Path, env: &Env) -> Option<PathBuf> {
    let script = Script::read(program).filter(|script| script.interpreter.ends_with("node"));
    let by_shebang = script.and_then(|script| env::which(env, script.interpreter));
    by_shebang.or_else(|| (program_name(program) == "node").then(|| program.to_owned()))
}

fn output_problem(folder: &Path) -> Option<&'static str> {
    if folder.is_relative() {
        return Some("is a relative path, which the server ignores");
    }
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists())?;
    let is_usable = files::is_writable_folder(nearest) && (nearest != folder || fs::read_dir(folder).is_ok());
    (!is_usable).then_some("cannot be read and written by this user")
}
