//! Abilities that depend on more than the browser: each is tried as this bot would meet it.

use std::time::Duration;

use super::in_time;
use super::workflow::{appears, reference};
use crate::facts::{StepError, Survivors, ensure};
use crate::net::fixture::Fixture;
use crate::routes::driver::{Action, Driver};

/// A call that is not back after this long waits for its time-out.
const PATIENCE: Duration = Duration::from_secs(8);

/// `None` for `browser_exec`, where the model's own code scrolls and aims.
pub fn far_click(driver: &mut Driver, fixture: &Fixture) -> Option<Result<(), StepError>> {
    if driver.exec_mode {
        return None;
    }
    let clicked = click_far_button(driver, fixture);
    Some(in_time(driver.deadline, clicked))
}

fn click_far_button(driver: &mut Driver, fixture: &Fixture) -> Result<(), StepError> {
    let button = find_button(driver, &fixture.url("far"))?;
    driver.act(Action::Click { reference: &button, id: "press" })?;
    appears(driver, |text| text.contains(&format!("pressed-{}", fixture.marker)))
}

/// Logs in, ends the turn as Hermes does, and looks for the page and then for the login.
pub fn turns(driver: &mut Driver, fixture: &Fixture) -> Result<Survivors, StepError> {
    let survivors = end_turn_after_login(driver, fixture);
    in_time(driver.deadline, survivors)
}

fn end_turn_after_login(driver: &mut Driver, fixture: &Fixture) -> Result<Survivors, StepError> {
    let shows = |text: String, what: &str| text.contains(&format!("{what}-{}", fixture.marker));
    ensure(shows(driver.open(&fixture.url("login"))?, "welcome"), "the test page did not come back")?;
    driver.end_turn()?;
    let page = driver.act(Action::Read).is_ok_and(|text| shows(text, "welcome"));
    let login = shows(driver.open(&fixture.url("account"))?, "member");
    Ok(Survivors { page, login })
}

/// Presses a button that asks for a confirmation. `browser_dialog` comes only with an attached browser.
pub fn dialog(driver: &mut Driver, fixture: &Fixture, is_attached: bool) -> Result<(), StepError> {
    let answered = answer_dialog(driver, fixture, is_attached);
    in_time(driver.deadline, answered)
}

fn answer_dialog(driver: &mut Driver, fixture: &Fixture, is_attached: bool) -> Result<(), StepError> {
    driver.use_supervised_tab();
    let unprepared = |error| StepError::Unsupported(format!("the test page did not open: {error}"));
    let button = find_button(driver, &fixture.url("confirm")).map_err(unprepared)?;

    let whole_run = driver.deadline;
    driver.deadline = whole_run.within(PATIENCE);
    let clicked = driver.act(Action::Click { reference: &button, id: "press" });
    driver.deadline = whole_run;
    if clicked == Err(StepError::TimedOut) {
        let seconds = PATIENCE.as_secs();
        return Err(StepError::Failed(format!(
            "the click that opened the dialog was not back after {seconds} s"
        )));
    }

    // Where a policy has answered already, there is nothing left to accept.
    driver.deadline = whole_run.within(PATIENCE * 2);
    let accepted =
        if driver.exec_mode || is_attached { driver.act(Action::AcceptDialog).map(drop) } else { Ok(()) };
    let answered = appears(driver, |text| text.contains(&format!("answered-{}", fixture.marker)));
    driver.deadline = whole_run;
    answered.map_err(|error| accepted.err().unwrap_or(error))
}

/// Opens the page, and returns the ref of its one button where the tools use refs.
fn find_button(driver: &mut Driver, url: &str) -> Result<String, StepError> {
    Ok(reference(&driver.open(url)?, "Press").unwrap_or_default())
}
