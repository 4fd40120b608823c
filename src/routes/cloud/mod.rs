//! The cloud route. When a vendor refuses, Hermes falls back on the local browser, and so does the doctor.

mod plugin;
mod vendor;

use self::vendor::Vendor;
use super::driver::ToolTarget;
use super::visit::logins;
use super::{Attempt, BrowserAccess, local, redirect};
use crate::facts::{Cloud, Launch, NotTried, PageLoad, Provider, Remote};
use crate::hermes::bridge::Bridge;

pub(super) fn launch(
    attempt: Attempt<'_>,
    provider: &Provider,
    hermes: Option<Result<Bridge, NotTried>>,
) -> Launch {
    let vendor = if provider.available { Vendor::of(provider, &attempt.setup.settings.env) } else { None };
    let mut cloud = Cloud {
        check: vendor.as_ref().and_then(|vendor| vendor.check(attempt.deadline)),
        ..Cloud::default()
    };
    let page_load = hermes.and_then(|hermes| {
        if !provider.available || cloud.refusal().is_some() {
            return Some(local::load(attempt, hermes));
        }
        if !attempt.may_pay() || attempt.deadline.passed() {
            return None;
        }
        Some(load_in_session(attempt, provider, vendor.as_ref(), &mut cloud, hermes))
    });
    Launch::new(Some(Remote::Cloud(cloud)), page_load)
}

/// Opens one paid session, and always releases it.
fn load_in_session(
    attempt: Attempt<'_>,
    provider: &Provider,
    vendor: Option<&Vendor<'_>>,
    cloud: &mut Cloud,
    hermes: Result<Bridge, NotTried>,
) -> Result<PageLoad, NotTried> {
    let bridge = hermes?;
    // No money is spent on a launch that would not be run.
    if let Some(reason) = redirect::unredirectable(attempt.setup, false) {
        return Err(reason);
    }
    let Some(vendor) = vendor else { return plugin::load(attempt, provider, cloud, bridge) };
    let session = match vendor.open(attempt.deadline) {
        Ok(session) => session,
        Err(refusal) => {
            cloud.refused_session = Some(refusal);
            return local::load(attempt, Ok(bridge));
        }
    };
    let plan = ToolTarget {
        cdp_url: Some(session.cdp_url.clone()),
        needs_network: true,
        logins: logins::of_helper(attempt.setup),
        ..ToolTarget::default()
    };
    let page_load = attempt.driver(Ok(bridge), plan).map(|mut driver| {
        let mut page_load = attempt.load_marker(&mut driver, false);
        attempt.run_tasks(&mut driver, &mut page_load, BrowserAccess::default());
        page_load
    });
    cloud.release = Some(vendor.release(&session));
    cloud.session_url = Some(session.cdp_url);
    page_load
}
