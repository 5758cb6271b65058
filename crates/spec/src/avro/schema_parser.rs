//! Parses the JSON schema in an Avro file's header, within limits.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{AvroField, AvroType, LogicalType};
use crate::{Error, Result, json};

/// Named types can be repeated by reference, so a short schema could otherwise expand without end.
const MAX_TYPES: usize = 20_000;

const MAX_DEPTH: usize = 32;

/// A field that takes no bytes still costs time for each record. A manifest has one at most.
const MAX_EMPTY_FIELDS: usize = 100;

impl AvroType {
    /// Parses a schema's JSON, and ignores its logical types.
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        SchemaParser::default().parse_type(&parse_json(text)?, 0)
    }

    /// Parses a schema's JSON, and keeps its logical types as [`Self::Annotated`].
    pub(crate) fn parse_annotated(text: &[u8]) -> Result<Self> {
        let mut parser = SchemaParser {
            keeps_logical_types: true,
            ..SchemaParser::default()
        };
        parser.parse_type(&parse_json(text)?, 0)
    }

    /// Whether every value of this type is encoded as nothing at all.
    fn takes_no_bytes(&self) -> bool {
        match self {
            Self::Null | Self::Fixed(0) => true,
            Self::Record(fields) => fields.iter().all(|field| field.avro_type.takes_no_bytes()),
            Self::Annotated(_, inner) => inner.takes_no_bytes(),
            _ => false,
        }
    }
}

impl LogicalType {
    /// Returns `None` if the type has no logical type that matters here.
    fn from_json(json: &Json) -> Option<Self> {
        let name = match json["logicalType"].as_str() {
            Some(name) => name,
            None if json["type"] == "enum" => "enum",
            None => return None,
        };
        Some(match name {
            "date" => Self::Date,
            "time-millis" => Self::Time {
                micros_per_unit: 1000,
            },
            "time-micros" => Self::Time { micros_per_unit: 1 },
            "timestamp-millis" | "local-timestamp-millis" => Self::Timestamp {
                micros_per_unit: 1000,
            },
            "timestamp-micros" | "local-timestamp-micros" => Self::Timestamp { micros_per_unit: 1 },
            "timestamp-nanos" | "local-timestamp-nanos" => Self::TimestampNanos,
            "decimal" => Self::Decimal {
                scale: json["scale"].as_u64().unwrap_or(0).try_into().ok()?,
            },
            "map" if json["type"] == "array" => Self::Map,
            "enum" => Self::Enum,
            _ => return None,
        })
    }
}

fn parse_json(text: &[u8]) -> Result<Json> {
    json::check_size(text)?;
    let invalid = |error| {
        json::too_deep(&error).unwrap_or(Error::corrupt("the file's Avro schema is not valid JSON"))
    };
    serde_json::from_slice(text).map_err(invalid)
}

#[derive(Default)]
struct SchemaParser<'a> {
    keeps_logical_types: bool,
    /// The definitions of the named types so far, by unqualified name.
    named: HashMap<&'a str, &'a Json>,
    type_count: usize,
    empty_fields: usize,
}

impl<'a> SchemaParser<'a> {
    fn parse_type(&mut self, json: &'a Json, depth: usize) -> Result<AvroType> {
        self.type_count += 1;
        if self.type_count > MAX_TYPES || depth > MAX_DEPTH {
            let limits = format!("{MAX_TYPES} types or {MAX_DEPTH} levels");
            return Err(Error::TooLarge(format!(
                "the file's Avro schema exceeds the limit of {limits}"
            )));
        }
        let depth = depth + 1;

        let type_name = match json {
            Json::Array(branches) => {
                let branches = branches.iter().map(|branch| self.parse_type(branch, depth));
                return Ok(AvroType::Union(branches.collect::<Result<_>>()?));
            }
            Json::String(name) => name,
            _ => match json.get("type").ok_or_else(invalid_schema)? {
                Json::String(name) => name,
                inner => return self.parse_type(inner, depth),
            },
        };
        if matches!(type_name.as_str(), "record" | "fixed" | "enum")
            && let Some(name) = json["name"].as_str()
        {
            self.named.insert(unqualified(name), json);
        }

        let avro_type = self.parse_by_name(type_name, json, depth)?;
        self.check_empty_values(&avro_type)?;
        if self.keeps_logical_types
            && let Some(logical_type) = LogicalType::from_json(json)
        {
            return Ok(AvroType::Annotated(logical_type, Box::new(avro_type)));
        }
        Ok(avro_type)
    }

    /// Parses a type that is not a union. `json` holds its attributes, such as a record's fields.
    fn parse_by_name(&mut self, type_name: &str, json: &'a Json, depth: usize) -> Result<AvroType> {
        Ok(match type_name {
            "null" => AvroType::Null,
            "boolean" => AvroType::Boolean,
            "int" | "long" | "enum" => AvroType::Long,
            "float" => AvroType::Float,
            "double" => AvroType::Double,
            "bytes" => AvroType::Bytes,
            "string" => AvroType::String,
            "fixed" => {
                let size = json["size"].as_u64().and_then(|size| size.try_into().ok());
                AvroType::Fixed(size.ok_or_else(invalid_schema)?)
            }
            "array" => AvroType::Array(Box::new(self.parse_type(&json["items"], depth)?)),
            "map" => AvroType::Map(Box::new(self.parse_type(&json["values"], depth)?)),
            "record" => {
                let fields = json["fields"].as_array().ok_or_else(invalid_schema)?;
                let fields = fields.iter().map(|field| self.parse_field(field, depth));
                AvroType::Record(fields.collect::<Result<_>>()?)
            }
            reference => {
                let definition = self.named.get(unqualified(reference)).copied();
                self.parse_type(definition.ok_or_else(invalid_schema)?, depth)?
            }
        })
    }

    fn parse_field(&mut self, json: &'a Json, depth: usize) -> Result<AvroField> {
        Ok(AvroField {
            name: json["name"].as_str().ok_or_else(invalid_schema)?.to_owned(),
            id: json["field-id"].as_i64().and_then(|id| id.try_into().ok()),
            avro_type: self.parse_type(&json["type"], depth)?,
        })
    }

    /// Limits the values that take no bytes, as the file's size does not bound the work on them.
    fn check_empty_values(&mut self, avro_type: &AvroType) -> Result<()> {
        let fields = avro_type.fields().iter();
        self.empty_fields += fields
            .filter(|field| field.avro_type.takes_no_bytes())
            .count();
        let has_empty_items = matches!(avro_type, AvroType::Array(item) if item.takes_no_bytes());
        if self.empty_fields > MAX_EMPTY_FIELDS || has_empty_items {
            let limit = format!(
                "a list of empty values, or exceeds the limit of {MAX_EMPTY_FIELDS} empty fields"
            );
            return Err(Error::TooLarge(format!(
                "the file's Avro schema has {limit}"
            )));
        }
        Ok(())
    }
}

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn invalid_schema() -> Error {
    Error::corrupt("the file's Avro schema is not valid")
}
