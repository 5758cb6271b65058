//! One fix as Trino would make it.

use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{EngineStatement, StatementSubject, Statements};

use super::statement_kind::StatementKind;

/// Trino's statements for one fix, with the table that they were written for.
#[derive(Debug, Clone, PartialEq)]
pub struct TrinoChange {
    /// The statements, and what they are expected to leave.
    pub statement: EngineStatement,
    /// The table. It is `None` for statements that need none, such as one that creates it.
    pub subject: Option<StatementSubject>,
}

impl TrinoChange {
    /// Takes Trino's part of a fix, or gives `None` if Trino has no statement for it.
    pub fn new(statements: &Statements) -> Option<Self> {
        let statement = statements.for_engine(Engine::Trino);
        (!statement.sql.is_empty()).then(|| Self {
            statement: statement.clone(),
            subject: statements.subject.clone(),
        })
    }

    fn kinds(&self) -> impl Iterator<Item = StatementKind> {
        self.statement.sql.iter().map(|sql| StatementKind::of(sql))
    }

    /// Whether the statements do nothing but compact. Only those may run unattended.
    pub fn only_compacts(&self) -> bool {
        self.kinds().any(|kind| kind == StatementKind::Compaction)
            && self
                .kinds()
                .all(|kind| matches!(kind, StatementKind::Setting | StatementKind::Compaction))
    }

    /// Says in a sentence what the statements put at risk, if the user must confirm that.
    pub fn danger(&self) -> Option<&'static str> {
        let has = |wanted| self.kinds().any(|kind| kind == wanted);
        if has(StatementKind::DeletesFiles) {
            Some("Trino will delete files from storage, which cannot be undone.")
        } else {
            has(StatementKind::LosesRows).then_some("Trino will remove rows from the table.")
        }
    }

    /// Gives the name that the user must type first, if there is a [danger](Self::danger).
    pub fn name_to_confirm(&self) -> Option<String> {
        self.danger()?;
        Some(self.subject.as_ref()?.name.join("."))
    }
}
