//! Writes a result as a Parquet file.
//!
//! The writer is here, and not in the scanner, to keep the scanner's download small.

use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::grid::ResultQuery;
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::ResultBatch;
use icesonde_protocol::scan::Ipc;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use crate::page;

/// Returns the bytes of a Parquet file with the result's rows, as `query` arranges them.
pub(crate) async fn write_parquet(session: SessionId, query: ResultQuery) -> Result<Ipc> {
    let fetch_batch = async |offset: u32| {
        let question = ResultBatch {
            query: query.clone(),
            offset,
        };
        ipc::decode(page::ask(session, question).await?)
    };
    let mut offset = 0;
    let mut batch = fetch_batch(offset).await?;

    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .build();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).map_err(unwritable)?;
    while batch.num_rows() > 0 {
        writer.write(&batch).map_err(unwritable)?;
        offset += batch.num_rows() as u32;
        batch = fetch_batch(offset).await?;
    }
    writer.into_inner().map(Ipc::from).map_err(unwritable)
}

fn unwritable(error: ParquetError) -> Problem {
    let detail = format!("the result cannot be written as Parquet ({error})");
    Problem::new(Cause::Unsupported, detail)
        .with_remedy("Cast that column to text, or save as CSV.")
}
