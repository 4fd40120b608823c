//! NixOS runs Hermes in a container, and makes the host's `hermes` command forward into it.

use super::engine::ENGINES;
use crate::facts::{Container, ContainerManager, Env, Home};
use crate::sys::{env, files};

const UNIT: &str = "hermes-agent.service";

/// The file `.container-mode` in the Hermes home.
pub(super) struct ContainerMode(String);

impl ContainerMode {
    /// Hermes itself passes over the file when `HERMES_DEV` is set.
    pub fn read(home: &Home, env: &Env) -> Option<Self> {
        if env.get("HERMES_DEV") == Some("1") {
            return None;
        }
        files::text(home.root.join(".container-mode")).map(Self)
    }

    /// The file may only choose between the engines. It cannot name another program.
    pub fn engine(&self) -> &'static str {
        ENGINES.into_iter().find(|engine| self.value("backend") == Some(engine)).unwrap_or(ENGINES[0])
    }

    pub fn name(&self) -> &str {
        self.value("container_name").unwrap_or("hermes-agent")
    }

    pub fn applied_to(&self, container: Container) -> Container {
        Container {
            user: Some(self.value("exec_user").unwrap_or("hermes").to_owned()),
            hermes: Some(self.value("hermes_bin").unwrap_or("/data/current-package/bin/hermes").into()),
            manager: ContainerManager::Systemd { unit: UNIT.into(), is_user_unit: false },
            ..container
        }
    }

    fn value(&self, key: &str) -> Option<&str> {
        let mut entries = self.0.lines().filter_map(env::split_entry);
        entries.rfind(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_names_the_container_and_cannot_name_a_program_to_run() {
        let mode = ContainerMode("# written by NixOS\r\nbackend = podman\r\ncontainer_name=bot\r\n".into());
        assert_eq!((mode.engine(), mode.name()), ("podman", "bot"));
        assert_eq!(mode.applied_to(Container::default()).user.unwrap(), "hermes");
        assert_eq!(ContainerMode("backend=/tmp/other".into()).engine(), "docker");
    }
}
