//! These tests cover row changes between snapshots, traces of one row, and the commits behind them.

use std::collections::BTreeSet;

use icesonde_core::relation::{ChangesSince, Relation, TableVersionRef, UpdateKey};
use icesonde_core::{Result, file_name};
use icesonde_protocol::diagnosis::Topic;

use crate::support::fixtures::{case, cases};
use crate::support::table::{Row, Rows, Table, join_columns};
use crate::support::{assert_matches, check_each, sorted};

const EXPIRED_HISTORY: &str = "history before snapshot 4.* its parent 3 has expired";

/// Returns these columns of each row as one line, with each path cut to its file's name.
fn lines(rows: &Rows, columns: &[&str]) -> Vec<String> {
    let columns = Vec::from_iter(columns.iter().map(|name| Vec::from_iter(rows.column(name))));
    let line = |row: usize| {
        Vec::from_iter(
            columns
                .iter()
                .map(|column| column[row].map_or("null", file_name)),
        )
        .join(" ")
    };
    (0..rows.rows.len()).map(line).collect()
}

fn files_read(table: &Table) -> Vec<String> {
    let names = table
        .platform
        .requested_paths(r"\.parquet$")
        .into_iter()
        .map(|path| file_name(&path).to_owned());
    BTreeSet::from_iter(names).into_iter().collect()
}

fn trace(table: &Table, condition: &str, commits: u32) -> Result<Rows> {
    table.scan(
        Relation::Trace {
            version: TableVersionRef::Pinned(None),
            commits,
            update_key: UpdateKey::Identifiers,
        },
        Some(condition),
        None,
    )
}

#[test]
fn changes_and_appends_give_what_the_rules_say_under_every_kind_of_delete_and_rewrite() {
    check_each(
        cases("change"),
        |case| case.name.clone(),
        |case| {
            case.check(&case.open());
        },
    );
}

#[test]
fn before_plus_changes_equals_after_over_random_histories() {
    let mut kinds = BTreeSet::new();
    for case in cases("change")
        .iter()
        .filter(|case| case.name.starts_with("random"))
    {
        let table = case.open();
        for step in 1..=10 {
            let [from, to] = [7, 11].map(|stride| (step * stride % 19 + 1).to_string());
            let [before, after] =
                [&from, &to].map(|at| table.sql_at(Some(at), "SELECT * FROM t").unwrap().rows);
            let changes = table.changes(&from, &to);
            assert_eq!(changes.columns, ["id", "name", "part", "_change_type"]);
            let [inserted, deleted] = ["INSERT", "DELETE"].map(|kind| {
                let rows = changes
                    .rows
                    .iter()
                    .filter(|row| row[3].as_deref() == Some(kind));
                Vec::<Row>::from_iter(rows.map(|row| row[..3].to_vec()))
            });
            let context = format!("{}, {from} to {to}", case.name);
            assert_eq!(
                sorted(before.iter().chain(&inserted)),
                sorted(after.iter().chain(&deleted)),
                "{context}"
            );
            assert!(
                inserted.iter().all(|row| !deleted.contains(row)),
                "{context}"
            );
            kinds.extend(changes.column("_change_type").flatten().map(str::to_owned));
        }
    }
    assert_eq!(Vec::from_iter(kinds), ["DELETE", "INSERT"]);
}

#[test]
fn a_comparison_lists_the_files_that_differ_and_reads_no_manifest_twice() {
    let table = case("change", "keyed").open();
    let comparison = table.diagnose(
        Topic::Comparison,
        &[("at", "4"), ("set.from", "it's loaded")],
    );
    let difference = comparison.card("Difference");
    assert_eq!(
        [
            difference.figure("Data files"),
            difference.figure("Shared manifests")
        ],
        ["+1  −1", "1 of 2"]
    );
    assert_eq!(
        join_columns(
            &comparison.card("Files added and removed").grid(),
            &["Change", "File"]
        ),
        [
            "added s3://fixtures/keyed/data/compacted.parquet",
            "removed s3://fixtures/keyed/data/a.parquet"
        ]
    );
    assert_eq!(
        join_columns(
            &comparison.card("Commits in between").grid(),
            &["Snapshot", "Operation"]
        ),
        ["4 replace", "3 overwrite"]
    );
    let manifests = table.platform.requested_paths(r"/[0-9a-f]{32}\.avro$");
    assert_eq!(
        (manifests.len(), BTreeSet::from_iter(&manifests).len()),
        (3, 3)
    );
    assert_eq!(files_read(&table), [""; 0]);

    let backwards = table.diagnose(
        Topic::Comparison,
        &[("at", "it's loaded"), ("set.from", "4")],
    );
    assert_matches(backwards.card("Difference").text(), "undoes 2 commits");
}

