//! Helps to write a statement once for each engine.

use icesonde_core::quoting::Engine;
use icesonde_core::{Problem, Result};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_protocol::diagnosis::{EngineStatement, StatementSubject, Statements};

/// Writes statements about one table, in one engine's dialect.
pub(crate) struct StatementWriter<'a> {
    pub context: &'a SnapshotContext<'a>,
    pub dialect: EngineDialect,
    /// The table's full name, as this engine writes it.
    pub table: String,
}

/// Writes each engine's statement, or returns `None` if the snapshot is not the current one, or no
/// statement is wanted.
pub(crate) fn statements_if_current(
    context: &SnapshotContext,
    write: impl Fn(&StatementWriter, Engine) -> EngineStatement,
) -> Option<Statements> {
    (context.wants_statements && context.is_current()).then(|| for_each_engine(context, write))
}

/// Writes each engine's statement about the context's table, whichever snapshot that is of.
pub(crate) fn for_each_engine(
    context: &SnapshotContext,
    write: impl Fn(&StatementWriter, Engine) -> EngineStatement,
) -> Statements {
    let statements = in_each_dialect(|EngineDialect { engine }| {
        write(&StatementWriter::new(context, engine), engine)
    });
    let snapshot = context.table.metadata.current_snapshot_id;
    Statements {
        subject: Some(StatementSubject::new(&context.identity, snapshot)),
        ..statements
    }
}

/// Writes a statement in each dialect. Spark gets none in which it would replace a variable.
pub(crate) fn in_each_dialect(write: impl Fn(EngineDialect) -> EngineStatement) -> Statements {
    let by_engine = Engine::ALL.map(|engine| {
        let statement = write(EngineDialect { engine });
        // A string can hide the dollar sign, and a name cannot.
        if engine == Engine::Spark && statement.sql.iter().any(|sql| sql.contains("${")) {
            return no_statement(
                "A name contains ${, which Spark would replace with a variable's value.",
            );
        }
        statement
    });
    Statements {
        by_engine: Box::new(by_engine),
        draft: None,
        subject: None,
    }
}

/// Gives an engine this SQL to run in order, with a note that may be empty.
pub(crate) fn engine_statement(
    sql: impl IntoIterator<Item = String>,
    note: impl Into<String>,
) -> EngineStatement {
    EngineStatement {
        sql: Vec::from_iter(sql),
        note: note.into().trim().to_owned(),
        ..EngineStatement::default()
    }
}

/// Gives an engine no SQL, and a note that says why.
pub(crate) fn no_statement(note: &str) -> EngineStatement {
    engine_statement([], note)
}

/// Gives the statement or, if it could not be planned, a note that says why.
pub(super) fn or_refusal(statement: Result<EngineStatement>) -> EngineStatement {
    statement.unwrap_or_else(|problem| no_statement(&refusal_text(&problem)))
}

/// Gives every engine the reason for a refusal. The page offers no action of its own either.
pub(crate) fn refused_statements(
    context: &SnapshotContext,
    reason: &Problem,
) -> Option<Statements> {
    note_only(context, &refusal_text(reason))
}

/// Words a refusal as sentences. They name no file, as a report without paths holds them too.
pub(crate) fn refusal_text(reason: &Problem) -> String {
    format!(
        "No SQL is generated, because {}. {}",
        reason.detail, reason.remedy
    )
}

/// Gives every engine the same note and no SQL, for a fault that no statement mends.
pub(crate) fn note_only(context: &SnapshotContext, note: &str) -> Option<Statements> {
    statements_if_current(context, |_, _| no_statement(note))
}

impl<'a> StatementWriter<'a> {
    /// Starts to write about the context's table for one engine.
    pub(super) fn new(context: &'a SnapshotContext<'a>, engine: Engine) -> Self {
        let dialect = EngineDialect { engine };
        Self {
            context,
            dialect,
            table: dialect.table_in_statement(&context.identity),
        }
    }

    /// Returns the name of the table's catalog, as this engine writes it.
    pub(crate) fn catalog(&self) -> String {
        self.dialect.identifier(&self.context.identity.catalog)
    }

    /// Writes a call of one of Spark's procedures. The named `arguments` follow the table.
    pub(crate) fn call(
        &self,
        procedure: &str,
        arguments: impl IntoIterator<Item = (&'static str, String)>,
    ) -> String {
        let arguments: Vec<_> = [("table", self.dialect.string_literal(&self.table))]
            .into_iter()
            .chain(arguments)
            .map(|(name, value)| format!("\n  {name} => {value}"))
            .collect();
        let catalog = self.catalog();
        format!("CALL {catalog}.system.{procedure}({})", arguments.join(","))
    }

    /// Writes Trino's statement that runs a command on the table.
    pub(crate) fn execute(&self, command: &str) -> String {
        format!("ALTER TABLE {} EXECUTE {command}", self.table)
    }

    /// Writes the statement of Spark and Athena that sets properties. It escapes no quote in them.
    pub(crate) fn set_properties(&self, properties: &[(&str, String)]) -> String {
        let pairs: Vec<_> = properties
            .iter()
            .map(|(name, value)| format!("'{name}' = '{value}'"))
            .collect();
        format!(
            "ALTER TABLE {} SET TBLPROPERTIES ({})",
            self.table,
            pairs.join(", ")
        )
    }
}

/// Writes the map that Spark's procedures take as their argument `options`.
pub(crate) fn spark_options(options: &[(&str, String)]) -> String {
    let pairs: Vec<_> = options
        .iter()
        .map(|(name, value)| format!("'{name}', '{value}'"))
        .collect();
    format!("map({})", pairs.join(", "))
}
