//! Limits on JSON, which takes many times its length once it is parsed.

use crate::{Error, Result};

const MAX_VALUES: usize = 20_000_000;

/// Fails if `text` has too many values. It counts the commas and opening brackets, so those inside
/// strings count too.
pub(crate) fn check_size(text: &[u8]) -> Result<()> {
    if text.len() <= MAX_VALUES {
        return Ok(());
    }
    let values = text
        .iter()
        .filter(|byte| matches!(byte, b',' | b'[' | b'{'))
        .count();
    if values > MAX_VALUES {
        return Err(Error::TooLarge(format!(
            "the JSON exceeds the limit of {} million values",
            MAX_VALUES / 1_000_000
        )));
    }
    Ok(())
}

/// Returns the error to report if `serde_json` met its limit on nesting, which it tells only in
/// words.
pub(crate) fn too_deep(error: &serde_json::Error) -> Option<Error> {
    let is_deep = error.to_string().starts_with("recursion limit exceeded");
    is_deep.then(|| Error::TooLarge("the JSON is nested past the limit of 128 levels".into()))
}
