//! Compares the figures of a summary and of a manifest list with the manifests.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::amount::saturating_sum;
use icesonde_spec::manifest::{EntryStatus, Manifest};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::table::Table;

use super::flaw::{Miscount, RecordedFigure};

/// The true size and rows of the files whose entries record them wrongly.
///
/// A total that is right for the files is no flaw, though the wrong entries do not add up to it.
#[derive(Default)]
pub(crate) struct TrueFigures {
    /// The manifests that have such entries, with those put right, by path.
    manifests: HashMap<String, Manifest>,
}

impl TrueFigures {
    /// Notes a miscount of one live entry.
    pub(crate) fn add(&mut self, live: &LiveFiles, entry_id: EntryId, miscount: Miscount) {
        let (path, recorded) = &live.manifests[entry_id.manifest as usize];
        let manifest = self
            .manifests
            .entry(path.clone())
            .or_insert_with(|| (**recorded).clone());
        let entry = entry_id.entry as usize;
        match miscount.figure {
            RecordedFigure::FileSize => manifest.set_file_size(entry, miscount.found),
            RecordedFigure::Rows => manifest.set_record_count(entry, miscount.found),
            _ => {}
        }
    }

    /// Compares what the list records about a manifest with the manifest and its files.
    pub(crate) fn miscounts_in_list(
        &self,
        file: &ManifestFile,
        manifest: &Manifest,
    ) -> Vec<Miscount> {
        let by_entries = Miscount::in_list(file, manifest);
        match self.manifests.get(&file.manifest_path) {
            Some(corrected) => wrong_by_both(&by_entries, Miscount::in_list(file, corrected)),
            None => by_entries,
        }
    }

    /// Compares the summary's totals with the live entries and their files.
    pub(crate) fn miscounts_in_summary(
        &self,
        table: &Table,
        snapshot: &Snapshot,
        live: &LiveFiles,
    ) -> Vec<Miscount> {
        let by_entries = Miscount::in_summary(snapshot, live);
        if by_entries.is_empty() || self.manifests.is_empty() {
            return by_entries;
        }
        let mut manifests = live.manifests.clone();
        for (path, manifest) in &mut manifests {
            if let Some(corrected) = self.manifests.get(path) {
                *manifest = Arc::new(corrected.clone());
            }
        }
        let corrected = LiveFiles::from_manifests(table, manifests);
        wrong_by_both(&by_entries, Miscount::in_summary(snapshot, &corrected))
    }
}

fn wrong_by_both(by_entries: &[Miscount], mut by_files: Vec<Miscount>) -> Vec<Miscount> {
    by_files.retain(|miscount| {
        by_entries
            .iter()
            .any(|other| other.figure == miscount.figure)
    });
    by_files
}

impl Miscount {
    /// Returns a miscount if both numbers are known, and they differ.
    pub(crate) fn between(
        figure: RecordedFigure,
        recorded: Option<u64>,
        found: Option<u64>,
    ) -> Option<Self> {
        let recorded = recorded?;
        let found = found?;
        (recorded != found).then_some(Self {
            figure,
            recorded,
            found,
        })
    }

    /// Compares what the list records about a manifest with the manifest itself.
    fn in_list(file: &ManifestFile, manifest: &Manifest) -> Vec<Self> {
        use EntryStatus::{Added, Deleted, Existing};

        let mut miscounts = Vec::new();
        for (status, files, rows) in [
            (Added, file.added_files_count, file.added_rows_count),
            (
                Existing,
                file.existing_files_count,
                file.existing_rows_count,
            ),
            (Deleted, file.deleted_files_count, file.deleted_rows_count),
        ] {
            let entries = (0..manifest.len()).filter(|entry| manifest.status[*entry] == status);
            let found_files = Some(entries.clone().count() as u64);
            let found_rows = entries.clone().try_fold(0_u64, |sum, entry| {
                sum.checked_add(manifest.record_count(entry)?)
            });
            let of_files = Self::between(RecordedFigure::Entries(status), files, found_files);
            let of_rows = Self::between(RecordedFigure::ListedRows(status), rows, found_rows);
            miscounts.extend(of_files.into_iter().chain(of_rows));
        }
        miscounts.extend(Self::between(
            RecordedFigure::ManifestLength,
            file.manifest_length,
            Some(manifest.length),
        ));
        miscounts
    }

    /// Compares the summary's totals with those of all the snapshot's live files.
    fn in_summary(snapshot: &Snapshot, live: &LiveFiles) -> Vec<Self> {
        let totals = live.totals();
        let records = (totals.files_without_record_count == 0).then_some(totals.record_count);
        let bytes = saturating_sum([totals.data_bytes, totals.delete_bytes]);
        let found_totals = [
            ("total-data-files", Some(totals.data_files)),
            ("total-delete-files", Some(totals.delete_files)),
            ("total-records", records),
            ("total-files-size", Some(bytes)),
            ("total-position-deletes", Some(totals.position_deletes)),
            ("total-equality-deletes", Some(totals.equality_deletes)),
        ];
        let compare = |(key, found)| {
            Self::between(
                RecordedFigure::Total(key),
                snapshot.summary_count(key),
                found,
            )
        };
        found_totals.into_iter().filter_map(compare).collect()
    }
}
