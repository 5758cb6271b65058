//! What a table's own types say about text that is to go into it.

use icesonde_format::schema::{NestedField, PrimitiveType, Type};

/// The type of the field of this name, in any letter case unless one has it exactly.
pub(crate) fn type_of<'a>(wanted: &'a [NestedField], name: &str) -> Option<&'a Type> {
    let alike = || wanted.iter().find(|field| field.name.to_lowercase() == name.to_lowercase());
    wanted.iter().find(|field| field.name == name).or_else(alike).map(|field| &field.field_type)
}

/// Then 007, 1.50 and NA must stay as they are.
pub(crate) fn is_text(wanted: Option<&Type>) -> bool {
    matches!(wanted, Some(Type::Primitive(PrimitiveType::String | PrimitiveType::Uuid)))
}
