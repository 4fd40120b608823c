//! The abilities that `--deep` tries as the bot would meet them, beyond the workflow on a plain page.

use super::drills::not_finished;
use crate::diagnose::context::Context;
use crate::diagnose::{advice, calls};
use crate::facts::{Ability, Drills, Setting, Setup, StepError, Survivors, Vision};
use crate::report::{Code, Evidence, Finding, Outcome, Scope, Step};

pub(super) fn judge(context: Context<'_>, drills: &Drills) -> Vec<Finding> {
    let mut findings: Vec<_> = vision(context).into_iter().collect();
    findings.extend(drills.far_click.as_ref().map(|result| far_click(context, drills, result)));
    findings.extend(drills.dialog.as_ref().map(|result| dialog(context, result)));
    findings.extend(drills.turns.as_ref().map(|result| turns(context, drills, result)));
    findings
}

/// A finding with a step is shown in every report, whatever its status.
fn with_step(finding: Finding, name: &str, outcome: Outcome, detail: Option<String>) -> Finding {
    Finding { steps: vec![Step { name: name.to_owned(), outcome, detail }], ..finding }
}

fn not_tried(code: Code, summary: String) -> Finding {
    with_step(code.info(summary), "not tried", Outcome::Unsupported, None)
}

fn vision(context: Context<'_>) -> Option<Finding> {
    let (setup, code) = (context.setup, Code::LaunchVision);
    let Vision { provider, model, is_main_model, answer } = match setup.vision.as_ref()? {
        Ok(vision) => vision,
        Err(error) if error.timed_out() => return Some(not_finished(context, code, "test of vision")),
        Err(error) => {
            return Some(not_tried(
                code,
                format!("Could not tell which model would see a screenshot: {error}."),
            ));
        }
    };
    // `browser_exec` hands a picture only to the chat's own model. Any other needs the vision toolset.
    let has_toolset =
        || setup.platforms().any(|(_, platform)| platform.toolsets.iter().any(|name| name == "vision"));
    let is_offered = !setup.route.exec_mode || *is_main_model || has_toolset();
    let (Some(model), true) = (model, is_offered) else {
        return Some(not_tried(
            code,
            "No model is offered a screenshot, so the bot works from the page's text alone.".into(),
        ));
    };

    let who = format!("{model} ({provider})");
    let failures = calls::standing_failures(context.facts.history(&setup.home));
    Some(match answer {
        Some(Ok(())) => with_step(
            code.pass(format!("The model {who} took a picture and answered.")),
            "a model sees a picture",
            Outcome::Passed,
            None,
        ),
        Some(Err(error)) => {
            let finding = code
                .warn(format!("The vision model {who} could not be shown a picture."))
                .brief("vision fails");
            advice::with_vision_settings(finding.evidence("the model", error), setup)
        }
        None if failures.iter().any(|call| call.ability == Ability::See) => not_tried(
            code,
            format!(
                "The model {who} would be asked to see a screenshot. The bot's last try failed. It was not tried now, which needs --allow-paid."
            ),
        ),
        None => not_tried(
            code,
            format!(
                "The model {who} would be asked to see a screenshot. It was not tried, which needs --allow-paid."
            ),
        ),
    })
}

fn far_click(context: Context<'_>, drills: &Drills, result: &Result<(), StepError>) -> Finding {
    let (setup, code, name) = (context.setup, Code::LaunchFarClick, "click below the fold");
    let clicks_at_all = drills.workflow.iter().any(|step| step.is_click() && step.result.is_ok());
    match result {
        Ok(()) => with_step(code.pass("A click on a button far down the page works."), name, Outcome::Passed, None),
        Err(StepError::Failed(error)) if clicks_at_all && setup.route.needs_helper() => code
            .warn("A click on a button below the fold does nothing, because the helper does not scroll to it first.")
            .brief("misses a click below the fold")
            .evidence("browser_click", format!("on a button 3000 pixels down: {error}"))
            .with_evidence(setup.helper.chosen.as_ref().map(|helper| Evidence::new("helper", helper.command().join(" ")))),
        Err(StepError::NotFinished) => not_finished(context, code, name),
        Err(error) => not_tried(code, format!("A click below the fold could not be judged: {error}.")),
    }
}

fn dialog(context: Context<'_>, result: &Result<(), StepError>) -> Finding {
    let (setup, code) = (context.setup, Code::LaunchBotDialog);
    match result {
        Ok(()) => with_step(
            code.pass("The bot gets past a dialog."),
            "answer a confirm dialog",
            Outcome::Passed,
            None,
        ),
        Err(StepError::NotFinished) => not_finished(context, code, "test of a dialog"),
        Err(StepError::Unsupported(why)) => not_tried(code, format!("A dialog was not tried: {why}.")),
        Err(error) => {
            let finding = code.warn("The bot hangs on a page that asks for a confirmation in a dialog.");
            advice::with_dialog_remedy(
                finding.brief("hangs on a dialog").evidence(setup.route.tool(), error),
                context,
            )
        }
    }
}

fn turns(context: Context<'_>, drills: &Drills, result: &Result<Survivors, StepError>) -> Finding {
    let (setup, code) = (context.setup, Code::LaunchBetweenMessages);
    let kept = match result {
        Ok(kept) => kept,
        Err(StepError::NotFinished) => return not_finished(context, code, "test of the next message"),
        Err(error) => {
            return not_tried(code, format!("Could not try what survives to the next message: {error}."));
        }
    };
    let step = |what: &str, survives: fn(&Survivors) -> bool| {
        if survives(kept) {
            return Step { name: format!("{what} survives"), outcome: Outcome::Passed, detail: None };
        }
        let keepers = drills.turns_with.iter().filter(|(_, kept)| survives(kept));
        let keepers: Vec<_> = keepers.map(|(setting, _)| *setting).collect();
        let cure = if keepers.is_empty() {
            "no setting that was tested keeps it".to_owned()
        } else {
            format!("{} keeps it (tested)", keepers.join(" or "))
        };
        Step {
            name: format!("{what} is lost after each message"),
            outcome: Outcome::Failed,
            detail: Some(cure),
        }
    };
    let steps = vec![step("the page", |kept| kept.page), step("a login", |kept| kept.login)];
    if kept.page && kept.login {
        return Finding { steps, ..code.pass("The page and a login survive to the next message.") };
    }
    let (summary, remedy) = ("Hermes closes its browser after each message", advice::HOW_TO_KEEP_A_LOGIN);
    let finding = match meant_to_keep(setup, *kept) {
        Some(setting) => code
            .warn(format!("{summary}, and {} does not keep the page and the login.", setting.name))
            .brief("loses its page between messages")
            .settings([&setting])
            .remedy(Scope::Config, remedy),
        None => code.info(format!("{summary}. {remedy}")),
    };
    Finding { steps, ..finding }
}

/// A setting which shows that the user wants what was lost. Without one, the loss is only Hermes's default.
fn meant_to_keep(setup: &Setup, kept: Survivors) -> Option<Setting> {
    const USUAL_TIMEOUT: u64 = 120;
    let is_long = |setting: &Setting| setting.value.parse().is_ok_and(|seconds: u64| seconds > USUAL_TIMEOUT);
    let profile = if kept.login { None } else { setup.browser_profile() };
    profile.or_else(|| setup.settings.browser("inactivity_timeout").filter(is_long))
}
