//! Two snapshots side by side: the commits between them, their schemas, and the files that differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use icesonde_core::amount::{Amount, add_to};
use icesonde_core::relation::ChangesSince;
use icesonde_core::units::{bytes, count, counted, short_id};
use icesonde_core::{Result, SnapshotId};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell};
use icesonde_protocol::diagnosis::{Block, Collection, CollectionOffer, Noun};
use icesonde_protocol::report::ChangeKind;
use icesonde_spec::manifest::{FileContent, Manifest};
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::difference::SnapshotDifference;
use icesonde_table::history::{operation, writer};
use icesonde_table::lineage::{SnapshotRelation, kinship, start};
use icesonde_table::live_files::EntryId;

use crate::blocks::small_table;
use crate::cells::{TableCells, partition_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::evolution::{schema_changes, spec_changes};
use crate::files::content_name;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::statements::upkeep::roll_back;

/// The option `from`, by default the parent, and the pinned snapshot.
pub(crate) fn compared_snapshots(analysis: &Analysis) -> Result<[Option<SnapshotId>; 2]> {
    let to = analysis.request.scope.snapshot;
    Ok([
        start(
            analysis.table,
            &ChangesSince::typed(analysis.options().text("from")),
            to,
        )?,
        to,
    ])
}

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let ids @ [from, to] = compared_snapshots(analysis)?;
    let lineage = kinship(analysis.table, from, to);
    let name = |id: Option<SnapshotId>| id.map_or("the empty table".to_owned(), short_id);
    report.section("Difference", format!("from {} to {}", name(from), name(to)));
    let difference = analysis
        .surveys
        .difference
        .as_ref()
        .filter(|known| known.ids == ids);
    match difference {
        Some(difference) => totals(difference, report),
        None => {
            let cost = "The files that differ take both manifest lists, and the manifests that they do not share.";
            report.offer(Some(CollectionOffer {
                work: Collection::Difference,
                action: "Compare".to_owned(),
                cost: cost.to_owned(),
                is_cheap: true,
            }));
        }
    }
    relation(&lineage, ids, report);
    if let Some(difference) = difference {
        layout(analysis, difference, report);
        partitions(difference, report);
        files(difference, report);
    }
    commits(analysis, &lineage, report);
    let undone = kinship(
        analysis.table,
        from,
        analysis.table.metadata.current_snapshot_id,
    );
    if let Some(target) = from.filter(|_| undone.common == from && !undone.ahead.is_empty()) {
        let caption = format!(
            "to {}, which takes {} off main",
            short_id(target),
            counted(undone.ahead.len() as u64, "commit")
        );
        report
            .section("Roll back", caption)
            .add(Block::Statements(roll_back(analysis, target)));
    }
    Ok(())
}

fn relation(
    lineage: &SnapshotRelation,
    [from, to]: [Option<SnapshotId>; 2],
    report: &mut TopicReport,
) {
    let [ahead, behind] =
        [&lineage.ahead, &lineage.behind].map(|line| counted(line.len() as u64, "commit"));
    match (&lineage.gap, lineage.common) {
        (Some(gap), _) => report.warn(format!(
            "The list of commits is not whole, as {gap}. Files and rows are whole, as they come from the two snapshots themselves."
        )),
        _ if from == to => report.text("Both are the same snapshot."),
        _ if lineage.behind.is_empty() => report.text(format!("The second comes {ahead} after the first.")),
        _ if lineage.ahead.is_empty() => report.text(format!("The second is the earlier one, so this undoes {behind}.")),
        (_, Some(common)) => report.text(format!("Their lines part at {}. Since then the first has {behind}, and the second {ahead}.", short_id(common))),
        (_, None) => report.text("They have no ancestor in common."),
    };
}

/// Each pair is what was removed, and what was added.
#[derive(Default, Clone, Copy)]
struct ComparisonTotals {
    data: [Amount; 2],
    deletes: [Amount; 2],
    /// Without the files that record none.
    rows: [u64; 2],
    lacks_counts: bool,
}

