//! Removing what a table no longer needs.

use icesonde_core::SnapshotId;
use icesonde_core::quoting::Engine;
use icesonde_core::selection::FileKind;
use icesonde_maintenance::bin_pack::{MIN_INPUT_FILES, REWRITE_ALL, TARGET};
use icesonde_maintenance::checks::deletes::DanglingDeletes;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::drop_partitions::OldPartitions;
use icesonde_maintenance::expire_snapshots::{CheckpointPolicy, Expiry, TRINO_LEAST_AGE_MS};
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::safeguards::{frees_foreign_file, may_drop_dangling, specs_to_keep};
use icesonde_maintenance::storage_breakdown::{ObjectUse, StorageBreakdown};
use icesonde_maintenance::{expire_snapshots, safeguards};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::Statements;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::properties::target_size;

use super::rewrite::rewrite_refusal;
use super::writer::{
    engine_statement, for_each_engine, no_statement, refused_statements, spark_options,
    statements_if_current,
};
use crate::ages::short_age;

const NO_VACUUM: &str = "Athena has only VACUUM, which both expires snapshots and removes orphans, by ages that are set on the table for good. It would delete more than is counted here.";

pub(crate) fn expire(context: &SnapshotContext, expiry: &Expiry) -> Option<Statements> {
    if let Some(reason) = safeguards::against_expiry(context) {
        return refused_statements(context, &reason);
    }
    let Expiry {
        age_ms,
        count,
        policy,
        ..
    } = *expiry;
    let is_own_count =
        expire_snapshots::own_settings(context.table).is_ok_and(|(_, own)| own == count);
    let frees_foreign_file = frees_foreign_file(context, expiry);
    statements_if_current(context, |writer, engine| match engine {
        Engine::Athena => no_statement(NO_VACUUM),
        _ if let Some(reason) = safeguards::against_handing_off(context, false) => no_statement(&super::writer::refusal_text(&reason)),
        _ if frees_foreign_file => no_statement(
            "An engine would also delete files outside the table's folders, which may belong to something else. The page can expire the snapshots and delete no file.",
        ),
        _ if !expiry.follows_policy => no_statement(
            "An engine would go by the branch's own max-snapshot-age-ms, and remove a streaming job's last checkpoint.",
        ),
        Engine::Spark => {
            let Some(older_than) = writer.dialect.instant(policy.older_than_ms) else {
                return no_statement("No snapshot is that old.");
            };
            engine_statement([writer.call("expire_snapshots", [("older_than", older_than), ("retain_last", count.to_string())])], "")
        }
        Engine::Trino if expiry.held_by.is_some() => {
            no_statement("Trino takes an age and not a time, so it cannot be held to a streaming job's last checkpoint.")
        }
        Engine::Trino => {
            let retain = if is_own_count { String::new() } else { format!(", retain_last => {count}") };
            let notes = [
                (
                    age_ms < TRINO_LEAST_AGE_MS,
                    "Trino refuses an age under 7 days unless iceberg.expire-snapshots.min-retention is lowered. ",
                ),
                (!is_own_count, "Older releases lack retain_last. "),
                (true, "It may leave some replaced files behind for remove_orphan_files."),
            ];
            let note = String::from_iter(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note));
            engine_statement(
                [writer.execute(&format!("expire_snapshots(retention_threshold => '{}'{retain})", short_age(age_ms)))],
                note,
            )
        }
    })
    .map(|all| {
        let checkpoints = if expiry.checkpoints == CheckpointPolicy::Expire { "expire" } else { "" }.to_owned();
        let values = [("age", short_age(age_ms)), ("count", count.to_string()), ("checkpoints", checkpoints)];
        all.or_commit(Draft::new("expire-snapshots", values))
    })
}

pub(crate) fn remove_orphans(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
    guard_ms: i64,
) -> Option<Statements> {
    let refusal = safeguards::against_deleting(context, breakdown);
    if let Some(reason) = refusal.or_else(|| safeguards::against_newer_metadata(context, breakdown))
    {
        return refused_statements(context, &reason);
    }
    statements_if_current(context, |writer, engine| match engine {
        _ if let Some(reason) = safeguards::against_handing_off(context, true) => {
            no_statement(&super::writer::refusal_text(&reason))
        }
        Engine::Spark => {
            let Some(older_than) = writer.dialect.instant(breakdown.cutoff_ms) else {
                return no_statement("No file is that old.");
            };
            engine_statement(
                [writer.call("remove_orphan_files", [("older_than", older_than)])],
                "Add dry_run => true to see Spark's own list first.",
            )
        }
        Engine::Trino if breakdown.listed(ObjectUse::Hidden).next().is_some() => no_statement(
            "Trino would also delete the files with hidden names, which are not counted here.",
        ),
        Engine::Trino => {
            let note = if guard_ms < TRINO_LEAST_AGE_MS {
                "Trino's least age is 7 days, so it leaves the younger candidates."
            } else {
                ""
            };
            engine_statement(
                [writer.execute(&format!(
                    "remove_orphan_files(retention_threshold => '{}')",
                    short_age(guard_ms.max(TRINO_LEAST_AGE_MS))
                ))],
                note,
            )
        }
        Engine::Athena => no_statement(NO_VACUUM),
    })
    .map(|all| {
        all.or_commit(Draft::new(
            "remove-orphans",
            [("guard", short_age(guard_ms))],
        ))
    })
}

