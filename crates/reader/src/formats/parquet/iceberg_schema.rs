//! Infers Iceberg fields from a Parquet file that belongs to no table, or from an Arrow schema.

use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};
use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use parquet::basic::{ConvertedType, LogicalType};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{ColumnDescPtr, Type as ParquetType};

use super::intervals::IntervalColumn;
use super::schema::{child_fields, reader_metadata};

/// Returns the columns of a file that belongs to no table, numbered from 1. Their types may be ones
/// that only a query has, such as an interval.
pub(crate) fn iceberg_fields(metadata: ParquetMetaData) -> Result<Vec<NestedField>> {
    let intervals = IntervalColumn::for_each_leaf(metadata.file_metadata());
    let metadata = reader_metadata(metadata, &[])?;
    let schema = metadata.parquet_schema();
    let mut converter = SchemaConverter {
        leaves: schema.columns().iter(),
        intervals: intervals.into_iter(),
        variant_marks: variant_marks(schema.root_schema()).into_iter(),
        last_id: 0,
    };
    Ok(converter.convert_fields(metadata.schema().fields()))
}

/// Converts Arrow's fields to optional fields of a table, numbered from 1, depth first.
pub fn fields_from_arrow(fields: &Fields) -> Vec<NestedField> {
    let mut converted = SchemaConverter::default().convert_fields(fields);
    for field in &mut converted {
        field.field_type.restrict_to_table_types();
    }
    converted
}

/// Returns for each leaf under `group` whether it is the `metadata` of a group marked as a variant.
fn variant_marks(group: &ParquetType) -> Vec<bool> {
    let is_variant = matches!(
        group.get_basic_info().logical_type_ref(),
        Some(LogicalType::Variant { .. })
    );
    let mut marks = Vec::new();
    for child in group.get_fields() {
        if child.is_group() {
            marks.extend(variant_marks(child));
        } else {
            marks.push(is_variant && child.name() == "metadata");
        }
    }
    marks
}

/// Converts Arrow fields in schema order. Its iterators tell what Arrow's types leave out. They
/// have an item for each leaf of a Parquet file, and are empty for any other schema.
#[derive(Default)]
struct SchemaConverter<'a> {
    leaves: std::slice::Iter<'a, ColumnDescPtr>,
    intervals: std::vec::IntoIter<Option<IntervalColumn>>,
    variant_marks: std::vec::IntoIter<bool>,
    last_id: i32,
}

impl SchemaConverter<'_> {
    fn convert_fields(&mut self, fields: &Fields) -> Vec<NestedField> {
        fields
            .iter()
            .map(|field| self.convert_field(field.name(), field))
            .collect()
    }

    fn convert_field(&mut self, name: &str, field: &Field) -> NestedField {
        self.last_id += 1;
        let id = self.last_id;
        let field_type = match (field.data_type(), child_fields(field)) {
            (DataType::List(element), _) => {
                Type::List(Box::new(self.convert_field("element", element)))
            }
            (DataType::Map(..), [key, value]) => {
                let key = self.convert_field("key", key);
                let value = self.convert_field("value", value);
                Type::Map(Box::new([key, value]))
            }
            (DataType::Struct(_), members) => self.convert_struct_or_variant(members),
            (primitive, _) => self.convert_leaf(primitive).into(),
        };
        NestedField::optional(id, name, field_type)
    }

    /// A variant's members are converted too, so that their leaves are passed.
    fn convert_struct_or_variant(&mut self, members: &[FieldRef]) -> Type {
        let mut is_variant = false;
        let mut fields = Vec::new();
        for member in members {
            let is_next_leaf_marked = self.variant_marks.as_slice().first() == Some(&true);
            is_variant |= is_next_leaf_marked && !member.data_type().is_nested();
            fields.push(self.convert_field(member.name(), member));
        }
        if is_variant {
            PrimitiveType::Variant.into()
        } else {
            Type::Struct(fields)
        }
    }

    fn convert_leaf(&mut self, data_type: &DataType) -> PrimitiveType {
        let leaf = self.leaves.next();
        let interval = self.intervals.next().flatten();
        self.variant_marks.next();

        if interval.is_some() {
            return PrimitiveType::Interval;
        }
        // Older writers mark an enum only by its converted type.
        if leaf.is_some_and(|leaf| leaf.converted_type() == ConvertedType::ENUM) {
            return PrimitiveType::String;
        }
        match leaf.and_then(|leaf| leaf.logical_type_ref()) {
            Some(LogicalType::Uuid) => PrimitiveType::Uuid,
            Some(LogicalType::Geometry { .. }) => PrimitiveType::Spatial("geometry".to_owned()),
            Some(LogicalType::Geography { .. }) => PrimitiveType::Spatial("geography".to_owned()),
            _ => primitive_type(data_type),
        }
    }
}

fn primitive_type(data_type: &DataType) -> PrimitiveType {
    use DataType as D;
    use PrimitiveType as P;
    match data_type {
        D::Utf8 => P::String,
        D::Null => P::Unknown,
        D::Boolean => P::Boolean,
        D::Int8 | D::Int16 | D::Int32 | D::UInt8 | D::UInt16 => P::Int,
        D::Int64 | D::UInt32 => P::Long,
        D::UInt64 => P::Decimal {
            precision: 20,
            scale: 0,
        },
        D::Float16 | D::Float32 => P::Float,
        D::Float64 => P::Double,
        D::Decimal256(precision @ 39.., scale @ 0..) => P::WideDecimal {
            precision: *precision,
            scale: *scale as u8,
        },
        D::Decimal128(precision, scale @ 0..) | D::Decimal256(precision, scale @ 0..) => {
            P::Decimal {
                precision: *precision,
                scale: *scale as u8,
            }
        }
        D::Date32 => P::Date,
        D::Time64(TimeUnit::Nanosecond) => P::TimeNs,
        D::Time32(_) | D::Time64(_) => P::Time,
        D::Timestamp(TimeUnit::Nanosecond, Some(_)) => P::TimestamptzNs,
        D::Timestamp(TimeUnit::Nanosecond, None) => P::TimestampNs,
        D::Timestamp(_, Some(_)) => P::Timestamptz,
        D::Timestamp(_, None) => P::Timestamp,
        D::Binary | D::FixedSizeBinary(_) => P::Binary,
        D::Union(..) => P::Other("union".to_owned()),
        other => P::Other(other.to_string().to_lowercase()),
    }
}
