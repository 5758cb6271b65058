//! Writes rows into data files of one partition spec, each up to a target size.

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::Schema;
use icesonde_spec::writing::ContentFile;
use indexmap::IndexMap;
use parquet::file::properties::WriterProperties;

use super::context::TaskContext;
use super::memory::memory_size;
use super::metrics::entry_details;
use super::parquet_file::{ParquetFile, StoredFile};
use super::properties;
use super::terms::{BoundTerm, bind_spec};
use crate::errors::unwritable;

const MAX_PARTITIONS: usize = 5000;
const MAX_FOLDER_CHARACTERS: usize = 40;

/// A value for each field of a partition spec.
pub(crate) type PartitionTuple = Vec<Option<Datum>>;

/// Splits rows by partition, and rolls each partition over to a new file at the target size.
pub(crate) struct PartitionedWriter<'a> {
    pub(super) context: &'a TaskContext<'a>,
    /// The table's columns, and perhaps those of row lineage.
    pub(super) schema: &'a Schema,
    spec: &'a PartitionSpec,
    terms: Vec<BoundTerm>,
    properties: WriterProperties,
    metrics_config: MetricsConfig,
    target_size: u64,
    partitions: IndexMap<PartitionTuple, PartitionWriter<'a>>,
    finished_files: Vec<ContentFile>,
}

/// One partition. Its rows wait until memory is short, so that its row groups are long.
#[derive(Default)]
struct PartitionWriter<'a> {
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    file: Option<ParquetFile<'a>>,
}

impl PartitionWriter<'_> {
    fn held_bytes(&self) -> usize {
        self.waiting_bytes + self.file.as_ref().map_or(0, ParquetFile::unsent_bytes)
    }
}

impl<'a> PartitionedWriter<'a> {
    /// Makes a writer for files of about `target_size` bytes. It stores nothing yet.
    pub(crate) fn new(
        context: &'a TaskContext<'a>,
        schema: &'a Schema,
        spec_id: i32,
        target_size: u64,
    ) -> Result<Self> {
        let metadata = context.base.metadata();
        let spec = context.base.spec_with_id(spec_id)?;
        Ok(Self {
            context,
            schema,
            spec,
            terms: bind_spec(spec, &schema.fields)?,
            properties: properties::for_data(metadata, schema)?,
            metrics_config: MetricsConfig::for_table(metadata),
            target_size,
            partitions: IndexMap::new(),
            finished_files: Vec::new(),
        })
    }

    /// Takes rows whose columns have been fitted to the writer's schema.
    pub(super) async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for (tuple, rows) in rows_by_partition(&self.terms, batch)? {
            let partition_batch = if rows.len() == batch.num_rows() {
                batch.clone()
            } else {
                take_record_batch(batch, &UInt32Array::from(rows)).map_err(unwritable)?
            };
            let partition = self.partitions.entry(tuple).or_default();
            partition.waiting_bytes += memory_size(&partition_batch);
            partition.waiting.push(partition_batch);
        }
        check_partition_count(self.partitions.len())?;

