//! Plans the net row changes between two snapshots. Only files that differ, or whose deletes differ, are read.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::{StreamExt, TryStreamExt};
use icesonde_core::relation::ReadTotals;
use icesonde_core::{Result, SnapshotId, Storage};
use icesonde_reader::arrays::{arrow_schema, batch_of, check_readable};
use icesonde_reader::row_difference::{DifferenceSide, net};
use icesonde_reader::{FileTask, OtherDeletes, Scan};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::schema::NestedField;
use icesonde_table::difference::{ManifestListPair, identity, matched};
use icesonde_table::live_files::EntryId;
use icesonde_table::table::Table;

use crate::change_columns::{label, type_field};
use crate::delete_file_cache::DeleteFileCache;
use crate::planned_scan::{BatchStream, PlannedScan, lost};
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;
use crate::updates;

/// The rows that are live in `own` and not in `other`.
struct ExclusiveRows {
    own: Rc<SnapshotFiles>,
    other: Rc<SnapshotFiles>,
    /// Each with its place in `other`, if it is there too.
    files: Vec<(EntryId, Option<EntryId>)>,
}

impl ExclusiveRows {
    fn rows(self: &Rc<Self>, scan: &Rc<Scan>, storage: Arc<dyn Storage>) -> BatchStream {
        let (this, mut own, mut others) = (
            self.clone(),
            DeleteFileCache::default(),
            DeleteFileCache::default(),
        );
        let tasks = (0..self.files.len()).map(move |index| {
            let (place, there) = this.files[index];
            let other = there
                .map(|there| this.other.task_with_deletes(there, &mut others))
                .transpose()?;
            let deleted_by = other.map(|task| OtherDeletes {
                files: task.deletes,
                sequence_number: task.sequence_number,
            });
            Ok(FileTask {
                deleted_by,
                ..this.own.task_with_deletes(place, &mut own)?
            })
        });
        scan.clone().run(storage, tasks)
    }

    fn max_reads(&self) -> Result<ReadTotals> {
        let (mut own, mut others) = (HashSet::new(), HashSet::new());
        for (place, there) in &self.files {
            own.extend(
                self.own
                    .deletes_for_data_file(*place)?
                    .into_iter()
                    .chain([*place]),
            );
            others.extend(
                there
                    .map(|there| self.other.deletes_for_data_file(there))
                    .transpose()?
                    .into_iter()
                    .flatten(),
            );
        }
        Ok([self.own.reads(own), self.other.reads(others)]
            .into_iter()
            .sum())
    }
}

/// `scan` selects from `stored` and this relation's own columns. With a `key`, updates are paired.
pub(crate) async fn plan(
    table: &Arc<Table>,
    ids: [Option<SnapshotId>; 2],
    scan: Scan,
    stored: &[NestedField],
    key: Vec<NestedField>,
) -> Result<PlannedScan> {
    let (lists, pruner) = (
        ManifestListPair::read(table, ids).await?,
        pruner_for(table, &scan),
    );
    let share_deletes = lists.share_deletes();
    let wanted = |file: &ManifestFile| {
        !share_deletes || file.content == ManifestContent::Deletes || !lists.is_shared(file)
    };
    let read = |id| SnapshotFiles::read(table, id, &pruner, wanted);
    let (before, after) = futures::try_join!(read(ids[0]), read(ids[1]))?;
    let files = matched((&before.live, &before.data), (&after.live, &after.data));
    let [mut gone, mut come] = [files.removed, files.added]
        .map(|places| Vec::from_iter(places.into_iter().map(|place| (place, None))));
    for (old, new) in files.kept {
        let [earlier, later] = [(&before, old), (&after, new)].map(|(files, place)| {
            Result::Ok(HashSet::<_>::from_iter(
                files
                    .deletes_for_data_file(place)?
                    .into_iter()
                    .map(|one| identity(&files.live, one)),
            ))
        });
        let (earlier, later) = (earlier?, later?);
        gone.extend((!later.is_subset(&earlier)).then_some((old, Some(new))));
        come.extend((!earlier.is_subset(&later)).then_some((new, Some(old))));
    }
    let (before, after) = (Rc::new(before), Rc::new(after));
    let gone = Rc::new(ExclusiveRows {
        own: before.clone(),
        other: after.clone(),
        files: gone,
    });
    let come = Rc::new(ExclusiveRows {
        own: after,
        other: before,
        files: come,
    });
    let reads = [gone.max_reads()?, come.max_reads()?].into_iter().sum();

    // Rows can cancel only by all their columns, and only if there are some on each side.
    let (may_cancel, wanted) = (
        !gone.files.is_empty() && !come.files.is_empty(),
        scan.columns.clone(),
    );
    let is_read = |field: &&NestedField| may_cancel || !key.is_empty() || wanted.contains(field);
    let scan = Rc::new(Scan {
        columns: stored.iter().filter(is_read).cloned().collect(),
        limit: None,
        ..scan
    });
    scan.columns.iter().try_for_each(check_readable)?;
    let start = move |storage: Arc<dyn Storage>| {
        let (again, gone, wanted) = (
            (scan.clone(), storage.clone()),
            gone.clone(),
            wanted.clone(),
        );
        let (deleted, inserted) = (
            move || gone.rows(&again.0, again.1.clone()),
            come.rows(&scan, storage),
        );
        let rows = if may_cancel {
            net(deleted, inserted)
        } else {
            deleted()
                .map_ok(|rows| (DifferenceSide::Gone, rows))
                .chain(inserted.map_ok(|rows| (DifferenceSide::Come, rows)))
                .boxed_local()
        };
        let (rows, own) = if key.is_empty() {
            (
                rows.map_ok(|(side, batch)| labelled(&batch, side))
                    .boxed_local(),
                vec![type_field()],
            )
        } else {
            (
                updates::pair_updates(rows, scan.columns.clone(), key.clone()),
                vec![type_field(), crate::change_columns::changed_field()],
            )
        };
        let fields = [scan.columns.clone(), own].concat();
        rows.map(move |columns| select(&columns?, &fields, &wanted))
            .boxed_local()
    };
    Ok(PlannedScan {
        start: Box::new(start),
        reads,
        rows: None,
        is_exact: false,
        notes: Vec::new(),
    })
}

fn labelled(batch: &RecordBatch, side: DifferenceSide) -> Vec<ArrayRef> {
    let kinds = StringArray::from_iter_values(std::iter::repeat_n(label(side), batch.num_rows()));
    batch
        .columns()
        .iter()
        .cloned()
        .chain([Arc::new(kinds) as ArrayRef])
        .collect()
}

fn select(
    columns: &[ArrayRef],
    fields: &[NestedField],
    wanted: &[NestedField],
) -> Result<RecordBatch> {
    let column = |field| {
        Ok(columns[fields
            .iter()
            .position(|one| one == field)
            .ok_or_else(lost)?]
        .clone())
    };
    let rows = columns.last().map_or(0, |last| last.len());
    batch_of(
        arrow_schema(wanted),
        wanted.iter().map(column).collect::<Result<_>>()?,
        rows,
    )
}
