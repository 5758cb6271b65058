//! Finds a column in a schema, with the columns that hold it.

use icesonde_core::name::dotted_name;
use icesonde_core::{Problem, Result};
use icesonde_spec::schema::{NestedField, Schema, Type};

use crate::base::field_ids;

/// A field of a schema, with the fields around it.
#[derive(Clone)]
pub struct ColumnPath<'a> {
    /// The structs, lists and maps that hold the field, from the top-level column down.
    pub parents: Vec<&'a NestedField>,
    /// The field that the path ends in.
    pub field: &'a NestedField,
}

impl<'a> ColumnPath<'a> {
    /// Every field of a schema, each before those within it.
    pub fn all(schema: &'a Schema) -> Vec<Self> {
        let mut columns = Vec::new();
        Self::collect(&schema.fields, &[], &mut columns);
        columns
    }

    fn collect(fields: &'a [NestedField], parents: &[&'a NestedField], columns: &mut Vec<Self>) {
        for field in fields {
            columns.push(Self {
                parents: parents.to_vec(),
                field,
            });
            let parents_of_children = [parents, &[field]].concat();
            Self::collect(field.field_type.children(), &parents_of_children, columns);
        }
    }

    /// Finds a column by its path. That may be in any letter case, unless it leaves a choice.
    pub(super) fn find(schema: &'a Schema, path: &[String]) -> Result<Self> {
        let lowercase =
            |path: &[String]| Vec::from_iter(path.iter().map(|level| level.to_lowercase()));
        let mut candidates = Self::all(schema);
        candidates.retain(|column| lowercase(&column.path()) == lowercase(path));

        match candidates.iter().position(|column| column.path() == path) {
            Some(exact) => Ok(candidates.swap_remove(exact)),
            None if candidates.len() == 1 => Ok(candidates.swap_remove(0)),
            None => Err(Problem::bad_input(format!(
                "the table has no column {}",
                dotted_name(path)
            ))
            .with_remedy("Put backticks around a name that contains a dot or a space.")),
        }
    }

    /// The names of the parents, and then that of the field.
    pub fn path(&self) -> Vec<String> {
        let fields = self.parents_and_field();
        fields.iter().map(|field| field.name.clone()).collect()
    }

    /// The fields along the path, from the top-level column down.
    pub(super) fn parents_and_field(&self) -> Vec<&'a NestedField> {
        [&self.parents[..], &[self.field]].concat()
    }

    /// The path as the user types it, with dots between its levels.
    pub fn name(&self) -> String {
        dotted_name(&self.path())
    }

    /// Whether it is a struct's field, and not a list's element or a map's key or value.
    pub fn is_struct_field(&self) -> bool {
        self.parents
            .last()
            .is_none_or(|parent| matches!(parent.field_type, Type::Struct(_)))
    }

    /// Whether it is a map's key, or lies within one.
    pub fn is_in_map_key(&self) -> bool {
        let is_key_of = |parent: &NestedField, child: &NestedField| match &parent.field_type {
            Type::Map(key_and_value) => key_and_value[0].id == child.id,
            _ => false,
        };
        let fields = self.parents_and_field();
        fields.windows(2).any(|pair| is_key_of(pair[0], pair[1]))
    }

    /// Whether no list or map holds it, so that a row has one value for it.
    pub(super) fn is_only_in_structs(&self) -> bool {
        self.parents
            .iter()
            .all(|parent| matches!(parent.field_type, Type::Struct(_)))
    }

    /// The fields of its parent, or of the schema if it has none. They include the field itself.
    pub(super) fn siblings(&self, schema: &'a Schema) -> &'a [NestedField] {
        match self.parents.last() {
            Some(parent) => parent.field_type.children(),
            None => &schema.fields,
        }
    }

    /// Whether `id` is this column's, or that of a field within it.
    pub(super) fn contains_id(&self, id: i32) -> bool {
        field_ids(&Schema::from_fields(vec![self.field.clone()])).contains(&id)
    }
}
