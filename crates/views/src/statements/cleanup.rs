//! Writes the statements that remove what a table no longer needs.

use chrono::NaiveDateTime;
use icesonde_core::SnapshotId;
use icesonde_core::amount::saturating_sum;
use icesonde_core::quoting::Engine;
use icesonde_core::units::DAY_MS;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::drop_partitions::OldPartitions;
use icesonde_maintenance::expire_snapshots::{CheckpointPolicy, Expiry, TRINO_MIN_RETENTION_MS};
use icesonde_maintenance::safeguards::{Cleanup, frees_foreign_file};
use icesonde_maintenance::storage_breakdown::{ObjectUse, StorageBreakdown};
use icesonde_maintenance::{expire_snapshots, safeguards};
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{EngineStatement, Statements};
use icesonde_protocol::prediction::{Certainty, Prediction, TableMeasure};
use icesonde_spec::retention::RetentionPolicy;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::parallel_reads::is_damage;

pub(crate) use super::dangling::remove_dangling;
use super::forecast::{prediction, same_files};
use super::writer::{
    StatementWriter, engine_statement, for_each_engine, no_statement, refusal_text,
    refused_statements, statements_if_current,
};
use crate::ages::short_age;
use crate::notes::cut_text;

const NO_VACUUM: &str = "Athena has only VACUUM, which both expires snapshots and removes orphan \
    files, using ages that are set permanently in table properties. VACUUM would delete more than \
    is counted here.";

/// Expires snapshots. An engine gets no statement that could remove more than `expiry` does.
pub(crate) fn expire(context: &SnapshotContext, expiry: &Expiry) -> Option<Statements> {
    if let Some(reason) = safeguards::expiry_refusal(context) {
        return refused_statements(context, &reason);
    }
    let refusal = expiry_refusal(context, expiry);
    let statements = statements_if_current(context, |writer, engine| match (engine, &refusal) {
        (Engine::Athena, _) => no_statement(NO_VACUUM),
        (_, Some(refusal)) => no_statement(refusal),
        (Engine::Spark, None) if has_unreadable_history(context) => no_statement(
            "Spark's expire_snapshots fails after its commit, and deletes nothing, if a snapshot \
             has a manifest or a manifest list that cannot be read.",
        ),
        (Engine::Spark, None) => expire_in_spark(writer, expiry),
        (Engine::Trino, None) => expire_in_trino(writer, expiry),
    })?;

    let checkpoints = if expiry.checkpoints == CheckpointPolicy::Expire {
        "expire"
    } else {
        ""
    };
    let values = [
        ("age", short_age(expiry.max_age_ms)),
        ("count", expiry.retain_last.to_string()),
        ("checkpoints", checkpoints.to_owned()),
    ];
    Some(statements.with_draft(Draft::new("expire-snapshots", values)))
}

/// Says why no engine is to make an expiry that the page itself may make.
fn expiry_refusal(context: &SnapshotContext, expiry: &Expiry) -> Option<String> {
    if let Some(reason) = safeguards::engine_cleanup_refusal(context, Cleanup::ExpireSnapshots) {
        return Some(refusal_text(&reason));
    }
    let refusal = if frees_foreign_file(context, expiry) {
        "An engine would also delete files outside the table's folders, which may belong to \
         something else. Icesonde can expire the snapshots without deleting any files."
    } else if !expiry.follows_policy {
        "An engine would follow the branch's own max-snapshot-age-ms, and remove a streaming job's \
         last checkpoint."
    } else {
        return None;
    };
    Some(refusal.to_owned())
}

fn has_unreadable_history(context: &SnapshotContext) -> bool {
    let history = context.collected.reachable.iter();
    history
        .flat_map(|reachable| &reachable.unread)
        .any(|file| is_damage(&file.problem))
}

fn expire_in_spark(writer: &StatementWriter, expiry: &Expiry) -> EngineStatement {
    let Some(older_than) = writer
        .dialect
        .timestamptz_literal(expiry.policy.older_than_ms)
    else {
        return no_statement("No snapshot is that old.");
    };
    let arguments = [
        ("older_than", older_than),
        ("retain_last", expiry.retain_last.to_string()),
    ];
    engine_statement([writer.call("expire_snapshots", arguments)], "")
        .predicting([snapshots_left(writer.context, expiry, 0)])
        .predicting(same_files(writer.context))
}

