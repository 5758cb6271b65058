//! Writes Trino's `optimize` statements, so that they leave no delete file behind.
//!
//! `icesonde_maintenance::rewrite_request::trino` says what such statements do.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::Result;
use icesonde_core::amount::saturating_sum;
use icesonde_core::quoting::Engine;
use icesonde_core::units::{bytes, counted};
use icesonde_maintenance::bin_pack::{Forecast, SMALL_TARGET_SIZE, Spread};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::rewrite_request::RewriteRequest;
use icesonde_maintenance::rewrite_request::trino::{
    OlderDataFiles, OptimizeOutcome, OptimizeSelection,
};
use icesonde_protocol::diagnosis::EngineStatement;
use icesonde_protocol::prediction::TableMeasure;
use icesonde_table::live_files::EntryId;

use super::forecast::{in_words, predict, records_after_rewrite};
use super::refusals::rewrite_refusal;
use super::scope::{PartitionScope, once_per_condition};
use super::writer::{StatementWriter, engine_statement, no_statement};

/// Trino's default for `iceberg.max-partitions-per-writer`, past which a statement fails.
const MAX_OPEN_PARTITIONS: u64 = 100;

const TOO_MANY_PARTITIONS: &str = "The statement may write more than 100 partitions at once, so a \
    small cluster needs a higher iceberg.max-partitions-per-writer.";

/// No more data than this is rewritten only to drop delete files that apply to nothing.
pub(super) const MAX_BYTES_FOR_DANGLING: u64 = 1 << 30;

/// No data file is this small, so under this threshold only the files with deletes are taken.
const ONLY_DELETES: u64 = 1;

/// Some `optimize` statements, and what they do.
struct OptimizePlan {
    target_size: u64,
    threshold: u64,
    /// Whether a statement with no `WHERE` first takes every file that has deletes.
    applies_deletes_first: bool,
    /// The condition of each statement under `threshold`. With none, there is one for the whole
    /// table.
    conditions: Vec<String>,
    /// Whether those statements are needed. The first may leave them nothing to do.
    takes_by_size: bool,
    /// Whether the last statement runs twice.
    repeats_last: bool,
    /// Whether older data files are taken too, so that delete files go by their age.
    drops_by_age: bool,
    /// How many delete files are sure to go.
    removed_deletes: u64,
    /// Whether each statement under `threshold` keeps within the limit on open partitions.
    fits_writers: bool,
    /// Whether the first statement, if there is one, does too.
    deletes_fit_writers: bool,
    scope_note: String,
    outcome: OptimizeOutcome,
}

impl OptimizePlan {
    /// Plans the rewrite of the files of up to `threshold` bytes in these partitions.
    fn new(
        writer: &StatementWriter,
        partitions: &BTreeSet<u32>,
        threshold: u64,
        target_size: u64,
    ) -> Result<Self> {
        let context = writer.context;
        let mut scope = PartitionScope::new(context, partitions, Engine::Trino);
        let mut selection = OptimizeSelection {
            partitions: &scope.covered,
            threshold,
            takes_all_deletes: false,
        };
        let mut outcome = OptimizeOutcome::foresee(context, &selection, target_size)?;
        let has_deletes = outcome.with_deletes.files > 0;
        if has_deletes {
            selection.takes_all_deletes = true;
            outcome = OptimizeOutcome::foresee(context, &selection, target_size)?;
        }

        let written = written_partitions(context, &outcome.partitions)?;
        let with_deletes = outcome.partitions_with_deletes.iter();
        let written_first = saturating_sum(with_deletes.filter_map(|id| written.get(id).copied()));
        // Several old partitions may go to one new one, but each that is written gets a file.
        let has_few_files = outcome.data_files.likely <= MAX_OPEN_PARTITIONS;
        let fits_writers = has_few_files || scope.divide(&written, MAX_OPEN_PARTITIONS);
        let conditions = scope.conditions(writer.dialect);
        let applies_deletes_first = has_deletes && !conditions.is_empty();
        Ok(Self {
            target_size,
            threshold,
            applies_deletes_first,
            conditions,
            takes_by_size: !applies_deletes_first || outcome.taken_by_size > 0,
            repeats_last: false,
            drops_by_age: false,
            removed_deletes: outcome.file_scoped_deletes,
            fits_writers,
            deletes_fit_writers: !applies_deletes_first
                || has_few_files
                || written_first <= MAX_OPEN_PARTITIONS,
            scope_note: scope.note(),
            outcome,
        })
    }

