//! The precision of a time or a timestamp.

/// The unit in which a time or a timestamp is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum TimeUnit {
    /// The count is of milliseconds, which no Iceberg type uses.
    Millis,
    /// The count is of microseconds.
    Micros,
    /// The count is of nanoseconds.
    Nanos,
}

impl TimeUnit {
    /// Returns how many of this unit make a second.
    pub fn per_second(self) -> i64 {
        match self {
            Self::Millis => 1_000,
            Self::Micros => 1_000_000,
            Self::Nanos => 1_000_000_000,
        }
    }

    /// Returns how many nanoseconds make one of this unit.
    pub(crate) fn nanos(self) -> i64 {
        1_000_000_000 / self.per_second()
    }
}
