mod actions;
mod facts;
mod learnt;
mod ordinary;
mod shapes;

use proptest::prelude::*;

use super::settings::SettingList;
use super::*;

/// A redactor that has learnt these settings.
fn knowing(settings: &[(&str, &str)]) -> Redactor {
    let mut list = SettingList::default();
    list.add_all(settings.iter().copied());
    learning(&list)
}

fn learning(list: &SettingList) -> Redactor {
    let mut redactor = Redactor::default();
    list.iter().for_each(|(name, values)| redactor.secrets.learn_setting(name, values));
    redactor
}

/// What a report would show of `text`.
fn shown(redactor: &Redactor, text: &str) -> String {
    redactor.mask(text)
}

/// Text made of the pieces that the patterns look for.
pub const AWKWARD: &str = r#"(://|:|@|/|\\|"|'|=|%|%c3|\\u|é|😀|İ| |\n|\x1b|\[|\u{9b}|\u{202e}|\?|#|;|,|--|token|Cookie|Bearer |proxy|/home/|a\.b|80|Xq7Zk9Wm2Rt5|\PC){0,24}"#;

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn no_input_causes_a_panic_or_reaches_a_terminal(name in AWKWARD, value in AWKWARD, text in AWKWARD) {
        let redactor = knowing(&[(&name, &value), ("TOKEN", &value), ("proxy", &name)]);
        let text = format!("{text}{value}{name}");
        let output = text::shorten(&shown(&redactor, &text));
        prop_assert!(!output.contains(|c| c != '\n' && text::is_control(c)));
    }
}

#[test]
fn long_output_keeps_its_first_line_and_its_end() {
    let long = (0..100).map(|line| line.to_string()).collect::<Vec<_>>().join("\n");
    let short = text::shorten(&long);
    assert!(short.starts_with("0\n…\n77\n") && short.ends_with("\n99"));
    assert_eq!(text::shorten(&"x".repeat(10_000)).chars().count(), text::CHAR_LIMIT + 1);
}

#[test]
fn a_diff_is_masked_and_not_shortened() {
    let context = " PAC=http://127.0.0.1/proxy.pac\n".repeat(100);
    let masked = Redactor::default().mask(&format!("{context}-DB_PW=plum\n-URL=http://h/?k=plum\n"));
    assert_eq!(masked, format!("{context}-DB_PW=[redacted]\n-URL=http://h/?k=[redacted]\n"));
}

#[test]
fn the_whole_value_of_a_joined_line_is_masked() {
    let cases = [
        ("/usr/bin/chromiumSUDO_PASSWORD=", "correct horse battery staple"),
        ("--no-sandboxexport DB_PW=", "plum,pear/figs"),
        ("http://proxy:3128db_password=", "plum pear"),
        ("chromeMY_NOTE=", "call Wilma"),
        ("--aAGENT_BROWSER_HEADED=trueA_TOKEN=", "plum pear"),
    ];
    for (head, secret) in cases {
        let value = format!("{head}{secret}");
        let redactor = knowing(&[("AGENT_BROWSER_ARGS", &value)]);
        assert_eq!(shown(&redactor, &value), format!("{head}{MASK}"));
        let last_word = secret.rsplit([' ', '/']).next().unwrap();
        assert_eq!(shown(&redactor, &format!("No {last_word} here")), format!("No {MASK} here"));
    }
    for value in ["/usr/bin/chromiumAGENT_BROWSER_ARGS=--no-sandbox", "--env=MY_MODE=plum,--lang=de"] {
        assert_eq!(shown(&knowing(&[("A", value)]), value), value);
    }
}
