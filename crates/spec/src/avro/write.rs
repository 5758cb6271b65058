use std::io::Read;

use flate2::Compression;
use flate2::read::DeflateEncoder;
use serde_json::{Value as Json, json};

use super::Key;
use super::container::MAGIC;
use crate::{Error, Result};

const BLOCK_BYTES: usize = 256 << 10;

/// A field of a record's schema.
pub(crate) fn required(Key(id, name): Key, kind: impl Into<Json>) -> Json {
    json!({ "name": name, "type": kind.into(), "field-id": id })
}

pub(crate) fn optional(Key(id, name): Key, kind: impl Into<Json>) -> Json {
    json!({ "name": name, "type": ["null", kind.into()], "default": null, "field-id": id })
}

#[derive(Default)]
pub(crate) struct Encoder(pub Vec<u8>);

impl Encoder {
    pub fn long(&mut self, value: i64) {
        let mut zigzag = (value << 1 ^ value >> 63) as u64;
        while zigzag >= 0x80 {
            self.0.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        self.0.push(zigzag as u8);
    }

    pub fn boolean(&mut self, value: bool) {
        self.0.push(value.into());
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.long(bytes.len() as i64);
        self.0.extend_from_slice(bytes);
    }

    /// For a field that [`optional`] describes.
    pub fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.long(value.is_some().into());
        if let Some(value) = value {
            write(self, value);
        }
    }

    /// Of an array or a map.
    pub fn items<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        if !items.is_empty() {
            self.long(items.len() as i64);
        }
        items.iter().for_each(|item| write(self, item));
        self.long(0);
    }
}

/// An Avro object container file, deflated.
pub(crate) struct ContainerWriter {
    file: Encoder,
    block: Encoder,
    count: i64,
    sync: [u8; 16],
}

impl ContainerWriter {
    pub fn new(schema: &Json, mut header: Vec<(String, Vec<u8>)>, sync: [u8; 16]) -> Self {
        header.push(("avro.schema".into(), schema.to_string().into()));
        header.push(("avro.codec".into(), b"deflate".into()));
        let mut file = Encoder(MAGIC.to_vec());
        file.items(&header, |file, (key, value)| {
            file.bytes(key.as_bytes());
            file.bytes(value);
        });
        file.0.extend(sync);
        Self { file, block: Encoder::default(), count: 0, sync }
    }

    /// Where the next record is to be encoded.
    pub fn record(&mut self) -> Result<&mut Encoder> {
        if self.block.0.len() >= BLOCK_BYTES {
            self.end_block()?;
        }
        self.count += 1;
        Ok(&mut self.block)
    }

    fn end_block(&mut self) -> Result<()> {
        let mut packed = Vec::new();
        DeflateEncoder::new(&self.block.0[..], Compression::default())
            .read_to_end(&mut packed)
            .map_err(|_| Error::TooLarge("a block does not fit in memory".into()))?;
        self.file.long(std::mem::take(&mut self.count));
        self.file.bytes(&packed);
        self.file.0.extend(self.sync);
        self.block.0.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        if self.count > 0 {
            self.end_block()?;
        }
        Ok(self.file.0)
    }
}
