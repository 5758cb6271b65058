//! The error that every reader and writer of this crate returns.

/// The outcome of reading or writing one of Iceberg's formats.
pub type Result<T> = std::result::Result<T, Error>;

/// What is wrong with some bytes, as a clause for the user. The caller knows, and adds, which file
/// they came from.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes end before the format says that they should.
    #[error("{0}")]
    Truncated(String),
    /// The bytes break the format's rules.
    #[error("{0}")]
    Corrupt(String),
    /// The bytes may be valid, but use something that is not read or written here.
    #[error("{0}")]
    Unsupported(String),
    /// The bytes are past a limit that protects the worker's memory or time.
    #[error("{0}")]
    TooLarge(String),
}

impl Error {
    /// Makes an [`Error::Corrupt`]. It is cold, to keep it out of the decoders' loops.
    #[cold]
    pub(crate) fn corrupt(detail: impl Into<String>) -> Self {
        Self::Corrupt(detail.into())
    }
}
