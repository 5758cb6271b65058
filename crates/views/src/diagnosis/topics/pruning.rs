//! Why a filter reads what it reads.

use std::collections::HashMap;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_core::selection::FileKind;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::collect::footers;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Bar, Block, Noun};
use icesonde_reader::PrunedFile;
use icesonde_table::live_files::{EntryFilter, EntryId};
use icesonde_table::pruning::Pruner;

use super::causes;
use super::pruning_explainer::{PruningExplainer, PruningStage};
use crate::blocks::bar;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

pub(super) fn write(analysis: &Analysis, report: &mut TopicReport) -> Result<()> {
    report.section(
        "Why does this filter read so much?",
        "the rows that each stage leaves",
    );
    let Some(pruner) = Pruner::of(analysis.table, analysis.request.scope.filter.as_ref())? else {
        report.text("Type a SQL condition into the filter box at the top, as you would after WHERE, and press Enter.");
        return Ok(());
    };
    analysis.need_whole()?;
    let by_path: HashMap<_, _> = analysis
        .list
        .iter()
        .map(|file| (&file.manifest_path, file))
        .collect();
    let listed = analysis
        .live
        .manifests
        .iter()
        .map(|(path, _)| by_path.get(path).copied().cloned().unwrap_or_default())
        .collect();
    let pruned = analysis
        .surveys
        .pruned(analysis.request.scope.filter.as_ref());
    let explainer = PruningExplainer {
        table: analysis.table.clone(),
        live: analysis.live.clone(),
        pruner,
        listed,
        pruned,
    };

    let manifests = Vec::from_iter(
        explainer
            .listed
            .iter()
            .map(|file| explainer.pruner.keeps_manifest(file)),
    );
    let (partitions, mut files) = (
        explainer.pruner.keeps_partitions(&analysis.live.partitions),
        Vec::new(),
    );
    analysis.live.for_each(
        &EntryFilter {
            kind: FileKind::Data,
            ..EntryFilter::default()
        },
        |place, manifest, entry| {
            files.push(match () {
                () if !manifests[place.manifest as usize] => (place, PruningStage::Manifest),
                () if !partitions[manifest.partition[entry] as usize] => {
                    (place, PruningStage::Partition)
                }
                () if !explainer.pruner.keeps_entry(manifest, entry) => {
                    (place, PruningStage::Bounds)
                }
                () => (place, PruningStage::Kept),
            });
        },
    );
    files.sort_by_key(|(_, stage)| std::cmp::Reverse(*stage as u8));
    let kept = Vec::from_iter(
        files
            .iter()
            .take_while(|(_, stage)| *stage == PruningStage::Kept)
            .map(|(place, _)| *place),
    );

    let (mut bars, unread) = (
        funnel(analysis, &explainer, &files),
        footers::unpruned(analysis).len() as u64,
    );
    bars.extend(
        (unread == 0 && !kept.is_empty())
            .then(|| inside_files(&explainer, &kept))
            .into_iter()
            .flatten(),
    );
    report
        .add(Block::Bars(bars))
        .offer(offers::row_groups(unread));
    let whole = kept
        .iter()
        .filter(|place| explainer.pruned(**place).is_none())
        .count() as u64;
    if unread == 0 && whole > 0 {
        let whole = format!("The last two stages count {} whole", counted(whole, "file"));
        match kept.iter().find_map(|place| {
            explainer
                .pruned
                .get(explainer.live.path(*place))?
                .as_ref()
                .err()
        }) {
            Some(problem) => {
                report.warn(format!("{whole}, as footers could not be read. {problem}"))
            }
            None => report.aside(format!("{whole}, as they are not Parquet.")),
        };
    }
    if analysis.live.totals().files_without_record_count > 0 {
        report.warn("Some files record no row count, and add no rows here.");
    }
    causes::write(
        analysis,
        &explainer.pruner,
        &kept,
        &explainer.pruned,
        report,
    );

    let sheet = Sheet::new(explainer, files)
        .text("File", |explainer, (place, _)| {
            Cell::file(explainer.live.path(*place))
        })
        .sorted_by(|explainer, (place, _)| CellSortKey::Text(explainer.live.path(*place).into()))
        .text("Outcome", |_, (_, stage)| {
            Cell::text(
                [
                    "dropped by manifest",
                    "dropped by partition",
                    "dropped by bounds",
                    "kept",
                ][*stage as usize],
            )
        })
        .number("Row groups kept", |explainer, (place, _)| {
            Cell::or_missing(explainer.pruned(*place), |one| {
                Cell::Text(format!("{} of {}", one.kept_row_groups, one.row_groups))
            })
        })
        .number("Rows", |explainer, (place, _)| {
            Cell::or_missing(
                explainer
                    .live
                    .entry(*place)
                    .0
                    .record_count(place.entry as usize),
                Cell::Count,
            )
        })
        .number("In kept pages", |explainer, (place, _)| {
            Cell::or_missing(explainer.pruned(*place), |one| {
                Cell::Count(one.rows_in_kept_pages)
            })
        })
        .text("Reason", |explainer, (place, stage)| {
            Cell::Text(explainer.reason(*place, *stage))
        })
        .unsorted()
        .searched_by(|explainer, (place, _), needle| {
            explainer.live.path(*place).to_lowercase().contains(needle)
        });
    report
        .section("Each data file", "kept files first; search by path")
        .grid(Noun::File, sheet.boxed());
    Ok(())
}

