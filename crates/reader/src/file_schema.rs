//! A data file's own schema, in the one shape that all three formats share.
//!
//! A leaf is a field with no children. Leaves are numbered through the file in schema order.

use std::collections::HashMap;
use std::ops::Range;

use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::name_mapping::MappedField;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};

use crate::data_file::FieldIds;
use crate::names;

/// A field as a file stores it. A list's child is named `element`, and a map's are `key` and
/// `value`, whatever the file calls them.
#[derive(Debug, Clone)]
pub(crate) struct FileField {
    name: String,
    /// The field id that the file stores.
    pub id: Option<i32>,
    /// The field id that the name mapping gives to a field with none of its own.
    pub mapped_id: Option<i32>,
    /// Whether the name mapping has its name and gives it no id, which says that the table does
    /// without it.
    is_left_out: bool,
    shape: FileFieldShape,
    pub children: Vec<FileField>,
    /// The leaves at or under this field. The range is empty until ids are assigned.
    pub leaves: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum FileFieldShape {
    /// The field is a primitive if it has no children.
    StructOrPrimitive,
    List,
    Map,
}

impl FileField {
    /// Makes a struct, or a primitive if there are no children.
    pub(crate) fn new(name: &str, id: Option<i32>, children: Vec<Self>) -> Self {
        Self {
            name: name.to_owned(),
            id,
            mapped_id: None,
            is_left_out: false,
            shape: FileFieldShape::StructOrPrimitive,
            children,
            leaves: 0..0,
        }
    }

    /// Makes a list, and gives its element the name that a name mapping has for it.
    pub(crate) fn list(name: &str, id: Option<i32>, element: Self) -> Self {
        Self {
            shape: FileFieldShape::List,
            ..Self::new(name, id, vec![element.renamed("element")])
        }
    }

    /// Makes a map, and gives its key and value the names that a name mapping has for them.
    pub(crate) fn map(name: &str, id: Option<i32>, key: Self, value: Self) -> Self {
        Self {
            shape: FileFieldShape::Map,
            ..Self::new(name, id, vec![key.renamed("key"), value.renamed("value")])
        }
    }

    fn renamed(self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..self
        }
    }

    /// Applies the name mapping to a file's top-level fields, and numbers their leaves. It is an
    /// error if the file stores no ids and there is no usable mapping.
    pub(crate) fn assign_ids(mut fields: Vec<Self>, ids: &FieldIds) -> Result<Vec<Self>> {
        let has_ids = fields.is_empty() || fields.iter().any(|field| field.id.is_some());
        let mapping: &[MappedField] = match ids {
            FieldIds::ByName(mapping) => {
                Self::identify_by_name_only(&mut fields);
                mapping
            }
            FieldIds::Stored(Ok(Some(mapping))) => mapping,
            FieldIds::Stored(_) if has_ids => &[],
            FieldIds::Stored(Err(problem)) => return Err(problem.clone()),
            FieldIds::Stored(Ok(None)) => {
                let detail = "the file has no field ids, and the table has no name mapping";
                return Err(Problem::new(Cause::Unsupported, detail).with_remedy(
                    "Set the table property schema.name-mapping.default. Without it, engines \
                     disagree on which column is which.",
                ));
            }
        };
        Self::map_names_and_number_leaves(&mut fields, mapping, &mut 0);
        Ok(fields)
    }

    /// Drops the stored ids and makes the names unique, at every depth.
    fn identify_by_name_only(fields: &mut [Self]) {
        names::make_unique(fields.iter_mut().map(|field| &mut field.name));
        for field in fields {
            field.id = None;
            Self::identify_by_name_only(&mut field.children);
        }
    }

    fn map_names_and_number_leaves(
        fields: &mut [Self],
        mapping: &[MappedField],
        next_leaf: &mut usize,
    ) {
        for field in fields {
            let mapped = mapping
                .iter()
                .find(|mapped| mapped.names.contains(&field.name));
            field.mapped_id = match field.id {
                Some(_) => None,
                None => mapped.and_then(|mapped| mapped.field_id),
            };
            field.is_left_out = mapped.is_some_and(|mapped| mapped.field_id.is_none());

            let first_leaf = *next_leaf;
            if field.is_leaf() {
                *next_leaf += 1;
            }
            let child_mapping = mapped.map_or(&[][..], |mapped| &mapped.fields);
            Self::map_names_and_number_leaves(&mut field.children, child_mapping, next_leaf);
            field.leaves = first_leaf..*next_leaf;
        }
    }

