//! What a table's own types say about text that is to go into it.

use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

/// The type of the field of this name, in any letter case unless one has it exactly.
pub(crate) fn type_of<'a>(wanted: &'a [NestedField], name: &str) -> Option<&'a Type> {
    let alike = || {
        wanted
            .iter()
            .find(|field| field.name.to_lowercase() == name.to_lowercase())
    };
    wanted
        .iter()
        .find(|field| field.name == name)
        .or_else(alike)
        .map(|field| &field.field_type)
}

/// Then 007, 1.50 and NA must stay as they are.
pub(crate) fn is_text(wanted: Option<&Type>) -> bool {
    matches!(
        wanted,
        Some(Type::Primitive(PrimitiveType::String | PrimitiveType::Uuid))
    )
}

/// An error unless each of `wanted` is among `fields`, with its type.
pub(crate) fn check_given_types(wanted: &[NestedField], fields: &[NestedField]) -> Result<()> {
    for NestedField {
        name, field_type, ..
    } in wanted
    {
        let (detail, remedy) = match type_of(fields, name) {
            Some(found) if found.to_string() == field_type.to_string() => continue,
            Some(found) => (
                format!("the folder key {name} is read as {found}"),
                "Cast it in the query.".to_owned(),
            ),
            None => {
                let names =
                    Vec::from_iter(fields.iter().take(20).map(|field| &*field.name)).join(", ");
                (
                    format!("a type is given for {name}, but there is no such column"),
                    format!("The columns are {names}."),
                )
            }
        };
        return Err(Problem::new(Cause::BadInput, detail).remedy(remedy));
    }
    Ok(())
}
