//! A change to a table or a catalog. The writer words its forms and each stage, so the page holds no code for any action.

use icesonde_core::amount::Amount;

use crate::diagnosis::{Block, Control};
pub use crate::draft::Draft;

/// The action whose one field, [`STATEMENT`], is SQL that stands for another action.
pub const SQL: &str = "sql";
pub const STATEMENT: &str = "statement";

crate::wire! {
    pub struct ActionForm {
        pub action: String,
        pub group: String,
        pub title: String,
        pub hint: String,
        pub controls: Vec<Control>,
        /// Whether it commits to the branch `main`, whatever is being looked at.
        pub is_of_main: bool,
    }

    #[derive(Copy)]
    pub enum ChangeState {
        /// These two wait for the user's word. The second follows a preview that no longer held.
        Previewed,
        Changed,
        /// There is nothing to commit, though there may be files to delete.
        Listed,
        Refused,
        Committed,
        /// The commit may have landed, or may yet.
        Unknown,
        Failed,
        Deleted,
    }

    pub struct ChangeStage {
        pub state: ChangeState,
        pub title: String,
        /// The table that changes, which a statement may have named.
        pub table: Option<String>,
        /// Whether files must be written before it can be committed.
        pub writes_files: bool,
        pub blocks: Vec<Block>,
        /// The title and the blocks, for a script.
        pub text: String,
        pub unneeded: Option<UnneededFiles>,
        /// The table's name from now on, if that has changed. It is empty after a drop.
        pub new_name: Option<Vec<String>>,
    }

    pub enum ChangeStep {
        /// `is_proven` says that the store is known to enforce the conditions.
        Commit { is_proven: bool },
        /// The part of a commit that can be cancelled. `Commit` takes it too, if it has not been taken.
        Write { is_proven: bool },
        /// Deletes what a cancelled `Write` has stored.
        Abandon,
        LookAgain,
        DeleteFiles { typed_name: String },
    }



    /// Files that can be listed.
    pub struct UnneededFiles {
        pub amount: Amount,
        /// What must be typed to delete them, if they may be.
        pub table: Option<String>,
    }
}

impl ChangeState {
    pub fn name(self) -> &'static str {
        [
            "previewed",
            "changed",
            "listed",
            "refused",
            "committed",
            "unknown",
            "failed",
            "deleted",
        ][self as usize]
    }

    pub fn asks(self) -> bool {
        matches!(self, Self::Previewed | Self::Changed)
    }
}
