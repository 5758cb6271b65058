//! The errors that several parts of the crate give.

use icesonde_core::name::dotted;
use icesonde_core::{Cause, Problem};

pub(crate) fn no_such_table(name: &[String]) -> Problem {
    Problem::new(
        Cause::NotFound,
        format!("the catalog has no table {}", dotted(name)),
    )
    .remedy("Check the name. It may have been renamed or dropped.")
}

pub(crate) fn file_format_error(location: &str, error: icesonde_spec::Error) -> Problem {
    let cause = if matches!(error, icesonde_spec::Error::Unsupported(_)) {
        Cause::Unsupported
    } else {
        Cause::Corrupt
    };
    Problem::new(cause, error.to_string())
        .in_file(location)
        .caused_by(error)
}

/// For what a library refuses though its input has been checked.
pub(crate) fn unwritable(error: impl ToString) -> Problem {
    Problem::new(
        Cause::Unsupported,
        format!("the rows could not be written ({})", error.to_string()),
    )
    .remedy("Make this change with an engine.")
}

pub(crate) fn verification_failed(detail: String) -> Problem {
    Problem::new(Cause::Refused, detail)
        .remedy("Nothing was committed. Make this change with an engine.")
}

pub(crate) fn source_changed(how: &str) -> Problem {
    Problem::new(
        Cause::Conflict,
        format!("the source has changed since the preview: {how}"),
    )
}
