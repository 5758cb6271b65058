//! How links, numbers, ticks and headline figures are written.

#![cfg(test)]

use icesonde_client::ConnectionSettings;
use icesonde_client::settings::saved::AuthKind;
use icesonde_client::settings::{ENDPOINT, PATH_STYLE, REGION};
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileSelection, PartitionCondition, PartitionSelection};
use icesonde_core::totals::{SnapshotTotals, SummaryTotals};
use icesonde_core::units;
use icesonde_protocol::report::{Measure, SnapshotFigures};
use icesonde_ui_model::axis::{AxisUnit, label_stride, time_ticks, value_ticks};
use icesonde_ui_model::captions::tiles;
use icesonde_ui_model::route::{OpenTarget, Route, View, ViewParameters};

/// Frozen: links like this one have been shared, and must keep their meaning.
const FRAGMENT: &str = "\
    #open=s3://w/db/a+b%2B%2525&endpoint=http://h:9000&region=eu&style=virtual-host&auth=keys\
    &later=s3://w/db&view=file&at=2026-03-01+10:00&filter=a+%3E+1&size=1024-2048&partition=1\
    &is.a.b=x%26y%3D&null=c&from.day=2026-03-01&to.day=2026-03-07\
    &measure=deletes&kind=data&spec=2&across=day&down=c&schema=3&manifest=s3://w/m.avro&entry=4\
    &file=s3://w/f%23.parquet\
    &row-group=5&column=6&tab=pages";

#[test]
fn a_frozen_link_keeps_its_meaning() {
    let some = |text: &str| Some(text.to_owned());
    let terms = vec![
        ("a.b".into(), PartitionCondition::Is("x&y=".into())),
        ("c".into(), PartitionCondition::Null),
        (
            "day".into(),
            PartitionCondition::Between("2026-03-01".into(), "2026-03-07".into()),
        ),
    ];
    let settings = ConnectionSettings::default()
        .with(ENDPOINT, "http://h:9000")
        .with(REGION, "eu")
        .with(PATH_STYLE, "false");
    let route = Route {
        allows_sample: false,
        follows: false,
        statement_target: Default::default(),
        target: Some(OpenTarget {
            location: "s3://w/db/a b+%25".into(),
            settings,
            auth: AuthKind::Keys,
        }),
        later_version: some("s3://w/db"),
        view: View::File,
        at: some("2026-03-01 10:00"),
        filter: some("a > 1"),
        selection: FileSelection {
            size: Some(1024..2048),
            partition: Some(PartitionSelection { spec_id: 1, terms }),
        },
        measure: Measure::Deletes,
        parameters: ViewParameters {
            sort: None,
            tab: some("pages"),
            kind: FileKind::Data,
            spec: Some(2),
            across: some("day"),
            down: some("c"),
            schema: Some(3),
            manifest: some("s3://w/m.avro"),
            entry: Some(4),
            file: some("s3://w/f#.parquet"),
            row_group: Some(5),
            column: Some(6),
            sql: None,
            options: Vec::new(),
        },
    };
    assert_eq!(Route::parse(FRAGMENT), route);
    assert_eq!(route.fragment(), FRAGMENT);
    assert_eq!(
        Route::parse("#view=nowhere&size=x-1&entry=-1&%ff=%"),
        Route::default()
    );
}

#[test]
fn numbers_round_without_misleading() {
    assert_eq!(
        [0, 1023, 1024, 1536, (1 << 20) - 1, u64::MAX].map(units::bytes),
        ["0 B", "1023 B", "1 KiB", "1.5 KiB", "1 MiB", "16 EiB"]
    );
    assert_eq!(
        [999, 1000, 1_234_567].map(units::count),
        ["999", "1,000", "1,234,567"]
    );
    assert_eq!(
        [100, 999_999, 48_240_000].map(units::compact_count),
        ["100", "1M", "48.2M"]
    );
    assert_eq!(
        [0.0, 0.0001, 0.1, 0.714, 0.9999, 1.0].map(units::percent),
        ["0%", "<0.1%", "10%", "71.4%", ">99.9%", "100%"]
    );
    assert_eq!(
        [30_000, 240_000, -7_200_000, 1085 * 86_400_000].map(|now| units::relative_time(0, now)),
        ["just now", "4 min ago", "in 2 hours", "3 years ago"]
    );
    assert_eq!(units::shorten("日本語のとても長い名前", 5), "日本…名前");
}

#[test]
fn ticks_are_round_and_cover_the_data() {
    let labels = |most, unit| {
        value_ticks(most, unit)
            .into_iter()
            .map(|tick| tick.text)
            .collect::<Vec<_>>()
    };
    assert_eq!(labels(0, AxisUnit::Count), ["0", "1"]);
    assert_eq!(labels(2900, AxisUnit::Count), ["0", "1k", "2k", "3k"]);
    assert_eq!(
        labels(1900, AxisUnit::Bytes),
        ["0", "512 B", "1 KiB", "1.5 KiB", "2 KiB"]
    );
    assert_eq!(
        labels(3 << 30, AxisUnit::Bytes),
        ["0", "1 GiB", "2 GiB", "3 GiB"]
    );
    assert_eq!(
        value_ticks(u64::MAX, AxisUnit::Bytes).last().unwrap().value,
        u64::MAX
    );
    assert_eq!(
        [20.0, 99.0, -5.0, f64::NAN].map(|room| label_stride(56.0, room)),
        [3, 1, 1, 1]
    );
    for span in (0..50).map(|power| (1_i64 << power) - 1) {
        let from = 1_772_366_400_123;
        let to = from + span;
        let ticks = time_ticks(from, to, 6);
        assert!(
            (1..=6).contains(&ticks.len())
                && ticks.iter().all(|tick| (from..=to).contains(&tick.value)),
            "{span}: {ticks:?}"
        );
    }
}

#[test]
fn a_figure_that_is_not_a_whole_count_says_so() {
    let stated = SummaryTotals {
        data_files: Some(9),
        delete_files: Some(1),
        record_count: Some(90),
        bytes: Some(999),
    };
    let shown = |manifests, read, files_without_record_count| {
        let all = SnapshotTotals {
            data_files: 4,
            record_count: 40,
            data_bytes: 400,
            files_without_record_count,
            ..SnapshotTotals::default()
        };
        let coverage = Coverage { manifests, read };
        let [rows, bytes, files, ..] = tiles(
            &SnapshotFigures {
                live_rows: None,
                coverage,
                all,
                is_all_read: coverage.is_complete(),
                selected: None,
                stated,
                committed_ms: None,
                writer: None,
            },
            &FileSelection::default(),
        );
        [rows.value, bytes.value, files.value]
    };
    assert_eq!(
        shown(None, 0, 0),
        ["≈ 90", "–", "≈ 9"],
        "the summary's size includes delete files"
    );
    assert_eq!(shown(Some(2), 1, 0), ["≥ 40", "≥ 400 B", "≥ 4"]);
    assert_eq!(shown(Some(2), 2, 1), ["≥ 40", "400 B", "4"]);
    assert_eq!(shown(Some(2), 2, 0), ["40", "400 B", "4"]);
}
