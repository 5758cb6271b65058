//! Checks on delete files.

use icesonde_core::Result;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Amount, Finding, Harm};
use icesonde_protocol::units::{bytes, count, counted};
use icesonde_spec::manifest::Content;

use super::{Exam, Verdict, finding, found, worst};
use crate::diagnosis::case::{partition_cell, share, total};
use crate::diagnosis::handoff::rewrite::{Order, Rewrite};
use crate::diagnosis::handoff::upkeep;
use crate::diagnosis::models::bin_pack::Planner;
use crate::diagnosis::models::burden::Load;
use crate::diagnosis::report::small_table;
use crate::live::Place;

const LEAST_PER_FILE: u64 = 5;
const LEAST_DELETED_SHARE: f64 = 0.1;
const LEAST_DANGLING: u64 = 5;

pub(super) fn load(exam: &Exam) -> Result<Verdict> {
    let (case, loads) = (exam.case, exam.loads()?);
    let deleted = |load: &Load| share(load.delete_rows(), load.rows);
    let heavy: Vec<_> = loads
        .iter()
        .filter(|(_, load)| load.most_per_file >= LEAST_PER_FILE || deleted(load) >= LEAST_DELETED_SHARE)
        .collect();
    let most = loads.iter().map(|(_, load)| load.most_per_file).max().unwrap_or(0);
    if heavy.is_empty() {
        return Ok(Verdict::Clear(format!("at most {} for one data file", counted(most, "delete file"))));
    }
    let sum = |part: fn(&Load) -> Amount| heavy.iter().map(|(_, load)| part(load)).sum::<Amount>();
    let (applied, burdened) = (sum(|load| load.applied), sum(|load| load.burdened));
    let rewrite = Rewrite {
        planner: Planner { delete_files: 1, ..Planner::with_target(case.target_size()) },
        order: Order::BinPack,
        partitions: heavy.iter().map(|(id, _)| *id).collect(),
        largest: heavy.iter().map(|(_, load)| load.largest_burdened).max().unwrap_or(0),
    };
    let inputs = vec![
        ("Data files with deletes", Cell::Count(burdened.files)),
        ("Most delete files for one", Cell::Count(most)),
        ("Highest share of rows deleted", Cell::Share(heavy.iter().map(|(_, load)| deleted(load)).fold(0.0, f64::max))),
    ];
    let (effect, title) = (
        total([applied.bytes, exam.open_cost(applied.files)]),
        format!("Deletes weigh on reads in {}", counted(heavy.len() as u64, "partition")),
    );
    let row = |(id, load): &(u32, Load)| {
        [
            partition_cell(&case.live, *id),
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
            exam.of_scan(effect)
        ),
        effect,
        evidence: small_table(
            ["Partition", "Delete files", "Most for a file", "Bytes read"],
            worst(heavy, |(_, load)| load.applied.files).into_iter().map(row),
        ),
        is_routine: true,
        statements: rewrite.statements(case),
        ..finding(
            Harm::Slow,
            title,
            "A reader loads every delete file that applies to a data file, and reads the deleted rows only to drop them.",
            inputs,
            format!(
                "In a partition, {LEAST_PER_FILE} or more delete files apply to one data file, or its delete rows are a tenth of its rows."
            ),
        )
    })
}

pub(super) fn dangling(exam: &Exam) -> Result<Verdict> {
    let (case, burdens) = (exam.case, exam.case.burdens()?);
    let dangling = burdens.dangling(case.files())?;
    let size = |place: &Place| case.live.entry(*place).0.content_size(place.entry as usize);
    let amount: Amount = dangling.iter().map(size).collect();
    if amount.files < LEAST_DANGLING {
        return Ok(Verdict::Clear(format!(
            "{} of {}",
            count(amount.files),
            counted(burdens.files().len() as u64, "delete file")
        )));
    }
    let has = |content| dangling.iter().any(|place| case.live.entry(*place).0.content[place.entry as usize] == content);
    let row = |place: Place| {
        [
            Cell::file(case.live.path(place)),
            partition_cell(&case.live, case.live.partition(place)),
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
        statements: upkeep::remove_dangling(case, has(Content::PositionDeletes), has(Content::EqualityDeletes)),
        evidence: small_table(["File", "Partition", "Size"], worst(dangling, size).into_iter().map(row)),
        ..finding(
            Harm::Waste,
            counted(amount.files, "dangling delete file"),
            "The data files that they applied to have been rewritten or removed, but they are still listed.",
            vec![
                ("Delete files", Cell::Count(burdens.files().len() as u64)),
                ("Dangling", Cell::Count(amount.files)),
                ("Their size", Cell::Bytes(amount.bytes)),
            ],
            format!("{LEAST_DANGLING} or more delete files apply to no live data file."),
        )
    })
}
