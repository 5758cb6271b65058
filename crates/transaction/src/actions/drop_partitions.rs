//! Plans the removal of whole partitions, by their dates.

use std::collections::HashSet;

use chrono::NaiveDateTime;
use icesonde_core::amount::{Amount, saturating_add_to};
use icesonde_core::{Problem, Result};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::drop_partitions::{FilteredManifest, OldPartitions, dated_columns};
use icesonde_spec::manifest::FileContent;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::entries::live_entries;
use crate::planned::{CommitWork, NotCompared, Planned};

/// Drops the partitions that lie wholly before a time.
pub struct DropPartitions {
    /// The dated column, by its id or its name, or `None` for the first that there is.
    pub column: Option<String>,
    /// The time, in UTC, before which a partition must end.
    pub before: NaiveDateTime,
}

/// A partition that a plan drops.
#[derive(PartialEq)]
pub struct DroppedPartition {
    /// The partition's values, as they are shown.
    pub label: String,
    /// The number and the size of its data files.
    pub data: Amount,
}

/// The plan of a [`DropPartitions`].
#[derive(PartialEq)]
pub struct DropPartitionsPlan {
    /// What the maintenance planner has found, of which the other fields are the summary.
    pub old_partitions: NotCompared<OldPartitions>,
    /// The dated column's name.
    pub column_name: String,
    /// The time by which every dropped partition ends.
    pub cutoff: NaiveDateTime,
    /// How many files have no date in the column, and so stay.
    pub undated_files: u64,
    /// Each dropped partition's label and data files, in the order of their values.
    pub partitions: Vec<DroppedPartition>,
    /// The data files that go.
    pub data: Amount,
    /// How many rows those files have, before deletes.
    pub rows: u64,
    /// The delete files that go with them.
    pub deletes: Amount,
    /// The sorted paths of both kinds, so that two plans are equal only for the same files.
    paths: Vec<String>,
    /// Whether any data file stays.
    pub keeps_data: NotCompared<bool>,
}

/// Reads the current snapshot's manifests, to plan a [`DropPartitions`].
pub(crate) async fn plan(
    action: &DropPartitions,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<DropPartitionsPlan>> {
    check_unencrypted(base)?;
    base.version.load_current_snapshot(context.progress).await?;
    let snapshot = base.version.snapshot_context(&context.target.identity)?;
    snapshot.require_fully_read()?;

    let column = find_dated_column(&snapshot, base, action.column.as_deref())?;
    let old_partitions = OldPartitions::find(&snapshot, column, action.before);
    let manifests = old_partitions.filter_manifests(&snapshot);
    let dropped_ids: HashSet<_> = old_partitions.partitions.iter().copied().collect();
    let partitions = snapshot
        .partitions()
        .filter(|(id, _)| dropped_ids.contains(id))
        .map(|(id, files)| {
            let label = snapshot.live.partitions.selection(id).label();
            let data = files.iter().map(|file| file.size).collect();
            DroppedPartition { label, data }
        });

    let mut effect = DropPartitionsPlan {
        column_name: base.version.column_name(column),
        cutoff: old_partitions.cutoff,
        undated_files: old_partitions.undated_files,
        partitions: partitions.collect(),
        data: Amount::default(),
        rows: 0,
        deletes: Amount::default(),
        paths: Vec::new(),
        keeps_data: NotCompared(false),
        old_partitions: NotCompared(old_partitions),
    };
    if effect.partitions.is_empty() {
        return Ok(Planned::nothing(effect));
    }
    effect.count_files(&manifests);
    Ok(Planned::new(effect, CommitWork::RemoveFiles(manifests)))
}

/// The field id of the dated column that is `wanted`, by its id or its name, or else of the first.
fn find_dated_column(
    snapshot: &SnapshotContext,
    base: &BaseVersion,
    wanted: Option<&str>,
) -> Result<i32> {
    let is_wanted = |id: &i32| {
        wanted.is_none_or(|text| text.parse() == Ok(*id) || text == base.version.column_name(*id))
    };
    let column = dated_columns(snapshot).into_iter().find(is_wanted);
    column.ok_or_else(|| {
        let by = match wanted {
            Some(_) => "a date in that column",
            None => "a date or a time",
        };
        Problem::bad_input(format!("the table has no data that is partitioned by {by}"))
            .with_remedy("Delete the rows with a query engine.")
    })
}

impl DropPartitionsPlan {
    fn count_files(&mut self, manifests: &[FilteredManifest]) {
        for filtered in manifests {
            let manifest = &filtered.manifest;
            for entry in live_entries(manifest) {
                let is_data = manifest.content[entry] == FileContent::Data;
                if !filtered.is_removed[entry] {
                    self.keeps_data.0 |= is_data;
                    continue;
                }

                if is_data {
                    self.data.add_file(manifest.content_size(entry));
                    saturating_add_to(&mut self.rows, manifest.record_count(entry).unwrap_or(0));
                } else {
                    self.deletes.add_file(manifest.content_size(entry));
                }
                self.paths.push(manifest.file_path(entry).to_owned());
            }
        }
        self.paths.sort();
    }
}
