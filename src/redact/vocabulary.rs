//! Words and values that are too ordinary to be secrets.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::report::Code;

/// Common words of settings and error messages, which the catalog may lack.
const COMMON_WORDS: &str = "access admin agent api app auth authentication authorization browser browserbase \
    cache camofox chrome chromium client cloud code config connect connection cookie credentials data database \
    debian debug demo desktop dev direct discord docker email error example failed file firecrawl gateway git \
    google guest header headless helper hermes home host http https info key launch linux localhost login main \
    model mysql network node ollama open pages pass password playwright please postgres private profile proxy \
    public python realm redis request response root sandbox scheme secret server service session slack system \
    telegram terminal test timeout token tools ubuntu unable unexpected user value web work";

/// What stands where a secret would, when there is none to show.
const NON_VALUES: &str = "absent auto basic bearer default denied disabled empty enabled expired fail failed false \
    include invalid local missing no none not null off ok omit on present rejected required same-origin set true \
    undefined unknown unset warn yes";

/// Whether `word` is a common word, or one that the doctor itself uses.
pub fn is_ordinary_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<String>> = LazyLock::new(collect_words);
    WORDS.contains(&word.to_lowercase())
}

fn collect_words() -> HashSet<String> {
    let mut text = format!("{COMMON_WORDS} {NON_VALUES}");
    for code in Code::ALL {
        let page = code.page();
        let remedy = page.remedy().map(|remedy| remedy.summary).unwrap_or_default();
        text.extend([" ", code.name(), " ", &page.title, " ", &remedy, " ", page.body]);
    }
    let words = regex!("[A-Za-z]+").find_iter(&text);
    let compounds = regex!("[A-Za-z]+(?:[_.-][A-Za-z]+)+").find_iter(&text);
    words.chain(compounds).map(|word| word.as_str().to_lowercase()).collect()
}

/// Whether `value` is no secret even under a secret name: a switch, a reference, a path or the like.
pub fn is_harmless_value(value: &str) -> bool {
    let reference = regex!(r"^(?:\$\{[^}]*\}?|\$[A-Z_]+|<[a-z _-]+>|\[redacted\])$");
    let small_number_or_version = regex!(r"^(?:[0-9]{1,3}|v?[0-9]+(?:\.[0-9]+)+)$");
    value.chars().all(|c| "*.…{}[]() ".contains(c))
        || NON_VALUES.split_whitespace().any(|word| word.eq_ignore_ascii_case(value))
        || reference.is_match(value)
        || small_number_or_version.is_match(value)
        || is_session_id(value)
        || is_path(value)
}

/// Whether `value` is the id of one of Hermes's conversations.
pub fn is_session_id(value: &str) -> bool {
    regex!("^[0-9]{8}_[0-9]{6}_[0-9a-f]{6,8}$").is_match(value)
}

/// Whether `value` is plainly a path. A slash at the start is not enough, because base64 can have one.
pub fn is_path(value: &str) -> bool {
    let start = regex!(
        r"(?x)^(?: ~/ | \.\.?/ | [A-Za-z]:[\\/] | /[a-z]+/[a-z._-]+(?:/|$)
        | /(?:Applications|Library|Users|Volumes|app|bin|data|dev|etc|home|mnt|nix|opt|root|run|srv|tmp|usr|var)
          (?:/|$) )"
    );
    start.is_match(value)
}
