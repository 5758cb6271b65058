//! The life of each stored row: the commit that made it live, and what ended it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray, UInt32Array,
};
use arrow::compute::take_record_batch;
use arrow::datatypes::{Schema, SchemaRef};
use icesonde_core::{Result, SnapshotId};
use icesonde_reader::arrays::{UTC, arrow_schema, record_batch};
use icesonde_reader::row_difference::row_fingerprints;
use icesonde_spec::schema::{NestedField, PrimitiveType};
use icesonde_table::table::Table;

use super::fate::RowFate;
use super::key::TraceKey;
use super::successors::SuccessorSearch;
use crate::change_columns::{changed_columns, changed_columns_field};
use crate::planned_scan::rows_lost_problem;
use crate::row_buffer::{FILE_LINK, RowBuffer, SNAPSHOT_LINK};
use crate::update_key::key_hashes;

/// The columns that a trace puts before the table's own. Each has a name, a type, and perhaps the
/// metadata key that makes its values links.
const TRACE_COLUMNS: [(&str, PrimitiveType, Option<&str>); 7] = [
    ("Fate", PrimitiveType::String, None),
    ("Added by", PrimitiveType::String, Some(SNAPSHOT_LINK)),
    ("Added at", PrimitiveType::Timestamptz, None),
    ("File", PrimitiveType::String, Some(FILE_LINK)),
    ("Position", PrimitiveType::Long, None),
    ("Removed by", PrimitiveType::String, Some(SNAPSHOT_LINK)),
    ("Delete file", PrimitiveType::String, Some(FILE_LINK)),
];

/// Returns all the columns of a trace: its own, then the table's, and then `_changed_columns`.
pub(crate) fn fields(stored: &[NestedField]) -> Vec<NestedField> {
    // Their ids count down from -3, as `_changed_columns` has -1 and -2.
    let trace_fields = TRACE_COLUMNS
        .into_iter()
        .zip(3..)
        .map(|((name, field_type, _), id)| NestedField::optional(-id, name, field_type));
    trace_fields
        .chain(stored.iter().cloned())
        .chain([changed_columns_field()])
        .collect()
}

/// A stored row, as one snapshot has it.
pub(super) struct StoredRow {
    /// The row's index among all that match, which is the same in every snapshot.
    pub buffer_index: u32,
    /// The recorded path of the row's data file, and its position there.
    pub path: String,
    pub position: i64,
    /// The commit that added the data file, if its entry tells.
    pub file_added_by: Option<SnapshotId>,
    /// The path of the first delete file that removes the row, or `None` if it is live.
    pub delete_file: Option<String>,
}

/// A stored row, from the commit that made it live to the one that ended that.
struct RowVersion {
    row: StoredRow,
    added_by: Option<SnapshotId>,
    removed_by: Option<SnapshotId>,
}

/// The versions of the traced rows, in the snapshots so far.
pub(super) struct RowVersions {
    pub table: Arc<Table>,
    /// The table's own columns.
    pub stored: Vec<NestedField>,
    pub key: TraceKey,
    /// Every version, oldest first.
    versions: Vec<RowVersion>,
    /// The index in `versions` of each live one, by its row's buffer index.
    live: BTreeMap<u32, usize>,
    /// Whether any snapshot has been added yet.
    has_begun: bool,
}

/// The versions with one hash that one commit removed and added, by their indices.
#[derive(Default)]
struct ReplacedVersions {
    removed: Vec<usize>,
    added: Vec<usize>,
}

impl RowVersions {
    /// Starts before the oldest snapshot, with no version.
    pub(super) fn new(table: Arc<Table>, stored: Vec<NestedField>, key: TraceKey) -> Self {
        Self {
            table,
            stored,
            key,
            versions: Vec::new(),
            live: BTreeMap::new(),
            has_begun: false,
        }
    }

    /// Moves on to the next snapshot. `rows` are the matching rows in its files, deleted or not.
    pub(super) fn add_snapshot(&mut self, id: SnapshotId, rows: Vec<StoredRow>) {
        let mut previously_live = std::mem::take(&mut self.live);
        for row in rows {
            // A file that is listed twice gives its rows twice.
            if self.live.contains_key(&row.buffer_index) {
                continue;
            }
            let is_deleted = row.delete_file.is_some();
            match previously_live.get(&row.buffer_index).copied() {
                Some(index) if is_deleted => self.versions[index].row.delete_file = row.delete_file,
                Some(index) => {
                    previously_live.remove(&row.buffer_index);
                    self.live.insert(row.buffer_index, index);
                }
                None if is_deleted => {}
                None => {
                    self.live.insert(row.buffer_index, self.versions.len());
                    // In the oldest snapshot, only its file tells when a row was added.
                    let added_by = if self.has_begun {
                        Some(id)
                    } else {
                        row.file_added_by
                    };
                    self.versions.push(RowVersion {
                        row,
                        added_by,
                        removed_by: None,
                    });
                }
            }
        }

        for index in previously_live.into_values() {
            self.versions[index].removed_by = Some(id);
        }
        self.has_begun = true;
    }

    /// Makes the trace's result, with a row for each version. `buffer` holds the stored rows.
    pub(super) async fn to_batch(
        &self,
        buffer: &RowBuffer,
        search: SuccessorSearch<'_>,
    ) -> Result<RecordBatch> {
        let schema = arrow_schema(&fields(&self.stored));
        if self.versions.is_empty() {
            return Ok(RecordBatch::new_empty(schema));
        }

        let indices: Vec<_> = self
            .versions
            .iter()
            .map(|version| version.row.buffer_index)
            .collect();
        let stored_columns = buffer.gather(&indices)?.columns()[..self.stored.len()].to_vec();
        let rows = record_batch(
            arrow_schema(&self.stored),
            stored_columns,
            self.versions.len(),
        )?;

        let value_hashes = row_fingerprints(rows.columns(), rows.num_rows());
        let predecessors = self.predecessors(&value_hashes, &key_hashes(&rows, &self.key.columns));
        let fates = self
            .fates(&rows, &value_hashes, &predecessors, search)
            .await?;

        let columns = [
            &self.trace_columns(fates),
            rows.columns(),
            &[changed_columns(&rows, &predecessors)],
        ];
        record_batch(with_links(&schema), columns.concat(), self.versions.len())
    }

