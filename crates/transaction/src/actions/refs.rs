//! Tags and branches.

use std::collections::HashSet;

use icesonde_core::units::counted;
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::schema::Schema;
use icesonde_spec::snapshot::{RefType, Snapshot};

use crate::base::BaseVersion;
use crate::metadata_update::MetadataUpdate;
use crate::planned::{NotCompared, Planned};
use crate::raw_object::RawObject;
use crate::snapshot_producer::set_branch_head;

const MAX_REF_AGE: &str = "history.expire.max-ref-age-ms";

/// The word for a kind of ref.
pub fn ref_kind(ref_type: RefType) -> &'static str {
    if ref_type == RefType::Tag {
        "tag"
    } else {
        "branch"
    }
}

fn snapshot_at<'a>(base: &'a BaseVersion, at: &str) -> Result<&'a Snapshot> {
    let snapshot = base
        .version
        .snapshot_at(at)?
        .and_then(|id| base.metadata().snapshot(id));
    snapshot.ok_or_else(|| {
        Problem::bad_input("the table has no snapshot yet").remedy("Write some rows first.")
    })
}

/// The snapshots that lead to `head`, and not to `other`. Newest first.
fn only_before(
    metadata: &TableMetadata,
    head: Option<SnapshotId>,
    other: Option<SnapshotId>,
) -> Vec<&Snapshot> {
    let line = |id: Option<SnapshotId>| id.into_iter().flat_map(|id| metadata.ancestry(id));
    let shared: HashSet<_> = line(other).map(|one| one.snapshot_id).collect();
    line(head)
        .take_while(|one| !shared.contains(&one.snapshot_id))
        .collect()
}

/// A branch is read in the current schema, and engines fail on an equality delete whose column that schema lacks.
async fn check_readable(base: &BaseVersion, head: &Snapshot) -> Result<()> {
    let ids = |schema: &Schema| {
        HashSet::<_>::from_iter(schema.flatten().into_iter().map(|one| one.field.id))
    };
    let current = ids(base.schema()?);
    if base
        .metadata()
        .schemas
        .iter()
        .all(|schema| ids(schema).is_subset(&current))
    {
        return Ok(());
    }
    match base
        .version
        .equality_ids(Some(head.snapshot_id))
        .await?
        .into_iter()
        .find(|id| !current.contains(id))
    {
        Some(dropped) => Err(Problem::refused(
            format!(
                "snapshot {} has equality deletes on the dropped column {}, so Spark and Trino could not read it as a branch",
                head.snapshot_id,
                base.version.column_name(dropped)
            ),
            "Choose a snapshot without them, or copy its rows with a query FOR VERSION AS OF.",
        )),
        None => Ok(()),
    }
}

/// Creates a tag or a branch.
pub struct CreateRef {
    /// Which of the two it is.
    pub ref_type: RefType,
    /// Its name.
    pub name: String,
    /// A snapshot id, a ref or a time.
    pub at: String,
    /// When expiry drops it.
    pub max_age: RefAge,
}

/// How long a new ref is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum RefAge {
    /// For ever, with no age recorded unless the table has one that would apply.
    NotGiven,
    /// For ever, whatever age the table gets later.
    ForEver,
    /// Until its snapshot is this old.
    Millis(i64),
}

/// The plan of a [`CreateRef`].
#[derive(PartialEq)]
pub struct CreateRefPlan {
    /// Whether it is a tag or a branch.
    pub ref_type: RefType,
    /// Its name.
    pub name: String,
    /// The snapshot, as it was asked for.
    pub at: String,
    /// The snapshot that it points to.
    pub snapshot_id: SnapshotId,
    /// The age that it records.
    pub max_age: NotCompared<RefAge>,
}

pub(crate) async fn create(
    action: &CreateRef,
    base: &BaseVersion,
) -> Result<Planned<CreateRefPlan>> {
    let CreateRef {
        ref_type,
        name,
        at,
        max_age,
    } = action;
    if let Some(old) = base.metadata().refs.get(name) {
        return Err(Problem::bad_input(format!(
            "the table already has a {} called {name}",
            ref_kind(old.ref_type)
        ))
        .remedy("Choose another name, or drop that one."));
    }
    if name == MAIN_BRANCH
        || name.parse::<SnapshotId>().is_ok()
        || name.contains(char::is_control)
        || name.len() > 255
    {
        return Err(Problem::bad_input(
            "a new ref's name is one line of at most 255 bytes, and neither main nor a number",
        ));
    }
    let snapshot = snapshot_at(base, at)?;
    let max_age = match max_age {
        RefAge::Millis(0) => {
            return Err(Problem::bad_input("a ref cannot be kept for no time")
                .remedy("Leave the age out to keep it for ever."));
        }
        // A ref with no age of its own takes the table's.
        RefAge::NotGiven if base.metadata().properties.contains_key(MAX_REF_AGE) => RefAge::ForEver,
        other => *other,
    };
    if *ref_type == RefType::Branch {
        check_readable(base, snapshot).await?;
    }
    let recorded_ms = match max_age {
        RefAge::NotGiven => None,
        RefAge::ForEver => Some(i64::MAX),
        RefAge::Millis(age_ms) => Some(age_ms),
    };
    let id = snapshot.snapshot_id;
    let reference = RawObject::default()
        .with("snapshot-id", id)
        .with("type", ref_kind(*ref_type))
        .with_optional("max-ref-age-ms", recorded_ms);
    let effect = CreateRefPlan {
        ref_type: *ref_type,
        name: name.clone(),
        at: at.clone(),
        snapshot_id: id,
        max_age: NotCompared(max_age),
    };
    Ok(Planned::updating(
        effect,
        vec![MetadataUpdate::SetRef {
            name: name.clone(),
            id,
            reference,
        }],
    ))
}

