//! The rows that a form names, as another engine reads them.

use icesonde_core::quoting::Engine;
use icesonde_core::{Result, file_name};
use icesonde_dialect::translation::{
    NamedTables, TargetColumns, TranslatedQuery, Translation, Translator, Untranslatable, because,
    parse_query,
};
use icesonde_external::{FilesOutline, ListedSource};
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_transaction::actions::input::{DROPPED, RowInput};
use sqlparser::ast::Query;

use super::context::HandoffContext;

const VIEW: &str = "icesonde_source";
/// Spark reads a cell that is equal to this as null. Without it, `""` would be.
const NO_CELL: &str = "\u{1}";

/// What is known of the rows without reading them all.
pub enum InputDescription {
    Query(Translation<Box<Query>>),
    /// Or why an engine would not read the files as the page does.
    Files(String, Translation<FilesOutline>),
}

impl InputDescription {
    pub(super) async fn new(
        handoff: HandoffContext<'_>,
        input: &RowInput,
        wanted: &[NestedField],
    ) -> Result<Self> {
        let storage = &handoff.action.lake.storage;
        Ok(match input {
            RowInput::Query(sql) => Self::Query(parse_query(sql)),
            RowInput::Files(location, csv) => {
                let outline = ListedSource::with_options(&**storage, location, csv)
                    .await?
                    .outline(storage.clone(), wanted)
                    .await?;
                Self::Files(location.clone(), outline.map_err(Untranslatable))
            }
        })
    }

    /// `write` is given the table's name and the rows, whose columns are those that `wanted` chose.
    pub(super) async fn statements(
        &self,
        handoff: HandoffContext<'_>,
        wanted: TargetColumns<'_>,
        note: &str,
        write: impl Fn(&Translator, &str, TranslatedQuery) -> Translation<Vec<String>>,
    ) -> Statements {
        let (tables, own_note) = match self {
            Self::Query(query) => (handoff.named_tables(query.iter()).await, ""),
            Self::Files(location, _) if location.starts_with(DROPPED) => (
                NamedTables::default(),
                "Put the file where Spark can read it, and give that path.",
            ),
            Self::Files(..) => (NamedTables::default(), ""),
        };
        handoff.translated(
            &tables,
            format!("{note} {own_note}").trim(),
            |translator, table| match self {
                _ if translator.dialect.0 == Engine::Athena => {
                    because("the page writes no query for it")
                }
                Self::Query(query) => write(
                    translator,
                    table,
                    translator.rows(&*query.clone()?, wanted)?,
                ),
                Self::Files(..) if !translator.is_spark() => {
                    because("it reads files only through a table")
                }
                Self::Files(location, outline) => {
                    let outline = outline.as_ref().map_err(Clone::clone)?;
                    let statements =
                        write(translator, table, of_view(translator, outline, wanted)?)?;
                    Ok([view(translator, location, outline)?]
                        .into_iter()
                        .chain(statements)
                        .collect())
                }
            },
        )
    }
}

fn view(translator: &Translator, location: &str, outline: &FilesOutline) -> Translation<String> {
    let dialect = translator.dialect;
    if location.contains(['*', '?', '[', ']', '{', '}', '\\']) {
        return because("it would take the path for a pattern");
    }
    let stored = outline
        .stored
        .iter()
        .map(|field| Ok((&field.name, translator.value_type(&field.field_type)?)));
    let columns = stored.chain(
        outline
            .keys
            .iter()
            .map(|key| Ok((&key.name, "string".to_owned()))),
    );
    let columns =
        columns.map(|column| column.map(|(name, kind)| format!("{} {kind}", dialect.name(name))));
    let mut options = vec![(
        "path",
        if location.starts_with(DROPPED) {
            file_name(location)
        } else {
            location
        }
        .to_owned(),
    )];
    if let Some(delimiter) = outline.delimiter {
        let fixed = [
            ("header", "true"),
            ("lineSep", outline.line_end),
            ("enforceSchema", "false"),
            ("escape", "\""),
            ("multiLine", "true"),
            ("mode", "FAILFAST"),
            ("nullValue", NO_CELL),
        ];
        options.extend(
            [("sep", delimiter.to_string())]
                .into_iter()
                .chain(fixed.map(|(name, value)| (name, value.to_owned()))),
        );
    }
    Ok(format!(
        "CREATE OR REPLACE TEMPORARY VIEW {VIEW} ({})\nUSING {} OPTIONS ({})",
        columns.collect::<Translation<Vec<_>>>()?.join(", "),
        outline.format,
        Vec::from_iter(
            options
                .iter()
                .map(|(name, value)| format!("{name} {}", dialect.string(value)))
        )
        .join(", ")
    ))
}

fn of_view(
    translator: &Translator,
    outline: &FilesOutline,
    wanted: TargetColumns,
) -> Translation<TranslatedQuery> {
    let own = Vec::from_iter(outline.stored.iter().chain(&outline.keys));
    let targets = wanted(&Vec::from_iter(own.iter().map(|field| field.name.clone())))?;
    let column = |(place, (own, target)): (usize, (&NestedField, Option<NestedField>))| {
        let field = target.unwrap_or_else(|| own.clone());
        let has_fraction = matches!(
            field.field_type,
            Type::Primitive(
                PrimitiveType::Float
                    | PrimitiveType::Double
                    | PrimitiveType::Decimal { scale: 1.., .. }
            )
        );
        let sql = match outline.delimiter {
            Some(';') if has_fraction => {
                because("in a file with semicolons, 1.234 may be more than a thousand")
            }
            None if place < outline.stored.len() => translator.column_for(own, &field),
            _ => translator.text_for(&own.name, &field),
        };
        Ok((sql?, field))
    };
    let (columns, fields): (Vec<_>, _) = own
        .into_iter()
        .zip(targets)
        .enumerate()
        .map(column)
        .collect::<Translation<_>>()?;
    Ok(TranslatedQuery {
        sql: format!(
            "SELECT\n  {}\nFROM {VIEW}{}",
            columns.join(",\n  "),
            row_check(translator, outline)
        ),
        fields,
    })
}

/// Spark cannot tell the empty cells that pad the end of a sheet from a row of nulls, and takes one kind of line end.
fn row_check(translator: &Translator, outline: &FilesOutline) -> String {
    let names = Vec::from_iter(
        outline
            .stored
            .iter()
            .map(|field| translator.dialect.name(&field.name)),
    );
    let Some(last) = names.last().filter(|_| outline.delimiter.is_some()) else {
        return String::new();
    };
    let is_empty = if names.len() > 1 {
        format!("trim(concat_ws('', {})) = '' OR ", names.join(", "))
    } else {
        String::new()
    };
    format!(
        "\nWHERE CASE WHEN {is_empty}endswith({last}, '\\r') THEN CAST(raise_error('A line has only empty cells, or another line end') AS boolean) ELSE true END"
    )
}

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
