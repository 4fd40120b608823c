//! The supervisor drill: dialogs and cross-site frames, first as the browser does them and then
//! as Hermes's supervisor sees them.

use std::time::Duration;

use serde_json::{Value, json};

use super::Steps;
use crate::facts::{DrillStep, StepError, SupervisorDrill, ensure};
use crate::net::cdp::{Cdp, OwnTab};
use crate::net::fixture::Fixture;
use crate::routes::driver::Driver;
use crate::sys::deadline::Deadline;

pub const WAIT: Duration = Duration::from_secs(5);
const ANSWER: &str = "from the doctor";

/// What the browser behind `url` can do, tried in a context of the doctor's own.
pub fn browser_drill(url: &str, fixture: &Fixture, wait: Duration, deadline: Deadline) -> Vec<DrillStep> {
    let connect = || Cdp::connect(url, deadline).map(|cdp| cdp.with_wait(wait));
    let mut steps = Steps::until(deadline);
    let prepared = connect().and_then(|mut cdp| {
        let page = cdp.open_page()?;
        cdp.call(Some(&page.session), "Page.enable", json!({}))?;
        Ok((cdp, page))
    });
    let (mut cdp, page) = match prepared {
        Ok(prepared) => prepared,
        Err(error) => {
            steps.note("a private page is opened", Err(error));
            return steps.done;
        }
    };
    let returns = |value: Value, expected: Value| {
        ensure(value == expected, format!("the page received {value}, not {expected}"))
    };
    steps.note("alert dialog is seen and answered", dialog(&mut cdp, &page, "alert").map(drop));
    let confirmed = dialog(&mut cdp, &page, "confirm");
    steps
        .note("confirm dialog is seen and answered", confirmed.and_then(|value| returns(value, true.into())));
    let prompted = dialog(&mut cdp, &page, "prompt");
    steps.note("prompt dialog is seen and answered", prompted.clone().map(drop));
    steps.note(
        "the page receives the prompt's text",
        prompted.and_then(|value| returns(value, ANSWER.into())),
    );

    let frame = cross_site_frame(&mut cdp, &page, fixture);
    steps.note("a cross-site iframe is an out-of-process target (OOPIF)", frame.clone().map(drop));
    steps.note(
        "an expression runs inside that frame",
        frame.and_then(|session| cdp.await_text(&session, &fixture.marker)),
    );

    drop(cdp);
    let refused = connect().and_then(|mut cdp| match cdp.evaluate(&page.session, "1") {
        Ok(_) => Err(StepError::Failed("the old session id still works".into())),
        Err(StepError::TimedOut) => Err(StepError::TimedOut),
        // It is a refusal only if the browser still answers on the same connection.
        Err(_) => cdp.product().map(drop),
    });
    steps.note("old session ids are refused after a reconnect", refused);
    steps.done
}

/// Opens a dialog, accepts it, and returns what the page got.
fn dialog(cdp: &mut Cdp, page: &OwnTab, kind: &str) -> Result<Value, StepError> {
    let opening = cdp.submit_evaluation(&page.session, &format!("{kind}('hermes-browser')"))?;
    cdp.event(&page.session, "Page.javascriptDialogOpening", |dialog| dialog["type"] == kind)?;
    let answer = json!({"accept": true, "promptText": ANSWER});
    // Another client of an attached browser may answer first, so the page's result is what counts.
    let _ = cdp.call(Some(&page.session), "Page.handleJavaScriptDialog", answer);
    cdp.collect_value(&opening)
}

