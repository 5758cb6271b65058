//! Writes the Compare view: the commits, the layout and the files in which two snapshots differ.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use icesonde_core::amount::{Amount, saturating_add_to};
use icesonde_core::relation::ChangesSince;
use icesonde_core::units::{bytes, count, counted, short_id};
use icesonde_core::{Result, SnapshotId};
use icesonde_protocol::cell::{BadgeKind, Cell};
use icesonde_protocol::diagnosis::{Block, RowNoun, Stat, Topic};
use icesonde_protocol::report::{EvolutionChange, EvolutionKind};
use icesonde_spec::manifest::{FileContent, Manifest};
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::difference::SnapshotDifference;
use icesonde_table::history::{engine_name, has_expired_parent, operation};
use icesonde_table::lineage::{SnapshotRelation, relate_snapshots, start_snapshot};
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};

use crate::blocks::{small_table, stat};
use crate::cells::{TableCells, badge_cell, file_partition_cell, partition_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::evolution::{schema_changes, spec_changes};
use crate::files::content_name;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::statements::cleanup::roll_back;

/// One of the two compared snapshots. Its number is its index in a [`SnapshotDifference`].
#[derive(Clone, Copy)]
enum ComparedSide {
    /// What only the first snapshot has counts as removed.
    First = 0,
    /// What only the second snapshot has counts as added.
    Second = 1,
}

impl ComparedSide {
    /// Returns this side's manifests that the other side lacks.
    fn live_files(self, difference: &SnapshotDifference) -> &LiveFiles {
        &difference.sides[self as usize].live
    }
}

/// A file that only one of the two snapshots has.
#[derive(Clone, Copy)]
struct DifferingFile {
    side: ComparedSide,
    id: EntryId,
}

impl DifferingFile {
    /// Reads one of the manifest's columns for this file.
    fn read<'a, T>(
        self,
        difference: &'a SnapshotDifference,
        column: fn(&'a Manifest, usize) -> T,
    ) -> T {
        let EntryRef { manifest, entry } = self.side.live_files(difference).entry(self.id);
        column(manifest, entry)
    }
}

/// Lists the files that were added, and then those that were removed.
fn differing_files(difference: &SnapshotDifference) -> impl Iterator<Item = DifferingFile> {
    let sides = [ComparedSide::Second, ComparedSide::First];
    sides.into_iter().flat_map(|side| {
        let ids = &difference.sides[side as usize].entry_ids;
        ids.iter().map(move |id| DifferingFile { side, id: *id })
    })
}

/// The sums of some files that only one side has.
#[derive(Default)]
struct SideTotals {
    data: Amount,
    deletes: Amount,
    /// The data files' rows. A file that records no count adds none.
    rows: u64,
}

#[derive(Default)]
struct ComparisonTotals {
    added: SideTotals,
    removed: SideTotals,
    /// Whether a data file of either side records no row count.
    lacks_counts: bool,
}

impl ComparisonTotals {
    fn add(&mut self, difference: &SnapshotDifference, file: DifferingFile) {
        let totals = match file.side {
            ComparedSide::First => &mut self.removed,
            ComparedSide::Second => &mut self.added,
        };
        let EntryRef { manifest, entry } = file.side.live_files(difference).entry(file.id);
        if manifest.content[entry] != FileContent::Data {
            totals.deletes.add_file(manifest.content_size(entry));
            return;
        }
        totals.data.add_file(manifest.content_size(entry));
        match manifest.record_count(entry) {
            Some(rows) => saturating_add_to(&mut totals.rows, rows),
            None => self.lacks_counts = true,
        }
    }

    /// Shows one side's rows, unless a missing count would make them wrong.
    fn rows_cell(&self, side: &SideTotals) -> Cell {
        if self.lacks_counts {
            Cell::Missing
        } else {
            Cell::Count(side.rows)
        }
    }

    fn all_bytes(&self) -> u64 {
        let amounts = [
            self.removed.data,
            self.added.data,
            self.removed.deletes,
            self.added.deletes,
        ];
        amounts.into_iter().sum::<Amount>().bytes
    }
}

/// Returns the snapshot that the option `from` names, by default the parent, and the pinned one.
///
/// `None` stands for the empty table.
pub(crate) fn compared_snapshots(analysis: &Analysis) -> Result<[Option<SnapshotId>; 2]> {
    let to = analysis.request.scope.snapshot;
    let typed = analysis.options().text("from");
    // The tree has to draw something, so past an expired parent it takes the snapshot before.
    let metadata = &analysis.table.metadata;
    if analysis.request.topic == Topic::SnapshotTree
        && typed.is_none()
        && let Some(position) = to.and_then(|id| metadata.snapshot_position(id))
        && has_expired_parent(metadata, &metadata.snapshots()[position])
    {
        let before = metadata.snapshots()[..position].last();
        return Ok([before.map(|snapshot| snapshot.snapshot_id), to]);
    }
    let since = ChangesSince::from_input(typed);
    let from = start_snapshot(analysis.table, &since, to)?;
    Ok([from, to])
}

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let [from, to] = compared_snapshots(analysis)?;
    let lineage = relate_snapshots(analysis.table, from, to);
    let name = |id: Option<SnapshotId>| id.map_or("the empty table".to_owned(), short_id);
    report.section("Difference", format!("from {} to {}", name(from), name(to)));

    let difference = analysis
        .collected
        .difference
        .as_ref()
        .filter(|difference| difference.ids == [from, to]);
    match difference {
        Some(difference) => report.stats(difference_stats(difference)),
        None => report.offer(Some(offers::difference())),
    };
    report.add(lineage_block(&lineage, from, to));
    if let Some(difference) = difference {
        write_layout_changes(analysis, difference, report);
        write_partitions(difference, report);
        write_files(difference, report);
    }
    write_commits(analysis, &lineage, report);
    if let Some(from) = from {
        write_rollback(analysis, from, report);
    }
    Ok(())
}

