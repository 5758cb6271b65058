//! A new manifest.

use serde_json::{Value as Json, json};

use super::complete;
use super::values::{avro_type, bound_bytes, encode};
use crate::avro::{ContainerWriter, Encoder, Key, optional, required};
use crate::datum::Datum;
use crate::manifest::{Content, DATA_FILE, FileFormat, Manifest};
use crate::manifest_entry::ManifestEntry;
use crate::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use crate::metadata::TableMetadata;
use crate::metrics::{ColumnMetrics, MAPS};
use crate::partition::{PartitionField, PartitionSpec, Transform};
use crate::schema::{PrimitiveType, Type};
use crate::{Error, Result};

/// Version 1 requires the field, and nothing reads it.
const BLOCK_SIZE: i64 = 64 << 20;

/// A data or delete file.
#[derive(Debug, Clone)]
pub struct ContentFile {
    pub content: Content,
    pub file_path: String,
    pub file_format: FileFormat,
    pub spec_id: i32,
    /// One for each field of the spec.
    pub partition: Vec<Option<Datum>>,
    pub record_count: Option<u64>,
    pub file_size_in_bytes: u64,
    pub details: ManifestEntry,
}

/// With no sequence number, an added file inherits its commit's.
#[derive(Debug, Clone, Copy)]
pub enum Provenance {
    Added { snapshot_id: i64, sequence_number: Option<i64> },
    Existing { snapshot_id: i64, sequence_number: i64 },
}

/// An entry, ready for any manifest of its writer.
pub struct Encoded {
    pub partition: Vec<Option<Datum>>,
    sequence_number: Option<i64>,
    record: Vec<u8>,
}

pub struct ManifestWriter<'a> {
    format_version: u32,
    spec: &'a PartitionSpec,
    content: ManifestContent,
    partition_types: Vec<PrimitiveType>,
    header: Vec<(String, Vec<u8>)>,
}

/// By the latest type of its source, which may have been dropped.
pub(super) fn partition_type(metadata: &TableMetadata, field: &PartitionField) -> Option<PrimitiveType> {
    let mut schemas = metadata.schema(metadata.current_schema_id).into_iter().chain(metadata.schemas.iter().rev());
    let source = schemas.find_map(|schema| {
        schema
            .flatten()
            .into_iter()
            .find(|one| field.term.source_ids == [one.field.id])
            .map(|one| &one.field.field_type)
    });
    match (&field.term.transform, source) {
        (Transform::Unknown(_), _) => None,
        (Transform::Bucket(_) | Transform::Year | Transform::Month | Transform::Hour, _) => Some(PrimitiveType::Int),
        (Transform::Day, _) => Some(PrimitiveType::Date),
        (_, Some(Type::Primitive(source))) => Some(source.clone()),
        (transform, _) => (*transform == Transform::Void).then_some(PrimitiveType::Int),
    }
}

/// As Java escapes a name that Avro forbids.
fn avro_name(name: &str) -> String {
    let escaped = name.chars().enumerate().map(|(place, one)| match one {
        '0'..='9' if place == 0 => format!("_{one}"),
        _ if one.is_ascii_alphanumeric() || one == '_' => one.to_string(),
        _ => format!("_x{:X}", u32::from(one)),
    });
    escaped.collect()
}

fn map_field((key, key_id): (Key, i32), value: &str) -> Json {
    let fields = [required(Key(key_id, "key"), "int"), required(Key(key_id + 1, "value"), value)];
    let pair = json!({ "type": "record", "name": format!("k{key_id}_v{}", key_id + 1), "fields": fields });
    optional(key, json!({ "type": "array", "logicalType": "map", "items": pair }))
}

impl<'a> ManifestWriter<'a> {
    /// `header` has the table's `schema` and the spec's `partition-spec`, as JSON.
    pub fn new(
        metadata: &TableMetadata,
        spec: &'a PartitionSpec,
        content: ManifestContent,
        header: [(&str, String); 2],
    ) -> Result<Self> {
        let types = spec.fields.iter().map(|field| {
            partition_type(metadata, field).filter(|known| avro_type(known, "").is_some()).ok_or_else(|| {
                Error::Unsupported(format!("the partition field {} is of a kind that is not written here", field.name))
            })
        });
        let format_version = metadata.format_version;
        let own = [
            ("schema-id", metadata.current_schema_id.to_string()),
            ("partition-spec-id", spec.spec_id.to_string()),
            ("format-version", format_version.to_string()),
        ];
        let kind = if content == ManifestContent::Data { "data" } else { "deletes" };
        let header = header.into_iter().chain(own).chain((format_version > 1).then(|| ("content", kind.to_owned())));
        let header = header.map(|(key, value)| (key.to_owned(), value.into())).collect();
        Ok(Self { format_version, spec, content, partition_types: types.collect::<Result<_>>()?, header })
    }

