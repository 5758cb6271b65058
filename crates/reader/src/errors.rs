//! The problems that several parts of the crate report.

use std::error::Error;

use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem};
use icesonde_spec::name_mapping;

/// Turns an error in decoding one of Iceberg's formats into a problem that names `file`.
pub fn format_problem(file: &str, error: icesonde_spec::Error) -> Problem {
    let cause = match error {
        icesonde_spec::Error::Truncated(_) => Cause::Truncated,
        icesonde_spec::Error::Corrupt(_) => Cause::Corrupt,
        icesonde_spec::Error::Unsupported(_) => Cause::Unsupported,
        icesonde_spec::Error::TooLarge(_) => Cause::TooLarge,
    };
    Problem::new(cause, error.to_string())
        .in_file(file)
        .caused_by(error)
}

/// Returns the refusal to rewrite a file whose `column` the table's name mapping does not reach.
///
/// Trino matches a name mapping in any letter case, so it may read values where Spark and the page
/// read null.
pub fn unmapped_column_problem(column: &str) -> Problem {
    let detail = format!(
        "the file stores the column {column}, which the table's name mapping does not include, so \
         a rewrite would lose its values"
    );
    Problem::new(Cause::Refused, detail).with_remedy(format!(
        "In the property {}, add that exact name to its column's names, or list it with no \
         field-id to discard the column.",
        name_mapping::PROPERTY
    ))
}

/// Reports that `subject` does not decode, in the words of the decoding library, less the prefixes
/// that name the library.
pub(crate) fn undecodable(subject: &str, error: impl Error + Send + Sync + 'static) -> Problem {
    let text = error.to_string();
    let reason = text
        .rsplit_once("error: ")
        .map_or(&*text, |(_, reason)| reason);

    // Java stores any bytes as a string, so such a file is not damaged. The libraries tell this
    // case apart only by their words.
    let is_not_utf8 = ["non UTF-8 data", "Invalid UTF8 sequence"]
        .iter()
        .any(|words| reason.contains(words));
    if is_not_utf8 {
        let detail = format!("{subject} contains a string that is not UTF-8");
        return Problem::new(Cause::Unsupported, detail)
            .with_remedy(
                "Select the other columns, or write the file again with that column as binary.",
            )
            .caused_by(error);
    }
    malformed(subject, reason).caused_by(error)
}

/// Reports that `subject` does not decode, for a reason that this crate has found itself.
pub(crate) fn malformed(subject: &str, reason: &str) -> Problem {
    Problem::new(
        Cause::Corrupt,
        format!("{subject} cannot be decoded ({reason})"),
    )
}

/// Reports that Arrow refused to build an array or a batch from a file's values.
pub(crate) fn undecodable_column(error: ArrowError) -> Problem {
    undecodable("a column", error)
}
