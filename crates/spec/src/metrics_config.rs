//! Which metrics a writer records for each column, by the rules of Iceberg's Java library.

use std::collections::{BTreeMap, HashMap};

use crate::metadata::TableMetadata;
use crate::partition::Transform;
use crate::schema::{NestedField, Type};

/// The table property that gives the mode of every column that has none of its own.
pub const DEFAULT_PROPERTY: &str = "write.metadata.metrics.default";
/// The start of the table property that gives one column's mode. The column's path follows it.
pub const COLUMN_PREFIX: &str = "write.metadata.metrics.column.";
const MAX_INFERRED_PROPERTY: &str = "write.metadata.metrics.max-inferred-column-defaults";
const DEFAULT_MAX_INFERRED: usize = 100;
const DEFAULT_MODE: MetricsMode = MetricsMode::Truncate(16);

/// How much a manifest entry records about a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetricsMode {
    /// No metrics are recorded.
    None,
    /// The counts of values, nulls and NaNs are recorded, but no bounds.
    Counts,
    /// The counts are recorded, and bounds of at most this many characters or bytes.
    Truncate(usize),
    /// The counts are recorded, and bounds of any length.
    Full,
}

/// The mode of every column of a table's current schema.
pub struct MetricsConfig {
    /// The mode of a column that nothing else gives one.
    pub default: MetricsMode,
    by_field_id: HashMap<i32, MetricsMode>,
}

impl MetricsMode {
    fn parse(text: &str) -> Option<Self> {
        match text.trim().to_lowercase().as_str() {
            "none" => Some(Self::None),
            "counts" => Some(Self::Counts),
            "full" => Some(Self::Full),
            other => {
                let length = other
                    .strip_prefix("truncate(")?
                    .strip_suffix(')')?
                    .parse()
                    .ok()?;
                (length > 0).then_some(Self::Truncate(length))
            }
        }
    }

    /// Whether the mode records lower and upper bounds.
    pub fn has_bounds(self) -> bool {
        matches!(self, Self::Truncate(_) | Self::Full)
    }
}

impl MetricsConfig {
    /// Works out each column's mode from the table's properties and its sort order. A mode that
    /// does not parse is ignored, as Java ignores it.
    pub fn for_table(metadata: &TableMetadata) -> Self {
        let properties = &metadata.properties;
        let configured_default = properties.get(DEFAULT_PROPERTY);
        let default = configured_default
            .and_then(|text| MetricsMode::parse(text))
            .unwrap_or(DEFAULT_MODE);
        let mut by_field_id = HashMap::new();
        let Some(schema) = metadata.schema(metadata.current_schema_id) else {
            return Self {
                default,
                by_field_id,
            };
        };

        // Unless the table sets a default, only its first columns have metrics.
        if configured_default.is_none() {
            let mut ids = Vec::new();
            primitives_by_level(&schema.fields, &mut ids);
            for id in ids.into_iter().skip(max_inferred(properties)) {
                by_field_id.insert(id, MetricsMode::None);
            }
        }

        // A sorted column has bounds whatever the default is, as the order is of no use without
        // them.
        let sorted_mode = if default.has_bounds() {
            default
        } else {
            DEFAULT_MODE
        };
        let sort_fields = metadata.sort_order().map_or(&[][..], |order| &order.fields);
        for field in sort_fields {
            if !matches!(field.term.transform, Transform::Bucket(_) | Transform::Void) {
                by_field_id.extend(field.term.source_ids.iter().map(|id| (*id, sorted_mode)));
            }
        }

        for column in schema.flatten() {
            let configured = properties.get(&format!("{COLUMN_PREFIX}{}", column.path));
            if let Some(mode) = configured.and_then(|text| MetricsMode::parse(text)) {
                by_field_id.insert(column.field.id, mode);
            }
        }
        Self {
            default,
            by_field_id,
        }
    }

    /// Gives every column full metrics, which a position delete file always has.
    pub fn full() -> Self {
        Self {
            default: MetricsMode::Full,
            by_field_id: HashMap::new(),
        }
    }

    /// Returns a column's mode, which is the default for an id that the schema lacks.
    pub fn mode(&self, field_id: i32) -> MetricsMode {
        self.by_field_id
            .get(&field_id)
            .copied()
            .unwrap_or(self.default)
    }
}

fn max_inferred(properties: &BTreeMap<String, String>) -> usize {
    properties
        .get(MAX_INFERRED_PROPERTY)
        .and_then(|text| text.trim().parse().ok())
        .unwrap_or(DEFAULT_MAX_INFERRED)
}

/// Appends the ids of the primitives among `fields`, and then of those that lie below them.
fn primitives_by_level(fields: &[NestedField], ids: &mut Vec<i32>) {
    ids.extend(
        fields
            .iter()
            .filter(|field| matches!(field.field_type, Type::Primitive(_)))
            .map(|field| field.id),
    );
    for field in fields {
        primitives_by_level(field.field_type.children(), ids);
    }
}
