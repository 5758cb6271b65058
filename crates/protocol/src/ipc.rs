//! Arrow batches as bytes.

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use icesonde_core::{Cause, Problem, Result};

use crate::scan::Ipc;

/// A slice of a batch reports the size of the whole.
const MOST_RESERVED: usize = 16 << 20;

fn broken(error: impl ToString) -> Problem {
    Problem::new(
        Cause::Crashed,
        format!(
            "rows could not be passed between workers ({})",
            error.to_string()
        ),
    )
}

/// A batch with no rows carries just its schema.
pub fn encode(batch: &RecordBatch) -> Result<Ipc> {
    let room = batch.get_array_memory_size().min(MOST_RESERVED) + 4096;
    let mut writer =
        StreamWriter::try_new(Vec::with_capacity(room), batch.schema_ref()).map_err(broken)?;
    writer.write(batch).map_err(broken)?;
    writer.into_inner().map(Ipc::from).map_err(broken)
}

pub fn decode(bytes: Ipc) -> Result<RecordBatch> {
    StreamDecoder::new()
        .decode(&mut bytes.into_vec().into())
        .map_err(broken)?
        .ok_or_else(|| broken("there is no batch"))
}
