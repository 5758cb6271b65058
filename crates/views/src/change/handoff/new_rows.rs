//! The INSERT and the MERGE that put the rows of a query into a table.

use icesonde_dialect::translation::{TranslatedQuery, Translation, Translator, because};
use icesonde_spec::schema::NestedField;

/// `fields` are the table's, of which `rows` may lack some.
pub(super) fn insert(
    translator: &Translator,
    table: &str,
    fields: &[NestedField],
    rows: TranslatedQuery,
) -> Translation<String> {
    let is_lacking = |field: &&NestedField| rows.fields.iter().all(|own| own.name != field.name);
    let lacking = Vec::from_iter(fields.iter().filter(is_lacking));
    let names = rows
        .fields
        .iter()
        .chain(lacking.iter().copied())
        .map(|field| translator.dialect.name(&field.name));
    let sql = match lacking
        .iter()
        .map(|field| translator.default_of(field))
        .collect::<Translation<Vec<_>>>()?
        .join(", ")
    {
        defaults if defaults.is_empty() => rows.sql.clone(),
        defaults => format!(
            "SELECT *, {defaults} FROM {}",
            translator.aliased(&rows, "source")
        ),
    };
    Ok(format!(
        "INSERT INTO {table} ({})\n{sql}",
        Vec::from_iter(names).join(", ")
    ))
}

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
        return because("the rows lack a column, and an upsert replaces whole rows");
    }
    let all = Vec::from_iter(
        fields
            .iter()
            .map(|field| translator.dialect.name(&field.name)),
    );
    let key = Vec::from_iter(key.iter().map(|place| all[*place].clone()));
    let each = |names: &[String], between: &str, write: fn(&String) -> String| {
        Vec::from_iter(names.iter().map(write)).join(between)
    };
    let fail = if translator.is_spark() {
        "raise_error"
    } else {
        "fail"
    };
    let counted = format!(
        "SELECT *, count(*) OVER (PARTITION BY {}) AS icesonde_copies FROM {}",
        key.join(", "),
        translator.aliased(&rows, "source")
    );
    let guard = format!(
        "CASE WHEN icesonde_copies = 1 AND {} THEN true ELSE CAST({fail}('{BAD_KEY}') AS boolean) END",
        each(&key, " AND ", |name| format!("{name} IS NOT NULL"))
    );
    Ok(format!(
        "MERGE INTO {table} t\nUSING (SELECT * FROM ({counted}) AS counted WHERE {guard}) s\nON {}\nWHEN MATCHED THEN UPDATE SET {}\nWHEN NOT MATCHED THEN INSERT ({}) VALUES ({})",
        each(&key, " AND ", |name| format!("t.{name} = s.{name}")),
        each(&all, ", ", |name| format!("{name} = s.{name}")),
        all.join(", "),
        each(&all, ", ", |name| format!("s.{name}")),
    ))
}
