//! Removing what a table no longer needs.

use chrono::NaiveDateTime;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{Engine, Statements};
use icesonde_protocol::selection::FileKind;

use super::{for_each_engine, map, none, run, statements};
use crate::diagnosis::case::Case;
use crate::diagnosis::models::account::Account;
use crate::diagnosis::models::bin_pack::{MIN_INPUT_FILES, REWRITE_ALL, TARGET};
use crate::diagnosis::options::{DAY_MS, short_age};
use crate::sizes::target_size;

/// Trino refuses less unless its catalog is set up to allow it.
pub(crate) const TRINO_LEAST_AGE_MS: i64 = 7 * DAY_MS;
const VACUUM: &str =
    "VACUUM both expires snapshots and removes orphans. Without s3:DeleteObject it succeeds and deletes nothing.";

/// `own_count` is what the table itself keeps.
pub(crate) fn expire(case: &Case, age_ms: i64, count: u64, own_count: u64) -> Option<Statements> {
    for_each_engine(case, |writer, engine| match engine {
        Engine::Spark => {
            let Some(older_than) = writer.dialect.instant(case.now_ms().saturating_sub(age_ms)) else {
                return none("No snapshot is that old.");
            };
            run([writer.call("expire_snapshots", [("older_than", older_than), ("retain_last", count.to_string())])], "")
        }
        Engine::Trino => {
            let retain = if count == own_count { String::new() } else { format!(", retain_last => {count}") };
            let notes = [
                (
                    age_ms < TRINO_LEAST_AGE_MS,
                    "Trino refuses an age under 7 days unless iceberg.expire-snapshots.min-retention is lowered. ",
                ),
                (count != own_count, "Older releases lack retain_last. "),
                (true, "It may leave some replaced files behind for remove_orphan_files."),
            ];
            let note = String::from_iter(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note));
            run(
                [writer.execute(&format!("expire_snapshots(retention_threshold => '{}'{retain})", short_age(age_ms)))],
                note,
            )
        }
        Engine::Athena => {
            let properties = [
                ("vacuum_max_snapshot_age_seconds", (age_ms / 1000).max(1).to_string()),
                ("vacuum_min_snapshots_to_keep", count.to_string()),
            ];
            run([writer.set_properties(&properties), format!("VACUUM {}", writer.table)], VACUUM)
        }
    })
    .map(|all| {
        all.or_commit(Draft::new("expire-snapshots", [("age", short_age(age_ms)), ("count", count.to_string())]))
    })
}

pub(crate) fn remove_orphans(case: &Case, account: &Account, guard_ms: i64) -> Option<Statements> {
    for_each_engine(case, |writer, engine| match engine {
        _ if account.holds_other_table() => none("It would delete the other table's files. Move that table out first."),
        Engine::Spark => {
            let Some(older_than) = writer.dialect.instant(case.now_ms().saturating_sub(guard_ms)) else {
                return none("No file is that old.");
            };
            run(
                [writer.call("remove_orphan_files", [("older_than", older_than)])],
                "Add dry_run => true to see Spark's own list first.",
            )
        }
        Engine::Trino => {
            let note = if guard_ms < TRINO_LEAST_AGE_MS {
                "Trino's least age is 7 days, so it leaves the younger candidates."
            } else {
                ""
            };
            run(
                [writer.execute(&format!(
                    "remove_orphan_files(retention_threshold => '{}')",
                    short_age(guard_ms.max(TRINO_LEAST_AGE_MS))
                ))],
                note,
            )
        }
        Engine::Athena => run(
            [format!("VACUUM {}", writer.table)],
            format!("It takes no age guard, but goes by the table's vacuum_max_snapshot_age_seconds. {VACUUM}"),
        ),
    })
    .map(|all| all.or_commit(Draft::new("remove-orphans", [("guard", short_age(guard_ms))])))
}

pub(crate) fn rewrite_manifests(case: &Case, spec_ids: &[i32]) -> Option<Statements> {
    for_each_engine(case, |writer, engine| match engine {
        Engine::Spark => {
            run(spec_ids.iter().map(|id| writer.call("rewrite_manifests", [("spec_id", id.to_string())])), "")
        }
        Engine::Trino => run([writer.execute("optimize_manifests")], "Older releases, such as 434, lack it."),
        Engine::Athena => none("Athena has no statement for manifests."),
    })
    .map(|all| all.or_commit(Draft::new("rewrite-manifests", [])))
}

pub(crate) fn remove_dangling(case: &Case, has_positions: bool, has_equalities: bool) -> Option<Statements> {
    for_each_engine(case, |writer, engine| {
        let positions =
            map([(TARGET, target_size(case.table, FileKind::Deletes).0.to_string()), (REWRITE_ALL, "true".to_owned())]);
        let equalities = map([
            (TARGET, case.target_size().to_string()),
            (MIN_INPUT_FILES, "2".to_owned()),
            ("remove-dangling-deletes", "true".to_owned()),
        ]);
        let calls = [
            has_positions.then(|| writer.call("rewrite_position_delete_files", [positions])),
            has_equalities.then(|| writer.call("rewrite_data_files", [equalities])),
        ];
        match engine {
            Engine::Spark if has_equalities => run(
                calls.into_iter().flatten(),
                "Spark drops equality deletes only as part of a compaction that rewrites something.",
            ),
            Engine::Spark => run(calls.into_iter().flatten(), ""),
            _ => none(
                "This engine has no statement for them. A later commit drops those that are older than every data file.",
            ),
        }
    })
    .map(|all| all.or_commit(Draft::new("drop-dangling-deletes", [])))
}

pub(crate) fn delete_before(case: &Case, column: i32, time: NaiveDateTime) -> Option<Statements> {
    for_each_engine(case, |writer, _| {
        let (name, literal) = (
            writer.dialect.column(&case.table.metadata, column),
            writer.dialect.time(case.table.columns.kind(column), time),
        );
        let Some((name, literal)) = name.zip(literal) else { return none("The column is no longer in the schema.") };
        let table = writer.dialect.table_in_query(&case.inquiry.subject);
        run(
            [format!("DELETE FROM {table} WHERE {name} < {literal}")],
            "This deletes rows. They can be had back only until the earlier snapshots expire.",
        )
    })
    .map(|all| {
        let before = time.to_string().trim_end_matches(" 00:00:00").to_owned();
        all.or_commit(Draft::new("drop-partitions", [("date-column", column.to_string()), ("before", before)]))
    })
}

pub(crate) fn roll_back(case: &Case, to: SnapshotId) -> Statements {
    const UNDONE: &str = "It undoes every later commit on main, the good ones too. Stop the writers first.";
    statements(case, |writer, engine| match (engine, case.inquiry.subject.name.split_last()) {
        (Engine::Spark, _) => run([writer.call("rollback_to_snapshot", [("snapshot_id", to.to_string())])], UNDONE),
        (Engine::Trino, Some((own, namespace))) => {
            let [schema, table] = [&namespace.join("."), own].map(|name| writer.dialect.string(name));
            let call = format!("CALL {}.system.rollback_to_snapshot({schema}, {table}, {to})", writer.catalog());
            run([call], format!("{UNDONE} Newer releases prefer ALTER TABLE … EXECUTE rollback_to_snapshot."))
        }
        _ => none("Athena has no statement for a rollback."),
    })
    .or_commit(Draft::new("roll-back", [("to", to.to_string())]))
}
