//! Decodes an ORC file's footers, and checks them before `orc_rust` trusts them.

use std::io;
use std::io::Read;

use bytes::{Buf, Bytes};
use icesonde_core::{Cause, Problem, Result};
use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{
    CompressionKind, Footer, Metadata, PostScript, StripeInformation, StripeStatistics, Type,
};
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use prost::Message;

use crate::errors::{malformed, undecodable};
use crate::nesting;
use crate::ranges::RangedFile;
use crate::tail::{Framing, MAX_FOOTER_BYTES, check_footer_length, footer_range};

/// How an ORC file starts and ends. Its last byte is the length of its postscript.
pub(super) const FRAMING: Framing = Framing {
    name: "ORC",
    magics: &[b"ORC"],
    tail_length: 4,
    bytes_after_magic: 1,
    is_unmarked_end,
};
/// A block's header has 23 bits for its length.
const MAX_BLOCK_BYTES: u64 = 1 << 23;

/// What an ORC file's postscript, footer and metadata say.
pub(crate) struct OrcFooter {
    pub compression: Option<Compression>,
    /// The type of each column, by column number. They form a tree, listed depth first.
    pub types: Vec<Type>,
    pub stripes: Vec<StripeInformation>,
    /// The statistics of each stripe, or none at all.
    pub statistics: Vec<StripeStatistics>,
    pub writer_version: u32,
}

impl OrcFooter {
    /// Reads and checks the footer. Stripe statistics that do not decode are done without.
    pub(super) async fn read(file: &RangedFile) -> Result<Self> {
        let OrcTail { postscript, length } = OrcTail::decode(&file.tail)?;
        // Hive 0.11 wrote no statistics for stripes, and no length for them.
        let total_length = postscript
            .footer_length()
            .saturating_add(postscript.metadata_length())
            .saturating_add(length);
        let start = footer_range(file.size, total_length)?.start;
        let mut packed_metadata = file.read_range(start..file.size - length).await?;
        let packed_footer = packed_metadata.split_off(postscript.metadata_length() as usize);

        let compression = compression(&postscript)?;
        let footer: Footer = decode_message(packed_footer, compression)?;
        check_types(&footer.types)?;
        if let Some(encryption) = &footer.encryption
            && !encryption.variants.is_empty()
        {
            return Err(Problem::new(
                Cause::Unsupported,
                "the file has encrypted ORC columns",
            ));
        }

        let statistics = match decode_message::<Metadata>(packed_metadata, compression) {
            Ok(metadata) if metadata.stripe_stats.len() == footer.stripes.len() => {
                metadata.stripe_stats
            }
            _ => Vec::new(),
        };
        Ok(Self {
            compression,
            types: footer.types,
            stripes: footer.stripes,
            statistics,
            writer_version: postscript.writer_version(),
        })
    }

    /// Returns the number of rows in all the stripes.
    pub(crate) fn rows(&self) -> u64 {
        self.stripes
            .iter()
            .map(StripeInformation::number_of_rows)
            .fold(0, u64::saturating_add)
    }

    /// Returns what `orc_rust` is told of the file. Each timestamp is a long there, since the
    /// library is asked only for the seconds.
    pub(super) fn decoder_metadata(&self, file: &RangedFile) -> Result<FileMetadata> {
        let mut types = self.types.clone();
        for orc_type in &mut types {
            if matches!(orc_type.kind(), Kind::Timestamp | Kind::TimestampInstant) {
                orc_type.set_kind(Kind::Long);
            }
        }
        empty_file_metadata(types, &OrcTail::decode(&file.tail)?.postscript)
    }
}

/// The postscript that ends a file.
struct OrcTail {
    postscript: PostScript,
    /// How many of the file's last bytes it takes, with the byte that gives its length.
    length: u64,
}

impl OrcTail {
    fn decode(last_bytes: &[u8]) -> Result<Self> {
        let (encoded_length, before) = last_bytes.split_last().unwrap_or((&0, &[]));
        let encoded = match before.len().checked_sub((*encoded_length).into()) {
            Some(start) => &before[start..],
            None => &[],
        };
        Ok(Self {
            postscript: PostScript::decode(encoded).map_err(undecodable_footer)?,
            length: encoded.len() as u64 + 1,
        })
    }
}

/// Hive 0.11 wrote the magic only at the start.
fn is_unmarked_end(last_bytes: &[u8]) -> bool {
    let Ok(OrcTail { postscript, length }) = OrcTail::decode(last_bytes) else {
        return false;
    };
    let has_only_known_fields = postscript.encoded_len() as u64 + 1 == length;
    has_only_known_fields
        && postscript.magic.is_none()
        && postscript.footer_length() > 0
        && postscript.compression.is_some()
}

