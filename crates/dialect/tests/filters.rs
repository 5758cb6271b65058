//! Binds filters, and checks that pruning by them never loses a matching row.

#![cfg(test)]

use std::cmp::Ordering;

use icesonde_dialect::filter::{FilterError, parse_filter};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest_list::FieldSummary;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::partition::{PartitionSpec, Transform};
use icesonde_spec::predicate::{BoundFilter, FieldStats};
use icesonde_spec::schema::Schema;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

const MICROS: ValueKind = ValueKind::Timestamp {
    unit: TimeUnit::Micros,
    utc: false,
};
const HOUR: i64 = 3_600_000_000;

fn schema() -> Schema {
    let inner = json!({"type": "struct", "fields": [{"id": 20, "name": "n", "type": "int"}]});
    let types = [
        ("n", "long"),
        ("x", "double"),
        ("s", "string"),
        ("t", "timestamp"),
        ("d", "date"),
        ("m", "decimal(38,2)"),
        ("f", "float"),
        ("u", "uuid"),
        ("b", "boolean"),
        ("Ab", "int"),
        ("aB", "int"),
    ];
    let mut fields: Vec<_> = types
        .iter()
        .zip(0..)
        .map(|((name, kind), id)| json!({"id": id, "name": name, "type": kind}))
        .collect();
    fields.push(json!({"id": 19, "name": "st", "type": inner}));
    serde_json::from_value(json!({"fields": fields})).unwrap()
}

fn parse(sql: &str) -> Result<BoundFilter, FilterError> {
    parse_filter(sql, &schema())
}

fn is_kept(sql: &str, stats: impl Fn(ValueKind) -> FieldStats) -> bool {
    parse(sql)
        .unwrap()
        .predicate
        .ruled_out_by(&|test| stats(test.kind))
        .is_none()
}

fn between(lower: &[u8], upper: &[u8]) -> ColumnMetrics {
    ColumnMetrics {
        lower_bound: Some(lower.into()),
        upper_bound: Some(upper.into()),
        ..ColumnMetrics::default()
    }
}

fn check(metrics: &ColumnMetrics, keeps: &[&str], drops: &[&str]) {
    for (filters, expected) in [(keeps, true), (drops, false)] {
        for sql in filters {
            assert_eq!(
                is_kept(sql, |kind| FieldStats::from_metrics(kind, metrics)),
                expected,
                "{sql}"
            );
        }
    }
}

#[test]
fn transforms_give_the_specs_values() {
    let nanos = ValueKind::Timestamp {
        unit: TimeUnit::Nanos,
        utc: false,
    };
    let hashes = [
        (ValueKind::Integer, "34", 2_017_239_379),
        (ValueKind::Date, "2017-11-16", -653_330_422),
        (ValueKind::Time(TimeUnit::Micros), "22:31:08", -662_762_989),
        (MICROS, "2017-11-16 22:31:08", -2_047_944_441),
        (nanos, "2017-11-16 22:31:08.000001001", -1_207_196_810),
        (ValueKind::Decimal { scale: 2 }, "14.20", -500_754_589),
        (ValueKind::String, "iceberg", 1_210_000_089),
        (
            ValueKind::Uuid,
            "f79c3e09-677c-4bbd-a479-3f349cb785e7",
            1_488_055_340,
        ),
        (ValueKind::Binary, "0x00010203", -188_683_207),
    ];
    for (kind, text, hash) in hashes {
        assert_eq!(
            Transform::Bucket(1 << 31).apply(kind, &kind.parse(text).unwrap()),
            Some(Datum::Long(hash & 0x7fff_ffff)),
            "{text}"
        );
    }
    let times = [
        Transform::Year,
        Transform::Month,
        Transform::Day,
        Transform::Hour,
    ];
    let at = |text| {
        times.clone().map(|transform| {
            transform
                .apply(MICROS, &MICROS.parse(text).unwrap())
                .unwrap()
        })
    };
    assert_eq!(
        at("2017-11-16 22:31:08"),
        [47, 574, 17486, 419_686].map(Datum::Long)
    );
    assert_eq!(at("1969-12-31 23:59:59.5"), [-1; 4].map(Datum::Long));
    for (width, kind, from, to) in [
        (10, ValueKind::Integer, "-1", "-10"),
        (50, ValueKind::Decimal { scale: 2 }, "10.65", "10.50"),
        (2, ValueKind::String, "é日本", "é日"),
    ] {
        assert_eq!(
            Transform::Truncate(width).apply(kind, &kind.parse(from).unwrap()),
            kind.parse(to)
        );
    }
}

