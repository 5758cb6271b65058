//! A table's properties as Trino's `SHOW CREATE TABLE` gives them.

use icesonde_protocol::diagnosis::Engine;
use icesonde_protocol::scan::Definition;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{SortField, Term, Transform};

use crate::diagnosis::Dialect;

const TRINO: Dialect = Dialect(Engine::Trino);

pub fn of(metadata: &TableMetadata) -> Definition {
    let spec = metadata.partition_spec(metadata.default_spec_id);
    let terms = spec.iter().flat_map(|spec| &spec.fields).map(|field| &field.term);
    let partitioning = terms.filter(|own| own.transform != Transform::Void).map(|own| term(metadata, own));
    let sorted_by =
        metadata.sort_order().into_iter().flat_map(|order| &order.fields).map(|field| sort_key(metadata, field));
    let format = metadata.properties.get("write.format.default").map_or("parquet", String::as_str);
    let properties = [
        ("format", Some(TRINO.string(&format.to_uppercase()))),
        ("format_version", Some(metadata.format_version.to_string())),
        ("location", Some(TRINO.string(&metadata.location))),
        ("partitioning", array(partitioning)),
        ("sorted_by", array(sorted_by)),
    ];
    Definition {
        comment: metadata.properties.get("comment").cloned(),
        properties: properties.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
    }
}

/// A transform that is not known, or whose column is gone, is still shown.
fn term(metadata: &TableMetadata, term: &Term) -> String {
    TRINO.term(metadata, term).unwrap_or_else(|| {
        let ids: Vec<_> = term.source_ids.iter().map(|id| format!("field {id}")).collect();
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
