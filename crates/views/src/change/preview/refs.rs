//! Previews of changes to tags and branches.

use icesonde_core::units::counted;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::metadata::TableMetadata;
use icesonde_transaction::actions::refs::{
    CreateRefPlan, DropRefPlan, MoveBranchPlan, RefAge, ref_kind,
};

use super::builder::Preview;
use crate::ages::long_age;

/// How something that was typed as a time is read.
fn note_on_time(metadata: &TableMetadata, at: &str) -> Option<String> {
    let instant = parse_instant(at)?;
    Some(match metadata.refs.get(at) {
        Some(reference) => format!(
            "{at} is read as the {} of that name. For the time, write it with an offset, as in 2026-03-01 00:00 +00:00.",
            ref_kind(reference.ref_type)
        ),
        None => format!(
            "The time is read as {instant} UTC. For another zone, add its offset, as in 2026-03-01 09:30 +05:30."
        ),
    })
}

pub(super) fn create(plan: &CreateRefPlan, metadata: &TableMetadata) -> Preview {
    let kind = ref_kind(plan.ref_type);
    let name = &plan.name;
    let life = match *plan.max_age {
        RefAge::Millis(age_ms) => format!(
            " Expiry drops it once its snapshot is {} old.",
            long_age(age_ms)
        ),
        RefAge::NotGiven | RefAge::ForEver => String::new(),
    };
    Preview::new(format!("Create the {kind} {name}"))
        .leading_warning(note_on_time(metadata, &plan.at))
        .text(format!("The {kind} {name} points to this snapshot.{life}"))
        .snapshots(metadata, [&plan.snapshot_id])
}

pub(super) fn drop(plan: &DropRefPlan, metadata: &TableMetadata) -> Preview {
    let DropRefPlan {
        name,
        snapshot_id,
        unmerged,
        ..
    } = plan;
    let kind = ref_kind(plan.ref_type);
    Preview::new(format!("Drop the {kind} {name}"))
        .text(format!(
            "The {kind} {name} no longer keeps snapshot {snapshot_id} from expiring."
        ))
        .warn_if(
            *unmerged > 0,
            format!(
                "It has {} that main does not have.",
                counted(*unmerged, "commit")
            ),
        )
        .snapshots(metadata, [snapshot_id])
}

pub(super) fn roll_back(plan: &MoveBranchPlan, metadata: &TableMetadata) -> Preview {
    let name = &plan.branch;
    moving(format!("Roll back {name}"), plan, metadata)
        .leading_warning(note_on_time(metadata, &plan.at))
        .warn_if(
            !plan.gained.is_empty(),
            format!("That snapshot is not in the past of {name}, so this is more than a rollback."),
        )
        .aside("The schema, the partitioning and the properties stay as they are now.")
}

pub(super) fn fast_forward(plan: &MoveBranchPlan, metadata: &TableMetadata) -> Preview {
    moving(
        format!("Fast-forward {} to {}", plan.branch, plan.at),
        plan,
        metadata,
    )
}

fn moving(title: String, plan: &MoveBranchPlan, metadata: &TableMetadata) -> Preview {
    let MoveBranchPlan {
        branch,
        from,
        to,
        lost,
        gained,
        ..
    } = plan;
    if *from == Some(*to) {
        return Preview::new(title).text(format!("{branch} is at snapshot {to} already."));
    }
    let from = from.map_or("no snapshot".to_owned(), |head| format!("snapshot {head}"));
    let mut preview = Preview::new(title)
        .text(format!("{branch} moves from {from} to this one:"))
        .snapshots(metadata, [to]);
    for (verb, commits) in [("loses", lost), ("gains", gained)] {
        if !commits.is_empty() {
            preview = preview
                .text(format!(
                    "It {verb} {}:",
                    counted(commits.len() as u64, "commit")
                ))
                .snapshots(metadata, commits);
        }
    }
    preview
}
