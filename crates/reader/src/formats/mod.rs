//! One file's rows in the wanted columns, before deletes and filters.

mod avro;
mod file_metrics;
mod leaves;
mod orc;
mod parquet;
mod spec_types;

use std::collections::VecDeque;
use std::iter::once;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use futures::{FutureExt, TryFutureExt, future};
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::name_mapping;
use icesonde_spec::name_mapping::MappedField;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, Schema};

pub use self::file_metrics::{FileMetrics, stored_fields};
pub use self::parquet::schema::fields_of;
pub use self::parquet::statistics::{ParquetStatistics, PrunedFile};
pub use self::spec_types::check_spec_types;
use crate::file_schema::FileField;
use crate::projection::{Constants, Projection};
use crate::read_ahead::PendingRead;
use crate::scan::Cutoff;

const MAX_BATCH_ROWS: u64 = 65_536;
const BATCH_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone)]
pub enum FileEncoding {
    Parquet,
    Orc,
    Avro,
    /// The rows of a text file, with these fields.
    Decoded(Rc<[NestedField]>, RecordBatch),
}

#[derive(Debug, Clone)]
pub struct DataFile {
    pub location: String,
    pub encoding: FileEncoding,
    /// These two are as recorded, and may be wrong.
    pub size: Option<u64>,
    pub record_count: Option<u64>,
}

/// How a file's columns get their field ids.
#[derive(Debug, Clone)]
pub enum FieldIds {
    /// From the file, or else from the table's name mapping, whose problem matters only then.
    Own(Result<Option<Vec<MappedField>>>),
    /// For files that belong to no table.
    ByName(Vec<MappedField>),
}

pub(crate) struct ReadRequest {
    /// Top-level fields. One may come twice, narrowed in two ways.
    pub columns: Vec<NestedField>,
    pub constants: Constants,
    pub ids: Rc<FieldIds>,
    /// Rows that cannot match it may be left out.
    pub predicate: Rc<Predicate>,
    pub cutoff: Cutoff,
    /// Rows after this many may be left out.
    pub limit: Option<u64>,
    /// Fields that the file itself must have.
    pub needs: Vec<i32>,
    /// If given, a stored column that this schema does not reach is an error.
    pub rewrite_schema: Option<Rc<Schema>>,
}

pub(crate) struct RowChunk {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
    /// Where in the whole file its rows are.
    pub positions: Vec<Range<u64>>,
}

pub(crate) type RowChunks = Box<dyn Iterator<Item = Result<RowChunk>>>;
/// A part of a file that is fetched at once: a row group, a stripe, or all of it.
pub(crate) type Split = PendingRead<RowChunks>;
/// The stored top-level columns that were asked for, and their length.
type DecodedBatches = Box<dyn Iterator<Item = Result<(Vec<ArrayRef>, usize)>>>;

/// Reads what is needed to plan the file's splits. Every problem names the file.
pub(crate) async fn open(
    storage: Arc<dyn Storage>,
    file: DataFile,
    request: ReadRequest,
) -> Result<Vec<Split>> {
    let location: Rc<str> = file.location.as_str().into();
    let name = move |problem: Problem| problem.or_in_file(&location);
    let splits = match &file.encoding {
        FileEncoding::Parquet => parquet::rows::open(storage, &file, request).await,
        FileEncoding::Orc => orc::rows::open(storage, &file, request).await,
        FileEncoding::Avro => Ok(vec![avro::split(storage, file, request)]),
        FileEncoding::Decoded(fields, batch) => decoded(fields, batch.clone(), request),
    };
    let named = splits
        .map_err(&name)?
        .into_iter()
        .map(|Split { bytes, run }| {
            let (early, late) = (name.clone(), name.clone());
            let run = run.map_err(early).map_ok(|chunks| {
                Box::new(chunks.map(move |chunk| chunk.map_err(&late))) as RowChunks
            });
            Split {
                bytes,
                run: run.boxed_local(),
            }
        });
    Ok(named.collect())
}

/// The split of a file of which only the number of rows is wanted, and known.
pub(crate) fn counted(request: ReadRequest, rows: u64) -> Result<Split> {
    Ok(ready(
        FileDecoder::new(request, &[], |_| Vec::new())?.constant_chunks(once(0..rows)),
    ))
}

fn ready(chunks: RowChunks) -> Split {
    Split {
        bytes: 0,
        run: future::ok(chunks).boxed_local(),
    }
}

fn decoded(fields: &[NestedField], batch: RecordBatch, request: ReadRequest) -> Result<Vec<Split>> {
    let stored = request.identify(avro::stored(fields))?;
    let decoder = FileDecoder::new(request, &stored, |_| {
        stored
            .iter()
            .flat_map(|field| field.leaves.clone())
            .collect()
    })?;
    let (rows, step) = (
        batch.num_rows(),
        batch_rows(
            batch.num_rows() as u64,
            batch.get_array_memory_size() as u64,
            0,
        ),
    );
    let batches = (0..rows).step_by(step).map(move |start| {
        let part = batch.slice(start, step.min(rows - start));
        Ok((part.columns().to_vec(), part.num_rows()))
    });
    Ok(vec![ready(
        decoder.chunks(Box::new(batches), once(0..rows as u64)),
    )])
}

