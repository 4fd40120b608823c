//! Just enough of an MCP client to list the tools of a child process and call them.

use serde_json::{Value, json};

use crate::facts::{Exit, StepError};
use crate::sys::child::Child;
use crate::sys::deadline::Deadline;

const PROTOCOL: &str = "2025-06-18";
const PAGE_LIMIT: usize = 20;

pub struct McpClient {
    server: Child,
    requests: u64,
}

impl McpClient {
    pub fn new(server: Child) -> Self {
        Self { server, requests: 0 }
    }

    /// Returns the server's name and version.
    pub fn initialize(&mut self, deadline: Deadline) -> Result<String, StepError> {
        let client = json!({"name": "hermes-browser", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client});
        let reply = self.request("initialize", &params, deadline)?;
        self.server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        Ok(["name", "version"].map(|key| reply["serverInfo"][key].as_str().unwrap_or("?")).join(" "))
    }

    pub fn tools(&mut self, deadline: Deadline) -> Result<Vec<String>, StepError> {
        let (mut names, mut params) = (Vec::new(), json!({}));
        for _ in 0..PAGE_LIMIT {
            let page = self.request("tools/list", &params, deadline)?;
            let tools = page["tools"].as_array().into_iter().flatten();
            names.extend(tools.filter_map(|tool| tool["name"].as_str()).map(str::to_owned));
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        Ok(names)
    }

    pub fn call(&mut self, tool: &str, arguments: &Value, deadline: Deadline) -> Result<Value, StepError> {
        self.request("tools/call", &json!({"name": tool, "arguments": arguments}), deadline)
    }

    /// Ends the session, and returns what the server wrote to stderr.
    pub fn close(mut self, deadline: Deadline) -> String {
        self.server.wait(deadline).stderr
    }

    fn request(&mut self, method: &str, params: &Value, deadline: Deadline) -> Result<Value, StepError> {
        self.requests += 1;
        self.server.send(&json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}));
        while !deadline.passed() {
            let mut reply = self.server.receive(deadline).map_err(|output| match output.end {
                Exit::TimedOut => StepError::TimedOut,
                _ if output.is_inconclusive() => {
                    StepError::Unsupported("it tried to write outside the doctor's folder".into())
                }
                end => StepError::Failed(format!("the server {end}")),
            })?;
            if reply["id"] == self.requests && reply.get("method").is_none() {
                let error =
                    reply["error"]["message"].as_str().map(|error| StepError::Failed(error.to_owned()));
                return error.map_or_else(|| Ok(reply["result"].take()), Err);
            }
        }
        Err(StepError::TimedOut)
    }
}
