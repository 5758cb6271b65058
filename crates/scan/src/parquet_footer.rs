use icesonde_storage::{Cause, Problem, Result, Storage};
use parquet::DecodeResult;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder, ParquetMetaDataPushDecoder,
    ParquetMetaDataReader,
};

use crate::tail::{Framing, read_before, read_exactly, read_tail};

const FRAMING: Framing = Framing { name: "Parquet", magics: &[b"PAR1", b"PARE"], tail_length: FOOTER_SIZE as u64 };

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
    pub async fn read(storage: &dyn Storage, location: &str, recorded_size: Option<u64>) -> Result<Self> {
        let corrupt = |error| corrupt(location, "footer", error);
        let (file_size, tail) = read_tail(storage, location, recorded_size, &FRAMING).await?;
        let tail = FooterTail::try_from(&tail[..]).map_err(corrupt)?;
        if tail.is_encrypted_footer() {
            return Err(Problem::new(Cause::Unsupported, "its Parquet footer is encrypted").in_file(location));
        }
        let length = tail.metadata_length() as u64;
        let encoded = read_before(storage, location, file_size - FRAMING.tail_length, length).await?;
        let metadata = ParquetMetaDataReader::decode_metadata(&encoded).map_err(corrupt)?;
        Ok(Self { location: location.to_owned(), file_size, footer_size: length + FRAMING.tail_length, metadata })
    }

    /// Metadata that holds only this row group, with whatever page index it has.
    pub async fn read_page_index(&self, storage: &dyn Storage, row_group: usize) -> Result<ParquetMetaData> {
        let corrupt = |error| corrupt(&self.location, "page index", error);
        let one_group = ParquetMetaDataBuilder::new(self.metadata.file_metadata().clone())
            .set_row_groups(self.metadata.row_groups().iter().skip(row_group).take(1).cloned().collect());
        let mut decoder = ParquetMetaDataPushDecoder::try_new_with_metadata(self.file_size, one_group.build())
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
    let reason = match error {
        ParquetError::General(reason) | ParquetError::EOF(reason) => reason,
        other => other.to_string(),
    };
    Problem::new(Cause::Corrupt, format!("its Parquet {part} does not decode ({reason})")).in_file(location)
}
