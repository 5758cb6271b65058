//! What delete files add to the reading of data files.

use std::ops::Range;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_spec::delete_index::{ApplicableDeletes, DeleteIndex};
use icesonde_spec::manifest::FileContent;
use icesonde_table::delete_files::{AttachedDeletes, applying, index};
use icesonde_table::live_files::{EntryId, LiveFiles};

use crate::data_file::LiveDataFile;

pub struct DeleteCosts {
    live: Arc<LiveFiles>,
    index: DeleteIndex<EntryId>,
    /// The bytes and rows of the index's files before each place, so that a run of any length costs the same.
    before: Vec<[u128; 2]>,
}

/// Some delete files, each counted whole.
#[derive(Clone, Copy, Default)]
pub struct DeleteCost {
    pub position_files: u64,
    pub position_rows: u64,
    pub equality_files: u64,
    pub equality_rows: u64,
    pub bytes: u64,
}

/// Of the data files of a partition.
#[derive(Clone, Copy, Default)]
pub struct PartitionDeleteCost {
    pub data: Amount,
    pub rows: u64,
    /// The data files that have any delete, and the largest of them.
    pub burdened: Amount,
    pub largest_with_deletes: u64,
    pub most_per_file: u64,
    /// Delete files, each as often as it applies.
    pub applied: Amount,
    pub distinct: DeleteCost,
}

impl DeleteCost {
    pub fn files(&self) -> u64 {
        self.position_files + self.equality_files
    }
}

impl PartitionDeleteCost {
    /// Bytes read with the deletes, for each byte without.
    pub fn amplification(&self) -> f64 {
        1.0 + share(self.applied.bytes, self.data.bytes)
    }

    pub fn delete_rows(&self) -> u64 {
        self.distinct
            .position_rows
            .saturating_add(self.distinct.equality_rows)
    }
}

impl DeleteCosts {
    pub(crate) fn new(live: Arc<LiveFiles>) -> Result<Self> {
        let (index, mut sum) = (index(&live)?, [0, 0]);
        let after = index.files().iter().map(|place| {
            let (manifest, entry) = live.entry(*place);
            sum = [
                sum[0] + u128::from(manifest.content_size(entry)),
                sum[1] + u128::from(manifest.record_count(entry).unwrap_or(0)),
            ];
            sum
        });
        let before = std::iter::once([0, 0]).chain(after).collect();
        Ok(Self {
            live,
            index,
            before,
        })
    }

    pub fn files(&self) -> &[EntryId] {
        self.index.files()
    }

    pub fn applying(&self, data_file: EntryId) -> Result<ApplicableDeletes> {
        applying(&self.index, &self.live, data_file)
    }

    pub fn of(&self, runs: impl IntoIterator<Item = Range<usize>>) -> DeleteCost {
        let mut burden = DeleteCost::default();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            let [bytes, rows] = [0, 1].map(|sum| {
                (self.before[run.end][sum] - self.before[run.start][sum])
                    .try_into()
                    .unwrap_or(u64::MAX)
            });
            let (manifest, entry) = self.live.entry(self.files()[run.start]);
            let (files, all_rows) = match manifest.content[entry] {
                FileContent::EqualityDeletes => {
                    (&mut burden.equality_files, &mut burden.equality_rows)
                }
                _ => (&mut burden.position_files, &mut burden.position_rows),
            };
            (*files, *all_rows, burden.bytes) = (
                *files + run.len() as u64,
                total([*all_rows, rows]),
                total([burden.bytes, bytes]),
            );
        }
        burden
    }

    pub fn load(&self, files: &[LiveDataFile]) -> Result<PartitionDeleteCost> {
        let (data, rows) = (
            files.iter().map(|file| file.size).collect(),
            total(files.iter().map(|file| file.rows)),
        );
        let (mut load, mut attached) = (
            PartitionDeleteCost {
                data,
                rows,
                ..PartitionDeleteCost::default()
            },
            AttachedDeletes::default(),
        );
        for file in files.iter().take_while(|_| !self.files().is_empty()) {
            let applying = self.applying(file.place)?;
            let burden = self.of(applying.runs());
            if burden.files() > 0 {
                attached.add(&applying);
                load.burdened.add(file.size);
                load.largest_with_deletes = load.largest_with_deletes.max(file.size);
                load.most_per_file = load.most_per_file.max(burden.files());
                load.applied = [
                    load.applied,
                    Amount {
                        files: burden.files(),
                        bytes: burden.bytes,
                    },
                ]
                .into_iter()
                .sum();
            }
        }
        Ok(PartitionDeleteCost {
            distinct: self.of(attached.runs()),
            ..load
        })
    }

    /// The delete files that apply to none of `all`, which must be every live data file.
    pub fn dangling<'a>(
        &self,
        all: impl Iterator<Item = &'a LiveDataFile>,
    ) -> Result<Vec<EntryId>> {
        let (mut attached, mut applies) =
            (AttachedDeletes::default(), vec![false; self.files().len()]);
        for file in all.take_while(|_| !self.files().is_empty()) {
            attached.add(&self.applying(file.place)?);
        }
        attached.runs().for_each(|run| applies[run].fill(true));
        Ok(self
            .files()
            .iter()
            .zip(applies)
            .filter(|(_, applies)| !applies)
            .map(|(place, _)| *place)
            .collect())
    }
}
