//! Writes the INSERT and the MERGE that put the rows of a query into a table.

use icesonde_dialect::translation::{TranslatedQuery, Translation, Translator, untranslatable};
use icesonde_spec::schema::NestedField;

/// Writes an INSERT. Those of the table's `fields` that the rows lack get their defaults.
pub(super) fn insert(
    translator: &Translator,
    table: &str,
    fields: &[NestedField],
    rows: TranslatedQuery,
) -> Translation<String> {
    let name = |field: &NestedField| translator.dialect.identifier(&field.name);
    let mut names: Vec<_> = rows.fields.iter().map(name).collect();
    let mut defaults = Vec::new();
    for field in fields {
        if rows.fields.iter().all(|given| given.name != field.name) {
            names.push(name(field));
            defaults.push(translator.write_default(field)?);
        }
    }

    let defaults = defaults.join(", ");
    let query = if defaults.is_empty() {
        rows.sql
    } else {
        let source = translator.aliased_subquery(&rows, "source");
        format!("SELECT *, {defaults} FROM {source}")
    };
    Ok(format!(
        "INSERT INTO {table} ({})\n{query}",
        names.join(", ")
    ))
}

/// Writes a MERGE that replaces whole rows. `key` holds the indexes of its columns in `fields`.
///
/// As the page's upsert does, it fails on a key that is null or that two of the rows have.
pub(super) fn merge(
    translator: &Translator,
    table: &str,
    fields: &[NestedField],
    key: &[usize],
    rows: TranslatedQuery,
) -> Translation<String> {
    const BAD_KEY: &str = "A key is null, or two of the rows have it";
    if rows.fields.len() < fields.len() {
        return untranslatable(
            "the source rows are missing a column, and an upsert replaces entire rows",
        );
    }
    let names: Vec<_> = fields
        .iter()
        .map(|field| translator.dialect.identifier(&field.name))
        .collect();
    let key_names: Vec<_> = key.iter().map(|index| names[*index].clone()).collect();

    let with_copies = format!(
        "SELECT *, count(*) OVER (PARTITION BY {}) AS icesonde_copies FROM {}",
        key_names.join(", "),
        translator.aliased_subquery(&rows, "source")
    );
    let fail = if translator.is_spark() {
        "raise_error"
    } else {
        "fail"
    };
    let has_key = join_each(&key_names, " AND ", |name| format!("{name} IS NOT NULL"));
    let guard = format!(
        "CASE WHEN icesonde_copies = 1 AND {has_key} THEN true ELSE CAST({fail}('{BAD_KEY}') AS \
         boolean) END"
    );

    let keys_match = join_each(&key_names, " AND ", |name| format!("t.{name} = s.{name}"));
    let assignments = join_each(&names, ", ", |name| format!("{name} = s.{name}"));
    let columns = names.join(", ");
    let values = join_each(&names, ", ", |name| format!("s.{name}"));
    Ok(format!(
        "MERGE INTO {table} t\nUSING (SELECT * FROM ({with_copies}) AS counted WHERE {guard}) s\n\
         ON {keys_match}\nWHEN MATCHED THEN UPDATE SET {assignments}\n\
         WHEN NOT MATCHED THEN INSERT ({columns}) VALUES ({values})"
    ))
}

/// Writes something for each name, with `separator` between them.
fn join_each(names: &[String], separator: &str, write: fn(&String) -> String) -> String {
    Vec::from_iter(names.iter().map(write)).join(separator)
}
