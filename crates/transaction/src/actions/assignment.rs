//! What an update sets a column to.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use icesonde_core::{Problem, Result};
use icesonde_dialect::{dml, snippets};
use icesonde_external::convert::{fit, place_of};

use crate::base::BaseVersion;

/// What an update sets one column to.
#[derive(PartialEq)]
pub struct Assignment {
    /// Among the table's columns.
    pub place: usize,
    pub sql: String,
    /// One row, if it is a plain value.
    pub(super) value: Option<ArrayRef>,
}

impl Assignment {
    pub(super) fn bind_all(
        typed: &[dml::SetClause],
        alias: &str,
        base: &BaseVersion,
    ) -> Result<Vec<Self>> {
        let fields = &base.schema()?.fields;
        let needs_alias = is_column(base, alias)?
            || typed
                .iter()
                .any(|assignment| snippets::has_subquery(&assignment.value));
        let mut bound = Vec::<Self>::new();
        for assignment in typed {
            let name = match &assignment.target[..] {
                [name] => name,
                [table, name] if !needs_alias && table.eq_ignore_ascii_case(alias) => name,
                _ if needs_alias => return Err(dml::SetClause::malformed(&assignment.text)),
                _ => {
                    return Err(dml::SetClause::malformed(&snippets::unqualified(
                        &assignment.text,
                        alias,
                    )?));
                }
            };
            let place = place_of(fields.iter().map(|field| &field.name), name)
                .ok_or_else(|| Problem::bad_input(format!("the table has no column {name}")))?;
            if bound.iter().any(|earlier| earlier.place == place) {
                return Err(Problem::bad_input(format!("{name} is set twice")));
            }
            let sql = if needs_alias {
                assignment.value.clone()
            } else {
                snippets::unqualified(&assignment.value, alias)?
            };
            let value = snippets::plain_value(&sql).map(|text| {
                fit(
                    &fields[place],
                    Some(&(Arc::new(StringArray::from(vec![text])) as _)),
                    1,
                )
            });
            let value = value.transpose().map_err(|misfit| {
                Problem::bad_input(format!("column {}: {}", misfit.column, misfit.reason))
            })?;
            bound.push(Self { place, sql, value });
        }
        Ok(bound)
    }
}

/// A struct of the table's own name needs that name before its members.
pub(crate) fn is_column(base: &BaseVersion, name: &str) -> Result<bool> {
    Ok(place_of(base.schema()?.fields.iter().map(|field| &field.name), name).is_some())
}