/// The plan for dropping a tag or a branch.
#[derive(PartialEq)]
pub struct DropRefPlan {
    /// Whether it is a tag or a branch.
    pub ref_type: RefType,
    /// Its name.
    pub name: String,
    /// The snapshot that it points to.
    pub snapshot_id: SnapshotId,
    /// How many of its commits `main` does not have.
    pub unmerged: u64,
}

pub(crate) fn drop(name: &str, base: &BaseVersion) -> Result<Planned<DropRefPlan>> {
    let metadata = base.metadata();
    let old = metadata.refs.get(name).ok_or_else(|| {
        Problem::bad_input(format!("the table has no tag or branch called {name}"))
    })?;
    if name == MAIN_BRANCH {
        return Err(Problem::bad_input("main cannot be dropped"));
    }
    let unmerged = only_before(
        metadata,
        Some(old.snapshot_id),
        metadata.current_snapshot_id,
    )
    .len() as u64;
    let effect = DropRefPlan {
        ref_type: old.ref_type,
        name: name.to_owned(),
        snapshot_id: old.snapshot_id,
        unmerged,
    };
    Ok(Planned::updating(
        effect,
        vec![MetadataUpdate::RemoveRef(name.to_owned())],
    ))
}

/// Rolls a branch back, or fast-forwards it.
pub struct MoveBranch {
    /// The branch's name.
    pub branch: String,
    /// A snapshot id, a ref or a time.
    pub to: String,
}

/// The plan of a [`MoveBranch`].
#[derive(PartialEq)]
pub struct MoveBranchPlan {
    /// The branch's name.
    pub branch: String,
    /// Where it goes, as that was asked for.
    pub at: String,
    /// Its head now, if it has one.
    pub from: Option<SnapshotId>,
    /// Its head afterwards.
    pub to: SnapshotId,
    /// The commits that it loses, newest first.
    pub lost: Vec<SnapshotId>,
    /// The commits that it gains, newest first.
    pub gained: Vec<SnapshotId>,
}

pub(crate) async fn roll_back(
    action: &MoveBranch,
    base: &BaseVersion,
) -> Result<Planned<MoveBranchPlan>> {
    let (plan, to) = move_branch(action, base)?;
    check_readable(base, to).await?;
    Ok(plan)
}

pub(crate) async fn fast_forward(
    action: &MoveBranch,
    base: &BaseVersion,
) -> Result<Planned<MoveBranchPlan>> {
    let (plan, to) = move_branch(action, base)?;
    let MoveBranchPlan {
        branch, at, lost, ..
    } = &plan.effect;
    if !lost.is_empty() {
        return Err(Problem::bad_input(format!(
            "{branch} has {} that {at} does not have, or their common history has expired",
            counted(lost.len() as u64, "commit")
        ))
        .remedy("Cherry-pick with an engine, or roll back to it and lose them."));
    }
    check_readable(base, to).await?;
    Ok(plan)
}

/// Gives the new head too.
fn move_branch<'a>(
    action: &MoveBranch,
    base: &'a BaseVersion,
) -> Result<(Planned<MoveBranchPlan>, &'a Snapshot)> {
    let metadata = base.metadata();
    let name = &action.branch;
    let from = match metadata.refs.get(name) {
        Some(reference) if reference.ref_type == RefType::Branch => Some(reference.snapshot_id),
        None if name == MAIN_BRANCH => None,
        _ => {
            return Err(Problem::bad_input(format!(
                "the table has no branch called {name}"
            )));
        }
    };
    let head = snapshot_at(base, &action.to)?;
    let to = head.snapshot_id;
    let ids = |snapshots: Vec<&Snapshot>| {
        snapshots
            .iter()
            .map(|snapshot| snapshot.snapshot_id)
            .collect()
    };
    let effect = MoveBranchPlan {
        branch: name.clone(),
        at: action.to.clone(),
        from,
        to,
        lost: ids(only_before(metadata, from, Some(to))),
        gained: ids(only_before(metadata, Some(to), from)),
    };
    if from == Some(to) {
        return Ok((Planned::nothing(effect), head));
    }
    Ok((
        Planned::updating(effect, vec![set_branch_head(base, name, to)?]),
        head,
    ))
}
