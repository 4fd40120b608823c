//! Text that must stay readable.

use std::fs;

use super::*;
use crate::report::Code;

const ORDINARY: &str = "\
Chromium 156.0.7204.49, agent-browser@0.26.0, commit 6a39bae12f, session 20261225_150102_ab12cd
--disable-features=AutofillServerCommunication,CalculateNativeWinOcclusion,IPH_DemoMode,WebRtcHideLocalIpsWithMdns
--password-store=basic --use-mock-keychain --auth-server-allowlist=*.corp --ozone-platform=x11
~/.cache/ms-playwright/chromium_headless_shell-1208/chrome-linux64/chrome chromium-1208
/nix/store/9w4kq7z0c2hxv5m1bdn8rfy3sljg6pai-chromium-156.0/bin/chromium
file:///nix/store/9w4kq7z0c2hxv5m1bdn8rfy3sljg6pai-mcp/cli.js:12:3
/tmp/agent-browser-chrome-3f2504e0-4f89-41d3-9a0c-0305e82c3301/SingletonLock
/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/x
libgdk_pixbuf-2.0.so.0 libxkbcommon-x11.so.0 ld-linux-x86-64.so.2 cp312-cp312-manylinux2014_x86_64
net::ERR_SSL_VERSION_OR_CIPHER_MISMATCH net::ERR_INVALID_AUTH_CREDENTIALS: at 0x00007f3a5c2b1e40
_reap_orphaned_browser_sessions PLAYWRIGHT_MCP_USER_DATA_DIR browser.record_sessions: true
http://127.0.0.1:9222/json/version https://api.browserbase.com/v1/projects
https://example.com/blog/2026/how-to-run-chromium-in-docker#troubleshooting
http://127.0.0.1:4873/@playwright/mcp failed; write to ada@example.com
http://proxy:3128 failed; write to ada@example.com
BROWSERBASE_API_KEY is not set
browserbase refuses BROWSERBASE_API_KEY (401)
BROWSERBASE_API_KEY: set in the shell, unset in the gateway
hermes-browser doctor --session 20261225_150102_ab12cd; agent-browser --session h_0123456789 open
duplicate key: browser.cdp_url, max_tokens=4096, API_KEY=${API_KEY}, SSH_KEY=/home/ada/.ssh/id
--token is required; a Bearer token or Basic authentication; Invalid API key: check your settings
/etc/passwd: Permission denied, auth:8080";

fn assert_unchanged(text: &str) {
    let redactor =
        knowing(&[("POSTGRES_PASSWORD", "hermes"), ("A_TOKEN", "browser"), ("A_KEY", "agent-browser")]);
    let masked = shown(&redactor, text);
    let changed: Vec<_> = masked.lines().filter(|line| line.contains(MASK)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn technical_text_is_not_masked() {
    assert_unchanged(ORDINARY);
}

#[test]
fn no_page_of_the_catalog_is_masked() {
    for code in Code::ALL {
        let page = code.page();
        assert_unchanged(&format!("{}\n{}", page.title, page.body));
        page.remedy().iter().for_each(|remedy| assert_unchanged(&remedy.summary));
        page.signatures.iter().for_each(|signature| assert_unchanged(&signature.sample));
    }
}

#[test]
fn no_line_of_the_snapshots_is_masked() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "txt") {
            assert_unchanged(&fs::read_to_string(path).unwrap());
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn words_joined_into_names_and_paths_are_not_masked(
        words in proptest::collection::vec("Browser|Network|Service|Sandbox|Cache|Media|Router|Window|Policy", 1..6),
        joint in "[_./ -]?",
        prefix in "|/opt/|https://example\\.com/|--enable-features=",
        suffix in "|-1208|-[0-9]{1,3}\\.[0-9]\\.[0-9]{1,4}",
    ) {
        let text = format!("{prefix}{}{suffix}", words.join(&joint));
        prop_assert_eq!(shown(&knowing(&[("SETTING", &text)]), &text), text);
    }
}
