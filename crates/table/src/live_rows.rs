//! Counts a snapshot's rows after position deletes, from its manifests alone.

use std::ops::RangeInclusive;

use icesonde_core::amount::saturating_sum;
use icesonde_core::selection::FileKind;
use icesonde_spec::manifest::FileFormat;

use crate::delete_files::{AttachedDeletes, applicable_deletes, build_index};
use crate::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};
use crate::table::Table;

/// Returns the fewest and the most rows that a scan of the whole snapshot can give.
///
/// The two are equal if each data file has at most one delete file, which names only that file.
/// Several delete files may hold the same position, and one that names many data files may hold
/// positions of files that are gone. It is `None` if an equality delete applies to any data file,
/// or if an entry has no record count or is invalid.
///
/// In a table that has been moved, the paths in the manifests may have been edited and those in its
/// position delete files not, so that only a deletion vector is sure to delete anything.
pub fn live_row_range(table: &Table, live: &LiveFiles) -> Option<RangeInclusive<u64>> {
    let totals = live.totals();
    if totals.files_without_record_count > 0 {
        return None;
    }
    if totals.delete_files == 0 {
        return Some(totals.record_count..=totals.record_count);
    }

    let index = build_index(live).ok()?;
    let records = |entry_id: &EntryId| {
        let EntryRef { manifest, entry } = live.entry(*entry_id);
        manifest.record_count(entry)
    };
    let records_in = |files: &[EntryId]| files.iter().map(records).collect::<Option<Vec<_>>>();

    let data_files = EntryFilter {
        kind: FileKind::Data,
        ..EntryFilter::default()
    };
    let mut fewest_deleted = 0_u64;
    let mut most_deleted = 0_u64;
    let mut shared_deletes = AttachedDeletes::default();
    for data_file in live.entry_ids(&data_files) {
        let mut deletes = applicable_deletes(&index, live, data_file).ok()?;
        if deletes.equalities.iter().any(|run| !run.is_empty()) {
            return None;
        }
        let own = std::mem::take(&mut deletes.file_positions);
        shared_deletes.add(&deletes);
        if own.is_empty() {
            continue;
        }

        let rows = records(&data_file)?;
        let own = &index.files()[own];
        let positions = records_in(own)?;
        // More positions than rows must repeat or lie beyond the file, and then prove nothing.
        let largest = positions.iter().filter(|count| **count <= rows).max();
        let EntryRef { manifest, entry } = live.entry(own[0]);
        if !table.is_moved || manifest.file_format[entry] == FileFormat::Puffin {
            fewest_deleted = fewest_deleted.saturating_add(*largest.unwrap_or(&0));
        }
        most_deleted = most_deleted.saturating_add(saturating_sum(positions).min(rows));
    }
    for run in shared_deletes.runs() {
        let positions = saturating_sum(records_in(&index.files()[run])?);
        most_deleted = most_deleted.saturating_add(positions);
    }

    let rows = totals.record_count;
    Some(rows.saturating_sub(most_deleted)..=rows.saturating_sub(fewest_deleted))
}