/// Predicts the number of snapshots after an expiry that runs within a day, by when its cut-off has
/// moved on by up to `cutoff_drift_ms`.
fn snapshots_left(context: &SnapshotContext, expiry: &Expiry, cutoff_drift_ms: i64) -> Prediction {
    let left = expiry.retentions.len() as u64 - expiry.expired_count();
    let tomorrow = RetentionPolicy {
        now_ms: expiry.policy.now_ms.saturating_add(DAY_MS),
        older_than_ms: expiry.policy.older_than_ms.saturating_add(cutoff_drift_ms),
        ..expiry.policy
    };
    let retentions = tomorrow.apply(&context.table.metadata, 0).snapshots;
    let left_tomorrow = retentions.iter().filter(|kept| kept.is_retained()).count() as u64;
    let certainty = if left_tomorrow == left {
        Certainty::Exactly
    } else {
        Certainty::AtMost
    };
    prediction(TableMeasure::Snapshots, certainty, left)
}

fn expire_in_trino(writer: &StatementWriter, expiry: &Expiry) -> EngineStatement {
    if expiry.retaining_job.is_some() {
        return no_statement(
            "Trino accepts an age rather than a timestamp, so it cannot be made to keep a \
             streaming job's last checkpoint.",
        );
    }

    let mut note = String::new();
    if expiry.max_age_ms < TRINO_MIN_RETENTION_MS {
        note.push_str(
            "Trino refuses an age under 7 days unless iceberg.expire-snapshots.min-retention is \
             lowered. ",
        );
    }
    let is_tables_count = expire_snapshots::configured_retention(writer.context.table)
        .is_ok_and(|configured| configured.retain_last == expiry.retain_last);
    let mut retain_last = String::new();
    if !is_tables_count {
        retain_last = format!(", retain_last => {}", expiry.retain_last);
        note.push_str("Older Trino releases do not support retain_last. ");
    }
    note.push_str("Trino may leave some replaced files behind for remove_orphan_files.");

    let age = short_age(expiry.max_age_ms);
    let command = format!("expire_snapshots(retention_threshold => '{age}'{retain_last})");
    engine_statement([writer.execute(&command)], note)
        .predicting([snapshots_left(writer.context, expiry, DAY_MS)])
        .predicting(same_files(writer.context))
}

/// Removes the unreferenced files that are older than `guard_ms`.
pub(crate) fn remove_orphans(
    context: &SnapshotContext,
    breakdown: &StorageBreakdown,
    guard_ms: i64,
) -> Option<Statements> {
    let refusal = safeguards::deletion_refusal(context, breakdown)
        .or_else(|| safeguards::newer_metadata_refusal(context, breakdown));
    if let Some(reason) = refusal {
        return refused_statements(context, &reason);
    }

    let statements = statements_if_current(context, |writer, engine| {
        if let Some(reason) = safeguards::engine_cleanup_refusal(context, Cleanup::RemoveOrphans) {
            return no_statement(&refusal_text(&reason));
        }
        match engine {
            Engine::Spark => remove_orphans_in_spark(writer, breakdown),
            Engine::Trino => remove_orphans_in_trino(writer, breakdown, guard_ms),
            Engine::Athena => no_statement(NO_VACUUM),
        }
    })?;
    let draft = Draft::new("remove-orphans", [("guard", short_age(guard_ms))]);
    Some(statements.with_draft(draft))
}

fn remove_orphans_in_spark(
    writer: &StatementWriter,
    breakdown: &StorageBreakdown,
) -> EngineStatement {
    let Some(older_than) = writer.dialect.timestamptz_literal(breakdown.cutoff_ms) else {
        return no_statement("No file is that old.");
    };
    let call = writer.call("remove_orphan_files", [("older_than", older_than)]);
    engine_statement([call], "Add dry_run => true to see Spark's own list first.")
        .predicting(same_files(writer.context))
}

fn remove_orphans_in_trino(
    writer: &StatementWriter,
    breakdown: &StorageBreakdown,
    guard_ms: i64,
) -> EngineStatement {
    if breakdown
        .objects_with_use(ObjectUse::Hidden)
        .next()
        .is_some()
    {
        return no_statement(
            "Trino would also delete the files with hidden names, which are not counted here.",
        );
    }
    let note = if guard_ms < TRINO_MIN_RETENTION_MS {
        "Trino's minimum retention is 7 days, so it does not remove newer orphan files."
    } else {
        ""
    };
    let age = short_age(guard_ms.max(TRINO_MIN_RETENTION_MS));
    let command = format!("remove_orphan_files(retention_threshold => '{age}')");
    engine_statement([writer.execute(&command)], note).predicting(same_files(writer.context))
}

/// Merges manifests. Spark takes one call for each of the specs in `spec_ids`.
pub(crate) fn rewrite_manifests(context: &SnapshotContext, spec_ids: &[i32]) -> Option<Statements> {
    let statements = statements_if_current(context, |writer, engine| match engine {
        Engine::Spark => {
            let call = |id: &i32| writer.call("rewrite_manifests", [("spec_id", id.to_string())]);
            engine_statement(spec_ids.iter().map(call), "").predicting(same_files(context))
        }
        Engine::Trino => engine_statement(
            [writer.execute("optimize_manifests")],
            "Older Trino releases, such as 434, do not have optimize_manifests.",
        )
        .predicting(same_files(context)),
        Engine::Athena => no_statement("Athena has no statement that rewrites manifests."),
    })?;
    Some(statements.with_draft(Draft::new("rewrite-manifests", [])))
}

