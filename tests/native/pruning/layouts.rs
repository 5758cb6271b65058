//! Pruning offers only the remedies that help, with the figures of the views that it links to.

use icesonde_core::quoting::Engine;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_protocol::diagnosis::{Block, Topic};
use icesonde_protocol::prediction::{Certainty, TableMeasure};

use crate::support::assert_matches;
use crate::support::diagnosis::{Card, Diagnosis};
use crate::support::fixtures::{case, open_on_web};
use crate::support::python;
use crate::support::table::Table;

const LOOKUP: (&str, &str) = ("filter", "customer = 4242");
const SORTING: &str = "Estimated gain from sorting";
const WHAT_IF: &str = "What if the partitioning changed?";

/// Gives the cells that follow this label in a card's table.
fn row(card: &Card, label: &str) -> Vec<String> {
    let found = card.cells().into_iter().find(|row| row[0] == label);
    found.unwrap_or_else(|| panic!("there is no {label} in:\n{}", card.text()))[1..].to_vec()
}

/// Opens the view that a remedy links to.
fn follow<'a>(table: &'a Table, pruning: &Diagnosis, remedy: &str) -> Diagnosis<'a> {
    let tables = pruning.blocks().filter_map(|block| match block {
        Block::Table(table) => Some(table),
        _ => None,
    });
    let link = tables
        .flat_map(|table| &table.rows)
        .find_map(|row| match &row[0] {
            Cell::Link(text, CellLink::Diagnosis { topic, options }) if text == remedy => {
                Some((topic, options))
            }
            _ => None,
        });
    let (topic, options) = link.unwrap_or_else(|| panic!("{}", pruning.text()));
    let options = Vec::from_iter(
        options
            .iter()
            .map(|(name, value)| (format!("set.{name}"), value)),
    );
    let mut parameters = vec![LOOKUP];
    parameters.extend(
        options
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str())),
    );
    table.diagnose(*topic, &parameters)
}

fn demo_orders() -> Table {
    open_on_web(&python::project().join("demo/warehouse"), "sales/orders")
}

#[test]
fn a_remedy_that_helps_links_to_a_view_with_the_same_figures() {
    let table = case("layout", "large days").open();
    let pruning = table.diagnose(Topic::Pruning, &[LOOKUP]);
    let partitions = pruning.card("Scanned partitions").grid();
    assert_eq!(partitions.len(), 10);
    assert_eq!(
        partitions[0]["Causes"],
        "Overlapping ranges (customer); Not a partition column (customer)"
    );

    let remedies = pruning.card("What would help");
    let now = "8,000,000 rows in 80 files";
    let sorted = "≈ 1,000,000 rows in 10 files";
    let bucketed = "≈ 500,000 rows in 10 files";
    let by_bucket = "Partition by day(ts), bucket(16, customer)";
    assert_eq!(row(&remedies, "No change")[0], now);
    assert_eq!(row(&remedies, "Sort by customer")[0], sorted);
    assert_eq!(row(&remedies, by_bucket)[0], bucketed);

    let clustering = follow(&table, &pruning, "Sort by customer");
    assert_eq!(
        row(&clustering.card(SORTING), "The filter reads")[..2],
        [now, sorted]
    );
    assert_eq!(
        row(&clustering.card(SORTING), "Data files")[1],
        "about 80 files"
    );
    let sort = clustering.card("Sort");
    let spark = sort.statements().for_engine(Engine::Spark);
    assert_matches(&spark.sql[0], "sort_order => 'customer ");
    let files = spark.predictions[0];
    assert_eq!(
        (files.measure, files.certainty, files.value),
        (TableMeasure::DataFiles, Certainty::About, 80)
    );

    let what_if = follow(&table, &pruning, by_bucket);
    assert_eq!(
        row(&what_if.card(WHAT_IF), "The filter reads"),
        [now, bucketed]
    );
}

