//! `hermes-browser page`, through the classic tools and through `browser_exec`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::http::{Request, Server, get};
use crate::support::{Machine, chromium, eventually, tool};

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
        "backdrop" => format!(
            "{PRICE}<style>#box::before {{ content: ''; position: fixed; inset: 0 }}</style><div id=box></div>"
        ),
        "dialog" => format!("{PRICE}<script>confirm('Sure?')</script>"),
        "frame" => "<iframe src=/text width=900 height=500></iframe>".into(),
        "text" => format!("<p>{}The price is 42.</p>", "Tea is a drink that is made from leaves. ".repeat(9)),
        "shadow" => format!("<div id=app></div><script>app.attachShadow({{mode: 'closed'}}).innerHTML = '{PRICE}'</script>"),
        "canvas" => "<h1>Sales</h1><canvas id=c width=900 height=500></canvas><script>c.getContext('2d').fillText('42', 9, 9)</script>".into(),
        "menu" => format!("<nav>{}</nav><main>{PRICE}</main>", "<p><a href=/>Start</a></p>".repeat(60)),
        "noisy" => format!("{PRICE}<script>for (let n = 0; n < 5000; n++) console.error('Error ' + n)</script>"),
        "long" => "<p>Tea is a drink that is made from leaves.</p>".repeat(600) + "<p>The price is 42.</p>",
        "login" => "<form><input name=user><input type=password></form>".into(),
        "robots" => return (403, "<h1>Sind Sie ein Mensch?</h1><input type=checkbox>".into()),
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
        ("backdrop", "launch.url-covered"),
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
    let readable: Vec<_> = pages.iter().map(|page| page["readable"] == true).collect();
    assert_eq!(readable, [true, false, false, true, false, false, true]);
    assert_eq!((&article["can_click"], &pages[3]["can_click"]), (&json!(true), &json!(false)));
}

