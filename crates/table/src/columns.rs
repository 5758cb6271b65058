//! Names and types for field ids, across all of a table's schemas.

use std::cmp::Reverse;
use std::collections::HashMap;

use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{PartitionField, PartitionSpec, Term, Transform};
use icesonde_spec::reserved::{position_delete_fields, table_row_fields};
use icesonde_spec::schema::Type;
use icesonde_spec::value_kind::ValueKind;

/// Every field that the table has had, under its latest name and type.
pub struct KnownColumns(HashMap<i32, KnownColumn>);

/// One field, as the current schema has it or else as the newest schema that has it does.
pub struct KnownColumn {
    /// The names from the top-level column down to the field, joined by dots.
    pub path: String,
    /// The type as the spec names it. A nested type is only `struct`, `list` or `map`.
    pub type_name: String,
    /// How the field's bounds are decoded and written as text.
    pub kind: ValueKind,
    /// Whether only schemas other than the current one have the field.
    pub is_dropped: bool,
    /// Whether the field lies inside a struct, a list or a map.
    pub is_nested: bool,
    /// Whether it is a primitive field of one of the table's schemas.
    is_schema_leaf: bool,
}

impl KnownColumns {
    /// Gathers the fields of every schema, and the reserved ones that metrics may name.
    pub(crate) fn new(metadata: &TableMetadata) -> Self {
        let mut known = HashMap::new();
        // Delete files and row lineage have metrics too.
        for field in position_delete_fields()
            .into_iter()
            .chain(table_row_fields())
        {
            let column = KnownColumn {
                path: field.name,
                type_name: field.field_type.to_string(),
                kind: field.field_type.value_kind(),
                is_dropped: false,
                is_nested: false,
                is_schema_leaf: false,
            };
            known.insert(field.id, column);
        }

        // The current schema comes first, and then the others from the newest.
        let mut schemas: Vec<_> = metadata.schemas.iter().collect();
        schemas.sort_by_key(|schema| {
            let is_old = schema.schema_id != metadata.current_schema_id;
            (is_old, Reverse(schema.schema_id))
        });
        for schema in schemas {
            for placed in schema.flatten() {
                known.entry(placed.field.id).or_insert_with(|| KnownColumn {
                    is_nested: placed.depth > 0,
                    is_schema_leaf: matches!(placed.field.field_type, Type::Primitive(_)),
                    path: placed.path,
                    type_name: placed.field.field_type.to_string(),
                    kind: placed.field.field_type.value_kind(),
                    is_dropped: schema.schema_id != metadata.current_schema_id,
                });
            }
        }
        Self(known)
    }

    /// Returns the field with this id, or `None` if no schema that the table records has it.
    pub fn get(&self, id: i32) -> Option<&KnownColumn> {
        self.0.get(&id)
    }

    /// Lists the id and the kind of each primitive field that any of the table's schemas has.
    pub(crate) fn primitive_fields(&self) -> Vec<(i32, ValueKind)> {
        let leaves = self.0.iter().filter(|(_, column)| column.is_schema_leaf);
        leaves.map(|(id, column)| (*id, column.kind)).collect()
    }

    /// Returns a field's kind of value, which is [`ValueKind::Opaque`] for an unknown id.
    pub fn kind(&self, id: i32) -> ValueKind {
        self.get(id).map_or(ValueKind::Opaque, |column| column.kind)
    }

    /// Returns the fields' paths, joined by commas. An unknown id is written as `field 7`.
    pub fn names(&self, ids: &[i32]) -> String {
        let name = |id: &i32| match self.get(*id) {
            Some(column) => column.path.clone(),
            None => format!("field {id}"),
        };
        ids.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    /// Writes a partition or sort term with its columns' names, such as `bucket(16, id)`.
    pub fn expression(&self, term: &Term) -> String {
        term.transform.expression(&self.names(&term.source_ids))
    }

    /// Returns the kind of a partition field's values, by the latest type of its source column.
    pub fn partition_kind(&self, field: &PartitionField) -> ValueKind {
        let source = field
            .term
            .source_ids
            .first()
            .map_or(ValueKind::Opaque, |id| self.kind(*id));
        field.term.transform.result_kind(source)
    }

    /// Describes a spec by the expressions of its fields that are not void, or as `unpartitioned`.
    pub fn spec_label(&self, spec: &PartitionSpec) -> String {
        let live = spec
            .fields
            .iter()
            .filter(|field| field.term.transform != Transform::Void);
        let terms: Vec<_> = live.map(|field| self.expression(&field.term)).collect();
        if terms.is_empty() {
            "unpartitioned".to_owned()
        } else {
            terms.join(", ")
        }
    }
}
