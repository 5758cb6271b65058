//! Previews rewrites and clean-ups.

use icesonde_core::amount::Amount;
use icesonde_core::file_name;
use icesonde_core::units::{bytes, count, counted, time};
use icesonde_maintenance::rewrite_data_files::RewriteStrategy;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_spec::metadata::TableMetadata;
use icesonde_transaction::actions::dangling_deletes::DanglingDeletesPlan;
use icesonde_transaction::actions::drop_partitions::DropPartitionsPlan;
use icesonde_transaction::actions::expire_snapshots::ExpireSnapshotsPlan;
use icesonde_transaction::actions::remove_orphans::RemoveOrphansPlan;
use icesonde_transaction::actions::rewrite_data_files::RewriteDataFilesPlan;
use icesonde_transaction::actions::rewrite_manifests::RewriteManifestsPlan;

use super::builder::{Preview, code};
use super::task_report::{FiguresColumn, figures_table};
use crate::ages::long_age;
use crate::blocks::stat;
use crate::cells::{listed_file_cells, manifest_content_cell};
use crate::notes::{cut_text, expired_refs_text, note_on_checkpoint, notes_on_dropping};

fn strategy_title(strategy: &RewriteStrategy) -> &'static str {
    match strategy {
        RewriteStrategy::Minor => "Minor compaction",
        RewriteStrategy::Major => "Major compaction",
        RewriteStrategy::Full => "Full compaction",
        RewriteStrategy::BinPack => "Bin-pack compaction",
        RewriteStrategy::Sort(fields) if fields.is_empty() => "Sort by the table's sort order",
        RewriteStrategy::Sort(_) => "Sort",
        RewriteStrategy::ZOrder(_) => "Z-order",
    }
}

/// Shows what a rewrite of data files reads, and predicts the table's files after it.
pub(super) fn rewrite_data_files(plan: &RewriteDataFilesPlan) -> Preview {
    let mut preview = Preview::new(strategy_title(&plan.strategy));
    let target = bytes(plan.target_size);
    let Some(files) = &plan.rewritten else {
        return preview.text(format!(
            "With a target file size of {target}, this strategy finds nothing to compact in these \
             partitions."
        ));
    };

    let figures = figures_table(&[
        FiguresColumn::exact("Now", files.before),
        FiguresColumn::predicted(files.predicted),
    ]);
    preview = preview
        .stats(vec![
            stat(
                "Partitions",
                count(files.partitions.len() as u64),
                "one at a time, in one commit",
            ),
            stat(
                "Data to read",
                bytes(files.read.bytes),
                counted(files.read.files, "file"),
            ),
            stat("Target file size", target, "for each new file"),
        ])
        .with([figures])
        .aside(
            "The prediction assumes that each row keeps its size, and counts rows removed by \
             equality deletes as if they stayed. The new files are read back before the commit. \
             Other writers can append meanwhile, but a new position delete on these files stops \
             the commit.",
        );
    if files.predicted.data.files > files.before.data.files {
        preview = preview.with([Block::Warning(
            "This compaction is likely to leave more data files than there are now. Files of older \
             partition specs are split among the current spec's partitions, and large files are \
             divided."
                .to_owned(),
        )]);
    }
    if files.converts_equality_deletes {
        preview = preview.aside(
            "Equality deletes become position deletes. The commit is recorded as an overwrite, so \
             that a concurrent compaction fails instead of missing the new deletes.",
        );
    }
    if files.takes_kept_spec {
        preview = preview.aside(
            "A job deletes this table's rows by key, so the rows of older partition specs stay in \
             their partitions, where the job's deletes still apply to them. Once that job has \
             stopped, choose to move those rows under \"Rows in older partition specs\".",
        );
    }

    let titles = [
        "Partition",
        "Files rewritten",
        "≈ New files",
        "Files with deletes merged",
        "Size",
    ];
    let rows = files.partitions.iter().map(|partition| {
        [
            code(&partition.label),
            Cell::Count(partition.rewritten),
            Cell::Count(partition.new_files),
            Cell::Count(partition.kept_with_new_deletes),
            Cell::Bytes(partition.bytes),
        ]
    });
    preview.table(titles, rows)
}

/// Shows how many manifests each spec has, now and after they are merged.
pub(super) fn rewrite_manifests(plan: &RewriteManifestsPlan) -> Preview {
    let preview = Preview::new("Rewrite manifests");
    if plan.merged.is_empty() {
        return preview.text("The manifests cannot be merged any further.");
    }

    let titles = [
        "Spec id",
        "Content",
        "Files listed",
        "Manifests now",
        "Manifests after",
    ];
    let rows = plan.merged.iter().map(|merged| {
        [
            code(merged.spec_id),
            manifest_content_cell(merged.content),
            Cell::Count(merged.entries),
            Cell::Count(merged.before),
            Cell::Count(merged.after),
        ]
    });
    let to_read = format!("{} to read", bytes(plan.read_bytes));
    let new_size = format!("of up to {} each", bytes(plan.target_size));
    preview
        .stats(vec![
            stat("Manifests now", count(plan.before), to_read),
            stat("Manifests after", count(plan.predicted), new_size),
        ])
        .text(
            "The new manifests list the same entries, sorted by partition. No data file is read or \
             written.",
        )
        .table(titles, rows)
}

