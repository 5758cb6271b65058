//! Writes an engine's CREATE TABLE for a new table.

use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_dialect::translation::{Translation, Translator, type_name, untranslatable};
use icesonde_spec::partition::{PartitionField, PartitionSpec};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_transaction::actions::column_checks::check_unreserved;
use icesonde_transaction::actions::new_table::TableDefinition;

use super::context::{comment_clause, qualified_name};

/// Writes the statement that creates `table`, or says why this engine cannot make the same table.
pub(super) fn create_table(
    definition: &TableDefinition,
    translator: &Translator,
    table: &str,
    schema: &Schema,
    spec: &PartitionSpec,
) -> Translation<String> {
    let dialect = translator.dialect;
    let mut columns = Vec::new();
    for field in &schema.fields {
        columns.push(column_definition(dialect, field)?);
    }
    let terms: Vec<_> = spec
        .fields
        .iter()
        .filter_map(|field| partition_term(dialect, schema, field))
        .collect();

    let settings = if translator.is_spark() {
        spark_settings(dialect, definition, &terms)
    } else {
        trino_settings(dialect, definition, schema, &terms)?
    };
    let columns = columns.join(", ");
    Ok(format!("CREATE TABLE {table} ({columns})\n{settings}"))
}

fn column_definition(dialect: EngineDialect, field: &NestedField) -> Translation<String> {
    check_unreserved(&field.name)?;
    let column_type = match type_name(dialect, &field.field_type) {
        Some(column_type) if field.write_default.is_none() => column_type,
        _ => {
            return untranslatable(format!(
                "it cannot create the column {} with this type and default value",
                field.name
            ));
        }
    };
    let name = dialect.identifier(&field.name);
    let not_null = if field.required { " NOT NULL" } else { "" };
    let comment = comment_clause(dialect, field);
    Ok(format!("{name} {column_type}{not_null}{comment}"))
}

/// Writes a partition field's transform of its column, or returns `None` if the schema lacks that.
fn partition_term(
    dialect: EngineDialect,
    schema: &Schema,
    field: &PartitionField,
) -> Option<String> {
    // Each field on the way to the source has the next as its only child.
    let top = schema.narrowed_column(*field.term.source_ids.first()?)?;
    let path = std::iter::successors(Some(&top), |outer| outer.field_type.children().first());
    let levels: Vec<_> = path.map(|level| level.name.clone()).collect();
    Some(dialect.transform_expression(&field.term.transform, &qualified_name(dialect, &levels)))
}

/// Writes what follows the columns in Spark.
fn spark_settings(
    dialect: EngineDialect,
    definition: &TableDefinition,
    terms: &[String],
) -> String {
    let mut sql = "USING iceberg".to_owned();
    if !terms.is_empty() {
        sql.push_str(&format!(" PARTITIONED BY ({})", terms.join(", ")));
    }
    if let Some(location) = &definition.location {
        sql.push_str(&format!(" LOCATION {}", dialect.string_literal(location)));
    }

    let version = definition.format_version;
    let properties: String = definition
        .properties
        .iter()
        .map(|(name, value)| {
            format!(
                ", {} = {}",
                dialect.string_literal(name),
                dialect.string_literal(value)
            )
        })
        .collect();
    format!("{sql}\nTBLPROPERTIES ('format-version' = '{version}'{properties})")
}

/// Writes what follows the columns in Trino, or says why it cannot make the same table.
fn trino_settings(
    dialect: EngineDialect,
    definition: &TableDefinition,
    schema: &Schema,
    terms: &[String],
) -> Translation<String> {
    let version = definition.format_version;
    if version > 2 || !definition.properties.is_empty() {
        return untranslatable(
            "it creates only tables of format version 1 or 2, and accepts no Iceberg properties",
        );
    }
    for placed in schema.flatten() {
        let name = &placed.field.name;
        if *name != name.to_lowercase() {
            return untranslatable(format!("it would change the name {name} to lower case"));
        }
    }

    let terms = Vec::from_iter(terms.iter().map(|term| dialect.string_literal(term))).join(", ");
    let location = match &definition.location {
        Some(location) => format!(", location = {}", dialect.string_literal(location)),
        None => String::new(),
    };
    Ok(format!(
        "WITH (format_version = {version}, partitioning = ARRAY[{terms}]{location})"
    ))
}
