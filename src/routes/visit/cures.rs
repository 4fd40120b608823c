//! The other ways in which a bot can read a page, for text that its usual read leaves out.

use serde_json::{Value, json};

use crate::facts::Measure;

/// A tool call, and the words with which the bot is told to make it.
pub struct Cure {
    pub tool: &'static str,
    pub arguments: Value,
    pub advice: String,
}

const OWN_FRAMES: &str =
    "[...document.querySelectorAll('iframe,frame')].map(f => f.contentDocument?.body.innerText).join(' ')";
const TREE: &str = "print(*(n['name']['value'] for n in cdp('Accessibility.getFullAXTree'FRAME)['nodes'] if n['role']['value'] == 'StaticText'))";

pub fn for_page(page: &Measure, exec_mode: bool) -> Vec<Cure> {
    if !exec_mode {
        let expression = if page.frames.is_empty() { "document.body.innerText" } else { OWN_FRAMES };
        let advice = format!("call browser_console with the expression `{expression}`");
        return vec![Cure { tool: "browser_console", arguments: json!({"expression": expression}), advice }];
    }
    let mut lines = Vec::new();
    if let Some(frame) = page.frames.first() {
        lines.push(format!("print(js(\"{OWN_FRAMES}\"))"));
        let address = frame.measure.as_ref().and_then(|own| own.final_url.as_ref()).unwrap_or(&frame.address);
        // The page chooses this name, and it becomes part of a line of code.
        let host = url::Url::parse(address).ok().and_then(|url| url.host_str().map(str::to_owned));
        if let Some(host) = host.filter(|host| regex!(r"^[\w.-]+$").is_match(host)) {
            lines.push(format!("print(js('document.body.innerText', target_id=iframe_target('{host}')))"));
        }
        let frames = "for f in cdp('Page.getFrameTree')['frameTree']['childFrames']";
        lines.push(format!("{frames}: {}", TREE.replace("FRAME", ", frameId=f['frame']['id']")));
    }
    lines.push(TREE.replace("FRAME", ""));
    let cure = |line: String| Cure {
        tool: "browser_exec",
        advice: format!("run `{line}` in browser_exec"),
        arguments: json!({"code": line}),
    };
    lines.into_iter().map(cure).collect()
}
