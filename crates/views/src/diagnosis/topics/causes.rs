//! Writes the section of the Pruning view on why the files that a filter keeps were not dropped.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use icesonde_maintenance::metrics_mode;
use icesonde_maintenance::metrics_mode::may_share_truncated_prefix;
use icesonde_protocol::cell::Cell;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::partition::{PartitionSpec, Term, Transform};
use icesonde_spec::predicate::{FieldStats, FieldTest, Op, Predicate};
use icesonde_table::live_files::{EntryId, EntryRef};
use icesonde_table::pruning::Pruner;

use super::pruning_explainer::PruningExplainer;
use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

/// However well a table is sorted, two files may reach across one value.
const LEAST_OVERLAP: u64 = 3;

/// Why a test of a column could not rule a file out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PruningFailure {
    NoStatistics,
    NoNanCount,
    Truncated,
    OlderSpec,
    Bucketed,
    Overlap,
}

/// A failure, with the column on which it occurs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ColumnFailure {
    failure: PruningFailure,
    field_id: i32,
}

/// A value that the filter compares a column with.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct FilterValue {
    field_id: i32,
    value: Datum,
}

/// What stands in the way of pruning one file. Neither list repeats an item.
struct FileFailures {
    failures: Vec<ColumnFailure>,
    /// The filter's values that the file's bounds reach across.
    spanned: Vec<FilterValue>,
}

/// Tells whether a file has a range of several values, and `value` lies in it.
fn spans(stats: &FieldStats, value: &Datum) -> bool {
    match stats.bounds() {
        [Some(lower), Some(upper)] => lower < upper && (lower..=upper).contains(&value),
        _ => false,
    }
}

fn is_truncated(modes: &MetricsConfig, test: &FieldTest, stats: &FieldStats) -> bool {
    match stats.bounds() {
        [Some(Datum::Bytes(lower)), Some(Datum::Bytes(upper))] => {
            may_share_truncated_prefix(modes.mode(test.field_id), test.kind, lower, upper)
        }
        _ => false,
    }
}

/// Tells whether a newer spec could use a test through a term that the file's spec lacks.
fn prunes_finer(
    newer: &PartitionSpec,
    test: &FieldTest,
    is_old_term: impl Fn(&Term) -> bool,
) -> bool {
    let usable_ids = Predicate::Test(test.clone()).project(newer).field_ids();
    newer
        .fields
        .iter()
        .any(|field| usable_ids.contains(&field.field_id) && !is_old_term(&field.term))
}

/// Looks at each test that lets a kept file through, and finds why it does.
fn file_failures(
    analysis: &Analysis,
    pruner: &Pruner,
    modes: &MetricsConfig,
    file: EntryId,
) -> FileFailures {
    let EntryRef { manifest, entry } = analysis.live.entry(file);
    let spec = analysis.spec_of(analysis.live.partition(file));
    let stats_for = |test: &FieldTest| pruner.entry_stats(manifest, entry, test);

    let mut failures = Vec::new();
    let mut spanned = Vec::new();
    for test in pruner.filter.predicate.deciding_tests(&stats_for) {
        let field_id = test.field_id;
        let mut add = |failure| failures.push(ColumnFailure { failure, field_id });

        // These are the terms by which the file's own spec partitions the column.
        let terms = || {
            spec.iter()
                .flat_map(|spec| &spec.fields)
                .map(|field| &field.term)
                .filter(|term| term.source_ids == [field_id])
        };
        if terms().any(|term| term.transform == Transform::Identity) {
            continue;
        }
        if let Some(newer) = analysis.default_spec()
            && Some(newer) != spec
            && prunes_finer(newer, test, |term| terms().any(|old| old == term))
        {
            add(PruningFailure::OlderSpec);
        }
        let is_range = matches!(
            test.op,
            Op::Lt(_) | Op::LtEq(_) | Op::Gt(_) | Op::GtEq(_) | Op::StartsWith(_)
        );
        if is_range && terms().any(|term| matches!(term.transform, Transform::Bucket(_))) {
            add(PruningFailure::Bucketed);
        }

        let stats = stats_for(test);
        let metrics = || manifest.metrics(field_id).map(|column| column.get(entry));
        if matches!(test.op, Op::IsNull | Op::NotNull) {
            if metrics().is_some_and(|metrics| metrics.null_value_count.is_none()) {
                add(PruningFailure::NoStatistics);
            }
        } else if test.only_nan_might_match(&stats) {
            if metrics().is_some_and(|metrics| metrics.nan_value_count.is_none()) {
                add(PruningFailure::NoNanCount);
            }
        } else if stats.bounds().contains(&None) {
            add(PruningFailure::NoStatistics);
        } else if is_truncated(modes, test, &stats) {
            add(PruningFailure::Truncated);
        } else if !matches!(test.op, Op::NotIn(_) | Op::NotStartsWith(_)) {
            for value in test.op.values() {
                if spans(&stats, &value) {
                    spanned.push(FilterValue { field_id, value });
                }
            }
        }
    }

    failures.sort_unstable();
    failures.dedup();
    spanned.sort_unstable();
    spanned.dedup();
    FileFailures { failures, spanned }
}

