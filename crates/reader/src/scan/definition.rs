//! What a scan is to read: its columns and filters, and a task for each data file.

use std::collections::HashMap;
use std::rc::Rc;

use icesonde_core::relation::ScanShare;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::value::Value;

use crate::data_file::{DataFile, FieldIds};
use crate::deletes::DeleteRun;
use crate::read_request::Cutoff;

/// The columns and the filters of a scan, which [`Scan::run`] applies to any files.
#[derive(Clone)]
pub struct Scan {
    /// A schema that has every field that is selected or tested, reserved ones too.
    pub schema: Rc<Schema>,
    /// The top-level fields of the batches that the scan returns, in their order.
    pub columns: Vec<NestedField>,
    /// How the columns of data files and equality delete files get their field ids.
    pub field_ids: Rc<FieldIds>,
    /// The predicate that rules out row groups, pages and stripes by their statistics. It must pass
    /// every row that `row_filter` does.
    pub pruning_filter: Rc<Predicate>,
    /// The predicate that each returned row passes.
    pub row_filter: Predicate,
    /// The most rows to return from all the files together, or `None` for no limit.
    pub limit: Option<u64>,
    /// A further condition, which the caller may set while the scan runs.
    pub cutoff: Cutoff,
    /// Whether a stored column that `schema` does not reach is an error, as it must be for a scan
    /// whose rows are written again.
    pub refuses_unmapped_columns: bool,
    /// Whether a string column may come as a dictionary, so that the batches' types may differ.
    pub keeps_dictionaries: bool,
}

impl Scan {
    /// Makes a scan of all the rows that pass `predicate`, which may test any field of `schema`.
    pub fn new(
        schema: Schema,
        columns: Vec<NestedField>,
        ids: FieldIds,
        predicate: Predicate,
    ) -> Rc<Self> {
        Rc::new(Self {
            schema: Rc::new(schema),
            columns,
            field_ids: Rc::new(ids),
            pruning_filter: Rc::new(predicate.clone()),
            row_filter: predicate,
            limit: None,
            cutoff: Cutoff::default(),
            refuses_unmapped_columns: false,
            keeps_dictionaries: false,
        })
    }
}

/// One data file of a scan, with what its manifest entry says and the deletes that apply to it.
pub struct FileScanTask {
    /// The data file whose rows are read.
    pub file: DataFile,
    /// The file's path as its manifest records it. `_file` shows it, and position deletes name it.
    pub path: String,
    /// The file's identity partition values by field id, for columns that the file may lack.
    pub constants: HashMap<i32, Value>,
    /// The `_row_id` that the file's first row inherits, or `None` if it has no row lineage.
    pub first_row_id: Option<i64>,
    /// The file's data sequence number. A file that has deletes must have one.
    pub data_sequence_number: Option<i64>,
    /// The delete files of all kinds that apply to the file.
    pub delete_files: Vec<DeleteRun>,
    /// Whether the recorded row count can stand in for the footer's, so that the file is not opened
    /// when no stored column is needed.
    pub is_count_trusted: bool,
    /// If this is set, the scan keeps only the live rows that these other deletes remove.
    pub deleted_by: Option<OtherSnapshotDeletes>,
    /// Which of the file's row groups or stripes are read, among those that are not pruned.
    pub share: ScanShare,
}

impl FileScanTask {
    /// Makes the task of a file that no manifest lists, and so has no deletes and no row lineage.
    pub fn without_manifest(file: DataFile, constants: HashMap<i32, Value>) -> Self {
        Self {
            path: file.location.clone(),
            file,
            constants,
            first_row_id: None,
            data_sequence_number: None,
            delete_files: Vec::new(),
            is_count_trusted: false,
            deleted_by: None,
            share: ScanShare::WHOLE,
        }
    }
}

/// The deletes that apply to a task's data file in another snapshot.
pub struct OtherSnapshotDeletes {
    /// The delete files of all kinds that apply to the data file in that snapshot.
    pub delete_files: Vec<DeleteRun>,
    /// The data file's data sequence number in that snapshot.
    pub data_sequence_number: Option<i64>,
}
