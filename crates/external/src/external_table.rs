//! Opens a file or a folder as a table that a query can scan.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::{Cause, FileType, Problem, Result, Storage};
use icesonde_reader::DataFile;
use icesonde_spec::schema::NestedField;
use icesonde_spec::value::Value;

use crate::chunks::TextFiles;
use crate::columnar::read_footers;
use crate::csv::options::CsvOptions;
use crate::file_set::FileSet;
use crate::folder::{FileListing, FolderFile, list_csv_files, list_files};
use crate::in_memory::read_into_memory;
use crate::partition_keys::{PartitionKey, add_key_columns, partition_keys};
use crate::target_types::check_given_types;

/// Files that belong to no Iceberg table, with one schema for them all.
pub struct ExternalTable {
    /// The union of the files' columns, and then the keys of their `key=value` folders.
    pub fields: Vec<NestedField>,
    /// How many of the first `fields` are columns of the files, and not keys of their folders.
    pub stored_field_count: usize,
    /// The files, sorted by path. The rows of text files are in memory.
    pub files: Vec<ExternalFile>,
    /// All the keys of the folders, also those that are not among `fields` because the files have a
    /// column of the same name.
    pub partition_keys: Vec<PartitionKey>,
    /// What was skipped or could have been read in another way, as sentences for the user.
    pub notes: Vec<String>,
}

/// One file of an [`ExternalTable`].
pub struct ExternalFile {
    /// The file as a scan reads it. Its columns are matched to the table's by name.
    pub file: DataFile,
    /// The values that the file's `key=value` folders give to all its rows, by field id.
    pub folder_values: HashMap<i32, Value>,
}

impl ExternalTable {
    /// Opens a file, or a folder of files of one type. It reads the footer of each Parquet file,
    /// and the whole of each text file.
    pub async fn open(storage: Arc<dyn Storage>, location: &str) -> Result<Self> {
        let FileListing { file_type, files } = list_files(&*storage, location).await?;
        let file_set = if file_type == FileType::Parquet {
            read_footers(storage, &files)
                .await
                .map_err(suggest_read_csv)?
        } else {
            let text_files = TextFiles::new(file_type, files[..].into(), CsvOptions::default());
            read_into_memory(storage, text_files, &[])
                .await
                .map_err(|problem| problem.or_in_file(location))?
        };
        Self::with_partition_keys(file_set, &files, &[])
    }

    /// Reads `location` as CSV, unless its extension is that of another known format. The columns
    /// that `types` names get those types, and it is an error if one of them does not exist.
    pub async fn open_csv(
        storage: Arc<dyn Storage>,
        location: &str,
        options: CsvOptions,
        types: &[NestedField],
    ) -> Result<Self> {
        let files = list_csv_files(&*storage, location).await?;
        let text_files = TextFiles::new(FileType::Csv, files[..].into(), options);
        let file_set = read_into_memory(storage, text_files, types)
            .await
            .map_err(|problem| problem.or_in_file(location))?;

        let table = Self::with_partition_keys(file_set, &files, types)?;
        check_given_types(types, &table.fields).map_err(|problem| problem.in_file(location))?;
        Ok(table)
    }

    /// Adds the keys of the folders of `listed`, which are the files of `file_set`. A key that is a
    /// string in `wanted` keeps its text.
    pub(crate) fn with_partition_keys(
        file_set: FileSet,
        listed: &[FolderFile],
        wanted: &[NestedField],
    ) -> Result<Self> {
        let FileSet {
            mut fields,
            files,
            mut notes,
        } = file_set;
        let stored = fields.len();
        let keys = partition_keys(listed, wanted)?;
        let values_per_file = add_key_columns(&keys, files.len(), &mut fields, &mut notes);

        let files = files
            .into_iter()
            .zip(values_per_file)
            .map(|(file, folder_values)| ExternalFile {
                file,
                folder_values,
            })
            .collect();
        Ok(Self {
            fields,
            stored_field_count: stored,
            files,
            partition_keys: keys,
            notes,
        })
    }
}

/// A file of no known type is taken for Parquet, which it may not be.
fn suggest_read_csv(problem: Problem) -> Problem {
    let has_unknown_type = problem
        .file
        .as_deref()
        .is_some_and(|file| FileType::from_location(file).is_none());
    let is_unreadable = matches!(
        problem.cause,
        Cause::Corrupt | Cause::Truncated | Cause::Unsupported
    );
    if !(has_unknown_type && is_unreadable) {
        return problem;
    }
    let remedy = format!(
        "{} If the file is CSV, query it as read_csv('file').",
        problem.remedy
    );
    problem.with_remedy(remedy)
}
