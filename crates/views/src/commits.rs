//! Commits, refs and the snapshot log, as grids and in detail.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use icesonde_core::{Result, SnapshotId};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink, GraphRow};
use icesonde_protocol::report::CommitReport;
use icesonde_spec::snapshot::{RefType, Snapshot};
use icesonde_table::history::{
    has_expired_parent, main_line, operation, rollbacks, rolled_back, writer,
};
use icesonde_table::table::Table;

use crate::cells::TableCells;
use crate::facts::facts;
use crate::graph::graph_rows;
use crate::grid::sheet::{Sheet, SheetRows};

/// Each snapshot's refs, and what else is special about it.
fn badges(table: &Table) -> HashMap<SnapshotId, Vec<Badge>> {
    let metadata = &table.metadata;
    let mut all = HashMap::<SnapshotId, Vec<Badge>>::new();
    let mut add = |id, kind, text: &str| all.entry(id).or_default().push(Badge::new(kind, text));
    for (name, one) in &metadata.refs {
        add(
            one.snapshot_id,
            if one.ref_type == RefType::Branch {
                BadgeKind::Branch
            } else {
                BadgeKind::Tag
            },
            name,
        );
    }
    rolled_back(metadata)
        .into_iter()
        .for_each(|id| add(id, BadgeKind::Warning, "rolled back"));
    let restored: HashSet<_> = rollbacks(metadata)
        .iter()
        .map(|rollback| rollback.to)
        .collect();
    restored
        .into_iter()
        .for_each(|id| add(id, BadgeKind::Plain, "rollback to here"));
    for orphan in metadata
        .snapshots()
        .iter()
        .filter(|one| has_expired_parent(metadata, one))
    {
        add(orphan.snapshot_id, BadgeKind::Plain, "parent expired");
    }
    let main = main_line(metadata);
    for staged in metadata
        .snapshots()
        .iter()
        .filter(|one| one.summary.get("wap.id").is_some())
    {
        if !main.contains(&staged.snapshot_id) {
            add(staged.snapshot_id, BadgeKind::Plain, "staged");
        }
    }
    all
}

struct CommitContext {
    table: Arc<Table>,
    badges: HashMap<SnapshotId, Vec<Badge>>,
}

impl CommitContext {
    fn at(&self, row: &(usize, GraphRow)) -> &Snapshot {
        &self.table.metadata.snapshots()[row.0]
    }

    fn count(&self, row: &(usize, GraphRow), key: &str) -> Cell {
        Cell::or_missing(self.at(row).summary_count(key), Cell::Count)
    }
}

/// Newest first. The counts are the summaries' own.
pub(crate) fn commit_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    let rows: Vec<_> = (0..table.metadata.snapshots().len())
        .rev()
        .zip(graph_rows(&table.metadata))
        .collect();
    Sheet::new(
        CommitContext {
            table: table.clone(),
            badges: badges(table),
        },
        rows,
    )
    .number("", |_, (_, graph)| Cell::Graph(*graph))
    .unsorted()
    .text("Snapshot", |c, row| {
        c.table.snapshot_cell(Some(c.at(row).snapshot_id))
    })
    .text("Committed (UTC)", |c, row| {
        Cell::Time(c.at(row).timestamp_ms)
    })
    .text("Operation", |c, row| Cell::Operation(operation(c.at(row))))
    .text("Refs", |c, row| {
        Cell::Badges(
            c.badges
                .get(&c.at(row).snapshot_id)
                .cloned()
                .unwrap_or_default(),
        )
    })
    .text("Writer", |c, row| {
        Cell::or_missing(writer(c.at(row)), Cell::Text)
    })
    .number("+ Files", |c, row| c.count(row, "added-data-files"))
    .number("− Files", |c, row| c.count(row, "deleted-data-files"))
    .number("+ Rows", |c, row| c.count(row, "added-records"))
    .number("+ Delete files", |c, row| {
        c.count(row, "added-delete-files")
    })
    .boxed()
}

