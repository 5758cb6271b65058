//! What every statement for another engine is written with.

use icesonde_core::Problem;
use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};

pub(crate) struct StatementWriter<'a> {
    pub case: &'a SnapshotContext<'a>,
    pub dialect: EngineDialect,
    pub table: String,
}

pub(crate) fn for_each_engine(
    case: &SnapshotContext,
    write: impl Fn(&StatementWriter, Engine) -> EngineStatement,
) -> Option<Statements> {
    case.is_current().then(|| statements(case, write))
}

pub(crate) fn statements(
    case: &SnapshotContext,
    write: impl Fn(&StatementWriter, Engine) -> EngineStatement,
) -> Statements {
    in_each_dialect(|dialect| {
        write(
            &StatementWriter {
                case,
                dialect,
                table: dialect.table(&case.subject),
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
            return none("A name holds ${, which Spark would replace with a variable's value.");
        }
        advice
    });
    Statements {
        advice,
        draft: None,
    }
}

pub(crate) fn run(
    sql: impl IntoIterator<Item = String>,
    note: impl Into<String>,
) -> EngineStatement {
    EngineStatement {
        sql: Vec::from_iter(sql),
        note: note.into().trim().to_owned(),
    }
}

pub(crate) fn none(note: &str) -> EngineStatement {
    run([], note)
}

/// No engine gets a statement, and the page offers no action of its own.
pub(crate) fn withheld(case: &SnapshotContext, reason: &Problem) -> Option<Statements> {
    advice(case, &sentences(reason))
}

/// It names no file, as a report without paths holds it too.
pub(crate) fn sentences(reason: &Problem) -> String {
    format!(
        "There is no statement, as {}. {}",
        reason.detail, reason.remedy
    )
}

/// For a fault that no statement mends.
pub(crate) fn advice(case: &SnapshotContext, note: &str) -> Option<Statements> {
    for_each_engine(case, |_, _| none(note))
}

impl StatementWriter<'_> {
    pub(crate) fn catalog(&self) -> String {
        self.dialect.name(&self.case.subject.catalog)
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
pub(crate) fn map(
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
