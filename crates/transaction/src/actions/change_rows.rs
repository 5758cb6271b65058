//! Deleting and updating by a condition.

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
use super::input::{COLUMNS_SHOWN, InputSample};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::write_mode::{ModeCosts, WriteModeChoice};
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::row_positions;
use crate::errors::unwritable;
use crate::planned::Planned;
use crate::tasks::matching_rows::MatchingRows;
use crate::tasks::row_delta::{RowDeltaTask, WriteMode};

/// Deletes the rows that meet a condition or, with assignments, updates them.
pub struct ChangeRows {
    /// Which rows.
    pub rows: RowCondition,
    /// What an update sets. It is empty for a delete.
    pub assignments: Vec<dml::SetClause>,
    /// The mode, unless it is left to the table's properties.
    pub mode: Option<WriteMode>,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of a [`ChangeRows`].
#[derive(PartialEq)]
pub struct RowsPlan {
    /// Which rows.
    pub condition: BoundCondition,
    /// What an update sets. It is empty for a delete.
    pub assignments: Vec<Assignment>,
    /// How the old rows are taken out.
    pub mode: WriteModeChoice,
    /// The rows that the condition finds.
    pub matched: RowsRead<MatchedRows>,
}

/// The rows that a condition finds.
#[derive(PartialEq)]
pub struct MatchedRows {
    /// How many they are.
    pub rows: u64,
    /// Whether they are all that the table records.
    pub is_every_row: bool,
    /// How many data files hold one.
    pub files: u64,
    /// How many data files the table has.
    pub all_files: u64,
    /// Sentences on how the tables and files of subqueries were read.
    pub notes: Vec<String>,
    /// What each mode would write, if any row matches.
    pub costs: Option<ModeCosts>,
    /// For a delete, a few of the rows.
    pub first_deleted: Option<RecordBatch>,
    /// For an update, what the first of the new rows show.
    pub updated: Option<InputSample>,
}

pub(crate) async fn plan(
    action: &ChangeRows,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RowsPlan>> {
    let assignments = Assignment::bind_all(&action.assignments, &action.rows.alias, base)?;
    let is_update = !assignments.is_empty();
    let condition = BoundCondition::bind(&action.rows, base)?;
    let mode = WriteModeChoice::of(
        action.mode,
        base,
        if is_update { "update" } else { "delete" },
    )?;
    let planning = async {
        if is_update {
            mode.check_replacing(context, base)?;
        } else {
            mode.check_removing(context, base)?;
        }
        let ConditionMatches {
            matches,
            changed,
            notes,
        } = condition
            .find(
                context,
                base,
                action.limit,
                is_update.then_some(&assignments[..]),
            )
            .await?;
        let contents = &matches.contents;
        let mut matched = MatchedRows {
            rows: matches.rows(),
            is_every_row: matches.rows() == contents.rows(contents.data()),
            files: matches.files.len() as u64,
            all_files: contents.data().len() as u64,
            notes,
            costs: None,
            first_deleted: None,
            updated: None,
        };
        if matched.rows == 0 {
            return Ok(Planned::nothing(matched));
        }
        match &changed {
            Some(changed) => {
                matched.updated = Some(InputSample::of(context, changed, base.spec()?).await?)
            }
            None => matched.first_deleted = first_rows(&matches, &base.schema()?.fields).await?,
        }
        matched.costs = ModeCosts::of(
            base,
            &matches,
            changed.as_ref().map_or(0, |source| source.rows),
        )?;
        Ok(Planned::writing(
            matched,
            RowDeltaTask {
                matches: Some((matches, mode.mode)),
                new_rows: changed,
            },
        ))
    };
    let planned = plan_or_hand_off(context, Some(base), planning).await?;
    Ok(planned.map(|matched| RowsPlan {
        condition,
        assignments,
        mode,
        matched,
    }))
}

/// A few of the rows of the first file, in the columns that can be read.
async fn first_rows(matches: &MatchingRows, fields: &[NestedField]) -> Result<Option<RecordBatch>> {
    let shown = fields
        .iter()
        .filter(|field| check_readable(field).is_ok())
        .take(COLUMNS_SHOWN);
    let columns = Vec::from_iter(shown.cloned().chain(row_index_fields()));
    let (width, files) = (
        columns.len() - row_index_fields().len(),
        &matches.files[..1],
    );
    let mut batches = matches.contents.scan(
        files,
        columns,
        matches.predicate.clone(),
        DeleteHandling::Ignored,
    )?;
    while let Some(batch) = batches.try_next().await? {
        let is_match = |(_, position)| Some(matches.positions[0].contains(position));
        let own = filter_record_batch(
            &batch,
            &row_positions::places(&batch).map(is_match).collect(),
        )
        .map_err(unwritable)?;
        if own.num_rows() > 0 {
            return own
                .project(&Vec::from_iter(0..width))
                .map(Some)
                .map_err(unwritable);
        }
    }
    Ok(None)
}
