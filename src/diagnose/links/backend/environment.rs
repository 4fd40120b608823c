//! Whose environment is judged, if not the shell's, and whether a service would start at all.

use std::io;

use crate::diagnose::context::Context;
use crate::facts::{Account, EnvOrigin, InstanceKind, Service};
use crate::report::{Code, Evidence, Finding, Scope};

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    let instance = context.instance;
    let finding = match (&instance.kind, &instance.service) {
        (InstanceKind::Next(EnvOrigin::Service), Some(service)) => {
            return of_service(service, &instance.account);
        }
        (InstanceKind::Next(EnvOrigin::Gateway(pid)), _) => {
            judged_in(&format!("the environment of the running gateway (pid {pid})"))
        }
        (InstanceKind::Next(EnvOrigin::UnreadableGateway(pid)), _) => {
            in_doubt("The gateway's environment cannot be read, so this shell's was checked.".into())
                .evidence(format!("pid {pid}"), "no service file was found either")
        }
        (InstanceKind::Next(EnvOrigin::DetachedRestart), _) => {
            judged_in("this shell's environment, which a restart from here gives to the new gateway")
        }
        (InstanceKind::Next(_), _) => {
            judged_in("this shell's environment, because there is no service and no gateway")
        }
        (InstanceKind::Running(running), _) if running.process.started_doctor => judged_in(&format!(
            "the environment of the Hermes that ran the doctor (pid {})",
            running.process.pid()
        )),
        _ => return Vec::new(),
    };
    vec![finding]
}

fn judged_in(environment: &str) -> Finding {
    Code::BackendRestartEnvironment.info(format!("Links 1 to 4 were checked in {environment}."))
}

fn in_doubt(why: String) -> Finding {
    Code::BackendRestartEnvironment.unknown(why).brief("the new process's environment is not known")
}

fn of_service(service: &Service, account: &Account) -> Vec<Finding> {
    let name = service.name();
    let would_not_start = |why: &str| {
        Code::BackendServiceBroken
            .fail(format!("{name} would not start: {why}."))
            .brief("the service would not start")
    };
    let files = service.files.iter().map(|file| Evidence::new(file.display(), "read"));
    let mut findings = vec![judged_in(&format!("the environment of {name}")).with_evidence(files)];
    if service.account.uid != account.uid {
        let why = format!("{name} runs as {}, and the doctor ran as {}.", service.account.name, account.name);
        findings.push(
            in_doubt(why).evidence(service.files[0].display(), format!("User={}", service.account.name)),
        );
    }
    for (path, error) in &service.unreadable {
        let finding = if *error == io::ErrorKind::NotFound {
            let remedy = format!("Restore {}. Or put `-` before its name in the unit.", path.display());
            would_not_start("an EnvironmentFile is missing").remedy(Scope::Service, remedy)
        } else {
            in_doubt(format!("A file of {name} cannot be read."))
        };
        findings.push(finding.evidence(path.display(), error));
    }
    for (directive, why) in &service.start_problems {
        let remedy = if service.manager.is_systemd() {
            format!("Correct {}= in {}.", directive.name, directive.source)
        } else {
            "Have Hermes write the service again, with `hermes gateway install --force`.".into()
        };
        findings.push(would_not_start(why).inferred().settings([directive]).remedy(Scope::Service, remedy));
    }
    findings
}
