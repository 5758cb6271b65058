//! Damaged and inconsistent tables show what can be read, and name what cannot.

use icesonde_core::coverage::Coverage;
use icesonde_core::selection::FileKind;
use icesonde_core::{Cause, MemoryStorage};
use icesonde_protocol::grid::{GridQuery, GridSource, TableGrid, TextFormat};
use icesonde_protocol::grid_questions::GridExport;
use icesonde_protocol::question::{GetSnapshotFigures, ListReachableFiles, PinSnapshot};
use serde_json::{Value as Json, json};

use crate::fixtures::block_ends;
use crate::harness::{Harness, LIST, METADATA, in_region, loaded, manifest_path, scope, table};

/// Builds a table of six files in two manifests. `snapshot` replaces fields of its snapshot.
fn two_manifests(snapshot: Json) -> MemoryStorage {
    let mut whole = json!({"snapshot-id": 1, "timestamp-ms": 1, "manifest-list": LIST});
    whole
        .as_object_mut()
        .unwrap()
        .extend(snapshot.as_object().unwrap().clone());
    let five_files = (1..=5).map(|size| in_region("eu", size)).collect();
    table(
        &[(0, five_files), (0, vec![in_region("us", 100)])],
        json!({"snapshots": [whole]}),
    )
}

#[test]
fn one_bad_manifest_is_named_while_the_rest_shows() {
    type Damage = fn(&[u8]) -> Option<Vec<u8>>;
    let cases: [(Damage, Cause); 5] = [
        (|_| None, Cause::NotFound),
        (
            |file| Some(file[..file.len() - 9].to_vec()),
            Cause::Truncated,
        ),
        (
            |file| Some(file[..block_ends(file)[1]].to_vec()),
            Cause::Truncated,
        ),
        (
            |file| Some(file[..block_ends(file)[0]].to_vec()),
            Cause::Truncated,
        ),
        (|file| Some(vec![0; file.len()]), Cause::Corrupt),
    ];
    for (damage, cause) in cases {
        let table = Harness::open(two_manifests(json!({})), METADATA);
        let path = manifest_path(0);
        let whole = table.storage.remove(&path).unwrap();
        if let Some(damaged) = damage(&whole) {
            table.storage.put(&path, damaged);
        }

        let [problem] = &table.load(1).problems[..] else {
            panic!()
        };
        assert_eq!((problem.cause, problem.file.as_ref()), (cause, Some(&path)));
        let figures = table.ask(GetSnapshotFigures { scope: scope(1) }).unwrap();
        assert_eq!(
            (figures.coverage, figures.all.data_bytes),
            (
                Coverage {
                    manifests: Some(2),
                    read: 1
                },
                100
            )
        );
        assert_eq!(table.totals(Some(1)).as_ref(), Err(problem));
        let query = GridQuery {
            source: GridSource::Table(TableGrid::Files {
                scope: scope(1),
                kind: FileKind::All,
            }),
            sort: None,
            search: String::new(),
        };
        assert!(
            table
                .ask(GridExport {
                    query,
                    format: TextFormat::Csv
                })
                .is_err(),
            "a part must not be saved as the whole"
        );

        table.storage.put(&path, whole);
        assert_eq!(table.totals(Some(1)).unwrap().data_bytes, 115);
    }
}

#[test]
fn a_manifest_of_another_length_than_recorded_is_read() {
    let storage = two_manifests(json!({}));
    let shorter = table(&[(0, vec![in_region("u", 100)])], json!({}));
    storage.put(
        &manifest_path(1),
        shorter.remove(&manifest_path(0)).unwrap(),
    );
    assert_eq!(
        Harness::open(storage, METADATA)
            .totals(Some(1))
            .unwrap()
            .data_files,
        6
    );
}

#[test]
fn a_list_cut_between_blocks_is_not_a_smaller_table() {
    let summary = json!([
        {
            "snapshot-id": 1,
            "timestamp-ms": 1,
            "manifest-list": LIST,
            "summary": {"total-data-files": "4"},
        },
    ]);
    let cut = |block| {
        let storage = table(
            &vec![(0, vec![in_region("eu", 1)]); 4],
            json!({"snapshots": summary}),
        );
        let list = storage.remove(LIST).unwrap();
        storage.put(LIST, list.slice(..block_ends(&list)[block]));
        Harness::open(storage, METADATA).load(1)
    };
    assert_eq!(
        (cut(0).problems[0].cause, cut(0).coverage.manifests),
        (Cause::Truncated, None)
    );
    assert!(cut(1).warnings[0].contains(
        "says 4 data files, but the manifests contain 3. If the summary is right, list.avro is \
         truncated"
    ));
}

#[test]
fn a_wrong_summary_is_flagged_and_not_believed() {
    let table = Harness::open(
        two_manifests(json!({"summary": {"total-records": "7", "total-data-files": "6"}})),
        METADATA,
    );
    let [warning] = &table.load(1).warnings[..] else {
        panic!()
    };
    assert!(warning.contains("says 7 rows, but the manifests contain 60"));
    assert_eq!(table.totals(Some(1)).unwrap().record_count, 60);
}

#[test]
fn a_version_1_snapshot_may_name_its_manifests_but_not_both_ways() {
    let inline = Harness::open(
        two_manifests(json!({"manifest-list": null, "manifests": [manifest_path(1)]})),
        METADATA,
    );
    assert_eq!(inline.totals(Some(1)).unwrap().data_bytes, 100);
    let both = Harness::open(
        two_manifests(json!({"manifests": [manifest_path(1)]})),
        METADATA,
    );
    assert!(both.load(1).warnings[0].contains("both manifests and a manifest list"));
}

#[test]
fn no_snapshot_is_an_empty_table_but_a_lost_one_is_an_error() {
    let empty = loaded(&[], json!({"current-snapshot-id": -1}));
    assert_eq!(
        empty
            .ask(PinSnapshot {
                at: None,
                filter: None
            })
            .unwrap()
            .snapshot,
        None
    );
    assert_eq!(empty.totals(None), Ok(Default::default()));
    let lost = loaded(&[], json!({"current-snapshot-id": 99}));
    assert!(
        lost.ask(PinSnapshot {
            at: None,
            filter: None
        })
        .unwrap_err()
        .detail
        .contains("no snapshot 99")
    );
}

#[test]
fn a_bundle_reaches_every_live_file_and_says_what_it_could_not_look_into() {
    let table = Harness::open(two_manifests(json!({})), METADATA);
    table.storage.remove(&manifest_path(0));
    let reach = |with_data, limit| {
        table.ask(ListReachableFiles {
            snapshot: Some(1),
            with_data,
            limit,
        })
    };
    let metadata = reach(false, 3).unwrap();
    let data = reach(true, 4).unwrap();
    let paths: Vec<_> = data.files.iter().map(|(recorded, _)| &**recorded).collect();
    assert_eq!(
        paths,
        [
            "s3://b/t/data/us-100.parquet",
            LIST,
            &manifest_path(0),
            &manifest_path(1)
        ]
    );
    assert_eq!(
        (&metadata.files[..], data.damaged.len()),
        (&data.files[1..], 1)
    );
    assert_eq!(reach(true, 3).unwrap_err().cause, Cause::TooLarge);
}
