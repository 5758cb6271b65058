//! How a family of functions declares each of its signatures.

use icesonde_core::Result;

use crate::function::{Argument, Function, RowFunction};
use crate::types::SqlType;

/// Gives the result's type where a signature cannot, from the function as its signature made it.
pub(super) type Typing = fn(&Function, &[Argument]) -> Result<SqlType>;

/// One signature of a function. A name that starts with `$` is for the planner alone.
pub(super) struct Definition {
    /// The name and the types, in the form that [`crate::signature`] describes.
    pub(super) signature: &'static str,
    /// The code that computes one row.
    pub(super) body: RowFunction,
    /// Whether the body is called for null arguments too.
    pub(super) takes_nulls: bool,
    /// A rule that checks the call further, and replaces the signature's result type.
    pub(super) typing: Option<Typing>,
}

/// Declares a signature whose result is null if any argument is.
pub(super) const fn define(signature: &'static str, body: RowFunction) -> Definition {
    Definition {
        signature,
        body,
        takes_nulls: false,
        typing: None,
    }
}

impl Definition {
    /// Has the body called for null arguments too.
    pub(super) const fn taking_nulls(self) -> Self {
        Self {
            takes_nulls: true,
            ..self
        }
    }

    /// Has `typing` check the call and settle the result's type.
    pub(super) const fn typed_by(self, typing: Typing) -> Self {
        Self {
            typing: Some(typing),
            ..self
        }
    }
}
