//! The command line, the terminal report, and the files that are generated from the code.

use std::fs;
use std::process::Output;

use clap::CommandFactory;
use clap_mangen::roff::{Roff, bold, roman};
use hermes_browser::cli::args::Cli;
use hermes_browser::report::Code;

use crate::support::{Machine, Run, repository};

fn run(machine: &Machine, args: &[&str]) -> (i32, String, String) {
    let Output { status, stdout, stderr } = machine.hermes_browser(args).output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn the_terminal_report_fits_one_screen_and_is_plain_in_a_pipe() {
    let mut machine = Machine::without_browser();
    machine.install_browser(".agent-browser/browsers/chrome-1/chrome");
    let (code, text, _) = run(&machine, &["doctor", "--quick"]);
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

    let (_, text, _) = run(&machine, &["doctor", "--quick", "-v", "--color", "always"]);
    assert!(text.contains('\x1b') && text.contains("helper.ready"));
    assert!(run(machine.set("CLICOLOR_FORCE", 1), &["doctor", "--quick"]).1.contains('\x1b'));
    assert!(!run(machine.set("NO_COLOR", 1), &["doctor", "--quick"]).1.contains('\x1b'));
}

#[test]
fn strict_fails_on_a_warning_and_the_json_ticket_is_anonymous() {
    let mut machine = Machine::healthy();
    machine.configure(serde_json::json!({"browser": {"dialog_policy": "auto_accept"}}));
    let ticket = machine.write("ticket.json", "old");
    let run = machine.doctor(&["--quick", "--strict", "--report", ticket.to_str().unwrap()]);
    assert_eq!((run.code, &run.report["verdict"]), (1, &"warn".into()));
    let saved = Run::checked(1, &fs::read(ticket).unwrap()).report;
    assert_eq!(saved["hermes"]["home"], "/home/USER_1/.hermes");
    assert!(!saved.to_string().contains(machine.path("").parent().unwrap().join("hbt").to_str().unwrap()));
}

#[test]
fn wrong_usage_exits_2_with_a_reason() {
    let machine = Machine::healthy();
    let cases: [(&[&str], &str); 7] = [
        (&["doctor", "--quick", "--deep"], "cannot be used with"),
        (&["doctor", "--timeout", "NaN"], "from 1 to 3600"),
        (&["doctor", "--report", "ticket.txt"], ".md or .json"),
        (&["doctor", "--url", "example.com/?token=plum"], "http:// or https://"),
        (&["doctor", "-p", "../other"], "only letters"),
        (&["doctor", "--home", "/gone"], "is not a folder"),
        (&["explain", "gateway.stale-browser-chek"], "did you mean gateway.stale-browser-check?"),
    ];
    for (args, reason) in cases {
        let (code, stdout, stderr) = run(&machine, args);
        assert!(
            code == 2 && stdout.is_empty() && stderr.contains(reason) && !stderr.contains("plum"),
            "{args:?}: {stderr}"
        );
    }
}

#[test]
fn explain_and_completions_need_no_hermes() {
    let machine = Machine::healthy();
    fs::remove_dir_all(machine.path("bin")).unwrap();
    assert_eq!(run(&machine, &["explain"]).1.lines().count(), Code::ALL.len());
    assert!(
        run(&machine, &["explain", "host.apparmor-userns"]).1.contains("Do not turn the restriction off")
    );
    assert!(run(&machine, &["completions", "bash"]).1.contains("--preflight"));
}

#[test]
fn the_apparmor_profile_is_for_the_binary_behind_the_wrapper() {
    let mut machine = Machine::healthy();
    let binary = machine.path("my {builds}/chrome");
    fs::create_dir(binary.parent().unwrap()).unwrap();
    fs::set_permissions(binary.parent().unwrap(), std::os::unix::fs::PermissionsExt::from_mode(0o777))
        .unwrap();
    fs::copy("/bin/true", &binary).unwrap();
    let wrapper = machine.script("wrapper", &format!("exec \"{}\" \"$@\"", binary.display()));
    let (code, profile, warning) =
        run(machine.set("AGENT_BROWSER_EXECUTABLE_PATH", wrapper.display()), &["apparmor-profile"]);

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
fn generated_files_are_current() {
    let manuals = tempfile::tempdir().unwrap();
    clap_mangen::generate_to(Cli::command(), manuals.path()).unwrap();
    let read = |entry: fs::DirEntry| {
        (format!("man/{}", entry.file_name().display()), fs::read_to_string(entry.path()).unwrap())
    };
    let mut generated: Vec<_> = fs::read_dir(manuals.path()).unwrap().flatten().map(read).collect();
    generated.push(("man/hermes-browser-findings.7".into(), catalog_manual()));
    let pages = generated.len();
    generated.push(("docs/report.schema.json".into(), run(&Machine::healthy(), &["schema"]).1));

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
