//! Secrets that were never learnt.

use super::*;

/// Places that show a credential, whatever stands for `SECRET`.
const CONTEXTS: [&str; 20] = [
    "Bearer SECRET",
    "unknown option '--cdp-headers=Authorization: Bearer SECRET'",
    "Proxy-Authorization: Basic SECRET",
    "Cookie: theme=dark; sid=SECRET; lang=de",
    "X-Api-Key:SECRET",
    "DB_PW=SECRET",
    "TG_SESSION=SECRET",
    "SLACK_WEBHOOK=https://hooks.example.com/SECRET",
    "GPG_PASSPHRASE: two words SECRET",
    "accessKey: SECRET was refused",
    r#"{"clientSecret": "a \" SECRET"}"#,
    r#"{\"api_key\":\"SECRET\"}"#,
    "{'password': 'SECRET'}",
    "run --verbose --token SECRET",
    "['--api-key', 'SECRET']",
    "https://SECRET@example.com",
    "ws://me:a b@c#d/SECRET@example.com/x",
    "me:SECRET@proxy:3128",
    "http://example.com/a;jsessionid=SECRET",
    "http://example.com/#access_token=SECRET",
];

proptest! {
    #![proptest_config(crate::seeded(50))]

    #[test]
    fn a_value_in_the_place_of_a_credential_is_masked(secret in "[a-z][0-9][A-Za-z0-9]{6,30}") {
        for context in CONTEXTS {
            let masked = Redactor::default().mask(&context.replace("SECRET", &secret));
            prop_assert!(!masked.contains(&secret[2..]), "{masked}");
        }
    }

    #[test]
    fn a_long_random_token_is_masked_anywhere(token in "[A-Za-z0-9]{32,64}|[0-9a-f]{32}") {
        prop_assert_eq!(Redactor::default().mask(&format!("got {token}.")), "got [redacted].");
    }

    #[test]
    fn a_token_in_a_url_is_masked(token in "[A-Za-z]{20}|[a-z]{21,40}|[A-Za-z0-9]{16}", place in "/|/v1/|/#|/x;|/\\?") {
        let masked = Redactor::default().mask(&format!("ws://h:1{place}{token}"));
        prop_assert_eq!(masked, format!("ws://h:1{place}[redacted]"));
    }
}

#[test]
fn only_the_secret_is_masked() {
    let cases = [
        ("ws://127.0.0.1:9333/QwErTyUiOpAsDfGhJkLz: refused", "ws://127.0.0.1:9333/*: refused"),
        ("ws://h/qwertyuiopasdfghjklz/json", "ws://h/*/json"),
        (
            "at wss://me:pw@host:1/devtools/browser/ab-12?t=x&u=y, then",
            "at wss://*@host:1/devtools/browser/*?t=*&u=*, then",
        ),
        ("http://me:p@ss/w rd@host.example/a failed", "http://*@host.example/a failed"),
        ("http://me:123#4@proxy:1 failed", "http://*@proxy:1 failed"),
        ("Authorization: Token plum gave 401", "Authorization: Token * gave 401"),
        ("sent Basic bWU6cGx1bQ== twice", "sent Basic * twice"),
        ("--token=plum,--lang=de", "--token=*,--lang=de"),
        ("got eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln back", "got * back"),
        ("got sk-aaaaaaaaaaaaaaaaaaaa back", "got * back"),
        ("got wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY back", "got * back"),
        ("a -----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- b", "a * b"),
    ];
    for (text, expected) in cases {
        assert_eq!(shown(&Redactor::default(), text), expected.replace('*', MASK));
    }
}