/// The session of the fixture's inner frame.
fn cross_site_frame(cdp: &mut Cdp, page: &OwnTab, fixture: &Fixture) -> Result<String, StepError> {
    cdp.call(
        Some(&page.session),
        "Target.setAutoAttach",
        json!({"autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true}),
    )?;
    cdp.navigate(page, &fixture.url("frames"))
        .map_err(|error| StepError::Unsupported(format!("the browser cannot reach this machine: {error}")))?;
    let attached =
        cdp.event(&page.session, "Target.attachedToTarget", |event| event["targetInfo"]["type"] == "iframe")?;
    Ok(attached["sessionId"].as_str().unwrap_or_default().to_owned())
}

/// What Hermes's supervisor makes of `page`, which it is attached to through the tab filter.
pub fn supervisor_drill(
    driver: &mut Driver,
    cdp: &mut Cdp,
    page: &OwnTab,
    fixture: &Fixture,
) -> SupervisorDrill {
    let mut steps = Steps::until(driver.deadline);
    let none_started = "Hermes started none, and logs why only at debug level";
    let attached = driver.supervisor().and_then(|view| ensure(view.is_object(), none_started));
    steps.note("the supervisor is attached", attached.clone());
    if attached.is_err() {
        return SupervisorDrill { steps: steps.done, frame_lacks_url: false };
    }
    let is_oopif = |frame: &&Value| frame["is_oopif"] == true;
    let frame = (cdp.navigate(page, &fixture.url("frames"))).and_then(|()| {
        watch(driver, |view| view["frame_tree"]["children"].as_array()?.iter().find(is_oopif).cloned())
    });
    let frame_lacks_url = frame.as_ref().is_ok_and(|frame| frame["url"].as_str().is_none_or(str::is_empty));
    steps.note("it lists the out-of-process frame", frame.map(drop));

    // Under an automatic policy the dialog is closed at once, and shows only in the history.
    let seen = cdp
        .evaluate(&page.session, "setTimeout(() => document.body.append(prompt('hermes-browser')))")
        .and_then(|_| {
            watch(driver, |view| {
                ["pending_dialogs", "recent_dialogs"]
                    .into_iter()
                    .find(|list| view[list][0]["type"] == "prompt")
            })
        });
    steps.note("it sees a prompt dialog", seen.clone().map(drop));
    let answered = seen.and_then(|list| {
        if list == "recent_dialogs" {
            return Err(StepError::Unsupported("dialog_policy answers before the model can".into()));
        }
        driver.tool("browser_dialog", &json!({"action": "accept", "prompt_text": ANSWER}))?;
        cdp.await_text(&page.session, ANSWER)
    });
    steps.note("browser_dialog answers it", answered);
    SupervisorDrill { steps: steps.done, frame_lacks_url }
}

fn watch<T>(driver: &mut Driver, found: impl Fn(&Value) -> Option<T>) -> Result<T, StepError> {
    let seen = driver.deadline.within(WAIT).retry(|| found(&driver.supervisor().ok()?));
    seen.ok_or_else(|| StepError::Failed("it never showed in the supervisor's snapshot".into()))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use async_tungstenite::tungstenite::{Message, accept};

    use super::*;

    /// An endpoint that agrees to everything and does nothing.
    fn endpoint_that_does_nothing() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("ws://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten().flat_map(accept) {
                while let Ok(Message::Text(text)) = socket.read() {
                    let id = serde_json::from_str::<Value>(&text).unwrap()["id"].take();
                    let result = json!({"browserContextId": "c", "targetId": "t", "sessionId": "s"});
                    socket.send(Message::text(json!({"id": id, "result": result}).to_string())).unwrap();
                }
            }
        });
        url
    }

    #[test]
    fn every_browser_step_fails_on_an_endpoint_that_only_pretends() {
        let deadline = Deadline::after(Duration::from_mins(1));
        let steps = browser_drill(
            &endpoint_that_does_nothing(),
            &Fixture::serve().unwrap(),
            Duration::from_secs(1),
            deadline,
        );
        let has_failed =
            |step: &DrillStep| matches!(step.result, Err(StepError::Failed(_) | StepError::TimedOut));
        assert_eq!(steps.iter().map(has_failed).collect::<Vec<_>>(), [true; 7]);
    }
}
