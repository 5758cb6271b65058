//! An ORC file's schema: as stored fields, as Arrow's, and as a table's.

use arrow::datatypes::{DataType, Field, Fields, UnionFields, UnionMode};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use orc_rust::proto::Type as OrcType;
use orc_rust::proto::r#type::Kind;

use super::footer::invalid_schema;
use crate::arrays::{element_field, map_type};
use crate::file_schema::FileField;
use crate::formats::parquet::iceberg_schema::fields_from_arrow;

/// The top-level fields of an ORC file.
pub(crate) struct OrcSchema {
    /// The fields with the ids that the file stores, before any name mapping.
    pub file_fields: Vec<FileField>,
    /// The same fields in the types that `orc_rust` is asked for.
    pub arrow_fields: Fields,
    /// The ORC column number of each leaf.
    pub leaf_columns: Vec<usize>,
}

impl OrcSchema {
    /// Converts a footer's types. It is an error if the root is not a struct.
    pub(super) fn new(types: &[OrcType]) -> Result<Self> {
        let mut leaf_columns = Vec::new();
        let root = convert_column(types, 0, "", &mut leaf_columns)?;
        let DataType::Struct(arrow_fields) = root.data_type else {
            return Err(Problem::new(
                Cause::Corrupt,
                "the file's rows are not structs",
            ));
        };
        Ok(Self {
            file_fields: root.field.children,
            arrow_fields,
            leaf_columns,
        })
    }

    /// Returns the fields as a table's, numbered from 1. `types` are those that this was made from.
    pub(crate) fn iceberg_fields(&self, types: &[OrcType]) -> Vec<NestedField> {
        let mut fields = fields_from_arrow(&self.arrow_fields);
        let mut leaf_kinds = self.leaf_columns.iter().map(|column| types[*column].kind());
        restore_timestamps(&mut fields, &mut leaf_kinds);
        fields
    }
}

/// Gives timestamps their type, as they are longs in the Arrow fields. `leaf_kinds` has an item for
/// each primitive.
fn restore_timestamps(fields: &mut [NestedField], leaf_kinds: &mut dyn Iterator<Item = Kind>) {
    for field in fields {
        match &mut field.field_type {
            Type::Primitive(primitive) => match leaf_kinds.next() {
                Some(Kind::Timestamp) => *primitive = PrimitiveType::Timestamp,
                Some(Kind::TimestampInstant) => *primitive = PrimitiveType::Timestamptz,
                _ => {}
            },
            nested => restore_timestamps(nested.children_mut(), leaf_kinds),
        }
    }
}

/// One ORC column, with all the columns below it.
struct OrcColumn {
    field: FileField,
    /// The Arrow type to read the column as.
    data_type: DataType,
}

/// Converts the column with this number, and appends the numbers of its leaves to `leaf_columns`.
fn convert_column(
    types: &[OrcType],
    column: usize,
    name: &str,
    leaf_columns: &mut Vec<usize>,
) -> Result<OrcColumn> {
    let orc_type = types.get(column).ok_or_else(invalid_schema)?;
    let id = orc_type
        .attributes
        .iter()
        .find(|attribute| attribute.key() == "iceberg.id")
        .and_then(|attribute| attribute.value().parse().ok());
    let child_name = |index: usize| orc_type.field_names.get(index).map_or("", String::as_str);

    let mut children = Vec::new();
    // A union is not read, so it counts as one leaf.
    if orc_type.kind() != Kind::Union {
        for (index, child) in orc_type.subtypes.iter().enumerate() {
            children.push(convert_column(
                types,
                *child as usize,
                child_name(index),
                leaf_columns,
            )?);
        }
    }
    if children.is_empty() {
        leaf_columns.push(column);
    }

    let data_type = match orc_type.kind() {
        Kind::List => {
            let element = children.pop().ok_or_else(invalid_schema)?;
            return Ok(OrcColumn {
                field: FileField::list(name, id, element.field),
                data_type: DataType::List(element_field(element.data_type)),
            });
        }
        Kind::Map => {
            let value = children.pop().ok_or_else(invalid_schema)?;
            let key = children.pop().ok_or_else(invalid_schema)?;
            return Ok(OrcColumn {
                field: FileField::map(name, id, key.field, value.field),
                data_type: map_type(key.data_type, value.data_type),
            });
        }
        Kind::Struct => {
            let members = children
                .iter()
                .enumerate()
                .map(|(index, child)| Field::new(child_name(index), child.data_type.clone(), true));
            DataType::Struct(members.collect())
        }
        Kind::Boolean => DataType::Boolean,
        Kind::Byte => DataType::Int8,
        Kind::Short => DataType::Int16,
        Kind::Int => DataType::Int32,
        // Of a timestamp, `orc_rust` is asked only for the seconds.
        Kind::Long | Kind::Timestamp | Kind::TimestampInstant => DataType::Int64,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::String | Kind::Varchar | Kind::Char => DataType::Utf8,
        Kind::Binary => DataType::Binary,
        Kind::Decimal => DataType::Decimal128(orc_type.precision() as u8, orc_type.scale() as i8),
        Kind::Date => DataType::Date32,
        Kind::Union => DataType::Union(UnionFields::empty(), UnionMode::Sparse),
    };
    let child_fields = children.into_iter().map(|child| child.field).collect();
    Ok(OrcColumn {
        field: FileField::new(name, id, child_fields),
        data_type,
    })
}

/// Refuses the top-level column with this name if `orc_rust` cannot decode a type within it.
pub(super) fn check_decodable(column: &str, data_type: &DataType) -> Result<()> {
    let unsupported = match data_type {
        DataType::Union(..) => "an ORC union",
        DataType::Decimal128(0, _) => {
            "a decimal with no fixed scale, as Hive wrote them before 0.13"
        }
        DataType::List(child) | DataType::Map(child, _) => {
            return check_decodable(column, child.data_type());
        }
        DataType::Struct(members) => {
            return members
                .iter()
                .try_for_each(|member| check_decodable(column, member.data_type()));
        }
        _ => return Ok(()),
    };
    let detail = format!("the file's column {column} contains {unsupported}");
    Err(Problem::new(Cause::Unsupported, detail).with_remedy("Select the other columns."))
}
