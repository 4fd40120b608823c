//! Files and programs in states that nobody intends. Each gets a finding or a message, never a panic.

use std::fs::{self, File};
use std::process::Stdio;

use nix::sys::stat::Mode;

use crate::support::Machine;

const CONFIG: &str = ".hermes/config.yaml";

fn fifo(machine: &Machine, path: &str) {
    fs::remove_file(machine.write(path, "")).unwrap();
    nix::unistd::mkfifo(&machine.path(path), Mode::S_IRWXU).unwrap();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn what_is_not_a_file_is_not_read() {
    let arrangements: [fn(&Machine); 5] = [
        |machine| fifo(machine, CONFIG),
        |machine| fifo(machine, ".hermes/.env"),
        |machine| machine.link(CONFIG, "/dev/zero"),
        |machine| machine.link(CONFIG, "config.yaml"),
        |machine| fs::create_dir(machine.path(".hermes/.env")).unwrap(),
    ];
    for arrange in arrangements {
        let machine = Machine::healthy();
        arrange(&machine);
        machine.doctor(&["--quick"]).fails("backend.config-unreadable");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_file_that_cannot_be_read_is_a_finding() {
    let machine = Machine::healthy();
    // Even root gets an error from this one.
    machine.link(".hermes/.env", "/proc/self/mem");
    machine.doctor(&["--quick"]).fails("backend.config-unreadable");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_config_that_hermes_cannot_parse_is_named_and_not_quoted() {
    let utf16: Vec<u8> = "\u{feff}a: 1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&[u8], &str); 4] =
        [(b"a: 1\n\tkey: plum4417\n", ":2"), (&utf16, ":1"), (b"a: 1\nb: caf\xe9\n", ":2"), (b"- a\n", ":1")];
    for (bytes, line) in cases {
        let machine = Machine::healthy();
        machine.write(CONFIG, bytes);
        let run = machine.doctor(&["--quick"]);
        let finding = run.fails("backend.config-invalid");
        assert_eq!(
            (&finding["basis"], &finding["evidence"][0]["source"]),
            (&"observed".into(), &format!("config.yaml{line}").into())
        );
        assert!(!run.report.to_string().contains("plum"));
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_config_beyond_the_limits_is_unknown_and_is_not_given_to_hermes() {
    let laughs = (1..30).fold("a0: &a0 [x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1)
    });
    for text in
        [format!("# {}", "x".repeat(5 << 20)), format!("a: {}{}", "[".repeat(500), "]".repeat(500)), laughs]
    {
        let machine = Machine::healthy();
        machine.write(CONFIG, text);
        let run = machine.doctor(&[]);
        run.expect("unknown", "backend.config-unreadable");
        assert_eq!(run.code, 3);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn damaged_records_do_not_stop_the_run() {
    let machine = Machine::healthy();
    machine.write(".hermes/state.db", [&b"SQLite format 3\0"[..], &[0xa5; 9000]].concat());
    machine.write(".hermes/gateway.pid", b"\xff\0{");
    fifo(&machine, ".hermes/gateway_state.json");
    fifo(&machine, ".hermes/auth.json");
    let run = machine.doctor(&["--quick"]);
    run.expect("unknown", "conversation.unreadable");
    assert_eq!(run.code, 0);

    fifo(&machine, ".hermes/state.db");
    machine.doctor(&["--quick"]).expect("unknown", "conversation.unreadable");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_hermes_that_prints_without_end_is_cut_off() {
    let machine = Machine::healthy();
    let python = machine.script("endless/python", "yes '{}' & exec yes >&2");
    machine.script("bin/hermes", &format!("exec {}", python.display()));
    machine.doctor(&["--quick", "--timeout", "2"]).expect("unknown", "backend.hermes-unasked");
    assert_eq!(machine.processes(), []);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    let machine = Machine::healthy();
    let full = machine
        .hermes_browser(&["doctor", "--quick"])
        .stdout(File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert_eq!(full.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&full.stderr).contains("No space left on device"));

    let mut doctor = machine
        .hermes_browser(&["doctor", "--quick"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(doctor.stdout.take());
    let closed = doctor.wait_with_output().unwrap();
    assert_eq!((closed.status.code(), &closed.stderr[..]), (Some(0), &b""[..]));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_ticket_that_cannot_be_written_does_not_lose_the_report() {
    let output = Machine::healthy()
        .hermes_browser(&["doctor", "--quick", "--report", "/gone/ticket.md"])
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 Backend"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the report to /gone/ticket.md"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_ticket_never_replaces_a_pipe_or_a_link_to_a_stream() {
    let machine = Machine::healthy();
    fifo(&machine, "pipe.md");
    std::os::unix::fs::symlink("pipe.md", machine.path("link.md")).unwrap();
    // No descriptor has this number, so the link leads nowhere.
    std::os::unix::fs::symlink("/proc/self/fd/987", machine.path("stream.md")).unwrap();
    for name in ["pipe.md", "link.md", "stream.md"] {
        let kind = || fs::symlink_metadata(machine.path(name)).unwrap().file_type();
        let before = kind();
        let (code, _, error) = machine.run(&["--quick", "--report", name]);
        assert!(code == 2 && error.contains("name a regular file"), "{error}");
        assert_eq!(kind(), before);
    }
    let (_, text, _) = machine.run(&["--quick", "--report", "ticket.md"]);
    assert!(text.contains("The ticket was written to ticket.md."), "{text}");
}
