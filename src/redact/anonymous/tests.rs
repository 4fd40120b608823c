//! Names that a ticket must lose, and words that it must keep.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::diagnose::judge;
use crate::diagnose::tests::{arrange, healthy};
use crate::facts::{Job, StepError};
use crate::redact::Redactor;
use crate::redact::tests::AWKWARD;
use crate::report::Code;

fn anonymised(names: Names, text: &str) -> String {
    let mut anonymiser = Anonymiser { names, ..Anonymiser::default() };
    anonymiser.names.learn_from(text);
    anonymiser.replace(text)
}

fn assert_becomes(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(anonymised(Names::default(), text), *expected);
    }
}

#[test]
fn people_and_their_homes_are_replaced() {
    assert_becomes(&[(
        r"ada+x@mail.example /home/bob /var/home/cy/a /export/home/di C:\Users\Ed Fox\a /Users/gil ~hal/a bob",
        r"EMAIL_1 /home/USER_1 /var/home/USER_2/a /export/home/USER_3 C:\Users\USER_4\a /Users/USER_5 ~USER_6/a USER_1",
    )]);
}

#[test]
fn hosts_from_settings_are_replaced() {
    let mut names = Names::default();
    names.learn_setting("domains", ["*.rival.world"]);
    names.learn_setting("NO_PROXY", ["localhost, .corp.example,backup,10.1.0.0/16,fd00::7"]);
    names.learn_setting("https_proxy", ["me:plum@squid:3128"]);
    assert_eq!(
        anonymised(
            names,
            "Rival.world news.rival.world corp.example backup 10.1.0.0 fd00::7 squid rival.world"
        ),
        "HOST_1 HOST_2 HOST_3 HOST_4 PRIVATE_IP_1 PRIVATE_IP_2 HOST_5 HOST_1"
    );
}

#[test]
fn an_address_keeps_its_shape() {
    assert_becomes(&[
        (
            "http://127.0.0.1:80/people/4711/review.pdf#top.",
            "http://127.0.0.1:80/PATH_1/PATH_2/PATH_3.pdf#PATH_4.",
        ),
        (
            "ws://big.red:1/devtools/browser?token=[redacted]",
            "ws://HOST_1:1/devtools/browser?token=[redacted]",
        ),
        ("--proxy-pac-url=http://a.lan/b,--lang=de", "--proxy-pac-url=http://HOST_1/PATH_1,--lang=de"),
        ("--host-resolver-rules=MAP review 192.168.1.7", "--host-resolver-rules=MAP HOST_1 PRIVATE_IP_1"),
        ("no route to open-house.co.uk (203.0.113.9:443)", "no route to HOST_1 (IP_1:443)"),
        ("CN=First Light CA,O=First Light\\, Inc,C=US signed", "CN=ISSUER_1,O=ISSUER_2,C=US signed"),
    ]);
}

#[test]
fn a_path_keeps_its_shape() {
    assert_becomes(&[
        ("/opt/secret-plan/chrome-linux64/chrome", "/opt/FOLDER_1-FOLDER_2/chrome-linux64/chrome"),
        ("--user-data-dir=/srv/First Light/Müller", "--user-data-dir=/srv/FOLDER_1 FOLDER_2/FOLDER_3é"),
        ("~/.hermes/skills/weekly-review/SKILL.md:3", "~/.hermes/skills/SKILL_1/SKILL.md:3"),
        ("~/.hermes/plugins/first-light: first-light", "~/.hermes/plugins/PLUGIN_1: PLUGIN_1"),
        (
            r"D:\review\run.cmd file:///srv/review/budget.pdf",
            r"D:\FOLDER_1\run.cmd file:///srv/FOLDER_1/FILE_1.pdf",
        ),
    ]);
}

#[test]
fn an_unknown_word_is_replaced_wherever_it_stands() {
    assert_becomes(&[
        ("ZORBLAX_PROXY is set in hermes-zorblax.service", "NAME_1_PROXY is set in hermes-NAME_2.service"),
        ("No module named 'zorblax2'; ask Wilma or 李", "No module named 'NAME_1'; ask NAME_2 or NAME_3é"),
        ("ZorblaxError for +4915112345678", "NAME_1 for +ID_1"),
    ]);
}

#[test]
fn a_name_that_is_a_word_of_the_doctor_leaves_its_sentences_alone() {
    let mut names = Names::default();
    names.learn(Role::Profile, "work");
    assert_eq!(
        anonymised(names, "The profile work does not work: hermes -p work, gateway-work.service"),
        "The profile PROFILE_1 does not work: hermes -p PROFILE_1, gateway-PROFILE_1.service"
    );
}

