//! A checksum of rows that does not depend on their order.

use arrow::array::ArrayRef;
use icesonde_reader::row_difference::row_fingerprints;

/// The count of some rows, and the sum of their fingerprints.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Checksum {
    pub rows: u64,
    sum: u128,
}

impl Checksum {
    /// Adds the `rows` rows that these columns have.
    pub(crate) fn add(&mut self, columns: &[ArrayRef], rows: usize) {
        self.rows += rows as u64;
        for fingerprint in row_fingerprints(columns, rows) {
            self.sum = self.sum.wrapping_add(fingerprint);
        }
    }
}
