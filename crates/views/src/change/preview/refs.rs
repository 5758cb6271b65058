//! Previews changes to tags and branches.

use icesonde_core::units::counted;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::metadata::TableMetadata;
use icesonde_transaction::actions::refs::{
    CreateRefPlan, DropRefPlan, MoveBranchPlan, RefAge, ref_type_name,
};

use super::builder::Preview;
use crate::ages::long_age;

/// Says how `at` is read, if it looks like a time.
fn with_note_on_time(preview: Preview, metadata: &TableMetadata, at: &str) -> Preview {
    let Some(instant) = parse_instant(at) else {
        return preview;
    };
    preview.leading_warning(match metadata.refs.get(at) {
        Some(reference) => format!(
            "{at} is read as the {} of that name. To use it as a time, add a UTC offset, as in \
             2026-03-01 00:00 +00:00.",
            ref_type_name(reference.ref_type)
        ),
        None => format!(
            "The time is read as {instant} UTC. For another zone, add its offset, as in 2026-03-01 \
             09:30 +05:30."
        ),
    })
}

/// Shows the snapshot that a new tag or branch points to, and how long it is kept.
pub(super) fn create_ref(plan: &CreateRefPlan, metadata: &TableMetadata) -> Preview {
    let kind = ref_type_name(plan.ref_type);
    let name = &plan.name;
    let retention = match *plan.max_age {
        RefAge::Millis(age_ms) => format!(
            " Snapshot expiry drops the {kind} once its snapshot is {} old.",
            long_age(age_ms)
        ),
        RefAge::NotGiven | RefAge::Forever => String::new(),
    };
    let preview = Preview::new(format!("Create the {kind} {name}"));
    with_note_on_time(preview, metadata, &plan.at)
        .text(format!(
            "The {kind} {name} points to this snapshot.{retention}"
        ))
        .snapshots(metadata, [&plan.snapshot_id])
}

/// Shows the snapshot that a dropped ref no longer keeps, and warns of commits that `main` lacks.
pub(super) fn drop_ref(plan: &DropRefPlan, metadata: &TableMetadata) -> Preview {
    let kind = ref_type_name(plan.ref_type);
    let name = &plan.name;
    let snapshot_id = &plan.snapshot_id;
    let unmerged = counted(plan.unmerged_commits, "commit");
    Preview::new(format!("Drop the {kind} {name}"))
        .text(format!(
            "The {kind} {name} no longer keeps snapshot {snapshot_id} from expiring."
        ))
        .warn_if(
            plan.unmerged_commits > 0,
            format!("The {kind} has {unmerged} that main does not have."),
        )
        .snapshots(metadata, [snapshot_id])
}

/// Shows a rollback, and warns if the branch also gains commits by it.
pub(super) fn roll_back(plan: &MoveBranchPlan, metadata: &TableMetadata) -> Preview {
    let name = &plan.branch;
    let preview = branch_move(format!("Roll back {name}"), plan, metadata);
    with_note_on_time(preview, metadata, &plan.requested_head)
        .warn_if(
            !plan.gained.is_empty(),
            format!(
                "That snapshot is not an ancestor of {name}, so the branch also gains commits."
            ),
        )
        .aside("The schema, the partition spec and the table properties stay as they are now.")
        .aside(
            "The snapshot's files are not checked. To check them, use \"Roll back to an intact \
             snapshot\".",
        )
}

/// Shows the commits that a branch gains by a fast-forward.
pub(super) fn fast_forward(plan: &MoveBranchPlan, metadata: &TableMetadata) -> Preview {
    let title = format!("Fast-forward {} to {}", plan.branch, plan.requested_head);
    branch_move(title, plan, metadata)
}

/// Shows where a branch moves, and the commits that it loses and gains.
fn branch_move(title: String, plan: &MoveBranchPlan, metadata: &TableMetadata) -> Preview {
    let MoveBranchPlan {
        branch,
        from,
        to,
        lost,
        gained,
        ..
    } = plan;
    if *from == Some(*to) {
        return Preview::new(title).text(format!("{branch} is already at snapshot {to}."));
    }

    let from = from.map_or("no snapshot".to_owned(), |head| format!("snapshot {head}"));
    let mut preview = Preview::new(title)
        .text(format!("{branch} moves from {from} to this snapshot:"))
        .snapshots(metadata, [to]);
    for (verb, ids) in [("loses", lost), ("gains", gained)] {
        if !ids.is_empty() {
            let commits = counted(ids.len() as u64, "commit");
            preview = preview
                .text(format!("The branch {verb} {commits}:"))
                .snapshots(metadata, ids);
        }
    }
    preview
}