    /// Returns, for each version, the one that it took over from in its commit: by equal values, or
    /// else by being the only one with its key on each side.
    fn predecessors(&self, value_hashes: &[u128], hashes_of_keys: &[u128]) -> Vec<Option<usize>> {
        let mut predecessors = vec![None; self.versions.len()];
        for group in self.unpaired_groups(value_hashes, &predecessors) {
            for (old, new) in group.removed.into_iter().zip(group.added) {
                predecessors[new] = Some(old);
            }
        }

        if !self.key.columns.is_empty() {
            for group in self.unpaired_groups(hashes_of_keys, &predecessors) {
                if let ([old], [new]) = (&group.removed[..], &group.added[..]) {
                    predecessors[*new] = Some(*old);
                }
            }
        }
        predecessors
    }

    /// Groups, by commit and hash, the removed versions that have no successor yet and the added
    /// ones that have no predecessor.
    fn unpaired_groups(
        &self,
        hashes: &[u128],
        predecessors: &[Option<usize>],
    ) -> impl Iterator<Item = ReplacedVersions> + use<> {
        let mut groups = HashMap::<_, ReplacedVersions>::new();
        for (index, version) in self.versions.iter().enumerate() {
            if let Some(commit) = version.removed_by
                && !predecessors.contains(&Some(index))
            {
                groups
                    .entry((commit, hashes[index]))
                    .or_default()
                    .removed
                    .push(index);
            }
            if let Some(commit) = version.added_by
                && predecessors[index].is_none()
            {
                groups
                    .entry((commit, hashes[index]))
                    .or_default()
                    .added
                    .push(index);
            }
        }
        groups.into_values()
    }

    /// Returns the fate of each version. One that was removed, and has no successor among these,
    /// may have one that does not meet the condition, which `search` looks for.
    async fn fates(
        &self,
        rows: &RecordBatch,
        value_hashes: &[u128],
        predecessors: &[Option<usize>],
        mut search: SuccessorSearch<'_>,
    ) -> Result<Vec<RowFate>> {
        let mut fates = vec![RowFate::Live; self.versions.len()];
        let mut unexplained_by_commit = BTreeMap::<_, Vec<u32>>::new();
        for (index, version) in self.versions.iter().enumerate() {
            let Some(commit) = version.removed_by else {
                continue;
            };
            match predecessors.iter().position(|old| *old == Some(index)) {
                Some(successor) if value_hashes[successor] == value_hashes[index] => {
                    fates[index] = RowFate::Rewritten;
                }
                Some(_) => fates[index] = RowFate::Updated,
                None => unexplained_by_commit
                    .entry(commit)
                    .or_default()
                    .push(index as u32),
            }
        }

        for (commit, indices) in unexplained_by_commit {
            let removed = take_record_batch(rows, &UInt32Array::from(indices.clone()))
                .map_err(|_| rows_lost_problem())?;
            let found = search.fates(commit, &removed).await?;
            for (index, fate) in indices.into_iter().zip(found) {
                fates[index as usize] = fate;
            }
        }
        Ok(fates)
    }

    /// Makes the arrays of [`TRACE_COLUMNS`].
    fn trace_columns(&self, fates: Vec<RowFate>) -> [ArrayRef; TRACE_COLUMNS.len()] {
        let metadata = &self.table.metadata;
        let commit_label = |commit: Option<SnapshotId>| {
            let id = commit?;
            let suffix = if metadata.snapshot(id).is_some() {
                ""
            } else {
                " (expired)"
            };
            Some(format!("{id}{suffix}"))
        };
        let text_column = |text: &dyn Fn(&RowVersion) -> Option<String>| {
            Arc::new(StringArray::from_iter(self.versions.iter().map(text))) as ArrayRef
        };
        let added_micros = self.versions.iter().map(|version| {
            metadata
                .snapshot(version.added_by?)?
                .timestamp_ms
                .checked_mul(1000)
        });
        let positions = self.versions.iter().map(|version| version.row.position);

        [
            Arc::new(StringArray::from_iter_values(
                fates.into_iter().map(RowFate::name),
            )),
            text_column(&|version| commit_label(version.added_by)),
            Arc::new(TimestampMicrosecondArray::from_iter(added_micros).with_timezone(UTC)),
            text_column(&|version| Some(version.row.path.clone())),
            Arc::new(Int64Array::from_iter_values(positions)),
            text_column(&|version| commit_label(version.removed_by)),
            text_column(&|version| version.row.delete_file.clone()),
        ]
    }
}

/// Replaces each field's metadata with the key that makes it a link, or with nothing.
fn with_links(schema: &Schema) -> SchemaRef {
    let links = TRACE_COLUMNS.map(|(_, _, link)| link);
    let mut linked_fields = Vec::new();
    for (index, field) in schema.fields().iter().enumerate() {
        let mut metadata = HashMap::new();
        if let Some(Some(link)) = links.get(index) {
            metadata.insert((*link).to_owned(), String::new());
        }
        linked_fields.push((**field).clone().with_metadata(metadata));
    }
    Arc::new(Schema::new(linked_fields))
}
