//! Column metrics: of one entry, and of one column over a whole manifest.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::avro::{AvroField, AvroType, AvroValue, Cursor, Decoded, Malformed};
use crate::entry_fields::PRUNING_MAPS;

/// How many of [`PRUNING_MAPS`] hold counts. The rest hold bounds.
const COUNT_MAPS: usize = 3;

/// What an entry records about one column. `None` is unknown, never zero.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnMetrics<Bound = Vec<u8>> {
    /// The bytes that the column takes in the file.
    pub column_size: Option<u64>,
    /// The number of values, nulls and NaNs included.
    pub value_count: Option<u64>,
    /// The number of values that are null.
    pub null_value_count: Option<u64>,
    /// The number of values that are NaN.
    pub nan_value_count: Option<u64>,
    /// A lower bound on the values other than null and NaN, in the single-value serialisation.
    pub lower_bound: Option<Bound>,
    /// An upper bound on the values other than null and NaN, in the single-value serialisation.
    pub upper_bound: Option<Bound>,
}

/// One column's metrics, less its sizes, for each entry of a manifest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricsColumn {
    /// The id of the table column that the metrics are of.
    pub field_id: i32,
    /// Each entry's counts of values, nulls and NaNs, which are negative where unknown.
    counts: Vec<[i64; COUNT_MAPS]>,
    /// Where each entry's lower and upper bounds lie in `bytes`.
    bounds: Vec<[Option<Range<u32>>; 2]>,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl MetricsColumn {
    /// Starts the metrics of a table column, with no entries yet.
    pub(crate) fn new(field_id: i32) -> Self {
        Self {
            field_id,
            ..Self::default()
        }
    }

    /// Returns the metrics of the entry at this index. Its column size is always unknown.
    pub fn get(&self, entry: usize) -> ColumnMetrics<&[u8]> {
        let [value_count, null_value_count, nan_value_count] =
            self.counts[entry].map(|count| count.try_into().ok());
        let [lower_bound, upper_bound] = self.bounds[entry].each_ref().map(|span| {
            let span = span.as_ref()?;
            self.bytes.get(span.start as usize..span.end as usize)
        });
        ColumnMetrics {
            column_size: None,
            value_count,
            null_value_count,
            nan_value_count,
            lower_bound,
            upper_bound,
        }
    }

    /// Returns roughly how many bytes of memory the metrics take.
    pub(crate) fn memory_size(&self) -> usize {
        const BYTES_PER_ENTRY: usize = 48;
        self.bytes.len() + self.counts.len() * BYTES_PER_ENTRY
    }

    /// Adds an entry of which nothing is known yet.
    pub(crate) fn push(&mut self) {
        self.counts.push([-1; COUNT_MAPS]);
        self.bounds.push([None, None]);
    }

    /// Stores the last entry's value from `PRUNING_MAPS[map_index]`.
    fn set(&mut self, map_index: usize, value: &AvroValue) {
        if map_index < COUNT_MAPS {
            if let Some(counts) = self.counts.last_mut() {
                counts[map_index] = value.long().unwrap_or(-1);
            }
        } else if let Some(bounds) = self.bounds.last_mut()
            && let Some(bytes) = value.bytes()
        {
            let start = u32::try_from(self.bytes.len()).ok();
            self.bytes.extend(bytes);
            let end = u32::try_from(self.bytes.len()).ok();
            bounds[map_index - COUNT_MAPS] = start.zip(end).map(|(start, end)| start..end);
        }
    }
}

/// Reads one entry's `PRUNING_MAPS[map_index]` into the last row of the columns that it has a value
/// for.
pub(crate) fn read_map(
    map_index: usize,
    avro_type: &AvroType,
    cursor: &mut Cursor,
    columns: &mut [MetricsColumn],
) -> Decoded<()> {
    let pair = match avro_type.resolve(cursor)? {
        AvroType::Array(pair) => pair,
        other => return other.skip(cursor),
    };

    // The two shapes that the spec gives are read without a call for each column.
    if let AvroType::Record(fields) = &**pair
        && let [key, value] = &fields[..]
        && matches!(key.avro_type, AvroType::Long)
        && is_key(key, map_index)
    {
        match value.avro_type {
            AvroType::Long => {
                return read_spec_pairs(map_index, cursor, columns, |cursor| {
                    cursor.long().map(AvroValue::Long)
                });
            }
            AvroType::Bytes => {
                return read_spec_pairs(map_index, cursor, columns, |cursor| {
                    cursor.bytes().map(AvroValue::Bytes)
                });
            }
            _ => {}
        }
    }
    read_other_pairs(map_index, pair, cursor, columns)
}

fn is_key(field: &AvroField, map_index: usize) -> bool {
    field.matches(PRUNING_MAPS[map_index].key())
}

/// Reads pairs of a field id and then a value, neither of which can be null.
fn read_spec_pairs<'a>(
    map_index: usize,
    cursor: &mut Cursor<'a>,
    columns: &mut [MetricsColumn],
    read_value: impl Fn(&mut Cursor<'a>) -> Decoded<AvroValue<'a>>,
) -> Decoded<()> {
    cursor.items(|cursor| {
        let field_id = cursor.long()?;
        let value = read_value(cursor)?;
        for column in columns.iter_mut() {
            if i64::from(column.field_id) == field_id {
                column.set(map_index, &value);
            }
        }
        Ok(())
    })
}

/// Reads pairs that have unions or the value first, and skips those of any other shape.
fn read_other_pairs(
    map_index: usize,
    pair: &AvroType,
    cursor: &mut Cursor,
    columns: &mut [MetricsColumn],
) -> Decoded<()> {
    let mut read_value = |field_id: Option<i64>, avro_type: &AvroType, cursor: &mut Cursor| {
        let column = columns
            .iter_mut()
            .find(|column| Some(column.field_id.into()) == field_id);
        match column {
            Some(column) => {
                AvroValue::read_with(avro_type, cursor, |value| column.set(map_index, value))
                    .map_err(|_| Malformed)
            }
            None => avro_type.skip(cursor),
        }
    };
    cursor.items(|cursor| {
        let pair = pair.resolve(cursor)?;
        match pair.fields() {
            [key, value] if is_key(key, map_index) => {
                read_value(key.avro_type.long(cursor)?, &value.avro_type, cursor)
            }
            [value, key] if is_key(key, map_index) => {
                let mut at_value = Cursor { rest: cursor.rest };
                value.avro_type.skip(cursor)?;
                read_value(key.avro_type.long(cursor)?, &value.avro_type, &mut at_value)
            }
            _ => pair.skip(cursor),
        }
    })
}
