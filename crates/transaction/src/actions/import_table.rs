//! Creates a table from rows.

use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, PrimitiveType};

use super::input::{NewRows, RowInput};
use super::limit::{ReadLimit, RowsRead, plan_or_hand_off};
use super::new_table::{NewTable, NewTablePlan, TableDefinition, schema_of};
use super::{new_table, update_spec};
use crate::context::ActionContext;
use crate::data::encoding::check_writable;
use crate::planned::Planned;
use crate::tasks::row_delta::RowDeltaTask;

/// Creates a table from rows, whose types are inferred unless the definition gives them.
pub struct ImportTable {
    /// The table.
    pub definition: TableDefinition,
    /// The rows.
    pub input: RowInput,
    /// The most that may be read.
    pub limit: ReadLimit,
}

/// The plan of an [`ImportTable`].
#[derive(PartialEq)]
pub struct ImportPlan {
    /// The table, as it was asked for.
    pub definition: TableDefinition,
    /// The rows.
    pub input: RowInput,
    /// The columns, if the planning got as far as inferring them.
    pub inferred: Option<Vec<NestedField>>,
    /// The table and its rows.
    pub imported: RowsRead<ImportedRows>,
}

/// A new table, and the rows that it starts with.
#[derive(PartialEq)]
pub struct ImportedRows {
    /// The table.
    pub table: NewTablePlan,
    /// The rows.
    pub new_rows: NewRows,
}

pub(crate) async fn create(
    action: &ImportTable,
    context: ActionContext<'_>,
) -> Result<Planned<ImportPlan>> {
    let ImportTable {
        definition,
        input,
        limit,
    } = action;
    definition.check_types()?;
    let mut inferred = None;
    let planning = async {
        let folder = new_table::folder_for_files(context, definition).await?;
        let (source, file_bytes) = input.open(context, *limit, &definition.columns).await?;
        let schema = schema_of(&source.fields, &definition.columns, &|_, primitive| {
            *primitive = writable(primitive, definition.format_version);
            Ok(())
        })?;
        inferred = Some(schema.fields.clone());
        check_writable(&schema)?;
        let spec = update_spec::of_terms(&definition.partitioning, &schema)?;
        let source = source.fitted(
            &schema.fields,
            &Vec::from_iter((0..schema.fields.len()).map(Some)),
        );
        let new_rows = NewRows::of(context, &source, file_bytes, &spec).await?;
        let table = NewTable::new(context, definition, folder, &schema, &spec)?;
        table.check_data_files(context.lake)?;
        let planned = table.with_task(RowDeltaTask {
            matches: None,
            new_rows: Some(source),
        });
        Ok(planned.map(|table| ImportedRows { table, new_rows }))
    };
    let planned = plan_or_hand_off(context, None, planning).await?;
    Ok(planned.map(|imported| ImportPlan {
        definition: definition.clone(),
        input: input.clone(),
        inferred,
        imported,
    }))
}

/// The nearest type that can be written to a table of this format version.
fn writable(primitive: &PrimitiveType, format_version: u32) -> PrimitiveType {
    use PrimitiveType::*;
    match primitive {
        Unknown | Variant | Spatial(_) => String,
        TimestampNs if format_version < 3 => Timestamp,
        TimestamptzNs if format_version < 3 => Timestamptz,
        other => other.clone(),
    }
}
