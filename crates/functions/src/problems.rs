//! The two kinds of error that a value can cause, and how a message quotes a value.

use icesonde_core::{Cause, Problem};

/// Makes the error for a value on which Trino also fails. `try` and `TRY_CAST` give a null in its
/// place.
pub(crate) fn invalid(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::BadInput, detail)
        .with_remedy("Correct it, or put try() around the expression to get a null there.")
}

/// Makes the error for a value for which Trino has an answer that is not computed here. `try` does
/// not hide it.
pub(crate) fn unsupported(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::Unsupported, detail).with_remedy(remedy)
}

/// Puts a user's text in quotes for a message, and cuts it off if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 80;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("'{}…'", &text[..end]),
        None => format!("'{text}'"),
    }
}
