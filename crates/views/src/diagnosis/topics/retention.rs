//! Writes the Retention view: what expiring snapshots would remove, and what keeps the rest.

mod refs;

use std::collections::BTreeSet;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_core::units::{DAY_MS, HOUR_MS, bytes, count, counted, time};
use icesonde_maintenance::expire_snapshots;
use icesonde_maintenance::expire_snapshots::{Expiry, FreedFiles};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput, RowNoun};
use icesonde_spec::retention::SnapshotRetention;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::history::operation;
use icesonde_table::reachability::Reachability;
use icesonde_table::table::Table;

use super::drop_partitions;
use crate::ages::{age_slider, short_age};
use crate::blocks::{bar, control, fixed_choice, stat};
use crate::cells::{TableCells, reachable_file_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::notes::{expired_refs_text, note_on_checkpoint, retention_reasons};
use crate::options::CHECKPOINTS;
use crate::statements::cleanup;

/// The most stops of the slider of ages that are taken from the snapshots' own ages.
const STOPS_IN_HISTORY: usize = 40;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section(
        "Expire snapshots",
        "the whole table, whichever snapshot is selected",
    );
    let expiry = plan_with_controls(analysis, report)?;

    let reachable = analysis.collected.reachable.as_ref();
    let freed = reachable
        .map(|reachable| expire_snapshots::find_freed_files(reachable, &expiry.retentions));
    write_totals(analysis, &expiry, freed.as_ref(), report);
    report.offer(offers::history(analysis));
    if let Some(note) = note_on_checkpoint(&expiry) {
        report.add(note);
    }
    if !expiry.expired_refs.is_empty() {
        report.warn(expired_refs_text(&expiry.expired_refs));
    }
    if expiry.expired_count() > 0 {
        // The listing shows whether a live file is missing, and so whether the earlier snapshots
        // are still needed.
        report.offer(offers::listing(analysis));
        report.statements(cleanup::expire(analysis, &expiry));
    }

    if let Some(reachable) = reachable
        && matches!(freed, Some(Ok(_)))
    {
        refs::write(analysis, &expiry, reachable, report);
    }
    write_snapshots(analysis, expiry.retentions, report);
    if let Some(reachable) = reachable
        && let Some(Ok(freed)) = freed
    {
        write_freed_files(reachable, freed.file_indices, report);
    }
    drop_partitions::write(analysis, &expiry.policy, report)
}

/// Plans the expiry that the controls ask for.
///
/// The controls are added even if their values are refused, so that those can be corrected.
fn plan_with_controls(analysis: &Analysis, report: &mut TopicReport) -> Result<Expiry> {
    let defaults = expire_snapshots::effective_retention(analysis.table)?;
    let asked = analysis.options().expire_snapshots();
    let asked_age_ms = asked.as_ref().ok().and_then(|asked| asked.max_age_ms);
    let asked_count = asked.as_ref().ok().and_then(|asked| asked.retain_last);
    let planned = asked.and_then(|asked| Expiry::plan(analysis, asked));

    let mut ages_ms = age_stops(analysis);
    ages_ms.insert(defaults.max_age_ms);
    ages_ms.extend(asked_age_ms);
    let mut counts = count_stops(analysis);
    counts.insert(defaults.retain_last);
    counts.extend(asked_count);
    let counts = counts
        .into_iter()
        .map(|stop| (stop.to_string(), counted(stop, "snapshot")));

    let mut controls = vec![
        control(
            "age",
            "Max snapshot age",
            short_age(defaults.max_age_ms),
            age_slider(ages_ms),
        ),
        control(
            "count",
            "Min snapshots per branch",
            defaults.retain_last.to_string(),
            ControlInput::Slider(counts.collect()),
        ),
    ];
    let is_held_back = planned
        .as_ref()
        .is_ok_and(|expiry| expiry.retaining_job.is_some());
    if is_held_back || analysis.options().text("checkpoints").is_some() {
        controls.push(control(
            "checkpoints",
            "Streaming jobs' last checkpoints",
            "keep",
            fixed_choice(CHECKPOINTS),
        ));
    }
    report.add(Block::Controls(controls));
    planned
}

/// Lists round ages, and ages that fall between the snapshots, in milliseconds.
fn age_stops(analysis: &Analysis) -> BTreeSet<i64> {
    let mut stops = BTreeSet::new();
    stops.extend([0, 1, 6, 12].map(|hours| hours * HOUR_MS));
    stops.extend([1, 2, 3, 5, 7, 14, 30, 90].map(|days| days * DAY_MS));

    let snapshots = analysis.table.metadata.snapshots();
    let step = snapshots.len().div_ceil(STOPS_IN_HISTORY).max(1);
    for snapshot in snapshots.iter().step_by(step) {
        let age_ms = analysis.now_ms().saturating_sub(snapshot.timestamp_ms);
        stops.insert(next_round_age(age_ms.clamp(0, 36_500 * DAY_MS)));
    }
    stops
}

/// Returns the next whole number of days, hours or minutes above an age that is not negative.
fn next_round_age(age_ms: i64) -> i64 {
    let unit_ms = if age_ms >= 2 * DAY_MS {
        DAY_MS
    } else if age_ms >= 2 * HOUR_MS {
        HOUR_MS
    } else {
        60_000
    };
    (age_ms / unit_ms + 1) * unit_ms
}

