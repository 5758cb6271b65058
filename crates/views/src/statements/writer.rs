//! What every statement for another engine is written with.

use icesonde_core::Problem;
use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};

pub(crate) struct StatementWriter<'a> {
    pub context: &'a SnapshotContext<'a>,
    pub dialect: EngineDialect,
    pub table: String,
}

pub(crate) fn statements_if_current(
    context: &SnapshotContext,
    write: impl Fn(&StatementWriter, Engine) -> EngineStatement,
) -> Option<Statements> {
    context
        .is_current()
        .then(|| for_each_engine(context, write))
}

pub(crate) fn for_each_engine(
    context: &SnapshotContext,
    write: impl Fn(&StatementWriter, Engine) -> EngineStatement,
) -> Statements {
    in_each_dialect(|dialect| {
        write(
            &StatementWriter {
                context,
                dialect,
                table: dialect.table(&context.subject),
            },
            dialect.0,
        )
    })
}

pub(crate) fn in_each_dialect(write: impl Fn(EngineDialect) -> EngineStatement) -> Statements {
    let advice = Engine::ALL.map(|engine| {
        let advice = write(EngineDialect(engine));
        // A string can hide the dollar sign, and a name cannot.
        if engine == Engine::Spark && advice.sql.iter().any(|sql| sql.contains("${")) {
            return no_statement(
                "A name holds ${, which Spark would replace with a variable's value.",
            );
        }
        advice
    });
    Statements {
        advice,
        draft: None,
    }
}

pub(crate) fn engine_statement(
    sql: impl IntoIterator<Item = String>,
    note: impl Into<String>,
) -> EngineStatement {
    EngineStatement {
        sql: Vec::from_iter(sql),
        note: note.into().trim().to_owned(),
    }
}

pub(crate) fn no_statement(note: &str) -> EngineStatement {
    engine_statement([], note)
}

/// No engine gets a statement, and the page offers no action of its own.
pub(crate) fn refused_statements(
    context: &SnapshotContext,
    reason: &Problem,
) -> Option<Statements> {
    note_only(context, &refusal_text(reason))
}

/// It names no file, as a report without paths holds it too.
pub(crate) fn refusal_text(reason: &Problem) -> String {
    format!(
        "There is no statement, as {}. {}",
        reason.detail, reason.remedy
    )
}

/// For a fault that no statement mends.
pub(crate) fn note_only(context: &SnapshotContext, note: &str) -> Option<Statements> {
    statements_if_current(context, |_, _| no_statement(note))
}

impl StatementWriter<'_> {
    pub(crate) fn catalog(&self) -> String {
        self.dialect.name(&self.context.subject.catalog)
    }

    /// One of Spark's procedures. `arguments` follow the table.
    pub(crate) fn call(
        &self,
        procedure: &str,
        arguments: impl IntoIterator<Item = (&'static str, String)>,
    ) -> String {
        let arguments = [("table", self.dialect.string(&self.table))]
            .into_iter()
            .chain(arguments);
        let arguments: Vec<_> = arguments
            .map(|(name, value)| format!("\n  {name} => {value}"))
            .collect();
        format!(
            "CALL {}.system.{procedure}({})",
            self.catalog(),
            arguments.join(",")
        )
    }

    pub(crate) fn execute(&self, command: &str) -> String {
        format!("ALTER TABLE {} EXECUTE {command}", self.table)
    }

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

/// Spark's `options`.
pub(crate) fn spark_options(
    options: impl IntoIterator<Item = (&'static str, String)>,
) -> (&'static str, String) {
    (
        "options",
        format!(
            "map({})",
            Vec::from_iter(
                options
                    .into_iter()
                    .map(|(name, value)| format!("'{name}', '{value}'"))
            )
            .join(", ")
        ),
    )
}
