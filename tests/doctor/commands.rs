//! The command line, the terminal report, and the files that are generated from the code.

use std::fs;

use clap::CommandFactory;
use clap_mangen::roff::{Roff, bold, roman};
use hermes_browser::cli::args::Cli;
use hermes_browser::report::Code;
use hermes_browser::sys::files;

use crate::support::{Machine, Run, repository};

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_terminal_report_fits_one_screen_and_is_plain_in_a_pipe() {
    let mut machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    let (code, text, _) = machine.run(&["doctor", "--quick"]);
    assert_eq!(code, 1);
    assert!(
        text.contains(" ✗ 3 Browser       installed where Hermes does not look\n")
            && text.contains("\nNext\n"),
        "{text}"
    );
    assert!(
        text.lines()
            .filter(|line| !line.contains("hermes-browser edit"))
            .all(|line| line.chars().count() <= 80),
        "{text}"
    );
    assert!(!text.contains('\x1b') && !text.contains("helper.ready"));
    assert!(text.contains("[browser.unseen-by-hermes]"), "{text}");

    let (_, text, _) = machine.run(&["doctor", "--quick", "-v", "--color", "always"]);
    assert!(text.contains('\x1b') && text.contains("helper.ready"));
    assert!(machine.set("CLICOLOR_FORCE", 1).run(&["doctor", "--quick"]).1.contains('\x1b'));
    assert!(!machine.set("NO_COLOR", 1).run(&["doctor", "--quick"]).1.contains('\x1b'));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn no_arguments_run_the_doctor_in_the_width_of_the_terminal() {
    let mut machine = Machine::with_bad_override();
    let (code, text, _) = machine.set("COLUMNS", 48).run(&[]);
    assert!(code == 1 && text.contains("[browser.bad-override]"), "{text}");
    let is_prose = |line: &&str| !line.contains('/') && !line.contains("install -y");
    assert_eq!(text.lines().filter(is_prose).find(|line| line.chars().count() > 48), None);
    let page = machine.run(&["explain", "gateway.stale-b"]).1;
    assert!(
        page.starts_with("gateway.stale-browser-check:")
            && page.lines().all(|line| line.chars().count() <= 48),
        "{page}"
    );
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_platform_that_a_plugin_brings_is_no_typing_error() {
    assert_eq!(Machine::healthy().doctor(&["--quick", "--platform", "irc"]).code, 0);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn strict_fails_on_a_warning_and_the_json_ticket_is_anonymous() {
    let mut machine = Machine::healthy();
    machine.configure(serde_json::json!({"browser": {"dialog_policy": "auto_accept"}}));
    let ticket = machine.write("ticket.json", "old");
    let run = machine.doctor(&["--quick", "--strict", "--report", ticket.to_str().unwrap()]);
    assert_eq!((run.code, &run.report["verdict"]), (1, &"warn".into()));
    let saved = Run::checked(1, &fs::read(ticket).unwrap()).report;
    assert_eq!(saved["hermes"]["home"], "/home/USER_1/.hermes");
    assert_eq!(run.report["host"]["name"], hermes_browser::sys::os::host_name());
    assert!(saved["host"]["name"].as_str().unwrap().starts_with("HOST"));
    assert!(!saved.to_string().contains(machine.path("").parent().unwrap().join("hbt").to_str().unwrap()));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn wrong_usage_exits_2_with_a_reason() {
    let machine = Machine::healthy();
    let cases: [(&[&str], &str); 12] = [
        (&["doctor", "--quick", "--deep"], "cannot be used with"),
        (&["doctor", "--timeout", "NaN"], "from 1 to 3600"),
        (&["doctor", "--report", "ticket.txt"], ".md or .json"),
        (&["doctor", "--url", "example.com/?token=plum"], "http:// or https://"),
        (&["doctor", "-p", "../other"], "only letters"),
        (&["doctor", "--home", "/gone"], "is not a folder"),
        (&["--ignore", "host.rot"], "did you mean host.root?"),
        (&["--quick", "--platform", "telegarm"], "did you mean telegram?"),
        (&["--quick", "--session", "2026"], "it has none yet"),
        (&["--all", "--profile", "work"], "cannot be used with"),
        (&["explain", "gateway.stale"], "several codes start with"),
        (&["explain", "gateway.stale-browser-chek"], "did you mean gateway.stale-browser-check?"),
    ];
    for (args, reason) in cases {
        let (code, stdout, stderr) = machine.run(args);
        assert!(
            code == 2 && stdout.is_empty() && stderr.contains(reason) && !stderr.contains("plum"),
            "{args:?}: {stderr}"
        );
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn with_json_the_doctor_s_own_error_is_json() {
    let machine = Machine::healthy();
    let cases: [(&[&str], &str); 3] = [
        (&["--json", "--format", "line"], "cannot be used with"),
        (&["--format", "json", "--home", "/gone"], "is not a folder"),
        (&["page", "--json", "example.com/?token=plum"], "http:// or https://"),
    ];
    for (args, reason) in cases {
        let (code, stdout, stderr) = machine.run(args);
        let error: serde_json::Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!((code, error["exit_code"].as_u64()), (2, Some(2)));
        assert!(error["error"].as_str().unwrap().contains(reason) && stderr.contains(reason), "{stdout}");
        assert!(!stdout.contains("plum"), "{stdout}");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn explain_and_completions_need_no_hermes() {
    let machine = Machine::healthy();
    fs::remove_dir_all(machine.path("bin")).unwrap();
    assert_eq!(machine.run(&["explain"]).1.lines().count(), Code::ALL.len());
    assert!(machine.run(&["explain", "host.apparmor-userns"]).1.contains("Do not turn the restriction off"));
    assert!(machine.run(&["explain", "No usable sandbox"]).1.starts_with("launch.no-sandbox"));
    let help = machine.run(&["--help"]).1;
    assert!(
        ["Usage:", "\n  fix", "\n  explain", "Examples:", "schema"]
            .map(|part| help.find(part).unwrap())
            .is_sorted()
    );
    assert!(machine.run(&["completions", "bash"]).1.contains("--preflight"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_apparmor_profile_is_for_the_binary_behind_the_wrapper() {
    let mut machine = Machine::healthy();
    let binary = machine.path("my {builds}/chrome");
    fs::create_dir(binary.parent().unwrap()).unwrap();
    fs::set_permissions(binary.parent().unwrap(), std::os::unix::fs::PermissionsExt::from_mode(0o777))
        .unwrap();
    fs::copy("/bin/true", &binary).unwrap();
    let resources = machine.write("my {builds}/icudtl.dat", "");
    let wrapper = machine.script("wrapper", &format!("exec \"{}\" \"$@\"", binary.display()));
    let (code, profile, warning) =
        machine.set("AGENT_BROWSER_EXECUTABLE_PATH", wrapper.display()).run(&["apparmor-profile"]);

    assert_eq!(code, 0);
    assert!(
        profile.contains(&format!(
            "profile hermes-browser \"{}my \\{{builds\\}}/chrome\" flags=(unconfined)",
            machine.path("").display()
        )),
        "{profile}"
    );
    assert!(
        [
            "AGENT_BROWSER_ARGS=--disable-dev-shm-usage",
            "apparmor_parser -r",
            "apparmor_parser -R",
            "chrome-sandbox"
        ]
        .iter()
        .all(|part| profile.contains(part))
    );
    assert!(warning.contains("writable without root"));

    // Now the folder may be any of the user's, and so gets no copy that everyone can read.
    fs::remove_file(resources).unwrap();
    assert!(!machine.run(&["apparmor-profile"]).1.contains("chmod"));
}

fn catalog_manual() -> String {
    let mut page = Roff::new();
    page.control("TH", ["hermes-browser-findings", "7"]).control("SH", ["NAME"]);
    page.text([roman("hermes-browser-findings - the finding codes of hermes-browser doctor")])
        .control("SH", ["FINDINGS"]);
    for code in Code::ALL {
        page.control("SS", [code.name()]).text([bold(&code.page().title)]);
        for paragraph in code.page().body.replace("\n- ", "\n\n- ").split("\n\n") {
            let line = paragraph.replace("\n  ", " ").replace('\n', " ");
            let spans = line
                .split('`')
                .enumerate()
                .map(|(at, span)| if at % 2 == 0 { roman(span) } else { bold(span) });
            page.control("PP", []).text(spans.collect::<Vec<_>>());
        }
        code.page()
            .remedy()
            .iter()
            .for_each(|remedy| _ = page.control("PP", []).text([bold("Remedy: "), roman(&remedy.summary)]));
    }
    page.render()
}

/// `UPDATE=1 scripts/test generated` rewrites them.
#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn generated_files_are_current() {
    let manuals = tempfile::tempdir().unwrap();
    clap_mangen::generate_to(Cli::command(), manuals.path()).unwrap();
    let read = |entry: fs::DirEntry| {
        (format!("man/{}", entry.file_name().display()), fs::read_to_string(entry.path()).unwrap())
    };
    let mut generated: Vec<_> = fs::read_dir(manuals.path()).unwrap().flatten().map(read).collect();
    generated.push(("man/hermes-browser-findings.7".into(), catalog_manual()));
    let pages = generated.len();
    generated.push(("docs/report.schema.json".into(), Machine::healthy().run(&["schema"]).1));

    for (path, text) in generated {
        if std::env::var_os("UPDATE").is_some() {
            fs::write(repository(&path), &text).unwrap();
        }
        assert!(
            fs::read_to_string(repository(&path)).is_ok_and(|committed| committed == text),
            "{path} is out of date"
        );
    }
    assert_eq!(fs::read_dir(repository("man")).unwrap().count(), pages);
}

#[test]
fn the_wheel_has_every_man_page() {
    let sections = files::entries(repository("packaging/wheel/data/share/man"));
    let links: Vec<_> = sections.iter().flat_map(files::entries).collect();
    assert!(
        links.iter().all(|link| link
            .parent()
            .unwrap()
            .ends_with(format!("man{}", link.extension().unwrap().display())))
    );
    let mut pages: Vec<_> = links.iter().map(|link| files::real(link)).collect();
    pages.sort();
    assert_eq!(pages, files::entries(files::real(&repository("man"))));
}