impl ComparisonTotals {
    fn add(&mut self, side: usize, (manifest, entry): (&Manifest, usize)) {
        if manifest.content[entry] != FileContent::Data {
            return self.deletes[side].add(manifest.content_size(entry));
        }
        self.data[side].add(manifest.content_size(entry));
        add_to(
            &mut self.rows[side],
            manifest.record_count(entry).unwrap_or(0),
        );
        self.lacks_counts |= manifest.record_count(entry).is_none();
    }

    fn rows(&self, side: usize) -> Cell {
        if self.lacks_counts {
            Cell::Missing
        } else {
            Cell::Count(self.rows[side])
        }
    }
}

fn each(difference: &SnapshotDifference) -> impl Iterator<Item = (usize, EntryId)> {
    [1, 0].into_iter().flat_map(|side| {
        difference.sides[side]
            .1
            .iter()
            .map(move |place| (side, *place))
    })
}

fn totals(difference: &SnapshotDifference, report: &mut TopicReport) {
    let mut all = ComparisonTotals::default();
    each(difference).for_each(|(side, place)| all.add(side, difference.sides[side].0.entry(place)));
    let both = |[removed, added]: [u64; 2], text: fn(u64) -> String| {
        format!("+{}  −{}", text(added), text(removed))
    };
    let later = &difference.lists.both[1];
    let shared = later
        .iter()
        .filter(|file| difference.lists.is_shared(file))
        .count() as u64;
    let rows = if all.lacks_counts {
        "–".to_owned()
    } else {
        both(all.rows, count)
    };
    report.stats([
        (
            "Data files",
            both(all.data.map(|one| one.files), count),
            "added, and removed".to_owned(),
        ),
        (
            "Data",
            both(all.data.map(|one| one.bytes), bytes),
            "in those files".to_owned(),
        ),
        ("Rows, before deletes", rows, "in those files".to_owned()),
        (
            "Delete files",
            both(all.deletes.map(|one| one.files), count),
            both(all.deletes.map(|one| one.bytes), bytes),
        ),
        (
            "Shared manifests",
            format!("{} of {}", count(shared), count(later.len() as u64)),
            "the same in both, so skipped".to_owned(),
        ),
    ]);
}

/// A snapshot does not record its spec, so the newest among its manifests stands for it.
fn layout(analysis: &Analysis, difference: &SnapshotDifference, report: &mut TopicReport) {
    let metadata = &analysis.table.metadata;
    let [old, new] = difference
        .ids
        .map(|id| metadata.schema(metadata.snapshot(id?)?.schema_id?));
    let spec = |side: usize| {
        metadata.partition_spec(
            difference.lists.both[side]
                .iter()
                .filter_map(|file| file.partition_spec_id)
                .max()?,
        )
    };
    let changes = [
        (
            "Schema",
            old.zip(new).map(|(old, new)| schema_changes(old, new)),
        ),
        (
            "Partitioning",
            spec(0)
                .zip(spec(1))
                .map(|(old, new)| spec_changes(&analysis.table.columns, old, new)),
        ),
    ];
    let rows = changes.into_iter().flat_map(|(part, changes)| {
        let kind = |kind| match kind {
            ChangeKind::Added => "added",
            ChangeKind::Dropped => "dropped",
            ChangeKind::Changed => "changed",
        };
        changes.into_iter().flatten().map(move |change| {
            [
                Cell::text(part),
                Cell::text(kind(change.kind)),
                Cell::Code(change.text),
            ]
        })
    });
    let table = small_table(["In", "How", "What"], rows);
    if !table.rows.is_empty() {
        report.add(Block::Table(table));
    }
    if difference.ids[0].is_some() && old.and(new).is_none() {
        report.aside("One of the two does not record its schema, so schemas are not compared.");
    }
}

