//! Plans a new table that starts with some rows.

use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, PrimitiveType};

use super::input::{NewRows, OpenedInput, RowInput};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::new_table::{NewTable, NewTablePlan, TableDefinition, choose_folder, new_table_schema};
use super::update_spec;
use crate::context::ActionContext;
use crate::data::encoding::check_writable;
use crate::planned::Planned;
use crate::tasks::row_delta::RowDeltaTask;

/// Creates a table from rows, whose types are inferred unless the definition gives them.
pub struct ImportTable {
    /// The table to create.
    pub definition: TableDefinition,
    /// Where the rows come from.
    pub input: RowInput,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`ImportTable`].
#[derive(PartialEq)]
pub struct ImportTablePlan {
    /// The table, as it was asked for.
    pub definition: TableDefinition,
    /// Where the rows come from.
    pub input: RowInput,
    /// The table's columns, if the planning got as far as inferring them.
    pub inferred_columns: Option<Vec<NestedField>>,
    /// The table and its rows, unless the change is left to another engine.
    pub imported: RowsRead<ImportedRows>,
}

/// A new table, and the rows that it starts with.
#[derive(PartialEq)]
pub struct ImportedRows {
    /// The table's first version.
    pub table: NewTablePlan,
    /// How many rows there are, and how they fit the table.
    pub new_rows: NewRows,
}

/// Opens the input, infers a schema and tries the first rows, to plan an [`ImportTable`].
pub(crate) async fn plan(
    action: &ImportTable,
    context: ActionContext<'_>,
) -> Result<Planned<ImportTablePlan>> {
    let ImportTable {
        definition,
        input,
        limit,
    } = action;
    definition.check_types()?;

    let mut inferred = None;
    let planning = async {
        let folder = choose_folder(context, definition).await?;
        let OpenedInput { source, file_bytes } =
            input.open(context, *limit, &definition.columns).await?;
        let schema = new_table_schema(&source.fields, &definition.columns, &|_, primitive| {
            *primitive = nearest_writable_type(primitive, definition.format_version);
            Ok(())
        })?;
        inferred = Some(schema.fields.clone());
        check_writable(&schema)?;

        let spec = update_spec::first_spec(&definition.partitioning, &schema)?;
        let source = source.fit_by_position(&schema.fields);
        let new_rows = NewRows::sample(context, &source, file_bytes, &spec).await?;
        let table = NewTable::new(context, definition, folder, &schema, &spec)?;
        table.check_can_write_rows(context.env)?;

        let planned = table.with_task(RowDeltaTask {
            removal: None,
            new_rows: Some(source),
        });
        Ok(planned.map(|table| ImportedRows { table, new_rows }))
    };
    let planned = plan_or_hand_off(context, None, planning).await?;

    Ok(planned.map(|imported| ImportTablePlan {
        definition: definition.clone(),
        input: input.clone(),
        inferred_columns: inferred,
        imported,
    }))
}

fn nearest_writable_type(primitive: &PrimitiveType, format_version: u32) -> PrimitiveType {
    use PrimitiveType::*;
    match primitive {
        Unknown | Variant | Spatial(_) => String,
        TimestampNs if format_version < 3 => Timestamp,
        TimestamptzNs if format_version < 3 => Timestamptz,
        other => other.clone(),
    }
}
