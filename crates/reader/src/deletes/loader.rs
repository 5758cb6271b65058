//! Loads each delete file of a scan once, when the first data file that it applies to needs it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use futures::future::try_join_all;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use icesonde_core::pacing::yield_if_due;
use icesonde_core::{Result, Storage};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{DELETE_FILE_PATH, DELETE_POS, position_delete_fields};
use icesonde_spec::schema::NestedField;
use roaring::RoaringTreemap;

use super::delete_file::DeleteSource;
use super::deletion_vectors::read_deletion_vector;
use super::equality_deletes::EqualityDeleteSet;
use super::group::{DeleteRun, GroupPositions};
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

    /// Loads all the files of `deletes`, and returns the positions that they delete from the data
    /// file with this recorded path. The keys of equality delete files are then in their sets.
    pub(crate) async fn load_deletes(
        self: &Rc<Self>,
        deletes: &[DeleteRun],
        data_file_path: &str,
    ) -> Result<DeletedPositions> {
        try_join_all(deletes.iter().map(|run| self.load_run(run))).await?;
        let mut positions = RoaringTreemap::new();
        for run in deletes {
            run.add_positions(data_file_path, &mut positions);
        }
        Ok(DeletedPositions { positions })
    }

    async fn load_run(self: &Rc<Self>, DeleteRun { group, count }: &DeleteRun) -> Result<()> {
        let load = |rank: usize| {
            let file = group.file(rank);
            let start = || {
                let positions = group.positions.clone();
                let load = self.clone().load_file(file.source.clone(), rank, positions);
                load.boxed_local().shared()
            };
            file.load.get_or_init(start).clone()
        };
        let loads = stream::iter(group.loaded.get()..*count).map(load);
        let mut loads = loads.buffer_unordered(LOADS_IN_FLIGHT);
        while loads.try_next().await?.is_some() {}
        group.loaded.set(group.loaded.get().max(*count));
        Ok(())
    }

    async fn load_file(
        self: Rc<Self>,
        source: Rc<DeleteSource>,
        rank: usize,
        positions: Rc<RefCell<GroupPositions>>,
    ) -> Result<()> {
        match &*source {
            DeleteSource::DeletionVector { location, blob } => {
                let vector = read_deletion_vector(&*self.storage, location, blob).await?;
                positions.borrow_mut().vectors.push((rank, vector));
            }
            DeleteSource::Position(file) => {
                let by_path = self.read_position_deletes(file).await?;
                positions.borrow_mut().add(rank, by_path);
            }
            DeleteSource::Equality {
                file,
                sequence_number,
                keys,
            } => {
                self.read_equality_deletes(file, *sequence_number, keys)
                    .await?;
            }
        }
        Ok(())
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
                yield_if_due().await;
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
        dictionary_ids: Vec::new(),
    }
}
