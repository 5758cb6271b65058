//! Takes whole partitions out of the table, by their dates.

use std::collections::HashSet;

use chrono::NaiveDateTime;
use icesonde_core::amount::{Amount, add_to};
use icesonde_core::{Problem, Result};
use icesonde_maintenance::drop_partitions::{FilteredManifest, OldPartitions, dated_columns};
use icesonde_spec::manifest::{EntryStatus, FileContent};

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::planned::{CommitWork, NotCompared, Planned};

/// Drops the partitions that lie wholly before a time.
pub struct DropPartitions {
    /// The dated column, by its id or its name. With none it is the first.
    pub column: Option<String>,
    /// The time, in UTC.
    pub before: NaiveDateTime,
}

/// The plan of a [`DropPartitions`].
#[derive(PartialEq)]
pub struct DropPartitionsPlan {
    /// What the planner has found, of which the rest is the summary.
    pub aged: NotCompared<OldPartitions>,
    /// The dated column's name.
    pub column_name: String,
    /// The time by which every dropped partition ends.
    pub cut: NaiveDateTime,
    /// How many files have no date in the column, and so stay.
    pub undated: u64,
    /// Each partition's label and data files, in the order of their values.
    pub partitions: Vec<(String, Amount)>,
    /// The data files that go.
    pub data: Amount,
    /// Their rows, before deletes.
    pub rows: u64,
    /// The delete files that go with them.
    pub deletes: Amount,
    /// The paths of both kinds, sorted.
    paths: Vec<String>,
    /// Whether any data file stays.
    pub keeps_data: NotCompared<bool>,
}

pub(crate) async fn plan(
    action: &DropPartitions,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<DropPartitionsPlan>> {
    check_unencrypted(base)?;
    base.version.load_current_snapshot(context.progress).await?;
    let snapshot = base.version.context(&context.target.subject)?;
    snapshot.need_whole()?;
    let asked = action.column.as_deref();
    let is_asked = |id: &i32| {
        asked.is_none_or(|text| text.parse() == Ok(*id) || text == base.version.column_name(*id))
    };
    let column = dated_columns(&snapshot)
        .into_iter()
        .find(is_asked)
        .ok_or_else(|| {
            let by = asked.map_or("a date or a time", |_| "a date in that column");
            Problem::bad_input(format!("the table has no data that is partitioned by {by}"))
                .remedy("Delete the rows with an engine.")
        })?;
    let aged = OldPartitions::find(&snapshot, column, action.before);
    let manifests = aged.removals(&snapshot);
    let dropped: HashSet<_> = aged.partitions.iter().copied().collect();
    let partitions = snapshot
        .partitions()
        .filter(|(id, _)| dropped.contains(id))
        .map(|(id, files)| {
            (
                snapshot.live.partitions.selection(id).label(),
                files.iter().map(|file| file.size).collect(),
            )
        });
    let mut effect = DropPartitionsPlan {
        column_name: base.version.column_name(column),
        cut: aged.cut,
        undated: aged.undated,
        partitions: partitions.collect(),
        data: Amount::default(),
        rows: 0,
        deletes: Amount::default(),
        paths: Vec::new(),
        keeps_data: NotCompared(false),
        aged: NotCompared(aged),
    };
    if effect.partitions.is_empty() {
        return Ok(Planned::nothing(effect));
    }
    for FilteredManifest { manifest, goes, .. } in &manifests {
        for entry in
            (0..manifest.len()).filter(|entry| manifest.status[*entry] != EntryStatus::Deleted)
        {
            let is_data = manifest.content[entry] == FileContent::Data;
            if !goes[entry] {
                effect.keeps_data.0 |= is_data;
                continue;
            }
            if is_data {
                effect.data.add(manifest.content_size(entry));
                add_to(&mut effect.rows, manifest.record_count(entry).unwrap_or(0));
            } else {
                effect.deletes.add(manifest.content_size(entry));
            }
            effect.paths.push(manifest.file_path(entry).to_owned());
        }
    }
    effect.paths.sort();
    Ok(Planned::new(effect, CommitWork::RemoveFiles(manifests)))
}
