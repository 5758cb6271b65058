//! Writes the statements that change rows, or create a table from some.

use icesonde_core::Result;
use icesonde_core::catalog::TableIdentity;
use icesonde_dialect::dml::InsertColumns;
use icesonde_dialect::translation::{
    ChangedTable, ConditionEvaluator, NamedTables, TranslatedQuery, Translator, Untranslatable,
    parse_expression, untranslatable,
};
use icesonde_external::index_of_name;
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_transaction::actions::add_files::AddFilesPlan;
use icesonde_transaction::actions::append::AppendPlan;
use icesonde_transaction::actions::change_rows::ChangeRowsPlan;
use icesonde_transaction::actions::import_table::ImportTablePlan;
use icesonde_transaction::actions::input::fields_for_source_columns;
use icesonde_transaction::actions::limit::RowsRead;
use icesonde_transaction::actions::new_table::{TableDefinition, new_table_schema};
use icesonde_transaction::actions::update_spec;
use icesonde_transaction::actions::upsert::UpsertPlan;
use icesonde_transaction::base::BaseVersion;

use super::context::HandoffContext;
use super::create_table::create_table;
use super::input::InputDescription;
use super::new_rows::{insert, merge};

/// Inserts the rows of a file or a query.
pub(super) async fn append(
    handoff: HandoffContext<'_>,
    plan: &AppendPlan,
    schema: &Schema,
) -> Result<Statements> {
    let input = InputDescription::new(handoff, &plan.input, &plan.input_fields).await?;
    let wanted = |names: &[String]| {
        Ok(fields_for_source_columns(
            names,
            &schema.fields,
            &plan.columns,
        )?)
    };
    let write = |translator: &Translator, table: &str, rows| {
        Ok(vec![insert(translator, table, &schema.fields, rows)?])
    };
    Ok(input.statements(handoff, &wanted, "", write).await)
}

/// Merges rows by their key, unless the table is known to hold one of those keys twice.
pub(super) async fn upsert(
    handoff: HandoffContext<'_>,
    plan: &UpsertPlan,
    schema: &Schema,
) -> Result<Statements> {
    let matched = match &plan.matched {
        RowsRead::Read(matched) => matched.as_ref(),
        RowsRead::NotRead(_) => None,
    };
    let note = match matched {
        Some(_) => "",
        None => {
            "If several of the table's rows have the same key, MERGE keeps them all and gives each \
             the new values."
        }
    };

    let input = InputDescription::new(handoff, &plan.input, &schema.fields).await?;
    let wanted = |names: &[String]| {
        Ok(fields_for_source_columns(
            names,
            &schema.fields,
            &InsertColumns::ByName,
        )?)
    };
    let write = |translator: &Translator, table: &str, rows| {
        if matched.is_some_and(|matched| matched.replaced > matched.replacing) {
            return untranslatable(
                "MERGE would keep each of the table's rows that share a key, whereas an upsert \
                 keeps only one row",
            );
        }
        let statement = merge(translator, table, &schema.fields, &plan.key, rows)?;
        Ok(vec![statement])
    };
    Ok(input.statements(handoff, &wanted, note, write).await)
}

/// Deletes the matching rows or, if the plan has assignments, updates them.
pub(super) async fn change(
    handoff: HandoffContext<'_>,
    plan: &ChangeRowsPlan,
    base: &BaseVersion,
) -> Result<Statements> {
    let ChangeRowsPlan {
        condition,
        assignments,
        ..
    } = plan;
    let schema = base.schema()?;
    let changed = ChangedTable {
        alias: &condition.alias,
        name: handoff.identity.name.last().map_or("", String::as_str),
        schema,
        specs: &base.metadata().partition_specs,
    };
    let filter = parse_expression(&condition.sql);
    let values: Vec<_> = assignments
        .iter()
        .map(|assignment| parse_expression(&assignment.sql))
        .collect();
    let expressions = values.iter().chain([&filter]).flatten();
    let tables = handoff.named_tables(expressions).await;

    let write = |translator: &Translator, table: &str| {
        let evaluator = if condition.runs_without_sql_engine(assignments) {
            ConditionEvaluator::Predicate
        } else {
            ConditionEvaluator::SqlEngine
        };
        let filter = translator.row_filter(&changed, &filter.clone()?, evaluator)?;
        if assignments.is_empty() {
            return Ok(vec![format!("DELETE FROM {table} WHERE {filter}")]);
        }
        let mut set = Vec::new();
        for (assignment, value) in assignments.iter().zip(&values) {
            let field = &schema.fields[assignment.column_index];
            set.push(translator.assignment(&changed, field, &value.clone()?)?);
        }
        let set = set.join(", ");
        Ok(vec![format!("UPDATE {table} SET {set} WHERE {filter}")])
    };
    Ok(handoff.translated_statements(&tables, "", write))
}

