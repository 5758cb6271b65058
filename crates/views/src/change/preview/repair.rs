//! Previews a repair, and a rollback to a whole snapshot.

use icesonde_core::units::{count, counted};
use icesonde_core::{Problem, SnapshotId, file_name};
use icesonde_maintenance::checks::flaws::{Miscount, RecordedFigure};
use icesonde_maintenance::damage::history::WholeSnapshot;
use icesonde_maintenance::damage::inspection::FileFault;
use icesonde_maintenance::damage::repair::{Fix, FixKind, ObstacleKind};
use icesonde_maintenance::damage::row_count::RowCount;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::Stat;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_table::table::Table;
use icesonde_transaction::actions::repair::{RepairPlan, RowsAfter};
use icesonde_transaction::actions::roll_back_to_whole::RollBackToWholePlan;

use super::builder::{Preview, code};
use crate::blocks::stat;
use crate::change::repair_offer::{commits_after, roll_back_draft};
use crate::findings::flaw_row::figure_name;
use crate::tree::partition_ranges_text;

const REPAIR_TITLE: &str = "Repair the table";

fn rows_text(rows: RowCount) -> String {
    match rows {
        RowCount::Exactly(rows) => count(rows),
        RowCount::AtMost(rows) => format!("at most {}", count(rows)),
        RowCount::Unknown => "unknown".to_owned(),
    }
}

fn rows_cell(rows: RowCount) -> Cell {
    match rows {
        RowCount::Exactly(rows) => Cell::Count(rows),
        bound => Cell::Text(rows_text(bound)),
    }
}

fn fault_text(fault: &FileFault) -> String {
    match fault {
        FileFault::Missing => "Missing".to_owned(),
        FileFault::Corrupt(detail) => format!("Corrupt: {detail}"),
    }
}

fn rows_after_stat(after: RowsAfter) -> Stat {
    let note = match (after.rows, after.uncounted_files) {
        (RowCount::Unknown, _) => "a file records no row count".to_owned(),
        (RowCount::AtMost(_), _) => "some deletes could not be applied".to_owned(),
        (RowCount::Exactly(_), 0) => "counted in the files".to_owned(),
        (RowCount::Exactly(_), files) => {
            format!("from the recorded counts of {}", counted(files, "file"))
        }
    };
    stat("Rows after", rows_text(after.rows), note)
}

/// Shows what a repair loses and changes or, if there can be none, what stands in its way.
pub(super) fn repair(plan: &RepairPlan, table: &Table) -> Preview {
    let circumstances = &*plan.circumstances;
    let mut preview = if !plan.obstacles.is_empty() {
        obstacles(plan)
    } else if plan.fixes.is_empty() && !plan.recounts_summary {
        Preview::new(REPAIR_TITLE).text(if circumstances.corrupt_files.is_empty() {
            "There is nothing to repair. No file was found to be missing, listed twice or \
             miscounted."
        } else {
            "There is no damage that a new snapshot can repair."
        })
    } else {
        changes(losses(plan, table), plan)
    };

    if !circumstances.corrupt_files.is_empty() {
        let files = circumstances.corrupt_files.iter();
        preview = preview
            .warn(
                "Queries that read a corrupt data file will still fail. The file is not dropped, \
                 because its rows may still be recoverable. Restore the file, or delete it from \
                 storage and repair the table again.",
            )
            .table(
                ["Corrupt data file", "Problem"],
                files.map(|file| [code(&file.path), Cell::text(&file.detail)]),
            );
    }
    preview = with_unchecked(preview, &circumstances.unchecked);
    match circumstances.whole {
        Some(whole) => with_rollback_offer(preview, table, whole),
        None => preview,
    }
}

fn obstacles(plan: &RepairPlan) -> Preview {
    let rows = plan.obstacles.iter().map(|obstacle| {
        let kind = match obstacle.kind {
            ObstacleKind::ManifestList => "Manifest list",
            ObstacleKind::DeleteManifest => "Delete manifest",
            ObstacleKind::DeleteFile => "Delete file",
        };
        [
            Cell::text(kind),
            code(file_name(&obstacle.path)),
            Cell::Text(fault_text(&obstacle.fault)),
        ]
    });
    let text = if plan.obstacles[0].kind == ObstacleKind::ManifestList {
        "No new snapshot can be written without the manifest list, so only a rollback is offered."
    } else {
        "Dropping these files would bring deleted rows back, so only a rollback is offered."
    };
    Preview::new(REPAIR_TITLE)
        .text(text)
        .table(["Kind", "File", "Problem"], rows)
}

