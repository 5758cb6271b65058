//! What Iceberg's planner and Amoro would each do.

use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_core::selection::FileKind;
use icesonde_core::units::{bytes, count, counted, percent, time};
use icesonde_maintenance::amoro::{
    AmoroFileClass, AmoroSettings, OptimizingTrigger, OptimizingType, PartitionEvaluation,
    table_scores,
};
use icesonde_maintenance::bin_pack;
use icesonde_maintenance::bin_pack::{BinPackPlan, BinPackPlanner, PartitionGain, RewriteReason};
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{Block, ControlInput, Noun};
use icesonde_table::live_files::LiveFiles;
use icesonde_table::properties::target_size;

use crate::cells::{gain_partition_cell, partition_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::{TopicReport, bar, control, small_table};
use crate::sheet::{CellSortKey, Sheet};
use crate::sizes::size_distribution;
use crate::statements::rewrite::{partition_labels, rewrite_statements};
use crate::statements::writer::note_only;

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

struct CompactionContext {
    live: Arc<LiveFiles>,
    planner: BinPackPlanner,
    /// Each group's, and whether it is rewritten.
    groups: Vec<(Amount, bool)>,
    settings: Option<AmoroSettings>,
}

/// With its group and its fault, if it is a candidate.
type CompactionRow = (LiveDataFile, Option<(u32, RewriteReason)>);

fn reason(
    CompactionContext {
        planner, groups, ..
    }: &CompactionContext,
    (_, candidate): &CompactionRow,
) -> String {
    let Some((group, fault)) = candidate else {
        return format!(
            "its size is between {} and {}, and it meets no delete test",
            bytes(planner.min_size),
            bytes(planner.max_size)
        );
    };
    match (groups[*group as usize], fault) {
        ((Amount { files: 1, .. }, false), _) => {
            "it is small, but the only candidate in its group".to_owned()
        }
        ((amount, false), _) => format!(
            "its group has {}: under {} files, and not over the target",
            amount.text("candidate"),
            count(planner.min_input_files)
        ),
        (_, RewriteReason::DeleteFiles) => format!(
            "{} or more delete files apply to it",
            count(planner.delete_files)
        ),
        (_, RewriteReason::DeleteRatio) => {
            format!(
                "its own deletes remove {} or more of its rows",
                percent(planner.delete_ratio)
            )
        }
        (_, RewriteReason::Small) => format!("it is under {}", bytes(planner.min_size)),
        (_, RewriteReason::Large) => format!("it is over {}", bytes(planner.max_size)),
        (_, RewriteReason::None) => "rewrite-all is on".to_owned(),
    }
}

fn each_file(
    analysis: &Analysis,
    planner: BinPackPlanner,
    plan: BinPackPlan,
    settings: Option<AmoroSettings>,
    report: &mut TopicReport,
) {
    fn outcome(context: &CompactionContext, (_, candidate): &CompactionRow) -> &'static str {
        if candidate.is_some_and(|(group, _)| context.groups[group as usize].1) {
            "rewritten"
        } else {
            "skipped"
        }
    }
    let groups = plan
        .groups
        .iter()
        .map(|group| (group.amount, group.outputs > 0))
        .collect();
    let context = CompactionContext {
        live: analysis.live.clone(),
        planner,
        groups,
        settings,
    };
    let candidates = plan.groups.into_iter().zip(0..).flat_map(|(group, id)| {
        group
            .files
            .into_iter()
            .map(move |(file, fault)| (file, Some((id, fault))))
    });
    let mut rows: Vec<CompactionRow> = candidates
        .chain(plan.well_sized.into_iter().map(|file| (file, None)))
        .collect();
    rows.sort_by_key(|row| outcome(&context, row) == "rewritten");
    let sheet = Sheet::new(context, rows)
        .text("File", |c, (file, _)| Cell::file(c.live.path(file.place)))
        .sorted_by(|c, (file, _)| CellSortKey::Text(c.live.path(file.place).into()))
        .number("Size", |_, (file, _)| Cell::Bytes(file.size))
        .text("Outcome", |c, row| Cell::text(outcome(c, row)))
        .sorted_by(|c, row| CellSortKey::Text(outcome(c, row).into()))
        .text("Reason", |c, row| Cell::Text(reason(c, row)))
        .unsorted()
        .text("Amoro class", |c, (file, _)| {
            Cell::or_missing(c.settings.as_ref(), |settings| {
                Cell::text(settings.class(file.size).name())
            })
        })
        .text("Partition", |c, (file, _)| {
            partition_cell(&c.live, c.live.partition(file.place))
        })
        .searched_by(|c, row, needle| {
            outcome(c, row) == needle || c.live.path(row.0.place).to_lowercase().contains(needle)
        });
    report
        .section("Each data file", "skipped files first; search by path")
        .grid(Noun::File, sheet.boxed());
}

