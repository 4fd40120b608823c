//! The workflow drill: what a model does with a page, each step checked by its effect.

use std::time::Duration;

use super::Steps;
use crate::facts::{DrillStep, StepError, ensure};
use crate::net::fixture::Fixture;
use crate::routes::driver::{Action, Driver};

/// How long a page gets to show an effect.
const SETTLE: Duration = Duration::from_secs(3);

/// Starts from the marker page, which is where going back should lead.
pub fn drill(driver: &mut Driver, fixture: &Fixture) -> Vec<DrillStep> {
    let marker = &fixture.marker;
    let sign = |what: &str| format!("{what}-{marker}");
    let shows = |text: String, sign: &str| ensure(text.contains(sign), "the expected text did not come back");
    let mut steps = Steps::until(driver.deadline);

    let opened = driver.open(&fixture.url("workflow"));
    steps.note("navigate", opened.and_then(|text| shows(text, &sign("workflow"))));

    let snapshot = driver.act(Action::Read);
    let reference = |label| reference(snapshot.as_deref().unwrap_or_default(), label).unwrap_or_default();
    let (button, field) = (reference("Reveal"), reference("Phrase"));
    let refs = ensure(
        driver.exec_mode || !(button.is_empty() || field.is_empty()),
        "the snapshot has no refs to act on",
    );
    let read = snapshot.and_then(|text| shows(text, &sign("workflow")));
    steps.note("snapshot", read.and(refs.clone()));

    let click = Action::Click { reference: &button, id: "reveal" };
    let name = if driver.exec_mode { DrillStep::CLICK_BY_POSITION } else { DrillStep::CLICK_BY_REF };
    steps.note(
        name,
        refs.clone()
            .and_then(|()| driver.act(click))
            .and_then(|_| appears(driver, |text| text.contains(&sign("clicked")))),
    );

    let typing = Action::Type { reference: &field, id: "phrase", text: "hello" };
    let typed = refs.and_then(|()| driver.act(typing));
    let shown = appears(driver, |text| text.contains(&sign("typed")));
    steps.note("type", typed.and(shown.clone()));
    steps.note("snapshot again and verify", shown);
    let scrolled =
        driver.act(Action::Scroll).and_then(|_| appears(driver, |text| text.contains(&sign("lazy"))));
    steps.note("scroll to lazy content", scrolled);

    steps.note("screenshot", driver.screenshot().map(drop));
    steps.note("console error", driver.act(Action::Console).and_then(|text| shows(text, &sign("console"))));
    if driver.exec_mode {
        let requests = driver.act(Action::Requests).and_then(|text| shows(text, &sign("missing")));
        steps.note("failed request", requests);
    }

    let is_first_page = |text: &str| text.contains(marker) && !text.contains(&sign("workflow"));
    steps.note("back", driver.act(Action::Back).and_then(|_| appears(driver, is_first_page)));
    steps.done
}

pub(super) fn appears(driver: &mut Driver, expected: impl Fn(&str) -> bool) -> Result<(), StepError> {
    let outcome = driver.deadline.within(SETTLE).retry(|| match driver.act(Action::Read) {
        Ok(text) => expected(&text).then_some(Ok(())),
        Err(error) => Some(Err(error)),
    });
    outcome.unwrap_or_else(|| Err(StepError::Failed("the page did not change as expected".into())))
}

/// The ref on the snapshot line that names `label`: `[ref=e2]`, or Camofox's `[e2]`.
pub(super) fn reference(snapshot: &str, label: &str) -> Option<String> {
    let words = snapshot
        .lines()
        .filter(|line| line.contains(label))
        .flat_map(|line| line.split(['[', ']', '=', ' ', ',']));
    let is_ref = |word: &&str| word.strip_prefix('e').is_some_and(|number| number.parse::<u32>().is_ok());
    words.into_iter().find(is_ref).map(|word| format!("@{word}"))
}
