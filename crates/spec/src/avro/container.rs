//! Reads the header and the blocks of an Avro object container file.

use std::ops::ControlFlow;

use super::value::lossy_text;
use super::{AvroType, Cursor};
use crate::compression::{check_unpacked_size, inflate, unpack};
use crate::{Error, Result};

/// The bytes that every Avro container file starts with.
pub(super) const MAGIC: &[u8] = b"Obj\x01";
/// The most that all the blocks of a manifest or a manifest list may unpack to.
const MAX_UNPACKED_BYTES: usize = 1 << 30;
const MAX_RECORDS: usize = 5_000_000;

/// An Avro object container file, with its header read.
pub(crate) struct AvroContainer<'a> {
    /// The header's keys and values, in the file's order.
    pub header: Vec<(String, &'a [u8])>,
    /// The type of each record.
    pub schema: AvroType,
    /// The marker that ends the header and each block.
    pub sync: [u8; 16],
    /// All of the file that follows the header.
    pub blocks: &'a [u8],
}

impl<'a> AvroContainer<'a> {
    /// Reads the file's header, and ignores the logical types in its schema.
    pub(crate) fn open(file: &'a [u8]) -> Result<Self> {
        Self::open_with(file, AvroType::parse)
    }

    /// Reads the file's header with the logical types, which a data file needs and a manifest does
    /// not.
    pub(crate) fn open_annotated(file: &'a [u8]) -> Result<Self> {
        Self::open_with(file, AvroType::parse_annotated)
    }

    /// Reads the file's header, and has `parse` read its schema.
    pub(crate) fn open_with(file: &'a [u8], parse: fn(&[u8]) -> Result<AvroType>) -> Result<Self> {
        let Some(rest) = file.strip_prefix(MAGIC) else {
            return Err(match file {
                [] => Error::Truncated("the file is empty".into()),
                _ if MAGIC.starts_with(file) => truncated_header(),
                _ if file.starts_with(b"AGS1") => {
                    Error::Unsupported("the file is encrypted".into())
                }
                _ => Error::corrupt("the file does not start with an Avro header"),
            });
        };
        let mut cursor = Cursor { rest };
        let mut header = Vec::new();
        let pairs = cursor.items(|cursor| {
            header.push((lossy_text(cursor.bytes()?), cursor.bytes()?));
            Ok(())
        });
        let sync = pairs
            .and_then(|()| cursor.array())
            .map_err(|_| truncated_header())?;
        let schema = header_value(&header, "avro.schema")
            .ok_or_else(|| Error::corrupt("the file's Avro header has no schema"))?;
        Ok(Self {
            schema: parse(schema)?,
            header,
            sync,
            blocks: cursor.rest,
        })
    }

    /// Returns the header's value for `key`, with anything that is not UTF-8 replaced.
    pub(crate) fn header_text(&self, key: &str) -> Option<String> {
        header_value(&self.header, key).map(lossy_text)
    }

    /// Returns the name of the blocks' compression codec, which is `null` if they have none.
    pub(crate) fn codec(&self) -> String {
        self.header_text("avro.codec")
            .unwrap_or_else(|| "null".into())
    }

    /// Calls `read_record` with the cursor at each record in turn, until it breaks. Each call must
    /// consume exactly one record.
    pub(crate) fn for_each_record(
        &self,
        mut read_record: impl FnMut(&mut Cursor) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let codec = self.codec();
        let mut file = Cursor { rest: self.blocks };
        let mut buffer = Vec::new();
        let mut total_bytes = 0;
        let mut total_records = 0;
        while !file.rest.is_empty() {
            let block = AvroBlock::read(&mut file, &codec, self.sync, &mut buffer)?;
            total_bytes += block.records.len();
            total_records += block.count;
            if total_bytes > MAX_UNPACKED_BYTES || total_records > MAX_RECORDS {
                return Err(Error::TooLarge(format!(
                    "the file decompresses to more than the limit of {} GiB or {} million records",
                    MAX_UNPACKED_BYTES >> 30,
                    MAX_RECORDS / 1_000_000
                )));
            }

            let mut records = Cursor {
                rest: block.records,
            };
            for _ in 0..block.count {
                if read_record(&mut records)?.is_break() {
                    return Ok(());
                }
            }
            if !records.rest.is_empty() {
                return Err(AvroBlock::wrong_count());
            }
        }
        Ok(())
    }
}

/// One block of a container file, unpacked.
pub(crate) struct AvroBlock<'a> {
    /// The number of records that the block says it has.
    pub count: usize,
    /// The encoded records, end to end.
    pub records: &'a [u8],
}

impl<'a> AvroBlock<'a> {
    /// Reads the block at the front of `file`. A compressed block is unpacked into `buffer`.
    pub(crate) fn read<'file: 'a>(
        file: &mut Cursor<'file>,
        codec: &str,
        sync: [u8; 16],
        buffer: &'a mut Vec<u8>,
    ) -> Result<Self> {
        let (count, packed, block_sync) = file
            .length()
            .and_then(|count| Ok((count, file.bytes()?, file.array()?)))
            .map_err(|_| Error::Truncated("the file ends in the middle of an Avro block".into()))?;
        if block_sync != sync {
            return Err(Error::corrupt(
                "an Avro block does not end with the file's sync marker",
            ));
        }

        let records = unpack_block(codec, packed, buffer)?;
        if count > records.len() {
            return Err(Self::wrong_count());
        }
        Ok(Self { count, records })
    }

    /// Returns the error for a block whose bytes do not hold as many records as it says.
    pub(crate) fn wrong_count() -> Error {
        Error::corrupt("an Avro block's record count does not fit its length")
    }
}

fn header_value<'a>(header: &[(String, &'a [u8])], key: &str) -> Option<&'a [u8]> {
    header
        .iter()
        .find(|(name, _)| name == key)
        .map(|(_, value)| *value)
}

fn truncated_header() -> Error {
    Error::Truncated("the file ends in the middle of its Avro header".into())
}

fn unpack_block<'a>(codec: &str, packed: &'a [u8], buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let damaged = || Error::corrupt(format!("the file's {codec} data cannot be decompressed"));
    match codec {
        "null" => return Ok(packed),
        "deflate" => return inflate(packed, buffer),
        "zstandard" => {
            let decoder = zstd::Decoder::with_buffer(packed).map_err(|_| damaged())?;
            unpack(codec, decoder, buffer)?;
        }
        "snappy" => {
            let (data, checksum) = packed.split_last_chunk().ok_or_else(damaged)?;
            check_unpacked_size(snap::raw::decompress_len(data).map_err(|_| damaged())?)?;
            *buffer = snap::raw::Decoder::new()
                .decompress_vec(data)
                .map_err(|_| damaged())?;
            if crc32fast::hash(buffer) != u32::from_be_bytes(*checksum) {
                return Err(damaged());
            }
        }
        other => {
            return Err(Error::Unsupported(format!(
                "the file uses the Avro codec \"{other}\""
            )));
        }
    }
    Ok(buffer)
}
