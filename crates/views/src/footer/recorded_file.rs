//! Compares what the table records of one file with what its own footer says.

use std::sync::Arc;

use icesonde_core::{Result, SnapshotId, Storage};
use icesonde_protocol::cell::{Cell, Fact};
use icesonde_protocol::report::{FileReport, FooterKind};
use icesonde_reader::parquet_footer::ParquetFooter;
use icesonde_reader::puffin_footer::PuffinFooter;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;

use super::parquet_summary::{byte_map, parquet_facts};
use crate::cells::TableCells;
use crate::facts::facts;
use crate::files;

#[derive(Clone)]
pub(crate) enum FileFooter {
    Parquet(Arc<ParquetFooter>),
    Puffin(Arc<PuffinFooter>),
    /// Only its size was read.
    Other {
        format: &'static str,
        file_size: u64,
    },
}

/// What is known of a file before it is read.
pub(crate) struct RecordedFile {
    pub location: String,
    format: (FileFormat, &'static str),
    size: Option<u64>,
    rows: Option<u64>,
    facts: Vec<Fact>,
    is_live_data: bool,
}

impl RecordedFile {
    pub(crate) fn find(
        table: Option<&Table>,
        snapshot: Option<SnapshotId>,
        path: &str,
    ) -> Result<Self> {
        let format = match path.rsplit('.').next() {
            Some("puffin" | "stats") => (FileFormat::Puffin, "Puffin"),
            Some("orc") => (FileFormat::Orc, "ORC"),
            Some("avro") => (FileFormat::Avro, "Avro"),
            _ => (FileFormat::Parquet, "Parquet"),
        };
        let mut recorded = Self {
            location: path.to_owned(),
            format,
            size: None,
            rows: None,
            facts: Vec::new(),
            is_live_data: false,
        };
        let Some(table) = table else {
            return Ok(recorded);
        };
        recorded.location = table.resolve(snapshot, path)?;
        if let Some(statistics) = table
            .metadata
            .statistics
            .iter()
            .find(|file| file.statistics_path == path)
        {
            let facts = facts([(
                "Statistics of",
                table.snapshot_cell(Some(statistics.snapshot_id)),
            )]);
            return Ok(Self {
                format: (FileFormat::Puffin, "Puffin"),
                size: statistics.file_size_in_bytes,
                facts,
                ..recorded
            });
        }
        let live = LiveFiles::new(table, snapshot);
        let Some(place) = live.find(path) else {
            let is_absent = live
                .coverage
                .is_whole()
                .then_some("not a live file of this snapshot");
            return Ok(Self {
                facts: facts([("Manifest entry", Cell::or_missing(is_absent, Cell::text))]),
                ..recorded
            });
        };
        let (manifest, entry) = live.entry(place);
        recorded.format = (
            manifest.file_format[entry],
            files::format_name(manifest, entry),
        );
        recorded.size = Some(manifest.file_size_in_bytes[entry]);
        recorded.is_live_data = manifest.content[entry] == FileContent::Data;
        recorded.rows = manifest.record_count(entry);
        // A Puffin file holds many entries' vectors, so no one entry describes it.
        if recorded.format.0 != FileFormat::Puffin {
            recorded.facts = files::entry_facts(table, &live, place);
            recorded
                .facts
                .extend(facts([("Manifest entry", files::entry_link(&live, place))]));
        }
        Ok(recorded)
    }

    pub(crate) async fn read(&self, storage: &dyn Storage) -> Result<FileFooter> {
        let location = &self.location;
        Ok(match self.format {
            (FileFormat::Parquet, _) => FileFooter::Parquet(Arc::new(
                ParquetFooter::read(storage, location, self.size).await?,
            )),
            (FileFormat::Puffin, _) => FileFooter::Puffin(Arc::new(
                PuffinFooter::read(storage, location, self.size).await?,
            )),
            (_, format) => FileFooter::Other {
                format,
                file_size: storage.size(location).await?,
            },
        })
    }

    pub(crate) fn report(self, footer: Result<FileFooter>) -> FileReport {
        let (file_size, rows) = match &footer {
            Ok(FileFooter::Parquet(parquet)) => (
                Some(parquet.file_size),
                u64::try_from(parquet.metadata.file_metadata().num_rows()).ok(),
            ),
            Ok(FileFooter::Puffin(puffin)) => (Some(puffin.file_size), None),
            Ok(FileFooter::Other { file_size, .. }) => (Some(*file_size), None),
            Err(_) => (None, None),
        };
        let disagreements = [("bytes", self.size, file_size), ("rows", self.rows, rows)].into_iter().filter_map(|(unit, recorded, real)| {
            let (recorded, real) = recorded.zip(real).filter(|(recorded, real)| recorded != real)?;
            Some(format!("The table records {recorded} {unit} for this file, but it has {real}. The table's totals use the recorded figure."))
        });
        let mut all = facts([
            ("Location", Cell::Code(self.location.clone())),
            ("Format", Cell::text(self.format.1)),
            ("Size", Cell::or_missing(file_size, Cell::Bytes)),
            ("Rows", Cell::or_missing(rows, Cell::Count)),
        ]);
        if let Ok(FileFooter::Parquet(parquet)) = &footer {
            all.extend(parquet_facts(parquet));
        }
        let warnings = disagreements.collect();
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
