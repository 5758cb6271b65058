//! What expiring snapshots would remove, and what keeps the rest.

use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::units::{DAY_MS, HOUR_MS, bytes, count, counted, time};
use icesonde_maintenance::expire_snapshots;
use icesonde_maintenance::expire_snapshots::Expiry;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput, Noun};
use icesonde_table::history::operation;
use icesonde_table::reachability::Reachability;

use super::drop_partitions;
use crate::ages::{long_age, short_age};
use crate::blocks::{bar, control};
use crate::cells::{TableCells, reachable_file_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::notes::{note_on_checkpoint, retention_reasons};
use crate::options::CHECKPOINTS;
use crate::statements::upkeep;

const STOPS_IN_HISTORY: usize = 40;

/// Round ages, and ages that fall between the snapshots.
fn age_stops(analysis: &Analysis, chosen: [i64; 2]) -> ControlInput {
    let snapshots = analysis.table.metadata.snapshots();
    let age = |time_ms: i64| {
        analysis
            .now_ms()
            .saturating_sub(time_ms)
            .clamp(0, 36_500 * DAY_MS)
    };
    let rounded_up = |age: i64| {
        [(2 * DAY_MS, DAY_MS), (2 * HOUR_MS, HOUR_MS), (0, 60_000)]
            .into_iter()
            .find(|(from, _)| age >= *from)
            .map_or(0, |(_, unit)| (age / unit + 1) * unit)
    };
    let within = snapshots
        .iter()
        .step_by(snapshots.len().div_ceil(STOPS_IN_HISTORY).max(1))
        .map(|one| rounded_up(age(one.timestamp_ms)));
    let round = [0, HOUR_MS, 6 * HOUR_MS, 12 * HOUR_MS]
        .into_iter()
        .chain([1, 2, 3, 5, 7, 14, 30, 90].map(|days| days * DAY_MS));
    let stops: std::collections::BTreeSet<_> = round.chain(within).chain(chosen).collect();
    ControlInput::Slider(
        stops
            .into_iter()
            .map(|age| (short_age(age), long_age(age)))
            .collect(),
    )
}

fn count_stops(analysis: &Analysis, chosen: [u64; 2]) -> ControlInput {
    let all = analysis.table.metadata.snapshots().len().max(1) as u64;
    let round = (1..10).chain(
        (1..6).flat_map(|power| [10, 15, 20, 30, 50, 75].map(|step| step * 10_u64.pow(power - 1))),
    );
    let stops: std::collections::BTreeSet<_> = round
        .filter(|stop| *stop < all)
        .chain([all])
        .chain(chosen)
        .collect();
    ControlInput::Slider(
        stops
            .into_iter()
            .map(|stop| (stop.to_string(), counted(stop, "snapshot")))
            .collect(),
    )
}

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let table = analysis.table;
    report.section(
        "Expiring snapshots",
        "the whole table, whichever snapshot is pinned",
    );
    let (own_age, own_count) = expire_snapshots::usual_settings(table)?;
    let asked = analysis.options().expire_snapshots();
    let age_ms = asked
        .as_ref()
        .ok()
        .and_then(|asked| asked.max_age_ms)
        .unwrap_or(own_age);
    let least = asked
        .as_ref()
        .ok()
        .and_then(|asked| asked.retain_last)
        .unwrap_or(own_count);
    let planned = asked.and_then(|asked| Expiry::plan(analysis, asked));
    let mut controls = vec![
        control(
            "age",
            "Keep snapshots younger than",
            short_age(own_age),
            age_stops(analysis, [own_age, age_ms]),
        ),
        control(
            "count",
            "Keep at least, on each branch",
            own_count.to_string(),
            count_stops(analysis, [own_count, least]),
        ),
    ];
    if planned
        .as_ref()
        .is_ok_and(|planned| planned.held_by.is_some())
        || analysis.options().text("checkpoints").is_some()
    {
        let choices = CHECKPOINTS
            .iter()
            .map(|(value, text)| ((*value).to_owned(), (*text).to_owned()));
        controls.push(control(
            "checkpoints",
            "Streaming jobs' last checkpoints",
            "keep",
            ControlInput::Choice(choices.collect()),
        ));
    }
    report.add(Block::Controls(controls));
    let planned = planned?;
    let (policy, fates, expired) = (planned.policy, planned.fates.clone(), planned.expired());

    let reachable = analysis.surveys.reachable.as_ref();
    let freed = reachable.map(|reachable| expire_snapshots::freed(reachable, &fates));
    let known = freed.as_ref().and_then(|freed| freed.as_ref().ok());
    let least_mark = if reachable.is_some_and(|all| !all.unread.is_empty()) {
        "≥ "
    } else {
        ""
    };
    let figure = |text: fn(&expire_snapshots::FreedStorage) -> String| {
        known.map_or("–".to_owned(), |freed| {
            format!("{least_mark}{}", text(freed))
        })
    };
    report.stats([
        (
            "Expire",
            count(expired),
            format!("older than {} UTC", time(policy.older_than_ms)),
        ),
        (
            "Stay",
            count(fates.len() as u64 - expired),
            format!("of {}", counted(fates.len() as u64, "snapshot")),
        ),
        (
            "Files freed",
            figure(|freed| count(freed.all().files)),
            "that no snapshot left needs".to_owned(),
        ),
        (
            "Bytes freed",
            figure(|freed| bytes(freed.all().bytes)),
            "by their recorded sizes".to_owned(),
        ),
    ]);
    if let Some(freed) = known {
        let kinds = [
            ("Data files", freed.data),
            ("Delete files", freed.deletes),
            ("Manifests, lists, statistics", freed.metadata),
        ];
        report.add(Block::Bars(
            kinds
                .map(|(label, amount)| bar(label, amount.bytes, amount.text("file")))
                .into(),
        ));
    }
    match (&freed, reachable.and_then(|all| all.unread.first())) {
        (Some(Err(problem)), _) => report.add(Block::Problem(problem.clone())),
        (_, Some(_)) => report.warn("Some of the expiring snapshots' manifests cannot be read, so the files that only they list are not counted."),
        _ => report,
    }
    .offer(offers::history(analysis));
    if let Some(note) = note_on_checkpoint(&planned) {
        report.add(note);
    }
    if !planned.expired_refs.is_empty() {
        report.warn(format!(
            "These refs are past their max-ref-age-ms, or point to nothing, and go too: {}.",
            planned.expired_refs.join(", ")
        ));
    }
    if expired > 0 {
        // The listing shows whether a live file is missing, and so whether the earlier snapshots are still needed.
        report
            .offer(offers::listing(analysis))
            .statements(upkeep::expire(analysis, &planned));
    }

    let mut rows = Vec::from_iter((0..fates.len()).rev());
    rows.sort_by_key(|place| !fates[*place].is_retained());
    let sheet = Sheet::new((table.clone(), fates), rows)
        .text("Snapshot", |(table, _), place| {
            table.snapshot_cell(Some(table.metadata.snapshots()[*place].snapshot_id))
        })
        .text("Committed (UTC)", |(table, _), place| {
            Cell::Time(table.metadata.snapshots()[*place].timestamp_ms)
        })
        .text("Operation", |(table, _), place| {
            Cell::Operation(operation(&table.metadata.snapshots()[*place]))
        })
        .text("Fate", |(_, fates), place| {
            Cell::text(if fates[*place].is_retained() {
                "stays"
            } else {
                "expires"
            })
        })
        .text("Kept by", |(table, fates), place| {
            Cell::Text(retention_reasons(&fates[*place], |name| table.is_tag(name)))
        });
    report
        .section("Each snapshot", "those that stay first")
        .grid(Noun::Snapshot, sheet.boxed());
    if let (Some(reachable), Some(Ok(freed))) = (reachable, freed) {
        freed_files(reachable, freed.objects, report);
    }
    drop_partitions::write(analysis, &policy, report)
}

fn freed_files(reachable: &Arc<Reachability>, mut objects: Vec<u32>, report: &mut TopicReport) {
    if objects.is_empty() {
        return;
    }
    objects.sort_by_key(|object| reachable.object(*object).1.kind as u8);
    let sheet = Sheet::new(reachable.clone(), objects)
        .text("File", |all, object| reachable_file_cell(all, *object))
        .sorted_by(|all, object| CellSortKey::Text(all.object(*object).0.into()))
        .text("Kind", |all, object| {
            Cell::text(all.object(*object).1.kind.name())
        })
        .number("Size", |all, object| {
            Cell::or_missing(all.object(*object).1.size, Cell::Bytes)
        });
    report
        .section("Files freed", "")
        .grid(Noun::File, sheet.boxed());
}
