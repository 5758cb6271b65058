//! The temporary view through which Spark reads files as the page does.

use icesonde_core::file_name;
use icesonde_dialect::translation::{
    TargetColumns, TranslatedQuery, Translation, Translator, because,
};
use icesonde_external::FilesOutline;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_transaction::actions::input::DROPPED;

const VIEW: &str = "icesonde_source";

/// Spark reads a cell that is equal to this as null. Without it, `""` would be.
const NO_CELL: &str = "\u{1}";

pub(super) fn view(
    translator: &Translator,
    location: &str,
    outline: &FilesOutline,
) -> Translation<String> {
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

pub(super) fn of_view(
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