/// Says how the two snapshots are related.
fn lineage_block(
    lineage: &SnapshotRelation,
    from: Option<SnapshotId>,
    to: Option<SnapshotId>,
) -> Block {
    if let Some(gap) = &lineage.gap {
        return Block::Warning(format!(
            "The list of commits is incomplete, because {gap}. The file and row counts are \
             complete, because they come from the two snapshots themselves."
        ));
    }
    let ahead = counted(lineage.ahead.len() as u64, "commit");
    let behind = counted(lineage.behind.len() as u64, "commit");
    Block::Text(if from == to {
        "From and To are the same snapshot.".to_owned()
    } else if lineage.behind.is_empty() {
        format!("The To snapshot is {ahead} after the From snapshot.")
    } else if lineage.ahead.is_empty() {
        format!(
            "The To snapshot is older than the From snapshot, so this difference undoes {behind}."
        )
    } else if let Some(common) = lineage.common {
        let common = short_id(common);
        format!(
            "The two histories diverge at snapshot {common}. Since then, From has {behind} and To \
             has {ahead}."
        )
    } else {
        "The two snapshots have no common ancestor.".to_owned()
    })
}

fn difference_stats(difference: &SnapshotDifference) -> Vec<Stat> {
    let mut totals = ComparisonTotals::default();
    for file in differing_files(difference) {
        totals.add(difference, file);
    }
    let added_and_removed = |figure: fn(&SideTotals) -> String| {
        format!("+{}  −{}", figure(&totals.added), figure(&totals.removed))
    };
    let data_files = added_and_removed(|side| count(side.data.files));
    let data_bytes = added_and_removed(|side| bytes(side.data.bytes));
    let delete_files = added_and_removed(|side| count(side.deletes.files));
    let delete_bytes = added_and_removed(|side| bytes(side.deletes.bytes));
    let rows = if totals.lacks_counts {
        "–".to_owned()
    } else {
        added_and_removed(|side| count(side.rows))
    };

    let second_list = &difference.lists.lists[ComparedSide::Second as usize];
    let shared = second_list
        .iter()
        .filter(|file| difference.lists.is_shared(file))
        .count();
    let shared = format!(
        "{} of {}",
        count(shared as u64),
        count(second_list.len() as u64)
    );
    vec![
        stat("Data files", data_files, "added and removed"),
        stat("Data size", data_bytes, "in added and removed files"),
        stat("Rows, before deletes", rows, "in added and removed files"),
        stat("Delete files", delete_files, delete_bytes),
        stat(
            "Shared manifests",
            shared,
            "identical in both snapshots, so skipped",
        ),
    ]
}

