//! Writes Avro files: `apache-avro` encodes every value, and this module gathers them into blocks.

use std::collections::HashMap;
use std::io::Read;

use apache_avro::{Schema, write_avro_datum_ref};
use flate2::Compression;
use flate2::read::DeflateEncoder;
use serde::{Serialize, Serializer};
use serde_bytes::Bytes;
use serde_json::{Value as Json, json};

use super::FieldKey;
use super::container::MAGIC;
use crate::{Error, Result};

/// A block ends once its records take this many bytes before compression.
const BLOCK_BYTES: usize = 256 << 10;

/// Returns the schema of a record's field that cannot be null.
pub(crate) fn required(FieldKey(id, name): FieldKey, avro_type: impl Into<Json>) -> Json {
    json!({ "name": name, "type": avro_type.into(), "field-id": id })
}

/// Returns the schema of a record's field that may be null.
pub(crate) fn optional(FieldKey(id, name): FieldKey, avro_type: impl Into<Json>) -> Json {
    json!({ "name": name, "type": ["null", avro_type.into()], "default": null, "field-id": id })
}

/// Encodes values of one schema, which is parsed once. It must not refer to a type by name.
pub(crate) struct DatumWriter(Schema);

impl DatumWriter {
    /// Fails if `schema` is not valid Avro.
    pub(crate) fn new(schema: Json) -> Result<Self> {
        Schema::parse(schema).map(Self).map_err(unwritable)
    }

    /// Appends `value` to `out`, and fails if it does not match the schema.
    pub(crate) fn write(&self, out: &mut Vec<u8>, value: &impl Serialize) -> Result<()> {
        // `GenericDatumWriter` borrows its schema, so it would have to be built, and resolve names,
        // for each value.
        let named_types = HashMap::new();
        write_avro_datum_ref(&self.0, &named_types, value, out).map_err(unwritable)?;
        Ok(())
    }
}

fn unwritable(error: apache_avro::Error) -> Error {
    Error::Unsupported(format!("it cannot be written as Avro: {error}"))
}

/// The metadata of a file's header, in the order in which it is written.
struct HeaderMetadata(Vec<(String, Vec<u8>)>);

impl Serialize for HeaderMetadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, Bytes::new(value))))
    }
}

/// Writes a deflated object container file from records that are already encoded.
///
/// `apache_avro::Writer` cannot replace it. That takes no encoded records, so it cannot copy an
/// entry byte for byte, and it writes the schema as it parsed it, which drops `adjust-to-utc`.
pub(crate) struct ContainerWriter {
    file: Vec<u8>,
    block: Vec<u8>,
    /// The number of records in `block`.
    count: i64,
    sync: [u8; 16],
    long: DatumWriter,
    bytes: DatumWriter,
}

impl ContainerWriter {
    /// Starts a file whose header has `metadata`, and `schema` exactly as it is given.
    pub(crate) fn new(
        schema: &Json,
        mut metadata: Vec<(String, Vec<u8>)>,
        sync: [u8; 16],
    ) -> Result<Self> {
        metadata.push(("avro.schema".into(), schema.to_string().into()));
        metadata.push(("avro.codec".into(), b"deflate".into()));
        let mut file = MAGIC.to_vec();
        DatumWriter::new(json!({ "type": "map", "values": "bytes" }))?
            .write(&mut file, &HeaderMetadata(metadata))?;
        file.extend(sync);
        let long = DatumWriter::new(json!("long"))?;
        let bytes = DatumWriter::new(json!("bytes"))?;
        Ok(Self {
            file,
            block: Vec::new(),
            count: 0,
            sync,
            long,
            bytes,
        })
    }

    /// Counts one more record, and returns the buffer that the caller must append it to.
    pub(crate) fn record(&mut self) -> Result<&mut Vec<u8>> {
        if self.block.len() >= BLOCK_BYTES {
            self.end_block()?;
        }
        self.count += 1;
        Ok(&mut self.block)
    }

    fn end_block(&mut self) -> Result<()> {
        let mut packed = Vec::new();
        DeflateEncoder::new(&self.block[..], Compression::default())
            .read_to_end(&mut packed)
            .map_err(|_| Error::TooLarge("a block does not fit in memory".into()))?;
        self.long.write(&mut self.file, &self.count)?;
        self.bytes.write(&mut self.file, &Bytes::new(&packed))?;
        self.file.extend(self.sync);
        self.block.clear();
        self.count = 0;
        Ok(())
    }

    /// Ends the last block, and returns the file.
    pub(crate) fn finish(mut self) -> Result<Vec<u8>> {
        if self.count > 0 {
            self.end_block()?;
        }
        Ok(self.file)
    }
}
