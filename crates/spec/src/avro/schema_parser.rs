//! Parses the JSON schema in an Avro file's header, within limits.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{AvroField, AvroType, LogicalType};
use crate::{Error, Result, json};

/// Named types can be repeated by reference, so a short schema could otherwise expand without end.
const MAX_TYPES: usize = 20_000;

const MAX_DEPTH: usize = 32;

/// Such a field costs time for each record, and no bytes. A manifest has one at most.
const MAX_EMPTY_FIELDS: usize = 100;

impl AvroType {
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        SchemaParser::default().parse_type(&parse_json(text)?, 0)
    }

    pub(crate) fn parse_annotated(text: &[u8]) -> Result<Self> {
        SchemaParser {
            keeps_logical_types: true,
            ..SchemaParser::default()
        }
        .parse_type(&parse_json(text)?, 0)
    }

    /// Whether a value takes no bytes.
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
    fn from_json(json: &Json) -> Option<Self> {
        Some(
            match json["logicalType"].as_str().or(json["type"]
                .as_str()
                .filter(|type_name| *type_name == "enum"))?
            {
                "date" => Self::Date,
                "time-millis" => Self::Time {
                    micros_per_unit: 1000,
                },
                "time-micros" => Self::Time { micros_per_unit: 1 },
                "timestamp-millis" | "local-timestamp-millis" => Self::Timestamp {
                    micros_per_unit: 1000,
                },
                "timestamp-micros" | "local-timestamp-micros" => {
                    Self::Timestamp { micros_per_unit: 1 }
                }
                "timestamp-nanos" | "local-timestamp-nanos" => Self::TimestampNanos,
                "decimal" => Self::Decimal {
                    scale: json["scale"].as_u64().unwrap_or(0).try_into().ok()?,
                },
                "map" if json["type"] == "array" => Self::Map,
                "enum" => Self::Enum,
                _ => return None,
            },
        )
    }
}

fn parse_json(text: &[u8]) -> Result<Json> {
    json::check_size(text)?;
    let invalid = |error| {
        json::too_deep(&error).unwrap_or(Error::corrupt("its Avro schema is not valid JSON"))
    };
    serde_json::from_slice(text).map_err(invalid)
}

#[derive(Default)]
struct SchemaParser<'a> {
    keeps_logical_types: bool,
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
                "its Avro schema is past the limit of {limits}"
            )));
        }
        let depth = depth + 1;
        let invalid = || Error::corrupt("its Avro schema is not valid");
        let type_name = match json {
            Json::Array(all) => {
                return all
                    .iter()
                    .map(|branch| self.parse_type(branch, depth))
                    .collect::<Result<_>>()
                    .map(AvroType::Union);
            }
            Json::String(name) => name,
            _ => match json.get("type").ok_or_else(invalid)? {
                Json::String(name) => name,
                inner => return self.parse_type(inner, depth),
            },
        };
        if let ("record" | "fixed" | "enum", Some(name)) =
            (type_name.as_str(), json["name"].as_str())
        {
            self.named.insert(unqualified(name), json);
        }
        let avro_type = match type_name.as_str() {
            "null" => AvroType::Null,
            "boolean" => AvroType::Boolean,
            "int" | "long" | "enum" => AvroType::Long,
            "float" => AvroType::Float,
            "double" => AvroType::Double,
            "bytes" => AvroType::Bytes,
            "string" => AvroType::String,
            "fixed" => AvroType::Fixed(
                json["size"]
                    .as_u64()
                    .and_then(|size| size.try_into().ok())
                    .ok_or_else(invalid)?,
            ),
            "array" => AvroType::Array(Box::new(self.parse_type(&json["items"], depth)?)),
            "map" => AvroType::Map(Box::new(self.parse_type(&json["values"], depth)?)),
            "record" => {
                let fields = json["fields"]
                    .as_array()
                    .ok_or_else(invalid)?
                    .iter()
                    .map(|field| {
                        Ok(AvroField {
                            name: field["name"].as_str().ok_or_else(invalid)?.to_owned(),
                            id: field["field-id"].as_i64().and_then(|id| id.try_into().ok()),
                            avro_type: self.parse_type(&field["type"], depth)?,
                        })
                    });
                AvroType::Record(fields.collect::<Result<_>>()?)
            }
            name => {
                let definition = *self.named.get(unqualified(name)).ok_or_else(invalid)?;
                self.parse_type(definition, depth)?
            }
        };
        self.empty_fields += avro_type
            .fields()
            .iter()
            .filter(|field| field.avro_type.takes_no_bytes())
            .count();
        if self.empty_fields > MAX_EMPTY_FIELDS
            || matches!(&avro_type, AvroType::Array(item) if item.takes_no_bytes())
        {
            let limit = format!(
                "a list of empty values, or is past the limit of {MAX_EMPTY_FIELDS} empty fields"
            );
            return Err(Error::TooLarge(format!("its Avro schema has {limit}")));
        }
        Ok(
            match LogicalType::from_json(json).filter(|_| self.keeps_logical_types) {
                Some(annotation) => AvroType::Annotated(annotation, Box::new(avro_type)),
                None => avro_type,
            },
        )
    }
}

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
