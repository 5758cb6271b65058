//! The tables that typed SQL names.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::name::dotted_name;
use icesonde_spec::schema::NestedField;
use sqlparser::ast::{ObjectName, Visit, visit_relations};

use super::error::{Translation, untranslatable};
use crate::syntax::name_levels;

/// A table of the catalog that the SQL names.
pub struct NamedTable {
    /// The catalog and the name by which an engine finds the table.
    pub identity: TableIdentity,
    /// The table's top-level columns.
    pub fields: Vec<NestedField>,
}

/// The tables that have been loaded, by their names as they were typed.
#[derive(Default)]
pub struct NamedTables(BTreeMap<Vec<String>, NamedTable>);

impl NamedTables {
    /// Adds each table of `sql` that `load` finds.
    pub async fn load(
        &mut self,
        sql: &impl Visit,
        load: impl AsyncFn(&[String]) -> Option<NamedTable>,
    ) {
        let mut names = Vec::new();
        let _: ControlFlow<()> = visit_relations(sql, |name| {
            names.push(name_levels(name));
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

    /// Finds a table by its typed name, and refuses the translation if it was not loaded.
    pub(super) fn get(&self, name: &ObjectName) -> Translation<&NamedTable> {
        let name = name_levels(name);
        match self.0.get(&name) {
            Some(table) => Ok(table),
            None => untranslatable(format!(
                "{} is neither t nor a table of the catalog written with its namespace",
                dotted_name(&name)
            )),
        }
    }
}
