//! An engine's CREATE TABLE for a new table.

use icesonde_dialect::translation::types::type_name;
use icesonde_dialect::translation::{Translation, Translator, because};
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_transaction::actions::new_table::TableDefinition;
use icesonde_transaction::actions::update_schema::check_unreserved;

pub(super) fn create_table(
    definition: &TableDefinition,
    translator: &Translator,
    table: &str,
    schema: &Schema,
    spec: &PartitionSpec,
) -> Translation<String> {
    let (dialect, all) = (translator.dialect, schema.flatten());
    let column = |field: &NestedField| {
        check_unreserved(&field.name)?;
        let Some(kind) =
            type_name(dialect, &field.field_type).filter(|_| field.write_default.is_none())
        else {
            return because(format!(
                "it cannot make the column {} with its type and its default",
                field.name
            ));
        };
        let comment = field
            .doc
            .as_ref()
            .map(|doc| format!(" COMMENT {}", dialect.string(doc)))
            .unwrap_or_default();
        Ok(format!(
            "{} {kind}{}{comment}",
            dialect.name(&field.name),
            if field.required { " NOT NULL" } else { "" }
        ))
    };
    let columns = schema
        .fields
        .iter()
        .map(column)
        .collect::<Translation<Vec<_>>>()?
        .join(", ");
    let terms = Vec::from_iter(spec.fields.iter().filter_map(|field| {
        let top = schema.path_to(*field.term.source_ids.first()?)?;
        let path = std::iter::successors(Some(&top), |own| own.field_type.children().first())
            .map(|own| own.name.clone());
        Some(dialect.expression(
            &field.term.transform,
            &super::context::path(dialect, &Vec::from_iter(path)),
        ))
    }));
    let (version, location) = (
        definition.format_version,
        definition
            .location
            .as_ref()
            .map(|location| dialect.string(location)),
    );
    if translator.is_spark() {
        let properties = definition
            .properties
            .iter()
            .map(|(name, value)| format!(", {} = {}", dialect.string(name), dialect.string(value)));
        return Ok(format!(
            "CREATE TABLE {table} ({columns})\nUSING iceberg{}{}\nTBLPROPERTIES ('format-version' = '{version}'{})",
            if terms.is_empty() {
                String::new()
            } else {
                format!(" PARTITIONED BY ({})", terms.join(", "))
            },
            location
                .map(|location| format!(" LOCATION {location}"))
                .unwrap_or_default(),
            String::from_iter(properties)
        ));
    } else if version > 2 || !definition.properties.is_empty() {
        return because(
            "it makes only tables of format version 1 or 2, and takes no Iceberg properties",
        );
    } else if let Some(one) = all
        .iter()
        .find(|one| one.field.name != one.field.name.to_lowercase())
    {
        return because(format!(
            "it would put the name {} in lower case",
            one.field.name
        ));
    }
    Ok(format!(
        "CREATE TABLE {table} ({columns})\nWITH (format_version = {version}, partitioning = ARRAY[{}]{})",
        Vec::from_iter(terms.iter().map(|term| dialect.string(term))).join(", "),
        location
            .map(|location| format!(", location = {location}"))
            .unwrap_or_default()
    ))
}
