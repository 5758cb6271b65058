//! Binds the `SET` clauses of an update to the table's columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use icesonde_core::{Problem, Result};
use icesonde_dialect::dml::SetClause;
use icesonde_dialect::snippets;
use icesonde_external::convert::convert_column;
use icesonde_external::index_of_name;
use icesonde_spec::schema::NestedField;

use crate::base::BaseVersion;

/// What an update sets one column to.
#[derive(PartialEq)]
pub struct Assignment {
    /// The column's index among the table's top-level columns.
    pub column_index: usize,
    /// The new value as SQL, without the table's name before its columns where that is not needed.
    pub sql: String,
    /// The value as an array of one row, if it needs no SQL engine.
    pub(super) plain_value: Option<ArrayRef>,
}

impl Assignment {
    /// Binds the clauses of a statement that calls the table `alias`. No column may be set twice.
    pub(super) fn bind_all(
        clauses: &[SetClause],
        alias: &str,
        base: &BaseVersion,
    ) -> Result<Vec<Self>> {
        let fields = &base.schema()?.fields;
        let needs_alias = is_column_name(base, alias)?
            || clauses
                .iter()
                .any(|clause| snippets::has_subquery(&clause.value));

        let mut assignments = Vec::<Self>::new();
        for clause in clauses {
            let name = match &clause.target[..] {
                [name] => name,
                _ if needs_alias => return Err(SetClause::malformed(&clause.text)),
                [table, name] if table.eq_ignore_ascii_case(alias) => name,
                _ => {
                    let text = snippets::unqualified(&clause.text, alias)?;
                    return Err(SetClause::malformed(&text));
                }
            };
            let index = index_of_name(fields.iter().map(|field| &field.name), name)
                .ok_or_else(|| Problem::bad_input(format!("the table has no column {name}")))?;
            if assignments
                .iter()
                .any(|earlier| earlier.column_index == index)
            {
                return Err(Problem::bad_input(format!("{name} is set twice")));
            }

            let sql = if needs_alias {
                clause.value.clone()
            } else {
                snippets::unqualified(&clause.value, alias)?
            };
            assignments.push(Self {
                column_index: index,
                plain_value: plain_value(&sql, &fields[index])?,
                sql,
            });
        }
        Ok(assignments)
    }
}

/// Fits a literal to its column, or gives `None` if `sql` is any other expression.
fn plain_value(sql: &str, field: &NestedField) -> Result<Option<ArrayRef>> {
    let Some(literal) = snippets::literal_value(sql) else {
        return Ok(None);
    };
    let text: ArrayRef = Arc::new(StringArray::from(vec![literal.into_text()]));
    let value = convert_column(field, Some(&text), 1).map_err(|failure| {
        Problem::bad_input(format!("column {}: {}", failure.column, failure.reason))
    })?;
    Ok(Some(value))
}

/// Whether the table has a top-level column of this name.
///
/// If the table's alias is one, it must stay before other names, as they may be a struct's members.
pub(super) fn is_column_name(base: &BaseVersion, name: &str) -> Result<bool> {
    let names = base.schema()?.fields.iter().map(|field| &field.name);
    Ok(index_of_name(names, name).is_some())
}
