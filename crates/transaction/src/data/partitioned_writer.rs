//! Rows into data files of one partition spec, each up to a target size.

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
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
use super::metrics::details;
use super::parquet_file::{ParquetFile, StoredFile};
use super::properties;
use super::terms::BoundTerm;
use crate::errors::unwritable;

const MAX_PARTITIONS: usize = 5000;
const MAX_FOLDER_CHARACTERS: usize = 40;

type PartitionTuple = Vec<Option<Datum>>;

pub struct PartitionedWriter<'a> {
    context: &'a TaskContext<'a>,
    /// The table's columns, and perhaps those of row lineage.
    schema: &'a Schema,
    spec: &'a PartitionSpec,
    terms: Vec<BoundTerm>,
    properties: WriterProperties,
    metrics: MetricsConfig,
    target: u64,
    partitions: IndexMap<PartitionTuple, PartitionWriter<'a>>,
    done: Vec<ContentFile>,
}

/// One partition. Its rows wait until memory is short, so that its row groups are as long as they can be.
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
    pub(crate) fn new(
        context: &'a TaskContext<'a>,
        schema: &'a Schema,
        spec_id: i32,
        target: u64,
    ) -> Result<Self> {
        let metadata = context.base.metadata();
        let spec = context.base.spec_with_id(spec_id)?;
        let terms = spec
            .fields
            .iter()
            .map(|field| BoundTerm::new(&field.term, &schema.fields))
            .collect::<Result<_>>()?;
        let properties = properties::for_data(metadata, schema)?;
        let metrics = MetricsConfig::of(metadata);
        Ok(Self {
            context,
            schema,
            spec,
            terms,
            properties,
            metrics,
            target,
            partitions: IndexMap::new(),
            done: Vec::new(),
        })
    }

    /// The columns must have been [fitted](super::fit::fit).
    pub(crate) async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for (tuple, rows) in split(&self.terms, batch)? {
            let own = match rows.len() == batch.num_rows() {
                true => batch.clone(),
                false => take_record_batch(batch, &UInt32Array::from(rows)).map_err(unwritable)?,
            };
            let partition = self.partitions.entry(tuple).or_default();
            partition.waiting_bytes += memory_size(&own);
            partition.waiting.push(own);
        }
        check_partitions(self.partitions.len())?;
        while self
            .partitions
            .values()
            .map(PartitionWriter::held_bytes)
            .sum::<usize>()
            > self.context.env.bounds.waiting_bytes
        {
            let Some(place) =
                (0..self.partitions.len()).max_by_key(|place| self.partitions[*place].held_bytes())
            else {
                break;
            };
            let mut partition = std::mem::take(&mut self.partitions[place]);
            let (tuple, is_last) = (
                &self.partitions.keys()[place],
                2 * partition.waiting_bytes < partition.held_bytes(),
            );
            let files = self.drain(tuple, &mut partition, is_last).await?;
            self.done.extend(files);
            self.partitions[place] = partition;
        }
        Ok(())
    }

    /// Ends every file that is open.
    pub(crate) async fn cut(&mut self) -> Result<()> {
        let partitions = stream::iter(std::mem::take(&mut self.partitions));
        let drained = partitions
            .map(async |(tuple, mut partition)| self.drain(&tuple, &mut partition, true).await);
        let files: Vec<_> = drained.buffered(AT_ONCE).try_concat().await?;
        self.done.extend(files);
        Ok(())
    }

    pub(crate) async fn finish(mut self) -> Result<Vec<ContentFile>> {
        self.cut().await.map(|()| self.done)
    }

    /// Gives the files that have ended.
    async fn drain(
        &self,
        tuple: &PartitionTuple,
        partition: &mut PartitionWriter<'a>,
        is_last: bool,
    ) -> Result<Vec<ContentFile>> {
        let mut ended = Vec::new();
        partition.waiting_bytes = 0;
        for batch in std::mem::take(&mut partition.waiting) {
            let row_bytes = memory_size(&batch).div_ceil(batch.num_rows()) as u64;
            let step = (self.target / 8 / row_bytes).clamp(16, 16_384) as usize;
            for start in (0..batch.num_rows()).step_by(step) {
                let (mut file, rows) = (
                    partition.file.take().map_or_else(|| self.open(tuple), Ok)?,
                    step.min(batch.num_rows() - start),
                );
                file.write(&batch.slice(start, rows))?;
                file.send().await?;
                if file.size() >= self.target {
                    file.end_row_group().await?;
                }
                match file.size() >= self.target - self.target / 20 && file.is_between_row_groups()
                {
                    true => ended.push(self.entry(tuple, file.finish().await?)),
                    false => partition.file = Some(file),
                }
                self.context.meter.advance(rows).await?;
            }
        }
        match (partition.file.take_if(|_| is_last), &mut partition.file) {
            (Some(file), _) => ended.push(self.entry(tuple, file.finish().await?)),
            (_, Some(open)) => open.end_row_group().await?,
            _ => {}
        }
        Ok(ended)
    }

    /// A path means nothing to Iceberg, so it holds only what no store or client spells in two ways.
    fn open(&self, tuple: &PartitionTuple) -> Result<ParquetFile<'a>> {
        let plain = |text: &str| {
            let safe = text.chars().map(|one| {
                if one.is_ascii_alphanumeric() || "-.".contains(one) {
                    one
                } else {
                    '_'
                }
            });
            String::from_iter(safe.take(MAX_FOLDER_CHARACTERS))
        };
        let folders =
            self.spec
                .fields
                .iter()
                .zip(&self.terms)
                .zip(tuple)
                .map(|((field, term), value)| {
                    let value = value.as_ref().map_or("null".to_owned(), |value| {
                        term.transform.result_kind(term.kind).text(value)
                    });
                    format!("{}={}/", plain(&field.name), plain(&value))
                });
        let location = self
            .context
            .new_location(&String::from_iter(folders), |uuid| {
                format!("{uuid}.parquet")
            });
        ParquetFile::new(
            self.context.env,
            self.context.written,
            self.schema,
            location,
            self.properties.clone(),
        )
    }

    fn entry(
        &self,
        tuple: &PartitionTuple,
        StoredFile {
            location,
            size,
            measured,
        }: StoredFile,
    ) -> ContentFile {
        ContentFile {
            content: FileContent::Data,
            file_path: location,
            file_format: FileFormat::Parquet,
            spec_id: self.spec.spec_id,
            partition: tuple.clone(),
            record_count: Some(measured.rows),
            file_size_in_bytes: size,
            details: details(&self.metrics, self.schema, measured),
        }
    }
}

