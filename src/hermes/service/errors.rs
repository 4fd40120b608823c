//! Why a service or a container has failed, going by its log.

const MOST_ERRORS: usize = 4;

/// The log also holds Hermes's output, and so chat text. Only lines of known forms are kept.
pub fn last_errors(log: &str) -> Vec<String> {
    let pattern = regex!(
        r"(?x)^(?:
            hermes[\w@.-]*\.service:\ (?:Fail|Main\ process|Can't|Changing|Start\ request)
          | [\w.]+(?:Error|Exception):\ | (?:Error|error|ERROR|FATAL|[\w-]+:\ fatal):\ | \[FATAL\ |ERROR\ gateway\.run:
          | \S+:\ (?:No\ module\ named|Error\ while\ finding|error:)
          | (?:exec\ |\S+:\ ).*(?i:permission\ denied|not\ permitted|no\ such\ file\ or\ directory|not\ found|read-only\ file\ system|exec\ format\ error)$
        )"
    );
    let mut errors: Vec<String> = Vec::new();
    for line in log.lines().rev().map(str::trim_end).filter(|line| pattern.is_match(line)) {
        if errors.len() < MOST_ERRORS && !errors.iter().any(|seen| seen == line) {
            errors.insert(0, line.to_owned());
        }
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_kept_once_and_chat_text_is_not() {
        let errors = [
            "mkdir: cannot create directory '/opt/data/logs': Permission denied",
            "sqlite3.OperationalError: database is locked",
            "hermes: error: unrecognized arguments: --fast",
        ];
        let log =
            [&errors[1..], &["INFO gateway.run: inbound message: my page is not found"], &errors].concat();
        assert_eq!(last_errors(&log.join("\r\n")), errors);
    }
}
