//! Looks at the stored data and delete files of a snapshot's entries.

use std::cell::RefCell;
use std::collections::HashMap;

use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, ListedFile, Problem, Result};
use icesonde_reader::{DataFile, FieldIds, FileEncoding, FileMetrics, format_problem};
use icesonde_spec::avro_data::AvroDataReader;
use icesonde_spec::deletion_vector;
use icesonde_spec::manifest::FileFormat;
use icesonde_spec::schema::Schema;
use icesonde_table::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};
use icesonde_table::parallel_reads::{fail_if_transient, is_damage, read_each};
use icesonde_table::table::Table;

use super::evidence::{FileFault, StoreListing};

/// By default, every file is opened if the snapshot has no more live files than this.
pub const MAX_FILES_OPENED_BY_DEFAULT: usize = 5000;
/// An Avro file has no footer, so one of the right size is read only up to this many bytes.
const MAX_AVRO_BYTES: u64 = 16 << 20;

/// Which files are opened. One that the listing lacks, or gives another size, always is.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum FooterReading {
    /// All are, up to [`MAX_FILES_OPENED_BY_DEFAULT`], and beyond that no others.
    #[default]
    UnlessMany,
    /// All are.
    All,
    /// No others are.
    Suspect,
}

/// What the store has for one live entry.
#[derive(Clone)]
pub enum FileState {
    /// The listing has it at its recorded size, and it has not been opened.
    Listed,
    /// It has been opened.
    Opened(FileFigures),
    /// It is missing or corrupt.
    Faulty(FileFault),
    /// It could not be looked at, as it is archived, say, or forbidden. It may be sound.
    Unchecked(Box<Problem>),
}

/// The true figures of a stored file.
#[derive(Clone, Copy)]
pub struct FileFigures {
    /// Its size in bytes.
    pub size: u64,
    /// Its rows, or those of the entry's deletion vector, if they were counted.
    pub rows: Option<u64>,
}

/// The figures of the files that have been opened, which hold while the listing shows no change.
#[derive(Default)]
pub struct OpenedFiles(RefCell<HashMap<StoredContent, (ListedFile, FileFigures)>>);

/// A file, or one deletion vector in it.
#[derive(PartialEq, Eq, Hash)]
struct StoredContent {
    path: String,
    content_offset: Option<u64>,
}

/// The state of each live entry's file.
#[derive(Default)]
pub struct FileStates(HashMap<EntryId, FileState>);

impl FileStates {
    /// Opens the files that need it. A failure that may pass, such as a timeout, is an error.
    pub(super) async fn read(
        table: &Table,
        live: &LiveFiles,
        listing: &StoreListing<'_>,
        footers: FooterReading,
        opened: &OpenedFiles,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let mut entry_ids = live.entry_ids(&EntryFilter::default());
        let opens_all = match footers {
            FooterReading::UnlessMany => entry_ids.len() <= MAX_FILES_OPENED_BY_DEFAULT,
            FooterReading::All => true,
            FooterReading::Suspect => false,
        };
        entry_ids.retain(|entry_id| {
            let EntryRef { manifest, entry } = live.entry(*entry_id);
            let listed = listing.object_in_location(manifest.file_path(entry));
            let listed_size = listed.and_then(|object| object.size);
            opens_all || listed_size != Some(manifest.file_size_in_bytes[entry])
        });

        let mut states = HashMap::new();
        let look = async |entry_id| look_at(table, live, entry_id, listing, opened).await;
        read_each(entry_ids, progress, look, |entry_id, state| {
            states.insert(entry_id, state?);
            Ok(())
        })
        .await?;
        Ok(Self(states))
    }

    /// Returns the state of a live entry's file.
    pub fn get(&self, entry_id: EntryId) -> &FileState {
        self.0.get(&entry_id).unwrap_or(&FileState::Listed)
    }

    /// Returns what is wrong with a live entry's file, if it is missing or corrupt.
    pub fn fault(&self, entry_id: EntryId) -> Option<&FileFault> {
        match self.get(entry_id) {
            FileState::Faulty(fault) => Some(fault),
            _ => None,
        }
    }

    /// Whether the store does not have a live entry's file.
    pub fn is_missing(&self, entry_id: EntryId) -> bool {
        self.fault(entry_id) == Some(&FileFault::Missing)
    }

    /// Returns the rows of a live entry's file, if they have been counted in the file itself.
    pub fn counted_rows(&self, entry_id: EntryId) -> Option<u64> {
        match self.get(entry_id) {
            FileState::Opened(figures) => figures.rows,
            _ => None,
        }
    }
}

