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
use crate::blocks::bar;
use crate::cells::partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::files::content_name;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

/// Where each bar of the chart starts.
const STEPS: [u64; 7] = [0, 1, 2, 3, 5, 10, 50];

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section("Deletes", super::caption::scope_caption(analysis));
    analysis.need_whole()?;
    let delete_costs = analysis.burdens()?;
    if delete_costs.files().is_empty() {
        report.text("This snapshot has no delete files, so reads pay nothing for them.");
    } else {
        load(analysis, &delete_costs, report)?;
    }
    write_mode::write(analysis, report);
    Ok(())
}

fn load(
    analysis: &Analysis,
    delete_costs: &Arc<DeleteCosts>,
    report: &mut TopicReport,
) -> Result<()> {
    let mut loads = analysis
        .partitions()
        .map(|(id, files)| Ok((id, delete_costs.load(files)?)))
        .collect::<Result<Vec<_>>>()?;
    let mut files = analysis
        .files()
        .map(|file| {
            Ok((
                *file,
                delete_costs.of(delete_costs.applying(file.place)?.runs()),
            ))
        })
        .collect::<Result<Vec<_>>>()?;
    let mut dangling =
        delete_costs.dangling(analysis.all_partitions().flat_map(|(_, files)| files))?;
    let is_selected = |place: &EntryId| analysis.is_selected(analysis.live.partition(*place));
    dangling.retain(is_selected);
    let size = |place: &EntryId| {
        analysis
            .live
            .entry(*place)
            .0
            .content_size(place.entry as usize)
    };
    let all: Amount = delete_costs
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
        .map(|(_, cost)| cost.files())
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
                .filter(|(_, cost)| (from..end).contains(&cost.files()))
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
    let sheet = Sheet::new(analysis.live.clone(), loads)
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

    files.retain(|(_, cost)| cost.files() > 0);
    files.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.files()));
    let sheet = Sheet::new(analysis.live.clone(), files)
        .text("File", |live, (file, _)| Cell::file(live.path(file.place)))
        .sorted_by(|live, (file, _)| CellSortKey::Text(live.path(file.place).into()))
        .text("Partition", |live, (file, _)| {
            partition_cell(live, live.partition(file.place))
        })
        .number("Size", |_, (file, _)| Cell::Bytes(file.size))
        .number("Position delete files", |_, (_, cost)| {
            Cell::Count(cost.position_files)
        })
        .number("Equality delete files", |_, (_, cost)| {
            Cell::Count(cost.equality_files)
        })
        .number("Their size", |_, (_, cost)| Cell::Bytes(cost.bytes));
    report
        .section("Data files with deletes", "most first")
        .grid(Noun::File, sheet.boxed());

    if !dangling.is_empty() {
        let sheet = Sheet::new(analysis.live.clone(), dangling)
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
