//! A data file's own schema, in the one shape that all three formats share.

use std::collections::HashMap;
use std::ops::Range;

use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::name_mapping::MappedField;
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};

use crate::formats::FieldIds;
use crate::names;

/// A list's child is named `element`, and a map's are `key` and `value`, whatever the file calls them.
#[derive(Debug, Clone)]
pub(crate) struct FileField {
    name: String,
    pub id: Option<i32>,
    /// For a field with no id of its own, from the name mapping.
    pub mapped_id: Option<i32>,
    /// Whether the name mapping has its name and gives it no id, which says that the table does without it.
    is_left_out: bool,
    shape: FileFieldShape,
    pub children: Vec<FileField>,
    /// Its primitive columns, counted through the file in schema order.
    pub leaves: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum FileFieldShape {
    /// With no children, a primitive.
    Struct,
    List,
    Map,
}

impl FileField {
    pub(crate) fn new(name: &str, id: Option<i32>, children: Vec<Self>) -> Self {
        Self {
            name: name.to_owned(),
            id,
            mapped_id: None,
            is_left_out: false,
            shape: FileFieldShape::Struct,
            children,
            leaves: 0..0,
        }
    }

    pub(crate) fn list(name: &str, id: Option<i32>, element: Self) -> Self {
        Self {
            shape: FileFieldShape::List,
            ..Self::new(
                name,
                id,
                vec![Self {
                    name: "element".to_owned(),
                    ..element
                }],
            )
        }
    }

    pub(crate) fn map(name: &str, id: Option<i32>, key: Self, value: Self) -> Self {
        let pair = vec![
            Self {
                name: "key".to_owned(),
                ..key
            },
            Self {
                name: "value".to_owned(),
                ..value
            },
        ];
        Self {
            shape: FileFieldShape::Map,
            ..Self::new(name, id, pair)
        }
    }

    /// Numbers the leaves of a file's top-level fields, and maps their names.
    pub(crate) fn identify(mut fields: Vec<Self>, ids: &FieldIds) -> Result<Vec<Self>> {
        fn visit(
            fields: &mut [FileField],
            mapping: &[MappedField],
            keeps_ids: bool,
            next_leaf: &mut usize,
        ) {
            for field in fields {
                let mapped = mapping
                    .iter()
                    .find(|mapped| mapped.names.contains(&field.name));
                field.id = field.id.filter(|_| keeps_ids);
                field.mapped_id = mapped
                    .and_then(|mapped| mapped.field_id)
                    .filter(|_| field.id.is_none());
                field.is_left_out = mapped.is_some_and(|mapped| mapped.field_id.is_none());
                let first = *next_leaf;
                *next_leaf += usize::from(field.children.is_empty());
                visit(
                    &mut field.children,
                    mapped.map_or(&[], |mapped| &mapped.fields),
                    keeps_ids,
                    next_leaf,
                );
                field.leaves = first..*next_leaf;
            }
        }
        let has_ids = fields.is_empty() || fields.iter().any(|field| field.id.is_some());
        match ids {
            FieldIds::ByName(mapping) => {
                Self::rename_repeats(&mut fields);
                visit(&mut fields, mapping, false, &mut 0);
            }
            FieldIds::Own(Ok(Some(mapping))) => visit(&mut fields, mapping, true, &mut 0),
            FieldIds::Own(_) if has_ids => visit(&mut fields, &[], true, &mut 0),
            FieldIds::Own(Err(problem)) => return Err(problem.clone()),
            FieldIds::Own(Ok(None)) => {
                return Err(Problem::new(Cause::Unsupported, "it has no field ids, and the table has no name mapping")
                    .remedy("Set the table property schema.name-mapping.default. Without it, engines disagree on which column is which."));
            }
        }
        Ok(fields)
    }

    fn rename_repeats(fields: &mut [Self]) {
        names::make_unique(fields.iter_mut().map(|field| &mut field.name));
        fields
            .iter_mut()
            .for_each(|field| Self::rename_repeats(&mut field.children));
    }

    /// The path of a column whose values no field of `schema` reads, though the table has not dropped it or left it out.
    pub(crate) fn first_unmapped(fields: &[Self], schema: &Schema) -> Option<String> {
        fn among(fields: &[FileField], wanted: &[NestedField], schema: &Schema) -> Option<String> {
            fields.iter().enumerate().find_map(|(place, one)| {
                let Some(id) = one.id.or(one.mapped_id) else {
                    return (!one.is_left_out).then(|| one.name.clone());
                };
                let is_mapped = one.id.is_none();
                let is_repeat = fields[..place]
                    .iter()
                    .any(|earlier| earlier.mapped_id == Some(id));
                match wanted.iter().find(|field| field.id == id) {
                    Some(field)
                        if is_mapped && (is_repeat || !one.is_shaped_like(&field.field_type)) =>
                    {
                        Some(one.name.clone())
                    }
                    Some(field) => inside(one, &field.field_type, schema),
                    None => {
                        let is_elsewhere =
                            is_mapped && schema.flatten().iter().any(|other| other.field.id == id);
                        is_elsewhere.then(|| one.name.clone())
                    }
                }
            })
        }
        fn inside(one: &FileField, wanted: &Type, schema: &Schema) -> Option<String> {
            let below = match wanted {
                Type::Struct(members) => among(&one.children, members, schema),
                // An element, a key and a value are known by their places.
                other => (one.children.iter().zip(other.children()))
                    .find_map(|(child, field)| inside(child, &field.field_type, schema)),
            };
            below.map(|path| format!("{}.{path}", one.name))
        }
        among(fields, &schema.fields, schema)
    }

    /// The leaf of each primitive, by field id.
    pub(crate) fn leaf_by_id(fields: &[Self]) -> HashMap<i32, usize> {
        let of_field = |field: &Self| match field.children.is_empty() {
            true => HashMap::from_iter(
                field
                    .id
                    .or(field.mapped_id)
                    .map(|id| (id, field.leaves.start)),
            ),
            false => Self::leaf_by_id(&field.children),
        };
        fields.iter().flat_map(of_field).collect()
    }

    /// Whether it is nested in the same way, whatever its primitives are.
    pub(crate) fn is_shaped_like(&self, wanted: &Type) -> bool {
        match wanted {
            Type::List(_) => self.shape == FileFieldShape::List,
            Type::Map(_) => self.shape == FileFieldShape::Map,
            Type::Struct(_) | Type::Primitive(PrimitiveType::Variant) => {
                self.shape == FileFieldShape::Struct && !self.children.is_empty()
            }
            Type::Primitive(_) => self.children.is_empty(),
        }
    }

    /// The fewest leaves that tell where this field is null.
    pub(crate) fn presence_leaves(&self) -> Vec<usize> {
        match &self.children[..] {
            [] => vec![self.leaves.start],
            [first, ..] if self.shape != FileFieldShape::Map => first.presence_leaves(),
            pair => pair.iter().flat_map(Self::presence_leaves).collect(),
        }
    }

    /// What a reader returns when it is asked for `leaves`, which are sorted.
    pub(crate) fn narrowed(fields: &[Self], leaves: &[usize]) -> Vec<Self> {
        let kept = fields.iter().filter(|field| field.has_any(leaves));
        kept.map(|field| Self {
            children: Self::narrowed(&field.children, leaves),
            ..field.clone()
        })
        .collect()
    }

    pub(crate) fn has_any(&self, leaves: &[usize]) -> bool {
        leaves
            .get(leaves.partition_point(|leaf| *leaf < self.leaves.start))
            .is_some_and(|leaf| self.leaves.contains(leaf))
    }
}
