//! An error at a place in a query.

use icesonde_core::sql_text::{SqlError, TextSpan};
use icesonde_core::{Cause, Problem};

pub(super) fn bad(detail: &str, remedy: &str, place: Option<TextSpan>) -> SqlError {
    SqlError {
        problem: Problem::new(Cause::BadInput, detail).remedy(remedy),
        place,
    }
}

pub(super) type Result<T> = std::result::Result<T, SqlError>;
