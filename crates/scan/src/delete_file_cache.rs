//! A snapshot's delete files, made ready for a scan.

use std::collections::HashMap;
use std::rc::Rc;

use icesonde_core::{MAX_READ_BYTES, Result};
use icesonde_reader::arrays::check_readable;
use icesonde_reader::deletes::{DeleteFile, DeleteSource, KeySet};
use icesonde_spec::delete_index::DeleteScope;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_table::delete_files::{invalid, reach};
use icesonde_table::live_files::EntryId;

use crate::snapshot_files::SnapshotFiles;

/// Those that one pass has come to, so that it loads each once.
#[derive(Default)]
pub struct DeleteFileCache {
    files: HashMap<EntryId, Rc<DeleteFile>>,
    key_sets: HashMap<(DeleteScope, Vec<i32>), Rc<KeySet>>,
}

impl DeleteFileCache {
    pub(crate) fn get(&mut self, files: &SnapshotFiles, place: EntryId) -> Result<Rc<DeleteFile>> {
        if let Some(known) = self.files.get(&place) {
            return Ok(known.clone());
        }
        let file = DeleteFile::new(self.source(files, place)?);
        self.files.insert(place, file.clone());
        Ok(file)
    }

    fn source(&mut self, files: &SnapshotFiles, place: EntryId) -> Result<DeleteSource> {
        let (live, (manifest, entry)) = (&files.live, files.live.entry(place));
        let details = manifest
            .delete_details(entry)
            .ok_or_else(|| invalid(live, place, "is not that of a delete file"))?;
        Ok(match reach(live, place)? {
            DeleteScope::FilePositions { .. } | DeleteScope::PartitionPositions { .. } => {
                DeleteSource::Positions(files.data_file(place)?)
            }
            DeleteScope::Vector { .. } => {
                let size = details
                    .content_size_in_bytes
                    .filter(|size| (1..=MAX_READ_BYTES).contains(size));
                let blob = details
                    .content_offset
                    .zip(size)
                    .map(|(start, size)| start..start + size);
                DeleteSource::Vector {
                    location: files.location(place)?,
                    blob: blob
                        .ok_or_else(|| invalid(live, place, "does not say where the vector is"))?,
                }
            }
            scope @ DeleteScope::Equality { .. } => {
                let mut ids = details.equality_ids.clone();
                ids.sort_unstable();
                ids.dedup();
                let columns = ids
                    .iter()
                    .map(|id| equality_column(&files.table.metadata, *id))
                    .collect::<Option<Vec<_>>>()
                    .filter(|all| !all.is_empty());
                let columns = columns.ok_or_else(|| {
                    invalid(
                        live,
                        place,
                        &format!(
                            "has the equality ids {ids:?}, which are not all primitive columns that the table has had"
                        ),
                    )
                })?;
                columns.iter().try_for_each(check_readable)?;
                let keys = self
                    .key_sets
                    .entry((scope, ids.clone()))
                    .or_insert_with(|| Rc::new(KeySet::new(ids, columns)))
                    .clone();
                DeleteSource::Equality {
                    file: files.data_file(place)?,
                    sequence_number: live.sequence_number(place)?,
                    keys,
                }
            }
        })
    }
}

/// In its latest type, which holds every earlier one's values. It may since have been dropped.
fn equality_column(metadata: &TableMetadata, id: i32) -> Option<NestedField> {
    let having = metadata
        .schemas
        .iter()
        .filter_map(|schema| Some((schema.schema_id, schema.path_to(id)?)));
    let (_, column) = having
        .max_by_key(|(schema_id, _)| (*schema_id == metadata.current_schema_id, *schema_id))?;
    let key = std::iter::successors(Some(&column), |field| field.field_type.children().first())
        .find(|field| field.id == id)?;
    matches!(&key.field_type, Type::Primitive(primitive) if *primitive != PrimitiveType::Variant)
        .then(|| column.clone())
}
