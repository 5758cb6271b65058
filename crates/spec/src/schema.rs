//! A table's schemas and the types of their fields.

use std::fmt;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::value_kind::{TimeUnit, ValueKind};

/// The columns that a table had at some time.
#[derive(Debug, Clone, PartialEq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Schema {
    /// The id by which snapshots name the schema. It is 0 where version 1 gives none.
    #[serde(default)]
    pub schema_id: i32,
    /// The columns that together identify a row, if the table names any.
    #[serde(default, deserialize_with = "crate::lenient::null_as_default")]
    pub identifier_field_ids: Vec<i32>,
    /// The top-level columns, in order.
    pub fields: Vec<NestedField>,
}

/// A column, a member of a struct, or the child of a list or a map.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NestedField {
    /// The field id, which stays the same when the field is renamed or moved.
    pub id: i32,
    /// The field's own name, without those of its parents.
    pub name: String,
    /// Whether the field's value cannot be null.
    #[serde(default)]
    pub required: bool,
    /// The type of the field's values.
    #[serde(rename = "type")]
    pub field_type: Type,
    /// The comment that the table's author gave the field.
    pub doc: Option<String>,
    /// The value in rows from before the field was added, in the spec's JSON form.
    pub initial_default: Option<Json>,
    /// The value for a new row that gives none, in the spec's JSON form.
    pub write_default: Option<Json>,
}

impl NestedField {
    /// Makes a field that may be null, and has no comment and no default.
    pub fn optional(id: i32, name: &str, field_type: impl Into<Type>) -> Self {
        Self {
            id,
            name: name.to_owned(),
            required: false,
            field_type: field_type.into(),
            doc: None,
            initial_default: None,
            write_default: None,
        }
    }

    /// Returns this field with only the structs that lead to `id`, or `None` if `id` is not reached
    /// through structs alone.
    pub fn narrowed_to(&self, id: i32) -> Option<Self> {
        if self.id == id {
            return Some(self.clone());
        }
        let Type::Struct(fields) = &self.field_type else {
            return None;
        };
        let child = fields.iter().find_map(|field| field.narrowed_to(id))?;
        Some(Self {
            field_type: Type::Struct(vec![child]),
            ..self.clone()
        })
    }
}

impl From<PrimitiveType> for Type {
    fn from(primitive: PrimitiveType) -> Self {
        Self::Primitive(primitive)
    }
}

/// The type of a field. The children of every nested type are fields too.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "WireType")]
pub enum Type {
    /// A type that has no fields inside it.
    Primitive(PrimitiveType),
    /// A record of these fields.
    Struct(Vec<NestedField>),
    /// A list, whose child is a field named `element`.
    List(Box<NestedField>),
    /// A map, whose children are fields named `key` and `value`, in that order.
    Map(Box<[NestedField; 2]>),
}

/// A type that has no fields inside it: one of the spec's, or one that only a file can have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PrimitiveType {
    /// True or false.
    Boolean,
    /// A signed 32-bit integer.
    Int,
    /// A signed 64-bit integer.
    Long,
    /// A 32-bit IEEE 754 number.
    Float,
    /// A 64-bit IEEE 754 number.
    Double,
    /// A fixed-point number.
    Decimal {
        /// The number of digits in all, which the spec limits to 38.
        precision: u8,
        /// The number of digits after the point.
        scale: u8,
    },
    /// A calendar date, as days since 1970-01-01.
    Date,
    /// A time of day with no zone, as microseconds since midnight.
    Time,
    /// A date and time with no zone, as microseconds since 1970.
    Timestamp,
    /// An instant, as microseconds since 1970 in UTC.
    Timestamptz,
    /// A date and time with no zone, as nanoseconds since 1970.
    TimestampNs,
    /// An instant, as nanoseconds since 1970 in UTC.
    TimestamptzNs,
    /// UTF-8 text of any length.
    String,
    /// A universally unique identifier of 16 bytes.
    Uuid,
    /// Exactly this many bytes.
    Fixed(u32),
    /// Any number of bytes.
    Binary,
    /// The spec's placeholder for a type that is yet to be chosen, whose values are all null.
    Unknown,
    /// A semi-structured value that carries its own types.
    Variant,
    /// Geometry or geography, as written, with its parameters.
    Spatial(String),
    /// A name that the spec does not have. The rest of the table can still be shown.
    Other(String),
    /// A time in nanoseconds. No table has this type, but a Parquet file that belongs to none may.
    TimeNs,
    /// Parquet's interval or Arrow's duration, as text. No table has this type either.
    Interval,
    /// A decimal of 39 to 76 digits. No table has this type either.
    WideDecimal {
        /// The number of digits in all.
        precision: u8,
        /// The number of digits after the point.
        scale: u8,
    },
}

