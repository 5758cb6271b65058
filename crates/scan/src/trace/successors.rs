//! Whether a commit that removed a row also added a new version of it.
//!
//! That version need not meet the trace's condition, so the commit's changes are read by key.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use futures::TryStreamExt;
use icesonde_core::{Result, SnapshotId, Storage};
use icesonde_dialect::filter::parse_filter;
use icesonde_reader::Scan;
use icesonde_reader::row_difference::DifferenceSide;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::NestedField;
use icesonde_table::table::Table;

use super::fate::RowFate;
use super::key::{KeyBasis, TraceKey};
use crate::change_columns::{change_type, change_type_field};
use crate::changes;
use crate::row_condition::equality_sql;
use crate::update_key::key_hashes;

/// What the searches of one trace may read in all, as they are not among its planned bytes.
pub(super) const MAX_BYTES: u64 = 256 << 20;

/// A search for the new versions of removed rows, within a limit on the bytes that it reads.
pub(super) struct SuccessorSearch<'a> {
    pub table: &'a Arc<Table>,
    pub storage: &'a Arc<dyn Storage>,
    /// Any scan of the table in the trace's schema.
    pub scan: &'a Scan,
    /// The table's own columns.
    pub stored: &'a [NestedField],
    pub key: &'a TraceKey,
    pub bytes_left: u64,
}

/// A commit's net changes, as far as they concern the keys of some removed rows.
#[derive(Default)]
struct CommitChanges {
    /// The counts for each of those keys, by its hash.
    by_key: HashMap<u128, KeyCounts>,
    /// For each value in those keys, whether an inserted row has it too.
    is_inserted: HashMap<KeyColumnValue, bool>,
    /// Whether any row that was read is an insert.
    has_inserts: bool,
}

#[derive(Default, Clone, Copy)]
struct KeyCounts {
    deleted: usize,
    inserted: usize,
}

/// A value, not null, in one of the key's columns.
#[derive(PartialEq, Eq, Hash)]
struct KeyColumnValue {
    /// The column's index in the key.
    column: usize,
    hash: u128,
}

/// The hash of each row's value in each of the key's columns, by column. A null has none.
struct KeyColumnHashes(Vec<Vec<Option<u128>>>);

impl KeyColumnHashes {
    fn new(rows: &RecordBatch, key: &[NestedField]) -> Self {
        let hash_column = |field: &NestedField| {
            let nulls = rows
                .column_by_name(&field.name)
                .and_then(|column| column.logical_nulls());
            let is_valid = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            key_hashes(rows, std::slice::from_ref(field))
                .into_iter()
                .enumerate()
                .map(|(row, hash)| is_valid(row).then_some(hash))
                .collect()
        };
        Self(key.iter().map(hash_column).collect())
    }

    /// Gives a row's values in the key's columns, less its nulls.
    fn values(&self, row: usize) -> impl Iterator<Item = KeyColumnValue> {
        self.0
            .iter()
            .enumerate()
            .filter_map(move |(column, hashes)| {
                let hash = hashes[row]?;
                Some(KeyColumnValue { column, hash })
            })
    }
}

