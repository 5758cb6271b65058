//! What the sections of the Clustering view share to describe a lookup of one value.

use icesonde_core::units::{count, percent};
use icesonde_maintenance::collect::bounds::{ColumnBounds, ValueRange};
use icesonde_maintenance::overlap::{FileRange, LookupCost};

use crate::diagnosis::analysis::Analysis;

pub(super) fn file_ranges(analysis: &Analysis, column: &ColumnBounds) -> Vec<FileRange> {
    let files = analysis
        .partitions()
        .flat_map(|(partition, files)| files.iter().map(move |file| (partition, file)));
    files
        .map(|(partition, file)| FileRange {
            partition,
            size: file.size,
            rows: file.rows,
            extent: column.extent(file.place),
        })
        .collect()
}

pub(super) fn unbounded(pieces: &[FileRange]) -> u64 {
    pieces
        .iter()
        .filter(|piece| matches!(piece.extent, ValueRange::Unknown))
        .count() as u64
}

/// `<0.1%` needs no second sign.
pub(super) fn about(share: f64) -> String {
    let text = percent(share);
    if text.starts_with(['<', '>']) {
        text
    } else {
        format!("≈ {text}")
    }
}

pub(super) fn mean_files(lookup: LookupCost) -> String {
    if lookup.files < 100.0 {
        format!("{:.1}", lookup.files)
    } else {
        count(lookup.files.round() as u64)
    }
}
