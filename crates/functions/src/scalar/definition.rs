//! How a family of functions declares each of its signatures.

use icesonde_core::Result;

use crate::function::{Argument, Function, RowFunction};
use crate::types::SqlType;

/// Gives the result's type where a signature cannot, from the function as its signature made it.
pub(super) type Typing = fn(&Function, &[Argument]) -> Result<SqlType>;

/// One signature of a function. A name that starts with `$` is for the planner alone.
pub(super) struct Definition {
    pub(super) signature: &'static str,
    pub(super) body: RowFunction,
    pub(super) takes_nulls: bool,
    pub(super) typing: Option<Typing>,
}

pub(super) const fn define(signature: &'static str, body: RowFunction) -> Definition {
    Definition {
        signature,
        body,
        takes_nulls: false,
        typing: None,
    }
}

impl Definition {
    /// The body is called for nulls too.
    pub(super) const fn taking_nulls(self) -> Self {
        Self {
            takes_nulls: true,
            ..self
        }
    }

    pub(super) const fn typed_by(self, typing: Typing) -> Self {
        Self {
            typing: Some(typing),
            ..self
        }
    }
}
