//! The errors that several parts of the crate give.

use icesonde_core::name::{dotted_name, parse_table_name};
use icesonde_core::{Cause, Problem, Result};

/// The catalog has no table of this name.
pub(crate) fn no_such_table(name: &[String]) -> Problem {
    let detail = format!("the catalog has no table {}", dotted_name(name));
    Problem::new(Cause::NotFound, detail)
        .with_remedy("Check the name. The table may have been renamed or dropped.")
}

/// The table was opened without a catalog that takes commits.
pub(crate) fn no_catalog() -> Problem {
    Problem::bad_input("the table has no catalog")
}

/// An action on a table was asked of a target that names none.
pub(crate) fn table_required() -> Problem {
    Problem::bad_input("this action needs a table")
}

/// The table needs something that this crate cannot write, and another engine may.
pub(crate) fn needs_engine(detail: impl Into<String>) -> Problem {
    Problem::new(Cause::Unsupported, detail).with_remedy("Make this change with a query engine.")
}

/// A library has refused some rows, though they had been checked.
pub(crate) fn unwritable(error: impl ToString) -> Problem {
    needs_engine(format!(
        "the rows could not be written ({})",
        error.to_string()
    ))
}

/// A task has read its files back, and they do not hold what they should.
pub(crate) fn verification_failed(detail: String) -> Problem {
    Problem::new(Cause::Refused, detail)
        .with_remedy("Nothing was committed. Make this change with a query engine.")
}

/// The rows to be written are not those that were previewed.
pub(crate) fn source_changed(how: &str) -> Problem {
    Problem::new(
        Cause::Conflict,
        format!("the source has changed since the preview: {how}"),
    )
}

/// Fails unless the user has typed the table's name. `purpose` ends the remedy's sentence.
pub(crate) fn check_typed_name(name: &[String], typed_name: &str, purpose: &str) -> Result<()> {
    let dotted = dotted_name(name);
    if typed_name == dotted || parse_table_name(typed_name).is_ok_and(|typed| typed == name) {
        return Ok(());
    }
    Err(
        Problem::bad_input("the name that you typed is not the table's name")
            .with_remedy(format!("Type {dotted} to {purpose}.")),
    )
}
