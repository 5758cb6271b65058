//! Chooses a snapshot by id, ref or time.

use chrono::DateTime;
use icesonde_core::relation::TableVersionRef;
use icesonde_core::units::short_id;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::instant::parse_instant;
use icesonde_spec::metadata::{MAIN_BRANCH, TableMetadata};
use icesonde_spec::snapshot::RefType;

use crate::table::Table;

const TIME_FORMAT_REMEDY: &str = "Write a time as 2026-03-01 14:30. The time is UTC unless it ends \
    with an offset such as +02:00.";

/// The snapshot and the schema that an id, a ref or a time stands for.
pub struct PinnedSnapshot {
    /// The snapshot's id, which is `None` for a table with no snapshot.
    pub snapshot: Option<SnapshotId>,
    /// The branch or tag that was asked for, or else one that points here.
    pub ref_name: Option<String>,
    /// The schema in which it is read.
    pub schema_id: i32,
    /// Whether it is the table's current snapshot.
    pub is_current: bool,
    /// Whether it is the head of a branch, and so goes on to later commits.
    pub follows_branch: bool,
}

/// Finds a snapshot by its id, a ref or a time, and with none the current one. It fails if the
/// table has no such snapshot.
pub fn pin(table: &Table, at: Option<&str>) -> Result<PinnedSnapshot> {
    let metadata = &table.metadata;
    let at = at.map(str::trim).filter(|at| !at.is_empty());
    let id = at.and_then(|at| at.parse().ok().or_else(|| expand_short_id(metadata, at)));
    // A number is a ref's name only if no snapshot has it for an id.
    let is_snapshot = id.is_some_and(|id| metadata.snapshot(id).is_some());
    let named_ref = match at {
        Some(name) if !is_snapshot => metadata.refs.get(name),
        _ => None,
    };

    let snapshot = match (at, named_ref) {
        (None, _) => metadata.current_snapshot_id,
        (_, Some(named_ref)) => Some(named_ref.snapshot_id),
        _ if id.is_some() => id,
        // A table with no snapshot has no `main` yet.
        (Some(MAIN_BRANCH), _) => None,
        (Some(time), _) => Some(snapshot_as_of(table, time)?),
    };
    let snapshot_schema_id = match snapshot {
        Some(id) => table.snapshot(id)?.schema_id,
        None => None,
    };

    // The current state and branches go on taking writes, so they read with the current schema.
    let is_branch = named_ref.is_some_and(|named_ref| named_ref.ref_type == RefType::Branch);
    let is_writable = at.is_none() || is_branch;
    let schema_id = match snapshot_schema_id {
        Some(id) if !is_writable && metadata.schema(id).is_some() => id,
        _ => metadata.current_schema_id,
    };
    let ref_name = match named_ref {
        Some(_) => at,
        None => ref_pointing_to(metadata, snapshot),
    };
    Ok(PinnedSnapshot {
        snapshot,
        ref_name: ref_name.map(str::to_owned),
        schema_id,
        is_current: snapshot == metadata.current_snapshot_id,
        follows_branch: is_writable || snapshot.is_none(),
    })
}

/// Finds the one snapshot whose id the page shortens to this text, such as `1398…2552`.
fn expand_short_id(metadata: &TableMetadata, text: &str) -> Option<SnapshotId> {
    let short = text.replace("...", "…");
    if !short.contains('…') || metadata.refs.contains_key(text) {
        return None;
    }
    let ids = metadata.snapshots().iter().map(|kept| kept.snapshot_id);
    let mut matching = ids.filter(|id| short_id(*id) == short);
    matching.next().filter(|_| matching.next().is_none())
}

/// Returns `main` if it points to the snapshot, or else the first other ref that does.
fn ref_pointing_to(metadata: &TableMetadata, snapshot: Option<SnapshotId>) -> Option<&str> {
    metadata
        .refs
        .iter()
        .filter(|(_, snapshot_ref)| Some(snapshot_ref.snapshot_id) == snapshot)
        .map(|(name, _)| name.as_str())
        .min_by_key(|name| *name != MAIN_BRANCH)
}

/// Finds a snapshot as `FOR VERSION AS OF` and `FOR TIMESTAMP AS OF` do, where a name is never a
/// time and a time never a name.
pub fn pin_version(table: &Table, version: &TableVersionRef) -> Result<PinnedSnapshot> {
    let is_known = |name: &str| {
        name == MAIN_BRANCH
            || table.metadata.refs.contains_key(name)
            || name.parse::<SnapshotId>().is_ok()
    };
    match version {
        TableVersionRef::Pinned(at) => pin(table, at.as_deref()),
        TableVersionRef::Exactly {
            snapshot,
            schema_id,
        } => {
            let is_current = *snapshot == table.metadata.current_snapshot_id;
            if let Some(id) = snapshot {
                table.snapshot(*id)?;
            }
            Ok(PinnedSnapshot {
                snapshot: *snapshot,
                schema_id: *schema_id,
                is_current,
                ref_name: None,
                ..pin(table, None)?
            })
        }
        TableVersionRef::Named(name) if is_known(name) => pin(table, Some(name)),
        TableVersionRef::Named(name) => Err(Problem::new(
            Cause::NotFound,
            format!("the table has no branch or tag \"{name}\""),
        )
        .with_remedy(
            "See the branches and tags in History. For a time, write FOR TIMESTAMP AS OF.",
        )),
        TableVersionRef::AsOf(time) if parse_instant(time).is_some() => {
            pin(table, Some(&snapshot_as_of(table, time)?.to_string()))
        }
        TableVersionRef::AsOf(other) => Err(Problem::new(
            Cause::BadInput,
            format!("\"{other}\" is not a time"),
        )
        .with_remedy(TIME_FORMAT_REMEDY)),
    }
}

fn snapshot_as_of(table: &Table, at: &str) -> Result<SnapshotId> {
    let Some(time) = parse_instant(at) else {
        let detail = format!("\"{at}\" is not a snapshot id, a branch, a tag or a time");
        return Err(Problem::new(Cause::BadInput, detail).with_remedy(TIME_FORMAT_REMEDY));
    };
    let metadata = &table.metadata;
    if let Some(id) = metadata.snapshot_id_as_of(time.and_utc().timestamp_millis()) {
        return Ok(id);
    }

    let logged_times = metadata.snapshot_log.iter().map(|entry| entry.timestamp_ms);
    let remedy = match logged_times.min().and_then(DateTime::from_timestamp_millis) {
        Some(time) => format!("The snapshot log starts at {} UTC.", time.naive_utc()),
        None => "The snapshot log is empty, so select a snapshot by id, branch or tag.".to_owned(),
    };
    Err(
        Problem::new(Cause::NotFound, format!("no snapshot was current at {at}"))
            .with_remedy(remedy),
    )
}
