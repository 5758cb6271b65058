//! What a query is told of a relation: its columns, and a table's properties as Trino's `SHOW CREATE TABLE` gives them.

use arrow::array::RecordBatch;
use icesonde_core::Result;
use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_protocol::ipc;
use icesonde_protocol::scan::{ColumnName, RelationDescription, TableDescription};
use icesonde_reader::arrays::arrow_schema;
use icesonde_scan::run::OpenRelation;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{SortField, Term, Transform};
use icesonde_spec::schema::{NestedField, Type};

const TRINO: EngineDialect = EngineDialect(Engine::Trino);

fn describe_table(metadata: &TableMetadata) -> TableDescription {
    let spec = metadata.partition_spec(metadata.default_spec_id);
    let terms = spec
        .iter()
        .flat_map(|spec| &spec.fields)
        .map(|field| &field.term);
    let partitioning = terms
        .filter(|own| own.transform != Transform::Void)
        .map(|own| term(metadata, own));
    let sorted_by = metadata
        .sort_order()
        .into_iter()
        .flat_map(|order| &order.fields)
        .map(|field| sort_key(metadata, field));
    let format = metadata
        .properties
        .get("write.format.default")
        .map_or("parquet", String::as_str);
    let properties = [
        ("format", Some(TRINO.string(&format.to_uppercase()))),
        ("format_version", Some(metadata.format_version.to_string())),
        ("location", Some(TRINO.string(&metadata.location))),
        ("partitioning", array(partitioning)),
        ("sorted_by", array(sorted_by)),
    ];
    TableDescription {
        comment: metadata.properties.get("comment").cloned(),
        properties: properties
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect(),
    }
}

/// A transform that is not known, or whose column is gone, is still shown.
fn term(metadata: &TableMetadata, term: &Term) -> String {
    TRINO.term(metadata, term).unwrap_or_else(|| {
        let ids: Vec<_> = term
            .source_ids
            .iter()
            .map(|id| format!("field {id}"))
            .collect();
        term.transform.expression(&ids.join(", "))
    })
}

fn sort_key(metadata: &TableMetadata, field: &SortField) -> String {
    let order = format!("{} {}", field.direction, field.null_order.replace('-', " "));
    format!("{} {}", term(metadata, &field.term), order.to_uppercase())
}

fn array(texts: impl Iterator<Item = String>) -> Option<String> {
    let quoted: Vec<_> = texts.map(|text| TRINO.string(&text)).collect();
    (!quoted.is_empty()).then(|| format!("ARRAY[{}]", quoted.join(",")))
}

fn names(fields: &[NestedField], parent: &[String]) -> Vec<ColumnName> {
    let with_children = |field: &NestedField| {
        let path = [parent, std::slice::from_ref(&field.name)].concat();
        let children = if let Type::Struct(children) = &field.field_type {
            names(children, &path)
        } else {
            Vec::new()
        };
        let own = ColumnName {
            path,
            type_name: field.field_type.to_string(),
            is_required: field.required,
            doc: field.doc.clone(),
        };
        std::iter::once(own).chain(children)
    };
    fields.iter().flat_map(with_children).collect()
}

pub(crate) fn describe_relation(relation: OpenRelation) -> Result<RelationDescription> {
    let fields = &relation.schema.fields;
    Ok(RelationDescription {
        relation: relation.id,
        schema: ipc::encode(&RecordBatch::new_empty(arrow_schema(fields)))?,
        hidden: relation.hidden as u32,
        definition: relation.table.map(|table| describe_table(&table.metadata)),
        columns: names(fields, &[]),
        snapshot: relation.snapshot,
        key: relation.key,
        notes: relation.notes,
    })
}
