//! The files of a snapshot that a scan covers, and how the reader is to open each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use icesonde_core::relation::{ReadTotals, ScanShare};
use icesonde_core::selection::{FileKind, FileSelection};
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_reader::{DataFile, FileEncoding, FileScanTask};
use icesonde_spec::delete_index::DeleteIndex;
use icesonde_spec::manifest::FileFormat;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::partition::Transform;
use icesonde_spec::reserved::SPEC_ID;
use icesonde_spec::value::Value;
use icesonde_table::delete_files::build_index;
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};
use icesonde_table::loading::ReadManifests;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

/// The data files that a scan covers, with the snapshot's delete files.
pub(crate) struct SnapshotFiles {
    pub table: Arc<Table>,
    /// The snapshot's id, or `None` for the empty table.
    snapshot: Option<SnapshotId>,
    /// The manifests that were read, to which every [`EntryId`] here refers.
    pub live: LiveFiles,
    /// The data files that the scan covers, in the manifests' order.
    pub data_files: Vec<EntryId>,
    pub delete_index: DeleteIndex<EntryId>,
    /// Each entry's first row id, by manifest. A manifest with no row lineage has an empty list.
    first_row_ids: Vec<Vec<Option<i64>>>,
    /// Whether an entry's record count can stand in for that of its file's footer.
    pub is_count_trusted: bool,
}

impl SnapshotFiles {
    /// Indexes the delete files of `live`, whose manifests are those of `listed`, in that order.
    pub(crate) fn new(
        table: &Arc<Table>,
        snapshot: Option<SnapshotId>,
        listed: &[ManifestFile],
        live: LiveFiles,
        data_files: Vec<EntryId>,
    ) -> Result<Self> {
        let has_row_lineage = table.metadata.format_version >= 3;
        let first_row_ids = listed
            .iter()
            .zip(&live.manifests)
            .map(|(file, (_, manifest))| {
                if has_row_lineage {
                    manifest.first_row_ids(file.first_row_id)
                } else {
                    Vec::new()
                }
            })
            .collect();

        Ok(Self {
            table: table.clone(),
            snapshot,
            delete_index: build_index(&live)?,
            live,
            data_files,
            first_row_ids,
            is_count_trusted: false,
        })
    }

    /// Reads the manifests that are wanted, and covers their data files that might match.
    pub(crate) async fn read(
        table: &Arc<Table>,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
        is_wanted: impl Fn(&ManifestFile) -> bool,
    ) -> Result<Self> {
        let ReadManifests {
            rows: listed,
            mut live,
        } = table.read_manifests(snapshot, pruner, is_wanted).await?;
        live.prune(pruner);
        let data_files =
            live.entry_ids(&live.entry_filter(&FileSelection::default(), FileKind::Data)?);
        Self::new(table, snapshot, &listed, live, data_files)
    }

    /// Sums the recorded sizes of these files. A deletion vector counts with its blob's size.
    pub(crate) fn read_totals(&self, entry_ids: impl IntoIterator<Item = EntryId>) -> ReadTotals {
        let totals_of = |entry_id: EntryId| {
            let EntryRef { manifest, entry } = self.live.entry(entry_id);
            ReadTotals {
                files: 1,
                bytes: manifest.content_size(entry),
            }
        };
        entry_ids.into_iter().map(totals_of).sum()
    }

    /// Returns a file's record count before deletes, or `None` if its entry gives none.
    pub(crate) fn record_count(&self, entry_id: EntryId) -> Option<u64> {
        let EntryRef { manifest, entry } = self.live.entry(entry_id);
        manifest.record_count(entry)
    }

    /// Returns the row id of a data file's first row, or `None` if it has no row lineage.
    pub(crate) fn first_row_id(&self, entry_id: EntryId) -> Option<i64> {
        let row_ids = &self.first_row_ids[entry_id.manifest as usize];
        *row_ids.get(entry_id.entry as usize)?
    }

    /// Returns the path of the first data file that is listed a second time, if any is.
    pub(crate) fn first_duplicate_path(&self) -> Option<&str> {
        let mut seen = HashSet::new();
        let mut paths = self
            .data_files
            .iter()
            .map(|entry_id| self.live.path(*entry_id));
        paths.find(|path| !seen.insert(*path))
    }

    /// Returns where a file can be read. An encrypted file is an error.
    pub(crate) fn location(&self, entry_id: EntryId) -> Result<String> {
        let EntryRef { manifest, entry } = self.live.entry(entry_id);
        let path = manifest.file_path(entry);
        if manifest.is_encrypted(entry) {
            return Err(Problem::new(Cause::Unsupported, "the file is encrypted").in_file(path));
        }
        self.table.resolve(self.snapshot, path)
    }

    /// Describes a data or delete file for the reader. It must be Parquet, ORC or Avro.
    pub(crate) fn data_file(&self, entry_id: EntryId) -> Result<DataFile> {
        let EntryRef { manifest, entry } = self.live.entry(entry_id);
        let location = self.location(entry_id)?;
        let encoding = match manifest.file_format[entry] {
            FileFormat::Parquet => FileEncoding::Parquet,
            FileFormat::Orc => FileEncoding::Orc,
            FileFormat::Avro => FileEncoding::Avro,
            FileFormat::Puffin | FileFormat::Other => {
                let detail = "the file's recorded format is not Parquet, ORC or Avro";
                return Err(Problem::new(Cause::Unsupported, detail).in_file(&location));
            }
        };
        Ok(DataFile {
            location,
            encoding,
            size: Some(manifest.file_size_in_bytes[entry]),
            record_count: manifest.record_count(entry),
        })
    }

    /// Makes the task that reads all of a data file's rows, deleted or not.
    pub(crate) fn task_without_deletes(&self, entry_id: EntryId) -> Result<FileScanTask> {
        let EntryRef { manifest, entry } = self.live.entry(entry_id);
        Ok(FileScanTask {
            file: self.data_file(entry_id)?,
            path: manifest.file_path(entry).to_owned(),
            constants: self.partition_constants(manifest.partition[entry]),
            first_row_id: self.first_row_id(entry_id),
            data_sequence_number: manifest.sequence_number(entry),
            delete_files: Vec::new(),
            deleted_by: None,
            share: ScanShare::WHOLE,
            is_count_trusted: self.is_count_trusted,
        })
    }

    /// Returns the values that all rows of a partition share, by field id: those of its identity
    /// fields' columns, and its spec's id.
    fn partition_constants(&self, partition_id: u32) -> HashMap<i32, Value> {
        let partition = self.live.partitions.get(partition_id);
        let spec = self.table.metadata.partition_spec(partition.spec_id);
        let identity_source = |field_id: Option<i32>| {
            let field = spec?
                .fields
                .iter()
                .find(|field| Some(field.field_id) == field_id)?;
            let source_id = *field.term.source_ids.first()?;
            (field.term.transform == Transform::Identity).then_some(source_id)
        };

        let fields = self.live.partitions.fields(partition.spec_id);
        let mut constants = HashMap::new();
        for (field, value) in fields.iter().zip(&partition.values) {
            if let Some(source_id) = identity_source(field.id) {
                constants.insert(source_id, value.clone().into());
            }
        }
        constants.insert(SPEC_ID, partition.spec_id.into());
        constants
    }
}
