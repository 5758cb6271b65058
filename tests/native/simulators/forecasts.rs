//! Forecasts, and the statements' predictions. `tests/engines` holds the same kinds of table to
//! Spark and Trino, and the counts that are named here as theirs come from it.

use icesonde_core::quoting::Engine;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{EngineStatement, Finding, Topic};

use super::PLANNER;
use crate::support::fixtures::{case, open_on_web};
use crate::support::table::Table;
use crate::support::{assert_matches, python, sorted};

fn demo_orders() -> Table {
    open_on_web(&python::project().join("demo/warehouse"), "sales/orders")
}

fn finding(table: &Table, id: &str) -> Finding {
    let findings = table.diagnose(Topic::Health, &[]).health_report().findings;
    findings.into_iter().find(|found| found.id == id).unwrap()
}

fn statement(table: &Table, id: &str, engine: Engine) -> EngineStatement {
    let statements = finding(table, id).statements.unwrap();
    statements.for_engine(engine).clone()
}

fn predicted(statement: &EngineStatement) -> Vec<String> {
    let predictions = statement.predictions.iter();
    Vec::from_iter(
        predictions.map(|one| format!("{:?} {:?} {}", one.measure, one.certainty, one.value)),
    )
}

#[test]
fn the_demos_old_files_are_left_out_as_they_would_split_and_counted_when_they_are_taken() {
    let table = demo_orders();
    let by_default = table.diagnose(Topic::Compaction, &[]).card(PLANNER).text();
    assert_matches(&by_default, "Data files after ≈ 181");
    assert_matches(
        &by_default,
        concat!(
            r"skips 6 files .* at least 6 files \(likely about 30\)\. ",
            "Files written with an older partition spec are split"
        ),
    );
    let all = table.diagnose(Topic::Compaction, &[("set.rewrite-all", "true")]);
    assert_matches(all.text(), "Data files after ≥ 116 likely about 145");
    assert_matches(
        &finding(&table, "small-files").gain,
        r"^Rewriting 107 files \(411 KiB\) leaves about 121 data files instead of 192\. These figures are for Spark\.",
    );
}

#[test]
fn old_files_are_spread_by_their_partitions_and_their_bounds() {
    let expected = [
        ("days to months", "2", ""),
        ("months to days", "≥ 2", "likely about 20"),
        ("nothing to buckets", "≤ 5", "likely about 4"),
        ("nothing to days", "≥ 1", "likely about 15"),
    ];
    for (name, figure, note) in expected {
        let table = case("forecast", name).open();
        let compaction = table.diagnose(Topic::Compaction, &[]);
        let text = compaction.card(PLANNER).text();
        assert_matches(text, &format!("New files {figure} {note}\n"));
    }
}

#[test]
fn no_rewrite_is_offered_if_the_files_that_split_cannot_be_left_out_and_undo_the_gain() {
    let table = case("forecast", "splits undo the gain").open();
    let compaction = table.diagnose(Topic::Compaction, &[]);
    assert_matches(
        compaction.card("Run this plan").text(),
        "would not reduce the number of files",
    );
    assert!(!compaction.text().contains("rewrite_data_files"));
    assert_eq!(compaction.health_report().findings, []);
}

#[test]
fn trino_applies_deletes_with_no_condition_and_writes_at_most_100_partitions_at_once() {
    let thresholds_and_conditions = |name: &str| {
        let trino = statement(&case("forecast", name).open(), "small-files", Engine::Trino);
        let commands = trino.sql[1..].iter();
        let parts = commands.map(|sql| sql.split_once("=> ").unwrap().1.replace("\n ", ""));
        (
            Vec::from_iter(parts),
            predicted(&trino),
            trino.rewritten_bytes,
        )
    };
    let (parts, predictions, bytes) = thresholds_and_conditions("small files and deletes");
    assert_eq!(
        parts,
        [
            "'1B')",
            "'384MB') WHERE \"day\" >= DATE '1970-01-01' AND \"day\" < DATE '1970-01-02'"
        ]
    );
    assert_eq!(
        predictions,
        [
            "DataFiles Exactly 3",
            "DeleteFiles Exactly 0",
            "Records AtLeast 21998"
        ]
    );
    // The small file with deletes is rewritten twice, and so, at most, is the other one.
    assert_eq!(bytes, Some((20 + 1 + 2 * 100) << 20));

    let (parts, predictions, _) = thresholds_and_conditions("250 days of small files");
    let ends = Vec::from_iter(parts.iter().map(|part| part.rsplit_once("< ").unwrap().1));
    assert_eq!(
        ends,
        [
            "DATE '1970-04-11'",
            "DATE '1970-07-20'",
            "DATE '1970-09-08'"
        ]
    );
    assert_eq!(predictions[0], "DataFiles Exactly 250");
}

