//! An error at a place in a query.

use icesonde_core::sql_text::{SqlError, TextSpan};
use icesonde_core::{Cause, Problem};

/// Makes the error for a mistake in a query, which marks `place` if there is one.
pub(super) fn bad_input(detail: &str, remedy: &str, place: Option<TextSpan>) -> SqlError {
    SqlError {
        problem: Problem::new(Cause::BadInput, detail).with_remedy(remedy),
        span: place,
    }
}

/// The result of reading a query, whose error may mark a part of its text.
pub(super) type Result<T> = std::result::Result<T, SqlError>;
