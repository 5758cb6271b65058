//! Counts and lists the entries of manifests and snapshots.

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_table::live_files::EntryId;

/// The indices of a manifest's added and existing entries.
pub(crate) fn live_entries(manifest: &Manifest) -> impl Iterator<Item = usize> {
    (0..manifest.len()).filter(|entry| manifest.status[*entry] != EntryStatus::Deleted)
}

/// Whether a manifest has an added or existing entry. The next snapshot drops one that has none.
pub(crate) fn has_live_entry(manifest: &Manifest) -> bool {
    live_entries(manifest).next().is_some()
}

/// How many position deletes are recorded by the delete files that apply to these data files.
pub(crate) fn position_delete_count(
    contents: &SnapshotContents,
    data_files: &[EntryId],
) -> Result<u64> {
    let deletes = contents.deletes_for_data_files(data_files)?;
    let position_deletes = deletes
        .iter()
        .filter(|delete| contents.file(**delete).content == FileContent::PositionDeletes);
    Ok(contents.record_count(position_deletes))
}
