//! These tests read tables and Parquet files that other projects wrote, from the folder `corpus` in
//! `ICESONDE_SHARED`. Its `cases.json` says what each table holds. Without the setting, `./x test`
//! skips them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use arrow::datatypes::i256;
use icesonde_client::Platform;
use icesonde_core::Cause;
use icesonde_core::relation::Relation;
use icesonde_core::selection::FileScope;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::question::{
    CountTotals, GetColumnQueries, GetSnapshotFigures, InspectFile, PinSnapshot,
};
use icesonde_protocol::report::FooterKind;
use indexmap::IndexMap;
use serde::Deserialize;

use crate::support::expiry::assert_expiry_agrees;
use crate::support::fixtures::open_on_web;
use crate::support::table::{Row, Rows, Table};
use crate::support::{check_each, matches, sorted};

/// The topics that must have something to say of any table that can be read.
const TOPICS: [Topic; 13] = [
    Topic::Health,
    Topic::Pruning,
    Topic::Clustering,
    Topic::Repartitioning,
    Topic::Compaction,
    Topic::Deletes,
    Topic::Retention,
    Topic::Storage,
    Topic::Audit,
    Topic::Columns,
    Topic::Timeline,
    Topic::Activity,
    Topic::SnapshotTree,
];

#[derive(Deserialize)]
struct Case {
    name: String,
    metadata: String,
    features: Vec<String>,
    snapshots: Vec<Snapshot>,
}

#[derive(Deserialize)]
struct Snapshot {
    snapshot_id: Option<String>,
    #[serde(default)]
    current: bool,
    data_files: u64,
    delete_files: u64,
    data_bytes: u64,
    /// The fields below are present only if this count is.
    rows: Option<usize>,
    #[serde(default)]
    columns: Vec<String>,
    #[serde(default)]
    non_null: BTreeMap<String, usize>,
    #[serde(default)]
    distinct: IndexMap<String, usize>,
    #[serde(default)]
    sums: IndexMap<String, String>,
}

fn folder() -> PathBuf {
    PathBuf::from(std::env::var("ICESONDE_SHARED").expect("ICESONDE_SHARED is not set"))
        .join("corpus")
}

fn cases() -> Vec<Case> {
    serde_json::from_slice(&std::fs::read(folder().join("cases.json")).unwrap()).unwrap()
}

fn check_tables(cases: impl IntoIterator<Item = Case>, check: impl Fn(&Table, &Case)) {
    check_each(
        cases,
        |case| case.name.clone(),
        |case| check(&open_on_web(&folder(), &case.metadata), case),
    );
}

impl Snapshot {
    fn at(&self) -> Option<&str> {
        if self.current {
            None
        } else {
            self.snapshot_id.as_deref()
        }
    }

    fn all_rows(&self, table: &Table) -> Rows {
        table.sql_at(self.at(), "SELECT * FROM t").unwrap()
    }

    fn count(&self, table: &Table, condition: &str) -> usize {
        table
            .sql_at(self.at(), &format!("SELECT count(*) FROM t {condition}"))
            .unwrap()
            .text()
            .parse()
            .unwrap()
    }
}

#[test]
fn each_snapshot_has_its_files_and_bytes() {
    check_tables(cases(), |table, case| {
        for expected in &case.snapshots {
            let snapshot = table.snapshot(expected.at());
            let totals = table.ask(CountTotals { snapshot }).unwrap().totals;
            assert_eq!(snapshot.map(|id| id.to_string()), expected.snapshot_id);
            assert_eq!(
                (totals.data_files, totals.delete_files, totals.data_bytes),
                (
                    expected.data_files,
                    expected.delete_files,
                    expected.data_bytes
                ),
                "at {snapshot:?}"
            );
        }
    });
}

fn scale_of(decimal: &str) -> usize {
    decimal
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len())
}

/// A sum of 38-digit decimals can pass 128 bits.
fn unscaled(decimal: &str, scale: usize) -> i256 {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    format!("{whole}{fraction:0<scale$}").parse().unwrap()
}

