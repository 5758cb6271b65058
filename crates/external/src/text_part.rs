//! The unit in which text is parsed.

use crate::csv::layout::CsvLayout;

/// Some whole rows of a text file.
#[derive(Clone, Copy)]
pub(crate) struct TextPart<'a> {
    pub location: &'a str,
    pub text: &'a str,
    /// How many lines of the file come before this part.
    pub lines_before: usize,
    /// How many rows of the file come before this part, without a header.
    pub rows_before: usize,
    /// The layout of a CSV file, or `None` for JSON.
    pub layout: Option<&'a CsvLayout>,
    /// Whether the part begins where the file does.
    pub is_first: bool,
    /// Whether more parts of the file follow.
    pub has_more: bool,
}
