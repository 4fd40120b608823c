//! Which DevTools messages pass between Hermes and a browser, so that Hermes sees only the doctor's own tabs.
//!
//! Pointed at an endpoint, Hermes's helper navigates the first tab and its supervisor injects a
//! script there. Behind this filter the first tab is the doctor's, and the user's do not exist.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::cdp::OwnTab;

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

#[derive(Debug, PartialEq)]
pub(super) enum Delivery {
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
    pub fn around(page: &OwnTab) -> Self {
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
    pub(super) fn outgoing(&self, mut command: Value) -> Delivery {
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

    pub(super) fn incoming(&self, mut message: Value) -> Delivery {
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
        Filter::around(&OwnTab {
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
