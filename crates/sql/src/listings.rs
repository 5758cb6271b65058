//! The answers to `DESCRIBE`, `SHOW` and `EXPLAIN`, which are a few columns of text. Their titles are Trino's.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringArray};
use datafusion::arrow::compute::like;
use datafusion::execution::SessionState;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::query::{EngineRelation, ParsedQuery, StatementKind, sql_name};
use icesonde_functions::signatures;
use icesonde_protocol::scan::ColumnName;
use icesonde_protocol::sql::NamesRequest;
use icesonde_spec::predicate::like_pattern;

use crate::open_table::OpenedTable;
use crate::page;
use crate::planner::function_names;
use crate::query_run::QueryRun;

pub struct TextResult {
    pub titles: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

impl TextResult {
    /// A row for each line, as a cell of the grid shows only one.
    pub(crate) fn from_lines(title: &'static str, text: &str) -> Self {
        Self {
            titles: vec![title],
            rows: text.lines().map(|line| vec![line.to_owned()]).collect(),
        }
    }

    pub(crate) fn arrays(&self) -> Vec<ArrayRef> {
        let column = |place: usize| {
            Arc::new(StringArray::from_iter_values(
                self.rows.iter().map(|row| &row[place]),
            )) as ArrayRef
        };
        (0..self.titles.len()).map(column).collect()
    }
}

/// `table` is the one that the statement names.
pub(crate) async fn build_listing(
    query: &ParsedQuery,
    table: Option<&OpenedTable>,
    run: &QueryRun,
    state: &SessionState,
) -> Result<TextResult> {
    let names = async |title: &'static str, listed: NamesRequest| {
        let found = page::list(listed).await?;
        run.totals().notes.extend(found.note);
        Result::Ok(TextResult {
            titles: vec![title],
            rows: found.names.into_iter().map(|name| vec![name]).collect(),
        })
    };
    let mut listing = match (&query.request, table) {
        (StatementKind::Tables { namespace }, _) => {
            names(
                "Table",
                NamesRequest::Tables {
                    namespace: namespace.clone(),
                },
            )
            .await?
        }
        (StatementKind::Namespaces, _) => names("Schema", NamesRequest::Namespaces).await?,
        (StatementKind::Functions, _) => list_functions(state),
        (StatementKind::Columns, Some(table)) => {
            let row = |(column, type_name): (&ColumnName, String)| {
                vec![
                    column.path.concat(),
                    type_name,
                    String::new(),
                    column.doc.clone().unwrap_or_default(),
                ]
            };
            TextResult {
                titles: vec!["Column", "Type", "Extra", "Comment"],
                rows: visible_columns(table).map(row).collect(),
            }
        }
        (StatementKind::Definition, Some(table)) => TextResult {
            titles: vec!["Create Table"],
            rows: vec![vec![create_table_statement(table)?]],
        },
        _ => {
            return Err(Problem::new(Cause::BadInput, "it names no table")
                .remedy("Write it as DESCRIBE t."));
        }
    };
    if let Some(pattern) = query
        .pattern
        .as_ref()
        .and_then(|pattern| like_pattern(pattern, None))
    {
        let pattern = StringArray::new_scalar(pattern);
        listing.rows.retain(|row| {
            like(&StringArray::new_scalar(&row[0]), &pattern).is_ok_and(|matches| matches.value(0))
        });
    }
    Ok(listing)
}

fn list_functions(state: &SessionState) -> TextResult {
    let row = |(name, is_borrowed): (String, bool)| {
        let arguments = if is_borrowed {
            String::new()
        } else {
            signatures(&name).join(" or ")
        };
        vec![
            name,
            arguments,
            if is_borrowed { "DataFusion's own" } else { "" }.to_owned(),
        ]
    };
    TextResult {
        titles: vec!["Function", "Argument Types", "Description"],
        rows: function_names(state).into_iter().map(row).collect(),
    }
}

/// The columns that `*` gives, each with Trino's name for its type.
fn visible_columns(opened: &OpenedTable) -> impl Iterator<Item = (&ColumnName, String)> {
    let described = opened
        .columns
        .iter()
        .filter(|column| column.path.len() == 1);
    described
        .zip(&opened.table.columns)
        .filter(|(_, own)| !own.is_hidden)
        .map(|(column, own)| {
            let is_text_here = ["variant", "geometry", "geography"]
                .iter()
                .any(|name| column.type_name.starts_with(name));
            (
                column,
                if is_text_here {
                    column.type_name.clone()
                } else {
                    own.data_type.to_string()
                },
            )
        })
}

fn create_table_statement(opened: &OpenedTable) -> Result<String> {
    let (Some(definition), EngineRelation::Table { name, .. }) =
        (&opened.definition, &opened.engine_relation)
    else {
        return Err(
            Problem::new(Cause::BadInput, "only an Iceberg table has a CREATE TABLE")
                .remedy("Use DESCRIBE for its columns."),
        );
    };
    let comment = |before: &str, text: &Option<String>| {
        text.as_ref()
            .map(|text| format!("{before}COMMENT {}", Engine::Trino.string(text)))
            .unwrap_or_default()
    };
    let column = |(column, type_name): (&ColumnName, String)| {
        let constraint = if column.is_required { " NOT NULL" } else { "" };
        format!(
            "   {} {type_name}{constraint}{}",
            sql_name(Engine::Trino, &column.path.concat()),
            comment(" ", &column.doc)
        )
    };
    let name: Vec<_> = name
        .iter()
        .map(|part| sql_name(Engine::Trino, part))
        .collect();
    let columns: Vec<_> = visible_columns(opened).map(column).collect();
    let properties: Vec<_> = definition
        .properties
        .iter()
        .map(|(name, value)| format!("   {name} = {value}"))
        .collect();
    Ok(format!(
        "CREATE TABLE {} (\n{}\n){}\nWITH (\n{}\n)",
        name.join("."),
        columns.join(",\n"),
        comment("\n", &definition.comment),
        properties.join(",\n")
    ))
}

/// A plan that has run, with a line for each step and the rows that it gave.
pub(crate) fn format_with_row_counts(plan: &dyn ExecutionPlan, depth: usize) -> String {
    let step = DisplayableExecutionPlan::new(plan).one_line().to_string();
    let rows = plan
        .metrics()
        .and_then(|metrics| metrics.output_rows())
        .map(|rows| format!(" (rows: {rows})"));
    let own = format!(
        "{}{}{}\n",
        "  ".repeat(depth),
        step.trim_end(),
        rows.unwrap_or_default()
    );
    own + &String::from_iter(
        plan.children()
            .into_iter()
            .map(|child| format_with_row_counts(&**child, depth + 1)),
    )
}
