//! Cloud browser vendors: the request that checks a key for free, and one short paid session.

use std::time::Duration;

use serde_json::{Value, json};

use crate::facts::{Env, Provider, StepError, VendorReply, credentials};
use crate::net::http::{Request, Response, USUAL_WAIT};
use crate::net::{random_word, socket};
use crate::sys::deadline::Deadline;

const RELEASE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Api {
    Browserbase,
    BrowserUse,
    /// Browser Use behind a Nous subscription.
    NousGateway,
    Firecrawl,
}

pub struct Vendor<'a> {
    api: Api,
    base: String,
    key: String,
    env: &'a Env,
}

pub struct CloudSession {
    pub id: String,
    pub cdp_url: String,
}

impl<'a> Vendor<'a> {
    /// `None` for a provider from a plugin, whose API the doctor does not know.
    pub fn of(provider: &Provider, env: &'a Env) -> Option<Self> {
        let (api, default_base) = match provider.name.as_str() {
            "browserbase" => {
                (Api::Browserbase, env.get("BROWSERBASE_BASE_URL").unwrap_or("https://api.browserbase.com"))
            }
            "browser-use" if provider.managed_token.is_some() => (Api::NousGateway, ""),
            "browser-use" => (Api::BrowserUse, "https://api.browser-use.com/api/v3"),
            "firecrawl" => {
                (Api::Firecrawl, env.get("FIRECRAWL_API_URL").unwrap_or("https://api.firecrawl.dev"))
            }
            _ => return None,
        };
        let own_key = || env.get(credentials(&provider.name).first()?).map(str::to_owned);
        let base = provider.base_url.as_deref().unwrap_or(default_base).trim_end_matches('/').to_owned();
        Some(Self {
            api,
            base,
            key: provider.managed_token.clone().or_else(own_key).unwrap_or_default(),
            env,
        })
    }

    /// Checks the key without opening a session. The managed gateway has no such request.
    pub fn check(&self, deadline: Deadline) -> Option<VendorReply> {
        let path = match self.api {
            Api::Browserbase => format!("/v1/projects/{}", self.project()),
            Api::BrowserUse => "/billing/account".into(),
            Api::Firecrawl => "/v2/team/credit-usage".into(),
            Api::NousGateway => return None,
        };
        Some(self.send("GET", &path, None, deadline).0)
    }

    /// Opens a session that expires soon by itself. A signal does not abandon the request, or the
    /// session could be created with nobody left to release it.
    pub fn open(&self, deadline: Deadline) -> Result<CloudSession, VendorReply> {
        let (path, body) = match self.api {
            Api::Browserbase => ("/v1/sessions", json!({"projectId": self.project(), "timeout": 60})),
            Api::BrowserUse | Api::NousGateway => ("/browsers", json!({"timeout": 1})),
            Api::Firecrawl => ("/v2/browser", json!({"ttl": 60})),
        };
        let (reply, response) =
            self.send("POST", path, Some(body), Deadline::for_cleanup(deadline.remaining()));
        let body = response.filter(Response::is_success).map(|response| response.json()).unwrap_or_default();
        let Some(id) = body["id"].as_str() else { return Err(reply) };
        let cdp_url = body["cdpUrl"].as_str().or(body["connectUrl"].as_str()).unwrap_or_default();
        Ok(CloudSession { id: id.to_owned(), cdp_url: cdp_url.to_owned() })
    }

    pub fn release(&self, CloudSession { id, .. }: &CloudSession) -> VendorReply {
        let (method, path, body) = match self.api {
            Api::Browserbase => (
                "POST",
                format!("/v1/sessions/{id}"),
                Some(json!({"projectId": self.project(), "status": "REQUEST_RELEASE"})),
            ),
            Api::BrowserUse | Api::NousGateway => {
                ("PATCH", format!("/browsers/{id}"), Some(json!({"action": "stop"})))
            }
            Api::Firecrawl => ("DELETE", format!("/v2/browser/{id}"), None),
        };
        self.send(method, &path, body, Deadline::for_cleanup(RELEASE_LIMIT)).0
    }

    fn project(&self) -> &str {
        self.env.get("BROWSERBASE_PROJECT_ID").unwrap_or_default()
    }

    fn send(
        &self,
        method: &'static str,
        path: &str,
        body: Option<Value>,
        deadline: Deadline,
    ) -> (VendorReply, Option<Response>) {
        let mut headers = vec![match self.api {
            Api::Browserbase => ("X-BB-API-Key".to_owned(), self.key.clone()),
            Api::BrowserUse | Api::NousGateway => ("X-Browser-Use-API-Key".to_owned(), self.key.clone()),
            Api::Firecrawl => ("Authorization".to_owned(), format!("Bearer {}", self.key)),
        }];
        if self.api == Api::NousGateway && method == "POST" {
            headers.push(("X-Idempotency-Key".into(), random_word()));
        }
        let url = format!("{}{path}", self.base);
        let proxy =
            url.parse().ok().and_then(|url| socket::proxy_for(&url, self.env)).map(|(_, proxy)| proxy);
        let request = format!("{method} {url}");
        let response = Request { method, url, headers, body, proxy }.send(deadline.within(USUAL_WAIT));
        (
            VendorReply {
                request,
                status: response.as_ref().map(|response| response.status).map_err(StepError::clone),
            },
            response.ok(),
        )
    }
}
