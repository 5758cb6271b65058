//! Choosing a snapshot by id, ref or time.

use chrono::DateTime;
use icesonde_core::relation::TableVersionRef;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::instant::parse_instant;
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::snapshot::RefType;

use crate::table::Table;

const TIME_FORMAT_REMEDY: &str =
    "Write a time as 2026-03-01 14:30. It is UTC unless it ends with an offset such as +02:00.";

/// The snapshot and the schema that an id, a ref or a time stands for.
pub struct PinnedSnapshot {
    /// It is `None` for a table with no snapshot.
    pub snapshot: Option<SnapshotId>,
    /// The branch or tag that was asked for, or else one that points here.
    pub ref_name: Option<String>,
    /// The schema in which it is read.
    pub schema_id: i32,
    /// Whether it is the table's current snapshot.
    pub is_current: bool,
    /// Whether it is the head of a branch, and so goes on to later commits.
    pub moves: bool,
}

/// Finds a snapshot by its id, a ref or a time, and with none the current one.
pub fn pin(table: &Table, at: Option<&str>) -> Result<PinnedSnapshot> {
    let metadata = &table.metadata;
    let at = at.map(str::trim).filter(|at| !at.is_empty());
    let id = at.and_then(|at| at.parse::<SnapshotId>().ok());
    let is_snapshot = id.is_some_and(|id| metadata.snapshot(id).is_some());
    let named = at
        .filter(|_| !is_snapshot)
        .and_then(|at| metadata.refs.get_key_value(at));
    let snapshot = match (at, named, id) {
        (None, ..) => metadata.current_snapshot_id,
        (_, Some((_, named)), _) => Some(named.snapshot_id),
        (.., Some(id)) => Some(id),
        (Some(MAIN_BRANCH), ..) => None,
        (Some(at), ..) => Some(snapshot_as_of(table, at)?),
    };
    let snapshot_schema_id = snapshot
        .map(|id| table.snapshot(id))
        .transpose()?
        .and_then(|snapshot| snapshot.schema_id);

    // The current state and branches go on taking writes, so they read with the current schema.
    let is_writable =
        at.is_none() || named.is_some_and(|(_, named)| named.ref_type == RefType::Branch);
    let snapshot_schema_id =
        snapshot_schema_id.filter(|id| !is_writable && metadata.schema(*id).is_some());
    let here = metadata
        .refs
        .iter()
        .filter(|(_, snapshot_ref)| Some(snapshot_ref.snapshot_id) == snapshot);
    let ref_name = named
        .or_else(|| here.min_by_key(|(name, _)| *name != MAIN_BRANCH))
        .map(|(name, _)| name.clone());
    let schema_id = snapshot_schema_id.unwrap_or(metadata.current_schema_id);
    let is_current = snapshot == metadata.current_snapshot_id;
    let moves = is_writable || snapshot.is_none();
    Ok(PinnedSnapshot {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        moves,
    })
}

/// As `FOR VERSION AS OF` and `FOR TIMESTAMP AS OF` choose, where a name is never a time and a time never a name.
pub fn version(table: &Table, version: &TableVersionRef) -> Result<PinnedSnapshot> {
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
            snapshot.map(|id| table.snapshot(id)).transpose()?;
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
        .remedy("See its refs in History. For a time, write FOR TIMESTAMP AS OF.")),
        TableVersionRef::AsOf(time) if parse_instant(time).is_some() => {
            pin(table, Some(&snapshot_as_of(table, time)?.to_string()))
        }
        TableVersionRef::AsOf(other) => Err(Problem::new(
            Cause::BadInput,
            format!("\"{other}\" is not a time"),
        )
        .remedy(TIME_FORMAT_REMEDY)),
    }
}

fn snapshot_as_of(table: &Table, at: &str) -> Result<SnapshotId> {
    let time_ms = parse_instant(at)
        .map(|time| time.and_utc().timestamp_millis())
        .ok_or_else(|| {
            Problem::new(
                Cause::BadInput,
                format!("\"{at}\" is not a snapshot id, a branch, a tag or a time"),
            )
            .remedy(TIME_FORMAT_REMEDY)
        })?;
    table.metadata.snapshot_id_as_of(time_ms).ok_or_else(|| {
        let earliest = table
            .metadata
            .snapshot_log
            .iter()
            .map(|entry| entry.timestamp_ms)
            .min();
        let remedy = match earliest.and_then(DateTime::from_timestamp_millis) {
            Some(time) => format!("The snapshot log starts at {} UTC.", time.naive_utc()),
            None => "The snapshot log is empty, so pin by id or ref.".to_owned(),
        };
        Problem::new(Cause::NotFound, format!("no snapshot was current at {at}")).remedy(remedy)
    })
}
