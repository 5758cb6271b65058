//! Says what each metadata file changed, and when the schema, the spec and the properties did.

use std::cmp::Reverse;
use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_core::units::{counted, short_id, time};
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::RowNoun;
use icesonde_protocol::report::{EvolutionChange, EvolutionKind, EvolutionVersion};
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::snapshot::{RefType, SnapshotRef};
use icesonde_table::metadata_log::{MetadataChange, MetadataVersion};
use icesonde_table::table::Table;

use crate::cells::TableCells;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::evolution::{schema_changes, schema_report, sort_label, spec_changes};
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

const SCHEMA: &str = "Schema";
const PARTITION_SPEC: &str = "Partition spec";
const SORT_ORDER: &str = "Sort order";

fn evolution_text(changes: &[EvolutionChange]) -> String {
    let texts = changes.iter().map(|change| match change.kind {
        EvolutionKind::Added => format!("added {}", change.text),
        EvolutionKind::Dropped => format!("dropped {}", change.text),
        EvolutionKind::Changed => change.text.clone(),
    });
    Vec::from_iter(texts).join(", ")
}

fn ref_kind(reference: &SnapshotRef) -> &'static str {
    match reference.ref_type {
        RefType::Branch => "Branch",
        _ => "Tag",
    }
}

/// Gives what a change is of, and the change in words.
fn describe(table: &Table, change: &MetadataChange) -> (&'static str, String) {
    match change {
        MetadataChange::FormatVersion([old, new]) => ("Format version", format!("{old} to {new}")),
        MetadataChange::Location(location) => ("Location", format!("set to {location}")),
        MetadataChange::Schema([old, new]) => (SCHEMA, evolution_text(&schema_changes(old, new))),
        MetadataChange::PartitionSpec([old, new]) => {
            let changes = spec_changes(&table.columns, old, new);
            (PARTITION_SPEC, evolution_text(&changes))
        }
        MetadataChange::SortOrder(None) => (SORT_ORDER, "removed".to_owned()),
        MetadataChange::SortOrder(Some(order)) => (
            SORT_ORDER,
            format!("set to {}", sort_label(&table.columns, order)),
        ),
        MetadataChange::Property(name, values) => {
            let text = match values {
                [Some(old), Some(new)] => format!("{name} changed from {old} to {new}"),
                [None, Some(new)] => format!("{name} set to {new}"),
                [_, None] => format!("{name} removed"),
            };
            ("Property", text)
        }
        MetadataChange::Ref(name, [old, new]) => {
            let what = match (old, new) {
                (Some(old), Some(new)) if old.snapshot_id == new.snapshot_id => {
                    "given new retention settings".to_owned()
                }
                (Some(_), Some(new)) => format!("moved to {}", short_id(new.snapshot_id)),
                (None, Some(new)) => format!("created at {}", short_id(new.snapshot_id)),
                (_, None) => "dropped".to_owned(),
            };
            let kind = new.as_ref().or(old.as_ref()).map_or("Ref", ref_kind);
            (kind, format!("{name} {what}"))
        }
        MetadataChange::SnapshotAdded(id, operation) => {
            let operation = operation.as_deref().unwrap_or("unknown operation");
            ("Snapshot", format!("added {} ({operation})", short_id(*id)))
        }
        MetadataChange::SnapshotsRemoved(snapshots) => (
            "Snapshots",
            format!("expired {}", counted(*snapshots, "snapshot")),
        ),
        MetadataChange::Statistics => ("Statistics", "files added or removed".to_owned()),
    }
}

/// Says in a line what a version changed.
fn version_text(table: &Table, version: &MetadataVersion) -> String {
    let changes = match &version.changes {
        Ok(Some(changes)) => changes,
        Ok(None) => return "This is the earliest version that can be read".to_owned(),
        Err(problem) => return format!("It cannot be read: {}", problem.detail),
    };
    // That a commit moves `main` to its own snapshot goes without saying.
    let is_implied = |change: &&MetadataChange| {
        match change {
        MetadataChange::Ref(name, [_, Some(head)]) if name == MAIN_BRANCH => changes.iter().any(
            |other| matches!(other, MetadataChange::SnapshotAdded(id, _) if *id == head.snapshot_id),
        ),
        _ => false,
    }
    };
    let texts = changes
        .iter()
        .filter(|change| !is_implied(change))
        .map(|change| {
            let (subject, text) = describe(table, change);
            format!("{subject}: {text}")
        });
    let mut text = Vec::from_iter(texts).join("; ");
    if text.is_empty() {
        text.push_str("No change to snapshots, refs, schema, partitioning or properties");
    }
    if version.unread_before > 0 {
        let unread = counted(version.unread_before.into(), "unreadable version");
        text += &format!(" (together with {unread} before it)");
    }
    text
}

/// A metadata file in the grid of the log.
struct LogRow {
    /// The file's recorded path, or `None` for the version that is open.
    path: Option<String>,
    time_ms: Option<i64>,
    /// It is `None` until the files have been read.
    changes: Option<String>,
}

