//! Orders a scan's files for a sort that keeps only its first rows.
//!
//! The files that may hold the best values come first, so that the sort's cutoff soon rules out the
//! rest. The order never changes the result, and so does not have to trust the bounds.

use std::cmp::Reverse;

use icesonde_spec::predicate::FieldStats;
use icesonde_spec::schema::NestedField;
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};

/// The column that a scan's rows are going to be sorted by.
pub(crate) struct FileOrder {
    pub field: NestedField,
    pub is_descending: bool,
}

impl FileOrder {
    /// Sorts data files by their bounds. Those with none come first, as no cutoff can spare them.
    pub(crate) fn sort(&self, live: &LiveFiles, data_files: &mut [EntryId]) {
        let bounds = |entry_id: &EntryId| {
            let EntryRef { manifest, entry } = live.entry(*entry_id);
            let metrics = manifest.metrics(self.field.id)?.get(entry);
            let kind = self.field.field_type.value_kind();
            Some(FieldStats::from_metrics(kind, &metrics).into_bounds())
        };
        if self.is_descending {
            data_files
                .sort_by_cached_key(|file| bounds(file).and_then(|[_, upper]| upper.map(Reverse)));
        } else {
            data_files.sort_by_cached_key(|file| bounds(file).and_then(|[lower, _]| lower));
        }
    }
}
