//! A Parquet file's schema: as Arrow reads it, as stored fields, and as a table's.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use icesonde_core::Result;
use icesonde_spec::schema;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{ColumnDescPtr, Type as ParquetType, TypePtr};

use super::intervals::IntervalColumn;
use crate::file_schema::FileField;
use crate::undecodable;

/// Types come from the Parquet schema alone. An int96 is read in microseconds, which hold every year that it can,
/// unless a wanted column is in nanoseconds.
pub(crate) fn reader_metadata(
    metadata: ParquetMetaData,
    wanted: &[NestedField],
) -> Result<ArrowReaderMetadata> {
    let broken = |error| undecodable("its Parquet schema", error);
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain =
        ArrowReaderMetadata::try_new(Arc::new(metadata), options.clone()).map_err(broken)?;
    let leaves = plain.parquet_schema().columns();
    if leaves
        .iter()
        .all(|leaf| leaf.physical_type() != PhysicalType::INT96)
    {
        return Ok(plain);
    }
    let wanted = schema::Schema::of(wanted.to_vec());
    let in_nanos = wanted.flatten().into_iter().filter(|one| {
        matches!(
            one.field.field_type,
            Type::Primitive(PrimitiveType::TimestampNs | PrimitiveType::TimestamptzNs)
        )
    });
    let in_nanos: Vec<_> = in_nanos.map(|one| one.field).collect();
    let mut leaves = leaves.iter();
    let mut retype = |field: &Field| {
        let is_int96 = leaves
            .next()
            .is_some_and(|leaf| leaf.physical_type() == PhysicalType::INT96);
        let keeps_nanos = in_nanos
            .iter()
            .any(|one| field_id(field).map_or(one.name == *field.name(), |id| id == one.id));
        if is_int96 && !keeps_nanos {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        } else {
            field.data_type().clone()
        }
    };
    let fields: Fields = plain
        .schema()
        .fields()
        .iter()
        .map(|field| with_leaves(field, &mut retype))
        .collect();
    ArrowReaderMetadata::try_new(
        plain.metadata().clone(),
        options.with_schema(Arc::new(Schema::new(fields))),
    )
    .map_err(broken)
}

fn with_leaves(field: &Field, retype: &mut dyn FnMut(&Field) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(
            fields
                .iter()
                .map(|child| with_leaves(child, retype))
                .collect(),
        ),
        DataType::List(element) => DataType::List(with_leaves(element, retype)),
        DataType::Map(entries, is_sorted) => {
            DataType::Map(with_leaves(entries, retype), *is_sorted)
        }
        _ => retype(field),
    };
    Arc::new(field.clone().with_data_type(data_type))
}

fn children(field: &Field) -> &[FieldRef] {
    match field.data_type() {
        DataType::Struct(fields) => fields,
        DataType::List(element) => std::slice::from_ref(element),
        DataType::Map(entries, _) => children(entries),
        _ => &[],
    }
}

fn field_id(field: &Field) -> Option<i32> {
    field
        .metadata()
        .get(PARQUET_FIELD_ID_META_KEY)?
        .parse()
        .ok()
}

pub(crate) fn leaf_types(fields: &[FieldRef]) -> Vec<DataType> {
    let of = |field: &FieldRef| {
        if children(field).is_empty() {
            vec![field.data_type().clone()]
        } else {
            leaf_types(children(field))
        }
    };
    fields.iter().flat_map(of).collect()
}

pub(crate) fn stored(fields: &[FieldRef]) -> Vec<FileField> {
    fn one(field: &FieldRef) -> FileField {
        let (name, id) = (field.name(), field_id(field));
        match (field.data_type(), children(field)) {
            (DataType::List(element), _) => FileField::list(name, id, one(element)),
            (DataType::Map(..), [key, value]) => FileField::map(name, id, one(key), one(value)),
            (_, children) => FileField::new(name, id, stored(children)),
        }
    }
    fields.iter().map(one).collect()
}

/// The columns of a file that belongs to no table, numbered from 1.
pub(crate) fn iceberg_fields(metadata: ParquetMetaData) -> Result<Vec<NestedField>> {
    let spans = IntervalColumn::of_leaves(metadata.file_metadata()).into_iter();
    let metadata = reader_metadata(metadata, &[])?;
    let schema = metadata.parquet_schema();
    let variant_marks = variant_marks(schema.root_schema()).into_iter();
    let mut namer = SchemaConverter {
        leaves: schema.columns().iter(),
        spans,
        variant_marks,
        next_id: 0,
    };
    Ok(metadata
        .schema()
        .fields()
        .iter()
        .map(|field| namer.field(field.name(), field))
        .collect())
}

