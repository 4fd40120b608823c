//! Holds what a person sees against what the model was given, and says where each missing text is.

use super::given::{Given, Searchable};
use crate::facts::{Gap, Measure, PageEvents, Piece, Reading, Whereabouts};

/// Each sample of the page, with the gap that its place would explain.
pub fn pieces(page: &Measure) -> impl Iterator<Item = (&Piece, Gap)> {
    page.with_frames().into_iter().enumerate().flat_map(|(number, part)| {
        part.text.pieces.iter().map(move |piece| (piece, place(number > 0, piece.is_in_shadow)))
    })
}

fn place(is_in_frame: bool, is_in_shadow: bool) -> Gap {
    match (is_in_frame, is_in_shadow) {
        (true, _) => Gap::Frame,
        (false, true) => Gap::Shadow,
        (false, false) => Gap::LeftOut,
    }
}

/// `later` is a second read, after the page has settled.
pub fn compare(page: &Measure, first: &Given, later: Option<&Given>, wanted: Option<&Searchable>) -> Reading {
    let mut reading = Reading::default();
    for (piece, place) in pieces(page) {
        reading.seen += piece.weight;
        if let Some(gap) = gap(first, later, Some(place), |text| text.letters.contains(&piece.letters)) {
            *reading.missing.entry(gap).or_default() += piece.weight;
        }
    }
    reading.wanted = wanted.map(|wanted| whereabouts(Some(page), first, later, wanted));
    reading
}

pub fn whereabouts(
    page: Option<&Measure>,
    first: &Given,
    later: Option<&Given>,
    wanted: &Searchable,
) -> Whereabouts {
    let has = |text: &Searchable| text.unspaced.contains(&wanted.unspaced);
    if has(&first.shown) {
        return Whereabouts::Given;
    }
    let mut parts = page.into_iter().flat_map(Measure::with_frames).enumerate();
    let holder = parts.find(|(_, part)| part.text.has_wanted || part.text.has_wanted_with_shadows);
    let place = holder.map(|(number, part)| place(number > 0, !part.text.has_wanted));
    gap(first, later, place, has).map_or(Whereabouts::Nowhere, Whereabouts::Missing)
}

/// Why the first read lacks a text. `place` is where a person sees it, if anywhere.
fn gap(
    first: &Given,
    later: Option<&Given>,
    place: Option<Gap>,
    has: impl Fn(&Searchable) -> bool,
) -> Option<Gap> {
    if has(&first.shown) {
        None
    } else if first.saved.as_ref().is_some_and(&has) {
        Some(Gap::Saved)
    } else if later.is_some_and(|later| has(&later.shown) || later.saved.as_ref().is_some_and(&has)) {
        Some(Gap::Late)
    } else if first.loses_end {
        place.and(Some(Gap::Cut))
    } else {
        place
    }
}

/// Whether `cure` has most of the text that a frame, a shadow root or a hidden part keeps from the model.
pub fn is_cured_by(cure: &Given, page: &Measure, given: &Given) -> bool {
    let lacking: Vec<_> =
        pieces(page).map(|(piece, _)| piece).filter(|piece| !given.leads_to(&piece.letters)).collect();
    let weight = |is_wanted: &dyn Fn(&&&Piece) -> bool| {
        lacking.iter().filter(is_wanted).map(|piece| piece.weight).sum::<usize>()
    };
    weight(&|piece| cure.leads_to(&piece.letters)) * 5 > weight(&|_| true) * 4
}

/// An app that could not get its data often shows the address, the status or the browser's own error.
pub fn quotes_failure(page: &Measure, events: &PageEvents) -> bool {
    let requests = events.failed_requests.iter().flat_map(|request| {
        let path = url::Url::parse(&request.url).map(|url| url.path().to_owned()).unwrap_or_default();
        [path, request.why.strip_prefix("HTTP ").unwrap_or_default().to_owned(), "Failed to fetch".to_owned()]
    });
    let mut signs = requests.map(|sign| Searchable::new(&sign).unspaced).filter(|sign| sign.len() >= 3);
    signs.any(|sign| page.with_frames().iter().any(|part| part.text.start.contains(&sign)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Frame, SeenText};

    fn showing(words: &[(&str, bool)]) -> Measure {
        let piece = |&(letters, is_in_shadow): &(&str, bool)| Piece {
            letters: letters.into(),
            weight: 10,
            is_in_shadow,
        };
        Measure {
            text: SeenText { pieces: words.iter().map(piece).collect(), ..SeenText::default() },
            ..Measure::default()
        }
    }

    #[test]
    fn each_missing_text_is_laid_to_its_place_unless_a_second_read_has_it() {
        let mut page = showing(&[("menu", false), ("price", false), ("note", false), ("plan", true)]);
        page.frames
            .push(Frame { measure: Some(showing(&[("help", false), ("faq", false)])), ..Frame::default() });
        let (first, later) = (Given::plain("Menu\nF.A.Q.".into()), Given::plain("Menu Price".into()));
        let reading = compare(&page, &first, Some(&later), None);
        let expected = [(Gap::Late, 10), (Gap::Frame, 10), (Gap::Shadow, 10), (Gap::LeftOut, 10)];
        assert_eq!((reading.seen, reading.missing), (60, expected.into()));
        assert!(is_cured_by(&Given::plain("price note plan help".into()), &page, &first));
        assert!(!is_cured_by(&later, &page, &first));
    }

    #[test]
    fn a_wanted_text_is_found_whatever_its_case_and_spacing_but_not_its_punctuation() {
        let found = |wanted: &str, page: &Measure| {
            whereabouts(Some(page), &Given::plain("Total:\n 4.2 EUR".into()), None, &Searchable::new(wanted))
        };
        let mut page = Measure::default();
        assert_eq!(
            [found("total: 4.2eur", &page), found("42 EUR", &page)],
            [Whereabouts::Given, Whereabouts::Nowhere]
        );
        page.text.has_wanted_with_shadows = true;
        assert_eq!(found("42 EUR", &page), Whereabouts::Missing(Gap::Shadow));
    }
}
