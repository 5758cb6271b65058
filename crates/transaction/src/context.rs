//! What a planner has to go by, besides its action and the table.

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::coverage::Progress;
use icesonde_core::{Problem, Result};
use uuid::Uuid;

use crate::base::BaseVersion;
use crate::catalog::operations::CatalogOperations;
use crate::data::progress::ProgressMeter;
use crate::write_env::WriteEnv;

/// What is needed to plan an action, or to delete the files that it frees.
#[derive(Clone, Copy)]
pub struct ActionContext<'a> {
    /// The store and the catalog's connection.
    pub env: &'a WriteEnv,
    /// The table or the catalog that changes.
    pub target: &'a ChangeTarget,
    /// The catalog, unless the table was opened without one that takes commits.
    pub catalog: Option<&'a dyn CatalogOperations>,
    /// A random value that is the same at each attempt, for whatever must be random and is shown.
    pub seed: Uuid,
    /// The callback that is told how far any reading has come.
    pub progress: Progress<'a>,
}

impl<'a> ActionContext<'a> {
    /// The catalog, for an action that cannot be planned without one.
    pub(crate) fn require_catalog(self) -> Result<&'a dyn CatalogOperations> {
        self.catalog.ok_or_else(|| {
            Problem::bad_input("this action needs a catalog").with_remedy(
                "Open a REST catalog, or a Dell ECS catalog (which keeps its table pointers in the \
                 bucket).",
            )
        })
    }

    /// Whether the change takes no commit here, so that it is only planned for another engine.
    pub fn is_handed_off(self, base: Option<&BaseVersion>) -> bool {
        matches!(self.target.catalog_kind, CatalogKind::Outside { .. })
            || base.is_some_and(|base| base.version.is_moved())
    }

    /// Whether the store can be reached only with what a REST catalog vends for a table it has.
    pub(crate) fn has_only_vended_credentials(self) -> bool {
        matches!(
            self.target.catalog_kind,
            CatalogKind::Rest {
                has_keys: false,
                ..
            }
        )
    }

    /// Starts to report progress through `total` rows or bytes.
    pub(crate) fn meter(self, total: u64) -> ProgressMeter<'a> {
        ProgressMeter::new(self.env, self.progress, total)
    }
}

/// The error for a value that an action needs, and lacks.
pub fn missing_value(what: &str) -> Problem {
    Problem::bad_input(format!("{what} is missing")).with_remedy("Enter the missing value.")
}
