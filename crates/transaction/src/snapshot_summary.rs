//! A new snapshot's summary. The totals are counted, not carried over from a parent whose own may be wrong.

use std::collections::BTreeMap;

use icesonde_maintenance::drop_partitions::FilteredManifest;
use icesonde_spec::manifest::{EntryStatus, FileContent, FileFormat};

use crate::snapshot_update::SnapshotUpdate;

#[derive(Default)]
struct SummaryCounts(BTreeMap<String, u64>);

impl SummaryCounts {
    fn add(&mut self, name: String, amount: u64) {
        let count = self.0.entry(name).or_default();
        *count = count.saturating_add(amount);
    }

    /// `prefix` is `total`, `added` or `removed`.
    fn add_file(
        &mut self,
        prefix: &str,
        content: FileContent,
        format: FileFormat,
        rows: Option<u64>,
        size: u64,
    ) {
        let (files, records, kind) = match (content, format) {
            (FileContent::Data, _) => ("data-files", "records", None),
            (FileContent::PositionDeletes, FileFormat::Puffin) => {
                ("delete-files", "position-deletes", Some("dvs"))
            }
            (FileContent::PositionDeletes, _) => (
                "delete-files",
                "position-deletes",
                Some("position-delete-files"),
            ),
            (FileContent::EqualityDeletes, _) => (
                "delete-files",
                "equality-deletes",
                Some("equality-delete-files"),
            ),
        };
        let own = if prefix == "removed" && content == FileContent::Data {
            "deleted"
        } else {
            prefix
        };
        self.add(format!("{own}-{files}"), 1);
        self.add(format!("{own}-{records}"), rows.unwrap_or(0));
        self.add(format!("{prefix}-files-size"), size);
        kind.filter(|_| prefix != "total")
            .into_iter()
            .for_each(|kind| self.add(format!("{prefix}-{kind}"), 1));
    }
}

pub(crate) fn summary(
    manifests: &[FilteredManifest],
    update: &SnapshotUpdate,
    changed_partitions: usize,
) -> BTreeMap<String, String> {
    let mut counts = SummaryCounts::default();
    for total in [
        "data-files",
        "delete-files",
        "records",
        "files-size",
        "position-deletes",
        "equality-deletes",
    ] {
        counts.add(format!("total-{total}"), 0);
    }
    for FilteredManifest { manifest, goes, .. } in manifests {
        for entry in
            (0..manifest.len()).filter(|entry| manifest.status[*entry] != EntryStatus::Deleted)
        {
            let (prefix, rows) = (
                if goes[entry] { "removed" } else { "total" },
                manifest.record_count(entry),
            );
            counts.add_file(
                prefix,
                manifest.content[entry],
                manifest.file_format[entry],
                rows,
                manifest.content_size(entry),
            );
        }
    }
    for file in &update.added {
        let size = file
            .details
            .content_size_in_bytes
            .unwrap_or(file.file_size_in_bytes);
        ["added", "total"].into_iter().for_each(|prefix| {
            counts.add_file(
                prefix,
                file.content,
                file.file_format,
                file.record_count,
                size,
            )
        });
    }
    counts.add(
        "changed-partition-count".to_owned(),
        changed_partitions as u64,
    );
    if !update.old_manifests.is_empty() {
        let (old, new) = (update.old_manifests.len(), update.new_manifests.len());
        for (what, count) in [
            ("created", new),
            ("replaced", old),
            ("kept", manifests.len() - old),
        ] {
            counts.add(format!("manifests-{what}"), count as u64);
        }
    }
    let words = [
        ("operation", update.operation.name()),
        ("engine-name", "Icesonde"),
        ("engine-version", env!("CARGO_PKG_VERSION")),
    ];
    let words = words.map(|(name, word)| (name.to_owned(), word.to_owned()));
    counts
        .0
        .into_iter()
        .map(|(name, count)| (name, count.to_string()))
        .chain(words)
        .collect()
}
