//! One HTTP request, with a deadline. Redirects are not followed, so a key goes only where it was meant to.

use std::time::Duration;

use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::socket;
use crate::facts::StepError;
use crate::sys::deadline::Deadline;
use crate::sys::files;

/// How long Hermes waits for a vendor or a server, unless a setting says otherwise.
pub const USUAL_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub method: &'static str,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Value>,
    pub proxy: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub body: String,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// This answer as a failure, with the reason if the body gives one as JSON.
    pub fn error(&self) -> StepError {
        let body = self.json();
        let reason = ["error", "message", "detail"].iter().find_map(|key| body[key].as_str());
        StepError::Http { status: self.status, reason: reason.map(str::to_owned) }
    }
}

impl Request {
    pub fn get(url: impl Into<String>) -> Self {
        Self { method: "GET", url: url.into(), ..Self::default() }
    }

    pub fn send(self, deadline: Deadline) -> Result<Response, StepError> {
        let outcome = deadline.wait_for(move || self.perform()).ok_or(StepError::TimedOut)?;
        outcome.map_err(|error| StepError::Failed(error.to_string()))
    }

    fn perform(self) -> Result<Response, ureq::Error> {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("hermes-browser/", env!("CARGO_PKG_VERSION")))
            .proxy(self.proxy.as_deref().map(ureq::Proxy::new).transpose()?);
        if self.url.starts_with("https") || self.proxy.is_some() {
            let roots = RootCerts::from(socket::ROOTS.iter().map(|root| Certificate::from_der(root)));
            config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
        }
        let agent = config.build().new_agent();
        let request = ureq::http::Request::builder().method(self.method).uri(self.url);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = match self.body {
            Some(body) => {
                agent.run(request.header("Content-Type", "application/json").body(body.to_string())?)
            }
            None => agent.run(request.body(())?),
        }?;
        let body =
            response.body_mut().with_config().limit(files::SIZE_LIMIT).lossy_utf8(true).read_to_string()?;
        Ok(Response { status: response.status().as_u16(), body })
    }
}
