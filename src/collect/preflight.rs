//! The gateway that a restart would start.

use super::collector::Collector;
use super::inventory::{Inventory, in_place_of};
use crate::facts::{EnvOrigin, Instance, InstanceKind, Relevance, Service, ServiceManager, Target};
use crate::hermes::bridge::request::UserUnit;
use crate::hermes::install;
use crate::hermes::service::{self, restrictions};

pub fn next_gateway(
    collector: Collector<'_>,
    target: &Target,
    shell: Instance,
    service: Option<Service>,
    gateway: Option<&Instance>,
) -> Instance {
    let launch_home = gateway.map_or(&target.home, |gateway| &gateway.setup.launch_home).clone();
    let (origin, mut next) = match (service, gateway.and_then(|gateway| Some((gateway, gateway.process()?))))
    {
        (Some(service), _) => (EnvOrigin::Service, of_service(collector, &shell, service)),
        (None, Some((_, process))) if process.is_detached() => (EnvOrigin::DetachedRestart, shell),
        (None, Some((gateway, process))) if process.env.is_ok() => {
            (EnvOrigin::Gateway(process.pid()), gateway.clone())
        }
        (None, Some((_, process))) => (EnvOrigin::UnreadableGateway(process.pid()), shell),
        (None, None) => (EnvOrigin::Shell, shell),
    };
    next.setup.launch_home = launch_home;
    Instance { kind: InstanceKind::Next(origin), relevance: Relevance::Serving, ..next }
}

fn of_service(collector: Collector<'_>, shell: &Instance, service: Service) -> Instance {
    let service = as_hermes_would_write_it(collector, shell, service);
    // The service's own findings name a program that is missing.
    let found = install::of_process(&service.command, &service.env).or_else(|| {
        install::behind(
            service.command.first()?.as_ref(),
            &service.env,
            collector.workspace,
            collector.deadline,
        )
        .ok()
    });
    let launcher = found.as_ref().or(shell.setup.install.as_ref().ok());
    let env = launcher.map_or_else(|| service.env.clone(), |install| install.environment(&service.env));
    let mut next = in_place_of(shell, shell.home(), &env, found);
    next.setup.restrictions = restrictions::of_unit(&service);
    Instance { service: Some(service), ..next }
}

/// `hermes gateway restart` writes its user unit again first. Only the drop-ins survive that.
fn as_hermes_would_write_it(collector: Collector<'_>, shell: &Instance, service: Service) -> Service {
    if service.manager != ServiceManager::SystemdUser || service.state.is_none() {
        return service;
    }
    let writer = in_place_of(shell, &service::home_of(&service), &shell.env, None);
    let text = Inventory::start(collector, &writer, &writer.setup).ask(&UserUnit {});
    text.map(|text| service::with_unit_text(&service, &text, &shell.env)).unwrap_or(service)
}
