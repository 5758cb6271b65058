//! Chooses the manifest entries that become rows, before their costly fields are decoded.

use icesonde_core::relation::MetadataTable;
use icesonde_reader::Scan;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::predicate::{FieldStats, FieldTest, Predicate};

/// Which entries a metadata table shows.
#[derive(Clone, Copy)]
pub(super) struct ShownEntries {
    data_files: bool,
    delete_files: bool,
    /// Whether entries of the status DELETED are shown too.
    deleted_entries: bool,
}

impl ShownEntries {
    /// Returns what `entries`, or one of the tables of files, shows.
    pub(super) fn of(metadata_table: MetadataTable) -> Self {
        Self {
            data_files: metadata_table != MetadataTable::DeleteFiles,
            delete_files: metadata_table != MetadataTable::DataFiles,
            deleted_entries: metadata_table == MetadataTable::Entries,
        }
    }

    /// Returns whether each entry is shown, and might meet the scan's filter and its cutoff.
    pub(super) fn choose(self, manifest: &Manifest, scan: &Scan) -> Vec<bool> {
        let cutoff = scan.cutoff.borrow();
        let is_chosen = |entry: usize| {
            let stats = |test: &FieldTest| known_value(scan, test, manifest, entry);
            let might_meet = |condition: &Predicate| condition.ruled_out_by(&stats).is_none();
            self.includes_entry(manifest, entry)
                && might_meet(&scan.pruning_filter)
                && cutoff.as_ref().is_none_or(might_meet)
        };
        (0..manifest.len()).map(is_chosen).collect()
    }

    /// Whether the manifest lists files of a kind that is shown.
    pub(super) fn includes_manifest(self, file: &ManifestFile) -> bool {
        if file.content == ManifestContent::Data {
            self.data_files
        } else {
            self.delete_files
        }
    }

    fn includes_entry(self, manifest: &Manifest, entry: usize) -> bool {
        let is_content_shown = if manifest.content[entry] == FileContent::Data {
            self.data_files
        } else {
            self.delete_files
        };
        is_content_shown && (self.deleted_entries || manifest.status[entry] != EntryStatus::Deleted)
    }
}

/// Returns an entry's value in the column that `test` is on, or nothing if the manifest's columns
/// do not have it.
fn known_value(scan: &Scan, test: &FieldTest, manifest: &Manifest, entry: usize) -> FieldStats {
    let mut fields = scan.schema.fields.iter();
    let field = fields.find(|field| field.id == test.field_id);
    let long = |number: u64| number.try_into().ok().map(Datum::Long);
    let value = match field.map(|field| field.name.as_str()) {
        Some("status") => long(manifest.status[entry] as u64),
        Some("content") => long(manifest.content[entry] as u64),
        Some("file_path") => Some(Datum::Bytes(manifest.file_path(entry).into())),
        Some("record_count") => manifest.record_count(entry).and_then(long),
        Some("file_size_in_bytes") => long(manifest.file_size_in_bytes[entry]),
        Some("sequence_number") => manifest.sequence_number(entry).map(Datum::Long),
        _ => None,
    };
    value.map_or_else(FieldStats::default, |value| {
        FieldStats::from_value(Some(&value))
    })
}