/// Deletes the rows of the partitions that lie wholly before a date, and no others.
pub(crate) fn delete_before(
    context: &SnapshotContext,
    old_partitions: &OldPartitions,
) -> Option<Statements> {
    let statements = statements_if_current(context, |writer, _| {
        if old_partitions.has_other_specs {
            return no_statement(
                "Some files are not partitioned by a date in this column, and a DELETE would also \
                 remove rows from those files, which are not counted here. To count all the rows, \
                 use Delete rows, under Change.",
            );
        }
        let Some(name) = writer
            .dialect
            .column_path(&context.table.metadata, old_partitions.column)
        else {
            return no_statement("The column is no longer in the schema.");
        };
        let Some(condition) = old_rows_condition(writer, &name, old_partitions) else {
            return no_statement("The date is outside the years 1 to 9999.");
        };
        let table = writer.dialect.table_in_query(&context.identity);
        engine_statement(
            [format!("DELETE FROM {table} WHERE {condition}")],
            "This deletes rows. You can roll back until the earlier snapshots expire.",
        )
        .predicting(files_left(context, old_partitions))
    })?;

    let values = [
        ("date-column", old_partitions.column.to_string()),
        ("before", cut_text(old_partitions.cutoff)),
    ];
    Some(statements.with_draft(Draft::new("drop-partitions", values)))
}

/// Predicts the data files and the records that dropping the partitions leaves.
fn files_left(context: &SnapshotContext, old_partitions: &OldPartitions) -> [Prediction; 2] {
    let totals = context.live.totals();
    let dropped = &old_partitions.files;
    let files = totals.data_files.saturating_sub(dropped.len() as u64);
    let dropped_rows = saturating_sum(dropped.iter().map(|file| file.rows));
    let records = totals.record_count.saturating_sub(dropped_rows);
    [
        prediction(TableMeasure::DataFiles, Certainty::Exactly, files),
        prediction(TableMeasure::Records, Certainty::Exactly, records),
    ]
}

/// Writes the condition on the column `name`, or returns `None` if a date cannot be written.
fn old_rows_condition(
    writer: &StatementWriter,
    name: &str,
    old_partitions: &OldPartitions,
) -> Option<String> {
    let context = writer.context;
    let kind = context.table.columns.kind(old_partitions.column);
    let literal = |time: &NaiveDateTime| writer.dialect.time_literal(kind, *time);

    // Text that is no date may sort before the date, so each day is listed.
    if matches!(kind, ValueKind::String) {
        let days = Vec::from_iter(old_partitions.starts.iter().filter_map(literal));
        return Some(format!("{name} IN ({})", days.join(", ")));
    }

    let cut = literal(&old_partitions.cutoff)?;
    let has_null_partition = context
        .all_partitions()
        .any(|(id, _)| context.live.partitions.get(id).values.contains(&None));
    if !has_null_partition {
        return Some(format!("{name} < {cut}"));
    }
    // To Iceberg, a null partition lies before every date.
    let first = literal(old_partitions.starts.first()?)?;
    Some(format!("{name} >= {first} AND {name} < {cut}"))
}

/// Rolls `main` back to the snapshot `to`. It is given whichever snapshot the context is of.
pub(crate) fn roll_back(context: &SnapshotContext, to: SnapshotId) -> Statements {
    const UNDONE: &str = "Rolling back undoes every later commit on main, including the good \
        commits. Stop all writers first.";
    let statements = for_each_engine(context, |writer, engine| {
        match (engine, context.identity.name.split_last()) {
            (Engine::Spark, _) => {
                let call = writer.call("rollback_to_snapshot", [("snapshot_id", to.to_string())]);
                engine_statement([call], UNDONE)
            }
            (Engine::Trino, Some((table, namespace))) => {
                let catalog = writer.catalog();
                let schema = writer.dialect.string_literal(&namespace.join("."));
                let table = writer.dialect.string_literal(table);
                let call =
                    format!("CALL {catalog}.system.rollback_to_snapshot({schema}, {table}, {to})");
                let note = format!(
                    "{UNDONE} Newer Trino releases prefer ALTER TABLE … EXECUTE \
                     rollback_to_snapshot."
                );
                engine_statement([call], note)
            }
            _ => no_statement("Athena has no statement for a rollback."),
        }
    });
    statements.with_draft(Draft::new("roll-back", [("to", to.to_string())]))
}
