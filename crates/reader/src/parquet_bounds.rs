//! Decodes the bounds in a Parquet file's statistics, for column chunks and for pages.
//!
//! A bound has two readings. [`PlainBound::file_value`] gives whatever the file says, for showing
//! it. Pruning takes a bound only where the file and the table order their values alike.

use arrow::datatypes::DataType;
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use parquet::basic;
use parquet::basic::{ConvertedType, LogicalType, SortOrder, Type};
use parquet::data_type::AsBytes;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::{
    ByteArrayColumnIndex, ColumnIndexMetaData, PrimitiveColumnIndex,
};
use parquet::schema::types::ColumnDescriptor;

use crate::promotion::nanos_per_unit;

const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// The choice of one of a range's two bounds.
#[derive(Debug, Clone, Copy)]
pub enum BoundSide {
    /// The lower bound, which Parquet calls the minimum.
    Min,
    /// The upper bound, which Parquet calls the maximum.
    Max,
}

/// A lower or an upper bound, as its bytes in Parquet's plain encoding.
#[derive(Debug, Clone, Copy)]
pub struct PlainBound<'a> {
    physical: Type,
    bytes: &'a [u8],
}

impl<'a> PlainBound<'a> {
    /// Returns a column chunk's bound, even one of the deprecated kind, or `None` if it has none.
    pub fn from_column_chunk(chunk: &'a ColumnChunkMetaData, side: BoundSide) -> Option<Self> {
        let statistics = chunk.statistics()?;
        let bytes = match side {
            BoundSide::Min => statistics.min_bytes_opt(),
            BoundSide::Max => statistics.max_bytes_opt(),
        };
        Some(Self {
            physical: chunk.column_type(),
            bytes: bytes?,
        })
    }

    /// Returns a page's bound, or `None` if it has none. `page` must be below the index's page
    /// count.
    pub fn from_page(index: &'a ColumnIndexMetaData, page: usize, side: BoundSide) -> Option<Self> {
        use ColumnIndexMetaData as Index;
        let (physical, bytes) = match index {
            Index::NONE => return None,
            Index::BOOLEAN(index) => (Type::BOOLEAN, primitive_bound(index, page, side)),
            Index::INT32(index) => (Type::INT32, primitive_bound(index, page, side)),
            Index::INT64(index) => (Type::INT64, primitive_bound(index, page, side)),
            Index::INT96(index) => (Type::INT96, primitive_bound(index, page, side)),
            Index::FLOAT(index) => (Type::FLOAT, primitive_bound(index, page, side)),
            Index::DOUBLE(index) => (Type::DOUBLE, primitive_bound(index, page, side)),
            Index::BYTE_ARRAY(index) => (Type::BYTE_ARRAY, byte_array_bound(index, page, side)),
            Index::FIXED_LEN_BYTE_ARRAY(index) => (
                Type::FIXED_LEN_BYTE_ARRAY,
                byte_array_bound(index, page, side),
            ),
        };
        Some(Self {
            physical,
            bytes: bytes?,
        })
    }

    /// Decodes the bound as a value of the column's [`value_kind`]. What does not decode is
    /// returned as bytes.
    pub fn file_value(self, column: &ColumnDescriptor) -> Datum {
        let kind = value_kind(column);
        let decoded = match self.physical {
            Type::BOOLEAN => ValueKind::Boolean.decode_bound(self.bytes),
            Type::FLOAT | Type::DOUBLE => ValueKind::Double.decode_bound(self.bytes),
            Type::INT96 => self.int96_nanos().map(Datum::Long),
            _ if matches!(kind, ValueKind::Decimal { .. }) => self.decimal(),
            Type::INT32 | Type::INT64 if column.sort_order() == SortOrder::UNSIGNED => {
                self.unsigned()
            }
            Type::INT32 | Type::INT64 => self.integer().map(Datum::Long),
            _ if kind == ValueKind::Float => self.float16(),
            _ => None,
        };
        decoded.unwrap_or_else(|| Datum::Bytes(self.bytes.to_vec()))
    }