    /// Plans the same, and also the rewrite of every data file that is not newer than these delete
    /// files. Those then go by their age, whether or not Trino finds that they apply.
    fn dropping_by_age(
        writer: &StatementWriter,
        partitions: &BTreeSet<u32>,
        threshold: u64,
        target_size: u64,
        delete_files: &[EntryId],
    ) -> Result<Self> {
        let older = OlderDataFiles::find(writer.context, delete_files)?;
        let threshold = threshold.max(older.largest_size.saturating_add(1));
        let mut plan = Self::new(
            writer,
            &(partitions | &older.partitions),
            threshold,
            target_size,
        )?;
        plan.removed_deletes = plan.removed_deletes.max(delete_files.len() as u64);
        plan.drops_by_age = true;
        plan.takes_by_size = true;
        plan.repeats_last = older.needs_two_commits && plan.conditions.len() < 2;
        Ok(plan)
    }

    fn sql(&self, writer: &StatementWriter) -> Vec<String> {
        let mut sql = vec![set_target_size(writer, self.target_size)];
        if self.applies_deletes_first {
            sql.push(optimize(writer, ONLY_DELETES));
        }
        if self.takes_by_size {
            sql.extend(once_per_condition(
                optimize(writer, self.threshold),
                &self.conditions,
            ));
        }
        if self.repeats_last {
            sql.extend(sql.last().cloned());
        }
        sql
    }

    /// Returns the most bytes that are rewritten, where some files are rewritten more than once.
    fn rewritten_bytes(&self) -> u64 {
        let OptimizeOutcome {
            rewritten,
            with_deletes,
            ..
        } = self.outcome;
        let has_two_steps = self.applies_deletes_first && self.takes_by_size;
        saturating_sum([
            rewritten.bytes,
            if has_two_steps { with_deletes.bytes } else { 0 },
            if self.repeats_last {
                rewritten.bytes
            } else {
                0
            },
        ])
    }

    fn note(&self, context: &SnapshotContext) -> String {
        let outcome = &self.outcome;
        let mut sentences = vec![format!(
            "Trino rewrites every file that is under file_size_threshold or has deletes. Here it \
             rewrites {} ({}), and leaves the table with {}.",
            counted(outcome.rewritten.files, "file"),
            bytes(outcome.rewritten.bytes),
            in_words(outcome.data_files, "data file")
        )];
        let keeps_some = self.removed_deletes < context.live.totals().delete_files;
        let remarks = [
            (
                !self.scope_note.is_empty() && self.takes_by_size,
                &*self.scope_note,
            ),
            (
                self.applies_deletes_first,
                "The first optimize statement applies the deletes of the whole table, because \
                 optimize with a WHERE clause would leave the delete files behind.",
            ),
            (
                self.drops_by_age,
                "Every data file that is older than the delete files is rewritten, because only \
                 then does Trino drop delete files that it has not applied. Trino releases that \
                 skip a partition's only file may keep some delete files.",
            ),
            (
                self.repeats_last,
                "The last statement runs twice, because a commit keeps the delete files of the \
                 previous commit.",
            ),
            (
                outcome.has_equality_deletes && keeps_some,
                "Trino cannot remove an equality delete file whose keys are outside every data \
                 file's bounds. To remove such files, use Drop dangling deletes, under Change.",
            ),
            (
                self.target_size < SMALL_TARGET_SIZE && outcome.data_files.most == u64::MAX,
                "With such a small target file size, Trino closes files early and may leave small \
                 files that it cannot merge. Spark gets closer to the target.",
            ),
            (
                !self.fits_writers || !self.deletes_fit_writers,
                TOO_MANY_PARTITIONS,
            ),
        ];
        let remarks = remarks.into_iter().filter(|(applies, _)| *applies);
        sentences.extend(remarks.map(|(_, remark)| remark.to_owned()));
        sentences.join(" ")
    }

    /// Writes the statements, unless they would move rows out of `kept_specs`.
    fn statement(&self, writer: &StatementWriter, kept_specs: &[i32]) -> EngineStatement {
        let context = writer.context;
        if let Some(reason) = rewrite_refusal(&self.outcome.partitions, context, kept_specs) {
            return no_statement(&reason);
        }
        let delete_files = context.live.totals().delete_files;
        let most_deletes = delete_files.saturating_sub(self.removed_deletes);
        let predictions = [
            predict(TableMeasure::DataFiles, self.outcome.data_files),
            predict(
                TableMeasure::DeleteFiles,
                Forecast::between(0, most_deletes, most_deletes),
            ),
        ];
        let applies_deletes = self.outcome.with_deletes.files > 0;
        EngineStatement {
            rewritten_bytes: Some(self.rewritten_bytes()),
            ..engine_statement(self.sql(writer), self.note(context))
                .predicting(predictions)
                .predicting(records_after_rewrite(context, applies_deletes))
        }
    }
}

/// Estimates, for each of these partitions, how many partitions its rows are written to.
fn written_partitions(
    context: &SnapshotContext,
    partitions: &BTreeSet<u32>,
) -> Result<BTreeMap<u32, u64>> {
    let spread = LazyCell::new(|| Spread::new(context));
    let mut written = BTreeMap::new();
    for (id, files) in context.all_partitions() {
        if !partitions.contains(&id) {
            continue;
        }
        let spec_id = context.live.partitions.get(id).spec_id;
        if spec_id == context.table.metadata.default_spec_id {
            written.insert(id, 1);
        } else {
            written.insert(id, spread.partitions(files)?.likely);
        }
    }
    Ok(written)
}

