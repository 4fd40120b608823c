//! A provider that the doctor does not know. Its own code opens and closes the session.

use crate::facts::{BridgeError, Cloud, NotTried, PageLoad, Provider, StepError, VendorReply};
use crate::hermes::bridge::Bridge;
use crate::hermes::bridge::request::OpenSession;
use crate::routes::{Attempt, cdp, local};

/// The provider may hand out a browser that holds the user's tabs, so it is used like any attached one.
pub(super) fn load(
    attempt: Attempt<'_>,
    provider: &Provider,
    cloud: &mut Cloud,
    mut bridge: Bridge,
) -> Result<PageLoad, NotTried> {
    let reply =
        |method: &str, status| VendorReply { request: format!("{method} of {}", provider.name), status };
    let closed = bridge.close_session_on_drop();
    let address = match bridge.ask(&OpenSession {}, attempt.deadline) {
        Ok(address) => address,
        Err(error @ BridgeError::Raised { .. }) => {
            cloud.refused_session = Some(reply("create_session", Err(error.into())));
            return local::load(attempt, Ok(bridge));
        }
        Err(error) => return Err(error.into()),
    };
    let page_load = cdp::load_in_session(attempt, &address, bridge);
    let status = match closed.try_recv() {
        Ok(Ok(true)) => Ok(VendorReply::ACCEPTED),
        Ok(Err(error)) => Err(error.into()),
        Ok(Ok(false)) | Err(_) => Err(StepError::Failed("it did not report success".into())),
    };
    cloud.release = Some(reply("close_session", status));
    cloud.session_url = Some(address);
    page_load
}