fn coverage(machine: &Machine) -> Vec<Value> {
    let (_, pages) =
        open(machine, &Server::start(site), &["text", "frame", "shadow", "canvas", "noisy", "long"]);
    pages.iter().map(|page| page["coverage"].clone()).collect()
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_verdict_follows_what_each_tool_gives() {
    assert_eq!(coverage(&Machine::healthy()), ["all", "all", "all", "part", "all", "all"]);
    assert_eq!(coverage(&Machine::healthy_launcher()), ["all", "none", "none", "part", "all", "all"]);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn find_says_whether_a_text_reaches_the_model_or_where_it_is() {
    let (machine, site) = (Machine::healthy_launcher(), Server::start(site));
    let find = |page: &str, text: &str| {
        let (code, out, _) =
            machine.run(&["page", "--json", "--find", text, &format!("{}/{page}", site.url)]);
        (code, serde_json::from_str::<Value>(&out).unwrap())
    };
    assert_eq!(find("text", "PRICE is  42").0, 0);
    let (code, page) = find("text", "price is 43");
    assert_eq!((code, &page["find"]["where"]), (1, &json!("nowhere")));
    let (code, page) = find("frame", "price is 42");
    assert_eq!((code, &page["find"]["where"]), (1, &json!("frame")));
    assert!(page["findings"][0]["remedy"]["summary"].as_str().unwrap().contains("Tried"), "{page:#}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_excerpt_starts_at_the_content_and_a_ticket_has_none_of_it() {
    let (machine, site) = (Machine::healthy(), Server::start(site));
    let url = format!("{}/menu", site.url);
    let excerpt = machine.run(&["page", &url, "--report", "ticket.md"]).1;
    assert!(excerpt.contains("Price: 42") && !excerpt.contains("Start"), "{excerpt}");
    assert!(!machine.read("ticket.md").contains("Price"));
    assert!(machine.run(&["page", &url, "--full"]).1.matches("Start").count() >= 60);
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

/// A site that gives a new session cookie at each visit, and no longer takes the old one.
fn renewing_site() -> Server {
    let session = AtomicUsize::new(0);
    Server::start(move |request| {
        let cookie = format!("sid={}.", session.load(Ordering::SeqCst));
        match request.line.trim_start_matches("GET /") {
            "login" => {}
            "account" if request.headers.contains(&cookie) => {}
            _ => return (401, "<h1>No</h1>".into()),
        }
        let next = session.fetch_add(1, Ordering::SeqCst) + 1;
        (
            200,
            format!(
                "{PRICE}<p>Your order is on its way.</p><script>document.cookie = 'sid={next}.; max-age=600'; fetch('/given')</script>"
            ),
        )
    })
}

/// A plain visit cannot tell, and two with `--logins` both read the page: the first has kept the new cookie.
fn assert_logins_are_used_only_on_request(machine: &Machine, site: &Server) {
    let (code, pages) = open(machine, site, &["account"]);
    let command = pages[0]["findings"][0]["remedy"]["commands"][0].as_str().unwrap_or_default();
    assert!(code == 3 && command.ends_with("/account --logins"), "{pages:#?}");

    let url = format!("{}/account", site.url);
    let (code, out, _) = machine.run(&["page", "--logins", "--timeout", "180", &url, &url]);
    assert_eq!(code, 0, "{out}");
}

/// Logs in with a browser that is then closed.
fn logged_in_profile(machine: &mut Machine, site: &Server) -> PathBuf {
    let profile = machine.path("profile");
    machine.run_helper(&["--profile", profile.to_str().unwrap(), "open", &format!("{}/login", site.url)]);
    machine.run_helper(&["close"]);
    eventually("the browser has closed", || (!profile.join("SingletonLock").is_symlink()).then_some(()));
    profile
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn logins_in_an_attached_browser_are_used_in_a_tab_that_is_closed_again() {
    let (mut machine, site) = (Machine::healthy(), renewing_site());
    let (_browser, port) = machine.debug_browser(&format!("{}/login", site.url));
    eventually("the cookie is set", || site.lines().contains(&"GET /given".to_owned()).then_some(()));
    let address = format!("http://127.0.0.1:{port}");
    machine.configure(json!({"browser": {"cdp_url": address, "allow_private_urls": true}}));
    assert_logins_are_used_only_on_request(&machine, &site);

    let tabs = get(&format!("{address}/json/list")).unwrap();
    assert!(tabs.contains("/login") && !tabs.contains("/account"), "{tabs}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn logins_in_a_profile_are_used_in_place_and_never_beside_the_bot() {
    let (mut machine, site) = (Machine::healthy(), renewing_site());
    let profile = logged_in_profile(&mut machine, &site);
    machine.write(".agent-browser/config.json", json!({"profile": profile}).to_string());
    assert_logins_are_used_only_on_request(&machine, &site);

    machine.run_helper(&["open", "about:blank"]);
    let visits = site.lines().len();
    let (code, out, _) = machine.run(&["page", "--logins", &format!("{}/account", site.url)]);
    machine.run_helper(&["close"]);
    assert!(code != 0 && !site.lines()[visits..].contains(&"GET /given".to_owned()), "{out}");
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn logins_are_used_in_place_by_a_hermes_that_starts_chromium_itself() {
    let (mut logged_in, site) = (Machine::healthy(), renewing_site());
    let profile = logged_in_profile(&mut logged_in, &site);
    let mut machine = Machine::healthy_launcher();
    machine.configure(json!({"browser": {"user_data_dir": profile, "allow_private_urls": true}}));
    assert_logins_are_used_only_on_request(&machine, &site);
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn logins_are_used_in_place_by_an_mcp_server() {
    let (mut machine, site) = (Machine::healthy(), renewing_site());
    let profile = logged_in_profile(&mut machine, &site);
    let server = tool("node_modules/@playwright/mcp/cli.js");
    let args = json!([
        server,
        "--headless",
        "--no-sandbox",
        "--user-data-dir",
        profile,
        "--executable-path",
        chromium()
    ]);
    let entry = json!({"command": tool("node_modules/node/bin/node"), "args": args});
    machine.configure(json!({"mcp_servers": {"pages": entry}, "platform_toolsets": {"cli": ["pages"]}}));
    assert_logins_are_used_only_on_request(&machine, &site);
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
