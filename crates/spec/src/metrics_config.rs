//! Which metrics a writer records for each column, by the rules of Iceberg's Java library.

use std::collections::{BTreeMap, HashMap};

use crate::metadata::TableMetadata;
use crate::partition::Transform;
use crate::schema::{NestedField, Type};

pub const DEFAULT_PROPERTY: &str = "write.metadata.metrics.default";
pub const COLUMN_PREFIX: &str = "write.metadata.metrics.column.";
const MAX_INFERRED_PROPERTY: &str = "write.metadata.metrics.max-inferred-column-defaults";
const DEFAULT_MAX_INFERRED: usize = 100;
const DEFAULT_MODE: MetricsMode = MetricsMode::Truncate(16);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetricsMode {
    None,
    Counts,
    Truncate(usize),
    Full,
}

/// The mode of every column of a table's current schema.
pub struct MetricsConfig {
    /// Of a column that nothing else gives a mode.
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

    pub fn has_bounds(self) -> bool {
        matches!(self, Self::Truncate(_) | Self::Full)
    }
}

impl MetricsConfig {
    /// A mode that does not parse is ignored, as Java ignores it.
    pub fn of(metadata: &TableMetadata) -> Self {
        let properties = &metadata.properties;
        let configured = properties
            .get(DEFAULT_PROPERTY)
            .map(|text| MetricsMode::parse(text).unwrap_or(DEFAULT_MODE));
        let mut config = Self {
            default: configured.unwrap_or(DEFAULT_MODE),
            by_field_id: HashMap::new(),
        };
        let Some(schema) = metadata.schema(metadata.current_schema_id) else {
            return config;
        };

        if configured.is_none() {
            let mut ids = Vec::new();
            primitives_by_level(&schema.fields, &mut ids);
            let past_limit = ids.into_iter().skip(max_inferred(properties));
            config
                .by_field_id
                .extend(past_limit.map(|id| (id, MetricsMode::None)));
        }
        // A sorted column has bounds whatever the default is, as the order is of no use without them.
        let sorted_mode = if config.default.has_bounds() {
            config.default
        } else {
            DEFAULT_MODE
        };
        let sorted = metadata
            .sort_order()
            .into_iter()
            .flat_map(|order| &order.fields)
            .map(|field| &field.term);
        for term in
            sorted.filter(|term| !matches!(term.transform, Transform::Bucket(_) | Transform::Void))
        {
            config
                .by_field_id
                .extend(term.source_ids.iter().map(|id| (*id, sorted_mode)));
        }
        for column in schema.flatten() {
            let own = properties.get(&format!("{COLUMN_PREFIX}{}", column.path));
            config.by_field_id.extend(
                own.and_then(|text| MetricsMode::parse(text))
                    .map(|mode| (column.field.id, mode)),
            );
        }
        config
    }

    /// Full metrics for every column, which a position delete file always has.
    pub fn full() -> Self {
        Self {
            default: MetricsMode::Full,
            by_field_id: HashMap::new(),
        }
    }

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

/// The primitives among `fields` come before any that lie below them.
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
