//! A Parquet file's schema: as Arrow reads it, as stored fields, and as a table's.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use icesonde_format::schema::{self, NestedField, PrimitiveType, Type};
use icesonde_storage::{Result, Storage};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::{ColumnDescPtr, TypePtr};

use super::DataFile;
use super::parquet::read_footer;
use crate::stored::Stored;
use crate::undecodable;

/// Types come from the Parquet schema alone. An int96 is read in microseconds, which hold every year that it can,
/// unless a wanted column is in nanoseconds.
pub(super) fn reader_metadata(metadata: ParquetMetaData, wanted: &[NestedField]) -> Result<ArrowReaderMetadata> {
    let broken = |error| undecodable("its Parquet schema", error);
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::try_new(Arc::new(metadata), options.clone()).map_err(broken)?;
    let leaves = plain.parquet_schema().columns();
    if leaves.iter().all(|leaf| leaf.physical_type() != PhysicalType::INT96) {
        return Ok(plain);
    }
    let wanted = schema::Schema::of(wanted.to_vec());
    let in_nanos = wanted.flatten().into_iter().filter(|one| {
        matches!(one.field.field_type, Type::Primitive(PrimitiveType::TimestampNs | PrimitiveType::TimestamptzNs))
    });
    let in_nanos: Vec<_> = in_nanos.map(|one| one.field).collect();
    let mut leaves = leaves.iter();
    let mut retype = |field: &Field| {
        let is_int96 = leaves.next().is_some_and(|leaf| leaf.physical_type() == PhysicalType::INT96);
        let keeps_nanos =
            in_nanos.iter().any(|one| field_id(field).map_or(one.name == *field.name(), |id| id == one.id));
        if is_int96 && !keeps_nanos {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        } else {
            field.data_type().clone()
        }
    };
    let fields: Fields = plain.schema().fields().iter().map(|field| with_leaves(field, &mut retype)).collect();
    ArrowReaderMetadata::try_new(plain.metadata().clone(), options.with_schema(Arc::new(Schema::new(fields))))
        .map_err(broken)
}

fn with_leaves(field: &Field, retype: &mut dyn FnMut(&Field) -> DataType) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|child| with_leaves(child, retype)).collect()),
        DataType::List(element) => DataType::List(with_leaves(element, retype)),
        DataType::Map(entries, is_sorted) => DataType::Map(with_leaves(entries, retype), *is_sorted),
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
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

pub(super) fn leaf_types(fields: &[FieldRef]) -> Vec<DataType> {
    let of = |field: &FieldRef| {
        if children(field).is_empty() { vec![field.data_type().clone()] } else { leaf_types(children(field)) }
    };
    fields.iter().flat_map(of).collect()
}

pub(super) fn stored(fields: &[FieldRef]) -> Vec<Stored> {
    fn one(field: &FieldRef) -> Stored {
        let (name, id) = (field.name(), field_id(field));
        match (field.data_type(), children(field)) {
            (DataType::List(element), _) => Stored::list(name, id, one(element)),
            (DataType::Map(..), [key, value]) => Stored::map(name, id, one(key), one(value)),
            (_, children) => Stored::new(name, id, stored(children)),
        }
    }
    fields.iter().map(one).collect()
}

/// The columns of a file that belongs to no table, numbered from 1.
pub async fn parquet_fields(storage: Arc<dyn Storage>, file: &DataFile) -> Result<Vec<NestedField>> {
    let describe = async { named_fields(read_footer(storage, file).await?.1) };
    describe.await.map_err(|problem| problem.in_file(&file.location))
}

pub(super) fn named_fields(metadata: ParquetMetaData) -> Result<Vec<NestedField>> {
    let metadata = reader_metadata(metadata, &[])?;
    let mut namer = Namer { leaves: metadata.parquet_schema().columns().iter(), variants: Vec::new(), next_id: 0 };
    namer.find_variants(metadata.parquet_schema().root_schema().get_fields());
    Ok(metadata.schema().fields().iter().map(|field| namer.field(field.name(), field)).collect())
}

/// Arrow's fields as a table's, numbered from 1.
pub fn fields_of(fields: &Fields) -> Vec<NestedField> {
    let mut namer = Namer { leaves: [].iter(), variants: Vec::new(), next_id: 0 };
    fields.iter().map(|field| namer.field(field.name(), field)).collect()
}

struct Namer<'a> {
    leaves: std::slice::Iter<'a, ColumnDescPtr>,
    /// The names of the groups that are marked as variants.
    variants: Vec<String>,
    next_id: i32,
}

impl Namer<'_> {
    fn find_variants(&mut self, types: &[TypePtr]) {
        for group in types.iter().filter(|one| one.is_group()) {
            match group.get_basic_info().logical_type_ref() {
                Some(LogicalType::Variant { .. }) => self.variants.push(group.name().to_owned()),
                _ => self.find_variants(group.get_fields()),
            }
        }
    }

    fn field(&mut self, name: &str, field: &Field) -> NestedField {
        self.next_id += 1;
        let id = self.next_id;
        let field_type = match (field.data_type(), children(field)) {
            (DataType::List(element), _) => Type::List(Box::new(self.field("element", element))),
            (DataType::Map(..), [key, value]) => {
                Type::Map(Box::new([self.field("key", key), self.field("value", value)]))
            }
            (DataType::Struct(_), children) => {
                let fields: Vec<_> = children.iter().map(|child| self.field(child.name(), child)).collect();
                let is_variant =
                    self.variants.contains(field.name()) && fields.iter().any(|child| child.name == "metadata");
                if is_variant { PrimitiveType::Variant.into() } else { Type::Struct(fields) }
            }
            (other, _) => primitive(other, self.leaves.next().and_then(|leaf| leaf.logical_type_ref())).into(),
        };
        NestedField::optional(id, name, field_type)
    }
}

fn primitive(stored: &DataType, logical: Option<&LogicalType>) -> PrimitiveType {
    use {DataType as D, PrimitiveType as P};
    match (stored, logical) {
        (_, Some(LogicalType::Uuid)) => P::Uuid,
        (_, Some(LogicalType::Geometry { .. })) => P::Spatial("geometry".to_owned()),
        (_, Some(LogicalType::Geography { .. })) => P::Spatial("geography".to_owned()),
        (D::Utf8, _) | (_, Some(LogicalType::Enum)) => P::String,
        (D::Null, _) => P::Unknown,
        (D::Boolean, _) => P::Boolean,
        (D::Int8 | D::Int16 | D::Int32 | D::UInt8 | D::UInt16, _) => P::Int,
        (D::Int64 | D::UInt32, _) => P::Long,
        (D::UInt64, _) => P::Decimal { precision: 20, scale: 0 },
        (D::Float16 | D::Float32, _) => P::Float,
        (D::Float64, _) => P::Double,
        (D::Decimal128(precision, scale @ 0..) | D::Decimal256(precision, scale @ 0..), _) => {
            P::Decimal { precision: *precision, scale: *scale as u8 }
        }
        (D::Date32, _) => P::Date,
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
        (other, _) => P::Other(other.to_string().to_lowercase()),
    }
}