/// Starts with the rows that go and stay, and the partitions that they go from.
fn losses(plan: &RepairPlan, table: &Table) -> Preview {
    let removed = &plan.removed;
    let has_duplicates = removed
        .partitions
        .iter()
        .any(|partition| partition.duplicate_entries > 0);
    let lost_note = match removed.lost() {
        RowCount::Exactly(0) => "",
        RowCount::Exactly(_) => "not counting deleted rows",
        RowCount::AtMost(_) if removed.shortened.is_empty() => "some may already be deleted",
        RowCount::AtMost(_) => "from recorded row counts",
        RowCount::Unknown => "no row count is recorded",
    };
    let mut stats = vec![stat("Rows lost", rows_text(removed.lost()), lost_note)];
    if has_duplicates {
        let rows = rows_text(removed.duplicated());
        stats.push(stat("Duplicate rows removed", rows, "the first copy stays"));
    }
    if removed.shown_again != RowCount::ZERO {
        let rows = rows_text(removed.shown_again);
        stats.push(stat(
            "Rows visible again",
            rows,
            "a repeated commit had hidden them",
        ));
    }
    stats.push(rows_after_stat(plan.circumstances.rows_after));

    let missing = removed
        .partitions
        .iter()
        .filter(|partition| partition.missing_files > 0);
    let missing = missing.map(|partition| {
        [
            code(&partition.label),
            Cell::Count(partition.missing_files),
            rows_cell(partition.lost_rows),
        ]
    });
    let duplicates = removed
        .partitions
        .iter()
        .filter(|partition| partition.duplicate_entries > 0);
    let duplicates = duplicates.map(|partition| {
        [
            code(&partition.label),
            Cell::Count(partition.duplicate_entries),
            rows_cell(partition.duplicate_rows),
        ]
    });
    let shortened = removed.shortened.iter().map(|file| {
        [
            code(&file.label),
            code(file_name(&file.path)),
            rows_cell(file.lost_rows),
        ]
    });
    let manifests = removed
        .manifests
        .iter()
        .map(|(file, rows)| manifest_cells(table, file, *rows));
    let mut preview = Preview::new(REPAIR_TITLE)
        .stats(stats)
        .table(["Partition", "Missing files", "Rows lost"], missing)
        .table(["Partition", "Replaced file", "Rows lost"], shortened)
        .table(
            ["Partitions", "Unreadable manifest", "Files", "Rows lost"],
            manifests,
        )
        .warn_if(
            !removed.manifests.is_empty(),
            "The data files of an unreadable manifest may still be in storage. The repair drops \
             those files from the table, and \"Remove orphan files\" can delete them later.",
        )
        .table(
            ["Partition", "Duplicate entries", "Rows removed"],
            duplicates,
        );
    if has_duplicates {
        preview = preview.aside(
            "The oldest entry of each data file is kept. A deleted row that a later duplicate \
             entry brought back is deleted again.",
        );
    }
    preview
}

fn manifest_cells(table: &Table, file: &ManifestFile, rows: RowCount) -> [Cell; 4] {
    let files = file.added_files_count.zip(file.existing_files_count);
    [
        code(partition_ranges_text(table, file)),
        code(file_name(&file.manifest_path)),
        Cell::or_missing(
            files.map(|(added, existing)| added.saturating_add(existing)),
            Cell::Count,
        ),
        rows_cell(rows),
    ]
}

/// Adds every change to the metadata.
fn changes(preview: Preview, plan: &RepairPlan) -> Preview {
    let circumstances = &*plan.circumstances;
    let totals = circumstances.wrong_totals.iter();
    let totals = totals.map(|total| {
        [
            Cell::text("snapshot summary"),
            Cell::Text(correction_text(total)),
        ]
    });
    let fixes = plan
        .fixes
        .iter()
        .map(|fix| [code(file_name(&fix.path)), Cell::Text(fix_text(fix))]);
    let is_replaced = |pair: &[Fix]| {
        let corrects = |fix: &Fix, figure| matches!(fix.kind, FixKind::Correct(miscount) if miscount.figure == figure);
        pair[0].path == pair[1].path
            && corrects(&pair[0], RecordedFigure::FileSize)
            && corrects(&pair[1], RecordedFigure::Rows)
    };

    preview
        .warn_if(
            plan.fixes.windows(2).any(is_replaced),
            "A file whose size and row count both differ from the recorded values may have been \
             replaced. The table accepts the file as it is now, and any position deletes apply to \
             the file's current rows.",
        )
        .warn_if(
            circumstances.states_more_files,
            "The snapshot summary counts more files than the manifests list. If a manifest was \
             left out of the manifest list, engines already miss its files, and correcting the \
             summary does not bring those files back.",
        )
        .table(["File", "Change"], fixes.chain(totals))
        .aside(
            "No file is deleted, and the earlier snapshots stay as they are. Just before the \
             commit, Icesonde checks again whether each file exists.",
        )
}

