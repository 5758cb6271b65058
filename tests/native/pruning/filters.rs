//! A filter that is folded or unwrapped keeps exactly the rows for which SQL finds it true.

use icesonde_core::relation::{Relation, TableVersionRef};
use icesonde_protocol::diagnosis::Topic;

use crate::support::fixtures::case;
use crate::support::table::Table;
use crate::support::{assert_matches, sorted};

const COMPARISONS: [&str; 8] = [
    "=",
    "<>",
    "<",
    "<=",
    ">",
    ">=",
    "IS DISTINCT FROM",
    "IS NOT DISTINCT FROM",
];
/// This is 2026-03-03 10:00:00 UTC.
const NOW_MS: i64 = 1_772_532_000_000;

/// Gives the ids that the Data view shows under a filter.
fn filtered_ids(table: &Table, filter: &str) -> Vec<String> {
    let relation = Relation::Table {
        version: TableVersionRef::Pinned(None),
        metadata_table: None,
    };
    let rows = table
        .scan(relation, Some(filter), None)
        .unwrap_or_else(|problem| panic!("{filter}: {problem}"));
    sorted(rows.column("id").flatten().map(str::to_owned))
}

/// Holds each filter, and its negation, to a condition in SQL.
fn check(table: &Table, pairs: &[(String, String)]) {
    // The conditions are selected, so that none of them becomes a hint for the scan.
    let columns = pairs
        .iter()
        .enumerate()
        .map(|(index, (_, sql))| format!("({sql}) AS c{index}"));
    let truths = table.sql(&format!(
        "SELECT id, {} FROM t",
        Vec::from_iter(columns).join(", ")
    ));
    for (index, (filter, _)) in pairs.iter().enumerate() {
        for (filter, truth) in [
            (filter.clone(), "true"),
            (format!("NOT ({filter})"), "false"),
        ] {
            let name = format!("c{index}");
            let rows = truths.column("id").flatten().zip(truths.column(&name));
            let expected = rows
                .filter(|(_, value)| *value == Some(truth))
                .map(|(id, _)| id.to_owned());
            assert_eq!(filtered_ids(table, &filter), sorted(expected), "{filter}");
        }
    }
}

fn same_text(filters: impl IntoIterator<Item = String>) -> Vec<(String, String)> {
    Vec::from_iter(filters.into_iter().map(|filter| (filter.clone(), filter)))
}

#[test]
fn a_wrapped_column_keeps_the_same_rows_under_every_comparison() {
    let table = case("layout", "times").open();
    let aligned = "DATE '2026-03-01'";
    let inside = "TIMESTAMP '2026-03-01 05:00:00'";
    for (term, value) in [
        ("date(ts)", aligned),
        ("date(tz)", inside),
        ("cast(ts AS date)", "DATE '1969-12-31'"),
        ("date_trunc('hour', tz)", inside),
        ("date_trunc('week', ts)", "DATE '2026-03-02'"),
        ("date_trunc('month', d)", aligned),
        ("date_trunc('quarter', tz)", aligned),
        ("year(d)", "2026"),
        ("year(date_trunc('week', ts))", "1970"),
        ("cast(d AS timestamp)", inside),
        ("ts - INTERVAL '5' HOUR", aligned),
        ("cast(i AS double)", "2.5"),
        ("cast(m AS double)", "1.25"),
        ("cast(f AS double)", "0.1"),
        ("cast(i AS decimal(20, 2))", "-1.5"),
    ] {
        let filters = COMPARISONS.map(|comparison| format!("{term} {comparison} {value}"));
        check(&table, &same_text(filters));
    }
}

#[test]
fn lists_nulls_and_folded_constants_keep_the_same_rows() {
    let filters = [
        "date(ts) IN (DATE '2026-03-01', DATE '1970-01-01')",
        "date(ts) IN (DATE '2026-03-01', NULL)",
        "year(tz) BETWEEN 1970 AND 2025",
        "year(tz) BETWEEN NULL AND 2025",
        "date(tz) IS NULL",
        "DATE '2026-03-01' < date(ts) OR year(d) = 1969",
        "date_format(d, '%Y-%m-%d') = '2026-03-01'",
        "date_add('hour', 5, tz) < TIMESTAMP '2026-03-01 05:00:00'",
        "cast(d AS varchar) <> '2026-02-28'",
        "starts_with(s, '2026-0' || '3')",
        "d = DATE '2026-03-31' - INTERVAL '1' MONTH",
        "ts >= date_add('hour', 5, cast(DATE '2026-03-01' AS timestamp))",
        "tz < TIMESTAMP '2026-03-01 05:30:00 +05:30' + INTERVAL '1' DAY",
        "tz <= from_iso8601_timestamp('2026-03-01T05:00:00Z')",
        "tz = from_unixtime(0)",
        "d = last_day_of_month(DATE '2026-02-10')",
        "s = format_datetime(TIMESTAMP '2026-03-02 10:00:00', 'yyyy-MM-dd')",
        "d = date(date_parse('2026/03/01 05:00:00', '%Y/%m/%d %H:%i:%s'))",
        "id = day_of_week(DATE '2026-03-01') + quarter(DATE '2026-04-01') - week(DATE '2027-01-03') + 50",
        "id < to_unixtime(TIMESTAMP '1970-01-01 01:00:02.500') - 3600 * hour(TIMESTAMP '2026-03-01 01:00:00')",
        "id = cast(2.5 AS bigint) + length('é ') + coalesce(NULL, 1)",
        "s = replace(substr(trim(' x2026/03/01 '), 2, 10), '/', '-')",
        "i = -7 / 2",
        "i = -7 % 4",
        "m <= 0.5 * 2.5 - 0.25",
        "f = 0.05 * 2",
        "2 > 1.5 AND id = year(DATE '2026-03-01') - 2020",
        "NULL = 1 OR id = 1",
    ];
    check(
        &case("layout", "times").open(),
        &same_text(filters.map(str::to_owned)),
    );
}