/// Returns filters, each with the count that the unfiltered rows imply for it.
fn filters_over(all: &Rows, snapshot: &Snapshot) -> Vec<(String, usize)> {
    let integers = Vec::from_iter(
        snapshot
            .sums
            .iter()
            .filter(|(_, sum)| scale_of(sum) == 0)
            .map(|(name, _)| name)
            .take(4),
    );
    let mut filters = Vec::new();
    for name in integers
        .iter()
        .copied()
        .chain(snapshot.distinct.keys().take(4))
    {
        let column = format!("\"{}\"", name.replace('"', "\"\""));
        let values = sorted(all.column(name).flatten());
        filters.push((format!("{column} IS NULL"), all.rows.len() - values.len()));
        let Some(&middle) = values.get(values.len() / 2) else {
            continue;
        };
        let is_integer = integers.contains(&name);
        let is_bare = is_integer || ["true", "false"].contains(&middle);
        let literal = if is_bare {
            middle.to_owned()
        } else {
            format!("'{}'", middle.replace('\'', "''"))
        };
        let equal = values.iter().filter(|value| **value == middle).count();
        filters.push((format!("{column} = {literal}"), equal));
        filters.push((format!("{column} <> {literal}"), values.len() - equal));
        if is_integer {
            let less = values
                .iter()
                .filter(|value| unscaled(value, 0) < unscaled(middle, 0))
                .count();
            filters.push((format!("{column} < {literal}"), less));
        }
    }
    filters
}

#[test]
fn each_snapshot_has_its_rows_and_sums_and_pruning_changes_no_answer() {
    check_tables(cases(), |table, case| {
        for expected in case
            .snapshots
            .iter()
            .filter(|snapshot| snapshot.rows.is_some())
        {
            println!("  at {:?}", expected.snapshot_id);
            let all = expected.all_rows(table);
            assert_eq!(all.columns, expected.columns);
            assert_eq!(
                [Some(all.rows.len()), Some(expected.count(table, ""))],
                [expected.rows; 2]
            );
            for (name, count) in &expected.non_null {
                assert_eq!(
                    all.column(name).flatten().count(),
                    *count,
                    "non-null {name}"
                );
            }
            for (name, count) in &expected.distinct {
                assert_eq!(
                    HashSet::<_>::from_iter(all.column(name).flatten()).len(),
                    *count,
                    "distinct {name}"
                );
            }
            for (name, sum) in &expected.sums {
                let values = all
                    .column(name)
                    .flatten()
                    .map(|value| unscaled(value, scale_of(sum)));
                assert_eq!(
                    values
                        .reduce(|total, value| total + value)
                        .unwrap_or_default(),
                    unscaled(sum, scale_of(sum)),
                    "sum of {name}"
                );
            }
            if expected.current {
                for (filter, count) in filters_over(&all, expected) {
                    assert_eq!(
                        expected.count(table, &format!("WHERE {filter}")),
                        count,
                        "{filter}"
                    );
                }
            }
        }
    });
}

/// Keeps the case's current snapshot and the others that have the same columns. Returns `None` if
/// no two scans can be compared.
fn with_comparable_snapshots(mut case: Case) -> Option<Case> {
    case.snapshots.retain(|snapshot| snapshot.rows.is_some());
    let columns = case
        .snapshots
        .first()
        .filter(|first| first.current)?
        .columns
        .clone();
    case.snapshots
        .retain(|snapshot| snapshot.columns == columns);
    let evolves = case
        .features
        .iter()
        .any(|feature| matches(feature, "^schema-(promote|drop|nested)"));
    (!evolves && case.snapshots.len() > 1).then_some(case)
}

#[test]
fn changes_are_exactly_the_difference_of_two_full_scans() {
    check_tables(
        cases().into_iter().filter_map(with_comparable_snapshots),
        |table, case| {
            let current = &case.snapshots[0];
            let after = current.all_rows(table).rows;
            for other in &case.snapshots[1..] {
                let mut net = HashMap::<Row, i64>::new();
                for row in other.all_rows(table).rows {
                    *net.entry(row).or_default() -= 1;
                }
                for row in &after {
                    *net.entry(row.clone()).or_default() += 1;
                }
                let [from, to] =
                    [other, current].map(|snapshot| snapshot.snapshot_id.as_ref().unwrap());
                let changes = table.changes(from, to).rows;
                assert_eq!(
                    changes.len() as i64,
                    net.values().map(|count| count.abs()).sum::<i64>(),
                    "since {from}"
                );
                for mut row in changes {
                    let is_insert = row.pop().flatten().unwrap() == "INSERT";
                    *net.entry(row).or_default() += if is_insert { -1 } else { 1 };
                }
                net.retain(|_, count| *count != 0);
                assert_eq!(net, HashMap::new(), "since {from}");
            }
        },
    );
}

#[test]
fn no_diagnosis_shows_an_error() {
    check_tables(cases(), |table, _| {
        for topic in TOPICS
            .into_iter()
            .chain([Topic::Comparison, Topic::Writers])
        {
            assert_eq!(table.diagnose(topic, &[]).errors(), [""; 0], "{topic:?}");
        }
    });
}

#[test]
fn expiry_agrees_with_a_plain_computation() {
    let tables = Vec::from_iter(cases().iter().map(|case| {
        (
            folder().join(&case.metadata),
            open_on_web(&folder(), &case.metadata),
        )
    }));
    assert!(assert_expiry_agrees(tables[0].1.platform.now_ms(), &tables) > 0);
}

