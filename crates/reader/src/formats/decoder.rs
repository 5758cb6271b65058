//! Turns the batches that any format's reader decodes into projected chunks with their positions.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use arrow::array::ArrayRef;
use futures::{FutureExt, future};
use icesonde_core::{Cause, Problem, Result};

use crate::file_schema::FileField;
use crate::projection::Projection;
use crate::read_request::{ReadRequest, RowChunk, RowChunks, Split};

const MAX_BATCH_ROWS: u64 = 65_536;
const TARGET_BATCH_BYTES: u64 = 8 << 20;

/// The end of a range of positions in a file whose number of rows is not known.
pub(super) const UNKNOWN_END: u64 = u64::MAX;

/// Some rows in the file's own types.
pub(super) struct DecodedBatch {
    /// The stored top-level columns that were asked for.
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

/// A request, bound to the schema of one file.
pub(super) struct FileDecoder {
    pub request: ReadRequest,
    pub projection: Projection,
    /// The leaves to ask the format's reader for, sorted.
    pub leaves: Vec<usize>,
}

impl FileDecoder {
    /// Binds a request to a file's top-level fields. `widen` takes the leaves that are needed, and
    /// gives those that the format's reader will return for them. It is an error if the file lacks
    /// a field that the request requires.
    pub(super) fn new(
        request: ReadRequest,
        stored: &[FileField],
        widen: impl FnOnce(Vec<usize>) -> Vec<usize>,
    ) -> Result<Rc<Self>> {
        // The first projection finds the leaves, and the second binds to the fields that hold them.
        let leaves = widen(Projection::new(&request, stored)?.leaves);
        let projection =
            Projection::new(&request, &FileField::narrowed_to_leaves(stored, &leaves))?;

        let is_missing = |id: &&i32| !projection.leaf_by_id.contains_key(id);
        if let Some(id) = request.required_ids.iter().find(is_missing) {
            let detail = format!("the delete file is missing its equality column, field {id}");
            return Err(Problem::new(Cause::Corrupt, detail));
        }
        Ok(Rc::new(Self {
            request,
            projection,
            leaves,
        }))
    }

    /// Makes the decoder for a format whose reader takes only whole top-level fields.
    pub(super) fn for_top_level_fields(
        request: ReadRequest,
        stored: &[FileField],
    ) -> Result<Rc<Self>> {
        Self::new(request, stored, |needed| {
            stored
                .iter()
                .filter(|field| field.has_any_leaf(&needed))
                .flat_map(|field| field.leaves.clone())
                .collect()
        })
    }

    /// Returns whether each of the file's top-level fields is to be read.
    pub(super) fn top_level_mask(&self, stored: &[FileField]) -> Vec<bool> {
        stored
            .iter()
            .map(|field| field.has_any_leaf(&self.leaves))
            .collect()
    }

    /// Projects each batch. The batches must hold exactly the rows at `positions`, or else the
    /// chunks end in an error. A last range that ends at [`UNKNOWN_END`] takes any number of rows.
    pub(super) fn chunks(
        self: Rc<Self>,
        mut batches: Box<dyn Iterator<Item = Result<DecodedBatch>>>,
        positions: impl IntoIterator<Item = Range<u64>>,
    ) -> RowChunks {
        let mut unread: VecDeque<_> = positions
            .into_iter()
            .filter(|range| !range.is_empty())
            .collect();
        Box::new(std::iter::from_fn(move || {
            if let Some(batch) = batches.next() {
                return Some(batch.and_then(|batch| self.project(batch, &mut unread)));
            }
            let lacks_rows = unread.back().is_some_and(|last| last.end != UNKNOWN_END);
            unread.clear();
            lacks_rows.then(|| Err(wrong_row_count()))
        }))
    }

    fn project(&self, batch: DecodedBatch, unread: &mut VecDeque<Range<u64>>) -> Result<RowChunk> {
        let DecodedBatch { columns, rows } = batch;
        let positions = take_positions(unread, rows as u64)?;
        Ok(RowChunk {
            columns: self
                .projection
                .apply(&self.request.columns, &columns, rows)?,
            rows,
            positions,
        })
    }

    /// Returns the chunks of the rows at `positions`, for when no stored column is wanted.
    pub(super) fn constant_chunks(
        self: Rc<Self>,
        positions: impl IntoIterator<Item = Range<u64>>,
    ) -> RowChunks {
        let positions = Vec::from_iter(positions);
        let total_rows: u64 = positions.iter().map(|range| range.end - range.start).sum();
        let batch_rows = rows_per_batch(0, 0, self.request.columns.len() * 16);
        let batches = (0..total_rows).step_by(batch_rows).map(move |start| {
            Ok(DecodedBatch {
                columns: Vec::new(),
                rows: (total_rows - start).min(batch_rows as u64) as usize,
            })
        });
        self.chunks(Box::new(batches), positions)
    }
}

/// Takes the positions of the next `rows` rows off the front of `unread`.
fn take_positions(unread: &mut VecDeque<Range<u64>>, rows: u64) -> Result<Vec<Range<u64>>> {
    let mut positions = Vec::new();
    let mut missing = rows;
    while missing > 0 {
        let next = unread.pop_front().ok_or_else(wrong_row_count)?;
        let end = next.end.min(next.start.saturating_add(missing));
        positions.push(next.start..end);
        missing -= end - next.start;
        if end < next.end {
            unread.push_front(end..next.end);
        }
    }
    Ok(positions)
}

fn wrong_row_count() -> Problem {
    Problem::new(
        Cause::Corrupt,
        "the file does not contain as many rows as its footer says",
    )
}

/// Makes a split of chunks that need nothing to be fetched.
pub(super) fn ready_split(chunks: RowChunks) -> Split {
    Split {
        bytes: 0,
        run: future::ok(chunks).boxed_local(),
    }
}

/// Returns how many rows to decode at a time, given that `rows` of them take `bytes` unpacked. A
/// row is taken to need at least 8 bytes for each of its `columns`.
pub(super) fn rows_per_batch(rows: u64, bytes: u64, columns: usize) -> usize {
    let row_bytes = (bytes / rows.max(1)).max(8 * columns as u64).max(1);
    (TARGET_BATCH_BYTES / row_bytes).clamp(1, MAX_BATCH_ROWS) as usize
}