#[test]
fn a_sort_is_not_offered_where_each_partition_is_one_file() {
    let table = case("layout", "small days").open();
    let pruning = table.diagnose(Topic::Pruning, &[LOOKUP]);
    let causes = pruning.card("Why files are not pruned").cells();
    assert_eq!(
        Vec::from_iter(causes.iter().map(|row| row[..3].join(", "))),
        ["Not a partition column, customer, 10"]
    );
    let remedies = pruning.card("What would help");
    assert_matches(
        remedies.text(),
        "Sorting by customer would not help: the filter would read ≈ 1,000,000 rows in 10 files",
    );
    assert!(
        remedies
            .cells()
            .iter()
            .all(|row| !row[0].starts_with("Sort"))
    );

    let clustering = table.diagnose(Topic::Clustering, &[LOOKUP]);
    assert_matches(clustering.card(SORTING).text(), "A lookup on customer");
    assert_matches(
        clustering.card("Sort").text(),
        "Rewriting every file is not recommended",
    );
    assert!(
        !clustering
            .blocks()
            .any(|block| matches!(block, Block::Statements(_)))
    );
}

#[test]
fn a_sort_by_a_few_labels_gives_a_bound() {
    let table = case("layout", "large days").open();
    let clustering = table.diagnose(Topic::Clustering, &[("set.by", "3")]);
    assert_matches(
        &row(&clustering.card(SORTING), "Data files")[1],
        "^at (least|most) ",
    );
}

#[test]
fn a_hidden_column_gets_the_condition_that_prunes() {
    let table = case("layout", "small days").open();
    let filter = "date_format(ts, '%Y-%m-%d') = '2026-03-04'";
    let pruning = table.diagnose(Topic::Pruning, &[("filter", filter)]);
    let remedy = row(
        &pruning.card("What would help"),
        "Compare the column directly",
    );
    assert_eq!(remedy[0], "100,000 rows in 1 file");
    assert_matches(
        &remedy[1],
        r"with \(ts >= TIMESTAMP '2026-03-04 00:00:00' AND ts < TIMESTAMP '2026-03-05 00:00:00'\)",
    );
}

#[test]
fn an_or_across_columns_is_read_as_trino_reads_it() {
    let table = case("layout", "small days").open();
    let pruning = table.diagnose(
        Topic::Pruning,
        &[("filter", "date(ts) = DATE '2026-03-04' OR customer < 0")],
    );
    assert_matches(
        pruning.text(),
        "Trino opens 10 data files, with 1,000,000 rows",
    );
    assert_eq!(
        row(
            &pruning.card("Why files are not pruned"),
            "OR across columns"
        )[1],
        "9"
    );
    assert_eq!(
        row(&pruning.card("What would help"), "Split the OR")[0],
        "100,000 rows in 1 file"
    );
}

#[test]
fn a_join_is_judged_by_this_tables_conditions_and_is_not_blamed() {
    let table = case("layout", "small days").open();
    let query = "SELECT * FROM t o JOIN customers c ON o.customer = c.id WHERE date(o.ts) = DATE '2026-03-04' AND lower(c.name) = 'x'";
    let pruning = table.diagnose(Topic::Pruning, &[("filter", query)]);
    assert_matches(
        pruning.text(),
        "Trino opens at most 1 data file, with 100,000 rows",
    );
    let unjudged = pruning.card("Conditions not analysed").cells();
    assert_eq!(
        Vec::from_iter(unjudged.iter().map(|row| &row[0])),
        ["o.customer = c.id", "lower(c.name) = 'x'"]
    );
    assert!(pruning.card("Why files are not pruned").cells().is_empty());
}

#[test]
fn a_spec_is_estimated_from_bounds_in_either_spelling() {
    let table = case("layout", "large days").open();
    for fields in [
        "hours(ts), bucket(4, customer)",
        "hour(ts), bucket(customer, 4)",
    ] {
        let what_if = table.diagnose(Topic::Repartitioning, &[("set.fields", fields)]);
        let estimate = what_if.card(WHAT_IF);
        assert_eq!(row(&estimate, "Partitions"), ["10", "≈ 960"]);
        assert_eq!(row(&estimate, "Median partition"), ["4 GiB", "≈ 42.7 MiB"]);
        assert_matches(
            estimate.text(),
            "(?s)far under the target.*Estimated from column bounds",
        );

        let change = what_if.card("Change the partition spec");
        let clauses = |engine| {
            let sql = &change.statements().for_engine(engine).sql;
            Vec::from_iter(
                sql.iter()
                    .map(|sql| sql.rsplit(['`', '"']).next().unwrap().to_owned()),
            )
            .join(";")
        };
        assert_matches(
            clauses(Engine::Spark),
            r"DROP PARTITION FIELD day\(ts\);.*ADD PARTITION FIELD hour\(ts\);.*ADD PARTITION FIELD bucket\(4, customer\)$",
        );
        assert_matches(
            clauses(Engine::Trino),
            r"partitioning = ARRAY\['hour\(ts\)', 'bucket\(customer, 4\)'\]$",
        );
        assert_eq!(
            change.statements().draft.as_ref().unwrap().action,
            "set-partitioning"
        );
    }

    let coarser = table.diagnose(Topic::Repartitioning, &[("set.fields", "month(ts)")]);
    assert_eq!(row(&coarser.card(WHAT_IF), "Partitions"), ["10", "1"]);
    for (fields, words) in [
        ("day(nope)", "nope"),
        ("day(region)", "type string"),
        ("ts", "more than 100,000 partitions"),
    ] {
        let errors = table
            .diagnose(Topic::Repartitioning, &[("set.fields", fields)])
            .errors();
        assert_matches(errors.join("\n"), words);
    }
}

