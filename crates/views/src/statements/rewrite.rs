//! Writes the statements that rewrite data files.

use std::collections::BTreeSet;

use icesonde_core::quoting::Engine;
use icesonde_core::units::{count, counted};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::bin_pack::{DELETE_FILE_THRESHOLD, MIN_INPUT_FILES, TARGET_SIZE};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards;
use icesonde_maintenance::safeguards::{may_drop_dangling, specs_to_keep};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};
use icesonde_spec::partition::SortField;

use super::scope::{PartitionScope, any_of};
use super::writer::{
    StatementWriter, engine_statement, no_statement, refusal_text, refused_statements,
    spark_options, statements_if_current,
};

/// The most partitions that a link to a form lists.
const MAX_LABELS: usize = 500;
const MOVES_ROWS: &str = "An engine would move rows from an older partition spec to the current \
    one, out of reach of a running job that deletes by key. The page can rewrite them in place, or \
    move them once that job has stopped.";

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

/// Says in sentences why no engine is to make a rewrite, or returns `None` if one may.
pub(super) fn rewrite_refusal(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
    kept_specs: &[i32],
) -> Option<String> {
    if let Some(reason) = safeguards::data_rewrite_refusal(context) {
        return Some(refusal_text(&reason));
    }
    let is_of_kept_spec = |id: &u32| kept_specs.contains(&context.live.partitions.get(*id).spec_id);
    let moves_rows = rewrite.partitions.iter().any(is_of_kept_spec);
    moves_rows.then(|| MOVES_ROWS.to_owned())
}

/// Lists partitions for a form, one on each line.
///
/// The text is empty, which means all, if they are all, would make too long a link, or have a line
/// break in a label.
pub(crate) fn partition_labels(context: &SnapshotContext, partitions: &BTreeSet<u32>) -> String {
    let labels: Vec<_> = context
        .all_partitions()
        .filter(|(id, _)| partitions.contains(id))
        .map(|(id, _)| context.live.partitions.selection(id).label())
        .collect();
    let is_all = labels.len() == context.all_partitions().count();
    let has_line_break = labels.iter().any(|label| label.contains(['\n', '\r']));
    if is_all || labels.len() > MAX_LABELS || has_line_break {
        return String::new();
    }
    labels.join("\n")
}

/// Writes sort fields as Spark's `sort_order` and the page's form take them.
fn sort_keys(context: &SnapshotContext, dialect: EngineDialect, fields: &[SortField]) -> String {
    let key = |field: &SortField| {
        let term = dialect.partition_term(&context.table.metadata, &field.term)?;
        let direction = field.direction.to_uppercase();
        let null_order = field.null_order.to_uppercase().replace('-', " ");
        Some(format!("{term} {direction} {null_order}"))
    };
    Vec::from_iter(fields.iter().filter_map(key)).join(", ")
}

