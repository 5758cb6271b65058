//! `LIKE`. Arrow's kernel does the matching, and takes a backslash for the escape, where SQL has
//! none.

use icesonde_core::Result;
use icesonde_spec::predicate::like_pattern;

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::problems::{invalid, quoted};
use crate::value::SqlValue;

/// The functions that rewrite a `LIKE` pattern, with or without an `ESCAPE`, for Arrow's kernel.
pub(super) const ALL: &[Definition] = &[
    define("$like_pattern(varchar) -> varchar", pattern),
    define("$like_pattern(varchar, varchar) -> varchar", pattern),
];

fn pattern(call: &RowArguments) -> Result<SqlValue> {
    let escape = call
        .optional(1)
        .map(|escape| escape.text().parse::<char>())
        .transpose()
        .map_err(|_| invalid("ESCAPE takes one character"))?;
    let pattern = like_pattern(call.text(0), escape);
    pattern.map(SqlValue::from).ok_or_else(|| {
        invalid(format!(
            "in the pattern {}, only %, _ or the escape may follow the escape",
            quoted(call.text(0))
        ))
    })
}