#[test]
fn what_names_nobody_stays() {
    let texts = [
        "http://127.0.0.1:2 ws://[::1]:3/json/version http://proxy:3128 https://api.browserbase.com/v1/sessions",
        "user@1000.service agent-browser@0.26.0 Chromium 156.0.1.2 MemoryMax=1073741824 20260102_030405_0a1b2c",
        "~/.cache/ms-playwright/chromium-1208/chrome-linux64/chrome /usr/lib/x86_64-linux-gnu/libnss3.so",
        r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "error while loading shared libraries: libatk-bridge-2.0.so.0: cannot open shared object file",
        "OSError: [Errno 28] No space left on device; net::ERR_CERT_AUTHORITY_INVALID; SIGSEGV at 0x7ffe12ab",
        "File \"/opt/hermes/venv/lib/python3.11/site-packages/tools/url_safety.py\", line 7",
        "[ERROR:content/browser/zygote_host/zygote_host_impl_linux.cc:130] No usable sandbox!",
        "CN=ISRG Root X1,O=Internet Security Research Group,C=US",
        "http://[redacted]@proxy:1 https://chromium.googlesource.com/chromium/src/+/main/docs/security",
        "Debian GNU/Linux 12 (bookworm)",
    ];
    assert_becomes(&texts.map(|text| (text, text)));
}

#[test]
fn the_words_of_the_pages_stay() {
    for page in Code::ALL.iter().map(|code| code.page()) {
        for text in page.remedy().iter().map(|remedy| &remedy.summary).chain([&page.title]) {
            assert_eq!(anonymised(Names::default(), text), *text);
        }
    }
}

#[test]
fn no_finding_names_the_user() {
    for &code in Code::ALL {
        let mut machine = healthy();
        arrange(code, &mut machine);
        let ticket =
            Redactor::default().anonymising(&machine.facts(), Audience::Ticket).redact(machine.report());
        let text = crate::render::markdown::render(&ticket);
        assert!(!regex!(r"\bada\b").is_match(&text), "{text}");
        let mut commands = crate::render::with_commands(&ticket)
            .remedies_mut()
            .flat_map(|remedy| remedy.commands.clone())
            .collect::<Vec<_>>();
        commands.retain(|command| has_placeholder(command));
        assert_eq!(commands, [""; 0]);
    }
}

#[test]
fn each_part_of_hermes_is_replaced_by_its_role_and_a_chat_sees_its_job() {
    let config = json!({
        "security": {"website_blocklist": {"domains": ["rival.world"]}},
        "mcp_servers": {"first-light": {"command": "x"}},
        "plugins": {"enabled": ["last-word", "disk-cleanup"]},
        "platform_toolsets": {"cli": ["browser", "big_plan"]},
    });
    let mut machine = healthy();
    machine.system.host_name = "tern.lan".into();
    machine.files(&config.to_string(), "TELEGRAM_ALLOWED_USERS=5550001");
    machine.setup.settings.jobs.push(Job { label: "Pay day".into(), ..Job::default() });
    machine.with_gateway().chat(1).personal_ids.push("-1007".into());
    let printed =
        "ada /home/ada/x 5550001 -1007 tern rival.world first-light last-word disk-cleanup big_plan Pay day";
    machine.page_load().loaded = Err(StepError::Failed(printed.into()));

    let facts = machine.facts();
    let shown = "USER_1 /home/USER_1/x ID_1 ID_2 HOST_2 HOST_3 SERVER_1 PLUGIN_1 disk-cleanup TOOLSET_1";
    for (audience, job) in [(Audience::Ticket, "JOB_1"), (Audience::Chat, "Pay day")] {
        let report =
            format!("{:?}", Redactor::learn(&facts).anonymising(&facts, audience).redact(judge(&facts)));
        assert!(report.contains(&format!("{shown} {job}")), "{report}");
    }
}

#[test]
fn the_keys_of_a_new_value_are_replaced() {
    let mut value = json!([{"env": {"ZORBLAX": 1}}]);
    Anonymiser::default().replace_keys(&mut value);
    assert_eq!(value, json!([{"env": {"NAME_1": 1}}]));
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn an_unknown_name_is_lost_in_any_surroundings(before in AWKWARD, after in AWKWARD, list in AWKWARD) {
        let mut names = Names::default();
        names.learn_setting("NO_PROXY", [list.as_str()]);
        let shown = anonymised(names, &format!("{list}{before}zorblax{after}"));
        prop_assert!(!shown.contains("zorblax"), "{}", shown);
    }
}
