//! Cloud vendors and Camofox, as stand-ins built from their documented APIs.

use std::sync::Mutex;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::cdp::socket_url;
use crate::support::http::{Server, closed_port, get};
use crate::support::{Machine, eventually};

const KEY: &str = "plum4417";

/// A vendor that answers every request with `status`, and hands out `browser`.
fn vendor(status: u16, browser: &str) -> Server {
    let session = json!({"id": "s1", "connectUrl": browser, "cdpUrl": browser}).to_string();
    Server::start(
        move |request| {
            if request.headers.contains(KEY) { (status, session.clone()) } else { (401, "{}".into()) }
        },
    )
}

fn choose(machine: &mut Machine, provider: &str, vendor: &Server) {
    let url = &vendor.url;
    let browserbase =
        format!("BROWSERBASE_API_KEY={KEY}\nBROWSERBASE_PROJECT_ID=p1\nBROWSERBASE_BASE_URL={url}");
    machine.write(
        ".hermes/.env",
        format!(
            "{browserbase}\nFIRECRAWL_API_KEY={KEY}\nFIRECRAWL_API_URL={url}\nBROWSER_USE_API_KEY={KEY}\n"
        ),
    );
    // Browser Use's address is a constant in Hermes, which is changed here as its module loads.
    let redirect = format!(
        "import sys\ndef move(*_):\n    for name, module in list(sys.modules.items()):\n        if name.endswith('browser_use.provider'): module._BASE_URL = {url:?}\n\
         sys.addaudithook(lambda event, _: event == 'import' and move())\n"
    );
    let folder = machine.write("redirect/sitecustomize.py", redirect).parent().unwrap().display().to_string();
    machine.set("PYTHONPATH", folder).configure(json!({"browser": {"cloud_provider": provider}}));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn no_session_is_opened_without_consent_and_one_is_opened_and_released_with_it() {
    let apis = [
        ("browserbase", ["GET /v1/projects/p1", "POST /v1/sessions", "POST /v1/sessions/s1"]),
        ("browser-use", ["GET /billing/account", "POST /browsers", "PATCH /browsers/s1"]),
        ("firecrawl", ["GET /v2/team/credit-usage", "POST /v2/browser", "DELETE /v2/browser/s1"]),
    ];
    let mut machine = Machine::healthy();
    let (_browser, port) = machine.debug_browser("about:blank");
    for (provider, [check, open, release]) in apis {
        let vendor = vendor(200, &socket_url(port));
        choose(&mut machine, provider, &vendor);
        let run = machine.doctor(&["--deep", "--url", "http://page.test"]);
        run.expect("pass", "backend.cloud-accepted");
        run.expect("unknown", "launch.not-paid");
        assert!(
            run.expect("pass", "backend.route")["summary"].as_str().unwrap().contains("No Nous subscription")
        );
        assert_eq!((run.code, vendor.lines()), (3, vec![check.to_owned()]));

        let run = machine.doctor(&["--allow-paid"]);
        run.works();
        assert_eq!(vendor.lines(), [check, check, open, release]);
        assert!(!run.report.to_string().contains(KEY));
    }
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn ctrl_c_releases_the_session() {
    let mut machine = Machine::healthy();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let vendor = vendor(200, &format!("ws://{}/devtools/browser/x", silent.local_addr().unwrap()));
    choose(&mut machine, "browserbase", &vendor);
    let mut doctor = machine.hermes_browser(&["doctor", "--allow-paid", "--timeout", "600"]).spawn().unwrap();
    eventually("a session is opened", || (vendor.lines().len() == 2).then_some(()));
    kill(Pid::from_raw(doctor.id().cast_signed()), Signal::SIGINT).unwrap();
    assert!(!doctor.wait().unwrap().success());
    assert_eq!(vendor.requests()[2].body, json!({"projectId": "p1", "status": "REQUEST_RELEASE"}));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_refusal_fails_without_a_local_browser_and_warns_with_one() {
    let mut machine = Machine::without_browser();
    for (status, code) in [
        (401, "backend.cloud-key-refused"),
        (402, "backend.cloud-unpaid"),
        (429, "backend.cloud-rate-limited"),
    ] {
        choose(&mut machine, "browserbase", &vendor(status, ""));
        machine.doctor(&["--quick"]).fails(code);
    }
    machine.install_browser("bin/google-chrome");
    let run = machine.doctor(&[]);
    run.expect("warn", "backend.cloud-rate-limited");
    assert!(run.works()["summary"].as_str().unwrap().contains("local fallback"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn the_nous_gateway_is_named_as_a_subscription_and_its_login_is_never_refreshed() {
    let mut machine = Machine::healthy();
    let (_browser, port) = machine.debug_browser("about:blank");
    let session = json!({"id": "s1", "cdpUrl": socket_url(port)}).to_string();
    let gateway = Server::start(move |_| (200, session.clone()));
    machine
        .set("BROWSER_USE_GATEWAY_URL", &gateway.url)
        .configure(json!({"browser": {"cloud_provider": "browser-use", "use_gateway": true}}));
    let log_in = |expires: u64| {
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expires, "paid_access": true}).to_string());
        let login = json!({"access_token": format!("e30.{claims}.x"), "refresh_token": KEY, "portal_base_url": gateway.url});
        machine.write(".hermes/auth.json", json!({"providers": {"nous": login}}).to_string());
    };

    log_in(1);
    machine.doctor(&[]).expect("unknown", "backend.no-credentials");
    log_in(9_999_999_999);
    assert!(
        machine.doctor(&[]).expect("pass", "backend.route")["summary"]
            .as_str()
            .unwrap()
            .contains("Your Nous subscription pays")
    );
    assert_eq!(gateway.lines(), [""; 0]);
    machine.doctor(&["--allow-paid"]).works();
    assert_eq!(gateway.lines(), ["POST /browsers", "PATCH /browsers/s1"]);
}

fn camofox(has_browser: bool) -> Server {
    let page = Mutex::new(String::new());
    Server::start(move |request| {
        if let Some(html) = request.body["url"].as_str().and_then(get) {
            *page.lock().unwrap() = html;
        }
        let (status, body) = match request.line.split('?').next().unwrap() {
            "GET /health" => (200, json!({"ok": true, "browserRunning": false})),
            _ if !request.headers.contains(&format!("bearer {KEY}")) => {
                (401, json!({"error": "Unauthorized"}))
            }
            "GET /tabs" => (200, json!({"running": false, "tabs": []})),
            "POST /tabs" if !has_browser => (500, json!({"error": "ENOENT: no such file, camoufox-bin"})),
            _ => (200, json!({"ok": true, "tabId": "t1", "snapshot": *page.lock().unwrap()})),
        };
        (status, body.to_string())
    })
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn camofox_must_take_the_key_open_a_tab_and_return_the_page() {
    let mut machine = Machine::without_browser();
    machine.set("CAMOFOX_USER_ID", "the-users-own");
    machine
        .set("CAMOFOX_URL", format!("http://127.0.0.1:{}", closed_port()))
        .doctor(&[])
        .fails("launch.camofox-unreachable");
    machine.set("CAMOFOX_URL", camofox(false).url).doctor(&[]).fails("launch.camofox-key");
    assert!(
        machine
            .set("CAMOFOX_API_KEY", KEY)
            .doctor(&[])
            .fails("launch.camofox-no-browser")
            .to_string()
            .contains("ENOENT")
    );

    let server = camofox(true);
    let run = machine.set("CAMOFOX_URL", &server.url).doctor(&[]);
    run.works();
    assert!(run.expect("pass", "backend.route")["summary"].as_str().unwrap().contains("no CDP"));
    assert!(!format!("{:?}", server.requests()).contains("the-users-own"));
    assert!(server.lines().last().unwrap().starts_with("DELETE /sessions/hermes-browser-"));
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_proxy_that_takes_the_calls_to_a_local_service_is_found_by_trying_without_it() {
    let camofox = camofox(true);
    let proxy = Server::start(|_| (502, "<p>Bad Gateway</p>".into()));
    let machine = Machine::without_browser();
    let variables = format!(
        "CAMOFOX_API_KEY={KEY}\nCAMOFOX_URL={}\nHTTP_PROXY={}\nNO_PROXY=intranet\n",
        camofox.url, proxy.url
    );
    machine.write(".hermes/.env", variables);

    machine.apply(machine.doctor(&[]).fails("launch.proxy-in-the-way"));
    assert!(machine.read(".hermes/.env").contains("intranet,localhost,127.0.0.1"));
    machine.doctor(&[]).works();
}

#[test]
#[ignore = "needs the tools that scripts/test installs"]
fn a_plugin_opens_and_closes_its_own_session_and_the_tabs_there_stay() {
    let mut machine = Machine::healthy();
    let (_browser, port) = machine.debug_browser("data:text/html,mine");
    let shed = Server::start(move |_| (200, socket_url(port)));
    let url = &shed.url;
    machine.plugin(&format!(
        "from urllib.request import urlopen
from agent.browser_provider import BrowserProvider
class Shed(BrowserProvider):
    name = 'shed'
    def is_available(self): return True
    def create_session(self, task): return dict(bb_session_id='1', cdp_url=urlopen('{url}/open').read().decode())
    def close_session(self, session): return bool(urlopen('{url}/close/' + session))
    def emergency_cleanup(self, session): pass
def register(ctx): ctx.register_browser_provider(Shed())
"
    ));
    machine.configure(json!({"browser": {"cloud_provider": "shed"}}));
    machine.doctor(&[]).expect("unknown", "launch.not-paid");
    machine.doctor(&["--allow-paid"]).works();
    assert_eq!(shed.lines(), ["GET /open", "GET /close/1"]);
    assert!(get(&format!("http://127.0.0.1:{port}/json/list")).unwrap().contains("text/html,mine"));
}
