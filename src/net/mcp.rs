//! Just enough of an MCP client to list tools and call them, over stdio or streamable HTTP.

use std::time::Duration;

use serde_json::{Value, json};

use super::http::Request;
use crate::facts::{Exit, StepError, ensure};
use crate::sys::child::Child;
use crate::sys::deadline::Deadline;

const PROTOCOL: &str = "2025-06-18";
const PAGE_LIMIT: usize = 20;

pub enum Transport {
    Stdio(Child),
    Http { url: String, headers: Vec<(String, String)> },
}

pub struct Client {
    transport: Transport,
    requests: u64,
    pub deadline: Deadline,
}

impl Client {
    pub fn new(transport: Transport, deadline: Deadline) -> Self {
        Self { transport, requests: 0, deadline }
    }

    /// Returns the server's name and version.
    pub fn initialize(&mut self) -> Result<String, StepError> {
        let client = json!({"name": "hermes-browser", "version": env!("CARGO_PKG_VERSION")});
        let reply = self.request(
            "initialize",
            &json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}),
        )?;
        self.exchange(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(["name", "version"].map(|key| reply["serverInfo"][key].as_str().unwrap_or("?")).join(" "))
    }

    pub fn tools(&mut self) -> Result<Vec<String>, StepError> {
        let (mut names, mut params) = (Vec::new(), json!({}));
        for _ in 0..PAGE_LIMIT {
            let page = self.request("tools/list", &params)?;
            names.extend(
                page["tools"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|tool| Some(tool["name"].as_str()?.to_owned())),
            );
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        Ok(names)
    }

    /// The text of a tool's result.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<String, StepError> {
        let result = self.request("tools/call", &json!({"name": tool, "arguments": arguments}))?;
        let blocks = result["content"].as_array().into_iter().flatten();
        let text = blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        if result["isError"] == true { Err(StepError::Failed(text)) } else { Ok(text) }
    }

    /// Ends the session, and returns what the server wrote to stderr.
    pub fn close(self) -> String {
        let deadline = Deadline::for_cleanup(Duration::from_millis(500));
        match self.transport {
            Transport::Stdio(mut child) => child.wait(deadline).stderr,
            Transport::Http { url, headers } => {
                let _ = Request { method: "DELETE", url, headers, ..Request::default() }.send(deadline);
                String::new()
            }
        }
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<Value, StepError> {
        self.requests += 1;
        let reply = self
            .exchange(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}))?;
        reply["error"]["message"]
            .as_str()
            .map_or_else(|| Ok(reply["result"].clone()), |error| Err(StepError::Failed(error.to_owned())))
    }

    /// Sends a message, and waits for the reply if it has an id.
    fn exchange(&mut self, message: Value) -> Result<Value, StepError> {
        let id = message["id"].clone();
        let answers = |reply: &Value| reply["id"] == id && reply.get("method").is_none();
        match &mut self.transport {
            Transport::Stdio(child) => {
                child.send(&message);
                while !id.is_null() {
                    match child.receive(self.deadline) {
                        Ok(reply) if answers(&reply) => return Ok(reply),
                        Ok(_) if !self.deadline.passed() => {}
                        Err(output) if output.end != Exit::TimedOut => {
                            return Err(StepError::Failed(format!("the server {}", output.end)));
                        }
                        _ => return Err(StepError::TimedOut),
                    }
                }
                Ok(Value::Null)
            }
            Transport::Http { url, headers } => {
                let accept = ("Accept".to_owned(), "application/json, text/event-stream".to_owned());
                let all = headers.iter().cloned().chain([accept]).collect();
                let response = Request {
                    method: "POST",
                    url: url.clone(),
                    headers: all,
                    body: Some(message),
                    proxy: None,
                }
                .send(self.deadline)?;
                ensure(response.is_success(), response.describe())?;
                if let Some(session) =
                    response.headers.get("mcp-session-id").and_then(|value| value.to_str().ok())
                {
                    headers.retain(|(name, _)| name != "Mcp-Session-Id");
                    headers.push(("Mcp-Session-Id".into(), session.into()));
                }
                let events = response
                    .body
                    .lines()
                    .filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok());
                let reply = events.chain([response.json()]).find(answers);
                reply
                    .or(id.is_null().then_some(Value::Null))
                    .ok_or_else(|| StepError::Failed("the answer is not MCP".into()))
            }
        }
    }
}
