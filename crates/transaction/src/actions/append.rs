//! Plans the appending of rows to a table.

use icesonde_core::Result;
use icesonde_dialect::dml::InsertColumns;
use icesonde_external::ListedSource;
use icesonde_spec::schema::NestedField;

use super::input::{NewRows, OpenedInput, RowInput, fields_for_source_columns, match_columns};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_can_write_data;
use crate::planned::Planned;
use crate::tasks::row_delta::RowDeltaTask;

/// Appends rows to a table.
pub struct Append {
    /// Where the rows come from.
    pub input: RowInput,
    /// The table's columns that the input's go into.
    pub columns: InsertColumns,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`Append`].
#[derive(PartialEq)]
pub struct AppendPlan {
    /// Where the rows come from.
    pub input: RowInput,
    /// The table's columns that the input's go into.
    pub columns: InsertColumns,
    /// The table's columns, under the names that they have in the input.
    pub input_fields: Vec<NestedField>,
    /// What reading the rows has shown. It holds `None` if there are no rows.
    pub appended: RowsRead<Option<AppendedRows>>,
}

/// What reading the rows of an append has shown.
#[derive(PartialEq)]
pub struct AppendedRows {
    /// How many rows there are, and how they fit the table.
    pub new_rows: NewRows,
    /// The names of the table's columns that the input lacks, which get their defaults.
    pub missing_columns: Vec<String>,
}

/// Opens the input and tries its first rows, to plan an [`Append`].
pub(crate) async fn plan(
    action: &Append,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<AppendPlan>> {
    let fields = &base.schema()?.fields;
    let types = fields_under_input_names(context, action, fields).await?;
    let planning = plan_rows(action, context, base, &types);
    let planned = plan_or_hand_off(context, Some(base), planning).await?;
    Ok(planned.map(|appended| AppendPlan {
        input: action.input.clone(),
        columns: action.columns.clone(),
        input_fields: types,
        appended,
    }))
}

async fn plan_rows(
    action: &Append,
    context: ActionContext<'_>,
    base: &BaseVersion,
    input_types: &[NestedField],
) -> Result<Planned<Option<AppendedRows>>> {
    if !context.is_handed_off(Some(base)) {
        check_can_write_data(base)?;
    }
    let fields = &base.schema()?.fields;
    let input = action.input.with_exact_values();
    let OpenedInput { source, file_bytes } = input.open(context, action.limit, input_types).await?;
    let source_indices = match_columns(&source.column_names(), fields, &action.columns)?;
    if source.rows == 0 {
        return Ok(Planned::nothing(None));
    }

    let source = source.fit_to(fields, &source_indices);
    let new_rows = NewRows::sample(context, &source, file_bytes, base.spec()?).await?;
    let lacking = fields
        .iter()
        .zip(&source_indices)
        .filter(|(_, index)| index.is_none())
        .map(|(field, _)| field.name.clone())
        .collect();
    let task = RowDeltaTask {
        removal: None,
        new_rows: Some(source),
    };
    Ok(Planned::writing(
        Some(AppendedRows {
            new_rows,
            missing_columns: lacking,
        }),
        task,
    ))
}

/// The table's columns, under the names of the files' columns that go into them.
async fn fields_under_input_names(
    context: ActionContext<'_>,
    action: &Append,
    fields: &[NestedField],
) -> Result<Vec<NestedField>> {
    let RowInput::Files { location, csv } = &action.input else {
        return Ok(fields.to_vec());
    };
    if matches!(action.columns, InsertColumns::ByName) {
        return Ok(fields.to_vec());
    }

    let storage = &*context.env.storage;
    let listing = ListedSource::list_with_options(storage, location, csv).await?;
    let names = listing.first_column_names(storage).await?;
    let target_fields =
        fields_for_source_columns(&names, fields, &action.columns).unwrap_or_default();
    Ok(target_fields
        .into_iter()
        .zip(names)
        .filter_map(|(field, name)| Some(NestedField { name, ..field? }))
        .collect())
}
