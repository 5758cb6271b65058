//! Writes the Deletes view: what delete files cost, and which of them are of no more use.

use std::cmp::Reverse;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_sum, share};
use icesonde_core::units::{bytes, count, counted, ratio};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::deletes::{DanglingDeletes, DeleteLoad};
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_maintenance::delete_costs::{DeleteCost, DeleteCosts, PartitionDeleteCost};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, RowNoun};
use icesonde_table::live_files::{EntryId, EntryRef};

use super::caption::scope_caption;
use super::write_mode;
use crate::blocks::{bar, control, fixed_choice, stat};
use crate::cells::{file_partition_cell, partition_cell};
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::files::{content_name, content_size};
use crate::findings::deletes::{HEAVY_PARTITIONS, PARTITIONS_OPTION};
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::statements::cleanup;
use crate::statements::compaction::Compaction;
use crate::statements::forecast::forecast_stat;
use crate::statements::rewrite::clear_deletes;

/// The number of delete files at which each bar of the chart starts.
const BAR_STARTS: [u64; 7] = [0, 1, 2, 3, 5, 10, 50];

/// A partition, with what deletes cost in it.
struct PartitionDeletes {
    partition: u32,
    cost: PartitionDeleteCost,
}

/// A data file, with the delete files that apply to it.
struct DataFileDeletes {
    file: LiveDataFile,
    cost: DeleteCost,
}

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section("Delete file overhead", scope_caption(analysis));
    analysis.require_fully_read()?;
    let delete_costs = analysis.delete_costs()?;
    if delete_costs.delete_files().is_empty() {
        report.text("This snapshot has no delete files, so reads have no delete overhead.");
    } else {
        write_costs(analysis, &delete_costs, report)?;
    }
    write_mode::write(analysis, report);
    Ok(())
}

fn write_costs(
    analysis: &Analysis,
    delete_costs: &DeleteCosts,
    report: &mut TopicReport,
) -> Result<()> {
    let mut partitions = Vec::new();
    for (partition, files) in analysis.partitions() {
        let cost = delete_costs.partition_cost(files)?;
        partitions.push(PartitionDeletes { partition, cost });
    }
    let mut files = Vec::new();
    for file in analysis.data_files() {
        let cost = delete_costs.cost_of_file(file)?;
        files.push(DataFileDeletes { file: *file, cost });
    }

    // A delete file dangles only if it applies to no data file at all, selected or not.
    let every_data_file = analysis.all_partitions().flat_map(|(_, files)| files);
    let mut dangling = delete_costs.find_dangling(every_data_file)?;
    let is_selected = |file: &EntryId| analysis.is_selected(analysis.live.partition(*file));
    dangling.retain(is_selected);

    let size = |file: &EntryId| content_size(&analysis.live, *file);
    let delete_files: Amount = delete_costs
        .delete_files()
        .iter()
        .filter(|file| is_selected(file))
        .map(size)
        .collect();
    let sum = |part: fn(&PartitionDeleteCost) -> Amount| -> Amount {
        partitions.iter().map(|row| part(&row.cost)).sum()
    };
    let data = sum(|cost| cost.data);
    let applied = sum(|cost| cost.applied);
    let with_deletes = sum(|cost| cost.with_deletes);
    let mean_per_file = share(applied.files, data.files);
    let most_per_file = files.iter().map(|row| row.cost.files()).max().unwrap_or(0);
    report.stats(vec![
        stat(
            "Delete files",
            count(delete_files.files),
            bytes(delete_files.bytes),
        ),
        stat(
            "Data files with deletes",
            count(with_deletes.files),
            format!("of {}", count(data.files)),
        ),
        stat(
            "Delete files per data file",
            format!("{mean_per_file:.1}"),
            format!("on average; max {}", count(most_per_file)),
        ),
        stat(
            "Read amplification",
            ratio(1.0 + share(applied.bytes, data.bytes)),
            format!(
                "estimated, in bytes; {} in files opened",
                ratio(1.0 + mean_per_file)
            ),
        ),
        stat(
            "Dangling delete files",
            count(dangling.len() as u64),
            bytes(saturating_sum(dangling.iter().map(size))),
        ),
    ]);
    report.add(Block::Bars(histogram(&files, most_per_file)));
    report.aside(
        "The full size of a delete file is counted once for each data file that it applies to, \
         matched by partition, path and sequence number. Engines that cache delete files, or skip \
         them using bounds, read less.",
    );

    if with_deletes.files > 0 {
        write_clearing(analysis, report)?;
    }
    write_partitions(analysis, partitions, report);
    write_data_files(analysis, files, report);
    if !dangling.is_empty() {
        write_dangling(analysis, dangling, report);
        let in_whole_table = DanglingDeletes::find(analysis)?;
        report
            .section("Remove dangling delete files", "in the whole table")
            .statements(cleanup::remove_dangling(analysis, &in_whole_table));
    }
    Ok(())
}

