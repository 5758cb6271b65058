//! One manifest entry in full, with its column metrics.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::avro::{AvroContainer, AvroValue};
use crate::entry_fields::{self, MetricsMap};
use crate::metrics::ColumnMetrics;
use crate::reserved::DELETE_FILE_PATH;
use crate::{Error, Result};

/// The fields of an entry that are too rarely needed, or too large, for a manifest's columns.
#[derive(Debug, Clone, Default)]
pub struct ManifestEntry {
    /// The metrics of each column that has any, by field id.
    pub metrics: BTreeMap<i32, ColumnMetrics>,
    /// The field ids of the columns that an equality delete compares.
    pub equality_ids: Vec<i32>,
    /// The sort order that the file's rows are in, if the writer recorded one.
    pub sort_order_id: Option<i64>,
    /// The row id of the file's first row, as stored, before inheritance.
    pub first_row_id: Option<i64>,
    /// The path of the only data file that a position delete file or a vector is for.
    pub referenced_data_file: Option<String>,
    /// Where a deletion vector's blob starts in its Puffin file.
    pub content_offset: Option<u64>,
    /// The length of a deletion vector's blob.
    pub content_size_in_bytes: Option<u64>,
    /// The sequence number of the commit that added the file, as stored, before inheritance.
    pub file_sequence_number: Option<i64>,
    /// What a reader needs to find the key of an encrypted file.
    pub key_metadata: Option<Vec<u8>>,
    /// The byte offsets at which the file can be split, such as those of Parquet's row groups.
    pub split_offsets: Vec<i64>,
    /// The record as stored, with bytes as hex. Only [`Self::read`] fills it.
    pub raw: serde_json::Value,
}

impl ManifestEntry {
    /// Reads every entry of a manifest, in file order.
    pub fn read_all(file: &[u8]) -> Result<Vec<Self>> {
        Self::read_where(file, &|_| true)
    }

    /// Does as [`Self::read_all`], but leaves empty each entry whose index is not wanted.
    pub fn read_where(file: &[u8], is_wanted: &dyn Fn(usize) -> bool) -> Result<Vec<Self>> {
        let container = AvroContainer::open(file)?;
        let mut entries = Vec::new();
        container.for_each_record(|cursor| {
            let entry = if is_wanted(entries.len()) {
                AvroValue::read_with(&container.schema, cursor, Self::from_record)?
            } else {
                container.schema.skip(cursor)?;
                Self::default()
            };
            entries.push(entry);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(entries)
    }

    /// Reads the entry at `index` of a manifest, counting from 0.
    pub fn read(file: &[u8], index: usize) -> Result<Self> {
        let container = AvroContainer::open(file)?;
        let mut seen = 0;
        let mut found = None;
        container.for_each_record(|cursor| {
            if seen == index {
                let with_raw = |record: &AvroValue| Self {
                    raw: record.to_json(),
                    ..Self::from_record(record)
                };
                found = Some(AvroValue::read_with(&container.schema, cursor, with_raw)?);
                return Ok(ControlFlow::Break(()));
            }
            seen += 1;
            container.schema.skip(cursor)?;
            Ok(ControlFlow::Continue(()))
        })?;
        found.ok_or_else(|| Error::Truncated(format!("the manifest ends after {seen} entries")))
    }

    /// Returns the one data file that a position delete file or a vector names, if that is known.
    pub(crate) fn sole_data_file(&self) -> Option<String> {
        if let Some(path) = &self.referenced_data_file
            && !path.is_empty()
        {
            return Some(path.clone());
        }
        let paths = self.metrics.get(&DELETE_FILE_PATH)?;
        if paths.lower_bound != paths.upper_bound {
            return None;
        }
        String::from_utf8(paths.lower_bound.clone()?).ok()
    }

    /// Takes the fields from a `manifest_entry` record. One of the wrong type counts as missing.
    pub(crate) fn from_record(record: &AvroValue) -> Self {
        let file = record.get(entry_fields::DATA_FILE);
        let equality_ids = file.get(entry_fields::EQUALITY_IDS).items();
        let key_metadata = file.get(entry_fields::KEY_METADATA).bytes();
        let split_offsets = file.get(entry_fields::SPLIT_OFFSETS).items();
        Self {
            metrics: metrics_by_column(file),
            equality_ids: equality_ids.iter().filter_map(to_field_id).collect(),
            sort_order_id: file.get(entry_fields::SORT_ORDER_ID).long(),
            first_row_id: file.get(entry_fields::FIRST_ROW_ID).long(),
            referenced_data_file: file.get(entry_fields::REFERENCED_DATA_FILE).text(),
            content_offset: file.get(entry_fields::CONTENT_OFFSET).count(),
            content_size_in_bytes: file.get(entry_fields::CONTENT_SIZE_IN_BYTES).count(),
            file_sequence_number: record.get(entry_fields::FILE_SEQUENCE_NUMBER).long(),
            key_metadata: key_metadata.map(<[u8]>::to_vec),
            split_offsets: split_offsets.iter().filter_map(AvroValue::long).collect(),
            raw: serde_json::Value::Null,
        }
    }
}

fn to_field_id(value: &AvroValue) -> Option<i32> {
    value.long()?.try_into().ok()
}

/// Gathers the six maps of a `data_file` record by field id.
fn metrics_by_column(file: &AvroValue) -> BTreeMap<i32, ColumnMetrics> {
    let mut metrics = BTreeMap::<i32, ColumnMetrics>::new();
    let mut read = |map: MetricsMap, set: fn(&mut ColumnMetrics, &AvroValue)| {
        for pair in file.get(map.field).items() {
            if let Some(id) = to_field_id(pair.get(map.key())) {
                set(metrics.entry(id).or_default(), pair.get(map.value()));
            }
        }
    };
    read(entry_fields::COLUMN_SIZES, |column, value| {
        column.column_size = value.count();
    });
    read(entry_fields::VALUE_COUNTS, |column, value| {
        column.value_count = value.count();
    });
    read(entry_fields::NULL_VALUE_COUNTS, |column, value| {
        column.null_value_count = value.count();
    });
    read(entry_fields::NAN_VALUE_COUNTS, |column, value| {
        column.nan_value_count = value.count();
    });
    read(entry_fields::LOWER_BOUNDS, |column, value| {
        column.lower_bound = value.bytes().map(<[u8]>::to_vec);
    });
    read(entry_fields::UPPER_BOUNDS, |column, value| {
        column.upper_bound = value.bytes().map(<[u8]>::to_vec);
    });
    metrics
}
