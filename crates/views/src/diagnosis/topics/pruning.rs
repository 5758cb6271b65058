//! Writes the Pruning view: why a filter reads what it reads.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_add_to, saturating_sum, share};
use icesonde_core::units::{bytes, count, counted, percent, shorten};
use icesonde_dialect::filter::predicate_sql;
use icesonde_maintenance::collect::footers;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, RowNoun};
use icesonde_reader::PrunedFile;
use icesonde_table::live_files::EntryId;
use icesonde_table::pruning::Pruner;

use super::causes::Causes;
use super::filter_reads::CurrentFilter;
use super::pruning_explainer::{PruningExplainer, PruningRow, PruningStage};
use super::{causes_report, remedies};
use crate::blocks::bar;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::filter_notes;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;

/// The condition that prunes is cut to this many characters.
const MAX_CONDITION: usize = 1000;

/// Writes the view's sections.
pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section(
        "Why does this filter read so much?",
        "rows remaining after each pruning stage",
    );
    let Some(filter) = CurrentFilter::of(analysis)? else {
        report.text(
            "Type a SQL condition, or a whole SELECT, into the filter box at the top, and press \
             Enter.",
        );
        return Ok(());
    };
    analysis.require_fully_read()?;

    let explainer = PruningExplainer::new(
        analysis,
        Pruner::ignoring_nan(analysis.table, filter.predicate.clone()),
    );
    let rows = explainer.rows(&filter.passes_on_identities);
    let kept: Vec<_> = rows
        .iter()
        .take_while(|row| row.stage == PruningStage::Kept)
        .map(|row| row.file)
        .collect();

    write_verdict(analysis, &filter, &explainer, &kept, report)?;
    let is_dropped_by_value = |row: &&PruningRow| row.stage == PruningStage::PartitionValues;
    let dropped_by_value = rows.iter().filter(is_dropped_by_value).count() as u64;
    if dropped_by_value > 0 {
        report.text(format!(
            "Trino evaluates the whole filter on each identity partition's values, which prunes \
             {}. Iceberg's own planner, which Spark uses, does not do this.",
            counted(dropped_by_value, "data file")
        ));
    }
    let mut bars = file_stage_bars(analysis, &explainer, &rows);
    let unread_footers = footers::files_to_prune(analysis).len() as u64;
    if unread_footers == 0 && !kept.is_empty() {
        bars.extend(inside_file_bars(&explainer, &kept));
    }
    report.add(Block::Bars(bars));
    report.offer(offers::row_groups(unread_footers));
    if unread_footers == 0 {
        write_files_counted_whole(&explainer, &kept, report);
    }
    if analysis.live.totals().files_without_record_count > 0 {
        report.warn(
            "Some files have no record count, so their rows are not included in these totals.",
        );
    }

    let mut assumptions = filter_notes::assumptions(analysis.table, &filter.read);
    assumptions.extend(filter_notes::refusal_in_trino(&filter.read));
    if !assumptions.is_empty() {
        report.text(assumptions.join(" "));
    }

    let causes = Causes::find(analysis, &filter, &explainer.pruner, &kept);
    causes_report::write_unjudged(&filter, report);
    causes_report::write_causes(analysis, &filter, &explainer, &kept, &causes, report);
    if !kept.is_empty() {
        remedies::write(analysis, &filter, &causes, report)?;
    }
    causes_report::write_partitions(analysis, &causes, report);
    report
        .section(
            "Pruning by data file",
            "scanned files first; search by path",
        )
        .grid(RowNoun::File, files_grid(explainer, rows));
    Ok(())
}

/// Says how much Trino reads, and by which condition it chooses the files.
fn write_verdict(
    analysis: &Analysis,
    filter: &CurrentFilter,
    explainer: &PruningExplainer,
    kept: &[EntryId],
    report: &mut TopicReport,
) -> Result<()> {
    let rows = saturating_sum(kept.iter().filter_map(|file| explainer.record_count(*file)));
    let files = counted(kept.len() as u64, "data file");
    // Past the limit, only the manifests that the whole filter keeps have been read.
    let is_partial =
        !analysis.live.is_all_read && filter.predicate != filter.read.predicate().simplified();
    let bound = match (is_partial, filter_notes::is_upper_bound(&filter.read)) {
        (true, _) => "at least ",
        (_, true) => "at most ",
        _ => "",
    };
    report.text(format!(
        "Trino opens {bound}{files}, with {}.",
        counted(rows, "row")
    ));

    if let Some(typed) = &analysis.request.scope.filter
        && !filter.predicate.field_ids().is_empty()
    {
        let condition = predicate_sql(&filter.predicate, analysis.table.schema(typed.schema_id)?);
        if condition != typed.typed.sql {
            report.add(Block::Code {
                title: "Trino prunes with this predicate. Other engines may push down less."
                    .to_owned(),
                text: shorten(&condition, MAX_CONDITION),
            });
        }
    }
    Ok(())
}

/// Says why some kept files have no figures for their row groups and pages, if any have none.
fn write_files_counted_whole(
    explainer: &PruningExplainer,
    kept: &[EntryId],
    report: &mut TopicReport,
) {
    let without_footer = kept
        .iter()
        .filter(|file| explainer.pruned_file(**file).is_none())
        .count() as u64;
    if without_footer == 0 {
        return;
    }
    let files = counted(without_footer, "file");
    let opening = format!("The row group and page stages count {files} in full");
    match kept.iter().find_map(|file| explainer.footer_problem(*file)) {
        Some(problem) => report.warn(format!(
            "{opening}, because footers could not be read. {problem}"
        )),
        None => report.text(format!("{opening}, because only Parquet footers are read.")),
    };
}

