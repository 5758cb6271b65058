//! A change to a table or a catalog. The writer words its forms and each stage, so the page holds no code for any action.

use icesonde_core::{Paths, Problem};

use crate::diagnosis::{Amount, Block, Control, Subject};
use crate::scan::Version;

/// The action whose one field, [`STATEMENT`], is SQL that stands for another action.
pub const SQL: &str = "sql";
pub const STATEMENT: &str = "statement";
/// What a [`Query`] calls its `pinned` table.
pub const PINNED: &str = "icesonde:pinned";

crate::wire! {
    /// An action, and its form's values as they were typed.
    #[derive(Default)]
    pub struct Draft {
        pub action: String,
        pub values: Vec<(String, String)>,
    }

    pub struct Target {
        pub venue: Venue,
        /// With none, it is the catalog that changes.
        pub table: Option<Vec<String>>,
        pub paths: Paths,
        pub subject: Subject,
    }

    pub enum Venue {
        Ecs { root: String },
        /// `has_keys` says that the store can be reached without a table's grant.
        Rest { has_keys: bool },
        /// A metadata file that takes no commit, for which only statements are given.
        Outside { location: String, reason: Problem },
    }

    pub struct Form {
        pub action: String,
        pub group: String,
        pub title: String,
        pub hint: String,
        pub controls: Vec<Control>,
        /// Whether it commits to the branch `main`, whatever is being looked at.
        pub is_of_main: bool,
    }

    #[derive(Copy)]
    pub enum State {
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

    pub struct Stage {
        pub state: State,
        pub title: String,
        /// The table that changes, which a statement may have named.
        pub table: Option<String>,
        /// Whether files must be written before it can be committed.
        pub writes_files: bool,
        pub blocks: Vec<Block>,
        /// The title and the blocks, for a script.
        pub text: String,
        pub unneeded: Option<Unneeded>,
        /// The table's name from now on, if that has changed. It is empty after a drop.
        pub new_name: Option<Vec<String>>,
    }

    pub enum Step {
        /// `is_proven` says that the store is known to enforce the conditions.
        Commit { is_proven: bool },
        /// The part of a commit that can be cancelled. `Commit` takes it too, if it has not been taken.
        Write { is_proven: bool },
        /// Deletes what a cancelled `Write` has stored.
        Abandon,
        LookAgain,
        DeleteFiles { typed_name: String },
    }

    /// SQL that the writer has the page run. In it, `t` is the target's table.
    pub struct Query {
        pub sql: String,
        pub pinned: Option<(Vec<String>, Version)>,
        /// It is refused if it may read more.
        pub most_bytes: u64,
    }

    /// The scanner holds its rows for as long as the writer's session lasts.
    pub struct Queried {
        pub run: u32,
        pub rows: u64,
        pub notes: Vec<String>,
        /// Whether it has read files that may be CSV or JSON.
        pub reads_text: bool,
    }

    /// Files that can be listed.
    pub struct Unneeded {
        pub amount: Amount,
        /// What must be typed to delete them, if they may be.
        pub table: Option<String>,
    }
}

impl Target {
    /// For the statements about a table that is not there yet.
    pub fn named(&self, name: Vec<String>) -> Self {
        Self { subject: Subject { name, ..self.subject.clone() }, ..self.clone() }
    }
}

impl Draft {
    pub fn new<const N: usize>(action: &str, values: [(&str, String); N]) -> Self {
        Self { action: action.to_owned(), values: values.map(|(name, value)| (name.to_owned(), value)).into() }
    }
}

impl State {
    pub fn name(self) -> &'static str {
        ["previewed", "changed", "listed", "refused", "committed", "unknown", "failed", "deleted"][self as usize]
    }

    pub fn asks(self) -> bool {
        matches!(self, Self::Previewed | Self::Changed)
    }
}
