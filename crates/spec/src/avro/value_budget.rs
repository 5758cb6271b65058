//! A limit on the values that one record may decode to.

use super::cursor::{Decoded, Malformed};
use crate::{Error, Result};

/// A decoded value takes some 40 bytes, and a stored one may take none.
const MAX_VALUES: usize = 4_000_000;

/// The number of values that a record may still decode to.
pub(crate) struct ValueBudget(usize);

impl ValueBudget {
    /// Runs `read` with one record's budget. If it spends it all and fails, the error is
    /// [`Error::TooLarge`].
    pub(crate) fn for_record<T>(read: impl FnOnce(&mut Self) -> Decoded<T>) -> Result<T> {
        let mut budget = Self(MAX_VALUES);
        read(&mut budget).map_err(|malformed| match budget.0 {
            0 => Error::TooLarge(format!(
                "a record exceeds the limit of {} million values",
                MAX_VALUES / 1_000_000
            )),
            _ => malformed.into(),
        })
    }

    /// Counts one value, and fails if the budget is used up.
    #[inline]
    pub(crate) fn spend(&mut self) -> Decoded<()> {
        self.0 = self.0.checked_sub(1).ok_or(Malformed)?;
        Ok(())
    }
}
