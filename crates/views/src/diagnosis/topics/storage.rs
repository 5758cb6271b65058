//! Writes the Storage view: what every byte under the table's location is for.

use std::cmp::Reverse;
use std::sync::Arc;

use icesonde_core::amount::{Amount, share};
use icesonde_core::units::{DAY_MS, bytes, counted, percent, time};
use icesonde_core::{Cause, Result};
use icesonde_maintenance::collect::inventory::ObjectListing;
use icesonde_maintenance::metadata_files::table_root;
use icesonde_maintenance::storage_breakdown::{
    DEFAULT_GUARD_MS, ObjectUse, StorageBreakdown, uses_of_reachable_files,
};
use icesonde_maintenance::{safeguards, storage_breakdown};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, RowNoun};
use icesonde_table::reachability::Reachability;

use crate::ages::{age_slider, short_age};
use crate::blocks::{bar, control, stat};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;
use crate::notes::doubt_text;
use crate::statements::cleanup;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section("Storage breakdown", table_root(analysis.table));
    if let Some(Ok(listing)) = &analysis.collected.listing {
        return write_from_listing(analysis, listing, report);
    }

    if let Some(reachable) = &analysis.collected.reachable {
        write_from_history(analysis, reachable, report);
    } else {
        report.text(
            "To break down storage, Icesonde first reads which files each snapshot references, and \
             then lists the table location.",
        );
    }
    report.offer(offers::history(analysis));
    report.offer(offers::listing(analysis));
    Ok(())
}

/// Draws a bar for each use that some file has. Once the whole history has been read, each use up
/// to `last_always_drawn` has a bar too.
fn use_bars(
    amount_of: impl Fn(ObjectUse) -> Amount,
    last_always_drawn: ObjectUse,
    reachable: &Reachability,
) -> Vec<Bar> {
    let is_whole = reachable.unread.is_empty();
    let amounts = ObjectUse::ALL.map(|usage| (usage, amount_of(usage)));
    let all: Amount = amounts.iter().map(|(_, amount)| *amount).sum();

    let mut bars = Vec::new();
    for (usage, amount) in amounts {
        if amount.files > 0 || (is_whole && usage as u8 <= last_always_drawn as u8) {
            let part = if is_whole || usage == ObjectUse::Unknown {
                percent(share(amount.bytes, all.bytes))
            } else {
                "partial".to_owned()
            };
            let text = format!("{} · {part}", amount.describe("file"));
            bars.push(bar(use_name(usage), amount.bytes, text));
        }
    }
    bars
}

/// Accounts for the files that snapshots name, which is all that is known without a listing.
fn write_from_history(analysis: &Analysis, reachable: &Reachability, report: &mut TopicReport) {
    let uses = uses_of_reachable_files(analysis, reachable);
    let amount_of = |wanted| {
        reachable
            .objects
            .values()
            .zip(&uses)
            .filter(|(_, usage)| **usage == wanted)
            .map(|(file, _)| file.size.unwrap_or(0))
            .collect()
    };
    report.add(Block::Bars(use_bars(
        amount_of,
        ObjectUse::Metadata,
        reachable,
    )));
    report.text(
        "This shows only the files that snapshots reference, with the sizes recorded in metadata. \
         Metadata JSON files and unreferenced files appear only after the table location is \
         listed.",
    );
    if let Some(Err(problem)) = &analysis.collected.listing {
        let remedy = match problem.cause {
            Cause::Refused => &problem.remedy,
            _ => "Open the table with credentials that allow listing, or from a local folder.",
        };
        report.warn(format!(
            "The table location cannot be listed: {}. {remedy}",
            problem.detail
        ));
    }
}

/// Accounts for every listed object, and offers to remove the orphans.
fn write_from_listing(
    analysis: &Analysis,
    listing: &Arc<ObjectListing>,
    report: &mut TopicReport,
) -> Result<()> {
    // The control comes first, so that a value which is refused can be corrected.
    let asked_guard_ms = analysis.options().age_ms("guard");
    let guard_ms = asked_guard_ms
        .clone()
        .ok()
        .flatten()
        .unwrap_or(DEFAULT_GUARD_MS);
    report.add(guard_control(guard_ms));
    let guard_ms = storage_breakdown::checked_guard_ms(asked_guard_ms?)?;

    let breakdown = StorageBreakdown::new(analysis, listing.clone(), guard_ms);
    write_totals(analysis, &breakdown, report);
    if !listing.missing.is_empty() {
        report.warn(format!(
            "The storage listing is missing {} that the table references. See Integrity for the \
             paths.",
            counted(listing.missing.len() as u64, "file")
        ));
    }

    let has_orphans = breakdown.amount(ObjectUse::Orphan).files > 0;
    if has_orphans || analysis.request.identity.is_guessed {
        for doubt in breakdown.doubts(analysis) {
            report.warn(doubt_text(doubt));
        }
    }
    if has_orphans {
        report.text(
            "These files are only orphan candidates: another table or tool may use them, and a \
             storage listing cannot show that.",
        );
        report.statements(cleanup::remove_orphans(analysis, &breakdown, guard_ms));
    }

    report
        .section("Files in storage", "unreferenced files first")
        .grid(RowNoun::File, objects_grid(breakdown));
    Ok(())
}

