//! Counts of files and bytes. Sums saturate, because a damaged entry can hold any number.

use crate::units;

/// A number of files, and their total size.
#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Amount {
    /// How many files were counted.
    pub files: u64,
    /// The sum of their sizes in bytes, which saturates.
    pub bytes: u64,
}

impl Amount {
    /// Counts one more file, of this size in bytes.
    pub fn add_file(&mut self, bytes: u64) {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(bytes);
    }

    /// Writes the amount as in `3 files, 1.5 MiB`, where `noun` is `file`.
    pub fn describe(self, noun: &str) -> String {
        format!(
            "{}, {}",
            units::counted(self.files, noun),
            units::bytes(self.bytes)
        )
    }
}

impl FromIterator<u64> for Amount {
    fn from_iter<T: IntoIterator<Item = u64>>(sizes: T) -> Self {
        let mut amount = Self::default();
        for size in sizes {
            amount.add_file(size);
        }
        amount
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), |sum, amount| Self {
            files: sum.files + amount.files,
            bytes: sum.bytes.saturating_add(amount.bytes),
        })
    }
}

/// Adds up the values. The sum saturates.
pub fn saturating_sum(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}

/// Divides `part` by `whole`, and gives 0 if `whole` is 0.
pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        0.0
    } else {
        part as f64 / whole as f64
    }
}

/// Adds `more` to `total`, which saturates.
#[inline]
pub fn saturating_add_to(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

/// Interpolates linearly between the two nearest ranks, as NumPy and `percentile_cont` do. It gives
/// `None` if there are no values.
pub fn percentile(sorted: &[u64], percent: u8) -> Option<f64> {
    let rank = sorted.len().checked_sub(1)? as f64 * f64::from(percent) / 100.0;
    let below = *sorted.get(rank.floor() as usize)?;
    let above = *sorted.get(rank.ceil() as usize)?;
    Some(below as f64 + (above - below) as f64 * rank.fract())
}
