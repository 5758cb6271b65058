//! The rows that a condition finds, and what an update makes of them.
//!
//! Comparisons of columns with values, and plain values, are worked out here. All else goes to the SQL engine.

use std::collections::HashMap;
use std::rc::Rc;

use arrow::array::{AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::quoting::quoted;
use icesonde_core::relation::TableVersionRef;
use icesonde_core::subquery::{PINNED, SubqueryRequest};
use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::dml::RowCondition;
use icesonde_dialect::snippets;
use icesonde_reader::arrays::batch_of;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::predicate::{FilterPurpose, Predicate};
use icesonde_spec::reserved::{lineage_fields, row_place_fields};
use icesonde_spec::schema::NestedField;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::assignment::{Assignment, is_column};
use super::limit::ReadLimit;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::progress::ProgressMeter;
use crate::data::row_positions;
use crate::data::source::{InputBatch, InputPosition, InputSource};
use crate::errors::unwritable;
use crate::tasks::matching_rows::MatchingRows;

/// A condition, bound to the table's current schema.
#[derive(PartialEq)]
pub struct BoundCondition {
    /// Its text, without the table's name before its columns where that is not needed.
    pub sql: String,
    /// What it calls the table.
    pub alias: String,
    pruning: Predicate,
    /// If it can be tested without the SQL engine.
    exact: Option<Predicate>,
}

pub(super) struct ConditionMatches {
    pub matches: MatchingRows,
    /// For an update, the rows as they will be, with their row ids.
    pub changed: Option<InputSource>,
    /// On how the tables and files of its subqueries were read.
    pub notes: Vec<String>,
}

impl BoundCondition {
    pub(super) fn bind(rows: &RowCondition, base: &BaseVersion) -> Result<Self> {
        let alias = rows.alias.clone();
        let has_subquery = snippets::has_subquery(&rows.sql);
        let sql = if has_subquery || is_column(base, &alias)? {
            rows.sql.clone()
        } else {
            snippets::unqualified(&rows.sql, &alias)?
        };
        let for_rows = match base.version.filter(FilterPurpose::Rows, &sql) {
            Err(_) if has_subquery => {
                return Ok(Self {
                    sql,
                    alias,
                    pruning: Predicate::Unknown,
                    exact: None,
                });
            }
            filter => filter?,
        };
        let exact = for_rows.unused.is_empty().then_some(for_rows.predicate);
        Ok(Self {
            pruning: base.version.filter(FilterPurpose::Pruning, &sql)?.predicate,
            sql,
            alias,
            exact,
        })
    }

    /// Whether the rows are found and changed without the SQL engine.
    pub fn is_plain_with(&self, assignments: &[Assignment]) -> bool {
        self.exact.is_some() && assignments.iter().all(|one| one.value.is_some())
    }

    pub(super) async fn find(
        &self,
        context: ActionContext<'_>,
        base: &BaseVersion,
        limit: ReadLimit,
        assignments: Option<&[Assignment]>,
    ) -> Result<ConditionMatches> {
        let (contents, files) = candidates(context, base, limit, &self.pruning, 0).await?;
        let row_id = lineage_fields()
            .into_iter()
            .take(usize::from(base.metadata().format_version > 2));
        let fields = Vec::from_iter(base.schema()?.fields.iter().cloned().chain(row_id));
        let is_plain = self.is_plain_with(assignments.unwrap_or_default());
        if let Some(exact) = self.exact.clone().filter(|_| is_plain) {
            let meter = ProgressMeter::new(context.lake, context.progress, contents.rows(&files));
            let positions = row_positions::positions(
                &contents,
                &files,
                exact.clone(),
                DeleteHandling::Applied,
                &meter,
            )
            .await?;
            let matches = MatchingRows::new(contents, self.pruning.clone(), &files, positions);
            let changed = assignments.map(|all| with_values(&matches, exact, fields, all));
            return Ok(ConditionMatches {
                matches,
                changed,
                notes: Vec::new(),
            });
        }
        let wanted = if assignments.is_some() {
            &fields[..]
        } else {
            &[]
        };
        let source = self
            .query(
                context,
                base,
                limit,
                wanted,
                assignments.unwrap_or_default(),
            )
            .await?;
        let positions = positions_in(&source, &contents, &files).await?;
        let changed = assignments
            .map(|_| source.fitted(&fields, &Vec::from_iter((0..fields.len()).map(Some))));
        Ok(ConditionMatches {
            matches: MatchingRows::new(contents, self.pruning.clone(), &files, positions),
            changed,
            notes: source.notes,
        })
    }

    /// Gives `fields`, and then each row's file and position.
    async fn query(
        &self,
        context: ActionContext<'_>,
        base: &BaseVersion,
        limit: ReadLimit,
        fields: &[NestedField],
        assignments: &[Assignment],
    ) -> Result<InputSource> {
        let (metadata, places) = (base.metadata(), row_place_fields());
        let names = || {
            base.schema()
                .into_iter()
                .flat_map(|schema| &schema.fields)
                .map(|field| &*field.name)
        };
        if let Some(own) =
            names().find(|name| ["_file", "_pos", "_row_id"].contains(&&*name.to_lowercase()))
        {
            return Err(Problem::refused(
                format!("the table's own column {own} hides where its rows are"),
                "Compare bare columns with values, and set plain values.",
            ));
        }
        let columns = fields
            .iter()
            .chain(&places)
            .enumerate()
            .map(|(place, field)| {
                let assigned = assignments
                    .iter()
                    .find(|one| one.place == place)
                    .map(|one| format!("({})", one.sql));
                format!(
                    "{} AS \"{place}\"",
                    assigned.unwrap_or_else(|| quoted("\"", &field.name))
                )
            });
        let (columns, alias) = (
            Vec::from_iter(columns).join(", "),
            quoted("\"", &self.alias),
        );
        let version = TableVersionRef::Exactly {
            snapshot: metadata.current_snapshot_id,
            schema_id: metadata.current_schema_id,
        };
        let query = SubqueryRequest {
            sql: format!(
                "SELECT {columns} FROM \"{PINNED}\" AS {alias} WHERE ({})",
                self.sql
            ),
            pinned: context.target.table.clone().zip(Some(version)),
            most_bytes: limit.0,
        };
        InputSource::of_query(context.lake, query).await
    }
}

/// The data files that might hold a match. They, their deletes and `more_bytes` must be within the limit.
pub(super) async fn candidates(
    context: ActionContext<'_>,
    base: &BaseVersion,
    limit: ReadLimit,
    predicate: &Predicate,
    more_bytes: u64,
) -> Result<(SnapshotContents, Vec<EntryId>)> {
    let contents = base.version.contents(context.progress).await?;
    contents.check_distinct()?;
    let files = contents.matching(predicate).await?;
    contents.check_mapped(&files).await?;
    limit.check(
        contents
            .amount(files.iter().chain(&contents.deletes_of(&files)?))
            .bytes
            .saturating_add(more_bytes),
    )?;
    Ok((contents, files))
}

async fn positions_in(
    source: &InputSource,
    contents: &SnapshotContents,
    files: &[EntryId],
) -> Result<Vec<RoaringTreemap>> {
    let index = HashMap::<_, _>::from_iter(
        files
            .iter()
            .enumerate()
            .map(|(index, file)| (contents.file(*file).path, index)),
    );
    let (mut pieces, mut all) = ((source.read)(), vec![RoaringTreemap::new(); files.len()]);
    let stray = || {
        Problem::new(
            Cause::Unsupported,
            "the query gave a row twice, or one that the condition should rule out",
        )
        .remedy("Simplify the condition, or use an engine.")
    };
    while let Some(InputBatch { batch, .. }) = pieces.try_next().await? {
        let [paths, positions] =
            [2, 1].map(|from_end| batch.column(batch.num_columns() - from_end));
        let (paths, positions) = paths
            .as_string_opt::<i32>()
            .zip(positions.as_primitive_opt::<Int64Type>())
            .ok_or_else(stray)?;
        for (path, position) in paths.iter().zip(positions) {
            let (file, position) = path
                .and_then(|path| index.get(path))
                .zip(position)
                .ok_or_else(stray)?;
            all[*file]
                .insert(position as u64)
                .then_some(())
                .ok_or_else(stray)?;
        }
    }
    Ok(all)
}

/// The matching rows, read again each time.
fn with_values(
    matches: &MatchingRows,
    exact: Predicate,
    fields: Vec<NestedField>,
    assignments: &[Assignment],
) -> InputSource {
    let values = Rc::new(Vec::from_iter(
        assignments
            .iter()
            .filter_map(|one| Some((one.place, one.value.clone()?))),
    ));
    let (contents, files, columns) = (
        matches.contents.clone(),
        matches.files.clone(),
        fields.clone(),
    );
    let read = move || {
        let (batches, values, mut passed) = (
            contents.scan(
                &files,
                columns.clone(),
                exact.clone(),
                DeleteHandling::Applied,
            ),
            values.clone(),
            0,
        );
        let filled = stream::iter([batches])
            .try_flatten()
            .try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        let pieces = filled.map(move |batch| {
            let (batch, position) = (batch?, InputPosition { file: None, passed });
            let (mut columns, rows) = (batch.columns().to_vec(), batch.num_rows());
            for (place, value) in values.iter() {
                columns[*place] =
                    take(value, &UInt32Array::from_value(0, rows), None).map_err(unwritable)?;
            }
            passed += rows as u64;
            Ok(InputBatch {
                batch: batch_of(batch.schema(), columns, rows)?,
                position,
            })
        });
        pieces.boxed_local()
    };
    InputSource {
        fields,
        rows: matches.rows(),
        notes: Vec::new(),
        is_inferred: false,
        read: Rc::new(read),
    }
}
