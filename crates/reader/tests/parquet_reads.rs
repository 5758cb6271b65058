//! Tests what a scan of a Parquet file fetches, and that pruning never changes an answer.
#![cfg(test)]

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use futures::executor::block_on;
use icesonde_core::{MemoryStorage, Result};
use icesonde_dialect::filter::{parse_filter, parse_filter_for};
use icesonde_reader::arrays::{array_from_values, arrow_schema, record_batch};
use icesonde_reader::{Cutoff, DataFile, FieldIds, FileEncoding, FileScanTask, Scan};
use icesonde_spec::datum::Datum;
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::{FieldStats, FieldTest, FilterPurpose, Predicate};
use icesonde_spec::reserved::{POS, row_position_fields};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use icesonde_spec::value::Value;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const FILE: &str = "s3://b/f.parquet";
const TYPES: [(&str, &str); 6] = [
    ("n", "int"),
    ("f", "double"),
    ("s", "string"),
    ("ts", "timestamp"),
    ("m", "decimal(20,2)"),
    ("pad", "binary"),
];
const PAD: i32 = 6;

struct File {
    storage: Arc<MemoryStorage>,
    size: u64,
}

/// What some scans have fetched.
struct Cost {
    requests: usize,
    bytes: u64,
}

fn fields() -> Vec<NestedField> {
    TYPES
        .iter()
        .zip(1..)
        .map(|((name, type_name), id)| {
            NestedField::optional(id, name, PrimitiveType::parse(type_name))
        })
        .collect()
}

fn schema() -> Schema {
    Schema::from_fields([fields(), row_position_fields().into()].concat())
}

/// Each row gets `padding` bytes, as a small row group is read without its page index.
fn write(rows: &[Vec<Value>], padding: usize, group_rows: usize, page_rows: usize) -> File {
    let fields = fields();
    let pad = Value::from(&vec![7; padding][..]);
    let column = |(index, field)| {
        let values: Vec<_> = rows
            .iter()
            .map(|row| row.get(index).unwrap_or(&pad))
            .collect();
        array_from_values(field, &values).unwrap()
    };
    let columns = fields.iter().enumerate().map(column).collect();
    let batch = record_batch(arrow_schema(&fields), columns, rows.len()).unwrap();

    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(group_rows))
        .set_data_page_row_count_limit(page_rows)
        // So that the string column breaks its pages at other rows than the rest.
        .set_column_data_page_size_limit("s".into(), page_rows * 6)
        .set_write_batch_size(1)
        .set_statistics_truncate_length(Some(3))
        .set_column_index_truncate_length(Some(3));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    let bytes = writer.into_inner().unwrap();

    let size = bytes.len() as u64;
    let storage = Arc::new(MemoryStorage::default());
    storage.put(FILE, bytes);
    File { storage, size }
}

impl File {
    /// Returns the positions of the rows that pass `sql`. The fields `read_ids` are read too.
    fn scan(&self, read_ids: &[i32], sql: &str, limit: Option<u64>) -> Result<Vec<i64>> {
        self.scan_with_cutoff(read_ids, sql, limit, None)
    }

    /// The cutoff is set once the first batch has come.
    fn scan_with_cutoff(
        &self,
        read_ids: &[i32],
        sql: &str,
        limit: Option<u64>,
        cutoff_sql: Option<&str>,
    ) -> Result<Vec<i64>> {
        let schema = schema();
        let late_cutoff = cutoff_sql.map(|sql| parse_filter(sql, &schema).unwrap().predicate);
        let cutoff = Cutoff::default();
        let predicate_for = |purpose| parse_filter_for(purpose, sql, &schema).unwrap().predicate;
        let columns = [&[POS], read_ids]
            .concat()
            .iter()
            .map(|id| schema.narrowed_column(*id).unwrap())
            .collect();
        let scan = Rc::new(Scan {
            refuses_unmapped_columns: false,
            keeps_dictionaries: false,
            columns,
            field_ids: Rc::new(FieldIds::ByName(name_mapping::from_fields(&fields()))),
            pruning_filter: Rc::new(predicate_for(FilterPurpose::Pruning)),
            row_filter: predicate_for(FilterPurpose::Rows),
            schema: Rc::new(schema),
            limit,
            cutoff: cutoff.clone(),
        });

        let file = DataFile {
            location: FILE.into(),
            encoding: FileEncoding::Parquet,
            size: Some(self.size),
            record_count: None,
        };
        let task = FileScanTask::without_manifest(file, HashMap::new());
        let batches = scan
            .run(self.storage.clone(), [Ok(task)].into_iter())
            .inspect_ok(|_| cutoff.borrow_mut().clone_from(&late_cutoff));
        let batches: Vec<_> = block_on(batches.try_collect())?;

        let mut positions = Vec::new();
        for batch in &batches {
            positions.extend_from_slice(batch.column(0).as_primitive::<Int64Type>().values());
        }
        Ok(positions)
    }

