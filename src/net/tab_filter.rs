//! A DevTools proxy that shows Hermes one browser context and nothing else.
//!
//! Pointed at an endpoint, Hermes's helper navigates the first tab and its supervisor injects a
//! script there. Behind this filter the first tab is the doctor's, and the user's do not exist.

use std::collections::HashSet;
use std::net::{Ipv4Addr, TcpListener};
use std::{io, thread};

use async_tungstenite::tokio::{accept_hdr_async, connect_async};
use async_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request};
use async_tungstenite::tungstenite::{self, Message};
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use serde_json::{Value, json};

use super::cdp::Page;
use super::random_word;

/// The browser-wide commands that are passed on. The rest are answered and dropped.
const HARMLESS: [&str; 10] = [
    "Browser.getVersion",
    "Browser.getWindowForTarget",
    "Target.activateTarget",
    "Target.attachToTarget",
    "Target.closeTarget",
    "Target.createTarget",
    "Target.detachFromTarget",
    "Target.getTargetInfo",
    "Target.getTargets",
    "Target.setDiscoverTargets",
];

/// Starts a filter around `page`'s context, and returns its unguessable address.
pub fn start(endpoint: &str, page: &Page) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let path = format!("/devtools/browser/{}", random_word());
    let url = format!("ws://{}{path}", listener.local_addr()?);
    let (endpoint, filter) = (endpoint.to_owned(), Filter::new(&page.context, &page.target));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(relay(stream, path.clone(), endpoint.clone(), filter.clone()));
            }
        });
    })?;
    Ok(url)
}

async fn relay(
    stream: tokio::net::TcpStream,
    path: String,
    endpoint: String,
    mut filter: Filter,
) -> tungstenite::Result<()> {
    stream.set_nodelay(true)?;
    let admit = |request: &Request, response| {
        if request.uri().path() == path { Ok(response) } else { Err(ErrorResponse::new(None)) }
    };
    let mut client = accept_hdr_async(stream, admit).await?;
    let (mut browser, _) = connect_async(endpoint).await?;
    loop {
        let (from_client, message) = match select(client.next(), browser.next()).await {
            Either::Left((message, _)) => (true, message),
            Either::Right((message, _)) => (false, message),
        };
        let Some(message) = message.transpose()? else { return Ok(()) };
        let Ok(message @ Value::Object(_)) = serde_json::from_slice(&message.into_data()) else { continue };
        match if from_client { filter.outgoing(message) } else { filter.incoming(message) } {
            Delivery::ToBrowser(message) => browser.send(Message::text(message.to_string())).await?,
            Delivery::ToClient(message) => client.send(Message::text(message.to_string())).await?,
            Delivery::Dropped => {}
        }
    }
}

#[derive(Debug, PartialEq)]
enum Delivery {
    ToBrowser(Value),
    ToClient(Value),
    Dropped,
}

#[derive(Debug, Clone)]
struct Filter {
    context: String,
    targets: HashSet<String>,
}

impl Filter {
    fn new(context: &str, target: &str) -> Self {
        Self { context: context.to_owned(), targets: HashSet::from([target.to_owned()]) }
    }

    /// A session can only come from attaching, so it is enough to guard what gets attached to.
    fn outgoing(&self, mut command: Value) -> Delivery {
        let method = command["method"].as_str().unwrap_or_default().to_owned();
        let in_session = command["sessionId"].is_string();
        let reaches_out = ["Browser.", "Storage.", "Target."].iter().any(|domain| method.starts_with(domain));
        let allowed = HARMLESS.contains(&method.as_str())
            || in_session && (!reaches_out || method == "Target.setAutoAttach");
        let mut reply = json!({"id": command["id"]});
        if in_session {
            reply["sessionId"] = command["sessionId"].clone();
        }
        if self.is_foreign(&command["params"]["targetId"]) {
            reply["error"] = json!({"code": -32602, "message": "No target with given id found"});
        } else if !allowed {
            reply["result"] = json!({});
        } else {
            if method == "Target.createTarget" {
                command["params"] =
                    json!({"url": command["params"]["url"], "browserContextId": self.context});
            }
            return Delivery::ToBrowser(command);
        }
        Delivery::ToClient(reply)
    }

    fn incoming(&mut self, mut message: Value) -> Delivery {
        if let Some(Value::Array(targets)) = message.pointer_mut("/result/targetInfos") {
            targets.retain(|target| self.admit(target));
        }
        // Only `Target.createTarget` answers with a bare id.
        self.targets.extend(message["result"]["targetId"].as_str().map(str::to_owned));
        let params = &message["params"];
        if params.get("targetInfo").is_some_and(|target| !self.admit(target))
            || self.is_foreign(&params["targetId"])
        {
            return Delivery::Dropped;
        }
        Delivery::ToClient(message)
    }

    fn admit(&mut self, target: &Value) -> bool {
        let is_ours = target["browserContextId"] == self.context;
        self.targets.extend(target["targetId"].as_str().filter(|_| is_ours).map(str::to_owned));
        is_ours
    }

    fn is_foreign(&self, target: &Value) -> bool {
        target.as_str().is_some_and(|target| !self.targets.contains(target))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_tabs_cannot_be_seen() {
        let mut filter = Filter::new("ours", "t1");
        let (own, foreign) = (
            json!({"targetId": "t2", "browserContextId": "ours"}),
            json!({"targetId": "u", "browserContextId": "theirs"}),
        );
        let listing = filter.incoming(json!({"id": 1, "result": {"targetInfos": [foreign, own]}}));
        assert_eq!(listing, Delivery::ToClient(json!({"id": 1, "result": {"targetInfos": [own]}})));
        assert_eq!(
            filter.incoming(json!({"method": "Target.targetCreated", "params": {"targetInfo": foreign}})),
            Delivery::Dropped
        );
        assert_eq!(
            filter.incoming(json!({"method": "Target.targetDestroyed", "params": {"targetId": "u"}})),
            Delivery::Dropped
        );
    }

    #[test]
    fn nothing_that_could_touch_them_reaches_the_browser() {
        let filter = Filter::new("ours", "t1");
        for command in [
            json!({"method": "Target.attachToTarget", "params": {"targetId": "u"}}),
            json!({"method": "Target.closeTarget", "params": {"targetId": "u"}, "sessionId": "s"}),
            json!({"method": "Target.setAutoAttach", "params": {"autoAttach": true}}),
            json!({"method": "Browser.close"}),
            json!({"method": "Storage.clearCookies", "sessionId": "s"}),
        ] {
            assert!(matches!(filter.outgoing(command.clone()), Delivery::ToClient(_)), "{command}");
        }
        let Delivery::ToBrowser(created) =
            filter.outgoing(json!({"method": "Target.createTarget", "params": {"url": "about:blank"}}))
        else {
            panic!("a new tab is allowed")
        };
        assert_eq!(created["params"]["browserContextId"], "ours");
    }
}