#[test]
fn the_routine_compactions_only_optimize_on_trino() {
    let table = demo_orders();
    for id in ["small-files", "delete-load"] {
        let trino = statement(&table, id, Engine::Trino);
        assert!(predicted(&trino).contains(&"DeleteFiles Exactly 0".to_owned()));
        assert!(trino.rewritten_bytes.is_some() && trino.sql.len() > 1);
        for sql in trino.sql {
            assert_matches(sql, r"^(SET SESSION |ALTER TABLE \S+ EXECUTE optimize\()");
        }
    }
}

#[test]
fn expiry_and_dropping_partitions_predict_what_is_left() {
    let table = case("diagnosis", "tagged days").open();
    let retention = table.diagnose(Topic::Retention, &[("set.before", "1970-01-04")]);
    for engine in [Engine::Spark, Engine::Trino] {
        let in_card = |title| predicted(retention.card(title).statements().for_engine(engine));
        assert_eq!(in_card("Expire snapshots")[0], "Snapshots Exactly 2");
        assert_eq!(
            in_card("Drop these partitions"),
            ["DataFiles Exactly 1", "Records Exactly 1000"]
        );
    }
}

#[test]
fn delete_records_are_not_given_as_the_share_of_rows_deleted() {
    // One key deletes half of the rows, and one position names a row of another file.
    for name in ["one key for many rows", "a stray position"] {
        let inputs = finding(&case("forecast", name).open(), "delete-load").inputs;
        let shares = inputs
            .iter()
            .filter(|input| matches!(input.value, Cell::Share(_)));
        assert_eq!(
            Vec::from_iter(shares.map(|input| &input.label)),
            ["Max delete records per row"]
        );
    }
}

#[test]
fn a_large_table_is_not_rewritten_whole_to_clear_the_deletes_of_one_bucket() {
    let table = case("forecast", "keys in one bucket").open();
    let gain = finding(&table, "delete-load").gain;
    assert_matches(gain, r"^Rewriting 1 file \(400 MiB\)");
    let spark = statement(&table, "delete-load", Engine::Spark);
    assert!(!spark.text().contains("rewrite-all"), "{}", spark.text());
}

#[test]
fn the_demos_sale_is_skew_and_its_days_have_no_gap_or_drop() {
    let table = demo_orders();
    let findings = table.diagnose(Topic::Health, &[]).health_report().findings;
    assert_eq!(
        sorted(findings.iter().map(|found| &*found.id)),
        [
            "delete-load",
            "partition-skew",
            "small-files",
            "stale-snapshots",
            "unsorted"
        ]
    );
}

#[test]
fn trino_gets_no_condition_that_the_spec_it_writes_in_cannot_enforce() {
    let table = case("forecast", "250 tiny days").open();
    let coarsening = statement(&table, "tiny-partitions", Engine::Trino);
    assert_matches(coarsening.text(), r"month\(.*\n.*\n.*optimize\([^)]*\);$");

    let table = case("forecast", "250 days that become months").open();
    let trino = statement(&table, "small-files", Engine::Trino);
    assert_matches(trino.text(), r"^SET .*\n.*optimize\([^)]*\);$");
}

#[test]
fn spark_merges_manifests_before_it_drops_the_equality_deletes_of_an_unpartitioned_table() {
    let keys = case("forecast", "one key for many rows").open();
    let dangling = case("health", "dangling deletes").open();
    for (table, id) in [(keys, "delete-load"), (dangling, "dangling-deletes")] {
        assert_matches(
            statement(&table, id, Engine::Spark).text(),
            r"^CALL \S+rewrite_manifests\(\n.*\nCALL \S+rewrite_data_files",
        );
    }
}
