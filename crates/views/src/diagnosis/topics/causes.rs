//! Why pruning failed to drop the files that a filter keeps.

use std::collections::{BTreeMap, HashMap};

use icesonde_maintenance::collect::collected::ByFile;
use icesonde_maintenance::metrics_mode;
use icesonde_maintenance::metrics_mode::blurs;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;
use icesonde_reader::PrunedFile;
use icesonde_spec::datum::Datum;
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::partition::Transform;
use icesonde_spec::predicate::{FieldStats, FieldTest, Op, Predicate};
use icesonde_table::live_files::EntryId;
use icesonde_table::pruning::Pruner;

use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;

/// However well a table is sorted, two files may reach across one value.
const LEAST_OVERLAP: u64 = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PruningFailure {
    NoStatistics,
    NoNanCount,
    Truncated,
    OlderSpec,
    Bucketed,
    Overlap,
}

fn spans(stats: &FieldStats, value: &Datum) -> bool {
    matches!(stats.bounds(), [Some(lower), Some(upper)] if lower < upper && (lower..=upper).contains(&value))
}

/// By cause and column, how many kept files each accounts for.
fn count(
    analysis: &Analysis,
    pruner: &Pruner,
    kept: &[EntryId],
) -> BTreeMap<(PruningFailure, i32), u64> {
    let modes = MetricsConfig::of(&analysis.table.metadata);
    let is_blurred = |test: &FieldTest, stats: &FieldStats| match stats.bounds() {
        [Some(Datum::Bytes(lower)), Some(Datum::Bytes(upper))] => {
            blurs(modes.mode(test.field_id), test.kind, lower, upper)
        }
        _ => false,
    };
    let (mut counts, mut depths) = (BTreeMap::new(), HashMap::<(i32, Datum), u64>::new());
    for place in kept {
        let ((manifest, entry), spec) = (
            analysis.live.entry(*place),
            analysis.spec_of(analysis.live.partition(*place)),
        );
        let stats = |test: &FieldTest| pruner.entry_stats(manifest, entry, test);
        let (mut causes, mut spanned) = (Vec::new(), Vec::new());
        for test in pruner.filter.predicate.deciding(&stats) {
            let (stats, id) = (stats(test), test.field_id);
            let fields = spec
                .iter()
                .flat_map(|spec| &spec.fields)
                .filter(|field| field.term.source_ids == [id]);
            let has = |is_such: fn(&Transform) -> bool| {
                fields.clone().any(|field| is_such(&field.term.transform))
            };
            if has(|one| *one == Transform::Identity) {
                continue;
            }
            let is_finer = |newer: &icesonde_spec::partition::PartitionSpec| {
                let usable = Predicate::Test(test.clone()).project(newer);
                let mut terms = newer
                    .fields
                    .iter()
                    .filter(|field| usable.field_ids().contains(&field.field_id))
                    .map(|field| &field.term);
                terms.any(|term| fields.clone().all(|own| own.term != *term))
            };
            if analysis
                .default_spec()
                .filter(|newer| Some(*newer) != spec)
                .is_some_and(is_finer)
            {
                causes.push((PruningFailure::OlderSpec, id));
            }
            if has(|one| matches!(one, Transform::Bucket(_)))
                && matches!(
                    test.op,
                    Op::Lt(_) | Op::LtEq(_) | Op::Gt(_) | Op::GtEq(_) | Op::StartsWith(_)
                )
            {
                causes.push((PruningFailure::Bucketed, id));
            }
            let is_uncounted = || {
                manifest
                    .metrics(id)
                    .is_some_and(|column| column.get(entry).null_value_count.is_none())
            };
            match test.op {
                Op::IsNull | Op::NotNull => {
                    causes.extend(is_uncounted().then_some((PruningFailure::NoStatistics, id)))
                }
                _ if test.hangs_on_nan(&stats) => causes.extend(
                    manifest
                        .metrics(id)
                        .filter(|one| one.get(entry).nan_value_count.is_none())
                        .map(|_| (PruningFailure::NoNanCount, id)),
                ),
                _ if stats.bounds().contains(&None) => {
                    causes.push((PruningFailure::NoStatistics, id))
                }
                _ if is_blurred(test, &stats) => causes.push((PruningFailure::Truncated, id)),
                Op::NotIn(_) | Op::NotStartsWith(_) => {}
                _ => spanned.extend(
                    test.op
                        .values()
                        .into_iter()
                        .filter(|value| spans(&stats, value))
                        .map(|value| (id, value)),
                ),
            }
        }
        causes.sort_unstable();
        causes.dedup();
        causes
            .into_iter()
            .for_each(|cause| *counts.entry(cause).or_default() += 1);
        spanned.sort_unstable();
        spanned.dedup();
        spanned
            .into_iter()
            .for_each(|edge| *depths.entry(edge).or_default() += 1);
    }
    for ((id, _), depth) in depths
        .into_iter()
        .filter(|(_, depth)| *depth >= LEAST_OVERLAP)
    {
        counts
            .entry((PruningFailure::Overlap, id))
            .and_modify(|most| *most = depth.max(*most))
            .or_insert(depth);
    }
    counts
}