fn guard_control(guard_ms: i64) -> Block {
    let round = [1, 2, 3, 7, 14, 30, 90, 365].map(|days| days * DAY_MS);
    let stops = round.into_iter().chain([guard_ms]).collect();
    Block::Controls(vec![control(
        "guard",
        "Min orphan file age",
        short_age(DEFAULT_GUARD_MS),
        age_slider(stops),
    )])
}

/// Says why something else may need the files under the location, if that is so.
fn sharing_reason(analysis: &Analysis, listing: &ObjectListing) -> Option<String> {
    match listing.foreign_metadata {
        Some(index) => Some(format!(
            "another table shares this location: {} has another table's UUID",
            listing.listed[index].name
        )),
        None => safeguards::nessie_refusal(analysis).map(|reason| reason.detail),
    }
}

/// Writes the figures and the chart. Orphans are left out where a needed file could be among them.
fn write_totals(analysis: &Analysis, breakdown: &StorageBreakdown, report: &mut TopicReport) {
    let listing = &breakdown.listing;
    let sharing = sharing_reason(analysis, listing);
    let unread = listing.reachable.unread.len() as u64;
    let reports_orphans = unread == 0 && sharing.is_none();

    let orphans_stat = if reports_orphans {
        let orphans = breakdown.amount(ObjectUse::Orphan);
        let files = counted(orphans.files, "file");
        let note = format!("{files} from before {} UTC", time(breakdown.cutoff_ms));
        stat("Orphan candidates", bytes(orphans.bytes), note)
    } else {
        stat("Orphan candidates", "–", "not reported")
    };
    let all = breakdown.total();
    let live = breakdown.amount(ObjectUse::Live);
    let outside = listing.outside;
    let mark = if unread > 0 { "≥ " } else { "" };
    let known_bytes = |amount: Amount| format!("{mark}{}", bytes(amount.bytes));
    report.stats(vec![
        stat(
            "In table location",
            bytes(all.bytes),
            counted(all.files, "object"),
        ),
        stat("Live files", known_bytes(live), "in the current snapshot"),
        orphans_stat,
        stat(
            "Outside table location",
            known_bytes(outside),
            format!(
                "{mark}{}, not counted below",
                counted(outside.files, "file")
            ),
        ),
    ]);

    let last_always_drawn = if reports_orphans {
        ObjectUse::Orphan
    } else {
        ObjectUse::Metadata
    };
    let bars = use_bars(
        |usage| breakdown.amount(usage),
        last_always_drawn,
        &listing.reachable,
    );
    report.add(Block::Bars(bars));
    if let Some(reason) = sharing {
        report.warn(format!("No orphans are reported, because {reason}."));
    } else if unread > 0 {
        let unread = counted(unread, "manifest file");
        report.warn(format!(
            "No orphans are reported, because {unread} could not be read. Any file that looks \
             unreferenced might be listed in the unread metadata."
        ));
        report.offer(offers::history(analysis));
    }
}

/// Lists every object, with the orphans first and the live files last.
fn objects_grid(breakdown: StorageBreakdown) -> Box<dyn SheetRows> {
    let mut indexes = Vec::from_iter(0..breakdown.uses.len());
    indexes.sort_by_key(|index| {
        let usage = breakdown.uses[*index];
        (usage != ObjectUse::Orphan, Reverse(usage as u8))
    });
    Sheet::new(breakdown, indexes)
        .text("File", |breakdown, index| {
            Cell::Code(breakdown.listing.listed[*index].name.clone())
        })
        .sorted_by(|breakdown, index| {
            CellSortKey::Text(breakdown.listing.listed[*index].name.as_str().into())
        })
        .text("Category", |breakdown, index| {
            Cell::text(use_name(breakdown.uses[*index]))
        })
        .number("Size", |breakdown, index| {
            Cell::or_missing(breakdown.listing.listed[*index].size, Cell::Bytes)
        })
        .text("Modified (UTC)", |breakdown, index| {
            Cell::or_missing(breakdown.listing.listed[*index].modified_ms, Cell::Time)
        })
        .boxed()
}

fn use_name(usage: ObjectUse) -> &'static str {
    match usage {
        ObjectUse::Live => "Live files",
        ObjectUse::HistoryOnly => "Other snapshots only",
        ObjectUse::Metadata => "Metadata",
        ObjectUse::Orphan => "Unreferenced: orphan candidates",
        ObjectUse::Young => "Unreferenced: too recent",
        ObjectUse::Hidden => "Unreferenced: hidden names",
        ObjectUse::OtherTable => "Unreferenced: may be another table's",
        ObjectUse::Unknown => "Unknown",
    }
}
