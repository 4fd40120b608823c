//! Secrets that were learnt from a setting, and then printed with nothing around them.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn escaped(units: impl Iterator<Item = impl Into<u32>>, escape: impl Fn(u32) -> String) -> String {
    units.map(|unit| escape(unit.into())).collect()
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn a_learnt_value_is_masked_in_every_encoding(
        secret in r#"q7[ /+&%"'\\é😀#=@]{0,4}[a-z]{4}"#,
        name in "A_PASSPHRASE|A_PW|A_SESSION|A_WEBHOOK|accessKey|PGPASSWORD|--api-key",
    ) {
        let redactor = knowing(&[(&name, &secret)]);
        let json = serde_json::json!(secret).to_string();
        let forms = [
            secret.clone(),
            json[1..json.len() - 1].to_owned(),
            secret.replace('\'', r"'\''"),
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            escaped(secret.encode_utf16(), |unit| format!(r"\u{unit:04X}")),
            escaped(secret.bytes(), |byte| format!(r"\x{byte:02x}")),
        ];
        for form in forms {
            prop_assert_eq!(redactor.mask(&format!("got {form}!")), "got [redacted]!");
        }
        for prefix in ["", "a", "ab"] {
            let encoded = BASE64_STANDARD.encode(format!("{prefix}{secret}!"));
            prop_assert!(!redactor.mask(&encoded).contains(&encoded[3..8]));
        }
    }
}

#[test]
fn secrets_among_arguments_are_masked_when_quoted_alone() {
    let mut list = SettingList::default();
    list.add_arguments([
        "--cdp-headers=Authorization: Bearer plum1",
        "--header",
        "Cookie: theme=dark; sid=plum2plum2",
        "--header=X-Api-Key: plum3",
        "--config",
        r#"{"cloud": {"apiKey": "plum\u00344"}}"#,
        "--password",
        "plum 5",
        "--endpoint=ws://me:a b@c#/6@h.example/x",
    ]);
    for secret in ["plum1", "plum2plum2", "plum3", "plum44", "plum 5", "a b@c#/6"] {
        assert_eq!(learning(&list).mask(secret), MASK);
    }
}

#[test]
fn the_start_of_a_key_is_masked_without_the_rest() {
    assert_eq!(knowing(&[("THING", "9f8e7d6c5b4a39281706")]).mask("9f8e7d6c5b4a…"), "[redacted]…");
}

#[test]
fn a_proxy_without_a_scheme_loses_its_password() {
    assert_eq!(knowing(&[("HTTP_PROXY", "me:plum@proxy")]).mask("me:plum@proxy"), "me:[redacted]@proxy");
}

#[test]
fn a_word_is_not_ordinary_because_a_page_of_the_catalog_has_it() {
    assert!(crate::report::Code::ALL.iter().any(|code| code.page().body.contains("Gatekeeper")));
    assert_eq!(knowing(&[("A_PW", "Gatekeeper")]).mask("got Gatekeeper"), "got [redacted]");
}

#[test]
fn an_ordinary_password_is_masked_only_as_a_credential() {
    let redactor =
        knowing(&[("A_PW", "hermes"), ("B_PW", "quokka"), ("C_PW", "brow"), ("DIR", "/srv/quokka")]);
    let text = "hermes tools enable browser in /home/hermes/.hermes and /srv/quokka";
    assert_eq!(redactor.mask(text), text);
    assert_eq!(redactor.mask("password=hermes db://me:hermes@db"), "password=[redacted] db://[redacted]@db");
    assert_eq!(knowing(&[("A_PW", "sunshine")]).mask("/a/sunshine"), "/a/[redacted]");
}
