//! What Iceberg's planner and Amoro would each do.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_core::selection::FileKind;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::amoro::AmoroSettings;
use icesonde_maintenance::bin_pack;
use icesonde_maintenance::bin_pack::{BinPackPlan, BinPackPlanner, PartitionGain};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput};
use icesonde_table::properties::target_size;

use super::amoro::amoro;
use super::compaction_files::each_file;
use crate::blocks::{control, small_table};
use crate::cells::gain_partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::sizes::size_distribution;
use crate::statements::rewrite::rewrite_statements;

const GAINS_LISTED: usize = 5;

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let usual = BinPackPlanner::with_target(
        analysis
            .options()
            .size(bin_pack::TARGET)
            .ok()
            .flatten()
            .unwrap_or(analysis.target_size()),
    );
    let text = |name: &str, default: String| control(name, name, default, ControlInput::Text);
    let flags = ControlInput::Choice(
        ["false", "true"]
            .map(|flag| (flag.to_owned(), flag.to_owned()))
            .into(),
    );
    report
        .section(
            "Iceberg's bin-pack planner",
            super::caption::scope_caption(analysis),
        )
        .add(Block::Controls(vec![
            text(bin_pack::TARGET, bytes(analysis.target_size())),
            text(bin_pack::MIN_SIZE, "75% of the target".to_owned()),
            text(bin_pack::MAX_SIZE, "180% of the target".to_owned()),
            text(bin_pack::MAX_GROUP_SIZE, bytes(usual.max_group_size)),
            text(bin_pack::MIN_INPUT_FILES, usual.min_input_files.to_string()),
            text(bin_pack::DELETE_FILES, "off".to_owned()),
            text(bin_pack::DELETE_RATIO, usual.delete_ratio.to_string()),
            control(bin_pack::REWRITE_ALL, bin_pack::REWRITE_ALL, "false", flags),
        ]));
    analysis.need_whole()?;
    if analysis.files().next().is_none() {
        report.text("There are no data files.");
        return Ok(());
    }
    let planner = BinPackPlanner::of(analysis.options().bin_pack()?, analysis.target_size())?;
    let plan = planner.plan(analysis, analysis.partitions())?;
    outcome(analysis, &planner, &plan, report);
    let settings = AmoroSettings::of(analysis);
    each_file(analysis, planner, plan, settings.clone().ok(), report);
    report.section(
        "Amoro's verdict",
        "by the table's self-optimizing properties",
    );
    amoro(analysis, &settings?, report)
}

fn outcome(
    analysis: &Analysis,
    planner: &BinPackPlanner,
    plan: &BinPackPlan,
    report: &mut TopicReport,
) {
    let mut before = Vec::from_iter(analysis.files().map(|file| file.size));
    let skipped = plan
        .groups
        .iter()
        .filter(|group| group.outputs == 0)
        .flat_map(|group| &group.files)
        .map(|(file, _)| file);
    let written = plan
        .rewritten()
        .flat_map(|group| planner.output_sizes(group));
    let mut after = Vec::from_iter(
        skipped
            .chain(&plan.well_sized)
            .map(|file| file.size)
            .chain(written),
    );
    let input: Amount = plan.rewritten().map(|group| group.amount).sum();
    let is_rough = plan.rewritten().any(|group| group.is_respecified);
    let about = |files: u64| format!("{}{}", if is_rough { "≈ " } else { "" }, count(files));
    report.stats([
        (
            "Data files now",
            count(before.len() as u64),
            bytes(total(before.iter().copied())),
        ),
        (
            "Rewritten",
            count(input.files),
            format!("in {}", counted(plan.rewritten().count() as u64, "group")),
        ),
        (
            "Bytes rewritten",
            bytes(input.bytes),
            format!(
                "{} of the data",
                percent(share(input.bytes, total(before.iter().copied())))
            ),
        ),
        (
            "New files",
            about(total(plan.rewritten().map(|group| group.outputs))),
            String::new(),
        ),
        ("Data files after", about(after.len() as u64), String::new()),
    ]);
    if is_rough {
        report.aside("Files of older specs share one group, and are written into the current spec's partitions. How many those are is unknown, so each old partition counts as at least one new file.");
    }
    most_gained(analysis, plan, report);
    before.sort_unstable();
    after.sort_unstable();
    let mut span = Vec::from_iter(
        [&before, &after]
            .iter()
            .flat_map(|sizes| [sizes.first(), sizes.last()])
            .flatten()
            .copied(),
    );
    span.sort_unstable();
    let target = (
        planner.target,
        target_size(analysis.table, FileKind::Data).1 || planner.target != analysis.target_size(),
    );
    report
        .half_section("Before", "")
        .add(Block::Sizes(size_distribution(
            &before,
            &span,
            target,
            analysis.live.coverage,
        )));
    report
        .half_section("After", "an estimate, with the same bytes in all")
        .add(Block::Sizes(size_distribution(
            &after,
            &span,
            target,
            analysis.live.coverage,
        )));

    if input.files > 0 {
        let partitions = plan
            .rewritten()
            .flat_map(|group| group.partitions.iter().copied())
            .collect();
        let largest = plan
            .rewritten()
            .flat_map(|group| &group.files)
            .map(|(file, _)| file.size)
            .max()
            .unwrap_or(0);
        report
            .section("Run this plan", "")
            .statements(rewrite_statements(
                &RewriteRequest {
                    planner: *planner,
                    order: RewriteOrder::BinPack,
                    partitions,
                    largest,
                },
                analysis,
            ));
    }
}

fn most_gained(analysis: &Analysis, plan: &BinPackPlan, report: &mut TopicReport) {
    let gains = PartitionGain::of(analysis, &Vec::from_iter(plan.rewritten()));
    let rows = gains.iter().take(GAINS_LISTED).map(|gain| {
        [
            gain_partition_cell(&analysis.live, gain),
            Cell::Count(gain.amount.files),
            Cell::Count(gain.outputs),
            Cell::Bytes(gain.amount.bytes),
        ]
    });
    if !gains.is_empty() {
        report.add(Block::Table(small_table(
            [
                "Partitions that gain most",
                "Files rewritten",
                "New files",
                "Bytes",
            ],
            rows,
        )));
    }
}
