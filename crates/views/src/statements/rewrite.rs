//! Rewriting data files.

use std::collections::BTreeSet;

use icesonde_core::quoting::Engine;
use icesonde_core::units::{count, counted};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::bin_pack::{DELETE_FILES, MIN_INPUT_FILES, TARGET};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards;
use icesonde_maintenance::safeguards::{may_drop_dangling, specs_to_keep};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};
use icesonde_spec::partition::SortField;

use super::scope::{PartitionScope, any_of};
use super::writer::{
    StatementWriter, engine_statement, no_statement, refused_statements, spark_options,
    statements_if_current,
};

const MAX_LABELS: usize = 500;
const MOVES_ROWS: &str = "An engine would move rows from an older partition spec to the current one, out of reach of a running job that deletes by key. The page can rewrite them in place, or move them once that job has stopped.";

/// As Trino reads it, where MB is 1,048,576 bytes.
fn data_size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) {
        format!("'{}MB'", bytes >> 20)
    } else {
        format!("'{bytes}B'")
    }
}

/// As Spark's `sort_order` and the page's form take them.
fn sort_keys(context: &SnapshotContext, dialect: EngineDialect, fields: &[SortField]) -> String {
    let key = |field: &SortField| {
        let term = dialect.term(&context.table.metadata, &field.term)?;
        Some(format!(
            "{term} {} {}",
            field.direction.to_uppercase(),
            field.null_order.to_uppercase().replace('-', " ")
        ))
    };
    Vec::from_iter(fields.iter().filter_map(key)).join(", ")
}

/// For a form. Empty, which means all, where that is what they are or they would make too long a link.
pub(crate) fn partition_labels(context: &SnapshotContext, partitions: &BTreeSet<u32>) -> String {
    let chosen = context
        .all_partitions()
        .filter(|(id, _)| partitions.contains(id));
    let labels =
        Vec::from_iter(chosen.map(|(id, _)| context.live.partitions.selection(id).label()));
    let is_listed = labels.len() < context.all_partitions().count() && labels.len() <= MAX_LABELS;
    if is_listed && !labels.iter().any(|label| label.contains(['\n', '\r'])) {
        labels.join("\n")
    } else {
        String::new()
    }
}

pub(crate) fn rewrite_statements(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
) -> Option<Statements> {
    rewrite_statements_keeping(rewrite, context, &specs_to_keep(context))
}

/// There are none that would move rows out of `kept_specs`.
pub(crate) fn rewrite_statements_keeping(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
    kept_specs: &[i32],
) -> Option<Statements> {
    if let Some(reason) = safeguards::against_rewrite(context) {
        return refused_statements(context, &reason);
    }
    statements_if_current(context, |writer, _| {
        rewrite_statement(rewrite, writer, kept_specs)
    })
    .map(|all| all.or_commit(draft(rewrite, context)))
}

/// Why no engine is to make it, as sentences.
pub(super) fn rewrite_refusal(
    rewrite: &RewriteRequest,
    context: &SnapshotContext,
    kept_specs: &[i32],
) -> Option<String> {
    let is_kept = |id: &u32| kept_specs.contains(&context.live.partitions.get(*id).spec_id);
    match safeguards::against_rewrite(context) {
        Some(reason) => Some(super::writer::refusal_text(&reason)),
        None => rewrite
            .partitions
            .iter()
            .any(is_kept)
            .then(|| MOVES_ROWS.to_owned()),
    }
}

fn draft(rewrite: &RewriteRequest, context: &SnapshotContext) -> Draft {
    let names = |ids: &[i32]| {
        Vec::from_iter(
            ids.iter()
                .filter_map(|id| EngineDialect(Engine::Trino).column(&context.table.metadata, *id)),
        )
        .join(", ")
    };
    let (kind, by) = match &rewrite.order {
        RewriteOrder::BinPack => ("bin-pack", String::new()),
        RewriteOrder::Declared => ("sort", String::new()),
        RewriteOrder::Sort(fields) => (
            "sort",
            sort_keys(context, EngineDialect(Engine::Trino), fields)
                .replace(" ASC NULLS FIRST", ""),
        ),
        RewriteOrder::Z(ids) => ("z-order", names(ids)),
    };
    let options = rewrite
        .planner
        .unusual()
        .into_iter()
        .filter(|_| matches!(rewrite.order, RewriteOrder::BinPack));
    let options = Vec::from_iter(options.map(|(name, value)| format!("{name}={value}"))).join("\n");
    let target = Some(rewrite.planner.target).filter(|target| *target != context.target_size());
    let target = target.map(|size| size.to_string()).unwrap_or_default();
    let partitions = partition_labels(context, &rewrite.partitions);
    Draft::new(
        "optimize",
        [
            ("kind", kind.to_owned()),
            ("by", by),
            ("target", target),
            ("options", options),
            ("partitions", partitions),
        ],
    )
}

