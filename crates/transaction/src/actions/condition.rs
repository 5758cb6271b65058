//! Finds the rows that meet a condition, and what an update makes of them.
//!
//! Comparisons of columns with values, and plain values, are worked out here. All else goes to the
//! SQL engine.

use std::collections::HashMap;
use std::rc::Rc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::quoting::quoted;
use icesonde_core::relation::TableVersionRef;
use icesonde_core::subquery::{PINNED_TABLE, PinnedVersion, SubqueryRequest};
use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::dml::RowCondition;
use icesonde_dialect::snippets;
use icesonde_reader::arrays::record_batch;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::predicate::{FilterPurpose, Predicate};
use icesonde_spec::reserved::{lineage_fields, row_position_fields};
use icesonde_spec::schema::NestedField;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::assignment::{Assignment, is_column_name};
use super::limit::ReadLimit;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::row_positions::scan_positions;
use crate::data::source::{InputBatch, InputPosition, InputSource};
use crate::errors::unwritable;
use crate::tasks::matching_rows::MatchingRows;

/// The metadata columns that a query needs, and that a table's own column would hide.
const POSITION_COLUMNS: [&str; 3] = ["_file", "_pos", "_row_id"];

/// A condition, bound to the table's current schema.
#[derive(PartialEq)]
pub struct BoundCondition {
    /// The condition's text, without the table's name before its columns where that is not needed.
    pub sql: String,
    /// The name by which the condition calls the table.
    pub alias: String,
    /// A predicate that every matching row passes, and perhaps others.
    pruning: Predicate,
    /// The whole condition, if it can be tested without the SQL engine.
    exact: Option<Predicate>,
}

/// The rows that a condition has found.
pub(super) struct ConditionMatches {
    pub matches: MatchingRows,
    /// For an update, the rows as they will be, with their row ids.
    pub updated_rows: Option<InputSource>,
    /// Sentences on how the tables and files of its subqueries were read.
    pub notes: Vec<String>,
}

/// The data files of the current snapshot that might hold a match.
pub(super) struct CandidateFiles {
    pub contents: SnapshotContents,
    pub files: Vec<EntryId>,
}

impl BoundCondition {
    /// Parses a condition. One with a subquery is left to the SQL engine if it does not parse here.
    pub(super) fn bind(condition: &RowCondition, base: &BaseVersion) -> Result<Self> {
        let alias = condition.alias.clone();
        let has_subquery = snippets::has_subquery(&condition.sql);
        let sql = if has_subquery || is_column_name(base, &alias)? {
            condition.sql.clone()
        } else {
            snippets::unqualified(&condition.sql, &alias)?
        };

        let row_filter = match base.version.bind_filter(FilterPurpose::Rows, &sql) {
            Ok(filter) => filter,
            Err(_) if has_subquery => {
                return Ok(Self {
                    sql,
                    alias,
                    pruning: Predicate::Unknown,
                    exact: None,
                });
            }
            Err(problem) => return Err(problem),
        };
        Ok(Self {
            pruning: base
                .version
                .bind_filter(FilterPurpose::Pruning, &sql)?
                .predicate,
            exact: row_filter.unused.is_empty().then_some(row_filter.predicate),
            sql,
            alias,
        })
    }

    /// Whether the rows are found and changed without the SQL engine.
    pub fn runs_without_sql_engine(&self, assignments: &[Assignment]) -> bool {
        let is_plain = |assignment: &Assignment| assignment.plain_value.is_some();
        self.exact.is_some() && assignments.iter().all(is_plain)
    }

    /// Finds the matching rows of the current snapshot. `assignments` is empty for a delete.
    pub(super) async fn find_rows(
        &self,
        context: ActionContext<'_>,
        base: &BaseVersion,
        limit: ReadLimit,
        assignments: &[Assignment],
    ) -> Result<ConditionMatches> {
        let CandidateFiles { contents, files } =
            find_candidates(context, base, limit, &self.pruning, 0).await?;
        let is_update = !assignments.is_empty();
        let mut fields = base.schema()?.fields.clone();
        if base.metadata().format_version > 2 {
            let [row_id, _] = lineage_fields();
            fields.push(row_id);
        }

        if let Some(exact) = &self.exact
            && self.runs_without_sql_engine(assignments)
        {
            let meter = context.meter(contents.record_count(&files));
            let deletes = DeleteHandling::Applied;
            let positions =
                scan_positions(&contents, &files, exact.clone(), deletes, &meter).await?;
            let matches = MatchingRows::new(contents, self.pruning.clone(), &files, positions);
            let updated_rows =
                is_update.then(|| with_plain_values(&matches, exact.clone(), fields, assignments));
            return Ok(ConditionMatches {
                matches,
                updated_rows,
                notes: Vec::new(),
            });
        }

        let selected = if is_update { &fields[..] } else { &[] };
        let query = self.query(context, base, limit, selected, assignments)?;
        let result = InputSource::from_query(context.env, query).await?;
        let positions = positions_in_result(&result, &contents, &files).await?;
        Ok(ConditionMatches {
            matches: MatchingRows::new(contents, self.pruning.clone(), &files, positions),
            updated_rows: is_update.then(|| result.fit_by_position(&fields)),
            notes: result.notes,
        })
    }

