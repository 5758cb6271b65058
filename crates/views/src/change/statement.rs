//! A statement that writes, as the action that it stands for.

use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::name::{dotted, tidy};
use icesonde_core::{Problem, Result};
use icesonde_dialect::dml::{CreateTable, DmlOperation};
use icesonde_dialect::{ddl, dml};
use icesonde_external::CsvOptions;
use icesonde_protocol::change::{Draft, STATEMENT};
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::append::{Append, ImportTable};
use icesonde_transaction::actions::change_rows::ChangeRows;
use icesonde_transaction::actions::limit::ReadLimit;
use icesonde_transaction::actions::new_table::TableDefinition;
use icesonde_transaction::actions::tables::in_bucket;
use icesonde_transaction::context::missing;

use super::forms::catalog_actions::format_version;
use super::forms::data_actions::query_input;
use super::forms::properties;
use super::forms::values::check_size;

/// What a query calls the open table.
pub(crate) const OPEN_TABLE_ALIAS: &str = "t";

/// The page's statements put the catalog's name before a table's namespace.
pub(crate) fn without_catalog<'a>(name: &'a [String], target: &ChangeTarget) -> &'a [String] {
    match name {
        _ if target.table.as_deref() == Some(name) => name,
        [catalog, rest @ ..]
            if rest.len() > 1 && catalog.eq_ignore_ascii_case(&target.subject.catalog) =>
        {
            rest
        }
        _ => name,
    }
}

/// Gives the action, with the table that the statement names as its target.
pub(crate) fn parse_statement(
    draft: &Draft,
    open: &ChangeTarget,
) -> Result<(ChangeTarget, Action)> {
    let text = draft
        .values
        .iter()
        .find(|(name, _)| name == STATEMENT)
        .map_or("", |(_, text)| text);
    check_size(STATEMENT, text)?;
    let statement = dml::parse(text)?;
    let is_new = matches!(statement.operation, DmlOperation::CreateTable(_));
    let name = match (
        without_catalog(&statement.table, open),
        open.table.as_deref(),
    ) {
        ([only], Some(open_name)) if only.eq_ignore_ascii_case(OPEN_TABLE_ALIAS) && !is_new => {
            open_name.to_vec()
        }
        ([only], Some([namespace @ .., _])) => [namespace, std::slice::from_ref(only)].concat(),
        (name, _) => name.to_vec(),
    };
    let target = if is_new {
        ChangeTarget {
            table: None,
            ..open.named(name.clone())
        }
    } else if open.table.as_ref() == Some(&name) {
        open.clone()
    } else if matches!(open.venue, CatalogKind::Outside { .. }) {
        return Err(Problem::bad_input(format!(
            "{} is not the open table, and no catalog is open",
            dotted(&name)
        ))
        .remedy("Write t for the open table."));
    } else {
        ChangeTarget {
            table: Some(name.clone()),
            ..open.named(name.clone())
        }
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
            rows,
            assignments,
            mode: None,
            limit,
        }),
        DmlOperation::Delete { rows } => Action::ChangeRows(ChangeRows {
            rows,
            assignments: Vec::new(),
            mode: None,
            limit,
        }),
    };
    Ok((target, action))
}

fn create_table(name: Vec<String>, create: CreateTable) -> Result<Action> {
    let location = create
        .location
        .as_deref()
        .map(tidy)
        .filter(|location| !location.is_empty());
    let definition = TableDefinition {
        name,
        format_version: format_version(create.format_version.as_deref())?,
        location: location.map(in_bucket).transpose()?.map(str::to_owned),
        columns: create.columns.unwrap_or_default(),
        partitioning: create.partitioning,
        properties: properties::parse(&create.properties.join("\n"))?,
    };
    match create.query {
        Some(query) if query.is_empty() => Err(missing("a file or a query")),
        Some(query) => Ok(Action::ImportTable(ImportTable {
            definition,
            input: query_input(&query, CsvOptions::default())?,
            limit: ReadLimit::default(),
        })),
        None if definition.columns.is_empty() => Err(ddl::no_columns()),
        None => Ok(Action::CreateTable(definition)),
    }
}
