//! The simulators of compaction, deletes and retention match figures that are worked out from the
//! rules.

mod forecasts;
mod refs;

use std::collections::HashSet;

use chrono::DateTime;
use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::question::SimulateExpiry;

use crate::support::expiry::assert_expiry_agrees;
use crate::support::fixtures::{case, cases, open_on_web};
use crate::support::table::join_columns;
use crate::support::{assert_matches, python, sorted};

const PLANNER: &str = "Bin-pack compaction plan";

#[test]
fn amoros_worked_scores_are_reproduced_and_its_properties_are_honoured() {
    let expected = [
        ("24 of 4 mib", ["62", "1", "0", "0"]),
        ("12 of 1 mib", ["96", "1", "0", "0"]),
        ("own amoro target", ["100", "0", "0", "0"]),
        ("full is due", ["100", "0", "0", "1"]),
    ];
    for (name, figures) in expected {
        let table = case("diagnosis", name).open();
        let compaction = table.diagnose(Topic::Compaction, &[]);
        let verdict = compaction.card("What Apache Amoro would compact");
        assert_eq!(
            [
                "Health score",
                "Minor compaction",
                "Major compaction",
                "Full compaction"
            ]
            .map(|label| verdict.figure(label)),
            figures,
            "{name}"
        );
    }
}

#[test]
fn each_partition_gets_the_verdict_of_its_trigger() {
    let table = case("diagnosis", "verdicts").open();
    let mut partitions = table
        .diagnose(Topic::Compaction, &[])
        .card("What Apache Amoro would compact")
        .grid();
    partitions.sort_by_key(|partition| partition["Partition"].clone());
    let expected = [
        "none", "minor", "major", "none", "major", "minor", "major", "none", "none", "none", "none",
    ];
    assert_eq!(join_columns(&partitions, &["Compaction type"]), expected);
}

#[test]
fn the_planner_follows_icebergs_rules_and_says_why_it_skips_a_file() {
    let table = case("diagnosis", "verdicts").open();
    let compaction = table.diagnose(Topic::Compaction, &[]);
    // 11 and 12 tiny files become 1 each, and the deleted one 1. The 1,000 MiB are likely to
    // become 2, but only their row groups tell. Two files of 380 MiB would stay two.
    assert_eq!(
        compaction.card(PLANNER).values(),
        ["37", "25", "1.39 GiB", "≥ 4", "≥ 16"]
    );
    assert_matches(
        compaction.card(PLANNER).text(),
        "after ≥ 16 likely about 17",
    );
    let files = compaction.card("Plan by data file");
    assert_eq!(
        files.outcome_of("8-0"),
        "skipped: rewriting the file's group of 2 files would produce at least 2 files, which is \
         no improvement"
    );
    assert_eq!(
        files.outcome_of("2-0"),
        "skipped: the file's group has 2 candidates, 128 MiB: fewer than 5 files, and no larger \
         than the target size"
    );
    assert_eq!(
        files.outcome_of("4-0"),
        "skipped: the file is between 384 MiB and 922 MiB, and reaches no delete threshold"
    );
    assert_eq!(
        files.outcome_of("6-0"),
        "rewritten: file-scoped deletes remove 30% or more of the file's rows"
    );
    assert_eq!(
        files.outcome_of("7-0"),
        "rewritten: the file is larger than 922 MiB"
    );
}

#[test]
fn the_planner_takes_icebergs_options_as_people_type_them() {
    let table = case("diagnosis", "verdicts").open();
    let fewer = ("set.min-input-files", "2");
    let deleted = ("set.delete-file-threshold", "2");
    assert_eq!(
        table
            .diagnose(Topic::Compaction, &[fewer])
            .card(PLANNER)
            .values(),
        ["37", "29", "1.64 GiB", "≥ 6", "≥ 14"]
    );
    assert_eq!(
        table
            .diagnose(Topic::Compaction, &[fewer, deleted])
            .card(PLANNER)
            .values(),
        ["37", "30", "2.03 GiB", "≥ 7", "≥ 14"]
    );

    let with_target = |size| {
        table.diagnose(
            Topic::Compaction,
            &[fewer, deleted, ("set.target-file-size-bytes", size)],
        )
    };
    assert_matches(
        with_target("1,5 GB").errors().concat(),
        r#"target-file-size-bytes cannot be "1,5 GB""#,
    );
    for size in ["128 mb", "134,217,728", "0.125GiB"] {
        assert_matches(
            with_target(size).card("Run this plan").text(),
            concat!(
                r"map\('target-file-size-bytes', '134217728', 'min-input-files', ",
                r"'2', 'delete-file-threshold', '2', 'remove-dangling-deletes', 'true'\)"
            ),
        );
    }
}

#[test]
fn a_partition_of_several_groups_is_listed_once_with_their_sum() {
    let table = case("diagnosis", "24 of 4 mib").open();
    let compaction = table.diagnose(
        Topic::Compaction,
        &[("set.max-file-group-size-bytes", "32 MiB")],
    );
    assert_matches(compaction.card(PLANNER).text(), "in 3 file groups");
    assert_eq!(
        compaction.card(PLANNER).cells(),
        [["unpartitioned", "24", "3", "96 MiB"]]
    );
}

#[test]
fn a_web_servers_host_is_not_taken_for_the_tables_namespace() {
    let table = case("diagnosis", "24 of 4 mib").open();
    let compaction = table.diagnose(Topic::Compaction, &[]);
    assert_matches(
        &compaction
            .card("Run this plan")
            .statements()
            .for_engine(Engine::Spark)
            .sql[0],
        r"table => 'iceberg\.`?fixtures`?\.",
    );
}

