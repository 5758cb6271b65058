//! Tests the navigation, the inventory's totals and the saved queries.

#![cfg(test)]

use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::inventory::{InventoryRow, TableFigures};
use icesonde_ui_model::inventory::{StoragePrice, mark_replaced, total_tiles};
use icesonde_ui_model::names::display_names;
use icesonde_ui_model::navigation::{TABLE_ACTIONS, TABLE_ENTRIES};
use icesonde_ui_model::route::{OpenTarget, Route, View};
use icesonde_ui_model::saved_queries::{self, SavedQuery};
use icesonde_ui_model::treemap::{Area, tiles};

const RELEASED_VIEWS: &str = "history files partitions schema metadata file data query share \
    change health pruning clustering repartitioning compaction deletes retention storage audit \
    ranking compare bisect trace chart writers";

#[test]
fn every_released_view_has_one_place_in_the_navigation() {
    assert!(TABLE_ENTRIES.len() <= 9);
    for name in RELEASED_VIEWS.split_whitespace() {
        let view = Route::parse(&format!("#view={name}")).view;
        assert_ne!(view, View::Overview, "{name}");
        let entries = TABLE_ENTRIES.iter().filter(|entry| entry.contains(view));
        let actions = TABLE_ACTIONS.iter().filter(|(_, own)| *own == view);
        assert_eq!(entries.count() + actions.count(), 1, "{name}");
    }
}

#[test]
fn another_table_opens_in_the_same_view_without_what_belongs_to_the_last() {
    let route = Route::parse(
        "#open=s3://a/b&view=columns&at=v1&filter=x>1&engine=trino&sql-catalog=lake&sql-table=b\
         &set.column=x",
    );
    let sorted = "#view=files&sort=file:3:desc";
    assert_eq!(Route::parse(sorted).fragment(), sorted);
    let switched = route.switching_to(OpenTarget::at("s3://a/c"));
    assert_eq!(switched.view, View::Diagnosis(Topic::Columns));
    assert_eq!(
        switched.fragment(),
        "#open=s3://a/c&view=columns&engine=trino&sql-catalog=lake"
    );
}

#[test]
fn titles_drop_trinos_id_unless_two_tables_would_share_one() {
    let name = |namespace: &str, own: &str, digit: &str| {
        vec![namespace.to_owned(), format!("{own}-{}", digit.repeat(32))]
    };
    let names = [
        name("a", "t", "1"),
        name("b", "t", "2"),
        name("b", "t", "3"),
        name("b", "u", "x"),
    ];
    let titles = display_names(names.iter().map(Vec::as_slice));
    assert_eq!(titles, ["t", "t-22222222…", "t-33333333…", &names[3][1]]);
}

#[test]
fn a_price_is_read_as_people_type_it() {
    let tebibyte = 1 << 40;
    for (typed, cost) in [
        ("", "$23.55"),
        ("0.02", "20.48"),
        (" € 0,021 ", "€21.50"),
        ("0.021 EUR", "21.50 EUR"),
        ("¥3", "¥3,072.00"),
        ("0", "0.00"),
    ] {
        assert_eq!(
            StoragePrice::parse(typed).unwrap().monthly_cost(tebibyte),
            cost
        );
    }
    assert_eq!(StoragePrice::parse("").unwrap().monthly_cost(1), "< $0.01");
    for typed in [
        "cheap",
        "-1",
        "1,500",
        "1.2.3",
        "$23 per TB",
        "23/TB",
        "2 ct",
        "2¢",
    ] {
        assert!(StoragePrice::parse(typed).is_err(), "{typed}");
    }
}

