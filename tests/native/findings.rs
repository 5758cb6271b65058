//! Each finding is raised by its trigger and not by its near miss, and explains itself.

mod links;

use std::collections::BTreeSet;

use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{HealthReport, ReportFormat, Statements, Topic};
use serde_json::Value as Json;

use crate::support::fixtures::{case, cases};
use crate::support::table::join_columns;
use crate::support::{assert_matches, python};

fn health_report(name: &str) -> HealthReport {
    case("health", name)
        .open_on_s3()
        .diagnose(Topic::Health, &[])
        .health_report()
}

fn is_found_and_its_near_miss_is_healthy(name: &str, id: &str) {
    let findings = health_report(name).findings;
    assert_eq!(
        Vec::from_iter(findings.iter().map(|finding| &finding.id)),
        [id]
    );
    let finding = &findings[0];
    assert!(
        [&finding.cause, &finding.threshold, &finding.gain]
            .iter()
            .all(|part| !part.is_empty()),
        "{finding:?}"
    );
    assert_ne!(finding.inputs, []);
    for advice in &finding.statements.as_ref().unwrap().by_engine {
        assert!(
            !advice.sql.is_empty() || !advice.note.is_empty(),
            "{finding:?}"
        );
    }
    let healthy = health_report(&format!("almost {name}"));
    assert_eq!((healthy.findings, healthy.unchecked), (vec![], vec![]));
}

/// Defines a test for each pair of tables in `health_cases.py`, with the finding that it triggers.
macro_rules! pairs {
    ($($name:ident => $id:literal,)*) => {
        const PAIRS: &[(&str, &str)] = &[$((stringify!($name), $id)),*];
        $(
            #[test]
            fn $name() {
                is_found_and_its_near_miss_is_healthy(&stringify!($name).replace('_', " "), $id);
            }
        )*
    };
}

pairs! {
    bad_bounds => "bad-bounds",
    bad_bounds_inverted => "bad-bounds",
    bloated_metadata => "bloated-metadata",
    broken_history => "broken-history",
    dangling_deletes => "dangling-deletes",
    delete_load => "delete-load",
    delete_load_by_rows => "delete-load",
    duplicate_paths => "duplicate-paths",
    missing_files => "missing-files",
    no_statistics => "no-statistics",
    orphans => "orphans",
    oversized_files => "oversized-files",
    partition_gaps => "partition-gaps",
    partition_gaps_on_weekdays => "partition-gaps",
    partition_gaps_under_an_older_spec => "partition-gaps",
    partition_skew => "partition-skew",
    small_files => "small-files",
    stale_snapshots => "stale-snapshots",
    stale_snapshots_by_bytes => "stale-snapshots",
    tiny_partitions => "tiny-partitions",
    too_many_manifests => "too-many-manifests",
    unreadable_manifests => "unreadable-manifests",
    unsorted => "unsorted",
    unsorted_by_cut_bounds => "unsorted",
    volume_drop => "volume-drop",
    wrong_counts => "wrong-counts",
    wrong_counts_of_bytes => "wrong-counts",
    wrong_summary => "wrong-summary",
}

#[test]
fn every_check_has_such_a_pair_and_every_pair_a_test() {
    assert_eq!(
        BTreeSet::from_iter(PAIRS.iter().map(|(_, id)| *id)),
        icesonde_views::finding_ids().collect()
    );
    let written = cases("health")
        .into_iter()
        .filter_map(|case| Some(case.name.strip_prefix("almost ")?.replace(' ', "_")));
    assert_eq!(
        BTreeSet::from_iter(written),
        PAIRS.iter().map(|(name, _)| name.to_string()).collect()
    );
}

#[test]
fn the_audit_lists_each_flaw_with_both_figures() {
    let table = case("health", "bad bounds").open_on_s3();
    let audit = table.diagnose(Topic::Audit, &[]);
    let failed = audit
        .card("Integrity checks")
        .cells()
        .into_iter()
        .filter(|row| row[1] != "passed");
    assert_eq!(
        Vec::from_iter(failed.map(|row| row[0].clone())),
        ["Recorded column bounds"]
    );
    let flaws = join_columns(
        &audit.card("Problems found").grid(),
        &["Problem", "Recorded", "Actual"],
    );
    assert_eq!(
        flaws,
        ["A value of id is outside the recorded upper bound 4 5"]
    );
}

