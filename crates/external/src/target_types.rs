//! Looks up the types that a table or a user wants for the columns of some text.

use icesonde_core::{Problem, Result};
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

/// The most column names that a remedy lists.
const MAX_LISTED_NAMES: usize = 20;

/// Returns the type of the field of this name, in any letter case unless one has it exactly.
pub(crate) fn type_by_name<'a>(fields: &'a [NestedField], name: &str) -> Option<&'a Type> {
    let index = index_of_name(fields.iter().map(|field| &field.name), name)?;
    Some(&fields[index].field_type)
}

/// Returns the index of `name` among `names`, in any letter case unless one has it exactly.
pub fn index_of_name<'a>(
    mut names: impl Iterator<Item = &'a String> + Clone,
    name: &str,
) -> Option<usize> {
    if let Some(index) = names.clone().position(|candidate| candidate == name) {
        return Some(index);
    }
    names.position(|candidate| candidate.to_lowercase() == name.to_lowercase())
}

/// Returns whether a column is wanted as text, so that 007, 1.50 and NA must stay as they are.
pub(crate) fn is_text(wanted: Option<&Type>) -> bool {
    matches!(
        wanted,
        Some(Type::Primitive(PrimitiveType::String | PrimitiveType::Uuid))
    )
}

/// Checks that each column whose type the user has `given` is among `fields` with that type.
pub(crate) fn check_given_types(given: &[NestedField], fields: &[NestedField]) -> Result<()> {
    for NestedField {
        name, field_type, ..
    } in given
    {
        let Some(found) = type_by_name(fields, name) else {
            let names: Vec<_> = fields
                .iter()
                .take(MAX_LISTED_NAMES)
                .map(|field| &*field.name)
                .collect();
            let detail = format!("a type is given for {name}, but there is no such column");
            return Err(Problem::bad_input(detail)
                .with_remedy(format!("The columns are {}.", names.join(", "))));
        };
        if found.to_string() != field_type.to_string() {
            let detail = format!("the folder key {name} is read as {found}");
            return Err(Problem::bad_input(detail).with_remedy("Cast the column in the query."));
        }
    }
    Ok(())
}
