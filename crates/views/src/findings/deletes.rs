//! Checks on delete files.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::deletes::{
    DanglingDeletes, DeleteLoad, LEAST_DANGLING, LEAST_PER_FILE,
};
use icesonde_maintenance::delete_costs::PartitionDeleteCost;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity};
use icesonde_table::live_files::EntryId;

use super::finding::{CheckOutcome, finding, found, heaviest, share_of_scan_text};
use crate::blocks::small_table;
use crate::cells::partition_cell;
use crate::statements::rewrite::rewrite_statements;
use crate::statements::upkeep;

pub(super) fn load(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    let measured = DeleteLoad::measure(context)?;
    let rewrite = measured.fix(snapshot);
    let deleted = |load: &PartitionDeleteCost| share(load.delete_rows(), load.rows);
    let DeleteLoad {
        heavy,
        most_per_file: most,
    } = measured;
    if heavy.is_empty() {
        return Ok(CheckOutcome::Passed(format!(
            "at most {} for one data file",
            counted(most, "delete file")
        )));
    }
    let sum = |part: fn(&PartitionDeleteCost) -> Amount| {
        heavy.iter().map(|(_, load)| part(load)).sum::<Amount>()
    };
    let (applied, burdened) = (sum(|load| load.applied), sum(|load| load.burdened));

    let inputs = vec![
        ("Data files with deletes", Cell::Count(burdened.files)),
        ("Most delete files for one", Cell::Count(most)),
        (
            "Highest share of rows deleted",
            Cell::Share(
                heavy
                    .iter()
                    .map(|(_, load)| deleted(load))
                    .fold(0.0, f64::max),
            ),
        ),
    ];
    let (effect, title) = (
        total([applied.bytes, context.open_cost(applied.files)]),
        format!(
            "Deletes weigh on reads in {}",
            counted(heavy.len() as u64, "partition")
        ),
    );
    let row = |(id, load): &(u32, PartitionDeleteCost)| {
        [
            partition_cell(&snapshot.live, *id),
            Cell::Count(load.distinct.files()),
            Cell::Count(load.most_per_file),
            Cell::Ratio(load.amplification()),
        ]
    };
    found(Finding {
        gain: format!(
            "Rewriting the {} that have deletes spares a full scan {} and {}: {}.",
            bytes(burdened.bytes),
            counted(applied.files, "delete file read"),
            bytes(applied.bytes),
            share_of_scan_text(context, effect)
        ),
        effect,
        evidence: small_table(
            ["Partition", "Delete files", "Most for a file", "Bytes read"],
            heaviest(heavy, |(_, load)| load.applied.files)
                .into_iter()
                .map(row),
        ),
        is_routine: true,
        statements: rewrite_statements(&rewrite, snapshot),
        ..finding(
            Severity::Slow,
            title,
            "A reader loads every delete file that applies to a data file, and reads the deleted rows only to drop them.",
            inputs,
            format!(
                "In a partition, {LEAST_PER_FILE} or more delete files apply to one data file, or its delete rows are a tenth of its rows."
            ),
        )
    })
}

pub(super) fn dangling(context: &CheckContext) -> Result<CheckOutcome> {
    let (snapshot, delete_costs) = (context.case, context.case.burdens()?);
    let dangling = DanglingDeletes::find(snapshot)?;
    let size = |place: &EntryId| {
        snapshot
            .live
            .entry(*place)
            .0
            .content_size(place.entry as usize)
    };
    let amount = dangling.amount;
    if !dangling.is_fault() {
        return Ok(CheckOutcome::Passed(format!(
            "{} of {}",
            count(amount.files),
            counted(delete_costs.files().len() as u64, "delete file")
        )));
    }

    let row = |place: EntryId| {
        [
            Cell::file(snapshot.live.path(place)),
            partition_cell(&snapshot.live, snapshot.live.partition(place)),
            Cell::Bytes(size(&place)),
        ]
    };
    found(Finding {
        gain: format!(
            "Planning has {} fewer to consider, and a later expiry frees {}.",
            counted(amount.files, "file"),
            bytes(amount.bytes)
        ),
        effect: amount.bytes,
        is_routine: true,
        statements: upkeep::remove_dangling(snapshot, &dangling),
        evidence: small_table(
            ["File", "Partition", "Size"],
            heaviest(dangling.files, size).into_iter().map(row),
        ),
        ..finding(
            Severity::Waste,
            counted(amount.files, "dangling delete file"),
            "The data files that they applied to have been rewritten or removed, but they are still listed.",
            vec![
                (
                    "Delete files",
                    Cell::Count(delete_costs.files().len() as u64),
                ),
                ("Dangling", Cell::Count(amount.files)),
                ("Their size", Cell::Bytes(amount.bytes)),
            ],
            format!("{LEAST_DANGLING} or more delete files apply to no live data file."),
        )
    })
}
