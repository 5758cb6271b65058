//! Rows into a table, or into a new one.

use icesonde_core::Result;
use icesonde_dialect::dml::InsertColumns;
use icesonde_external::ListedSource;
use icesonde_spec::schema::NestedField;

use super::input::{NewRows, RowInput, places, targets};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_data_files;
use crate::planned::Planned;
use crate::tasks::row_delta::RowDeltaTask;

pub use super::import_table::{ImportPlan, ImportTable, ImportedRows};

/// Appends rows to a table.
pub struct Append {
    /// The rows.
    pub input: RowInput,
    /// The table's columns that theirs go into.
    pub columns: InsertColumns,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`Append`].
#[derive(PartialEq)]
pub struct AppendPlan {
    /// The rows.
    pub input: RowInput,
    /// The table's columns that theirs go into.
    pub columns: InsertColumns,
    /// The table's columns, under the names that they have in the input.
    pub types: Vec<NestedField>,
    /// What reading the rows has shown. It is `None` if there are none.
    pub appended: RowsRead<Option<AppendedRows>>,
}

/// The rows of an append.
#[derive(PartialEq)]
pub struct AppendedRows {
    /// The rows.
    pub new_rows: NewRows,
    /// The table's columns that they lack.
    pub lacking: Vec<String>,
}

pub(crate) async fn append(
    action: &Append,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<AppendPlan>> {
    let fields = &base.schema()?.fields;
    let types = types_for(context, action, fields).await?;
    let planning = async {
        if !context.is_handed_off(Some(base)) {
            check_data_files(base)?;
        }
        let (source, file_bytes) = action
            .input
            .with_exact_values()
            .open(context, action.limit, &types)
            .await?;
        let places = places(&source.names(), fields, &action.columns)?;
        if source.rows == 0 {
            return Ok(Planned::nothing(None));
        }
        let source = source.fitted(fields, &places);
        let new_rows = NewRows::of(context, &source, file_bytes, base.spec()?).await?;
        let lacking = fields
            .iter()
            .zip(&places)
            .filter(|(_, place)| place.is_none())
            .map(|(field, _)| field.name.clone());
        Ok(Planned::writing(
            Some(AppendedRows {
                new_rows,
                lacking: lacking.collect(),
            }),
            RowDeltaTask {
                matches: None,
                new_rows: Some(source),
            },
        ))
    };
    let planned = plan_or_hand_off(context, Some(base), planning).await?;
    Ok(planned.map(|appended| AppendPlan {
        input: action.input.clone(),
        columns: action.columns.clone(),
        types,
        appended,
    }))
}

/// The table's columns, under the names of the files' columns that go into them.
async fn types_for(
    context: ActionContext<'_>,
    action: &Append,
    fields: &[NestedField],
) -> Result<Vec<NestedField>> {
    let (RowInput::Files(location, csv), InsertColumns::ByPosition | InsertColumns::Listed(_)) =
        (&action.input, &action.columns)
    else {
        return Ok(fields.to_vec());
    };
    let storage = &*context.lake.storage;
    let names = ListedSource::with_options(storage, location, csv)
        .await?
        .first_names(storage)
        .await?;
    let named = targets(&names, fields, &action.columns)
        .unwrap_or_default()
        .into_iter()
        .zip(names);
    Ok(named
        .filter_map(|(field, name)| Some(NestedField { name, ..field? }))
        .collect())
}
