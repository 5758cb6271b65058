//! Writes the queries that profile one column from its rows, and that look for duplicate keys.

use icesonde_core::quoting::Engine;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::column_queries::{ColumnQueries, ColumnQuery};
use icesonde_protocol::diagnosis::ControlInput;
use icesonde_protocol::plot::PlotKind;
use icesonde_protocol::question::GetColumnQueries;
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

use crate::blocks::control;
use crate::options::Options;

/// The option that holds the chosen column's path.
pub(crate) const COLUMN_OPTION: &str = "column";
/// The option that holds the key columns' paths, with commas between them.
const KEYS_OPTION: &str = "keys";
const TOP_VALUES: u32 = 20;
const HISTOGRAM_BUCKETS: u32 = 40;
const DUPLICATES_LISTED: u32 = 100;

/// A column, or a field of a struct, that has one primitive value in each row.
struct ScannableColumn {
    id: i32,
    path: String,
    /// How a query names it.
    sql: String,
    kind: ValueKind,
}

fn add_scannable(fields: &[NestedField], parents: &[&str], columns: &mut Vec<ScannableColumn>) {
    for field in fields {
        let names = [parents, &[&field.name]].concat();
        match &field.field_type {
            Type::Struct(children) => add_scannable(children, &names, columns),
            Type::List(_) | Type::Map(_) => {}
            Type::Primitive(primitive) => {
                let quoted = names.iter().map(|name| Engine::Trino.quoted_name(name));
                columns.push(ScannableColumn {
                    id: field.id,
                    path: names.join("."),
                    sql: Vec::from_iter(quoted).join("."),
                    kind: primitive.value_kind(),
                });
            }
        }
    }
}

/// Finds a column by its path. Letter case counts only if it tells two columns apart.
fn find<'a>(columns: &'a [ScannableColumn], typed: &str) -> Result<&'a ScannableColumn> {
    let path = typed.trim().trim_matches(['"', '`']);
    let exact = columns.iter().find(|column| column.path == path);
    let mut in_any_case = columns
        .iter()
        .filter(|column| column.path.to_lowercase() == path.to_lowercase());
    let only = in_any_case.next().filter(|_| in_any_case.next().is_none());
    exact.or(only).ok_or_else(|| {
        Problem::new(
            Cause::BadInput,
            format!("the schema has no column {path} to scan"),
        )
        .with_remedy("Name a column or a struct's field that is not itself nested.")
    })
}

/// Gives the controls that choose a column and a key, and the queries for what they choose.
pub(crate) fn column_queries(table: &Table, question: &GetColumnQueries) -> Result<ColumnQueries> {
    let schema = table.schema(question.schema_id)?;
    let mut columns = Vec::new();
    add_scannable(&schema.fields, &[], &mut columns);
    let options = Options(&question.options);
    let Some(first) = columns.first() else {
        let detail = "the schema has only lists and maps, which cannot be profiled here";
        return Err(Problem::new(Cause::Unsupported, detail).with_remedy("Use UNNEST in Query."));
    };

    let mut problem = None;
    let chosen = options.text(COLUMN_OPTION).map(|path| find(&columns, path));
    let column = match chosen.transpose() {
        Ok(chosen) => Some(chosen.unwrap_or(first)),
        Err(unknown) => {
            problem = Some(unknown);
            None
        }
    };
    let mut default_keys: Vec<_> = columns
        .iter()
        .filter(|column| schema.identifier_field_ids.contains(&column.id))
        .collect();
    if default_keys.is_empty() {
        default_keys.extend(column);
    }
    let default_key_text = Vec::from_iter(default_keys.iter().map(|key| &*key.path)).join(", ");
    let keys = match options.text(KEYS_OPTION) {
        Some(typed) => {
            let paths = typed.split(',').filter(|path| !path.trim().is_empty());
            paths.map(|path| find(&columns, path)).collect()
        }
        None => Ok(default_keys),
    };

    // The line break ends any comment in the condition.
    let rows = match &question.condition {
        Some(condition) => format!("FROM t\nWHERE ({condition}\n)"),
        None => "FROM t".to_owned(),
    };
    let mut queries = Vec::new();
    if let Some(column) = column {
        queries.extend(histogram(column, &rows));
        queries.extend([top_values(column, &rows), distinct_count(column, &rows)]);
    }
    match keys {
        Ok(keys) if keys.is_empty() => {}
        Ok(keys) => queries.push(duplicate_keys(&keys, &rows)),
        Err(unknown) => problem = Some(unknown),
    }

    let choices = columns
        .iter()
        .map(|column| (column.path.clone(), column.path.clone()));
    let choices = ControlInput::Choice(choices.collect());
    Ok(ColumnQueries {
        controls: vec![
            control(COLUMN_OPTION, "Column", &first.path, choices),
            control(
                KEYS_OPTION,
                "Key columns",
                default_key_text,
                ControlInput::Text,
            ),
        ],
        queries,
        problem,
    })
}

