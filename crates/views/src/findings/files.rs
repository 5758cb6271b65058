//! Checks on how data is laid out in files.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, total};
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::bin_pack::{MIN_INPUT_FILES, PartitionGain};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::files::{
    ALWAYS_ENOUGH_FILES_SAVED, Coarsening, LEAST_DEPTH, LEAST_FILES_SAVED, LEAST_PARTITIONS,
    PartitionSizes, SmallFiles, SortOverlap, TINY_FRACTION, WithoutBounds,
};
use icesonde_maintenance::collect::bounds;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity};

use super::finding::{CheckOutcome, finding, found, heaviest, share_of_scan_text};
use crate::blocks::small_table;
use crate::cells::{gain_partition_cell, partition_cell};
use crate::statements::layout;
use crate::statements::rewrite::rewrite_statements;

const NO_BOUNDS: &str = "column bounds have not been read";

pub(super) fn small(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    let measured = SmallFiles::measure(snapshot)?;
    let SmallFiles {
        planner,
        input,
        files,
        saved,
        threshold: least,
        ..
    } = measured;
    let Some(rewrite) = measured.fix() else {
        return Ok(CheckOutcome::Passed(format!(
            "compaction would save {} of {}",
            count(saved),
            counted(files, "file")
        )));
    };
    let merged = Vec::from_iter(&measured.merged);
    let about = if merged.iter().any(|group| group.is_respecified) {
        "about "
    } else {
        ""
    };
    let row = |gain: PartitionGain| {
        let Amount { files, bytes } = gain.amount;
        [
            gain_partition_cell(&snapshot.live, &gain),
            Cell::Count(files),
            Cell::Bytes(bytes / files),
            Cell::Count(gain.outputs),
        ]
    };
    let inputs = vec![
        ("Data files", Cell::Count(files)),
        ("Files to merge", Cell::Count(input.files)),
        ("Their mean size", Cell::Bytes(input.bytes / input.files)),
        ("Target size", Cell::Bytes(planner.target)),
    ];
    let effect = context.open_cost(saved);
    found(Finding {
        gain: format!(
            "Rewriting {} leaves {about}{} in place of {}, and saves {}.",
            bytes(input.bytes),
            counted(files - saved, "data file"),
            count(files),
            share_of_scan_text(context, effect)
        ),
        effect,
        evidence: small_table(
            ["Partition", "Files", "Mean size", "After"],
            heaviest(PartitionGain::of(snapshot, &merged), PartitionGain::saved)
                .into_iter()
                .map(row),
        ),
        is_routine: true,
        options: vec![(
            MIN_INPUT_FILES.to_owned(),
            planner.min_input_files.to_string(),
        )],
        statements: rewrite_statements(&rewrite, snapshot),
        ..finding(
            Severity::Slow,
            format!(
                "{} in {}",
                counted(input.files, "small file"),
                counted(rewrite.partitions.len() as u64, "partition")
            ),
            "Each file costs a query a manifest entry, a request and a footer, however little it holds. Frequent commits and many parallel writers both leave small ones.",
            inputs,
            format!(
                "Merging each partition's small files would save at least {}: a tenth of them, but no fewer than {LEAST_FILES_SAVED} and no more than {}.",
                counted(least, "file"),
                count(ALWAYS_ENOUGH_FILES_SAVED)
            ),
        )
    })
}

pub(super) fn tiny_partitions(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    let PartitionSizes {
        loads,
        sizes,
        median,
        threshold: least,
        coarsening,
    } = PartitionSizes::measure(context)?;
    let clear = CheckOutcome::Passed(format!(
        "{} with a median of {}",
        counted(sizes.len() as u64, "partition"),
        bytes(median)
    ));

    let Some(Coarsening {
        field,
        coarser,
        partitions_after: after,
    }) = coarsening
    else {
        return Ok(clear);
    };
    let (before, old) = (
        sizes.len() as u64,
        snapshot.table.columns.expression(&field.term),
    );
    let change = match &coarser {
        Some(transform) => format!(
            "Partitioning by {} in place of {old}",
            transform.expression(&snapshot.table.columns.names(&field.term.source_ids))
        ),
        None => format!("Dropping {old} from the spec"),
    };
    let (effect, rewrite) = (
        context.open_cost(before - after),
        RewriteRequest::all(
            snapshot,
            RewriteOrder::BinPack,
            snapshot.partitions().map(|(id, _)| id).collect(),
        ),
    );
    let rows = heaviest(loads, |(_, load)| u64::MAX - load.data.bytes).into_iter();
    found(Finding {
        gain: format!(
            "{change} leaves {} of {}, and saves {}. Filters on that column then prune less finely.",
            count(after),
            counted(before, "partition"),
            share_of_scan_text(context, effect)
        ),
        effect,
        evidence: small_table(
            ["Partition", "Files", "Size"],
            rows.map(|(id, load)| {
                [
                    partition_cell(&snapshot.live, *id),
                    Cell::Count(load.data.files),
                    Cell::Bytes(load.data.bytes),
                ]
            }),
        ),
        statements: layout::repartition(snapshot, field, coarser.as_ref(), &rewrite),
        ..finding(
            Severity::Slow,
            format!(
                "{} too small to fill a file",
                counted(
                    sizes.partition_point(|size| *size < least) as u64,
                    "partition"
                )
            ),
            "A file never spans two partitions, so no compaction can make these files larger. The spec is finer than the data needs.",
            vec![
                ("Partitions", Cell::Count(before)),
                ("Median partition", Cell::Bytes(median)),
                ("Target size", Cell::Bytes(snapshot.target_size())),
            ],
            format!(
                "At least {LEAST_PARTITIONS} partitions, with a median under {}, which is 1/{TINY_FRACTION} of the target size.",
                bytes(least)
            ),
        )
    })
}