impl SuccessorSearch<'_> {
    /// Returns the fate of each row that the commit `removed`.
    pub(super) async fn fates(
        &mut self,
        commit: SnapshotId,
        removed: &RecordBatch,
    ) -> Result<Vec<RowFate>> {
        if !self.adds_data_files(commit).await? {
            return Ok(vec![RowFate::Deleted; removed.num_rows()]);
        }
        let Some(changes) = self.read_changes(commit, removed).await? else {
            return Ok(vec![RowFate::DeletedOrUpdated; removed.num_rows()]);
        };

        let column_hashes = KeyColumnHashes::new(removed, &self.key.columns);
        let fate = |(row, key_hash): (usize, u128)| {
            let counts = changes.by_key.get(&key_hash).copied().unwrap_or_default();
            // A guessed key whose values are all null identifies nothing.
            let has_key =
                self.key.basis == KeyBasis::Declared || column_hashes.values(row).next().is_some();
            let is_inserted = |value| changes.is_inserted.get(&value) == Some(&true);
            let has_no_successor = match self.key.basis {
                KeyBasis::Declared => counts.inserted == 0,
                KeyBasis::Ids => has_key && !column_hashes.values(row).any(is_inserted),
                KeyBasis::Condition => !changes.has_inserts,
            };

            if has_key && counts.deleted == 1 && counts.inserted == 1 {
                RowFate::Updated
            } else if has_no_successor {
                RowFate::Deleted
            } else {
                RowFate::DeletedOrUpdated
            }
        };
        let hashes = key_hashes(removed, &self.key.columns);
        Ok(hashes.into_iter().enumerate().map(fate).collect())
    }

    /// Tells, by its manifest list, whether the commit may have added a data file.
    async fn adds_data_files(&self, commit: SnapshotId) -> Result<bool> {
        let may_add_data = |manifest: &ManifestFile| {
            manifest.content != ManifestContent::Deletes
                && manifest.added_files_count != Some(0)
                && manifest
                    .added_snapshot_id
                    .is_none_or(|id| self.table.unsigned_snapshot_id(id.into()) == commit)
        };
        Ok(self
            .table
            .manifest_list(commit)
            .await?
            .iter()
            .any(may_add_data))
    }

    /// Reads the commit's changes to the removed rows' keys, or returns `None` if that would read
    /// too much.
    async fn read_changes(
        &mut self,
        commit: SnapshotId,
        removed: &RecordBatch,
    ) -> Result<Option<CommitChanges>> {
        let filter = self.candidate_filter(removed);
        let scan = Scan {
            columns: [self.stored, &[change_type_field()]].concat(),
            pruning_filter: Rc::new(filter.clone()),
            row_filter: filter,
            ..self.scan.clone()
        };
        let snapshots = [
            self.table.snapshot(commit)?.parent_snapshot_id,
            Some(commit),
        ];
        let planned = changes::plan(self.table, snapshots, scan, self.stored, Vec::new()).await?;
        let Some(bytes_left) = self.bytes_left.checked_sub(planned.reads.bytes) else {
            return Ok(None);
        };
        self.bytes_left = bytes_left;

        let mut changes = CommitChanges::default();
        let column_hashes = KeyColumnHashes::new(removed, &self.key.columns);
        for (row, key_hash) in key_hashes(removed, &self.key.columns)
            .into_iter()
            .enumerate()
        {
            changes.by_key.insert(key_hash, KeyCounts::default());
            for value in column_hashes.values(row) {
                changes.is_inserted.insert(value, false);
            }
        }

        let mut batches = (planned.start)(self.storage.clone());
        while let Some(batch) = batches.try_next().await? {
            self.count_changes(&batch, &mut changes);
        }
        Ok(Some(changes))
    }

    fn count_changes(&self, batch: &RecordBatch, changes: &mut CommitChanges) {
        let change_types = batch.column(self.stored.len()).as_string::<i32>();
        let column_hashes = KeyColumnHashes::new(batch, &self.key.columns);
        for (row, key_hash) in key_hashes(batch, &self.key.columns).into_iter().enumerate() {
            let is_insert = change_types.value(row) == change_type(DifferenceSide::Inserted);
            if let Some(counts) = changes.by_key.get_mut(&key_hash) {
                counts.inserted += usize::from(is_insert);
                counts.deleted += usize::from(!is_insert);
            }
            if is_insert {
                changes.has_inserts = true;
                for value in column_hashes.values(row) {
                    if let Some(is_inserted) = changes.is_inserted.get_mut(&value) {
                        *is_inserted = true;
                    }
                }
            }
        }
    }

    /// Returns a predicate that passes at least every row that could be a version of one of the
    /// `removed`.
    fn candidate_filter(&self, removed: &RecordBatch) -> Predicate {
        let combine = match self.key.basis {
            KeyBasis::Declared => Predicate::And,
            KeyBasis::Ids => Predicate::Or,
            KeyBasis::Condition => return Predicate::Unknown,
        };
        let by_column: Option<Vec<_>> = self
            .key
            .columns
            .iter()
            .map(|field| self.any_value_of(field, removed))
            .collect();
        by_column.map_or(Predicate::Unknown, combine)
    }

    /// Returns a predicate that the column has a value of one of `rows`, or `None` if one of those
    /// cannot be tested exactly.
    fn any_value_of(&self, field: &NestedField, rows: &RecordBatch) -> Option<Predicate> {
        let tests: HashSet<_> = (0..rows.num_rows())
            .map(|row| equality_sql(field, rows, row))
            .collect::<Option<_>>()?;
        let predicates = tests
            .iter()
            .map(|sql| Some(parse_filter(sql, &self.scan.schema).ok()?.predicate))
            .collect::<Option<_>>()?;
        Some(Predicate::Or(predicates))
    }
}
