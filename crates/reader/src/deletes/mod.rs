//! Delete files. Each is loaded once, when the first data file that it applies to is opened.

mod equality_deletes;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBufferBuilder};
use futures::future::{LocalBoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{DELETE_FILE_PATH, DELETE_POS, position_delete_fields};
use icesonde_spec::schema::NestedField;
use icesonde_spec::{deletion_vector, name_mapping};
use roaring::RoaringTreemap;

pub use self::equality_deletes::KeySet;
use crate::formats::{DataFile, FieldIds, ReadRequest, RowChunk};
use crate::leaf::{LeafColumn, Scalar};
use crate::projection::Constants;
use crate::{formats, problem};

const LOADS_IN_FLIGHT: usize = 8;

pub enum DeleteSource {
    Vector {
        location: String,
        blob: Range<u64>,
    },
    Positions(DataFile),
    /// Its keys go into `keys`, which all files of its partition with the same key columns share.
    Equality {
        file: DataFile,
        sequence_number: i64,
        keys: Rc<KeySet>,
    },
}

enum LoadedDeletes {
    Vector(RoaringTreemap),
    /// By the data file's recorded path.
    Positions(HashMap<Vec<u8>, RoaringTreemap>),
    /// They are in the file's key set.
    Keys,
}

pub struct DeleteFile {
    source: Rc<DeleteSource>,
    loading: OnceCell<Shared<LocalBoxFuture<'static, Result<Rc<LoadedDeletes>>>>>,
}

/// What the deletes of one scan share.
pub(crate) struct DeleteLoader {
    pub storage: Arc<dyn Storage>,
    pub ids: Rc<FieldIds>,
    pub key_bytes: Cell<usize>,
}

impl DeleteFile {
    pub fn new(source: DeleteSource) -> Rc<Self> {
        Rc::new(Self {
            source: Rc::new(source),
            loading: OnceCell::new(),
        })
    }
}

impl DeleteLoader {
    async fn load(self: Rc<Self>, source: Rc<DeleteSource>) -> Result<Rc<LoadedDeletes>> {
        Ok(Rc::new(match &*source {
            DeleteSource::Vector { location, blob } => {
                let bytes = self.storage.read_range(location, blob.clone()).await?.bytes;
                if (bytes.len() as u64) < blob.end - blob.start {
                    return Err(Problem::new(
                        Cause::Truncated,
                        "it ends before its deletion vector does",
                    )
                    .in_file(location));
                }
                LoadedDeletes::Vector(
                    deletion_vector::read(&bytes).map_err(|error| problem(location, error))?,
                )
            }
            DeleteSource::Positions(file) => {
                let (fields, by_path) = (position_delete_fields(), RefCell::new(HashMap::new()));
                let ids = FieldIds::Own(Ok(Some(name_mapping::of_fields(&fields))));
                let add = |chunk: RowChunk| add_positions(&mut by_path.borrow_mut(), &chunk);
                self.read(
                    file,
                    &fields,
                    vec![DELETE_FILE_PATH, DELETE_POS],
                    Rc::new(ids),
                    &add,
                )
                .await?;
                LoadedDeletes::Positions(by_path.into_inner())
            }
            DeleteSource::Equality {
                file,
                sequence_number,
                keys,
            } => {
                let add = |chunk: RowChunk| keys.add(&chunk, *sequence_number, &self.key_bytes);
                self.read(
                    file,
                    &keys.columns,
                    keys.field_ids.clone(),
                    self.ids.clone(),
                    &add,
                )
                .await?;
                LoadedDeletes::Keys
            }
        }))
    }

    async fn read(
        &self,
        file: &DataFile,
        columns: &[NestedField],
        needs: Vec<i32>,
        ids: Rc<FieldIds>,
        add: &dyn Fn(RowChunk) -> Result<()>,
    ) -> Result<()> {
        let predicate = Rc::new(Predicate::Unknown);
        let request = ReadRequest {
            rewrite_schema: None,
            columns: columns.to_vec(),
            constants: Constants::new(),
            ids,
            predicate,
            cutoff: Rc::default(),
            limit: None,
            needs,
        };
        for split in formats::open(self.storage.clone(), file.clone(), request).await? {
            split.run.await?.try_for_each(|chunk| {
                add(chunk?).map_err(|problem| problem.in_file(&file.location))
            })?;
        }
        Ok(())
    }

    /// Of the data file with this recorded path.
    pub(crate) async fn deletes(
        self: &Rc<Self>,
        files: &[Rc<DeleteFile>],
        path: &str,
    ) -> Result<DeletedPositions> {
        let loads = files.iter().map(|file| {
            file.loading
                .get_or_init(|| {
                    self.clone()
                        .load(file.source.clone())
                        .boxed_local()
                        .shared()
                })
                .clone()
        });
        let (mut loads, mut positions) = (
            stream::iter(loads).buffer_unordered(LOADS_IN_FLIGHT),
            RoaringTreemap::new(),
        );
        while let Some(loaded) = loads.try_next().await? {
            match &*loaded {
                LoadedDeletes::Vector(vector) => positions |= vector,
                LoadedDeletes::Positions(by_path) => by_path
                    .get(path.as_bytes())
                    .into_iter()
                    .for_each(|own| positions |= own),
                LoadedDeletes::Keys => {}
            }
        }
        Ok(DeletedPositions { positions })
    }
}

/// The sets that these files fill, each once.
pub(crate) fn key_sets(files: &[Rc<DeleteFile>]) -> Vec<Rc<KeySet>> {
    let mut sets = Vec::new();
    for file in files {
        if let DeleteSource::Equality { keys, .. } = &*file.source
            && !sets.iter().any(|known| Rc::ptr_eq(known, keys))
        {
            sets.push(keys.clone());
        }
    }
    sets
}

fn add_positions(by_path: &mut HashMap<Vec<u8>, RoaringTreemap>, chunk: &RowChunk) -> Result<()> {
    let (paths, positions) = (
        LeafColumn::of(&chunk.columns[0]),
        LeafColumn::of(&chunk.columns[1]),
    );
    let mut current: Option<(&[u8], &mut RoaringTreemap)> = None;
    for row in 0..chunk.rows {
        let (Some(Scalar::Bytes(path)), Some(Scalar::Long(position @ 0..))) =
            (paths.get(row), positions.get(row))
        else {
            return Err(Problem::new(
                Cause::Corrupt,
                "a position delete has no path or no valid position",
            ));
        };
        let set = match current {
            Some((same, set)) if same == path => set,
            _ => by_path.entry(path.to_vec()).or_default(),
        };
        set.insert(position as u64);
        current = Some((path, set));
    }
    Ok(())
}

pub(crate) struct DeletedPositions {
    positions: RoaringTreemap,
}

impl DeletedPositions {
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.positions.is_subset(&other.positions)
    }

    /// Clears `live` for each deleted row of a chunk at `positions`.
    pub(crate) fn apply(&self, positions: &[Range<u64>], live: &mut BooleanBufferBuilder) {
        let mut first_row = 0;
        for range in positions {
            let mut deleted = self.positions.iter();
            deleted.advance_to(range.start);
            deleted
                .take_while(|position| *position < range.end)
                .for_each(|position| {
                    live.set_bit(first_row + (position - range.start) as usize, false)
                });
            first_row += (range.end - range.start) as usize;
        }
    }
}

pub(crate) fn leaves<'a>(columns: impl IntoIterator<Item = &'a ArrayRef>) -> Vec<LeafColumn<'a>> {
    columns.into_iter().map(LeafColumn::of).collect()
}
