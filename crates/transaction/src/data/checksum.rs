//! What some rows add up to, in any order.

use arrow::array::ArrayRef;
use icesonde_reader::row_difference::fingerprints;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Checksum {
    pub rows: u64,
    sum: u128,
}

impl Checksum {
    pub(crate) fn add(&mut self, columns: &[ArrayRef], rows: usize) {
        self.rows += rows as u64;
        self.sum = fingerprints(columns, rows)
            .into_iter()
            .fold(self.sum, u128::wrapping_add);
    }
}
