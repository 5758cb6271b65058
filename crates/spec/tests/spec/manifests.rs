//! Decoding of manifests and manifest lists that `apache-avro` wrote, whole and damaged.

use apache_avro::Codec;
use apache_avro::types::Value;
use icesonde_spec::Error;
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{
    EntryStatus, FileContent, FileFormat, InheritedMetadata, Manifest, StoredPartitionField,
};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::{ManifestContent, read_manifest_list};
use icesonde_spec::metrics::ColumnMetrics;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::fixtures::{Entry, avro_file, block_ends, field, manifest, optional, record, row};

fn codecs() -> [Codec; 4] {
    [
        Codec::Null,
        Codec::Deflate(Default::default()),
        Codec::Snappy,
        Codec::Zstandard(Default::default()),
    ]
}

fn sample(codec: Codec) -> Vec<u8> {
    let entries: Vec<_> = (0..8)
        .map(|index| {
            Entry::added(
                &format!("s3://b/{index}.parquet"),
                index,
                vec![index.into()],
            )
        })
        .collect();
    manifest(&[(1000, "n", json!("long"))], &entries, codec)
}

fn read(file: &[u8]) -> Result<Manifest, Error> {
    Manifest::read(file, InheritedMetadata::default(), &[1, 2, 3])
}

fn any_entry() -> impl Strategy<Value = Entry> {
    let partition = (
        proptest::option::of("[ab]é?"),
        proptest::option::of(-2..2_i32),
    );
    let bounds = proptest::collection::vec((1..6_i32, any::<Vec<u8>>()), 0..4);
    (
        0..3,
        0..3,
        ".{0,200}",
        partition,
        0..i64::MAX,
        0..i64::MAX,
        bounds,
    )
        .prop_map(
            |(status, content, path, (text, number), record_count, size, lower_bounds)| {
                let partition = vec![
                    text.map_or(Value::Null, Value::String),
                    number.map_or(Value::Null, Value::Int),
                ];
                Entry {
                    status,
                    content,
                    path,
                    partition,
                    record_count,
                    size,
                    lower_bounds,
                    ..Entry::default()
                }
            },
        )
}