/// For the partitions with the gravest verdict.
fn act_on_verdict(analysis: &Analysis, all: &[PartitionEvaluation], report: &mut TopicReport) {
    let gravest = all
        .iter()
        .map(|one| one.verdict)
        .max_by_key(|verdict| *verdict as u8);
    let Some(verdict) = gravest.filter(|verdict| *verdict != OptimizingType::None) else {
        return;
    };
    let partitions = all
        .iter()
        .filter(|one| one.verdict == verdict)
        .map(|one| one.partition)
        .collect();
    let draft = Draft::new(
        "optimize",
        [
            ("kind", verdict.name().to_owned()),
            ("partitions", partition_labels(analysis, &partitions)),
        ],
    );
    let note = format!(
        "Engines have no {} optimising. Their nearest is the bin-pack plan above.",
        verdict.name()
    );
    report.statements(note_only(analysis, &note).map(|all| all.or_commit(draft)));
}

fn amoro(analysis: &Analysis, settings: &AmoroSettings, report: &mut TopicReport) -> Result<()> {
    let mut all = settings.evaluate(analysis)?;
    let scores @ [small, equality, position] = table_scores(&all);
    let due = |verdict: OptimizingType| {
        count(all.iter().filter(|one| one.verdict == verdict).count() as u64)
    };
    let of_all = || format!("of {}", counted(all.len() as u64, "partition"));
    report.stats([
        (
            "Health score",
            scores.iter().sum::<u8>().to_string(),
            format!("small files {small}/40 · equality deletes {equality}/40 · position deletes {position}/20"),
        ),
        ("Minor", due(OptimizingType::Minor), of_all()),
        ("Major", due(OptimizingType::Major), of_all()),
        ("Full", due(OptimizingType::Full), of_all()),
    ]);
    let (fragment, segment) = (
        bytes(settings.fragment_size),
        bytes(settings.least_segment_size),
    );
    let classes = [
        (AmoroFileClass::Fragment, format!("Fragment, to {fragment}")),
        (
            AmoroFileClass::Undersized,
            format!("Undersized, to {segment}"),
        ),
        (AmoroFileClass::Segment, "Segment".to_owned()),
    ];
    report.add(Block::Bars(Vec::from(classes.map(|(class, label)| {
        let amount: Amount = analysis
            .files()
            .map(|file| file.size)
            .filter(|size| settings.class(*size) == class)
            .collect();
        bar(label, amount.files, amount.text("file"))
    }))));
    if !settings.is_enabled {
        report.warn("The table sets self-optimizing.enabled=false, so Amoro would leave it alone.");
    }
    if settings.has_size_gate {
        report.warn("The table turns on self-optimizing.evaluation, a further gate that is not modelled here. Amoro may do less.");
    }
    let last_run = settings
        .last_run_ms
        .map_or("never, as no commit is a replace".to_owned(), |ms| {
            format!("the last replace commit, at {} UTC", time(ms))
        });
    report.aside(format!(
        "Amoro's score falls only with many files to a partition, so a few small ones in each can score 100. Its target is {}. It keeps its own record of runs; here its last one is taken to be {last_run}.",
        bytes(settings.target)
    ));

    act_on_verdict(analysis, &all, report);
    all.sort_by_key(|one| {
        (
            std::cmp::Reverse(one.verdict as u8),
            one.scores.iter().sum::<u8>(),
            std::cmp::Reverse(one.classes),
        )
    });
    let sheet = Sheet::new(analysis.live.clone(), all)
        .text("Partition", |live, one| partition_cell(live, one.partition))
        .text("Verdict", |_, one| Cell::text(one.verdict.name()))
        .text("Trigger", |_, one| Cell::text(trigger_text(one.reason)))
        .number("Score", |_, one| {
            Cell::Count(one.scores.iter().sum::<u8>().into())
        })
        .number("Fragments", |_, one| Cell::Count(one.classes[0]))
        .number("Undersized", |_, one| Cell::Count(one.classes[1]))
        .number("Segments", |_, one| Cell::Count(one.classes[2]));
    report.grid(Noun::Partition, sheet.boxed());
    Ok(())
}

fn trigger_text(trigger: OptimizingTrigger) -> &'static str {
    match trigger {
        OptimizingTrigger::Disabled => "self-optimizing is off",
        OptimizingTrigger::FullRunDue => "a full run is due, and there is work for it",
        OptimizingTrigger::FullRunWithoutWork => "a full run is due, but there is no work for it",
        OptimizingTrigger::DuplicateRatio => "a file's position deletes pass the duplicate ratio",
        OptimizingTrigger::UndersizedFiles => "undersized files would fill a target file",
        OptimizingTrigger::FileCount => {
            "fragments and equality delete files reach the trigger count"
        }
        OptimizingTrigger::MinorRunDue => {
            "several fragments or equality delete files, and a minor run is due"
        }
        OptimizingTrigger::PositionDeleteFiles => "a segment has several position delete files",
        OptimizingTrigger::NotMet => "no trigger is met",
    }
}