const PLAIN_TYPES: [(&str, PrimitiveType); 16] = [
    ("boolean", PrimitiveType::Boolean),
    ("int", PrimitiveType::Int),
    ("long", PrimitiveType::Long),
    ("float", PrimitiveType::Float),
    ("double", PrimitiveType::Double),
    ("date", PrimitiveType::Date),
    ("time", PrimitiveType::Time),
    ("timestamp", PrimitiveType::Timestamp),
    ("timestamptz", PrimitiveType::Timestamptz),
    ("timestamp_ns", PrimitiveType::TimestampNs),
    ("timestamptz_ns", PrimitiveType::TimestamptzNs),
    ("string", PrimitiveType::String),
    ("uuid", PrimitiveType::Uuid),
    ("binary", PrimitiveType::Binary),
    ("unknown", PrimitiveType::Unknown),
    ("variant", PrimitiveType::Variant),
];

impl PrimitiveType {
    /// Reads a type's name, whatever its case and its spaces. A name that is not understood becomes
    /// [`Self::Other`].
    pub fn parse(text: &str) -> Self {
        let name = text.to_ascii_lowercase().replace(' ', "");
        if let Some((_, plain)) = PLAIN_TYPES.iter().find(|(known, _)| *known == name) {
            return plain.clone();
        }
        if let Some(primitive) = Self::parse_decimal(&name).or_else(|| Self::parse_fixed(&name)) {
            return primitive;
        }
        match name.split('(').next() {
            Some("geometry" | "geography") => Self::Spatial(text.to_owned()),
            _ => Self::Other(text.to_owned()),
        }
    }

    fn parse_decimal(name: &str) -> Option<Self> {
        let parameters = name.strip_prefix("decimal(")?.strip_suffix(')')?;
        let (precision, scale) = parameters.split_once(',')?;
        Some(Self::Decimal {
            precision: precision.parse().ok()?,
            scale: scale.parse().ok()?,
        })
    }

    fn parse_fixed(name: &str) -> Option<Self> {
        let length = name.strip_prefix("fixed[")?.strip_suffix(']')?;
        length.parse().ok().map(Self::Fixed)
    }

    /// Returns how the type's values are decoded from bounds and written as text.
    pub fn value_kind(&self) -> ValueKind {
        match self {
            Self::Boolean => ValueKind::Boolean,
            Self::Int | Self::Long => ValueKind::Integer,
            Self::Float => ValueKind::Float,
            Self::Double => ValueKind::Double,
            Self::Decimal { scale, .. } => ValueKind::Decimal {
                scale: (*scale).into(),
            },
            Self::Date => ValueKind::Date,
            Self::Time => ValueKind::Time(TimeUnit::Micros),
            Self::TimeNs => ValueKind::Time(TimeUnit::Nanos),
            Self::Timestamp => ValueKind::Timestamp {
                unit: TimeUnit::Micros,
                utc: false,
            },
            Self::Timestamptz => ValueKind::Timestamp {
                unit: TimeUnit::Micros,
                utc: true,
            },
            Self::TimestampNs => ValueKind::Timestamp {
                unit: TimeUnit::Nanos,
                utc: false,
            },
            Self::TimestamptzNs => ValueKind::Timestamp {
                unit: TimeUnit::Nanos,
                utc: true,
            },
            Self::String => ValueKind::String,
            Self::Uuid => ValueKind::Uuid,
            Self::Fixed(_) | Self::Binary => ValueKind::Binary,
            Self::Spatial(_) => ValueKind::Point,
            Self::Unknown
            | Self::Variant
            | Self::Other(_)
            | Self::Interval
            | Self::WideDecimal { .. } => ValueKind::Opaque,
        }
    }
}

impl Type {
    /// Returns the fields directly inside this type, of which a primitive has none.
    pub fn children(&self) -> &[NestedField] {
        match self {
            Self::Primitive(_) => &[],
            Self::Struct(fields) => fields,
            Self::List(element) => std::slice::from_ref(element),
            Self::Map(pair) => pair.as_slice(),
        }
    }

    /// Returns the fields directly inside this type, to be changed in place.
    pub fn children_mut(&mut self) -> &mut [NestedField] {
        match self {
            Self::Primitive(_) => &mut [],
            Self::Struct(fields) => fields,
            Self::List(element) => std::slice::from_mut(element),
            Self::Map(pair) => pair.as_mut_slice(),
        }
    }

    /// Replaces each type that no table has with the nearest one in a table's schema, which may not
    /// hold its values.
    pub fn restrict_to_table_types(&mut self) {
        match self {
            Self::Primitive(primitive @ PrimitiveType::TimeNs) => *primitive = PrimitiveType::Time,
            Self::Primitive(primitive @ PrimitiveType::Interval) => {
                *primitive = PrimitiveType::String
            }
            Self::Primitive(PrimitiveType::WideDecimal { precision, scale }) => {
                *self = PrimitiveType::Decimal {
                    precision: *precision,
                    scale: *scale,
                }
                .into();
            }
            _ => {
                for child in self.children_mut() {
                    child.field_type.restrict_to_table_types();
                }
            }
        }
    }

