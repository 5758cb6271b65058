//! The reason why SQL cannot be written for an engine.

use icesonde_core::Problem;

/// Why an engine gets no statement. It completes "No statement is given, as …".
#[derive(Clone)]
pub struct Untranslatable(pub String);

/// What the page would refuse gets no statement.
impl From<Problem> for Untranslatable {
    fn from(problem: Problem) -> Self {
        Self(problem.detail)
    }
}

pub type Translation<T> = Result<T, Untranslatable>;

pub fn because<T>(reason: impl Into<String>) -> Translation<T> {
    Err(Untranslatable(reason.into()))
}
