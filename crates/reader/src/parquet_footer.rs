//! Reads and decodes a Parquet file's footer and page index, and leaves what they say unjudged.

use icesonde_core::{Cause, Problem, Result, Storage};
use parquet::DecodeResult;
use parquet::basic::LogicalType;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder,
    ParquetMetaDataPushDecoder, ParquetMetaDataReader,
};

use crate::errors::{malformed, undecodable};
use crate::tail::{FileTail, Framing, read_exactly, read_footer_bytes, read_tail};
use crate::{nesting, thrift};

/// How a Parquet file starts and ends. `PARE` marks a file whose footer is encrypted.
pub(crate) const FRAMING: Framing = Framing {
    name: "Parquet",
    magics: &[b"PAR1", b"PARE"],
    tail_length: FOOTER_SIZE as u64,
    bytes_after_magic: 0,
    is_unmarked_end: |_| false,
};

/// The decoded footer of a Parquet file, for showing it.
pub struct ParquetFooter {
    /// Where storage has the file.
    pub location: String,
    /// The file's true size in bytes, which may differ from the recorded one.
    pub file_size: u64,
    /// The footer's size in bytes, with the length and the magic that follow it.
    pub footer_size: u64,
    /// The file's schema and row groups, without the page index.
    pub metadata: ParquetMetaData,
}

impl ParquetFooter {
    /// Reads the footer's bytes and no others, in two requests when `recorded_size` is right.
    pub async fn read(
        storage: &dyn Storage,
        location: &str,
        recorded_size: Option<u64>,
    ) -> Result<Self> {
        let FileTail { file_size, bytes } = read_tail(
            storage,
            location,
            recorded_size,
            &FRAMING,
            FRAMING.tail_length,
        )
        .await?;
        let length = footer_length(&bytes).map_err(|problem| problem.in_file(location))?;

        let footer_end = file_size - FRAMING.tail_length;
        let encoded = read_footer_bytes(storage, location, footer_end, length).await?;
        let footer = decode_footer(&encoded).map_err(|problem| problem.in_file(location))?;
        Ok(Self {
            location: location.to_owned(),
            file_size,
            footer_size: length + FRAMING.tail_length,
            metadata: footer.metadata,
        })
    }

    /// Returns metadata that holds only this row group, with whatever page index it has. An index
    /// that does not decode is an error.
    pub async fn read_page_index(
        &self,
        storage: &dyn Storage,
        row_group: usize,
    ) -> Result<ParquetMetaData> {
        let corrupt = |error: ParquetError| {
            undecodable("the file's Parquet page index", error).in_file(&self.location)
        };
        let group = self.metadata.row_groups().get(row_group).cloned();
        let unindexed = ParquetMetaDataBuilder::new(self.metadata.file_metadata().clone())
            .set_row_groups(Vec::from_iter(group))
            .build();
        let mut decoder =
            ParquetMetaDataPushDecoder::try_new_with_metadata(self.file_size, unindexed)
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

/// Returns the footer's length from the file's last bytes, of which there must be at least
/// [`FOOTER_SIZE`]. An encrypted footer is an error.
pub(crate) fn footer_length(last_bytes: &[u8]) -> Result<u64> {
    let tail = FooterTail::try_from(&last_bytes[last_bytes.len().saturating_sub(FOOTER_SIZE)..])
        .map_err(|error| undecodable("the file's Parquet footer", error))?;
    if tail.is_encrypted_footer() {
        return Err(Problem::new(
            Cause::Unsupported,
            "the file's Parquet footer is encrypted",
        ));
    }
    Ok(tail.metadata_length() as u64)
}

/// What the Thrift of a Parquet footer holds.
pub(crate) struct DecodedParquetFooter {
    pub metadata: ParquetMetaData,
    pub has_encrypted_columns: bool,
}

/// Decodes a footer. If the `parquet` crate refuses it, it is tried again without other writers'
/// own fields, and then with its harmless faults repaired. An error is that of the first try.
pub(crate) fn decode_footer(encoded: &[u8]) -> Result<DecodedParquetFooter> {
    let checked = thrift::check_footer(encoded).ok_or_else(|| {
        malformed(
            "the file's Parquet footer",
            "its recorded lengths do not fit the footer",
        )
    })?;
    nesting::check_depth(&checked.child_counts)?;

    let decode = ParquetMetaDataReader::decode_metadata;
    let decode_repaired = || decode(&thrift::repair_footer(encoded)?).ok();
    let decoded =
        decode(encoded).or_else(|error| decode(&checked.without_foreign_fields).map_err(|_| error));
    let metadata = match decoded {
        Ok(metadata) if has_unknown_type(&metadata) => decode_repaired().unwrap_or(metadata),
        Ok(metadata) => metadata,
        Err(error) => {
            decode_repaired().ok_or_else(|| undecodable("the file's Parquet footer", error))?
        }
    };
    Ok(DecodedParquetFooter {
        metadata,
        has_encrypted_columns: checked.has_encryption,
    })
}

/// With one logical type that it does not know, the `parquet` crate reads none of a file's columns.
fn has_unknown_type(metadata: &ParquetMetaData) -> bool {
    let leaves = metadata.file_metadata().schema_descr().columns();
    leaves
        .iter()
        .any(|leaf| matches!(leaf.logical_type_ref(), Some(LogicalType::_Unknown { .. })))
}
