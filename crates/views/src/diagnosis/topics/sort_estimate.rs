//! Writes the sections of the Clustering view on what sorting would gain, and how to do it.

use icesonde_core::Result;
use icesonde_core::quoting::Engine;
use icesonde_core::units::{count, counted};
use icesonde_maintenance::bin_pack::{BinPackPlanner, Promise};
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::layout::Reads;
use icesonde_maintenance::overlap::{FileRange, LookupCost, estimate_lookup};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::sort_simulation::{
    SortOutcome, SortRequest, SortStrategy, simulate_sort,
};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Statements;
use icesonde_protocol::prediction::{Certainty, TableMeasure};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::value_kind::ValueKind;

use super::filter_reads::{CurrentFilter, estimated_reads, exact_reads};
use super::lookup_cost::{approximate_percent, file_ranges, mean_files};
use crate::blocks::small_table;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::statements::forecast::{in_words, predict};
use crate::statements::rewrite::rewrite_statements;

/// Makes the planner of a rewrite of every file, by the view's options.
fn planner(analysis: &Analysis) -> Result<BinPackPlanner> {
    Ok(BinPackPlanner {
        rewrites_all: true,
        ..BinPackPlanner::from_options(analysis.options().bin_pack()?, analysis.target_size())?
    })
}

/// Foresees a rewrite in the order of `keys`. Pruning's remedy calls it too, and so has the same
/// figures.
pub(super) fn simulate(
    analysis: &Analysis,
    columns: &[ColumnBounds],
    keys: &[i32],
    strategy: SortStrategy,
    filter: &Predicate,
) -> Result<SortOutcome> {
    let planner = &planner(analysis)?;
    simulate_sort(
        analysis,
        columns,
        &SortRequest {
            keys,
            strategy,
            planner,
            filter,
        },
    )
}

/// What the lookups and the filter read of some files.
struct Costs {
    /// The cost of a lookup on each key.
    lookups: Vec<LookupCost>,
    filter: Reads,
}

/// A rewrite in one order, with what would be read after it.
struct Candidate {
    title: &'static str,
    order: RewriteOrder,
    outcome: SortOutcome,
    costs: Costs,
}

impl Costs {
    fn improves_on(&self, before: &Self) -> bool {
        let mut lookups = self.lookups.iter().zip(&before.lookups);
        self.filter.improves_on(before.filter)
            || lookups.any(|(after, before)| after.improves_on(*before))
    }
}

/// Adds the estimates for a sort and a Z-order by `keys`, and the statements of those that gain.
pub(super) fn write(
    analysis: &Analysis,
    columns: &[ColumnBounds],
    keys: &[&ColumnBounds],
    report: &mut TopicReport,
) -> Result<()> {
    let ranges_now: Vec<_> = keys.iter().map(|key| file_ranges(analysis, key)).collect();
    for (key, ranges) in keys.iter().zip(&ranges_now) {
        if ranges.iter().all(|range| range.bounds().is_none()) {
            report.text(format!(
                "The gain cannot be estimated, because no file has bounds for {}.",
                key.name()
            ));
            return Ok(());
        }
    }
    let filter = CurrentFilter::of(analysis)?;
    let predicate = &filter.as_ref().map_or(Predicate::Unknown, |filter| {
        filter.predicate_under(analysis.default_spec())
    });
    let lookups = |ranges: &[Vec<FileRange>]| {
        let keys = keys.iter().zip(ranges);
        keys.map(|(key, ranges)| estimate_lookup(key.kind, ranges))
            .collect()
    };
    let now = Costs {
        lookups: lookups(&ranges_now),
        filter: filter
            .as_ref()
            .map(|filter| filter.reads_today(analysis, columns, &filter.predicate))
            .unwrap_or_default(),
    };

    let key_ids: Vec<_> = keys.iter().map(|key| key.field_id).collect();
    let candidate = |title, strategy, order| -> Result<Candidate> {
        let outcome = simulate(analysis, columns, &key_ids, strategy, predicate)?;
        let ranges: Vec<_> = key_ids
            .iter()
            .map(|id| outcome.layout.file_ranges(*id))
            .collect();
        let costs = Costs {
            lookups: lookups(&ranges),
            filter: filter
                .as_ref()
                .map(|_| outcome.layout.reads(predicate))
                .unwrap_or_default(),
        };
        Ok(Candidate {
            title,
            order,
            outcome,
            costs,
        })
    };
    let sort = candidate(
        "Sort",
        SortStrategy::Sort,
        RewriteOrder::by_columns(&key_ids),
    )?;
    let is_decimal = |key: &&ColumnBounds| matches!(key.kind, ValueKind::Decimal { .. });
    let z_order = (keys.len() > 1 && !keys.iter().any(is_decimal))
        .then(|| {
            candidate(
                "Z-order",
                SortStrategy::ZOrder,
                RewriteOrder::ZOrder(key_ids.clone()),
            )
        })
        .transpose()?;

    let row = |label: String, now: String, after: &dyn Fn(&Candidate) -> String| {
        let z_ordered = Cell::or_missing(z_order.as_ref().map(after), Cell::Text);
        [
            Cell::Text(label),
            Cell::Text(now),
            Cell::Text(after(&sort)),
            z_ordered,
        ]
    };
    let mut rows = Vec::new();
    for (index, key) in keys.iter().enumerate() {
        let label = format!("A lookup on {} reads", key.name());
        let after = |candidate: &Candidate| lookup_text(candidate.costs.lookups[index]);
        rows.push(row(label, lookup_text(now.lookups[index]), &after));
    }
    if filter.is_some() {
        let after = |candidate: &Candidate| estimated_reads(candidate.costs.filter);
        rows.push(row(
            "The filter reads".to_owned(),
            exact_reads(now.filter),
            &after,
        ));
    }
    let files_now = counted(analysis.data_files().count() as u64, "file");
    rows.push(row("Data files".to_owned(), files_now, &|candidate| {
        files_text(&candidate.outcome)
    }));
    report.table(small_table(["Metric", "Now", "Sorted", "Z-ordered"], rows));
    write_method(z_order.is_some(), report);

    let has_z_order = z_order.is_some();
    for candidate in [sort].into_iter().chain(z_order) {
        if has_z_order {
            report.half_section(candidate.title, "");
        } else {
            report.section(candidate.title, "");
        }
        if candidate.costs.improves_on(&now) {
            report.statements(statements(analysis, &candidate)?);
        } else {
            report.text(no_gain_text(analysis, &candidate.outcome));
        }
    }
    Ok(())
}

