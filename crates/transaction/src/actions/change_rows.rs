//! Plans the deleting or updating of the rows that meet a condition.

use arrow::array::RecordBatch;
use arrow::compute::filter_record_batch;
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_dialect::dml;
use icesonde_dialect::dml::RowCondition;
use icesonde_reader::arrays::check_readable;
use icesonde_scan::contents::DeleteHandling;
use icesonde_spec::reserved::row_index_fields;
use icesonde_spec::schema::NestedField;

use super::assignment::Assignment;
use super::condition::{BoundCondition, ConditionMatches};
use super::input::{InputSample, PREVIEW_COLUMNS};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::write_mode::{ModeCosts, WriteModeChoice};
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::row_positions::positions_in_batch;
use crate::errors::unwritable;
use crate::planned::Planned;
use crate::tasks::matching_rows::MatchingRows;
use crate::tasks::row_delta::{RowDeltaTask, RowRemoval, WriteMode};

/// Deletes the rows that meet a condition or, with assignments, updates them.
pub struct ChangeRows {
    /// The condition that chooses the rows.
    pub condition: RowCondition,
    /// What an update sets. It is empty for a delete.
    pub assignments: Vec<dml::SetClause>,
    /// How the old rows are taken out, or `None` to leave that to the table's properties.
    pub mode: Option<WriteMode>,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of a [`ChangeRows`].
#[derive(PartialEq)]
pub struct ChangeRowsPlan {
    /// The condition that chooses the rows.
    pub condition: BoundCondition,
    /// What an update sets. It is empty for a delete.
    pub assignments: Vec<Assignment>,
    /// How the old rows are taken out.
    pub mode: WriteModeChoice,
    /// The rows that the condition finds, if they could be read.
    pub matched: RowsRead<MatchedRows>,
}

/// The rows that a condition finds.
#[derive(PartialEq)]
pub struct MatchedRows {
    /// How many rows match.
    pub rows: u64,
    /// Whether they are as many as the table's data files record.
    pub is_every_row: bool,
    /// How many data files hold a match.
    pub files: u64,
    /// How many data files the table has.
    pub table_files: u64,
    /// Sentences on how the tables and files of subqueries were read.
    pub notes: Vec<String>,
    /// What each mode would write, if any row matches.
    pub costs: Option<ModeCosts>,
    /// For a delete, a few of the rows.
    pub first_deleted: Option<RecordBatch>,
    /// For an update, what the first of the new rows show.
    pub updated: Option<InputSample>,
}

/// Finds the matching rows, to plan a [`ChangeRows`].
pub(crate) async fn plan(
    action: &ChangeRows,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<ChangeRowsPlan>> {
    let assignments = Assignment::bind_all(&action.assignments, &action.condition.alias, base)?;
    let is_update = !assignments.is_empty();
    let condition = BoundCondition::bind(&action.condition, base)?;
    let verb = if is_update { "update" } else { "delete" };
    let mode = WriteModeChoice::choose(action.mode, base, verb)?;

    let planning = async {
        if is_update {
            mode.check_can_replace_rows(context, base)?;
        } else {
            mode.check_can_remove_rows(context, base)?;
        }
        let found = condition.find_rows(context, base, action.limit, &assignments);
        plan_for_matches(context, base, found.await?, mode.mode).await
    };
    let planned = plan_or_hand_off(context, Some(base), planning).await?;

    Ok(planned.map(|matched| ChangeRowsPlan {
        condition,
        assignments,
        mode,
        matched,
    }))
}

async fn plan_for_matches(
    context: ActionContext<'_>,
    base: &BaseVersion,
    found: ConditionMatches,
    mode: WriteMode,
) -> Result<Planned<MatchedRows>> {
    let ConditionMatches {
        matches,
        updated_rows,
        notes,
    } = found;
    let contents = &matches.contents;
    let mut matched = MatchedRows {
        rows: matches.row_count(),
        is_every_row: matches.row_count() == contents.record_count(contents.data_files()),
        files: matches.files.len() as u64,
        table_files: contents.data_files().len() as u64,
        notes,
        costs: None,
        first_deleted: None,
        updated: None,
    };
    if matched.rows == 0 {
        return Ok(Planned::nothing(matched));
    }

    if let Some(source) = &updated_rows {
        matched.updated = Some(InputSample::read(context, source, base.spec()?).await?);
    } else {
        matched.first_deleted = first_matches(&matches, &base.schema()?.fields).await?;
    }
    let new_row_count = updated_rows.as_ref().map_or(0, |source| source.rows);
    matched.costs = ModeCosts::estimate(base, &matches, new_row_count)?;

    let task = RowDeltaTask {
        removal: Some(RowRemoval { matches, mode }),
        new_rows: updated_rows,
    };
    Ok(Planned::writing(matched, task))
}

/// A few of the matching rows of the first file, in the first columns that can be read.
async fn first_matches(
    matches: &MatchingRows,
    fields: &[NestedField],
) -> Result<Option<RecordBatch>> {
    let readable = fields.iter().filter(|field| check_readable(field).is_ok());
    let mut columns = Vec::from_iter(readable.take(PREVIEW_COLUMNS).cloned());
    let shown_indices = Vec::from_iter(0..columns.len());
    columns.extend(row_index_fields());

    let mut batches = matches.contents.scan(
        &matches.files[..1],
        columns,
        matches.predicate.clone(),
        DeleteHandling::Ignored,
    )?;
    while let Some(batch) = batches.try_next().await? {
        let is_match = positions_in_batch(&batch)
            .map(|row| Some(matches.positions[0].contains(row.position)))
            .collect();
        let matching = filter_record_batch(&batch, &is_match).map_err(unwritable)?;
        if matching.num_rows() > 0 {
            let shown = matching.project(&shown_indices).map_err(unwritable)?;
            return Ok(Some(shown));
        }
    }
    Ok(None)
}