#[test]
fn a_total_that_leaves_out_a_table_says_so() {
    let row = |figures| InventoryRow {
        namespace: "db".to_owned(),
        name: "t".to_owned(),
        location: String::new(),
        is_guessed: false,
        is_replaced: false,
        figures,
    };
    let read = TableFigures {
        bytes: Some(1 << 30),
        rows: Some(5),
        files: Some(2),
        growth_bytes: Some(-1024),
        ..TableFigures::default()
    };
    let price = StoragePrice::parse("$2").unwrap();
    let mut rows = vec![row(Some(Ok(read.clone()))), row(Some(Ok(read)))];
    let values = |rows: &[InventoryRow]| total_tiles(rows, Some(&price)).map(|tile| tile.value);
    assert_eq!(values(&rows), ["2", "2 GiB", "10", "4", "−2 KiB", "$4.00"]);

    rows.extend([row(None), row(Some(Err("denied".to_owned())))]);
    assert_eq!(
        values(&rows),
        ["4", "≥ 2 GiB", "≥ 10", "≥ 4", "−2 KiB", "≥ $4.00"]
    );
    let [tables, sums @ ..] = total_tiles(&rows, Some(&price));
    assert_eq!(tables.note, "1 could not be read");
    assert!(
        sums.iter()
            .all(|tile| tile.is_unsure && tile.note == "without 2 tables")
    );
}

#[test]
fn a_treemaps_tiles_are_in_proportion_and_do_not_overlap() {
    let sizes = [500, 250, 100, 100, 49, 1];
    let tiles = tiles(
        &sizes,
        Area {
            x: 10.0,
            y: 0.0,
            width: 100.0,
            height: 10.0,
        },
    );
    for (index, (tile, size)) in tiles.iter().zip(sizes).enumerate() {
        assert!((tile.width * tile.height - size as f64).abs() < 1e-6);
        for other in &tiles[..index] {
            let across = (tile.x + tile.width).min(other.x + other.width) - tile.x.max(other.x);
            let down = (tile.y + tile.height).min(other.y + other.height) - tile.y.max(other.y);
            assert!(across.min(down) < 1e-6);
        }
    }
}

#[test]
fn saved_queries_of_version_1_open_whole() {
    let frozen = include_str!("frozen/saved-queries-1.txt").trim_end();
    let query = |name: &str, sql: &str| SavedQuery {
        name: name.to_owned(),
        sql: sql.to_owned(),
    };
    let expected = [
        query("Größe & more", "SELECT 'a=b&c' -- 100%\nFROM t"),
        query("rows", "SELECT count(*) FROM t"),
    ];
    assert_eq!(saved_queries::parse(frozen).unwrap(), expected);

    let mut stored = saved_queries::with_query("", "rows", "SELECT 1").unwrap();
    for SavedQuery { name, sql } in &expected {
        stored = saved_queries::with_query(&stored, name, sql).unwrap();
    }
    assert_eq!(stored, frozen);
    let stored = saved_queries::without_query(&stored, "rows").unwrap();
    assert_eq!(saved_queries::parse(&stored).unwrap(), expected[..1]);
}

#[test]
fn saving_never_overwrites_a_later_format_or_keeps_a_signature() {
    assert!(saved_queries::with_query("version=2&x=y", "a", "SELECT 1").is_err());
    assert!(saved_queries::without_query("version=2&x=y", "a").is_err());
    let signed = "SELECT * FROM 'https://example.com/a.parquet?X-Amz-Signature=1'";
    assert!(saved_queries::with_query("", "a", signed).is_err());
    assert!(saved_queries::with_query("", " ", "SELECT 1").is_err());
}

#[test]
fn only_an_older_folder_of_the_same_table_is_left_out_of_the_totals() {
    let row = |name: &str, digit: &str, uuid: &str, time_ms| InventoryRow {
        namespace: "db".to_owned(),
        name: name.to_owned(),
        location: format!("s3://lake/db/{name}-{}", digit.repeat(32)),
        is_guessed: true,
        is_replaced: false,
        figures: Some(Ok(TableFigures {
            rows: Some(1),
            version: Some((uuid.to_owned(), time_ms)),
            ..TableFigures::default()
        })),
    };
    let mut rows = [
        row("orders", "1", "replaced", 2),
        row("orders", "2", "replaced", 3),
        row("orders", "3", "renamed", 1),
        row("copy", "4", "replaced", 1),
    ];
    mark_replaced(&mut rows);
    assert_eq!(
        rows.each_ref().map(|row| row.is_replaced),
        [true, false, false, false]
    );
    let [tables, _, records, ..] = total_tiles(&rows, None);
    assert_eq!([tables.value, records.value], ["3", "3"]);
}
