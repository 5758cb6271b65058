//! Which delete files apply to a data file.

use std::collections::HashMap;

use crate::{Error, Result};

/// What a delete file reaches, before sequence numbers are compared. A partition is any number that stands for one
/// spec id and tuple.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Reach {
    Vector {
        partition: u32,
        data_file: String,
    },
    /// `data_file` is set where the file is known to name only that one.
    Positions {
        partition: u32,
        data_file: Option<String>,
    },
    /// No partition means that its spec is unpartitioned, so that it reaches them all.
    Equality {
        partition: Option<u32>,
    },
}

/// Delete files, each with its data sequence number.
pub struct DeleteIndex<T>(HashMap<Reach, Vec<(i64, T)>>);

impl<T> Default for DeleteIndex<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> DeleteIndex<T> {
    pub fn insert(&mut self, reach: Reach, sequence_number: i64, file: T) {
        self.0.entry(reach).or_default().push((sequence_number, file));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `path` is as recorded, and `sequence_number` is the data file's data sequence number.
    pub fn applying_to(&self, path: &str, partition: u32, sequence_number: i64) -> Result<Vec<&T>> {
        let from = |reach: Reach, least: i64| {
            self.0.get(&reach).into_iter().flatten().filter(move |(own, _)| *own >= least).map(|(_, file)| file)
        };
        let mut files: Vec<_> =
            from(Reach::Vector { partition, data_file: path.to_owned() }, sequence_number).collect();
        match files.len() {
            0 => files.extend(
                [Some(path.to_owned()), None]
                    .into_iter()
                    .flat_map(|data_file| from(Reach::Positions { partition, data_file }, sequence_number)),
            ),
            // A vector takes in all earlier position deletes of its file.
            1 => {}
            many => return Err(Error::corrupt(format!("it has {many} deletion vectors, and may have only one"))),
        }
        for partition in [Some(partition), None] {
            files.extend(from(Reach::Equality { partition }, sequence_number.saturating_add(1)));
        }
        Ok(files)
    }
}
