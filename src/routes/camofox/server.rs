//! A Camofox server, used under a user id of the doctor's own.
//!
//! Its `/health` says ok with no browser installed, so only an opened tab counts.

use std::time::Duration;

use serde_json::{Value, json};

use crate::facts::{CamofoxFault, Env, Settings, StepError};
use crate::net::http::{Request, Response, USUAL_WAIT};
use crate::net::{random_word, socket};
use crate::sys::deadline::Deadline;

/// Dropping it ends the doctor's session on the server.
pub struct Camofox<'a> {
    base: &'a str,
    env: &'a Env,
    /// How long Hermes waits for each answer.
    wait: Duration,
    pub user: String,
    pub has_session: bool,
}

impl<'a> Camofox<'a> {
    /// Checks that the server answers and takes the key, without starting its browser.
    pub fn connect(url: &'a str, settings: &'a Settings, deadline: Deadline) -> Result<Self, CamofoxFault> {
        let seconds = settings.browser("command_timeout").and_then(|setting| setting.value.parse().ok());
        let server = Self {
            base: url.trim_end_matches('/'),
            env: &settings.env,
            wait: seconds.map_or(USUAL_WAIT, |seconds: u32| Duration::from_secs(seconds.max(5).into())),
            user: format!("hermes-browser-{}", random_word()),
            has_session: false,
        };
        let tabs = server.send("GET", &format!("/tabs?userId={}", server.user), None, deadline);
        match tabs.map_err(CamofoxFault::Unreachable)? {
            response if matches!(response.status, 401 | 403) => {
                Err(CamofoxFault::KeyRefused(response.error()))
            }
            response if response.json()["tabs"].is_array() => Ok(server),
            response => Err(CamofoxFault::Unreachable(StepError::Failed(format!(
                "{}, and no list of tabs",
                response.error()
            )))),
        }
    }

    /// Hermes hides the server's reason when this fails.
    pub fn open_tab(&mut self, url: Option<&str>, deadline: Deadline) -> Result<(), CamofoxFault> {
        let mut body = json!({"userId": self.user, "listItemId": self.user});
        if let Some(url) = url {
            body["url"] = url.into();
        }
        match self.send("POST", "/tabs", Some(body), deadline).map_err(CamofoxFault::Unreachable)? {
            response if response.is_success() => Ok(()),
            response => Err(CamofoxFault::NoBrowser(response.error())),
        }
    }

    fn send(
        &self,
        method: &'static str,
        path: &str,
        body: Option<Value>,
        deadline: Deadline,
    ) -> Result<Response, StepError> {
        let key =
            self.env.get("CAMOFOX_API_KEY").map(|key| ("Authorization".to_owned(), format!("Bearer {key}")));
        let url = format!("{}{path}", self.base);
        let proxy = url
            .parse()
            .ok()
            .filter(|url| !socket::is_loopback(url))
            .and_then(|url| socket::proxy_for(&url, self.env));
        Request {
            method,
            url,
            headers: key.into_iter().collect(),
            body,
            proxy: proxy.map(|(_, proxy)| proxy),
        }
        .send(deadline.within(self.wait))
    }
}

impl Drop for Camofox<'_> {
    fn drop(&mut self) {
        if self.has_session {
            let _ = self.send(
                "DELETE",
                &format!("/sessions/{}", self.user),
                None,
                Deadline::for_cleanup(Duration::from_secs(5)),
            );
        }
    }
}