#[test]
fn literals_are_exact_and_never_rounded_into_another_condition() {
    let big = 9_007_199_254_740_993_i64;
    let next = "n = 9007199254740992";
    check(
        &between(&big.to_le_bytes(), &big.to_le_bytes()),
        &["n = 9007199254740993", "n < 1e30", "n <> 1e30", "n > -1e30"],
        &[next, "n > 1e30", "n = 1e99"],
    );
    check(
        &between(&(-2_i32).to_le_bytes(), &5_i32.to_le_bytes()),
        &[
            "n > 4.5",
            "n < -1.5",
            "n = 5.0",
            "5 <= n",
            "n = '5'",
            "N BETWEEN 5 AND 9",
            "st.n IN (9, 0)",
            "where n = 50e-1;",
        ],
        &[
            "n = 4.5",
            "n >= 5.1",
            "n <= -2.1",
            "5 < n",
            "NOT n <= 5",
            "n NOT BETWEEN -2 AND 5",
            "n = NULL",
            "NOT n IN (9, NULL)",
            "false",
        ],
    );
    check(
        &between(&[0x05, 0x8c], &[0x05, 0x8c]),
        &["m = 14.2", "m > 14.199"],
        &["m = 14.201", "m <> 14.20"],
    );
    check(
        &between(&20513_i32.to_le_bytes(), &20513_i32.to_le_bytes()),
        &[
            "d = DATE '2026-03-01'",
            "d < '2026-03-01 00:01'",
            "t = '2026-03-01T02:00+02:00'",
        ],
        &["d >= '2026-03-01 00:01'"],
    );
    check(
        &between(&0.1_f32.to_le_bytes(), &0.1_f32.to_le_bytes()),
        &["f = 0.1", "f > 0.1", "f <= 0.1"],
        &["f = 0.2"],
    );
    check(&between(&[1], &[1]), &["b", "b = TRUE"], &["NOT b"]);
}

#[test]
fn unusable_statistics_rule_nothing_out() {
    check(
        &between(&9_i64.to_le_bytes(), &1_i64.to_le_bytes()),
        &["n = 5", "n = 99", "n IS NULL"],
        &[],
    );
    check(&between(&[1, 2, 3], &[1, 2, 3]), &["n = 5"], &[]);
    check(
        &between(b"a", b"b\xc3"),
        &["s = 'bé'", "s = 'c'"],
        &["s < 'a'"],
    );
    check(
        &between(&1.0_f64.to_le_bytes(), &f64::NAN.to_le_bytes()),
        &["x = 0"],
        &[],
    );
    check(
        &between(&[0x10; 16], &[0x20; 16]),
        &["u = 'ffffffff-0000-0000-0000-000000000000'"],
        &[],
    );
    let cut = FieldSummary {
        contains_null: None,
        contains_nan: None,
        lower_bound: Some(b"a".into()),
        upper_bound: Some(b"abc".into()),
    };
    assert_eq!(
        ["s = 'abcd'", "s > 'abc'", "s = 'abd'"]
            .map(|sql| is_kept(sql, |kind| FieldStats::from_summary(kind, &cut))),
        [true, true, false]
    );
}

#[test]
fn only_a_bare_column_prunes_and_the_rest_is_reported() {
    let no_nulls = ColumnMetrics {
        null_value_count: Some(0),
        ..between(&5_i64.to_le_bytes(), &5_i64.to_le_bytes())
    };
    check(
        &no_nulls,
        &[
            "nullif(n, 5) IS NULL",
            "NOT (n + 1 = 7)",
            "n = 6 OR abs(n) = 5",
            "st IS NULL",
        ],
        &["n IS NULL", "n = 6 AND abs(n) = 5"],
    );
    assert_eq!(
        parse("n = 6 AND NOT (abs(n) = 5 OR s LIKE '%x')")
            .unwrap()
            .unused,
        ["abs(n) = 5", "s LIKE '%x'"]
    );
}

