//! Projects a file's columns to the table's by field id, at every depth.
//!
//! As the spec's "Column Projection" says, a field that the file does not store under its id comes
//! from the partition, the name mapping or its initial default, and is otherwise null.

use std::collections::HashMap;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{nullif, take};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value::Value;

use crate::arrays::{array_from_values, nested_array};
use crate::data_file::FieldIds;
use crate::errors::undecodable_column;
use crate::file_schema::FileField;
use crate::promotion::{promote, type_mismatch};
use crate::read_request::{Constants, ReadRequest};

/// Where one wanted field comes from.
enum ColumnSource {
    /// Every row has the value in this array of one row.
    Constant(ArrayRef),
    Stored {
        /// The index of the file's field among its siblings.
        index: usize,
        children: Vec<ColumnSource>,
    },
}

/// The plan for making the wanted columns from those of one file.
pub(crate) struct Projection {
    sources: Vec<ColumnSource>,
    /// Whether a name is all that says which column is which.
    is_by_name: bool,
    /// The file's leaves that must be read, sorted.
    pub leaves: Vec<usize>,
    /// The leaf of each wanted primitive that the file stores, by field id.
    pub leaf_by_id: HashMap<i32, usize>,
}

impl Projection {
    /// Matches the request's columns to a file's top-level fields. It is an error if a constant or
    /// a default that is needed is not of its field's type.
    pub(crate) fn new(request: &ReadRequest, stored: &[FileField]) -> Result<Self> {
        let mut projection = Self {
            sources: Vec::new(),
            is_by_name: matches!(*request.ids, FieldIds::ByName(_)),
            leaves: Vec::new(),
            leaf_by_id: HashMap::new(),
        };
        projection.sources =
            projection.bind_fields(&request.columns, stored, &request.constants)?;
        projection.leaves.sort_unstable();
        projection.leaves.dedup();
        Ok(projection)
    }

    /// Finds the source of each of the sibling fields `wanted`.
    fn bind_fields(
        &mut self,
        wanted: &[NestedField],
        stored: &[FileField],
        constants: &Constants,
    ) -> Result<Vec<ColumnSource>> {
        let by_stored_id = first_index_by_id(stored, |field| field.id);
        let by_mapped_id = first_index_by_id(stored, |field| field.mapped_id);

        let mut sources = Vec::with_capacity(wanted.len());
        for field in wanted {
            // A partition value overrules the name mapping. A mapping that gives a list's id to a
            // string is wrong about that field, as after some migrations.
            let is_mapping_used = |index: &&usize| {
                !constants.contains_key(&field.id)
                    && (self.is_by_name || stored[**index].is_shaped_like(&field.field_type))
            };
            let mapped_index = by_mapped_id.get(&field.id).filter(is_mapping_used);
            let source = match by_stored_id.get(&field.id).or(mapped_index) {
                Some(index) => self.bind_stored(field, *index, &stored[*index], constants)?,
                None => {
                    let value = value_of_absent_field(field, constants)?;
                    ColumnSource::Constant(array_from_values(field, &[&value])?)
                }
            };
            sources.push(source);
        }
        Ok(sources)
    }

    /// Reads `field` from `stored`, which is at `index` among its siblings.
    fn bind_stored(
        &mut self,
        field: &NestedField,
        index: usize,
        stored: &FileField,
        constants: &Constants,
    ) -> Result<ColumnSource> {
        let leaves_before = self.leaves.len();
        let children = match &field.field_type {
            Type::Primitive(_) => {
                self.leaves.extend(stored.leaves.clone());
                if stored.is_leaf() {
                    self.leaf_by_id.insert(field.id, stored.leaves.start);
                }
                Vec::new()
            }
            Type::Struct(members) => self.bind_fields(members, &stored.children, constants)?,
            // An element, a key and a value are matched by position.
            list_or_map => {
                let pairs = list_or_map.children().iter().zip(&stored.children);
                pairs
                    .enumerate()
                    .map(|(index, (field, stored))| {
                        self.bind_stored(field, index, stored, constants)
                    })
                    .collect::<Result<_>>()?
            }
        };

        // Even if none of its wanted children is stored, the file says where the field is null.
        if self.leaves.len() == leaves_before {
            self.leaves.extend(stored.presence_leaves());
        }
        Ok(ColumnSource::Stored { index, children })
    }

