//! Plans the net row changes between two snapshots.
//!
//! Only files that differ, or whose deletes differ, are read.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt};
use icesonde_core::relation::ReadTotals;
use icesonde_core::{Result, SnapshotId, Storage};
use icesonde_reader::arrays::{arrow_schema, check_readable, record_batch};
use icesonde_reader::row_difference::{ChangedBatch, DifferenceSide, net_changes};
use icesonde_reader::{FileScanTask, OtherSnapshotDeletes, Scan};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::schema::NestedField;
use icesonde_table::difference::{KeptFile, ManifestListPair, SnapshotEntries, match_files};
use icesonde_table::live_files::EntryId;
use icesonde_table::table::Table;

use crate::change_columns::{change_type, change_type_field, changed_columns_field};
use crate::delete_counterparts::DeleteCounterparts;
use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::{BatchStream, PlannedScan, rows_lost_problem};
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;
use crate::updates;

/// The rows that are live in one snapshot, by their file and position, and not in another.
struct ExclusiveRows {
    snapshot: Rc<SnapshotFiles>,
    other_snapshot: Rc<SnapshotFiles>,
    files: Vec<ChangedFile>,
}

/// A data file that may hold [`ExclusiveRows`].
#[derive(Clone, Copy)]
struct ChangedFile {
    entry_id: EntryId,
    /// The file's entry in the other snapshot. If it has one, only the rows that are deleted there
    /// count.
    other_entry_id: Option<EntryId>,
}

/// All that a pass over the changes needs.
struct ChangeScan {
    deleted: Rc<ExclusiveRows>,
    inserted: Rc<ExclusiveRows>,
    /// Whether a deleted row may be inserted again, as by a compaction, so that the two cancel.
    may_cancel: bool,
    /// The scan of the stored columns that are needed.
    scan: Rc<Scan>,
    /// The columns by which updates are paired. With none, they are not.
    key: Vec<NestedField>,
    /// The columns of the result.
    output: Vec<NestedField>,
}

/// Plans a read of the changes from one snapshot to another. `None` is the empty table.
///
/// `scan` selects from `stored`, the table's columns, and from those that describe a change. With a
/// `key`, updates are paired.
pub(crate) async fn plan(
    table: &Arc<Table>,
    [from, to]: [Option<SnapshotId>; 2],
    scan: Scan,
    stored: &[NestedField],
    key: Vec<NestedField>,
) -> Result<PlannedScan> {
    let lists = ManifestListPair::read(table, [from, to]).await?;
    let pruner = pruner_for(table, &scan.pruning_filter);
    // While the deletes are the same, a data manifest of both snapshots holds no change.
    let share_deletes = lists.have_same_delete_manifests();
    let is_wanted = |file: &ManifestFile| {
        !share_deletes || file.content == ManifestContent::Deletes || !lists.is_shared(file)
    };
    let read = |snapshot| SnapshotFiles::read(table, snapshot, &pruner, is_wanted);
    let (before, after) = futures::try_join!(read(from), read(to))?;

    let mut deleted = ExclusiveRows {
        snapshot: Rc::new(before),
        other_snapshot: Rc::new(after),
        files: Vec::new(),
    };
    let mut inserted = ExclusiveRows {
        snapshot: deleted.other_snapshot.clone(),
        other_snapshot: deleted.snapshot.clone(),
        files: Vec::new(),
    };
    find_changed_files(&mut deleted, &mut inserted)?;
    let reads = [deleted.max_reads()?, inserted.max_reads()?]
        .into_iter()
        .sum();

    // Rows can cancel only by all their columns, and only if there are some on each side.
    let may_cancel = !deleted.files.is_empty() && !inserted.files.is_empty();
    let output = scan.columns.clone();
    let is_read = |field: &&NestedField| may_cancel || !key.is_empty() || output.contains(field);
    let scan = Rc::new(Scan {
        columns: stored.iter().filter(is_read).cloned().collect(),
        limit: None,
        ..scan
    });
    scan.columns.iter().try_for_each(check_readable)?;

    let change_scan = ChangeScan {
        deleted: Rc::new(deleted),
        inserted: Rc::new(inserted),
        may_cancel,
        scan,
        key,
        output,
    };
    Ok(PlannedScan {
        start: Box::new(move |storage| change_scan.start(storage)),
        sharing: None,
        reads,
        rows: None,
        is_exact: false,
        notes: Vec::new(),
    })
}

