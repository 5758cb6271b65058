//! The life of each stored row: the commit that made it live, and what ended it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray, UInt32Array,
};
use arrow::compute::take_record_batch;
use arrow::datatypes::Schema;
use icesonde_core::{Result, SnapshotId};
use icesonde_reader::arrays::{UTC, arrow_schema, batch_of};
use icesonde_reader::row_difference::fingerprints;
use icesonde_spec::schema::{NestedField, PrimitiveType};
use icesonde_table::table::Table;

use super::fate::RowFate;
use super::key::TraceKey;
use super::successors::SuccessorSearch;
use crate::change_columns::changed_columns;
use crate::change_columns::changed_field;
use crate::planned_scan::lost;
use crate::row_buffer::{FILE_LINK, RowBuffer, SNAPSHOT_LINK};
use crate::update_key::key_hashes;

const OWN: [(&str, PrimitiveType, Option<&str>); 7] = [
    ("Fate", PrimitiveType::String, None),
    ("Added by", PrimitiveType::String, Some(SNAPSHOT_LINK)),
    ("Added at", PrimitiveType::Timestamptz, None),
    ("File", PrimitiveType::String, Some(FILE_LINK)),
    ("Position", PrimitiveType::Long, None),
    ("Removed by", PrimitiveType::String, Some(SNAPSHOT_LINK)),
    ("Delete file", PrimitiveType::String, Some(FILE_LINK)),
];

pub fn fields(stored: &[NestedField]) -> Vec<NestedField> {
    let own = OWN
        .into_iter()
        .zip(3..)
        .map(|((name, own_type, _), id)| NestedField::optional(-id, name, own_type));
    own.chain(stored.iter().cloned())
        .chain([changed_field()])
        .collect()
}

/// A stored row, as one snapshot has it.
pub struct StoredRow {
    pub held: u32,
    pub path: String,
    pub position: i64,
    pub file_added_by: Option<SnapshotId>,
    pub delete_file: Option<String>,
}

struct RowVersion {
    row: StoredRow,
    added_by: Option<SnapshotId>,
    removed_by: Option<SnapshotId>,
}

pub struct RowVersions {
    pub table: Arc<Table>,
    pub stored: Vec<NestedField>,
    pub key: TraceKey,
    /// Oldest first.
    all: Vec<RowVersion>,
    /// The live ones' places in `all`, by their row.
    live: BTreeMap<u32, usize>,
    has_begun: bool,
}

impl RowVersions {
    pub(crate) fn new(table: Arc<Table>, stored: Vec<NestedField>, key: TraceKey) -> Self {
        Self {
            table,
            stored,
            key,
            all: Vec::new(),
            live: BTreeMap::new(),
            has_begun: false,
        }
    }

    /// `present` are the rows in the snapshot's files, deleted or not.
    pub(crate) fn commit(&mut self, id: SnapshotId, present: Vec<StoredRow>) {
        let mut earlier = std::mem::take(&mut self.live);
        for row in present {
            match (earlier.get(&row.held).copied(), row.delete_file.is_some()) {
                _ if self.live.contains_key(&row.held) => {}
                (Some(place), true) => self.all[place].row.delete_file = row.delete_file,
                (Some(_), false) => self.live.extend(earlier.remove_entry(&row.held)),
                (None, true) => {}
                (None, false) => {
                    self.live.insert(row.held, self.all.len());
                    let added_by = if self.has_begun {
                        Some(id)
                    } else {
                        row.file_added_by
                    };
                    self.all.push(RowVersion {
                        row,
                        added_by,
                        removed_by: None,
                    });
                }
            }
        }
        earlier
            .into_values()
            .for_each(|place| self.all[place].removed_by = Some(id));
        self.has_begun = true;
    }

    /// For each version, the one that it took over from in its commit: by equal values, or else by being the only
    /// one with its key on each side.
    fn predecessors(&self, values: &[u128], keys: &[u128]) -> Vec<Option<usize>> {
        let mut found = vec![None; self.all.len()];
        let by_key = (!self.key.columns.is_empty()).then_some((keys, true));
        for (likeness, must_be_alone) in [(values, false)].into_iter().chain(by_key) {
            let mut groups = HashMap::<_, [Vec<usize>; 2]>::new();
            for (place, version) in self.all.iter().enumerate() {
                let is_free = [!found.contains(&Some(place)), found[place].is_none()];
                for (side, commit) in [version.removed_by, version.added_by]
                    .into_iter()
                    .enumerate()
                {
                    if commit.is_some() && is_free[side] {
                        groups.entry((commit, likeness[place])).or_default()[side].push(place);
                    }
                }
            }
            for [old, new] in groups
                .into_values()
                .filter(|both| !must_be_alone || both.iter().all(|side| side.len() == 1))
            {
                old.into_iter()
                    .zip(new)
                    .for_each(|(old, new)| found[new] = Some(old));
            }
        }
        found
    }