    /// Returns a primitive's kind of value. A nested type's is [`ValueKind::Opaque`].
    pub fn value_kind(&self) -> ValueKind {
        if let Self::Primitive(primitive) = self {
            primitive.value_kind()
        } else {
            ValueKind::Opaque
        }
    }
}

/// A nested type shows its kind alone, without its children.
impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Struct(_) => formatter.write_str("struct"),
            Self::List(_) => formatter.write_str("list"),
            Self::Map(_) => formatter.write_str("map"),
            Self::Primitive(
                PrimitiveType::Decimal { precision, scale }
                | PrimitiveType::WideDecimal { precision, scale },
            ) => write!(formatter, "decimal({precision}, {scale})"),
            Self::Primitive(PrimitiveType::TimeNs) => formatter.write_str("time_ns"),
            Self::Primitive(PrimitiveType::Interval) => formatter.write_str("interval"),
            Self::Primitive(PrimitiveType::Fixed(length)) => write!(formatter, "fixed[{length}]"),
            Self::Primitive(PrimitiveType::Spatial(text) | PrimitiveType::Other(text)) => {
                formatter.write_str(text)
            }
            Self::Primitive(plain) => {
                let listed = PLAIN_TYPES.iter().find(|(_, known)| known == plain);
                formatter.write_str(listed.map_or("", |(name, _)| name))
            }
        }
    }
}

/// A field with its position in a schema's tree.
#[derive(Debug, Clone)]
pub struct FlattenedField<'a> {
    /// The field itself, with its children.
    pub field: &'a NestedField,
    /// The id of the field that holds this one, or `None` for a top-level column.
    pub parent_id: Option<i32>,
    /// How many fields lie above this one, which is 0 for a top-level column.
    pub depth: usize,
    /// The names from the top-level column down to this field, joined by dots.
    pub path: String,
}

impl Schema {
    /// Makes a schema of these columns, with the id 0 and no identifier fields.
    pub fn from_fields(fields: Vec<NestedField>) -> Self {
        Self {
            fields,
            ..Self::default()
        }
    }

    /// Returns the top-level field that holds `id`, [narrowed](NestedField::narrowed_to) to it.
    pub fn narrowed_column(&self, id: i32) -> Option<NestedField> {
        self.fields.iter().find_map(|field| field.narrowed_to(id))
    }

    /// Returns every field at every depth, each parent before its children.
    pub fn flatten(&self) -> Vec<FlattenedField<'_>> {
        fn visit<'a>(
            fields: &'a [NestedField],
            parent: Option<&FlattenedField<'a>>,
            flattened: &mut Vec<FlattenedField<'a>>,
        ) {
            for field in fields {
                let path = match parent {
                    Some(parent) => format!("{}.{}", parent.path, field.name),
                    None => field.name.clone(),
                };
                let placed = FlattenedField {
                    field,
                    parent_id: parent.map(|parent| parent.field.id),
                    depth: parent.map_or(0, |parent| parent.depth + 1),
                    path,
                };
                flattened.push(placed.clone());
                visit(field.field_type.children(), Some(&placed), flattened);
            }
        }
        let mut flattened = Vec::new();
        visit(&self.fields, None, &mut flattened);
        flattened
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a type is neither a name nor a valid struct, list or map"
)]
enum WireType {
    Primitive(String),
    Nested(WireNested),
}

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "lowercase",
    rename_all_fields = "kebab-case"
)]
enum WireNested {
    Struct {
        fields: Vec<NestedField>,
    },
    List {
        element_id: i32,
        element_required: Option<bool>,
        element: Type,
    },
    Map {
        key_id: i32,
        key: Type,
        value_id: i32,
        value_required: Option<bool>,
        value: Type,
    },
}

impl From<WireType> for Type {
    fn from(wire: WireType) -> Self {
        let child = |id, name: &str, required: Option<bool>, field_type: Type| NestedField {
            required: required.unwrap_or(false),
            ..NestedField::optional(id, name, field_type)
        };
        match wire {
            WireType::Primitive(name) => Self::Primitive(PrimitiveType::parse(&name)),
            WireType::Nested(WireNested::Struct { fields }) => Self::Struct(fields),
            WireType::Nested(WireNested::List {
                element_id,
                element_required,
                element,
            }) => {
                let element = child(element_id, "element", element_required, element);
                Self::List(Box::new(element))
            }
            WireType::Nested(WireNested::Map {
                key_id,
                key,
                value_id,
                value_required,
                value,
            }) => Self::Map(Box::new([
                child(key_id, "key", Some(true), key),
                child(value_id, "value", value_required, value),
            ])),
        }
    }
}

/// Gives the fields, at every depth, the ids that follow `last_id`, and advances it. As in Java,
/// siblings get theirs before any field below them.
pub fn assign_ids(fields: &mut [NestedField], last_id: &mut i32) {
    for field in fields.iter_mut() {
        *last_id = last_id.saturating_add(1);
        field.id = *last_id;
    }
    for field in fields {
        assign_ids(field.field_type.children_mut(), last_id);
    }
}
