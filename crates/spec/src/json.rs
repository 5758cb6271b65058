//! Limits on JSON, which takes many times its length once it is parsed.

use crate::{Error, Result};

const MAX_VALUES: usize = 20_000_000;

/// Counts the commas and opening brackets, so those inside strings count too.
pub(crate) fn check_size(text: &[u8]) -> Result<()> {
    let values = || {
        text.iter()
            .filter(|byte| matches!(byte, b',' | b'[' | b'{'))
            .count()
    };
    if text.len() > MAX_VALUES && values() > MAX_VALUES {
        return Err(Error::TooLarge(format!(
            "its JSON is past the limit of {} million values",
            MAX_VALUES / 1_000_000
        )));
    }
    Ok(())
}

/// `serde_json` has this limit, and tells of it only in words.
pub(crate) fn too_deep(error: &serde_json::Error) -> Option<Error> {
    let is_deep = error.to_string().starts_with("recursion limit exceeded");
    is_deep.then(|| Error::TooLarge("its JSON is nested past the limit of 128 levels".into()))
}
