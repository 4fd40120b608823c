//! A connection to an MCP server.

use std::time::Duration;

use serde_json::Value;

use crate::facts::{Handshake, StepError};
use crate::hermes::bridge::Bridge;
use crate::hermes::bridge::request::{McpCall, McpClose, McpConnect};
use crate::net::mcp::McpClient;
use crate::sys::deadline::Deadline;

const CLOSE_LIMIT: Duration = Duration::from_millis(500);

pub enum McpSession {
    /// A child of the doctor's, whose error output it needs.
    Local(McpClient),
    /// A server behind a URL, through Hermes's own client.
    Remote { bridge: Box<Bridge>, name: String },
}

impl McpSession {
    pub fn handshake(&mut self, deadline: Deadline) -> Result<Handshake, StepError> {
        match self {
            Self::Local(client) => {
                Ok(Handshake { server: client.initialize(deadline)?, tools: client.tools(deadline)? })
            }
            Self::Remote { bridge, name } => {
                let tools = bridge.ask(&McpConnect { name }, deadline)?;
                Ok(Handshake { server: "a server behind a URL".into(), tools })
            }
        }
    }

    /// The text of a tool's result.
    pub fn call(&mut self, tool: &str, arguments: &Value, deadline: Deadline) -> Result<String, StepError> {
        let result: Value = match self {
            Self::Local(client) => client.call(tool, arguments, deadline)?,
            Self::Remote { bridge, .. } => bridge.ask(&McpCall { tool, arguments }, deadline)?,
        };
        let blocks = result["content"].as_array().into_iter().flatten();
        let text = blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        if result["isError"] == true { Err(StepError::Failed(text)) } else { Ok(text) }
    }

    /// Ends the session, and returns what the server wrote to stderr.
    pub fn close(self) -> String {
        let deadline = Deadline::for_cleanup(CLOSE_LIMIT);
        match self {
            Self::Local(client) => client.close(deadline),
            Self::Remote { mut bridge, .. } => {
                let _ = bridge.ask(&McpClose {}, deadline);
                String::new()
            }
        }
    }
}
