//! The files of each period of a table that is partitioned by time, and the gaps between them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use icesonde_core::SnapshotId;
use icesonde_core::selection::FileKind;
use icesonde_core::totals::SnapshotTotals;
use icesonde_table::live_files::EntryFilter;

use super::{PartitionTime, TimeField};
use crate::context::SnapshotContext;

/// The live files of the partitions of one period.
#[derive(Clone, Default)]
pub struct PeriodFiles {
    /// The files' totals, with the number of partitions that hold data files.
    pub totals: SnapshotTotals,
    /// The id of one of the period's partitions, which is of the latest spec among them.
    pub partition: u32,
    /// The time and the id of the latest commit that is kept, and that added one of the files.
    latest_commit: Option<(i64, SnapshotId)>,
    /// The highest sequence number of a file whose commit has expired.
    expired_sequence_number: Option<i64>,
}

impl PeriodFiles {
    /// Returns the time and the id of the last commit that added one of the live files. It is
    /// `None` if that commit has expired.
    pub fn last_commit(&self, context: &SnapshotContext) -> Option<(i64, SnapshotId)> {
        let (time_ms, id) = self.latest_commit?;
        let sequence_number = context.table.metadata.snapshot(id)?.sequence_number;
        (self.expired_sequence_number <= Some(sequence_number)).then_some((time_ms, id))
    }
}

/// Some consecutive periods that have no partition, between two that have.
#[derive(Clone)]
pub struct PeriodGap {
    /// The numbers of the periods.
    pub periods: RangeInclusive<i64>,
    /// Whether no file of an older partition spec can hold rows of these periods.
    pub is_certain: bool,
}

/// A snapshot's files by the periods of a [`TimeField`].
#[derive(Default)]
pub struct Timeline {
    /// Each period that has a data file, by its number.
    pub periods: BTreeMap<i64, PeriodFiles>,
    /// The files whose time is null.
    pub without_time: SnapshotTotals,
    /// The files of older specs, whose partitions do not tell one period.
    pub of_older_specs: SnapshotTotals,
    /// The periods that those files may have rows of, by their first.
    uncertain: Vec<RangeInclusive<i64>>,
}

impl Timeline {
    /// Groups the snapshot's live files.
    pub fn new(context: &SnapshotContext, time: &TimeField) -> Self {
        let live = &context.live;
        let mut timeline = Self::default();
        let mut period_numbers = vec![None; live.partitions.len()];
        let by_partition = live.totals_by_partition(&EntryFilter::default());
        for (totals, partition) in by_partition.iter().zip(0..) {
            if totals.data_files + totals.delete_files == 0 {
                continue;
            }
            let periods = match time.locate(context, partition) {
                PartitionTime::In(number) => {
                    period_numbers[partition as usize] = Some(number);
                    timeline.add_partition(context, number, partition, totals);
                    continue;
                }
                PartitionTime::Null => {
                    timeline.without_time.add(totals, FileKind::All);
                    continue;
                }
                PartitionTime::Across(periods) => periods,
                PartitionTime::Unknown => i64::MIN..=i64::MAX,
            };
            timeline.of_older_specs.add(totals, FileKind::All);
            timeline
                .uncertain
                .extend((totals.data_files > 0).then_some(periods));
        }
        timeline.uncertain.sort_by_key(|periods| *periods.start());
        timeline.uncertain.dedup();
        timeline
            .periods
            .retain(|_, files| files.totals.data_files > 0);

        let table = context.table;
        live.for_each(&EntryFilter::default(), |_, manifest, entry| {
            let number = period_numbers[manifest.partition[entry] as usize];
            let Some(files) = number.and_then(|number| timeline.periods.get_mut(&number)) else {
                return;
            };
            let added_by = manifest.snapshot_id(entry);
            match added_by.and_then(|id| table.metadata.snapshot(table.unsigned_snapshot_id(id))) {
                Some(snapshot) => {
                    let commit = (snapshot.timestamp_ms, snapshot.snapshot_id);
                    files.latest_commit = files.latest_commit.max(Some(commit));
                }
                None => {
                    let number = manifest.sequence_number(entry);
                    files.expired_sequence_number = files.expired_sequence_number.max(number);
                }
            }
        });
        timeline
    }

    fn add_partition(
        &mut self,
        context: &SnapshotContext,
        number: i64,
        partition: u32,
        totals: &SnapshotTotals,
    ) {
        let files = self.periods.entry(number).or_insert(PeriodFiles {
            partition,
            ..PeriodFiles::default()
        });
        files.totals.add(totals, FileKind::All);
        files.totals.partitions += u64::from(totals.data_files > 0);
        let spec_id = |partition| context.live.partitions.get(partition).spec_id;
        if spec_id(partition) > spec_id(files.partition) {
            files.partition = partition;
        }
    }

    /// Tells whether a file of an older spec may hold rows of any of these periods.
    pub fn is_uncertain(&self, periods: &RangeInclusive<i64>) -> bool {
        self.uncertain
            .iter()
            .any(|other| other.start() <= periods.end() && periods.start() <= other.end())
    }

    /// Lists the gaps, earliest first.
    pub fn gaps(&self) -> Vec<PeriodGap> {
        let numbers = self.periods.keys();
        numbers
            .clone()
            .zip(numbers.skip(1))
            .map(|(before, after)| before + 1..=after - 1)
            .filter(|periods| !periods.is_empty())
            .map(|periods| PeriodGap {
                is_certain: !self.is_uncertain(&periods),
                periods,
            })
            .collect()
    }
}