/// Arrow's fields as a table's, numbered from 1.
pub fn fields_of(fields: &Fields) -> Vec<NestedField> {
    let mut namer = SchemaConverter::default();
    let mut named: Vec<_> = fields
        .iter()
        .map(|field| namer.field(field.name(), field))
        .collect();
    named
        .iter_mut()
        .for_each(|field| field.field_type.restrict_to_table_types());
    named
}

/// For each leaf under a group, whether it is the `metadata` of a group that is marked as a variant.
fn variant_marks(group: &ParquetType) -> Vec<bool> {
    let is_variant = matches!(
        group.get_basic_info().logical_type_ref(),
        Some(LogicalType::Variant { .. })
    );
    let of_child = |child: &TypePtr| {
        if child.is_group() {
            variant_marks(child)
        } else {
            vec![is_variant && child.name() == "metadata"]
        }
    };
    group.get_fields().iter().flat_map(of_child).collect()
}

/// Its iterators have an item for each leaf.
#[derive(Default)]
struct SchemaConverter<'a> {
    leaves: std::slice::Iter<'a, ColumnDescPtr>,
    spans: std::vec::IntoIter<Option<IntervalColumn>>,
    variant_marks: std::vec::IntoIter<bool>,
    next_id: i32,
}

impl SchemaConverter<'_> {
    fn field(&mut self, name: &str, field: &Field) -> NestedField {
        self.next_id += 1;
        let id = self.next_id;
        let field_type = match (field.data_type(), children(field)) {
            (DataType::List(element), _) => Type::List(Box::new(self.field("element", element))),
            (DataType::Map(..), [key, value]) => Type::Map(Box::new([
                self.field("key", key),
                self.field("value", value),
            ])),
            (DataType::Struct(_), children) => {
                let mut is_variant = false;
                let member = |child: &FieldRef| {
                    is_variant |= !child.data_type().is_nested()
                        && self.variant_marks.as_slice().first() == Some(&true);
                    self.field(child.name(), child)
                };
                let fields = children.iter().map(member).collect();
                if is_variant {
                    PrimitiveType::Variant.into()
                } else {
                    Type::Struct(fields)
                }
            }
            (other, _) => {
                let leaf = self.leaves.next();
                self.variant_marks.next();
                let primitive = match self.spans.next().flatten() {
                    Some(_) => PrimitiveType::Interval,
                    // Older writers mark an enum only by its converted type.
                    None if leaf
                        .is_some_and(|leaf| leaf.converted_type() == ConvertedType::ENUM) =>
                    {
                        PrimitiveType::String
                    }
                    None => primitive(other, leaf.and_then(|leaf| leaf.logical_type_ref())),
                };
                primitive.into()
            }
        };
        NestedField::optional(id, name, field_type)
    }
}

fn primitive(stored: &DataType, logical: Option<&LogicalType>) -> PrimitiveType {
    use DataType as D;
    use PrimitiveType as P;
    match (stored, logical) {
        (_, Some(LogicalType::Uuid)) => P::Uuid,
        (_, Some(LogicalType::Geometry { .. })) => P::Spatial("geometry".to_owned()),
        (_, Some(LogicalType::Geography { .. })) => P::Spatial("geography".to_owned()),
        (D::Utf8, _) => P::String,
        (D::Null, _) => P::Unknown,
        (D::Boolean, _) => P::Boolean,
        (D::Int8 | D::Int16 | D::Int32 | D::UInt8 | D::UInt16, _) => P::Int,
        (D::Int64 | D::UInt32, _) => P::Long,
        (D::UInt64, _) => P::Decimal {
            precision: 20,
            scale: 0,
        },
        (D::Float16 | D::Float32, _) => P::Float,
        (D::Float64, _) => P::Double,
        (D::Decimal256(precision @ 39.., scale @ 0..), _) => P::WideDecimal {
            precision: *precision,
            scale: *scale as u8,
        },
        (D::Decimal128(precision, scale @ 0..) | D::Decimal256(precision, scale @ 0..), _) => {
            P::Decimal {
                precision: *precision,
                scale: *scale as u8,
            }
        }
        (D::Date32, _) => P::Date,
        (D::Time64(TimeUnit::Nanosecond), _) => P::TimeNs,
        (D::Time32(_) | D::Time64(_), _) => P::Time,
        (D::Timestamp(TimeUnit::Nanosecond, zone), _) => {
            if zone.is_some() {
                P::TimestamptzNs
            } else {
                P::TimestampNs
            }
        }
        (D::Timestamp(_, zone), _) => {
            if zone.is_some() {
                P::Timestamptz
            } else {
                P::Timestamp
            }
        }
        (D::Binary | D::FixedSizeBinary(_), _) => P::Binary,
        (D::Union(..), _) => P::Other("union".to_owned()),
        (other, _) => P::Other(other.to_string().to_lowercase()),
    }
}
