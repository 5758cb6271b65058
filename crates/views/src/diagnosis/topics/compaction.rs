//! Writes the Compaction view: what Iceberg's bin-pack planner would do, and then Amoro.

use icesonde_core::Result;
use icesonde_core::amount::share;
use icesonde_core::selection::FileKind;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::amoro::AmoroSettings;
use icesonde_maintenance::bin_pack;
use icesonde_maintenance::bin_pack::{BinPackPlan, BinPackPlanner, PartitionGain};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::files::PartitionSizes;
use icesonde_maintenance::checks::skew::{SKEW_FACTOR, find_skewed};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput};
use icesonde_table::properties::target_size;

use super::caption::scope_caption;
use super::{amoro, compaction_files};
use crate::blocks::{control, fixed_choice, small_table, stat};
use crate::cells::gain_partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::findings::distribution::skew_table;
use crate::sizes::{ChartTarget, size_distribution};
use crate::statements::compaction::Compaction;
use crate::statements::forecast::{forecast_cell, forecast_stat, in_words};
use crate::statements::rewrite::rewrite_statements;

const GAINS_LISTED: usize = 5;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report
        .section("Bin-pack compaction plan", scope_caption(analysis))
        .add(planner_controls(analysis));
    analysis.require_fully_read()?;
    if analysis.data_files().next().is_none() {
        report.text("There are no data files.");
        return Ok(());
    }

    let planner =
        BinPackPlanner::from_options(analysis.options().bin_pack()?, analysis.target_size())?;
    let compaction = Compaction::for_gain(analysis, planner)?;
    write_outcome(analysis, &compaction, report);
    write_partition_sizes(analysis, report)?;

    let settings = AmoroSettings::from_properties(analysis);
    compaction_files::write(
        analysis,
        planner,
        compaction.plan,
        settings.clone().ok(),
        report,
    );
    report.section(
        "What Apache Amoro would compact",
        "Amoro is a table maintenance service; simulated from the table's self-optimizing \
         properties",
    );
    amoro::write(analysis, &settings?, report)
}

/// Makes a control for each of the planner's options. Each is labelled with the option's own name.
fn planner_controls(analysis: &Analysis) -> Block {
    let typed_target = analysis
        .options()
        .size(bin_pack::TARGET_SIZE)
        .ok()
        .flatten();
    let defaults = BinPackPlanner::with_target(typed_target.unwrap_or(analysis.target_size()));
    let text = |name: &str, default: String| control(name, name, default, ControlInput::Text);
    let flags = fixed_choice(&[("false", "false"), ("true", "true")]);
    Block::FoldedControls(vec![
        text(bin_pack::TARGET_SIZE, bytes(analysis.target_size())),
        text(bin_pack::MIN_SIZE, "75% of the target".to_owned()),
        text(bin_pack::MAX_SIZE, "180% of the target".to_owned()),
        text(bin_pack::MAX_GROUP_SIZE, bytes(defaults.max_group_size)),
        text(
            bin_pack::MIN_INPUT_FILES,
            defaults.min_input_files.to_string(),
        ),
        text(bin_pack::DELETE_FILE_THRESHOLD, "off".to_owned()),
        text(
            bin_pack::DELETE_RATIO_THRESHOLD,
            defaults.delete_ratio_threshold.to_string(),
        ),
        control(bin_pack::REWRITE_ALL, bin_pack::REWRITE_ALL, "false", flags),
    ])
}

/// Writes what the plan rewrites, the files' sizes before and after it, and its statements.
fn write_outcome(analysis: &Analysis, compaction: &Compaction, report: &mut TopicReport) {
    let Compaction {
        plan,
        request,
        before,
    } = compaction;
    let input = plan.rewritten();
    let groups = counted(plan.groups_to_rewrite().count() as u64, "file group");
    let rewritten_share = percent(share(input.bytes, before.bytes));
    report.stats(vec![
        stat("Data files now", count(before.files), bytes(before.bytes)),
        stat(
            "Files rewritten",
            count(input.files),
            format!("in {groups}"),
        ),
        stat(
            "Bytes rewritten",
            bytes(input.bytes),
            format!("{rewritten_share} of the data"),
        ),
        forecast_stat("New files", plan.new_files()),
        forecast_stat("Data files after", compaction.files_after()),
    ]);
    write_remarks(analysis, plan, report);
    write_gains(analysis, plan, report);
    if input.files == 0 {
        report.text("With these options, compaction would not improve the table.");
        return;
    }

    let mut sizes_before: Vec<_> = analysis.data_files().map(|file| file.size).collect();
    sizes_before.sort_unstable();
    let planner = &request.planner;
    let after = sizes_after(planner, plan);
    write_size_charts(analysis, planner.target_size, &sizes_before, &after, report);

    report.section("Run this plan", "");
    if compaction.has_gain() {
        report.statements(rewrite_statements(request, analysis));
    } else {
        report.text(
            "No SQL is generated, because running it would not reduce the number of files. No \
             WHERE condition selects only the partitions that would benefit.",
        );
    }
}

