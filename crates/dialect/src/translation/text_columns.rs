//! Spark's reading of text as a column's type. It takes only plain spellings, and fails on any
//! other.

use icesonde_spec::literal::NULL_WORDS;
use icesonde_spec::schema::{NestedField, PrimitiveType as P, Type};

use super::error::{Translation, untranslatable};
use super::translator::{SparkSetting, Translator};

const DAY: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
const CLOCK: &str = "[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6}0*)?)?";

impl Translator<'_> {
    /// Writes an expression that reads the string column `name` of a view as a value of `field`.
    /// Text that does not fit fails the statement.
    pub fn convert_text_column(&self, name: &str, field: &NestedField) -> Translation<String> {
        let column = self.dialect.identifier(name);
        if field.field_type == P::String.into() {
            return Ok(column);
        }
        let pattern = accepted_pattern(field)?;
        self.require(SparkSetting::Ansi);
        self.require_utc_for(&field.field_type);

        let string = |text: &str| self.dialect.string_literal(text);
        let text = format!("trim({column})");
        let nulls = NULL_WORDS.map(string).join(", ");
        let misfit = string(&format!(
            "The column {} of type {} does not take ",
            field.name, field.field_type
        ));
        Ok(format!(
            "CASE WHEN {text} RLIKE {} THEN {} WHEN lower({text}) NOT IN ({nulls}) THEN \
             raise_error({misfit} || {column}) END",
            string(&format!("^({pattern})\\z")),
            self.cast(&text, &field.field_type)?
        ))
    }
}

/// Gives a regular expression for the spellings of a field's values that Spark may read.
fn accepted_pattern(field: &NestedField) -> Translation<String> {
    Ok(match &field.field_type {
        Type::Primitive(P::Boolean) => "(?i)true|false|0|1".to_owned(),
        Type::Primitive(P::Int | P::Long) => "[-+]?[0-9]+".to_owned(),
        Type::Primitive(P::Decimal { scale, .. }) => {
            format!("[-+]?[0-9]+([.][0-9]{{0,{scale}}}0*)?")
        }
        // A longer whole number might be rounded.
        Type::Primitive(primitive @ (P::Float | P::Double)) => {
            let digits = if *primitive == P::Float { 7 } else { 15 };
            format!("NaN|[-+]?(Infinity|([0-9]{{1,{digits}}}|[0-9]*[.][0-9]+)([eE][-+]?[0-9]+)?)")
        }
        Type::Primitive(P::Date) => DAY.to_owned(),
        Type::Primitive(P::Timestamp) => format!("{DAY}({CLOCK}(Z|[+]00:00)?)?"),
        Type::Primitive(P::Timestamptz) => format!("{DAY}({CLOCK}(Z|[-+][0-9]{{2}}:[0-9]{{2}})?)?"),
        Type::Primitive(P::Uuid) => "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}".to_owned(),
        other => {
            return untranslatable(format!(
                "it reads no text as the type {other}, for the column {}",
                field.name
            ));
        }
    })
}