/// Lists the changes of the schema and of the partitioning.
fn write_layout_changes(
    analysis: &Analysis,
    difference: &SnapshotDifference,
    report: &mut TopicReport,
) {
    let metadata = &analysis.table.metadata;
    let schemas = difference
        .ids
        .map(|id| metadata.schema(metadata.snapshot(id?)?.schema_id?));
    // A snapshot does not record its spec, so the newest among its manifests stands for it.
    let specs = difference.lists.lists.each_ref().map(|list| {
        let newest = list
            .iter()
            .filter_map(|file| file.partition_spec_id)
            .max()?;
        metadata.partition_spec(newest)
    });

    let mut rows = Vec::new();
    if let [Some(old), Some(new)] = schemas {
        for change in schema_changes(old, new) {
            rows.push(change_cells("Schema", change));
        }
    }
    if let [Some(old), Some(new)] = specs {
        for change in spec_changes(&analysis.table.columns, old, new) {
            rows.push(change_cells("Partitioning", change));
        }
    }
    if !rows.is_empty() {
        report.table(small_table(["Area", "Change", "Detail"], rows));
    }

    let [from, _] = difference.ids;
    if from.is_some() && schemas.iter().any(Option::is_none) {
        report.text(
            "Schemas are not compared, because one of the two snapshots does not record its \
             schema.",
        );
    }
}

fn change_cells(part: &str, change: EvolutionChange) -> [Cell; 3] {
    let how = match change.kind {
        EvolutionKind::Added => "added",
        EvolutionKind::Dropped => "dropped",
        EvolutionKind::Changed => "changed",
    };
    [Cell::text(part), Cell::text(how), Cell::Code(change.text)]
}

struct PartitionDifference {
    partition: u32,
    /// A side whose live files know this partition's id.
    side: ComparedSide,
    totals: ComparisonTotals,
}

fn write_partitions(difference: &Arc<SnapshotDifference>, report: &mut TopicReport) {
    let mut by_partition = BTreeMap::new();
    for file in differing_files(difference) {
        let partition = file.side.live_files(difference).partition(file.id);
        let row = by_partition
            .entry(partition)
            .or_insert(PartitionDifference {
                partition,
                side: file.side,
                totals: ComparisonTotals::default(),
            });
        row.totals.add(difference, file);
    }
    let mut rows = Vec::from_iter(by_partition.into_values());
    rows.sort_by_key(|row| {
        let partitions = &row.side.live_files(difference).partitions;
        (
            Reverse(row.totals.all_bytes()),
            partitions.get(row.partition),
        )
    });

    let sheet = Sheet::new(difference.clone(), rows)
        .text("Partition", |difference, row| {
            partition_cell(row.side.live_files(difference), row.partition)
        })
        .number("+ Files", |_, row| Cell::Count(row.totals.added.data.files))
        .number("− Files", |_, row| {
            Cell::Count(row.totals.removed.data.files)
        })
        .number("+ Data", |_, row| Cell::Bytes(row.totals.added.data.bytes))
        .number("− Data", |_, row| {
            Cell::Bytes(row.totals.removed.data.bytes)
        })
        .number("+ Rows", |_, row| row.totals.rows_cell(&row.totals.added))
        .number("− Rows", |_, row| {
            row.totals.rows_cell(&row.totals.removed)
        })
        .number("+ Delete files", |_, row| {
            Cell::Count(row.totals.added.deletes.files)
        })
        .number("− Delete files", |_, row| {
            Cell::Count(row.totals.removed.deletes.files)
        });
    report
        .section(
            "Changes by partition",
            "largest change first; row counts are before deletes",
        )
        .grid(RowNoun::Partition, sheet.boxed());
}

