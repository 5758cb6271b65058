//! Files that belong to no table, as one: CSV, JSON Lines and Parquet, alone or in Hive-style folders.

mod chunks;
mod delimited;
mod evidence;
mod folder;
mod infer;
mod json_lines;
mod numbers;
mod outline;
mod streamed;
mod times;
mod wanted;
mod whole;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::ArrayRef;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_format::compression::gunzip;
use icesonde_format::schema::NestedField;
use icesonde_format::value::Value;
use icesonde_scan::arrays::{arrow_schema, batch_of};
use icesonde_scan::{DataFile, Encoding, problem};
use icesonde_storage::{Cause, FileType, Problem, Result, Storage};

pub use crate::folder::Key;
use crate::folder::Member;
pub use crate::infer::NULL_WORDS;
use crate::json_lines::Types;
pub use crate::outline::Outline;
pub use crate::streamed::{Surveyed, TextRows, TextTable};
pub use crate::whole::Listing;

/// The most that is held at once, unpacked. A query holds all of a folder's, so that no type rests on a sample.
const MAX_TEXT_BYTES: u64 = 256 << 20;
const MAX_COLUMNS: usize = 10_000;
const READS_IN_FLIGHT: usize = 8;

pub struct PlainTable {
    /// The files' columns, then the folders' keys.
    pub fields: Vec<NestedField>,
    /// How many of `fields` are the files' own.
    pub stored: usize,
    pub files: Vec<PlainFile>,
    /// With those that are also columns of the files.
    pub keys: Vec<Key>,
    /// What was skipped or could have been read in another way, as sentences.
    pub notes: Vec<String>,
}

pub struct PlainFile {
    pub file: DataFile,
    /// By field id.
    pub folder_values: HashMap<i32, Value>,
}

/// The files' columns, the files, and notes.
type Read = (Vec<NestedField>, Vec<DataFile>, Vec<String>);

/// Whole rows of a text file.
#[derive(Clone, Copy, Default)]
struct Text<'a> {
    location: &'a str,
    text: &'a str,
    lines_before: usize,
    rows_before: usize,
    /// Of a CSV file whose header came before.
    head: Option<&'a delimited::Head>,
    /// Whether more follow.
    is_cut: bool,
}

/// The rows of some text files, one after another.
struct Parsed {
    columns: Vec<(NestedField, ArrayRef)>,
    rows_per_file: Vec<usize>,
    notes: Vec<String>,
}

impl PlainTable {
    /// `location` is a file, or a folder of files of one type.
    pub async fn open(storage: Arc<dyn Storage>, location: &str) -> Result<Self> {
        let (file_type, members) = folder::members(&*storage, location, false).await?;
        let read = match file_type {
            FileType::Parquet => whole::read_footers(storage, &members).await?,
            text => read_text(&*storage, text, &members).await.map_err(|problem| problem.or_in_file(location))?,
        };
        Self::with_keys(read, &members, &[])
    }

    fn with_keys((mut fields, files, mut notes): Read, members: &[Member], wanted: &[NestedField]) -> Result<Self> {
        let (stored, keys) = (fields.len(), folder::keys(members, wanted)?);
        let values = folder::add_keys(&keys, files.len(), &mut fields, &mut notes);
        let files =
            files.into_iter().zip(values).map(|(file, folder_values)| PlainFile { file, folder_values }).collect();
        Ok(Self { fields, stored, files, keys, notes })
    }
}

async fn read_text(storage: &dyn Storage, file_type: FileType, members: &[Member]) -> Result<Read> {
    let check = |bytes: u64| match bytes > MAX_TEXT_BYTES {
        true => Err(Problem::new(
            Cause::TooLarge,
            format!("CSV and JSON Lines are limited to {} MiB", MAX_TEXT_BYTES >> 20),
        )
        .remedy("Name fewer files, or convert them to Parquet.")),
        false => Ok(()),
    };
    check(members.iter().filter_map(|one| one.size).fold(0, u64::saturating_add))?;
    let mut reads = stream::iter(members)
        .map(async |one| Result::Ok((&*one.location, storage.read(&one.location).await?)))
        .buffered(READS_IN_FLIGHT);
    let (mut texts, mut total) = (Vec::new(), 0);
    while let Some((location, bytes)) = reads.try_next().await? {
        let bytes =
            if is_packed(location) { gunzip(&bytes).map_err(|error| problem(location, error))? } else { bytes.into() };
        total += bytes.len() as u64;
        check(total)?;
        let text = String::from_utf8(bytes)
            .map_err(|error| not_utf8(error.as_bytes(), &error.utf8_error(), 0).in_file(location))?;
        texts.push((location, text));
    }
    let texts: Vec<_> = texts
        .iter()
        .map(|(location, text)| Text { location, text: text.trim_start_matches('\u{feff}'), ..Text::default() })
        .collect();
    let Parsed { columns, rows_per_file, notes } = if file_type == FileType::Csv {
        delimited::parse(&texts)?
    } else {
        json_lines::parse(&texts, &[], Types::Final)?
    };
    if columns.is_empty() {
        return Err(json_lines::no_columns());
    }

    let (mut fields, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    number(&mut fields, &mut 0);
    let all = batch_of(arrow_schema(&fields), columns, rows_per_file.iter().sum())?;
    let (shared, mut first_row): (Rc<[NestedField]>, _) = (fields[..].into(), 0);
    let files = texts.iter().zip(rows_per_file).map(|(text, rows)| {
        let encoding = Encoding::Decoded(shared.clone(), all.slice(first_row, rows));
        first_row += rows;
        DataFile { location: text.location.to_owned(), encoding, size: Some(0), record_count: Some(rows as u64) }
    });
    Ok((fields, files.collect(), notes))
}

fn is_packed(location: &str) -> bool {
    location.to_ascii_lowercase().ends_with(".gz")
}

fn not_utf8(bytes: &[u8], error: &std::str::Utf8Error, lines_before: usize) -> Problem {
    let line = lines_before + bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
    Problem::new(Cause::BadInput, format!("it is not UTF-8 text, from line {line}"))
        .remedy("Save it again as UTF-8. In Excel, that is \"CSV UTF-8\".")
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
        let detail =
            format!("it is past the limit of {MAX_COLUMNS} columns or {} million cells", MAX_TEXT_BYTES / 4_000_000);
        return Err(Problem::new(Cause::TooLarge, detail).remedy("Keep fewer columns, or convert it to Parquet."));
    }
    Ok(())
}
