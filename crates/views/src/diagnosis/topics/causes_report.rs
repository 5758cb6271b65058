//! Writes the sections of the Pruning view on why the files that a filter keeps were not dropped.

use icesonde_core::units::{counted, shorten};
use icesonde_dialect::filter::SkipReason;
use icesonde_maintenance::metrics_mode;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::RowNoun;
use icesonde_table::live_files::EntryId;

use super::causes::{Causes, ColumnFailure, PruningFailure};
use super::filter_reads::CurrentFilter;
use super::pruning_explainer::PruningExplainer;
use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::filter_notes::{MAX_QUOTED, is_upper_bound, skip_explanation};
use crate::grid::sheet::Sheet;

impl PruningFailure {
    fn title(self) -> &'static str {
        match self {
            Self::NoStatistics => "No statistics",
            Self::Truncated => "Truncated bounds",
            Self::OlderSpec => "Older partition spec",
            Self::Bucketed => "Range filter on a bucketed column",
            Self::Overlap => "Overlapping ranges",
            Self::InManyPartitions => "Not a partition column",
        }
    }

    /// Says why it happens in so many partitions. `metrics_mode` is the one that the table sets.
    fn explanation(self, partitions: u64, metrics_mode: Option<&str>) -> String {
        let partitions = counted(partitions, "partition");
        let mode = match metrics_mode {
            Some(mode) => format!("is {mode}"),
            None => "is not set".to_owned(),
        };
        match self {
            Self::NoStatistics => format!(
                "These files have no usable statistics for the column. The column's metrics mode \
                 {mode}. If that mode allows bounds, the files are Avro or are older than the \
                 column, or their writer skips nested columns or columns after the 100th. The gain \
                 from adding bounds cannot be estimated."
            ),
            Self::Truncated => format!(
                "The values share a prefix that is as long as the truncated bounds. The column's \
                 metrics mode {mode}. The gain from longer bounds cannot be estimated from the \
                 truncated ones."
            ),
            Self::OlderSpec => format!(
                "The files in {partitions} were written before the current partitioning on this \
                 column was added."
            ),
            Self::Bucketed => {
                "Bucketing hashes the column's values, so only = and IN can prune buckets."
                    .to_owned()
            }
            Self::Overlap => format!(
                "In {partitions}, the bounds of several files include the same filter value."
            ),
            Self::InManyPartitions => format!(
                "The table is not partitioned by this column, and {partitions} have a file whose \
                 bounds include one of the filter's values."
            ),
        }
    }
}

fn skip_title(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::FunctionInList => "Function in an IN list or OR",
        SkipReason::TextAsDate => "Text compared as a date",
        SkipReason::Pattern => "Pattern that bounds cannot test",
        SkipReason::TwoColumns => "Two columns compared",
        _ => "Function on the column",
    }
}

/// Lists the parts of the filter of which nothing can be said, if it has any.
pub(super) fn write_unjudged(filter: &CurrentFilter, report: &mut TopicReport) {
    let unjudged = filter
        .read
        .skipped
        .iter()
        .filter(|part| !part.reason.is_judged());
    let rows: Vec<_> = unjudged
        .map(|part| {
            [
                Cell::Code(shorten(&part.sql, MAX_QUOTED)),
                Cell::text(skip_explanation(part.reason)),
            ]
        })
        .collect();
    if !rows.is_empty() {
        report
            .section(
                "Conditions not analysed",
                "these conditions are ignored here, so an engine may read less",
            )
            .table(small_table(["Condition", "Reason"], rows));
    }
}