fn statements_for_odd_names(catalog: &str) -> Statements {
    let table = case("diagnosis", "odd names").open_on_s3();
    let report = table
        .diagnose(
            Topic::Health,
            &[("sql-catalog", catalog), ("sql-table", "a.b.`it's`")],
        )
        .health_report();
    report
        .findings
        .into_iter()
        .find(|finding| finding.id == "small-files")
        .unwrap()
        .statements
        .unwrap()
}

#[test]
fn statements_quote_names_and_values_as_each_engine_does_and_select_just_the_partition_at_fault() {
    let statements = statements_for_odd_names("my-lake");
    let spark = concat!(
        r#"CALL `my-lake`.system.rewrite_data_files(
  table => '`my-lake`.a.b.`it\'s`',
  strategy => 'binpack',
  where => '`select` >= TIMESTAMP \'2024-01-01 00:00:00+00:00\' "#,
        r#"AND `select` < TIMESTAMP \'2024-02-01 00:00:00+00:00\' "#,
        r#"AND `a ``b`` "c"` = \'it\\\'s \\\\ \\u0024{x} <b>\'',
  options => map('target-file-size-bytes', '536870912', 'min-input-files', '2'))"#
    );
    assert_eq!(statements.for_engine(Engine::Spark).sql, [spark]);

    let condition = concat!(
        "\n",
        r#"  WHERE "select" >= TIMESTAMP '2024-01-01 00:00:00 UTC' "#,
        r#"AND "select" < TIMESTAMP '2024-02-01 00:00:00 UTC' "#,
        r#"AND "a `b` ""c""" = 'it''s \ ${x} <b>'"#
    );
    let trino = [
        r#"SET SESSION "my-lake".target_max_file_size = '512MB'"#.to_owned(),
        [
            r#"ALTER TABLE "my-lake"."a.b"."it's" "#,
            "EXECUTE optimize(file_size_threshold => '384MB')",
            condition,
        ]
        .concat(),
    ];
    assert_eq!(statements.for_engine(Engine::Trino).sql, trino);
    assert_eq!(
        statements.for_engine(Engine::Athena).sql[1..],
        [format!(
            "OPTIMIZE `a.b`.`it's` REWRITE DATA USING BIN_PACK{condition}"
        )]
    );

    assert_matches(
        &statements_for_odd_names("${env:HOME}")
            .for_engine(Engine::Spark)
            .note,
        "Spark would replace",
    );
}

/// Returns the path to each value, with the value's type.
fn shape(value: &Json) -> BTreeSet<String> {
    let below =
        |key: &str, inner| Vec::from_iter(shape(inner).iter().map(|path| format!("{key}.{path}")));
    match value {
        Json::Object(members) => members
            .iter()
            .flat_map(|(key, inner)| below(key, inner))
            .collect(),
        Json::Array(items) => items.iter().flat_map(|inner| below("[]", inner)).collect(),
        Json::Null => ["null".to_owned()].into(),
        Json::Bool(_) => ["boolean".to_owned()].into(),
        Json::Number(_) => ["number".to_owned()].into(),
        Json::String(_) => ["string".to_owned()].into(),
    }
}

#[test]
fn a_json_report_keeps_every_member_of_version_1() {
    // A web server cannot be listed, so this report has checks that were not made, as the sample
    // does.
    let report = case("health", "small files")
        .open()
        .diagnose(Topic::Health, &[])
        .report(ReportFormat::Json, false);
    let frozen =
        std::fs::read_to_string(python::project().join("tests/native/frozen/health-v1.json"))
            .unwrap();
    let [now, frozen] = [report, frozen].map(|text| shape(&serde_json::from_str(&text).unwrap()));
    assert_eq!(Vec::from_iter(frozen.difference(&now)), [""; 0]);
}
