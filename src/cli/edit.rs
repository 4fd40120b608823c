//! `hermes-browser edit`: one change to a settings file. The printed remedies use it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use serde_json::Value;

use super::{check_args, output};
use crate::facts::{Env, Options, Os, Selection, file_name};
use crate::fix::{self, Transaction};
use crate::hermes::home;
use crate::remedy::shell;
use crate::report::{Change, ConfigEdit, Shell};
use crate::sys::{account, env, files, own_program};

const HOME_FOLDERS: [&str; 3] = ["/home", "/Users", r"C:\Users"];

#[derive(Debug, Args)]
pub struct EditArgs {
    /// A .env file, or a YAML file such as config.yaml
    file: PathBuf,
    #[command(flatten)]
    operation: Operation,
    /// The Docker or Podman container that the file is in
    #[arg(long, value_name = "NAME", value_parser = check_args::container)]
    container: Option<String>,
}

impl EditArgs {
    /// `None` for a file of this machine's.
    pub fn selection(&self) -> Option<Selection> {
        self.container.clone().map(|name| check_args::selection(None, None, Some(name)))
    }
}

/// In YAML, a key is written with dots, as in browser.headed.
#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
struct Operation {
    /// Set a variable or a key; in YAML, a value that is valid JSON is read as JSON
    #[arg(long, value_name = "NAME=VALUE")]
    set: Option<String>,
    /// Remove a variable or a key
    #[arg(long, value_name = "NAME")]
    unset: Option<String>,
    /// Add an item to a YAML list
    #[arg(long, value_name = "KEY=ITEM")]
    add: Option<String>,
    /// Take an item out of a YAML list
    #[arg(long, value_name = "KEY=ITEM")]
    remove: Option<String>,
}

pub fn run(args: &EditArgs) -> Result<u8> {
    let file = std::path::absolute(&args.file)?;
    let change = args.operation.change(&file)?;
    let folder = file.parent().context("that is not the name of a file")?;
    ensure!(folder.is_dir(), "the folder {} does not exist, so nothing was changed", folder.display());
    if let Some(home) = missing_home_in_value(&change) {
        bail!("the value names {}, which does not exist, so nothing was changed", home.display());
    }
    let mut env = env::current();
    // As root, a link in the user's folder could lead to any file.
    if let Some(uid) = files::owner(folder).filter(|&uid| uid != 0 && account::is_root()) {
        let owner = account::with_uid(uid);
        account::assume(&owner).context("cannot become the owner of the file's folder")?;
        owner.log_in(&mut env);
    }
    let home = fix::home_for_backup(&file, &env)
        .context("there is no Hermes home to keep the backup in; run `hermes setup`, or set HERMES_HOME")?;

    let mut transaction = Transaction::begin(&home)?;
    let mut plan = fix::files::plan(&[&change], Timestamp::MAX);
    if let Some(refusal) = plan.refusals.pop() {
        return Err(refusal.into());
    }
    transaction.apply(&plan.edits)?;
    let outcome = if plan.edits.is_empty() {
        "already says that".to_owned()
    } else {
        format!("was changed. `{}` puts it back", undo_command(&home, args.selection()))
    };
    output::say(format!("{} {outcome}.", file.display()))?;
    Ok(0)
}

/// The home folder of a user who is not on this machine. A command that was copied from a ticket names one.
fn missing_home_in_value(change: &Change) -> Option<&Path> {
    let (Change::SetVariable { value, .. }
    | Change::EditConfig { edit: ConfigEdit::Set(Value::String(value)), .. }) = change
    else {
        return None;
    };
    let is_home =
        |folder: &&Path| folder.parent().is_some_and(|parent| HOME_FOLDERS.map(Path::new).contains(&parent));
    Path::new(value).ancestors().find(is_home).filter(|home| !files::present(home))
}

