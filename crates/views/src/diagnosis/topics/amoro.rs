//! The section of the Compaction view on what Amoro's self-optimizing would do.

use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_core::units::{bytes, count, counted, time};
use icesonde_maintenance::amoro::{
    AmoroFileClass, AmoroSettings, OptimizingTrigger, OptimizingType, PartitionEvaluation,
    table_scores,
};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{Block, Noun};

use crate::blocks::bar;
use crate::cells::partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::statements::rewrite::partition_labels;
use crate::statements::writer::note_only;

pub(super) fn amoro(
    analysis: &Analysis,
    settings: &AmoroSettings,
    report: &mut TopicReport,
) -> Result<()> {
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
