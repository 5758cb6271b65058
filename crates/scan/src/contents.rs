//! Every live file of a snapshot, for the code that rewrites some of them.

mod row_counts;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use futures::TryStreamExt;
use icesonde_core::amount::{Amount, saturating_sum};
use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_reader::Scan;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, FileFormat, Manifest};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::FILE_INDEX;
use icesonde_spec::schema::NestedField;
use icesonde_table::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};
use icesonde_table::loading::ReadManifests;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

pub use self::row_counts::RowCountBasis;
use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::BatchStream;
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;

const MAX_FOOTERS_CHECKED: usize = 1000;

/// A snapshot with all its manifests read. It is cheap to clone.
#[derive(Clone)]
pub struct SnapshotContents {
    /// The snapshot's id, or `None` for the empty table.
    pub snapshot: Option<SnapshotId>,
    manifest_list: Rc<[ManifestFile]>,
    files: Rc<SnapshotFiles>,
}

/// What a manifest entry records about a live data or delete file.
#[derive(Clone, Copy)]
pub struct LiveFile<'a> {
    /// The file's path as it is recorded, which may not be where it is read from.
    pub path: &'a str,
    /// Whether it holds data, position deletes or equality deletes.
    pub content: FileContent,
    /// The file's format, which is Puffin for a deletion vector.
    pub format: FileFormat,
    /// The size in bytes of the file or, for a deletion vector, of its blob.
    pub size: u64,
    /// The file's record count, or `None` if its entry gives none.
    pub record_count: Option<u64>,
    /// The offset of a deletion vector in its file, which tells apart the many that share a path.
    pub content_offset: Option<u64>,
    /// The data sequence number, or `None` if the entry has none and may not inherit one.
    pub sequence_number: Option<i64>,
    /// The row id of a data file's first row, or `None` if it has no row lineage.
    pub first_row_id: Option<i64>,
}

/// What a scan does with the delete files of its data files.
#[derive(Clone, Copy, PartialEq)]
pub enum DeleteHandling {
    /// Deleted rows are left out.
    Applied,
    /// Every stored row is read, deleted or not.
    Ignored,
}

/// The partition that a file is recorded under.
#[derive(PartialEq, Eq, Hash)]
pub struct FilePartition {
    /// The id of its partition spec.
    pub spec_id: i32,
    /// A value for each of that spec's fields, which is `None` for a null.
    pub values: Vec<Option<Datum>>,
}

impl SnapshotContents {
    /// Reads every manifest of the snapshot, and fails if one cannot be read. `None` is the empty
    /// table.
    pub async fn read(table: &Arc<Table>, snapshot: Option<SnapshotId>) -> Result<Self> {
        let everything = Pruner::unfiltered(table);
        let ReadManifests { rows: listed, live } = table
            .read_manifests(snapshot, &everything, |_| true)
            .await?;
        Self::new(table, snapshot, listed, live)
    }

    /// Takes `live` as all of a snapshot. Its manifests must be those of `listed`, in that order.
    pub fn new(
        table: &Arc<Table>,
        snapshot: Option<SnapshotId>,
        listed: Vec<ManifestFile>,
        live: LiveFiles,
    ) -> Result<Self> {
        let data_files = live.entry_ids(&EntryFilter {
            kind: FileKind::Data,
            ..EntryFilter::default()
        });
        let files = SnapshotFiles::new(table, snapshot, &listed, live, data_files)?;
        Ok(Self {
            snapshot,
            manifest_list: listed.into(),
            files: Rc::new(files),
        })
    }

    /// Gives each manifest after its record in the list, in the order that an [`EntryId`] counts.
    pub fn manifests(&self) -> impl Iterator<Item = (&ManifestFile, &Arc<Manifest>)> {
        let manifests = self
            .files
            .live
            .manifests
            .iter()
            .map(|(_, manifest)| manifest);
        self.manifest_list.iter().zip(manifests)
    }

    /// Returns the entries of the live data files, in the manifests' order.
    pub fn data_files(&self) -> &[EntryId] {
        &self.files.data_files
    }

    /// Returns the entries of the live delete files, whether or not they apply to any data.
    pub fn delete_files(&self) -> &[EntryId] {
        self.files.delete_index.files()
    }

