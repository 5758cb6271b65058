//! One manifest entry in full, with its column metrics.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crate::avro::{AvroContainer, AvroValue, FieldKey};
use crate::entry_fields::{DATA_FILE, PRUNING_MAPS};
use crate::metrics::ColumnMetrics;
use crate::reserved::DELETE_FILE_PATH;
use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct ManifestEntry {
    /// By field id.
    pub metrics: BTreeMap<i32, ColumnMetrics>,
    pub equality_ids: Vec<i32>,
    pub sort_order_id: Option<i64>,
    pub first_row_id: Option<i64>,
    pub referenced_data_file: Option<String>,
    pub content_offset: Option<u64>,
    pub content_size_in_bytes: Option<u64>,
    /// As stored, before inheritance.
    pub file_sequence_number: Option<i64>,
    pub key_metadata: Option<Vec<u8>>,
    pub split_offsets: Vec<i64>,
    /// The record as stored, with bytes as hex. Only [`Self::read`] fills it.
    pub raw: serde_json::Value,
}

impl ManifestEntry {
    pub fn read_all(file: &[u8]) -> Result<Vec<Self>> {
        let (container, mut entries) = (AvroContainer::open(file)?, Vec::new());
        container.for_each_record(|cursor| {
            entries.push(AvroValue::read_with(
                &container.schema,
                cursor,
                Self::from_record,
            )?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(entries)
    }

    /// Reads the entry at `index` of a manifest, counting from 0.
    pub fn read(file: &[u8], index: usize) -> Result<Self> {
        let container = AvroContainer::open(file)?;
        let (mut seen, mut found) = (0, None);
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
        found.ok_or_else(|| Error::Truncated(format!("it ends after {seen} entries")))
    }

    /// The one data file that a position delete file or a vector names, if that is known.
    pub(crate) fn sole_data_file(&self) -> Option<String> {
        let by_bounds = || {
            let paths = self
                .metrics
                .get(&DELETE_FILE_PATH)
                .filter(|paths| paths.lower_bound == paths.upper_bound)?;
            String::from_utf8(paths.lower_bound.clone()?).ok()
        };
        self.referenced_data_file
            .clone()
            .filter(|path| !path.is_empty())
            .or_else(by_bounds)
    }

    pub(crate) fn from_record(record: &AvroValue) -> Self {
        let file = record.get(DATA_FILE);
        let mut metrics = BTreeMap::<i32, ColumnMetrics>::new();
        let mut read = |(map, key_id): (FieldKey, i32), set: fn(&mut ColumnMetrics, &AvroValue)| {
            for pair in file.get(map).items() {
                if let Some(id) = to_field_id(pair.get(FieldKey(key_id, "key"))) {
                    set(
                        metrics.entry(id).or_default(),
                        pair.get(FieldKey(key_id + 1, "value")),
                    );
                }
            }
        };
        let [values, nulls, nans, lower, upper] = PRUNING_MAPS;
        read((FieldKey(108, "column_sizes"), 117), |column, value| {
            column.column_size = value.count()
        });
        read(values, |column, value| column.value_count = value.count());
        read(nulls, |column, value| {
            column.null_value_count = value.count()
        });
        read(nans, |column, value| column.nan_value_count = value.count());
        read(lower, |column, value| {
            column.lower_bound = value.bytes().map(<[u8]>::to_vec)
        });
        read(upper, |column, value| {
            column.upper_bound = value.bytes().map(<[u8]>::to_vec)
        });
        Self {
            metrics,
            equality_ids: file
                .get(FieldKey(135, "equality_ids"))
                .items()
                .iter()
                .filter_map(to_field_id)
                .collect(),
            sort_order_id: file.get(FieldKey(140, "sort_order_id")).long(),
            first_row_id: file.get(FieldKey(142, "first_row_id")).long(),
            referenced_data_file: file.get(FieldKey(143, "referenced_data_file")).text(),
            content_offset: file.get(FieldKey(144, "content_offset")).count(),
            content_size_in_bytes: file.get(FieldKey(145, "content_size_in_bytes")).count(),
            file_sequence_number: record.get(FieldKey(4, "file_sequence_number")).long(),
            key_metadata: file
                .get(FieldKey(131, "key_metadata"))
                .bytes()
                .map(<[u8]>::to_vec),
            split_offsets: file
                .get(FieldKey(132, "split_offsets"))
                .items()
                .iter()
                .filter_map(AvroValue::long)
                .collect(),
            raw: serde_json::Value::Null,
        }
    }
}

fn to_field_id(value: &AvroValue) -> Option<i32> {
    value.long()?.try_into().ok()
}
