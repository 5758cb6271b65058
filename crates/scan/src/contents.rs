//! Every live file of a snapshot, for the code that rewrites some of them.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use futures::TryStreamExt;
use icesonde_core::amount::Amount;
use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_reader::Scan;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, FileFormat, Manifest};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::FILE_INDEX;
use icesonde_spec::schema::NestedField;
use icesonde_spec::{name_mapping, predicate};
use icesonde_table::live_files::{EntryFilter, EntryId};
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::BatchStream;
use crate::snapshot_files::SnapshotFiles;

const MAX_FOOTERS_CHECKED: usize = 1000;

#[derive(Clone)]
pub struct SnapshotContents {
    pub snapshot: Option<SnapshotId>,
    listed: Rc<[ManifestFile]>,
    files: Rc<SnapshotFiles>,
}

#[derive(Clone, Copy)]
pub struct LiveFile<'a> {
    pub path: &'a str,
    pub content: FileContent,
    pub format: FileFormat,
    /// For a deletion vector, its blob's.
    pub size: u64,
    pub rows: Option<u64>,
    /// Of a deletion vector, many of which share a path.
    pub offset: Option<u64>,
    pub sequence_number: Option<i64>,
    pub first_row_id: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum DeleteHandling {
    Applied,
    Ignored,
}

impl SnapshotContents {
    pub async fn read(table: &Arc<Table>, snapshot: Option<SnapshotId>) -> Result<Self> {
        let (listed, live) = table
            .read_whole(snapshot, &Pruner::of_everything(table), |_| true)
            .await?;
        let data = live.places(&EntryFilter {
            kind: FileKind::Data,
            ..EntryFilter::default()
        });
        Ok(Self {
            snapshot,
            files: Rc::new(SnapshotFiles::new(table, snapshot, &listed, live, data)?),
            listed: listed.into(),
        })
    }

    /// In the order by which a [`EntryId`] counts them.
    pub fn manifests(&self) -> impl Iterator<Item = (&ManifestFile, &Arc<Manifest>)> {
        self.listed.iter().zip(
            self.files
                .live
                .manifests
                .iter()
                .map(|(_, manifest)| manifest),
        )
    }

    pub fn data(&self) -> &[EntryId] {
        &self.files.data
    }

    pub fn deletes(&self) -> &[EntryId] {
        self.files.deletes.files()
    }

    pub fn file(&self, place: EntryId) -> LiveFile<'_> {
        let (manifest, entry) = self.files.live.entry(place);
        LiveFile {
            path: manifest.file_path(entry),
            content: manifest.content[entry],
            format: manifest.file_format[entry],
            size: manifest.content_size(entry),
            rows: manifest.record_count(entry),
            offset: manifest
                .delete_details(entry)
                .and_then(|details| details.content_offset),
            sequence_number: manifest.sequence_number(entry),
            first_row_id: self.files.first_row_id(place),
        }
    }

    pub fn amount<'a>(&self, places: impl IntoIterator<Item = &'a EntryId>) -> Amount {
        places
            .into_iter()
            .map(|place| self.file(*place).size)
            .collect()
    }

    /// As recorded, and so before deletes.
    pub fn rows<'a>(&self, places: impl IntoIterator<Item = &'a EntryId>) -> u64 {
        places
            .into_iter()
            .filter_map(|place| self.file(*place).rows)
            .fold(0, u64::saturating_add)
    }

    /// Its spec's id, and a value for each of that spec's fields.
    pub fn partition(&self, place: EntryId) -> Result<(i32, Vec<Option<Datum>>)> {
        let (id, partitions) = (
            self.files.live.partition(place),
            &self.files.live.partitions,
        );
        let spec_id = partitions.get(id).spec_id;
        let spec = self
            .files
            .table
            .metadata
            .partition_spec(spec_id)
            .ok_or_else(|| {
                Problem::new(
                    Cause::Corrupt,
                    format!("the table lacks its partition spec, {spec_id}"),
                )
                .in_file(self.file(place).path)
            })?;
        Ok((
            spec_id,
            spec.fields
                .iter()
                .map(|field| partitions.value(id, field.field_id).flatten().cloned())
                .collect(),
        ))
    }

    /// The delete files that apply to any of these data files.
    pub fn deletes_of<'a>(
        &self,
        data: impl IntoIterator<Item = &'a EntryId>,
    ) -> Result<HashSet<EntryId>> {
        self.files.deletes_for_data_files(data)
    }

    /// An error if a data file is listed twice, as no edit could tell the two apart.
    pub fn check_distinct(&self) -> Result<()> {
        let mut seen = HashSet::new();
        match self
            .data()
            .iter()
            .map(|place| self.file(*place).path)
            .find(|path| !seen.insert(*path))
        {
            Some(twin) => Err(Problem::new(Cause::Corrupt, "the snapshot lists it twice")
                .in_file(twin)
                .remedy("Roll back the commit that added it again.")),
            None => Ok(()),
        }
    }

    /// The data files that might hold a matching row.
    pub async fn matching(&self, predicate: &Predicate) -> Result<Vec<EntryId>> {
        let table = &self.files.table;
        let pruner = Pruner::of_filter(
            table,
            predicate::BoundFilter {
                predicate: predicate.clone(),
                unused: Vec::new(),
            },
        );
        let (_, mut live) = table
            .read_whole(self.snapshot, &pruner, |file| {
                file.content == ManifestContent::Data
            })
            .await?;
        live.prune(&pruner);
        let kept = live.places(&EntryFilter {
            might_match: true,
            ..EntryFilter::default()
        });
        let paths: HashSet<_> = kept.into_iter().map(|place| live.path(place)).collect();
        Ok(self
            .data()
            .iter()
            .copied()
            .filter(|place| paths.contains(self.file(*place).path))
            .collect())
    }

    /// The rows that pass `predicate`, file by file. [`FILE_INDEX`] counts within `places`. A stored column that
    /// the table's name mapping does not reach is an error.
    pub fn scan(
        &self,
        places: &[EntryId],
        columns: Vec<NestedField>,
        predicate: Predicate,
        deletes: DeleteHandling,
    ) -> Result<BatchStream> {
        let (files, mut loaded, table) = (
            self.files.clone(),
            DeleteFileCache::default(),
            &self.files.table,
        );
        let tasks = Vec::from(places)
            .into_iter()
            .zip(0_i32..)
            .map(move |(place, index)| {
                let mut task = if deletes == DeleteHandling::Applied {
                    files.task_with_deletes(place, &mut loaded)?
                } else {
                    files.task_without_deletes(place)?
                };
                task.constants.insert(FILE_INDEX, index.into());
                Ok(task)
            });
        let schema = table.schema(table.metadata.current_schema_id)?.clone();
        let scan = Rc::unwrap_or_clone(Scan::of(schema, columns, table.field_ids(), predicate));
        Ok(Rc::new(Scan {
            needs_whole_files: true,
            ..scan
        })
        .run(table.storage.clone(), tasks))
    }

    /// An error if a file stores a column that the name mapping does not reach. This reads the footers of the oldest
    /// files alone, as files without field ids come from a migration. [`Self::scan`] checks each file that it opens.
    pub async fn check_mapped(&self, places: &[EntryId]) -> Result<()> {
        if !self
            .files
            .table
            .metadata
            .properties
            .contains_key(name_mapping::PROPERTY)
        {
            return Ok(());
        }
        let mut oldest = places.to_vec();
        oldest.sort_by_key(|place| self.file(*place).sequence_number);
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

    pub fn spec_of_last_equality_delete(&self) -> Option<i32> {
        self.files.live.spec_of_last_equality_delete()
    }
}