pub(crate) fn rewrite_manifests(context: &SnapshotContext, spec_ids: &[i32]) -> Option<Statements> {
    statements_if_current(context, |writer, engine| match engine {
        Engine::Spark => engine_statement(
            spec_ids
                .iter()
                .map(|id| writer.call("rewrite_manifests", [("spec_id", id.to_string())])),
            "",
        ),
        Engine::Trino => engine_statement(
            [writer.execute("optimize_manifests")],
            "Older releases, such as 434, lack it.",
        ),
        Engine::Athena => no_statement("Athena has no statement for manifests."),
    })
    .map(|all| all.or_commit(Draft::new("rewrite-manifests", [])))
}

pub(crate) fn remove_dangling(
    context: &SnapshotContext,
    dangling: &DanglingDeletes,
) -> Option<Statements> {
    let DanglingDeletes {
        has_positions,
        has_equalities,
        ..
    } = *dangling;
    statements_if_current(context, |writer, engine| {
        let positions =
            spark_options([(TARGET, target_size(context.table, FileKind::Deletes).0.to_string()), (REWRITE_ALL, "true".to_owned())]);
        let equalities = spark_options([
            (TARGET, context.target_size().to_string()),
            (MIN_INPUT_FILES, "2".to_owned()),
            ("remove-dangling-deletes", "true".to_owned()),
        ]);
        let calls = [
            has_positions.then(|| writer.call("rewrite_position_delete_files", [positions])),
            has_equalities.then(|| writer.call("rewrite_data_files", [equalities])),
        ];
        // Spark drops equality deletes only in a compaction, which needs the checks of any other.
        let compaction = RewriteRequest::all(context, RewriteOrder::BinPack, context.all_partitions().map(|(id, _)| id).collect());
        match engine {
            Engine::Spark if has_equalities && !may_drop_dangling(context) => no_statement(
                "Spark would also drop the equality deletes of an unpartitioned spec, though they still apply, and so bring their rows back.",
            ),
            Engine::Spark if has_equalities && let Some(reason) = rewrite_refusal(&compaction, context, &specs_to_keep(context)) => no_statement(&reason),
            Engine::Spark if has_equalities => engine_statement(
                calls.into_iter().flatten(),
                "Spark drops equality deletes only as part of a compaction that rewrites something.",
            ),
            Engine::Spark => engine_statement(calls.into_iter().flatten(), ""),
            _ => no_statement(
                "This engine has no statement for them. A later commit drops those that are older than every data file.",
            ),
        }
    })
    .map(|all| all.or_commit(Draft::new("drop-dangling-deletes", [])))
}

pub(crate) fn delete_before(
    context: &SnapshotContext,
    old_partitions: &OldPartitions,
) -> Option<Statements> {
    let column = old_partitions.column;
    let has_null = context
        .all_partitions()
        .any(|(id, _)| context.live.partitions.get(id).values.contains(&None));
    statements_if_current(context, |writer, _| {
        if old_partitions.has_other_specs {
            return no_statement(
                "Some files are not partitioned by a date in this column, and a DELETE would remove rows there that are not counted here. Delete rows, under Change, counts them all.",
            );
        }
        let Some(name) = writer.dialect.column(&context.table.metadata, column) else {
            return no_statement("The column is no longer in the schema.");
        };
        let condition = match context.table.columns.kind(column) {
            // Text that is no date may sort before the date.
            ValueKind::String => {
                let days = old_partitions.starts.iter().filter_map(|start| writer.dialect.time(ValueKind::String, *start));
                format!("{name} IN ({})", Vec::from_iter(days).join(", "))
            }
            kind => {
                let [first, cut] = [old_partitions.starts.first(), Some(&old_partitions.cut)].map(|time| writer.dialect.time(kind, *time?));
                match (first, cut) {
                    (_, Some(cut)) if !has_null => format!("{name} < {cut}"),
                    // To Iceberg, a null partition lies before every date.
                    (Some(first), Some(cut)) => format!("{name} >= {first} AND {name} < {cut}"),
                    _ => return no_statement("The date is outside the years 1 to 9999."),
                }
            }
        };
        let table = writer.dialect.table_in_query(&context.subject);
        engine_statement(
            [format!("DELETE FROM {table} WHERE {condition}")],
            "This deletes rows. You can roll back until the earlier snapshots expire.",
        )
    })
    .map(|all| {
        let before = old_partitions.cut.to_string().trim_end_matches(" 00:00:00").to_owned();
        all.or_commit(Draft::new("drop-partitions", [("date-column", column.to_string()), ("before", before)]))
    })
}

pub(crate) fn roll_back(context: &SnapshotContext, to: SnapshotId) -> Statements {
    const UNDONE: &str =
        "It undoes every later commit on main, the good ones too. Stop the writers first.";
    for_each_engine(context, |writer, engine| {
        match (engine, context.subject.name.split_last()) {
            (Engine::Spark, _) => engine_statement(
                [writer.call("rollback_to_snapshot", [("snapshot_id", to.to_string())])],
                UNDONE,
            ),
            (Engine::Trino, Some((own, namespace))) => {
                let [schema, table] =
                    [&namespace.join("."), own].map(|name| writer.dialect.string(name));
                let call = format!(
                    "CALL {}.system.rollback_to_snapshot({schema}, {table}, {to})",
                    writer.catalog()
                );
                engine_statement(
                    [call],
                    format!(
                        "{UNDONE} Newer releases prefer ALTER TABLE … EXECUTE rollback_to_snapshot."
                    ),
                )
            }
            _ => no_statement("Athena has no statement for a rollback."),
        }
    })
    .or_commit(Draft::new("roll-back", [("to", to.to_string())]))
}