pub(crate) fn check_partitions(count: usize) -> Result<()> {
    match count > MAX_PARTITIONS {
        true => Err(Problem::new(
            Cause::TooLarge,
            format!("the rows fall into more than {MAX_PARTITIONS} partitions"),
        )
        .remedy("Partition more coarsely, or write fewer partitions at a time.")),
        false => Ok(()),
    }
}

/// The rows of each partition.
pub(crate) fn split(
    terms: &[BoundTerm],
    batch: &RecordBatch,
) -> Result<IndexMap<PartitionTuple, Vec<u32>>> {
    let readers = Vec::from_iter(terms.iter().map(|term| term.reader(batch.columns())));
    let (mut all, mut tuple, mut last) = (
        IndexMap::<PartitionTuple, Vec<u32>>::new(),
        PartitionTuple::new(),
        0,
    );
    for row in 0..batch.num_rows() {
        tuple.clear();
        readers
            .iter()
            .try_for_each(|reader| reader.get(row).map(|value| tuple.push(value)))?;
        if all.get_index(last).is_none_or(|(known, _)| *known != tuple) {
            last = all
                .get_index_of(&tuple)
                .unwrap_or_else(|| all.insert_full(tuple.clone(), Vec::new()).0);
        }
        all[last].push(row as u32);
    }
    Ok(all)
}
