//! Writes the Compaction view: what Iceberg's bin-pack planner would do, and then Amoro.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_sum, share};
use icesonde_core::selection::FileKind;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::amoro::AmoroSettings;
use icesonde_maintenance::bin_pack;
use icesonde_maintenance::bin_pack::{BinPackPlan, BinPackPlanner, PartitionGain};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput};
use icesonde_table::properties::target_size;

use super::caption::scope_caption;
use super::{amoro, compaction_files};
use crate::blocks::{control, fixed_choice, small_table, stat};
use crate::cells::gain_partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::sizes::{ChartTarget, size_distribution};
use crate::statements::rewrite::rewrite_statements;

const GAINS_LISTED: usize = 5;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report
        .section("Iceberg's bin-pack planner", scope_caption(analysis))
        .add(planner_controls(analysis));
    analysis.require_fully_read()?;
    if analysis.data_files().next().is_none() {
        report.text("There are no data files.");
        return Ok(());
    }

    let planner =
        BinPackPlanner::from_options(analysis.options().bin_pack()?, analysis.target_size())?;
    let plan = planner.plan(analysis, analysis.partitions())?;
    write_outcome(analysis, &planner, &plan, report);

    let settings = AmoroSettings::from_properties(analysis);
    compaction_files::write(analysis, planner, plan, settings.clone().ok(), report);
    report.section(
        "Amoro's verdict",
        "by the table's self-optimizing properties",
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
    Block::Controls(vec![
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
fn write_outcome(
    analysis: &Analysis,
    planner: &BinPackPlanner,
    plan: &BinPackPlan,
    report: &mut TopicReport,
) {
    let mut before: Vec<_> = analysis.data_files().map(|file| file.size).collect();
    before.sort_unstable();
    let after = sizes_after(planner, plan);

    let all_bytes = saturating_sum(before.iter().copied());
    let input: Amount = plan.groups_to_rewrite().map(|group| group.amount).sum();
    let groups = counted(plan.groups_to_rewrite().count() as u64, "group");
    let outputs = saturating_sum(plan.groups_to_rewrite().map(|group| group.output_files));
    let rewritten_share = percent(share(input.bytes, all_bytes));
    let is_rough = plan.groups_to_rewrite().any(|group| group.changes_spec);
    let mark = if is_rough { "≈ " } else { "" };
    let estimate = |files: u64| format!("{mark}{}", count(files));
    report.stats(vec![
        stat(
            "Data files now",
            count(before.len() as u64),
            bytes(all_bytes),
        ),
        stat("Rewritten", count(input.files), format!("in {groups}")),
        stat(
            "Bytes rewritten",
            bytes(input.bytes),
            format!("{rewritten_share} of the data"),
        ),
        stat("New files", estimate(outputs), ""),
        stat("Data files after", estimate(after.len() as u64), ""),
    ]);
    if is_rough {
        report.aside(
            "Files of older specs share one group, and are written into the current spec's \
             partitions. How many those are is unknown, so each old partition counts as at least \
             one new file.",
        );
    }

    write_gains(analysis, plan, report);
    write_size_charts(analysis, planner.target_size, &before, &after, report);
    if input.files > 0 {
        let rewrite = rewrite_request(planner, plan);
        report
            .section("Run this plan", "")
            .statements(rewrite_statements(&rewrite, analysis));
    }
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

/// Draws two sorted lists of sizes side by side, on the same axis.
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
    report.half_section("Before", "").add(chart(before));
    report
        .half_section("After", "an estimate, with the same bytes in all")
        .add(chart(after));
}

/// Describes the plan as a rewrite that an engine can be asked for.
fn rewrite_request(planner: &BinPackPlanner, plan: &BinPackPlan) -> RewriteRequest {
    let partitions = plan
        .groups_to_rewrite()
        .flat_map(|group| group.partitions.iter().copied());
    let sizes = plan
        .groups_to_rewrite()
        .flat_map(|group| &group.files)
        .map(|candidate| candidate.file.size);
    RewriteRequest {
        planner: *planner,
        order: RewriteOrder::BinPack,
        partitions: partitions.collect(),
        largest_file_size: sizes.max().unwrap_or(0),
    }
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
            Cell::Count(gain.output_files),
            Cell::Bytes(gain.amount.bytes),
        ]
    });
    let titles = [
        "Partitions that gain most",
        "Files rewritten",
        "New files",
        "Bytes",
    ];
    report.table(small_table(titles, rows));
}
