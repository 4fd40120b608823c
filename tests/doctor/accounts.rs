//! Root examines and fixes another user's Hermes as that user.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use serde_json::json;

use crate::support::{Background, Machine, Run, chromium};

const OWNER: u32 = 10_000;

/// Runs the doctor as root. The tools may be in root's own folders, so the owner keeps the right to read.
fn as_root(machine: &Machine, args: &[&str]) -> Command {
    let mut command = machine.command("/usr/bin/setpriv");
    command.args(["--securebits=+no_setuid_fixup", "--bounding-set=-all,+setuid,+setgid,+dac_read_search"]);
    command.args(["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]);
    command.arg("hermes-browser").args(args).args(["--timeout", "180"]);
    command
}

/// The same where the only accounts and processes are the test's, with the machine's `passwd`.
fn with_own_accounts(machine: &Machine, args: &[&str]) -> Output {
    let doctor = as_root(machine, args);
    let mut command = machine.command("/usr/bin/unshare");
    command.env_remove("HERMES_HOME").args(["--mount", "--pid", "--fork", "--mount-proc", "/bin/sh", "-ec"]);
    command
        .args(["/bin/mount --bind passwd /etc/passwd; exec \"$@\"", "-"])
        .arg(doctor.get_program())
        .args(doctor.get_args());
    command.output().unwrap()
}

/// A machine whose files belong to [`OWNER`], seen from root's own login.
fn someone_elses(machine: Machine) -> Machine {
    given_to(OWNER, machine)
}

fn given_to(uid: u32, mut machine: Machine) -> Machine {
    let mut chown = machine.command("/bin/chown");
    assert!(chown.args(["-Rh", &format!("{uid}:{uid}")]).arg(machine.path("")).status().unwrap().success());
    machine.set("HERMES_HOME", machine.path(".hermes").display()).set("HOME", "/nonexistent");
    machine
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn the_owner_s_programs_run_as_the_owner() {
    let mut machine = Machine::healthy();
    machine.fake_browser("echo \"I am uid $(id -u)\" >&2; exit 1");
    let run = Run::of(&mut as_root(&someone_elses(machine), &["doctor", "--json"]));
    run.expect("info", "host.account");
    assert!(run.fails("launch.failed").to_string().contains(&format!("I am uid {OWNER}")));
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_fix_and_its_backup_belong_to_the_owner() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"agent": {"disabled_toolsets": ["browser"]}}));
    let machine = someone_elses(machine);
    let output = as_root(&machine, &["fix", "--quick", "--yes", "--unsafe"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for file in [".hermes/config.yaml", ".hermes/backups/hermes-browser/last-fix.json"] {
        assert_eq!(machine.path(file).metadata().unwrap().uid(), OWNER);
    }
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_home_that_root_has_taken_over_is_named() {
    let machine = someone_elses(Machine::healthy());
    let log = machine.write(".hermes/logs/agent.log", "");
    let find = || {
        let run = Run::of(&mut as_root(&machine, &["doctor", "--json", "--quick"]));
        run.findings().find(|finding| finding["code"] == "backend.home-unwritable").cloned()
    };
    let finding = find().unwrap();
    assert!(finding["summary"].as_str().unwrap().contains("belongs to root"));
    let (of_colleague, of_root) =
        (machine.write(".hermes/logs/colleague", ""), machine.write("root/secret", ""));
    chown(&of_colleague, Some(OWNER + 1), None).unwrap();
    fs::hard_link(&of_root, machine.path(".hermes/logs/hard")).unwrap();
    machine.link(".hermes/logs/soft", machine.path("root"));

    machine.apply(&finding);
    assert_eq!(find(), None);
    let owners =
        [log, of_colleague, of_root, machine.path("root")].map(|path| path.metadata().unwrap().uid());
    assert_eq!(owners, [OWNER, OWNER + 1, 0, 0]);
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_folder_of_root_is_not_taken_because_a_link_or_a_setting_names_it() {
    let machine = Machine::healthy();
    machine.write(".hermes/.env", "AGENT_BROWSER_PROFILE=/etc\n");
    machine.link(".hermes/sessions", "/usr/share");
    let machine = someone_elses(machine);
    let run = Run::of(&mut as_root(&machine, &["doctor", "--json", "--quick"]));
    assert_eq!(run.expect("warn", "backend.home-unwritable")["remedy"]["commands"], json!([]));
    let remedy = &run.fails("launch.path-unusable")["remedy"];
    assert_eq!(remedy["actions"][0]["kind"], "set-variable", "{remedy:#}");
    assert!(!run.report.to_string().contains("chown"));
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn only_the_leftovers_of_this_hermes_are_ended() {
    // Leftovers are looked for among all processes of a user, so this one is no other test's.
    let uid = OWNER + 2;
    let machine = Machine::healthy();
    let daemon = machine.path("old/agent-browser");
    let sockets = machine.write("old/agent-browser-h_1/h_1.pid", "").parent().unwrap().to_owned();
    fs::copy("/bin/cat", &daemon).unwrap();
    fs::File::open(&sockets).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    let machine = given_to(uid, machine);
    let [mut own, mut other] = [".hermes", "other-hermes"].map(|home| {
        let mut command = machine.command(&daemon);
        command.env("HERMES_HOME", machine.path(home)).env("AGENT_BROWSER_SOCKET_DIR", &sockets);
        command.env("AGENT_BROWSER_DAEMON", "1").uid(uid).gid(uid).stdin(Stdio::piped());
        Background(command.spawn().unwrap())
    });
    let run = Run::of(&mut as_root(&machine, &["doctor", "--json", "--quick"]));
    let finding = run.expect("warn", "gateway.leftovers");
    assert_eq!(finding["remedy"]["actions"][0]["pids"], json!([own.0.id()]));
    machine.apply(finding);
    assert!(!own.0.wait().unwrap().success() && other.0.try_wait().unwrap().is_none());
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn for_the_hermes_of_another_user_the_advice_is_sudo() {
    let mut machine = someone_elses(Machine::with_bad_override());
    machine.env.remove("HERMES_HOME");
    let mut command = machine.command("/usr/bin/setpriv");
    command.args([format!("--reuid={}", OWNER + 1), "--securebits=+no_setuid_fixup".into()]);
    command.args(["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]);
    let run = Run::of(command.args(["hermes-browser", "doctor", "--json", "--quick", "--home", ".hermes"]));
    run.expect("unknown", "backend.home-unwritable");
    let step = &run.report["next_steps"][0];
    assert_eq!((run.code, &step["actions"][0]["kind"]), (3, &json!("inspect")), "{step:#}");
    assert!(!run.report.to_string().contains("chown"));
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn root_checks_each_user_s_hermes_with_that_user_s_rights() {
    let machine = someone_elses(Machine::healthy());
    // This user points at a folder that is root's, to have the plugins in it run as root.
    let (lure, other) = (machine.write("lure/config.yaml", "").parent().unwrap().to_owned(), OWNER + 1);
    machine.link("other/.hermes", &lure);
    std::os::unix::fs::chown(machine.path("other"), Some(other), None).unwrap();
    let users = [("ada", OWNER, machine.path("")), ("bob", other, machine.path("other"))];
    let users = users.map(|(name, uid, home)| format!("{name}:x:{uid}:{uid}::{}:/bin/sh\n", home.display()));
    machine.write("passwd", users.concat());

    let output = with_own_accounts(&machine, &["--all", "--quick", "--format=line"]);
    let lines = String::from_utf8_lossy(&output.stdout);
    let has = |user: &str, text: &str| {
        lines.lines().any(|line| line.contains(&format!(" {user}@")) && line.contains(text))
    };
    assert!(has("ada", "Nothing is wrong") && has("bob", "[backend.home-unwritable]"), "{output:?}");
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn root_plans_each_user_s_fix_as_that_user() {
    let mut machine = Machine::healthy();
    machine.configure(json!({"agent": {"disabled_toolsets": ["browser"]}}));
    let machine = someone_elses(machine);
    machine.write("passwd", format!("ada:x:{OWNER}:{OWNER}::{}:/bin/sh\n", machine.path("").display()));
    // A real fix could reach a system service of whoever runs the tests.
    let output = with_own_accounts(&machine, &["fix", "--all", "--quick", "--dry-run", "--json"]);
    let is_ada_s_plan =
        |line: &str| line.contains(r#""user":"ada""#) && line.contains(r#""status":"left-out""#);
    assert!(String::from_utf8_lossy(&output.stdout).lines().any(is_ada_s_plan), "{output:?}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn under_sudo_the_ticket_goes_where_the_caller_can_write_and_is_the_caller_s() {
    let caller = OWNER + 1;
    let mut machine = someone_elses(Machine::healthy());
    let folder = machine.write("admin/.profile", "").parent().unwrap().to_owned();
    std::os::unix::fs::chown(&folder, Some(caller), None).unwrap();
    machine.set("SUDO_USER", caller).run(&["--quick", "--report", "admin/ticket.md"]);
    let ticket = folder.join("ticket.md").metadata().unwrap();
    assert_eq!((ticket.uid(), ticket.mode() & 0o777), (caller, 0o600));
    assert!(machine.read("admin/ticket.md").starts_with("# hermes-browser report"));
}

/// Runs the doctor while `folder` is another user's, as a root that may not pass over a file's mode.
fn kept_out_of(machine: &Machine, folder: &str, mode: u32) -> Run {
    let folder = machine.path(folder);
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
    chown(&folder, Some(OWNER), Some(OWNER)).unwrap();
    let mut command = machine.command("/usr/bin/setpriv");
    command.arg("--bounding-set=-dac_override,-dac_read_search");
    Run::of(command.args(["hermes-browser", "doctor", "--json", "--timeout", "180"]))
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_browser_in_a_closed_folder_is_not_called_missing() {
    let mut machine = Machine::healthy();
    let browser = machine.install_browser("closed/chromium-1/chrome");
    machine.set("AGENT_BROWSER_EXECUTABLE_PATH", browser.display());
    let run = kept_out_of(&machine, "closed/chromium-1", 0o700);
    machine.apply(run.fails("browser.unreadable"));
    assert_eq!(machine.path("closed/chromium-1").metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(machine.doctor(&["--quick"]).code, 0);
}

#[test]
#[ignore = "needs root, with the right to mount"]
fn a_folder_that_the_doctor_moves_must_be_writable_where_it_really_is() {
    for folder in [".config", ".hermes/cache/browser"] {
        let machine = Machine::with_launcher(&["--unseen", "--browser", &chromium()]);
        let run = kept_out_of(&machine, folder, 0o755);
        assert_eq!(run.fails("launch.path-unusable")["evidence"][0]["source"], json!(machine.path(folder)));
    }
}
