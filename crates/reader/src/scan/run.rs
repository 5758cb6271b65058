//! Runs a scan over its files in order, reading ahead and stopping at its limit.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use icesonde_core::pacing::yield_if_due;
use icesonde_core::{Result, Storage};

use super::definition::{FileScanTask, Scan};
use super::file_scan::RunningScan;
use crate::read_ahead::{PendingRead, read_ahead};

impl Scan {
    /// Returns the live rows that pass the filter, in the order of `tasks`.
    ///
    /// Each item is a small step of work, and may have no rows. The stream ends at its first error.
    pub fn run(
        self: Rc<Self>,
        storage: Arc<dyn Storage>,
        tasks: impl Iterator<Item = Result<FileScanTask>> + 'static,
    ) -> LocalBoxStream<'static, Result<RecordBatch>> {
        let limit = self.limit.unwrap_or(u64::MAX);
        let running = Rc::new(RunningScan::new(self, storage));

        let files = stream::iter(tasks).map_ok(move |task| PendingRead {
            bytes: 0,
            run: running.clone().open_file(task).boxed_local(),
        });
        let splits = read_ahead(files.boxed_local())
            .map_ok(|splits| stream::iter(splits).map(Ok))
            .try_flatten();
        let batches = read_ahead(splits.boxed_local())
            .map_ok(stream::iter)
            .try_flatten();
        take_rows(batches.boxed_local(), limit)
    }
}

/// Ends `batches` after `limit` rows or at an error, and does not poll it any further.
fn take_rows(
    batches: LocalBoxStream<'static, Result<RecordBatch>>,
    limit: u64,
) -> LocalBoxStream<'static, Result<RecordBatch>> {
    let limited = stream::try_unfold((batches, limit), async |(mut batches, rows_left)| {
        if rows_left == 0 {
            return Ok(None);
        }
        yield_if_due().await;
        let Some(batch) = batches.try_next().await? else {
            return Ok(None);
        };
        let rows = rows_left.min(batch.num_rows() as u64);
        Ok(Some((
            batch.slice(0, rows as usize),
            (batches, rows_left - rows),
        )))
    });
    limited.boxed_local()
}
