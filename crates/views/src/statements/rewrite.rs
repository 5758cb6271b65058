//! Writes the statements that rewrite data files.

use std::collections::BTreeSet;

use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::bin_pack::{DELETE_FILE_THRESHOLD, MIN_INPUT_FILES};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards;
use icesonde_maintenance::safeguards::specs_to_keep;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};

use super::refusals::{MOVES_ROWS, NO_VERSION_3, has_kept_spec, rewrite_refusal};
use super::scope::{PartitionScope, once_per_condition};
use super::spark_rewrite::{column_list, sort_keys};
use super::writer::{
    StatementWriter, engine_statement, no_statement, or_refusal, refused_statements,
    statements_if_current,
};
use super::{spark_rewrite, trino_optimize};

/// The most partitions that a link to a form lists.
const MAX_LABELS: usize = 500;

/// Gives each engine's statement for a rewrite, and the page's own form for it.
pub(crate) fn rewrite_statements(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
) -> Option<Statements> {
    rewrite_statements_keeping(rewrite, context, &specs_to_keep(context))
}

/// Is like [`rewrite_statements`], with the specs given out of which no statement may move rows.
pub(crate) fn rewrite_statements_keeping(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
    kept_specs: &[i32],
) -> Option<Statements> {
    if let Some(reason) = safeguards::data_rewrite_refusal(context) {
        return refused_statements(context, &reason);
    }
    let statements = statements_if_current(context, |writer, _| {
        rewrite_statement(rewrite, writer, kept_specs)
    })?;
    Some(statements.with_draft(optimize_draft(rewrite, context)))
}

/// Gives the statements of a rewrite whose purpose is to apply deletes.
pub(crate) fn clear_deletes(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
) -> Option<Statements> {
    let mut statements = rewrite_statements(rewrite, context)?;
    // Athena takes the files with deletes by its own threshold, and has no `rewrite-all`.
    let mut for_athena = rewrite.clone();
    for_athena.planner.rewrites_all = false;
    let writer = StatementWriter::new(context, Engine::Athena);
    statements.by_engine[Engine::Athena as usize] =
        rewrite_statement(&for_athena, &writer, &specs_to_keep(context));
    Some(statements)
}

/// Lists partitions for a form, one on each line.
///
/// The text is empty, which means all, if they are all, would make too long a link, or have a line
/// break in a label.
pub(crate) fn partition_labels(context: &SnapshotContext, partitions: &BTreeSet<u32>) -> String {
    let ids: Vec<_> = context
        .all_partitions()
        .map(|(id, _)| id)
        .filter(|id| partitions.contains(id))
        .collect();
    if ids.len() > MAX_LABELS || ids.len() == context.all_partitions().count() {
        return String::new();
    }
    let label = |id: u32| context.live.partitions.selection(id).label();
    let labels: Vec<_> = ids.into_iter().map(label).collect();
    if labels.iter().any(|label| label.contains(['\n', '\r'])) {
        return String::new();
    }
    labels.join("\n")
}

/// Fills in the page's own form for the same rewrite. A field that keeps its default is empty.
fn optimize_draft(rewrite: &RewriteRequest, context: &SnapshotContext) -> Draft {
    let dialect = EngineDialect {
        engine: Engine::Trino,
    };
    let (kind, by) = match &rewrite.order {
        RewriteOrder::BinPack => ("bin-pack", String::new()),
        RewriteOrder::TableSortOrder => ("sort", String::new()),
        RewriteOrder::Sort(fields) => {
            let keys = sort_keys(context, dialect, fields);
            ("sort", keys.replace(" ASC NULLS FIRST", ""))
        }
        RewriteOrder::ZOrder(ids) => ("z-order", column_list(context, dialect, ids)),
    };

    let mut options = Vec::new();
    if matches!(rewrite.order, RewriteOrder::BinPack) {
        for (name, value) in rewrite.planner.non_default_options() {
            options.push(format!("{name}={value}"));
        }
    }
    let target = if rewrite.planner.target_size == context.target_size() {
        String::new()
    } else {
        rewrite.planner.target_size.to_string()
    };
    let values = [
        ("kind", kind.to_owned()),
        ("by", by),
        ("target", target),
        ("options", options.join("\n")),
        ("partitions", partition_labels(context, &rewrite.partitions)),
    ];
    Draft::new("optimize", values)
}

/// Writes one engine's statement for a rewrite, unless that would move rows out of `kept_specs`.
pub(super) fn rewrite_statement(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    kept_specs: &[i32],
) -> EngineStatement {
    let context = writer.context;
    let engine = writer.dialect.engine;
    if let Some(reason) = rewrite_refusal(&rewrite.partitions, context, kept_specs) {
        return no_statement(&reason);
    }
    let scope = PartitionScope::new(context, &rewrite.partitions, engine);
    if has_kept_spec(context, &scope.covered, kept_specs) {
        return no_statement(MOVES_ROWS);
    }
    if scope.asked > 0 && scope.covered.is_empty() {
        return no_statement(
            "The affected partitions contain no data file that could be rewritten.",
        );
    }

    let sorts = !matches!(rewrite.order, RewriteOrder::BinPack);
    match engine {
        Engine::Spark => or_refusal(spark_rewrite::statement(rewrite, writer, &scope)),
        Engine::Trino if sorts => no_statement(
            "Trino sorts only within each file that it writes, which leaves the files' ranges \
             overlapping.",
        ),
        Engine::Athena if sorts => {
            no_statement("Athena's OPTIMIZE only bin-packs files, and does not sort them.")
        }
        Engine::Trino | Engine::Athena if context.table.metadata.format_version >= 3 => {
            no_statement(NO_VERSION_3)
        }
        Engine::Trino => or_refusal(trino_optimize::compaction(rewrite, writer, kept_specs)),
        Engine::Athena if rewrite.planner.rewrites_all => no_statement(
            "Athena's OPTIMIZE cannot be made to rewrite files that are already a good size.",
        ),
        Engine::Athena => engine_statement(
            athena_optimize(rewrite, writer, &scope.conditions(writer.dialect)),
            format!(
                "Athena does not accept a target file size, and chooses the file sizes itself. {}",
                scope.note()
            ),
        ),
    }
}

fn athena_optimize(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    conditions: &[String],
) -> Vec<String> {
    let mut properties = Vec::new();
    for (option, value) in rewrite.planner.non_default_options() {
        match option {
            MIN_INPUT_FILES => properties.push(("optimize_rewrite_data_file_threshold", value)),
            DELETE_FILE_THRESHOLD => {
                properties.push(("optimize_rewrite_delete_file_threshold", value))
            }
            _ => {}
        }
    }

    let mut sql = Vec::new();
    if !properties.is_empty() {
        sql.push(writer.set_properties(&properties));
    }
    let optimize = format!("OPTIMIZE {} REWRITE DATA USING BIN_PACK", writer.table);
    sql.extend(once_per_condition(optimize, conditions));
    sql
}
