//! Whether a commit that removed a row also added a new version of it, which need not meet the trace's condition.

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
use crate::changes;
use crate::row_condition::equality;
use crate::update_key::key_hashes;

/// What the searches of one trace may read in all, as they are not among its planned bytes.
pub(crate) const MAX_BYTES: u64 = 256 << 20;

pub struct SuccessorSearch<'a> {
    pub table: &'a Arc<Table>,
    pub storage: &'a Arc<dyn Storage>,
    /// Any scan of the table in the trace's schema.
    pub scan: &'a Scan,
    pub stored: &'a [NestedField],
    pub key: &'a TraceKey,
    pub bytes_left: u64,
}

/// A commit's net changes, as far as they concern some keys.
#[derive(Default)]
struct CommitChanges {
    by_key: HashMap<u128, KeyCounts>,
    /// By the place of a key's column and its value, whether an inserted row has that value.
    inserted_values: HashMap<(usize, u128), bool>,
    has_inserts: bool,
}

#[derive(Default, Clone, Copy)]
struct KeyCounts {
    deleted: usize,
    inserted: usize,
}

impl SuccessorSearch<'_> {
    /// One for each of the `removed` rows.
    pub(crate) async fn fates(
        &mut self,
        commit: SnapshotId,
        removed: &RecordBatch,
    ) -> Result<Vec<RowFate>> {
        let all = |fate| Ok(vec![fate; removed.num_rows()]);
        if !self.adds_data_files(commit).await? {
            return all(RowFate::Deleted);
        }
        let Some(changes) = self.changes(commit, removed).await? else {
            return all(RowFate::DeletedOrUpdated);
        };
        let values = self.values(removed);
        let fate = |(row, key): (usize, u128)| {
            let KeyCounts { deleted, inserted } =
                changes.by_key.get(&key).copied().unwrap_or_default();
            let mut own = values
                .iter()
                .enumerate()
                .filter_map(|(column, all)| Some((column, all[row]?)))
                .peekable();
            let is_keyed = self.key.basis == KeyBasis::Declared || own.peek().is_some();
            let is_other_row = match self.key.basis {
                KeyBasis::Declared => inserted == 0,
                KeyBasis::Ids => {
                    is_keyed && own.all(|value| changes.inserted_values.get(&value) != Some(&true))
                }
                KeyBasis::Condition => !changes.has_inserts,
            };
            match (deleted, inserted) {
                (1, 1) if is_keyed => RowFate::Updated,
                _ if is_other_row => RowFate::Deleted,
                _ => RowFate::DeletedOrUpdated,
            }
        };
        Ok(key_hashes(removed, &self.key.columns)
            .into_iter()
            .enumerate()
            .map(fate)
            .collect())
    }

    async fn adds_data_files(&self, commit: SnapshotId) -> Result<bool> {
        let adds = |manifest: &ManifestFile| {
            manifest.content != ManifestContent::Deletes
                && manifest.added_files_count != Some(0)
                && manifest
                    .added_snapshot_id
                    .is_none_or(|id| self.table.unwrapped(id.into()) == commit)
        };
        Ok(self.table.manifest_list(commit).await?.iter().any(adds))
    }

    /// `None` if that would read too much.
    async fn changes(
        &mut self,
        commit: SnapshotId,
        removed: &RecordBatch,
    ) -> Result<Option<CommitChanges>> {
        let filter = self.filter(removed);
        let scan = Scan {
            columns: [self.stored, &[crate::change_columns::type_field()]].concat(),
            pruning: Rc::new(filter.clone()),
            row_filter: filter,
            ..self.scan.clone()
        };
        let ends = [
            self.table.snapshot(commit)?.parent_snapshot_id,
            Some(commit),
        ];
        let planned = changes::plan(self.table, ends, scan, self.stored, Vec::new()).await?;
        let Some(bytes_left) = self.bytes_left.checked_sub(planned.reads.bytes) else {
            return Ok(None);
        };
        self.bytes_left = bytes_left;

        let mut changes = CommitChanges::default();
        changes.by_key.extend(
            key_hashes(removed, &self.key.columns)
                .into_iter()
                .map(|key| (key, KeyCounts::default())),
        );
        for (column, values) in self.values(removed).into_iter().enumerate() {
            changes.inserted_values.extend(
                values
                    .into_iter()
                    .flatten()
                    .map(|value| ((column, value), false)),
            );
        }
        let mut batches = (planned.start)(self.storage.clone());
        while let Some(batch) = batches.try_next().await? {
            self.count(&batch, &mut changes);
        }
        Ok(Some(changes))
    }

    fn count(&self, batch: &RecordBatch, changes: &mut CommitChanges) {
        let kinds = batch.column(self.stored.len()).as_string::<i32>();
        let values = self.values(batch);
        for (row, key) in key_hashes(batch, &self.key.columns).into_iter().enumerate() {
            let is_insert = kinds.value(row) == crate::change_columns::label(DifferenceSide::Come);
            if let Some(counts) = changes.by_key.get_mut(&key) {
                counts.inserted += usize::from(is_insert);
                counts.deleted += usize::from(!is_insert);
            }
            if is_insert {
                changes.has_inserts = true;
                for value in values
                    .iter()
                    .enumerate()
                    .filter_map(|(column, all)| Some((column, all[row]?)))
                {
                    changes
                        .inserted_values
                        .entry(value)
                        .and_modify(|is_inserted| *is_inserted = true);
                }
            }
        }
    }

    /// For each of the key's columns, a hash of each row's value unless that is null.
    fn values(&self, rows: &RecordBatch) -> Vec<Vec<Option<u128>>> {
        let of_column = |field: &NestedField| {
            let nulls = rows
                .column_by_name(&field.name)
                .and_then(|column| column.logical_nulls());
            let hashes = key_hashes(rows, std::slice::from_ref(field))
                .into_iter()
                .enumerate();
            hashes
                .map(|(row, hash)| {
                    nulls
                        .as_ref()
                        .is_none_or(|nulls| nulls.is_valid(row))
                        .then_some(hash)
                })
                .collect()
        };
        self.key.columns.iter().map(of_column).collect()
    }

    /// It passes at least every row that could be a version of one of the `removed`.
    fn filter(&self, removed: &RecordBatch) -> Predicate {
        let join = match self.key.basis {
            KeyBasis::Declared => Predicate::And,
            KeyBasis::Ids => Predicate::Or,
            KeyBasis::Condition => return Predicate::Unknown,
        };
        let of_column = |field: &NestedField| {
            let tests: HashSet<_> = (0..removed.num_rows())
                .map(|row| equality(field, removed, row))
                .collect::<Option<_>>()?;
            let parsed = tests
                .iter()
                .map(|sql| Some(parse_filter(sql, &self.scan.schema).ok()?.predicate));
            parsed.collect::<Option<_>>().map(Predicate::Or)
        };
        self.key
            .columns
            .iter()
            .map(of_column)
            .collect::<Option<_>>()
            .map_or(Predicate::Unknown, join)
    }
}