    fn schema(&self) -> Json {
        let since = |version: u32, field: Json| (self.format_version >= version).then_some(field);
        let list =
            |key: Key, kind: &str| optional(key, json!({ "type": "array", "items": kind, "element-id": key.0 + 1 }));
        let partition = self.spec.fields.iter().zip(&self.partition_types).map(|(field, primitive)| {
            let mut json =
                optional(Key(field.field_id, ""), avro_type(primitive, &format!("fixed_{}", field.field_id)));
            json["name"] = avro_name(&field.name).into();
            if json["name"] != field.name {
                json["iceberg-field-name"] = field.name.clone().into();
            }
            json
        });
        let partition = json!({ "type": "record", "name": "r102", "fields": Vec::from_iter(partition) });
        let [values, nulls, nans, lower, upper] = MAPS;
        let file = [
            since(2, required(Key(134, "content"), "int")),
            Some(required(Key(100, "file_path"), "string")),
            Some(required(Key(101, "file_format"), "string")),
            Some(required(Key(102, "partition"), partition)),
            Some(required(Key(103, "record_count"), "long")),
            Some(required(Key(104, "file_size_in_bytes"), "long")),
            (self.format_version == 1).then(|| required(Key(105, "block_size_in_bytes"), "long")),
            Some(map_field((Key(108, "column_sizes"), 117), "long")),
            Some(map_field(values, "long")),
            Some(map_field(nulls, "long")),
            Some(map_field(nans, "long")),
            Some(map_field(lower, "bytes")),
            Some(map_field(upper, "bytes")),
            Some(optional(Key(131, "key_metadata"), "bytes")),
            Some(list(Key(132, "split_offsets"), "long")),
            since(2, list(Key(135, "equality_ids"), "int")),
            Some(optional(Key(140, "sort_order_id"), "int")),
            since(3, optional(Key(142, "first_row_id"), "long")),
            since(2, optional(Key(143, "referenced_data_file"), "string")),
            since(3, optional(Key(144, "content_offset"), "long")),
            since(3, optional(Key(145, "content_size_in_bytes"), "long")),
        ];
        let file = json!({ "type": "record", "name": "r2", "fields": Vec::from_iter(file.into_iter().flatten()) });
        let snapshot_id = Key(1, "snapshot_id");
        let entry = [
            Some(required(Key(0, "status"), "int")),
            since(2, optional(snapshot_id, "long")).or(Some(required(snapshot_id, "long"))),
            since(2, optional(Key(3, "sequence_number"), "long")),
            since(2, optional(Key(4, "file_sequence_number"), "long")),
            Some(required(DATA_FILE, file)),
        ];
        json!({ "type": "record", "name": "manifest_entry", "fields": Vec::from_iter(entry.into_iter().flatten()) })
    }

    pub fn encode(&self, file: &ContentFile, provenance: Provenance) -> Result<Encoded> {
        let (status, snapshot_id, sequence_number) = match provenance {
            Provenance::Added { snapshot_id, sequence_number } => (1, snapshot_id, sequence_number),
            Provenance::Existing { snapshot_id, sequence_number } => (0, snapshot_id, Some(sequence_number)),
        };
        let unfit = |what: &str| Error::Unsupported(format!("the {what} of {} cannot be recorded", file.file_path));
        let mut out = Encoder::default();
        out.long(status);
        if self.format_version == 1 {
            out.long(snapshot_id);
        } else {
            [Some(snapshot_id), sequence_number, file.details.file_sequence_number]
                .into_iter()
                .for_each(|number| out.optional(number, Encoder::long));
            out.long(file.content as i64);
        }
        out.bytes(file.file_path.as_bytes());
        out.bytes(
            ["PARQUET", "ORC", "AVRO", "PUFFIN"]
                .get(file.file_format as usize)
                .ok_or_else(|| unfit("format"))?
                .as_bytes(),
        );
        if file.partition.len() != self.partition_types.len() {
            return Err(unfit("partition"));
        }
        for (value, primitive) in file.partition.iter().zip(&self.partition_types) {
            out.long(value.is_some().into());
            value.iter().try_for_each(|value| encode(&mut out, primitive, value)).ok_or_else(|| unfit("partition"))?;
        }
        out.long(file.record_count.map_or(-1, |count| count as i64));
        out.long(file.file_size_in_bytes as i64);
        if self.format_version == 1 {
            out.long(BLOCK_SIZE);
        }
        self.encode_details(&file.details, &mut out);
        Ok(Encoded { partition: file.partition.clone(), sequence_number, record: out.0 })
    }

