//! What delete files cost, and which of them are of no more use.

use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_core::units::{bytes, count, counted, ratio};
use icesonde_maintenance::delete_costs::{DeleteCosts, PartitionDeleteCost};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Block, Noun};
use icesonde_table::live_files::EntryId;

use super::write_mode;
use crate::cells::partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::{TopicReport, bar};
use crate::files::content_name;
use crate::sheet::{CellSortKey, Sheet};

/// Where each bar of the chart starts.
const STEPS: [u64; 7] = [0, 1, 2, 3, 5, 10, 50];

pub(super) fn write(case: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section("Deletes", super::caption::extent(case));
    case.need_whole()?;
    let burdens = case.burdens()?;
    if burdens.files().is_empty() {
        report.text("This snapshot has no delete files, so reads pay nothing for them.");
    } else {
        load(case, &burdens, report)?;
    }
    write_mode::write(case, report);
    Ok(())
}

fn load(case: &Analysis, burdens: &Arc<DeleteCosts>, report: &mut TopicReport) -> Result<()> {
    let mut loads = case
        .partitions()
        .map(|(id, files)| Ok((id, burdens.load(files)?)))
        .collect::<Result<Vec<_>>>()?;
    let mut files = case
        .files()
        .map(|file| Ok((*file, burdens.of(burdens.applying(file.place)?.runs()))))
        .collect::<Result<Vec<_>>>()?;
    let mut dangling = burdens.dangling(case.all_partitions().flat_map(|(_, files)| files))?;
    let is_selected = |place: &EntryId| case.is_selected(case.live.partition(*place));
    dangling.retain(is_selected);
    let size = |place: &EntryId| case.live.entry(*place).0.content_size(place.entry as usize);
    let all: Amount = burdens
        .files()
        .iter()
        .filter(|place| is_selected(place))
        .map(size)
        .collect();
    let sum = |part: fn(&PartitionDeleteCost) -> Amount| {
        loads.iter().map(|(_, load)| part(load)).sum::<Amount>()
    };
    let (data, applied) = (sum(|load| load.data), sum(|load| load.applied));
    let most = files
        .iter()
        .map(|(_, burden)| burden.files())
        .max()
        .unwrap_or(0);
    report.stats([
        ("Delete files", count(all.files), bytes(all.bytes)),
        (
            "Data files with deletes",
            count(sum(|load| load.burdened).files),
            format!("of {}", count(data.files)),
        ),
        (
            "Per data file",
            format!("{:.1}", share(applied.files, data.files)),
            format!("at most {}", count(most)),
        ),
        (
            "Read amplification",
            ratio(1.0 + share(applied.bytes, data.bytes)),
            format!(
                "in bytes; {} in files opened",
                ratio(1.0 + share(applied.files, data.files))
            ),
        ),
        (
            "Dangling",
            count(dangling.len() as u64),
            bytes(total(dangling.iter().map(size))),
        ),
    ]);
    let bars = STEPS
        .iter()
        .zip(STEPS[1..].iter().chain([&u64::MAX]))
        .filter(|(from, _)| **from <= most)
        .map(|(&from, &end)| {
            let within = files
                .iter()
                .filter(|(_, burden)| (from..end).contains(&burden.files()))
                .count() as u64;
            let label = match end {
                u64::MAX => format!("{from} or more delete files"),
                _ if end == from + 1 => counted(from, "delete file"),
                _ => format!("{from} to {} delete files", end - 1),
            };
            bar(label, within, counted(within, "data file"))
        });
    report.add(Block::Bars(bars.collect()));
    report.aside("A delete file counts whole for each data file that it applies to, by partition, path and sequence number. Engines that cache delete files, or skip them by bounds, read less.");

    loads.retain(|(_, load)| load.burdened.files > 0);
    loads.sort_by(|a, b| b.1.amplification().total_cmp(&a.1.amplification()));
    let sheet = Sheet::new(case.live.clone(), loads)
        .text("Partition", |live, (id, _)| partition_cell(live, *id))
        .number("Bytes read", |_, (_, load)| {
            Cell::Ratio(load.amplification())
        })
        .number("Files opened", |_, (_, load)| {
            Cell::Ratio(1.0 + share(load.applied.files, load.data.files))
        })
        .number("Data files", |_, (_, load)| Cell::Count(load.data.files))
        .number("Delete files", |_, (_, load)| {
            Cell::Count(load.distinct.files())
        })
        .number("Most for a file", |_, (_, load)| {
            Cell::Count(load.most_per_file)
        })
        .number("Delete rows per row", |_, (_, load)| {
            Cell::share(load.delete_rows(), load.rows)
        });
    report
        .section(
            "Read amplification by partition",
            "with deletes, against without",
        )
        .grid(Noun::Partition, sheet.boxed());

    files.retain(|(_, burden)| burden.files() > 0);
    files.sort_by_key(|(_, burden)| std::cmp::Reverse(burden.files()));
    let sheet = Sheet::new(case.live.clone(), files)
        .text("File", |live, (file, _)| Cell::file(live.path(file.place)))
        .sorted_by(|live, (file, _)| CellSortKey::Text(live.path(file.place).into()))
        .text("Partition", |live, (file, _)| {
            partition_cell(live, live.partition(file.place))
        })
        .number("Size", |_, (file, _)| Cell::Bytes(file.size))
        .number("Position delete files", |_, (_, burden)| {
            Cell::Count(burden.position_files)
        })
        .number("Equality delete files", |_, (_, burden)| {
            Cell::Count(burden.equality_files)
        })
        .number("Their size", |_, (_, burden)| Cell::Bytes(burden.bytes));
    report
        .section("Data files with deletes", "most first")
        .grid(Noun::File, sheet.boxed());

    if !dangling.is_empty() {
        let sheet = Sheet::new(case.live.clone(), dangling)
            .text("File", |live, place| Cell::file(live.path(*place)))
            .text("Content", |live, place| {
                Cell::text(content_name(live.entry(*place).0, place.entry as usize))
            })
            .text("Partition", |live, place| {
                partition_cell(live, live.partition(*place))
            })
            .number("Sequence", |live, place| {
                Cell::or_missing(live.sequence_number(*place).ok(), Cell::Number)
            })
            .number("Size", |live, place| {
                Cell::Bytes(live.entry(*place).0.content_size(place.entry as usize))
            });
        report
            .section("Dangling delete files", "they apply to no live data file")
            .grid(Noun::File, sheet.boxed());
    }
    Ok(())
}
