//! Arrow batches as bytes.

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use icesonde_core::{Cause, Problem, Result};

use crate::scan::Ipc;

/// The most that is reserved in advance, as a slice of a batch reports the size of the whole.
const MAX_RESERVED_BYTES: usize = 16 << 20;

fn transfer_problem(error: impl ToString) -> Problem {
    Problem::new(
        Cause::Crashed,
        format!(
            "rows could not be passed between workers ({})",
            error.to_string()
        ),
    )
}

/// Writes a batch as an IPC stream. A batch with no rows carries just its schema.
pub fn encode(batch: &RecordBatch) -> Result<Ipc> {
    let capacity = batch.get_array_memory_size().min(MAX_RESERVED_BYTES) + 4096;
    let mut writer = StreamWriter::try_new(Vec::with_capacity(capacity), batch.schema_ref())
        .map_err(transfer_problem)?;
    writer.write(batch).map_err(transfer_problem)?;
    writer.into_inner().map(Ipc::from).map_err(transfer_problem)
}

/// Reads the first batch of an IPC stream. A stream with none is an error.
pub fn decode(bytes: Ipc) -> Result<RecordBatch> {
    StreamDecoder::new()
        .decode(&mut bytes.into_vec().into())
        .map_err(transfer_problem)?
        .ok_or_else(|| transfer_problem("there is no batch"))
}