fn fix_text(fix: &Fix) -> String {
    match &fix.kind {
        FixKind::DropManifest(FileFault::Missing) => {
            "Dropped, as the manifest is missing".to_owned()
        }
        FixKind::DropManifest(FileFault::Corrupt(detail)) => {
            format!("Dropped, as the manifest is corrupt: {detail}")
        }
        FixKind::DropMissingFile => "Dropped, as the file is missing".to_owned(),
        FixKind::DropDuplicate => "A duplicate entry is dropped".to_owned(),
        FixKind::DropUnusedDeletes => {
            "Dropped, as its deletes apply to no remaining data file".to_owned()
        }
        FixKind::Correct(miscount) => correction_text(miscount),
        FixKind::DropMetrics => {
            "The file's column statistics are dropped, as they are wrong".to_owned()
        }
    }
}

fn correction_text(miscount: &Miscount) -> String {
    format!(
        "{}: {} becomes {}",
        figure_name(miscount.figure),
        count(miscount.recorded),
        count(miscount.found)
    )
}

fn with_unchecked(preview: Preview, unchecked: &[Problem]) -> Preview {
    if unchecked.is_empty() {
        return preview;
    }
    let rows = unchecked.iter().map(|problem| {
        [
            code(file_name(problem.file.as_deref().unwrap_or_default())),
            Cell::Text(format!("{}: {}", problem.cause.title(), problem.detail)),
        ]
    });
    preview
        .warn(format!(
            "{} could not be checked. An unchecked file is not treated as missing, and stays in \
             the table.",
            counted(unchecked.len() as u64, "file")
        ))
        .table(["Unchecked file", "Reason"], rows)
}

fn with_rollback_offer(preview: Preview, table: &Table, whole: WholeSnapshot) -> Preview {
    let id = match whole {
        WholeSnapshot::Found(id) => id,
        WholeSnapshot::None => return preview.text("No earlier snapshot of main is intact."),
        WholeSnapshot::Unknown => {
            return preview.text(
                "The table's history could not be read, so it is not known whether an earlier \
                 snapshot is intact.",
            );
        }
    };
    let link = Cell::Link(
        "Roll back to this snapshot…".to_owned(),
        CellLink::Action(roll_back_draft(id)),
    );
    let time = table
        .metadata
        .snapshot(id)
        .map(|snapshot| snapshot.timestamp_ms);
    let row = [
        code(id),
        Cell::or_missing(time, Cell::Time),
        Cell::Count(commits_after(table, id)),
        link,
    ];
    preview.table(
        [
            "Newest intact snapshot",
            "Committed (UTC)",
            "Commits since",
            "Rollback",
        ],
        [row],
    )
}

/// Shows the commits, partitions and rows that a rollback loses.
pub(super) fn roll_back(plan: &RollBackToWholePlan, table: &Table) -> Preview {
    let to: SnapshotId = plan.branch_move.to;
    let undone = &plan.branch_move.lost;
    let preview = Preview::new("Roll back to an intact snapshot");
    if undone.is_empty() {
        let text = format!("The current snapshot, {to}, is intact. There is nothing to roll back.");
        return with_unchecked(preview.text(text), &plan.unchecked);
    }

    let loss = &*plan.loss;
    let commits = counted(undone.len() as u64, "commit");
    let lost_note = if loss.has_list {
        "written after that snapshot"
    } else {
        "from snapshot summaries"
    };
    let partitions = loss.partitions.iter().map(|partition| {
        [
            code(&partition.label),
            Cell::Count(partition.files),
            rows_cell(partition.rows),
        ]
    });
    let manifests = loss.unread_manifests.iter();
    let manifests = manifests.map(|file| manifest_cells(table, file, RowCount::listed(file)));
    let preview = preview
        .stats(vec![
            stat(
                "Commits undone",
                count(undone.len() as u64),
                "including undamaged commits",
            ),
            stat("Rows lost", rows_text(loss.rows), lost_note),
            rows_after_stat(*plan.rows_after),
        ])
        .warn_if(
            loss.undone_deletions > 0,
            format!(
                "The rollback undoes {} that deleted or changed rows. Those rows come back as they \
                 were.",
                counted(loss.undone_deletions, "commit")
            ),
        )
        .text("main moves to this snapshot:")
        .snapshots(&table.metadata, [&to])
        .table(
            ["Partition", "Data files removed", "Rows removed"],
            partitions,
        )
        .table(
            ["Partitions", "Unreadable manifest", "Files", "Rows removed"],
            manifests,
        );
    let preview = if !loss.has_list {
        preview.aside(
            "The current manifest list cannot be read, so the affected partitions are not known.",
        )
    } else if loss.undoes_rewrite {
        preview.aside(
            "Files written by a compaction are removed too, but their rows return in the older \
             files.",
        )
    } else {
        preview
    };
    with_unchecked(preview, &plan.unchecked)
        .text(format!("The rollback undoes {commits}:"))
        .snapshots(&table.metadata, undone)
        .aside("No file is deleted, and the undone snapshots stay until they expire.")
}
