//! Translates the condition and the assignments of a DELETE or an UPDATE.

use icesonde_core::quoting::Engine;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::{NestedField, Schema};
use sqlparser::ast::Expr;

use super::error::Translation;
use super::scope::{FromItem, TranslationScope};
use super::translator::Translator;
use crate::engine_dialect::EngineDialect;

/// The table of a DELETE or an UPDATE.
pub struct ChangedTable<'a> {
    /// What the typed SQL calls it.
    pub alias: &'a str,
    /// The last level of its name in the engine.
    pub name: &'a str,
    /// The schema to which the names in the SQL are bound.
    pub schema: &'a Schema,
    /// The table's partition specs, by whose source columns an engine may delete whole files.
    pub specs: &'a [PartitionSpec],
}

impl ChangedTable<'_> {
    fn scope(&self, dialect: EngineDialect) -> TranslationScope<'static> {
        let sources = self
            .specs
            .iter()
            .flat_map(|spec| &spec.fields)
            .flat_map(|field| field.term.source_ids.clone());
        let exposed_ids = match dialect.engine {
            // Spark also goes by the files' metrics.
            Engine::Spark => self
                .schema
                .flatten()
                .iter()
                .map(|flattened| flattened.field.id)
                .collect(),
            _ => sources.collect(),
        };
        let mut table = FromItem::new(
            self.alias,
            dialect.identifier(self.name),
            self.schema.fields.clone(),
        );
        table.exposed_ids = exposed_ids;
        TranslationScope::for_changed_table(table)
    }
}

/// What the page tests the condition of a WHERE with.
#[derive(Clone, Copy, PartialEq)]
pub enum ConditionEvaluator {
    /// An Iceberg predicate, without the SQL engine.
    Predicate,
    /// The page's SQL engine.
    SqlEngine,
}

impl Translator<'_> {
    /// Translates the condition of a WHERE, which the page itself would test with `evaluator`.
    pub fn row_filter(
        &self,
        table: &ChangedTable,
        condition: &Expr,
        evaluator: ConditionEvaluator,
    ) -> Translation<String> {
        self.binds_literals
            .set(evaluator == ConditionEvaluator::Predicate);
        let filter = self.filter(&table.scope(self.dialect), condition);
        self.binds_literals.set(false);
        filter
    }

    /// Translates one assignment of an UPDATE, as `name = value`.
    pub fn assignment(
        &self,
        table: &ChangedTable,
        field: &NestedField,
        value: &Expr,
    ) -> Translation<String> {
        let value = self.operand(&table.scope(self.dialect), value)?;
        Ok(format!(
            "{} = {}",
            self.dialect.identifier(&field.name),
            self.assigned(value, field)?
        ))
    }
}
