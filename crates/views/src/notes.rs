//! Words the sentences on a plan that its simulator, its finding and its preview share.

use chrono::NaiveDateTime;
use icesonde_core::units::counted;
use icesonde_maintenance::drop_partitions::OldPartitions;
use icesonde_maintenance::expire_snapshots::{Expiry, Keepers, RefStorage};
use icesonde_maintenance::storage_breakdown::OrphanDoubt;
use icesonde_protocol::diagnosis::Block;
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::retention::{RetentionReason, SnapshotRetention};
use icesonde_table::table::Table;

/// Says why the files that look like orphans may not be.
pub(crate) fn doubt_text(doubt: OrphanDoubt) -> &'static str {
    match doubt {
        OrphanDoubt::VersionIsGuessed => {
            "The current metadata version was guessed. If the catalog points to a different \
             version, files that the table needs may look unreferenced here."
        }
        OrphanDoubt::LaterVersion => {
            "The table location contains newer metadata than the version that is open, so file \
             ages are measured from the time of the open version."
        }
        OrphanDoubt::FilesNotListed => {
            "Some files that the table references are not in the storage listing. They may be \
             among the unreferenced files, with their paths spelled differently."
        }
        OrphanDoubt::OtherTable => {
            "Another table is stored under this table's location. That table's files are not \
             counted as orphan files."
        }
    }
}

/// Explains that a streaming job's checkpoint holds an expiry back, if one does.
pub(crate) fn note_on_checkpoint(expiry: &Expiry) -> Option<Block> {
    let job = expiry.retaining_job.as_ref()?;
    Some(Block::Text(format!(
        "The snapshots since the last checkpoint of {job} are kept, whatever their age. If the job \
         restarts and does not find that checkpoint, it commits the same rows again."
    )))
}

/// Warns that these refs expire along with the snapshots.
pub(crate) fn expired_refs_text(names: &[String]) -> String {
    format!(
        "These branches and tags are also removed, because they are older than their \
         max-ref-age-ms or point to no snapshot: {}.",
        names.join(", ")
    )
}

/// Writes the time before which partitions are dropped, as a bare date if it is midnight.
pub(crate) fn cut_text(cut: NaiveDateTime) -> String {
    cut.to_string().trim_end_matches(" 00:00:00").to_owned()
}

/// Says where dropping old partitions removes less than was asked.
pub(crate) fn notes_on_dropping(old_partitions: &OldPartitions) -> Vec<Block> {
    let mut notes = Vec::new();
    if old_partitions.cutoff != old_partitions.requested {
        notes.push(Block::Text(format!(
            "A partition spans that date, so the cutoff moves back to the start of the partition: \
             {}.",
            old_partitions.cutoff
        )));
    }
    if old_partitions.undated_files > 0 {
        notes.push(Block::Warning(format!(
            "This skips {} not partitioned by a date in this column.",
            counted(old_partitions.undated_files, "file")
        )));
    }
    notes
}

/// Lists what keeps a snapshot from expiring. The text is empty if nothing does.
pub(crate) fn retention_reasons(table: &Table, retention: &SnapshotRetention) -> String {
    let mut reasons = Vec::new();
    if let Some(reason) = retention.by_main {
        reasons.push(ref_reason(table, "main", reason));
    }
    for retaining in &retention.by_refs {
        reasons.push(ref_reason(table, &retaining.name, retaining.reason));
    }
    if retention.is_young_and_unreferenced {
        reasons.push("on no branch, within the max age".to_owned());
    }
    if retention.by_checkpoint {
        reasons.push("a streaming job's last checkpoint".to_owned());
    }
    reasons.join("; ")
}

/// Names the branches and tags that keep a file.
pub(crate) fn keepers_text(table: &Table, storage: &RefStorage, keepers: Keepers) -> String {
    let describe = |name: Option<&str>| match name {
        Some(MAIN_BRANCH) => MAIN_BRANCH.to_owned(),
        Some(name) if table.is_tag(name) => format!("tag {name}"),
        Some(name) => format!("branch {name}"),
        None => "snapshots on no branch or tag".to_owned(),
    };
    let names = Vec::from_iter(storage.names(keepers).map(describe)).join(", ");
    if keepers.has_more() {
        format!("{names} and others")
    } else {
        names
    }
}

/// Says how the ref `name` keeps a snapshot.
fn ref_reason(table: &Table, name: &str, reason: RetentionReason) -> String {
    match reason {
        RetentionReason::Head if table.is_tag(name) => format!("tag {name}"),
        RetentionReason::Head => format!("head of {name}"),
        RetentionReason::Count {
            min_snapshots,
            is_set_by_branch: true,
        } => format!("last {min_snapshots} of {name}, by the branch's min-snapshots-to-keep"),
        RetentionReason::Count { min_snapshots, .. } => {
            format!("last {min_snapshots} of {name}, by the minimum to keep")
        }
        RetentionReason::Age {
            is_set_by_branch: true,
        } => {
            format!("on {name}, within the branch's max-snapshot-age-ms")
        }
        RetentionReason::Age { .. } => format!("on {name}, within the max age"),
    }
}
