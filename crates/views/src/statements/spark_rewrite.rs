//! Writes Spark's `rewrite_data_files`, and the calls that clear the delete files it has applied.

use icesonde_core::Result;
use icesonde_core::selection::FileKind;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::bin_pack::{REWRITE_ALL, TARGET_SIZE};
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::delete_costs::PartitionDeleteCost;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards::may_drop_dangling;
use icesonde_protocol::diagnosis::EngineStatement;
use icesonde_protocol::prediction::TableMeasure;
use icesonde_spec::partition::SortField;
use icesonde_table::properties::target_size;

use super::forecast::{in_words, predict, records_after_rewrite};
use super::scope::{PartitionScope, any_of};
use super::writer::{StatementWriter, engine_statement, spark_options};

/// Whether a `rewrite_data_files` goes on to remove the table's dangling delete files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DanglingOption {
    Remove,
    Leave,
}

/// Writes the rewrite of the partitions that `scope` covers, with what it is expected to leave.
pub(super) fn statement(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    scope: &PartitionScope,
) -> Result<EngineStatement> {
    let context = writer.context;
    let covered = context
        .all_partitions()
        .filter(|(id, _)| scope.covered.contains(id));
    let plan = rewrite.planner.plan(context, covered)?;
    let files = plan
        .groups_to_rewrite()
        .flat_map(|group| group.data_files());
    let PartitionDeleteCost {
        distinct: deletes, ..
    } = context
        .delete_costs()?
        .partition_cost(&Vec::from_iter(files.copied()))?;

    let mut notes = vec![scope.note()];
    let conditions = scope.conditions(writer.dialect);
    let has_misplaced = deletes.files() > 0 && has_misplaced_positions(context)?;
    let dangling = if deletes.files() == 0 {
        DanglingOption::Leave
    } else if has_misplaced || !may_drop_dangling(context) {
        notes.push(KEEPS_DELETES.to_owned());
        DanglingOption::Leave
    } else {
        DanglingOption::Remove
    };
    let mut sql = vec![rewrite_call(rewrite, writer, &conditions, dangling)];
    // That option keeps the position deletes of the last commit, and all of an unpartitioned table.
    // From version 3 on, the rewrite itself removes a file's deletion vector.
    if deletes.position_files > 0 && !has_misplaced && context.table.metadata.format_version < 3 {
        sql.push(rewrite_positions_call(writer, &conditions));
    }
    if deletes.equality_files > 0 && is_never_partitioned(context) {
        sql.insert(0, merge_manifests_call(writer));
        notes.push(format!("{MERGES_MANIFESTS} {KEEPS_LAST_DELETES}"));
    }

    let mut predictions = Vec::new();
    if rewrite.order == RewriteOrder::BinPack {
        let after = plan.files_after(context.live.totals().data_files);
        predictions.push(predict(TableMeasure::DataFiles, after));
        if scope.covered.iter().any(|id| !context.is_selected(*id)) {
            let files = in_words(after, "data file");
            notes.push(format!("The rewrite leaves the whole table with {files}."));
        }
    }
    predictions.extend(records_after_rewrite(context, deletes.files() > 0));
    notes.retain(|note| !note.is_empty());
    Ok(engine_statement(sql, notes.join(" ")).predicting(predictions))
}

const KEEPS_DELETES: &str = "Some delete files remain, because Spark's cleanup would also drop \
    delete files that still apply. Drop dangling deletes, under Change, removes the unused delete \
    files safely.";

const KEEPS_LAST_DELETES: &str = "The last commit's equality delete files may remain as dangling \
    deletes. Drop dangling deletes, under Change, removes them.";

/// Says why [`merge_manifests_call`] comes before a rewrite.
pub(super) const MERGES_MANIFESTS: &str = "The manifests are merged first. In an unpartitioned \
    table, a rewrite otherwise drops the equality deletes of only a few manifests.";

/// Writes the `rewrite_manifests` after which a rewrite of an unpartitioned table finds all the
/// delete files that it can drop.
pub(super) fn merge_manifests_call(writer: &StatementWriter) -> String {
    writer.call("rewrite_manifests", [])
}

/// Tells whether the table's only spec is unpartitioned. Spark then ignores
/// `remove-dangling-deletes`, and a commit drops only what is older than every data file.
pub(super) fn is_never_partitioned(context: &SnapshotContext) -> bool {
    matches!(&context.table.metadata.partition_specs[..], [only] if !only.is_partitioned())
}

/// Tells whether Spark's clean-ups would drop a position delete file that still applies.
pub(super) fn has_misplaced_positions(context: &SnapshotContext) -> Result<bool> {
    let every_data_file = context.all_partitions().flat_map(|(_, files)| files);
    context
        .delete_costs()?
        .has_misplaced_positions(every_data_file)
}

/// Writes `rewrite_data_files` for the rows that meet any of the conditions or, with none, all.
pub(super) fn rewrite_call(
    rewrite: &RewriteRequest,
    writer: &StatementWriter,
    conditions: &[String],
    dangling: DanglingOption,
) -> String {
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
    if dangling == DanglingOption::Remove {
        options.push(("remove-dangling-deletes", "true".to_owned()));
    }

    let mut arguments = vec![("strategy", strategy.to_owned())];
    if let Some(sort_order) = sort_order {
        arguments.push(("sort_order", dialect.string_literal(&sort_order)));
    }
    arguments.extend(where_argument(writer, conditions));
    arguments.push(("options", spark_options(&options)));
    writer.call("rewrite_data_files", arguments)
}

/// Writes `rewrite_position_delete_files`, which drops the positions of data files that are gone.
pub(super) fn rewrite_positions_call(writer: &StatementWriter, conditions: &[String]) -> String {
    let target = target_size(writer.context.table, FileKind::Deletes).bytes;
    let options = spark_options(&[
        (TARGET_SIZE, target.to_string()),
        (REWRITE_ALL, "true".to_owned()),
    ]);
    let arguments = where_argument(writer, conditions)
        .into_iter()
        .chain([("options", options)]);
    writer.call("rewrite_position_delete_files", arguments)
}

fn where_argument(
    writer: &StatementWriter,
    conditions: &[String],
) -> Option<(&'static str, String)> {
    (!conditions.is_empty()).then(|| ("where", writer.dialect.string_literal(&any_of(conditions))))
}

/// Writes sort fields as Spark's `sort_order` and the page's form take them.
pub(super) fn sort_keys(
    context: &SnapshotContext,
    dialect: EngineDialect,
    fields: &[SortField],
) -> String {
    let key = |field: &SortField| {
        let term = dialect.partition_term(&context.table.metadata, &field.term)?;
        let direction = field.direction.to_uppercase();
        let null_order = field.null_order.to_uppercase().replace('-', " ");
        Some(format!("{term} {direction} {null_order}"))
    };
    Vec::from_iter(fields.iter().filter_map(key)).join(", ")
}

/// Writes the columns with these field ids, with commas between them.
pub(super) fn column_list(
    context: &SnapshotContext,
    dialect: EngineDialect,
    field_ids: &[i32],
) -> String {
    let names = field_ids
        .iter()
        .filter_map(|id| dialect.column_path(&context.table.metadata, *id));
    Vec::from_iter(names).join(", ")
}
