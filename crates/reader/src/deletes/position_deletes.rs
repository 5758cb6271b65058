//! Position deletes: gathers them by data file, and applies them to that file's rows.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::BooleanBufferBuilder;
use icesonde_core::{Cause, Problem, Result};
use roaring::RoaringTreemap;

use crate::leaf::{LeafColumn, Scalar};
use crate::read_request::RowChunk;

/// The positions in one position delete file, by the recorded path of their data file.
pub(super) type PositionsByPath = HashMap<Vec<u8>, RoaringTreemap>;

/// Adds a chunk of a position delete file, whose columns are `file_path` and `pos`.
pub(super) fn add_position_deletes(by_path: &mut PositionsByPath, chunk: &RowChunk) -> Result<()> {
    let paths = LeafColumn::new(&chunk.columns[0]);
    let positions = LeafColumn::new(&chunk.columns[1]);

    // The spec sorts the rows by path, so the previous row's bitmap usually saves a lookup.
    let mut previous: Option<(&[u8], &mut RoaringTreemap)> = None;
    for row in 0..chunk.rows {
        let (Some(Scalar::Bytes(path)), Some(Scalar::Long(position @ 0..))) =
            (paths.get(row), positions.get(row))
        else {
            return Err(Problem::new(
                Cause::Corrupt,
                "a position delete has no path or no valid position",
            ));
        };
        let bitmap = match previous {
            Some((previous_path, bitmap)) if previous_path == path => bitmap,
            _ => by_path.entry(path.to_vec()).or_default(),
        };
        bitmap.insert(position as u64);
        previous = Some((path, bitmap));
    }
    Ok(())
}

/// The positions of one data file that its position delete files and deletion vectors remove.
pub(crate) struct DeletedPositions {
    pub(super) positions: RoaringTreemap,
}

impl DeletedPositions {
    /// Returns whether `other` deletes every position that this does.
    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        self.positions.is_subset(&other.positions)
    }

    /// Clears the bit in `live` of each deleted row of a chunk whose rows are at `row_positions`.
    pub(super) fn apply_position_deletes(
        &self,
        row_positions: &[Range<u64>],
        live: &mut BooleanBufferBuilder,
    ) {
        let mut first_row = 0;
        for range in row_positions {
            let mut deleted = self.positions.iter();
            deleted.advance_to(range.start);
            for position in deleted.take_while(|position| *position < range.end) {
                live.set_bit(first_row + (position - range.start) as usize, false);
            }
            first_row += (range.end - range.start) as usize;
        }
    }
}
