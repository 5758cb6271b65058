//! Opens the files that are to become a table's rows.

use std::iter::successors;
use std::rc::Rc;
use std::sync::Arc;

use icesonde_core::{Cause, FileType, Problem, Result, Storage, parent};
use icesonde_reader::FileEncoding;
use icesonde_spec::schema::NestedField;

use crate::chunks::TextFiles;
use crate::columnar::{detect_encoding, read_footers};
use crate::csv::options::CsvOptions;
use crate::external_table::ExternalTable;
use crate::folder::{FolderFile, list_csv_files, list_files_including_orc, total_size};
use crate::partition_keys::partition_keys;
use crate::text_schema::InferenceProgress;
use crate::text_table::TextTable;

const MAX_FILES: usize = 20_000;

/// A file or a folder that has been listed, and not yet read. It may be of ORC files.
pub struct ListedSource {
    location: String,
    file_type: FileType,
    /// There is at least one file.
    pub(crate) files: Rc<[FolderFile]>,
    options: CsvOptions,
}

impl ListedSource {
    /// Lists a file or a folder. It is an error if the folder holds a table, no data file, or files
    /// of several types.
    pub async fn list(storage: &dyn Storage, location: &str) -> Result<Self> {
        let listing = list_files_including_orc(storage, location).await?;
        Ok(Self {
            location: location.to_owned(),
            file_type: listing.file_type,
            files: listing.files.into(),
            options: CsvOptions::default(),
        })
    }

    /// Lists a file or a folder. If any option is set, the files are taken for CSV, and it is an
    /// error if their extension is that of another known format.
    pub async fn list_with_options(
        storage: &dyn Storage,
        location: &str,
        options: &CsvOptions,
    ) -> Result<Self> {
        if *options == CsvOptions::default() {
            return Self::list(storage, location).await;
        }
        let files = list_csv_files(storage, location).await?;
        Ok(Self {
            location: location.to_owned(),
            file_type: FileType::Csv,
            files: files.into(),
            options: options.clone(),
        })
    }

    /// Returns the files with their CSV options, for reading them as text.
    pub(crate) fn text_files(&self) -> TextFiles {
        TextFiles::new(self.file_type, self.files.clone(), self.options.clone())
    }

    /// Returns the type that all the files have. ORC counts as Parquet.
    pub fn file_type(&self) -> FileType {
        self.file_type
    }

    /// Returns the files' total size in bytes as they are stored, which may be compressed.
    pub fn total_bytes(&self) -> u64 {
        total_size(&self.files)
    }

    /// Returns the names of the keys of the `key=value` folders, outermost first. It is an error
    /// unless all the files have the same keys.
    pub fn partition_key_names(&self) -> Result<Vec<String>> {
        let keys = partition_keys(&self.files, &[])?;
        Ok(keys.into_iter().map(|key| key.name).collect())
    }

    /// Returns whether the first file is ORC, by its extension or else by its first bytes.
    pub async fn is_orc(&self, storage: &dyn Storage) -> Result<bool> {
        let encoding = detect_encoding(storage, &self.files[0].location).await?;
        Ok(matches!(encoding, FileEncoding::Orc))
    }

    /// Reads the footers of Parquet or ORC files, and gives their columns types that a table can
    /// have. A key that is a string in `wanted` keeps its text as it was written.
    ///
    /// A data folder of an Iceberg table is refused, and a single file in one gets a note.
    pub async fn open_columnar(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
    ) -> Result<ExternalTable> {
        self.check_file_count()?;
        let owner = self
            .enclosing_table(&*storage, |path| path.starts_with("data/"))
            .await;
        let is_folder = self.files[0].location != self.location;
        if is_folder && let Some(owner) = owner {
            let detail = format!(
                "this is a data folder of the Iceberg table at {owner}, so it may contain deleted \
                 or duplicate rows"
            );
            return Err(Problem::new(Cause::Refused, detail)
                .in_file(&self.location)
                .with_remedy("To copy the table, use a query that names it."));
        }

        let file_set = read_footers(storage, &self.files).await?;
        let mut table = ExternalTable::with_partition_keys(file_set, &self.files, wanted)?;
        for field in &mut table.fields {
            field.field_type.restrict_to_table_types();
        }
        if let Some(owner) = owner {
            table.notes.push(format!(
                "This file belongs to the Iceberg table at {owner}, whose delete files are not \
                 applied to it."
            ));
        }
        Ok(table)
    }

    /// Refuses files that lie in the folder of an Iceberg table. This is for files that another
    /// table is to use where they are.
    pub async fn check_outside_tables(&self, storage: &dyn Storage) -> Result<()> {
        let Some(owner) = self.enclosing_table(storage, |_| true).await else {
            return Ok(());
        };
        let detail = format!(
            "the source is inside the folder of the Iceberg table at {owner}, whose orphan file \
             removal would delete the source files"
        );
        Err(Problem::new(Cause::Refused, detail)
            .in_file(&self.location)
            .with_remedy("Move the files out of that folder first."))
    }

    /// Returns the location of the nearest table in whose folder the files lie, if it can be seen.
    /// A folder is looked at only if `is_relevant` accepts the path from it down to the files.
    async fn enclosing_table(
        &self,
        storage: &dyn Storage,
        is_relevant: fn(&str) -> bool,
    ) -> Option<&str> {
        let ancestors = successors(Some(parent(&self.location)), |folder| Some(parent(folder)));
        for folder in ancestors.take_while(|folder| folder.contains("://")) {
            let relative_path = format!("{}/", &self.location[folder.len() + 1..]);
            if is_relevant(&relative_path)
                && let Ok(listed) = storage.list(&format!("{folder}/metadata")).await
                && listed
                    .iter()
                    .any(|file| file.name.contains(".metadata.json"))
            {
                return Some(folder);
            }
        }
        None
    }

    /// Reads all of the text files once to infer their types. A column takes its type from
    /// `wanted`, if it is there. `on_progress` is called after each chunk, and its error stops the
    /// reading.
    pub async fn infer_text_table(
        &self,
        storage: Arc<dyn Storage>,
        wanted: &[NestedField],
        on_progress: impl AsyncFn(InferenceProgress) -> Result<()>,
    ) -> Result<TextTable> {
        self.check_file_count()?;
        TextTable::infer(storage, self.text_files(), wanted, on_progress)
            .await
            .and_then(|table| table.with_partition_keys(wanted))
            .map_err(|problem| problem.or_in_file(&self.location))
    }

    fn check_file_count(&self) -> Result<()> {
        if self.files.len() > MAX_FILES {
            let detail = format!(
                "the folder has more than {} thousand files",
                MAX_FILES / 1000
            );
            return Err(Problem::new(Cause::TooLarge, detail).in_file(&self.location));
        }
        Ok(())
    }
}
