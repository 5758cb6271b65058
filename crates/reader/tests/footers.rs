//! Tests what reading a Parquet footer fetches, and how it reports a wrong size or a damaged file.
#![cfg(test)]

use std::sync::Arc;

use futures::executor::block_on;
use icesonde_core::{Cause, MemoryStorage, Result};
use icesonde_reader::parquet_footer::ParquetFooter;
use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

const LOCATION: &str = "s3://b/f.parquet";

/// Returns a file with two row groups of 10,000 rows.
fn parquet_file() -> Vec<u8> {
    let schema = Arc::new(parse_message_type("message m { required int64 id; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    for start in [0, 10_000] {
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<Int64Type>()
            .write_batch(&Vec::from_iter(start..start + 10_000), None, None)
            .unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn storage_with(file: &[u8]) -> MemoryStorage {
    let storage = MemoryStorage::default();
    storage.put(LOCATION, file.to_vec());
    storage
}

fn read_footer(storage: &MemoryStorage, recorded: Option<u64>) -> Result<ParquetFooter> {
    block_on(ParquetFooter::read(storage, LOCATION, recorded))
}

#[test]
fn a_footer_costs_two_reads_of_its_own_bytes() {
    let storage = storage_with(&parquet_file());
    let size = parquet_file().len() as u64;
    let footer = read_footer(&storage, Some(size)).unwrap();
    let ranges: Vec<_> = storage
        .take_reads()
        .into_iter()
        .map(|read| read.range.unwrap())
        .collect();
    assert_eq!(
        ranges,
        [size - 8..size + 1, size - footer.footer_size..size - 8]
    );

    let second = block_on(footer.read_page_index(&storage, 1)).unwrap();
    let page = &second.offset_index().unwrap()[0][0].page_locations()[0];
    assert_eq!(
        page.offset,
        footer.metadata.row_group(1).column(0).data_page_offset()
    );
    let [index] = &storage.take_reads()[..] else {
        panic!()
    };
    assert!(index.range.clone().unwrap().count() < 200);
}

#[test]
fn any_wrong_recorded_size_is_recovered_from() {
    let size = parquet_file().len() as u64;
    for hides_sizes in [false, true] {
        let mut storage = storage_with(&parquet_file());
        storage.hides_sizes = hides_sizes;
        for recorded in [
            None,
            Some(0),
            Some(4),
            Some(size - 1),
            Some(size + 1),
            Some(size * 97),
            Some(u64::MAX),
        ] {
            let footer = read_footer(&storage, recorded).unwrap();
            assert_eq!(
                (footer.file_size, footer.metadata.file_metadata().num_rows()),
                (size, 20_000),
                "{recorded:?}"
            );
        }
    }
}

#[test]
fn each_damage_names_the_file_and_its_cause() {
    let whole = parquet_file();
    let ending = |tail: &[u8]| [&whole[..whole.len() - tail.len()], tail].concat();
    let cases = [
        (Vec::new(), Cause::Truncated, "empty"),
        (whole[..5000].to_vec(), Cause::Truncated, "has 5000 of its"),
        (
            b"id,name\n1,a\n".to_vec(),
            Cause::Corrupt,
            "not a Parquet file",
        ),
        (
            ending(b"\xff\xff\xff\x7fPAR1"),
            Cause::Corrupt,
            "impossible",
        ),
        (
            ending(b"\x20\0\0\0PAR1"),
            Cause::Corrupt,
            "cannot be decoded",
        ),
        (ending(b"PARE"), Cause::Unsupported, "encrypted"),
    ];
    for (file, cause, words) in cases {
        let problem = read_footer(&storage_with(&file), Some(whole.len() as u64))
            .err()
            .unwrap();
        assert_eq!(
            (problem.cause, problem.file.as_deref()),
            (cause, Some(LOCATION)),
            "{problem}"
        );
        assert!(problem.detail.contains(words), "{problem}");
    }
}