pub(crate) fn ref_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    fn days(ms: Option<i64>) -> Cell {
        Cell::or_missing(ms, |ms| match ms {
            i64::MAX => Cell::text("for ever"),
            _ => Cell::Text(format!("{} days", (ms as f64 / 864_000.0).round() / 100.0)),
        })
    }
    Sheet::new(
        table.clone(),
        table.metadata.refs.clone().into_iter().collect(),
    )
    .text("Name", |_, (name, _)| {
        Cell::Link(name.clone(), CellLink::Ref(name.clone()))
    })
    .text("Type", |_, (_, one)| {
        Cell::text(if one.ref_type == RefType::Branch {
            "branch"
        } else {
            "tag"
        })
    })
    .text("Snapshot", |table, (_, one)| {
        table.snapshot_cell(Some(one.snapshot_id))
    })
    .text("Committed (UTC)", |table, (_, one)| {
        Cell::or_missing(table.metadata.snapshot(one.snapshot_id), |snapshot| {
            Cell::Time(snapshot.timestamp_ms)
        })
    })
    .number("Max ref age", |_, (_, one)| days(one.max_ref_age_ms))
    .unsorted()
    .number("Max snapshot age", |_, (_, one)| {
        days(one.max_snapshot_age_ms)
    })
    .unsorted()
    .number("Min snapshots", |_, (_, one)| {
        Cell::or_missing(one.min_snapshots_to_keep, Cell::Number)
    })
    .boxed()
}

/// Every move of `main`, newest first.
pub(crate) fn snapshot_log_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    let main = main_line(&table.metadata);
    let backwards: HashSet<_> = rollbacks(&table.metadata)
        .iter()
        .map(|one| (one.time_ms, one.to))
        .collect();
    let rows = table.metadata.snapshot_log.iter().rev().map(|entry| {
        (
            *entry,
            backwards.contains(&(entry.timestamp_ms, entry.snapshot_id)),
            main.contains(&entry.snapshot_id),
        )
    });
    Sheet::new(table.clone(), rows.collect())
        .text("Made current (UTC)", |_, (entry, ..)| {
            Cell::Time(entry.timestamp_ms)
        })
        .text("Snapshot", |table, (entry, ..)| {
            table.snapshot_cell(Some(entry.snapshot_id))
        })
        .text("How", |table, (entry, is_rollback, _)| {
            match table.metadata.snapshot(entry.snapshot_id) {
                _ if *is_rollback => Cell::Badges(vec![Badge::new(BadgeKind::Warning, "rollback")]),
                snapshot => {
                    Cell::or_missing(snapshot, |snapshot| Cell::Operation(operation(snapshot)))
                }
            }
        })
        .text("Still on main", |_, (.., on_main)| {
            Cell::text(if *on_main { "yes" } else { "no" })
        })
        .boxed()
}

pub(crate) fn commit_report(table: &Table, id: SnapshotId) -> Result<CommitReport> {
    let snapshot = table.snapshot(id)?;
    let summary = snapshot
        .summary
        .to_map()
        .into_iter()
        .filter(|(key, _)| *key != "operation")
        .map(|(key, text)| {
            let is_amount = ["added-", "deleted-", "removed-", "total-"]
                .iter()
                .any(|start| key.starts_with(start));
            let value = match text.parse() {
                Ok(size) if is_amount && key.ends_with("-size") => Cell::Bytes(size),
                Ok(count) if is_amount => Cell::Count(count),
                _ => Cell::text(text),
            };
            (key, value)
        });
    Ok(CommitReport {
        facts: facts([
            ("Snapshot", Cell::Code(id.to_string())),
            (
                "Refs",
                Cell::or_missing(badges(table).remove(&id), Cell::Badges),
            ),
            ("Operation", Cell::Operation(operation(snapshot))),
            ("Committed (UTC)", Cell::Time(snapshot.timestamp_ms)),
            (
                "Writer",
                Cell::Text(writer(snapshot).unwrap_or_else(|| "not recorded".to_owned())),
            ),
            ("Parent", table.snapshot_cell(snapshot.parent_snapshot_id)),
            ("Sequence number", Cell::Number(snapshot.sequence_number)),
            (
                "First row id",
                Cell::or_missing(snapshot.first_row_id, Cell::Number),
            ),
            (
                "Schema",
                Cell::or_missing(snapshot.schema_id, |id| {
                    Cell::Link(id.to_string(), CellLink::Schema(id))
                }),
            ),
            (
                "Manifest list",
                Cell::or_missing(snapshot.manifest_list.clone(), |p| {
                    Cell::Link(p, CellLink::ManifestList)
                }),
            ),
        ]),
        summary: facts(summary),
    })
}
