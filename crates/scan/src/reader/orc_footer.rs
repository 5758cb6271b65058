//! An ORC file's footers, checked before `orc_rust` trusts them.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use icesonde_storage::{Cause, Problem, Result};
use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{CompressionKind, Footer, PostScript, Type};
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use prost::Message;

use crate::ranges::RangedFile;
use crate::tail::{MAX_FOOTER_BYTES, check_footer_length, footer_range};
use crate::{nesting, undecodable};

/// A block's header has 23 bits for its length.
const MAX_BLOCK_BYTES: u64 = 1 << 23;

fn broken(error: impl std::fmt::Display) -> Problem {
    undecodable("an ORC footer", error)
}

pub(super) async fn read(file: &RangedFile) -> Result<(FileMetadata, Footer)> {
    let (length, before) = file.tail.split_last().unwrap_or((&0, &[]));
    let script = before.len().checked_sub((*length).into()).map(|start| &before[start..]).unwrap_or_default();
    let script_length = script.len() as u64 + 1;
    let script = PostScript::decode(script).map_err(broken)?;
    let needed = script.footer_length().saturating_add(script.metadata_length()).saturating_add(script_length);
    let start = footer_range(file.size, needed.max(file.tail.len() as u64))?.start;
    let end = file.read_one(start..file.size).await?;
    let footer_end = end.len() - script_length as usize;
    let footer = end.slice(footer_end - script.footer_length() as usize..footer_end);

    let footer: Footer = unpack(footer, compression(&script)?)?;
    check_types(&footer.types)?;
    if footer.encryption.as_ref().is_some_and(|encryption| !encryption.variants.is_empty()) {
        return Err(Problem::new(Cause::Unsupported, "it has encrypted ORC columns"));
    }
    Ok((read_metadata(&mut Fetched { size: file.size, parts: vec![(start, end)] }).map_err(broken)?, footer))
}

/// `orc_rust` gives this only for a file that it has read, so it is given an empty one with the same codec.
fn compression(script: &PostScript) -> Result<Option<Compression>> {
    if script.compression_block_size() > MAX_BLOCK_BYTES {
        return Err(broken(format!("it claims blocks of {} bytes", script.compression_block_size())));
    }
    let root = Type { kind: Some(Kind::Struct.into()), ..Type::default() };
    let mut file = Footer { types: vec![root], ..Footer::default() }.encode_to_vec();
    if script.compression() != CompressionKind::None {
        // The header of a block that is stored as it is.
        file = [&[(file.len() as u8) << 1 | 1, 0, 0], &file[..]].concat();
    }
    let own = PostScript {
        footer_length: Some(file.len() as u64),
        metadata_length: Some(0),
        compression: script.compression,
        compression_block_size: script.compression_block_size,
        ..PostScript::default()
    };
    file.extend(own.encode_to_vec().into_iter().chain([own.encoded_len() as u8]));
    let mut file = Fetched { size: file.len() as u64, parts: vec![(0, file.into())] };
    Ok(read_metadata(&mut file).map_err(broken)?.compression())
}

/// The types must be a tree, listed depth first.
fn check_types(types: &[Type]) -> Result<()> {
    let (mut waiting, invalid) = (vec![0], || Problem::new(Cause::Corrupt, "its ORC schema is not valid"));
    for (place, own) in types.iter().enumerate() {
        waiting.pop_if(|next| *next as usize == place).ok_or_else(invalid)?;
        waiting.extend(own.subtypes.iter().rev());
    }
    waiting.is_empty().then_some(()).ok_or_else(invalid)?;
    nesting::check(&Vec::from_iter(types.iter().map(|own| own.subtypes.len())))
}

pub(super) fn unpack<T: Message + Default>(packed: Bytes, compression: Option<Compression>) -> Result<T> {
    let mut bytes = Vec::new();
    let unpacked = Decompressor::new(packed, compression, Vec::new());
    unpacked.take(MAX_FOOTER_BYTES + 1).read_to_end(&mut bytes).map_err(broken)?;
    check_footer_length(bytes.len() as u64)?;
    T::decode(&bytes[..]).map_err(broken)
}

/// The parts of a file that have been fetched, by their offsets.
pub(super) struct Fetched {
    pub size: u64,
    pub parts: Vec<(u64, Bytes)>,
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn len(&self) -> u64 {
        self.size
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        Ok(self.get_bytes(offset, self.size.saturating_sub(offset))?.reader())
    }

    fn get_bytes(&self, offset: u64, length: u64) -> io::Result<Bytes> {
        let within = |(start, bytes): &(u64, Bytes)| {
            let from = offset.checked_sub(*start)?;
            (from.checked_add(length)? <= bytes.len() as u64)
                .then(|| bytes.slice(from as usize..(from + length) as usize))
        };
        self.parts.iter().find_map(within).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
