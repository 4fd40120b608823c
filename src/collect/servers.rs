//! Tries the MCP browser servers of an instance.

use std::time::Duration;

use super::collector::Collector;
use super::inventory::{self, Inventory};
use super::threads::parallel_map;
use crate::facts::{Instance, McpRoute, McpServer, Setup};
use crate::hermes::bridge::Bridge;
use crate::hermes::bridge::request::{FilterMcpTools, ListMcpLaunches};
use crate::routes;

/// Describes every server, and starts those that are `wanted`.
pub fn check(
    collector: Collector<'_>,
    instance: &Instance,
    setup: &Setup,
    inventory: &mut Inventory<'_>,
    wanted: impl Fn(&McpServer) -> bool + Sync,
) -> Vec<McpRoute> {
    let servers = McpServer::all(&setup.settings);
    if servers.is_empty() {
        return Vec::new();
    }
    (collector.progress)("Starting MCP servers");
    let names: Vec<_> = servers.iter().map(|server| &server.name).collect();
    let all = inventory.ask(&ListMcpLaunches { servers: names });
    let try_out = |server: &McpServer| {
        let launch = all.as_ref().map_err(ToString::to_string).and_then(|all| {
            all.servers.get(&server.name).cloned().ok_or("Hermes does not load the entry".into())
        });
        let hermes = || Ok(Bridge::for_questions(inventory::spec(instance, setup)?, collector.workspace)?);
        let check = match &launch {
            Ok(launch) if wanted(server) => {
                Some(routes::mcp::check(collector.attempt(setup), server, launch, hermes))
            }
            _ => None,
        };
        McpRoute {
            server: server.clone(),
            check,
            launch,
            has_sdk: all.iter().all(|all| all.has_sdk),
            filters: None,
            start_wait: all.iter().find_map(|all| Duration::try_from_secs_f64(all.start_wait?).ok()),
        }
    };
    let mut routes = parallel_map(&servers, try_out);
    for route in routes.iter_mut().filter(|route| route.server.entry.get("tools").is_some()) {
        let McpRoute { server, check, filters, .. } = route;
        if let Some(Ok(handshake)) = check.as_ref().and_then(|check| check.handshake.as_ref()) {
            let question =
                FilterMcpTools { name: &server.name, tools: &handshake.tools, patterns: server.patterns() };
            *filters = Some(inventory.ask(&question));
        }
    }
    routes
}
