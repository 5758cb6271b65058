//! Writes the temporary view through which Spark reads files as the page does.

use icesonde_core::file_name;
use icesonde_dialect::translation::{
    TargetColumns, TranslatedQuery, Translation, Translator, untranslatable,
};
use icesonde_external::FilesOutline;
use icesonde_spec::schema::{PrimitiveType, Type};
use icesonde_transaction::actions::input::LOCAL_FILE_SCHEME;

const VIEW: &str = "icesonde_source";
/// Spark reads a cell that is equal to this as null. Without it, `""` would be.
const NO_CELL: &str = "\u{1}";

/// Writes the statement that creates the view. The keys of a Hive folder are strings in it.
pub(super) fn create_view(
    translator: &Translator,
    location: &str,
    outline: &FilesOutline,
) -> Translation<String> {
    let dialect = translator.dialect;
    if location.contains(['*', '?', '[', ']', '{', '}', '\\']) {
        return untranslatable("it would treat the path as a glob pattern");
    }

    let column =
        |name: &str, column_type: &str| format!("{} {column_type}", dialect.identifier(name));
    let mut columns = Vec::new();
    for field in &outline.stored_fields {
        columns.push(column(
            &field.name,
            &translator.read_type_name(&field.field_type)?,
        ));
    }
    for key in &outline.partition_fields {
        columns.push(column(&key.name, "string"));
    }

    let option = |name: &str, value: &str| format!("{name} {}", dialect.string_literal(value));
    let path = if location.starts_with(LOCAL_FILE_SCHEME) {
        file_name(location)
    } else {
        location
    };
    let mut options = vec![option("path", path)];
    if let Some(delimiter) = outline.delimiter {
        options.extend([
            option("sep", &delimiter.to_string()),
            option("header", "true"),
            option("lineSep", outline.line_end),
            option("enforceSchema", "false"),
            option("escape", "\""),
            option("multiLine", "true"),
            option("mode", "FAILFAST"),
            option("nullValue", NO_CELL),
        ]);
    }
    Ok(format!(
        "CREATE OR REPLACE TEMPORARY VIEW {VIEW} ({})\nUSING {} OPTIONS ({})",
        columns.join(", "),
        outline.format,
        options.join(", ")
    ))
}

/// Writes the query of the view, which converts each column to the type that `wanted` gives it.
pub(super) fn select_from_view(
    translator: &Translator,
    outline: &FilesOutline,
    wanted: TargetColumns,
) -> Translation<TranslatedQuery> {
    let sources = Vec::from_iter(
        outline
            .stored_fields
            .iter()
            .chain(&outline.partition_fields),
    );
    let names = Vec::from_iter(sources.iter().map(|source| source.name.clone()));
    let targets = wanted(&names)?;

    let mut columns = Vec::new();
    let mut fields = Vec::new();
    for (index, (source, target)) in sources.into_iter().zip(targets).enumerate() {
        let field = target.unwrap_or_else(|| source.clone());
        if outline.delimiter == Some(';') && has_fraction(&field.field_type) {
            return untranslatable(
                "in a semicolon-separated file, the dot in 1.234 may be a thousands separator",
            );
        }
        // The cells of a CSV file and the keys of a folder are text.
        let is_typed = outline.delimiter.is_none() && index < outline.stored_fields.len();
        columns.push(if is_typed {
            translator.convert_column(source, &field)?
        } else {
            translator.convert_text_column(&source.name, &field)?
        });
        fields.push(field);
    }

    let columns = columns.join(",\n  ");
    let check = row_check(translator, outline);
    Ok(TranslatedQuery {
        sql: format!("SELECT\n  {columns}\nFROM {VIEW}{check}"),
        fields,
    })
}

fn has_fraction(field_type: &Type) -> bool {
    match field_type {
        Type::Primitive(PrimitiveType::Float | PrimitiveType::Double) => true,
        Type::Primitive(PrimitiveType::Decimal { scale, .. }) => *scale >= 1,
        _ => false,
    }
}

/// Writes a `WHERE` that fails on the lines of a CSV file which Spark would misread.
///
/// Spark cannot tell the empty cells that pad the end of a sheet from a row of nulls, and takes one
/// kind of line end. Other formats need no check.
fn row_check(translator: &Translator, outline: &FilesOutline) -> String {
    if outline.delimiter.is_none() {
        return String::new();
    }
    let names: Vec<_> = outline
        .stored_fields
        .iter()
        .map(|field| translator.dialect.identifier(&field.name))
        .collect();
    let Some(last) = names.last() else {
        return String::new();
    };
    let is_empty = if names.len() > 1 {
        format!("trim(concat_ws('', {})) = '' OR ", names.join(", "))
    } else {
        String::new()
    };
    format!(
        "\n\
         WHERE CASE WHEN {is_empty}endswith({last}, '\\r') THEN CAST(raise_error('A line has only \
         empty cells, or another line end') AS boolean) ELSE true END"
    )
}
