//! The same change in another engine's SQL.

use icesonde_insight::maintenance::{Dialect, in_each_dialect};
use icesonde_protocol::change::Target;
use icesonde_protocol::diagnosis::{Advice, Engine, Statements};
use sqlparser::ast::Visit;

use super::Setting;
use crate::change::load_base;
use crate::statement::{OPEN, without_catalog};
use crate::translation::{Outcome, Table, Tables, Translator};

impl Setting<'_> {
    /// `write` is given the table's name, and gives `None` for an engine that has no such statement.
    pub(super) fn statements(self, write: impl Fn(Dialect, &str) -> Option<Vec<String>>) -> Statements {
        in_each_dialect(|dialect| match write(dialect, &dialect.table(&self.target.subject)) {
            Some(sql) => Advice { sql, note: String::new() },
            None => Advice { sql: Vec::new(), note: format!("No statement is given for {}.", dialect.0.name()) },
        })
    }

    /// `write` is given the table's name. `note` goes with each statement.
    pub(super) fn translated(
        self,
        tables: &Tables,
        note: &str,
        write: impl Fn(&Translator, &str) -> Outcome<Vec<String>>,
    ) -> Statements {
        let subject = &self.target.subject;
        in_each_dialect(|dialect| {
            let translator = Translator::new(dialect, tables, subject.now_ms);
            translator.advice(write(&translator, &dialect.table_in_query(subject)), note)
        })
    }

    /// Those that an engine would know by the same name. A name with no namespace may be a file of the tab's.
    pub(super) async fn tables_of<'s, T: Visit + 's>(self, all: impl IntoIterator<Item = &'s T>) -> Tables {
        let load = async |name: &[String]| {
            let name = without_catalog(name, self.open);
            let is_open = self.open.table.as_deref().is_some_and(|open| {
                open == name || matches!(name, [only] if only.eq_ignore_ascii_case(OPEN) || Some(only) == open.last())
            });
            let target = match (is_open, self.catalog) {
                (true, _) => self.open.clone(),
                (false, Some(_)) if name.len() > 1 => {
                    Target { table: Some(name.to_vec()), ..self.open.named(name.to_vec()) }
                }
                _ => return None,
            };
            let base = load_base(self.lake, self.catalog, &target, None).await.ok()?;
            Some(Table { subject: target.subject, fields: base.schema().ok()?.fields.clone() })
        };
        let mut tables = Tables::default();
        for sql in all {
            tables.load(sql, &load).await;
        }
        tables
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