fn compression(postscript: &PostScript) -> Result<Option<Compression>> {
    let block_bytes = postscript.compression_block_size();
    if block_bytes > MAX_BLOCK_BYTES {
        return Err(malformed(
            "an ORC footer",
            &format!("it claims blocks of {block_bytes} bytes"),
        ));
    }
    let root = Type {
        kind: Some(Kind::Struct.into()),
        ..Type::default()
    };
    Ok(empty_file_metadata(vec![root], postscript)?.compression())
}

/// `orc_rust` gives metadata only for a file that it has read, so it is given one with these types,
/// the codec of `postscript`, and no rows.
fn empty_file_metadata(types: Vec<Type>, postscript: &PostScript) -> Result<FileMetadata> {
    let footer = Footer {
        types,
        ..Footer::default()
    };
    let mut bytes = footer.encode_to_vec();
    if postscript.compression() != CompressionKind::None {
        bytes = in_uncompressed_blocks(&bytes);
    }

    let new_postscript = PostScript {
        footer_length: Some(bytes.len() as u64),
        metadata_length: Some(0),
        compression: postscript.compression,
        compression_block_size: postscript.compression_block_size,
        ..PostScript::default()
    };
    bytes.extend(new_postscript.encode_to_vec());
    bytes.push(new_postscript.encoded_len() as u8);

    let mut file = FetchedParts {
        file_size: bytes.len() as u64,
        parts: vec![FetchedPart {
            offset: 0,
            bytes: bytes.into(),
        }],
    };
    read_metadata(&mut file).map_err(undecodable_footer)
}

/// Frames `bytes` for a file that has a codec, in blocks that are marked as not compressed.
pub(super) fn in_uncompressed_blocks(bytes: &[u8]) -> Vec<u8> {
    let mut framed = Vec::new();
    for block in bytes.chunks(MAX_BLOCK_BYTES as usize - 1) {
        let header = block.len() << 1 | 1;
        framed.extend_from_slice(&header.to_le_bytes()[..3]);
        framed.extend_from_slice(block);
    }
    framed
}

/// The types must be a tree that is listed depth first, and is not too deep.
fn check_types(types: &[Type]) -> Result<()> {
    let mut expected_columns = vec![0_u32];
    for (column, orc_type) in types.iter().enumerate() {
        if expected_columns
            .pop()
            .is_none_or(|expected| expected as usize != column)
        {
            return Err(invalid_schema());
        }
        expected_columns.extend(orc_type.subtypes.iter().rev());
    }
    if !expected_columns.is_empty() {
        return Err(invalid_schema());
    }

    let child_counts: Vec<_> = types
        .iter()
        .map(|orc_type| orc_type.subtypes.len())
        .collect();
    nesting::check_depth(&child_counts)
}

/// Decompresses and decodes a Protobuf message. It is an error if it unpacks past a footer's limit.
pub(super) fn decode_message<T: Message + Default>(
    packed: Bytes,
    compression: Option<Compression>,
) -> Result<T> {
    let mut bytes = Vec::new();
    Decompressor::new(packed, compression, Vec::new())
        .take(MAX_FOOTER_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(undecodable_footer)?;
    check_footer_length(bytes.len() as u64)?;
    T::decode(&bytes[..]).map_err(undecodable_footer)
}

/// Reports that a footer's types do not form a schema.
pub(super) fn invalid_schema() -> Problem {
    Problem::new(Cause::Corrupt, "the file's ORC schema is not valid")
}

fn undecodable_footer(error: impl std::error::Error + Send + Sync + 'static) -> Problem {
    undecodable("an ORC footer", error)
}

/// A file as `orc_rust` reads it, of which only some parts are there. Reading another is an error.
pub(super) struct FetchedParts {
    pub file_size: u64,
    pub parts: Vec<FetchedPart>,
}

/// Some bytes of a file, with their offset in it.
pub(super) struct FetchedPart {
    pub offset: u64,
    pub bytes: Bytes,
}

impl ChunkReader for FetchedParts {
    type T = bytes::buf::Reader<Bytes>;

    fn len(&self) -> u64 {
        self.file_size
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        let rest = self.get_bytes(offset, self.file_size.saturating_sub(offset))?;
        Ok(rest.reader())
    }

    fn get_bytes(&self, offset: u64, length: u64) -> io::Result<Bytes> {
        let slice_of = |part: &FetchedPart| {
            let start = offset.checked_sub(part.offset)?;
            let end = start.checked_add(length)?;
            (end <= part.bytes.len() as u64).then(|| part.bytes.slice(start as usize..end as usize))
        };
        self.parts
            .iter()
            .find_map(slice_of)
            .ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
