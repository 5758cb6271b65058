//! Rewrites a manifest. What an entry inherited is written out, and every other field is copied as bytes, known or not.

use std::ops::ControlFlow;

use serde_json::{Value as Json, json};

use super::{NewSnapshot, complete};
use crate::avro::{
    AvroContainer, AvroField, AvroType, ContainerWriter, Cursor, DatumWriter, FieldKey, optional,
    required,
};
use crate::entry_fields::DATA_FILE;
use crate::manifest::{EntryStatus, FileContent, Manifest};
use crate::manifest_list::{ManifestContent, ManifestFile};
use crate::{Error, Result};

const STATUS: FieldKey = FieldKey(0, "status");
const SNAPSHOT_ID: FieldKey = FieldKey(1, "snapshot_id");
const SEQUENCE_NUMBER: FieldKey = FieldKey(3, "sequence_number");
const FILE_SEQUENCE_NUMBER: FieldKey = FieldKey(4, "file_sequence_number");
const CONTENT: FieldKey = FieldKey(134, "content");
const FIRST_ROW_ID: FieldKey = FieldKey(142, "first_row_id");
const VERSION_1_ONLY: [FieldKey; 3] = [
    FieldKey(105, "block_size_in_bytes"),
    FieldKey(106, "file_ordinal"),
    FieldKey(107, "sort_columns"),
];

fn is_copied(field: &AvroField, format_version: u32) -> bool {
    let rewritten = [
        STATUS,
        SNAPSHOT_ID,
        SEQUENCE_NUMBER,
        FILE_SEQUENCE_NUMBER,
        DATA_FILE,
        CONTENT,
        FIRST_ROW_ID,
    ];
    !rewritten
        .into_iter()
        .chain(VERSION_1_ONLY.into_iter().filter(|_| format_version > 1))
        .any(|key| field.matches(key))
}

fn rewritten_schema(container: &AvroContainer, version: u32) -> Option<Json> {
    fn fields(kind: &Json) -> Option<&Vec<Json>> {
        kind.as_array()
            .into_iter()
            .flatten()
            .chain([kind])
            .find_map(|branch| branch["fields"].as_array())
    }
    let copied = |fields: &[AvroField], json: &[Json]| {
        Vec::from_iter(
            fields
                .iter()
                .zip(json)
                .filter(|(field, _)| is_copied(field, version))
                .map(|(_, json)| json.clone()),
        )
    };
    let old: Json = serde_json::from_str(&container.header_text("avro.schema")?).ok()?;
    let (entry, entry_json) = (container.schema.fields(), fields(&old)?);
    let data_file_index = entry
        .iter()
        .position(|field| field.id == Some(DATA_FILE.0))?;
    let mut file = Vec::from_iter((version > 1).then(|| required(CONTENT, "int")));
    file.extend(copied(
        entry[data_file_index].avro_type.fields(),
        fields(&entry_json.get(data_file_index)?["type"])?,
    ));
    file.extend((version > 2).then(|| optional(FIRST_ROW_ID, "long")));

    let mut all = vec![required(STATUS, "int")];
    match version {
        1 => all.push(required(SNAPSHOT_ID, "long")),
        _ => all.extend(
            [SNAPSHOT_ID, SEQUENCE_NUMBER, FILE_SEQUENCE_NUMBER].map(|key| optional(key, "long")),
        ),
    }
    all.push(required(
        DATA_FILE,
        json!({ "type": "record", "name": "r2", "fields": file }),
    ));
    all.extend(copied(entry, entry_json));
    Some(json!({ "type": "record", "name": "manifest_entry", "fields": all }))
}

/// One entry's copied fields, still encoded.
#[derive(Default)]
struct CopiedFields {
    data_file_bytes: Vec<u8>,
    entry_bytes: Vec<u8>,
    file_sequence_number: Option<i64>,
}

impl CopiedFields {
    fn read(entry: &AvroType, cursor: &mut Cursor, version: u32) -> Result<Self> {
        let copy = |field: &AvroField, cursor: &mut Cursor, out: &mut Vec<u8>| {
            let start = cursor.rest;
            field.avro_type.skip(cursor)?;
            out.extend(
                start[..start.len() - cursor.rest.len()]
                    .iter()
                    .filter(|_| is_copied(field, version)),
            );
            Result::Ok(())
        };
        let mut copied = Self::default();
        for field in entry.fields() {
            if field.matches(FILE_SEQUENCE_NUMBER) {
                copied.file_sequence_number = field.avro_type.long(cursor)?;
            } else if field.matches(DATA_FILE) {
                for field in field.avro_type.resolve(cursor)?.fields() {
                    copy(field, cursor, &mut copied.data_file_bytes)?;
                }
            } else {
                copy(field, cursor, &mut copied.entry_bytes)?;
            }
        }
        Ok(copied)
    }
}

