//! `hermes-browser login` on a machine with no screen.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use crate::support::http::{Server, get};
use crate::support::{Machine, eventually};

/// A site whose login page sets `cookie` while a person is at the keyboard.
struct Site {
    server: Server,
    is_typing: Arc<AtomicBool>,
}

impl Site {
    fn start(cookie: &'static str) -> Self {
        let is_typing = Arc::new(AtomicBool::new(false));
        let typing = Arc::clone(&is_typing);
        let server = Server::start(move |request| match request.line.as_str() {
            "GET /account" if request.headers.contains("sid=1") => (200, "<h1>Your orders: 42</h1>".into()),
            "GET /typed" => (200, typing.load(Ordering::SeqCst).to_string()),
            _ => (
                200,
                format!(
                    "<form><input name=user><input type=password></form><script>setInterval(async () => {{ \
                     if (await (await fetch('/typed')).json()) {{ document.cookie = '{cookie}'; fetch('/done') }} }}, 500)</script>"
                ),
            ),
        });
        Self { server, is_typing }
    }

    fn url(&self) -> String {
        format!("{}/account", self.server.url)
    }

    /// Runs `command` as a person would. Returns its exit code and its last words.
    fn log_in(&self, machine: &Machine, command: &str) -> (i32, String) {
        let words: Vec<_> = command.split(' ').skip(1).chain(["--yes", "--timeout", "180"]).collect();
        let mut login =
            machine.hermes_browser(&words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(login.stdout.take().unwrap());
        let mut directions = String::new();
        while !directions.contains("press Enter") {
            assert!(output.read_line(&mut directions).unwrap() > 0, "{directions}");
        }
        let link = directions.split_whitespace().find(|word| word.starts_with("http://localhost:")).unwrap();
        let link = link.replacen("localhost", "127.0.0.1", 1);
        assert!(
            directions.contains("ssh -N -L ") && get(&link).unwrap().contains("DevTools"),
            "{directions}"
        );

        self.is_typing.store(true, Ordering::SeqCst);
        eventually("the login", || self.server.lines().contains(&"GET /done".to_owned()).then_some(()));
        self.is_typing.store(false, Ordering::SeqCst);
        login.stdin.take().unwrap().write_all(b"\n").unwrap();
        let mut rest = String::new();
        output.read_to_string(&mut rest).unwrap();
        let code = login.wait().unwrap().code().unwrap();
        assert!(get(&link).is_none() && machine.processes().is_empty());
        (code, rest.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_command_for_a_login_page_logs_the_bot_in_and_can_be_undone() {
    for machine in [Machine::healthy(), Machine::healthy_launcher()] {
        let site = Site::start("sid=1; max-age=600");
        let settings = || (machine.read(".hermes/config.yaml"), fs::read(machine.path(".hermes/.env")).ok());
        let before = settings();
        let page: Value = serde_json::from_str(&machine.run(&["page", "--json", &site.url()]).1).unwrap();
        let finding = &page["findings"][0];
        assert_eq!(finding["code"], "launch.url-login");

        let (code, said) = site.log_in(&machine, finding["remedy"]["commands"][0].as_str().unwrap());
        assert!(code == 0 && said.contains("The bot is logged in"), "{said}");
        assert_eq!(machine.run(&["page", "--logins", "--find", "orders: 42", &site.url()]).0, 0);
        assert_eq!(machine.run(&["fix", "--undo"]).0, 0);
        assert_eq!(settings(), before);
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_login_that_dies_with_the_browser_changes_no_setting() {
    let (machine, site) = (Machine::healthy(), Site::start("sid=1"));
    let (code, said) = site.log_in(&machine, &format!("hermes-browser login {}", site.url()));
    assert!(code == 1 && said.contains("session cookie") && said.contains("cdp_url"), "{said}");
    assert!(!machine.path(".hermes/.env").exists());
}
