//! A result as a Parquet file. The writer is here, and not in the scanner, to keep the scanner's download small.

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

pub(crate) async fn write_parquet(session: SessionId, query: ResultQuery) -> Result<Ipc> {
    let refused = |error: ParquetError| {
        Problem::new(
            Cause::Unsupported,
            format!("the result cannot be written as Parquet ({error})"),
        )
        .remedy("Cast that column to text, or save as CSV.")
    };
    let fetch = async |offset: u32| {
        ipc::decode(
            page::ask(
                session,
                ResultBatch {
                    query: query.clone(),
                    offset,
                },
            )
            .await?,
        )
    };
    let (mut batch, mut offset) = (fetch(0).await?, 0);
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .build();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).map_err(refused)?;
    while batch.num_rows() > 0 {
        writer.write(&batch).map_err(refused)?;
        offset += batch.num_rows() as u32;
        batch = fetch(offset).await?;
    }
    writer.into_inner().map(Ipc::from).map_err(refused)
}