    /// Returns what an entry of this snapshot records.
    pub fn file(&self, entry_id: EntryId) -> LiveFile<'_> {
        let EntryRef { manifest, entry } = self.files.live.entry(entry_id);
        LiveFile {
            path: manifest.file_path(entry),
            content: manifest.content[entry],
            format: manifest.file_format[entry],
            size: manifest.content_size(entry),
            record_count: manifest.record_count(entry),
            content_offset: manifest
                .delete_details(entry)
                .and_then(|details| details.content_offset),
            sequence_number: manifest.sequence_number(entry),
            first_row_id: self.files.first_row_id(entry_id),
        }
    }

    /// Returns the number and the recorded size of these files.
    pub fn amount<'a>(&self, entry_ids: impl IntoIterator<Item = &'a EntryId>) -> Amount {
        entry_ids
            .into_iter()
            .map(|entry_id| self.file(*entry_id).size)
            .collect()
    }

    /// Sums these files' record counts as they are recorded, and so before deletes. An unknown
    /// count is left out.
    pub fn record_count<'a>(&self, entry_ids: impl IntoIterator<Item = &'a EntryId>) -> u64 {
        saturating_sum(
            entry_ids
                .into_iter()
                .filter_map(|entry_id| self.file(*entry_id).record_count),
        )
    }

    /// Returns a file's partition. It fails if the table's metadata lacks the spec.
    pub fn partition(&self, entry_id: EntryId) -> Result<FilePartition> {
        let partitions = &self.files.live.partitions;
        let partition = self.files.live.partition(entry_id);
        let spec_id = partitions.get(partition).spec_id;
        let Some(spec) = self.files.table.metadata.partition_spec(spec_id) else {
            let detail =
                format!("the file's partition spec, {spec_id}, is missing from the table metadata");
            return Err(Problem::new(Cause::Corrupt, detail).in_file(self.file(entry_id).path));
        };

        let values = spec
            .fields
            .iter()
            .map(|field| {
                partitions
                    .value(partition, field.field_id)
                    .flatten()
                    .cloned()
            })
            .collect();
        Ok(FilePartition { spec_id, values })
    }

    /// Returns the delete files that apply to any of these data files.
    pub fn deletes_for_data_files<'a>(
        &self,
        data_files: impl IntoIterator<Item = &'a EntryId>,
    ) -> Result<HashSet<EntryId>> {
        self.files.deletes_for_data_files(data_files)
    }

    /// Fails if a data file is listed twice, as no edit could tell the two apart.
    pub fn check_no_duplicates(&self) -> Result<()> {
        match self.files.first_duplicate_path() {
            Some(path) => Err(
                Problem::new(Cause::Corrupt, "the snapshot lists this file twice")
                    .in_file(path)
                    .with_remedy("Use Repair the table, under Change."),
            ),
            None => Ok(()),
        }
    }

    /// Returns the data files that might hold a matching row, by their partitions and metrics.
    pub async fn matching_data_files(&self, predicate: &Predicate) -> Result<Vec<EntryId>> {
        let table = &self.files.table;
        let pruner = pruner_for(table, predicate);
        let is_data = |file: &ManifestFile| file.content == ManifestContent::Data;
        let mut pruned = table
            .read_manifests(self.snapshot, &pruner, is_data)
            .await?
            .live;
        pruned.prune(&pruner);

        // Fewer manifests were read for this, so its entries are matched to ours by path.
        let kept = pruned.entry_ids(&EntryFilter {
            might_match: true,
            ..EntryFilter::default()
        });
        let kept_paths: HashSet<_> = kept
            .into_iter()
            .map(|entry_id| pruned.path(entry_id))
            .collect();
        let is_kept = |entry_id: &EntryId| kept_paths.contains(self.file(*entry_id).path);
        Ok(self.data_files().iter().copied().filter(is_kept).collect())
    }

    /// Reads the rows that pass `predicate`, file by file, in the current schema.
    ///
    /// [`FILE_INDEX`] counts within `data_files`. A stored column that the table's name mapping
    /// does not reach is an error.
    pub fn scan(
        &self,
        data_files: &[EntryId],
        columns: Vec<NestedField>,
        predicate: Predicate,
        deletes: DeleteHandling,
    ) -> Result<BatchStream> {
        let files = self.files.clone();
        let mut cache = DeleteFileCache::default();
        let numbered = Vec::from(data_files).into_iter().zip(0_i32..);
        let tasks = numbered.map(move |(data_file, index)| {
            let mut task = match deletes {
                DeleteHandling::Applied => files.task_with_deletes(data_file, &mut cache)?,
                DeleteHandling::Ignored => files.task_without_deletes(data_file)?,
            };
            task.constants.insert(FILE_INDEX, index.into());
            Ok(task)
        });

        let table = &self.files.table;
        let schema = table.schema(table.metadata.current_schema_id)?.clone();
        let mut scan =
            Rc::unwrap_or_clone(Scan::new(schema, columns, table.field_ids(), predicate));
        scan.refuses_unmapped_columns = true;
        Ok(Rc::new(scan).run(table.storage.clone(), tasks))
    }

    /// Fails if a file stores a column that the name mapping does not reach.
    ///
    /// This reads the footers of the oldest files alone, as files without field ids come from a
    /// migration. A scan checks each file that it opens.
    pub async fn check_name_mapping(&self, data_files: &[EntryId]) -> Result<()> {
        let properties = &self.files.table.metadata.properties;
        if !properties.contains_key(name_mapping::PROPERTY) {
            return Ok(());
        }

        let mut oldest = data_files.to_vec();
        oldest.sort_by_key(|entry_id| self.file(*entry_id).sequence_number);
        oldest.truncate(MAX_FOOTERS_CHECKED);
        let mut batches = self.scan(
            &oldest,
            Vec::new(),
            Predicate::Unknown,
            DeleteHandling::Ignored,
        )?;
        while batches.try_next().await?.is_some() {}
        Ok(())
    }

    /// Returns the partition spec's id of the newest live equality delete file, if there is one.
    pub fn spec_of_last_equality_delete(&self) -> Option<i32> {
        self.files.live.spec_of_last_equality_delete()
    }
}
