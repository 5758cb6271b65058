//! Plans the creating, moving and dropping of tags and branches.

use std::collections::HashSet;

use icesonde_core::units::counted;
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::snapshot::{RefType, Snapshot};

use crate::base::{BaseVersion, field_ids};
use crate::metadata_update::MetadataUpdate;
use crate::planned::{NotCompared, Planned};
use crate::raw_object::RawObject;
use crate::snapshot_producer::set_branch_head;

const MAX_REF_AGE: &str = "history.expire.max-ref-age-ms";
const MAX_REF_NAME_BYTES: usize = 255;

/// The word that the spec has for a kind of ref.
pub fn ref_type_name(ref_type: RefType) -> &'static str {
    if ref_type == RefType::Tag {
        "tag"
    } else {
        "branch"
    }
}

/// Creates a tag or a branch.
pub struct CreateRef {
    /// Whether it is a tag or a branch.
    pub ref_type: RefType,
    /// The new ref's name.
    pub name: String,
    /// The snapshot that it points to, as a snapshot id, a ref or a time.
    pub at: String,
    /// When an expiry drops the ref.
    pub max_age: RefAge,
}

/// How long a new ref is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum RefAge {
    /// It is kept for ever, with no age recorded unless the table has one that would apply.
    NotGiven,
    /// It is kept for ever, whatever age the table gets later.
    Forever,
    /// It is kept until its snapshot is this many milliseconds old.
    Millis(i64),
}

/// The plan of a [`CreateRef`].
#[derive(PartialEq)]
pub struct CreateRefPlan {
    /// Whether it is a tag or a branch.
    pub ref_type: RefType,
    /// The new ref's name.
    pub name: String,
    /// The snapshot, as it was asked for.
    pub at: String,
    /// The snapshot that the ref points to.
    pub snapshot_id: SnapshotId,
    /// The age that the ref records.
    pub max_age: NotCompared<RefAge>,
}

/// Plans a [`CreateRef`]. A name that is taken is an error.
pub(crate) async fn plan_create(
    action: &CreateRef,
    base: &BaseVersion,
) -> Result<Planned<CreateRefPlan>> {
    check_new_ref_name(base.metadata(), &action.name)?;
    let snapshot = find_snapshot(base, &action.at)?;
    let max_age = match action.max_age {
        RefAge::Millis(0) => {
            return Err(Problem::bad_input("the max ref age cannot be zero")
                .with_remedy("Leave \"Max ref age\" blank to keep the ref forever."));
        }
        // A ref with no age of its own takes the table's.
        RefAge::NotGiven if base.metadata().properties.contains_key(MAX_REF_AGE) => RefAge::Forever,
        other => other,
    };
    if action.ref_type == RefType::Branch {
        check_readable_as_branch(base, snapshot).await?;
    }

    let max_age_ms = match max_age {
        RefAge::NotGiven => None,
        RefAge::Forever => Some(i64::MAX),
        RefAge::Millis(age_ms) => Some(age_ms),
    };
    let update = MetadataUpdate::SetRef {
        name: action.name.clone(),
        id: snapshot.snapshot_id,
        reference: RawObject::default()
            .with("snapshot-id", snapshot.snapshot_id)
            .with("type", ref_type_name(action.ref_type))
            .with_optional("max-ref-age-ms", max_age_ms),
    };
    let effect = CreateRefPlan {
        ref_type: action.ref_type,
        name: action.name.clone(),
        at: action.at.clone(),
        snapshot_id: snapshot.snapshot_id,
        max_age: NotCompared(max_age),
    };
    Ok(Planned::updating(effect, vec![update]))
}

fn check_new_ref_name(metadata: &TableMetadata, name: &str) -> Result<()> {
    if let Some(existing) = metadata.refs.get(name) {
        return Err(Problem::bad_input(format!(
            "the table already has a {} called {name}",
            ref_type_name(existing.ref_type)
        ))
        .with_remedy("Choose another name, or drop the existing ref."));
    }
    if name == MAIN_BRANCH
        || name.parse::<SnapshotId>().is_ok()
        || name.contains(char::is_control)
        || name.len() > MAX_REF_NAME_BYTES
    {
        return Err(Problem::bad_input(
            "the name of a new tag or branch must be one line of at most 255 bytes, and cannot be \
             main or a number",
        ));
    }
    Ok(())
}

/// The plan for dropping a tag or a branch.
#[derive(PartialEq)]
pub struct DropRefPlan {
    /// Whether it is a tag or a branch.
    pub ref_type: RefType,
    /// The name of the ref that is dropped.
    pub name: String,
    /// The snapshot that the ref points to.
    pub snapshot_id: SnapshotId,
    /// How many of the ref's commits `main` does not have.
    pub unmerged_commits: u64,
}

/// Plans to drop the tag or the branch of this name, which may not be `main`.
pub(crate) fn plan_drop(name: &str, base: &BaseVersion) -> Result<Planned<DropRefPlan>> {
    let metadata = base.metadata();
    let reference = metadata.refs.get(name).ok_or_else(|| {
        Problem::bad_input(format!("the table has no tag or branch called {name}"))
    })?;
    if name == MAIN_BRANCH {
        return Err(Problem::bad_input("main cannot be dropped"));
    }

    let head = Some(reference.snapshot_id);
    let unmerged = exclusive_ancestors(metadata, head, metadata.current_snapshot_id);
    let effect = DropRefPlan {
        ref_type: reference.ref_type,
        name: name.to_owned(),
        snapshot_id: reference.snapshot_id,
        unmerged_commits: unmerged.len() as u64,
    };
    let update = MetadataUpdate::RemoveRef(name.to_owned());
    Ok(Planned::updating(effect, vec![update]))
}

