//! Checks on how data is laid out in files.

use std::collections::{BTreeSet, HashSet};

use icesonde_core::Result;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Amount, Finding, Harm};
use icesonde_protocol::units::{bytes, count, counted, percent};
use icesonde_spec::partition::{PartitionField, Transform};

use super::{Exam, Verdict, finding, found, worst};
use crate::diagnosis::case::{Case, partition_cell, share, total};
use crate::diagnosis::handoff::layout;
use crate::diagnosis::handoff::rewrite::{Order, Rewrite};
use crate::diagnosis::models::bin_pack::{Gain, MIN_INPUT_FILES, Planner};
use crate::diagnosis::models::periods::period;
use crate::diagnosis::models::sorting;
use crate::diagnosis::report::small_table;
use crate::diagnosis::surveys::bounds::{self, Extent};
use crate::sizes::percentile;

const LEAST_FILES_SAVED: u64 = 10;
const ALWAYS_ENOUGH_FILES_SAVED: u64 = 1000;
const LEAST_PARTITIONS: usize = 100;
const TINY_FRACTION: u64 = 64;
const LEAST_DEPTH: u64 = 4;
const NO_BOUNDS: &str = "column bounds have not been read";

pub(super) fn small(exam: &Exam) -> Result<Verdict> {
    let (case, planner) = (exam.case, Planner { min_input_files: 2, ..Planner::with_target(exam.case.target_size()) });
    let plan = planner.plan(case, case.partitions())?;
    let merged: Vec<_> = plan.rewritten().filter(|group| group.outputs < group.amount.files).collect();
    let (input, outputs) =
        (merged.iter().map(|group| group.amount).sum::<Amount>(), total(merged.iter().map(|group| group.outputs)));
    let (files, saved) = (case.files().count() as u64, input.files - outputs);
    let least = files.div_ceil(10).clamp(LEAST_FILES_SAVED, ALWAYS_ENOUGH_FILES_SAVED);
    if saved < least {
        return Ok(Verdict::Clear(format!("compaction would save {} of {}", count(saved), counted(files, "file"))));
    }
    let partitions: BTreeSet<_> = merged.iter().flat_map(|group| group.partitions.iter().copied()).collect();
    let about = if merged.iter().any(|group| group.is_respecified) { "about " } else { "" };
    let row = |gain: Gain| {
        let Amount { files, bytes } = gain.amount;
        [gain.label(case), Cell::Count(files), Cell::Bytes(bytes / files), Cell::Count(gain.outputs)]
    };
    let inputs = vec![
        ("Data files", Cell::Count(files)),
        ("Files to merge", Cell::Count(input.files)),
        ("Their mean size", Cell::Bytes(input.bytes / input.files)),
        ("Target size", Cell::Bytes(planner.target)),
    ];
    let effect = exam.open_cost(saved);
    found(Finding {
        gain: format!(
            "Rewriting {} leaves {about}{} in place of {}, and saves {}.",
            bytes(input.bytes),
            counted(files - saved, "data file"),
            count(files),
            exam.of_scan(effect)
        ),
        effect,
        evidence: small_table(
            ["Partition", "Files", "Mean size", "After"],
            worst(Gain::of(case, &merged), Gain::saved).into_iter().map(row),
        ),
        is_routine: true,
        options: vec![(MIN_INPUT_FILES.to_owned(), planner.min_input_files.to_string())],
        statements: Rewrite { planner, order: Order::BinPack, partitions: partitions.clone(), largest: 0 }
            .statements(case),
        ..finding(
            Harm::Slow,
            format!("{} in {}", counted(input.files, "small file"), counted(partitions.len() as u64, "partition")),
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

/// The partitions of the default spec that are left when `field` is made coarser, or dropped.
fn partitions_after(case: &Case, partitions: &[u32], field: &PartitionField, coarser: Option<&Transform>) -> u64 {
    let all = &case.live.partitions;
    let key = |id: &u32| {
        let others = all
            .fields(all.get(*id).spec_id)
            .iter()
            .zip(&all.get(*id).values)
            .filter(|(one, _)| one.id != Some(field.field_id));
        let start = all.value(*id, field.field_id).flatten().and_then(|value| period(case.table, &field.term, value));
        let format = coarser.map(|transform| match transform {
            Transform::Day => "%Y %j",
            Transform::Month => "%Y %m",
            _ => "%Y",
        });
        (
            Vec::from_iter(others.map(|(_, value)| value)),
            start.zip(format).map(|([start, _], format)| start.format(format).to_string()),
        )
    };
    partitions.iter().map(key).collect::<HashSet<_>>().len() as u64
}

pub(super) fn tiny_partitions(exam: &Exam) -> Result<Verdict> {
    let (case, default_spec) = (exam.case, exam.case.table.metadata.default_spec_id);
    let own = exam.loads()?.iter().filter(|(id, _)| case.live.partitions.get(*id).spec_id == default_spec);
    let (partitions, mut sizes): (Vec<u32>, Vec<u64>) = own.clone().map(|(id, load)| (*id, load.data.bytes)).unzip();
    sizes.sort_unstable();
    let (median, least) = (percentile(&sizes, 50).unwrap_or(0.0) as u64, case.target_size() / TINY_FRACTION);
    let clear =
        Verdict::Clear(format!("{} with a median of {}", counted(sizes.len() as u64, "partition"), bytes(median)));
    let Some(spec) = case.default_spec().filter(|_| sizes.len() >= LEAST_PARTITIONS && median < least) else {
        return Ok(clear);
    };

    let changes = spec.fields.iter().filter(|field| field.term.transform != Transform::Void).map(|field| {
        let is_date = field.term.source_ids.first().is_some_and(|id| case.table.columns.kind(*id).is_temporal());
        let coarser = match field.term.transform {
            Transform::Hour => Some(Transform::Day),
            Transform::Day => Some(Transform::Month),
            Transform::Identity if is_date => Some(Transform::Month),
            Transform::Month => Some(Transform::Year),
            _ => None,
        };
        (partitions_after(case, &partitions, field, coarser.as_ref()), field, coarser)
    });
    let Some((after, field, coarser)) = changes.min_by_key(|(after, ..)| *after) else { return Ok(clear) };
    let (before, old) = (sizes.len() as u64, case.table.columns.expression(&field.term));
    let change = match &coarser {
        Some(transform) => format!(
            "Partitioning by {} in place of {old}",
            transform.expression(&case.table.columns.names(&field.term.source_ids))
        ),
        None => format!("Dropping {old} from the spec"),
    };
    let (effect, rewrite) = (
        exam.open_cost(before - after),
        Rewrite::all(case, Order::BinPack, case.partitions().map(|(id, _)| id).collect()),
    );
    let rows = worst(own.collect(), |(_, load)| u64::MAX - load.data.bytes).into_iter();
    found(Finding {
        gain: format!(
            "{change} leaves {} of {}, and saves {}. Filters on that column then prune less finely.",
            count(after),
            counted(before, "partition"),
            exam.of_scan(effect)
        ),
        effect,
        evidence: small_table(
            ["Partition", "Files", "Size"],
            rows.map(|(id, load)| {
                [partition_cell(&case.live, *id), Cell::Count(load.data.files), Cell::Bytes(load.data.bytes)]
            }),
        ),
        statements: layout::repartition(case, field, coarser.as_ref(), &rewrite),
        ..finding(
            Harm::Slow,
            format!(
                "{} too small to fill a file",
                counted(sizes.partition_point(|size| *size < least) as u64, "partition")
            ),
            "A file never spans two partitions, so no compaction can make these files larger. The spec is finer than the data needs.",
            vec![
                ("Partitions", Cell::Count(before)),
                ("Median partition", Cell::Bytes(median)),
                ("Target size", Cell::Bytes(case.target_size())),
            ],
            format!(
                "At least {LEAST_PARTITIONS} partitions, with a median under {}, which is 1/{TINY_FRACTION} of the target size.",
                bytes(least)
            ),
        )
    })
}

pub(super) fn unsorted(exam: &Exam) -> Result<Verdict> {
    let case = exam.case;
    let Some((id, field)) = sorting::leading_field(case) else {
        return Ok(Verdict::Clear("none is declared that bounds can show".to_owned()));
    };
    let columns = bounds::of(case).unwrap_or_default();
    let Some(column) = columns.iter().find(|column| column.field_id == id) else {
        return Ok(Verdict::Unchecked(NO_BOUNDS.to_owned()));
    };
    let mut all = sorting::disorder(case, field, column);
    let deepest = all.iter().map(|one| one.depth).max().unwrap_or(0);
    all.retain(|one| one.depth >= LEAST_DEPTH);
    if all.is_empty() {
        return Ok(Verdict::Clear(format!("at most {} of a partition overlap", counted(deepest, "file"))));
    }
    let (term, files) = (case.table.columns.expression(&field.term), all.iter().map(|one| one.files).sum::<Amount>());
    let rewrite = Rewrite::all(case, Order::Declared, all.iter().map(|one| one.partition).collect());
    let title = format!("The sort order does not hold in {}", counted(all.len() as u64, "partition"));
    found(Finding {
        gain: format!(
            "After sorting {}, a lookup on {term} opens one or two files of a partition, in place of up to {}.",
            bytes(files.bytes),
            count(deepest)
        ),
        effect: total(all.iter().map(|one| (one.files.bytes / one.files.files).saturating_mul(one.depth - 1))),
        evidence: small_table(
            ["Partition", "Files", "Overlapping"],
            worst(all, |one| one.depth).into_iter().map(|one| {
                [partition_cell(&case.live, one.partition), Cell::Count(one.files.files), Cell::Count(one.depth)]
            }),
        ),
        is_routine: true,
        statements: rewrite.statements(case),
        ..finding(
            Harm::Slow,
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

pub(super) fn without_statistics(exam: &Exam) -> Result<Verdict> {
    let case = exam.case;
    let Some(columns) = bounds::of(case) else { return Ok(Verdict::Unchecked(NO_BOUNDS.to_owned())) };
    let is_bare = |place| {
        let has_none = |column: &bounds::Column| column.metrics(place).lower_bound.is_none();
        columns.iter().all(has_none) && columns.iter().any(|column| matches!(column.extent(place), Extent::Unknown))
    };
    let bare: Vec<_> = case.files().filter(|file| file.rows > 0 && is_bare(file.place)).collect();
    let (amount, all): (Amount, Amount) =
        (bare.iter().map(|file| file.size).collect(), case.files().map(|file| file.size).collect());
    if amount.files < LEAST_FILES_SAVED || share(amount.bytes, all.bytes) < 0.1 {
        return Ok(Verdict::Clear(format!("{} without bounds", counted(amount.files, "file"))));
    }
    let rewrite = Rewrite::all(case, Order::BinPack, bare.iter().map(|file| case.live.partition(file.place)).collect());
    found(Finding {
        gain: format!(
            "Rewritten as Parquet or ORC with metrics on, up to {} of the data could be skipped by bounds.",
            percent(share(amount.bytes, all.bytes))
        ),
        effect: amount.bytes,
        evidence: small_table(
            ["File", "Size"],
            worst(bare, |file| file.size)
                .into_iter()
                .map(|file| [Cell::file(case.live.path(file.place)), Cell::Bytes(file.size)]),
        ),
        statements: layout::collect_metrics(case, &rewrite),
        ..finding(
            Harm::Slow,
            format!("{} with no column bounds", counted(amount.files, "file")),
            "Only their partition can rule these files out. They are Avro, were added without statistics, or were written with metrics off.",
            vec![
                ("Files with no bounds", Cell::Count(amount.files)),
                ("Their size", Cell::Bytes(amount.bytes)),
                ("Columns looked at", Cell::Count(columns.len() as u64)),
            ],
            format!("At least {LEAST_FILES_SAVED} files and a tenth of the data have bounds for no column."),
        )
    })
}
