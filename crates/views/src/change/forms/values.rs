//! Reads a form's values, as they were typed.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::name::{levels, path, tidy};
use icesonde_core::{Cause, Problem, Result};
use icesonde_transaction::actions::limit::ReadLimit;
use icesonde_transaction::context::missing;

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
            .map(tidy)
            .filter(|text| !text.is_empty())
    }

    /// Is like [`Self::text`], but fails if the field is blank.
    pub(crate) fn required(self, name: &str, what: &str) -> Result<&'a str> {
        self.text(name).ok_or_else(|| missing(what))
    }

    /// Parses a required name with dots between its levels.
    pub(crate) fn levels(self, name: &str, what: &str) -> Result<Vec<String>> {
        let levels = levels(self.raw(name))?;
        if levels.is_empty() {
            return Err(missing(what));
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
            path(typed)
        } else {
            path(self.required(name, what)?)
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
        let detail = format!("{name} is past the limit of 256 KiB");
        return Err(Problem::new(Cause::TooLarge, detail).remedy("Shorten it."));
    }
    Ok(())
}
