//! Avro files written by `apache-avro`, so that our decoder is held to another implementation.

use apache_avro::types::Value;
use apache_avro::{Codec, Schema, Writer};
use serde_json::{Value as Json, json};

#[derive(Debug, Clone, Default)]
pub struct Entry {
    pub status: i32,
    pub snapshot_id: Option<i64>,
    pub sequence_number: Option<i64>,
    pub content: i32,
    pub path: String,
    pub partition: Vec<Value>,
    pub record_count: i64,
    pub size: i64,
    pub lower_bounds: Vec<(i32, Vec<u8>)>,
    /// Makes it a deletion vector.
    pub vector_size: Option<i64>,
}

impl Entry {
    pub fn added(path: &str, size: i64, partition: Vec<Value>) -> Self {
        Self {
            status: 1,
            path: path.to_owned(),
            size,
            record_count: 10,
            partition,
            ..Self::default()
        }
    }
}

pub fn field(id: i32, name: &str, avro_type: Json) -> Json {
    json!({"name": name, "field-id": id, "type": avro_type})
}

pub fn record(name: &str, fields: Vec<Json>) -> Json {
    json!({"type": "record", "name": name, "fields": fields})
}

pub fn optional(value: Option<Value>) -> Value {
    match value {
        None | Some(Value::Null) => Value::Union(0, Box::new(Value::Null)),
        Some(value) => Value::Union(1, Box::new(value)),
    }
}

/// A record of `schema`, from its values in order.
pub fn row(schema: &Json, values: Vec<Value>) -> Value {
    let names = schema["fields"]
        .as_array()
        .unwrap()
        .iter()
        .map(|field| field["name"].as_str().unwrap().to_owned());
    Value::Record(names.zip(values).collect())
}

/// Starts a block after every third record.
pub fn avro_file(schema: &Json, records: Vec<Value>, codec: Codec) -> Vec<u8> {
    let schema = Schema::parse(schema.clone()).unwrap();
    let mut writer = Writer::with_codec(&schema, Vec::new(), codec).unwrap();
    for (index, record) in records.into_iter().enumerate() {
        writer.append_value(record).unwrap();
        if index % 3 == 2 {
            writer.flush().unwrap();
        }
    }
    writer.into_inner().unwrap()
}

/// `partition` holds each field's id, name and Avro type.
pub fn manifest(partition: &[(i32, &str, Json)], entries: &[Entry], codec: Codec) -> Vec<u8> {
    let nullable = |id, name: &str, avro_type: Json| field(id, name, json!(["null", avro_type]));
    let tuple = record(
        "r102",
        partition
            .iter()
            .map(|(id, name, kind)| nullable(*id, name, kind.clone()))
            .collect(),
    );
    let bound = record(
        "k126_v127",
        vec![
            field(126, "key", json!("int")),
            field(127, "value", json!("bytes")),
        ],
    );
    let file = record(
        "r2",
        vec![
            field(134, "content", json!("int")),
            field(100, "file_path", json!("string")),
            field(101, "file_format", json!("string")),
            field(102, "partition", tuple.clone()),
            field(103, "record_count", json!("long")),
            field(
                9000,
                "from_a_later_spec",
                json!({"type": "map", "values": "double"}),
            ),
            field(104, "file_size_in_bytes", json!("long")),
            nullable(
                125,
                "lower_bounds",
                json!({"type": "array", "items": bound}),
            ),
            nullable(145, "content_size_in_bytes", json!("long")),
        ],
    );
    let schema = record(
        "manifest_entry",
        vec![
            field(0, "status", json!("int")),
            nullable(1, "snapshot_id", json!("long")),
            nullable(3, "sequence_number", json!("long")),
            field(2, "data_file", file.clone()),
        ],
    );
    let records = entries.iter().cloned().map(|entry| {
        let bounds = entry
            .lower_bounds
            .into_iter()
            .map(|(id, bytes)| row(&bound, vec![id.into(), Value::Bytes(bytes)]));
        let format = if entry.vector_size.is_some() {
            "puffin"
        } else {
            "PARQUET"
        };
        let partition = entry
            .partition
            .into_iter()
            .map(|value| optional(Some(value)));
        let data_file = vec![
            entry.content.into(),
            entry.path.into(),
            format.into(),
            row(&tuple, partition.collect()),
            entry.record_count.into(),
            Value::Map([("x".to_owned(), 1.5.into())].into()),
            entry.size.into(),
            optional(Some(Value::Array(bounds.collect()))),
            optional(entry.vector_size.map(Value::Long)),
        ];
        let snapshot = entry.snapshot_id.map(Value::Long);
        let sequence = entry.sequence_number.map(Value::Long);
        row(
            &schema,
            vec![
                entry.status.into(),
                optional(snapshot),
                optional(sequence),
                row(&file, data_file),
            ],
        )
    });
    avro_file(&schema, records.collect(), codec)
}

/// Where the header and each block end.
pub fn block_ends(file: &[u8]) -> Vec<usize> {
    let sync = &file[file.len() - 16..];
    file.windows(16)
        .enumerate()
        .filter(|(_, window)| *window == sync)
        .map(|(offset, _)| offset + 16)
        .collect()
}
