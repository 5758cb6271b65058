//! Describes a relation to a query: its columns and, for a table, its properties.

use arrow::array::RecordBatch;
use icesonde_core::Result;
use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_protocol::ipc;
use icesonde_protocol::scan::{ColumnDescription, RelationDescription, TableDescription};
use icesonde_reader::arrays::arrow_schema;
use icesonde_scan::run::OpenRelation;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{SortField, Term, Transform};
use icesonde_spec::schema::{NestedField, Type};

const TRINO: EngineDialect = EngineDialect {
    engine: Engine::Trino,
};

/// Describes a relation that a scan has opened.
pub(crate) fn describe_relation(relation: OpenRelation) -> Result<RelationDescription> {
    let fields = &relation.schema.fields;
    Ok(RelationDescription {
        relation: relation.id,
        schema: ipc::encode(&RecordBatch::new_empty(arrow_schema(fields)))?,
        hidden: relation.hidden_columns as u32,
        definition: relation.table.map(|table| describe_table(&table.metadata)),
        columns: column_names(fields, &[]),
        snapshot: relation.snapshot,
        key: relation.key,
        notes: relation.notes,
    })
}

/// Gives a table's comment and properties as Trino's `SHOW CREATE TABLE` does.
fn describe_table(metadata: &TableMetadata) -> TableDescription {
    let spec = metadata.partition_spec(metadata.default_spec_id);
    let partitioning = spec
        .iter()
        .flat_map(|spec| &spec.fields)
        .filter(|field| field.term.transform != Transform::Void)
        .map(|field| term_text(metadata, &field.term));
    let sorted_by = metadata
        .sort_order()
        .into_iter()
        .flat_map(|order| &order.fields)
        .map(|field| sort_field_text(metadata, field));
    let format = metadata
        .properties
        .get("write.format.default")
        .map_or("parquet", String::as_str);

    let properties = [
        ("format", Some(TRINO.string_literal(&format.to_uppercase()))),
        ("format_version", Some(metadata.format_version.to_string())),
        ("location", Some(TRINO.string_literal(&metadata.location))),
        ("partitioning", array_literal(partitioning)),
        ("sorted_by", array_literal(sorted_by)),
    ];
    TableDescription {
        comment: metadata.properties.get("comment").cloned(),
        properties: properties
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect(),
    }
}

/// Writes a term as Trino does. One whose transform is unknown or whose column is gone goes by ids.
fn term_text(metadata: &TableMetadata, term: &Term) -> String {
    TRINO.partition_term(metadata, term).unwrap_or_else(|| {
        let ids: Vec<_> = term
            .source_ids
            .iter()
            .map(|id| format!("field {id}"))
            .collect();
        term.transform.expression(&ids.join(", "))
    })
}

fn sort_field_text(metadata: &TableMetadata, field: &SortField) -> String {
    let term = term_text(metadata, &field.term);
    let order = format!("{} {}", field.direction, field.null_order.replace('-', " "));
    format!("{term} {}", order.to_uppercase())
}

/// Writes an array of strings, or returns `None` if there are none.
fn array_literal(texts: impl Iterator<Item = String>) -> Option<String> {
    let quoted: Vec<_> = texts.map(|text| TRINO.string_literal(&text)).collect();
    (!quoted.is_empty()).then(|| format!("ARRAY[{}]", quoted.join(",")))
}

/// Lists the fields, with each struct followed by the fields inside it.
fn column_names(fields: &[NestedField], parent: &[String]) -> Vec<ColumnDescription> {
    let mut names = Vec::new();
    for field in fields {
        let path = [parent, std::slice::from_ref(&field.name)].concat();
        let children = match &field.field_type {
            Type::Struct(children) => column_names(children, &path),
            _ => Vec::new(),
        };
        names.push(ColumnDescription {
            path,
            type_name: field.field_type.to_string(),
            is_required: field.required,
            doc: field.doc.clone(),
        });
        names.extend(children);
    }
    names
}