/// `file` for `snapshot`, which removes each live entry that `is_removed` and keeps the rest. With its row for the list.
pub fn without_entries(
    file: &[u8],
    listed: &ManifestFile,
    is_removed: &[bool],
    snapshot: &NewSnapshot,
    new_path: &str,
) -> Result<(Vec<u8>, ManifestFile)> {
    let version = snapshot.format_version;
    let container = AvroContainer::open(file)?;
    let old = Manifest::read(file, listed.into(), &[])?;
    if old.len() != is_removed.len() {
        return Err(Error::corrupt(
            "it has other entries than when it was last read",
        ));
    }
    let schema = rewritten_schema(&container, version)
        .ok_or_else(|| Error::Unsupported("its Avro schema has no field ids".into()))?;
    let is_replaced = |key: &str| {
        key.starts_with("avro.") || ["iceberg.schema", "format-version", "content"].contains(&key)
    };
    let kept = container.header.iter().filter(|(key, _)| !is_replaced(key));
    let mut header = Vec::from_iter(kept.map(|(key, value)| (key.clone(), value.to_vec())));
    let content = if listed.content == ManifestContent::Data {
        "data"
    } else {
        "deletes"
    };
    header.push(("format-version".into(), version.to_string().into()));
    header.extend((version > 1).then(|| ("content".into(), content.into())));

    let mut writer = ContainerWriter::new(&schema, header, snapshot.sync)?;
    // A record is its fields end to end, so the rewritten fields are encoded singly, between the copied bytes.
    let int = DatumWriter::new(json!("int"))?;
    let long = DatumWriter::new(json!("long"))?;
    let optional_long = DatumWriter::new(json!(["null", "long"]))?;
    let first_row_ids = old.first_row_ids(listed.first_row_id);
    let mut entries = 0..old.len();
    let mut min_sequence_number = snapshot.sequence_number;
    container.for_each_record(|cursor| {
        let copied = CopiedFields::read(&container.schema, cursor, version)?;
        let Some(entry) = entries
            .next()
            .filter(|entry| old.status[*entry] != EntryStatus::Deleted)
        else {
            return Ok(ControlFlow::Continue(()));
        };
        let lacks = |what: &str| {
            Error::corrupt(format!(
                "entry {entry} has no {what}, and may not inherit one"
            ))
        };
        let added_snapshot_id = || {
            old.snapshot_id(entry)
                .and_then(|id| id.try_into().ok())
                .ok_or_else(|| lacks("snapshot id"))
        };
        let status = if is_removed[entry] {
            EntryStatus::Deleted
        } else {
            EntryStatus::Existing
        };
        let snapshot_id = if is_removed[entry] {
            snapshot.snapshot_id
        } else {
            added_snapshot_id()?
        };
        let out = writer.record()?;
        int.write(out, &(status as i32))?;
        if version == 1 {
            long.write(out, &snapshot_id)?;
        } else {
            let sequence_number = old
                .sequence_number(entry)
                .ok_or_else(|| lacks("sequence number"))?;
            let inherits = old.status[entry] == EntryStatus::Added || listed.sequence_number == 0;
            optional_long.write(out, &Some(snapshot_id))?;
            optional_long.write(out, &Some(sequence_number))?;
            optional_long.write(
                out,
                &copied
                    .file_sequence_number
                    .or(inherits.then_some(listed.sequence_number)),
            )?;
            int.write(out, &(old.content[entry] as i32))?;
            if !is_removed[entry] {
                min_sequence_number = min_sequence_number.min(sequence_number);
            }
        }
        out.extend(copied.data_file_bytes);
        if version > 2 {
            optional_long.write(
                out,
                &first_row_ids[entry].filter(|_| old.content[entry] == FileContent::Data),
            )?;
        }
        out.extend(copied.entry_bytes);
        Ok(ControlFlow::Continue(()))
    })?;

    let file = writer.finish()?;
    let row = ManifestFile {
        manifest_path: new_path.to_owned(),
        sequence_number: snapshot.sequence_number,
        min_sequence_number,
        added_snapshot_id: Some(snapshot.snapshot_id),
        first_row_id: None,
        ..listed.clone()
    };
    // The counts come from reading it back, so a file that does not decode is never stored.
    let written = Manifest::read(&file, (&row).into(), &[])?;
    Ok((file, complete(&row, &written)))
}