pub(super) fn rewrite_statement(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    kept_specs: &[i32],
) -> EngineStatement {
    if let Some(reason) = rewrite_refusal(rewrite, writer.context, kept_specs) {
        return no_statement(&reason);
    }
    let scope = PartitionScope::new(writer.context, &rewrite.partitions, writer.dialect.0);
    if scope.covered_specs.iter().any(|id| kept_specs.contains(id)) {
        return no_statement(MOVES_ROWS);
    }
    if scope.asked > 0 && scope.covered == 0 {
        return no_statement("The partitions at fault hold no data file that could be rewritten.");
    }
    let (
        StatementWriter {
            context,
            dialect,
            table,
        },
        conditions,
    ) = (writer, scope.conditions(writer.dialect));
    let wider = match scope.covered > scope.asked {
        true => format!(
            "It covers {}, though only {} of them need it: this engine takes no narrower condition.",
            counted(scope.covered, "partition"),
            count(scope.asked)
        ),
        false => String::new(),
    };
    let each = |statement: String| match conditions.is_empty() {
        true => vec![statement],
        false => conditions
            .iter()
            .map(|condition| format!("{statement}\n  WHERE {condition}"))
            .collect(),
    };
    match (dialect.0, &rewrite.order) {
        (Engine::Spark, _) => engine_statement([call(rewrite, writer, &conditions)], wider),
        (Engine::Trino, RewriteOrder::Declared | RewriteOrder::Sort(_) | RewriteOrder::Z(_)) => {
            no_statement(
                "Trino sorts only within each file that it writes, which leaves the files' ranges overlapping.",
            )
        }
        (Engine::Athena, RewriteOrder::Declared | RewriteOrder::Sort(_) | RewriteOrder::Z(_)) => {
            no_statement("Athena's OPTIMIZE only packs files, and does not sort them.")
        }
        (Engine::Trino | Engine::Athena, _) if context.table.metadata.format_version >= 3 => {
            no_statement("This engine's manual has no compaction for format version 3.")
        }
        (Engine::Trino, _) => {
            let target = format!(
                "SET SESSION {}.target_max_file_size = {}",
                writer.catalog(),
                data_size(rewrite.planner.target)
            );
            let threshold = data_size(
                rewrite
                    .planner
                    .min_size
                    .max(rewrite.largest.saturating_add(1)),
            );
            let optimize =
                each(writer.execute(&format!("optimize(file_size_threshold => {threshold})")));
            engine_statement(
                [target].into_iter().chain(optimize),
                format!(
                    "Trino takes every file under the threshold, so it may rewrite more than is predicted. {wider}"
                ),
            )
        }
        (Engine::Athena, _) if rewrite.planner.rewrites_all => {
            no_statement("Athena's OPTIMIZE cannot be made to rewrite files of a good size.")
        }
        (Engine::Athena, _) => {
            let thresholds = rewrite
                .planner
                .unusual()
                .into_iter()
                .filter_map(|(option, value)| match option {
                    MIN_INPUT_FILES => Some(("optimize_rewrite_data_file_threshold", value)),
                    DELETE_FILES => Some(("optimize_rewrite_delete_file_threshold", value)),
                    _ => None,
                });
            let threshold = Some(Vec::from_iter(thresholds))
                .filter(|all| !all.is_empty())
                .map(|all| writer.set_properties(&all));
            let optimize = each(format!("OPTIMIZE {table} REWRITE DATA USING BIN_PACK"));
            engine_statement(
                threshold.into_iter().chain(optimize),
                format!(
                    "Athena takes no target size, and writes files of its own choosing. {wider}"
                ),
            )
        }
    }
}

fn call(rewrite: &RewriteRequest, writer: &StatementWriter, conditions: &[String]) -> String {
    let StatementWriter {
        context, dialect, ..
    } = writer;
    let names = |ids: &[i32]| {
        Vec::from_iter(
            ids.iter()
                .filter_map(|id| dialect.column(&context.table.metadata, *id)),
        )
    };
    let sort_order = match &rewrite.order {
        RewriteOrder::BinPack | RewriteOrder::Declared => None,
        RewriteOrder::Sort(fields) => Some(sort_keys(context, *dialect, fields)),
        RewriteOrder::Z(ids) => Some(format!("zorder({})", names(ids).join(", "))),
    };
    let strategy = if matches!(rewrite.order, RewriteOrder::BinPack) {
        "'binpack'"
    } else {
        "'sort'"
    };
    let drops_deletes = (rewrite.planner.delete_files == 1 && may_drop_dangling(context))
        .then(|| ("remove-dangling-deletes", "true".to_owned()));
    let options = [(TARGET, rewrite.planner.target.to_string())]
        .into_iter()
        .chain(rewrite.planner.unusual())
        .chain(drops_deletes);
    let arguments = [
        Some(("strategy", strategy.to_owned())),
        sort_order.map(|order| ("sort_order", dialect.string(&order))),
        (!conditions.is_empty()).then(|| ("where", dialect.string(&any_of(conditions)))),
        Some(spark_options(options)),
    ];
    writer.call("rewrite_data_files", arguments.into_iter().flatten())
}