#[test]
fn a_mistake_is_named() {
    let cases = [
        ("n =", "not a SQL condition"),
        ("n = 1 n", "not a SQL condition"),
        ("nope = 1", "no column nope"),
        ("s = \"eu\"", "no column \"eu\""),
        ("\"N\" = 1", "no column"),
        ("ab = 1", "several columns"),
        ("d = '01/03/2026'", "of type date"),
        ("d = '26-03-01'", "of type date"),
        ("n = '1,000'", "of type long"),
        ("s = 5", "of type string"),
        (&"(".repeat(400), "too deeply"),
        (&"n = 1 OR ".repeat(251), "500 operators"),
        (&format!("n = {}1", "1+".repeat(500)), "500 operators"),
        (&" ".repeat(100_001), "100000 characters"),
    ];
    for (sql, words) in cases {
        let message = parse(sql).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(parse("Ab = 1").unwrap().predicate.field_ids(), [9]);
}

#[test]
fn time_partitions_before_1970_may_be_one_too_high() {
    let spec: PartitionSpec = serde_json::from_value(
        json!({"fields": [{"name": "p", "source-id": 3, "transform": "day"}]}),
    )
    .unwrap();
    let days = |sql| {
        let projected = parse(sql).unwrap().predicate.project(&spec);
        (-3..4)
            .filter(|day| {
                projected
                    .ruled_out_by(&|_| FieldStats::from_value(Some(&Datum::Long(*day))))
                    .is_none()
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(days("t = '1969-12-30 10:00'"), [-2, -1]);
    assert_eq!(days("t >= '1970-01-02' AND t < '1970-01-03'"), [1]);
}

/// The columns n, x, s and t, from few enough values that filters often sit on a bound.
type Row = [Option<Datum>; 4];
const KINDS: [ValueKind; 4] = [
    ValueKind::Integer,
    ValueKind::Double,
    ValueKind::String,
    MICROS,
];

fn value(column: usize) -> BoxedStrategy<Datum> {
    match column {
        0 => (-6..6_i64).prop_map(Datum::Long).boxed(),
        1 => prop::sample::select(vec![f64::NEG_INFINITY, -1.5, -0.0, 0.0, 2.0, f64::NAN])
            .prop_map(Datum::double)
            .boxed(),
        2 => "[abé]{0,4}"
            .prop_map(|text| Datum::Bytes(text.into()))
            .boxed(),
        _ => (-3..3_i64, -1..2_i64)
            .prop_map(|(days, micros)| Datum::Long(days * 24 * HOUR + micros))
            .boxed(),
    }
}

#[derive(Debug, Clone)]
enum Condition {
    Compare(usize, &'static str, Datum),
    IsNull(usize),
    Like(String),
    Not(Box<Condition>),
    Join(bool, Box<Condition>, Box<Condition>),
}

impl Condition {
    fn sql(&self) -> String {
        let name = |column: &usize| ["n", "x", "s", "t"][*column];
        match self {
            Self::Compare(column, op, value) => {
                format!("{} {op} '{}'", name(column), KINDS[*column].text(value))
            }
            Self::IsNull(column) => format!("{} IS NULL", name(column)),
            Self::Like(prefix) => format!("s LIKE '{prefix}%'"),
            Self::Not(inner) => format!("NOT ({})", inner.sql()),
            Self::Join(is_and, left, right) => format!(
                "({} {} {})",
                left.sql(),
                if *is_and { "AND" } else { "OR" },
                right.sql()
            ),
        }
    }

    /// SQL's three values, worked out apart from the code under test.
    fn evaluate(&self, row: &Row) -> Option<bool> {
        match self {
            Self::Compare(column, op, value) => {
                let order = match (row[*column].as_ref()?, value) {
                    (Datum::Double(left), Datum::Double(right)) => left
                        .get()
                        .partial_cmp(&right.get())
                        .unwrap_or(left.get().is_nan().cmp(&right.get().is_nan())),
                    (left, right) => left.cmp(right),
                };
                Some(op.contains(match order {
                    Ordering::Less => '<',
                    Ordering::Equal => '=',
                    Ordering::Greater => '>',
                }))
            }
            Self::IsNull(column) => Some(row[*column].is_none()),
            Self::Like(prefix) => Some(KINDS[2].text(row[2].as_ref()?).starts_with(prefix)),
            Self::Not(inner) => inner.evaluate(row).map(|holds| !holds),
            Self::Join(is_and, left, right)
                if [left.evaluate(row), right.evaluate(row)].contains(&Some(!is_and)) =>
            {
                Some(!is_and)
            }
            Self::Join(is_and, left, right) => {
                left.evaluate(row).and(right.evaluate(row)).map(|_| *is_and)
            }
        }
    }
}

fn condition() -> impl Strategy<Value = Condition> {
    let ops = prop::sample::select(vec!["<", "<=", "=", "<>", ">=", ">"]);
    let compare = (0..4_usize, ops).prop_flat_map(|(column, op)| {
        value(column).prop_map(move |value| Condition::Compare(column, op, value))
    });
    let is_null = (0..4_usize).prop_map(Condition::IsNull);
    let like = "[abé]{1,3}".prop_map(Condition::Like);
    let leaf = prop_oneof![6 => compare, 1 => is_null, 1 => like];
    leaf.prop_recursive(2, 4, 2, |inner| {
        let join = (any::<bool>(), inner.clone(), inner.clone())
            .prop_map(|(is_and, left, right)| Condition::Join(is_and, left.into(), right.into()));
        let not = inner.prop_map(|negated| Condition::Not(negated.into()));
        prop_oneof![not, join]
    })
}

/// Gives a column's metrics as a writer records them, with strings cut to two characters.
fn metrics(rows: &[Row], column: usize) -> ColumnMetrics {
    let values = || rows.iter().filter_map(|row| row[column].as_ref());
    let bytes = |value: &Datum, is_upper: bool| match value {
        Datum::Long(number) => number.to_le_bytes().to_vec(),
        Datum::Double(number) => number.get().to_le_bytes().to_vec(),
        text => match KINDS[2].text(text).chars().collect::<Vec<_>>()[..] {
            [first, second, _, ..] => format!(
                "{first}{}",
                char::from_u32(second as u32 + u32::from(is_upper)).unwrap()
            )
            .into(),
            _ => KINDS[2].text(text).into(),
        },
    };
    ColumnMetrics {
        column_size: None,
        value_count: Some(rows.len() as u64),
        null_value_count: Some((rows.len() - values().count()) as u64),
        nan_value_count: Some(values().filter(|value| value.is_nan()).count() as u64),
        lower_bound: values()
            .filter(|value| !value.is_nan())
            .min()
            .map(|value| bytes(value, false)),
        upper_bound: values()
            .filter(|value| !value.is_nan())
            .max()
            .map(|value| bytes(value, true)),
    }
}

/// Checks that a file's metrics never rule out a file in which a row matches.
fn check_metrics(condition: &Condition, rows: &[Row], metrics: impl Fn(usize) -> ColumnMetrics) {
    let predicate = parse(&condition.sql()).unwrap().predicate;
    let by_metrics = predicate.ruled_out_by(&|test| {
        FieldStats::from_metrics(test.kind, &metrics(test.field_id as usize))
    });
    assert!(by_metrics.is_none() || rows.iter().all(|row| condition.evaluate(row) != Some(true)));
}

/// Checks that the predicate is exact on one row, and that its projection keeps a matching row's
/// partition.
fn check_row(condition: &Condition, row: &Row) {
    let predicate = parse(&condition.sql()).unwrap().predicate;
    let matches = condition.evaluate(row) == Some(true);
    let by_value = predicate
        .ruled_out_by(&|test| FieldStats::from_value(row[test.field_id as usize].as_ref()));
    assert_eq!(by_value.is_none(), matches);

    let terms = [
        (0, "bucket[3]"),
        (0, "truncate[4]"),
        (0, "void"),
        (1, "identity"),
        (2, "truncate[2]"),
        (2, "bucket[2]"),
        (3, "hour"),
        (3, "day"),
        (3, "month"),
        (3, "year"),
    ];
    let fields =
        terms.map(|(id, transform)| json!({"name": "p", "source-id": id, "transform": transform}));
    let spec: PartitionSpec = serde_json::from_value(json!({"fields": fields})).unwrap();
    let partition = |field_id: i32| {
        let index = field_id as usize - 1000;
        let column = terms[index].0;
        spec.fields[index]
            .term
            .transform
            .apply(KINDS[column], row[column].as_ref()?)
    };
    let projected = predicate.project(&spec);
    let by_partition =
        projected.ruled_out_by(&|test| FieldStats::from_value(partition(test.field_id).as_ref()));
    assert!(!matches || by_partition.is_none());
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let row = [0, 1, 2, 3].map(|column| prop::option::weighted(0.8, value(column)));
    prop::collection::vec(row, 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 8000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn pruning_keeps_every_file_with_a_match_and_is_exact_on_one_row(
        rows in rows(),
        condition in condition(),
        counts_nans: bool,
    ) {
        check_metrics(&condition, &rows, |column| {
            let mut recorded = metrics(&rows, column);
            if !counts_nans {
                recorded.nan_value_count = None;
            }
            recorded
        });
        check_row(&condition, &rows[0]);
    }
}
