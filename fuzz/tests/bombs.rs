//! Small files that ask for vast memory or time are refused. The process aborts if it ever holds
//! more than its cap.
#![cfg(test)]

use std::alloc::System;
use std::io::Write;
use std::sync::Mutex;

use cap::Cap;
use icesonde_spec::avro_data::AvroDataReader;
use icesonde_spec::manifest::{InheritedMetadata, Manifest};
use icesonde_spec::manifest_list::read_manifest_list;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::{Result, deletion_vector};
use serde_json::{Value as Json, json};

#[global_allocator]
static MEMORY: Cap<System> = Cap::new(System, 1280 << 20);
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
const MIB: usize = 1 << 20;

/// Asserts that `read` fails with `reason`. Reads run one at a time, as they share the cap.
#[track_caller]
fn assert_refused<T>(read: impl FnOnce() -> Result<T>, reason: &str) {
    let _guard = ONE_AT_A_TIME.lock();
    let message = read().err().expect("it was accepted").to_string();
    assert!(message.contains(reason), "{message}");
}

/// Encodes a non-negative Avro long.
fn long(value: usize) -> Vec<u8> {
    let groups = std::iter::successors(Some(value << 1), |rest| {
        Some(rest >> 7).filter(|rest| *rest > 0)
    });
    groups
        .map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7)
        .collect()
}

/// Puts the length before the bytes, as Avro does.
fn sized(bytes: &[u8]) -> Vec<u8> {
    [&long(bytes.len()), bytes].concat()
}

/// Builds an Avro file that has `blocks` copies of one block of `count` records. `fields` holds the
/// names and types of a record's fields.
fn avro(
    fields: &[(&str, Json)],
    codec: &str,
    count: usize,
    packed: &[u8],
    blocks: usize,
) -> Vec<u8> {
    let schema = record(fields).to_string();
    let header = ["avro.schema", &schema, "avro.codec", codec]
        .map(|text| sized(text.as_bytes()))
        .concat();
    let block = [long(count), sized(packed), vec![7; 16]].concat();
    [
        b"Obj\x01\x04",
        &header[..],
        &[0],
        &[7; 16],
        &block.repeat(blocks),
    ]
    .concat()
}

fn record(fields: &[(&str, Json)]) -> Json {
    let fields = Vec::from_iter(
        fields
            .iter()
            .map(|(name, kind)| json!({"name": name, "type": kind})),
    );
    json!({"type": "record", "name": "r", "fields": fields})
}

fn array(items: Json) -> Json {
    json!({"type": "array", "items": items})
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Reads a manifest list whose rows have a path and one more field, and counts its rows.
fn list(other: Json, codec: &str, count: usize, packed: &[u8], blocks: usize) -> Result<usize> {
    let file = avro(
        &[("manifest_path", json!("string")), ("partitions", other)],
        codec,
        count,
        packed,
        blocks,
    );
    read_manifest_list(&file).map(|rows| rows.len())
}

#[test]
fn compressed_bombs_are_refused() {
    assert_refused(
        || TableMetadata::read(&gzip(&[b' '; MIB]).repeat(9000)),
        "limit of 512 MiB",
    );
    assert_refused(
        || {
            list(
                json!("long"),
                "zstandard",
                1,
                &zstd(&[0; MIB]).repeat(9000),
                1,
            )
        },
        "limit of 512 MiB",
    );
    assert_refused(
        || {
            list(
                json!("long"),
                "snappy",
                1,
                b"\xff\xff\xff\xff\x0f\0\0\0\0\0",
                1,
            )
        },
        "limit of 512 MiB",
    );
    let large = zstd(&[vec![0], sized(&vec![0; 64 * MIB])].concat());
    assert_refused(
        || list(json!("bytes"), "zstandard", 1, &large, 9000),
        "limit of 1 GiB",
    );
}

#[test]
fn small_values_in_vast_numbers_are_refused() {
    let zeros = [
        gzip(b"{\"properties\": {\"a\": ["),
        gzip(&b"0,".repeat(MIB)).repeat(100),
    ]
    .concat();
    assert_refused(|| TableMetadata::read(&zeros), "20 million values");
    assert_refused(
        || {
            list(
                json!("long"),
                "zstandard",
                MIB,
                &zstd(&vec![0; 2 * MIB]),
                500,
            )
        },
        "1 million manifests",
    );
    let row = |items| zstd(&[vec![0], long(items), vec![0; items + 1]].concat());
    assert_refused(
        || list(array(json!("long")), "zstandard", 1, &row(MIB), 500),
        "5 million partition summaries",
    );
    assert_refused(
        || list(array(json!("long")), "zstandard", 1, &row(60 * MIB), 1),
        "4 million values",
    );
    let rows = avro(
        &[("a", json!("long")), ("b", array(json!("long")))],
        "zstandard",
        1,
        &row(60 * MIB),
        1,
    );
    assert_refused(
        || AvroDataReader::open(rows)?.next_record(&[true, true]),
        "4 million values",
    );

    let file = record(&[
        ("file_path", json!("string")),
        ("file_size_in_bytes", json!("long")),
    ]);
    let entries = avro(
        &[("status", json!("int")), ("data_file", file)],
        "zstandard",
        MIB,
        &zstd(&vec![0; 3 * MIB]),
        300,
    );
    assert_refused(
        || Manifest::read(&entries, InheritedMetadata::default(), &[]),
        "5 million records",
    );
}

#[test]
fn values_that_take_no_bytes_are_refused() {
    assert_refused(
        || list(array(array(json!("null"))), "null", 0, b"", 0),
        "list of empty values",
    );
    assert_refused(
        || list(record(&vec![("a", json!("null")); 101]), "null", 0, b"", 0),
        "100 empty fields",
    );
    assert_eq!(
        list(record(&vec![("a", json!("null")); 40]), "null", 1, b"\0", 1),
        Ok(1)
    );
}

#[test]
fn deep_nesting_is_refused() {
    let deep = format!(
        "{{\"properties\": {{\"a\": {}1{}}}}}",
        "[".repeat(MIB),
        "]".repeat(MIB)
    );
    assert_refused(
        || TableMetadata::read(deep.as_bytes()),
        "limit of 128 levels",
    );
    assert_refused(
        || {
            list(
                (0..40).fold(json!("long"), |inner, _| array(inner)),
                "null",
                0,
                b"",
                0,
            )
        },
        "32 levels",
    );
    assert_refused(
        || list(record(&[("again", json!("r"))]), "null", 0, b"", 0),
        "32 levels",
    );
}

#[test]
fn huge_declared_lengths_are_refused() {
    let huge = long(1 << 60);
    assert_refused(
        || list(json!("long"), "null", 1 << 60, b"\0\0", 1),
        "record count does not fit",
    );
    assert_refused(
        || list(json!("long"), "null", 1, &huge, 1),
        "does not fit the file's own Avro schema",
    );
    assert_refused(
        || {
            list(
                array(json!("long")),
                "null",
                1,
                &[&[0], &huge[..]].concat(),
                1,
            )
        },
        "does not fit",
    );
    let body = [
        &[0xd1, 0xd3, 0x39, 0x64][..],
        &[0xff; 8],
        &[0; 4],
        &12346_u32.to_le_bytes(),
        &[0xff; 4],
    ]
    .concat();
    let blob = [
        &(body.len() as u32).to_be_bytes(),
        &body[..],
        &crc32fast::hash(&body).to_be_bytes(),
    ]
    .concat();
    assert_refused(|| deletion_vector::read(&blob), "not a Roaring bitmap");
}