    /// Returns what has been fetched since the last call.
    fn take_cost(&self) -> Cost {
        let reads = self.storage.take_reads();
        let ranges: Vec<_> = reads.into_iter().map(|read| read.range.unwrap()).collect();
        Cost {
            requests: ranges.len(),
            bytes: ranges.iter().map(|range| range.end - range.start).sum(),
        }
    }
}

/// Returns a file whose values count up, in 4 row groups of 2 MB, each of 20 pages.
fn counting_up() -> File {
    let row = |number: i64| {
        vec![
            number.into(),
            Datum::double(number as f64).into(),
            Value::from(&*format!("{number:04}")),
            number.into(),
            Datum::Decimal(number.into()).into(),
        ]
    };
    write(&Vec::from_iter((0..8000).map(row)), 1000, 2000, 100)
}

#[test]
fn only_the_wanted_columns_are_fetched_and_neighbours_together() {
    let file = counting_up();
    assert_eq!(
        file.scan(&[1, 2, 4], "", None).unwrap(),
        Vec::from_iter(0..8000)
    );
    let Cost { requests, bytes } = file.take_cost();
    // It fetches the end of the file, the rest of its footer at most, and then the three columns of
    // each row group.
    assert!(
        requests <= 2 + 2 * 4 && bytes < file.size / 20,
        "{requests} requests, {bytes} bytes"
    );
    file.scan(&[1, 2], "", None).unwrap();
    assert_eq!(file.take_cost().requests, 1 + 4);
}

#[test]
fn a_lookup_fetches_one_page_of_each_column() {
    let file = counting_up();
    for sql in [
        "n = 4567",
        "f = 4567",
        "ts = '1970-01-01 00:00:00.004567'",
        "m = 45.67",
    ] {
        assert_eq!(file.scan(&[PAD], sql, None).unwrap(), [4567]);
        let bytes = file.take_cost().bytes;
        assert!((100_000..250_000).contains(&bytes), "{sql}: {bytes} bytes");
    }
    assert_eq!(file.scan(&[PAD], "n < 0", None).unwrap(), [0; 0]);
    assert_eq!(file.take_cost().requests, 1);
}

#[test]
fn a_cutoff_that_comes_late_spares_the_row_groups_that_cannot_meet_it() {
    let file = counting_up();
    let rows = file
        .scan_with_cutoff(&[1, PAD], "", None, Some("n IS NULL OR n < 5 OR n > 7000"))
        .unwrap();
    assert_eq!(rows, Vec::from_iter((0..2000).chain(6000..8000)));
    assert!(file.take_cost().bytes < file.size * 6 / 10);
}

#[test]
fn a_limit_stops_at_its_page_or_with_a_filter_at_its_row_group() {
    let file = counting_up();
    assert_eq!(file.scan(&[PAD], "", Some(3)).unwrap(), [0, 1, 2]);
    assert!(file.take_cost().bytes < 250_000);
    assert_eq!(
        file.scan(&[PAD], "s LIKE '%7'", Some(3)).unwrap(),
        [7, 17, 27]
    );
    assert!(file.take_cost().bytes < file.size / 3);
}

#[test]
fn like_is_sqls() {
    let texts = ["", "abc", "aXbXc", "a%c", "ÉTÉ", "abcabd"];
    let row = |text: &str| {
        vec![
            Value::Null,
            Value::Null,
            text.into(),
            Value::Null,
            Value::Null,
        ]
    };
    let file = write(&texts.map(row), 0, 9, 9);
    let cases: [(&str, &[i64]); 8] = [
        ("LIKE '%'", &[0, 1, 2, 3, 4, 5]),
        ("LIKE ''", &[0]),
        ("LIKE 'a_c'", &[1, 3]),
        ("LIKE 'a%b%c'", &[1, 2]),
        (r"LIKE 'a\%_'", &[]),
        ("LIKE 'a!%_' ESCAPE '!'", &[3]),
        ("NOT LIKE '%ab_'", &[0, 2, 3, 4]),
        ("ILIKE '_té'", &[4]),
    ];
    for (test, wanted) in cases {
        assert_eq!(
            file.scan(&[], &format!("s {test}"), None).unwrap(),
            wanted,
            "{test}"
        );
    }
}