/// Writes the table of causes for the files that are `kept`.
pub(super) fn write_causes(
    analysis: &Analysis,
    filter: &CurrentFilter,
    explainer: &PruningExplainer,
    kept: &[EntryId],
    causes: &Causes,
    report: &mut TopicReport,
) {
    report.section("Why files are not pruned", "");
    if kept.is_empty() {
        report.text("Every file is pruned, so there is nothing to read.");
        return;
    }

    let mut rows = Vec::new();
    let mut add_row = |cause: &str, column: &str, files: u64, explanation: &str| {
        let column = Cell::Code(shorten(column, MAX_QUOTED));
        rows.push([
            Cell::text(cause),
            column,
            Cell::Count(files),
            Cell::text(explanation),
        ]);
    };
    let identities = analysis.identity_partitions();
    for part in filter
        .read
        .skipped
        .iter()
        .filter(|part| part.reason.is_judged())
    {
        let is_affected =
            |file: &&EntryId| !identities.has_all(analysis.live.partition(**file), &part.field_ids);
        let files = kept.iter().filter(is_affected).count() as u64;
        if files > 0 {
            add_row(
                skip_title(part.reason),
                &part.sql,
                files,
                skip_explanation(part.reason),
            );
        }
    }
    if causes.kept_only_by_trino > 0 {
        let (cause, explanation) = if filter.read.has_or_across_columns() {
            (
                "OR across columns",
                "Trino prunes with one set of values per column, which cannot express this OR. \
                 Iceberg's own planner, which Spark uses, prunes these files.",
            )
        } else {
            (
                "Negated condition",
                "Trino does not prune on a negated prefix match, or on <> with a floating-point \
                 column. These files could otherwise be pruned by their bounds.",
            )
        };
        let columns = analysis
            .table
            .columns
            .names(&filter.read.predicate().field_ids());
        add_row(cause, &columns, causes.kept_only_by_trino, explanation);
    }

    for total in &causes.totals {
        let ColumnFailure { failure, field_id } = total.cause;
        let mode = metrics_mode::configured_mode(analysis.table, field_id);
        let column = analysis.table.columns.names(&[field_id]);
        add_row(
            failure.title(),
            &column,
            total.files,
            &failure.explanation(total.partitions, mode),
        );
    }

    let without_page_index = causes
        .partly_matching
        .iter()
        .filter_map(|file| explainer.pruned_file(*file))
        .filter(|pruned| pruned.lacks_page_index)
        .count() as u64;
    if without_page_index > 0 {
        let explanation = "These files were written without a page index, so each scanned row \
            group is read in full.";
        add_row("No page index", "all", without_page_index, explanation);
    }

    if !rows.is_empty() {
        report.table(small_table(
            ["Cause", "Column", "Files scanned", "Reason"],
            rows,
        ));
    } else if is_upper_bound(&filter.read) {
        report.text("Nothing prevents pruning for the conditions that could be analysed.");
    } else if !filter.tests_columns() {
        report.text("The filter uses no column of this table, so every file is read.");
    } else {
        report.text(
            "Nothing prevents pruning. According to their statistics, the scanned files contain \
             matching rows, or are at the edge of the matching range.",
        );
    }
}

struct PartitionRow {
    partition: Cell,
    files: u64,
    kept_files: u64,
    kept_rows: u64,
    causes: String,
}

/// Lists each partition that is read, with the causes that hold in it.
pub(super) fn write_partitions(analysis: &Analysis, causes: &Causes, report: &mut TopicReport) {
    if causes.partitions.is_empty() {
        return;
    }
    let cause_text = |cause: &ColumnFailure| {
        let column = analysis.table.columns.names(&[cause.field_id]);
        format!("{} ({column})", cause.failure.title())
    };
    let rows = causes.partitions.iter().map(|partition| PartitionRow {
        partition: Cell::partition(analysis.live.partitions.selection(partition.id)),
        files: partition.files,
        kept_files: partition.kept_files,
        kept_rows: partition.kept_rows,
        causes: Vec::from_iter(partition.files_by_cause.keys().map(cause_text)).join("; "),
    });
    let sheet = Sheet::new((), rows.collect())
        .text("Partition", |(), row| row.partition.clone())
        .number("Files", |(), row| Cell::Count(row.files))
        .number("Files scanned", |(), row| Cell::Count(row.kept_files))
        .number("Rows scanned", |(), row| Cell::Count(row.kept_rows))
        .text("Causes", |(), row| match row.causes.as_str() {
            "" => Cell::text("no layout or statistics problem"),
            causes => Cell::text(causes),
        });
    report
        .section("Scanned partitions", "most rows scanned first")
        .grid(RowNoun::Partition, sheet.boxed());
}
