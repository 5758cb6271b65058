//! Makes one schema from the columns of several files, or of several parts of one text.

use icesonde_core::Result;
use icesonde_spec::schema::{NestedField, Type};

/// A function that changes a field's type so that it holds another type too, or fails.
pub(crate) type Widen = fn(&mut NestedField, Type) -> Result<()>;

/// Unites `more` into `fields` by name, at any depth. `widen` decides for two types that are not
/// both structs, lists or maps.
pub(crate) fn unite(
    fields: &mut Vec<NestedField>,
    more: Vec<NestedField>,
    widen: Widen,
) -> Result<()> {
    for field in more {
        match fields.iter_mut().find(|known| known.name == field.name) {
            Some(known) => unite_types(known, field.field_type, widen)?,
            None => fields.push(field),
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

/// Numbers `fields` depth first, starting after `last_id`, which is left at the last id given.
pub(crate) fn assign_fresh_ids(fields: &mut [NestedField], last_id: &mut i32) {
    for field in fields {
        *last_id += 1;
        field.id = *last_id;
        assign_fresh_ids(field.field_type.children_mut(), last_id);
    }
}

#[cfg(test)]
mod tests {
    use icesonde_spec::schema::PrimitiveType;

    use super::*;
    use crate::columnar::widen_declared;
    use crate::inference::widening::widen_inferred;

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
        unite(&mut inferred, second.clone(), widen_inferred).unwrap();
        assert_eq!(
            inferred,
            list_of_structs(&[("id", PrimitiveType::String), ("day", PrimitiveType::Date)])
        );

        let mut declared = first;
        let problem = unite(&mut declared, second, widen_declared).unwrap_err();
        assert_eq!(
            problem.detail,
            "the file's column id is of type boolean, but of type long in an earlier file"
        );
    }
}