    /// Returns whether the field has no children.
    pub(crate) fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    /// Returns the path of the first column whose values no field of `schema` reads, though the
    /// table has not dropped it or left it out.
    pub(crate) fn first_unmapped(fields: &[Self], schema: &Schema) -> Option<String> {
        Self::first_unmapped_among(fields, &schema.fields, schema)
    }

    fn first_unmapped_among(
        siblings: &[Self],
        table_fields: &[NestedField],
        schema: &Schema,
    ) -> Option<String> {
        siblings.iter().enumerate().find_map(|(index, stored)| {
            let Some(id) = stored.id.or(stored.mapped_id) else {
                return (!stored.is_left_out).then(|| stored.name.clone());
            };
            let is_mapped = stored.id.is_none();

            let Some(field) = table_fields.iter().find(|field| field.id == id) else {
                // The column was dropped, unless the mapping gives it the id of a field elsewhere.
                let is_elsewhere =
                    is_mapped && schema.flatten().iter().any(|other| other.field.id == id);
                return is_elsewhere.then(|| stored.name.clone());
            };

            let is_repeat = siblings[..index]
                .iter()
                .any(|earlier| earlier.mapped_id == Some(id));
            if is_mapped && (is_repeat || !stored.is_shaped_like(&field.field_type)) {
                return Some(stored.name.clone());
            }
            stored.first_unmapped_descendant(&field.field_type, schema)
        })
    }

    fn first_unmapped_descendant(&self, table_type: &Type, schema: &Schema) -> Option<String> {
        let path = match table_type {
            Type::Struct(members) => Self::first_unmapped_among(&self.children, members, schema),
            // An element, a key and a value are matched by position.
            _ => self
                .children
                .iter()
                .zip(table_type.children())
                .find_map(|(child, field)| {
                    child.first_unmapped_descendant(&field.field_type, schema)
                }),
        }?;
        Some(format!("{}.{path}", self.name))
    }

    /// Returns the leaf of each primitive that has a field id, by that id.
    pub(crate) fn leaf_by_id(fields: &[Self]) -> HashMap<i32, usize> {
        let mut leaves = HashMap::new();
        for field in fields {
            if !field.is_leaf() {
                leaves.extend(Self::leaf_by_id(&field.children));
            } else if let Some(id) = field.id.or(field.mapped_id) {
                leaves.insert(id, field.leaves.start);
            }
        }
        leaves
    }

    /// Returns whether both are lists, maps, structs or primitives. A variant counts as a struct.
    pub(crate) fn is_shaped_like(&self, table_type: &Type) -> bool {
        match table_type {
            Type::List(_) => self.shape == FileFieldShape::List,
            Type::Map(_) => self.shape == FileFieldShape::Map,
            Type::Struct(_) | Type::Primitive(PrimitiveType::Variant) => {
                self.shape == FileFieldShape::StructOrPrimitive && !self.is_leaf()
            }
            Type::Primitive(_) => self.is_leaf(),
        }
    }

    /// Returns the fewest leaves that tell in which rows this field is null.
    pub(crate) fn presence_leaves(&self) -> Vec<usize> {
        match &self.children[..] {
            [] => vec![self.leaves.start],
            [first, ..] if self.shape != FileFieldShape::Map => first.presence_leaves(),
            key_and_value => key_and_value
                .iter()
                .flat_map(Self::presence_leaves)
                .collect(),
        }
    }

    /// Returns the fields that a reader gives when it is asked for `leaves`, which must be sorted.
    pub(crate) fn narrowed_to_leaves(fields: &[Self], leaves: &[usize]) -> Vec<Self> {
        fields
            .iter()
            .filter(|field| field.has_any_leaf(leaves))
            .map(|field| Self {
                children: Self::narrowed_to_leaves(&field.children, leaves),
                ..field.clone()
            })
            .collect()
    }

    /// Returns whether any of `leaves`, which must be sorted, is at or under this field.
    pub(crate) fn has_any_leaf(&self, leaves: &[usize]) -> bool {
        let first_candidate = leaves.partition_point(|leaf| *leaf < self.leaves.start);
        leaves
            .get(first_candidate)
            .is_some_and(|leaf| self.leaves.contains(leaf))
    }
}
