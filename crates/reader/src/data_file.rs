//! Describes a file that is to be read.

use std::rc::Rc;

use arrow::array::RecordBatch;
use icesonde_core::Result;
use icesonde_spec::name_mapping::MappedField;
use icesonde_spec::schema::NestedField;

/// The form in which a file's rows are held.
#[derive(Debug, Clone)]
pub enum FileEncoding {
    /// The file is Parquet, and is read by row group.
    Parquet,
    /// The file is ORC, and is read by stripe.
    Orc,
    /// The file is an Avro container, and is read whole.
    Avro,
    /// The file is text whose rows are in memory already, so storage is not read.
    Decoded {
        /// The field of each of the batch's columns.
        fields: Rc<[NestedField]>,
        /// All of the file's rows.
        batch: RecordBatch,
    },
}

/// A file of rows: a data file, a position or equality delete file, or a file of no table.
#[derive(Debug, Clone)]
pub struct DataFile {
    /// Where storage has the file, which may differ from the path that a manifest records.
    pub location: String,
    /// The format that decides which reader opens the file.
    pub encoding: FileEncoding,
    /// The file's size in bytes as recorded or listed, if it was. It may be wrong.
    pub size: Option<u64>,
    /// The file's number of rows as recorded, if it was. It may be wrong.
    pub record_count: Option<u64>,
}

/// How a file's columns get their field ids.
#[derive(Debug, Clone)]
pub enum FieldIds {
    /// A column has the id that the file stores, or else the one from this name mapping of the
    /// table. A mapping that did not parse is an error only for a file that stores no ids.
    Stored(Result<Option<Vec<MappedField>>>),
    /// This mapping alone gives the ids, and stored ids are ignored. It is for files of no table.
    ByName(Vec<MappedField>),
}
