//! The tools of an MCP server that reach the model, after Hermes's filters.

use super::entry;
use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{
    EGO_RAW_TOOLS, EGO_SAFE_TOOLS, Handshake, McpFilters, McpKind, McpRoute, McpServer, plain_name,
};
use crate::report::{Action, Class, Code, ConfigEdit, Evidence, Finding};

pub(super) fn judge(context: Context<'_>, route: &McpRoute, handshake: &Handshake) -> Vec<Finding> {
    let server = &route.server;
    let filters = match &route.filters {
        None => &McpFilters { admitted: handshake.tools.clone(), ..McpFilters::default() },
        Some(Ok(filters)) => filters,
        Some(Err(error)) => {
            let summary = format!("Could not tell which tools of {} pass its filters.", server.name);
            return vec![Code::BackendHermesUnasked.unknown(summary).evidence(&server.source, error)];
        }
    };
    let admitted: Vec<_> = filters.admitted.iter().collect();
    let unmatched: Vec<_> =
        filters.matches.iter().filter(|(_, tools)| tools.is_empty()).map(|(pattern, _)| pattern).collect();
    let unmatched = (!unmatched.is_empty())
        .then(|| Evidence::new(&server.source, format!("filters that match no tool: {}", list(&unmatched))));

    let filter = if !admitted.iter().any(|tool| server.kind.opens_pages(tool)) {
        let finding = Code::BackendMcpFilter
            .fail(format!("No tool of {} that opens a page reaches the model.", server.name))
            .evidence(
                "tools/list",
                format!("{} of {} pass the filters", admitted.len(), handshake.tools.len()),
            );
        Some(
            finding
                .with_evidence(unmatched)
                .with_evidence(ego_allow_list(server))
                .with_actions(admit(context, server, handshake, filters)),
        )
    } else if unmatched.is_some() {
        Some(
            Code::BackendMcpFilter
                .warn(format!("A tool filter of {} matches nothing.", server.name))
                .with_evidence(unmatched),
        )
    } else {
        ego_safe_tools(server, &admitted)
    };
    filter.into_iter().chain(ego_raw_tools(server, &admitted)).collect()
}

/// Lets the tools that open a page through the filter.
fn admit(
    context: Context<'_>,
    server: &McpServer,
    handshake: &Handshake,
    filters: &McpFilters,
) -> Vec<Action> {
    let openers = handshake.tools.iter().filter(|tool| server.kind.opens_pages(tool));
    let edit = |list, edit| entry::edit(context, server, &["tools", list], edit, Class::Unsafe);
    if server.entry.at(&["tools", "include"]).is_some() {
        return openers.map(|tool| edit("include", ConfigEdit::AddItem(tool.clone()))).collect();
    }
    let hides_opener = |pattern: &&str| {
        filters.matches.get(*pattern).into_iter().flatten().any(|tool| server.kind.opens_pages(tool))
    };
    server
        .filter("exclude")
        .into_iter()
        .filter(hides_opener)
        .map(|pattern| edit("exclude", ConfigEdit::RemoveItem(pattern.to_owned())))
        .collect()
}

fn ego_allow_list(server: &McpServer) -> Option<Evidence> {
    let node = server.entry.at(&["env", "EGO_BROWSER_TOOLS"])?;
    Some(Evidence::new(server.source_of(node), "EGO_BROWSER_TOOLS limits the server's tools"))
}

fn ego_safe_tools(server: &McpServer, admitted: &[&String]) -> Option<Finding> {
    let absent: Vec<_> = EGO_SAFE_TOOLS
        .iter()
        .filter(|safe| !admitted.iter().any(|tool| plain_name(tool) == **safe))
        .collect();
    let all = EGO_SAFE_TOOLS.len();
    let finding = Code::BackendMcpFilter
        .info(format!("{} offers {} of ego's {all} safe tools.", server.name, all - absent.len()))
        .with_evidence(
            (!absent.is_empty()).then(|| Evidence::new("tools/list", format!("absent: {}", list(absent)))),
        )
        .with_evidence(ego_allow_list(server));
    (server.kind == McpKind::Ego).then_some(finding)
}

fn ego_raw_tools(server: &McpServer, admitted: &[&String]) -> Option<Finding> {
    let raw: Vec<_> = admitted
        .iter()
        .filter(|tool| server.kind == McpKind::Ego && EGO_RAW_TOOLS.contains(&plain_name(tool)))
        .collect();
    let summary = format!("{} lets the model run raw JavaScript, CDP, CLI or HTTP calls.", server.name);
    (!raw.is_empty()).then(|| Code::BackendMcpRawTools.warn(summary).evidence("tools/list", list(raw)))
}
