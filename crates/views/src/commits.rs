//! Shows commits, refs and the snapshot log as grids, and one commit in detail.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use icesonde_core::{Result, SnapshotId};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink, GraphRow};
use icesonde_protocol::report::CommitReport;
use icesonde_spec::snapshot::{RefType, Snapshot};
use icesonde_table::history::{
    engine_name, has_expired_parent, main_snapshot_ids, operation, rollbacks,
    rolled_back_snapshot_ids,
};
use icesonde_table::table::Table;

use crate::cells::{TableCells, badge_cell};
use crate::facts::facts;
use crate::graph::graph_rows;
use crate::grid::sheet::{Sheet, SheetRows};

/// Finds each snapshot's refs, and what else is special about it.
fn snapshot_badges(table: &Table) -> HashMap<SnapshotId, Vec<Badge>> {
    let metadata = &table.metadata;
    let mut badges = HashMap::<SnapshotId, Vec<Badge>>::new();
    let mut add = |id, kind, text: &str| badges.entry(id).or_default().push(Badge::new(kind, text));

    for (name, reference) in &metadata.refs {
        let kind = if reference.ref_type == RefType::Branch {
            BadgeKind::Branch
        } else {
            BadgeKind::Tag
        };
        add(reference.snapshot_id, kind, name);
    }

    for id in rolled_back_snapshot_ids(metadata) {
        add(id, BadgeKind::Warning, "rolled back");
    }
    let restored: HashSet<_> = rollbacks(metadata)
        .iter()
        .map(|rollback| rollback.to)
        .collect();
    for id in restored {
        add(id, BadgeKind::Plain, "rollback target");
    }

    for snapshot in metadata.snapshots() {
        if has_expired_parent(metadata, snapshot) {
            add(snapshot.snapshot_id, BadgeKind::Plain, "parent expired");
        }
    }

    let main = main_snapshot_ids(metadata);
    for snapshot in metadata.snapshots() {
        if snapshot.summary.get("wap.id").is_some() && !main.contains(&snapshot.snapshot_id) {
            add(snapshot.snapshot_id, BadgeKind::Plain, "staged");
        }
    }
    badges
}

/// What the rows of the grid of commits share.
struct CommitContext {
    table: Arc<Table>,
    badges: HashMap<SnapshotId, Vec<Badge>>,
}

struct CommitRow {
    /// The snapshot's index in the table's metadata.
    index: usize,
    graph: GraphRow,
}

impl CommitContext {
    fn snapshot(&self, row: &CommitRow) -> &Snapshot {
        &self.table.metadata.snapshots()[row.index]
    }

    fn summary_count(&self, row: &CommitRow, key: &str) -> Cell {
        Cell::or_missing(self.snapshot(row).summary_count(key), Cell::Count)
    }
}

/// Lists every snapshot, newest first, with the counts that its summary states.
pub(crate) fn commit_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    let rows = (0..table.metadata.snapshots().len())
        .rev()
        .zip(graph_rows(&table.metadata))
        .map(|(index, graph)| CommitRow { index, graph })
        .collect();
    let context = CommitContext {
        table: table.clone(),
        badges: snapshot_badges(table),
    };
    Sheet::new(context, rows)
        .number("", |_, row| Cell::Graph(row.graph))
        .unsorted()
        .text("Snapshot", |context, row| {
            let id = context.snapshot(row).snapshot_id;
            context.table.snapshot_cell(Some(id))
        })
        .text("Committed (UTC)", |context, row| {
            Cell::Time(context.snapshot(row).timestamp_ms)
        })
        .text("Operation", |context, row| {
            Cell::Operation(operation(context.snapshot(row)))
        })
        .text("Refs", |context, row| {
            let badges = context.badges.get(&context.snapshot(row).snapshot_id);
            Cell::Badges(badges.cloned().unwrap_or_default())
        })
        .text("Writer", |context, row| {
            Cell::or_missing(engine_name(context.snapshot(row)), Cell::Text)
        })
        .number("+ Files", |context, row| {
            context.summary_count(row, "added-data-files")
        })
        .number("− Files", |context, row| {
            context.summary_count(row, "deleted-data-files")
        })
        .number("+ Rows", |context, row| {
            context.summary_count(row, "added-records")
        })
        .number("− Rows", |context, row| {
            context.summary_count(row, "deleted-records")
        })
        .number("+ Delete files", |context, row| {
            context.summary_count(row, "added-delete-files")
        })
        .boxed()
}

/// Shows a ref's retention in days, to two decimals.
fn days_cell(age_ms: Option<i64>) -> Cell {
    match age_ms {
        None => Cell::Missing,
        Some(i64::MAX) => Cell::text("forever"),
        Some(age_ms) => {
            let hundredths = (age_ms as f64 / 864_000.0).round();
            Cell::Text(format!("{} days", hundredths / 100.0))
        }
    }
}