        while self.held_bytes() > self.context.env.memory_limits.write_buffer_bytes
            && let Some(index) = self.largest_partition()
        {
            self.flush_partition(index).await?;
        }
        Ok(())
    }

    /// Writes every row that waits, and ends every file that is open.
    pub(super) async fn close_files(&mut self) -> Result<()> {
        let files: Vec<_> = stream::iter(std::mem::take(&mut self.partitions))
            .map(async |(tuple, mut partition)| self.close_partition(&tuple, &mut partition).await)
            .buffered(CONCURRENT_REQUESTS)
            .try_concat()
            .await?;
        self.finished_files.extend(files);
        Ok(())
    }

    /// Ends every file, and gives all that were written.
    pub(super) async fn finish(mut self) -> Result<Vec<ContentFile>> {
        self.close_files().await?;
        Ok(self.finished_files)
    }

    fn held_bytes(&self) -> usize {
        let partitions = self.partitions.values();
        partitions.map(PartitionWriter::held_bytes).sum()
    }

    fn largest_partition(&self) -> Option<usize> {
        (0..self.partitions.len()).max_by_key(|index| self.partitions[*index].held_bytes())
    }

    /// Frees memory that one partition holds.
    async fn flush_partition(&mut self, index: usize) -> Result<()> {
        let mut partition = std::mem::take(&mut self.partitions[index]);
        let tuple = &self.partitions.keys()[index];

        // Bytes that do not fill a part are sent only when their file ends.
        let is_mostly_unsent_bytes = 2 * partition.waiting_bytes < partition.held_bytes();
        let files = if is_mostly_unsent_bytes {
            self.close_partition(tuple, &mut partition).await?
        } else {
            let files = self.write_waiting_rows(tuple, &mut partition).await?;
            if let Some(open_file) = &mut partition.file {
                open_file.end_row_group().await?;
            }
            files
        };

        self.finished_files.extend(files);
        self.partitions[index] = partition;
        Ok(())
    }

    /// Writes a partition's waiting rows, ends its file, and gives the files that have ended.
    async fn close_partition(
        &self,
        tuple: &PartitionTuple,
        partition: &mut PartitionWriter<'a>,
    ) -> Result<Vec<ContentFile>> {
        let mut files = self.write_waiting_rows(tuple, partition).await?;
        if let Some(open_file) = partition.file.take() {
            files.push(self.data_file(tuple, open_file.finish().await?));
        }
        Ok(files)
    }

    /// Writes a partition's waiting rows, and gives the files that have reached the target size.
    async fn write_waiting_rows(
        &self,
        tuple: &PartitionTuple,
        partition: &mut PartitionWriter<'a>,
    ) -> Result<Vec<ContentFile>> {
        let full_size = self.target_size - self.target_size / 20;
        let mut full_files = Vec::new();
        partition.waiting_bytes = 0;
        for batch in std::mem::take(&mut partition.waiting) {
            // The file's size is checked after about each eighth of the target.
            let row_bytes = memory_size(&batch).div_ceil(batch.num_rows()) as u64;
            let slice_rows = (self.target_size / 8 / row_bytes).clamp(16, 16_384) as usize;

            for start in (0..batch.num_rows()).step_by(slice_rows) {
                let mut file = match partition.file.take() {
                    Some(open_file) => open_file,
                    None => self.open_file(tuple)?,
                };
                let rows = slice_rows.min(batch.num_rows() - start);
                file.write(&batch.slice(start, rows))?;
                file.send_whole_parts().await?;
                if file.estimated_size() >= self.target_size {
                    file.end_row_group().await?;
                }

                if file.estimated_size() >= full_size && file.is_between_row_groups() {
                    full_files.push(self.data_file(tuple, file.finish().await?));
                } else {
                    partition.file = Some(file);
                }
                self.context.meter.advance(rows).await?;
            }
        }
        Ok(full_files)
    }

    fn open_file(&self, tuple: &PartitionTuple) -> Result<ParquetFile<'a>> {
        let folders = self.partition_folders(tuple);
        let location = self
            .context
            .new_location(&folders, |uuid| format!("{uuid}.parquet"));
        ParquetFile::new(
            self.context.env,
            self.context.written,
            self.schema,
            location,
            self.properties.clone(),
        )
    }

    /// A `name=value/` folder for each partition field.
    fn partition_folders(&self, tuple: &PartitionTuple) -> String {
        let mut folders = String::new();
        for ((field, term), value) in self.spec.fields.iter().zip(&self.terms).zip(tuple) {
            let value = match value {
                Some(value) => term.transform.result_kind(term.source_kind).text(value),
                None => "null".to_owned(),
            };
            folders += &format!("{}={}/", path_safe(&field.name), path_safe(&value));
        }
        folders
    }

    fn data_file(&self, tuple: &PartitionTuple, stored: StoredFile) -> ContentFile {
        ContentFile {
            content: FileContent::Data,
            file_path: stored.location,
            file_format: FileFormat::Parquet,
            spec_id: self.spec.spec_id,
            partition: tuple.clone(),
            record_count: Some(stored.metrics.rows),
            file_size_in_bytes: stored.size,
            details: entry_details(&self.metrics_config, self.schema, stored.metrics),
        }
    }
}

/// A path means nothing to Iceberg, so it holds only what no store or client spells in two ways.
fn path_safe(text: &str) -> String {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "-.".contains(character);
    text.chars()
        .map(|character| if is_safe(character) { character } else { '_' })
        .take(MAX_FOLDER_CHARACTERS)
        .collect()
}

/// Fails if one change would write to more partitions than it may hold open.
pub(crate) fn check_partition_count(count: usize) -> Result<()> {
    if count > MAX_PARTITIONS {
        let detail = format!("the rows fall into more than {MAX_PARTITIONS} partitions");
        return Err(Problem::new(Cause::TooLarge, detail)
            .with_remedy("Partition more coarsely, or write fewer partitions at a time."));
    }
    Ok(())
}

/// The indices of a batch's rows in each partition, in the order in which the partitions appear.
pub(crate) fn rows_by_partition(
    terms: &[BoundTerm],
    batch: &RecordBatch,
) -> Result<IndexMap<PartitionTuple, Vec<u32>>> {
    let readers = Vec::from_iter(terms.iter().map(|term| term.reader(batch.columns())));
    let mut partitions = IndexMap::<PartitionTuple, Vec<u32>>::new();
    let mut tuple = PartitionTuple::new();
    let mut index = 0;
    for row in 0..batch.num_rows() {
        tuple.clear();
        for reader in &readers {
            tuple.push(reader.get(row)?);
        }

        // A row in the same partition as the one before needs no look-up.
        let previous = partitions.get_index(index);
        if previous.is_none_or(|(previous_tuple, _)| *previous_tuple != tuple) {
            index = match partitions.get_index_of(&tuple) {
                Some(known) => known,
                None => partitions.insert_full(tuple.clone(), Vec::new()).0,
            };
        }
        partitions[index].push(row as u32);
    }
    Ok(partitions)
}