fn query(label: &str, sql: String, chart: Option<PlotKind>, when_empty: &str) -> ColumnQuery {
    ColumnQuery {
        label: label.to_owned(),
        sql,
        chart,
        when_empty: when_empty.to_owned(),
    }
}

/// Counts the values in equal ranges, and for text their lengths. Other types have no histogram.
fn histogram(column: &ScannableColumn, rows: &str) -> Option<ColumnQuery> {
    let name = &column.sql;
    let title = Engine::Trino.quoted_name(&column.path);
    let sql = match column.kind {
        ValueKind::Integer => number_histogram(name, &title, "1", rows),
        ValueKind::Float | ValueKind::Double | ValueKind::Decimal { .. } => {
            number_histogram(name, &title, "1e-300", rows)
        }
        ValueKind::String | ValueKind::Binary => {
            let title = Engine::Trino.quoted_name(&format!("length of {}", column.path));
            number_histogram(&format!("length({name})"), &title, "1", rows)
        }
        ValueKind::Date => time_histogram(name, &title, "day", rows),
        ValueKind::Timestamp { .. } => time_histogram(name, &title, "hour", rows),
        _ => return None,
    };
    let when_empty = "No row has a value that can be charted.";
    Some(query(
        "Histogram",
        sql,
        Some(PlotKind::Histogram),
        when_empty,
    ))
}

/// A width below 1 is a power of two, so that every edge is exact as a double.
fn number_histogram(value: &str, title: &str, least_width: &str, rows: &str) -> String {
    format!(
        "WITH column_values AS (\nSELECT CAST({value} AS double) AS x\n{rows}\n),
rough AS (
SELECT greatest(max(x) / {HISTOGRAM_BUCKETS} - min(x) / {HISTOGRAM_BUCKETS}, \
         if(min(x) = max(x), 1, {least_width})) AS width
FROM column_values WHERE is_finite(x)
),
decade AS (SELECT width, power(10, floor(log10(width))) AS low FROM rough),
bucket AS (
SELECT CASE WHEN width < 1 THEN power(2, ceil(log2(width))) WHEN width <= low THEN low
  WHEN width <= 2 * low THEN 2 * low WHEN width <= 5 * low THEN 5 * low ELSE 10 * low END AS width
FROM decade
)
SELECT floor(x / width) * width + 0 AS {title}, (floor(x / width) + 1) * width AS \"up to\", \
         count(*) AS \"rows\"
FROM column_values CROSS JOIN bucket
WHERE is_finite(x)
GROUP BY 1, 2
ORDER BY 1"
    )
}

fn time_histogram(value: &str, title: &str, finest_unit: &str, rows: &str) -> String {
    format!(
        "WITH column_values AS (\nSELECT {value} AS x\n{rows}\n),
span AS (SELECT date_diff('day', min(x), max(x)) AS days FROM column_values),
bucket AS (
SELECT CASE WHEN days <= 3 THEN '{finest_unit}' WHEN days <= 120 THEN 'day'
  WHEN days <= 3650 THEN 'month' ELSE 'year' END AS unit
FROM span
)
SELECT date_trunc(unit, x) AS {title}, date_add(unit, 1, date_trunc(unit, x)) AS \"up to\", \
         count(*) AS \"rows\"
FROM column_values CROSS JOIN bucket
WHERE x IS NOT NULL
GROUP BY 1, 2
ORDER BY 1"
    )
}

fn top_values(column: &ScannableColumn, rows: &str) -> ColumnQuery {
    let sql = format!(
        "SELECT {}, count(*) AS \"rows\",
  round(100e0 * count(*) / sum(count(*)) OVER (), 2) AS \"percent of rows\"
{rows}\nGROUP BY 1\nORDER BY 2 DESC, 1\nLIMIT {TOP_VALUES}",
        column.sql
    );
    query("Top values", sql, None, "No row matches.")
}

fn distinct_count(column: &ScannableColumn, rows: &str) -> ColumnQuery {
    let name = &column.sql;
    let sql = format!(
        "SELECT count(DISTINCT {name}) AS \"distinct values\",
  count(*) - count({name}) AS \"nulls\", count(*) AS \"rows\"\n{rows}"
    );
    query("Exact distinct count", sql, None, "No row matches.")
}

fn duplicate_keys(keys: &[&ScannableColumn], rows: &str) -> ColumnQuery {
    let names = Vec::from_iter(keys.iter().map(|key| &*key.sql)).join(", ");
    let positions = Vec::from_iter((1..=keys.len()).map(|position| position.to_string()));
    let positions = positions.join(", ");
    let sql = format!(
        "SELECT {names}, count(*) AS \"rows with this key\",
  count(*) OVER () AS \"duplicate keys in all\"
{rows}\nGROUP BY {positions}\nHAVING count(*) > 1\nORDER BY {} DESC, {positions}
LIMIT {DUPLICATES_LISTED}",
        keys.len() + 1
    );
    query("Duplicate keys", sql, None, "No key occurs more than once.")
}
