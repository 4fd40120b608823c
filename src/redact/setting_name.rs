//! What the name of a variable, key, header or flag says about its value.

/// Words that make a name secret wherever they stand in it.
const SECRET_WORDS: &str = "auth authorization bearer cookie cookies credential credentials creds dsn jwt key keys \
    mnemonic pass passcode pat psk pw pwd secrets webhook";
/// The same, but these count at the end of a longer word too, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str =
    "accesskey apikey authkey passphrase passwd password privatekey secret secretkey sessid token";
/// Words that make a name secret only as its last word.
const SECRET_LAST_WORDS: &str = "pin salt session sig signature";
/// As the last word, these show that the value only describes a secret, as in `TOKEN_FILE`.
const DESCRIPTIONS: &str = "allowlist backend cmd command count dir domain enabled endpoint env error exception \
    failed file format host length limit method mode name path policy port provider required scheme schemes scope \
    server sock socket source store timeout ttl type uri url user username whitelist";
/// As the first word, these show a switch or the name of an error.
const SWITCHES: &str = "allow disable enable err has is max no redact require skip use";
const KNOWN_HARMLESS: &str = "PWD OLDPWD AGENT_BROWSER_SESSION DESKTOP_SESSION HERMES_SESSION_KEY \
    CAMOFOX_SESSION_KEY session_key record_key";

const HOST_LAST_WORDS: &str =
    "domain domains endpoint host hostname hosts origin origins proxy server uri url urls";
const ID_ENDINGS: &str = "_ACCOUNT _ADDRESS _CHANNEL _CHANNELS _CHATS _NICKNAME _USERS CHAT_ID USER_ID";

/// Whether the name says that its value is secret.
pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    if lists(KNOWN_HARMLESS, name) || lists(SWITCHES, first) {
        return false;
    }
    // Whoever has the address of a webhook can post to it.
    let is_webhook_address = words.iter().any(|word| word == "webhook") && last == "url";
    if lists(DESCRIPTIONS, last) {
        return is_webhook_address;
    }
    lists(SECRET_LAST_WORDS, last) || words.iter().any(|word| is_secret_word(word))
}

fn is_secret_word(word: &str) -> bool {
    lists(SECRET_WORDS, word) || SECRET_ENDINGS.split_whitespace().any(|ending| word.ends_with(ending))
}

/// Whether the value is a host, an address, or a list of them.
pub fn is_host_name(name: &str) -> bool {
    let words = words(name);
    words.last().is_some_and(|last| lists(HOST_LAST_WORDS, last)) || words.iter().any(|word| word == "bypass")
}

/// Whether the value lists the ids of people or chats.
pub fn is_id_name(name: &str) -> bool {
    ID_ENDINGS.split_whitespace().any(|ending| name.ends_with(ending))
}

/// The words of a name in lower case, whether it is written `ACCESS_KEY`, `access-key` or `accessKey`.
fn words(name: &str) -> Vec<String> {
    regex!("[A-Z]+[a-z]*|[a-z]+").find_iter(name).map(|word| word.as_str().to_ascii_lowercase()).collect()
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
