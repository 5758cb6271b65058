//! Previews of rewrites and clean-ups.

use icesonde_core::amount::Amount;
use icesonde_core::file_name;
use icesonde_core::units::{bytes, count, counted, time};
use icesonde_maintenance::rewrite_data_files::RewriteStrategy;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_spec::metadata::TableMetadata;
use icesonde_transaction::actions::dangling_deletes::DanglingDeletesPlan;
use icesonde_transaction::actions::drop_partitions::DropPartitionsPlan;
use icesonde_transaction::actions::expire_snapshots::ExpiryPlan;
use icesonde_transaction::actions::remove_orphans::OrphansPlan;
use icesonde_transaction::actions::rewrite_data_files::RewritePlan;
use icesonde_transaction::actions::rewrite_manifests::ManifestsPlan;

use super::builder::{Preview, code};
use super::task_report::{FiguresColumn, figures_table};
use crate::ages::long_age;
use crate::notes::{note_on_checkpoint, notes_on_dropping};

pub(super) fn rewrite_data_files(plan: &RewritePlan) -> Preview {
    let mut preview = Preview::new(match &plan.strategy {
        RewriteStrategy::Minor => "Minor optimising",
        RewriteStrategy::Major => "Major optimising",
        RewriteStrategy::Full => "Full optimising",
        RewriteStrategy::BinPack => "Bin-pack",
        RewriteStrategy::Sort(fields) if fields.is_empty() => "Sort by the table's order",
        RewriteStrategy::Sort(_) => "Sort",
        RewriteStrategy::ZOrder(_) => "Z-order",
    });
    let Some(files) = &plan.rewritten else {
        return preview.text(format!(
            "With a target of {}, this kind finds nothing to do in these partitions.",
            bytes(plan.target)
        ));
    };
    preview = preview.stats([
        ("Partitions", count(files.partitions.len() as u64), "one at a time, in one commit".to_owned()),
        ("To read", bytes(files.read.bytes), counted(files.read.files, "file")),
        ("Target size", bytes(plan.target), "of a new file".to_owned()),
    ]).with([figures_table(&[FiguresColumn::exact("Now", files.before), FiguresColumn::predicted(files.predicted)])])
    .aside("The prediction keeps each row's bytes, and counts rows under equality deletes as if they stayed. The new files are read back before the commit. Appends may go on meanwhile; a delete that reaches these files by position stops it.");
    if files.converts_equality_deletes {
        preview = preview.aside("Equality deletes become position deletes. The commit is recorded as an overwrite, so that a compaction which runs meanwhile fails instead of missing them.");
    }
    if files.takes_kept_spec {
        preview = preview.aside("A job deletes this table's rows by key, so the rows of older partition specs stay in their partitions, where its deletes reach them. Once that job has stopped, choose to move them.");
    }
    let rows = files.partitions.iter().map(|partition| {
        [
            code(&partition.label),
            Cell::Count(partition.rewritten),
            Cell::Count(partition.outputs),
            Cell::Count(partition.repositioned),
            Cell::Bytes(partition.bytes),
        ]
    });
    preview.table(
        [
            "Partition",
            "Files rewritten",
            "New files",
            "Deletes merged for",
            "Size",
        ],
        rows,
    )
}

pub(super) fn rewrite_manifests(plan: &ManifestsPlan) -> Preview {
    let preview = Preview::new("Rewrite manifests");
    if plan.merged.is_empty() {
        return preview.text("The manifests cannot be merged any further.");
    }
    let rows = plan.merged.iter().map(|merged| {
        let content = if merged.content == ManifestContent::Data {
            "data"
        } else {
            "deletes"
        };
        [
            code(merged.spec_id),
            Cell::text(content),
            Cell::Count(merged.entries),
            Cell::Count(merged.before),
            Cell::Count(merged.after),
        ]
    });
    preview
        .stats([
            (
                "Manifests now",
                count(plan.before),
                format!("{} to read", bytes(plan.read_bytes)),
            ),
            (
                "Afterwards",
                count(plan.predicted),
                format!("of up to {}", bytes(plan.target)),
            ),
        ])
        .text(
            "The same entries, in the order of their partitions. No data file is read or written.",
        )
        .table(
            ["Spec", "Of", "Files listed", "Manifests now", "Afterwards"],
            rows,
        )
}

pub(super) fn dangling_deletes(plan: &DanglingDeletesPlan) -> Preview {
    let preview = Preview::new("Drop dangling deletes");
    if plan.files.is_empty() {
        return preview.text("No delete file is left over from data files that are gone or newer.");
    }
    let amount = plan.dangling.amount;
    let rows = plan.files.iter().map(|file| {
        [
            code(file_name(&file.path)),
            Cell::or_missing(file.rows, Cell::Count),
            Cell::Bytes(file.size),
        ]
    });
    preview.stats([("Dangling", count(amount.files), format!("of {}", counted(plan.delete_files, "delete file"))), ("Size", bytes(amount.bytes), String::new())])
        .text("They apply to no live data file, so no row changes. The files themselves stay until their snapshots expire.").table(["Delete file", "Rows", "Size"], rows)
}

