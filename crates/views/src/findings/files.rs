//! Words the checks on how data is laid out in files.

use icesonde_core::Result;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::bin_pack::{MIN_INPUT_FILES, MIN_SIZE, PartitionGain};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::files::{
    Coarsening, FilesWithoutBounds, MANY_FILES_SAVED, MIN_FILES_SAVED, MIN_TINY_PARTITIONS,
    PartitionSizes, SmallFiles, TINY_PARTITION_DIVISOR,
};
use icesonde_maintenance::checks::oversized::{OVERSIZE_FACTOR, OversizedFiles};
use icesonde_maintenance::collect::bounds;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity};

use super::finding::{CheckOutcome, blank_finding, found, heaviest, passed, unchecked};
use crate::blocks::small_table;
use crate::cells::{file_partition_cell, gain_partition_cell, partition_cell};
use crate::facts::facts;
use crate::statements::compaction::Compaction;
use crate::statements::forecast::{figure, forecast_cell, in_words};
use crate::statements::layout;
use crate::statements::rewrite::rewrite_statements;
use crate::statements::writer::note_only;

pub(super) const NO_BOUNDS: &str = "column bounds have not been read";

/// Ends a gain that is worked out by Iceberg's planner.
pub(super) const TRINO_DIFFERS: &str =
    "These figures are for Spark. Trino selects different files, so see the note with its SQL.";

