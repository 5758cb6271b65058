//! Answers `DESCRIBE`, `SHOW` and `EXPLAIN` with a few columns of text, under Trino's titles.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringArray};
use datafusion::arrow::compute::like;
use datafusion::execution::SessionState;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::query::{EngineRelation, ParsedQuery, StatementKind, sql_name};
use icesonde_functions::parameter_lists;
use icesonde_protocol::scan::ColumnDescription;
use icesonde_protocol::sql::NamesRequest;
use icesonde_spec::predicate::like_pattern;

use crate::open_table::OpenedTable;
use crate::page;
use crate::planner::{FunctionOrigin, function_names};
use crate::query_run::QueryRun;

/// A small result whose columns are all text.
pub(crate) struct TextResult {
    /// The name of each column.
    pub titles: Vec<&'static str>,
    /// Each row has a cell for each title.
    rows: Vec<Vec<String>>,
}

impl TextResult {
    /// Makes one column with a row for each line, as a cell of the grid shows only one line.
    pub(crate) fn from_lines(title: &'static str, text: &str) -> Self {
        Self {
            titles: vec![title],
            rows: text.lines().map(|line| vec![line.to_owned()]).collect(),
        }
    }

    /// Returns an array of strings for each column.
    pub(crate) fn arrays(&self) -> Vec<ArrayRef> {
        let column_at = |index: usize| {
            let cells = self.rows.iter().map(|row| &row[index]);
            Arc::new(StringArray::from_iter_values(cells)) as ArrayRef
        };
        (0..self.titles.len()).map(column_at).collect()
    }

    /// Keeps the rows whose first cell matches a pattern of Arrow's `LIKE`.
    fn retain_like(&mut self, pattern: String) {
        let pattern = StringArray::new_scalar(pattern);
        self.rows.retain(|row| {
            like(&StringArray::new_scalar(&row[0]), &pattern).is_ok_and(|matches| matches.value(0))
        });
    }
}

/// Answers a `DESCRIBE` or a `SHOW`. `table` is the one that the statement names, if any.
pub(crate) async fn build_listing(
    query: &ParsedQuery,
    table: Option<&OpenedTable>,
    run: &QueryRun,
    state: &SessionState,
) -> Result<TextResult> {
    let mut listing = match (&query.kind, table) {
        (StatementKind::Tables { namespace }, _) => {
            let namespace = namespace.clone();
            list_names("Table", NamesRequest::Tables { namespace }, run).await?
        }
        (StatementKind::Namespaces, _) => {
            list_names("Schema", NamesRequest::Namespaces, run).await?
        }
        (StatementKind::Functions, _) => list_functions(state),
        (StatementKind::Columns, Some(table)) => list_columns(table),
        (StatementKind::Definition, Some(table)) => TextResult {
            titles: vec!["Create Table"],
            rows: vec![vec![create_table_statement(table)?]],
        },
        _ => {
            return Err(
                Problem::new(Cause::BadInput, "the statement names no table")
                    .with_remedy("Write it as DESCRIBE t."),
            );
        }
    };

    if let Some(written_pattern) = &query.like_pattern
        && let Some(pattern) = like_pattern(written_pattern, None)
    {
        listing.retain_like(pattern);
    }
    Ok(listing)
}

async fn list_names(
    title: &'static str,
    request: NamesRequest,
    run: &QueryRun,
) -> Result<TextResult> {
    let response = page::list(request).await?;
    run.totals().notes.extend(response.note);
    Ok(TextResult {
        titles: vec![title],
        rows: response.names.into_iter().map(|name| vec![name]).collect(),
    })
}

fn list_functions(state: &SessionState) -> TextResult {
    let to_row = |(name, origin): (String, FunctionOrigin)| match origin {
        FunctionOrigin::Icesonde => {
            let argument_types = parameter_lists(&name).join(" or ");
            vec![name, argument_types, String::new()]
        }
        FunctionOrigin::DataFusion => vec![name, String::new(), "DataFusion's own".to_owned()],
    };
    TextResult {
        titles: vec!["Function", "Argument Types", "Description"],
        rows: function_names(state).into_iter().map(to_row).collect(),
    }
}

fn list_columns(table: &OpenedTable) -> TextResult {
    let to_row = |VisibleColumn { column, trino_type }| {
        let comment = column.doc.clone().unwrap_or_default();
        vec![column.path.concat(), trino_type, String::new(), comment]
    };
    TextResult {
        titles: vec!["Column", "Type", "Extra", "Comment"],
        rows: visible_columns(table).map(to_row).collect(),
    }
}

/// A column that `*` gives.
struct VisibleColumn<'a> {
    column: &'a ColumnDescription,
    /// Trino's name for its type.
    trino_type: String,
}

fn visible_columns(opened: &OpenedTable) -> impl Iterator<Item = VisibleColumn<'_>> {
    let top_level = opened
        .columns
        .iter()
        .filter(|column| column.path.len() == 1);
    top_level
        .zip(&opened.table.columns)
        .filter(|(_, table_column)| !table_column.is_hidden)
        .map(|(column, table_column)| {
            let is_read_as_text = ["variant", "geometry", "geography"]
                .iter()
                .any(|name| column.type_name.starts_with(name));
            let trino_type = if is_read_as_text {
                column.type_name.clone()
            } else {
                table_column.data_type.to_string()
            };
            VisibleColumn { column, trino_type }
        })
}

fn create_table_statement(opened: &OpenedTable) -> Result<String> {
    let not_a_table = || {
        Problem::new(Cause::BadInput, "only an Iceberg table has a CREATE TABLE")
            .with_remedy("Use DESCRIBE for its columns.")
    };
    let definition = opened.definition.as_ref().ok_or_else(not_a_table)?;
    let EngineRelation::Table { name, .. } = &opened.engine_relation else {
        return Err(not_a_table());
    };

    let name_parts: Vec<_> = name
        .iter()
        .map(|part| sql_name(Engine::Trino, part))
        .collect();
    let columns: Vec<_> = visible_columns(opened).map(column_definition).collect();
    let properties: Vec<_> = definition
        .properties
        .iter()
        .map(|(name, value)| format!("   {name} = {value}"))
        .collect();
    Ok(format!(
        "CREATE TABLE {} (\n{}\n){}\nWITH (\n{}\n)",
        name_parts.join("."),
        columns.join(",\n"),
        comment_clause("\n", definition.comment.as_deref()),
        properties.join(",\n")
    ))
}

fn column_definition(VisibleColumn { column, trino_type }: VisibleColumn) -> String {
    let name = sql_name(Engine::Trino, &column.path.concat());
    let constraint = if column.is_required { " NOT NULL" } else { "" };
    let comment = comment_clause(" ", column.doc.as_deref());
    format!("   {name} {trino_type}{constraint}{comment}")
}

fn comment_clause(separator: &str, comment: Option<&str>) -> String {
    match comment {
        Some(text) => format!("{separator}COMMENT {}", Engine::Trino.string_literal(text)),
        None => String::new(),
    }
}

/// Prints a plan that has run, with a line for each operator and the number of rows that it gave.
/// The first line is indented by `depth` levels.
pub(crate) fn format_with_row_counts(plan: &dyn ExecutionPlan, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let operator = DisplayableExecutionPlan::new(plan).one_line().to_string();
    let row_count = match plan.metrics().and_then(|metrics| metrics.output_rows()) {
        Some(rows) => format!(" (rows: {rows})"),
        None => String::new(),
    };

    let mut text = format!("{indent}{}{row_count}\n", operator.trim_end());
    for child in plan.children() {
        text += &format_with_row_counts(&**child, depth + 1);
    }
    text
}