/// Lists round numbers of snapshots, up to the number that the table has.
fn count_stops(analysis: &Analysis) -> BTreeSet<u64> {
    let snapshots = analysis.table.metadata.snapshots().len().max(1) as u64;
    let round =
        (0..5).flat_map(|power| [10, 15, 20, 30, 50, 75].map(|step| step * 10_u64.pow(power)));
    (1..10)
        .chain(round)
        .filter(|stop| *stop < snapshots)
        .chain([snapshots])
        .collect()
}

/// Writes how many snapshots expire and, once the history has been read, what that frees.
fn write_totals(
    analysis: &Analysis,
    expiry: &Expiry,
    freed: Option<&Result<FreedFiles>>,
    report: &mut TopicReport,
) {
    let reachable = analysis.collected.reachable.as_ref();
    let has_unread = reachable.is_some_and(|reachable| !reachable.unread.is_empty());
    let mark = if has_unread { "≥ " } else { "" };
    let freed_figure = |text: fn(Amount) -> String| match freed {
        Some(Ok(freed)) => format!("{mark}{}", text(freed.total())),
        _ => "–".to_owned(),
    };
    let snapshots = expiry.retentions.len() as u64;
    let expired = expiry.expired_count();
    report.stats(vec![
        stat(
            "Snapshots to expire",
            count(expired),
            format!(
                "{} in total older than {} UTC",
                count(expiry.older_count(&analysis.table.metadata)),
                time(expiry.age_cutoff_ms())
            ),
        ),
        stat(
            "Snapshots retained",
            count(snapshots - expired),
            format!("of {}", counted(snapshots, "snapshot")),
        ),
        stat(
            "Files freed",
            freed_figure(|amount| count(amount.files)),
            "not referenced by a retained snapshot",
        ),
        stat(
            "Bytes freed",
            freed_figure(|amount| bytes(amount.bytes)),
            "from sizes recorded in metadata",
        ),
        stat(
            "Metadata file",
            bytes(analysis.table.metadata_bytes.len() as u64),
            "current size; lists every snapshot",
        ),
    ]);

    match freed {
        None => {}
        Some(Err(problem)) => {
            report.add(Block::Problem(problem.clone()));
        }
        Some(Ok(freed)) => {
            let size_bar =
                |label: &str, amount: Amount| bar(label, amount.bytes, amount.describe("file"));
            report.add(Block::Bars(vec![
                size_bar("Data files", freed.data),
                size_bar("Delete files", freed.deletes),
                size_bar("Manifests, manifest lists, statistics", freed.metadata),
            ]));
            if has_unread {
                report.warn(
                    "Some of the expiring snapshots' manifests cannot be read, so files that are \
                     listed only in those manifests are not counted.",
                );
            }
        }
    }
}

/// What the rows of the grid of snapshots share. Each row is a snapshot's index.
struct RetentionContext {
    table: Arc<Table>,
    retentions: Vec<SnapshotRetention>,
}

impl RetentionContext {
    fn snapshot(&self, index: usize) -> &Snapshot {
        &self.table.metadata.snapshots()[index]
    }
}

fn write_snapshots(
    analysis: &Analysis,
    retentions: Vec<SnapshotRetention>,
    report: &mut TopicReport,
) {
    let mut indexes = Vec::from_iter((0..retentions.len()).rev());
    indexes.sort_by_key(|index| !retentions[*index].is_retained());
    let context = RetentionContext {
        table: analysis.table.clone(),
        retentions,
    };
    let sheet = Sheet::new(context, indexes)
        .text("Snapshot", |context, index| {
            let id = context.snapshot(*index).snapshot_id;
            context.table.snapshot_cell(Some(id))
        })
        .text("Committed (UTC)", |context, index| {
            Cell::Time(context.snapshot(*index).timestamp_ms)
        })
        .text("Operation", |context, index| {
            Cell::Operation(operation(context.snapshot(*index)))
        })
        .text("Status", |context, index| {
            let is_retained = context.retentions[*index].is_retained();
            Cell::text(if is_retained { "retained" } else { "expires" })
        })
        .text("Kept by", |context, index| {
            let retention = &context.retentions[*index];
            Cell::Text(retention_reasons(&context.table, retention))
        });
    report
        .section("Expiry by snapshot", "retained snapshots first")
        .grid(RowNoun::Snapshot, sheet.boxed());
}

fn write_freed_files(
    reachable: &Arc<Reachability>,
    mut objects: Vec<u32>,
    report: &mut TopicReport,
) {
    if objects.is_empty() {
        return;
    }
    objects.sort_by_key(|object| reachable.file(*object).kind as u8);
    let sheet = Sheet::new(reachable.clone(), objects)
        .text("File", |reachable, object| {
            reachable_file_cell(reachable, *object)
        })
        .sorted_by(|reachable, object| {
            let path = reachable.path(*object);
            CellSortKey::Text(path.into())
        })
        .text("File type", |reachable, object| {
            Cell::text(reachable.file(*object).kind.name())
        })
        .number("Size", |reachable, object| {
            Cell::or_missing(reachable.file(*object).size, Cell::Bytes)
        });
    report
        .section("Files freed", "")
        .grid(RowNoun::File, sheet.boxed());
}