#[test]
fn a_damaged_page_is_an_error_that_names_the_file() {
    let file = counting_up();
    let mut bytes = file.storage.remove(FILE).unwrap().to_vec();
    bytes[4..40].fill(0xff);
    file.storage.put(FILE, bytes);
    assert_eq!(
        file.scan(&[1], "", None).unwrap_err().file.as_deref(),
        Some(FILE)
    );
}

const DOMAINS: [&[&str]; 5] = [
    &["-2147483648", "-1", "0", "7"],
    &["NaN", "-inf", "-1.5", "-0.0", "0.0", "2.5"],
    &["", "ab", "abca", "abcz", "ab\u{10ffff}x", "éé"],
    &[
        "1901-01-01 00:00:00",
        "1969-12-31 23:59:59.999999",
        "1970-01-01 00:00:00",
        "2026-03-01 00:00:00",
    ],
    &["-999999999999999999.99", "-0.01", "1.27", "1.28"],
];

/// Generates runs of one value, so that statistics have something to say.
fn any_column(index: usize) -> impl Strategy<Value = Vec<Value>> {
    let kind = fields()[index].field_type.value_kind();
    let run = (
        prop::option::weighted(0.8, select(DOMAINS[index])),
        1..14_usize,
    );
    prop::collection::vec(run, 1..12).prop_map(move |runs| {
        runs.iter()
            .flat_map(|(text, length)| {
                vec![Value::from(text.map(|text| kind.parse(text).unwrap())); *length]
            })
            .cycle()
            .take(60)
            .collect()
    })
}

fn any_filter() -> impl Strategy<Value = String> {
    let test = (0..5_usize).prop_flat_map(|index| {
        let name = TYPES[index].0;
        let value = || select(DOMAINS[index]);
        let comparison = (select(&["=", "<>", "<", "<=", ">", ">="][..]), value())
            .prop_map(move |(op, value)| format!("{name} {op} '{value}'"));
        let in_list = (value(), value(), value()).prop_map(move |(first, second, third)| {
            format!("{name} IN ('{first}', '{second}', '{third}')")
        });
        prop_oneof![
            1 => Just(format!("{name} IS NULL")),
            4 => comparison,
            1 => in_list,
        ]
    });
    test.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|filter| format!("NOT ({filter})")),
            (inner.clone(), select(&["AND", "OR"][..]), inner)
                .prop_map(|(left, word, right)| format!("({left} {word} {right})")),
        ]
    })
}

/// On one row the spec crate's evaluator is exact, and its own tests hold it to SQL's logic.
fn passes(predicate: &Predicate, row: &[Value]) -> bool {
    let stats = |test: &FieldTest| match &row[test.field_id as usize - 1] {
        Value::Primitive(value) => FieldStats::from_value(Some(value)),
        _ => FieldStats::from_value(None),
    };
    predicate.ruled_out_by(&stats).is_none()
}

#[test]
fn pruning_row_groups_and_pages_never_changes_an_answer() {
    let mut runner = TestRunner::new(Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let cases = (
        [0, 1, 2, 3, 4].map(any_column),
        prop::collection::vec(any_filter(), 10),
        20..61_usize,
        2..9_usize,
    );

    let partly_read = Cell::new(0);
    let outcome = runner.run(&cases, |(columns, filters, group_rows, page_rows)| {
        let rows: Vec<Vec<_>> = (0..60)
            .map(|row| columns.iter().map(|column| column[row].clone()).collect())
            .collect();
        let file = write(&rows, 20_000, group_rows, page_rows);
        for sql in filters {
            let predicate = parse_filter(&sql, &schema()).unwrap().predicate;
            let wanted: Vec<_> = (0..60)
                .filter(|row| passes(&predicate, &rows[*row as usize]))
                .collect();
            prop_assert_eq!(&file.scan(&[PAD], &sql, None).unwrap(), &wanted, "{}", sql);
            if file.take_cost().bytes < file.size * 3 / 4 && !wanted.is_empty() {
                partly_read.set(partly_read.get() + 1);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(
        partly_read.get() > 100,
        "only {} of 600 scans were pruned",
        partly_read.get()
    );
}