    /// The query for the matching rows' new values in `fields`, and then their files and positions.
    fn query(
        &self,
        context: ActionContext<'_>,
        base: &BaseVersion,
        limit: ReadLimit,
        fields: &[NestedField],
        assignments: &[Assignment],
    ) -> Result<SubqueryRequest> {
        for NestedField { name, .. } in &base.schema()?.fields {
            if POSITION_COLUMNS.contains(&name.to_lowercase().as_str()) {
                return Err(Problem::refused(
                    format!(
                        "the table's column {name} hides the metadata column of that name, which \
                         is needed to locate rows"
                    ),
                    "Use a condition that only compares columns with literals, and set only \
                     literal values.",
                ));
            }
        }

        let mut columns = Vec::new();
        for (index, field) in fields.iter().chain(&row_position_fields()).enumerate() {
            let assignment = assignments
                .iter()
                .find(|assignment| assignment.column_index == index);
            let expression = match assignment {
                Some(assignment) => format!("({})", assignment.sql),
                None => quoted("\"", &field.name),
            };
            columns.push(format!("{expression} AS \"{index}\""));
        }
        let columns = columns.join(", ");
        let alias = quoted("\"", &self.alias);
        let condition = &self.sql;

        let version = TableVersionRef::Exactly {
            snapshot: base.metadata().current_snapshot_id,
            schema_id: base.metadata().current_schema_id,
        };
        Ok(SubqueryRequest {
            sql: format!("SELECT {columns} FROM \"{PINNED_TABLE}\" AS {alias} WHERE ({condition})"),
            pinned: context
                .target
                .table
                .clone()
                .map(|table| PinnedVersion { table, version }),
            max_bytes: limit.0,
        })
    }
}

/// Finds the data files that might hold a row which passes `predicate`.
///
/// They, their deletes and `other_bytes` must together be within the limit.
pub(super) async fn find_candidates(
    context: ActionContext<'_>,
    base: &BaseVersion,
    limit: ReadLimit,
    predicate: &Predicate,
    other_bytes: u64,
) -> Result<CandidateFiles> {
    let contents = base.version.read_contents(context.progress).await?;
    contents.check_no_duplicates()?;
    let files = contents.matching_data_files(predicate).await?;
    contents.check_name_mapping(&files).await?;

    let deletes = contents.deletes_for_data_files(&files)?;
    let table_bytes = contents.amount(files.iter().chain(&deletes)).bytes;
    limit.check(table_bytes.saturating_add(other_bytes))?;
    Ok(CandidateFiles { contents, files })
}

/// For each of `files`, the positions that the last two columns of a query's result give.
async fn positions_in_result(
    result: &InputSource,
    contents: &SnapshotContents,
    files: &[EntryId],
) -> Result<Vec<RoaringTreemap>> {
    let index_by_path: HashMap<_, _> = files
        .iter()
        .enumerate()
        .map(|(index, file)| (contents.file(*file).path, index))
        .collect();
    let unexpected_row = || {
        let detail = "the query returned a row twice, or a row that the condition should exclude";
        Problem::new(Cause::Unsupported, detail)
            .with_remedy("Simplify the condition, or use a query engine.")
    };

    let mut inputs = (result.read)();
    let mut positions_by_file = vec![RoaringTreemap::new(); files.len()];
    while let Some(InputBatch { batch, .. }) = inputs.try_next().await? {
        let width = batch.num_columns();
        let paths = batch.column(width - 2).as_string_opt::<i32>();
        let paths = paths.ok_or_else(unexpected_row)?;
        let positions = batch.column(width - 1).as_primitive_opt::<Int64Type>();
        let positions = positions.ok_or_else(unexpected_row)?;

        for (path, position) in paths.iter().zip(positions) {
            let file = path.and_then(|path| index_by_path.get(path));
            let file = file.ok_or_else(unexpected_row)?;
            let position = position.ok_or_else(unexpected_row)?;
            let is_new = positions_by_file[*file].insert(position as u64);
            if !is_new {
                return Err(unexpected_row());
            }
        }
    }
    Ok(positions_by_file)
}

/// The rows that pass `exact`, with the assignments' plain values. Each pass scans them again.
fn with_plain_values(
    matches: &MatchingRows,
    exact: Predicate,
    fields: Vec<NestedField>,
    assignments: &[Assignment],
) -> InputSource {
    let values_by_column: Vec<_> = assignments
        .iter()
        .filter_map(|assignment| Some((assignment.column_index, assignment.plain_value.clone()?)))
        .collect();
    let values_by_column = Rc::new(values_by_column);
    let contents = matches.contents.clone();
    let files = matches.files.clone();
    let columns = fields.clone();

    let read = move || {
        let scan = contents.scan(
            &files,
            columns.clone(),
            exact.clone(),
            DeleteHandling::Applied,
        );
        let batches = stream::iter([scan])
            .try_flatten()
            .try_filter(|batch| std::future::ready(batch.num_rows() > 0));

        let values_by_column = values_by_column.clone();
        let mut rows_before = 0;
        let inputs = batches.map(move |batch| {
            let batch = set_columns(&batch?, &values_by_column)?;
            let position = InputPosition {
                file: None,
                rows_before,
            };
            rows_before += batch.num_rows() as u64;
            Ok(InputBatch { batch, position })
        });
        inputs.boxed_local()
    };
    InputSource {
        fields,
        rows: matches.row_count(),
        notes: Vec::new(),
        has_inferred_types: false,
        read: Rc::new(read),
    }
}

/// Fills each of some columns, by its index, with a value that is given as an array of one row.
fn set_columns(batch: &RecordBatch, values_by_column: &[(usize, ArrayRef)]) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let mut columns = batch.columns().to_vec();
    for (index, value) in values_by_column {
        let repeated = take(value, &UInt32Array::from_value(0, rows), None);
        columns[*index] = repeated.map_err(unwritable)?;
    }
    record_batch(batch.schema(), columns, rows)
}
