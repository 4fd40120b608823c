//! A real `hermes gateway run`, between stand-ins for a model and an IRC server.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::http::{Request, Server};
use super::{Background, Machine, eventually};

/// What the user writes. It must never show in a report.
pub const MESSAGE: &str = "open-my-private-page";

pub struct Chat {
    irc: TcpListener,
}

pub struct Gateway {
    process: Option<Background>,
    writer: TcpStream,
    lines: Lines<BufReader<TcpStream>>,
}

/// A model that opens a page if it can, and says how that went.
fn browse(request: &Request, last: &Value, page: &str) -> Value {
    let is_offered = |tool: &str| request.body["tools"].to_string().contains(&format!("\"{tool}\""));
    let code = format!("new_tab({page:?})\nwait_for_load()\nprint(js('document.body.innerText'))");
    match last["role"].as_str() {
        Some("tool") if last["content"].to_string().contains("Teapot") => say("outcome: loaded"),
        Some("tool") => say("outcome: failed"),
        _ if is_offered("browser_navigate") => tool_call(request, "browser_navigate", &json!({"url": page})),
        _ if is_offered("browser_exec") => tool_call(request, "browser_exec", &json!({"code": code})),
        _ => say("outcome: no browser"),
    }
}

pub fn say(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

pub fn tool_call(request: &Request, tool: &str, arguments: &Value) -> Value {
    let id = format!("call{}", request.body["messages"].to_string().len());
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    json!({"role": "assistant", "tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]})
}

/// An OpenAI-style answer, with the message that `model` gives for the request and its last message.
fn complete(request: &Request, model: impl Fn(&Request, &Value) -> Value) -> (u16, String) {
    let Some(last) = request.body["messages"].as_array().and_then(|messages| messages.last()) else {
        return (404, "{}".into());
    };
    let message = model(request, last);
    let finish = if message["tool_calls"] == Value::Null { "stop" } else { "tool_calls" };
    let reply = json!({"id": "r", "model": "stand-in", "choices": [{"index": 0, "finish_reason": finish, "message": message, "delta": message}]});
    (
        200,
        if request.body["stream"] == true {
            format!("data: {reply}\n\ndata: [DONE]\n\n")
        } else {
            reply.to_string()
        },
    )
}

impl Chat {
    pub fn set_up(machine: &mut Machine) -> Self {
        let page = Server::start(|_| (200, "<h1>Teapot</h1>".into())).url;
        Self::with_model(machine, move |request, last| browse(request, last, &page))
    }

    pub fn with_model(
        machine: &mut Machine,
        model: impl Fn(&Request, &Value) -> Value + Send + Sync + 'static,
    ) -> Self {
        let model = Server::start(move |request| complete(request, &model));
        let irc = TcpListener::bind("127.0.0.1:0").unwrap();
        irc.set_nonblocking(true).unwrap();
        machine.configure(json!({
            "model": {"provider": "custom", "default": "stand-in", "base_url": format!("{}/v1", model.url), "context_length": 200_000},
            "platform_toolsets": {"cli": ["browser"], "irc": ["browser", "file"]},
        }));
        // A gateway adds /usr/bin to its PATH, and so the system's Chromium, unless .env sets it back.
        machine.set("OWN_PATH", machine.env["PATH"].clone());
        let port = irc.local_addr().unwrap().port();
        let settings = "IRC_SERVER=127.0.0.1\nIRC_USE_TLS=false\nIRC_NICKNAME=bot\nIRC_CHANNEL=#c\nIRC_HOME_CHANNEL=#c\nIRC_ALLOWED_USERS=grace";
        machine.write(
            ".hermes/.env",
            format!("PATH=${{OWN_PATH}}\nOPENAI_API_KEY=sk-stand-in\nIRC_PORT={port}\n{settings}\n"),
        );
        Self { irc }
    }

    pub fn start(&self, machine: &Machine, env: &[(&str, &str)]) -> Gateway {
        let mut command = machine.command(machine.path("bin/hermes"));
        command
            .args(["gateway", "run"])
            .envs(env.iter().copied())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut process = None;
        let gateway = self.connect(machine, || process = Some(Background(command.spawn().unwrap())));
        Gateway { process, ..gateway }
    }

    /// Waits for the gateway that `start` starts.
    pub fn connect(&self, machine: &Machine, start: impl FnOnce()) -> Gateway {
        let log = || {
            std::fs::read_to_string(machine.path(".hermes/logs/agent.log"))
                .unwrap_or_default()
                .matches("Press Ctrl+C")
                .count()
        };
        let earlier = log();
        start();
        let (writer, _) = eventually("the gateway connects", || self.irc.accept().ok());
        writer.set_read_timeout(Some(Duration::from_mins(3))).unwrap();

        let mut gateway =
            Gateway { process: None, lines: BufReader::new(writer.try_clone().unwrap()).lines(), writer };
        gateway.read_until("USER");
        write!(gateway.writer, ":irc 001 bot :welcome\r\n").unwrap();
        eventually("the gateway is ready", || (log() > earlier).then_some(()));
        gateway
    }
}

impl Gateway {
    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().0.id()
    }

    /// Asks for the page, and returns `loaded`, `failed` or `no browser`.
    pub fn ask(&mut self) -> String {
        write!(self.writer, ":grace!g@h PRIVMSG bot :{MESSAGE}\r\n").unwrap();
        self.read_until("outcome: ")
    }

    /// Sends any text, and returns the lines of the answer up to the one that holds `last`.
    pub fn send(&mut self, text: &str, last: &str) -> String {
        write!(self.writer, ":grace!g@h PRIVMSG bot :{text}\r\n").unwrap();
        self.listen(last)
    }

    pub fn listen(&mut self, last: &str) -> String {
        let mut answer = String::new();
        while !answer.contains(last) {
            answer += &self.lines.next().unwrap().unwrap_or_else(|error| panic!("{error} after {answer}"));
            answer.push('\n');
        }
        answer
    }

    pub fn stop(mut self) {
        kill(Pid::from_raw(self.pid().cast_signed()), Signal::SIGTERM).unwrap();
        self.process.as_mut().unwrap().0.wait().unwrap();
    }

    /// The rest of the line that holds `sign`. If none comes, the panic shows what the bot said instead.
    fn read_until(&mut self, sign: &str) -> String {
        self.listen(sign).split_once(sign).unwrap().1.trim_end_matches('\n').to_owned()
    }
}