fn files_grid(explainer: PruningExplainer, rows: Vec<PruningRow>) -> Box<dyn SheetRows> {
    Sheet::new(explainer, rows)
        .text("File", |explainer, row| {
            Cell::file(explainer.live.path(row.file))
        })
        .sorted_by(|explainer, row| CellSortKey::Text(explainer.live.path(row.file).into()))
        .text("Outcome", |_, row| Cell::text(row.stage.outcome()))
        .number("Row groups scanned", |explainer, row| {
            Cell::or_missing(explainer.pruned_file(row.file), |pruned| {
                Cell::Text(format!(
                    "{} of {}",
                    pruned.kept_row_groups, pruned.row_groups
                ))
            })
        })
        .number("Rows", |explainer, row| {
            Cell::or_missing(explainer.record_count(row.file), Cell::Count)
        })
        .number("Rows in scanned pages", |explainer, row| {
            let pruned = explainer.pruned_file(row.file);
            Cell::or_missing(pruned, |pruned| Cell::Count(pruned.rows_in_kept_pages))
        })
        .text("Reason", |explainer, row| Cell::Text(explainer.reason(row)))
        .unsorted()
        .searched_by(|explainer, row, needle| {
            let path = explainer.live.path(row.file);
            path.to_lowercase().contains(needle)
        })
        .boxed()
}

/// Draws the snapshot's rows, and those that are left after each stage that drops whole files.
fn file_stage_bars(
    analysis: &Analysis,
    explainer: &PruningExplainer,
    rows: &[PruningRow],
) -> Vec<Bar> {
    let files_reaching = |stage: PruningStage| {
        rows.iter()
            .filter(move |row| row.stage >= stage)
            .map(|row| row.file)
    };
    let partitions_reaching = |stage: PruningStage| {
        let mut has_file = vec![false; analysis.live.partitions.len()];
        for file in files_reaching(stage) {
            has_file[analysis.live.partition(file) as usize] = true;
        }
        let partitions = has_file.iter().filter(|has_file| **has_file).count();
        counted(partitions as u64, "partition")
    };
    let bar_reaching = |label: &str, stage: PruningStage, detail: Option<String>| {
        let records =
            saturating_sum(files_reaching(stage).filter_map(|file| explainer.record_count(file)));
        let amount = Amount::from_iter(files_reaching(stage).map(|file| explainer.file_size(file)));
        let mut parts = vec![counted(records, "row"), amount.describe("file")];
        parts.extend(detail);
        bar(label, records, parts.join(" · "))
    };

    let snapshot = if analysis.live.is_all_read {
        let partitions = partitions_reaching(PruningStage::Manifest);
        bar_reaching("Snapshot", PruningStage::Manifest, Some(partitions))
    } else {
        stated_snapshot_bar(analysis)
    };
    let opened = analysis
        .data_manifests()
        .filter(|file| explainer.pruner.keeps_manifest(file));
    let manifests = format!(
        "{} of {}",
        count(opened.count() as u64),
        counted(analysis.data_manifests().count() as u64, "manifest")
    );
    let partitions = partitions_reaching(PruningStage::Bounds);
    vec![
        snapshot,
        bar_reaching("Manifests", PruningStage::Partition, Some(manifests)),
        bar_reaching("Partitions", PruningStage::Bounds, Some(partitions)),
        bar_reaching("File bounds", PruningStage::Kept, None),
    ]
}

/// Draws the snapshot's rows from its manifest list, for when some manifests have not been read.
fn stated_snapshot_bar(analysis: &Analysis) -> Bar {
    let counts = analysis
        .data_manifests()
        .flat_map(|file| [file.added_rows_count, file.existing_rows_count]);
    let rows = saturating_sum(counts.flatten());
    let text = format!("{}, from the manifest list", counted(rows, "row"));
    bar("Snapshot", rows, text)
}

/// Draws the rows in the kept row groups and pages. A file with no footer read counts whole.
fn inside_file_bars(explainer: &PruningExplainer, kept: &[EntryId]) -> [Bar; 2] {
    let mut sum = PrunedFile::default();
    for file in kept {
        let pruned = explainer.pruned_file(*file).copied().unwrap_or_else(|| {
            let rows = explainer.record_count(*file).unwrap_or(0);
            PrunedFile {
                kept_rows: rows,
                rows_in_kept_pages: rows,
                kept_bytes: explainer.file_size(*file),
                ..PrunedFile::default()
            }
        });
        saturating_add_to(&mut sum.row_groups, pruned.row_groups);
        saturating_add_to(&mut sum.kept_row_groups, pruned.kept_row_groups);
        saturating_add_to(&mut sum.kept_rows, pruned.kept_rows);
        saturating_add_to(&mut sum.rows_in_kept_pages, pruned.rows_in_kept_pages);
        saturating_add_to(&mut sum.kept_bytes, pruned.kept_bytes);
    }

    let groups = match sum.row_groups {
        0 => "no footer read".to_owned(),
        all => format!(
            "{} of {}",
            count(sum.kept_row_groups),
            counted(all, "row group")
        ),
    };
    let groups_text = format!(
        "{} · {groups}, {}",
        counted(sum.kept_rows, "row"),
        bytes(sum.kept_bytes)
    );
    let pages_text = format!(
        "{} · {} of the rows in scanned row groups",
        counted(sum.rows_in_kept_pages, "row"),
        percent(share(sum.rows_in_kept_pages, sum.kept_rows))
    );
    [
        bar("Row groups", sum.kept_rows, groups_text),
        bar("Pages", sum.rows_in_kept_pages, pages_text),
    ]
}