/// Counts the kept files that each failure accounts for.
///
/// For an overlap, that is the most files that reach across any one of the filter's values.
fn count_failures(
    analysis: &Analysis,
    pruner: &Pruner,
    kept: &[EntryId],
) -> BTreeMap<ColumnFailure, u64> {
    let modes = MetricsConfig::for_table(&analysis.table.metadata);
    let mut counts = BTreeMap::new();
    let mut depths = HashMap::<FilterValue, u64>::new();
    for file in kept {
        let FileFailures { failures, spanned } = file_failures(analysis, pruner, &modes, *file);
        for failure in failures {
            *counts.entry(failure).or_default() += 1;
        }
        for value in spanned {
            *depths.entry(value).or_default() += 1;
        }
    }

    for (FilterValue { field_id, .. }, depth) in depths {
        if depth >= LEAST_OVERLAP {
            let failure = PruningFailure::Overlap;
            let deepest = counts
                .entry(ColumnFailure { failure, field_id })
                .or_default();
            *deepest = depth.max(*deepest);
        }
    }
    counts
}

impl PruningFailure {
    fn title(self) -> &'static str {
        match self {
            Self::NoStatistics => "No statistics",
            Self::NoNanCount => "No NaN count",
            Self::Truncated => "Truncated bounds",
            Self::OlderSpec => "An older spec",
            Self::Bucketed => "A range on a bucketed column",
            Self::Overlap => "Overlapping ranges",
        }
    }

    /// Says why it happens and what helps. `metrics_mode` is the one that the table sets, if any.
    fn explanation(self, metrics_mode: Option<&str>) -> String {
        let mode = match metrics_mode {
            Some(mode) => format!("is {mode}"),
            None => "is not set".to_owned(),
        };
        match self {
            Self::NoStatistics => {
                format!(
                    "These files record none that can be used. The column's metrics mode {mode}. \
                     If that allows bounds, the files are Avro or older than the column, or their \
                     writer skips nested columns or those past the 100th. A rewrite by another \
                     writer may add them."
                )
            }
            Self::NoNanCount => {
                "NaN is above every number, and these files do not say that they hold none. Their \
                 bounds alone would drop them."
                    .to_owned()
            }
            Self::Truncated => {
                format!(
                    "The values share a start that is as long as the bounds are kept. The column's \
                     metrics mode {mode}; set it to full or a longer truncate, and rewrite."
                )
            }
            Self::OlderSpec => {
                "These files were written before the table was partitioned this way by the column. \
                 Rewriting them moves them to the current spec."
                    .to_owned()
            }
            Self::Bucketed => {
                "Buckets scatter neighbouring values, so only = and IN can choose among them."
                    .to_owned()
            }
            Self::Overlap => {
                "Each of these files reaches across one of the filter's values, where in a sorted \
                 table at most two would. Clustering shows what a sort would gain."
                    .to_owned()
            }
        }
    }
}

/// Writes the section for the files that are `kept`.
pub(super) fn write(
    analysis: &Analysis,
    explainer: &PruningExplainer,
    kept: &[EntryId],
    report: &mut TopicReport,
) {
    report.section("Where pruning fails", "");
    if kept.is_empty() {
        report.text("Nowhere: no file is left to read.");
        return;
    }

    let mut rows = Vec::new();
    let mut add_row = |cause: &str, column: &str, files: u64, explanation: &str| {
        rows.push([
            Cell::text(cause),
            Cell::Code(column.to_owned()),
            Cell::Count(files),
            Cell::text(explanation),
        ]);
    };
    for part in &explainer.pruner.filter.unused {
        add_row(
            "A function on the column, or no literal",
            part,
            kept.len() as u64,
            "Statistics are of the bare column. Compare the column itself with a literal, or with \
             a range. Some engines unwrap simple casts; none can use a pattern that starts with a \
             wildcard.",
        );
    }

    let mut counts = Vec::from_iter(count_failures(analysis, &explainer.pruner, kept));
    counts.sort_by_key(|(_, files)| Reverse(*files));
    for (ColumnFailure { failure, field_id }, files) in counts {
        let column = analysis.table.columns.names(&[field_id]);
        let explanation =
            failure.explanation(metrics_mode::configured_mode(analysis.table, field_id));
        add_row(failure.title(), &column, files, &explanation);
    }

    let without_page_index = kept
        .iter()
        .filter_map(|file| explainer.pruned_file(*file))
        .filter(|pruned| pruned.lacks_page_index)
        .count() as u64;
    if without_page_index > 0 {
        let explanation = "Their writer wrote none, so a row group that is kept is read whole.";
        add_row("No page index", "all", without_page_index, explanation);
    }

    if rows.is_empty() {
        report.text(
            "Nothing stands in its way. By their statistics, the files that are kept hold matching \
             rows, or lie at the edge of those that do.",
        );
    } else {
        let titles = ["Cause", "Column", "Kept files", "Why, and what helps"];
        report.table(small_table(titles, rows));
    }
}
