//! Lets the scanner use the engine's metadata.
//!
//! So both workers see one version of the table, and what the engine keeps is not fetched again.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_core::{PathResolution, Result, SnapshotId, Storage};
use icesonde_protocol::message::{Decodable, decode, encode};
use icesonde_protocol::question::{Question, ShareMetadata};
use icesonde_scan::planned_scan::rows_lost_problem;
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_table::table::{ManifestSupply, MetadataSource, Table};
use serde::{Deserialize, Serialize};

/// Carries the scanner's questions to the engine's session.
#[async_trait]
pub trait EngineClient: Send + Sync {
    /// Puts the question to the engine, and returns its answer or its problem.
    async fn ask(&self, question: ShareMetadata) -> Result<<ShareMetadata as Question>::Answer>;
}

/// What the scanner encodes into a [`ShareMetadata`].
#[derive(Serialize, Deserialize)]
enum MetadataRequest {
    /// Asks for the metadata file, unless the engine's is still the one at this location.
    Table(Option<String>),
    /// Asks for a snapshot's manifest list.
    List(SnapshotId),
    /// Asks for a decoded manifest, with the metrics of only the fields in `metrics_for`.
    Manifest {
        snapshot: SnapshotId,
        file: Box<ManifestFile>,
        metrics_for: Vec<i32>,
    },
}

/// All that the scanner needs to open the engine's version of the table.
#[derive(Serialize, Deserialize)]
struct MetadataFile {
    location: String,
    paths: PathResolution,
    #[serde(with = "serde_bytes")]
    content: Vec<u8>,
}

/// Answers the scanner from the engine's table. The scanner knows which type the bytes encode.
pub(crate) async fn answer_metadata_request(
    table: &Table,
    question: ShareMetadata,
) -> Result<Vec<u8>> {
    match decode(&question.wanted)? {
        MetadataRequest::Table(known_location) => {
            let is_outdated = known_location.as_ref() != Some(&table.metadata_location);
            let file = is_outdated.then(|| MetadataFile {
                location: table.metadata_location.clone(),
                paths: table.paths.clone(),
                content: table.metadata_bytes.to_vec(),
            });
            Ok(encode(&file))
        }
        MetadataRequest::List(snapshot) => {
            table.manifest_cache.trim(&[]);
            Ok(encode(&table.manifest_list(snapshot).await?.to_vec()))
        }
        MetadataRequest::Manifest {
            snapshot,
            file,
            metrics_for,
        } => {
            let cached = table
                .manifest_with_metrics(snapshot, &file, &metrics_for)
                .await?;
            let mut manifest = Manifest::clone(&cached);
            manifest
                .metrics
                .retain(|column| metrics_for.contains(&column.field_id));
            table.manifest_cache.partitions().unregister(&mut manifest);
            Ok(encode(&manifest))
        }
    }
}

/// The scanner's source of metadata, which asks the engine for each part.
#[derive(Clone)]
pub(crate) struct EngineMetadataSource(pub Arc<dyn EngineClient>);

impl EngineMetadataSource {
    async fn ask<T: Decodable>(&self, request: MetadataRequest) -> Result<T> {
        let question = ShareMetadata {
            wanted: encode(&request),
        };
        decode(&self.0.ask(question).await?)
    }

    /// Returns the version of the table that the engine has now, which may be `known` itself.
    pub(crate) async fn table(
        &self,
        storage: Arc<dyn Storage>,
        known: Option<Arc<Table>>,
    ) -> Result<Arc<Table>> {
        let known_location = known.as_ref().map(|table| table.metadata_location.clone());
        let newer: Option<MetadataFile> = self.ask(MetadataRequest::Table(known_location)).await?;
        let Some(file) = newer else {
            return known.ok_or_else(rows_lost_problem);
        };

        let supply = ManifestSupply::Shared(Arc::new(self.clone()));
        let content = Bytes::from(file.content);
        let table = Table::new(storage, supply, &file.location, file.paths, content)?;
        Ok(Arc::new(table.reuse_caches(known.as_deref())))
    }
}

#[async_trait]
impl MetadataSource for EngineMetadataSource {
    async fn manifest_list(&self, snapshot: SnapshotId) -> Result<Vec<ManifestFile>> {
        self.ask(MetadataRequest::List(snapshot)).await
    }

    async fn manifest(
        &self,
        snapshot: SnapshotId,
        file: ManifestFile,
        metrics_for: Vec<i32>,
    ) -> Result<Manifest> {
        let request = MetadataRequest::Manifest {
            snapshot,
            file: file.into(),
            metrics_for,
        };
        self.ask(request).await
    }
}
