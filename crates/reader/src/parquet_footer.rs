use icesonde_core::{Cause, Problem, Result, Storage};
use parquet::DecodeResult;
use parquet::basic::LogicalType;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder,
    ParquetMetaDataPushDecoder, ParquetMetaDataReader,
};

use crate::tail::{Framing, read_before, read_exactly, read_tail};
use crate::{nesting, thrift, undecodable};

pub(crate) const FRAMING: Framing = Framing {
    name: "Parquet",
    magics: &[b"PAR1", b"PARE"],
    tail_length: FOOTER_SIZE as u64,
    after_magic: 0,
    is_unmarked_end: |_| false,
};

/// From the file's last bytes, of which there are at least [`FOOTER_SIZE`].
pub(crate) fn footer_length(end: &[u8]) -> Result<u64> {
    let tail = FooterTail::try_from(&end[end.len().saturating_sub(FOOTER_SIZE)..])
        .map_err(|error| undecodable("its Parquet footer", error))?;
    if tail.is_encrypted_footer() {
        return Err(Problem::new(
            Cause::Unsupported,
            "its Parquet footer is encrypted",
        ));
    }
    Ok(tail.metadata_length() as u64)
}

/// With whether it has encrypted columns.
pub(crate) fn decode_footer(encoded: &[u8]) -> Result<(ParquetMetaData, bool)> {
    let walked = thrift::walk(encoded)
        .ok_or_else(|| undecodable("its Parquet footer", "its lengths do not fit it"))?;
    nesting::check(&walked.children)?;
    let decode = ParquetMetaDataReader::decode_metadata;
    let decoded =
        decode(encoded).or_else(|error| decode(&walked.without_foreign_fields).map_err(|_| error));
    let mended = || decode(&thrift::repair_footer(encoded)?).ok();
    let metadata = match decoded {
        Ok(metadata) if has_unknown_type(&metadata) => mended().unwrap_or(metadata),
        Ok(metadata) => metadata,
        Err(error) => mended().ok_or_else(|| undecodable("its Parquet footer", error))?,
    };
    Ok((metadata, walked.has_encryption))
}

/// The `parquet` crate would then read none of the file's columns.
fn has_unknown_type(metadata: &ParquetMetaData) -> bool {
    let leaves = metadata.file_metadata().schema_descr().columns();
    leaves
        .iter()
        .any(|leaf| matches!(leaf.logical_type_ref(), Some(LogicalType::_Unknown { .. })))
}

pub struct ParquetFooter {
    pub location: String,
    /// The true size, which may differ from the recorded one.
    pub file_size: u64,
    pub footer_size: u64,
    /// Without the page index.
    pub metadata: ParquetMetaData,
}

impl ParquetFooter {
    /// Reads the footer's bytes and no others: two requests when `recorded_size` is right.
    pub async fn read(
        storage: &dyn Storage,
        location: &str,
        recorded_size: Option<u64>,
    ) -> Result<Self> {
        let (file_size, tail) = read_tail(
            storage,
            location,
            recorded_size,
            &FRAMING,
            FRAMING.tail_length,
        )
        .await?;
        let length = footer_length(&tail).map_err(|problem| problem.in_file(location))?;
        let encoded =
            read_before(storage, location, file_size - FRAMING.tail_length, length).await?;
        let (metadata, _) = decode_footer(&encoded).map_err(|problem| problem.in_file(location))?;
        Ok(Self {
            location: location.to_owned(),
            file_size,
            footer_size: length + FRAMING.tail_length,
            metadata,
        })
    }

    /// Metadata that holds only this row group, with whatever page index it has.
    pub async fn read_page_index(
        &self,
        storage: &dyn Storage,
        row_group: usize,
    ) -> Result<ParquetMetaData> {
        let corrupt = |error| corrupt(&self.location, "page index", error);
        let one_group = ParquetMetaDataBuilder::new(self.metadata.file_metadata().clone())
            .set_row_groups(
                self.metadata
                    .row_groups()
                    .iter()
                    .skip(row_group)
                    .take(1)
                    .cloned()
                    .collect(),
            );
        let mut decoder =
            ParquetMetaDataPushDecoder::try_new_with_metadata(self.file_size, one_group.build())
                .map_err(corrupt)?
                .with_page_index_policy(PageIndexPolicy::Optional);
        loop {
            match decoder.try_decode().map_err(corrupt)? {
                DecodeResult::Data(metadata) => return Ok(metadata),
                DecodeResult::NeedsData(ranges) if ranges.iter().all(|range| !range.is_empty()) => {
                    for range in ranges {
                        let bytes = read_exactly(storage, &self.location, range.clone()).await?;
                        decoder.push_range(range, bytes).map_err(corrupt)?;
                    }
                }
                _ => return Err(corrupt(ParquetError::General("it has no length".into()))),
            }
        }
    }
}

fn corrupt(location: &str, part: &str, error: ParquetError) -> Problem {
    undecodable(&format!("its Parquet {part}"), error).in_file(location)
}
