//! These tests read the demo's main table, which PyIceberg wrote, away from its recorded location.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use icesonde_core::MemoryStorage;
use icesonde_core::commits::Operation;
use icesonde_core::selection::FileKind;
use icesonde_protocol::grid::{FooterPart, GridSource, TableGrid};
use icesonde_protocol::question::{GetHistory, GetSchemaReport, InspectFile, PinSnapshot};

use crate::harness::{Harness, scope};

fn warehouse() -> PathBuf {
    // Not the compile-time variable: one build may serve several checkouts.
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../demo/warehouse")
}

/// Opens the demo's table `sales.orders`.
pub fn orders() -> Harness {
    open("sales/orders")
}

/// Opens a copy of the demo's table that lies in the warehouse's folder `table`.
pub fn open(table: &str) -> Harness {
    let storage = MemoryStorage::default();
    storage
        .put_folder("https://host/copy", &warehouse().join(table))
        .unwrap();
    let name = std::fs::read_to_string(warehouse().join(table).join("metadata/version-hint.text"))
        .unwrap();
    Harness::open(storage, &format!("https://host/copy/metadata/{name}"))
}

#[test]
fn the_demo_is_small_and_tells_its_story() {
    fn size(path: &Path) -> u64 {
        match path.read_dir() {
            Ok(entries) => entries.map(|entry| size(&entry.unwrap().path())).sum(),
            Err(_) => path.metadata().unwrap().len(),
        }
    }
    assert!(size(&warehouse()) <= 4_000_000);

    let table = orders();
    let history = table.ask(GetHistory {}).unwrap();
    let evolution = table.ask(GetSchemaReport {}).unwrap();
    assert!(
        history.commits.len() >= 100
            && history
                .commits
                .iter()
                .any(|commit| commit.operation == Operation::Replace)
    );
    assert_eq!(
        table.column(GridSource::Table(TableGrid::Refs), "Type"),
        ["tag", "branch", "branch"]
    );
    assert_eq!(
        (
            history.rollbacks.len(),
            evolution.schemas.len(),
            evolution.specs.len()
        ),
        (1, 3, 2)
    );
    let totals = table
        .totals(
            table
                .ask(PinSnapshot {
                    at: None,
                    filter: None,
                })
                .unwrap()
                .snapshot,
        )
        .unwrap();
    assert!(totals.position_deletes > 0 && totals.equality_deletes > 0);
}

#[test]
fn stepping_through_history_reads_each_file_once_and_agrees_with_every_summary() {
    let table = orders();
    for commit in table.ask(GetHistory {}).unwrap().commits {
        let totals = table.totals(Some(commit.snapshot)).unwrap();
        let counted = [
            totals.data_files,
            totals.delete_files,
            totals.record_count,
            totals.data_bytes + totals.delete_bytes,
        ];
        let stated = commit.stated;
        assert_eq!(
            counted.map(Some),
            [
                stated.data_files,
                stated.delete_files,
                stated.record_count,
                stated.bytes
            ]
        );
    }
    let reads = table.storage.take_reads();
    assert_eq!(
        reads
            .iter()
            .map(|read| &read.location)
            .collect::<BTreeSet<_>>()
            .len(),
        reads.len()
    );
}

#[test]
fn every_live_file_has_the_footer_and_the_bounds_that_its_entry_records() {
    let table = orders();
    let snapshot = table
        .ask(PinSnapshot {
            at: None,
            filter: None,
        })
        .unwrap()
        .snapshot
        .unwrap();
    table.load(snapshot);
    for path in table.column(
        GridSource::Table(TableGrid::Files {
            scope: scope(snapshot),
            kind: FileKind::All,
        }),
        "File",
    ) {
        let report = table
            .ask(InspectFile {
                snapshot: Some(snapshot),
                path,
            })
            .unwrap();
        assert_eq!((report.footer.err(), report.warnings), (None, vec![]));
    }

    let manifest = table
        .column(
            GridSource::Table(TableGrid::Manifests {
                snapshot: Some(snapshot),
            }),
            "Manifest",
        )
        .remove(0);
    let path = table
        .column(
            GridSource::Table(TableGrid::Entries {
                snapshot,
                manifest: manifest.clone(),
            }),
            "File",
        )
        .remove(0);
    let chunks = table.rows(GridSource::Table(TableGrid::Footer {
        snapshot: Some(snapshot),
        path,
        part: FooterPart::Chunks {
            row_group: None,
            column: None,
        },
    }));
    let metrics = table.rows(GridSource::Table(TableGrid::EntryMetrics {
        snapshot,
        manifest,
        entry: 0,
    }));
    for (chunk, metric) in chunks.iter().zip(&metrics).take(7) {
        assert_eq!(
            [&chunk["Column"], &chunk["Min"], &chunk["Max"]],
            [
                &metric["Column"],
                &metric["Lower bound"],
                &metric["Upper bound"]
            ]
        );
    }
    assert_eq!((chunks.len(), metrics.len()), (10, 10));
}

#[test]
fn puffin_statistics_match_their_file() {
    let table = orders();
    let listed = table.rows(GridSource::Table(TableGrid::Statistics));
    assert_eq!(
        (
            &*listed[2]["Columns"],
            &*listed[2]["Distinct values (estimate)"]
        ),
        ("region", "5")
    );
    let blobs = GridSource::Table(TableGrid::Footer {
        snapshot: None,
        path: listed[0]["File"].clone(),
        part: FooterPart::Blobs,
    });
    assert_eq!(table.column(blobs, "Properties")[2], "ndv=5");
}
