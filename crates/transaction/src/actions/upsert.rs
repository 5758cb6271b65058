//! Plans new rows that replace those with the same key, and are otherwise added.

use icesonde_core::{Cause, Problem, Result};
use icesonde_dialect::dml::InsertColumns;
use icesonde_external::index_of_name;
use icesonde_spec::schema::{NestedField, Type};

use super::condition::{CandidateFiles, find_candidates};
use super::input::{NewRows, OpenedInput, RowInput, match_columns};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::upsert_keys::UpsertKeys;
use super::write_mode::{ModeCosts, WriteModeChoice};
use crate::base::BaseVersion;
use crate::context::{ActionContext, missing_value};
use crate::planned::Planned;
use crate::tasks::matching_rows::MatchingRows;
use crate::tasks::row_delta::{RowDeltaTask, RowRemoval, WriteMode};

/// The most new rows, as all their keys are held in memory.
const MAX_ROWS: u64 = 5_000_000;

/// Adds rows, each of which replaces those that have its key.
pub struct Upsert {
    /// Where the new rows come from.
    pub input: RowInput,
    /// The names of the key's columns, or `None` for the schema's identifier fields.
    pub key: Option<Vec<String>>,
    /// How the old rows are taken out, or `None` to leave that to the table's properties.
    pub mode: Option<WriteMode>,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`Upsert`].
#[derive(PartialEq)]
pub struct UpsertPlan {
    /// Where the new rows come from.
    pub input: RowInput,
    /// The key's columns, as indices among the table's top-level columns.
    pub key: Vec<usize>,
    /// How the old rows are taken out.
    pub mode: WriteModeChoice,
    /// What the keys match. It holds `None` if there are no new rows.
    pub matched: RowsRead<Option<MatchedKeys>>,
}

/// What the keys of an upsert's rows find in the table.
#[derive(PartialEq)]
pub struct MatchedKeys {
    /// How many new rows there are, and how they fit the table.
    pub new_rows: NewRows,
    /// How many of the new rows have a key that is in the table.
    pub replacing: u64,
    /// How many rows of the table have one of the keys. It is more if a key is there several times.
    pub replaced: u64,
    /// What each mode would write, if any row is replaced.
    pub costs: Option<ModeCosts>,
}

/// Reads the new rows' keys and looks for them in the table, to plan an [`Upsert`].
pub(crate) async fn plan(
    action: &Upsert,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<UpsertPlan>> {
    let key = bind_key(action.key.as_deref(), base)?;
    let mode = WriteModeChoice::choose(action.mode, base, "merge")?;
    let planning = plan_rows(action, context, base, &key, &mode);
    let planned = plan_or_hand_off(context, Some(base), planning).await?;
    Ok(planned.map(|matched| UpsertPlan {
        input: action.input.clone(),
        key,
        mode,
        matched,
    }))
}

async fn plan_rows(
    action: &Upsert,
    context: ActionContext<'_>,
    base: &BaseVersion,
    key: &[usize],
    mode: &WriteModeChoice,
) -> Result<Planned<Option<MatchedKeys>>> {
    mode.check_can_replace_rows(context, base)?;
    let fields = &base.schema()?.fields;
    let input = action.input.with_exact_values();
    let OpenedInput { source, file_bytes } = input.open(context, action.limit, fields).await?;
    let source_indices = match_columns(&source.column_names(), fields, &InsertColumns::ByName)?;
    check_has_every_column(fields, &source_indices)?;
    if source.rows == 0 {
        return Ok(Planned::nothing(None));
    }
    if source.rows > MAX_ROWS {
        let detail = format!(
            "an upsert is limited to {} million rows",
            MAX_ROWS / 1_000_000
        );
        return Err(Problem::new(Cause::TooLarge, detail)
            .with_remedy("Run the statement in a query engine."));
    }

    let source = source.fit_to(fields, &source_indices);
    let new_rows = NewRows::sample(context, &source, file_bytes, base.spec()?).await?;
    let mut keys = UpsertKeys::read(context, &source, key).await?;
    let CandidateFiles { contents, files } =
        find_candidates(context, base, action.limit, &keys.predicate, file_bytes).await?;
    let positions = keys.find_in_table(context, &contents, &files).await?;
    let matches = MatchingRows::new(contents, keys.predicate.clone(), &files, positions);

    let matched = MatchedKeys {
        new_rows,
        replacing: keys.matched_count(),
        replaced: matches.row_count(),
        costs: ModeCosts::estimate(base, &matches, source.rows)?,
    };
    let task = RowDeltaTask {
        removal: Some(RowRemoval {
            matches,
            mode: mode.mode,
        }),
        new_rows: Some(keys.add_row_ids(&source)),
    };
    Ok(Planned::writing(Some(matched), task))
}

/// The indices of the key's columns, which are those `named` or else the identifier fields.
fn bind_key(named: Option<&[String]>, base: &BaseVersion) -> Result<Vec<usize>> {
    let schema = base.schema()?;
    let names = match named {
        Some(names) => names.to_vec(),
        None => schema
            .identifier_field_ids
            .iter()
            .map(|id| base.version.column_name(*id))
            .collect(),
    };
    if names.is_empty() {
        return Err(missing_value("the list of key columns"));
    }

    let mut indices = Vec::new();
    for name in &names {
        let index = index_of_name(schema.fields.iter().map(|field| &field.name), name).ok_or_else(
            || Problem::bad_input(format!("the table has no top-level column {name}")),
        )?;
        match &schema.fields[index].field_type {
            Type::Primitive(primitive) if !primitive.value_kind().is_floating() => {
                indices.push(index);
            }
            other => {
                return Err(Problem::bad_input(format!(
                    "{name} cannot be a key column, as it is of type {other}"
                )));
            }
        }
    }
    Ok(indices)
}

fn check_has_every_column(fields: &[NestedField], source_indices: &[Option<usize>]) -> Result<()> {
    if let Some(lacking) = source_indices.iter().position(Option::is_none) {
        let detail = format!(
            "the source rows are missing the column {}, and an upsert replaces entire rows",
            fields[lacking].name
        );
        return Err(Problem::bad_input(detail).with_remedy(
            "Provide every column, or use a query that joins the source rows with the table.",
        ));
    }
    Ok(())
}
