//! Turns the manifest entries of delete files into what the reader loads, once for each file.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use icesonde_core::{MAX_READ_BYTES, Result};
use icesonde_reader::arrays::check_readable;
use icesonde_reader::deletes::{DeleteGroup, DeleteRun, DeleteSource, EqualityDeleteSet};
use icesonde_spec::delete_index::DeleteScope;
use icesonde_spec::manifest::DeleteDetails;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_table::delete_files::{delete_scope, invalid_entry};
use icesonde_table::live_files::{EntryId, EntryRef};

use crate::snapshot_files::SnapshotFiles;

/// The delete files that one pass over a scan has come to, so that it loads each once.
#[derive(Default)]
pub(crate) struct DeleteFileCache {
    /// The files of each scope, by where their runs end in the snapshot's index of deletes.
    groups: HashMap<usize, Rc<DeleteGroup>>,
    /// Equality delete files of one scope and the same field ids share a set of keys.
    key_sets: HashMap<(DeleteScope, Vec<i32>), Rc<EqualityDeleteSet>>,
}

impl DeleteFileCache {
    /// Returns the reader's handles for runs of the snapshot's index of deletes, without reading a
    /// file. It fails if a file's entry is invalid, or the file is in a form that cannot be read.
    pub(crate) fn runs(
        &mut self,
        files: &SnapshotFiles,
        runs: impl IntoIterator<Item = Range<usize>>,
    ) -> Result<Vec<DeleteRun>> {
        let indexed = files.delete_index.files();
        let to_handle = |run: Range<usize>| {
            let group = self.groups.entry(run.end).or_default().clone();
            group.newest(run.len(), |rank| {
                self.source(files, indexed[run.end - 1 - rank])
            })
        };
        let runs = runs.into_iter().filter(|run| !run.is_empty());
        runs.map(to_handle).collect()
    }

    /// Does as [`Self::runs`] for one delete file, which shares nothing with any other.
    pub(crate) fn alone(files: &SnapshotFiles, entry_id: EntryId) -> Result<DeleteRun> {
        Rc::new(DeleteGroup::default()).newest(1, |_| Self::default().source(files, entry_id))
    }

    fn source(&mut self, files: &SnapshotFiles, entry_id: EntryId) -> Result<DeleteSource> {
        let live = &files.live;
        let EntryRef { manifest, entry } = live.entry(entry_id);
        let details = manifest
            .delete_details(entry)
            .ok_or_else(|| invalid_entry(live, entry_id, "is not that of a delete file"))?;

        match delete_scope(live, entry_id)? {
            DeleteScope::FilePositions { .. } | DeleteScope::PartitionPositions { .. } => {
                Ok(DeleteSource::Position(files.data_file(entry_id)?))
            }
            DeleteScope::Vector { .. } => {
                let location = files.location(entry_id)?;
                let blob = vector_range(details).ok_or_else(|| {
                    invalid_entry(live, entry_id, "does not say where the deletion vector is")
                })?;
                Ok(DeleteSource::DeletionVector { location, blob })
            }
            scope @ DeleteScope::Equality { .. } => {
                let keys = self.key_set(files, entry_id, scope, details.equality_ids.clone())?;
                Ok(DeleteSource::Equality {
                    file: files.data_file(entry_id)?,
                    sequence_number: live.sequence_number(entry_id)?,
                    keys,
                })
            }
        }
    }

    /// Returns the set into which an equality delete file's keys are loaded.
    fn key_set(
        &mut self,
        files: &SnapshotFiles,
        entry_id: EntryId,
        scope: DeleteScope,
        mut equality_ids: Vec<i32>,
    ) -> Result<Rc<EqualityDeleteSet>> {
        equality_ids.sort_unstable();
        equality_ids.dedup();

        let columns: Option<Vec<_>> = equality_ids
            .iter()
            .map(|field_id| equality_column(&files.table.metadata, *field_id))
            .collect();
        let Some(columns) = columns.filter(|columns| !columns.is_empty()) else {
            let detail = format!(
                "has the equality ids {equality_ids:?}, which are not all primitive columns that \
                 the table has had"
            );
            return Err(invalid_entry(&files.live, entry_id, &detail));
        };
        columns.iter().try_for_each(check_readable)?;

        let key_set = self
            .key_sets
            .entry((scope, equality_ids.clone()))
            .or_insert_with(|| Rc::new(EqualityDeleteSet::new(equality_ids, columns)));
        Ok(key_set.clone())
    }
}

/// Returns the bytes of its Puffin file that a deletion vector takes, if its entry gives an offset
/// and a size that can be read.
fn vector_range(details: &DeleteDetails) -> Option<Range<u64>> {
    let start = details.content_offset?;
    let size = details.content_size_in_bytes?;
    (1..=MAX_READ_BYTES)
        .contains(&size)
        .then(|| start..start + size)
}

/// Returns the top-level field that holds an equality column, narrowed to that column. It is `None`
/// unless the table has had a primitive column with this id.
///
/// The column may since have been dropped. It comes in its latest type, which holds every earlier
/// one's values.
fn equality_column(metadata: &TableMetadata, field_id: i32) -> Option<NestedField> {
    let (_, top_field) = metadata
        .schemas
        .iter()
        .filter_map(|schema| Some((schema.schema_id, schema.narrowed_column(field_id)?)))
        .max_by_key(|(schema_id, _)| (*schema_id == metadata.current_schema_id, *schema_id))?;

    let mut column = &top_field;
    while column.id != field_id {
        column = column.field_type.children().first()?;
    }
    match &column.field_type {
        Type::Primitive(primitive) if *primitive != PrimitiveType::Variant => Some(top_field),
        _ => None,
    }
}
