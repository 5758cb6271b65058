//! Writes the statements that drop the delete files that apply to no live data file.
//!
//! Only Spark has a procedure for it, and only for position deletes. The rest go as a side effect
//! of a compaction, so the statements make the smallest one that does it.

use icesonde_core::Result;
use icesonde_core::amount::saturating_sum;
use icesonde_core::quoting::Engine;
use icesonde_core::units::bytes;
use icesonde_maintenance::checks::deletes::DanglingDeletes;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::rewrite_request::trino::OlderDataFiles;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards::{may_drop_dangling, specs_to_keep};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};

use super::forecast::same_files;
use super::refusals::{NO_VERSION_3, rewrite_refusal};
use super::scope::PartitionScope;
use super::spark_rewrite::{
    DanglingOption, MERGES_MANIFESTS, has_misplaced_positions, is_never_partitioned,
    merge_manifests_call, rewrite_call, rewrite_positions_call,
};
use super::trino_optimize::{MAX_BYTES_FOR_DANGLING, drop_by_age};
use super::writer::{
    StatementWriter, engine_statement, no_statement, or_refusal, statements_if_current,
};

const NOTHING_TO_REWRITE: &str = "This engine drops dangling delete files only as part of a \
    compaction, and the table has no data file.";

/// Gives each engine's statements, and the page's own action, which rewrites no data.
pub(crate) fn remove_dangling(
    context: &SnapshotContext,
    dangling: &DanglingDeletes,
) -> Option<Statements> {
    let statements = statements_if_current(context, |writer, engine| match engine {
        Engine::Spark => or_refusal(in_spark(writer, dangling)),
        Engine::Trino if context.table.metadata.format_version >= 3 => no_statement(NO_VERSION_3),
        Engine::Trino => match smallest_rewrite(context) {
            Some(rewrite) => {
                let kept_specs = specs_to_keep(context);
                or_refusal(drop_by_age(writer, &dangling.files, &rewrite, &kept_specs))
            }
            None => no_statement(NOTHING_TO_REWRITE),
        },
        Engine::Athena => no_statement(
            "Athena has no statement that drops dangling delete files. A later commit drops the \
             delete files that are older than every data file.",
        ),
    })?;
    Some(statements.with_draft(Draft::new("drop-dangling-deletes", [])))
}

/// Asks for the rewrite of the smallest partition, of the default spec if that has any data.
fn smallest_rewrite(context: &SnapshotContext) -> Option<RewriteRequest> {
    let default_spec_id = context.table.metadata.default_spec_id;
    let (partition, _) = context.all_partitions().min_by_key(|(id, files)| {
        let is_older = context.live.partitions.get(*id).spec_id != default_spec_id;
        (is_older, saturating_sum(files.iter().map(|file| file.size)))
    })?;
    let order = RewriteOrder::BinPack;
    Some(RewriteRequest::for_all_files(
        context,
        order,
        [partition].into(),
    ))
}

fn in_spark(writer: &StatementWriter, dangling: &DanglingDeletes) -> Result<EngineStatement> {
    let context = writer.context;
    if has_misplaced_positions(context)? {
        return Ok(no_statement(
            "Spark would also drop position deletes that are recorded under a different partition \
             than their data file. Those deletes still apply, so the deleted rows would come back.",
        ));
    }
    let mut calls = Vec::new();
    if dangling.has_positions {
        calls.push(rewrite_positions_call(writer, &[]));
    }
    if !dangling.has_equalities {
        return Ok(engine_statement(calls, "").predicting(same_files(context)));
    }

    if !may_drop_dangling(context) {
        return Ok(no_statement(
            "Spark would also drop the equality deletes of an unpartitioned spec. Those deletes \
             still apply, so the deleted rows would come back.",
        ));
    }
    let Some(rewrite) = smallest_rewrite(context) else {
        return Ok(no_statement(NOTHING_TO_REWRITE));
    };
    let scope = PartitionScope::new(context, &rewrite.partitions, Engine::Spark);
    if let Some(reason) = rewrite_refusal(&scope.covered, context, &specs_to_keep(context)) {
        return Ok(no_statement(&reason));
    }
    let size = scope.covered_bytes();
    let rule = "Spark drops equality deletes only as part of a compaction";
    if size > MAX_BYTES_FOR_DANGLING {
        return Ok(no_statement(&format!(
            "{rule}, and the smallest possible compaction rewrites {}. Drop dangling deletes, \
             under Change, rewrites no data.",
            bytes(size)
        )));
    }

    let conditions = scope.conditions(writer.dialect);
    let call = rewrite_call(&rewrite, writer, &conditions, DanglingOption::Remove);
    let mut note = format!("{rule}, so this rewrites {}.", bytes(size));
    if is_never_partitioned(context) {
        calls.push(merge_manifests_call(writer));
        note = format!("{note} {MERGES_MANIFESTS}");
        if OlderDataFiles::find(context, &dangling.files)?.needs_two_commits {
            calls.push(call.clone());
            note.push_str(
                " The rewrite runs twice, because a commit keeps the delete files of the previous \
                 commit.",
            );
        }
    }
    calls.push(call);
    Ok(engine_statement(calls, note))
}