fn write_files(difference: &Arc<SnapshotDifference>, report: &mut TopicReport) {
    let sheet = Sheet::new(difference.clone(), differing_files(difference).collect())
        .text("Change", |_, file| match file.side {
            ComparedSide::First => badge_cell(BadgeKind::Warning, "removed"),
            ComparedSide::Second => badge_cell(BadgeKind::Good, "added"),
        })
        .text("File", |difference, file| {
            Cell::file(file.read(difference, Manifest::file_path))
        })
        .sorted_by(|difference, file| {
            CellSortKey::Text(file.read(difference, Manifest::file_path).into())
        })
        .text("Content", |difference, file| {
            Cell::text(file.read(difference, content_name))
        })
        .text("Partition", |difference, file| {
            file_partition_cell(file.side.live_files(difference), file.id)
        })
        .number("Size", |difference, file| {
            Cell::Bytes(file.read(difference, Manifest::content_size))
        })
        .number("Records", |difference, file| {
            Cell::or_missing(file.read(difference, Manifest::record_count), Cell::Count)
        });
    report
        .section("Files added and removed", "")
        .grid(RowNoun::File, sheet.boxed());
}

/// A commit that leads to only one of the two snapshots.
struct DifferingCommit {
    snapshot: Snapshot,
    only_in: &'static str,
}

fn write_commits(analysis: &Analysis, lineage: &SnapshotRelation, report: &mut TopicReport) {
    let mut rows = Vec::new();
    for (line, only_in) in [(&lineage.ahead, "To"), (&lineage.behind, "From")] {
        for snapshot in line {
            let snapshot = Snapshot::clone(snapshot);
            rows.push(DifferingCommit { snapshot, only_in });
        }
    }
    let sheet = Sheet::new(analysis.table.clone(), rows)
        .text("Snapshot", |table, row| {
            table.snapshot_cell(Some(row.snapshot.snapshot_id))
        })
        .text("Only in", |_, row| Cell::text(row.only_in))
        .text("Committed (UTC)", |_, row| {
            Cell::Time(row.snapshot.timestamp_ms)
        })
        .text("Operation", |_, row| {
            Cell::Operation(operation(&row.snapshot))
        })
        .text("Writer", |_, row| {
            Cell::or_missing(engine_name(&row.snapshot), Cell::Text)
        });
    let caption = if lineage.gap.is_some() {
        "only commits whose snapshots have not expired"
    } else {
        "newest first"
    };
    report
        .section("Commits in between", caption)
        .grid(RowNoun::Commit, sheet.boxed());
}

/// Offers to roll `main` back to `target`, if that is an ancestor of the current snapshot.
fn write_rollback(analysis: &Analysis, target: SnapshotId, report: &mut TopicReport) {
    let current = analysis.table.metadata.current_snapshot_id;
    let lineage = relate_snapshots(analysis.table, Some(target), current);
    if lineage.common != Some(target) || lineage.ahead.is_empty() {
        return;
    }
    let caption = format!(
        "to snapshot {}, which removes {} from main",
        short_id(target),
        counted(lineage.ahead.len() as u64, "commit")
    );
    report
        .section("Roll back", caption)
        .add(Block::Statements(roll_back(analysis, target)));
}
