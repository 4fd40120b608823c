//! Which containers hold Hermes, and which of them are one Hermes. Nothing is run in any of them for this.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::inspection::Inspection;
use crate::facts::{Container, Process, Role};
use crate::hermes::process::invocation::Invocation;

/// The containers that use one Hermes home. It is never empty, and a gateway's comes first.
#[derive(Debug, Clone)]
pub struct Group(pub Vec<Container>);

impl Group {
    pub fn main(&self) -> &Container {
        &self.0[0]
    }

    /// Where the host has the Hermes home, if that is in a volume.
    pub fn home_on_host(&self) -> Option<PathBuf> {
        home_on_host(self.main())
    }
}

struct Candidate {
    container: Container,
    /// Its command, its image or one of its processes is Hermes. Otherwise it only has a Hermes home.
    is_certain: bool,
    is_gateway: bool,
}

/// `hermes_processes` are those in any container, each with the pids of its ancestors.
pub(super) fn groups(inspections: &[Inspection], hermes_processes: &[(Process, Vec<i32>)]) -> Vec<Group> {
    let mut candidates: Vec<_> =
        inspections.iter().filter_map(|inspection| candidate(inspection, hermes_processes)).collect();
    // A backup job may have the volume and the variables too.
    let certain_homes: Vec<_> = candidates
        .iter()
        .filter(|one| one.is_certain)
        .filter_map(|one| home_on_host(&one.container))
        .collect();
    candidates.retain(|one| {
        one.is_certain || home_on_host(&one.container).is_some_and(|home| !certain_homes.contains(&home))
    });
    candidates.sort_by_key(|one| Reverse((one.is_gateway, one.container.is_running())));

    let mut groups: Vec<Group> = Vec::new();
    for Candidate { container, .. } in candidates {
        let home = home_on_host(&container);
        match groups.iter_mut().find(|group| home.is_some() && group.home_on_host() == home) {
            // An old container that was never removed serves nobody.
            Some(_) if !container.is_running() => {}
            Some(group) => group.0.push(container),
            None => groups.push(Group(vec![container])),
        }
    }
    groups
}

/// Hermes runs the bot's terminal commands in such a container.
pub(super) fn is_sandbox(inspection: &Inspection) -> bool {
    inspection.label("hermes-agent") == Some("1")
}

fn candidate(inspection: &Inspection, hermes_processes: &[(Process, Vec<i32>)]) -> Option<Candidate> {
    let is_one_off = inspection.label("com.docker.compose.oneoff") == Some("True");
    if is_sandbox(inspection) || is_one_off {
        return None;
    }
    let (container, words) = (inspection.describe(Timestamp::now()), inspection.command_words());
    let is_inside = |(process, ancestors): &&(Process, Vec<i32>)| {
        process.pid == inspection.pid() || ancestors.contains(&inspection.pid())
    };
    let running = hermes_processes.iter().filter(is_inside).map(|(process, _)| &process.argv[..]);
    let started = (0..words.len()).map(|at| &words[at..]);
    let roles: Vec<_> =
        started.chain(running).filter_map(Invocation::parse).map(|found| found.role).collect();

    let has_home = container.variable("HERMES_HOME").is_some();
    // The image's own entry point takes the arguments of `hermes`.
    let has_hermes_image = has_home && inspection.image().to_lowercase().contains("hermes");
    let is_gateway = roles.contains(&Role::Gateway) || words.iter().any(|word| word == "gateway");
    let is_certain = has_hermes_image || roles.iter().any(|role| has_home || *role != Role::Chat);
    (is_certain || has_home).then_some(Candidate { container, is_certain, is_gateway })
}

fn home_on_host(container: &Container) -> Option<PathBuf> {
    let Some(home) = container.variable("HERMES_HOME").map(Path::new) else {
        let usual = container.volumes.iter().find(|volume| volume.inside.ends_with(".hermes"));
        return usual.map(|volume| volume.on_host.clone());
    };
    let volume = container.volume_of(home)?;
    Some(volume.on_host.join(home.strip_prefix(&volume.inside).ok()?).components().collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A running container that has the host's `/srv/VOLUME` as its Hermes home.
    fn container(name: &str, image: &str, command: &str, volume: Option<&str>) -> Value {
        let mount =
            |volume| json!({"Source": format!("/srv/{volume}"), "Destination": "/opt/data", "RW": true});
        json!({
            "Name": name, "Path": "/init", "Args": [command], "State": {"Status": "running", "Pid": 50},
            "Config": {"Image": image, "Env": Vec::from_iter(volume.map(|_| "HERMES_HOME=/opt/data"))},
            "Mounts": Vec::from_iter(volume.map(mount)),
        })
    }

    fn names(containers: Vec<Value>, processes: &[(Process, Vec<i32>)]) -> Vec<String> {
        let inspections: Vec<Inspection> = serde_json::from_value(containers.into()).unwrap();
        let names = |group: Group| group.0.iter().map(|one| one.name.as_str()).collect::<Vec<_>>().join("+");
        groups(&inspections, processes).into_iter().map(names).collect()
    }

    #[test]
    fn a_gateway_and_a_dashboard_with_one_volume_are_one_hermes() {
        let image = "nousresearch/hermes-agent";
        let mut old = container("old", image, "gateway run", Some("a"));
        old["State"]["Status"] = "exited".into();
        let containers = vec![
            old,
            container("dashboard", image, "dashboard", Some("a")),
            container("backup", "alpine", "crond", Some("a")),
            container("gateway", image, "gateway run", Some("a")),
            container("second", "mine", "sh -c 'exec hermes gateway run --replace'", None),
        ];
        assert_eq!(names(containers, &[]), ["gateway+dashboard", "second"]);
    }

    #[test]
    fn a_sandbox_and_a_namesake_are_not_hermes() {
        let mut sandbox = container("sandbox", "hermes-agent", "sleep", Some("a"));
        sandbox["Config"]["Labels"] = json!({"hermes-agent": "1"});
        let mut database = container("database", "postgres", "postgres", Some("a"));
        database["Mounts"] = Value::Null;
        let relayer = container("hermes", "informalsystems/hermes", "hermes start", None);
        assert_eq!(names(vec![sandbox, database, relayer], &[]), [""; 0]);
    }

    #[test]
    fn a_hermes_process_gives_its_container_away() {
        let argv = ["python3", "/bin/hermes", "gateway", "run"].map(String::from).into();
        let gateway = Process { pid: 51, argv, ..Process::default() };
        let plain = || vec![container("plain", "ubuntu", "/start.sh", None)];
        assert_eq!(names(plain(), &[(gateway.clone(), vec![50, 1])]), ["plain"]);
        assert_eq!(names(plain(), &[(gateway, vec![70, 1])]), [""; 0]);
    }
}
