//! Statements that change rows, or create a table from some.

use icesonde_core::Result;
use icesonde_core::catalog::TableIdentity;
use icesonde_dialect::dml::InsertColumns;
use icesonde_dialect::translation::{
    ChangedTable, NamedTables, TranslatedQuery, Translation, Translator, Untranslatable, because,
    parse_expression,
};
use icesonde_external::convert::place_of;
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_transaction::actions::add_files::AddFilesPlan;
use icesonde_transaction::actions::append::{AppendPlan, ImportPlan};
use icesonde_transaction::actions::change_rows::RowsPlan;
use icesonde_transaction::actions::input::targets;
use icesonde_transaction::actions::limit::RowsRead;
use icesonde_transaction::actions::new_table::schema_of;
use icesonde_transaction::actions::update_spec;
use icesonde_transaction::actions::upsert::UpsertPlan;
use icesonde_transaction::base::BaseVersion;

use super::context::HandoffContext;
use super::create_table::create_table;
use super::input::InputDescription;
use super::new_rows::{insert, merge};

pub(super) async fn append(
    handoff: HandoffContext<'_>,
    plan: &AppendPlan,
    schema: &Schema,
) -> Result<Statements> {
    let write = |translator: &Translator, table: &str, rows| {
        Ok(vec![insert(translator, table, &schema.fields, rows)?])
    };
    let described = InputDescription::new(handoff, &plan.input, &plan.types).await?;
    Ok(described
        .statements(
            handoff,
            &|names| Ok(targets(names, &schema.fields, &plan.columns)?),
            "",
            write,
        )
        .await)
}

pub(super) async fn upsert(
    handoff: HandoffContext<'_>,
    plan: &UpsertPlan,
    schema: &Schema,
) -> Result<Statements> {
    let has_repeated_keys = match &plan.matched {
        RowsRead::Yes(Some(matched)) => Some(matched.replaced > matched.replacing),
        _ => None,
    };
    let note = if has_repeated_keys.is_none() {
        "A key that is in the table more than once stays so, with the new values."
    } else {
        ""
    };
    let write = |translator: &Translator, table: &str, rows| {
        if has_repeated_keys == Some(true) {
            return because(
                "MERGE would keep each of the table's rows that share a key, where an upsert leaves one",
            );
        }
        Ok(vec![merge(
            translator,
            table,
            &schema.fields,
            &plan.key,
            rows,
        )?])
    };
    let described = InputDescription::new(handoff, &plan.input, &schema.fields).await?;
    Ok(described
        .statements(
            handoff,
            &|names| Ok(targets(names, &schema.fields, &InsertColumns::ByName)?),
            note,
            write,
        )
        .await)
}

/// A DELETE or, with assignments, an UPDATE.
pub(super) async fn change(
    handoff: HandoffContext<'_>,
    plan: &RowsPlan,
    base: &BaseVersion,
) -> Result<Statements> {
    let RowsPlan {
        condition,
        assignments,
        ..
    } = plan;
    let schema = base.schema()?;
    let name = handoff.subject.name.last().map_or("", String::as_str);
    let changed = ChangedTable {
        alias: &condition.alias,
        name,
        schema,
        specs: &base.metadata().partition_specs,
    };
    let filter = parse_expression(&condition.sql);
    let values: Vec<_> = assignments
        .iter()
        .map(|assignment| parse_expression(&assignment.sql))
        .collect();
    let tables = handoff
        .named_tables(values.iter().chain([&filter]).flatten())
        .await;
    Ok(handoff.translated(&tables, "", |translator, table| {
        let filter = translator.row_filter(
            &changed,
            &filter.clone()?,
            condition.is_plain_with(assignments),
        )?;
        if assignments.is_empty() {
            return Ok(vec![format!("DELETE FROM {table} WHERE {filter}")]);
        }
        let set = assignments.iter().zip(&values).map(|(assignment, value)| {
            translator.assignment(&changed, &schema.fields[assignment.place], &value.clone()?)
        });
        Ok(vec![format!(
            "UPDATE {table} SET {} WHERE {filter}",
            set.collect::<Translation<Vec<_>>>()?.join(", ")
        )])
    }))
}

pub(super) async fn import_table(
    handoff: HandoffContext<'_>,
    plan: &ImportPlan,
) -> Result<Statements> {
    let definition = &plan.definition;
    let described = InputDescription::new(handoff, &plan.input, &definition.columns).await?;
    let is_untyped = plan.inferred.is_none()
        && matches!(&described, InputDescription::Files(_, Ok(outline)) if outline.delimiter.is_some());
    let note = if is_untyped {
        "The page has not read the whole file, so a column is a string unless it is given under Types."
    } else {
        ""
    };
    let types = plan.inferred.as_ref().unwrap_or(&definition.columns);
    let typed = |name: &String| {
        let place = place_of(types.iter().map(|field| &field.name), name)?;
        Some(NestedField {
            name: name.clone(),
            ..types[place].clone()
        })
    };
    let write = |translator: &Translator, table: &str, rows: TranslatedQuery| {
        let schema = schema_of(&rows.fields, &definition.columns, &|_, _| Ok(()))?;
        let spec = update_spec::of_terms(&definition.partitioning, &schema)?;
        Ok(vec![
            create_table(definition, translator, table, &schema, &spec)?,
            insert(translator, table, &schema.fields, rows)?,
        ])
    };
    let subject = TableIdentity {
        name: definition.name.clone(),
        ..handoff.subject.clone()
    };
    Ok(described
        .statements(
            HandoffContext {
                subject: &subject,
                ..handoff
            },
            &|names| Ok(names.iter().map(typed).collect()),
            note,
            write,
        )
        .await)
}

pub(super) async fn add_files(
    handoff: HandoffContext<'_>,
    plan: &AddFilesPlan,
) -> Result<Statements> {
    let definition = &plan.definition;
    let outline = plan
        .listing
        .outline(handoff.action.lake.storage.clone(), &definition.columns)
        .await?
        .map_err(Untranslatable);
    let subject = TableIdentity {
        name: definition.name.clone(),
        ..handoff.subject.clone()
    };
    let format = if plan.is_orc { "orc" } else { "parquet" };
    Ok(HandoffContext {
        subject: &subject,
        ..handoff
    }
    .translated(&NamedTables::default(), "", |translator, table| {
        let dialect = translator.dialect;
        if !translator.is_spark() {
            return because("it adopts only the tables of a Hive catalog");
        }
        outline.clone()?;
        let source = dialect.string(&format!("{format}.{}", dialect.quoted_name(&plan.source)));
        Ok(vec![
            create_table(
                definition,
                translator,
                table,
                &Schema::of(plan.columns.clone()),
                &plan.spec,
            )?,
            format!(
                "CALL {}.system.add_files(table => {}, source_table => {source})",
                dialect.name(&subject.catalog),
                dialect.string(table)
            ),
        ])
    }))
}
