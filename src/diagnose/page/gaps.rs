//! What a person sees on a page and the model is not given, and how much of the page that leaves.

use std::time::Duration;

use super::obstacles::PageCheck;
use crate::facts::{Gap, Measure, Platform, Reading};
use crate::report::page::Coverage;
use crate::report::{Code, Finding, Scope};

/// A gap matters if it is this much of the page, or has this many letters.
const NOTABLE_SHARE: f64 = 0.1;
const NOTABLE_LETTERS: usize = 1000;
/// Tools leave out labels, icons and repeated links on any page, so only a large share of that kind counts.
const NOTABLE_LEFT_OUT: f64 = 0.35;
/// The bot cannot read a page of which it lacks this much, and has none of it if it lacks the second.
const MOST: f64 = 0.4;
const ALL_BUT_A_LITTLE: f64 = 0.8;
/// A drawing of this size is content. It is all the content if the page has only a few words.
const NOTABLE_CANVAS: f64 = 0.15;
const FEW_WORDS: usize = 12;

const ASK_FOR_PICTURE: &str = "Ask the bot to take a screenshot of the page and look at it.";

impl PageCheck<'_> {
    fn reading(&self) -> Option<(&Reading, &Measure)> {
        self.visit.reading.as_ref().zip(self.visit.measure.as_ref())
    }

    /// Whether the bot can open the file in which Hermes saves the rest of a long page.
    fn reads_files(&self) -> bool {
        let has_tool = |platform: &Platform| {
            platform.has_terminal || platform.toolsets.iter().any(|toolset| toolset == "file")
        };
        self.context.needed_platforms().filter(|platform| platform.on).all(has_tool)
    }

    fn cuts(&self) -> &'static [Gap] {
        if self.reads_files() { &[Gap::Cut] } else { &[Gap::Cut, Gap::Saved] }
    }

    /// How much of the visible text the first read leaves out of the bot's reach.
    fn missing_share(&self) -> f64 {
        let gaps = [&[Gap::Late, Gap::Frame, Gap::Shadow, Gap::LeftOut], self.cuts()].concat();
        self.visit.reading.as_ref().map_or(0.0, |reading| reading.share(&gaps))
    }

    /// For a page with no obstacle that stops the bot: how much it gets, and whether that is most of the page.
    pub(super) fn coverage(&self) -> (Coverage, bool) {
        let is_only_drawing =
            self.measure().is_some_and(|page| has_drawing(page) && page.body_words < FEW_WORDS);
        if self.gaps().is_empty() {
            return (Coverage::All, true);
        }
        if self.visit.read == Some(Ok(0)) {
            return (Coverage::None, false);
        }
        match self.missing_share() {
            missing if missing >= ALL_BUT_A_LITTLE && !self.is_only_cut() => (Coverage::None, false),
            missing => (Coverage::Part, (missing < MOST || self.is_only_cut()) && !is_only_drawing),
        }
    }

    /// The start of a long page is its content too.
    fn is_only_cut(&self) -> bool {
        self.visit
            .reading
            .as_ref()
            .is_some_and(|reading| self.missing_share() - reading.share(self.cuts()) < MOST)
            && self.visit.reading.as_ref().is_some_and(|reading| reading.share(self.cuts()) > 0.0)
    }

    /// One warning for each part of the page that the bot lacks.
    pub(super) fn gaps(&self) -> Vec<Finding> {
        let Some((reading, page)) = self.reading() else { return Vec::new() };
        let is_notable = |gaps: &[Gap]| {
            let letters: usize = gaps.iter().filter_map(|gap| reading.missing.get(gap)).sum();
            reading.share(gaps) >= NOTABLE_SHARE || letters >= NOTABLE_LETTERS
        };
        let rows = [
            reading.share(&[Gap::Late]).ge(&(2.0 * NOTABLE_SHARE)).then(|| self.late(reading)),
            is_notable(&[Gap::Frame]).then(|| self.in_frame(reading, page)),
            is_notable(&[Gap::Shadow]).then(|| self.in_shadow(reading)),
            reading.share(&[Gap::LeftOut]).ge(&NOTABLE_LEFT_OUT).then(|| self.left_out(reading, page)),
            is_notable(self.cuts()).then(|| self.cut(reading)),
            has_drawing(page).then(|| self.drawing()),
            (reading.grows_on_scrolling || page.with_frames().iter().any(|part| part.has_undrawn_rows))
                .then(|| self.rows()),
        ];
        rows.into_iter().flatten().collect()
    }

    fn part(&self, what: &str) -> Finding {
        Code::LaunchUrlPartial
            .warn(format!("{what} The bot does not get that part of {}.", self.visit.url))
            .brief("--url is read in part")
    }

    fn late(&self, reading: &Reading) -> Finding {
        let seconds = self.visit.waited.max(Duration::from_secs(1)).as_secs();
        let finding = Code::LaunchUrlLate
            .warn(format!(
                "{} draws its content late, up to {seconds} s after the bot's first look.",
                self.visit.url
            ))
            .brief("--url is drawn late");
        with_share(finding, reading, &[Gap::Late], "came only with a second read").remedy(
            Scope::Conversation,
            format!("Tell the bot to wait {} seconds on this site, and then to read the page again. (Tried: that works.)", seconds + 2),
        )
    }

    fn in_frame(&self, reading: &Reading, page: &Measure) -> Finding {
        let address = page
            .frames
            .first()
            .map(|frame| frame.address.as_str())
            .filter(|address| address.starts_with("http"));
        let otherwise = address.map_or(ASK_FOR_PICTURE.into(), |address| {
            format!("Tell the bot to open the frame's own address, {address}.")
        });
        with_cure(
            with_share(self.part("Some text is in a frame."), reading, &[Gap::Frame], "is in frames"),
            reading,
            &otherwise,
        )
    }

    fn in_shadow(&self, reading: &Reading) -> Finding {
        let finding = self.part("Some text is inside web components, in their shadow roots.");
        with_cure(
            with_share(finding, reading, &[Gap::Shadow], "is in shadow roots"),
            reading,
            ASK_FOR_PICTURE,
        )
    }

    fn left_out(&self, reading: &Reading, page: &Measure) -> Finding {
        let finding = if page.is_covered() {
            self.covered(" The tool leaves out the text behind it.")
        } else {
            self.part("The tool leaves out some text that a person sees, as it does where a page marks text as hidden.")
        };
        let finding = with_share(finding, reading, &[Gap::LeftOut], "is not in the tool's answer");
        if page.is_covered() && reading.cure.is_none() {
            finding
        } else {
            with_cure(finding, reading, ASK_FOR_PICTURE)
        }
    }

    fn cut(&self, reading: &Reading) -> Finding {
        let finding = with_share(
            self.part("Hermes cuts the end of a long page off."),
            reading,
            self.cuts(),
            "comes after the cut",
        );
        let remedy = if self.reads_files() || !reading.missing.contains_key(&Gap::Saved) {
            "Give the bot the address of the section that it needs, or of a shorter page."
        } else {
            "Hermes saves the rest in a file. Turn on the file toolset with `hermes tools`, so that the bot can read it."
        };
        finding.remedy(Scope::Conversation, remedy)
    }

    fn drawing(&self) -> Finding {
        let finding = self.part("Some content is drawn on a canvas, which has no text.");
        finding
            .evidence("the page", "has a large canvas with no text over it")
            .remedy(Scope::Conversation, ASK_FOR_PICTURE)
    }

    fn rows(&self) -> Finding {
        self.part("More rows are drawn only on scrolling.")
            .evidence("the page", "keeps room for rows that it has not drawn, or grew when it was scrolled")
            .remedy(Scope::Conversation, "Tell the bot to scroll and read again until it has the row, or to use the page's search or export.")
    }

    pub(super) fn covered(&self, effect: &str) -> Finding {
        Code::LaunchUrlCovered
            .warn(format!(
                "An overlay covers {}, as a consent wall or a paywall does.{effect}",
                self.visit.url
            ))
            .brief("--url is covered")
    }

    /// A wall whose text still reaches the model stops only its clicks.
    pub(super) fn stopped_clicks(&self) -> Option<Finding> {
        let share = self.measure().filter(|page| page.is_covered())?.covered;
        let finding =
            self.covered(" The bot gets the text, but must answer the overlay before it can click.");
        Some(finding.evidence("the page", format!("{:.0}% of the text in view is behind it", share * 100.0)))
    }
}

fn has_drawing(page: &Measure) -> bool {
    let in_main_frame = page.main_frame().and_then(|frame| frame.measure.as_ref());
    [page].into_iter().chain(in_main_frame).any(|part| part.canvas_size >= NOTABLE_CANVAS)
}

fn with_share(finding: Finding, reading: &Reading, gaps: &[Gap], what: &str) -> Finding {
    finding.evidence("the page", format!("{:.0}% of its visible text {what}", reading.share(gaps) * 100.0))
}

fn with_cure(finding: Finding, reading: &Reading, otherwise: &str) -> Finding {
    let tried =
        reading.cure.as_ref().map(|cure| format!("Tell the bot to {cure}. (Tried: that gives the text.)"));
    finding.remedy(Scope::Conversation, tried.as_deref().unwrap_or(otherwise))
}