/// Lists the table's branches and tags, with their retention settings.
pub(crate) fn ref_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    let refs = table.metadata.refs.clone().into_iter().collect();
    Sheet::new(table.clone(), refs)
        .text("Name", |_, (name, _)| {
            Cell::Link(name.clone(), CellLink::Ref(name.clone()))
        })
        .text("Type", |_, (_, reference)| {
            let is_branch = reference.ref_type == RefType::Branch;
            Cell::text(if is_branch { "branch" } else { "tag" })
        })
        .text("Snapshot", |table, (_, reference)| {
            table.snapshot_cell(Some(reference.snapshot_id))
        })
        .text("Committed (UTC)", |table, (_, reference)| {
            let snapshot = table.metadata.snapshot(reference.snapshot_id);
            Cell::or_missing(snapshot, |snapshot| Cell::Time(snapshot.timestamp_ms))
        })
        .number("Max ref age", |_, (_, reference)| {
            days_cell(reference.max_ref_age_ms)
        })
        .unsorted()
        .number("Max snapshot age", |_, (_, reference)| {
            days_cell(reference.max_snapshot_age_ms)
        })
        .unsorted()
        .number("Min snapshots", |_, (_, reference)| {
            Cell::or_missing(reference.min_snapshots_to_keep, Cell::Number)
        })
        .boxed()
}

struct SnapshotLogRow {
    timestamp_ms: i64,
    snapshot_id: SnapshotId,
    is_rollback: bool,
    is_on_main: bool,
}

/// Lists every move of `main` that the snapshot log records, newest first.
pub(crate) fn snapshot_log_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    let main = main_snapshot_ids(&table.metadata);
    let backward_moves: HashSet<_> = rollbacks(&table.metadata)
        .iter()
        .map(|rollback| (rollback.time_ms, rollback.to))
        .collect();
    let entries = table.metadata.snapshot_log.iter().rev();
    let rows = entries.map(|entry| SnapshotLogRow {
        timestamp_ms: entry.timestamp_ms,
        snapshot_id: entry.snapshot_id,
        is_rollback: backward_moves.contains(&(entry.timestamp_ms, entry.snapshot_id)),
        is_on_main: main.contains(&entry.snapshot_id),
    });
    Sheet::new(table.clone(), rows.collect())
        .text("Made current (UTC)", |_, row| Cell::Time(row.timestamp_ms))
        .text("Snapshot", |table, row| {
            table.snapshot_cell(Some(row.snapshot_id))
        })
        .text("Operation", |table, row| {
            if row.is_rollback {
                return badge_cell(BadgeKind::Warning, "rollback");
            }
            let snapshot = table.metadata.snapshot(row.snapshot_id);
            Cell::or_missing(snapshot.map(operation), Cell::Operation)
        })
        .text("Still on main", |_, row| {
            Cell::text(if row.is_on_main { "yes" } else { "no" })
        })
        .boxed()
}

/// Shows a value of a summary as a size or a count, if its key says that it is one.
fn summary_cell(key: &str, text: &str) -> Cell {
    let is_amount = ["added-", "deleted-", "removed-", "total-"]
        .iter()
        .any(|prefix| key.starts_with(prefix));
    match text.parse() {
        Ok(size) if is_amount && key.ends_with("-size") => Cell::Bytes(size),
        Ok(count) if is_amount => Cell::Count(count),
        _ => Cell::text(text),
    }
}

/// Describes one snapshot and its summary. It fails if the table has no such snapshot.
pub(crate) fn commit_report(table: &Table, id: SnapshotId) -> Result<CommitReport> {
    let snapshot = table.snapshot(id)?;
    let summary = snapshot
        .summary
        .to_map()
        .into_iter()
        .filter(|(key, _)| *key != "operation")
        .map(|(key, text)| (key, summary_cell(key, text)));

    let refs = Cell::or_missing(snapshot_badges(table).remove(&id), Cell::Badges);
    let writer_name = engine_name(snapshot).unwrap_or_else(|| "not recorded".to_owned());
    let first_row_id = Cell::or_missing(snapshot.first_row_id, Cell::Number);
    let schema = Cell::or_missing(snapshot.schema_id, |id| {
        Cell::Link(id.to_string(), CellLink::Schema(id))
    });
    let manifest_list = Cell::or_missing(snapshot.manifest_list.clone(), |path| {
        Cell::Link(path, CellLink::ManifestList)
    });
    Ok(CommitReport {
        facts: facts([
            ("Snapshot", Cell::Code(id.to_string())),
            ("Refs", refs),
            ("Operation", Cell::Operation(operation(snapshot))),
            ("Committed (UTC)", Cell::Time(snapshot.timestamp_ms)),
            ("Writer", Cell::Text(writer_name)),
            ("Parent", table.snapshot_cell(snapshot.parent_snapshot_id)),
            ("Sequence number", Cell::Number(snapshot.sequence_number)),
            ("First row id", first_row_id),
            ("Schema", schema),
            ("Manifest list", manifest_list),
        ]),
        summary: facts(summary),
    })
}
