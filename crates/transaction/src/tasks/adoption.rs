//! Lists files where they lie, and reads them both as a folder and as the table.

use std::rc::Rc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_core::Result;
use icesonde_core::units::{count, counted};
use icesonde_external::{PlainFile, PlainTable};
use icesonde_reader::{Encoding, FieldIds, Measured};
use icesonde_scan::contents::Deletes;
use icesonde_scan::planned::Batches;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{Content, FileFormat};
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::writing::ContentFile;

use super::{Task, failed_check, rehearse};
use crate::data::bench::Bench;
use crate::data::checksum::Checksum;
use crate::data::file::details;
use crate::data::source::Source;
use crate::edit::Edit;
use crate::task_report::TaskReport;

pub struct Adoption {
    pub folder: Rc<PlainTable>,
    /// One for each file.
    pub partitions: Vec<Vec<Option<Datum>>>,
    /// The folder's rows, in the table's columns.
    pub source: Source,
}

#[async_trait(?Send)]
impl Task for Adoption {
    fn effort(&self) -> u64 {
        2 * self.source.rows
    }

    async fn perform(&self, bench: &Bench<'_>) -> Result<Edit> {
        let (schema, spec_id) = (bench.base.schema()?, bench.base.spec()?.spec_id);
        let ids = FieldIds::ByName(name_mapping::of_fields(&schema.fields));
        let metrics = MetricsConfig::of(bench.base.metadata());
        let entry = async |(PlainFile { file, .. }, partition): (&PlainFile, &Vec<_>)| {
            let measured = Measured::read(bench.lake.storage.clone(), file, &ids, schema).await?;
            Result::Ok(ContentFile {
                content: Content::Data,
                file_path: file.location.clone(),
                file_format: if matches!(file.encoding, Encoding::Orc) { FileFormat::Orc } else { FileFormat::Parquet },
                spec_id,
                partition: partition.clone(),
                record_count: Some(measured.rows),
                file_size_in_bytes: match file.size {
                    Some(size) => size,
                    None => bench.lake.storage.size(&file.location).await?,
                },
                details: details(&metrics, schema, measured),
            })
        };
        let entries = stream::iter(self.folder.files.iter().zip(&self.partitions)).map(entry).buffered(AT_ONCE);
        let edit = Edit { added: entries.try_collect().await?, ..Edit::new(bench.base) };

        let (table, width) = (rehearse(bench, &edit).await?, schema.fields.len());
        let as_folder = checksums(bench, (self.source.read)().map_ok(|piece| piece.batch).boxed_local(), width).await?;
        let as_table = table.scan(table.data(), schema.fields.clone(), Predicate::Unknown, Deletes::Applied)?;
        let (as_table, rows) = (checksums(bench, as_table, width).await.map_err(own_ids)?, as_folder[0].rows);
        if let Some(other) = [as_table[0].rows, table.rows(table.data())].into_iter().find(|other| *other != rows) {
            return Err(failed_check(format!(
                "the table would have {}, and the folder has {}",
                counted(other, "row"),
                count(rows)
            )));
        } else if let Some(place) = (0..width).find(|place| as_folder[*place] != as_table[*place]) {
            let name = &schema.fields[place].name;
            return Err(own_ids(failed_check(format!(
                "the column {name} would have other values than it has in the folder"
            ))));
        }
        Ok(Edit { report: Some(TaskReport::AddedFiles { rows, columns: width as u64 }), ..edit })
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
async fn checksums(bench: &Bench<'_>, mut batches: Batches, width: usize) -> Result<Vec<Checksum>> {
    let mut all = vec![Checksum::default(); width];
    while let Some(batch) = batches.try_next().await? {
        all.iter_mut().zip(batch.columns().chunks(1)).for_each(|(sum, column)| sum.add(column, batch.num_rows()));
        bench.meter.advance(batch.num_rows()).await?;
    }
    Ok(all)
}
