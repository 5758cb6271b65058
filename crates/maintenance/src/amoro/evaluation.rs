//! Amoro's verdict on each partition, and its health score.

use icesonde_core::amount::{Amount, saturating_sum};
use icesonde_core::{Result, file_name};
use icesonde_spec::delete_index::ApplicableDeletes;
use icesonde_table::delete_files::AttachedDeletes;

use super::settings::{AmoroFileClass, AmoroSettings};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::{DeleteCost, DeleteCosts};

/// The best scores for small files, for equality deletes and for position deletes.
const FULL_SCORES: HealthScores = HealthScores {
    small_files: 40,
    equality_deletes: 40,
    position_deletes: 20,
};

/// The kind of optimizing that Amoro would run on a partition.
#[derive(Clone, Copy, PartialEq)]
pub enum OptimizingType {
    /// It would leave the partition alone.
    None,
    /// It would merge fragments, and turn other files' deletes into position deletes.
    Minor,
    /// It would also rewrite undersized files, and those with many deleted rows.
    Major,
    /// It would rewrite the partition, as the interval for that has passed.
    Full,
}

/// The rule of Amoro's that decides a partition's verdict.
#[derive(Clone, Copy, PartialEq)]
pub enum OptimizingTrigger {
    /// Self-optimizing is off.
    Disabled,
    /// A full run is due, and there is work for it.
    FullRunDue,
    /// A full run is due, but there is no work for it.
    FullRunWithoutWork,
    /// A file's position deletes pass the duplicate ratio.
    DuplicateRatio,
    /// Undersized files would fill a target file.
    UndersizedFiles,
    /// Fragments and equality delete files reach the trigger count.
    FileCount,
    /// There are several fragments or equality delete files, and a minor run is due.
    MinorRunDue,
    /// A segment has several position delete files.
    PositionDeleteFiles,
    /// No trigger is met.
    NotMet,
}

/// The parts of Amoro's health score. Higher is better.
#[derive(Clone, Copy)]
pub struct HealthScores {
    /// The score for small files, of 40.
    pub small_files: u8,
    /// The score for equality deletes, of 40.
    pub equality_deletes: u8,
    /// The score for position deletes, of 20.
    pub position_deletes: u8,
}

impl HealthScores {
    /// Returns the health score, of 100.
    pub fn total(self) -> u8 {
        self.small_files + self.equality_deletes + self.position_deletes
    }
}

/// What Amoro makes of one partition.
#[derive(Clone)]
pub struct PartitionEvaluation {
    /// The partition's id among the table's partitions.
    pub partition: u32,
    /// The number of data files in each class, indexed by [`AmoroFileClass`].
    pub files_by_class: [u64; 3],
    /// The optimizing that Amoro would run.
    pub verdict: OptimizingType,
    /// The rule that decides the verdict.
    pub trigger: OptimizingTrigger,
    /// The parts of its health score.
    pub scores: HealthScores,
}

/// The files of a partition that optimizing would take, each counted under one reason.
#[derive(Clone, Copy, Default)]
struct ClassCounts {
    fragments: Amount,
    /// The larger files that are rewritten for their deletes, or by a full run.
    rewritten: Amount,
    undersized: Amount,
    /// The segments whose deletes alone are rewritten.
    repositioned: Amount,
    /// How many of those segments have more than one position delete file.
    with_several_position_files: u64,
    /// The sizes of the two smallest undersized files, the smaller first.
    two_smallest_undersized: [u64; 2],
    /// The records of all these files, and the delete files that apply to any of them.
    rows: u64,
    deletes: DeleteCost,
}

impl OptimizingType {
    /// Returns Amoro's word for the type, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minor => "minor",
            Self::Major => "major",
            Self::Full => "full",
        }
    }
}

impl OptimizingTrigger {
    fn optimizing_type(self) -> OptimizingType {
        match self {
            Self::Disabled | Self::FullRunWithoutWork | Self::NotMet => OptimizingType::None,
            Self::FileCount | Self::MinorRunDue | Self::PositionDeleteFiles => {
                OptimizingType::Minor
            }
            Self::DuplicateRatio | Self::UndersizedFiles => OptimizingType::Major,
            Self::FullRunDue => OptimizingType::Full,
        }
    }
}

impl AmoroSettings {
    /// Evaluates each selected partition that holds data.
    pub fn evaluate(&self, context: &SnapshotContext) -> Result<Vec<PartitionEvaluation>> {
        context
            .partitions()
            .map(|(partition, files)| self.evaluate_partition(context, partition, files))
            .collect()
    }

    fn evaluate_partition(
        &self,
        context: &SnapshotContext,
        partition: u32,
        files: &[LiveDataFile],
    ) -> Result<PartitionEvaluation> {
        let mut classes = [0; 3];
        for file in files {
            classes[self.classify(file.size) as usize] += 1;
        }

        let counts = self.count_files(context, files)?;
        let trigger = self.trigger(&counts);
        Ok(PartitionEvaluation {
            partition,
            files_by_class: classes,
            verdict: trigger.optimizing_type(),
            trigger,
            scores: self.scores(&counts),
        })
    }

