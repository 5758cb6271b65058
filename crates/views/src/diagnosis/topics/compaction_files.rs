//! Writes the grid of the Compaction view that says why each data file is rewritten or skipped.

use std::sync::Arc;

use icesonde_core::amount::Amount;
use icesonde_core::units::{bytes, count, counted, percent};
use icesonde_maintenance::amoro::AmoroSettings;
use icesonde_maintenance::bin_pack::{
    BinPackPlan, BinPackPlanner, Forecast, RewriteCandidate, RewriteReason,
};
use icesonde_maintenance::data_file::LiveDataFile;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::RowNoun;
use icesonde_table::live_files::LiveFiles;

use crate::cells::file_partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::grid::sort_key::CellSortKey;
use crate::statements::forecast::in_words;

/// What the rows of the grid share.
struct CompactionContext {
    live: Arc<LiveFiles>,
    planner: BinPackPlanner,
    groups: Vec<GroupOutcome>,
    /// `None` if the table's properties for Amoro cannot be read.
    amoro_settings: Option<AmoroSettings>,
}

struct GroupOutcome {
    amount: Amount,
    is_rewritten: bool,
    /// How many files it would become, if it is left out as that is no gain.
    no_gain: Option<Forecast>,
}

struct CompactionRow {
    file: LiveDataFile,
    /// `None` if the planner leaves the file alone.
    candidacy: Option<Candidacy>,
}

/// Why the planner picked a file, and the group that it put the file in.
#[derive(Clone, Copy)]
struct Candidacy {
    group: u32,
    reason: RewriteReason,
}

impl CompactionContext {
    fn path(&self, row: &CompactionRow) -> &str {
        self.live.path(row.file.entry_id)
    }

    fn is_rewritten(&self, row: &CompactionRow) -> bool {
        row.candidacy
            .is_some_and(|candidacy| self.groups[candidacy.group as usize].is_rewritten)
    }

    fn outcome(&self, row: &CompactionRow) -> &'static str {
        if self.is_rewritten(row) {
            "rewritten"
        } else {
            "skipped"
        }
    }

    fn reason(&self, row: &CompactionRow) -> String {
        let planner = &self.planner;
        let Some(candidacy) = row.candidacy else {
            return format!(
                "the file is between {} and {}, and reaches no delete threshold",
                bytes(planner.min_size),
                bytes(planner.max_size)
            );
        };

        let group = &self.groups[candidacy.group as usize];
        if group.is_rewritten {
            rewrite_reason_text(planner, candidacy.reason)
        } else if let Some(new_files) = group.no_gain {
            format!(
                "rewriting the file's group of {} would produce {}, which is no improvement",
                counted(group.amount.files, "file"),
                in_words(new_files, "file")
            )
        } else if group.amount.files == 1 {
            "the file is small, but is the only candidate in its group".to_owned()
        } else {
            format!(
                "the file's group has {}: fewer than {} files, and no larger than the target size",
                group.amount.describe("candidate"),
                count(planner.min_input_files)
            )
        }
    }
}

fn rewrite_reason_text(planner: &BinPackPlanner, reason: RewriteReason) -> String {
    match reason {
        RewriteReason::DeleteFiles => format!(
            "{} or more delete files apply to the file",
            count(planner.delete_file_threshold)
        ),
        RewriteReason::DeleteRatio => format!(
            "file-scoped deletes remove {} or more of the file's rows",
            percent(planner.delete_ratio_threshold)
        ),
        RewriteReason::Small => format!("the file is smaller than {}", bytes(planner.min_size)),
        RewriteReason::Large => format!("the file is larger than {}", bytes(planner.max_size)),
        RewriteReason::RewriteAll => "rewrite-all is true".to_owned(),
    }
}

/// Writes the section that holds the grid, with the skipped files first.
pub(super) fn write(
    analysis: &Analysis,
    planner: BinPackPlanner,
    plan: BinPackPlan,
    amoro_settings: Option<AmoroSettings>,
    report: &mut TopicReport,
) {
    let mut groups = Vec::new();
    let mut rows = Vec::new();
    for (group, index) in plan.groups.into_iter().zip(0..) {
        groups.push(GroupOutcome {
            amount: group.amount,
            is_rewritten: group.output_files > 0,
            no_gain: group.is_left_out.then_some(group.new_files),
        });
        for RewriteCandidate { file, reason } in group.files {
            let candidacy = Some(Candidacy {
                group: index,
                reason,
            });
            rows.push(CompactionRow { file, candidacy });
        }
    }
    for file in plan.well_sized {
        rows.push(CompactionRow {
            file,
            candidacy: None,
        });
    }
    let context = CompactionContext {
        live: analysis.live.clone(),
        planner,
        groups,
        amoro_settings,
    };
    rows.sort_by_key(|row| context.is_rewritten(row));

    let sheet = Sheet::new(context, rows)
        .text("File", |context, row| Cell::file(context.path(row)))
        .sorted_by(|context, row| CellSortKey::Text(context.path(row).into()))
        .number("Size", |_, row| Cell::Bytes(row.file.size))
        .text("Outcome", |context, row| Cell::text(context.outcome(row)))
        .sorted_by(|context, row| CellSortKey::Text(context.outcome(row).into()))
        .text("Reason", |context, row| Cell::Text(context.reason(row)))
        .unsorted()
        .text("Amoro size class", |context, row| {
            match &context.amoro_settings {
                Some(settings) => Cell::text(settings.classify(row.file.size).name()),
                None => Cell::Missing,
            }
        })
        .text("Partition", |context, row| {
            file_partition_cell(&context.live, row.file.entry_id)
        })
        .searched_by(|context, row, needle| {
            context.outcome(row) == needle || context.path(row).to_lowercase().contains(needle)
        });
    report
        .section("Plan by data file", "skipped files first; search by path")
        .grid(RowNoun::File, sheet.boxed());
}
