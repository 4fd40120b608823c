use std::path::Path;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::diagnose::judge;
use crate::diagnose::tests::healthy;
use crate::facts::{StepError, assignment};
use crate::render;

/// Every output for `facts`: the terminal's, JSON, and both kinds of ticket.
fn outputs(facts: &Facts) -> [String; 4] {
    let shown = Redactor::learn(facts).redact(judge(facts));
    let ticket = Redactor::learn(facts).anonymising(facts).redact(judge(facts));
    let terminal =
        anstream::adapter::strip_str(&render::text::render(&shown, Path::new("/home/ada"), true)).to_string();
    [terminal, render::json(&shown), render::json(&ticket), render::markdown::render(&ticket)]
}

fn url_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    /// Each input holds a secret of its own, and a failing browser prints them all in every encoding.
    #[test]
    fn a_secret_from_any_input_is_in_no_output(
        cores in proptest::collection::vec("[A-Z]{10}", 11),
        spice in r#"[ /+&%"'\\é#=]{0,3}"#,
        prefix in "[a-z]{0,2}",
    ) {
        let s: Vec<_> = cores.iter().map(|core| format!("a{spice}{core}")).collect();
        let config = json!({
            "model": {"api_key": s[0]},
            "browser": {"cdp_url": format!("ws://u:{}@h/x?token={}", url_encoded(&s[1]), url_encoded(&s[2]))},
            "mcp_servers": {"m": {"args": ["--api-key", s[3]], "headers": {"Authorization": s[4]}}},
        });
        let mut facts = healthy();
        facts.target.env.set("GH_TOKEN", &s[5]);
        facts.files(&config.to_string(), &[assignment("A_PASSWORD", &s[6]), assignment("A_PASSWORD", &s[7])].join("\n"));
        facts.setup.settings.auth = json!({"providers": [{"refresh_token": s[8]}]});
        facts.gateway().running.processes[0].env.as_mut().unwrap().set("BOT_SECRET", &s[9]);
        facts.options.url = Some(format!("https://h/?key={}", url_encoded(&s[10])));

        let wrapped = |secret: &String| format!("{prefix}{secret}!");
        let forms = |s: &String| [s.clone(), url_encoded(s), json!(s).to_string(), BASE64_STANDARD.encode(wrapped(s)), BASE64_URL_SAFE.encode(wrapped(s))];
        facts.page_load().loaded = Err(StepError::Failed(s.iter().map(|s| forms(s).join(" ")).collect::<Vec<_>>().join("\n")));

        for output in outputs(&facts) {
            prop_assert!(output.contains(MASK));
            for (core, secret) in cores.iter().zip(&s) {
                let encoded = BASE64_STANDARD.encode(wrapped(secret));
                prop_assert!(!output.contains(&core[2..8]), "{core} in {output}");
                prop_assert!(!output.contains(&encoded[8..14]), "{encoded} in {output}");
            }
        }
    }

    #[test]
    fn no_control_character_reaches_a_terminal(text in "(\x1b|\\[|\\]|[0-9;m]|\u{9b}|\r|\x07|\u{202e}|a){0,30}") {
        let mut facts = healthy();
        facts.page_load().loaded = Err(StepError::Failed(text));
        let report = Redactor::learn(&facts).redact(judge(&facts));
        let detail = &report.links[3].findings[0].evidence[0].detail;
        prop_assert!(detail.chars().all(|c| c.is_ascii_graphic()));
    }
}

#[test]
fn urls_lose_credentials_that_were_never_learnt() {
    let scrubbed = scrub_urls("at wss://me:pw@host:1/devtools/browser/ab-12?t=x&u=y, then");
    assert_eq!(
        scrubbed,
        "at wss://[redacted]@host:1/devtools/browser/[redacted]?t=[redacted]&u=[redacted], then"
    );
}

#[test]
fn a_key_under_an_innocent_name_is_hidden_and_ordinary_values_are_not() {
    let mut facts = healthy();
    facts.files(
        "model: {default: claude-sonnet-4-5, max_tokens: 4096}",
        "THING=9f8e7d6c5b4a39281706\nMODE=browser\nSSH_KEY_PATH=/usr/bin/chromium",
    );
    let text = "9f8e7d6c5b4a39281706 browser /usr/bin/chromium 4096";
    assert_eq!(Secrets::learn(&facts).remove(text), "[redacted] browser /usr/bin/chromium 4096");
}

#[test]
fn a_proxy_without_a_scheme_loses_its_password() {
    let mut facts = healthy();
    facts.files("", "HTTP_PROXY=me:plum@proxy:3128");
    assert_eq!(Secrets::learn(&facts).remove("me:plum@proxy:3128"), "me:[redacted]@proxy:3128");
}

#[test]
fn a_ticket_names_nobody() {
    let mut facts = healthy();
    facts
        .files("", "TELEGRAM_ALLOWED_USERS=5550001,5550002")
        .gateway()
        .chat(1)
        .personal_ids
        .push("-1007777".into());
    facts.page_load().loaded = Err(StepError::Failed(
        "ada /home/ada/x adapter /home/bob 5550002 -1007777 http://nas.corp:1 http://127.0.0.1:2 ada".into(),
    ));
    let ticket = Redactor::learn(&facts).anonymising(&facts).redact(judge(&facts));
    let detail = &ticket.links[3].findings[0].evidence[0].detail;
    assert_eq!(
        regex::Regex::new(r"HOST_\d").unwrap().replace(detail, "HOST"),
        "USER_1 /home/USER_1/x adapter /home/USER_2 ID_2 ID_3 http://HOST:1 http://127.0.0.1:2 USER_1"
    );
}

#[test]
fn long_output_keeps_its_first_line_and_its_end() {
    let long = (0..100).map(|line| line.to_string()).collect::<Vec<_>>().join("\n");
    assert!(shorten(&long).starts_with("0\n…\n77\n") && shorten(&long).ends_with("\n99"));
    assert_eq!(shorten(&"x".repeat(10_000)).chars().count(), CHAR_LIMIT + 1);
}