#[test]
fn deletes_count_for_each_data_file_that_they_apply_to() {
    let table = case("diagnosis", "verdicts").open();
    let partitions = table
        .diagnose(Topic::Deletes, &[])
        .card("Read amplification by partition")
        .grid();
    let expected = [
        "day=1970-01-06 1.005 3",
        "day=1970-01-05 1.0025 2",
        "day=1970-01-07 1.0025 2",
    ];
    assert_eq!(
        join_columns(&partitions, &["Partition", "Bytes read", "Files opened"]),
        expected
    );

    let table = case("health", "dangling deletes").open();
    let deletes = table.diagnose(Topic::Deletes, &[]);
    let card = deletes.card("Delete file overhead");
    assert_eq!(
        [
            "Delete files",
            "Delete files per data file",
            "Dangling delete files"
        ]
        .map(|label| card.figure(label)),
        ["6", "1.0", "5"]
    );
}

#[test]
fn the_write_mode_follows_how_often_rows_change() {
    let expected = [
        (
            "diagnosis",
            "frequent copies",
            "(?s)Merge-on-read is recommended.*'write.delete.mode' = 'merge-on-read'",
        ),
        (
            "diagnosis",
            "nightly deletes",
            "Copy-on-write is recommended",
        ),
        ("health", "almost orphans", "Either write mode is fine"),
    ];
    for (module, name, advice) in expected {
        assert_matches(
            case(module, name)
                .open()
                .diagnose(Topic::Deletes, &[])
                .text(),
            advice,
        );
    }
}

#[test]
fn each_snapshot_that_outlasts_an_expiry_names_what_keeps_it() {
    let table = case("diagnosis", "tagged days").open();
    let kept_by = |policy| {
        join_columns(
            &table
                .diagnose(Topic::Retention, policy)
                .card("Expiry by snapshot")
                .grid(),
            &["Kept by"],
        )
    };
    assert_eq!(kept_by(&[]), ["head of main", "tag audit", "", ""]);
    assert_eq!(
        kept_by(&[("set.count", "2")]),
        [
            "head of main",
            "last 2 of main, by the minimum to keep",
            "tag audit",
            ""
        ]
    );
    let freed = table
        .diagnose(Topic::Retention, &[("set.count", "2")])
        .card("Files freed")
        .grid();
    assert_eq!(
        join_columns(&freed, &["File"]),
        ["s3://fixtures/tagged_days/metadata/snap-2.avro"]
    );
    assert_eq!(
        kept_by(&[("set.count", "2"), ("set.age", "36500d")])[2..],
        [
            "on main, within the max age",
            "on main, within the max age; tag audit"
        ]
    );
}

#[test]
fn dropped_partitions_are_freed_only_when_no_snapshot_holds_them() {
    let table = case("diagnosis", "tagged days").open();
    let before = ("set.before", "1970-01-04");
    let retention = table.diagnose(Topic::Retention, &[before, ("sql-table", "db.t")]);
    assert_eq!(
        retention.card("Drop old partitions").values(),
        ["3", "7 MiB", "6 MiB", "0 B", "1 MiB"]
    );
    let statement = "DELETE FROM iceberg.db.t WHERE `day` < DATE '1970-01-04'";
    assert_eq!(
        retention
            .card("Drop these partitions")
            .statements()
            .for_engine(Engine::Spark)
            .sql,
        [statement]
    );
    let keeping_two = table.diagnose(Topic::Retention, &[before, ("set.count", "2")]);
    assert_eq!(
        keeping_two.card("Drop old partitions").values(),
        ["3", "7 MiB", "0 B", "6 MiB", "1 MiB"]
    );
}

fn epoch_ms(instant: &str) -> i64 {
    DateTime::parse_from_rfc3339(instant)
        .unwrap()
        .timestamp_millis()
}

#[test]
fn expiry_agrees_with_a_plain_computation_on_random_histories_and_reads_each_file_once() {
    let tables = Vec::from_iter(
        cases("history")
            .iter()
            .map(|case| (case.folder.join(&case.path), case.open())),
    );
    let freeing = assert_expiry_agrees(epoch_ms("2026-01-05T00:00:00Z"), &tables);
    assert!(freeing > 30, "{freeing}");
    for (_, table) in tables {
        let paths = table.platform.requested_paths(r"\.avro$");
        assert_eq!(sorted(HashSet::<_>::from_iter(&paths)), sorted(&paths));
    }
}

#[test]
fn expiry_agrees_with_it_on_the_demo() {
    let demo = python::project().join("demo/warehouse");
    let tables = ["sales/orders", "sales/customers", "logs/clicks"].map(|name| {
        let version =
            std::fs::read_to_string(demo.join(name).join("metadata/version-hint.text")).unwrap();
        (
            demo.join(name).join("metadata").join(version.trim()),
            open_on_web(&demo, name),
        )
    });
    assert!(assert_expiry_agrees(epoch_ms("2026-04-01T00:00:00Z"), &tables) > 0);
}

#[test]
fn expiry_refuses_what_it_cannot_know() {
    let refusal = |name, older_than: &str| {
        let policy = SimulateExpiry {
            older_than: older_than.to_owned(),
            retain_last: 1,
            now_ms: epoch_ms("2030-01-01T00:00:00Z"),
        };
        case("health", name).open().ask(policy).unwrap_err()
    };
    assert_matches(
        refusal("broken history", "2030-01-01T00:00:00Z"),
        r"^Not found: .*snap-1\.avro",
    );
    assert_matches(refusal("orphans", "last week"), "not an ISO 8601 instant");
}
