//! Arrow batches as bytes.

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use icesonde_storage::{Cause, Problem, Result};

use crate::scan::Ipc;

fn broken(error: impl ToString) -> Problem {
    Problem::new(Cause::Crashed, format!("rows could not be passed between workers ({})", error.to_string()))
}

/// A batch with no rows carries just its schema.
pub fn encode(batch: &RecordBatch) -> Result<Ipc> {
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref()).map_err(broken)?;
    writer.write(batch).map_err(broken)?;
    writer.into_inner().map(Ipc::from).map_err(broken)
}

pub fn decode(bytes: Ipc) -> Result<RecordBatch> {
    StreamDecoder::new()
        .decode(&mut bytes.into_vec().into())
        .map_err(broken)?
        .ok_or_else(|| broken("there is no batch"))
}