pub(super) fn unsorted(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    let Some((id, field)) = icesonde_maintenance::sort_order::leading_field(snapshot) else {
        return Ok(CheckOutcome::Passed(
            "none is declared that bounds can show".to_owned(),
        ));
    };
    let columns = bounds::of(snapshot).unwrap_or_default();
    let Some(column) = columns.iter().find(|column| column.field_id == id) else {
        return Ok(CheckOutcome::Unchecked(NO_BOUNDS.to_owned()));
    };
    let SortOverlap {
        partitions: all,
        deepest,
    } = SortOverlap::measure(snapshot, field, column);
    if all.is_empty() {
        return Ok(CheckOutcome::Passed(format!(
            "at most {} of a partition overlap",
            counted(deepest, "file")
        )));
    }
    let (term, files) = (
        snapshot.table.columns.expression(&field.term),
        all.iter().map(|one| one.files).sum::<Amount>(),
    );
    let rewrite = RewriteRequest::all(
        snapshot,
        RewriteOrder::Declared,
        all.iter().map(|one| one.partition).collect(),
    );
    let title = format!(
        "The sort order does not hold in {}",
        counted(all.len() as u64, "partition")
    );
    found(Finding {
        gain: format!(
            "After sorting {}, a lookup on {term} opens one or two files of a partition, in place of up to {}.",
            bytes(files.bytes),
            count(deepest)
        ),
        effect: total(
            all.iter()
                .map(|one| (one.files.bytes / one.files.files).saturating_mul(one.depth - 1)),
        ),
        evidence: small_table(
            ["Partition", "Files", "Overlapping"],
            heaviest(all, |one| one.depth).into_iter().map(|one| {
                [
                    partition_cell(&snapshot.live, one.partition),
                    Cell::Count(one.files.files),
                    Cell::Count(one.depth),
                ]
            }),
        ),
        is_routine: true,
        statements: rewrite_statements(&rewrite, snapshot),
        ..finding(
            Severity::Slow,
            title,
            "Each commit sorts only its own files, and some writers ignore the order. Their ranges overlap, so bounds rule few of them out.",
            vec![
                ("Sorted by", Cell::Text(term)),
                ("Files in those partitions", Cell::Count(files.files)),
                ("Deepest overlap", Cell::Count(deepest)),
            ],
            format!("The ranges of {LEAST_DEPTH} or more files of one partition overlap."),
        )
    })
}

pub(super) fn without_statistics(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.case;
    let Some(columns) = bounds::of(snapshot) else {
        return Ok(CheckOutcome::Unchecked(NO_BOUNDS.to_owned()));
    };
    let measured = WithoutBounds::find(snapshot, &columns);
    let amount = measured.amount;
    if !measured.is_fault() {
        return Ok(CheckOutcome::Passed(format!(
            "{} without bounds",
            counted(amount.files, "file")
        )));
    }
    let rewrite = RewriteRequest::all(
        snapshot,
        RewriteOrder::BinPack,
        measured
            .files
            .iter()
            .map(|file| snapshot.live.partition(file.place))
            .collect(),
    );
    found(Finding {
        gain: format!(
            "Rewritten as Parquet or ORC with metrics on, up to {} of the data could be skipped by bounds.",
            percent(measured.share)
        ),
        effect: amount.bytes,
        evidence: small_table(
            ["File", "Size"],
            heaviest(measured.files, |file| file.size)
                .into_iter()
                .map(|file| {
                    [
                        Cell::file(snapshot.live.path(file.place)),
                        Cell::Bytes(file.size),
                    ]
                }),
        ),
        statements: layout::collect_metrics(snapshot, &rewrite),
        ..finding(
            Severity::Slow,
            format!("{} with no column bounds", counted(amount.files, "file")),
            "Only their partition can rule these files out. They are Avro, were added without statistics, or were written with metrics off.",
            vec![
                ("Files with no bounds", Cell::Count(amount.files)),
                ("Their size", Cell::Bytes(amount.bytes)),
                ("Columns looked at", Cell::Count(columns.len() as u64)),
            ],
            format!(
                "At least {LEAST_FILES_SAVED} files and a tenth of the data have bounds for no column."
            ),
        )
    })
}
