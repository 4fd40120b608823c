//! How findings add up, and the commands that they advise.

use std::time::Duration;

use super::healthy;
use super::machine::failure;
use crate::diagnose::judge;
use crate::facts::{
    Account, BridgeError, Drills, Facts, Generation, Platform, ProgramFault, ServiceManager, StepError, step,
};
use crate::remedy::planner::Advice;
use crate::report::{Basis, Code, LinkId, Status, Verdict};

fn changed(change: impl FnOnce(&mut Facts)) -> Facts {
    let mut facts = healthy();
    change(&mut facts);
    facts
}

fn commands(facts: &Facts) -> Vec<String> {
    judge(facts).next_steps.into_iter().flat_map(|remedy| remedy.commands).collect()
}

#[test]
fn exit_codes_follow_the_contract() {
    let codes = |facts: Facts| [false, true].map(|strict| judge(&facts).exit_code(strict));
    assert_eq!(codes(healthy()), [0, 0]);
    assert_eq!(codes(changed(|f| f.unsandboxed().system.is_root = true)), [0, 1]);
    assert_eq!(codes(changed(|f| _ = f.no_browser())), [1, 1]);
    assert_eq!(codes(changed(|f| f.npx_says("ENOTCACHED"))), [3, 1]);
    assert_eq!(codes(changed(|f| f.conversations = Err("locked".into()))), [0, 1]);
}

#[test]
fn a_fault_blocks_what_depends_on_it() {
    let report = judge(&changed(|f| _ = f.gateway().no_browser()));
    let statuses: Vec<_> = report.links.iter().map(|link| link.status.word()).collect();
    assert_eq!(statuses, ["pass", "pass", "fail", "blocked", "blocked", "skip"]);
}

#[test]
fn a_fault_that_the_launch_reveals_belongs_to_its_cause() {
    let facts = changed(|f| {
        f.page_load().loaded =
            Err(StepError::Failed("error while loading shared libraries: libgbm.so.1: gone".into()));
    });
    assert_eq!(judge(&facts).first_broken, Some(LinkId::Browser));
    assert_eq!(commands(&facts), ["sudo apt-get install --reinstall libgbm1"]);
}

#[test]
fn a_loaded_page_overrules_a_bad_look() {
    let facts = changed(|f| {
        f.setup.browser.launched.as_mut().unwrap().fault = Some(ProgramFault::WrongCpu("x86".into()))
    });
    assert_eq!(judge(&facts).verdict, Verdict::Warn);
}

#[test]
fn a_route_that_hermes_could_not_name_is_taken_from_the_settings() {
    let facts = changed(|f| {
        f.answers().errors.insert("cdp_url".into(), "TypeError".into());
        f.config("browser: {cdp_url: 'http://127.0.0.1:9222'}");
    });
    let route = facts.finding(Code::BackendRoute).unwrap();
    assert!(route.summary.starts_with("The route is CDP endpoint") && route.basis == Basis::Inferred);
}

#[test]
fn a_guess_about_a_hermes_that_could_not_be_asked_is_no_failure() {
    let facts = changed(|f| {
        f.no_browser();
        f.setup.answers = Err(BridgeError::ForeignCode(1000));
    });
    assert_eq!(judge(&facts).exit_code(false), 3);
}

#[test]
fn a_short_wait_is_no_proof_of_a_hang() {
    let status = |seconds| {
        let facts = changed(|f| {
            (f.page_load().loaded, f.page_load().elapsed) =
                (Err(StepError::TimedOut), Duration::from_secs(seconds));
        });
        facts.finding(Code::LaunchTimedOut).unwrap().status
    };
    assert_eq!([status(3), status(20)], [Status::Unknown, Status::Fail]);
}

#[test]
fn a_drill_that_ran_out_of_time_is_unknown() {
    let verdict = |cut_short| {
        let workflow = vec![step("back", Err(failure()))];
        judge(&changed(|f| {
            (f.options.deep, f.page_load().drills) =
                (true, Drills { workflow, cut_short, ..Drills::default() });
        }))
        .verdict
    };
    assert_eq!([verdict(false), verdict(true)], [Verdict::Fail, Verdict::Unknown]);
}

#[test]
fn a_toolset_that_is_off_fails_only_where_it_is_needed() {
    let status = |more: fn(&mut Facts)| {
        let mut facts = changed(more);
        facts.setup.tools.as_mut().unwrap().platforms.insert("irc".into(), Platform::default());
        facts.finding(Code::BackendToolsetOff).unwrap().status
    };
    assert_eq!(status(|_| ()), Status::Info);
    assert_eq!(status(|f| _ = f.gateway()), Status::Fail);
    assert_eq!(status(|f| f.options.platform = Some("irc".into())), Status::Fail);
}

#[test]
fn a_broken_server_is_a_warning_only_while_another_route_works() {
    let mut facts = changed(|f| f.check().handshake = Some(Err(failure())));
    assert_eq!(judge(&facts).verdict, Verdict::Fail);
    facts.platforms(|platform| (platform.on, platform.tools) = (true, vec!["browser_navigate".into()]));
    assert_eq!(judge(&facts).verdict, Verdict::Warn);

    // The terminal's route is no help to the one platform that the gateway serves.
    let irc = Platform { toolsets: vec!["pages".into()], ..Platform::default() };
    facts.gateway().setup.tools.as_mut().unwrap().platforms.insert("irc".into(), irc);
    assert_eq!(judge(&facts).verdict, Verdict::Fail);
}

#[test]
fn advice_about_the_sandbox_keeps_the_user_s_switches() {
    let facts = changed(|f| _ = f.files("", "AGENT_BROWSER_ARGS=--lang=de --no-sandbox"));
    let planner = Advice::new(&facts.target, &facts.system, &facts.setup);
    assert!(planner.drop_sandbox().contains("'AGENT_BROWSER_ARGS=--lang=de,--no-sandbox'"));
    assert!(planner.keep_sandbox().contains("'AGENT_BROWSER_ARGS=--lang=de,--disable-dev-shm-usage'"));
}

#[test]
fn remedies_fit_the_generation() {
    let advised = |generation| {
        commands(&changed(|f| {
            f.answers().generation = generation;
            f.no_browser();
        }))
    };
    assert_eq!(advised(Generation::Classic), ["sudo apt-get install chromium"]);
    assert_eq!(advised(Generation::Pm), ["hermes pm install chromium"]);
}

#[test]
fn the_restart_fits_the_profile_the_user_and_the_service() {
    let restart = |change: fn(&mut Facts)| {
        commands(&changed(|f| {
            f.options.preflight = true;
            change(f);
        }))
    };
    assert_eq!(
        restart(|f| f.target.home = home::resolve(&f.target.env, Some("work"))),
        ["hermes -p work gateway restart"]
    );
    assert_eq!(
        restart(|f| f.service().manager = ServiceManager::SystemdSystem),
        ["sudo systemctl restart hermes-gateway.service"]
    );
    assert_eq!(
        restart(|f| f.target.caller = Account::default()),
        ["runuser -u ada -- env HERMES_HOME=/home/ada/.hermes /usr/bin/hermes gateway restart"]
    );
    // One gateway serves this profile among others.
    assert_eq!(
        restart(|f| f.gateway().target.home = home::resolve(&healthy().target.env, Some("work"))),
        ["hermes -p default gateway restart"]
    );
}