fn write_method(has_z_order: bool, report: &mut TopicReport) {
    let z_order_note = if has_z_order {
        " Z-order interleaves raw bits, so a column with a narrow range, or strings with a long \
         common prefix, gains little."
    } else {
        report.text("To estimate Z-order, choose two or three columns that are not decimals.");
        ""
    };
    report.aside(format!(
        "Estimated by sorting synthetic rows within each partition of the current spec, assuming \
         that the columns are independent and spread evenly between each file's bounds. File \
         counts are for Spark.{z_order_note}"
    ));
}

/// Says what a lookup on a column reads.
fn lookup_text(cost: LookupCost) -> String {
    format!(
        "{} of the bytes, in {} files",
        approximate_percent(cost.byte_share),
        mean_files(cost)
    )
}

fn files_text(outcome: &SortOutcome) -> String {
    match outcome.new_files.promise() {
        Promise::Exactly(files) if outcome.divides_rows => {
            format!("about {}", counted(files, "file"))
        }
        _ => in_words(outcome.new_files, "file"),
    }
}

fn no_gain_text(analysis: &Analysis, outcome: &SortOutcome) -> String {
    let partitions = outcome.layout.partitions.len();
    let reason = if partitions > 1 && outcome.layout.files.len() < 2 * partitions {
        format!(
            " Rows are sorted only within each partition, and most of the {} partitions would have \
             a single file.",
            count(partitions as u64)
        )
    } else {
        String::new()
    };
    let merging = if outcome.new_files.likely < analysis.data_files().count() as u64 {
        " To merge files, see Compaction."
    } else {
        ""
    };
    format!(
        "Rewriting every file is not recommended, because it would reduce reads by less than \
         20%.{reason}{merging}"
    )
}

/// Gives the statements of a rewrite. Spark's carries the number of files that the view shows.
fn statements(analysis: &Analysis, candidate: &Candidate) -> Result<Option<Statements>> {
    let partitions = analysis.partitions().map(|(id, _)| id).collect();
    let rewrite = RewriteRequest {
        planner: planner(analysis)?,
        ..RewriteRequest::for_all_files(analysis, candidate.order.clone(), partitions)
    };
    let Some(mut statements) = rewrite_statements(&rewrite, analysis) else {
        return Ok(None);
    };

    let spark = &mut statements.by_engine[Engine::Spark as usize];
    spark
        .predictions
        .retain(|prediction| prediction.measure != TableMeasure::DataFiles);
    // The condition for some partitions may take in others too.
    if !spark.sql.is_empty() && analysis.request.scope.selection.partition.is_none() {
        let mut prediction = predict(TableMeasure::DataFiles, candidate.outcome.new_files);
        if prediction.certainty == Certainty::Exactly && candidate.outcome.divides_rows {
            prediction.certainty = Certainty::About;
        }
        spark.predictions.insert(0, prediction);
    }
    Ok(Some(statements))
}