#[test]
fn updates_are_paired_by_their_key_from_the_files_that_differ_alone() {
    let table = case("change", "keyed").open();
    let changes = |to: &str, key| {
        let to = TableVersionRef::Pinned(Some(to.to_owned()));
        let rows = table.scan(
            Relation::Changes {
                from: ChangesSince::Parent,
                to,
                update_key: UpdateKey::from_input(key),
            },
            None,
            None,
        );
        sorted(lines(&rows.unwrap(), &["_change_type", "name"]))
    };
    assert_eq!(
        changes("3", None),
        [
            "DELETE three",
            "INSERT four",
            "UPDATE_AFTER uno",
            "UPDATE_BEFORE one"
        ]
    );
    assert_eq!(
        files_read(&table),
        ["a.parquet", "b.parquet", "positions.parquet"]
    );
    assert_eq!(
        changes("3", Some(" name ")),
        ["DELETE one", "DELETE three", "INSERT four", "INSERT uno"]
    );
    assert_eq!(changes("4", Some("name")), [""; 0]);
}

#[test]
fn a_row_is_traced_through_its_versions_to_the_delete_file_that_removed_it() {
    let table = case("change", "keyed").open();
    let versions = trace(&table, "id = 1", 200).unwrap();
    let expected = [
        "updated 2 a.parquet 1 3 positions.parquet one",
        "rewritten 3 b.parquet 0 4 null uno",
        "deleted 4 compacted.parquet 2 5 keys.parquet uno",
    ];
    assert_eq!(
        lines(
            &versions,
            &[
                "Fate",
                "Added by",
                "File",
                "Position",
                "Removed by",
                "Delete file",
                "name"
            ]
        ),
        expected
    );
    assert_eq!(versions.notes, [""; 0]);
    assert_eq!(
        lines(&trace(&table, "name = 'one'", 200).unwrap(), &["Fate"]),
        ["updated"]
    );
    assert_matches(
        trace(&table, "id % 2 = 0", 200).unwrap_err(),
        "cannot apply",
    );
}

#[test]
fn a_trace_of_the_last_commits_says_what_it_leaves_out() {
    let versions = trace(&case("change", "keyed").open(), "id = 1", 2).unwrap();
    assert_eq!(
        lines(&versions, &["Fate", "File"]),
        ["deleted compacted.parquet"]
    );
    assert_matches(
        versions.notes.concat(),
        "3 commits before that were not read",
    );
}

#[test]
fn history_that_is_gone_is_named_and_nothing_partial_looks_whole() {
    let table = case("change", "with a gap").open();
    assert_matches(
        table
            .diagnose(Topic::Comparison, &[("at", "4")])
            .errors()
            .concat(),
        EXPIRED_HISTORY,
    );
    let across = table.diagnose(Topic::Comparison, &[("at", "4"), ("set.from", "1")]);
    assert_matches(
        across.card("Difference").text(),
        "list of commits is incomplete",
    );
    let versions = trace(&table, "id = 2", 200).unwrap();
    assert_matches(versions.notes.concat(), EXPIRED_HISTORY);
    assert_eq!(
        lines(&versions, &["Fate", "Added by"]),
        ["live 2 (expired)"]
    );
}

#[test]
fn commits_are_grouped_by_writer_and_only_the_stream_that_went_silent_is_flagged() {
    let table = case("change", "writers").open();
    let writers = table.diagnose(Topic::Writers, &[("at", "11")]);
    let expected = [
        "application app-2 running 8 0 to 7",
        "job silent stalled 5 10 to 14",
        "3 applications, named load batch 3 ",
        "3 queries, user etl batch 6 ",
        "2 queries batch 2 ",
        "application app-1 batch 2 ",
        "job restarted replaced by a newer job 6 10 to 15",
    ];
    assert_eq!(
        join_columns(
            &writers.card("Writers").grid(),
            &["Job or query ID", "Status", "Commits", "Checkpoints"]
        ),
        expected
    );
    assert_matches(
        writers.card("Writers").text(),
        "job silent has stalled.* every 60 s",
    );
    assert_matches(
        writers.card("Streaming read").text(),
        "'start-snapshot-id' = '11'",
    );
}
