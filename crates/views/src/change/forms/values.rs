//! A form's values, as they were typed.

use icesonde_core::catalog::ChangeTarget;
use icesonde_core::name::{levels, path, tidy};
use icesonde_core::{Cause, Problem, Result};
use icesonde_transaction::actions::limit::ReadLimit;
use icesonde_transaction::context::missing;

use crate::options::Options;

const MAX_VALUE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) struct FormValues<'a> {
    pub options: Options<'a>,
    /// The table or the catalog that the form was opened on.
    pub target: &'a ChangeTarget,
}

impl<'a> FormValues<'a> {
    /// As it stands, or empty.
    pub(crate) fn raw(self, name: &str) -> &'a str {
        self.options.text(name).unwrap_or_default()
    }

    /// Without the quotes that it may have been pasted with.
    pub(crate) fn text(self, name: &str) -> Option<&'a str> {
        self.options
            .text(name)
            .map(tidy)
            .filter(|text| !text.is_empty())
    }

    pub(crate) fn required(self, name: &str, what: &str) -> Result<&'a str> {
        self.text(name).ok_or_else(|| missing(what))
    }

    /// A name with dots between its levels.
    pub(crate) fn levels(self, name: &str, what: &str) -> Result<Vec<String>> {
        Some(levels(self.options.text(name).unwrap_or_default())?)
            .filter(|all| !all.is_empty())
            .ok_or_else(|| missing(what))
    }

    /// As `levels`, but backticks and double quotes always mark one level, as a column's name may well hold a dot.
    pub(crate) fn column_path(self, name: &str, what: &str) -> Result<Vec<String>> {
        match self
            .options
            .text(name)
            .filter(|text| text.contains(['`', '"']))
        {
            Some(quoted) => path(quoted),
            None => path(self.required(name, what)?),
        }
    }

    pub(crate) fn limit(self) -> Result<ReadLimit> {
        Ok(self
            .options
            .size("limit")?
            .map(ReadLimit)
            .unwrap_or_default())
    }
}

pub(crate) fn check_size(name: &str, value: &str) -> Result<()> {
    match value.len() > MAX_VALUE_BYTES {
        true => Err(Problem::new(
            Cause::TooLarge,
            format!("{name} is past the limit of 256 KiB"),
        )
        .remedy("Shorten it.")),
        false => Ok(()),
    }
}
