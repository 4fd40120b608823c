//! The flags that choose which Hermes is examined, and what is checked.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::channel;
use crate::facts::{Options, Selection, VisitRequest, configured_platform, is_profile_name};
use crate::report::Code;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);

/// Which Hermes to examine.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Which Hermes")]
pub struct SelectionArgs {
    /// The Hermes profile [default: the active one]
    #[arg(short, long, value_name = "NAME", value_parser = profile)]
    profile: Option<String>,
    /// The Hermes home [default: $HERMES_HOME, else ~/.hermes]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The hermes command [default: the one on PATH]
    #[arg(long, value_name = "PATH")]
    hermes: Option<PathBuf>,
    /// The Docker or Podman container [default: the only one, if Hermes is not installed here]
    #[arg(long, value_name = "NAME", value_parser = container)]
    container: Option<String>,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "What to check")]
pub struct CheckArgs {
    /// Ask whether a restarted gateway would be able to browse
    #[arg(long)]
    preflight: bool,
    /// Launch no browser
    #[arg(long, conflicts_with_all = ["deep", "url", "allow_paid"])]
    quick: bool,
    /// Also try clicks, typing, vision, dialogs, and what survives to the next message
    #[arg(long)]
    deep: bool,
    /// Also load this page, and name what stands between the bot and its content
    #[arg(long, value_parser = WithoutEcho(web_url))]
    url: Option<String>,
    /// Visit that page as the bot, with its logins
    #[arg(long, requires = "url", conflicts_with = "deep")]
    logins: bool,
    /// Let a cloud provider open one short session, and with --deep show the vision model one picture
    #[arg(long)]
    allow_paid: bool,
    /// Read no process's memory
    #[arg(long)]
    no_inspect: bool,
    /// Require browser tools on this platform, such as cli or telegram
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// Examine this conversation; a prefix of its id will do
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Fail if no gateway is running
    #[arg(long)]
    require_gateway: bool,
    /// Accept that the browser is switched off in this profile
    #[arg(long, value_name = "PROFILE")]
    without_browser: Vec<String>,
    /// Accept a warning or an unknown: show it, and do not count it
    #[arg(long, value_name = "CODE", value_parser = code)]
    ignore: Vec<&'static str>,
    /// The limit for the whole run
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value = DEFAULT_TIMEOUT.as_secs().to_string())]
    timeout: Duration,
    #[command(flatten)]
    selection: SelectionArgs,
}

impl From<SelectionArgs> for Selection {
    fn from(SelectionArgs { profile, home, hermes, container }: SelectionArgs) -> Self {
        Self { hermes, ..selection(profile, home, container) }
    }
}

pub fn selection(profile: Option<String>, home: Option<PathBuf>, container: Option<String>) -> Selection {
    let from_host = channel::get().map(|channel| channel.request.from_host.clone());
    // Without --container, --home is the host's name for the volume, and has chosen this container.
    let home = if from_host.is_some() && container.is_none() { None } else { home };
    Selection { profile, home, container, from_host, ..Selection::default() }
}

impl From<CheckArgs> for Options {
    fn from(args: CheckArgs) -> Self {
        Self {
            selection: args.selection.into(),
            preflight: args.preflight,
            quick: args.quick,
            deep: args.deep,
            visit: args
                .url
                .map(|url| VisitRequest { uses_logins: args.logins, ..VisitRequest::of(&url, args.timeout) }),
            allow_paid: args.allow_paid,
            no_inspect: args.no_inspect,
            platform: args.platform.as_deref().map(configured_platform).map(str::to_owned),
            session: args.session,
            requires_gateway: args.require_gateway,
            without_browser: args.without_browser,
            ignored: args.ignore,
            timeout: args.timeout,
            ..Self::default()
        }
    }
}

pub fn profile(name: &str) -> Result<String, &'static str> {
    is_profile_name(name).then(|| name.to_owned()).ok_or("a profile's name has only letters, digits, - and _")
}

pub fn container(name: &str) -> Result<String, &'static str> {
    let is_valid = regex!(r"^[A-Za-z0-9][\w.-]*$").is_match(name);
    is_valid.then(|| name.to_owned()).ok_or("a container's name has only letters, digits, -, _ and .")
}

fn code(name: &str) -> anyhow::Result<&'static str> {
    Ok(Code::named(name)?.name())
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 1 to 3600")
}

pub(super) fn web_url(text: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.map(String::from).ok_or("the address must start with http:// or https://")
}

/// A parser whose error does not repeat the value, which may hold a token.
#[derive(Clone)]
pub(super) struct WithoutEcho(pub fn(&str) -> Result<String, &'static str>);

impl clap::builder::TypedValueParser for WithoutEcho {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<String, clap::Error> {
        self.0(&value.to_string_lossy())
            .map_err(|why| command.clone().error(clap::error::ErrorKind::InvalidValue, why))
    }
}