#[test]
fn each_parquet_file_has_a_footer_and_the_rows_that_it_counts() {
    let files = std::fs::read_dir(folder().join("parquet")).unwrap();
    let names = sorted(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
    check_each(names, String::clone, |name| {
        let file = open_on_web(&folder(), &format!("parquet/{name}"));
        let location = file.session.source.known.location.clone();
        let report = file
            .ask(InspectFile {
                snapshot: None,
                path: location.clone(),
            })
            .unwrap();
        assert!(
            matches!(report.footer, Ok(FooterKind::Parquet(_))),
            "{:?}",
            report.footer
        );
        let rows = file
            .scan(Relation::Files { location }, None, Some(1000))
            .map(|rows| rows.rows.len() as u64);
        // This one's few rows unpack to gigabytes.
        if name.starts_with("large_string_map") {
            return assert_eq!(rows.unwrap_err().cause, Cause::TooLarge);
        }
        let counted = &report
            .facts
            .iter()
            .find(|fact| fact.label == "Rows")
            .unwrap()
            .value;
        let Cell::Count(counted) = counted else {
            panic!("{counted:?}")
        };
        assert_eq!(rows.unwrap(), 1000.min(*counted));
    });
}

#[test]
fn live_rows_from_manifests_enclose_the_real_count() {
    let exact_after_deletes = std::cell::Cell::new(0);
    check_tables(cases(), |table, case| {
        for snapshot in &case.snapshots {
            let id = table.snapshot(snapshot.snapshot_id.as_deref());
            table.ask(CountTotals { snapshot: id }).unwrap();
            let scope = FileScope {
                snapshot: id,
                ..FileScope::default()
            };
            let live = table.ask(GetSnapshotFigures { scope }).unwrap().live_rows;
            if let (Some(live), Some(rows)) = (live, snapshot.rows) {
                assert!(live.contains(&(rows as u64)), "{live:?} lacks {rows}");
                let is_exact = snapshot.delete_files > 0 && live.start() == live.end();
                exact_after_deletes.set(exact_after_deletes.get() + u32::from(is_exact));
            }
        }
    });
    assert!(exact_after_deletes.get() > 0);
}

#[test]
fn a_columns_nulls_from_manifests_are_the_real_ones_unless_they_are_marked() {
    let compared = std::cell::Cell::new(0);
    check_tables(cases(), |table, case| {
        let is_countable = |snapshot: &&Snapshot| snapshot.current && snapshot.delete_files == 0;
        let Some(snapshot) = case.snapshots.iter().find(is_countable) else {
            return;
        };
        for row in table
            .diagnose(Topic::Columns, &[])
            .card("Column profile")
            .grid()
        {
            let is_marked = row["Notes"].contains("null count") || row["Notes"].contains("metrics");
            if let Some(values) = snapshot.non_null.get(&row["Column"])
                && let Ok(nulls) = row["Nulls"].parse::<usize>()
                && !is_marked
            {
                assert_eq!(Some(nulls + values), snapshot.rows, "{}", row["Column"]);
                compared.set(compared.get() + 1);
            }
        }
    });
    assert!(compared.get() > 100, "{}", compared.get());
}

#[test]
fn the_scans_of_a_column_count_its_real_values() {
    check_tables(cases(), |table, case| {
        let is_readable = |snapshot: &&Snapshot| snapshot.current && snapshot.rows.is_some();
        let Some(snapshot) = case.snapshots.iter().find(is_readable) else {
            return;
        };
        let pin = PinSnapshot {
            at: None,
            filter: None,
        };
        let schema_id = table.ask(pin).unwrap().schema_id;
        for (column, values) in &snapshot.non_null {
            let question = GetColumnQueries {
                schema_id,
                options: vec![("column".to_owned(), column.clone())],
                condition: None,
            };
            // A nested column has no scans of its own.
            let queries = table.ask(question).map(|answer| answer.queries);
            for query in queries.unwrap_or_default() {
                let result = table.sql(&query.sql);
                let sum = |title| -> usize {
                    result
                        .column(title)
                        .flatten()
                        .map(|text| text.parse::<usize>().unwrap())
                        .sum()
                };
                if query.label == "Exact distinct count" {
                    assert_eq!(sum("rows") - sum("nulls"), *values, "{column}");
                    if let Some(distinct) = snapshot.distinct.get(column) {
                        assert_eq!(sum("distinct values"), *distinct, "{column}");
                    }
                } else if query.label == "Histogram" && snapshot.sums.contains_key(column) {
                    assert_eq!(sum("rows"), *values, "{column}");
                }
            }
        }
    });
}
