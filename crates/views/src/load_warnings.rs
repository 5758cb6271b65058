//! Oddities in a snapshot that did not stop its reading.

use icesonde_core::{SnapshotId, file_name};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_table::history::stated;
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;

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
            "The snapshot has both manifests and a manifest list, which the spec forbids. The list was read.".into(),
        );
    }
    let differs =
        |file: &&ManifestFile| match (table.store.peek(&file.manifest_path), file.entry_count()) {
            (Some(Ok(manifest)), Some(listed)) => manifest.len() as u64 != listed,
            _ => false,
        };
    if let Some(file) = list.iter().find(differs) {
        let name = file_name(&file.manifest_path);
        warnings
            .push(format!("The manifest list miscounts the entries of {name}. The entries themselves were counted."));
    }
    let live = LiveFiles::from_list(table, &list);
    if live.coverage.is_whole() {
        let (counted, stated) = (live.totals(), stated(snapshot));
        let rows = stated
            .record_count
            .filter(|_| counted.files_without_record_count == 0);
        let pairs = [
            ("data files", counted.data_files, stated.data_files),
            ("delete files", counted.delete_files, stated.delete_files),
            ("rows", counted.record_count, rows),
        ];
        let differences = pairs.iter().filter_map(|(what, counted, stated)| {
            let stated = stated.filter(|stated| stated != counted)?;
            Some(format!("{stated} {what}, but its manifests hold {counted}"))
        });
        let differences = differences.collect::<Vec<_>>().join("; ");
        // A list that was cut between two blocks looks just like this.
        let lacks_files = pairs[..2]
            .iter()
            .any(|(_, counted, stated)| Some(*counted) < *stated);
        let doubt = match snapshot.manifest_list.as_deref().filter(|_| lacks_files) {
            Some(list) => format!("If the summary is right, {} is cut short.", file_name(list)),
            None => "Only the history charts use the summary.".to_owned(),
        };
        warnings.extend(
            (!differences.is_empty())
                .then(|| format!("The commit's summary says {differences}. {doubt}")),
        );
    }
    warnings
}
