//! The funnel, the causes of poor pruning, and clustering match figures that are worked out from
//! the rules.

mod filters;
mod layouts;

use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{Block, Topic};
use regex::Regex;

use crate::support::assert_matches;
use crate::support::fixtures::case;

#[test]
fn the_funnel_narrows_at_every_stage_and_each_file_has_the_bound_that_decided_it() {
    let table = case("diagnosis", "funnel").open();
    let pruning = table.diagnose(
        Topic::Pruning,
        &[("filter", "day = '1970-01-02' AND id BETWEEN 1260 AND 1310")],
    );
    let size = Regex::new(r", [\d.]+ KiB").unwrap();
    let bars = pruning.blocks().filter_map(|block| {
        if let Block::Bars(bars) = block {
            Some(bars)
        } else {
            None
        }
    });
    let stages = bars
        .flatten()
        .map(|bar| format!("{}: {}", bar.label, size.replace(&bar.text, "")));
    let expected = [
        "Snapshot: 8,000 rows · 8 files · 4 partitions",
        "Manifests: 4,000 rows · 4 files · 1 of 2 manifests",
        "Partitions: 2,000 rows · 2 files · 1 partition",
        "File bounds: 1,000 rows · 1 file",
        "Row groups: 250 rows · 1 of 4 row groups",
        "Pages: 100 rows · 40% of the rows in scanned row groups",
    ];
    assert_eq!(Vec::from_iter(stages), expected);

    let files = pruning.card("Pruning by data file");
    assert_eq!(
        files.outcome_of("2-0"),
        "pruned by manifest: day = 1970-01-02: the lower bound is 1970-01-03"
    );
    assert_eq!(
        files.outcome_of("0-1000"),
        "pruned by partition: day = 1970-01-02: the only value is 1970-01-01"
    );
    assert_eq!(
        files.outcome_of("1-0"),
        "pruned by bounds: id >= 1260: the upper bound is 999"
    );
    assert_eq!(
        files.outcome_of("1-1000"),
        "scanned: day = 1970-01-02: the only value is 1970-01-02; \
         id >= 1260: the values range from 1000 to 1999; \
         id <= 1310: the values range from 1000 to 1999"
    );
    assert_matches(
        pruning.card("Why files are not pruned").text(),
        "Nothing prevents pruning\\. According",
    );
    let mut read = table.platform.requested_paths(r"\.parquet$");
    read.dedup();
    assert_eq!(read, ["funnel/data/1-1000.parquet"]);
}

#[test]
fn each_cause_of_poor_pruning_is_named_with_the_files_that_it_keeps() {
    let table = case("diagnosis", "causes").open();
    let causes = [
        ("note = 'x'", &["No statistics, note, 4"][..]),
        (
            "url = 'https://shop.example/cart'",
            &["Truncated bounds, url, 4"],
        ),
        ("id = 9", &["Overlapping ranges, id, 2"]),
        ("id = 15", &[]),
        ("day = '1970-01-01'", &["Older partition spec, day, 1"]),
        ("abs(id) = 12", &["Function on the column, abs(id) = 12, 4"]),
    ];
    for (filter, expected) in causes {
        let rows = table
            .diagnose(Topic::Pruning, &[("filter", filter)])
            .card("Why files are not pruned")
            .cells();
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| row[..3].join(", "))),
            expected,
            "{filter}"
        );
    }
}

#[test]
fn a_footer_that_cannot_be_read_is_named_and_no_row_groups_are_counted() {
    let table = case("diagnosis", "24 of 4 mib").open();
    assert_matches(
        table
            .diagnose(Topic::Pruning, &[("filter", "id = 1")])
            .text(),
        concat!(
            r"(?s)no footer read.*count 24 files in full, because footers could not be ",
            r"read\. Not found: .*\.parquet"
        ),
    );
}

#[test]
fn a_lookup_opens_one_file_of_a_sorted_column_and_all_of_another_and_sorting_is_estimated() {
    let table = case("diagnosis", "clustering").open();
    let of_id = table.diagnose(Topic::Clustering, &[("set.by", "2"), ("set.then", "3")]);
    assert_eq!(
        of_id.card("Clustering").values(),
        ["≈ 1.6%", "≈ 1.6%", "1", "0"]
    );
    let of_y = table.diagnose(
        Topic::Clustering,
        &[("set.by", "2"), ("set.then", "3"), ("set.column", "3")],
    );
    assert_eq!(
        of_y.card("Clustering").values(),
        ["≈ 100%", "≈ 100%", "64", "0"]
    );

    let opened = Regex::new(r"in ([\d.]+) files").unwrap();
    let rows = of_y.card("Estimated gain from sorting").cells();
    let files = Vec::from_iter(
        rows[..2]
            .iter()
            .flat_map(|row| &row[1..])
            .map(|text| opened.captures(text).unwrap()[1].parse::<f64>().unwrap()),
    );
    let [
        x_now,
        x_sorted,
        x_interleaved,
        y_now,
        y_sorted,
        y_interleaved,
    ] = files[..]
    else {
        panic!("{rows:?}")
    };
    assert_eq!([x_now, y_now, x_sorted], [64.0, 64.0, 1.0]);
    assert!(y_sorted > 60.0, "{rows:?}");
    // A perfect grid of 64 files has 8 in each row.
    assert!(
        [x_interleaved, y_interleaved]
            .iter()
            .all(|files| (8.0..20.0).contains(files)),
        "{rows:?}"
    );
    assert_matches(
        &of_y
            .card("Z-order")
            .statements()
            .for_engine(Engine::Spark)
            .sql[0],
        r"(?s)sort_order => 'zorder\(x, y\)'.*'rewrite-all', 'true'",
    );
}

#[test]
fn a_column_without_bounds_gets_no_estimate_and_that_is_no_error() {
    let table = case("diagnosis", "24 of 4 mib").open();
    let clustering = table.diagnose(Topic::Clustering, &[]);
    assert_matches(
        clustering.card("Estimated gain from sorting").text(),
        "no file has bounds for id",
    );
    assert_eq!(clustering.errors(), [""; 0]);
}

#[test]
fn a_sort_order_holds_unless_ranges_overlap() {
    let table = case("health", "almost unsorted").open();
    let clustering = table.diagnose(Topic::Clustering, &[]);
    let order = clustering.card("Table sort order");
    assert_matches(
        order.text(),
        "is not sorted across files: in 1 of 1 partition",
    );
    assert_eq!(order.cells(), [["unpartitioned", "4", "3"]]);
}