#[test]
fn the_clock_an_alias_a_partition_field_and_a_query_keep_the_rows_that_they_mean() {
    let table = case("layout", "times").open();
    table.platform.fixed_now_ms.set(Some(NOW_MS));
    let pairs = [
        (
            "ts >= current_date - INTERVAL '2' DAY",
            "ts >= DATE '2026-03-01'",
        ),
        (
            "tz < now() - INTERVAL '53' HOUR",
            "tz < TIMESTAMP '2026-03-01 05:00:00'",
        ),
        ("o.d = DATE '2026-03-01'", "d = DATE '2026-03-01'"),
        ("ts_day <= '2026-02-28'", "date(ts) <= DATE '2026-02-28'"),
    ];
    check(
        &table,
        &pairs.map(|(filter, sql)| (filter.to_owned(), sql.to_owned())),
    );
    let query = "SELECT count(*) FROM t o WHERE year(o.d) = 1969";
    assert_eq!(filtered_ids(&table, query), ["1", "2", "3", "4"]);
}

#[test]
fn the_same_filter_a_day_later_reads_another_day() {
    let table = case("layout", "small days").open();
    let reads_at = |now_ms| {
        table.platform.fixed_now_ms.set(Some(now_ms));
        let pruning = table.diagnose(Topic::Pruning, &[("filter", "ts >= current_date")]);
        pruning.card("Why does this filter read so much?").text()
    };
    assert_matches(
        reads_at(NOW_MS),
        "(?s)8 data files, with 800,000 rows.*2026-03-03 10:00:00 UTC",
    );
    assert_matches(
        reads_at(NOW_MS + 86_400_000),
        "7 data files, with 700,000 rows",
    );
}

#[test]
fn any_test_of_identity_partition_columns_prunes_and_is_not_blamed() {
    let table = case("layout", "by identity").open();
    let pruning = |filter| table.diagnose(Topic::Pruning, &[("filter", filter)]).text();
    for (filter, files) in [
        ("lower(country) = 'us'", 14),
        ("NOT (lower(country) = 'us')", 14),
        ("coalesce(country, 'DE') = 'DE'", 28),
        ("upper(country) IS NULL", 14),
        ("substr(dt, 9, 1) = '1'", 15),
        ("dt LIKE '%-0_-%1'", 6),
        ("dt NOT LIKE '%0%0%0%'", 12),
        ("date(dt) >= DATE '2026-03-13'", 6),
        ("day_of_week(d) IN (6, 7)", 12),
        ("country = 'US' OR d = DATE '2026-03-01'", 16),
        ("dt || country = '2026-03-02US'", 1),
        (
            "SELECT * FROM other LEFT JOIN t ON other.id = 1 WHERE lower(t.country) = 'us'",
            14,
        ),
    ] {
        let text = pruning(filter);
        assert_matches(&text, &format!("Trino opens (at most )?{files} data file"));
        assert_matches(
            &text,
            "Why files are not pruned\\s+Nothing prevents pruning",
        );
    }
    assert_matches(
        pruning(
            "SELECT * FROM other LEFT JOIN t ON other.id = 1 WHERE coalesce(t.country, 'x') = 'x'",
        ),
        "Trino opens at most 42 data files",
    );
    assert_matches(
        pruning("regexp_like(country, 'S')"),
        "(?s)at most 42 data files.*Conditions not analysed",
    );
    assert_matches(
        pruning("lower(note) = 'x'"),
        "(?s)opens 42 data files.*Function on the column",
    );
}

#[test]
fn no_footer_is_read_in_a_partition_that_trino_drops_by_its_values() {
    let table = case("layout", "by identity").open_on_s3();
    table.diagnose(Topic::Pruning, &[("filter", "lower(country) = 'us'")]);
    let mut opened = table.platform.requested_paths(r"\.parquet");
    opened.sort();
    opened.dedup();
    assert_eq!(opened.len(), 14, "{opened:?}");
}
