//! Every byte under the table's location.

use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share};
use icesonde_core::units::{DAY_MS, bytes, counted, percent, time};
use icesonde_maintenance::collect::inventory::ObjectListing;
use icesonde_maintenance::metadata_files::root;
use icesonde_maintenance::storage_breakdown::{
    ObjectUse, StorageBreakdown, USUAL_GUARD_MS, uses_of,
};
use icesonde_maintenance::{safeguards, storage_breakdown};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, ControlInput, Noun};

use crate::ages::{long_age, short_age};
use crate::blocks::{bar, control};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::notes::doubt_text;
use crate::statements::upkeep;

/// The first `always` uses are drawn even if nothing has them.
fn bars(amount: impl Fn(ObjectUse) -> Amount, always: usize) -> Vec<Bar> {
    let amounts = ObjectUse::ALL.map(|one| (one, amount(one)));
    let all: Amount = amounts.iter().map(|(_, amount)| *amount).sum();
    let drawn = amounts
        .into_iter()
        .filter(|(one, amount)| (*one as usize) < always || amount.files > 0);
    drawn
        .map(|(one, own)| {
            bar(
                use_name(one),
                own.bytes,
                format!(
                    "{} · {}",
                    own.text("file"),
                    percent(share(own.bytes, all.bytes))
                ),
            )
        })
        .collect()
}

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section("Storage account", root(analysis.table));
    match (&analysis.surveys.reachable, &analysis.surveys.inventory) {
        (_, Some(Ok(inventory))) => return listed(analysis, inventory, report),
        (Some(reachable), inventory) => {
            let uses = uses_of(analysis, reachable);
            let amount = |wanted| {
                reachable
                    .objects
                    .values()
                    .zip(&uses)
                    .filter(|(_, own)| **own == wanted)
                    .map(|(object, _)| object.size.unwrap_or(0))
                    .collect()
            };
            report.add(Block::Bars(bars(amount, 3)));
            report.aside("These are the files that snapshots name, by their recorded sizes. Metadata JSON files and unreferenced files show only in a listing.");
            if let Some(Err(problem)) = inventory {
                report.warn(format!("The location cannot be listed: {}. Open the table with keys that may list it, or from a local folder.", problem.detail));
            }
        }
        (None, _) => {
            report.text("The account needs to know which files each snapshot names, and then what is stored.");
        }
    }
    report
        .offer(offers::history(analysis))
        .offer(offers::listing(analysis));
    Ok(())
}

fn listed(
    analysis: &Analysis,
    inventory: &Arc<ObjectListing>,
    report: &mut TopicReport,
) -> Result<()> {
    let guard_ms = analysis
        .options()
        .age_ms("guard")
        .ok()
        .flatten()
        .unwrap_or(USUAL_GUARD_MS);
    let stops: std::collections::BTreeSet<_> = [1, 2, 3, 7, 14, 30, 90, 365]
        .map(|days| days * DAY_MS)
        .into_iter()
        .chain([guard_ms])
        .collect();
    let stops = ControlInput::Slider(
        stops
            .into_iter()
            .map(|age| (short_age(age), long_age(age)))
            .collect(),
    );
    report.add(Block::Controls(vec![control(
        "guard",
        "An orphan is older than",
        short_age(USUAL_GUARD_MS),
        stops,
    )]));
    let breakdown = StorageBreakdown::new(
        analysis,
        inventory.clone(),
        storage_breakdown::guard_ms(analysis.options().age_ms("guard")?)?,
    );
    let (all, orphans) = (breakdown.all(), breakdown.amount(ObjectUse::Orphan));
    let shared = match inventory.foreign_metadata {
        Some(place) => Some(format!(
            "another table shares this location: {} has another table's UUID",
            inventory.listed[place].name
        )),
        None => safeguards::against_nessie(analysis).map(|reason| reason.detail),
    };
    let is_whole = inventory.reachable.unread.is_empty() && shared.is_none();
    report.stats([
        (
            "Under the location",
            bytes(all.bytes),
            counted(all.files, "object"),
        ),
        (
            "Live",
            bytes(breakdown.amount(ObjectUse::Live).bytes),
            "in the current snapshot".to_owned(),
        ),
        match is_whole {
            true => (
                "Orphan candidates",
                bytes(orphans.bytes),
                format!(
                    "{} from before {} UTC",
                    counted(orphans.files, "file"),
                    time(breakdown.cutoff_ms)
                ),
            ),
            false => (
                "Orphan candidates",
                "–".to_owned(),
                "not reported".to_owned(),
            ),
        },
        (
            "Outside the location",
            bytes(inventory.outside.bytes),
            format!(
                "{}, not counted below",
                counted(inventory.outside.files, "file")
            ),
        ),
    ]);
    report.add(Block::Bars(bars(
        |one| breakdown.amount(one),
        if is_whole { 4 } else { 3 },
    )));
    if let Some(reason) = shared {
        report.warn(format!("No orphans are reported, because {reason}."));
    } else if !is_whole {
        let unread = counted(inventory.reachable.unread.len() as u64, "manifest file");
        report.warn(format!("No orphans are reported, because {unread} could not be read. Any unreferenced file might be named there.")).offer(offers::history(analysis));
    }
    if !inventory.missing.is_empty() {
        report.warn(format!(
            "The listing lacks {} that the table names. Audit has them.",
            counted(inventory.missing.len() as u64, "file")
        ));
    }
    breakdown
        .doubts(analysis)
        .into_iter()
        .filter(|_| orphans.files > 0 || analysis.request.subject.is_guessed)
        .fold(&mut *report, |report, doubt| report.warn(doubt_text(doubt)));
    if orphans.files > 0 {
        report.aside("They are candidates only: another table or tool may use them, which no listing can show.");
        report.statements(upkeep::remove_orphans(analysis, &breakdown, guard_ms));
    }

    let mut rows = Vec::from_iter(0..breakdown.uses.len());
    rows.sort_by_key(|row| {
        (
            breakdown.uses[*row] != ObjectUse::Orphan,
            std::cmp::Reverse(breakdown.uses[*row] as u8),
        )
    });
    let sheet = Sheet::new(breakdown, rows)
        .text("Object", |breakdown, row| {
            Cell::Code(breakdown.inventory.listed[*row].name.clone())
        })
        .sorted_by(|breakdown, row| {
            CellSortKey::Text(breakdown.inventory.listed[*row].name.as_str().into())
        })
        .text("Use", |breakdown, row| {
            Cell::text(use_name(breakdown.uses[*row]))
        })
        .number("Size", |breakdown, row| {
            Cell::or_missing(breakdown.inventory.listed[*row].size, Cell::Bytes)
        })
        .text("Modified (UTC)", |breakdown, row| {
            Cell::or_missing(breakdown.inventory.listed[*row].modified_ms, Cell::Time)
        });
    report
        .section("Each object", "unreferenced first")
        .grid(Noun::File, sheet.boxed());
    Ok(())
}

fn use_name(usage: ObjectUse) -> &'static str {
    match usage {
        ObjectUse::Live => "Live",
        ObjectUse::HistoryOnly => "History only",
        ObjectUse::Metadata => "Metadata",
        ObjectUse::Orphan => "Unreferenced: orphan candidates",
        ObjectUse::Young => "Unreferenced: within the age guard",
        ObjectUse::Hidden => "Unreferenced: hidden names",
        ObjectUse::OtherTable => "Unreferenced: may be another table's",
        ObjectUse::Unknown => "Not known",
    }
}
