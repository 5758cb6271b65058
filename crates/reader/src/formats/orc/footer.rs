//! An ORC file's footers, checked before `orc_rust` trusts them.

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

use crate::ranges::RangedFile;
use crate::tail::{Framing, MAX_FOOTER_BYTES, check_footer_length, footer_range};
use crate::{nesting, undecodable};

pub(crate) const FRAMING: Framing = Framing {
    name: "ORC",
    magics: &[b"ORC"],
    tail_length: 4,
    after_magic: 1,
    is_unmarked_end,
};
/// A block's header has 23 bits for its length.
const MAX_BLOCK_BYTES: u64 = 1 << 23;

fn broken(error: impl std::fmt::Display) -> Problem {
    undecodable("an ORC footer", error)
}

pub(crate) struct OrcFooter {
    pub compression: Option<Compression>,
    pub types: Vec<Type>,
    pub stripes: Vec<StripeInformation>,
    /// One for each stripe, or none at all.
    pub statistics: Vec<StripeStatistics>,
    pub writer_version: u32,
}

/// With how many of the file's last bytes it takes.
fn postscript(tail: &[u8]) -> Result<(PostScript, u64)> {
    let (length, before) = tail.split_last().unwrap_or((&0, &[]));
    let script = before
        .len()
        .checked_sub((*length).into())
        .map(|start| &before[start..])
        .unwrap_or_default();
    Ok((
        PostScript::decode(script).map_err(broken)?,
        script.len() as u64 + 1,
    ))
}

/// Hive 0.11 wrote the magic only at the start.
fn is_unmarked_end(tail: &[u8]) -> bool {
    postscript(tail).is_ok_and(|(script, length)| {
        let has_only_known_fields = script.encoded_len() as u64 + 1 == length;
        has_only_known_fields
            && script.magic.is_none()
            && script.footer_length() > 0
            && script.compression.is_some()
    })
}

impl OrcFooter {
    pub(crate) async fn read(file: &RangedFile) -> Result<Self> {
        let (script, script_length) = postscript(&file.tail)?;
        // Hive 0.11 wrote no statistics for stripes, and no length for them.
        let needed = script
            .footer_length()
            .saturating_add(script.metadata_length())
            .saturating_add(script_length);
        let start = footer_range(file.size, needed)?.start;
        let mut metadata = file.read_one(start..file.size - script_length).await?;
        let footer = metadata.split_off(script.metadata_length() as usize);

        let compression = compression(&script)?;
        let footer: Footer = unpack(footer, compression)?;
        check_types(&footer.types)?;
        if footer
            .encryption
            .as_ref()
            .is_some_and(|encryption| !encryption.variants.is_empty())
        {
            return Err(Problem::new(
                Cause::Unsupported,
                "it has encrypted ORC columns",
            ));
        }
        // Rows can be read without statistics.
        let statistics =
            unpack::<Metadata>(metadata, compression).map(|metadata| metadata.stripe_stats);
        let statistics = statistics
            .ok()
            .filter(|all| all.len() == footer.stripes.len())
            .unwrap_or_default();
        let Footer { types, stripes, .. } = footer;
        Ok(Self {
            compression,
            types,
            stripes,
            statistics,
            writer_version: script.writer_version(),
        })
    }

    pub(crate) fn rows(&self) -> u64 {
        self.stripes
            .iter()
            .fold(0, |sum, stripe| stripe.number_of_rows().saturating_add(sum))
    }

    /// What `orc_rust` is told of the file. Each timestamp is a long, since it is asked only for the seconds.
    pub(crate) fn decoder_metadata(&self, file: &RangedFile) -> Result<FileMetadata> {
        let mut types = self.types.clone();
        for own in types
            .iter_mut()
            .filter(|own| matches!(own.kind(), Kind::Timestamp | Kind::TimestampInstant))
        {
            own.set_kind(Kind::Long);
        }
        metadata_of(types, &postscript(&file.tail)?.0)
    }
}

fn compression(script: &PostScript) -> Result<Option<Compression>> {
    if script.compression_block_size() > MAX_BLOCK_BYTES {
        return Err(broken(format!(
            "it claims blocks of {} bytes",
            script.compression_block_size()
        )));
    }
    let root = Type {
        kind: Some(Kind::Struct.into()),
        ..Type::default()
    };
    Ok(metadata_of(vec![root], script)?.compression())
}

/// `orc_rust` gives this only for a file that it has read, so it is given one with no rows and the same codec.
fn metadata_of(types: Vec<Type>, script: &PostScript) -> Result<FileMetadata> {
    let mut file = pack(
        &Footer {
            types,
            ..Footer::default()
        },
        script.compression() != CompressionKind::None,
    );
    let own = PostScript {
        footer_length: Some(file.len() as u64),
        metadata_length: Some(0),
        compression: script.compression,
        compression_block_size: script.compression_block_size,
        ..PostScript::default()
    };
    file.extend(
        own.encode_to_vec()
            .into_iter()
            .chain([own.encoded_len() as u8]),
    );
    read_metadata(&mut FetchedParts {
        size: file.len() as u64,
        parts: vec![(0, file.into())],
    })
    .map_err(broken)
}

/// For a file with a codec, it goes into blocks that are marked as stored as they are.
pub(crate) fn pack(message: &impl Message, has_codec: bool) -> Vec<u8> {
    let bytes = message.encode_to_vec();
    if !has_codec {
        return bytes;
    }
    let block = |block: &[u8]| [&(block.len() << 1 | 1).to_le_bytes()[..3], block].concat();
    bytes
        .chunks(MAX_BLOCK_BYTES as usize - 1)
        .flat_map(block)
        .collect()
}

/// The types must be a tree, listed depth first.
fn check_types(types: &[Type]) -> Result<()> {
    let (mut waiting, invalid) = (vec![0], || {
        Problem::new(Cause::Corrupt, "its ORC schema is not valid")
    });
    for (place, own) in types.iter().enumerate() {
        waiting
            .pop_if(|next| *next as usize == place)
            .ok_or_else(invalid)?;
        waiting.extend(own.subtypes.iter().rev());
    }
    waiting.is_empty().then_some(()).ok_or_else(invalid)?;
    nesting::check(&Vec::from_iter(types.iter().map(|own| own.subtypes.len())))
}

pub(crate) fn unpack<T: Message + Default>(
    packed: Bytes,
    compression: Option<Compression>,
) -> Result<T> {
    let mut bytes = Vec::new();
    let unpacked = Decompressor::new(packed, compression, Vec::new());
    unpacked
        .take(MAX_FOOTER_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(broken)?;
    check_footer_length(bytes.len() as u64)?;
    T::decode(&bytes[..]).map_err(broken)
}

/// The parts of a file that have been fetched, by their offsets.
pub(crate) struct FetchedParts {
    pub size: u64,
    pub parts: Vec<(u64, Bytes)>,
}

impl ChunkReader for FetchedParts {
    type T = bytes::buf::Reader<Bytes>;

    fn len(&self) -> u64 {
        self.size
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        Ok(self
            .get_bytes(offset, self.size.saturating_sub(offset))?
            .reader())
    }

    fn get_bytes(&self, offset: u64, length: u64) -> io::Result<Bytes> {
        let within = |(start, bytes): &(u64, Bytes)| {
            let from = offset.checked_sub(*start)?;
            (from.checked_add(length)? <= bytes.len() as u64)
                .then(|| bytes.slice(from as usize..(from + length) as usize))
        };
        self.parts
            .iter()
            .find_map(within)
            .ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
