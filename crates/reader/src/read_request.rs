//! What a reader is asked for from one file, and the chunks of rows that it answers with.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use arrow::array::ArrayRef;
use icesonde_core::Result;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::value::Value;

use crate::data_file::FieldIds;
use crate::errors::unmapped_column_problem;
use crate::file_schema::FileField;
use crate::read_ahead::PendingRead;

/// A condition that may tighten while a scan runs. Parquet row groups that then cannot meet it are
/// left out.
pub type Cutoff = Rc<RefCell<Option<Predicate>>>;

/// The values that are the same for a whole file, such as identity partition values, by field id.
pub(crate) type Constants = HashMap<i32, Value>;

/// The columns to read from one file, and the rows that may be left out.
pub(crate) struct ReadRequest {
    /// The top-level fields to read. One may come twice, narrowed in two ways.
    pub columns: Vec<NestedField>,
    pub constants: Constants,
    pub ids: Rc<FieldIds>,
    /// Rows that cannot match this predicate may be left out.
    pub predicate: Rc<Predicate>,
    pub cutoff: Cutoff,
    /// Rows after this many may be left out.
    pub limit: Option<u64>,
    /// The fields that the file itself must store, which are a delete file's key columns.
    pub required_ids: Vec<i32>,
    /// If it is given, a stored column that this schema does not reach is an error.
    pub rewrite_schema: Option<Rc<Schema>>,
    /// The string columns that may come as dictionaries, by field id.
    pub dictionary_ids: Vec<i32>,
}

impl ReadRequest {
    /// Gives a file's top-level fields their ids. It is an error if the request is for a rewrite
    /// that would lose one of the columns.
    pub(crate) fn assign_ids(&self, stored: Vec<FileField>) -> Result<Vec<FileField>> {
        let stored = FileField::assign_ids(stored, &self.ids)?;
        if let Some(schema) = &self.rewrite_schema
            && let Some(column) = FileField::first_unmapped(&stored, schema)
        {
            return Err(unmapped_column_problem(&column));
        }
        Ok(stored)
    }
}

/// Returns the index of `field` among the columns to read, and appends it if it is not there.
pub(crate) fn find_or_add_column(columns: &mut Vec<NestedField>, field: NestedField) -> usize {
    let is_same = |column: &NestedField| column.id == field.id && *column == field;
    if let Some(index) = columns.iter().position(is_same) {
        return index;
    }
    columns.push(field);
    columns.len() - 1
}

/// Some rows of one file in the table's types, before the row filter and the deletes.
pub(crate) struct RowChunk {
    /// One array for each column of the request.
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
    /// The rows' positions in the whole file, in order. Pruned pages leave gaps between the ranges.
    pub positions: Vec<Range<u64>>,
}

/// The chunks of one split, each of which is decoded when it is asked for.
pub(crate) type RowChunks = Box<dyn Iterator<Item = Result<RowChunk>>>;

/// A part of a file that is fetched at once: a row group, a stripe, or the whole file.
pub(crate) type Split = PendingRead<RowChunks>;