fn partitions(difference: &Arc<SnapshotDifference>, report: &mut TopicReport) {
    // Each has a side whose numbering knows it.
    let mut all = BTreeMap::<u32, (usize, ComparisonTotals)>::new();
    for (side, place) in each(difference) {
        let live = &difference.sides[side].0;
        all.entry(live.partition(place))
            .or_insert((side, ComparisonTotals::default()))
            .1
            .add(side, live.entry(place));
    }
    let mut rows = Vec::from_iter(all.into_iter().map(|(id, (side, tally))| (id, side, tally)));
    rows.sort_by_key(|(id, side, tally)| {
        let bytes = tally
            .data
            .into_iter()
            .chain(tally.deletes)
            .sum::<Amount>()
            .bytes;
        (
            std::cmp::Reverse(bytes),
            difference.sides[*side].0.partitions.get(*id),
        )
    });
    let sheet = Sheet::new(difference.clone(), rows)
        .text("Partition", |all, (id, side, _)| {
            partition_cell(&all.sides[*side].0, *id)
        })
        .number("+ Files", |_, (.., tally)| Cell::Count(tally.data[1].files))
        .number("− Files", |_, (.., tally)| {
            Cell::Count(tally.data[0].files)
        })
        .number("+ Data", |_, (.., tally)| Cell::Bytes(tally.data[1].bytes))
        .number("− Data", |_, (.., tally)| {
            Cell::Bytes(tally.data[0].bytes)
        })
        .number("+ Rows", |_, (.., tally)| tally.rows(1))
        .number("− Rows", |_, (.., tally)| tally.rows(0))
        .number("+ Delete files", |_, (.., tally)| {
            Cell::Count(tally.deletes[1].files)
        })
        .number("− Delete files", |_, (.., tally)| {
            Cell::Count(tally.deletes[0].files)
        });
    report
        .section(
            "By partition",
            "the most bytes first; rows are before deletes",
        )
        .grid(Noun::Partition, sheet.boxed());
}

fn files(difference: &Arc<SnapshotDifference>, report: &mut TopicReport) {
    fn read<'a, T>(
        all: &'a SnapshotDifference,
        (side, place): &(usize, EntryId),
        column: fn(&'a Manifest, usize) -> T,
    ) -> T {
        let (manifest, entry) = all.sides[*side].0.entry(*place);
        column(manifest, entry)
    }
    const CHANGES: [(BadgeKind, &str); 2] =
        [(BadgeKind::Warning, "removed"), (BadgeKind::Good, "added")];
    let sheet = Sheet::new(difference.clone(), each(difference).collect())
        .text("Change", |_, (side, _)| {
            Cell::Badges(vec![Badge::new(CHANGES[*side].0, CHANGES[*side].1)])
        })
        .text("File", |all, row| {
            Cell::file(read(all, row, Manifest::file_path))
        })
        .sorted_by(|all, row| CellSortKey::Text(read(all, row, Manifest::file_path).into()))
        .text("Content", |all, row| {
            Cell::text(read(all, row, content_name))
        })
        .text("Partition", |all, (side, place)| {
            partition_cell(&all.sides[*side].0, all.sides[*side].0.partition(*place))
        })
        .number("Size", |all, row| {
            Cell::Bytes(read(all, row, Manifest::content_size))
        })
        .number("Records", |all, row| {
            Cell::or_missing(read(all, row, Manifest::record_count), Cell::Count)
        });
    report
        .section("Files added and removed", "")
        .grid(Noun::File, sheet.boxed());
}

fn commits(analysis: &Analysis, lineage: &SnapshotRelation, report: &mut TopicReport) {
    let side = |line: &[&Snapshot], name: &'static str| {
        Vec::from_iter(line.iter().map(|one| ((*one).clone(), name)))
    };
    let sheet = Sheet::new(
        analysis.table.clone(),
        [
            side(&lineage.ahead, "the second"),
            side(&lineage.behind, "the first"),
        ]
        .concat(),
    )
    .text("Snapshot", |table, (one, _)| {
        table.snapshot_cell(Some(one.snapshot_id))
    })
    .text("Only in", |_, (_, side)| Cell::text(*side))
    .text("Committed (UTC)", |_, (one, _)| {
        Cell::Time(one.timestamp_ms)
    })
    .text("Operation", |_, (one, _)| Cell::Operation(operation(one)))
    .text("Writer", |_, (one, _)| {
        Cell::or_missing(writer(one), Cell::Text)
    });
    let caption = if lineage.gap.is_some() {
        "only those that are still kept"
    } else {
        "newest first"
    };
    report
        .section("Commits between", caption)
        .grid(Noun::Commit, sheet.boxed());
}
