//! The scanner borrows the engine's metadata, so that both see one version of the table and what is kept is not fetched again.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use icesonde_core::{PathResolution, Result, SnapshotId, Storage};
use icesonde_protocol::message::{Decodable, decode, encode};
use icesonde_protocol::question::{Question, ShareMetadata};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_table::table::{ManifestSupply, MetadataSource, Table};
use serde::{Deserialize, Serialize};

/// Puts a question to the engine's session.
#[async_trait]
pub trait EngineClient: Send + Sync {
    async fn ask(&self, question: ShareMetadata) -> Result<<ShareMetadata as Question>::Answer>;
}

#[derive(Serialize, Deserialize)]
enum MetadataRequest {
    /// Unless its metadata file is still this one.
    Table(Option<String>),
    List(SnapshotId),
    Manifest {
        snapshot: SnapshotId,
        file: Box<ManifestFile>,
        metrics_for: Vec<i32>,
    },
}

#[derive(Serialize, Deserialize)]
struct MetadataFile {
    location: String,
    paths: PathResolution,
    #[serde(with = "serde_bytes")]
    content: Vec<u8>,
}

pub(crate) async fn answer_metadata_request(
    table: &Table,
    question: ShareMetadata,
) -> Result<Vec<u8>> {
    Ok(match decode(&question.wanted)? {
        MetadataRequest::Table(known) => encode(&(known.as_ref() != Some(&table.location)).then(
            || MetadataFile {
                location: table.location.clone(),
                paths: table.paths.clone(),
                content: table.file.to_vec(),
            },
        )),
        MetadataRequest::List(snapshot) => {
            table.store.trim(&[]);
            encode(&table.manifest_list(snapshot).await?.to_vec())
        }
        MetadataRequest::Manifest {
            snapshot,
            file,
            metrics_for,
        } => {
            let mut manifest =
                Manifest::clone(&*table.manifest_with(snapshot, &file, &metrics_for).await?);
            manifest
                .metrics
                .retain(|column| metrics_for.contains(&column.field_id));
            table.store.partitions().release(&mut manifest);
            encode(&manifest)
        }
    })
}

#[derive(Clone)]
pub(crate) struct EngineMetadataSource(pub Arc<dyn EngineClient>);

impl EngineMetadataSource {
    async fn borrow<T: Decodable>(&self, wanted: MetadataRequest) -> Result<T> {
        decode(
            &self
                .0
                .ask(ShareMetadata {
                    wanted: encode(&wanted),
                })
                .await?,
        )
    }

    pub(crate) async fn table(
        &self,
        storage: Arc<dyn Storage>,
        known: Option<Arc<Table>>,
    ) -> Result<Arc<Table>> {
        let newer = self
            .borrow(MetadataRequest::Table(
                known.as_ref().map(|table| table.location.clone()),
            ))
            .await?;
        let Some(MetadataFile {
            location,
            paths,
            content,
        }) = newer
        else {
            return known.ok_or_else(icesonde_scan::planned_scan::lost);
        };
        let table = Table::new(
            storage,
            ManifestSupply::Borrowed(Arc::new(self.clone())),
            &location,
            paths,
            Bytes::from(content),
        )?;
        Ok(Arc::new(table.after(known.as_deref())))
    }
}

#[async_trait]
impl MetadataSource for EngineMetadataSource {
    async fn manifest_list(&self, snapshot: SnapshotId) -> Result<Vec<ManifestFile>> {
        self.borrow(MetadataRequest::List(snapshot)).await
    }

    async fn manifest(
        &self,
        snapshot: SnapshotId,
        file: ManifestFile,
        metrics_for: Vec<i32>,
    ) -> Result<Manifest> {
        self.borrow(MetadataRequest::Manifest {
            snapshot,
            file: file.into(),
            metrics_for,
        })
        .await
    }
}
