//! Column metrics: of one entry, and of one column over a whole manifest.

use serde::{Deserialize, Serialize};

use crate::avro::{AvroField, AvroType, AvroValue, Cursor, Decoded, FieldKey, Malformed};
use crate::entry_fields::PRUNING_MAPS;

/// What an entry records about one column. `None` is unknown, never zero.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnMetrics<Bound = Vec<u8>> {
    pub column_size: Option<u64>,
    pub value_count: Option<u64>,
    pub null_value_count: Option<u64>,
    pub nan_value_count: Option<u64>,
    pub lower_bound: Option<Bound>,
    pub upper_bound: Option<Bound>,
}

/// One column's metrics, less its sizes, for each entry of a manifest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricsColumn {
    pub field_id: i32,
    /// Negative where unknown.
    counts: Vec<[i64; 3]>,
    /// Start and end in `bytes`.
    bounds: Vec<[Option<(u32, u32)>; 2]>,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl MetricsColumn {
    pub(crate) fn new(field_id: i32) -> Self {
        Self {
            field_id,
            ..Self::default()
        }
    }

    pub fn get(&self, entry: usize) -> ColumnMetrics<&[u8]> {
        let [value_count, null_value_count, nan_value_count] =
            self.counts[entry].map(|count| count.try_into().ok());
        let [lower_bound, upper_bound] =
            self.bounds[entry].map(|span| self.bytes.get(span?.0 as usize..span?.1 as usize));
        ColumnMetrics {
            column_size: None,
            value_count,
            null_value_count,
            nan_value_count,
            lower_bound,
            upper_bound,
        }
    }

    pub(crate) fn memory_size(&self) -> usize {
        self.bytes.len() + self.counts.len() * 48
    }

    /// Adds an entry of which nothing is known yet.
    pub(crate) fn push(&mut self) {
        self.counts.push([-1; 3]);
        self.bounds.push([None; 2]);
    }

    fn set(&mut self, map: usize, value: &AvroValue) {
        if let Some(count) = self
            .counts
            .last_mut()
            .and_then(|counts| counts.get_mut(map))
        {
            *count = value.long().unwrap_or(-1);
        } else if let (Some(bounds), Some(bytes)) = (self.bounds.last_mut(), value.bytes()) {
            let start = self.bytes.len();
            self.bytes.extend(bytes);
            bounds[map - 3] = start.try_into().ok().zip(self.bytes.len().try_into().ok());
        }
    }
}

/// Reads the map `PRUNING_MAPS[map]` of one entry into the last row of the columns that it has a value for.
pub(crate) fn read_map(
    map: usize,
    avro_type: &AvroType,
    cursor: &mut Cursor,
    columns: &mut [MetricsColumn],
) -> Decoded<()> {
    let pair = match avro_type.resolve(cursor)? {
        AvroType::Array(pair) => pair,
        other => return other.skip(cursor),
    };
    let is_key = |field: &AvroField| field.matches(FieldKey(PRUNING_MAPS[map].1, "key"));
    if let AvroType::Record(fields) = &**pair
        && let [
            key @ AvroField {
                avro_type: AvroType::Long,
                ..
            },
            value,
        ] = &fields[..]
        && is_key(key)
    {
        // The two shapes that the spec gives, without a call for each column.
        match value.avro_type {
            AvroType::Long => {
                return read_pairs(map, cursor, columns, |cursor| {
                    cursor.long().map(AvroValue::Long)
                });
            }
            AvroType::Bytes => {
                return read_pairs(map, cursor, columns, |cursor| {
                    cursor.bytes().map(AvroValue::Bytes)
                });
            }
            _ => {}
        }
    }
    let mut store = |id: Option<i64>, avro_type: &AvroType, cursor: &mut Cursor| match columns
        .iter_mut()
        .find(|column| Some(column.field_id.into()) == id)
    {
        Some(column) => AvroValue::read_with(avro_type, cursor, |value| column.set(map, value))
            .map_err(|_| Malformed),
        None => avro_type.skip(cursor),
    };
    cursor.items(|cursor| {
        let pair = pair.resolve(cursor)?;
        match pair.fields() {
            [key, value] if is_key(key) => {
                store(key.avro_type.long(cursor)?, &value.avro_type, cursor)
            }
            [value, key] if is_key(key) => {
                let mut at_value = Cursor { rest: cursor.rest };
                value.avro_type.skip(cursor)?;
                store(key.avro_type.long(cursor)?, &value.avro_type, &mut at_value)
            }
            _ => pair.skip(cursor),
        }
    })
}

fn read_pairs<'a>(
    map: usize,
    cursor: &mut Cursor<'a>,
    columns: &mut [MetricsColumn],
    value: impl Fn(&mut Cursor<'a>) -> Decoded<AvroValue<'a>>,
) -> Decoded<()> {
    cursor.items(|cursor| {
        let (id, value) = (cursor.long()?, value(cursor)?);
        columns
            .iter_mut()
            .filter(|column| i64::from(column.field_id) == id)
            .for_each(|column| column.set(map, &value));
        Ok(())
    })
}
