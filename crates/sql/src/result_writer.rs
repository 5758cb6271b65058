//! Sends the rows of a result to the scanner, which holds them for the page.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use icesonde_core::relation::TYPE_NAME;
use icesonde_core::sql_text::SqlError;
use icesonde_functions::SqlType;
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::AppendResultRows;
use icesonde_spec::interval::INTERVAL_KEY;

use crate::errors::to_sql_error;
use crate::listings::TextResult;
use crate::page;
use crate::planner::ResultColumn;
use crate::query_run::QueryRun;

/// Whether a result goes on after a batch.
#[derive(Clone, Copy)]
pub(crate) enum MoreRows {
    /// Another batch will be appended, though it may be empty.
    MayFollow,
    /// The batch completes the result.
    None,
}

/// Fills the result of one run.
pub(crate) struct QueryResultWriter {
    /// The session whose scanner holds the result.
    pub session: SessionId,
    /// The run whose id names the result, and whose totals count its rows.
    pub run: QueryRun,
}

impl QueryResultWriter {
    /// Appends a batch, which has an array for each column, and reports the progress to the page.
    pub(crate) async fn append(
        &self,
        columns: &[ResultColumn],
        arrays: &[ArrayRef],
        more_rows: MoreRows,
    ) -> Result<(), SqlError> {
        let batch = to_batch(columns, arrays)?;
        let question = AppendResultRows {
            run: self.run.id,
            rows: ipc::encode(&batch)?,
            is_last: matches!(more_rows, MoreRows::None),
        };
        page::ask(self.session, question).await?;

        self.run.totals().result_rows += batch.num_rows() as u64;
        self.run.report_progress();
        Ok(())
    }

    /// Writes a whole result whose columns are all text.
    pub(crate) async fn write_text(&self, listing: TextResult) -> Result<(), SqlError> {
        let columns: Vec<_> = listing
            .titles
            .iter()
            .map(|title| ResultColumn {
                name: (*title).to_owned(),
                data_type: SqlType::Varchar,
            })
            .collect();
        let arrays = listing.arrays();
        let no_rows: Vec<_> = arrays.iter().map(|array| array.slice(0, 0)).collect();

        self.append(&columns, &no_rows, MoreRows::MayFollow).await?;
        self.append(&columns, &arrays, MoreRows::None).await
    }
}

/// Names the arrays and their types, marks the intervals, and gives untyped nulls Arrow's null type.
fn to_batch(columns: &[ResultColumn], arrays: &[ArrayRef]) -> Result<RecordBatch, SqlError> {
    let mut fields = Vec::new();
    let mut batch_arrays = Vec::new();
    for (column, array) in columns.iter().zip(arrays) {
        let array = if column.data_type == SqlType::Unknown {
            Arc::new(NullArray::new(array.len()))
        } else {
            array.clone()
        };
        let mut field = Field::new(&column.name, array.data_type().clone(), true);
        let type_name = column.data_type.to_string();
        field.metadata_mut().insert(TYPE_NAME.to_owned(), type_name);
        if column.data_type.is_interval() {
            field
                .metadata_mut()
                .insert(INTERVAL_KEY.to_owned(), String::new());
        }
        fields.push(field);
        batch_arrays.push(array);
    }
    RecordBatch::try_new(Arc::new(Schema::new(fields)), batch_arrays)
        .map_err(|error| to_sql_error(error.into()))
}
