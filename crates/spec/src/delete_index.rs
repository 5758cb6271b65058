//! Finds the delete files that apply to a data file.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Error, Result};

/// The data files that a delete file reaches, before sequence numbers are compared. A partition is
/// any number that stands for one spec id and tuple.
///
/// Deletes that name one data file reach it whichever partition they are recorded under. The spec
/// also asks for the same partition, but Java, PyIceberg and DuckDB do not, and so the rows that
/// they hide must stay deleted.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DeleteScope {
    /// A deletion vector, which always names its data file.
    Vector {
        /// The data file's path, as the delete's entry records it.
        data_file: String,
    },
    /// A position delete file that names only one data file.
    FilePositions {
        /// The data file's path, as the delete's entry records it.
        data_file: String,
    },
    /// A position delete file that may name any data file of its partition.
    PartitionPositions {
        /// The partition that the delete file is recorded under.
        partition: u32,
    },
    /// An equality delete file.
    Equality {
        /// The delete file's partition. With `None` its spec is unpartitioned, so that it reaches
        /// every partition.
        partition: Option<u32>,
    },
}

/// A delete file, with what decides which data files it applies to.
pub struct IndexedDelete<T> {
    /// The data files that it can reach.
    pub scope: DeleteScope,
    /// Its data sequence number.
    pub sequence_number: i64,
    /// What the index gives back for this file.
    pub file: T,
}

/// Delete files, sorted by scope and then by data sequence number, so that those of a data file are
/// a few runs.
pub struct DeleteIndex<T> {
    files: Vec<T>,
    /// The data sequence number of each of `files`.
    sequence_numbers: Vec<i64>,
    /// The runs that name one data file, by its path.
    by_data_file: HashMap<String, FileRuns>,
    /// The runs that reach a partition or the whole table.
    by_scope: HashMap<DeleteScope, Range<usize>>,
}

/// The runs of the deletes that name one data file. Either may be empty.
#[derive(Default)]
struct FileRuns {
    vectors: Range<usize>,
    positions: Range<usize>,
}

/// The deletes that apply to one data file, as runs of [`DeleteIndex::files`]. Two runs that
/// overlap end at the same index.
#[derive(Debug, Clone, Default)]
pub struct ApplicableDeletes {
    /// The data file's deletion vector, or else the position delete files that name only it.
    pub file_positions: Range<usize>,
    /// The position delete files of its whole partition. A data file with a vector has none.
    pub partition_positions: Range<usize>,
    /// The equality delete files of its partition, and then those of the whole table.
    pub equalities: [Range<usize>; 2],
}

impl ApplicableDeletes {
    /// Returns every run, whether or not it is empty, with the position deletes first.
    pub fn runs(&self) -> [Range<usize>; 4] {
        [
            &self.file_positions,
            &self.partition_positions,
            &self.equalities[0],
            &self.equalities[1],
        ]
        .map(Clone::clone)
    }
}

impl<T> DeleteIndex<T> {
    /// Indexes delete files, which may come in any order.
    pub fn new(mut files: Vec<IndexedDelete<T>>) -> Self {
        files.sort_by(|left, right| {
            (&left.scope, left.sequence_number).cmp(&(&right.scope, right.sequence_number))
        });

        let mut by_data_file = HashMap::<String, FileRuns>::new();
        let mut by_scope = HashMap::new();
        let mut start = 0;
        for same_scope in files.chunk_by(|left, right| left.scope == right.scope) {
            let scope = &same_scope[0].scope;
            let run = start..start + same_scope.len();
            start = run.end;
            match scope {
                DeleteScope::Vector { data_file } => {
                    by_data_file.entry(data_file.clone()).or_default().vectors = run;
                }
                DeleteScope::FilePositions { data_file } => {
                    by_data_file.entry(data_file.clone()).or_default().positions = run;
                }
                DeleteScope::PartitionPositions { .. } | DeleteScope::Equality { .. } => {
                    by_scope.insert(scope.clone(), run);
                }
            }
        }

        let (sequence_numbers, files) = files
            .into_iter()
            .map(|delete| (delete.sequence_number, delete.file))
            .unzip();
        Self {
            files,
            sequence_numbers,
            by_data_file,
            by_scope,
        }
    }

    /// Returns the delete files, in the order that the runs refer to.
    pub fn files(&self) -> &[T] {
        &self.files
    }

    /// Returns the deletes that apply to a data file, and fails if more than one is a vector.
    ///
    /// `path` is as recorded, and `sequence_number` is the data file's data sequence number.
    pub fn for_data_file(
        &self,
        path: &str,
        partition: u32,
        sequence_number: i64,
    ) -> Result<ApplicableDeletes> {
        // An equality delete applies only to rows that were committed before it.
        let equalities = [Some(partition), None].map(|partition| {
            let run = self.by_scope.get(&DeleteScope::Equality { partition });
            self.run_since(run, sequence_number.saturating_add(1))
        });

        let file_runs = self.by_data_file.get(path);
        let vectors = self.run_since(file_runs.map(|runs| &runs.vectors), sequence_number);
        match vectors.len() {
            0 => {
                let of_file = file_runs.map(|runs| &runs.positions);
                let of_partition = self
                    .by_scope
                    .get(&DeleteScope::PartitionPositions { partition });
                Ok(ApplicableDeletes {
                    file_positions: self.run_since(of_file, sequence_number),
                    partition_positions: self.run_since(of_partition, sequence_number),
                    equalities,
                })
            }
            // A vector takes in all earlier position deletes of its file.
            1 => Ok(ApplicableDeletes {
                file_positions: vectors,
                partition_positions: 0..0,
                equalities,
            }),
            count => Err(Error::corrupt(format!(
                "the data file has {count} deletion vectors, and may have only one"
            ))),
        }
    }

    /// Returns the part of `run` whose data sequence numbers are at least `minimum`.
    fn run_since(&self, run: Option<&Range<usize>>, minimum: i64) -> Range<usize> {
        let run = run.cloned().unwrap_or_default();
        let older = self.sequence_numbers[run.clone()].partition_point(|number| *number < minimum);
        run.start + older..run.end
    }
}
