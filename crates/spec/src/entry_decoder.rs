//! Decodes the fields of an entry that a manifest's columns need, and skips the others.

use crate::avro::{AvroField, AvroType, AvroValue, Cursor, FieldKey};
use crate::column_totals::TotalsByColumn;
use crate::datum::Datum;
use crate::entry_fields::{self, DATA_FILE, PRUNING_MAPS};
use crate::entry_metrics::Metric;
use crate::metrics::{ColumnMetrics, MetricsColumn, read_map};
use crate::{Error, Result};

/// Where the value of a field goes.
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
    /// A map of column metrics, by its index in [`PRUNING_MAPS`].
    Metrics(usize),
    /// A map of column metrics, of which every column's is wanted.
    AllMetrics(Metric),
}

/// Which of an entry's column metrics are decoded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WantedMetrics {
    None,
    /// Those that pruning needs, of a few columns.
    ForPruning,
    /// Those that are added up, of many columns.
    ForTotals,
}

const SLOTS: [(FieldKey, Slot); 12] = [
    (entry_fields::STATUS, Slot::Status),
    (entry_fields::SNAPSHOT_ID, Slot::SnapshotId),
    (entry_fields::SEQUENCE_NUMBER, Slot::SequenceNumber),
    (entry_fields::DATA_FILE, Slot::DataFile),
    (entry_fields::CONTENT, Slot::Content),
    (entry_fields::FILE_PATH, Slot::FilePath),
    (entry_fields::FILE_FORMAT, Slot::FileFormat),
    (entry_fields::PARTITION, Slot::Partition),
    (entry_fields::RECORD_COUNT, Slot::RecordCount),
    (entry_fields::FILE_SIZE_IN_BYTES, Slot::FileSize),
    (entry_fields::FIRST_ROW_ID, Slot::FirstRowId),
    (entry_fields::KEY_METADATA, Slot::KeyMetadata),
];

/// What to do with one field of each entry. With no slot, it is skipped.
pub(crate) struct DecodeStep<'a> {
    avro_type: &'a AvroType,
    slot: Option<Slot>,
    /// The steps for the fields of `data_file`. Any other field has none.
    inner: Vec<DecodeStep<'a>>,
}

/// Decides once, for a whole manifest, what to do with each of `fields`.
pub(crate) fn plan_steps(fields: &[AvroField], wanted: WantedMetrics) -> Vec<DecodeStep<'_>> {
    let steps = fields.iter().map(|field| {
        let inner = if field.matches(DATA_FILE) {
            plan_steps(field.avro_type.fields(), wanted)
        } else {
            Vec::new()
        };
        DecodeStep {
            avro_type: &field.avro_type,
            slot: find_slot(field, wanted),
            inner,
        }
    });
    steps.collect()
}

fn find_slot(field: &AvroField, wanted: WantedMetrics) -> Option<Slot> {
    if let Some((_, slot)) = SLOTS.iter().find(|(key, _)| field.matches(*key)) {
        return Some(*slot);
    }
    match wanted {
        WantedMetrics::None => None,
        WantedMetrics::ForPruning => PRUNING_MAPS
            .iter()
            .position(|map| field.matches(map.field))
            .map(Slot::Metrics),
        WantedMetrics::ForTotals => Metric::of_field(field).map(Slot::AllMetrics),
    }
}

/// One entry's values as they are stored, before they are checked or inherited. `None` stands for
/// null, and for a field that the file lacks.
#[derive(Default)]
pub(crate) struct DecodedEntry<'a> {
    pub(crate) status: Option<i64>,
    pub(crate) snapshot_id: Option<i64>,
    pub(crate) sequence_number: Option<i64>,
    pub(crate) content: Option<i64>,
    pub(crate) file_path: Option<&'a [u8]>,
    pub(crate) file_format: Option<&'a [u8]>,
    /// The partition tuple, still encoded, so that one seen before costs a single lookup.
    pub(crate) partition: &'a [u8],
    pub(crate) record_count: Option<i64>,
    pub(crate) file_size: Option<i64>,
    pub(crate) first_row_id: Option<i64>,
    pub(crate) key_metadata: Option<&'a [u8]>,
    /// The metrics of each column that is added up.
    pub(crate) all_metrics: Vec<ColumnMetrics<&'a [u8]>>,
}

/// Reads one record by `steps`: its values into `decoded`, and its metrics into the last row of
/// each of `metrics`. `totals` says which columns `decoded` has the metrics of.
pub(crate) fn decode_fields<'a>(
    steps: &[DecodeStep],
    cursor: &mut Cursor<'a>,
    decoded: &mut DecodedEntry<'a>,
    metrics: &mut [MetricsColumn],
    totals: &TotalsByColumn,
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
            Some(Slot::AllMetrics(metric)) => {
                metric.read_map(avro_type, cursor, totals, &mut decoded.all_metrics)?;
            }
            Some(Slot::Partition) => {
                let start = cursor.rest;
                avro_type.skip(cursor)?;
                decoded.partition = &start[..start.len() - cursor.rest.len()];
            }
            Some(Slot::DataFile) => match avro_type.resolve(cursor)? {
                AvroType::Record(_) => decode_fields(inner, cursor, decoded, metrics, totals)?,
                _ => return Err(Error::corrupt("an entry has no data_file")),
            },
        }
    }
    Ok(())
}

/// Decodes a partition tuple. A manifest with no `partition` field has only empty tuples.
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