/// How many rows to decode at a time, given that `rows` of them take `bytes` unpacked.
fn batch_rows(rows: u64, bytes: u64, columns: usize) -> usize {
    let row_bytes = (bytes / rows.max(1)).max(8 * columns as u64).max(1);
    (BATCH_BYTES / row_bytes).clamp(1, MAX_BATCH_ROWS) as usize
}

impl ReadRequest {
    fn identify(&self, stored: Vec<FileField>) -> Result<Vec<FileField>> {
        let stored = FileField::identify(stored, &self.ids)?;
        match self
            .rewrite_schema
            .as_ref()
            .and_then(|schema| FileField::first_unmapped(&stored, schema))
        {
            Some(column) => Err(unmapped(&column)),
            None => Ok(stored),
        }
    }
}

/// Trino matches a name mapping in any letter case, so it may read values where Spark and the page read null.
pub fn unmapped(column: &str) -> Problem {
    let detail = format!(
        "it stores the column {column}, which the table's name mapping does not reach, so a rewrite would lose its values"
    );
    Problem::new(Cause::Refused, detail).remedy(format!(
        "In the property {}, add that exact name to its column's names, or list it with no field-id to do without it.",
        name_mapping::PROPERTY
    ))
}

/// Turns what a format's reader returns into chunks.
struct FileDecoder {
    request: ReadRequest,
    projection: Projection,
    /// What to ask the format's reader for, sorted.
    leaves: Vec<usize>,
}

impl FileDecoder {
    /// `widen` takes the leaves that are needed, and gives those that the format's reader will return for them.
    fn new(
        request: ReadRequest,
        stored: &[FileField],
        widen: impl FnOnce(Vec<usize>) -> Vec<usize>,
    ) -> Result<Rc<Self>> {
        let leaves = widen(Projection::new(&request, stored)?.leaves);
        let projection = Projection::new(&request, &FileField::narrowed(stored, &leaves))?;
        if let Some(id) = request
            .needs
            .iter()
            .find(|id| !projection.leaf_by_id.contains_key(id))
        {
            return Err(Problem::new(
                Cause::Corrupt,
                format!("it is a delete file, but lacks its key column, field {id}"),
            ));
        }
        Ok(Rc::new(Self {
            request,
            projection,
            leaves,
        }))
    }

    /// For a format whose reader takes whole top-level fields.
    fn by_top_level(request: ReadRequest, stored: &[FileField]) -> Result<(Rc<Self>, Vec<bool>)> {
        let widen = |leaves: Vec<usize>| {
            stored
                .iter()
                .filter(|one| one.has_any(&leaves))
                .flat_map(|one| one.leaves.clone())
                .collect()
        };
        let decoder = Self::new(request, stored, widen)?;
        let wanted = stored
            .iter()
            .map(|one| one.has_any(&decoder.leaves))
            .collect();
        Ok((decoder, wanted))
    }

    /// `batches` must hold exactly the rows at `positions`, or else, if the last of those is open-ended, any number.
    fn chunks(
        self: Rc<Self>,
        mut batches: DecodedBatches,
        positions: impl IntoIterator<Item = Range<u64>>,
    ) -> RowChunks {
        let miscounted = || {
            Problem::new(
                Cause::Corrupt,
                "it does not hold as many rows as its footer says",
            )
        };
        let mut left: VecDeque<_> = positions
            .into_iter()
            .filter(|range| !range.is_empty())
            .collect();
        Box::new(std::iter::from_fn(move || {
            let Some(batch) = batches.next() else {
                return left
                    .drain(..)
                    .next_back()
                    .filter(|last| last.end != u64::MAX)
                    .map(|_| Err(miscounted()));
            };
            Some(batch.and_then(|(columns, rows)| {
                let (mut positions, mut missing) = (Vec::new(), rows as u64);
                while missing > 0 {
                    let next = left.pop_front().ok_or_else(miscounted)?;
                    let end = next.end.min(next.start.saturating_add(missing));
                    positions.push(next.start..end);
                    missing -= end - next.start;
                    if end < next.end {
                        left.push_front(end..next.end);
                    }
                }
                Ok(RowChunk {
                    columns: self
                        .projection
                        .apply(&self.request.columns, &columns, rows)?,
                    rows,
                    positions,
                })
            }))
        }))
    }

    /// For when no stored column is wanted.
    fn constant_chunks(
        self: Rc<Self>,
        positions: impl IntoIterator<Item = Range<u64>>,
    ) -> RowChunks {
        let positions = Vec::from_iter(positions);
        let total: u64 = positions.iter().map(|range| range.end - range.start).sum();
        let step = batch_rows(0, 0, self.request.columns.len() * 16);
        let batches = (0..total)
            .step_by(step)
            .map(move |start| Ok((Vec::new(), (total - start).min(step as u64) as usize)));
        self.chunks(Box::new(batches), positions)
    }
}