fn funnel(
    analysis: &Analysis,
    explainer: &PruningExplainer,
    files: &[(EntryId, PruningStage)],
) -> Vec<Bar> {
    let left = |from: PruningStage| {
        files
            .iter()
            .filter(move |(_, stage)| *stage >= from)
            .map(|(place, _)| *place)
    };
    let partitions = |from: PruningStage| {
        let mut has_file = vec![false; analysis.live.partitions.len()];
        left(from).for_each(|place| has_file[analysis.live.partition(place) as usize] = true);
        has_file.iter().filter(|has| **has).count() as u64
    };
    let stage = |label: &str, from: PruningStage, own: Option<String>| {
        let (rows, amount) = (
            total(left(from).map(|place| explainer.rows(place))),
            Amount::from_iter(left(from).map(|place| explainer.size(place))),
        );
        bar(
            label,
            rows,
            format!(
                "{} · {}{}",
                counted(rows, "row"),
                amount.text("file"),
                own.map(|own| format!(" · {own}")).unwrap_or_default()
            ),
        )
    };
    let (manifests, opened) = (
        analysis.data_manifests().count() as u64,
        analysis
            .data_manifests()
            .filter(|file| explainer.pruner.keeps_manifest(file))
            .count() as u64,
    );
    let all = if analysis.live.is_all_read {
        stage(
            "Snapshot",
            PruningStage::Manifest,
            Some(counted(partitions(PruningStage::Manifest), "partition")),
        )
    } else {
        let rows = total(
            analysis
                .data_manifests()
                .flat_map(|file| [file.added_rows_count, file.existing_rows_count])
                .flatten(),
        );
        bar(
            "Snapshot",
            rows,
            format!("{}, as the manifest list states", counted(rows, "row")),
        )
    };
    vec![
        all,
        stage(
            "Manifests",
            PruningStage::Partition,
            Some(format!(
                "{} of {}",
                count(opened),
                counted(manifests, "manifest")
            )),
        ),
        stage(
            "Partitions",
            PruningStage::Bounds,
            Some(counted(partitions(PruningStage::Bounds), "partition")),
        ),
        stage("File bounds", PruningStage::Kept, None),
    ]
}

fn inside_files(explainer: &PruningExplainer, kept: &[EntryId]) -> [Bar; 2] {
    let sum = |part: fn(&PrunedFile) -> u64, whole: &dyn Fn(EntryId) -> u64| {
        total(
            kept.iter()
                .map(|place| explainer.pruned(*place).map_or_else(|| whole(*place), part)),
        )
    };
    let rows = sum(|one| one.rows, &|place| explainer.rows(place));
    let in_pages = sum(|one| one.rows_in_kept_pages, &|place| explainer.rows(place));
    let (groups, kept_groups) = (
        sum(|one| one.row_groups, &|_| 0),
        sum(|one| one.kept_row_groups, &|_| 0),
    );
    let size = bytes(sum(|one| one.bytes, &|place| explainer.size(place)));
    let groups = match groups {
        0 => "no footer read".to_owned(),
        _ => format!("{} of {}", count(kept_groups), counted(groups, "row group")),
    };
    [
        bar(
            "Row groups",
            rows,
            format!("{} · {groups}, {size}", counted(rows, "row")),
        ),
        bar(
            "Pages",
            in_pages,
            format!(
                "{} · {} of those in the kept row groups",
                counted(in_pages, "row"),
                percent(share(in_pages, rows))
            ),
        ),
    ]
}