/// Lists the figures of a compaction, under the labels that the Compaction view gives them.
pub(super) fn rewrite_facts(compaction: &Compaction) -> [(&'static str, Cell); 2] {
    let rewritten = compaction.plan.rewritten();
    [
        ("Bytes rewritten", Cell::Bytes(rewritten.bytes)),
        (
            "Data files after",
            Cell::Text(figure(compaction.files_after())),
        ),
    ]
}

/// Says what a compaction rewrites, and how many data files it leaves.
fn rewrite_sentence(compaction: &Compaction) -> String {
    let rewritten = compaction.plan.rewritten();
    format!(
        "Rewriting {} ({}) leaves {} instead of {}. {TRINO_DIFFERS}",
        counted(rewritten.files, "file"),
        bytes(rewritten.bytes),
        in_words(compaction.files_after(), "data file"),
        count(compaction.before.files)
    )
}

/// Looks for small files that a compaction would merge.
pub(super) fn small_files(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let planner = SmallFiles::planner(snapshot);
    let compaction = Compaction::for_gain(snapshot, planner)?;
    let measured = SmallFiles::measure(snapshot, &compaction.plan);
    let SmallFiles {
        small,
        partitions,
        data_file_count: files,
        files_saved: saved,
        threshold,
    } = measured;
    if !measured.is_fault() {
        return passed(format!(
            "compaction would save {} of {}",
            count(saved),
            counted(files, "file")
        ));
    }

    let groups = Vec::from_iter(compaction.plan.groups_to_rewrite());
    let gains = heaviest(
        PartitionGain::sum_by_partition(snapshot, &groups),
        PartitionGain::files_saved,
    );
    let rows = gains.iter().map(|gain| {
        [
            gain_partition_cell(&snapshot.live, gain),
            Cell::Count(gain.amount.files),
            Cell::Bytes(gain.amount.bytes / gain.amount.files),
            forecast_cell(gain.new_files),
        ]
    });
    let input = compaction.plan.rewritten();
    let inputs = [
        ("Data files", Cell::Count(files)),
        ("Files to merge", Cell::Count(input.files)),
        (
            "Average size to merge",
            Cell::Bytes(input.bytes / input.files),
        ),
        ("Target file size", Cell::Bytes(planner.target_size)),
    ];
    let min_input_files = planner.min_input_files.to_string();
    found(Finding {
        title: format!(
            "{} in {}",
            counted(small.files, "small file"),
            counted(partitions, "partition")
        ),
        cause: "Every data file costs a query a manifest entry, a request and a footer read, \
            however small the file is. Frequent commits and many parallel writers both produce \
            small files."
            .to_owned(),
        inputs: facts(inputs.into_iter().chain(rewrite_facts(&compaction))),
        threshold: format!(
            "Compacting the small files in each partition would reduce the file count by at least \
             {}. That threshold is 10% of the data files, with a minimum of {MIN_FILES_SAVED} and \
             a maximum of {}.",
            counted(threshold, "file"),
            count(MANY_FILES_SAVED)
        ),
        gain: rewrite_sentence(&compaction),
        saved_bytes: context.open_cost(saved),
        evidence: small_table(["Partition", "Files", "Average size", "Files after"], rows),
        is_routine: true,
        options: vec![(MIN_INPUT_FILES.to_owned(), min_input_files)],
        statements: rewrite_statements(&compaction.request, snapshot),
        ..blank_finding(Severity::Slow)
    })
}

/// Looks for data files that are far larger than the target size.
pub(super) fn oversized_files(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let measured = OversizedFiles::find(snapshot);
    let amount = measured.amount;
    let target = snapshot.target_size();
    let limit = bytes(target.saturating_mul(OVERSIZE_FACTOR));
    if !measured.is_fault() {
        return passed(format!("{} over {limit}", counted(amount.files, "file")));
    }

    let compaction = Compaction::for_gain(snapshot, OversizedFiles::planner(snapshot))?;
    let inputs = [
        ("Data files", Cell::Count(compaction.before.files)),
        ("Target file size", Cell::Bytes(target)),
        (
            "Files rewritten",
            Cell::Count(compaction.plan.rewritten().files),
        ),
    ];
    let live = &snapshot.live;
    let largest = heaviest(measured.files, |file| file.size);
    let rows = largest.into_iter().map(|file| {
        [
            Cell::file(live.path(file.entry_id)),
            file_partition_cell(live, file.entry_id),
            Cell::Bytes(file.size),
        ]
    });
    found(Finding {
        title: format!("{} over {limit}", counted(amount.files, "data file")),
        cause: "Column bounds can only skip a whole file, and a copy-on-write change to one row \
            rewrites the whole file. Oversized files come from a writer that ignores the target \
            file size, or were added from outside the table."
            .to_owned(),
        inputs: facts(inputs.into_iter().chain(rewrite_facts(&compaction))),
        threshold: format!(
            "Files larger than {OVERSIZE_FACTOR} times the target file size contain at least 10% \
             of the data. If the files are meant to be this large, raise \
             write.target-file-size-bytes."
        ),
        gain: rewrite_sentence(&compaction),
        evidence: small_table(["File", "Partition", "Size"], rows),
        options: vec![(MIN_SIZE.to_owned(), "0".to_owned())],
        statements: rewrite_statements(&compaction.request, snapshot),
        ..blank_finding(Severity::Slow)
    })
}

/// Looks for a partition spec that is so fine that its partitions cannot fill a file.
pub(super) fn tiny_partitions(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let PartitionSizes {
        costs,
        sizes,
        median,
        threshold,
        coarsening,
    } = PartitionSizes::measure(context)?;
    let partitions = sizes.len() as u64;
    let Some(coarsening) = coarsening else {
        return passed(format!(
            "{} with a median size of {}",
            counted(partitions, "partition"),
            bytes(median)
        ));
    };

    let Coarsening {
        field,
        ref coarser,
        partitions_after,
        ..
    } = coarsening;
    let columns = &snapshot.table.columns;
    let old_term = columns.expression(&field.term);
    let change = match coarser {
        Some(transform) => {
            let new_term = transform.expression(&columns.names(&field.term.source_ids));
            format!("Partitioning by {new_term} instead of {old_term}")
        }
        None => format!("Dropping {old_term} from the partition spec"),
    };
    let too_small = sizes.partition_point(|size| *size < threshold) as u64;
    let effect = context.open_cost(partitions - partitions_after);
    let every_partition = snapshot.partitions().map(|(id, _)| id).collect();
    let rewrite = RewriteRequest::for_all_files(snapshot, RewriteOrder::BinPack, every_partition);

    let smallest = heaviest(costs, |(_, cost)| u64::MAX - cost.data.bytes);
    let rows = smallest.into_iter().map(|(partition, cost)| {
        [
            partition_cell(&snapshot.live, *partition),
            Cell::Count(cost.data.files),
            Cell::Bytes(cost.data.bytes),
        ]
    });
    found(Finding {
        title: format!(
            "{} too small to fill a file",
            counted(too_small, "partition")
        ),
        cause: "A data file never spans two partitions, so compaction cannot make these files \
            larger. The partition spec is more fine-grained than the data needs."
            .to_owned(),
        inputs: facts(vec![
            ("Partitions", Cell::Count(partitions)),
            ("Median partition", Cell::Bytes(median)),
            ("Target file size", Cell::Bytes(snapshot.target_size())),
        ]),
        threshold: format!(
            "The table has at least {MIN_TINY_PARTITIONS} partitions, and their median size is \
             under {}, which is 1/{TINY_PARTITION_DIVISOR} of the target file size.",
            bytes(threshold)
        ),
        gain: format!(
            "{change} leaves {} of {}. Filters on that column then prune less precisely.",
            count(partitions_after),
            counted(partitions, "partition")
        ),
        saved_bytes: effect,
        evidence: small_table(["Partition", "Files", "Size"], rows),
        statements: if coarsening.is_enough {
            layout::repartition(snapshot, &coarsening, &rewrite)
        } else {
            note_only(
                snapshot,
                "Changing a single partition field would still leave too many partitions, so the \
                 table needs a new partition spec.",
            )
        },
        ..blank_finding(Severity::Slow)
    })
}

/// Looks for data files that have bounds for no column.
pub(super) fn no_statistics(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let Some(columns) = bounds::collected_columns(snapshot) else {
        return unchecked(NO_BOUNDS);
    };
    let measured = FilesWithoutBounds::find(snapshot, &columns);
    let amount = measured.amount;
    if !measured.is_fault() {
        return passed(format!(
            "{} without column bounds",
            counted(amount.files, "file")
        ));
    }

    let live = &snapshot.live;
    let partition_ids = measured
        .files
        .iter()
        .map(|file| live.partition(file.entry_id));
    let rewrite =
        RewriteRequest::for_all_files(snapshot, RewriteOrder::BinPack, partition_ids.collect());
    let rows = heaviest(measured.files, |file| file.size)
        .into_iter()
        .map(|file| [Cell::file(live.path(file.entry_id)), Cell::Bytes(file.size)]);
    found(Finding {
        title: format!("{} with no column bounds", counted(amount.files, "file")),
        cause: "Queries can skip these files only by partition. The files are Avro, were added \
            without statistics, or were written with column metrics turned off."
            .to_owned(),
        inputs: facts(vec![
            ("Files without bounds", Cell::Count(amount.files)),
            ("Size of these files", Cell::Bytes(amount.bytes)),
            ("Columns checked", Cell::Count(columns.len() as u64)),
        ]),
        threshold: format!(
            "At least {MIN_FILES_SAVED} files, containing at least 10% of the data, have no bounds \
             for any column."
        ),
        gain: format!(
            "If these files are rewritten as Parquet or ORC with column metrics on, queries could \
             skip up to {} of the data by column bounds.",
            percent(measured.share)
        ),
        saved_bytes: amount.bytes,
        evidence: small_table(["File", "Size"], rows),
        statements: layout::collect_metrics(snapshot, &rewrite),
        ..blank_finding(Severity::Slow)
    })
}
