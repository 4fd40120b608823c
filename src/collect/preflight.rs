//! Turns the target into the gateway that a restart would start.

use serde_json::json;

use super::request_for;
use super::setup::{Collector, SetupRequest};
use crate::facts::{
    EnvOrigin, HermesProcess, Install, NoInstall, Restrictions, Service, ServiceManager, Target,
};
use crate::hermes::bridge::Bridge;
use crate::hermes::service::{self, restrictions};
use crate::hermes::{config, install};

/// Returns the restrictions that it would have.
pub fn switch_to_next_gateway(
    target: &mut Target,
    gateway: Option<&HermesProcess>,
    collector: Collector<'_>,
) -> Restrictions {
    if let Some(service) = target.service.take() {
        let service = as_hermes_would_write_it(service, target, collector);
        let follow = |program: &String| {
            install::behind(program.as_ref(), &service.env, collector.workspace, collector.deadline)
        };
        adopt_install(
            target,
            install::of_process(&service.command, &service.env)
                .map(Ok)
                .or_else(|| service.command.first().map(follow)),
        );
        target.env = target
            .install
            .as_ref()
            .map_or_else(|_| service.env.clone(), |install| install.environment(&service.env));
        target.origin = EnvOrigin::Service;
        return restrictions::of_unit(target.service.insert(service));
    }
    let Some(gateway) = gateway else { return Restrictions::default() };
    let Ok(env) = &gateway.env else {
        target.origin = EnvOrigin::UnreadableGateway(gateway.pid());
        return Restrictions::default();
    };
    adopt_install(target, install::of_process(&gateway.process.argv, env).map(Ok));
    (target.env, target.origin) = (env.clone(), EnvOrigin::Gateway(gateway.pid()));
    restrictions::of_process(gateway.pid(), None)
}

/// A wrapper of the user's own may hide the install, and the shell's is then the best guess.
pub(super) fn adopt_install(target: &mut Target, found: Option<Result<Install, NoInstall>>) {
    match found {
        Some(Ok(found)) if !target.install.as_ref().is_ok_and(|own| own.is_same(&found)) => {
            target.install = Ok(found);
        }
        // The service's own findings name a program that is missing.
        _ => {}
    }
}

/// `hermes gateway restart` writes its user unit again first. Only the drop-ins survive that.
fn as_hermes_would_write_it(service: Service, target: &Target, collector: Collector<'_>) -> Service {
    let is_rewritten = service.manager == ServiceManager::SystemdUser && service.state.is_some();
    let Some(install) = target.install.as_ref().ok().filter(|_| is_rewritten) else { return service };
    let home = service::home_of(&service);
    let request =
        SetupRequest { home: &home, launch_home: &home, ..request_for(target, Restrictions::default()) };
    let settings = config::load(&home, &target.env);
    let text = Bridge::for_questions(request.spec(install, &settings), collector.workspace)
        .and_then(|mut bridge| bridge.ask::<String>("user_unit", &json!({}), collector.deadline));
    text.map(|text| service::with_unit_text(&service, &text, &target.env)).unwrap_or(service)
}
