//! Builds small tables in memory, and asks the engine and the scanner about them.

use std::collections::BTreeMap;
use std::sync::Arc;

use apache_avro::Codec;
use async_trait::async_trait;
use futures::FutureExt;
use futures::executor::block_on;
use icesonde_core::coverage::LoadReport;
use icesonde_core::selection::FileScope;
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{MemoryStorage, Result, SnapshotId};
use icesonde_protocol::grid::{GridQuery, GridSource, TextFormat};
use icesonde_protocol::grid_questions::GridExport;
use icesonde_protocol::message::decode;
use icesonde_protocol::question::{
    CountTotals, LoadSnapshot, OpenTable, PinSnapshot, Question, ShareMetadata, WorkerRequest,
};
use icesonde_table::manifest_decoder::InlineDecoder;
use icesonde_views::{EngineClient, EngineSession, ScannerSession};
use serde_json::{Value as Json, json};

use crate::fixtures::{Entry, avro_file, field, manifest, record, row};

/// This is the location of the metadata file that [`table`] writes.
pub const METADATA: &str = "s3://b/t/metadata/v1.metadata.json";
/// This is the location of the manifest list that [`table`] writes.
pub const LIST: &str = "s3://b/t/metadata/list.avro";

/// A harness holds a session, and asks it through the protocol as the page does.
pub struct Harness {
    /// The session reads these files, which a test may change under it.
    pub storage: Arc<MemoryStorage>,
    session: Arc<LocalEngineClient>,
    scanner: ScannerSession,
}

/// This lets the scanner ask the engine directly, with no worker between them.
struct LocalEngineClient(EngineSession);

#[async_trait]
impl EngineClient for LocalEngineClient {
    async fn ask(&self, question: ShareMetadata) -> Result<<ShareMetadata as Question>::Answer> {
        decode(
            &self
                .0
                .answer(question.into(), &|_| ())
                .now_or_never()
                .unwrap(),
        )
        .unwrap()
    }
}

impl Harness {
    /// Starts a session with no table open.
    pub fn new(storage: MemoryStorage) -> Self {
        let storage = Arc::new(storage);
        let session = Arc::new(LocalEngineClient(EngineSession::new(
            storage.clone(),
            Arc::new(InlineDecoder(storage.clone())),
        )));
        Self {
            scanner: ScannerSession::new(storage.clone(), session.clone()),
            session,
            storage,
        }
    }

    /// Starts a session on the table whose metadata file is at `location`.
    pub fn open(storage: MemoryStorage, location: &str) -> Self {
        let harness = Self::new(storage);
        harness
            .ask(OpenTable {
                location: location.to_owned(),
                paths: Default::default(),
            })
            .unwrap();
        harness
    }

    /// Sends a question to the engine or the scanner, and waits for the decoded answer.
    pub fn ask<Q: Question>(&self, question: Q) -> Result<Q::Answer> {
        let answer = match question.into() {
            WorkerRequest::Engine(request) => block_on(self.session.0.answer(request, &|_| ())),
            WorkerRequest::Scanner(request) => block_on(self.scanner.answer(request)),
            WorkerRequest::Writer(_) => panic!("the writer has a session of its own"),
        };
        decode(&answer).unwrap()
    }

    /// Reads all of a snapshot's manifests, with no filter and no sampling.
    pub fn load(&self, snapshot: SnapshotId) -> LoadReport {
        self.ask(LoadSnapshot {
            snapshot: Some(snapshot),
            filter: None,
            allows_sample: false,
        })
        .unwrap()
    }

    /// Returns the current snapshot's id, or `None` if the table has no snapshot.
    pub fn current(&self) -> Option<SnapshotId> {
        self.ask(PinSnapshot {
            at: None,
            filter: None,
        })
        .unwrap()
        .snapshot
    }

    /// Counts a snapshot's files, bytes and rows. It fails if a manifest cannot be read.
    pub fn totals(&self, snapshot: Option<SnapshotId>) -> Result<SnapshotTotals> {
        self.ask(CountTotals { snapshot })
            .map(|counted| counted.totals)
    }

    /// Exports a grid as CSV, and returns each row's cells by the titles of their columns.
    pub fn query(&self, query: GridQuery) -> Vec<BTreeMap<String, String>> {
        let text = self
            .ask(GridExport {
                query,
                format: TextFormat::Csv,
            })
            .unwrap();
        csv::Reader::from_reader(text.as_bytes())
            .deserialize()
            .map(|row| row.unwrap())
            .collect()
    }

