//! Sentences on a plan that its simulator, its finding and its preview all show.

use icesonde_core::units::counted;
use icesonde_maintenance::drop_partitions::OldPartitions;
use icesonde_maintenance::expire_snapshots::Expiry;
use icesonde_maintenance::storage_breakdown::OrphanDoubt;
use icesonde_protocol::diagnosis::Block;
use icesonde_spec::retention::{RetentionReason, SnapshotRetention};

pub(crate) fn doubt_text(doubt: OrphanDoubt) -> &'static str {
    match doubt {
        OrphanDoubt::VersionIsGuessed => {
            "The metadata version is a guess. If the catalog names another, files that it needs look unreferenced here."
        }
        OrphanDoubt::LaterVersion => {
            "The location holds later metadata than the version that is open, so the age guard counts back from this version's time."
        }
        OrphanDoubt::FilesNotListed => {
            "Some files that the table names are not in the listing. They may be among the unreferenced ones, under another spelling."
        }
        OrphanDoubt::OtherTable => {
            "Another table lies under this one's location. Its files are no candidates here."
        }
    }
}

pub(crate) fn note_on_checkpoint(expiry: &Expiry) -> Option<Block> {
    let job = expiry.held_by.as_ref()?;
    Some(Block::Aside(format!(
        "The snapshots since the last checkpoint of {job} stay, whatever their age. If the job restarts and does not find that checkpoint, it commits the same rows again."
    )))
}

pub(crate) fn notes_on_dropping(old_partitions: &OldPartitions) -> Vec<Block> {
    let mut notes = Vec::new();
    if old_partitions.cut != old_partitions.asked {
        notes.push(Block::Aside(format!(
            "A partition reaches across that date, so the cut is at its start: {}.",
            old_partitions.cut
        )));
    }
    if old_partitions.undated > 0 {
        notes.push(Block::Warning(format!(
            "This leaves out {} with no partition by a date in this column.",
            counted(old_partitions.undated, "file")
        )));
    }
    notes
}

/// What keeps it, or nothing.
pub(crate) fn retention_reasons(fate: &SnapshotRetention, is_tag: impl Fn(&str) -> bool) -> String {
    let hold = |name: &str, hold: RetentionReason| match hold {
        RetentionReason::Head if is_tag(name) => format!("tag {name}"),
        RetentionReason::Head => format!("head of {name}"),
        RetentionReason::Count {
            least,
            is_own: true,
        } => {
            format!("last {least} of {name}, by its own min-snapshots-to-keep")
        }
        RetentionReason::Count { least, .. } => format!("last {least} of {name}, by the count"),
        RetentionReason::Age { is_own: true } => {
            format!("on {name}, by its own max-snapshot-age-ms")
        }
        RetentionReason::Age { .. } => format!("on {name}, by the age"),
    };
    let holds = [
        fate.by_main.map(|own| hold("main", own)),
        fate.by_ref.as_ref().map(|(name, own)| hold(name, *own)),
        fate.is_young_stray
            .then(|| "on no branch, by the age".to_owned()),
        fate.by_checkpoint
            .then(|| "a streaming job's last checkpoint".to_owned()),
    ];
    Vec::from_iter(holds.into_iter().flatten()).join("; ")
}