/// Writes the metadata log, newest first, with what each version changed once that has been read.
pub(super) fn write_log(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let table = analysis.table;
    let metadata = &table.metadata;
    let versions = analysis.collected.metadata_versions.as_deref();
    let earlier = metadata.metadata_log.iter();
    let earlier =
        earlier.map(|entry| (Some(entry.metadata_file.clone()), Some(entry.timestamp_ms)));
    let mut rows: Vec<_> = earlier
        .chain([(None, metadata.last_updated_ms)])
        .enumerate()
        .map(|(index, (path, time_ms))| LogRow {
            path,
            time_ms,
            changes: versions.and_then(|all| Some(version_text(table, all.get(index)?))),
        })
        .collect();
    rows.reverse();

    let sheet = Sheet::new(table.clone(), rows)
        .text("Written (UTC)", |_, row| {
            Cell::or_missing(row.time_ms, Cell::Time)
        })
        .text("What it changed", |_, row| {
            Cell::or_missing(row.changes.clone(), Cell::Text)
        })
        .unsorted()
        .text("Current snapshot", |table, row| {
            let as_of = |time_ms| table.metadata.snapshot_id_as_of(time_ms);
            table.snapshot_cell(match row.path {
                Some(_) => row.time_ms.and_then(as_of),
                None => table.metadata.current_snapshot_id,
            })
        })
        .text("Metadata file", |table, row| match &row.path {
            Some(path) => match table.resolve(None, path) {
                Ok(location) => Cell::Link(path.clone(), CellLink::Metadata(location)),
                Err(_) => Cell::Code(path.clone()),
            },
            None => Cell::text("the open version"),
        });
    report.section(
        "Metadata log",
        "newest first · click a file to open that version",
    );
    report.offer(offers::metadata_log(analysis));
    report.grid(RowNoun::Version, sheet.boxed());
    Ok(())
}

/// One change of the schema, the partitioning or a property.
struct DatedChange {
    /// The time of the change or, unless `is_exact`, a time by which it had been made.
    time_ms: Option<i64>,
    is_exact: bool,
    subject: &'static str,
    text: String,
}

/// Writes the section that dates each change of the table's definition.
pub(super) fn write_definition_changes(analysis: &Analysis, report: &mut TopicReport) {
    report.section("Schema, partitioning and property changes", "newest first");
    let Some(versions) = &analysis.collected.metadata_versions else {
        report.offer(offers::metadata_log(analysis));
        return;
    };
    let table = analysis.table;
    let oldest_read = versions.iter().find(|version| version.changes.is_ok());
    let known_since_ms = oldest_read.and_then(|version| version.time_ms);

    let mut rows = Vec::new();
    let mut dated = HashSet::new();
    for version in versions.iter() {
        for change in version.changes.iter().flatten().flatten() {
            match change {
                MetadataChange::Schema([_, new]) => dated.insert((SCHEMA, new.schema_id)),
                MetadataChange::PartitionSpec([_, new]) => {
                    dated.insert((PARTITION_SPEC, new.spec_id))
                }
                MetadataChange::SortOrder(new) => {
                    dated.insert((SORT_ORDER, new.as_ref().map_or(0, |order| order.order_id)))
                }
                MetadataChange::Property(..)
                | MetadataChange::FormatVersion(_)
                | MetadataChange::Location(_) => true,
                _ => continue,
            };
            let (subject, text) = describe(table, change);
            rows.push(DatedChange {
                time_ms: version.time_ms,
                is_exact: version.unread_before == 0,
                subject,
                text,
            });
        }
    }

    // The open version still lists the schemas, specs and sort orders from before its log.
    let evolution = schema_report(table);
    for (subject, all) in [
        (SCHEMA, evolution.schemas),
        (PARTITION_SPEC, evolution.specs),
        (SORT_ORDER, evolution.sort_orders),
    ] {
        let is_undated = |version: &EvolutionVersion| {
            !version.changes.is_empty() && !dated.contains(&(subject, version.id))
        };
        for version in all.into_iter().filter(is_undated) {
            let times = version.first_used_ms.into_iter().chain(known_since_ms);
            rows.push(DatedChange {
                time_ms: times.min(),
                is_exact: false,
                subject,
                text: evolution_text(&version.changes),
            });
        }
    }
    rows.sort_by_key(|row| Reverse(row.time_ms));

    let since = known_since_ms.map_or(String::new(), |ms| format!(" since {} UTC", time(ms)));
    if rows.is_empty() {
        report.text(format!("The metadata files show no such change{since}."));
        return;
    }
    let sheet = Sheet::new((), rows)
        .text("Changed (UTC)", |_, row| match row.time_ms {
            Some(time_ms) if row.is_exact => Cell::Time(time_ms),
            Some(time_ms) => Cell::Text(format!("by {} UTC", time(time_ms))),
            None => Cell::Missing,
        })
        .sorted_by(|_, row| {
            row.time_ms
                .map_or(CellSortKey::Missing, |ms| CellSortKey::Number(ms.into()))
        })
        .text("What", |_, row| Cell::text(row.subject))
        .text("Change", |_, row| Cell::text(&row.text));
    report.grid(RowNoun::Change, sheet.boxed());
    report.text(format!(
        "Exact dates and property changes are known{since}, which is as far back as the metadata \
         files go."
    ));
}
