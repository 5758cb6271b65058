//! What a planner has to go by, besides its action and the table.

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::coverage::Progress;
use icesonde_core::{Problem, Result};
use uuid::Uuid;

use crate::base::BaseVersion;
use crate::catalog::operations::CatalogOperations;
use crate::write_env::WriteEnv;

/// The surroundings of one action.
#[derive(Clone, Copy)]
pub struct ActionContext<'a> {
    /// The way to the store.
    pub lake: &'a WriteEnv,
    /// The table or the catalog that changes.
    pub target: &'a ChangeTarget,
    /// The catalog, unless the table was opened without one that takes commits.
    pub catalog: Option<&'a dyn CatalogOperations>,
    /// It is the same at each attempt, for whatever must be random and is shown.
    pub seed: Uuid,
    /// It is told how far any reading has come.
    pub progress: Progress<'a>,
}

impl<'a> ActionContext<'a> {
    pub(crate) fn catalog(self) -> Result<&'a dyn CatalogOperations> {
        self.catalog.ok_or_else(|| {
            Problem::bad_input("this action needs a catalog").remedy("Open an ECS or REST catalog.")
        })
    }

    /// Whether the change takes no commit here, so that it is only planned for another engine.
    pub fn is_handed_off(self, base: Option<&BaseVersion>) -> bool {
        matches!(self.target.venue, CatalogKind::Outside { .. })
            || base.is_some_and(|base| base.refusal_if_moved().is_some())
    }
}

/// The error for a value that an action needs, and lacks.
pub fn missing(what: &str) -> Problem {
    Problem::bad_input(format!("{what} is missing")).remedy("Fill it in.")
}
