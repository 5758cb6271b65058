//! Writes the section of the Compaction view on what Amoro's self-optimizing would do.

use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_core::amount::Amount;
use icesonde_core::units::{bytes, count, counted, time};
use icesonde_maintenance::amoro::{
    AmoroFileClass, AmoroSettings, OptimizingTrigger, OptimizingType, PartitionEvaluation,
    table_scores,
};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{Bar, Block, RowNoun, Stat};

use crate::blocks::{bar, stat};
use crate::cells::partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::statements::rewrite::partition_labels;
use crate::statements::writer::note_only;

/// Adds Amoro's score, and its verdict on each selected partition, to the last section.
pub(super) fn write(
    analysis: &Analysis,
    settings: &AmoroSettings,
    report: &mut TopicReport,
) -> Result<()> {
    let evaluations = settings.evaluate(analysis)?;
    report.stats(verdict_stats(&evaluations));
    report.add(Block::Bars(class_bars(analysis, settings)));
    write_caveats(settings, report);
    write_statements(analysis, &evaluations, report);
    report.grid(RowNoun::Partition, partition_rows(analysis, evaluations));
    Ok(())
}

fn verdict_stats(evaluations: &[PartitionEvaluation]) -> Vec<Stat> {
    let scores = table_scores(evaluations);
    let small = scores.small_files;
    let equality = scores.equality_deletes;
    let position = scores.position_deletes;
    let partitions = counted(evaluations.len() as u64, "partition");
    let partitions_due = |label: &str, verdict: OptimizingType| {
        let due = evaluations
            .iter()
            .filter(|evaluation| evaluation.verdict == verdict);
        stat(
            label,
            count(due.count() as u64),
            format!("needed, of {partitions}"),
        )
    };
    vec![
        stat(
            "Health score",
            scores.total().to_string(),
            format!(
                "small files {small}/40 · equality deletes {equality}/40 · position deletes \
                 {position}/20"
            ),
        ),
        partitions_due("Minor compaction", OptimizingType::Minor),
        partitions_due("Major compaction", OptimizingType::Major),
        partitions_due("Full compaction", OptimizingType::Full),
    ]
}

/// Counts the data files in each of Amoro's classes of size.
fn class_bars(analysis: &Analysis, settings: &AmoroSettings) -> Vec<Bar> {
    let class_bar = |class: AmoroFileClass, label: String| {
        let amount: Amount = analysis
            .data_files()
            .map(|file| file.size)
            .filter(|size| settings.classify(*size) == class)
            .collect();
        bar(label, amount.files, amount.describe("file"))
    };
    let fragment = format!(
        "Small (fragment), up to {}",
        bytes(settings.max_fragment_size)
    );
    let undersized = format!("Undersized, up to {}", bytes(settings.min_segment_size));
    vec![
        class_bar(AmoroFileClass::Fragment, fragment),
        class_bar(AmoroFileClass::Undersized, undersized),
        class_bar(AmoroFileClass::Segment, "Large enough (segment)".to_owned()),
    ]
}

fn write_caveats(settings: &AmoroSettings, report: &mut TopicReport) {
    if !settings.is_enabled {
        report.warn("The table sets self-optimizing.enabled=false, so Amoro would not compact it.");
    }
    if settings.has_size_gate {
        report.warn(
            "The table enables self-optimizing.evaluation, an extra condition that Icesonde does \
             not simulate. Amoro may compact less than is shown here.",
        );
    }
    let last_run = match settings.last_run_ms {
        Some(time_ms) => format!(
            "Icesonde assumes that the last run was the latest replace commit, at {} UTC",
            time(time_ms)
        ),
        None => {
            "Icesonde assumes that Amoro has never run, because the table has no replace commit"
                .to_owned()
        }
    };
    report.text(
        "Amoro's score drops only when a partition has many files, so a table with a few small \
         files in each partition can still score 100.",
    );
    report.aside(format!(
        "Minor compaction merges small files and delete files. Major compaction also rewrites \
         undersized files and files with many deletes. Full compaction runs at a set interval. \
         Amoro's target file size is {}. Amoro keeps its own record of runs, so {last_run}.",
        bytes(settings.target_size)
    ));
}

/// Offers the page's own action for the partitions with the gravest verdict, if any needs work.
fn write_statements(
    analysis: &Analysis,
    evaluations: &[PartitionEvaluation],
    report: &mut TopicReport,
) {
    let gravest = evaluations
        .iter()
        .map(|evaluation| evaluation.verdict)
        .max_by_key(|verdict| *verdict as u8);
    let Some(verdict) = gravest.filter(|verdict| *verdict != OptimizingType::None) else {
        return;
    };

    let partitions = evaluations
        .iter()
        .filter(|evaluation| evaluation.verdict == verdict)
        .map(|evaluation| evaluation.partition)
        .collect();
    let kind = verdict.name();
    let values = [
        ("kind", kind.to_owned()),
        ("partitions", partition_labels(analysis, &partitions)),
    ];
    let draft = Draft::new("optimize", values);
    let note = format!(
        "Query engines have no equivalent of Amoro's {kind} compaction. The closest is the \
         bin-pack plan above."
    );
    report.statements(note_only(analysis, &note).map(|statements| statements.with_draft(draft)));
}

fn partition_score(evaluation: &PartitionEvaluation) -> u8 {
    evaluation.scores.total()
}

fn class_count(evaluation: &PartitionEvaluation, class: AmoroFileClass) -> Cell {
    Cell::Count(evaluation.files_by_class[class as usize])
}

/// Lists the partitions, with the gravest verdict and then the lowest score first.
fn partition_rows(
    analysis: &Analysis,
    mut evaluations: Vec<PartitionEvaluation>,
) -> Box<dyn SheetRows> {
    evaluations.sort_by_key(|evaluation| {
        (
            Reverse(evaluation.verdict as u8),
            partition_score(evaluation),
            Reverse(evaluation.files_by_class),
        )
    });
    Sheet::new(analysis.live.clone(), evaluations)
        .text("Partition", |live, row| partition_cell(live, row.partition))
        .text("Compaction type", |_, row| Cell::text(row.verdict.name()))
        .text("Trigger", |_, row| Cell::text(trigger_text(row.trigger)))
        .number("Score", |_, row| Cell::Count(partition_score(row).into()))
        .number("Small files", |_, row| {
            class_count(row, AmoroFileClass::Fragment)
        })
        .number("Undersized files", |_, row| {
            class_count(row, AmoroFileClass::Undersized)
        })
        .number("Large enough files", |_, row| {
            class_count(row, AmoroFileClass::Segment)
        })
        .boxed()
}

fn trigger_text(trigger: OptimizingTrigger) -> &'static str {
    match trigger {
        OptimizingTrigger::Disabled => "self-optimizing is disabled",
        OptimizingTrigger::FullRunDue => {
            "the full compaction interval has passed, and there are files to compact"
        }
        OptimizingTrigger::FullRunWithoutWork => {
            "the full compaction interval has passed, but there is nothing to compact"
        }
        OptimizingTrigger::DuplicateRatio => "a file's position deletes exceed the duplicate ratio",
        OptimizingTrigger::UndersizedFiles => "undersized files add up to the target file size",
        OptimizingTrigger::FileCount => {
            "small files and equality delete files reach the trigger file count"
        }
        OptimizingTrigger::MinorRunDue => {
            "there are several small files or equality delete files, and the minor compaction \
             interval has passed"
        }
        OptimizingTrigger::PositionDeleteFiles => {
            "a data file that is not being merged has several position delete files"
        }
        OptimizingTrigger::NotMet => "no trigger is met",
    }
}