/// Writes the statements that come nearest to a bin-pack, or none if they would gain nothing.
pub(super) fn compaction(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    kept_specs: &[i32],
) -> Result<EngineStatement> {
    let context = writer.context;
    let planner = &rewrite.planner;
    let partitions = &rewrite.partitions;
    let threshold = threshold_for(rewrite);
    let mut plan = OptimizePlan::new(writer, partitions, threshold, planner.target_size)?;

    if plan.outcome.has_equality_deletes || !plan.deletes_fit_writers {
        let costs = context.delete_costs()?;
        let mut wider = OptimizePlan::dropping_by_age(
            writer,
            partitions,
            threshold,
            planner.target_size,
            costs.delete_files(),
        )?;
        if !wider.deletes_fit_writers {
            wider.applies_deletes_first = false;
            wider.deletes_fit_writers = true;
        }
        let limit = MAX_BYTES_FOR_DANGLING.max(plan.rewritten_bytes().saturating_mul(2));
        if wider.rewritten_bytes() <= limit
            && rewrite_refusal(&wider.outcome.partitions, context, kept_specs).is_none()
        {
            plan = wider;
        }
    }

    let has_other_gain = planner.rewrites_all
        || plan.outcome.with_deletes.files > 0
        || rewrite.largest_file_size > planner.max_size;
    let after = plan.outcome.data_files;
    if !has_other_gain && after.likely >= context.live.totals().data_files {
        return Ok(no_statement(&format!(
            "Trino would also rewrite other files and leave {}, which is no improvement.",
            in_words(after, "data file")
        )));
    }
    let mut statement = plan.statement(writer, kept_specs);
    if rewrite.largest_file_size > planner.max_size && !statement.sql.is_empty() {
        let remark =
            " Newer Trino releases do not split a file that is the only file in its partition.";
        statement.note.push_str(remark);
    }
    Ok(statement)
}

/// Writes the statements after which these delete files are older than every data file, and so are
/// dropped. `partition` is rewritten in any case, as it takes a commit.
pub(super) fn drop_by_age(
    writer: &StatementWriter,
    delete_files: &[EntryId],
    partition: &RewriteRequest,
    kept_specs: &[i32],
) -> Result<EngineStatement> {
    let plan = OptimizePlan::dropping_by_age(
        writer,
        &partition.partitions,
        partition.largest_file_size.saturating_add(1),
        partition.planner.target_size,
        delete_files,
    )?;
    if plan.rewritten_bytes() > MAX_BYTES_FOR_DANGLING {
        return Ok(no_statement(&format!(
            "Trino drops dangling delete files only after rewriting every older data file, which \
             means rewriting {}. Drop dangling deletes, under Change, rewrites no data.",
            bytes(plan.rewritten_bytes())
        )));
    }
    Ok(plan.statement(writer, kept_specs))
}

/// Writes the one statement that moves every row into the `partitions` of a spec that has just been
/// set. A condition by the partitions of today's spec would fail under that one.
pub(super) fn after_new_spec(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    partitions: Option<u64>,
) -> EngineStatement {
    let totals = writer.context.live.totals();
    let sql = [
        set_target_size(writer, rewrite.planner.target_size),
        optimize(writer, threshold_for(rewrite)),
    ];
    let note = match partitions {
        Some(..=MAX_OPEN_PARTITIONS) => "",
        Some(_) => TOO_MANY_PARTITIONS,
        None => {
            "With more than 100 partitions, a small cluster needs a higher iceberg.max-partitions-per-writer."
        }
    };
    EngineStatement {
        rewritten_bytes: Some(totals.data_bytes),
        ..engine_statement(sql, note).predicting(records_after_rewrite(
            writer.context,
            totals.delete_files > 0,
        ))
    }
}

/// Trino takes the files under its threshold, which must so lie above the largest to rewrite.
fn threshold_for(rewrite: &RewriteRequest) -> u64 {
    let above_largest = rewrite.largest_file_size.saturating_add(1);
    rewrite.planner.min_size.max(above_largest)
}

fn set_target_size(writer: &StatementWriter, bytes: u64) -> String {
    let catalog = writer.catalog();
    let size = data_size(bytes);
    format!("SET SESSION {catalog}.target_max_file_size = {size}")
}

fn optimize(writer: &StatementWriter, threshold: u64) -> String {
    let size = data_size(threshold);
    writer.execute(&format!("optimize(file_size_threshold => {size})"))
}

/// Writes a size as Trino reads it, where MB is 1,048,576 bytes.
fn data_size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) {
        format!("'{}MB'", bytes >> 20)
    } else {
        format!("'{bytes}B'")
    }
}