/// Explains the groups that are left out, and those whose rows move to the current spec.
fn write_remarks(analysis: &Analysis, plan: &BinPackPlan, report: &mut TopicReport) {
    let left_out = plan.groups.iter().filter(|group| group.is_left_out);
    let files: u64 = left_out.clone().map(|group| group.amount.files).sum();
    if files > 0 {
        let reason = if left_out.clone().any(|group| group.changes_spec) {
            " Files written with an older partition spec are split across the current spec's \
             partitions."
        } else {
            ""
        };
        report.text(format!(
            "The plan skips {} that Iceberg would rewrite, because the rewrite would produce \
             {}.{reason}",
            counted(files, "file"),
            in_words(left_out.clone().map(|group| group.new_files).sum(), "file")
        ));
    }
    if plan.groups_to_rewrite().any(|group| group.changes_spec) {
        report.text(
            "Files written with older partition specs are split across the current spec's \
             partitions. The limit on the number of new files comes from the old partition values. \
             The estimate comes from column bounds and from the partition values of newer files.",
        );
    }
    if left_out
        .chain(plan.groups_to_rewrite())
        .any(|group| group.changes_spec)
    {
        report.offer(offers::bounds(analysis));
    }
}

/// Writes the sizes of the current spec's partitions, which no compaction changes.
fn write_partition_sizes(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let context = CheckContext::new(analysis);
    let sizes = PartitionSizes::measure(&context)?;
    let [_, .., largest] = sizes.sizes[..] else {
        return Ok(());
    };
    let skewed = find_skewed(analysis, &sizes);
    let over_peers = format!("at least {SKEW_FACTOR} times the size of comparable partitions");
    report
        .section("Partition sizes", "current partition spec only")
        .stats(vec![
            stat("Partitions", count(sizes.sizes.len() as u64), ""),
            stat("Median partition", bytes(sizes.median), ""),
            stat("Largest partition", bytes(largest), ""),
            stat("Skewed partitions", count(skewed.len() as u64), over_peers),
        ]);
    if !skewed.is_empty() {
        report.table(skew_table(analysis, skewed));
    }
    Ok(())
}

/// Predicts the sorted sizes of the data files: those that the plan leaves, and those it writes.
fn sizes_after(planner: &BinPackPlanner, plan: &BinPackPlan) -> Vec<u64> {
    let skipped = plan
        .groups
        .iter()
        .filter(|group| group.output_files == 0)
        .flat_map(|group| &group.files)
        .map(|candidate| &candidate.file);
    let kept = skipped.chain(&plan.well_sized).map(|file| file.size);
    let written = plan
        .groups_to_rewrite()
        .flat_map(|group| planner.output_sizes(group));

    let mut sizes: Vec<_> = kept.chain(written).collect();
    sizes.sort_unstable();
    sizes
}

/// Draws two sorted lists of sizes side by side, on the same axes.
fn write_size_charts(
    analysis: &Analysis,
    target_bytes: u64,
    before: &[u64],
    after: &[u64],
    report: &mut TopicReport,
) {
    let ends = [before.first(), before.last(), after.first(), after.last()];
    let mut span: Vec<_> = ends.into_iter().flatten().copied().collect();
    span.sort_unstable();

    let is_set_by_table = target_size(analysis.table, FileKind::Data).is_set_by_table;
    let target = ChartTarget {
        bytes: target_bytes,
        is_set: is_set_by_table || target_bytes != analysis.target_size(),
    };
    let coverage = analysis.live.coverage;
    let chart = |sizes| Block::Sizes(size_distribution(sizes, &span, target, coverage));
    report
        .half_section("File sizes before", "")
        .add(chart(before));
    report
        .half_section(
            "File sizes after",
            "estimated, assuming the same total size",
        )
        .add(chart(after));
}

fn write_gains(analysis: &Analysis, plan: &BinPackPlan, report: &mut TopicReport) {
    let gains =
        PartitionGain::sum_by_partition(analysis, &Vec::from_iter(plan.groups_to_rewrite()));
    if gains.is_empty() {
        return;
    }
    let rows = gains.iter().take(GAINS_LISTED).map(|gain| {
        [
            gain_partition_cell(&analysis.live, gain),
            Cell::Count(gain.amount.files),
            forecast_cell(gain.new_files),
            Cell::Bytes(gain.amount.bytes),
        ]
    });
    let titles = [
        "Most improved partitions",
        "Files rewritten",
        "New files",
        "Bytes rewritten",
    ];
    report.table(small_table(titles, rows));
}
