//! Loads each delete file of a scan once, when the first data file that it applies to needs it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use icesonde_core::{Result, Storage};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{DELETE_FILE_PATH, DELETE_POS, position_delete_fields};
use icesonde_spec::schema::NestedField;
use roaring::RoaringTreemap;

use super::delete_file::{DeleteFile, DeleteSource, LoadedDeletes};
use super::deletion_vectors::read_deletion_vector;
use super::equality_deletes::EqualityDeleteSet;
use super::position_deletes::{DeletedPositions, PositionsByPath, add_position_deletes};
use crate::data_file::{DataFile, FieldIds};
use crate::formats::plan_splits;
use crate::read_request::{Constants, ReadRequest, RowChunk};

const LOADS_IN_FLIGHT: usize = 8;

/// Loads the delete files of one scan.
pub(crate) struct DeleteLoader {
    storage: Arc<dyn Storage>,
    /// How the columns of an equality delete file get their ids, which is as a data file's do.
    ids: Rc<FieldIds>,
    /// The memory that the keys of all the scan's equality deletes take.
    key_bytes: Cell<usize>,
}

impl DeleteLoader {
    /// Makes the loader of a scan whose data files get their field ids through `ids`.
    pub(crate) fn new(storage: Arc<dyn Storage>, ids: Rc<FieldIds>) -> Self {
        Self {
            storage,
            ids,
            key_bytes: Cell::new(0),
        }
    }

    /// Loads all of `delete_files`, and returns the positions that they delete from the data file
    /// with this recorded path. The keys of equality delete files are then in their sets.
    pub(crate) async fn load_deletes(
        self: &Rc<Self>,
        delete_files: &[Rc<DeleteFile>],
        data_file_path: &str,
    ) -> Result<DeletedPositions> {
        let loads = delete_files.iter().map(|file| {
            let start = || {
                let load = self.clone().load_delete_file(file.source.clone());
                load.boxed_local().shared()
            };
            file.load.get_or_init(start).clone()
        });
        let mut loads = stream::iter(loads).buffer_unordered(LOADS_IN_FLIGHT);

        let mut positions = RoaringTreemap::new();
        while let Some(loaded) = loads.try_next().await? {
            match &*loaded {
                LoadedDeletes::DeletionVector(vector) => positions |= vector,
                LoadedDeletes::Positions(by_path) => {
                    if let Some(deleted) = by_path.get(data_file_path.as_bytes()) {
                        positions |= deleted;
                    }
                }
                LoadedDeletes::Equality => {}
            }
        }
        Ok(DeletedPositions { positions })
    }

    async fn load_delete_file(
        self: Rc<Self>,
        source: Rc<DeleteSource>,
    ) -> Result<Rc<LoadedDeletes>> {
        let loaded = match &*source {
            DeleteSource::DeletionVector { location, blob } => {
                let vector = read_deletion_vector(&*self.storage, location, blob).await?;
                LoadedDeletes::DeletionVector(vector)
            }
            DeleteSource::Position(file) => {
                LoadedDeletes::Positions(self.read_position_deletes(file).await?)
            }
            DeleteSource::Equality {
                file,
                sequence_number,
                keys,
            } => {
                self.read_equality_deletes(file, *sequence_number, keys)
                    .await?;
                LoadedDeletes::Equality
            }
        };
        Ok(Rc::new(loaded))
    }

    async fn read_position_deletes(&self, file: &DataFile) -> Result<PositionsByPath> {
        let fields = position_delete_fields();
        let ids = FieldIds::Stored(Ok(Some(name_mapping::from_fields(&fields))));
        let request =
            delete_file_request(&fields, vec![DELETE_FILE_PATH, DELETE_POS], Rc::new(ids));

        let by_path = RefCell::new(PositionsByPath::new());
        let add_chunk = |chunk: RowChunk| add_position_deletes(&mut by_path.borrow_mut(), &chunk);
        self.read_chunks(file, request, &add_chunk).await?;
        Ok(by_path.into_inner())
    }

    async fn read_equality_deletes(
        &self,
        file: &DataFile,
        sequence_number: i64,
        keys: &EqualityDeleteSet,
    ) -> Result<()> {
        let request = delete_file_request(&keys.columns, keys.field_ids.clone(), self.ids.clone());
        let add_chunk =
            |chunk: RowChunk| keys.add_equality_deletes(&chunk, sequence_number, &self.key_bytes);
        self.read_chunks(file, request, &add_chunk).await
    }

    async fn read_chunks(
        &self,
        file: &DataFile,
        request: ReadRequest,
        add_chunk: &dyn Fn(RowChunk) -> Result<()>,
    ) -> Result<()> {
        for split in plan_splits(self.storage.clone(), file.clone(), request).await? {
            for chunk in split.run.await? {
                add_chunk(chunk?).map_err(|problem| problem.in_file(&file.location))?;
            }
        }
        Ok(())
    }
}

/// Returns the request for every row of a delete file, which must store the fields `required_ids`.
fn delete_file_request(
    columns: &[NestedField],
    required_ids: Vec<i32>,
    ids: Rc<FieldIds>,
) -> ReadRequest {
    ReadRequest {
        columns: columns.to_vec(),
        constants: Constants::new(),
        ids,
        predicate: Rc::new(Predicate::Unknown),
        cutoff: Rc::default(),
        limit: None,
        required_ids,
        rewrite_schema: None,
    }
}