    fn encode_details(&self, details: &ManifestEntry, out: &mut Encoder) {
        fn list<T>(out: &mut Encoder, items: &[T], write: impl Fn(&mut Encoder, &T)) {
            out.optional((!items.is_empty()).then_some(items), |out, items| out.items(items, write));
        }
        let counts: [fn(&ColumnMetrics) -> Option<u64>; 4] =
            [|one| one.column_size, |one| one.value_count, |one| one.null_value_count, |one| one.nan_value_count];
        for count in counts {
            let pairs = Vec::from_iter(
                details.metrics.iter().filter_map(|(id, one)| Some([i64::from(*id), count(one)? as i64])),
            );
            list(out, &pairs, |out, pair| pair.iter().for_each(|number| out.long(*number)));
        }
        for end in 0..2 {
            let bounds = details.metrics.iter().map(|(id, one)| (*id, [&one.lower_bound, &one.upper_bound][end]));
            let pairs = Vec::from_iter(bounds.filter_map(|(id, bound)| Some((id, bound.as_ref()?))));
            list(out, &pairs, |out, (id, bytes)| {
                out.long((*id).into());
                out.bytes(bytes);
            });
        }
        out.optional(details.key_metadata.as_deref(), Encoder::bytes);
        list(out, &details.split_offsets, |out, offset| out.long(*offset));
        if self.format_version > 1 {
            list(out, &details.equality_ids, |out, id| out.long((*id).into()));
        }
        out.optional(details.sort_order_id, Encoder::long);
        if self.format_version > 2 {
            out.optional(details.first_row_id, Encoder::long);
        }
        if self.format_version > 1 {
            out.optional(details.referenced_data_file.as_deref().map(str::as_bytes), Encoder::bytes);
        }
        if self.format_version > 2 {
            [details.content_offset, details.content_size_in_bytes]
                .into_iter()
                .for_each(|number| out.optional(number.map(|number| number as i64), Encoder::long));
        }
    }

    /// Gives the file and its row for the list, which still needs [`ManifestFile::added_by`]. `sync` is random.
    /// The entries must all have the same [signs](super::UuidSigns).
    pub fn write(&self, entries: &[Encoded], path: &str, sync: [u8; 16]) -> Result<(Vec<u8>, ManifestFile)> {
        let mut writer = ContainerWriter::new(&self.schema(), self.header.clone(), sync);
        for entry in entries {
            writer.record()?.0.extend(&entry.record);
        }
        let summary = |(place, primitive): (usize, &PrimitiveType)| {
            let values = || entries.iter().filter_map(move |entry| entry.partition[place].as_ref());
            let ordinary = || values().filter(|value| !value.is_nan());
            FieldSummary {
                contains_null: Some(values().count() < entries.len()),
                contains_nan: Some(values().any(Datum::is_nan)),
                lower_bound: ordinary().min().and_then(|value| bound_bytes(primitive, value)),
                upper_bound: ordinary().max().and_then(|value| bound_bytes(primitive, value)),
            }
        };
        let row = ManifestFile {
            manifest_path: path.to_owned(),
            partition_spec_id: Some(self.spec.spec_id),
            content: self.content,
            min_sequence_number: entries.iter().filter_map(|entry| entry.sequence_number).min().unwrap_or(i64::MAX),
            partitions: self.partition_types.iter().enumerate().map(summary).collect(),
            ..ManifestFile::default()
        };
        let file = writer.finish()?;
        // The counts come from reading it back, so a file that does not decode is never stored.
        let written = Manifest::read(&file, (&row).into(), &[])?;
        Ok((file, complete(&row, &written)))
    }
}

impl ManifestFile {
    #[must_use]
    pub fn added_by(self, snapshot: &super::NewSnapshot) -> Self {
        Self {
            added_snapshot_id: Some(snapshot.snapshot_id),
            sequence_number: snapshot.sequence_number,
            min_sequence_number: self.min_sequence_number.min(snapshot.sequence_number),
            ..self
        }
    }
}
