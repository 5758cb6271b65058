//! A Parquet footer shows its statistics as logical values, and is compared with its manifest
//! entry.

use std::sync::Arc;

use icesonde_core::MemoryStorage;
use icesonde_protocol::grid::{FooterPart, GridSource, TableGrid};
use icesonde_protocol::question::InspectFile;
use parquet::column::writer::ColumnWriter;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use crate::fixtures::Entry;
use crate::harness::{Harness, loaded};

const LOCATION: &str = "s3://b/t/data/f.parquet";

/// Writes two rows, of types whose stored form differs from their value.
fn parquet_file() -> Vec<u8> {
    let schema = "message m { required int32 unsigned (UINT_32); \
        required int32 price (DECIMAL(5,2)); required int32 day (DATE);
        required int64 at (TIMESTAMP(MILLIS,true)); \
        required fixed_len_byte_array(2) wide (DECIMAL(4,1)); }";
    let mut writer = SerializedFileWriter::new(
        Vec::new(),
        Arc::new(parse_message_type(schema).unwrap()),
        Arc::default(),
    )
    .unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        match column.untyped() {
            ColumnWriter::Int32ColumnWriter(typed) => typed.write_batch(&[-1, 20513], None, None),
            ColumnWriter::Int64ColumnWriter(typed) => typed.write_batch(&[-1, 1000], None, None),
            ColumnWriter::FixedLenByteArrayColumnWriter(typed) => {
                typed.write_batch(&[vec![0xff, 0xfe].into(), vec![1, 0].into()], None, None)
            }
            _ => panic!(),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn statistics_read_as_their_logical_types_in_chunks_and_in_pages() {
    let harness = Harness::new(MemoryStorage::default());
    harness.storage.put(LOCATION, parquet_file());
    let bounds = |part| {
        let rows = harness.rows(GridSource::Table(TableGrid::Footer {
            snapshot: None,
            path: LOCATION.into(),
            part,
        }));
        rows.iter()
            .map(|row| format!("{} to {}", row["Min"], row["Max"]))
            .collect::<Vec<_>>()
    };
    let expected = [
        "20513 to 4294967295",
        "-0.01 to 205.13",
        "1969-12-31 to 2026-03-01",
        "1969-12-31 23:59:59.999+00:00 to 1970-01-01 00:00:01+00:00",
        "-0.2 to 25.6",
    ];
    assert_eq!(
        bounds(FooterPart::Chunks {
            row_group: None,
            column: None
        }),
        expected
    );
    assert_eq!(
        (0..5)
            .flat_map(|column| bounds(FooterPart::Pages {
                row_group: 0,
                column
            }))
            .collect::<Vec<_>>(),
        expected
    );
    assert_eq!(
        bounds(FooterPart::Pages {
            row_group: 9,
            column: 9
        }),
        [""; 0]
    );
}

#[test]
fn a_wrong_record_is_set_beside_the_truth() {
    let table = loaded(
        &[(0, vec![Entry::added(LOCATION, 12345, vec!["eu".into()])])],
        json!({}),
    );
    table.storage.put(LOCATION, parquet_file());
    let report = table
        .ask(InspectFile {
            snapshot: Some(1),
            path: LOCATION.into(),
        })
        .unwrap();
    assert!(report.footer.is_ok());
    assert!(report.warnings[0].contains(&format!(
        "records 12345 bytes for this file, but the file has {}",
        parquet_file().len()
    )));
    assert!(report.warnings[1].contains("records 10 rows for this file, but the file has 2"));
}
