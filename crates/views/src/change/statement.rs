//! Turns a SQL statement that writes into the action that it stands for.

use std::collections::BTreeMap;

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::name::{dotted_name, trim_pasted};
use icesonde_core::{Problem, Result};
use icesonde_dialect::dml::{CreateTable, DmlOperation};
use icesonde_dialect::{ddl, dml};
use icesonde_external::CsvOptions;
use icesonde_protocol::change::{Draft, STATEMENT_FIELD};
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::append::Append;
use icesonde_transaction::actions::change_rows::ChangeRows;
use icesonde_transaction::actions::import_table::ImportTable;
use icesonde_transaction::actions::limit::ReadLimit;
use icesonde_transaction::actions::new_table::TableDefinition;
use icesonde_transaction::actions::update_properties::check_property;
use icesonde_transaction::context::missing_value;

use super::forms::catalog_actions::{format_version, parse_bucket_location};
use super::forms::data_actions::query_input;
use super::forms::properties::insert_once;
use super::forms::values::check_size;

/// What a query calls the open table.
pub(crate) const OPEN_TABLE_ALIAS: &str = "t";

/// An action, with the table or the catalog that it changes.
pub(super) struct TargetedAction {
    pub target: ChangeTarget,
    pub action: Action,
}

/// Strips the catalog's name, which the page's statements put before a table's namespace.
pub(super) fn without_catalog<'a>(name: &'a [String], target: &ChangeTarget) -> &'a [String] {
    if target.table.as_deref() != Some(name)
        && let [catalog, rest @ ..] = name
        && rest.len() > 1
        && catalog.eq_ignore_ascii_case(&target.identity.catalog)
    {
        return rest;
    }
    name
}

/// Parses a draft's statement. Its target is the table that it names, which may not be `open`.
pub(super) fn parse_statement(draft: &Draft, open: &ChangeTarget) -> Result<TargetedAction> {
    let text = draft
        .values
        .iter()
        .find(|(name, _)| name == STATEMENT_FIELD)
        .map_or("", |(_, text)| text);
    check_size(STATEMENT_FIELD, text)?;
    let statement = dml::parse(text)?;

    let creates_table = matches!(statement.operation, DmlOperation::CreateTable(_));
    let written_name = without_catalog(&statement.table, open);
    let name = match (written_name, open.table.as_deref()) {
        ([only], Some(open_name))
            if only.eq_ignore_ascii_case(OPEN_TABLE_ALIAS) && !creates_table =>
        {
            open_name.to_vec()
        }
        // A bare name is in the open table's namespace.
        ([_], Some([namespace @ .., _])) => [namespace, written_name].concat(),
        _ => written_name.to_vec(),
    };
    let target = if creates_table {
        ChangeTarget {
            table: None,
            ..open.with_name(name.clone())
        }
    } else {
        existing_target(open, &name)?
    };

    let limit = ReadLimit::default();
    let action = match statement.operation {
        DmlOperation::CreateTable(create) => create_table(name, create)?,
        DmlOperation::Insert { columns, query } => Action::Append(Append {
            input: query_input(&query, CsvOptions::default())?,
            columns,
            limit,
        }),
        DmlOperation::Update { assignments, rows } => Action::ChangeRows(ChangeRows {
            condition: rows,
            assignments,
            mode: None,
            limit,
        }),
        DmlOperation::Delete { rows } => Action::ChangeRows(ChangeRows {
            condition: rows,
            assignments: Vec::new(),
            mode: None,
            limit,
        }),
    };
    Ok(TargetedAction { target, action })
}

/// Targets the table of this name. Any but the open one can be reached only through a catalog.
fn existing_target(open: &ChangeTarget, name: &[String]) -> Result<ChangeTarget> {
    if open.table.as_deref() == Some(name) {
        return Ok(open.clone());
    }
    if matches!(open.catalog_kind, CatalogKind::Outside { .. }) {
        let name = dotted_name(name);
        let detail = format!("{name} is not the open table, and no catalog is open");
        return Err(Problem::bad_input(detail).with_remedy("Write t for the open table."));
    }
    Ok(ChangeTarget {
        table: Some(name.to_vec()),
        ..open.with_name(name.to_vec())
    })
}

fn create_table(name: Vec<String>, create: CreateTable) -> Result<Action> {
    let location = create
        .location
        .as_deref()
        .map(trim_pasted)
        .filter(|location| !location.is_empty());
    let mut properties = BTreeMap::new();
    for property in &create.properties {
        insert_once(&mut properties, &property.name, &property.value)?;
    }
    let version = properties.remove("format-version");
    for (name, value) in &properties {
        check_property(name, value)?;
    }

    let definition = TableDefinition {
        name,
        format_version: format_version(version.as_deref())?,
        location: location
            .map(parse_bucket_location)
            .transpose()?
            .map(str::to_owned),
        columns: create.columns.unwrap_or_default(),
        partitioning: create.partitioning,
        properties,
    };
    match create.query {
        Some(query) if query.is_empty() => Err(missing_value("a file or a query")),
        Some(query) => Ok(Action::ImportTable(ImportTable {
            definition,
            input: query_input(&query, CsvOptions::default())?,
            limit: ReadLimit::default(),
        })),
        None if definition.columns.is_empty() => Err(ddl::no_columns_problem()),
        None => Ok(Action::CreateTable(definition)),
    }
}