/// Gives each side the files that only its snapshot has, and those to which the other snapshot
/// applies a further delete file.
fn find_changed_files(deleted: &mut ExclusiveRows, inserted: &mut ExclusiveRows) -> Result<()> {
    let before = &*deleted.snapshot;
    let after = &*inserted.snapshot;
    let files = match_files(
        SnapshotEntries {
            live: &before.live,
            entry_ids: &before.data_files,
        },
        SnapshotEntries {
            live: &after.live,
            entry_ids: &after.data_files,
        },
    );

    let whole_file = |entry_id| ChangedFile {
        entry_id,
        other_entry_id: None,
    };
    deleted.files = files.removed.into_iter().map(whole_file).collect();
    inserted.files = files.added.into_iter().map(whole_file).collect();

    let mut old_in_new = DeleteCounterparts::new(before, after);
    let mut new_in_old = DeleteCounterparts::new(after, before);
    for KeptFile {
        before: old_entry,
        after: new_entry,
    } in files.kept
    {
        let old_deletes = before.deletes_for_data_file(old_entry)?;
        let new_deletes = after.deletes_for_data_file(new_entry)?;
        if !new_in_old.are_all_among(&new_deletes, &old_deletes) {
            deleted.files.push(ChangedFile {
                entry_id: old_entry,
                other_entry_id: Some(new_entry),
            });
        }
        if !old_in_new.are_all_among(&old_deletes, &new_deletes) {
            inserted.files.push(ChangedFile {
                entry_id: new_entry,
                other_entry_id: Some(old_entry),
            });
        }
    }
    Ok(())
}

impl ExclusiveRows {
    fn read(self: &Rc<Self>, scan: &Rc<Scan>, storage: Arc<dyn Storage>) -> BatchStream {
        let rows = self.clone();
        let mut cache = DeleteFileCache::default();
        let mut other_cache = DeleteFileCache::default();
        let tasks = (0..self.files.len()).map(move |index| {
            let file = rows.files[index];
            let mut deleted_by = None;
            if let Some(other_entry_id) = file.other_entry_id {
                let other = rows
                    .other_snapshot
                    .task_with_deletes(other_entry_id, &mut other_cache)?;
                deleted_by = Some(OtherSnapshotDeletes {
                    delete_files: other.delete_files,
                    data_sequence_number: other.data_sequence_number,
                });
            }
            Ok(FileScanTask {
                deleted_by,
                ..rows.snapshot.task_with_deletes(file.entry_id, &mut cache)?
            })
        });
        scan.clone().run(storage, tasks)
    }

    /// Sums the data files, and their delete files in both snapshots.
    fn max_reads(&self) -> Result<ReadTotals> {
        let data_files = self.files.iter().map(|file| &file.entry_id);
        let mut entry_ids = self.snapshot.deletes_for_data_files(data_files.clone())?;
        entry_ids.extend(data_files);
        let in_other = self.files.iter().flat_map(|file| &file.other_entry_id);
        let other_entry_ids = self.other_snapshot.deletes_for_data_files(in_other)?;
        let totals = [
            self.snapshot.read_totals(entry_ids),
            self.other_snapshot.read_totals(other_entry_ids),
        ];
        Ok(totals.into_iter().sum())
    }
}

impl ChangeScan {
    fn start(&self, storage: Arc<dyn Storage>) -> BatchStream {
        let rows = self.net_rows(storage);

        let mut fields = self.scan.columns.clone();
        fields.push(change_type_field());
        let columns = if self.key.is_empty() {
            rows.map_ok(|ChangedBatch { side, batch }| with_change_type(&batch, side))
                .boxed_local()
        } else {
            fields.push(changed_columns_field());
            updates::pair_updates(rows, self.scan.columns.clone(), self.key.clone())
        };

        let output = self.output.clone();
        columns
            .map(move |columns| project(&columns?, &fields, &output))
            .boxed_local()
    }

    /// Reads the deleted and the inserted rows, less those that cancel each other.
    fn net_rows(&self, storage: Arc<dyn Storage>) -> LocalBoxStream<'static, Result<ChangedBatch>> {
        let inserted = self.inserted.read(&self.scan, storage.clone());
        let deleted = self.deleted.clone();
        let scan = self.scan.clone();
        let read_deleted = move || deleted.read(&scan, storage.clone());

        if self.may_cancel {
            net_changes(read_deleted, inserted)
        } else {
            read_deleted()
                .map_ok(|batch| ChangedBatch {
                    side: DifferenceSide::Deleted,
                    batch,
                })
                .chain(inserted.map_ok(|batch| ChangedBatch {
                    side: DifferenceSide::Inserted,
                    batch,
                }))
                .boxed_local()
        }
    }
}

/// Returns the batch's columns, and then `_change_type`.
fn with_change_type(batch: &RecordBatch, side: DifferenceSide) -> Vec<ArrayRef> {
    let change_types = std::iter::repeat_n(change_type(side), batch.num_rows());
    let change_types: ArrayRef = Arc::new(StringArray::from_iter_values(change_types));
    [batch.columns(), &[change_types]].concat()
}

/// Makes a batch of the `output` fields from `columns`, which has one for each of `fields`.
fn project(
    columns: &[ArrayRef],
    fields: &[NestedField],
    output: &[NestedField],
) -> Result<RecordBatch> {
    let column_of = |wanted: &NestedField| {
        let index = fields
            .iter()
            .position(|field| field == wanted)
            .ok_or_else(rows_lost_problem)?;
        Ok(columns[index].clone())
    };
    let projected = output.iter().map(column_of).collect::<Result<_>>()?;
    let rows = columns.last().map_or(0, |column| column.len());
    record_batch(arrow_schema(output), projected, rows)
}
