//! The results of `--deep`, kept apart: what the tools do, what the browser can do, what Hermes's
//! supervisor sees, and what the model is offered.

use crate::diagnose::context::Context;
use crate::diagnose::finding::list;
use crate::facts::{DrillStep, Drills, StepError};
use crate::report::{Code, Evidence, Finding, Outcome, Scope, Status, Step};

const CDP_TOOLS: [&str; 2] = ["browser_cdp", "browser_dialog"];

pub(super) fn judge(context: Context<'_>, drills: &Drills) -> Vec<Finding> {
    let (route, kind) = (&context.setup.route, context.setup.route.kind());
    let no_devtools = if kind.has_cdp {
        "the doctor has no DevTools connection of its own to this browser"
    } else {
        "it has no CDP"
    };
    let no_supervisor = if !kind.has_cdp {
        no_devtools
    } else if !kind.is_local() {
        "it needs a browser that the doctor can share with Hermes, and that reaches the doctor's pages"
    } else if route.exec_mode {
        "browser_exec handles dialogs in the model's own code"
    } else {
        "Hermes attaches no supervisor to a browser that it launches"
    };
    // Lightpanda has no dialogs and no processes by design.
    let browser_failure = if kind.has_dialogs { Status::Fail } else { Status::Info };
    let supervised = drills.supervisor.as_ref().map_or(&[][..], |drill| &drill.steps);
    let all = [
        (
            Code::LaunchWorkflowDrill,
            "workflow drill",
            &drills.workflow[..],
            Status::Fail,
            "the browser cannot reach the doctor's pages",
        ),
        (
            Code::LaunchDialogDrill,
            "browser's dialog and frame drill",
            &drills.browser,
            browser_failure,
            no_devtools,
        ),
        (Code::LaunchSupervisorDrill, "supervisor's drill", supervised, Status::Warn, no_supervisor),
    ];
    let results = all.map(|(code, name, steps, on_failure, why_empty)| match steps {
        [] => unsupported(code, name, why_empty),
        _ => drill(context, code, name, steps, on_failure),
    });
    let defect = drills.supervisor.iter().filter(|drill| drill.frame_lacks_url).map(|_| {
        Code::LaunchHermesDefect
            .info("Hermes's supervisor lists out-of-process frames without their address. That is a defect in Hermes, not in your config.")
            .evidence("frame_tree", "url is empty for the frame with is_oopif")
    });
    results.into_iter().chain([offered(context)]).chain(defect).collect()
}

pub fn unsupported(code: Code, name: &str, why: &str) -> Finding {
    let step = Step { name: name.to_owned(), outcome: Outcome::Unsupported, detail: Some(why.to_owned()) };
    Finding { steps: vec![step], ..code.info(format!("The {name} is unsupported on this backend: {why}.")) }
}

/// The doctor's own time ran out, which says nothing about the bot.
pub(super) fn not_finished(context: Context<'_>, code: Code, name: &str) -> Finding {
    let allowed = context.facts.options.timeout.as_secs();
    let enough = (allowed * 2).clamp(120, 3600);
    code.unknown(format!("The {name} was not finished, because the doctor's time ran out."))
        .brief("the drills were not finished")
        .evidence("--timeout", format!("allowed {allowed} s for the whole run"))
        .remedy(Scope::Diagnosis, format!("Run the doctor again with --timeout {enough}."))
}

fn drill(context: Context<'_>, code: Code, name: &str, steps: &[DrillStep], on_failure: Status) -> Finding {
    let is_finished = steps.iter().all(|step| step.result != Err(StepError::NotFinished));
    let steps: Vec<_> = steps.iter().map(reported).collect();
    let with = |outcome| steps.iter().filter(move |step| step.outcome == outcome);
    let (failed, passed) =
        (list(with(Outcome::Failed).map(|step| &step.name)), with(Outcome::Passed).count());
    let finding = if !failed.is_empty() {
        code.with(on_failure, format!("The {name} failed at: {failed}.")).brief(format!("the {name} failed"))
    } else if !is_finished {
        not_finished(context, code, name)
    } else if passed == 0 {
        code.info(format!("No step of the {name} could be tried."))
    } else {
        code.pass(format!("The {name} passed {passed} of {} steps, and failed none.", steps.len()))
    };
    let finding = finding.with_evidence(
        with(Outcome::Failed)
            .map(|step| Evidence::new(&step.name, step.detail.as_deref().unwrap_or_default())),
    );
    Finding { steps, ..finding }
}

fn offered(context: Context<'_>) -> Finding {
    let summary = match CDP_TOOLS.into_iter().filter(|tool| context.setup.offers(tool)).collect::<Vec<_>>()[..]
    {
        [] => {
            "The model is offered neither browser_cdp nor browser_dialog. They come only with a CDP address."
                .to_owned()
        }
        ref tools => format!("The model is offered {}.", tools.join(" and ")),
    };
    let policy = ["dialog_policy", "dialog_timeout_s"].map(|key| context.setup.settings.browser(key));
    let default =
        policy[0].is_none().then(|| Evidence::new("default", "browser.dialog_policy: must_respond"));
    Code::LaunchCdpTools.info(summary).with_evidence(default).settings(policy.iter().flatten())
}

fn reported(step: &DrillStep) -> Step {
    let outcome = match &step.result {
        Ok(()) => Outcome::Passed,
        Err(StepError::Unsupported(_) | StepError::NotFinished) => Outcome::Unsupported,
        Err(_) => Outcome::Failed,
    };
    Step { name: step.name.to_owned(), outcome, detail: step.result.as_ref().err().map(ToString::to_string) }
}