    fn count_files(
        &self,
        context: &SnapshotContext,
        files: &[LiveDataFile],
    ) -> Result<ClassCounts> {
        let costs = context.delete_costs()?;
        let mut attached = AttachedDeletes::default();
        let mut counts = ClassCounts {
            two_smallest_undersized: [u64::MAX; 2],
            ..ClassCounts::default()
        };

        for file in files {
            let deletes = costs.deletes_for_data_file(file.entry_id)?;
            let cost = costs.cost_of_runs(deletes.runs());
            let class = self.classify(file.size);
            let is_rewritten = if self.is_full_due {
                self.full_rewrites_all || class == AmoroFileClass::Undersized || cost.files() > 0
            } else {
                self.passes_duplicate_ratio(file, cost)
            };

            if class == AmoroFileClass::Fragment {
                counts.fragments.add_file(file.size);
            } else if is_rewritten {
                counts.rewritten.add_file(file.size);
            } else if class == AmoroFileClass::Undersized {
                counts.undersized.add_file(file.size);
                let [smallest, second] = counts.two_smallest_undersized;
                counts.two_smallest_undersized =
                    [smallest.min(file.size), second.min(smallest.max(file.size))];
            } else if cost.position_files > 1
                || cost.equality_files > 0
                || (cost.position_files == 1
                    && has_foreign_position_deletes(context, &costs, file, &deletes))
            {
                counts.repositioned.add_file(file.size);
                counts.with_several_position_files += u64::from(cost.position_files > 1);
            } else {
                continue;
            }
            counts.rows = counts.rows.saturating_add(file.rows);
            attached.add(&deletes);
        }

        counts.deletes = costs.cost_of_runs(attached.runs());
        Ok(counts)
    }

    /// Returns the first of Amoro's rules that holds.
    fn trigger(&self, counts: &ClassCounts) -> OptimizingTrigger {
        let small_files = counts.fragments.files + counts.deletes.equality_files;
        let has_work = counts.deletes.files() + counts.rewritten.files + counts.repositioned.files
            > 0
            || counts.fragments.files.max(counts.undersized.files) >= 2;
        let can_merge_undersized = counts.undersized.bytes >= self.target_size
            && saturating_sum(counts.two_smallest_undersized) <= self.target_size;

        if !self.is_enabled {
            OptimizingTrigger::Disabled
        } else if self.is_full_due && has_work {
            OptimizingTrigger::FullRunDue
        } else if self.is_full_due {
            OptimizingTrigger::FullRunWithoutWork
        } else if counts.rewritten.files > 0 {
            OptimizingTrigger::DuplicateRatio
        } else if can_merge_undersized {
            OptimizingTrigger::UndersizedFiles
        } else if small_files >= self.minor_file_count {
            OptimizingTrigger::FileCount
        } else if small_files > 1 && self.is_minor_due {
            OptimizingTrigger::MinorRunDue
        } else if counts.with_several_position_files > 0 {
            OptimizingTrigger::PositionDeleteFiles
        } else {
            OptimizingTrigger::NotMet
        }
    }

    /// Returns the parts of a partition's health score.
    fn scores(&self, counts: &ClassCounts) -> HealthScores {
        let amounts = [
            counts.fragments,
            counts.rewritten,
            counts.undersized,
            counts.repositioned,
        ];
        let taken: Amount = amounts.into_iter().sum();
        let files = taken.files as f64;
        let bytes = taken.bytes as f64;
        let segment_size = self.min_segment_size as f64;

        // A partition with few files or few bytes loses less.
        let weight = if taken.files <= 1 {
            0.0
        } else {
            capped_ratio(files, self.minor_file_count as f64) * capped_ratio(bytes, segment_size)
        };
        let score = |full_score: u8, severity: f64| {
            let full_score = f64::from(full_score);
            (full_score - full_score * weight * severity).ceil() as u8
        };
        let delete_severity = |deleted_rows: u64, worst_share: f64| {
            capped_ratio(
                capped_ratio(deleted_rows as f64, counts.rows as f64),
                worst_share,
            )
        };

        let small_files = 1.0 - capped_ratio(bytes / files.max(1.0), segment_size);
        let equalities = delete_severity(counts.deletes.equality_rows, self.duplicate_ratio);
        let positions = delete_severity(counts.deletes.position_rows, 2.0 * self.duplicate_ratio);
        HealthScores {
            small_files: score(FULL_SCORES.small_files, small_files),
            equality_deletes: score(FULL_SCORES.equality_deletes, equalities),
            position_deletes: score(FULL_SCORES.position_deletes, positions),
        }
    }
}

/// Tells whether any position delete file of a data file is not named after it, as Amoro's are.
fn has_foreign_position_deletes(
    context: &SnapshotContext,
    costs: &DeleteCosts,
    file: &LiveDataFile,
    deletes: &ApplicableDeletes,
) -> bool {
    let name = file_name(context.live.path(file.entry_id));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let prefix = format!("{stem}-delete");

    let mut indices = deletes
        .file_positions
        .clone()
        .chain(deletes.partition_positions.clone());
    indices.any(|index| {
        !file_name(context.live.path(costs.delete_files()[index])).starts_with(&prefix)
    })
}

/// Returns `part / whole` up to 1, or 0 unless `whole` is positive.
fn capped_ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        part.min(whole) / whole
    } else {
        0.0
    }
}

/// Returns the parts of the table's health score. Each is the ceiling of its plain mean over the
/// partitions, and is full if there are none.
pub fn table_scores(evaluations: &[PartitionEvaluation]) -> HealthScores {
    if evaluations.is_empty() {
        return FULL_SCORES;
    }
    let mean = |part: fn(HealthScores) -> u8| {
        let sum = saturating_sum(
            evaluations
                .iter()
                .map(|evaluation| part(evaluation.scores).into()),
        );
        sum.div_ceil(evaluations.len() as u64) as u8
    };
    HealthScores {
        small_files: mean(|scores| scores.small_files),
        equality_deletes: mean(|scores| scores.equality_deletes),
        position_deletes: mean(|scores| scores.position_deletes),
    }
}
