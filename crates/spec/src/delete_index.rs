//! Which delete files apply to a data file.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Error, Result};

/// What a delete file reaches, before sequence numbers are compared. A partition is any number that stands for one
/// spec id and tuple.
///
/// Deletes that name one data file reach it whichever partition they are recorded under. The spec also asks for the
/// same partition, but Java, PyIceberg and DuckDB do not, and so the rows that they hide must stay deleted.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DeleteScope {
    Vector {
        data_file: String,
    },
    FilePositions {
        data_file: String,
    },
    PartitionPositions {
        partition: u32,
    },
    /// No partition means that its spec is unpartitioned, so that it reaches them all.
    Equality {
        partition: Option<u32>,
    },
}

/// Delete files by reach and then by data sequence number, so that those of a data file are a few runs.
pub struct DeleteIndex<T> {
    files: Vec<T>,
    sequence_numbers: Vec<i64>,
    /// By data file: whether they are vectors, and their run.
    own: HashMap<String, Vec<(bool, Range<usize>)>>,
    shared: HashMap<DeleteScope, Range<usize>>,
}

/// Runs of [`DeleteIndex::files`]. Two runs that overlap end at the same place.
#[derive(Debug, Clone, Default)]
pub struct ApplicableDeletes {
    /// Its vector, or the position deletes that name only it.
    pub own: Range<usize>,
    pub positions: Range<usize>,
    pub equalities: [Range<usize>; 2],
}

impl ApplicableDeletes {
    pub fn runs(&self) -> [Range<usize>; 4] {
        [
            &self.own,
            &self.positions,
            &self.equalities[0],
            &self.equalities[1],
        ]
        .map(Clone::clone)
    }
}

impl<T> DeleteIndex<T> {
    /// Each file comes with its data sequence number.
    pub fn new(mut files: Vec<(DeleteScope, i64, T)>) -> Self {
        files.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        let (mut own, mut shared, mut start) = (HashMap::<_, Vec<_>>::new(), HashMap::new(), 0);
        for alike in files.chunk_by(|a, b| a.0 == b.0) {
            let (scope, run) = (&alike[0].0, start..start + alike.len());
            start = run.end;
            match scope {
                DeleteScope::Vector { data_file } | DeleteScope::FilePositions { data_file } => {
                    let is_vector = matches!(scope, DeleteScope::Vector { .. });
                    own.entry(data_file.clone())
                        .or_default()
                        .push((is_vector, run));
                }
                _ => drop(shared.insert(scope.clone(), run)),
            }
        }
        let (sequence_numbers, files) = files
            .into_iter()
            .map(|(_, number, file)| (number, file))
            .unzip();
        Self {
            files,
            sequence_numbers,
            own,
            shared,
        }
    }

    pub fn files(&self) -> &[T] {
        &self.files
    }

    /// `path` is as recorded, and `sequence_number` is the data file's data sequence number.
    pub fn applying_to(
        &self,
        path: &str,
        partition: u32,
        sequence_number: i64,
    ) -> Result<ApplicableDeletes> {
        let from = |run: Option<&Range<usize>>, least: i64| {
            let run = run.cloned().unwrap_or_default();
            run.start + self.sequence_numbers[run.clone()].partition_point(|own| *own < least)
                ..run.end
        };
        let named = self.own.get(path).map_or(&[][..], Vec::as_slice);
        let own = |vectors: bool| {
            let found = named.iter().find(|(is_vector, _)| *is_vector == vectors);
            from(found.map(|(.., run)| run), sequence_number)
        };
        let equalities = [Some(partition), None].map(|partition| {
            from(
                self.shared.get(&DeleteScope::Equality { partition }),
                sequence_number.saturating_add(1),
            )
        });
        match own(true) {
            vectors if vectors.is_empty() => {
                let positions = from(
                    self.shared
                        .get(&DeleteScope::PartitionPositions { partition }),
                    sequence_number,
                );
                Ok(ApplicableDeletes {
                    own: own(false),
                    positions,
                    equalities,
                })
            }
            // A vector takes in all earlier position deletes of its file.
            vector if vector.len() == 1 => Ok(ApplicableDeletes {
                own: vector,
                positions: 0..0,
                equalities,
            }),
            many => Err(Error::corrupt(format!(
                "it has {} deletion vectors, and may have only one",
                many.len()
            ))),
        }
    }
}
