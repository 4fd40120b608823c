//! The chat that the alert's messages go to.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::facts::{Home, Settings};
use crate::sys::files;

/// The chats that Hermes can send to, spelt as `hermes cron create --deliver` takes them.
#[derive(Debug, Default)]
pub struct Chats {
    /// The platforms that have a home channel.
    homes: BTreeSet<String>,
    /// Every `platform:id` that the bot has been spoken to in.
    known: BTreeSet<String>,
}

impl Chats {
    pub fn find(home: &Home, settings: &Settings) -> Self {
        let in_variable = |(name, value): (&str, &str)| {
            let platform = regex!("^([A-Z_]+)_HOME_(?:CHANNEL|ROOM|ADDRESS)$").captures(name)?;
            (!value.trim().is_empty()).then(|| platform[1].to_lowercase())
        };
        let mut homes: BTreeSet<_> = settings.env.texts().filter_map(in_variable).collect();
        let has_home =
            |name: &String| settings.key(&["platforms", name, "home_channel", "chat_id"]).is_some();
        homes.extend(settings.keys(&["platforms"]).into_iter().filter(has_home));

        let directory: Value = files::json(home.path.join("channel_directory.json")).unwrap_or_default();
        let mut known = BTreeSet::new();
        for (platform, chats) in directory["platforms"].as_object().into_iter().flatten() {
            let ids = chats.as_array().into_iter().flatten().filter_map(|chat| chat["id"].as_str());
            known.extend(ids.map(|id| format!("{platform}:{id}")));
        }
        Self { homes, known }
    }

    /// Hermes takes any name, and then drops the messages that it cannot send. So `wanted` is checked.
    pub fn choose(&self, wanted: Option<&str>) -> Result<String> {
        let offered = if self.homes.is_empty() { &self.known } else { &self.homes };
        let names = offered.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        match wanted {
            Some(chat) if chat.contains(':') || self.homes.contains(chat) => Ok(chat.to_owned()),
            Some(platform) => bail!(
                "{platform} has no home channel. Send /sethome in the chat that should get the alert, \
                 or name that chat with --deliver {platform}:CHAT_ID"
            ),
            None if offered.len() == 1 => Ok(names),
            None if offered.is_empty() => {
                bail!("Hermes knows no chat yet. Send /sethome in the chat that should get the alert")
            }
            None => bail!("Hermes has several chats. Choose one with --deliver: {names}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chats(homes: &[&str], known: &[&str]) -> Chats {
        let set = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Chats { homes: set(homes), known: set(known) }
    }

    #[test]
    fn the_only_home_channel_is_chosen_and_without_one_the_only_chat() {
        assert_eq!(chats(&["telegram"], &["telegram:1", "slack:2"]).choose(None).unwrap(), "telegram");
        assert_eq!(chats(&[], &["telegram:1"]).choose(None).unwrap(), "telegram:1");
        assert!(
            chats(&["slack", "telegram"], &[])
                .choose(None)
                .unwrap_err()
                .to_string()
                .ends_with("slack, telegram")
        );
        assert!(chats(&[], &[]).choose(None).is_err());
    }

    #[test]
    fn a_platform_to_which_hermes_would_send_nothing_is_refused() {
        let chats = chats(&["telegram"], &[]);
        let is_taken = |wanted| chats.choose(Some(wanted)).is_ok();
        assert_eq!(
            ["telegram", "slack:C1", "slack", "telegrm", "local"].map(is_taken),
            [true, true, false, false, false]
        );
    }
}
