//! Totals, charts and grids give the figures that small, known tables imply.

use apache_avro::types::Value;
use icesonde_core::selection::{
    FileKind, FileScope, FileSelection, PartitionCondition, PartitionSelection,
};
use icesonde_core::totals::SnapshotTotals;
use icesonde_protocol::grid::{GridQuery, GridSort, GridSource, TableGrid};
use icesonde_protocol::question::{GetSizeReport, GetSkewReport, GetSnapshotFigures};
use icesonde_protocol::report::Measure;
use serde_json::json;

use crate::fixtures::Entry;
use crate::harness::{Harness, in_region, loaded, scope};

fn skew(scope: FileScope, spec_id: i32) -> GetSkewReport {
    GetSkewReport {
        scope,
        measure: Measure::Bytes,
        spec_id: Some(spec_id),
        across: None,
        down: None,
    }
}

fn selected(table: &Harness, selection: FileSelection) -> SnapshotTotals {
    table
        .ask(GetSnapshotFigures {
            scope: FileScope {
                selection,
                ..scope(1)
            },
        })
        .unwrap()
        .selected
        .unwrap()
}

#[test]
fn totals_count_live_entries_by_content() {
    let removed = Entry {
        status: 2,
        ..in_region("gone", 1)
    };
    let uncounted = Entry {
        status: 0,
        record_count: -1,
        ..in_region("eu", 20)
    };
    let vector = Entry {
        content: 1,
        vector_size: Some(40),
        ..in_region("eu", 9000)
    };
    let equality = Entry {
        content: 2,
        record_count: 3,
        ..in_region("only deletes", 7)
    };
    let table = loaded(
        &[
            (0, vec![in_region("eu", 100), removed, uncounted]),
            (0, vec![vector, equality]),
        ],
        json!({}),
    );
    let expected = SnapshotTotals {
        data_files: 2,
        data_bytes: 120,
        record_count: 10,
        files_without_record_count: 1,
        delete_files: 2,
        delete_bytes: 47,
        position_deletes: 10,
        equality_deletes: 3,
        partitions: 1,
    };
    assert_eq!(table.totals(Some(1)), Ok(expected));
    assert_eq!(
        table.column(
            GridSource::Table(TableGrid::Partitions { scope: scope(1) }),
            "Rows"
        ),
        ["", "0"]
    );
}

#[test]
fn equal_values_under_two_specs_stay_apart_and_so_do_null_and_its_name() {
    let null = Entry::added("n", 4, vec![Value::Null]);
    let table = loaded(
        &[
            (0, vec![in_region("eu", 1), in_region("null", 2), null]),
            (2, vec![in_region("eu", 8)]),
        ],
        json!({}),
    );
    let names = table.column(
        GridSource::Table(TableGrid::Partitions { scope: scope(1) }),
        "Partition",
    );
    assert_eq!(
        names,
        ["region=eu", "region=null", "region=\"null\"", "region=eu"]
    );
    for (spec_id, term, bytes) in [
        (0, PartitionCondition::Is("eu".into()), 1),
        (0, PartitionCondition::Is("null".into()), 2),
        (0, PartitionCondition::Null, 4),
        (2, PartitionCondition::Is("eu".into()), 8),
    ] {
        let partition = Some(PartitionSelection {
            spec_id,
            terms: vec![("region".into(), term)],
        });
        assert_eq!(
            selected(
                &table,
                FileSelection {
                    partition,
                    size: None
                }
            )
            .data_bytes,
            bytes
        );
    }
}

#[test]
fn a_void_field_and_a_dropped_source_column_still_read() {
    let schemas = json!([
        {"schema-id": 0, "fields": []},
        {"schema-id": 1, "fields": [{"id": 1, "name": "region", "type": "string"}]},
    ]);
    let void = json!({"field-id": 1001, "name": "day", "source-id": 2, "transform": "void"});
    let specs = json!([
        {
            "spec-id": 1,
            "fields": [
                void,
                {"field-id": 1000, "name": "region", "source-id": 1, "transform": "identity"},
            ],
        },
    ]);
    let table = loaded(
        &[(
            1,
            vec![Entry::added("f", 1, vec![Value::Null, "eu".into()])],
        )],
        json!({"schemas": schemas, "partition-specs": specs}),
    );
    assert_eq!(
        table.column(
            GridSource::Table(TableGrid::Partitions { scope: scope(1) }),
            "Partition"
        ),
        ["region=eu"]
    );
}

#[test]
fn skew_compares_the_largest_with_the_median_and_the_whole() {
    let entries = (1..=200)
        .map(|number| {
            in_region(
                &format!("r{number}"),
                if number == 200 { 100_000 } else { number },
            )
        })
        .collect();
    let report = loaded(
        &[(0, entries), (2, vec![in_region("other spec", 999_999)])],
        json!({}),
    )
    .ask(skew(scope(1), 0))
    .unwrap();
    assert_eq!(
        (report.partitions, report.median, report.ranked[0].value),
        (200, 100.5, 100_000)
    );
    assert_eq!(
        (report.top_count, report.top_total, report.total),
        (2, 100_199, 119_900)
    );
    assert_eq!((report.specs.len(), report.heat_map), (2, None));
}