/// Names a new table in the same catalog as the change's target.
fn new_table_identity(handoff: HandoffContext, definition: &TableDefinition) -> TableIdentity {
    TableIdentity {
        name: definition.name.clone(),
        ..handoff.identity.clone()
    }
}

/// Creates a table, and inserts the rows of a file or a query into it.
pub(super) async fn import_table(
    handoff: HandoffContext<'_>,
    plan: &ImportTablePlan,
) -> Result<Statements> {
    let definition = &plan.definition;
    let input = InputDescription::new(handoff, &plan.input, &definition.columns).await?;
    let note = if plan.inferred_columns.is_none() && input.is_csv() {
        "Icesonde has not read the entire file, so a column is a string unless its type is given \
         under \"Column type overrides\"."
    } else {
        ""
    };

    let typed_fields = plan
        .inferred_columns
        .as_ref()
        .unwrap_or(&definition.columns);
    let field_named = |name: &String| {
        let index = index_of_name(typed_fields.iter().map(|field| &field.name), name)?;
        Some(NestedField {
            name: name.clone(),
            ..typed_fields[index].clone()
        })
    };
    let wanted = |names: &[String]| Ok(names.iter().map(field_named).collect());
    let write = |translator: &Translator, table: &str, rows: TranslatedQuery| {
        let schema = new_table_schema(&rows.fields, &definition.columns, &|_, _| Ok(()))?;
        let spec = update_spec::first_spec(&definition.partitioning, &schema)?;
        Ok(vec![
            create_table(definition, translator, table, &schema, &spec)?,
            insert(translator, table, &schema.fields, rows)?,
        ])
    };

    let identity = &new_table_identity(handoff, definition);
    let handoff = HandoffContext {
        identity,
        ..handoff
    };
    Ok(input.statements(handoff, &wanted, note, write).await)
}

/// Creates a table in Spark, and adds the files of a Hive folder to it where they are.
pub(super) async fn add_files(
    handoff: HandoffContext<'_>,
    plan: &AddFilesPlan,
) -> Result<Statements> {
    let definition = &plan.definition;
    let storage = handoff.action.env.storage.clone();
    let outline = plan.listing.outline(storage, &definition.columns).await?;
    let identity = &new_table_identity(handoff, definition);
    let handoff = HandoffContext {
        identity,
        ..handoff
    };

    let write = |translator: &Translator, table: &str| {
        if !translator.is_spark() {
            return untranslatable(
                "it imports existing files only from the tables of a Hive catalog",
            );
        }
        if let Err(reason) = &outline {
            return Err(Untranslatable(reason.clone()));
        }
        let schema = Schema::from_fields(plan.columns.clone());
        let create = create_table(definition, translator, table, &schema, &plan.spec)?;

        let dialect = translator.dialect;
        let format = if plan.is_orc { "orc" } else { "parquet" };
        let source = dialect.string_literal(&format!(
            "{format}.{}",
            dialect.quoted_name(&plan.source_folder)
        ));
        let call = format!(
            "CALL {}.system.add_files(table => {}, source_table => {source})",
            dialect.identifier(&identity.catalog),
            dialect.string_literal(table)
        );
        Ok(vec![create, call])
    };
    Ok(handoff.translated_statements(&NamedTables::default(), "", write))
}
