//! Words and values that are too ordinary to be secrets.

/// The common words of settings, of error messages and of a report.
const COMMON_WORDS: &str = "\
    a access account add address adds admin after again agent agent-browser all allow allowed already also \
    an and another answer answers any anything api app apparmor are args as asks at auth authentication \
    authorization bad be because been before being browser browser-use browserbase browsers browsing built \
    but by cache call camofox can cannot cause cdp change chat check checked checks choose chrome chromium \
    client cloud code command config confirm connect connection container contains conversation cookie \
    correct could credentials data database debian debug demo desktop dev diagnosis dialog did different \
    direct discord do docker doctor does download each earlier either email endpoint enter entry env \
    environment error even every evidence example exceeded executable exists expected fails failure file \
    files find finding firecrawl first fix flag folder for found from full gateway get gets git give given \
    gives google got guest has have header headless heal helper hermes hermes-browser home host http https \
    id if in info install installed instead is it its keep keeps key know later launch lightpanda line \
    linux list lists load loaded localhost log login longer machine main make malformed may mcp model more \
    must mysql name named names need needed needs neither network never new node nor nothing of offers old \
    ollama once one only open or other out output over own owns package page pages pass passes password \
    path permission platform playwright please port postgres preflight private problem process profile \
    program provided provider proxy public python reached read reads real realm reason redis refused \
    rejects remedy remove reports request response restart retry root route run running runs same sandbox \
    scheme scope secret see server servers service session setting settings shell should shows site slack \
    so some start starts status still stops such switch system takes telegram tell terminal test than that \
    the their them then there therefore these this time timeout to token too tool tools toolset toolsets \
    try turn two ubuntu unable unauthorized under unexpected unit update url use used user uses using \
    valid value variable variables version versions warning was web were when where whether which who will \
    with without work working works would write wrong yaml you your";

/// What stands where a secret would, when there is none to show.
const NON_VALUES: &str = "absent auto basic bearer default denied disabled empty enabled expired fail failed false \
    include invalid local missing no none not null off ok omit on present rejected required same-origin set true \
    undefined unknown unset warn yes";

pub fn is_ordinary_word(word: &str) -> bool {
    lists(COMMON_WORDS, word) || lists(NON_VALUES, word)
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether `value` is no secret even under a secret name: a switch, a reference, a path or the like.
pub fn is_harmless_value(value: &str) -> bool {
    let reference = regex!(r"^(?:\$\{[^}]*\}?|\$[A-Z_]+|<[a-z _-]+>|\[redacted\])$");
    let small_number_or_version = regex!(r"^(?:[0-9]{1,3}|v?[0-9]+(?:\.[0-9]+)+)$");
    value.chars().all(|c| "*.…{}[]() ".contains(c))
        || lists(NON_VALUES, value)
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

/// Whether `value` is only a name such as `example.com` or `*.example.com`.
pub fn is_plain_domain(value: &str) -> bool {
    let is_allowed = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'*');
    value.as_bytes().iter().all(is_allowed) && value.contains('.') && !value.ends_with(['.', '-', '*'])
}
