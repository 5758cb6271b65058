//! Reads a form's values, as they were typed.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::name::{parse_dotted_name, parse_table_name, trim_pasted};
use icesonde_core::{Cause, Problem, Result};
use icesonde_transaction::actions::limit::ReadLimit;
use icesonde_transaction::context::missing_value;

use crate::options::Options;

const MAX_VALUE_BYTES: usize = 256 << 10;

/// The values of a filled-in form.
///
/// Where a method takes `what`, that describes the field in the problem for a blank one.
#[derive(Clone, Copy)]
pub(super) struct FormValues<'a> {
    pub options: Options<'a>,
    /// The table or the catalog that the form was opened on.
    pub target: &'a ChangeTarget,
}

impl<'a> FormValues<'a> {
    /// Returns a value with any quotes that it has, or an empty text if the field is blank.
    pub(crate) fn raw(self, name: &str) -> &'a str {
        self.options.text(name).unwrap_or_default()
    }

    /// Returns a value without the quotes that it may have been pasted with, or `None` if blank.
    pub(crate) fn text(self, name: &str) -> Option<&'a str> {
        self.options
            .text(name)
            .map(trim_pasted)
            .filter(|text| !text.is_empty())
    }

    /// Is like [`Self::text`], but fails if the field is blank.
    pub(crate) fn required(self, name: &str, what: &str) -> Result<&'a str> {
        self.text(name).ok_or_else(|| missing_value(what))
    }

    /// Parses a required name with dots between its levels.
    pub(crate) fn levels(self, name: &str, what: &str) -> Result<Vec<String>> {
        let levels = parse_table_name(self.raw(name))?;
        if levels.is_empty() {
            return Err(missing_value(what));
        }
        Ok(levels)
    }

    /// Parses the required path of a column.
    ///
    /// Unlike in [`Self::levels`], backticks and double quotes always mark one level, as a column's
    /// name may well hold a dot.
    pub(crate) fn column_path(self, name: &str, what: &str) -> Result<Vec<String>> {
        let typed = self.raw(name);
        if typed.contains(['`', '"']) {
            parse_dotted_name(typed)
        } else {
            parse_dotted_name(self.required(name, what)?)
        }
    }

    /// Parses the most bytes that the action may read, which has a default.
    pub(crate) fn limit(self) -> Result<ReadLimit> {
        let bytes = self.options.size("limit")?;
        Ok(bytes.map(ReadLimit).unwrap_or_default())
    }
}

/// Fails if the value of a field, or a statement, is too long.
pub(crate) fn check_size(name: &str, value: &str) -> Result<()> {
    if value.len() > MAX_VALUE_BYTES {
        let detail = format!("{name} is longer than the limit of 256 KiB");
        return Err(Problem::new(Cause::TooLarge, detail).with_remedy("Shorten the text."));
    }
    Ok(())
}
