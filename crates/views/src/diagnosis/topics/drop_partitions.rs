//! What dropping the partitions before a date would remove, and when their storage is freed.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, total};
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_maintenance::drop_partitions;
use icesonde_maintenance::drop_partitions::OldPartitions;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, ControlInput, Noun};
use icesonde_spec::retention::{RetentionPolicy, SnapshotRetention};

use crate::blocks::control;
use crate::cells::{TableCells, partition_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::notes::{notes_on_dropping, retention_reasons};
use crate::statements::upkeep;

pub(super) fn write(
    analysis: &Analysis,
    policy: &RetentionPolicy,
    report: &mut TopicReport,
) -> Result<()> {
    report.section("Dropping old partitions", "and then expiring as set above");
    if !analysis.is_current() {
        report.text("Go to the current snapshot to simulate this.");
        return Ok(());
    }
    analysis.need_whole()?;
    let columns = drop_partitions::dated_columns(analysis);
    let chosen = analysis
        .options()
        .text("date-column")
        .and_then(|id| id.parse().ok())
        .filter(|id| columns.contains(id));
    let Some(column) = chosen.or(columns.first().copied()) else {
        report.text("The table has no data that is partitioned by a date or a time.");
        return Ok(());
    };
    let choices = columns
        .iter()
        .map(|id| (id.to_string(), analysis.table.columns.names(&[*id])))
        .collect();
    report.add(Block::Controls(vec![
        control(
            "date-column",
            "Partitions of",
            columns[0].to_string(),
            ControlInput::Choice(choices),
        ),
        control("before", "Wholly before (UTC)", "", ControlInput::Date),
    ]));

    let Some(before) = analysis.options().instant("before")? else {
        let ends = drop_partitions::first_and_last_start(analysis, column);
        report.text(format!(
            "Choose a date.{}",
            ends.map(|(first, last)| format!(" The partitions start from {first} to {last}."))
                .unwrap_or_default()
        ));
        return Ok(());
    };
    let old_partitions = OldPartitions::find(analysis, column, before);
    for block in notes_on_dropping(&old_partitions) {
        report.add(block);
    }
    if old_partitions.files.is_empty() {
        report.text("No partition lies wholly before that date.");
        return Ok(());
    }
    outcome(
        analysis,
        policy,
        old_partitions.partitions.len() as u64,
        old_partitions.files.clone(),
        report,
    );
    report
        .section("Drop them", "")
        .statements(upkeep::delete_before(analysis, &old_partitions));
    Ok(())
}

fn outcome(
    analysis: &Analysis,
    policy: &RetentionPolicy,
    partitions: u64,
    files: Vec<LiveDataFile>,
    report: &mut TopicReport,
) {
    let fates = policy.apply(&analysis.table.metadata, 1).fates;
    let reachable = analysis.surveys.whole_history();
    // The newest snapshot that holds each file: of those that another ref keeps, and else of all that stay.
    let holders = reachable.map(|reachable| {
        let (by_ref, by_any) = (
            reachable.holders(fates.iter().map(|fate| fate.by_ref.is_some())),
            reachable.holders(fates.iter().map(SnapshotRetention::is_retained)),
        );
        let holder = |file: &LiveDataFile| {
            reachable
                .objects
                .get_index_of(analysis.live.path(file.place))
                .and_then(|object| by_ref[object].or(by_any[object]))
        };
        Vec::from_iter(files.iter().map(holder))
    });
    let figure = |is_such: fn(Option<&SnapshotRetention>) -> bool| match &holders {
        Some(holders) => {
            let such = files
                .iter()
                .zip(holders)
                .filter(|(_, holder)| is_such(holder.map(|place| &fates[place as usize])));
            let amount: Amount = such.map(|(file, _)| file.size).collect();
            (bytes(amount.bytes), counted(amount.files, "file"))
        }
        None => ("–".to_owned(), "needs all history".to_owned()),
    };
    let (now, later, held) = (
        figure(|fate| fate.is_none()),
        figure(|fate| fate.is_some_and(|one| one.by_ref.is_none())),
        figure(|fate| fate.is_some_and(|one| one.by_ref.is_some())),
    );
    report.stats([
        (
            "Partitions",
            count(partitions),
            format!(
                "{} before deletes",
                counted(total(files.iter().map(|file| file.rows)), "row")
            ),
        ),
        (
            "Data dropped",
            bytes(total(files.iter().map(|file| file.size))),
            counted(files.len() as u64, "file"),
        ),
        ("Freed at once", now.0, now.1),
        ("Freed as main's history expires", later.0, later.1),
        ("Held by a tag or a branch", held.0, held.1),
    ]);
    let Some(holders) = holders else { return };
    let sheet = Sheet::new(
        (analysis.table.clone(), analysis.live.clone(), fates),
        files.into_iter().zip(holders).collect(),
    )
    .text("File", |(_, live, _), (file, _)| {
        Cell::file(live.path(file.place))
    })
    .text("Partition", |(_, live, _), (file, _)| {
        partition_cell(live, live.partition(file.place))
    })
    .number("Size", |_, (file, _)| Cell::Bytes(file.size))
    .text("Still in", |(table, ..), (_, holder)| {
        table.snapshot_cell(
            holder.map(|place| table.metadata.snapshots()[place as usize].snapshot_id),
        )
    })
    .text("Kept by", |(table, _, fates), (_, holder)| {
        Cell::Text(holder.map_or("nothing: it is freed".to_owned(), |place| {
            retention_reasons(&fates[place as usize], |name| table.is_tag(name))
        }))
    });
    report.grid(Noun::File, sheet.boxed());
}
