//! Reports oddities in a snapshot that did not stop its reading.

use icesonde_core::{SnapshotId, file_name};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::history::summary_totals;
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;

/// Lists the oddities in as much of a snapshot as has been read.
pub(crate) fn load_warnings(table: &Table, id: Option<SnapshotId>) -> Vec<String> {
    let Some(snapshot) = id.and_then(|id| table.metadata.snapshot(id)) else {
        return Vec::new();
    };
    let Some(list) = table.cached_list(snapshot.snapshot_id) else {
        return Vec::new();
    };

    let mut warnings = Vec::new();
    if snapshot.manifest_list.is_some() && snapshot.manifests.is_some() {
        warnings.push(
            "The snapshot has both manifests and a manifest list, which the spec forbids. The \
             manifest list was used."
                .to_owned(),
        );
    }
    if let Some(file) = list.iter().find(|file| is_miscounted(table, file)) {
        let name = file_name(&file.manifest_path);
        warnings.push(format!(
            "The manifest list has the wrong entry count for {name}. The entries in the manifest \
             were counted instead."
        ));
    }
    let live = LiveFiles::from_list(table, &list);
    if live.coverage.is_complete() {
        warnings.extend(summary_warning(snapshot, &live));
    }
    warnings
}

/// Tells whether a manifest that has been read has another number of entries than its list says.
fn is_miscounted(table: &Table, file: &ManifestFile) -> bool {
    match (
        table.manifest_cache.peek(&file.manifest_path),
        file.entry_count(),
    ) {
        (Some(Ok(manifest)), Some(listed)) => manifest.len() as u64 != listed,
        _ => false,
    }
}

/// Says where a commit's summary differs from its manifests, or returns `None` if it does not.
fn summary_warning(snapshot: &Snapshot, live: &LiveFiles) -> Option<String> {
    let actual = live.totals();
    let summary = summary_totals(snapshot);

    let mut differences = Vec::new();
    let mut compare = |what: &str, actual: u64, stated: Option<u64>| {
        if let Some(stated) = stated
            && stated != actual
        {
            differences.push(format!(
                "{stated} {what}, but the manifests contain {actual}"
            ));
        }
    };
    compare("data files", actual.data_files, summary.data_files);
    compare("delete files", actual.delete_files, summary.delete_files);
    if actual.files_without_record_count == 0 {
        compare("rows", actual.record_count, summary.record_count);
    }
    if differences.is_empty() {
        return None;
    }

    // A list that was cut between two blocks looks just like this.
    let lacks_files = Some(actual.data_files) < summary.data_files
        || Some(actual.delete_files) < summary.delete_files;
    let consequence = match snapshot.manifest_list.as_deref() {
        Some(list) if lacks_files => {
            format!("If the summary is right, {} is truncated.", file_name(list))
        }
        _ => "Only the history charts use the summary.".to_owned(),
    };
    let differences = differences.join("; ");
    Some(format!(
        "The snapshot summary says {differences}. {consequence}"
    ))
}
