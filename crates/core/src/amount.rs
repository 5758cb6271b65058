//! Counts of files and bytes. Sums saturate, because a damaged entry can hold any number.

#[derive(Debug, Clone, PartialEq, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Amount {
    pub files: u64,
    pub bytes: u64,
}

impl Amount {
    /// Saturates, because a damaged entry can hold any size.
    pub fn add(&mut self, bytes: u64) {
        *self = Self {
            files: self.files + 1,
            bytes: self.bytes.saturating_add(bytes),
        };
    }

    /// Such as `3 files, 1.5 MiB`.
    pub fn text(self, noun: &str) -> String {
        format!(
            "{}, {}",
            crate::units::counted(self.files, noun),
            crate::units::bytes(self.bytes)
        )
    }
}

impl FromIterator<u64> for Amount {
    fn from_iter<T: IntoIterator<Item = u64>>(sizes: T) -> Self {
        let mut amount = Self::default();
        sizes.into_iter().for_each(|size| amount.add(size));
        amount
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            files: a.files + b.files,
            bytes: a.bytes.saturating_add(b.bytes),
        })
    }
}

/// Saturates, because a damaged entry can hold any number.
pub fn total(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}

/// 0 of nothing.
pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        0.0
    } else {
        part as f64 / whole as f64
    }
}

/// Saturates, because a damaged entry can hold any number.
pub fn add_to(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

/// Linear between the two nearest ranks, as NumPy and `percentile_cont` do it.
pub fn percentile(sorted: &[u64], percent: u8) -> Option<f64> {
    let rank = sorted.len().checked_sub(1)? as f64 * f64::from(percent) / 100.0;
    let (below, above) = (
        *sorted.get(rank.floor() as usize)?,
        *sorted.get(rank.ceil() as usize)?,
    );
    Some(below as f64 + (above - below) as f64 * rank.fract())
}
