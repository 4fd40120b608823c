//! The results of `--deep`, kept apart: what the tools do, what the browser can do, what Hermes's
//! supervisor sees, and what the model is offered.

use crate::diagnose::Context;
use crate::diagnose::finding::list;
use crate::facts::{Backend, DrillStep, Drills, StepError};
use crate::report::{Code, Evidence, Finding, Outcome, Scope, Status, Step};

const CDP_TOOLS: [&str; 2] = ["browser_cdp", "browser_dialog"];

pub(super) fn judge(context: &Context<'_>, drills: &Drills) -> Vec<Finding> {
    let backend = &context.setup.route.backend;
    let out_of_reach = "the browser cannot reach the doctor's pages";
    let no_devtools = match backend {
        Backend::Camofox(_) => "Camofox has no CDP",
        _ => "the doctor has no DevTools connection of its own to this browser",
    };
    let unsupervised = match backend {
        Backend::Camofox(_) => no_devtools,
        Backend::Cdp(_) | Backend::Cloud(_) => {
            "it needs a browser that the doctor can share with Hermes and that reaches its pages"
        }
        _ if context.setup.route.exec_mode => "browser_exec handles dialogs in the model's own code",
        _ => "Hermes attaches no supervisor to a browser that it launches",
    };
    let supervised = drills.supervisor.as_ref().map_or(&[][..], |supervision| &supervision.steps);
    // Lightpanda has no dialogs and no processes; that is what it is, not a fault.
    let browser_failure = if *backend == Backend::Lightpanda { Status::Info } else { Status::Fail };
    let mut findings = vec![
        drill(Code::LaunchWorkflowDrill, "workflow drill", &drills.workflow, Status::Fail, out_of_reach),
        drill(
            Code::LaunchDialogDrill,
            "browser's dialog and frame drill",
            &drills.browser,
            browser_failure,
            no_devtools,
        ),
        drill(Code::LaunchSupervisorDrill, "supervisor's drill", supervised, Status::Warn, unsupervised),
        offered(context),
    ];
    for finding in findings.iter_mut().filter(|finding| drills.cut_short && finding.status > Status::Pass) {
        let unfinished = finding.code.unknown("The run's time ended during the drills.");
        let unfinished = unfinished
            .with_evidence(finding.evidence.clone())
            .remedy(Scope::Diagnosis, "Allow more time with --timeout.");
        *finding = Finding { steps: finding.steps.clone(), ..unfinished };
    }
    findings.extend(drills.supervisor.iter().filter(|supervision| supervision.frame_lacks_url).map(|_| {
        Code::LaunchHermesDefect
            .info(
                "Hermes's supervisor lists out-of-process frames without their address. \
                 That is a defect in Hermes, not in your config.",
            )
            .evidence("frame_tree", "url is empty for the frame with is_oopif")
    }));
    findings
}

pub(in crate::diagnose) fn unsupported(code: Code, name: &str, why: &str) -> Finding {
    let step = Step { name: name.to_owned(), outcome: Outcome::Unsupported, detail: Some(why.to_owned()) };
    Finding { steps: vec![step], ..code.info(format!("The {name} is unsupported on this backend: {why}.")) }
}

fn drill(code: Code, name: &str, steps: &[DrillStep], on_failure: Status, why_empty: &str) -> Finding {
    if steps.is_empty() {
        return unsupported(code, name, why_empty);
    }
    let steps: Vec<_> = steps.iter().map(reported).collect();
    let with = |outcome| steps.iter().filter(move |step| step.outcome == outcome);
    let failed: Vec<_> = with(Outcome::Failed).collect();
    let finding = if failed.is_empty() {
        code.pass(format!(
            "The {name} passed {} of {} steps, and failed none.",
            with(Outcome::Passed).count(),
            steps.len()
        ))
    } else {
        let evidence =
            failed.iter().map(|step| Evidence::new(&step.name, step.detail.as_deref().unwrap_or_default()));
        code.with(
            on_failure,
            format!("The {name} failed at: {}.", list(failed.iter().map(|step| &step.name))),
        )
        .brief(format!("the {name} failed"))
        .with_evidence(evidence)
    };
    Finding { steps, ..finding }
}

fn offered(context: &Context<'_>) -> Finding {
    let is_offered = |tool: &&str| {
        context.setup.platforms().any(|(_, platform)| platform.tools.iter().any(|offered| offered == tool))
    };
    let summary = match CDP_TOOLS.into_iter().filter(is_offered).collect::<Vec<_>>()[..] {
        [] => {
            "The model is offered neither browser_cdp nor browser_dialog; they come only with a CDP address."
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
        Err(StepError::Unsupported(_)) => Outcome::Unsupported,
        Err(_) => Outcome::Failed,
    };
    Step { name: step.name.to_owned(), outcome, detail: step.result.as_ref().err().map(ToString::to_string) }
}
