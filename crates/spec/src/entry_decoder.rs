//! Decodes the fields of an entry that a manifest's columns need, and skips the others.

use crate::avro::{AvroField, AvroType, AvroValue, Cursor, FieldKey};
use crate::datum::Datum;
use crate::entry_fields::{DATA_FILE, PARTITION, PRUNING_MAPS};
use crate::metrics::{MetricsColumn, read_map};
use crate::{Error, Result};

#[derive(Clone, Copy)]
enum Slot {
    Status,
    SnapshotId,
    SequenceNumber,
    DataFile,
    Content,
    FilePath,
    FileFormat,
    Partition,
    RecordCount,
    FileSize,
    FirstRowId,
    KeyMetadata,
    /// An index into `PRUNING_MAPS`.
    Metrics(usize),
}

const SLOTS: [(FieldKey, Slot); 12] = [
    (FieldKey(0, "status"), Slot::Status),
    (FieldKey(1, "snapshot_id"), Slot::SnapshotId),
    (FieldKey(3, "sequence_number"), Slot::SequenceNumber),
    (DATA_FILE, Slot::DataFile),
    (FieldKey(134, "content"), Slot::Content),
    (FieldKey(100, "file_path"), Slot::FilePath),
    (FieldKey(101, "file_format"), Slot::FileFormat),
    (PARTITION, Slot::Partition),
    (FieldKey(103, "record_count"), Slot::RecordCount),
    (FieldKey(104, "file_size_in_bytes"), Slot::FileSize),
    (FieldKey(142, "first_row_id"), Slot::FirstRowId),
    (FieldKey(131, "key_metadata"), Slot::KeyMetadata),
];

/// What to do with one field of each entry. With no slot, it is skipped.
pub(crate) struct DecodeStep<'a> {
    avro_type: &'a AvroType,
    slot: Option<Slot>,
    inner: Vec<DecodeStep<'a>>,
}

pub(crate) fn plan_steps(fields: &[AvroField], reads_metrics: bool) -> Vec<DecodeStep<'_>> {
    let steps = fields.iter().map(|field| {
        let slot = SLOTS
            .iter()
            .find(|(key, _)| field.matches(*key))
            .map(|(_, slot)| *slot);
        let slot = slot.or(PRUNING_MAPS
            .iter()
            .position(|(key, _)| reads_metrics && field.matches(*key))
            .map(Slot::Metrics));
        let inner = if field.matches(DATA_FILE) {
            plan_steps(field.avro_type.fields(), reads_metrics)
        } else {
            Vec::new()
        };
        DecodeStep {
            avro_type: &field.avro_type,
            slot,
            inner,
        }
    });
    steps.collect()
}

#[derive(Default)]
pub(crate) struct DecodedEntry<'a> {
    pub(crate) status: Option<i64>,
    pub(crate) snapshot_id: Option<i64>,
    pub(crate) sequence_number: Option<i64>,
    pub(crate) content: Option<i64>,
    pub(crate) file_path: Option<&'a [u8]>,
    pub(crate) file_format: Option<&'a [u8]>,
    /// Still encoded, so that a tuple seen before costs one lookup.
    pub(crate) partition: &'a [u8],
    pub(crate) record_count: Option<i64>,
    pub(crate) file_size: Option<i64>,
    pub(crate) first_row_id: Option<i64>,
    pub(crate) key_metadata: Option<&'a [u8]>,
}

pub(crate) fn decode_fields<'a>(
    steps: &[DecodeStep],
    cursor: &mut Cursor<'a>,
    decoded: &mut DecodedEntry<'a>,
    metrics: &mut [MetricsColumn],
) -> Result<()> {
    for DecodeStep {
        avro_type,
        slot,
        inner,
    } in steps
    {
        match slot {
            None => avro_type.skip(cursor)?,
            Some(Slot::Status) => decoded.status = avro_type.long(cursor)?,
            Some(Slot::SnapshotId) => decoded.snapshot_id = avro_type.long(cursor)?,
            Some(Slot::SequenceNumber) => decoded.sequence_number = avro_type.long(cursor)?,
            Some(Slot::Content) => decoded.content = avro_type.long(cursor)?,
            Some(Slot::FilePath) => decoded.file_path = avro_type.text(cursor)?,
            Some(Slot::FileFormat) => decoded.file_format = avro_type.text(cursor)?,
            Some(Slot::RecordCount) => decoded.record_count = avro_type.long(cursor)?,
            Some(Slot::FileSize) => decoded.file_size = avro_type.long(cursor)?,
            Some(Slot::FirstRowId) => decoded.first_row_id = avro_type.long(cursor)?,
            Some(Slot::KeyMetadata) => decoded.key_metadata = avro_type.text(cursor)?,
            Some(Slot::Metrics(map)) => read_map(*map, avro_type, cursor, metrics)?,
            Some(Slot::Partition) => {
                let start = cursor.rest;
                avro_type.skip(cursor)?;
                decoded.partition = &start[..start.len() - cursor.rest.len()];
            }
            Some(Slot::DataFile) => match avro_type.resolve(cursor)? {
                AvroType::Record(_) => decode_fields(inner, cursor, decoded, metrics)?,
                _ => return Err(Error::corrupt("an entry has no data_file")),
            },
        }
    }
    Ok(())
}

pub(crate) fn decode_partition_tuple(
    avro_type: Option<&AvroType>,
    encoded: &[u8],
) -> Result<Vec<Option<Datum>>> {
    let Some(avro_type) = avro_type else {
        return Ok(Vec::new());
    };
    let record = AvroValue::read(avro_type, &mut Cursor { rest: encoded })?;
    let values = record.fields().iter().map(|(field, value)| match value {
        AvroValue::Null => Ok(None),
        AvroValue::Boolean(value) => Ok(Some(Datum::Boolean(*value))),
        AvroValue::Long(value) => Ok(Some(Datum::Long(*value))),
        AvroValue::Double(value) => Ok(Some(Datum::double(*value))),
        AvroValue::Bytes(bytes) | AvroValue::String(bytes) => {
            Ok(Some(Datum::Bytes(bytes.to_vec())))
        }
        _ => Err(Error::corrupt(format!(
            "the partition field {} is not a primitive",
            field.name
        ))),
    });
    values.collect()
}