/// Rolls a branch back, or fast-forwards it.
pub struct MoveBranch {
    /// The name of the branch that moves.
    pub branch: String,
    /// The branch's new head, as a snapshot id, a ref or a time.
    pub to: String,
}

/// The plan of a [`MoveBranch`].
#[derive(PartialEq)]
pub struct MoveBranchPlan {
    /// The name of the branch that moves.
    pub branch: String,
    /// The new head, as it was asked for.
    pub requested_head: String,
    /// The branch's head now, if it has one.
    pub from: Option<SnapshotId>,
    /// The branch's head afterwards.
    pub to: SnapshotId,
    /// The commits that the branch loses, newest first.
    pub lost: Vec<SnapshotId>,
    /// The commits that the branch gains, newest first.
    pub gained: Vec<SnapshotId>,
}

/// Plans to move a branch to any snapshot.
pub(crate) async fn plan_roll_back(
    action: &MoveBranch,
    base: &BaseVersion,
) -> Result<Planned<MoveBranchPlan>> {
    let old_head = branch_head(base.metadata(), &action.branch)?;
    let new_head = find_snapshot(base, &action.to)?;
    let planned = plan_move(action, base, old_head, new_head.snapshot_id)?;
    check_readable_as_branch(base, new_head).await?;
    Ok(planned)
}

/// Plans to move a branch on. It is an error if the branch would lose a commit.
pub(crate) async fn plan_fast_forward(
    action: &MoveBranch,
    base: &BaseVersion,
) -> Result<Planned<MoveBranchPlan>> {
    let old_head = branch_head(base.metadata(), &action.branch)?;
    let new_head = find_snapshot(base, &action.to)?;
    let planned = plan_move(action, base, old_head, new_head.snapshot_id)?;

    let lost = &planned.effect.lost;
    if !lost.is_empty() {
        return Err(Problem::bad_input(format!(
            "{} has {} that {} does not have, or their common history has expired",
            action.branch,
            counted(lost.len() as u64, "commit"),
            action.to
        ))
        .with_remedy(
            "Cherry-pick the commits with a query engine, or roll back to the target ref and lose \
             those commits.",
        ));
    }
    check_readable_as_branch(base, new_head).await?;
    Ok(planned)
}

fn plan_move(
    action: &MoveBranch,
    base: &BaseVersion,
    from: Option<SnapshotId>,
    to: SnapshotId,
) -> Result<Planned<MoveBranchPlan>> {
    let effect = MoveBranchPlan {
        branch: action.branch.clone(),
        requested_head: action.to.clone(),
        from,
        to,
        lost: exclusive_ancestors(base.metadata(), from, Some(to)),
        gained: exclusive_ancestors(base.metadata(), Some(to), from),
    };
    if from == Some(to) {
        return Ok(Planned::nothing(effect));
    }
    let update = set_branch_head(base, &action.branch, to)?;
    Ok(Planned::updating(effect, vec![update]))
}

/// The snapshot that a branch points to. Only `main` may have none.
fn branch_head(metadata: &TableMetadata, name: &str) -> Result<Option<SnapshotId>> {
    match metadata.refs.get(name) {
        Some(reference) if reference.ref_type == RefType::Branch => Ok(Some(reference.snapshot_id)),
        None if name == MAIN_BRANCH => Ok(None),
        _ => Err(Problem::bad_input(format!(
            "the table has no branch called {name}"
        ))),
    }
}

fn find_snapshot<'a>(base: &'a BaseVersion, at: &str) -> Result<&'a Snapshot> {
    let id = base.version.snapshot_at(at)?;
    let snapshot = id.and_then(|id| base.metadata().snapshot(id));
    snapshot.ok_or_else(|| {
        Problem::bad_input("the table has no snapshot yet").with_remedy("Write some rows first.")
    })
}

/// The snapshots that lead to `head` and not to `other`, newest first.
fn exclusive_ancestors(
    metadata: &TableMetadata,
    head: Option<SnapshotId>,
    other: Option<SnapshotId>,
) -> Vec<SnapshotId> {
    let ancestor_ids = |head: Option<SnapshotId>| {
        let ancestors = head.into_iter().flat_map(|id| metadata.ancestry(id));
        ancestors.map(|snapshot| snapshot.snapshot_id)
    };
    let shared: HashSet<_> = ancestor_ids(other).collect();
    ancestor_ids(head)
        .take_while(|id| !shared.contains(id))
        .collect()
}

/// A branch is read in the current schema, and engines fail on an equality delete whose column that
/// schema lacks.
async fn check_readable_as_branch(base: &BaseVersion, head: &Snapshot) -> Result<()> {
    let current_ids = field_ids(base.schema()?);
    let mut schemas = base.metadata().schemas.iter();
    let has_dropped_no_column = schemas.all(|schema| field_ids(schema).is_subset(&current_ids));
    if has_dropped_no_column {
        return Ok(());
    }

    let equality_ids = base.version.equality_ids(Some(head.snapshot_id)).await?;
    if let Some(dropped) = equality_ids.iter().find(|id| !current_ids.contains(id)) {
        let detail = format!(
            "snapshot {} has equality deletes on the dropped column {}, \
             so Spark and Trino could not read it as a branch",
            head.snapshot_id,
            base.version.column_name(*dropped)
        );
        return Err(Problem::refused(
            detail,
            "Choose a snapshot without those deletes, or copy this snapshot's rows with a FOR \
             VERSION AS OF query.",
        ));
    }
    Ok(())
}