    /// A version that was removed, and has no successor among these, may have one that does not meet the condition.
    async fn fates(
        &self,
        rows: &RecordBatch,
        values: &[u128],
        predecessors: &[Option<usize>],
        mut search: SuccessorSearch<'_>,
    ) -> Result<Vec<RowFate>> {
        let mut fates = vec![RowFate::Live; self.all.len()];
        let mut unexplained = BTreeMap::<_, Vec<u32>>::new();
        for (place, version) in self.all.iter().enumerate() {
            let Some(commit) = version.removed_by else {
                continue;
            };
            match predecessors.iter().position(|old| *old == Some(place)) {
                Some(next) if values[next] == values[place] => fates[place] = RowFate::Rewritten,
                Some(_) => fates[place] = RowFate::Updated,
                None => unexplained.entry(commit).or_default().push(place as u32),
            }
        }
        for (commit, places) in unexplained {
            let removed =
                take_record_batch(rows, &UInt32Array::from(places.clone())).map_err(|_| lost())?;
            for (place, fate) in places
                .into_iter()
                .zip(search.fates(commit, &removed).await?)
            {
                fates[place as usize] = fate;
            }
        }
        Ok(fates)
    }

    pub(crate) async fn batch(
        &self,
        held: &RowBuffer,
        search: SuccessorSearch<'_>,
    ) -> Result<RecordBatch> {
        let schema = arrow_schema(&fields(&self.stored));
        if self.all.is_empty() {
            return Ok(RecordBatch::new_empty(schema));
        }
        let rows = held.gathered(&Vec::from_iter(
            self.all.iter().map(|version| version.row.held),
        ))?;
        let rows = batch_of(
            arrow_schema(&self.stored),
            rows.columns()[..self.stored.len()].to_vec(),
            self.all.len(),
        )?;
        let values = fingerprints(rows.columns(), rows.num_rows());
        let predecessors = self.predecessors(&values, &key_hashes(&rows, &self.key.columns));
        let fates = self.fates(&rows, &values, &predecessors, search).await?;
        let snapshot = |id: Option<SnapshotId>| self.table.metadata.snapshot(id?);
        let name = |id: Option<SnapshotId>| {
            Some(format!(
                "{}{}",
                id?,
                snapshot(id).map_or(" (expired)", |_| "")
            ))
        };
        let texts = |text: &dyn Fn(&RowVersion) -> Option<String>| {
            Arc::new(StringArray::from_iter(self.all.iter().map(text))) as ArrayRef
        };
        let times = self
            .all
            .iter()
            .map(|one| snapshot(one.added_by)?.timestamp_ms.checked_mul(1000));
        let own: [ArrayRef; OWN.len()] = [
            Arc::new(StringArray::from_iter_values(
                fates.into_iter().map(RowFate::name),
            )),
            texts(&|one| name(one.added_by)),
            Arc::new(TimestampMicrosecondArray::from_iter(times).with_timezone(UTC)),
            texts(&|one| Some(one.row.path.clone())),
            Arc::new(Int64Array::from_iter_values(
                self.all.iter().map(|one| one.row.position),
            )),
            texts(&|one| name(one.removed_by)),
            texts(&|one| one.row.delete_file.clone()),
        ];
        let links = OWN
            .map(|(.., link)| link)
            .into_iter()
            .chain(std::iter::repeat(None));
        let linked = schema.fields().iter().zip(links).map(|(field, link)| {
            (**field).clone().with_metadata(
                link.into_iter()
                    .map(|link| (link.to_owned(), String::new()))
                    .collect(),
            )
        });
        let columns = [
            &own,
            rows.columns(),
            &[changed_columns(&rows, &predecessors)],
        ]
        .concat();
        batch_of(
            Arc::new(Schema::new(Vec::from_iter(linked))),
            columns,
            self.all.len(),
        )
    }
}
