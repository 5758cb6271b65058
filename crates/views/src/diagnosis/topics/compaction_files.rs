//! The grid of the Compaction view that says why each data file is rewritten or skipped.

use std::sync::Arc;

use icesonde_core::amount::Amount;
use icesonde_core::units::{bytes, count, percent};
use icesonde_maintenance::amoro::AmoroSettings;
use icesonde_maintenance::bin_pack::{BinPackPlan, BinPackPlanner, RewriteReason};
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Noun;
use icesonde_table::live_files::LiveFiles;

use crate::cells::partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;

struct CompactionContext {
    live: Arc<LiveFiles>,
    planner: BinPackPlanner,
    /// Each group's, and whether it is rewritten.
    groups: Vec<(Amount, bool)>,
    settings: Option<AmoroSettings>,
}

/// With its group and its fault, if it is a candidate.
type CompactionRow = (LiveDataFile, Option<(u32, RewriteReason)>);

fn reason(
    CompactionContext {
        planner, groups, ..
    }: &CompactionContext,
    (_, candidate): &CompactionRow,
) -> String {
    let Some((group, fault)) = candidate else {
        return format!(
            "its size is between {} and {}, and it meets no delete test",
            bytes(planner.min_size),
            bytes(planner.max_size)
        );
    };
    match (groups[*group as usize], fault) {
        ((Amount { files: 1, .. }, false), _) => {
            "it is small, but the only candidate in its group".to_owned()
        }
        ((amount, false), _) => format!(
            "its group has {}: under {} files, and not over the target",
            amount.text("candidate"),
            count(planner.min_input_files)
        ),
        (_, RewriteReason::DeleteFiles) => format!(
            "{} or more delete files apply to it",
            count(planner.delete_files)
        ),
        (_, RewriteReason::DeleteRatio) => {
            format!(
                "its own deletes remove {} or more of its rows",
                percent(planner.delete_ratio)
            )
        }
        (_, RewriteReason::Small) => format!("it is under {}", bytes(planner.min_size)),
        (_, RewriteReason::Large) => format!("it is over {}", bytes(planner.max_size)),
        (_, RewriteReason::None) => "rewrite-all is on".to_owned(),
    }
}

pub(super) fn each_file(
    analysis: &Analysis,
    planner: BinPackPlanner,
    plan: BinPackPlan,
    settings: Option<AmoroSettings>,
    report: &mut TopicReport,
) {
    fn outcome(context: &CompactionContext, (_, candidate): &CompactionRow) -> &'static str {
        if candidate.is_some_and(|(group, _)| context.groups[group as usize].1) {
            "rewritten"
        } else {
            "skipped"
        }
    }
    let groups = plan
        .groups
        .iter()
        .map(|group| (group.amount, group.outputs > 0))
        .collect();
    let context = CompactionContext {
        live: analysis.live.clone(),
        planner,
        groups,
        settings,
    };
    let candidates = plan.groups.into_iter().zip(0..).flat_map(|(group, id)| {
        group
            .files
            .into_iter()
            .map(move |(file, fault)| (file, Some((id, fault))))
    });
    let mut rows: Vec<CompactionRow> = candidates
        .chain(plan.well_sized.into_iter().map(|file| (file, None)))
        .collect();
    rows.sort_by_key(|row| outcome(&context, row) == "rewritten");
    let sheet = Sheet::new(context, rows)
        .text("File", |c, (file, _)| Cell::file(c.live.path(file.place)))
        .sorted_by(|c, (file, _)| CellSortKey::Text(c.live.path(file.place).into()))
        .number("Size", |_, (file, _)| Cell::Bytes(file.size))
        .text("Outcome", |c, row| Cell::text(outcome(c, row)))
        .sorted_by(|c, row| CellSortKey::Text(outcome(c, row).into()))
        .text("Reason", |c, row| Cell::Text(reason(c, row)))
        .unsorted()
        .text("Amoro class", |c, (file, _)| {
            Cell::or_missing(c.settings.as_ref(), |settings| {
                Cell::text(settings.class(file.size).name())
            })
        })
        .text("Partition", |c, (file, _)| {
            partition_cell(&c.live, c.live.partition(file.place))
        })
        .searched_by(|c, row, needle| {
            outcome(c, row) == needle || c.live.path(row.0.place).to_lowercase().contains(needle)
        });
    report
        .section("Each data file", "skipped files first; search by path")
        .grid(Noun::File, sheet.boxed());
}
