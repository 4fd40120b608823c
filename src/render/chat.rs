//! The report for a chat: the verdict, the cause and the next step, in a few lines that fit a phone.

use super::terminal::words;
use crate::redact::Redacted;
use crate::report::{Change, Code, Finding, Remedy, Report, Status, Verdict};

/// In characters. The whole answer then fits one message on every platform.
const LONGEST_TEXT: usize = 320;
const LONGEST_COMMANDS: usize = 400;

pub fn render(report: &Redacted) -> String {
    let report = &super::with_commands(report);
    let cause = report.cause();
    let mut lines = vec![verdict(report)];
    lines.extend(cause.map(|finding| format!("{} ({})", as_text(&finding.summary), finding.code.name())));
    let step = report.next_steps.first().or(cause.and_then(|finding| finding.remedy.as_ref()));
    lines.extend(step.into_iter().flat_map(next_step));
    let is_promise = |finding: &&Finding| finding.code == Code::GatewayHeals;
    if report.next_steps.len() > 1 {
        lines.push("More steps follow. Run `hermes-browser` on the bot's machine to see them.".into());
    } else if let Some(promise) = report.findings().find(is_promise) {
        let outlook = match promise.status {
            Status::Pass => "The bot gets its browser back with your next message.",
            _ => "Then just send your message again. No restart is needed.",
        };
        lines.push(outlook.into());
    }
    lines.join("\n") + "\n"
}

fn verdict(report: &Report) -> String {
    match (report.verdict, report.first_broken) {
        (Verdict::Fail, Some(link)) => {
            format!(
                "The bot cannot browse. Link {} ({}) is broken.",
                link.number(),
                link.title().to_lowercase()
            )
        }
        (Verdict::Fail, None) => "The bot cannot browse.".into(),
        (Verdict::Unknown, _) => "The doctor could not tell whether the bot can browse.".into(),
        (Verdict::Warn, _) => format!("{} There is a warning.", as_text(&report.summary)),
        (Verdict::Pass, _) => as_text(&report.summary),
    }
}

/// A command is never changed or cut short. One that does not fit a chat, or that was left out
/// for a private name, is left to the terminal.
fn next_step(step: &Remedy) -> Vec<String> {
    let commands = step.commands.concat();
    let is_in_words = |change: &Change| matches!(change, Change::ByHand { .. } | Change::ChatCommand { .. });
    let is_left_out = commands.is_empty() && !step.actions.iter().all(|action| is_in_words(&action.change));
    let fits = !is_left_out
        && commands.len() <= LONGEST_COMMANDS
        && !commands.contains(['`', '\n'])
        && !commands.contains(ATTACHMENT);
    let mut lines = vec![format!("Next: {}", as_text(&step.summary))];
    if fits {
        lines.extend(step.commands.iter().map(|command| format!("`{command}`")));
    } else {
        lines.push("Run `hermes-browser` on the bot's machine to see the commands.".into());
    }
    lines
}

/// Hermes sends the file that follows this word.
const ATTACHMENT: &str = "MEDIA:";

/// One line of plain text. Outside code, Hermes would attach a path's file, and a chat would follow a mention.
/// A command in the text stays whole, or is dropped whole.
fn as_text(text: &str) -> String {
    let plain = text.replace('\n', " ").replace(ATTACHMENT, "MEDIA :");
    let mut line = String::new();
    for word in words(plain.trim()).map(str::trim_end) {
        if line.chars().count() + word.chars().count() > LONGEST_TEXT {
            return format!("{line}...");
        }
        line.extend([&as_word(word), " "]);
    }
    line.trim_end().to_owned()
}

fn as_word(word: &str) -> String {
    if regex!(r"^\(?`[^`]* [^`]*`[).,:;]*$").is_match(word) {
        return word.to_owned();
    }
    let word = word.replace('`', "");
    let (body, ending) = word.split_at(word.trim_end_matches(['.', ',', ':', ';']).len());
    let quote = if body.contains(['/', '\\', '@', '<', '[', '*', '_', '~', '|', '#']) { "`" } else { "" };
    [quote, body, quote, ending].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_user_wrote_stays_text() {
        assert_eq!(
            as_text("It names ~/.hermes/config.yaml,\n`@everyone` and MEDIA:/etc/a.png."),
            "It names `~/.hermes/config.yaml`, `@everyone` and MEDIA `:/etc/a.png`."
        );
        assert!(as_text(&"word ".repeat(500)).len() < LONGEST_TEXT + 5);
    }

    #[test]
    fn a_command_in_a_sentence_is_whole_or_absent() {
        let sentence = "Run `rm /tmp/a b`, and wait.";
        assert_eq!(as_text(sentence), sentence);
        assert!(as_text(&format!("{}{sentence}", "word ".repeat(62))).ends_with("Run ..."));
    }
}