pub(super) fn drop_partitions(plan: &DropPartitionsPlan) -> Preview {
    let preview = Preview::new(format!(
        "Drop the partitions of {} before {}",
        plan.column_name,
        plan.cut.to_string().trim_end_matches(" 00:00:00")
    ));
    let notes = notes_on_dropping(&plan.aged);
    if plan.partitions.is_empty() {
        return preview
            .text("No partition lies wholly before that date.")
            .with(notes);
    }
    let rows = plan.partitions.iter().map(|(label, amount)| {
        [
            code(label),
            Cell::Count(amount.files),
            Cell::Bytes(amount.bytes),
        ]
    });
    preview.leading_warning((!*plan.keeps_data).then_some("Every partition lies before that date, so this empties the table.")).stats([
        ("Partitions", count(plan.partitions.len() as u64), format!("{} before deletes", counted(plan.rows, "row"))),
        ("Data dropped", bytes(plan.data.bytes), counted(plan.data.files, "file")),
        ("Deletes dropped with it", bytes(plan.deletes.bytes), counted(plan.deletes.files, "file")),
    ]).text("A new snapshot on main leaves them out. No file is deleted, and a rollback brings them back until the earlier snapshots expire.").with(notes).table(["Partition", "Data files", "Size"], rows)
}

pub(super) fn expire_snapshots(plan: &ExpiryPlan, metadata: &TableMetadata) -> Preview {
    let mut preview = Preview::new("Expire snapshots");
    let rule = format!(
        "older than {} UTC, past the last {}",
        time(plan.older_than_ms),
        count(plan.retain_last)
    );
    let note = note_on_checkpoint(&plan.expiry);
    if plan.snapshots.is_empty() && plan.refs.is_empty() {
        return preview
            .text(format!(
                "No snapshot is {rule} of its branch, and free of every tag."
            ))
            .with(note);
    }
    let freed = plan.freed.as_ref().ok();
    if freed.is_some_and(|freed| freed.amount.files > 0) {
        let later = "The list of freed files goes when this is closed. Remove orphans finds them again, once they are old enough.";
        preview.after_commit.push(Block::Text(later.to_owned()));
    }
    let figure = |text: fn(Amount) -> String| match freed {
        Some(freed) if freed.is_whole => text(freed.amount),
        Some(freed) => format!("≥ {}", text(freed.amount)),
        None => "–".to_owned(),
    };
    preview
        .stats([
            ("Expire", count(plan.snapshots.len() as u64), rule),
            ("Files freed", figure(|amount| count(amount.files)), "that no snapshot left needs".to_owned()),
            ("Bytes freed", figure(|amount| bytes(amount.bytes)), "by their recorded sizes".to_owned()),
        ])
        .text("They can no longer be queried or rolled back to. The commit itself deletes no file.")
        .with(note)
        .warn_if(
            !plan.refs.is_empty(),
            format!(
                "These refs are past their max-ref-age-ms, or point to nothing, and go too: {}.",
                plan.refs.join(", ")
            ),
        )
        .warn_if(
            freed.is_some_and(|freed| !freed.is_whole),
            "Some of their manifests cannot be read, so the files that only those list are not counted.",
        )
        .with(plan.freed.as_ref().err().cloned().map(Block::Problem))
        .snapshots(metadata, plan.snapshots.iter().rev())
}

pub(super) fn remove_orphans(plan: &OrphansPlan) -> Preview {
    let stock = &*plan.stock;
    let amount: Amount = stock
        .orphans()
        .map(|object| object.size.unwrap_or(0))
        .collect();
    let rows = stock.orphans().map(|object| {
        [
            code(&object.name),
            Cell::or_missing(object.size, Cell::Bytes),
            Cell::or_missing(object.modified_ms, Cell::Time),
        ]
    });
    Preview::new("Remove orphans").stats([
        ("Orphans", count(amount.files), format!("over {} old: from before {} UTC", long_age(stock.guard_ms), time(stock.cutoff_ms()))),
        ("Size", bytes(amount.bytes), format!("under {}", stock.root())),
    ]).with(plan.refusal.clone().map(Block::Problem))
    .warn_if(!plan.has_store_time, "The store does not reveal its time, so ages count back from the table's newest file. Have its CORS rule expose Date to find the rest.")
    .table(["Object", "Size", "Modified (UTC)"], rows)
}
