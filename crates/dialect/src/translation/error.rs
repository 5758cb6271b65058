//! The reason why SQL cannot be written for an engine.

use icesonde_core::Problem;

/// Why an engine gets no statement. It completes "No statement is given, as …".
#[derive(Clone)]
pub struct Untranslatable(
    /// The reason, as a clause in which "it" is the engine.
    pub String,
);

/// What the page would refuse gets no statement.
impl From<Problem> for Untranslatable {
    fn from(problem: Problem) -> Self {
        Self(problem.detail)
    }
}

/// Something that is written for an engine, or the reason why it cannot be.
pub type Translation<T> = Result<T, Untranslatable>;

/// Refuses a translation, for a reason that completes "No statement is given, as …".
pub fn untranslatable<T>(reason: impl Into<String>) -> Translation<T> {
    Err(Untranslatable(reason.into()))
}
