//! The result of opening some files of any one format together.

use icesonde_reader::DataFile;
use icesonde_spec::schema::NestedField;

/// Files that are ready to be scanned, before their folders' keys are added as columns.
pub(crate) struct FileSet {
    /// The union of the files' columns, numbered from 1.
    pub fields: Vec<NestedField>,
    /// The files, in the order in which they were listed.
    pub files: Vec<DataFile>,
    /// What was skipped or could have been read in another way, as sentences.
    pub notes: Vec<String>,
}