#[test]
fn a_sample_finds_the_values_and_the_skew_that_bounds_hide() {
    let table = case("layout", "many files").open();
    let parameters = [("set.fields", "region")];
    let from_bounds = table.diagnose(Topic::Repartitioning, &parameters);
    assert_eq!(
        row(&from_bounds.card(WHAT_IF), "Partitions")[1],
        "≈ 2, or more"
    );
    assert_matches(from_bounds.text(), "500 of 600 data files: 4,000 rows");
    assert_eq!(table.platform.requested_paths(r"\.parquet$"), [""; 0]);

    from_bounds.read_row_sample();
    let sampled = table.diagnose(Topic::Repartitioning, &parameters);
    assert_matches(
        sampled.text(),
        "Estimated from a sample of 4,000 rows in 500 of 600 files",
    );
    let partitions = sampled.card("Proposed partitions").grid();
    let rows = Vec::from_iter(
        partitions
            .iter()
            .map(|row| format!("{} {}", row["Partition"], row["≈ Rows"])),
    );
    assert_eq!(rows, ["region=eu 3600", "region=apac 600", "region=us 600"]);
}

#[test]
fn a_sample_of_every_row_counts_the_demos_partitions_as_sql_does() {
    let table = demo_orders();
    let parameters = [(
        "set.fields",
        "day(ordered_at), bucket(4, customer_id), truncate(1000, customer_id)",
    )];
    table
        .diagnose(Topic::Repartitioning, &parameters)
        .read_row_sample();
    let what_if = table.diagnose(Topic::Repartitioning, &parameters);
    assert_matches(what_if.text(), "Counted from every row");

    let mut counted = Vec::from_iter(
        what_if
            .card("Proposed partitions")
            .grid()
            .iter()
            .map(|row| row["≈ Rows"].parse::<u64>().unwrap()),
    );
    counted.sort_unstable();
    let expected = table.sql("SELECT count(*) AS n FROM t GROUP BY date(ordered_at), bucket(4, customer_id), customer_id / 1000 ORDER BY 1");
    assert_eq!(
        counted,
        Vec::from_iter(
            expected
                .column("n")
                .flatten()
                .map(|rows| rows.parse::<u64>().unwrap())
        )
    );
}

#[test]
fn trino_is_not_given_a_time_field_in_the_place_that_it_has_nor_a_rewrite_without_the_change() {
    let table = case("layout", "small days").open();
    let what_if = table.diagnose(Topic::Repartitioning, &[("set.fields", "day(ts), region")]);
    let in_trino = what_if.blocks().filter_map(|block| match block {
        Block::Statements(statements) => Some(statements.for_engine(Engine::Trino)),
        _ => None,
    });
    let [change, with_rewrite] = Vec::from_iter(in_trino)[..] else {
        panic!("{}", what_if.text());
    };
    assert_matches(
        change.text(),
        r"^ALTER .* = ARRAY\['.?region.?', 'day\(ts\)'\];\s*$",
    );
    assert_eq!(with_rewrite.sql[0], change.sql[0]);
    assert_matches(with_rewrite.text(), "EXECUTE optimize");
    assert!(
        !with_rewrite.note.contains("data file"),
        "{}",
        with_rewrite.note
    );
}
