//! Sends the rows of a result to the scanner.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use icesonde_core::sql_text::SqlError;
use icesonde_functions::SqlType;
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::AppendResultRows;
use icesonde_spec::interval::INTERVAL_KEY;

use crate::errors::to_sql_error;
use crate::listings::TextResult;
use crate::page;
use crate::query_run::QueryRun;

type Result<T> = std::result::Result<T, SqlError>;

/// The result that the scanner of `session` holds.
pub(crate) struct QueryResultWriter {
    pub session: SessionId,
    pub run: QueryRun,
}

impl QueryResultWriter {
    pub(crate) async fn append(
        &self,
        columns: &[(String, SqlType)],
        arrays: &[ArrayRef],
        is_last: bool,
    ) -> Result<()> {
        let shown = |((name, data_type), array): (&(String, SqlType), &ArrayRef)| {
            let array = if *data_type == SqlType::Unknown {
                Arc::new(NullArray::new(array.len()))
            } else {
                array.clone()
            };
            let metadata = data_type
                .is_interval()
                .then(|| (INTERVAL_KEY.to_owned(), String::new()));
            (
                Field::new(name, array.data_type().clone(), true)
                    .with_metadata(metadata.into_iter().collect()),
                array,
            )
        };
        let (fields, arrays): (Vec<_>, _) = columns.iter().zip(arrays).map(shown).unzip();
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)
            .map_err(|error| to_sql_error(error.into()))?;
        page::ask(
            self.session,
            AppendResultRows {
                run: self.run.id,
                rows: ipc::encode(&batch)?,
                is_last,
            },
        )
        .await?;
        self.run.totals().result_rows += batch.num_rows() as u64;
        self.run.report_progress();
        Ok(())
    }

    pub(crate) async fn write_text(&self, listing: TextResult) -> Result<()> {
        let columns: Vec<_> = listing
            .titles
            .iter()
            .map(|title| ((*title).to_owned(), SqlType::Varchar))
            .collect();
        let arrays = listing.arrays();
        self.append(
            &columns,
            &Vec::from_iter(arrays.iter().map(|array| array.slice(0, 0))),
            false,
        )
        .await?;
        self.append(&columns, &arrays, true).await
    }
}
