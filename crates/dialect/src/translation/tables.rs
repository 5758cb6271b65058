//! The tables that typed SQL names.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::name::dotted;
use icesonde_spec::schema::NestedField;
use sqlparser::ast::{ObjectName, Visit, visit_relations};

use super::error::{Translation, because};

pub struct NamedTable {
    pub subject: TableIdentity,
    pub fields: Vec<NestedField>,
}

/// By their names as typed.
#[derive(Default)]
pub struct NamedTables(BTreeMap<Vec<String>, NamedTable>);

pub(super) fn levels(name: &ObjectName) -> Vec<String> {
    name.0
        .iter()
        .filter_map(|part| Some(part.as_ident()?.value.clone()))
        .collect()
}

impl NamedTables {
    /// Adds each table of `sql` that `load` finds.
    pub async fn load(
        &mut self,
        sql: &impl Visit,
        load: impl AsyncFn(&[String]) -> Option<NamedTable>,
    ) {
        let mut names = Vec::new();
        let _: ControlFlow<()> = visit_relations(sql, |name| {
            names.push(levels(name));
            ControlFlow::Continue(())
        });
        for name in names {
            if !self.0.contains_key(&name)
                && let Some(table) = load(&name).await
            {
                self.0.insert(name, table);
            }
        }
    }

    pub(super) fn get(&self, name: &ObjectName) -> Translation<&NamedTable> {
        let name = levels(name);
        let unknown = || {
            because(format!(
                "{} is neither t nor a table of the catalog written with its namespace",
                dotted(&name)
            ))
        };
        self.0.get(&name).map_or_else(unknown, Ok)
    }
}
