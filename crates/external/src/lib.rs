//! Files that belong to no table, as one: CSV, JSON Lines and Parquet, alone or in Hive-style folders.

mod chunks;
pub mod convert;
mod csv;
mod folder;
mod in_memory;
mod inference;
mod json_lines;
mod listed_source;
mod outline;
mod target_types;
mod text_table;
mod union;

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::{Cause, FileType, Problem, Result, Storage};
use icesonde_reader::DataFile;
use icesonde_spec::schema::NestedField;
use icesonde_spec::value::Value;

use crate::chunks::TextFiles;
pub use crate::csv::options::CsvOptions;
use crate::folder::FolderFile;
pub use crate::folder::PartitionKey;
pub use crate::listed_source::ListedSource;
pub use crate::outline::FilesOutline;
pub use crate::text_table::{InferenceProgress, TextRows, TextTable};

/// The most that is held at once, unpacked. A query holds all of a folder's, so that no type rests on a sample.
const MAX_TEXT_BYTES: u64 = 256 << 20;
const MAX_COLUMNS: usize = 10_000;
const READS_IN_FLIGHT: usize = 8;

pub struct ExternalTable {
    /// The files' columns, then the folders' keys.
    pub fields: Vec<NestedField>,
    /// How many of `fields` are the files' own.
    pub stored: usize,
    pub files: Vec<ExternalFile>,
    /// With those that are also columns of the files.
    pub keys: Vec<PartitionKey>,
    /// What was skipped or could have been read in another way, as sentences.
    pub notes: Vec<String>,
}

pub struct ExternalFile {
    pub file: DataFile,
    /// By field id.
    pub folder_values: HashMap<i32, Value>,
}

/// The files' columns, the files, and notes.
type Read = (Vec<NestedField>, Vec<DataFile>, Vec<String>);

/// Whole rows of a text file.
#[derive(Clone, Copy)]
struct TextPart<'a> {
    location: &'a str,
    text: &'a str,
    lines_before: usize,
    rows_before: usize,
    /// Of a CSV file.
    layout: Option<&'a csv::layout::CsvLayout>,
    /// Whether it begins where the file does.
    is_first: bool,
    /// Whether more follow.
    has_more: bool,
}

impl ExternalTable {
    /// `location` is a file, or a folder of files of one type.
    pub async fn open(storage: Arc<dyn Storage>, location: &str) -> Result<Self> {
        let (file_type, members) = folder::members(&*storage, location, false).await?;
        let read = match file_type {
            FileType::Parquet => listed_source::read_footers(storage, &members)
                .await
                .map_err(suggest_read_csv)?,
            text => {
                let files = TextFiles::new(text, members[..].into(), CsvOptions::default());
                in_memory::read(storage, files, &[])
                    .await
                    .map_err(|problem| problem.or_in_file(location))?
            }
        };
        Self::with_keys(read, &members, &[])
    }

    /// Reads `location` as CSV whatever its extension. The columns that `types` names get those types.
    pub async fn open_csv(
        storage: Arc<dyn Storage>,
        location: &str,
        options: CsvOptions,
        types: &[NestedField],
    ) -> Result<Self> {
        let members = folder::csv_members(&*storage, location).await?;
        let files = TextFiles::new(FileType::Csv, members[..].into(), options);
        let read = in_memory::read(storage, files, types)
            .await
            .map_err(|problem| problem.or_in_file(location))?;
        let table = Self::with_keys(read, &members, types)?;
        target_types::check_given_types(types, &table.fields)
            .map_err(|problem| problem.in_file(location))?;
        Ok(table)
    }

    fn with_keys(
        (mut fields, files, mut notes): Read,
        members: &[FolderFile],
        wanted: &[NestedField],
    ) -> Result<Self> {
        let (stored, keys) = (fields.len(), folder::keys(members, wanted)?);
        let values = folder::add_keys(&keys, files.len(), &mut fields, &mut notes);
        let files = files
            .into_iter()
            .zip(values)
            .map(|(file, folder_values)| ExternalFile {
                file,
                folder_values,
            })
            .collect();
        Ok(Self {
            fields,
            stored,
            files,
            keys,
            notes,
        })
    }
}

/// A file of no known type is taken for Parquet, which it may not be.
fn suggest_read_csv(problem: Problem) -> Problem {
    let is_unnamed = problem
        .file
        .as_deref()
        .is_some_and(|file| FileType::of(file).is_none());
    if is_unnamed
        && matches!(
            problem.cause,
            Cause::Corrupt | Cause::Truncated | Cause::Unsupported
        )
    {
        let remedy = format!(
            "{} If it is CSV, query it as read_csv('file').",
            problem.remedy
        );
        return problem.remedy(remedy);
    }
    problem
}

fn number(fields: &mut [NestedField], last_id: &mut i32) {
    for field in fields {
        *last_id += 1;
        field.id = *last_id;
        number(field.field_type.children_mut(), last_id);
    }
}

/// Every column takes room in every row, however few rows have it.
fn check_size(columns: usize, rows: usize) -> Result<()> {
    if columns > MAX_COLUMNS || columns as u64 * rows as u64 > MAX_TEXT_BYTES / 4 {
        let detail = format!(
            "it is past the limit of {MAX_COLUMNS} columns or {} million cells",
            MAX_TEXT_BYTES / 4_000_000
        );
        return Err(Problem::new(Cause::TooLarge, detail)
            .remedy("Keep fewer columns, or convert it to Parquet."));
    }
    Ok(())
}