#[test]
fn skew_starts_from_the_spec_that_holds_the_data() {
    let table = loaded(
        &[
            (0, vec![in_region("a", 1), in_region("b", 1)]),
            (2, vec![in_region("old", 500)]),
        ],
        json!({}),
    );
    assert_eq!(
        table
            .ask(GetSkewReport {
                spec_id: None,
                ..skew(scope(1), 0)
            })
            .unwrap()
            .spec_id,
        2
    );
}

#[test]
fn each_heat_map_cell_selects_exactly_what_it_shows() {
    let entries = (0..130).flat_map(|day| {
        ["eu", "us"].map(|region| {
            Entry::added(
                "f",
                i64::from(day) + 1,
                vec![(20513 + day).into(), region.into()],
            )
        })
    });
    let table = loaded(&[(1, entries.collect())], json!({}));
    let map = table.ask(skew(scope(1), 1)).unwrap().heat_map.unwrap();
    assert_eq!(
        (
            &*map.across.field,
            map.across.values_per_bin,
            map.cells.len()
        ),
        ("day", 3, 88)
    );
    assert_eq!(
        map.across.bins[0],
        PartitionCondition::Between("2026-03-01".into(), "2026-03-03".into())
    );
    for cell in &map.cells {
        let terms = [(&map.across, cell.column), (&map.down, cell.row)]
            .map(|(axis, bin)| (axis.field.clone(), axis.bins[usize::from(bin)].clone()));
        let totals = selected(
            &table,
            FileSelection {
                partition: Some(PartitionSelection {
                    spec_id: 1,
                    terms: terms.into(),
                }),
                size: None,
            },
        );
        assert_eq!(
            (totals.data_bytes, totals.partitions),
            (cell.value, cell.partitions.into())
        );
    }
}

#[test]
fn the_histogram_holds_every_file_once_and_each_bar_selects_its_own() {
    for sizes in [
        vec![0, 1, 2, 1023, 1024, i64::MAX],
        vec![1024, 1290, 1291, 2047, 2048, 8000],
    ] {
        let entries = sizes.iter().map(|size| in_region("eu", *size)).collect();
        let table = loaded(
            &[(0, entries)],
            json!({"properties": {"write.target-file-size-bytes": "16384"}}),
        );
        let report = table
            .ask(GetSizeReport {
                scope: scope(1),
                kind: FileKind::All,
            })
            .unwrap();
        assert_eq!(
            report
                .buckets
                .iter()
                .map(|bucket| bucket.files)
                .sum::<u64>(),
            6
        );
        assert_eq!(
            (report.target, report.small_files),
            (
                16384,
                sizes.iter().filter(|size| **size < 2048).count() as u64
            )
        );
        for bucket in report.buckets {
            let totals = selected(
                &table,
                FileSelection {
                    size: Some(bucket.sizes),
                    partition: None,
                },
            );
            assert_eq!(
                (totals.data_files, totals.data_bytes),
                (bucket.files, bucket.bytes)
            );
        }
    }
}

#[test]
fn percentiles_interpolate() {
    let table = loaded(
        &[(
            0,
            [100, 200, 300, 1000]
                .map(|size| in_region("eu", size))
                .into(),
        )],
        json!({}),
    );
    let report = table
        .ask(GetSizeReport {
            scope: scope(1),
            kind: FileKind::Data,
        })
        .unwrap();
    assert_eq!(
        report.percentiles,
        [
            (0, 100),
            (10, 130),
            (25, 175),
            (50, 250),
            (75, 475),
            (90, 790),
            (99, 979),
            (100, 1000)
        ]
    );
    assert_eq!((report.target, report.target_is_set), (512 << 20, false));
}

#[test]
fn a_grid_sorts_by_value_with_unknowns_last_and_searches_paths() {
    let entries = [9, -1, 100].map(|record_count| Entry {
        record_count,
        ..in_region("EU", record_count + 2)
    });
    let table = loaded(&[(0, entries.into())], json!({}));
    let records = |descending, search: &str| {
        let source = GridSource::Table(TableGrid::Files {
            scope: scope(1),
            kind: FileKind::All,
        });
        let rows = table.query(GridQuery {
            source,
            sort: Some(GridSort {
                column: 4,
                descending,
            }),
            search: search.into(),
        });
        rows.iter()
            .map(|row| row["Records"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(records(false, ""), ["9", "100", ""]);
    assert_eq!(records(true, ""), ["100", "9", ""]);
    assert_eq!(records(true, " eu-102"), ["100"]);
    assert_eq!(
        records(true, "region=eu").len(),
        3,
        "the partition is not in these paths"
    );
}

#[test]
fn an_export_holds_no_formula() {
    let properties =
        json!({"a": "=1+1", "b": " @x", "c": "-5", "d": "-2+3", "e": "say \"hi\",\nthen go"});
    let values = loaded(&[], json!({"properties": properties}))
        .column(GridSource::Table(TableGrid::Properties), "Value");
    assert_eq!(
        values,
        ["'=1+1", "' @x", "-5", "'-2+3", "say \"hi\",\nthen go"]
    );
}
