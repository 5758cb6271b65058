//! Compares what the table records of one file with what its own footer says.

use std::sync::Arc;

use icesonde_core::{Result, SnapshotId, Storage};
use icesonde_protocol::cell::{Cell, Fact};
use icesonde_protocol::report::{FileReport, FooterKind};
use icesonde_reader::parquet_footer::ParquetFooter;
use icesonde_reader::puffin_footer::PuffinFooter;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};
use icesonde_table::table::Table;

use super::parquet_summary::{byte_map, parquet_facts};
use crate::cells::TableCells;
use crate::facts::facts;
use crate::files;

/// What has been read of the end of a file.
#[derive(Clone)]
pub(crate) enum FileFooter {
    Parquet(Arc<ParquetFooter>),
    Puffin(Arc<PuffinFooter>),
    /// The file is of a format whose footer is not shown, so only its size was read.
    Other {
        format: &'static str,
        file_size: u64,
    },
}

impl FileFooter {
    fn file_size(&self) -> u64 {
        match self {
            Self::Parquet(parquet) => parquet.file_size,
            Self::Puffin(puffin) => puffin.file_size,
            Self::Other { file_size, .. } => *file_size,
        }
    }

    /// Returns the number of rows, which only a Parquet footer gives.
    fn rows(&self) -> Option<u64> {
        let Self::Parquet(parquet) = self else {
            return None;
        };
        u64::try_from(parquet.metadata.file_metadata().num_rows()).ok()
    }
}

/// What is known of a file before it is read.
pub(crate) struct RecordedFile {
    /// Where the file is read from, which in a moved table is not its recorded path.
    pub location: String,
    format: FileFormat,
    size: Option<u64>,
    rows: Option<u64>,
    facts: Vec<Fact>,
    is_live_data: bool,
}

fn format_by_extension(path: &str) -> FileFormat {
    match path.rsplit('.').next() {
        Some("puffin" | "stats") => FileFormat::Puffin,
        Some("orc") => FileFormat::Orc,
        Some("avro") => FileFormat::Avro,
        _ => FileFormat::Parquet,
    }
}

impl RecordedFile {
    /// Looks a path up among the table's statistics files and the snapshot's live files.
    ///
    /// Of any other file, only the format is guessed. It fails if the path cannot be resolved.
    pub(crate) fn find(
        table: Option<&Table>,
        snapshot: Option<SnapshotId>,
        path: &str,
    ) -> Result<Self> {
        let mut recorded = Self {
            location: path.to_owned(),
            format: format_by_extension(path),
            size: None,
            rows: None,
            facts: Vec::new(),
            is_live_data: false,
        };
        let Some(table) = table else {
            return Ok(recorded);
        };
        recorded.location = table.resolve(snapshot, path)?;

        let statistics = &table.metadata.statistics;
        if let Some(file) = statistics.iter().find(|file| file.statistics_path == path) {
            recorded.format = FileFormat::Puffin;
            recorded.size = file.file_size_in_bytes;
            recorded.facts = facts([(
                "Statistics for snapshot",
                table.snapshot_cell(Some(file.snapshot_id)),
            )]);
            return Ok(recorded);
        }

        let live = LiveFiles::new(table, snapshot);
        if let Some(id) = live.find(path) {
            recorded.fill_from_entry(table, &live, id);
        } else if live.coverage.is_complete() {
            let absence = Cell::text("not a live file of this snapshot");
            recorded.facts = facts([("Manifest entry", absence)]);
        }
        Ok(recorded)
    }

    fn fill_from_entry(&mut self, table: &Table, live: &LiveFiles, id: EntryId) {
        let EntryRef { manifest, entry } = live.entry(id);
        self.format = manifest.file_format[entry];
        self.size = Some(manifest.file_size_in_bytes[entry]);
        self.is_live_data = manifest.content[entry] == FileContent::Data;
        self.rows = manifest.record_count(entry);

        // A Puffin file holds many entries' vectors, so no one entry describes it.
        if self.format != FileFormat::Puffin {
            self.facts = files::entry_facts(table, live, id);
            let link = files::entry_link(live, id);
            self.facts.extend(facts([("Manifest entry", link)]));
        }
    }

    /// Reads the footer of a Parquet or a Puffin file, and only the size of any other.
    pub(crate) async fn read_footer(&self, storage: &dyn Storage) -> Result<FileFooter> {
        let location = &self.location;
        match self.format {
            FileFormat::Parquet => {
                let footer = ParquetFooter::read(storage, location, self.size).await?;
                Ok(FileFooter::Parquet(Arc::new(footer)))
            }
            FileFormat::Puffin => {
                let footer = PuffinFooter::read(storage, location, self.size).await?;
                Ok(FileFooter::Puffin(Arc::new(footer)))
            }
            other => Ok(FileFooter::Other {
                format: files::file_format_name(other),
                file_size: storage.size(location).await?,
            }),
        }
    }

    /// Describes the file, and warns where its footer differs from what is recorded.
    ///
    /// If the footer could not be read, the report holds that problem and the recorded facts.
    pub(crate) fn report(self, footer: Result<FileFooter>) -> FileReport {
        let file_size = footer.as_ref().ok().map(FileFooter::file_size);
        let rows = footer.as_ref().ok().and_then(FileFooter::rows);
        let mut warnings = Vec::new();
        warnings.extend(disagreement("bytes", self.size, file_size));
        warnings.extend(disagreement("rows", self.rows, rows));

        let mut all = facts([
            ("Location", Cell::Code(self.location)),
            ("Format", Cell::text(files::file_format_name(self.format))),
            ("Size", Cell::or_missing(file_size, Cell::Bytes)),
            ("Rows", Cell::or_missing(rows, Cell::Count)),
        ]);
        if let Ok(FileFooter::Parquet(parquet)) = &footer {
            all.extend(parquet_facts(parquet));
        }
        all.extend(self.facts);

        let footer = footer.map(|footer| match footer {
            FileFooter::Parquet(parquet) => FooterKind::Parquet(byte_map(&parquet)),
            FileFooter::Puffin(_) => FooterKind::Puffin,
            FileFooter::Other { format, .. } => FooterKind::Other(format.to_owned()),
        });
        FileReport {
            facts: all,
            warnings,
            footer,
            is_live_data: self.is_live_data,
        }
    }
}

/// Words a warning if both figures are known and they differ.
fn disagreement(unit: &str, recorded: Option<u64>, real: Option<u64>) -> Option<String> {
    let recorded = recorded?;
    let real = real?;
    if recorded == real {
        return None;
    }
    Some(format!(
        "The table records {recorded} {unit} for this file, but the file has {real}. The table's \
         totals use the recorded figure."
    ))
}