    /// Decodes the bound as a value of the table's column, which is of `kind`. Returns `None` where
    /// the stored type may order its values in another way.
    pub(crate) fn table_value(self, stored: &DataType, kind: ValueKind) -> Option<Datum> {
        match (kind, stored) {
            (ValueKind::Integer, _) if stored.is_signed_integer() => kind.decode_bound(self.bytes),
            (ValueKind::Boolean, DataType::Boolean)
            | (ValueKind::Date, DataType::Date32)
            | (ValueKind::Float | ValueKind::Double, DataType::Float32 | DataType::Float64)
            | (ValueKind::String | ValueKind::Binary, DataType::Utf8 | DataType::Binary)
            | (ValueKind::Binary, DataType::FixedSizeBinary(_))
            | (ValueKind::Uuid, DataType::FixedSizeBinary(16)) => kind.decode_bound(self.bytes),
            (ValueKind::Time(to), DataType::Time32(from) | DataType::Time64(from))
            | (ValueKind::Timestamp { unit: to, .. }, DataType::Timestamp(from, _)) => {
                let nanos = i128::from(self.integer()?) * nanos_per_unit(*from);
                let count = nanos.div_euclid(1_000_000_000 / i128::from(to.per_second()));
                count.try_into().ok().map(Datum::Long)
            }
            (ValueKind::Decimal { scale }, DataType::Decimal128(_, stored_scale))
                if i64::from(scale) == i64::from(*stored_scale) =>
            {
                self.decimal()
            }
            _ => None,
        }
    }

    fn integer(self) -> Option<i64> {
        match (self.physical, ValueKind::Integer.decode_bound(self.bytes)?) {
            (Type::INT32 | Type::INT64, Datum::Long(number)) => Some(number),
            _ => None,
        }
    }

    /// The result is a decimal, as a long does not hold every unsigned value.
    fn unsigned(self) -> Option<Datum> {
        let number = self.integer()?;
        let unsigned = match self.bytes.len() {
            4 => (number as u32).into(),
            _ => (number as u64).into(),
        };
        Some(Datum::Decimal(unsigned))
    }

    fn decimal(self) -> Option<Datum> {
        match self.physical {
            Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Datum::from_decimal_bytes(self.bytes),
            _ => Some(Datum::Decimal(self.integer()?.into())),
        }
    }

    fn float16(self) -> Option<Datum> {
        let float = half::f16::from_le_bytes(self.bytes.try_into().ok()?);
        Some(Datum::double(float.to_f64()))
    }

    /// An INT96 is the nanoseconds since midnight, and then a Julian day.
    fn int96_nanos(self) -> Option<i64> {
        let (nanos, day) = self.bytes.split_first_chunk()?;
        let days = i64::from(i32::from_le_bytes(day.try_into().ok()?)) - JULIAN_DAY_OF_1970;
        days.checked_mul(NANOS_PER_DAY)?
            .checked_add(i64::from_le_bytes(*nanos))
    }
}

fn primitive_bound<T: AsBytes>(
    index: &PrimitiveColumnIndex<T>,
    page: usize,
    side: BoundSide,
) -> Option<&[u8]> {
    match side {
        BoundSide::Min => index.min_value(page).map(AsBytes::as_bytes),
        BoundSide::Max => index.max_value(page).map(AsBytes::as_bytes),
    }
}

fn byte_array_bound(index: &ByteArrayColumnIndex, page: usize, side: BoundSide) -> Option<&[u8]> {
    match side {
        BoundSide::Min => index.min_value(page),
        BoundSide::Max => index.max_value(page),
    }
}

