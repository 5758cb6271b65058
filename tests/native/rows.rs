//! Every fixture gives the right rows, through DataFusion and the scanner.

use std::collections::HashSet;

use crate::support::check_each;
use crate::support::fixtures::{Case, case, cases};

fn is_random(case: &Case) -> bool {
    case.name.starts_with("random")
}

fn check_module(module: &str) {
    let fixed = cases(module).into_iter().filter(|case| !is_random(case));
    check_each(
        fixed,
        |case| case.name.clone(),
        |case| {
            case.check(&case.open());
        },
    );
}

#[test]
fn odd_metadata() {
    check_module("metadata");
}

#[test]
fn evolved_schemas_and_specs() {
    check_module("evolution");
}

#[test]
fn statistics_that_must_not_prune() {
    check_module("pruning");
}

#[test]
fn every_kind_of_delete() {
    check_module("delete");
}

#[test]
fn parquet_files_as_they_come() {
    check_each(
        cases("parquet"),
        |case| case.name.clone(),
        |case| {
            case.check(&case.open_on_s3());
        },
    );
}

#[test]
fn orc_files_as_they_come() {
    check_module("orc");
}

#[test]
fn variants() {
    check_module("variant");
}

#[test]
fn sql() {
    check_module("sql");
}

#[test]
fn tables_that_pyiceberg_wrote() {
    check_module("pyiceberg");
}

#[test]
fn hostile_files_are_refused_by_name() {
    check_module("hostile");
}

#[test]
fn pruning_changes_no_answer_over_random_tables_and_filters_and_does_prune() {
    let mut read = 0;
    let mut present = 0;
    for case in cases("pyiceberg").into_iter().filter(is_random) {
        let table = case.open();
        let files = table.sql("SELECT id FROM t").reads.files;
        for (check, answer) in case.checks.iter().zip(case.check(&table)) {
            if !check.sql.contains("ORDER BY") {
                read += answer.unwrap().reads.files;
                present += files;
            }
        }
    }
    assert!(
        read > 0 && 4 * read < 3 * present,
        "{read} of {present} files were read"
    );
}

#[test]
fn order_by_with_limit_skips_the_row_groups_that_cannot_beat_what_it_has() {
    let case = case("pruning", "row groups in order");
    let bytes = Vec::from_iter(
        case.check(&case.open())
            .into_iter()
            .map(|answer| answer.unwrap().reads.bytes),
    );
    let [first, with_null, last, filtered, ..] = bytes[..] else {
        panic!("{bytes:?}")
    };
    assert!(
        3 * filtered < last,
        "a filter under a limit read {filtered} of {last} bytes"
    );
    assert!(
        3 * first.max(with_null) < last,
        "{first} and {with_null} of {last} bytes"
    );
}

#[test]
fn each_delete_file_is_fetched_once_however_many_data_files_it_applies_to() {
    let case = case("delete", "a long run of upserts");
    let table = case.open();
    case.check(&table);
    let paths = table.platform.requested_paths("/data/");
    // The first commit's deletes are older than every data file.
    assert_eq!(
        (paths.len(), HashSet::<_>::from_iter(&paths).len()),
        (199, 199)
    );
}
