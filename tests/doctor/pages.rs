//! `hermes-browser page`, through the classic tools and through `browser_exec`.

use serde_json::{Value, json};

use crate::support::http::{Request, Server};
use crate::support::{Machine, eventually};

const PRICE: &str = "<h1>Price: 42</h1><button>Buy</button>";

fn site(request: &Request) -> (u16, String) {
    let page = match request.line.trim_start_matches("GET /") {
        "article" => "<h1>How to sign in</h1><p>Type your password \u{1b}[31mthere.</p><img src=/gone>\
            <div style='position: fixed; bottom: 0; height: 50px'>Cookies? <button>OK</button></div>\
            <script>harmless()</script>"
            .into(),
        "empty" => "<div id=app></div><script src=/gone></script>".into(),
        // The wait starts when the page is first measured, so that a busy machine changes nothing.
        "late" => format!(
            "<p id=app>Wird geladen...</p><script>const walk = document.createTreeWalker; \
             document.createTreeWalker = (...given) => {{ setTimeout(() => app.innerHTML = '{PRICE}', 500); \
             return walk.apply(document, given) }}</script>"
        ),
        "wall" => format!("{PRICE}<div style='position: fixed; inset: 0; background: white'>Abo?</div>"),
        "dialog" => format!("{PRICE}<script>confirm('Sure?')</script>"),
        "login" => "<form><input name=user><input type=password></form>".into(),
        "robots" => return (403, "<h1>Sind Sie ein Mensch?</h1><input type=checkbox>".into()),
        "give-cookie" => {
            "<h1>Welcome</h1><script>document.cookie = 'member=yes; max-age=600'; fetch('/given')</script>"
                .into()
        }
        "account" if request.headers.contains("member=yes") => PRICE.into(),
        "account" => return (302, "/login".into()),
        _ => return (404, "<p>Not here.</p>".into()),
    };
    (200, page)
}

/// The exit code, and one document for each page.
fn open(machine: &Machine, site: &Server, pages: &[&str]) -> (i32, Vec<Value>) {
    let urls: Vec<_> = pages.iter().map(|page| format!("{}/{page}", site.url)).collect();
    let mut args = vec!["page", "--json", "--timeout", "180"];
    args.extend(urls.iter().map(String::as_str));
    let (code, out, _) = machine.run(&args);
    (code, serde_json::Deserializer::from_str(&out).into_iter().map(Result::unwrap).collect())
}

fn assert_obstacles_are_named(machine: &Machine) {
    let expected = [
        ("article", "launch.url-loaded"),
        ("empty", "launch.url-empty"),
        ("late", "launch.url-late"),
        ("wall", "launch.url-covered"),
        ("dialog", "launch.url-dialog"),
        ("robots", "launch.url-login"),
    ];
    let (code, pages) = open(machine, &Server::start(site), &expected.map(|(page, _)| page));
    let found: Vec<_> = pages.iter().map(|page| page["findings"][0]["code"].as_str().unwrap()).collect();
    assert_eq!((code, found), (1, expected.map(|(_, code)| code).to_vec()), "{pages:#?}");

    let article = &pages[0];
    assert_eq!((&article["readable"], &article["status"]), (&json!(true), &json!(200)));
    let start = article["snapshot"]["start"].as_str().unwrap();
    assert!(start.contains("How to sign in") && !start.contains('\u{1b}'), "{start}");
    assert_eq!(article["console_errors"], json!(["ReferenceError: harmless is not defined"]));
    assert_eq!(article["failed_requests"][0]["error"], "HTTP 404");
    assert!(pages[1..].iter().all(|page| page["readable"] == false));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_classic_tools_meet_each_obstacle_by_its_name() {
    assert_obstacles_are_named(&Machine::healthy());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn browser_exec_meets_each_obstacle_by_its_name() {
    assert_obstacles_are_named(&Machine::healthy_launcher());
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn page_takes_a_picture_and_a_report_holds_nothing_of_the_page() {
    let (machine, site) = (Machine::healthy(), Server::start(site));
    let url = format!("{}/article", site.url);
    let (code, text, _) = machine.run(&["page", &url, "--screenshot", "page.png", "--timeout", "180"]);
    assert!(code == 0 && text.contains("│ - heading \"How to sign in\""), "{text}");
    assert!(std::fs::read(machine.path("page.png")).unwrap().starts_with(b"\x89PNG"));

    let report = machine.doctor(&["--url", &url, "--report", "ticket.md"]).report.to_string();
    for output in [report, machine.read("ticket.md")] {
        assert!(!output.contains("sign in") && !output.contains("harmless"), "{output}");
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_page_is_opened_with_a_copy_of_the_bot_s_logins() {
    let (mut machine, site) = (Machine::healthy(), Server::start(site));
    let is_readable = |machine: &Machine| open(machine, &site, &["account"]).0 == 0;
    assert!(!is_readable(&machine));

    let (browser, port) = machine.debug_browser(&format!("{}/give-cookie", site.url));
    eventually("the cookie is set", || site.lines().contains(&"GET /given".to_owned()).then_some(()));
    let attached = json!({"cdp_url": format!("http://127.0.0.1:{port}"), "allow_private_urls": true});
    assert!(is_readable(machine.configure(json!({"browser": attached}))));
    drop(browser);

    let profile = machine.path("profile");
    machine
        .configure(json!({"browser": {"cloud_provider": "local"}}))
        .set("AGENT_BROWSER_PROFILE", profile.display());
    machine.run_helper(&["open", &format!("{}/give-cookie", site.url)]);
    machine.run_helper(&["close"]);
    eventually("the browser has closed", || (!profile.join("SingletonLock").is_symlink()).then_some(()));
    let cookies = || std::fs::read(profile.join("Default/Cookies")).unwrap();
    let before = cookies();
    assert!(is_readable(&machine) && cookies() == before);
}

#[test]
fn wrong_usage_is_told_before_anything_runs() {
    for args in
        [&["page", "example.com"][..], &["page", "http://a.test", "http://b.test", "--screenshot", "x.png"]]
    {
        let output =
            std::process::Command::new(env!("CARGO_BIN_EXE_hermes-browser")).args(args).output().unwrap();
        assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{output:?}");
    }
}
