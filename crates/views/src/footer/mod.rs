//! One file: what the table records of it, beside what its own footer says.

mod parquet_grids;
pub mod parquet_values;

use std::cmp::Reverse;
use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_protocol::cell::{Cell, Fact};
use icesonde_protocol::grid::FooterPart;
use icesonde_protocol::report::{ByteMap, FileReport, FooterKind, MappedColumn};
use icesonde_reader::parquet_footer::ParquetFooter;
use icesonde_reader::puffin_footer::PuffinFooter;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use crate::cells::TableCells;
use crate::facts::facts;
use crate::files;
use crate::sheet::{Sheet, SheetRows, key_value_rows};

const MAPPED_COLUMNS: usize = 8;
const MAPPED_ROW_GROUPS: usize = 12;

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

fn parquet_facts(footer: &ParquetFooter) -> Vec<Fact> {
    let (file, groups) = (
        footer.metadata.file_metadata(),
        footer.metadata.row_groups(),
    );
    let chunks = || groups.iter().flat_map(RowGroupMetaData::columns);
    let share = |has: fn(&ColumnChunkMetaData) -> bool| match (
        chunks().filter(|chunk| has(chunk)).count(),
        chunks().count(),
    ) {
        (0, _) => Cell::text("none"),
        (some, all) if some == all => Cell::text("every column chunk"),
        (some, all) => Cell::Text(format!("{some} of {all} column chunks")),
    };
    facts([
        ("Row groups", Cell::Count(groups.len() as u64)),
        (
            "Columns",
            Cell::Count(file.schema_descr().num_columns() as u64),
        ),
        ("Codecs", parquet_values::codecs(chunks())),
        ("Footer size", Cell::Bytes(footer.footer_size)),
        (
            "Page index",
            share(|chunk| chunk.offset_index_offset().is_some()),
        ),
        (
            "Bloom filters",
            share(|chunk| chunk.bloom_filter_offset().is_some()),
        ),
        (
            "Created by",
            Cell::or_missing(file.created_by(), Cell::text),
        ),
    ])
}

fn byte_map(footer: &ParquetFooter) -> ByteMap {
    let groups = footer.metadata.row_groups();
    let schema = footer.metadata.file_metadata().schema_descr();
    let total = |groups: &[RowGroupMetaData], columns: &[usize]| {
        let chunks = groups.iter().flat_map(|group| {
            columns
                .iter()
                .filter_map(|column| group.columns().get(*column))
        });
        parquet_values::sum(chunks.map(ColumnChunkMetaData::compressed_size))
    };
    let mut order: Vec<_> = (0..schema.num_columns()).collect();
    order.sort_by_cached_key(|column| Reverse(total(groups, &[*column])));
    let (largest, rest) = order.split_at(order.len().min(MAPPED_COLUMNS));
    let sets: Vec<_> = largest
        .chunks(1)
        .chain((!rest.is_empty()).then_some(rest))
        .collect();

    let columns = sets.iter().map(|set| match set {
        [one] => MappedColumn {
            name: schema.column(*one).path().string(),
            index: Some(*one as u32),
            bytes: total(groups, set),
        },
        _ => MappedColumn {
            name: format!("{} other columns", set.len()),
            index: None,
            bytes: total(groups, set),
        },
    });
    let row_groups = groups
        .chunks(1)
        .take(MAPPED_ROW_GROUPS)
        .map(|group| sets.iter().map(|set| total(group, set)).collect());
    ByteMap {
        columns: columns.collect(),
        row_groups: row_groups.collect(),
        row_group_count: groups.len() as u32,
    }
}

pub(crate) async fn rows(
    storage: &dyn Storage,
    table: Option<Arc<Table>>,
    footer: FileFooter,
    part: FooterPart,
) -> Result<Box<dyn SheetRows>> {
    Ok(match (footer, part) {
        (FileFooter::Parquet(footer), FooterPart::Columns) => parquet_grids::columns(footer),
        (FileFooter::Parquet(footer), FooterPart::RowGroups) => parquet_grids::row_groups(footer),
        (FileFooter::Parquet(footer), FooterPart::Chunks { row_group, column }) => {
            parquet_grids::chunks(footer, row_group, column)
        }
        (FileFooter::Parquet(footer), FooterPart::Pages { row_group, column }) => {
            parquet_grids::pages(
                footer.read_page_index(storage, row_group as usize).await?,
                row_group as usize,
                column as usize,
            )
        }
        (FileFooter::Parquet(footer), FooterPart::KeyValues) => {
            let pairs = footer
                .metadata
                .file_metadata()
                .key_value_metadata()
                .into_iter()
                .flatten();
            key_value_rows(
                pairs
                    .map(|pair| (pair.key.clone(), pair.value.clone()))
                    .collect(),
            )
        }
        (FileFooter::Puffin(footer), FooterPart::KeyValues) => key_value_rows(
            footer
                .metadata
                .properties
                .iter()
                .map(|(key, value)| (key.clone(), Some(value.clone())))
                .collect(),
        ),
        (FileFooter::Puffin(footer), FooterPart::Blobs) => blob_rows(table, &footer),
        _ => {
            return Err(
                Problem::new(Cause::BadInput, "this file's footer has no such part")
                    .remedy("Pick another tab."),
            );
        }
    })
}

fn blob_rows(table: Option<Arc<Table>>, footer: &PuffinFooter) -> Box<dyn SheetRows> {
    Sheet::new(table, footer.metadata.blobs.clone())
        .text("Type", |_, blob| Cell::text(&blob.blob_type))
        .text("Columns", |table, blob| {
            Cell::or_missing(table.as_ref(), |t| {
                Cell::Text(t.columns.names(&blob.fields))
            })
        })
        .text("Snapshot", |table, blob| {
            Cell::or_missing(table.as_ref(), |table| {
                table.snapshot_cell(blob.snapshot_id)
            })
        })
        .number("Offset", |_, blob| {
            Cell::or_missing(blob.offset, Cell::Count)
        })
        .number("Size", |_, blob| Cell::or_missing(blob.length, Cell::Bytes))
        .text("Codec", |_, blob| {
            Cell::text(blob.compression_codec.as_deref().unwrap_or("none"))
        })
        .text("Properties", |_, blob| {
            Cell::Code(
                blob.properties
                    .iter()
                    .map(|(key, value)| format!("{key}={value}"))
                    .collect::<Vec<_>>()
                    .join(", "),
            )
        })
        .boxed()
}
