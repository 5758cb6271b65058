//! Plans the splits of a file in any format.

use std::iter::once;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{FutureExt, TryFutureExt};
use icesonde_core::{Problem, Result, Storage};
use icesonde_spec::schema::NestedField;

use super::decoder::{DecodedBatch, FileDecoder, ready_split, rows_per_batch};
use super::{avro, orc, parquet};
use crate::data_file::{DataFile, FileEncoding};
use crate::read_request::{ReadRequest, RowChunks, Split};

/// Reads what is needed to plan a file, and returns the splits that are not pruned, in order. Every
/// problem names the file, also one that comes later from a split or a chunk.
pub(crate) async fn plan_splits(
    storage: Arc<dyn Storage>,
    file: DataFile,
    request: ReadRequest,
) -> Result<Vec<Split>> {
    let location: Rc<str> = file.location.as_str().into();
    let splits = match &file.encoding {
        FileEncoding::Parquet => parquet::rows::plan_row_groups(storage, &file, request).await,
        FileEncoding::Orc => orc::rows::plan_stripes(storage, &file, request).await,
        FileEncoding::Avro => Ok(vec![avro::whole_file_split(storage, file, request)]),
        FileEncoding::Decoded { fields, batch } => {
            in_memory_split(fields, batch.clone(), request).map(|split| vec![split])
        }
    };
    let splits = splits.map_err(|problem| problem.or_in_file(&location))?;
    Ok(splits
        .into_iter()
        .map(|split| with_file_in_problems(split, location.clone()))
        .collect())
}

fn with_file_in_problems(split: Split, location: Rc<str>) -> Split {
    let name_file = move |problem: Problem| problem.or_in_file(&location);
    let run = split
        .run
        .map_err(name_file.clone())
        .map_ok(|chunks| Box::new(chunks.map(move |chunk| chunk.map_err(&name_file))) as RowChunks);
    Split {
        bytes: split.bytes,
        run: run.boxed_local(),
    }
}

/// Returns the split of a file that need not be opened, as no stored column is wanted and its
/// number of rows is known.
pub(crate) fn split_from_row_count(request: ReadRequest, rows: u64) -> Result<Split> {
    let decoder = FileDecoder::new(request, &[], |_| Vec::new())?;
    Ok(ready_split(decoder.constant_chunks(once(0..rows))))
}

fn in_memory_split(
    fields: &[NestedField],
    batch: RecordBatch,
    request: ReadRequest,
) -> Result<Split> {
    let stored = request.assign_ids(avro::file_fields(fields))?;
    let all_leaves = |_| {
        stored
            .iter()
            .flat_map(|field| field.leaves.clone())
            .collect()
    };
    let decoder = FileDecoder::new(request, &stored, all_leaves)?;

    let rows = batch.num_rows();
    let batch_rows = rows_per_batch(rows as u64, batch.get_array_memory_size() as u64, 0);
    let batches = (0..rows).step_by(batch_rows).map(move |start| {
        let slice = batch.slice(start, batch_rows.min(rows - start));
        Ok(DecodedBatch {
            columns: slice.columns().to_vec(),
            rows: slice.num_rows(),
        })
    });
    Ok(ready_split(
        decoder.chunks(Box::new(batches), once(0..rows as u64)),
    ))
}
