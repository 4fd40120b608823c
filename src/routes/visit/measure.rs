//! Asks a page what a person sees on it.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::facts::{Measure, StepError};

/// A JavaScript expression in one line, so that it can be an argument of a command. `wanted` may be empty.
pub fn question(wanted: &str) -> String {
    let function = include_str!("measure.js").lines().map(str::trim).collect::<Vec<_>>().join(" ");
    format!("({function})(decodeURIComponent('{}'))", utf8_percent_encode(wanted, NON_ALPHANUMERIC))
}

/// `output` holds the value of the question somewhere.
pub fn answer(output: &str) -> Result<Measure, StepError> {
    let decode = |rest: &str| {
        serde_json::from_str(&percent_decode_str(rest.split_once(":end")?.0).decode_utf8_lossy()).ok()
    };
    let measure = output.split("page:").find_map(decode);
    measure.ok_or_else(|| StepError::Unsupported("the page gave no answer to the doctor's script".into()))
}
