//! What a person sees on a page, and how much of that the model is given.

use std::collections::BTreeMap;

use serde::Deserialize;

/// A page with fewer words than this may be only the shell of an app.
const THIN: usize = 150;
/// A frame of this size is the page itself, if little stands around it.
const MAIN_FRAME_SIZE: f64 = 0.25;

/// The result of `measure.js`, for a page or one of its frames.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    pub status: Option<u16>,
    /// The address after redirects, without its query.
    pub final_url: Option<String>,
    /// It is the browser's own page for a load that failed.
    pub is_error_page: bool,
    /// Whether the query names another page to return to.
    pub has_return_address: bool,
    pub content_type: String,
    /// The visible letters and digits, without those in frames.
    pub length: usize,
    /// Those that do not float above the page; of those, the ones outside menus; and the ones outside forms.
    pub words: usize,
    pub body_words: usize,
    pub words_outside_forms: usize,
    /// Links, buttons and fields.
    pub controls: usize,
    pub has_pictures: bool,
    pub has_scripts: bool,
    /// It has a timer or a connection that could still bring content, or that cannot be ruled out.
    pub may_change: bool,
    pub can_scroll: bool,
    /// It shows that it is still loading.
    pub is_busy: bool,
    /// It shows a message that is marked as an error.
    pub has_alert: bool,
    pub has_dialog: bool,
    /// How much of the content in view is covered or switched off, from 0 to 1.
    pub covered: f64,
    /// The area of its drawings, where 1 is the whole window.
    pub canvas_size: f64,
    pub has_undrawn_rows: bool,
    /// How much of the text no font can draw, from 0 to 1.
    pub without_font: f64,
    pub asks_for_password: bool,
    pub asks_for_name: bool,
    pub has_challenge: bool,
    /// Whether the browser tells sites that it has no window.
    pub is_headless: bool,
    /// The largest first.
    pub frames: Vec<Frame>,
    /// It is emptied once it has been compared, so the facts hold none of the page's text.
    pub text: SeenText,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Frame {
    /// Without its query. Empty if the page has written the frame itself.
    pub address: String,
    /// Its area, where 1 is the whole window.
    pub size: f64,
    /// Absent if the doctor could not enter it.
    pub measure: Option<Measure>,
    /// Its place among the frames that the page's own scripts cannot enter.
    pub foreign_index: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeenText {
    pub pieces: Vec<Piece>,
    /// The first letters of its content, which comes after its menus.
    pub lead: String,
    /// Its first words, in lower case and without spaces.
    pub start: String,
    /// Whether it has the text of `--find`.
    pub has_wanted: bool,
    pub has_wanted_with_shadows: bool,
}

/// A sample of the text: some letters and digits in lower case, which stand for `weight` of them.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Piece {
    pub letters: String,
    pub weight: usize,
    pub is_in_shadow: bool,
}

impl Measure {
    /// A few words beside a sign of loading are no content.
    pub fn is_empty(&self) -> bool {
        let is_placeholder = self.is_busy && self.words <= 5;
        (self.length == 0 || is_placeholder) && self.controls == 0 && !self.has_text_in_frames()
    }

    /// A frame that could not be entered may have some.
    pub fn has_text_in_frames(&self) -> bool {
        self.frames.iter().any(|frame| frame.measure.as_ref().is_none_or(|own| !own.is_empty()))
    }

    pub fn is_thin(&self) -> bool {
        self.with_frames().iter().map(|part| part.body_words).sum::<usize>() < THIN
    }

    pub fn is_covered(&self) -> bool {
        self.covered >= 0.6
    }

    /// The frame that holds the page's content, if one does.
    pub fn main_frame(&self) -> Option<&Frame> {
        self.frames.first().filter(|frame| frame.size >= MAIN_FRAME_SIZE && self.body_words < THIN / 4)
    }

    /// This one, and then all frames that were measured.
    pub fn with_frames(&self) -> Vec<&Self> {
        let frames = self.frames.iter().flat_map(|frame| &frame.measure);
        [self].into_iter().chain(frames.flat_map(Self::with_frames)).collect()
    }

    pub fn total_length(&self) -> usize {
        self.with_frames().iter().map(|part| part.length).sum()
    }

    pub fn forget_text(&mut self) {
        self.text = SeenText::default();
        self.frames.iter_mut().flat_map(|frame| &mut frame.measure).for_each(Self::forget_text);
    }
}

/// Why the model's first read lacks some text that a person sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// A second read has it.
    Late,
    /// Hermes has cut it off, and has put it in a file.
    Saved,
    /// Hermes has cut it off.
    Cut,
    Frame,
    Shadow,
    /// The tool leaves it out for another reason, as when the page marks it as hidden.
    LeftOut,
}

/// The comparison of what a person sees with what the bot's tool returned.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// The letters and digits that a person sees, and those that the model lacks.
    pub seen: usize,
    pub missing: BTreeMap<Gap, usize>,
    /// What the bot can run to get the text of a frame, a shadow root or a hidden part. It was seen to work.
    pub cure: Option<String>,
    /// Whether the page quotes the address, the status or the error of a request that failed.
    pub quotes_failure: bool,
    pub grows_on_scrolling: bool,
    /// Where the text of `--find` is.
    pub wanted: Option<Whereabouts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Whereabouts {
    Given,
    Missing(Gap),
    Nowhere,
}

impl Reading {
    /// How much of what a person sees has one of these gaps, from 0 to 1.
    pub fn share(&self, gaps: &[Gap]) -> f64 {
        let missing: usize = gaps.iter().filter_map(|gap| self.missing.get(gap)).sum();
        let float = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
        float(missing) / float(self.seen.max(1))
    }
}
