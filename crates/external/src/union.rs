//! The union by name of the columns of several files, or of several parts of one text.

use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, Type};

/// Changes a field's type so that it holds another type too, or fails.
pub(crate) type Widen = fn(&mut NestedField, Type) -> Result<()>;

/// Adds the new fields at any depth. `widen` decides for two types that are not both structs, lists or maps.
pub(crate) fn unite(
    all: &mut Vec<NestedField>,
    more: Vec<NestedField>,
    widen: Widen,
) -> Result<()> {
    for field in more {
        match all.iter_mut().find(|known| known.name == field.name) {
            Some(known) => unite_types(known, field.field_type, widen)?,
            None => all.push(field),
        }
    }
    Ok(())
}

fn unite_types(known: &mut NestedField, other: Type, widen: Widen) -> Result<()> {
    match (&mut known.field_type, other) {
        (Type::Struct(fields), Type::Struct(more)) => unite(fields, more, widen),
        (Type::List(element), Type::List(other)) => unite_types(element, other.field_type, widen),
        (Type::Map(pair), Type::Map(other)) => pair
            .iter_mut()
            .zip(*other)
            .try_for_each(|(field, other)| unite_types(field, other.field_type, widen)),
        (_, other) => widen(known, other),
    }
}

#[cfg(test)]
mod tests {
    use icesonde_spec::schema::PrimitiveType;

    use super::*;
    use crate::{inference::evidence, listed_source};

    fn list_of_structs(members: &[(&str, PrimitiveType)]) -> Vec<NestedField> {
        let fields = members
            .iter()
            .map(|(name, primitive)| NestedField::optional(0, name, primitive.clone()));
        let element = NestedField::optional(0, "element", Type::Struct(fields.collect()));
        vec![NestedField::optional(
            0,
            "items",
            Type::List(Box::new(element)),
        )]
    }

    #[test]
    fn nested_types_that_disagree_are_text_if_inferred_and_an_error_if_declared() {
        let first = list_of_structs(&[("id", PrimitiveType::Long)]);
        let second =
            list_of_structs(&[("day", PrimitiveType::Date), ("id", PrimitiveType::Boolean)]);

        let mut inferred = first.clone();
        unite(&mut inferred, second.clone(), evidence::widen_inferred).unwrap();
        assert_eq!(
            inferred,
            list_of_structs(&[("id", PrimitiveType::String), ("day", PrimitiveType::Date)])
        );

        let mut declared = first;
        let problem = unite(&mut declared, second, listed_source::widen_declared).unwrap_err();
        assert_eq!(
            problem.detail,
            "its column id is of type boolean, but of type long in an earlier file"
        );
    }
}