async fn look_at(
    table: &Table,
    live: &LiveFiles,
    entry_id: EntryId,
    listing: &StoreListing<'_>,
    opened: &OpenedFiles,
) -> Result<FileState> {
    let path = live.path(entry_id);
    let listed = listing.object_in_location(path);
    let content = StoredContent {
        path: path.to_owned(),
        content_offset: live.content_offset(entry_id),
    };
    if let Some((listed_then, figures)) = opened.0.borrow().get(&content)
        && Some(listed_then) == listed
    {
        return Ok(FileState::Opened(*figures));
    }

    let listed_size = listed.and_then(|object| object.size);
    let figures = read_figures(table, live.entry(entry_id), listed_size).await;
    Ok(match fail_if_transient(figures)? {
        Ok(figures) => {
            if let Some(listed) = listed {
                let mut opened = opened.0.borrow_mut();
                opened.insert(content, (listed.clone(), figures));
            }
            FileState::Opened(figures)
        }
        Err(problem) if problem.cause == Cause::NotFound => {
            FileState::Faulty(listing.confirm_missing(path).await?)
        }
        Err(problem) if is_damage(&problem) => {
            FileState::Faulty(FileFault::Corrupt(problem.detail))
        }
        Err(problem) => FileState::Unchecked(problem.or_in_file(path).into()),
    })
}

async fn read_figures(
    table: &Table,
    file: EntryRef<'_>,
    listed_size: Option<u64>,
) -> Result<FileFigures> {
    let EntryRef { manifest, entry } = file;
    let recorded_size = manifest.file_size_in_bytes[entry];
    let size = if listed_size == Some(recorded_size) {
        recorded_size
    } else {
        table.storage.size(manifest.file_path(entry)).await?
    };

    let rows = match manifest.file_format[entry] {
        _ if manifest.is_encrypted(entry) => None,
        FileFormat::Parquet | FileFormat::Orc => {
            let no_ids = FieldIds::ByName(Vec::new());
            let no_columns = Schema::from_fields(Vec::new());
            Some(read_footer(table, file, &no_ids, &no_columns).await?.rows)
        }
        FileFormat::Avro if size != recorded_size || size <= MAX_AVRO_BYTES => {
            Some(count_avro_rows(table, file).await?)
        }
        FileFormat::Puffin => count_vector_rows(table, file).await?,
        FileFormat::Avro | FileFormat::Other => None,
    };
    Ok(FileFigures { size, rows })
}

/// Reads the metrics of the fields of `schema` from the footer of a Parquet or ORC file.
pub(super) async fn read_footer(
    table: &Table,
    EntryRef { manifest, entry }: EntryRef<'_>,
    ids: &FieldIds,
    schema: &Schema,
) -> Result<FileMetrics> {
    let file = DataFile {
        location: manifest.file_path(entry).to_owned(),
        encoding: match manifest.file_format[entry] {
            FileFormat::Orc => FileEncoding::Orc,
            _ => FileEncoding::Parquet,
        },
        size: Some(manifest.file_size_in_bytes[entry]),
        record_count: None,
    };
    FileMetrics::read(table.storage.clone(), &file, ids, schema).await
}

async fn count_avro_rows(table: &Table, EntryRef { manifest, entry }: EntryRef<'_>) -> Result<u64> {
    let path = manifest.file_path(entry);
    let content = table.storage.read(path).await?;
    let is_shorter = (content.len() as u64) < manifest.file_size_in_bytes[entry];
    let to_problem = |error| format_problem(path, error);
    let mut reader = AvroDataReader::open(content).map_err(to_problem)?;
    let no_fields = vec![false; reader.fields().len()];
    let mut rows = 0;
    while reader
        .next_record(&no_fields)
        .map_err(to_problem)?
        .is_some()
    {
        rows += 1;
    }

    // A file that was cut between two blocks still decodes, and a correction would hide the loss.
    let recorded_rows = manifest.record_count(entry);
    if is_shorter && recorded_rows.is_none_or(|recorded| rows < recorded) {
        let detail =
            format!("the file is shorter than its recorded size, and ends after {rows} rows");
        return Err(Problem::new(Cause::Truncated, detail));
    }
    Ok(rows)
}

async fn count_vector_rows(
    table: &Table,
    EntryRef { manifest, entry }: EntryRef<'_>,
) -> Result<Option<u64>> {
    let blob = manifest.delete_details(entry).and_then(|details| {
        let start = details.content_offset?;
        Some(start..start.checked_add(details.content_size_in_bytes?)?)
    });
    let Some(blob) = blob.filter(|blob| !blob.is_empty()) else {
        return Ok(None);
    };
    let path = manifest.file_path(entry);
    let bytes = table.storage.read_range(path, blob).await?.bytes;
    let positions = deletion_vector::read(&bytes).map_err(|error| format_problem(path, error))?;
    Ok(Some(positions.len()))
}
