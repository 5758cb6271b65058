//! The data files of a snapshot that a scan is about, with the deletes that apply to them.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::relation::ReadTotals;
use icesonde_core::selection::{FileKind, FileSelection};
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_reader::{DataFile, FileEncoding, FileTask};
use icesonde_spec::delete_index::DeleteIndex;
use icesonde_spec::manifest::FileFormat;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::partition::Transform;
use icesonde_spec::reserved::SPEC_ID;
use icesonde_spec::value::Value;
use icesonde_table::delete_files::index;
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

/// The files of a snapshot that a scan is about.
pub struct SnapshotFiles {
    pub table: Arc<Table>,
    pub(crate) snapshot: Option<SnapshotId>,
    pub live: LiveFiles,
    pub data: Vec<EntryId>,
    pub deletes: DeleteIndex<EntryId>,
    /// Like `live.manifests`. Empty for a manifest that has no row lineage.
    pub(crate) first_row_ids: Vec<Vec<Option<i64>>>,
    pub is_count_trusted: bool,
}

impl SnapshotFiles {
    pub(crate) fn new(
        table: &Arc<Table>,
        snapshot: Option<SnapshotId>,
        listed: &[ManifestFile],
        live: LiveFiles,
        data: Vec<EntryId>,
    ) -> Result<Self> {
        let has_lineage = table.metadata.format_version >= 3;
        let ids_of = |(file, (_, manifest)): (
            &ManifestFile,
            &(_, Arc<icesonde_spec::manifest::Manifest>),
        )| {
            if has_lineage {
                manifest.first_row_ids(file.first_row_id)
            } else {
                Vec::new()
            }
        };
        let first_row_ids = listed.iter().zip(&live.manifests).map(ids_of).collect();
        Ok(Self {
            table: table.clone(),
            snapshot,
            deletes: index(&live)?,
            live,
            data,
            first_row_ids,
            is_count_trusted: false,
        })
    }

    /// Those that might match, in the manifests that are `wanted`.
    pub(crate) async fn read(
        table: &Arc<Table>,
        snapshot: Option<SnapshotId>,
        pruner: &Pruner,
        wanted: impl Fn(&ManifestFile) -> bool,
    ) -> Result<Self> {
        let (listed, mut live) = table.read_whole(snapshot, pruner, wanted).await?;
        live.prune(pruner);
        let data = live.places(&live.filter(&FileSelection::default(), FileKind::Data)?);
        Self::new(table, snapshot, &listed, live, data)
    }

    pub(crate) fn reads(&self, places: impl IntoIterator<Item = EntryId>) -> ReadTotals {
        let size = |place: EntryId| self.live.entry(place).0.content_size(place.entry as usize);
        places
            .into_iter()
            .map(|place| ReadTotals {
                files: 1,
                bytes: size(place),
            })
            .sum()
    }

    pub(crate) fn record_count(&self, place: EntryId) -> Option<u64> {
        let (manifest, entry) = self.live.entry(place);
        manifest.record_count(entry)
    }

    pub(crate) fn first_row_id(&self, place: EntryId) -> Option<i64> {
        self.first_row_ids[place.manifest as usize]
            .get(place.entry as usize)
            .copied()
            .flatten()
    }

    pub(crate) fn location(&self, place: EntryId) -> Result<String> {
        let (manifest, entry) = self.live.entry(place);
        match manifest.is_encrypted(entry) {
            true => Err(Problem::new(Cause::Unsupported, "the file is encrypted")
                .in_file(manifest.file_path(entry))),
            false => self.table.resolve(self.snapshot, manifest.file_path(entry)),
        }
    }

    pub(crate) fn data_file(&self, place: EntryId) -> Result<DataFile> {
        let ((manifest, entry), location) = (self.live.entry(place), self.location(place)?);
        let encoding = match manifest.file_format[entry] {
            FileFormat::Parquet => FileEncoding::Parquet,
            FileFormat::Orc => FileEncoding::Orc,
            FileFormat::Avro => FileEncoding::Avro,
            FileFormat::Puffin | FileFormat::Other => {
                return Err(Problem::new(
                    Cause::Unsupported,
                    "its recorded format is not Parquet, ORC or Avro",
                )
                .in_file(&location));
            }
        };
        Ok(DataFile {
            location,
            encoding,
            size: Some(manifest.file_size_in_bytes[entry]),
            record_count: manifest.record_count(entry),
        })
    }

    fn constants(&self, partition: u32) -> HashMap<i32, Value> {
        let partition = self.live.partitions.get(partition);
        let spec = self.table.metadata.partition_spec(partition.spec_id);
        let values = self
            .live
            .partitions
            .fields(partition.spec_id)
            .iter()
            .zip(&partition.values)
            .filter_map(|(field, value)| {
                let term = &spec?
                    .fields
                    .iter()
                    .find(|one| Some(one.field_id) == field.id)?
                    .term;
                Some((
                    *term
                        .source_ids
                        .first()
                        .filter(|_| term.transform == Transform::Identity)?,
                    value.clone().into(),
                ))
            });
        values
            .chain([(SPEC_ID, partition.spec_id.into())])
            .collect()
    }

    /// Without its deletes.
    pub(crate) fn task_without_deletes(&self, place: EntryId) -> Result<FileTask> {
        let (manifest, entry) = self.live.entry(place);
        Ok(FileTask {
            file: self.data_file(place)?,
            path: manifest.file_path(entry).to_owned(),
            constants: self.constants(manifest.partition[entry]),
            first_row_id: self.first_row_id(place),
            sequence_number: manifest.sequence_number(entry),
            deletes: Vec::new(),
            deleted_by: None,
            is_count_trusted: self.is_count_trusted,
        })
    }
}
