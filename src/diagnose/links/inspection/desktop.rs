//! What the browser takes from the desktop, and the doctor's own page does not show: its proxy and its fonts.

use super::site_errors;
use crate::diagnose::context::Context;
use crate::facts::{DesktopProxy, StepError, desktop_name};
use crate::report::{Code, Finding, Scope, Status};

pub(super) fn judge(context: Context<'_>) -> Vec<Finding> {
    fonts(context).into_iter().chain(proxy(context)).collect()
}

fn fonts(context: Context<'_>) -> Option<Finding> {
    let setup = context.setup;
    if !setup.inspection.lacks_fonts {
        return None;
    }
    let has_failed = setup.launch.error().is_some() && !super::has_culprit(context);
    let (status, effect) = if has_failed {
        (Status::Fail, "Chromium can crash without one")
    } else {
        (Status::Warn, "A screenshot shows no text, and some pages crash the browser")
    };
    let finding = Code::BrowserNoFont
        .with(status, format!("The browser has no font. {effect}."))
        .brief("it has no font")
        .inferred()
        .evidence("the font folders", "hold no font that this user's browser can use");
    Some(finding.with_actions(context.planner.install_font()))
}

fn proxy(context: Context<'_>) -> Option<Finding> {
    let setup = context.setup;
    let DesktopProxy { source, address, answer } = setup.inspection.desktop_proxy.as_ref()?;
    let is_started_here = setup.route.kind().is_local();
    let has_switch = setup.switches().is_some_and(|switches| switches.value.contains("proxy"));
    if is_started_here && (setup.helper_options.proxy.is_some() || has_switch) {
        return None;
    }
    let mut errors = site_errors(context);
    errors.retain(|error| {
        regex!("ERR_(?:PROXY|SOCKS|TUNNEL|PAC|MANDATORY_PROXY)|its error page").is_match(&error.detail)
    });
    let is_on_desktop = desktop_name(&setup.settings.env).is_some();
    let (status, state) = match answer {
        // The browser may know a login for it, and a slow proxy is not a dead one.
        Some(Ok(()) | Err(StepError::Http { .. } | StepError::TimedOut)) => return None,
        Some(Err(error)) if !errors.is_empty() => (Status::Fail, error.to_string()),
        Some(Err(error)) if is_on_desktop => (Status::Warn, error.to_string()),
        None if !errors.is_empty() => {
            (Status::Warn, "is a script that chooses the proxy, and was not run".into())
        }
        _ => return None,
    };
    let finding = Code::LaunchProxyDead
        .with(status, format!("The browser takes the proxy {address} from the desktop's settings, and that proxy does not work."))
        .brief("the desktop's proxy does not work")
        .inferred_if(status == Status::Warn)
        .evidence(source, format!("names {address}"))
        .evidence(address, state)
        .with_evidence(errors)
        .remedy(Scope::Config, "Start that proxy. Or turn it off in the desktop's network settings.");
    Some(finding)
}
