//! A DevTools proxy that shows Hermes the doctor's own tabs and nothing else.
//!
//! Pointed at an endpoint, Hermes's helper navigates the first tab and its supervisor injects a
//! script there. Behind this filter the first tab is the doctor's, and the user's do not exist.

use std::collections::HashSet;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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

/// Starts a proxy that applies `filter`, and returns its unguessable address.
pub fn start(endpoint: &str, filter: &Filter) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let path = format!("/devtools/browser/{}", random_word());
    let url = format!("ws://{}{path}", listener.local_addr()?);
    let (endpoint, filter) = (endpoint.to_owned(), filter.clone());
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
    filter: Filter,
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

/// Knows which tabs are the doctor's. Its clones share that knowledge.
#[derive(Debug, Clone)]
pub struct Filter {
    context: Option<String>,
    targets: Arc<Mutex<HashSet<String>>>,
}

impl Filter {
    /// Admits `page`, all else in its private context, and whatever is opened from there.
    pub fn around(page: &Page) -> Self {
        Self { context: page.context.clone(), targets: Arc::new(Mutex::new([page.target.clone()].into())) }
    }

    /// Whether an entry of `Target.getTargets` is the doctor's.
    pub fn admit(&self, target: &Value) -> bool {
        let is_known = |key: &str| target[key].as_str().is_some_and(|id| self.targets().contains(id));
        let is_ours = match &self.context {
            Some(context) => target["browserContextId"] == *context,
            None => is_known("targetId") || is_known("openerId"),
        };
        if is_ours {
            self.adopt(&target["targetId"]);
        }
        is_ours
    }

    fn adopt(&self, target: &Value) {
        self.targets().extend(target.as_str().map(str::to_owned));
    }

    fn targets(&self) -> MutexGuard<'_, HashSet<String>> {
        self.targets.lock().unwrap_or_else(PoisonError::into_inner)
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
                command["params"] = json!({"url": command["params"]["url"]});
                if let Some(context) = &self.context {
                    command["params"]["browserContextId"] = context.as_str().into();
                }
            }
            return Delivery::ToBrowser(command);
        }
        Delivery::ToClient(reply)
    }

    fn incoming(&self, mut message: Value) -> Delivery {
        if let Some(Value::Array(targets)) = message.pointer_mut("/result/targetInfos") {
            targets.retain(|target| self.admit(target));
        }
        // Only `Target.createTarget` answers with a bare id.
        self.adopt(&message["result"]["targetId"]);
        let params = &message["params"];
        // A frame of one of our tabs announces itself in that tab's session.
        if message["sessionId"].is_string() && params["targetInfo"]["type"] == "iframe" {
            self.adopt(&params["targetInfo"]["targetId"]);
        }
        if params.get("targetInfo").is_some_and(|target| !self.admit(target))
            || self.is_foreign(&params["targetId"])
        {
            return Delivery::Dropped;
        }
        Delivery::ToClient(message)
    }

    fn is_foreign(&self, target: &Value) -> bool {
        target.as_str().is_some_and(|target| !self.targets().contains(target))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filter(context: Option<&str>) -> Filter {
        Filter::around(&Page {
            context: context.map(str::to_owned),
            target: "t1".into(),
            session: String::new(),
        })
    }

    #[test]
    fn beside_the_users_tabs_only_ours_and_what_they_open_are_seen() {
        let tabs = [json!({"targetId": "t1"}), json!({"targetId": "popup", "openerId": "t1"})];
        let all = json!([{"targetId": "u"}, tabs[0], tabs[1], {"targetId": "v", "openerId": "u"}]);
        let listing = filter(None).incoming(json!({"result": {"targetInfos": all}}));
        assert_eq!(listing, Delivery::ToClient(json!({"result": {"targetInfos": tabs}})));
    }

    #[test]
    fn the_users_tabs_cannot_be_seen() {
        let filter = filter(Some("ours"));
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
        let filter = filter(Some("ours"));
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
