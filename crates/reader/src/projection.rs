//! Columns by field id, at every depth: from the file, or else from the partition, the name mapping or the default.

use std::collections::HashMap;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{nullif, take};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value::Value;

use crate::arrays::{array_of, nested, undecodable_column};
use crate::file_schema::FileField;
use crate::formats::{FieldIds, ReadRequest};
use crate::promotion::{convert, mismatch};

/// By field id: identity partition values, and what else is the same for a whole file.
pub(crate) type Constants = HashMap<i32, Value>;

/// Where one wanted field comes from.
enum ColumnSource {
    /// One row.
    Constant(ArrayRef),
    /// `index` is among its siblings.
    Stored {
        index: usize,
        children: Vec<ColumnSource>,
    },
}

pub(crate) struct Projection {
    sources: Vec<ColumnSource>,
    /// Whether a name is all that says which column is which.
    is_by_name: bool,
    /// The file's leaves that it needs, sorted.
    pub leaves: Vec<usize>,
    /// The leaf of each wanted primitive that the file stores, by field id.
    pub leaf_by_id: HashMap<i32, usize>,
}

impl Projection {
    pub(crate) fn new(
        ReadRequest {
            columns: wanted,
            constants,
            ids,
            ..
        }: &ReadRequest,
        stored: &[FileField],
    ) -> Result<Self> {
        let is_by_name = matches!(**ids, FieldIds::ByName(_));
        let mut projection = Self {
            sources: Vec::new(),
            is_by_name,
            leaves: Vec::new(),
            leaf_by_id: HashMap::new(),
        };
        projection.sources = projection.find_all(wanted, stored, constants)?;
        projection.leaves.sort_unstable();
        projection.leaves.dedup();
        Ok(projection)
    }

    fn find_all(
        &mut self,
        wanted: &[NestedField],
        stored: &[FileField],
        constants: &Constants,
    ) -> Result<Vec<ColumnSource>> {
        let by = |id: fn(&FileField) -> Option<i32>| -> HashMap<i32, usize> {
            stored
                .iter()
                .enumerate()
                .rev()
                .filter_map(|(index, one)| Some((id(one)?, index)))
                .collect()
        };
        let (own, mapped) = (by(|one| one.id), by(|one| one.mapped_id));
        let find = |field: &NestedField| {
            // A mapping that gives a list's id to a string is wrong about that field, as after some migrations.
            let is_used = |index: &&usize| {
                !constants.contains_key(&field.id)
                    && (self.is_by_name || stored[**index].is_shaped_like(&field.field_type))
            };
            match own.get(&field.id).or(mapped.get(&field.id).filter(is_used)) {
                Some(index) => self.bind(field, *index, &stored[*index], constants),
                None => Ok(ColumnSource::Constant(array_of(
                    field,
                    &[&absent(field, constants)?],
                )?)),
            }
        };
        wanted.iter().map(find).collect()
    }

    fn bind(
        &mut self,
        field: &NestedField,
        index: usize,
        stored: &FileField,
        constants: &Constants,
    ) -> Result<ColumnSource> {
        let before = self.leaves.len();
        let children = match &field.field_type {
            Type::Primitive(_) => {
                self.leaves.extend(stored.leaves.clone());
                self.leaf_by_id.extend(
                    stored
                        .children
                        .is_empty()
                        .then_some((field.id, stored.leaves.start)),
                );
                Vec::new()
            }
            Type::Struct(fields) => self.find_all(fields, &stored.children, constants)?,
            // An element, a key and a value are known by their places.
            other => {
                let pairs = other.children().iter().zip(&stored.children).enumerate();
                pairs
                    .map(|(index, (field, stored))| self.bind(field, index, stored, constants))
                    .collect::<Result<_>>()?
            }
        };
        if self.leaves.len() == before {
            self.leaves.extend(stored.presence_leaves());
        }
        Ok(ColumnSource::Stored { index, children })
    }

    /// `columns` are the top-level fields of the `stored` that this was made with.
    pub(crate) fn apply(
        &self,
        wanted: &[NestedField],
        columns: &[ArrayRef],
        rows: usize,
    ) -> Result<Vec<ArrayRef>> {
        build_all(wanted, &self.sources, columns, None, rows)
    }
}

fn absent(field: &NestedField, constants: &Constants) -> Result<Value> {
    let has_constant = |child: &NestedField| {
        constants
            .iter()
            .any(|(id, value)| *value != Value::Null && child.narrowed_to(*id).is_some())
    };
    match (constants.get(&field.id), &field.field_type) {
        (Some(value), _) => Ok(value.clone()),
        (None, Type::Struct(children)) if children.iter().any(has_constant) => Ok(Value::Struct(
            children
                .iter()
                .map(|child| absent(child, constants))
                .collect::<Result<_>>()?,
        )),
        _ => Value::initial_default(field).map_err(|error| {
            Problem::new(Cause::Corrupt, error.to_string())
                .remedy("Correct the table's schema, or select the other columns.")
        }),
    }
}

/// A child is made null wherever its struct is, so that it can be read without its parents.
fn build_all(
    wanted: &[NestedField],
    sources: &[ColumnSource],
    stored: &[ArrayRef],
    parent: Option<&NullBuffer>,
    rows: usize,
) -> Result<Vec<ArrayRef>> {
    let is_missing = parent
        .filter(|nulls| nulls.null_count() > 0)
        .map(|nulls| BooleanArray::from(!nulls.inner()));
    let masked = |array: &ArrayRef| match &is_missing {
        Some(is_missing) if !array.data_type().is_null() => {
            nullif(array, is_missing).map_err(undecodable_column)
        }
        _ => Ok(array.clone()),
    };
    let build_one = |(field, source): (&NestedField, &ColumnSource)| match source {
        ColumnSource::Constant(value) => {
            let first = UInt32Array::new(vec![0; rows].into(), parent.cloned());
            take(value, &first, None).map_err(undecodable_column)
        }
        ColumnSource::Stored { index, children } => {
            let lacks = || {
                Problem::new(
                    Cause::Corrupt,
                    format!("it has no values for its column {}", field.name),
                )
            };
            build(
                field,
                children,
                &masked(stored.get(*index).ok_or_else(lacks)?)?,
            )
        }
    };
    wanted.iter().zip(sources).map(build_one).collect()
}

fn build(field: &NestedField, sources: &[ColumnSource], array: &ArrayRef) -> Result<ArrayRef> {
    let (children, offsets, nulls) = match (
        &field.field_type,
        array.as_struct_opt(),
        array.as_list_opt::<i32>(),
        array.as_map_opt(),
    ) {
        (Type::Primitive(primitive), ..) => return convert(array, field, primitive),
        _ if array.data_type().is_null() => {
            return array_of(field, &vec![&Value::Null; array.len()]);
        }
        (Type::Struct(_), Some(record), ..) => (
            record.columns().to_vec(),
            OffsetBuffer::new_empty(),
            record.nulls(),
        ),
        (Type::List(_), _, Some(list), _) => {
            (vec![list.values().clone()], list.offsets().clone(), None)
        }
        (Type::Map(_), .., Some(map)) => (
            map.entries().columns().to_vec(),
            map.offsets().clone(),
            None,
        ),
        _ => return Err(mismatch(field, array.data_type())),
    };
    let rows = children.first().map_or(array.len(), |child| child.len());
    let children = build_all(field.field_type.children(), sources, &children, nulls, rows)?;
    nested(
        &field.field_type,
        children,
        offsets,
        array.nulls().cloned(),
        array.len(),
    )
}