/// Lists the delete files that apply to no live data file.
pub(super) fn dangling_deletes(plan: &DanglingDeletesPlan) -> Preview {
    let preview = Preview::new("Drop dangling deletes");
    if plan.files.is_empty() {
        return preview.text(
            "The table has no dangling delete files (those left over because the data files are \
             gone, or are newer than the deletes).",
        );
    }

    let amount = plan.dangling.amount;
    let of_all = format!("of {}", counted(plan.delete_files, "delete file"));
    let rows = plan.files.iter().map(|file| {
        [
            code(file_name(&file.path)),
            Cell::or_missing(file.rows, Cell::Count),
            Cell::Bytes(file.size),
        ]
    });
    preview
        .stats(vec![
            stat("Dangling delete files", count(amount.files), of_all),
            stat("Size", bytes(amount.bytes), ""),
        ])
        .text(
            "These delete files apply to no live data file, so no row changes. The files stay in \
             storage until their snapshots expire.",
        )
        .table(["Delete file", "Delete records", "Size"], rows)
}

/// Lists the partitions that lie before a date, and warns if they are all that the table has.
pub(super) fn drop_partitions(plan: &DropPartitionsPlan) -> Preview {
    let mut preview = Preview::new(format!(
        "Drop the partitions of {} before {}",
        plan.column_name,
        cut_text(plan.cutoff)
    ));
    let notes = notes_on_dropping(&plan.old_partitions);
    if plan.partitions.is_empty() {
        return preview
            .text("No partition is entirely older than that date.")
            .with(notes);
    }
    if !*plan.keeps_data {
        preview = preview.leading_warning(
            "Every partition is older than that date, so this change empties the table.",
        );
    }

    let size_stat = |label: &str, amount: Amount| {
        stat(label, bytes(amount.bytes), counted(amount.files, "file"))
    };
    let dropped_rows = format!("{} before deletes", counted(plan.rows, "row"));
    let rows = plan.partitions.iter().map(|partition| {
        [
            code(&partition.label),
            Cell::Count(partition.data.files),
            Cell::Bytes(partition.data.bytes),
        ]
    });
    preview
        .stats(vec![
            stat(
                "Partitions",
                count(plan.partitions.len() as u64),
                dropped_rows,
            ),
            size_stat("Data files dropped", plan.data),
            size_stat("Delete files dropped", plan.deletes),
        ])
        .text(
            "A new snapshot on main leaves these partitions out. No file is deleted, and you can \
             roll back until the earlier snapshots expire.",
        )
        .with(notes)
        .table(["Partition", "Data files", "Size"], rows)
}

/// Lists the snapshots and refs that expire, with the storage that only they need.
pub(super) fn expire_snapshots(plan: &ExpireSnapshotsPlan, metadata: &TableMetadata) -> Preview {
    let mut preview = Preview::new("Expire snapshots");
    let rule = format!(
        "older than {} UTC and not among the last {}",
        time(plan.older_than_ms),
        count(plan.retain_last)
    );
    let note = note_on_checkpoint(&plan.expiry);
    if plan.snapshots.is_empty() && plan.refs.is_empty() {
        let nothing =
            format!("There is nothing to expire. No untagged snapshot is {rule} of its branch.");
        return preview.text(nothing).with(note);
    }

    let freed = plan.freed.as_ref();
    if freed.is_some_and(|freed| freed.amount.files > 0) {
        let later = "The list of freed files is lost when you close this change. \"Remove orphan \
                     files\" finds the files again, once they are old enough.";
        preview.after_commit.push(Block::Text(later.to_owned()));
    }
    let freed_figure = |text: fn(Amount) -> String| match freed {
        Some(freed) if freed.is_complete => text(freed.amount),
        Some(freed) => format!("≥ {}", text(freed.amount)),
        None => "–".to_owned(),
    };
    let freed_files = freed_figure(|amount| count(amount.files));
    let freed_bytes = freed_figure(|amount| bytes(amount.bytes));
    preview
        .stats(vec![
            stat(
                "Snapshots to expire",
                count(plan.snapshots.len() as u64),
                rule,
            ),
            stat("Files freed", freed_files, "used by no remaining snapshot"),
            stat("Bytes freed", freed_bytes, "from recorded file sizes"),
        ])
        .text(
            "Expired snapshots can no longer be queried or rolled back to. The commit itself \
             deletes no file.",
        )
        .with(note)
        .warn_if(!plan.refs.is_empty(), expired_refs_text(&plan.refs))
        .warn_if(
            freed.is_some_and(|freed| !freed.is_complete),
            "Some manifests of these snapshots cannot be read, so files that only those manifests \
             list are not counted.",
        )
        .with(plan.unreadable.0.clone().map(Block::Problem))
        .snapshots(metadata, plan.snapshots.iter().rev())
}

/// Lists the unreferenced files that are old enough to delete, and any reason not to.
pub(super) fn remove_orphans(plan: &RemoveOrphansPlan) -> Preview {
    let inventory = &*plan.inventory;
    let amount: Amount = inventory
        .orphans()
        .map(|file| file.size.unwrap_or(0))
        .collect();
    let age = format!(
        "over {} old: modified before {} UTC",
        long_age(inventory.guard_ms),
        time(inventory.cutoff_ms())
    );
    let location = format!("under {}", inventory.root());
    let rows = inventory.orphans().map(listed_file_cells);
    Preview::new("Remove orphan files")
        .stats(vec![
            stat("Orphan files", count(amount.files), age),
            stat("Size", bytes(amount.bytes), location),
        ])
        .with(plan.refusal.clone().map(Block::Problem))
        .warn_if(
            !plan.has_store_time,
            "The browser cannot read the object store's clock, so file ages are measured from the \
             table's newest file. To find the remaining orphan files, expose the Date header in \
             the bucket's CORS rule.",
        )
        .table(["File", "Size", "Modified (UTC)"], rows)
}
