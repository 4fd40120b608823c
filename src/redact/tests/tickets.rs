//! Names that a ticket must lose.

use super::*;

fn anonymised(mut names: Names, text: &str) -> String {
    names.learn_from(text);
    names.replace(text)
}

#[test]
fn people_and_their_homes_are_replaced() {
    let text = r"ada+x@mail.example /home/bob /var/home/cy/a /export/home/di C:\Users\Ed Fox\a /Users/gil ~hal/a bob";
    assert_eq!(
        anonymised(Names::default(), text),
        r"EMAIL_1 /home/USER_1 /var/home/USER_2/a /export/home/USER_3 C:\Users\USER_4\a /Users/USER_5 ~USER_6/a USER_1"
    );
}

#[test]
fn hosts_from_settings_are_replaced() {
    let mut names = Names::default();
    names.learn_setting("domains", "*.rival.example");
    names.learn_setting("NO_PROXY", "localhost, .corp.example,nas7,10.1.0.0/16,fd00::7");
    names.learn_setting("https_proxy", "me:plum@squid:3128");
    names.learn_setting("--allowed-origins", "https://a.example;b.example:8080");
    names.learn_hosts("visited.example");
    assert_eq!(
        anonymised(
            names,
            "Rival.example corp.example nas7 10.1.0.0 fd00::7 squid a.example b.example visited.example"
        ),
        "HOST_1 HOST_2 HOST_3 HOST_4 HOST_5 HOST_6 HOST_7 HOST_8 HOST_9"
    );
}

#[test]
fn subdomains_and_private_addresses_are_replaced() {
    let mut names = Names::default();
    names.learn_hosts("corp.example");
    assert_eq!(anonymised(names, "wiki.corp.example 192.168.1.7:80"), "HOST_2 HOST_3:80");
}

#[test]
fn what_names_nobody_stays() {
    let text = "http://127.0.0.1:2 ws://[::1]:3 http://proxy:3128 https://api.browserbase.com ~/.hermes \
        user@1000.service agent-browser@0.26.0 Chromium 156.0.1.2";
    assert_eq!(anonymised(Names::default(), text), text);
}