fn assert_decodes(entries: &[Entry], codec: Codec) {
    let statuses = [
        EntryStatus::Existing,
        EntryStatus::Added,
        EntryStatus::Deleted,
    ];
    let contents = [
        FileContent::Data,
        FileContent::PositionDeletes,
        FileContent::EqualityDeletes,
    ];
    let partition_fields = [
        (1000, "text", json!("string")),
        (1001, "number", json!("int")),
    ];
    let file = manifest(&partition_fields, entries, codec);
    let columns = read(&file).unwrap();
    assert_eq!(columns.len(), entries.len());

    for (index, entry) in entries.iter().enumerate() {
        let tuple = entry.partition.iter().map(|value| match value {
            Value::String(text) => Some(Datum::Bytes(text.clone().into())),
            Value::Int(number) => Some(Datum::Long((*number).into())),
            _ => None,
        });
        assert_eq!(
            columns.partition_tuples[columns.partition[index] as usize],
            tuple.collect::<Vec<_>>()
        );
        assert_eq!(columns.status[index], statuses[entry.status as usize]);
        assert_eq!(columns.content[index], contents[entry.content as usize]);
        assert_eq!(columns.file_path(index), entry.path);
        assert_eq!(columns.record_count(index), Some(entry.record_count as u64));
        assert_eq!(columns.file_size_in_bytes[index], entry.size as u64);

        let lower_bound = entry
            .lower_bounds
            .iter()
            .rfind(|(id, _)| *id == 2)
            .map(|(_, bytes)| &bytes[..]);
        assert_eq!(
            columns.metrics(2).unwrap().get(index),
            ColumnMetrics {
                lower_bound,
                ..Default::default()
            }
        );
        if let Some((id, bytes)) = entry.lower_bounds.last() {
            let full_entry = ManifestEntry::read(&file, index).unwrap();
            assert_eq!(full_entry.metrics[id].lower_bound.as_ref(), Some(bytes));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn decodes_what_apache_avro_wrote(
        entries in proptest::collection::vec(any_entry(), 0..12),
        codec in 0..4_usize,
    ) {
        assert_decodes(&entries, codecs()[codec]);
    }
}

#[test]
fn only_added_entries_inherit_a_sequence_number() {
    let entry = |status, snapshot_id, sequence_number| Entry {
        status,
        snapshot_id,
        sequence_number,
        ..Entry::default()
    };
    let file = manifest(
        &[],
        &[
            entry(1, None, None),
            entry(1, Some(-5), Some(3)),
            entry(0, Some(6), None),
        ],
        Codec::Null,
    );
    let inherit = |sequence_number| {
        Manifest::read(
            &file,
            InheritedMetadata {
                snapshot_id: Some(7),
                sequence_number,
            },
            &[],
        )
        .unwrap()
    };
    assert_eq!(
        [0, 1, 2].map(|index| inherit(9).snapshot_id(index)),
        [Some(7), Some(-5), Some(6)]
    );
    assert_eq!(
        [0, 1, 2].map(|index| inherit(9).sequence_number(index)),
        [Some(9), Some(3), None]
    );
    assert_eq!(
        inherit(0).sequence_number(2),
        Some(0),
        "a version 1 manifest has none to lose"
    );
}

#[test]
fn a_negative_record_count_is_unknown_and_a_vector_has_its_own_size() {
    let vector = Entry {
        content: 1,
        vector_size: Some(44),
        ..Entry::added("v.puffin", 900, vec![])
    };
    let imported = Entry {
        record_count: -1,
        ..Entry::added("a", 5, vec![])
    };
    let columns = read(&manifest(&[], &[imported, vector], Codec::Null)).unwrap();
    assert_eq!(
        (columns.record_count(0), columns.content_size(0)),
        (None, 5)
    );
    assert_eq!(
        (
            columns.file_format[1],
            columns.content_size(1),
            columns.file_size_in_bytes[1]
        ),
        (FileFormat::Puffin, 44, 900)
    );
}

#[test]
fn reads_field_names_that_apache_avro_refuses() {
    let mut file = manifest(
        &[(1000, "a_b", json!("int"))],
        &[Entry::added("f", 1, vec![3.into()])],
        Codec::Null,
    );
    let offset = file.windows(3).position(|window| window == b"a_b").unwrap();
    file[offset + 1] = b'#';
    assert!(apache_avro::Reader::new(&file[..]).is_err());
    assert_eq!(
        read(&file).unwrap().partition_fields,
        [StoredPartitionField {
            id: Some(1000),
            name: "a#b".to_owned()
        }]
    );
}

#[test]
fn every_cut_inside_a_block_is_reported_as_one() {
    for file in codecs().map(sample) {
        let ends = block_ends(&file);
        for length in (0..file.len()).filter(|length| !ends.contains(length)) {
            assert!(
                matches!(read(&file[..length]), Err(Error::Truncated(_))),
                "cut at {length}"
            );
        }
    }
}

#[test]
fn a_damaged_byte_is_an_error_or_leaves_every_entry() {
    for file in codecs().map(sample) {
        for (offset, flip) in (0..file.len()).flat_map(|offset| [(offset, 0x01), (offset, 0xff)]) {
            let mut damaged = file.clone();
            damaged[offset] ^= flip;
            assert!(
                read(&damaged).map_or(true, |columns| columns.len() == 8),
                "byte {offset}"
            );
        }
    }
}

#[test]
fn a_schema_that_refers_to_itself_is_refused() {
    let schema = record("node", vec![field(2, "data_file", json!(["null", "node"]))]);
    assert!(matches!(
        read(&avro_file(&schema, vec![], Codec::Null)),
        Err(Error::TooLarge(_))
    ));
}

#[test]
fn a_manifest_list_is_read_by_id_or_else_by_name() {
    for has_ids in [true, false] {
        let mut fields = vec![
            field(504, "added_data_files_count", json!(["null", "int"])),
            field(505, "existing_data_files_count", json!(["null", "int"])),
            field(506, "deleted_data_files_count", json!("int")),
            field(
                500,
                if has_ids { "renamed" } else { "manifest_path" },
                json!(["null", "string"]),
            ),
        ];
        if !has_ids {
            for field in &mut fields {
                field.as_object_mut().unwrap().remove("field-id");
            }
        }
        let schema = record("manifest_file", fields);
        let values = vec![
            optional(Some(4.into())),
            optional(None),
            (-1).into(),
            optional(Some("m.avro".into())),
        ];
        let list = avro_file(&schema, vec![row(&schema, values)], Codec::Null);
        let [file] = &read_manifest_list(&list).unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            (&*file.manifest_path, file.content, file.sequence_number),
            ("m.avro", ManifestContent::Data, 0)
        );
        assert_eq!(
            (
                file.added_files_count,
                file.existing_files_count,
                file.deleted_files_count
            ),
            (Some(4), None, None)
        );
        assert_eq!(file.entry_count(), None);
    }
}

#[test]
fn one_kind_of_avro_file_is_not_taken_for_another() {
    assert!(
        read_manifest_list(&sample(Codec::Null))
            .unwrap_err()
            .to_string()
            .contains("not a manifest list")
    );
    let list = avro_file(
        &record(
            "manifest_file",
            vec![field(500, "manifest_path", json!("string"))],
        ),
        vec![],
        Codec::Null,
    );
    assert!(
        read(&list)
            .unwrap_err()
            .to_string()
            .contains("not a manifest")
    );
}