/// It always names the home, because whoever types it may not be the account that made the edit.
fn undo_command(folder: &Path, selection: Option<Selection>) -> String {
    let home = home::named_by(&Env::from_iter([("HERMES_HOME", folder)]));
    let selection = Selection {
        home: Some(home.root.clone()),
        profile: Some(home.profile.clone()),
        ..selection.unwrap_or_default()
    };
    if let Some(from_host) = selection.from_host.clone() {
        return shell::undo_command(&shell::of_host(
            &from_host,
            &Options { selection, ..Options::default() },
        ));
    }
    let is_on_path = env::which(&env::current(), own_program::NAME).is_some();
    shell::undo_command(&Shell {
        is_powershell: Os::current().uses_powershell,
        own_command: if is_on_path {
            own_program::NAME.into()
        } else {
            own_program::path().display().to_string()
        },
        selection: vec!["--home".into(), home.root.display().to_string(), "--profile".into(), home.profile],
        ..Shell::default()
    })
}

impl Operation {
    fn change(&self, path: &Path) -> Result<Change> {
        let file = path.to_str().context("the file's name is not valid UTF-8")?.to_owned();
        let (name, edit) = self.parse()?;
        if path
            .extension()
            .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
        {
            return Ok(Change::EditConfig { file, key: key_path(name), edit: with_json_value(edit) });
        }
        ensure!(file_name(path) == ".env", "only .env, YAML and JSON files can be edited");
        match edit {
            ConfigEdit::Set(Value::String(value)) => {
                Ok(Change::SetVariable { file, name: name.to_owned(), value })
            }
            ConfigEdit::Remove => Ok(Change::RemoveVariable { file, name: name.to_owned() }),
            _ => bail!("a .env file has no lists; use --set or --unset"),
        }
    }

    fn parse(&self) -> Result<(&str, ConfigEdit)> {
        let (text, edit): (_, fn(String) -> ConfigEdit) = match self {
            Self { set: Some(text), .. } => (text, |value| ConfigEdit::Set(value.into())),
            Self { add: Some(text), .. } => (text, ConfigEdit::AddItem),
            Self { remove: Some(text), .. } => (text, ConfigEdit::RemoveItem),
            Self { unset, .. } => return Ok((unset.as_deref().unwrap_or_default(), ConfigEdit::Remove)),
        };
        let (name, value) = text.split_once('=').context("write the change as NAME=VALUE")?;
        Ok((name, edit(value.to_owned())))
    }
}

fn with_json_value(edit: ConfigEdit) -> ConfigEdit {
    match edit {
        ConfigEdit::Set(Value::String(text)) => {
            ConfigEdit::Set(serde_json::from_str(&text).unwrap_or(Value::String(text)))
        }
        other => other,
    }
}

/// Splits at each dot that has no backslash before it.
fn key_path(name: &str) -> Vec<String> {
    name.replace(r"\.", "\0").split('.').map(|part| part.replace('\0', ".")).collect()
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use super::*;
    use crate::cli::args::{Cli, Command};
    use crate::report::{Action, Class};

    #[test]
    fn a_printed_command_makes_the_change_that_it_was_printed_for() {
        let config = |edit| Change::EditConfig {
            file: "/h/config.yaml".into(),
            key: vec!["a.b".into(), "c".into()],
            edit,
        };
        let values =
            [json!("off"), json!("true"), json!(true), json!(7), json!(["--x=1", "it's"]), json!("")];
        let others = [
            Change::SetVariable { file: "/h/.env".into(), name: "A".into(), value: "[1] = 'b'".into() },
            Change::RemoveVariable { file: "/h/.env".into(), name: "A".into() },
            config(ConfigEdit::Remove),
            config(ConfigEdit::AddItem("--headless".into())),
            config(ConfigEdit::RemoveItem("*.example".into())),
        ];
        for change in values.map(ConfigEdit::Set).map(config).into_iter().chain(others) {
            let action = Action { change, class: Class::Safe, user: None };
            let printed = shell::commands(&action, &Shell::default()).remove(0);
            let Command::Edit(args) = Cli::parse_from(shlex::split(&printed).unwrap()).command else {
                panic!("{printed}")
            };
            assert_eq!(args.operation.change(&args.file).unwrap(), action.change);
        }
    }
}
