//! Schemas and types.

use std::fmt;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::value_kind::{TimeUnit, ValueKind};

#[derive(Debug, Clone, PartialEq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Schema {
    #[serde(default)]
    pub schema_id: i32,
    #[serde(default, deserialize_with = "crate::lenient::null_as_default")]
    pub identifier_field_ids: Vec<i32>,
    pub fields: Vec<NestedField>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct NestedField {
    pub id: i32,
    pub name: String,
    #[serde(default)]
    pub required: bool,
    #[serde(rename = "type")]
    pub field_type: Type,
    pub doc: Option<String>,
    pub initial_default: Option<Json>,
    pub write_default: Option<Json>,
}

impl NestedField {
    pub fn optional(id: i32, name: &str, field_type: impl Into<Type>) -> Self {
        let (name, field_type) = (name.to_owned(), field_type.into());
        Self {
            id,
            name,
            required: false,
            field_type,
            doc: None,
            initial_default: None,
            write_default: None,
        }
    }

    /// This field with only the structs that lead to `id`. `None` if `id` is not reached through structs alone.
    pub fn narrowed_to(&self, id: i32) -> Option<Self> {
        match &self.field_type {
            _ if self.id == id => Some(self.clone()),
            Type::Struct(fields) => {
                let child = fields.iter().find_map(|field| field.narrowed_to(id))?;
                Some(Self {
                    field_type: Type::Struct(vec![child]),
                    ..self.clone()
                })
            }
            _ => None,
        }
    }
}

impl From<PrimitiveType> for Type {
    fn from(primitive: PrimitiveType) -> Self {
        Self::Primitive(primitive)
    }
}

/// A list's child is a field named `element`, and a map's are `key` and `value`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "WireType")]
pub enum Type {
    Primitive(PrimitiveType),
    Struct(Vec<NestedField>),
    List(Box<NestedField>),
    Map(Box<[NestedField; 2]>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PrimitiveType {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    Time,
    Timestamp,
    Timestamptz,
    TimestampNs,
    TimestamptzNs,
    String,
    Uuid,
    Fixed(u32),
    Binary,
    Unknown,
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
        precision: u8,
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
    pub fn parse(text: &str) -> Self {
        let name = text.to_ascii_lowercase().replace(' ', "");
        let plain = || {
            PLAIN_TYPES
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, plain)| plain.clone())
        };
        let decimal = || {
            let (precision, scale) = name
                .strip_prefix("decimal(")?
                .strip_suffix(')')?
                .split_once(',')?;
            Some(Self::Decimal {
                precision: precision.parse().ok()?,
                scale: scale.parse().ok()?,
            })
        };
        let fixed = || {
            name.strip_prefix("fixed[")?
                .strip_suffix(']')?
                .parse()
                .ok()
                .map(Self::Fixed)
        };
        let is_spatial = matches!(name.split('(').next(), Some("geometry" | "geography"));
        let written = || {
            if is_spatial {
                Self::Spatial(text.to_owned())
            } else {
                Self::Other(text.to_owned())
            }
        };
        plain()
            .or_else(decimal)
            .or_else(fixed)
            .unwrap_or_else(written)
    }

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
    pub fn children(&self) -> &[NestedField] {
        match self {
            Self::Primitive(_) => &[],
            Self::Struct(fields) => fields,
            Self::List(element) => std::slice::from_ref(element),
            Self::Map(pair) => pair.as_slice(),
        }
    }

    pub fn children_mut(&mut self) -> &mut [NestedField] {
        match self {
            Self::Primitive(_) => &mut [],
            Self::Struct(fields) => fields,
            Self::List(element) => std::slice::from_mut(element),
            Self::Map(pair) => pair.as_mut_slice(),
        }
    }

    /// Replaces each type that no table has with the nearest one in a table's schema, which may not hold its values.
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
            _ => self
                .children_mut()
                .iter_mut()
                .for_each(|child| child.field_type.restrict_to_table_types()),
        }
    }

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
            Self::Primitive(plain) => formatter.write_str(
                PLAIN_TYPES
                    .iter()
                    .find(|(_, known)| known == plain)
                    .map_or("", |(name, _)| name),
            ),
        }
    }
}

/// A field with its place in a schema.
#[derive(Debug, Clone)]
pub struct PlacedField<'a> {
    pub field: &'a NestedField,
    pub parent_id: Option<i32>,
    pub depth: usize,
    /// Names from the root, joined by dots.
    pub path: String,
}

impl Schema {
    pub fn of(fields: Vec<NestedField>) -> Self {
        Self {
            fields,
            ..Self::default()
        }
    }

    /// The top-level field that holds `id`, [narrowed](NestedField::narrowed_to) to it.
    pub fn path_to(&self, id: i32) -> Option<NestedField> {
        self.fields.iter().find_map(|field| field.narrowed_to(id))
    }

    /// Every field at every depth, each parent before its children.
    pub fn flatten(&self) -> Vec<PlacedField<'_>> {
        fn visit<'a>(
            fields: &'a [NestedField],
            parent: Option<&PlacedField<'a>>,
            flattened: &mut Vec<PlacedField<'a>>,
        ) {
            for field in fields {
                let placed = PlacedField {
                    field,
                    parent_id: parent.map(|parent| parent.field.id),
                    depth: parent.map_or(0, |parent| parent.depth + 1),
                    path: parent.map_or_else(
                        || field.name.clone(),
                        |parent| format!("{}.{}", parent.path, field.name),
                    ),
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
            }) => Self::List(Box::new(child(
                element_id,
                "element",
                element_required,
                element,
            ))),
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
