//! What the statements of one change are written with.

use icesonde_core::catalog::{ChangeTarget, TableIdentity};
use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_dialect::translation::{
    NamedTable, NamedTables, Translation, Translator, Untranslatable,
};
use icesonde_protocol::diagnosis::{EngineStatement, Statements};
use icesonde_transaction::catalog::load_target;
use icesonde_transaction::context::ActionContext;
use sqlparser::ast::Visit;

use crate::change::statement::{OPEN_TABLE_ALIAS, without_catalog};
use crate::statements::writer::in_each_dialect;

#[derive(Clone, Copy)]
pub(super) struct HandoffContext<'a> {
    pub action: ActionContext<'a>,
    /// The table that the statements are about, as other engines name it.
    pub subject: &'a TableIdentity,
    /// What a query calls `t`. It is the target, unless a statement has named another table.
    pub open: &'a ChangeTarget,
}

impl HandoffContext<'_> {
    /// `write` is given the table's name, and gives `None` for an engine that has no such statement.
    pub(crate) fn statements(
        self,
        write: impl Fn(EngineDialect, &str) -> Option<Vec<String>>,
    ) -> Statements {
        in_each_dialect(
            |dialect| match write(dialect, &dialect.table(self.subject)) {
                Some(sql) => EngineStatement {
                    sql,
                    note: String::new(),
                },
                None => EngineStatement {
                    sql: Vec::new(),
                    note: format!("No statement is given for {}.", dialect.0.name()),
                },
            },
        )
    }

    /// `write` is given the table's name. `note` goes with each statement.
    pub(crate) fn translated(
        self,
        tables: &NamedTables,
        note: &str,
        write: impl Fn(&Translator, &str) -> Translation<Vec<String>>,
    ) -> Statements {
        let subject = self.subject;
        in_each_dialect(|dialect| {
            let translator = Translator::new(dialect, tables, subject.now_ms);
            match write(&translator, &dialect.table_in_query(subject)) {
                Ok(sql) => EngineStatement {
                    sql: [translator.session_settings(), sql].concat(),
                    note: note.to_owned(),
                },
                Err(Untranslatable(reason)) => EngineStatement {
                    sql: Vec::new(),
                    note: format!(
                        "No statement is given for {}, as {reason}.",
                        dialect.0.name()
                    ),
                },
            }
        })
    }

    /// Those that an engine would know by the same name. A name with no namespace may be a file of the tab's.
    pub(crate) async fn named_tables<'s, T: Visit + 's>(
        self,
        all: impl IntoIterator<Item = &'s T>,
    ) -> NamedTables {
        let load = async |name: &[String]| {
            let name = without_catalog(name, self.open);
            let is_open = self.open.table.as_deref().is_some_and(|open| {
                open == name || matches!(name, [only] if only.eq_ignore_ascii_case(OPEN_TABLE_ALIAS) || Some(only) == open.last())
            });
            let target = match (is_open, self.action.catalog) {
                (true, _) => self.open.clone(),
                (false, Some(_)) if name.len() > 1 => ChangeTarget {
                    table: Some(name.to_vec()),
                    ..self.open.named(name.to_vec())
                },
                _ => return None,
            };
            let base = load_target(self.action.lake, self.action.catalog, &target, None)
                .await
                .ok()?;
            Some(NamedTable {
                subject: target.subject,
                fields: base.schema().ok()?.fields.clone(),
            })
        };
        let mut tables = NamedTables::default();
        for sql in all {
            tables.load(sql, &load).await;
        }
        tables
    }

    /// `write` gives what follows `ALTER TABLE` and the name.
    pub(crate) fn alter(self, write: impl Fn(EngineDialect) -> Option<String>) -> Statements {
        self.statements(|dialect, table| {
            Some(vec![format!("ALTER TABLE {table} {}", write(dialect)?)])
        })
    }

    pub(crate) fn alter_in_spark(self, write: impl Fn(EngineDialect) -> String) -> Statements {
        self.alter(|dialect| (dialect.0 == Engine::Spark).then(|| write(dialect)))
    }
}

pub(super) fn path(dialect: EngineDialect, levels: &[String]) -> String {
    Vec::from_iter(levels.iter().map(|level| dialect.name(level))).join(".")
}