pub(super) fn write(
    analysis: &Analysis,
    pruner: &Pruner,
    kept: &[EntryId],
    pruned: &ByFile<PrunedFile>,
    report: &mut TopicReport,
) {
    let row = |cause: &str, subject: String, files: u64, why: String| {
        [
            Cell::text(cause),
            Cell::Code(subject),
            Cell::Count(files),
            Cell::Text(why),
        ]
    };
    let unused = pruner.filter.unused.iter().filter(|_| !kept.is_empty()).map(|part| {
        let why = "Statistics are of the bare column. Compare the column itself with a literal, or with a range. Some engines unwrap simple casts; none can use a pattern that starts with a wildcard.";
        row("A function on the column, or no literal", part.clone(), kept.len() as u64, why.to_owned())
    });
    let mut counted: Vec<_> = count(analysis, pruner, kept).into_iter().collect();
    counted.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    let counted = counted.into_iter().map(|((cause, id), files)| {
        let mode = metrics_mode::stated(analysis.table, id).map_or("is not set".to_owned(), |mode| format!("is {mode}"));
        let (title, why) = match cause {
            PruningFailure::NoStatistics => ("No statistics", format!("These files record none that can be used. The column's metrics mode {mode}. If that allows bounds, the files are Avro or older than the column, or their writer skips nested columns or those past the 100th. A rewrite by another writer may add them.")),
            PruningFailure::NoNanCount => ("No NaN count", "NaN is above every number, and these files do not say that they hold none. Their bounds alone would drop them.".to_owned()),
            PruningFailure::Truncated => ("Truncated bounds", format!("The values share a start that is as long as the bounds are kept. The column's metrics mode {mode}; set it to full or a longer truncate, and rewrite.")),
            PruningFailure::OlderSpec => ("An older spec", "These files were written before the table was partitioned this way by the column. Rewriting them moves them to the current spec.".to_owned()),
            PruningFailure::Bucketed => ("A range on a bucketed column", "Buckets scatter neighbouring values, so only = and IN can choose among them.".to_owned()),
            PruningFailure::Overlap => ("Overlapping ranges", "Each of these files reaches across one of the filter's values, where in a sorted table at most two would. Clustering shows what a sort would gain.".to_owned()),
        };
        row(title, analysis.table.columns.names(&[id]), files, why)
    });
    let unindexed = kept
        .iter()
        .filter(|place| matches!(pruned.get(analysis.live.path(**place)), Some(Ok(one)) if one.lacks_page_index))
        .count() as u64;
    let unindexed = (unindexed > 0).then(|| {
        row(
            "No page index",
            "all".to_owned(),
            unindexed,
            "Their writer wrote none, so a row group that is kept is read whole.".to_owned(),
        )
    });
    let table = small_table(
        ["Cause", "Column", "Kept files", "Why, and what helps"],
        unused.chain(counted).chain(unindexed),
    );
    report.section("Where pruning fails", "");
    match (table.rows.is_empty(), kept.is_empty()) {
        (true, true) => report.text("Nowhere: no file is left to read."),
        (true, false) => report.text("Nothing stands in its way. By their statistics, the files that are kept hold matching rows, or lie at the edge of those that do."),
        _ => report.add(Block::Table(table)),
    };
}
