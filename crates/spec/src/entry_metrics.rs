//! Reads every column's metrics from one manifest entry, without copying its bounds.

use crate::avro::{AvroField, AvroType, Cursor, Decoded};
use crate::column_totals::TotalsByColumn;
use crate::entry_fields::{
    COLUMN_SIZES, LOWER_BOUNDS, MetricsMap, NAN_VALUE_COUNTS, NULL_VALUE_COUNTS, UPPER_BOUNDS,
    VALUE_COUNTS,
};
use crate::metrics::ColumnMetrics;

/// One of the maps of an entry's column metrics.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Metric {
    Size,
    Values,
    Nulls,
    Nans,
    LowerBound,
    UpperBound,
}

impl Metric {
    /// Returns the metric that a field of `data_file` holds, if it holds one.
    pub(crate) fn of_field(field: &AvroField) -> Option<Self> {
        use Metric::{LowerBound, Nans, Nulls, Size, UpperBound, Values};
        [Size, Values, Nulls, Nans, LowerBound, UpperBound]
            .into_iter()
            .find(|metric| field.matches(metric.map().field))
    }

    fn map(self) -> MetricsMap {
        match self {
            Self::Size => COLUMN_SIZES,
            Self::Values => VALUE_COUNTS,
            Self::Nulls => NULL_VALUE_COUNTS,
            Self::Nans => NAN_VALUE_COUNTS,
            Self::LowerBound => LOWER_BOUNDS,
            Self::UpperBound => UPPER_BOUNDS,
        }
    }

    /// Reads one value of this metric into a column's metrics. A negative count is unknown.
    #[inline]
    fn read_value<'a>(
        self,
        avro_type: &AvroType,
        cursor: &mut Cursor<'a>,
        column: &mut ColumnMetrics<&'a [u8]>,
    ) -> Decoded<()> {
        let count = |cursor: &mut Cursor| -> Decoded<Option<u64>> {
            Ok(avro_type
                .long(cursor)?
                .and_then(|count| count.try_into().ok()))
        };
        match self {
            Self::Size => column.column_size = count(cursor)?,
            Self::Values => column.value_count = count(cursor)?,
            Self::Nulls => column.null_value_count = count(cursor)?,
            Self::Nans => column.nan_value_count = count(cursor)?,
            Self::LowerBound => column.lower_bound = avro_type.text(cursor)?,
            Self::UpperBound => column.upper_bound = avro_type.text(cursor)?,
        }
        Ok(())
    }

    /// Reads the metric's map into `columns`, which has an item for each of the fields of `totals`.
    /// A map of any other shape than pairs of a key and a value is skipped.
    pub(crate) fn read_map<'a>(
        self,
        avro_type: &AvroType,
        cursor: &mut Cursor<'a>,
        totals: &TotalsByColumn,
        columns: &mut [ColumnMetrics<&'a [u8]>],
    ) -> Decoded<()> {
        let pair = match avro_type.resolve(cursor)? {
            AvroType::Array(pair) => pair,
            other => return other.skip(cursor),
        };
        let mut expected = 0;
        let mut read = |field_id: Option<i64>, value: &AvroType, cursor: &mut Cursor<'a>| {
            let Some(position) = field_id.and_then(|id| totals.position(id, expected)) else {
                return value.skip(cursor);
            };
            expected = position + 1;
            self.read_value(value, cursor, &mut columns[position])
        };

        let is_key = |field: &AvroField| field.matches(self.map().key());
        if let AvroType::Record(fields) = &**pair
            && let [key, value] = &fields[..]
            && is_key(key)
        {
            return cursor
                .items(|cursor| read(key.avro_type.long(cursor)?, &value.avro_type, cursor));
        }
        cursor.items(|cursor| {
            let pair = pair.resolve(cursor)?;
            match pair.fields() {
                [key, value] if is_key(key) => {
                    read(key.avro_type.long(cursor)?, &value.avro_type, cursor)
                }
                [value, key] if is_key(key) => {
                    let mut at_value = Cursor { rest: cursor.rest };
                    value.avro_type.skip(cursor)?;
                    read(key.avro_type.long(cursor)?, &value.avro_type, &mut at_value)
                }
                _ => pair.skip(cursor),
            }
        })
    }
}
