use std::collections::HashMap;

use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{PartitionField, PartitionSpec, Term, Transform};
use icesonde_spec::reserved::{position_delete_fields, table_row_fields};
use icesonde_spec::value_kind::ValueKind;

/// Every field that the table has had, under its latest name and type.
pub struct KnownColumns(HashMap<i32, KnownColumn>);

pub struct KnownColumn {
    pub path: String,
    pub type_name: String,
    pub kind: ValueKind,
    pub is_dropped: bool,
    pub is_nested: bool,
}

impl KnownColumns {
    pub(crate) fn new(metadata: &TableMetadata) -> Self {
        let mut known = HashMap::new();
        // Delete files and row lineage have metrics too.
        for field in position_delete_fields()
            .into_iter()
            .chain(table_row_fields())
        {
            let (type_name, kind) = (field.field_type.to_string(), field.field_type.value_kind());
            known.insert(
                field.id,
                KnownColumn {
                    path: field.name,
                    type_name,
                    kind,
                    is_dropped: false,
                    is_nested: false,
                },
            );
        }
        let mut schemas: Vec<_> = metadata.schemas.iter().collect();
        schemas.sort_by_key(|schema| {
            (
                schema.schema_id != metadata.current_schema_id,
                -i64::from(schema.schema_id),
            )
        });
        for schema in schemas {
            for placed in schema.flatten() {
                known.entry(placed.field.id).or_insert_with(|| KnownColumn {
                    is_nested: placed.depth > 0,
                    path: placed.path,
                    type_name: placed.field.field_type.to_string(),
                    kind: placed.field.field_type.value_kind(),
                    is_dropped: schema.schema_id != metadata.current_schema_id,
                });
            }
        }
        Self(known)
    }

    pub fn get(&self, id: i32) -> Option<&KnownColumn> {
        self.0.get(&id)
    }

    pub fn kind(&self, id: i32) -> ValueKind {
        self.get(id).map_or(ValueKind::Opaque, |column| column.kind)
    }

    pub fn names(&self, ids: &[i32]) -> String {
        let name = |id: &i32| {
            self.get(*id)
                .map_or_else(|| format!("field {id}"), |column| column.path.clone())
        };
        ids.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    pub fn expression(&self, term: &Term) -> String {
        term.transform.expression(&self.names(&term.source_ids))
    }

    pub fn partition_kind(&self, field: &PartitionField) -> ValueKind {
        let source = field
            .term
            .source_ids
            .first()
            .map_or(ValueKind::Opaque, |id| self.kind(*id));
        field.term.transform.result_kind(source)
    }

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
