//! Finds a column in a schema.

use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result};
use icesonde_spec::schema::{NestedField, Schema, Type};

#[derive(Clone)]
/// A field of a schema, with the fields around it.
pub struct ColumnPath<'a> {
    /// From the top, without the field itself.
    pub parents: Vec<&'a NestedField>,
    pub field: &'a NestedField,
}

impl<'a> ColumnPath<'a> {
    pub fn all(schema: &'a Schema) -> Vec<Self> {
        fn visit<'a>(
            fields: &'a [NestedField],
            parents: &[&'a NestedField],
            all: &mut Vec<ColumnPath<'a>>,
        ) {
            for field in fields {
                all.push(ColumnPath {
                    parents: parents.to_vec(),
                    field,
                });
                visit(
                    field.field_type.children(),
                    &[parents, &[field]].concat(),
                    all,
                );
            }
        }
        let mut all = Vec::new();
        visit(&schema.fields, &[], &mut all);
        all
    }

    /// In any letter case, unless that leaves a choice.
    pub(crate) fn find(schema: &'a Schema, path: &[String]) -> Result<Self> {
        let lower = |path: &[String]| Vec::from_iter(path.iter().map(|level| level.to_lowercase()));
        let mut alike = Vec::from_iter(
            Self::all(schema)
                .into_iter()
                .filter(|column| lower(&column.path()) == lower(path)),
        );
        let place = alike
            .iter()
            .position(|column| column.path() == path)
            .or((alike.len() == 1).then_some(0));
        let unknown = || {
            Problem::bad_input(format!("the table has no column {}", dotted(path)))
                .remedy("Put backticks around a name that holds a dot or a space.")
        };
        place
            .map(|place| alike.swap_remove(place))
            .ok_or_else(unknown)
    }

    pub fn path(&self) -> Vec<String> {
        self.lineage()
            .iter()
            .map(|field| field.name.clone())
            .collect()
    }

    pub(crate) fn lineage(&self) -> Vec<&'a NestedField> {
        [&self.parents[..], &[self.field]].concat()
    }

    pub fn name(&self) -> String {
        dotted(&self.path())
    }

    /// Whether it is a struct's field, and not a list's element or a map's key or value.
    pub fn is_named(&self) -> bool {
        self.parents
            .last()
            .is_none_or(|parent| matches!(parent.field_type, Type::Struct(_)))
    }

    pub fn is_in_map_key(&self) -> bool {
        self.lineage()
            .windows(2)
            .any(|pair| matches!(&pair[0].field_type, Type::Map(map) if map[0].id == pair[1].id))
    }

    pub(crate) fn is_only_in_structs(&self) -> bool {
        self.parents
            .iter()
            .all(|parent| matches!(parent.field_type, Type::Struct(_)))
    }

    pub(crate) fn siblings(&self, schema: &'a Schema) -> &'a [NestedField] {
        self.parents
            .last()
            .map_or(&schema.fields, |parent| parent.field_type.children())
    }

    /// Whether `id` is this column's, or lies within it.
    pub(crate) fn holds(&self, id: i32) -> bool {
        Schema::of(vec![self.field.clone()])
            .flatten()
            .iter()
            .any(|placed| placed.field.id == id)
    }
}