/// Returns what a column's values mean, going by the file's annotations alone. The kind is opaque
/// where the physical type says all there is to say.
pub fn value_kind(column: &ColumnDescriptor) -> ValueKind {
    match (
        column.logical_type_ref(),
        column.converted_type(),
        column.physical_type(),
    ) {
        (Some(LogicalType::Time(time)), ..) => ValueKind::Time(time_unit(time.unit)),
        (Some(LogicalType::Timestamp(time)), ..) => ValueKind::Timestamp {
            unit: time_unit(time.unit),
            utc: time.is_adjusted_to_u_t_c,
        },
        (Some(LogicalType::Uuid), ..) => ValueKind::Uuid,
        (Some(LogicalType::Float16), ..) | (.., Type::FLOAT) => ValueKind::Float,
        (_, ConvertedType::DECIMAL, _) => match u8::try_from(column.type_scale()) {
            Ok(scale) => ValueKind::Decimal {
                scale: scale.into(),
            },
            Err(_) => ValueKind::Opaque,
        },
        (_, ConvertedType::DATE, _) => ValueKind::Date,
        (_, ConvertedType::TIME_MILLIS, _) => ValueKind::Time(TimeUnit::Millis),
        (_, ConvertedType::TIME_MICROS, _) => ValueKind::Time(TimeUnit::Micros),
        (_, ConvertedType::TIMESTAMP_MILLIS, _) => ValueKind::Timestamp {
            unit: TimeUnit::Millis,
            utc: true,
        },
        (_, ConvertedType::TIMESTAMP_MICROS, _) => ValueKind::Timestamp {
            unit: TimeUnit::Micros,
            utc: true,
        },
        (_, ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON, _) => {
            ValueKind::String
        }
        (.., Type::INT96) => ValueKind::Timestamp {
            unit: TimeUnit::Nanos,
            utc: false,
        },
        _ => ValueKind::Opaque,
    }
}

fn time_unit(unit: basic::TimeUnit) -> TimeUnit {
    match unit {
        basic::TimeUnit::MILLIS => TimeUnit::Millis,
        basic::TimeUnit::MICROS => TimeUnit::Micros,
        basic::TimeUnit::NANOS => TimeUnit::Nanos,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parquet::schema::parser::parse_message_type;
    use parquet::schema::types::SchemaDescriptor;

    use super::*;

    fn bound_text(field: &str, bytes: &[u8]) -> String {
        let message = parse_message_type(&format!("message m {{ required {field}; }}")).unwrap();
        let column = SchemaDescriptor::new(Arc::new(message)).column(0);
        let bound = PlainBound {
            physical: column.physical_type(),
            bytes,
        };
        value_kind(&column).text(&bound.file_value(&column))
    }

    #[test]
    fn a_bound_is_shown_as_the_file_annotates_it() {
        assert_eq!(
            bound_text("int32 a (DECIMAL(5, 2))", &(-150_i32).to_le_bytes()),
            "-1.50"
        );
        assert_eq!(
            bound_text("binary a (DECIMAL(5, 2))", &(-150_i16).to_be_bytes()),
            "-1.50"
        );
        assert_eq!(bound_text("int32 a (UINT_32)", &[0xff; 4]), "4294967295");
        assert_eq!(
            bound_text("fixed_len_byte_array(2) a (FLOAT16)", &[0x00, 0x3e]),
            "1.5"
        );
        assert_eq!(bound_text("int64 a", &[1, 2, 3]), "0x010203");
    }

    #[test]
    fn unsigned_and_int96_bounds_are_shown_but_do_not_prune() {
        let unsigned = PlainBound {
            physical: Type::INT32,
            bytes: &[0xff; 4],
        };
        assert_eq!(
            unsigned.table_value(&DataType::UInt32, ValueKind::Integer),
            None
        );

        let bytes = [&[0; 8][..], &2_440_589_i32.to_le_bytes()].concat();
        assert_eq!(bound_text("int96 a", &bytes), "1970-01-02 00:00:00");
        let stored = DataType::Timestamp(arrow::datatypes::TimeUnit::Nanosecond, None);
        let kind = ValueKind::Timestamp {
            unit: TimeUnit::Nanos,
            utc: false,
        };
        let int96 = PlainBound {
            physical: Type::INT96,
            bytes: &bytes,
        };
        assert_eq!(int96.table_value(&stored, kind), None);
    }
}