    /// Builds the `wanted` columns. `columns` has an array for each of the stored top-level fields
    /// that the projection was made with.
    pub(crate) fn apply(
        &self,
        wanted: &[NestedField],
        columns: &[ArrayRef],
        rows: usize,
    ) -> Result<Vec<ArrayRef>> {
        build_siblings(wanted, &self.sources, columns, None, rows)
    }
}

/// Returns the index of each id among `fields`. Of two fields with one id, the first counts.
fn first_index_by_id(
    fields: &[FileField],
    id_of: fn(&FileField) -> Option<i32>,
) -> HashMap<i32, usize> {
    fields
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, field)| Some((id_of(field)?, index)))
        .collect()
}

/// Returns the value of a field that the file does not store: its constant, a struct around the
/// constants below it, or else its initial default.
fn value_of_absent_field(field: &NestedField, constants: &Constants) -> Result<Value> {
    if let Some(value) = constants.get(&field.id) {
        return Ok(value.clone());
    }

    let holds_constant = |member: &NestedField| {
        constants
            .iter()
            .any(|(id, value)| *value != Value::Null && member.narrowed_to(*id).is_some())
    };
    if let Type::Struct(members) = &field.field_type
        && members.iter().any(holds_constant)
    {
        let values = members
            .iter()
            .map(|member| value_of_absent_field(member, constants));
        return Ok(Value::Struct(values.collect::<Result<_>>()?));
    }

    Value::initial_default(field).map_err(|error| {
        Problem::new(Cause::Corrupt, error.to_string())
            .caused_by(error)
            .with_remedy("Correct the table's schema, or select the other columns.")
    })
}

/// Builds sibling columns. A child is made null wherever its struct is, so that it can be read
/// without its parents.
fn build_siblings(
    wanted: &[NestedField],
    sources: &[ColumnSource],
    stored: &[ArrayRef],
    parent_nulls: Option<&NullBuffer>,
    rows: usize,
) -> Result<Vec<ArrayRef>> {
    let is_parent_null = parent_nulls
        .filter(|nulls| nulls.null_count() > 0)
        .map(|nulls| BooleanArray::from(!nulls.inner()));

    let mut columns = Vec::with_capacity(wanted.len());
    for (field, source) in wanted.iter().zip(sources) {
        let column = match source {
            ColumnSource::Constant(value) => {
                let indices = UInt32Array::new(vec![0; rows].into(), parent_nulls.cloned());
                take(value, &indices, None).map_err(undecodable_column)?
            }
            ColumnSource::Stored { index, children } => {
                let Some(array) = stored.get(*index) else {
                    let detail = format!("the file has no values for its column {}", field.name);
                    return Err(Problem::new(Cause::Corrupt, detail));
                };
                let masked = match &is_parent_null {
                    Some(is_parent_null) if !array.data_type().is_null() => {
                        nullif(array, is_parent_null).map_err(undecodable_column)?
                    }
                    _ => array.clone(),
                };
                build_from_stored(field, children, &masked)?
            }
        };
        columns.push(column);
    }
    Ok(columns)
}

fn build_from_stored(
    field: &NestedField,
    child_sources: &[ColumnSource],
    array: &ArrayRef,
) -> Result<ArrayRef> {
    let field_type = &field.field_type;
    let (children, offsets, parent_nulls) = match field_type {
        Type::Primitive(primitive) => return promote(array, field, primitive),
        _ if array.data_type().is_null() => {
            return array_from_values(field, &vec![&Value::Null; array.len()]);
        }
        Type::Struct(_) if let Some(structs) = array.as_struct_opt() => (
            structs.columns(),
            OffsetBuffer::new_empty(),
            structs.nulls(),
        ),
        Type::List(_) if let Some(lists) = array.as_list_opt::<i32>() => (
            std::slice::from_ref(lists.values()),
            lists.offsets().clone(),
            None,
        ),
        Type::Map(_) if let Some(maps) = array.as_map_opt() => {
            (maps.entries().columns(), maps.offsets().clone(), None)
        }
        _ => return Err(type_mismatch(field, array.data_type())),
    };

    let child_rows = children.first().map_or(array.len(), |child| child.len());
    let children = build_siblings(
        field_type.children(),
        child_sources,
        children,
        parent_nulls,
        child_rows,
    )?;
    nested_array(
        field_type,
        children,
        offsets,
        array.nulls().cloned(),
        array.len(),
    )
}
