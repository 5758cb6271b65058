//! Writes the sections of the Retention view on dropping the partitions before a date.

use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_sum};
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_maintenance::drop_partitions;
use icesonde_maintenance::drop_partitions::OldPartitions;
use icesonde_maintenance::expire_snapshots::{Keepers, RefStorage};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput, RowNoun};
use icesonde_spec::retention::{RetentionPolicy, SnapshotRetention};
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;

use crate::blocks::{control, stat};
use crate::cells::{TableCells, file_partition_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::notes::{keepers_text, notes_on_dropping};
use crate::statements::cleanup;

/// Writes what the drop would remove, and when an expiry by `policy` would free its storage.
pub(super) fn write(
    analysis: &Analysis,
    policy: &RetentionPolicy,
    report: &mut TopicReport,
) -> Result<()> {
    report.section(
        "Drop old partitions",
        "simulates the drop, followed by the snapshot expiry configured above",
    );
    if !analysis.is_current() {
        report.text("Select the current snapshot to simulate dropping partitions.");
        return Ok(());
    }
    analysis.require_fully_read()?;

    let dated_ids = drop_partitions::dated_columns(analysis);
    let Some(&default_id) = dated_ids.first() else {
        report.text("The table has no data that is partitioned by a date or a time.");
        return Ok(());
    };
    let field_id = analysis
        .options()
        .text("date-column")
        .and_then(|id| id.parse().ok())
        .filter(|id| dated_ids.contains(id))
        .unwrap_or(default_id);
    let choices = dated_ids
        .iter()
        .map(|id| (id.to_string(), analysis.table.columns.names(&[*id])));
    let choice = ControlInput::Choice(choices.collect());
    report.add(Block::Controls(vec![
        control("date-column", "Date column", default_id.to_string(), choice),
        control("before", "Older than (UTC)", "", ControlInput::Date),
    ]));

    let Some(before) = analysis.options().instant("before")? else {
        let range = match drop_partitions::first_and_last_start(analysis, field_id) {
            Some(days) => format!(
                " Partition start dates range from {} to {}.",
                days.start(),
                days.end()
            ),
            None => String::new(),
        };
        report.text(format!(
            "Choose a date to see which partitions are entirely older than that date.{range}"
        ));
        return Ok(());
    };
    let old_partitions = OldPartitions::find(analysis, field_id, before);
    for note in notes_on_dropping(&old_partitions) {
        report.add(note);
    }
    if old_partitions.files.is_empty() {
        report.text("No partition is entirely older than that date.");
        return Ok(());
    }

    write_outcome(analysis, policy, &old_partitions, report);
    report
        .section("Drop these partitions", "")
        .statements(cleanup::delete_before(analysis, &old_partitions));
    Ok(())
}

/// A data file that the drop takes out of the table.
struct DroppedFileRow {
    file: LiveDataFile,
    /// The index of the newest snapshot that holds it after the expiry, or `None` if it is freed.
    holder: Option<u32>,
    /// The branches and tags that keep it then.
    keepers: Keepers,
}

/// When the storage of a dropped file is freed.
#[derive(PartialEq)]
enum WhenFreed {
    AtOnce,
    AsMainExpires,
    HeldByRef,
}

impl DroppedFileRow {
    fn when_freed(&self) -> WhenFreed {
        if self.keepers.is_empty() {
            WhenFreed::AtOnce
        } else if self.keepers.has_other_ref() {
            WhenFreed::HeldByRef
        } else {
            WhenFreed::AsMainExpires
        }
    }
}

/// Finds what holds each file after the expiry. It returns `None` until all history has been read.
fn dropped_file_rows(
    analysis: &Analysis,
    files: &[LiveDataFile],
    retentions: &[SnapshotRetention],
) -> Option<(RefStorage, Vec<DroppedFileRow>)> {
    let reachable = analysis.collected.complete_history()?;
    let storage = RefStorage::new(&analysis.table.metadata, reachable, retentions);
    let holders = reachable
        .newest_referencing_snapshots(retentions.iter().map(SnapshotRetention::is_retained));
    let rows = files.iter().map(|file| {
        let path = analysis.live.path(file.entry_id);
        let object = reachable.objects.get_index_of(path);
        DroppedFileRow {
            file: *file,
            holder: object.and_then(|object| holders[object]),
            keepers: object
                .map(|object| storage.keepers[object])
                .unwrap_or_default(),
        }
    });
    let rows = rows.collect();
    Some((storage, rows))
}

fn write_outcome(
    analysis: &Analysis,
    policy: &RetentionPolicy,
    old_partitions: &OldPartitions,
    report: &mut TopicReport,
) {
    // The drop is itself one more commit on `main`.
    let retentions = policy.apply(&analysis.table.metadata, 1).snapshots;
    let files = &old_partitions.files;
    let rows = dropped_file_rows(analysis, files, &retentions);

    let freed_stat = |label: &str, when: WhenFreed| {
        let Some((_, rows)) = &rows else {
            return stat(label, "–", "read all snapshots first");
        };
        let amount: Amount = rows
            .iter()
            .filter(|row| row.when_freed() == when)
            .map(|row| row.file.size)
            .collect();
        stat(label, bytes(amount.bytes), counted(amount.files, "file"))
    };
    let dropped_rows = saturating_sum(files.iter().map(|file| file.rows));
    let dropped_bytes = saturating_sum(files.iter().map(|file| file.size));
    report.stats(vec![
        stat(
            "Partitions dropped",
            count(old_partitions.partitions.len() as u64),
            format!("{} before deletes", counted(dropped_rows, "row")),
        ),
        stat(
            "Data dropped",
            bytes(dropped_bytes),
            counted(files.len() as u64, "file"),
        ),
        freed_stat("Freed immediately", WhenFreed::AtOnce),
        freed_stat("Freed by later expiry", WhenFreed::AsMainExpires),
        freed_stat("Kept by a tag or branch", WhenFreed::HeldByRef),
    ]);

    if let Some((storage, rows)) = rows {
        let context = DroppedFilesContext {
            table: analysis.table.clone(),
            live: analysis.live.clone(),
            storage,
        };
        report.grid(RowNoun::File, dropped_files_grid(context, rows));
    }
}

/// What the rows of the grid of dropped files share.
struct DroppedFilesContext {
    table: Arc<Table>,
    live: Arc<LiveFiles>,
    storage: RefStorage,
}

fn dropped_files_grid(
    context: DroppedFilesContext,
    rows: Vec<DroppedFileRow>,
) -> Box<dyn SheetRows> {
    Sheet::new(context, rows)
        .text("File", |context, row| {
            Cell::file(context.live.path(row.file.entry_id))
        })
        .text("Partition", |context, row| {
            file_partition_cell(&context.live, row.file.entry_id)
        })
        .number("Size", |_, row| Cell::Bytes(row.file.size))
        .text("Still in snapshot", |context, row| {
            let snapshots = context.table.metadata.snapshots();
            let id = row
                .holder
                .map(|index| snapshots[index as usize].snapshot_id);
            context.table.snapshot_cell(id)
        })
        .text("Kept by", |context, row| {
            if row.keepers.is_empty() {
                Cell::text("nothing (the file is freed)")
            } else {
                Cell::Text(keepers_text(&context.table, &context.storage, row.keepers))
            }
        })
        .boxed()
}
