//! The same change in another engine's SQL.

use icesonde_format::schema::{PrimitiveType, Type};
use icesonde_insight::maintenance::{Dialect, in_each_dialect};
use icesonde_protocol::diagnosis::{Advice, Engine, Statements};

use super::Setting;

impl Setting<'_> {
    /// `write` is given the table's name, and gives `None` for an engine that has no such statement.
    pub(super) fn statements(self, write: impl Fn(Dialect, &str) -> Option<Vec<String>>) -> Statements {
        in_each_dialect(|dialect| match write(dialect, &dialect.table(&self.target.subject)) {
            Some(sql) => Advice { sql, note: String::new() },
            None => Advice { sql: Vec::new(), note: format!("No statement is given for {}.", dialect.0.name()) },
        })
    }

    /// `write` gives what follows `ALTER TABLE` and the name.
    pub(super) fn alter(self, write: impl Fn(Dialect) -> Option<String>) -> Statements {
        self.statements(|dialect, table| Some(vec![format!("ALTER TABLE {table} {}", write(dialect)?)]))
    }

    pub(super) fn alter_in_spark(self, write: impl Fn(Dialect) -> String) -> Statements {
        self.alter(|dialect| (dialect.0 == Engine::Spark).then(|| write(dialect)))
    }
}

pub(super) fn path(dialect: Dialect, levels: &[String]) -> String {
    Vec::from_iter(levels.iter().map(|level| dialect.name(level))).join(".")
}

/// In Spark or Trino, if it can make a column of exactly this type.
pub(super) fn type_name(dialect: Dialect, kind: &Type) -> Option<String> {
    use PrimitiveType::*;
    let is_spark = (dialect.0 != Engine::Athena).then_some(dialect.0 == Engine::Spark)?;
    let either = |spark: &str, trino: &str| {
        Some(if is_spark { spark } else { trino }.to_owned()).filter(|name| !name.is_empty())
    };
    let (name, separator) = match kind {
        Type::Primitive(Boolean | Int | Double | Date | Decimal { .. }) => return Some(kind.to_string()),
        Type::Primitive(Long) => return either("bigint", "bigint"),
        Type::Primitive(Float) => return either("float", "real"),
        Type::Primitive(String) => return either("string", "varchar"),
        Type::Primitive(Binary) => return either("binary", "varbinary"),
        Type::Primitive(Timestamp) => return either("timestamp_ntz", "timestamp(6)"),
        Type::Primitive(Timestamptz) => return either("timestamp", "timestamp(6) with time zone"),
        Type::Primitive(Time) => return either("", "time(6)"),
        Type::Primitive(Uuid) => return either("", "uuid"),
        Type::Primitive(_) => return None,
        Type::Struct(_) => (either("struct", "row")?, Some(if is_spark { ": " } else { " " })),
        Type::List(_) => ("array".to_owned(), None),
        Type::Map(_) => ("map".to_owned(), None),
    };
    let children = kind.children().iter().map(|child| {
        let label = separator.map(|separator| dialect.name(&child.name) + separator).unwrap_or_default();
        Some(label + &type_name(dialect, &child.field_type)?)
    });
    let children = children.collect::<Option<Vec<_>>>()?.join(", ");
    Some(if is_spark { format!("{name}<{children}>") } else { format!("{name}({children})") })
}
