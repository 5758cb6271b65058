//! Rows that replace those with the same key, and are otherwise added.

use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::dml::InsertColumns;

use super::condition::candidates;
use super::input::{NewRows, RowInput, places};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::upsert_keys::{key_of, match_keys, read_keys, with_row_ids};
use super::write_mode::{ModeCosts, WriteModeChoice};
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::planned::Planned;
use crate::tasks::matching_rows::MatchingRows;
use crate::tasks::row_delta::{RowDeltaTask, WriteMode};

const MAX_ROWS: u64 = 5_000_000;

/// Adds rows, each of which replaces those that have its key.
pub struct Upsert {
    /// The new rows.
    pub input: RowInput,
    /// The key's columns, or `None` for the schema's identifier fields.
    pub key: Option<Vec<String>>,
    /// The mode, unless it is left to the table's properties.
    pub mode: Option<WriteMode>,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`Upsert`].
#[derive(PartialEq)]
pub struct UpsertPlan {
    /// The new rows.
    pub input: RowInput,
    /// The key, as places among the table's columns.
    pub key: Vec<usize>,
    /// How the old rows are taken out.
    pub mode: WriteModeChoice,
    /// What the keys match. It is `None` if there are no new rows.
    pub matched: RowsRead<Option<MatchedKeys>>,
}

/// What the keys of an upsert's rows find in the table.
#[derive(PartialEq)]
pub struct MatchedKeys {
    /// The new rows.
    pub new_rows: NewRows,
    /// How many of them have a key that is in the table.
    pub replacing: u64,
    /// How many rows of the table have one of the keys. It is more if a key is there more than once.
    pub replaced: u64,
    /// What each mode would write, if any row is replaced.
    pub costs: Option<ModeCosts>,
}

pub(crate) async fn plan(
    action: &Upsert,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<UpsertPlan>> {
    let key = key_of(action.key.as_deref(), base)?;
    let mode = WriteModeChoice::of(action.mode, base, "merge")?;
    let fields = &base.schema()?.fields;
    let planning = async {
        mode.check_replacing(context, base)?;
        let (source, file_bytes) = action
            .input
            .with_exact_values()
            .open(context, action.limit, fields)
            .await?;
        let places = places(&source.names(), fields, &InsertColumns::ByName)?;
        if let Some(place) = places.iter().position(Option::is_none) {
            let detail = format!(
                "the rows lack the column {}, and an upsert replaces whole rows",
                fields[place].name
            );
            return Err(Problem::bad_input(detail)
                .remedy("Give every column, or use a query that joins the rows with the table."));
        }
        if source.rows == 0 {
            return Ok(Planned::nothing(None));
        }
        if source.rows > MAX_ROWS {
            return Err(Problem::new(
                Cause::TooLarge,
                format!(
                    "an upsert is limited to {} million rows",
                    MAX_ROWS / 1_000_000
                ),
            )
            .remedy("Run the statement in an engine."));
        }
        let source = source.fitted(fields, &places);
        let new_rows = NewRows::of(context, &source, file_bytes, base.spec()?).await?;
        let (mut keys, predicate) = read_keys(context, &source, &key).await?;
        let (contents, files) =
            candidates(context, base, action.limit, &predicate, file_bytes).await?;
        let key_fields = key.iter().map(|place| fields[*place].clone()).collect();
        let positions = match_keys(
            context, &contents, &files, key_fields, &predicate, &mut keys,
        )
        .await?;
        let matches = MatchingRows::new(contents, predicate, &files, positions);
        let matched = MatchedKeys {
            new_rows,
            replacing: keys.values().flatten().count() as u64,
            replaced: matches.rows(),
            costs: ModeCosts::of(base, &matches, source.rows)?,
        };
        let task = RowDeltaTask {
            matches: Some((matches, mode.mode)),
            new_rows: Some(with_row_ids(&source, key.clone(), keys)),
        };
        Ok(Planned::writing(Some(matched), task))
    };
    let planned = plan_or_hand_off(context, Some(base), planning).await?;
    Ok(planned.map(|matched| UpsertPlan {
        input: action.input.clone(),
        key,
        mode,
        matched,
    }))
}
