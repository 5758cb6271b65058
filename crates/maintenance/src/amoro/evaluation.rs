//! Apache Amoro's classes of files, its verdict on a partition, and its health score.

use icesonde_core::amount::{Amount, total};
use icesonde_core::{Result, file_name};
use icesonde_table::delete_files::AttachedDeletes;

use super::settings::{AmoroFileClass, AmoroSettings};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::DeleteCost;

#[derive(Clone, Copy, PartialEq)]
pub enum OptimizingType {
    None,
    Minor,
    Major,
    Full,
}

#[derive(Clone, Copy, Default)]
struct ClassCounts {
    fragments: Amount,
    rewritten: Amount,
    undersized: Amount,
    /// Those whose deletes alone are rewritten.
    repositioned: Amount,
    with_several_position_files: u64,
    two_least_undersized: [u64; 2],
    rows: u64,
    deletes: DeleteCost,
}

#[derive(Clone)]
pub struct PartitionEvaluation {
    pub partition: u32,
    /// By [`AmoroFileClass`].
    pub classes: [u64; 3],
    pub verdict: OptimizingType,
    pub reason: OptimizingTrigger,
    /// For small files, of 40; for equality deletes, of 40; and for position deletes, of 20.
    pub scores: [u8; 3],
}

impl OptimizingType {
    pub fn name(self) -> &'static str {
        ["none", "minor", "major", "full"][self as usize]
    }
}

impl AmoroSettings {
    pub fn evaluate(&self, context: &SnapshotContext) -> Result<Vec<PartitionEvaluation>> {
        let evaluate = |(partition, files): (u32, &[LiveDataFile])| {
            let (counted, mut classes) = (self.count(context, files)?, [0; 3]);
            files
                .iter()
                .for_each(|file| classes[self.class(file.size) as usize] += 1);
            let (verdict, reason) = self.verdict(&counted);
            Ok(PartitionEvaluation {
                partition,
                classes,
                verdict,
                reason,
                scores: self.scores(&counted),
            })
        };
        context.partitions().map(evaluate).collect()
    }

    fn count(&self, context: &SnapshotContext, files: &[LiveDataFile]) -> Result<ClassCounts> {
        let (burdens, mut attached) = (context.burdens()?, AttachedDeletes::default());
        let mut counted = ClassCounts {
            two_least_undersized: [u64::MAX; 2],
            ..ClassCounts::default()
        };
        for file in files {
            let (applying, class) = (burdens.applying(file.place)?, self.class(file.size));
            let burden = burdens.of(applying.runs());
            let is_rewritten = match self.is_full_due {
                true => {
                    self.full_rewrites_all
                        || class == AmoroFileClass::Undersized
                        || burden.files() > 0
                }
                false => burden.position_rows as f64 > file.rows as f64 * self.duplicate_ratio,
            };
            let has_foreign_positions = || {
                let name = file_name(context.live.path(file.place));
                let own = format!(
                    "{}-delete",
                    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
                );
                let mut positions = applying.own.clone().chain(applying.positions.clone());
                positions.any(|delete| {
                    !file_name(context.live.path(burdens.files()[delete])).starts_with(&own)
                })
            };
            if class == AmoroFileClass::Fragment {
                counted.fragments.add(file.size);
            } else if is_rewritten {
                counted.rewritten.add(file.size);
            } else if class == AmoroFileClass::Undersized {
                counted.undersized.add(file.size);
                let [least, next] = counted.two_least_undersized;
                counted.two_least_undersized =
                    [least.min(file.size), next.min(least.max(file.size))];
            } else if burden.position_files > 1
                || burden.equality_files > 0
                || (burden.position_files == 1 && has_foreign_positions())
            {
                counted.repositioned.add(file.size);
                counted.with_several_position_files += u64::from(burden.position_files > 1);
            } else {
                continue;
            }
            counted.rows = counted.rows.saturating_add(file.rows);
            attached.add(&applying);
        }
        Ok(ClassCounts {
            deletes: burdens.of(attached.runs()),
            ..counted
        })
    }

    fn verdict(&self, counted: &ClassCounts) -> (OptimizingType, OptimizingTrigger) {
        let ClassCounts {
            fragments,
            rewritten,
            undersized,
            repositioned,
            deletes,
            ..
        } = counted;
        let small = fragments.files + deletes.equality_files;
        let has_work = deletes.files() + rewritten.files + repositioned.files > 0
            || fragments.files.max(undersized.files) >= 2;
        let undersized_merge =
            undersized.bytes >= self.target && total(counted.two_least_undersized) <= self.target;
        match () {
            () if !self.is_enabled => (OptimizingType::None, OptimizingTrigger::Disabled),
            () if self.is_full_due && has_work => {
                (OptimizingType::Full, OptimizingTrigger::FullRunDue)
            }
            () if self.is_full_due => (OptimizingType::None, OptimizingTrigger::FullRunWithoutWork),
            () if rewritten.files > 0 => (OptimizingType::Major, OptimizingTrigger::DuplicateRatio),
            () if undersized_merge => (OptimizingType::Major, OptimizingTrigger::UndersizedFiles),
            () if small >= self.minor_file_count => {
                (OptimizingType::Minor, OptimizingTrigger::FileCount)
            }
            () if small > 1 && self.is_minor_due => {
                (OptimizingType::Minor, OptimizingTrigger::MinorRunDue)
            }
            () if counted.with_several_position_files > 0 => (
                OptimizingType::Minor,
                OptimizingTrigger::PositionDeleteFiles,
            ),
            () => (OptimizingType::None, OptimizingTrigger::NotMet),
        }
    }

    fn scores(&self, counted: &ClassCounts) -> [u8; 3] {
        let ratio = |a: f64, b: f64| if b > 0.0 { a.min(b) / b } else { 0.0 };
        let all: Amount = [
            counted.fragments,
            counted.rewritten,
            counted.undersized,
            counted.repositioned,
        ]
        .into_iter()
        .sum();
        let (files, bytes, segment) = (
            all.files as f64,
            all.bytes as f64,
            self.least_segment_size as f64,
        );
        let penalty = if all.files <= 1 {
            0.0
        } else {
            ratio(files, self.minor_file_count as f64) * ratio(bytes, segment)
        };
        let deleted = |rows: u64, most: f64| ratio(ratio(rows as f64, counted.rows as f64), most);
        let faults = [
            (40.0, 1.0 - ratio(bytes / files.max(1.0), segment)),
            (
                40.0,
                deleted(counted.deletes.equality_rows, self.duplicate_ratio),
            ),
            (
                20.0,
                deleted(counted.deletes.position_rows, 2.0 * self.duplicate_ratio),
            ),
        ];
        faults.map(|(most, fault): (f64, f64)| (most - most * penalty * fault).ceil() as u8)
    }
}

/// Each part is the ceiling of its plain mean over partitions.
pub fn table_scores(all: &[PartitionEvaluation]) -> [u8; 3] {
    let mean = |part: usize| {
        total(all.iter().map(|one| one.scores[part].into())).div_ceil(all.len() as u64) as u8
    };
    if all.is_empty() {
        [40, 40, 20]
    } else {
        [0, 1, 2].map(mean)
    }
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
    /// Several fragments or equality delete files, and a minor run is due.
    MinorRunDue,
    /// A segment has several position delete files.
    PositionDeleteFiles,
    /// No trigger is met.
    NotMet,
}
