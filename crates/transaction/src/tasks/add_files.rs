//! Adds files where they lie, and verifies that they read the same as a folder and as the table.

use std::rc::Rc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_core::units::{count, counted};
use icesonde_core::{Cause, Problem, Result};
use icesonde_external::{ExternalFile, ExternalTable};
use icesonde_reader::{FieldIds, FileEncoding, FileMetrics};
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_scan::planned_scan::BatchStream;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::Schema;
use icesonde_spec::writing::ContentFile;

use super::dry_run::contents_after;
use super::task::FileTaskRunner;
use crate::data::checksum::Checksum;
use crate::data::context::TaskContext;
use crate::data::metrics::entry_details;
use crate::data::partitioned_writer::PartitionTuple;
use crate::data::source::InputSource;
use crate::errors::verification_failed;
use crate::snapshot_update::SnapshotUpdate;
use crate::task_report::TaskReport;

/// Lists a Hive-style folder's files in a new table.
pub(crate) struct AddFilesTask {
    pub folder: Rc<ExternalTable>,
    /// The partition of each of the folder's files.
    pub partitions: Vec<PartitionTuple>,
    /// The folder's rows, in the table's columns.
    pub source: InputSource,
}

#[async_trait(?Send)]
impl FileTaskRunner for AddFilesTask {
    fn estimated_rows(&self) -> u64 {
        2 * self.source.rows
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let schema = context.base.schema()?;
        let mut update = SnapshotUpdate {
            added: self.describe_files(context, schema).await?,
            ..SnapshotUpdate::new(context.base)
        };

        let table = contents_after(context, &update).await?;
        update.report = Some(TaskReport::AddedFiles {
            rows: self.verify(context, schema, &table).await?,
            columns: schema.fields.len() as u64,
        });
        Ok(update)
    }
}

impl AddFilesTask {
    /// Reads each file's metrics, for its manifest entry.
    async fn describe_files(
        &self,
        context: &TaskContext<'_>,
        schema: &Schema,
    ) -> Result<Vec<ContentFile>> {
        let storage = &context.env.storage;
        let spec_id = context.base.spec()?.spec_id;
        let ids = FieldIds::ByName(name_mapping::from_fields(&schema.fields));
        let metrics_config = MetricsConfig::for_table(context.base.metadata());

        let describe = async |(external, partition): (&ExternalFile, &PartitionTuple)| {
            let file = &external.file;
            let metrics = FileMetrics::read(storage.clone(), file, &ids, schema).await?;
            let file_size_in_bytes = match file.size {
                Some(size) => size,
                None => storage.size(&file.location).await?,
            };
            let file_format = match file.encoding {
                FileEncoding::Orc => FileFormat::Orc,
                _ => FileFormat::Parquet,
            };
            Result::Ok(ContentFile {
                content: FileContent::Data,
                file_path: file.location.clone(),
                file_format,
                spec_id,
                partition: partition.clone(),
                record_count: Some(metrics.rows),
                file_size_in_bytes,
                details: entry_details(&metrics_config, schema, metrics),
            })
        };
        stream::iter(self.folder.files.iter().zip(&self.partitions))
            .map(describe)
            .buffered(CONCURRENT_REQUESTS)
            .try_collect()
            .await
    }

    /// Fails unless the table has the folder's values in every column. Gives the count of rows.
    async fn verify(
        &self,
        context: &TaskContext<'_>,
        schema: &Schema,
        table: &SnapshotContents,
    ) -> Result<u64> {
        let width = schema.fields.len();
        let folder_rows = (self.source.read)().map_ok(|input| input.batch);
        let in_folder = column_checksums(context, folder_rows.boxed_local(), width).await?;
        let table_rows = table.scan(
            table.data_files(),
            schema.fields.clone(),
            Predicate::Unknown,
            DeleteHandling::Applied,
        )?;
        let in_table = column_checksums(context, table_rows, width)
            .await
            .map_err(with_likely_causes)?;

        let rows = in_folder[0].rows;
        let scanned_rows = in_table[0].rows;
        let recorded_rows = table.record_count(table.data_files());
        for rows_in_table in [scanned_rows, recorded_rows] {
            if rows_in_table != rows {
                return Err(verification_failed(format!(
                    "the table would have {}, and the folder has {}",
                    counted(rows_in_table, "row"),
                    count(rows)
                )));
            }
        }

        if let Some(index) = (0..width).find(|index| in_folder[*index] != in_table[*index]) {
            let name = &schema.fields[index].name;
            return Err(with_likely_causes(verification_failed(format!(
                "the column {name} would have different values in the table than in the folder"
            ))));
        }
        Ok(rows)
    }
}

/// Explains an error of files that read as a folder, and not as the table.
fn with_likely_causes(problem: Problem) -> Problem {
    match problem.cause {
        Cause::Corrupt | Cause::Refused => problem.with_remedy(
            "No table was created. A type override may not match the files, the files may have the \
             field ids of another table, or a column's values may disagree with its partition \
             folder. Use \"Create a table from data\" instead.",
        ),
        _ => problem,
    }
}

/// A checksum for each of the first `width` columns.
async fn column_checksums(
    context: &TaskContext<'_>,
    mut batches: BatchStream,
    width: usize,
) -> Result<Vec<Checksum>> {
    let mut checksums = vec![Checksum::default(); width];
    while let Some(batch) = batches.try_next().await? {
        for (checksum, column) in checksums.iter_mut().zip(batch.columns()) {
            checksum.add(std::slice::from_ref(column), batch.num_rows());
        }
        context.meter.advance(batch.num_rows()).await?;
    }
    Ok(checksums)
}