fn column_list(context: &SnapshotContext, dialect: EngineDialect, field_ids: &[i32]) -> String {
    let names = field_ids
        .iter()
        .filter_map(|id| dialect.column_path(&context.table.metadata, *id));
    Vec::from_iter(names).join(", ")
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
    let engine = writer.dialect.engine;
    if let Some(reason) = rewrite_refusal(rewrite, writer.context, kept_specs) {
        return no_statement(&reason);
    }
    let scope = PartitionScope::new(writer.context, &rewrite.partitions, engine);
    if scope.covered_specs.iter().any(|id| kept_specs.contains(id)) {
        return no_statement(MOVES_ROWS);
    }
    if scope.asked > 0 && scope.covered == 0 {
        return no_statement("The partitions at fault hold no data file that could be rewritten.");
    }

    let conditions = scope.conditions(writer.dialect);
    let scope_note = if scope.covered > scope.asked {
        format!(
            "It covers {}, though only {} of them need it: this engine takes no narrower \
             condition.",
            counted(scope.covered, "partition"),
            count(scope.asked)
        )
    } else {
        String::new()
    };
    let sorts = !matches!(rewrite.order, RewriteOrder::BinPack);
    match engine {
        Engine::Spark => engine_statement([spark_call(rewrite, writer, &conditions)], scope_note),
        Engine::Trino if sorts => no_statement(
            "Trino sorts only within each file that it writes, which leaves the files' ranges \
             overlapping.",
        ),
        Engine::Athena if sorts => {
            no_statement("Athena's OPTIMIZE only packs files, and does not sort them.")
        }
        Engine::Trino | Engine::Athena if writer.context.table.metadata.format_version >= 3 => {
            no_statement("This engine's manual has no compaction for format version 3.")
        }
        Engine::Trino => engine_statement(
            trino_optimize(rewrite, writer, &conditions),
            format!(
                "Trino takes every file under the threshold, so it may rewrite more than is \
                 predicted. {scope_note}"
            ),
        ),
        Engine::Athena if rewrite.planner.rewrites_all => {
            no_statement("Athena's OPTIMIZE cannot be made to rewrite files of a good size.")
        }
        Engine::Athena => engine_statement(
            athena_optimize(rewrite, writer, &conditions),
            format!(
                "Athena takes no target size, and writes files of its own choosing. {scope_note}"
            ),
        ),
    }
}

fn spark_call(rewrite: &RewriteRequest, writer: &StatementWriter, conditions: &[String]) -> String {
    let context = writer.context;
    let dialect = writer.dialect;
    let strategy = match rewrite.order {
        RewriteOrder::BinPack => "'binpack'",
        _ => "'sort'",
    };
    let sort_order = match &rewrite.order {
        RewriteOrder::BinPack | RewriteOrder::TableSortOrder => None,
        RewriteOrder::Sort(fields) => Some(sort_keys(context, dialect, fields)),
        RewriteOrder::ZOrder(ids) => {
            Some(format!("zorder({})", column_list(context, dialect, ids)))
        }
    };

    let mut options = vec![(TARGET_SIZE, rewrite.planner.target_size.to_string())];
    options.extend(rewrite.planner.non_default_options());
    if rewrite.planner.delete_file_threshold == 1 && may_drop_dangling(context) {
        options.push(("remove-dangling-deletes", "true".to_owned()));
    }

    let mut arguments = vec![("strategy", strategy.to_owned())];
    if let Some(sort_order) = sort_order {
        arguments.push(("sort_order", dialect.string_literal(&sort_order)));
    }
    if !conditions.is_empty() {
        arguments.push(("where", dialect.string_literal(&any_of(conditions))));
    }
    arguments.push(("options", spark_options(&options)));
    writer.call("rewrite_data_files", arguments)
}

fn trino_optimize(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    conditions: &[String],
) -> Vec<String> {
    let planner = &rewrite.planner;
    let mut sql = vec![format!(
        "SET SESSION {}.target_max_file_size = {}",
        writer.catalog(),
        trino_data_size(planner.target_size)
    )];

    // Trino takes the files under its threshold, which must so lie above the largest to rewrite.
    let threshold = trino_data_size(
        planner
            .min_size
            .max(rewrite.largest_file_size.saturating_add(1)),
    );
    let optimize = writer.execute(&format!("optimize(file_size_threshold => {threshold})"));
    sql.extend(once_per_condition(optimize, conditions));
    sql
}

/// Writes a size as Trino reads it, where MB is 1,048,576 bytes.
fn trino_data_size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) {
        format!("'{}MB'", bytes >> 20)
    } else {
        format!("'{bytes}B'")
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

/// Repeats a statement with each condition as its `WHERE`. With none, it is for the whole table.
fn once_per_condition(statement: String, conditions: &[String]) -> Vec<String> {
    if conditions.is_empty() {
        return vec![statement];
    }
    conditions
        .iter()
        .map(|condition| format!("{statement}\n  WHERE {condition}"))
        .collect()
}
