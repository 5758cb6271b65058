//! Lists files where they lie, and reads them both as a folder and as the table.

use std::rc::Rc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_external::{ExternalFile, ExternalTable};
use icesonde_reader::{FieldIds, FileEncoding, FileMetrics};
use icesonde_scan::contents::DeleteHandling;
use icesonde_scan::planned_scan::BatchStream;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::writing::ContentFile;

use super::dry_run::dry_run_commit;
use super::task::FileTaskRunner;
use crate::data::checksum::Checksum;
use crate::data::context::TaskContext;
use crate::data::metrics::details;
use crate::data::source::InputSource;
use crate::errors::verification_failed;
use crate::snapshot_update::SnapshotUpdate;
use crate::task_report::TaskReport;

pub struct AddFilesTask {
    pub folder: Rc<ExternalTable>,
    /// One for each file.
    pub partitions: Vec<Vec<Option<Datum>>>,
    /// The folder's rows, in the table's columns.
    pub source: InputSource,
}

#[async_trait(?Send)]
impl FileTaskRunner for AddFilesTask {
    fn estimated_rows(&self) -> u64 {
        2 * self.source.rows
    }

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        let (schema, spec_id) = (context.base.schema()?, context.base.spec()?.spec_id);
        let ids = FieldIds::ByName(name_mapping::of_fields(&schema.fields));
        let metrics = MetricsConfig::of(context.base.metadata());
        let entry = async |(ExternalFile { file, .. }, partition): (&ExternalFile, &Vec<_>)| {
            let measured =
                FileMetrics::read(context.env.storage.clone(), file, &ids, schema).await?;
            Result::Ok(ContentFile {
                content: FileContent::Data,
                file_path: file.location.clone(),
                file_format: if matches!(file.encoding, FileEncoding::Orc) {
                    FileFormat::Orc
                } else {
                    FileFormat::Parquet
                },
                spec_id,
                partition: partition.clone(),
                record_count: Some(measured.rows),
                file_size_in_bytes: match file.size {
                    Some(size) => size,
                    None => context.env.storage.size(&file.location).await?,
                },
                details: details(&metrics, schema, measured),
            })
        };
        let entries = stream::iter(self.folder.files.iter().zip(&self.partitions))
            .map(entry)
            .buffered(AT_ONCE);
        let update = SnapshotUpdate {
            added: entries.try_collect().await?,
            ..SnapshotUpdate::new(context.base)
        };

        let (table, width) = (dry_run_commit(context, &update).await?, schema.fields.len());
        let as_folder = checksums(
            context,
            (self.source.read)()
                .map_ok(|piece| piece.batch)
                .boxed_local(),
            width,
        )
        .await?;
        let as_table = table.scan(
            table.data(),
            schema.fields.clone(),
            Predicate::Unknown,
            DeleteHandling::Applied,
        )?;
        let (as_table, rows) = (
            checksums(context, as_table, width).await.map_err(own_ids)?,
            as_folder[0].rows,
        );
        if let Some(other) = [as_table[0].rows, table.rows(table.data())]
            .into_iter()
            .find(|other| *other != rows)
        {
            return Err(verification_failed(format!(
                "the table would have {}, and the folder has {}",
                counted(other, "row"),
                count(rows)
            )));
        } else if let Some(place) = (0..width).find(|place| as_folder[*place] != as_table[*place]) {
            let name = &schema.fields[place].name;
            return Err(own_ids(verification_failed(format!(
                "the column {name} would have other values than it has in the folder"
            ))));
        }
        Ok(SnapshotUpdate {
            report: Some(TaskReport::AddedFiles {
                rows,
                columns: width as u64,
            }),
            ..update
        })
    }
}

/// For files that read as a folder, and not as the table.
fn own_ids(problem: icesonde_core::Problem) -> icesonde_core::Problem {
    use icesonde_core::Cause::{Corrupt, Refused};
    match problem.cause {
        Corrupt | Refused => problem.remedy(
            "No table was made. A type that was given may not be the files' own, the files may carry field ids of another table, or a column may disagree with its folder. Create a table from their rows instead.",
        ),
        _ => problem,
    }
}

/// One for each column.
async fn checksums(
    context: &TaskContext<'_>,
    mut batches: BatchStream,
    width: usize,
) -> Result<Vec<Checksum>> {
    let mut all = vec![Checksum::default(); width];
    while let Some(batch) = batches.try_next().await? {
        all.iter_mut()
            .zip(batch.columns().chunks(1))
            .for_each(|(sum, column)| sum.add(column, batch.num_rows()));
        context.meter.advance(batch.num_rows()).await?;
    }
    Ok(all)
}