/// Writes the rewrite that applies the deletes: of every partition, or of those that Health names.
fn write_clearing(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    let context = CheckContext::new(analysis);
    let load = DeleteLoad::measure(&context)?;
    let partitions = match analysis.options().text(PARTITIONS_OPTION) {
        Some(HEAVY_PARTITIONS) => load.heavy_partitions,
        _ => load.partitions,
    };
    let choices = fixed_choice(&[
        ("all", "All partitions with deletes"),
        (HEAVY_PARTITIONS, "Partitions flagged in Findings"),
    ]);
    let choice = control(PARTITIONS_OPTION, "Partitions", "all", choices);
    report
        .section(
            "Compact files with deletes",
            "rewrites the data files with their deletes applied",
        )
        .add(Block::Controls(vec![choice]));
    if partitions.is_empty() {
        report.text("No partition has enough deletes to be flagged in Findings.");
        return Ok(());
    }

    let compaction = Compaction::for_deletes(analysis, &partitions)?;
    let rewritten = compaction.plan.rewritten();
    let in_partitions = format!("for {}", counted(partitions.len() as u64, "partition"));
    report
        .stats(vec![
            stat("Files rewritten", count(rewritten.files), in_partitions),
            stat("Bytes rewritten", bytes(rewritten.bytes), ""),
            stat("Data files now", count(compaction.before.files), ""),
            forecast_stat("Data files after", compaction.files_after()),
        ])
        .statements(clear_deletes(&compaction.request, analysis));
    Ok(())
}

/// Counts the data files by how many delete files apply, up to the bar that holds
/// `max_per_data_file`.
fn histogram(files: &[DataFileDeletes], most_per_file: u64) -> Vec<Bar> {
    let mut bars = Vec::new();
    for (index, start) in BAR_STARTS.into_iter().enumerate() {
        if start > most_per_file {
            break;
        }
        let end = BAR_STARTS.get(index + 1).copied();
        let label = match end {
            None => format!("{start} or more delete files"),
            Some(end) if end == start + 1 => counted(start, "delete file"),
            Some(end) => format!("{start} to {} delete files", end - 1),
        };
        let range = start..end.unwrap_or(u64::MAX);
        let within = files
            .iter()
            .filter(|row| range.contains(&row.cost.files()))
            .count() as u64;
        bars.push(bar(label, within, counted(within, "data file")));
    }
    bars
}

fn write_partitions(
    analysis: &Analysis,
    mut rows: Vec<PartitionDeletes>,
    report: &mut TopicReport,
) {
    rows.retain(|row| row.cost.with_deletes.files > 0);
    rows.sort_by(|left, right| {
        right
            .cost
            .amplification()
            .total_cmp(&left.cost.amplification())
    });
    let sheet = Sheet::new(analysis.live.clone(), rows)
        .text("Partition", |live, row| partition_cell(live, row.partition))
        .number("Bytes read", |_, row| Cell::Ratio(row.cost.amplification()))
        .number("Files opened", |_, row| {
            Cell::Ratio(1.0 + share(row.cost.applied.files, row.cost.data.files))
        })
        .number("Data files", |_, row| Cell::Count(row.cost.data.files))
        .number("Delete files", |_, row| {
            Cell::Count(row.cost.distinct.files())
        })
        .number("Max per data file", |_, row| {
            Cell::Count(row.cost.max_per_data_file)
        })
        .number("Delete records per row", |_, row| {
            Cell::share(row.cost.delete_rows(), row.cost.rows)
        });
    report
        .section(
            "Read amplification by partition",
            "estimated, relative to reading the data files alone",
        )
        .grid(RowNoun::Partition, sheet.boxed());
}

fn write_data_files(analysis: &Analysis, mut rows: Vec<DataFileDeletes>, report: &mut TopicReport) {
    rows.retain(|row| row.cost.files() > 0);
    rows.sort_by_key(|row| Reverse(row.cost.files()));
    let sheet = Sheet::new(analysis.live.clone(), rows)
        .text("File", |live, row| Cell::file(live.path(row.file.entry_id)))
        .sorted_by(|live, row| CellSortKey::Text(live.path(row.file.entry_id).into()))
        .text("Partition", |live, row| {
            file_partition_cell(live, row.file.entry_id)
        })
        .number("Size", |_, row| Cell::Bytes(row.file.size))
        .number("Position delete files", |_, row| {
            Cell::Count(row.cost.position_files)
        })
        .number("Equality delete files", |_, row| {
            Cell::Count(row.cost.equality_files)
        })
        .number("Delete file size", |_, row| Cell::Bytes(row.cost.bytes));
    report
        .section("Data files with deletes", "most delete files first")
        .grid(RowNoun::File, sheet.boxed());
}

fn write_dangling(analysis: &Analysis, dangling: Vec<EntryId>, report: &mut TopicReport) {
    let sheet = Sheet::new(analysis.live.clone(), dangling)
        .text("File", |live, file| Cell::file(live.path(*file)))
        .text("Content", |live, file| {
            let EntryRef { manifest, entry } = live.entry(*file);
            Cell::text(content_name(manifest, entry))
        })
        .text("Partition", |live, file| file_partition_cell(live, *file))
        .number("Sequence number", |live, file| {
            Cell::or_missing(live.sequence_number(*file).ok(), Cell::Number)
        })
        .number("Size", |live, file| Cell::Bytes(content_size(live, *file)));
    report
        .section(
            "Dangling delete files",
            "delete files that apply to no live data file",
        )
        .grid(RowNoun::File, sheet.boxed());
}
