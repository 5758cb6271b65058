//! The statements that make a fix in Spark, Trino and Athena. A fix of files gives `None` off the current snapshot.

mod dialect;
pub(crate) mod layout;
pub(crate) mod rewrite;
mod scope;
pub(crate) mod upkeep;

use icesonde_protocol::diagnosis::{Advice, Engine, Statements};

use icesonde_core::Problem;

pub use self::dialect::Dialect;
use super::case::Case;

struct Writer<'a> {
    case: &'a Case<'a>,
    dialect: Dialect,
    table: String,
}

fn for_each_engine(case: &Case, write: impl Fn(&Writer, Engine) -> Advice) -> Option<Statements> {
    case.is_current().then(|| statements(case, write))
}

fn statements(case: &Case, write: impl Fn(&Writer, Engine) -> Advice) -> Statements {
    in_each_dialect(|dialect| write(&Writer { case, dialect, table: dialect.table(&case.inquiry.subject) }, dialect.0))
}

pub fn in_each_dialect(write: impl Fn(Dialect) -> Advice) -> Statements {
    let advice = Engine::ALL.map(|engine| {
        let advice = write(Dialect(engine));
        // A string can hide the dollar sign, and a name cannot.
        if engine == Engine::Spark && advice.sql.iter().any(|sql| sql.contains("${")) {
            return none("A name holds ${, which Spark would replace with a variable's value.");
        }
        advice
    });
    Statements { advice, draft: None }
}

fn run(sql: impl IntoIterator<Item = String>, note: impl Into<String>) -> Advice {
    Advice { sql: Vec::from_iter(sql), note: note.into().trim().to_owned() }
}

fn none(note: &str) -> Advice {
    run([], note)
}

/// No engine gets a statement, and the page offers no action of its own.
fn withheld(case: &Case, reason: &Problem) -> Option<Statements> {
    advice(case, &sentences(reason))
}

/// It names no file, as a report without paths holds it too.
fn sentences(reason: &Problem) -> String {
    format!("There is no statement, as {}. {}", reason.detail, reason.remedy)
}

/// For a fault that no statement mends.
pub(crate) fn advice(case: &Case, note: &str) -> Option<Statements> {
    for_each_engine(case, |_, _| none(note))
}

impl Writer<'_> {
    fn catalog(&self) -> String {
        self.dialect.name(&self.case.inquiry.subject.catalog)
    }

    /// One of Spark's procedures. `arguments` follow the table.
    fn call(&self, procedure: &str, arguments: impl IntoIterator<Item = (&'static str, String)>) -> String {
        let arguments = [("table", self.dialect.string(&self.table))].into_iter().chain(arguments);
        let arguments: Vec<_> = arguments.map(|(name, value)| format!("\n  {name} => {value}")).collect();
        format!("CALL {}.system.{procedure}({})", self.catalog(), arguments.join(","))
    }

    fn execute(&self, command: &str) -> String {
        format!("ALTER TABLE {} EXECUTE {command}", self.table)
    }

    fn set_properties(&self, properties: &[(&str, String)]) -> String {
        let pairs: Vec<_> = properties.iter().map(|(name, value)| format!("'{name}' = '{value}'")).collect();
        format!("ALTER TABLE {} SET TBLPROPERTIES ({})", self.table, pairs.join(", "))
    }
}

/// Spark's `options`.
fn map(options: impl IntoIterator<Item = (&'static str, String)>) -> (&'static str, String) {
    (
        "options",
        format!(
            "map({})",
            Vec::from_iter(options.into_iter().map(|(name, value)| format!("'{name}', '{value}'"))).join(", ")
        ),
    )
}