    /// Returns every row of a grid, in its default order.
    pub fn rows(&self, source: GridSource) -> Vec<BTreeMap<String, String>> {
        self.query(GridQuery {
            source,
            sort: None,
            search: String::new(),
        })
    }

    /// Returns the cells of the grid's column that has this title.
    pub fn column(&self, source: GridSource, title: &str) -> Vec<String> {
        self.rows(source)
            .iter()
            .map(|row| row[title].clone())
            .collect()
    }
}

/// Returns the scope of all of a snapshot's files.
pub fn scope(snapshot: SnapshotId) -> FileScope {
    FileScope {
        snapshot: Some(snapshot),
        ..FileScope::default()
    }
}

/// Returns the location of the manifest that [`table`] writes at `index`.
pub fn manifest_path(index: usize) -> String {
    format!("s3://b/t/metadata/m{index}.avro")
}

/// Writes a table with the one snapshot 1. Specs 0 and 2 are both by `region`, and spec 1 is by day
/// and `region`. `manifests` holds each manifest's spec id and entries, and `overrides` replaces
/// fields of the metadata.
pub fn table(manifests: &[(i32, Vec<Entry>)], overrides: Json) -> MemoryStorage {
    let storage = MemoryStorage::default();
    let counts = [
        (504, "added_files_count"),
        (505, "existing_files_count"),
        (506, "deleted_files_count"),
    ];
    let mut fields = vec![
        field(500, "manifest_path", json!("string")),
        field(501, "manifest_length", json!("long")),
        field(502, "partition_spec_id", json!("int")),
    ];
    fields.extend(counts.map(|(id, name)| field(id, name, json!("int"))));
    let schema = record("manifest_file", fields);
    let rows = manifests
        .iter()
        .enumerate()
        .map(|(index, (spec_id, entries))| {
            let partition = [
                (1001, "day", json!("int")),
                (1000, "region", json!("string")),
            ];
            let file = manifest(
                &partition[usize::from(*spec_id != 1)..],
                entries,
                Codec::Null,
            );
            let mut values = vec![
                manifest_path(index).into(),
                (file.len() as i64).into(),
                (*spec_id).into(),
            ];
            values.extend([1, 0, 2].map(|status| {
                (entries
                    .iter()
                    .filter(|entry| entry.status == status)
                    .count() as i32)
                    .into()
            }));
            storage.put(&manifest_path(index), file);
            row(&schema, values)
        });
    storage.put(LIST, avro_file(&schema, rows.collect(), Codec::Null));

    let region =
        json!({"field-id": 1000, "name": "region", "source-id": 1, "transform": "identity"});
    let day = json!({"field-id": 1001, "name": "day", "source-id": 2, "transform": "day"});
    let columns = json!([
        {"id": 1, "name": "region", "type": "string"},
        {"id": 2, "name": "ts", "type": "timestamp"},
    ]);
    let mut metadata = json!({
        "format-version": 2,
        "location": "s3://b/t",
        "schemas": [{"schema-id": 0, "fields": columns}],
        "partition-specs": [
            {"spec-id": 0, "fields": [region]},
            {"spec-id": 1, "fields": [day, region]},
            {"spec-id": 2, "fields": [region]},
        ],
        "current-snapshot-id": 1,
        "snapshots": [{"snapshot-id": 1, "timestamp-ms": 1, "manifest-list": LIST}],
    });
    metadata
        .as_object_mut()
        .unwrap()
        .extend(overrides.as_object().unwrap().clone());
    storage.put(METADATA, metadata.to_string());
    storage
}

/// Opens a [`table`] and loads its snapshot, which must have no problem.
pub fn loaded(manifests: &[(i32, Vec<Entry>)], overrides: Json) -> Harness {
    let harness = Harness::open(table(manifests, overrides), METADATA);
    assert_eq!(harness.load(1).problems, []);
    harness
}

/// Returns the entry of an added data file in a partition of spec 0 or 2.
pub fn in_region(region: &str, size: i64) -> Entry {
    Entry::added(
        &format!("s3://b/t/data/{region}-{size}.parquet"),
        size,
        vec![region.into()],
    )
}
