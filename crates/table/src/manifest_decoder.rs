//! Turns a manifest's file into columns, on this thread or on another.

use std::sync::Arc;

use async_trait::async_trait;
use icesonde_core::{Result, Storage};
use icesonde_spec::manifest::{InheritedMetadata, Manifest};
use icesonde_spec::manifest_list::ManifestFile;

/// What a decoder needs besides a manifest's bytes. It can be sent to another worker.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct ManifestTask {
    inherited: InheritedMetadata,
    /// The ids of the columns whose metrics are wanted.
    metrics_for: Vec<i32>,
}

impl ManifestTask {
    /// Makes the task for the manifest whose row in the list is `file`.
    pub fn new(file: &ManifestFile, metrics_for: Vec<i32>) -> Self {
        Self {
            inherited: file.into(),
            metrics_for,
        }
    }
}

/// Whether a manifest has been decoded before.
#[derive(Clone, Copy)]
pub enum ManifestFetch {
    /// It is not known to have been.
    First,
    /// It has been, and the bytes of that time will do.
    Repeat,
}

/// Fetches and decodes manifests, possibly on another thread.
#[async_trait]
pub trait ManifestDecoder: Send + Sync {
    /// Decodes the manifest at `location`.
    async fn decode(
        &self,
        location: &str,
        task: &ManifestTask,
        fetch: ManifestFetch,
    ) -> Result<Manifest>;
}

/// A decoder that reads from this storage, and decodes on the caller's thread.
pub struct InlineDecoder(pub Arc<dyn Storage>);

#[async_trait]
impl ManifestDecoder for InlineDecoder {
    async fn decode(
        &self,
        location: &str,
        task: &ManifestTask,
        _: ManifestFetch,
    ) -> Result<Manifest> {
        decode_manifest(location, &self.0.read(location).await?, task)
    }
}

/// Decodes the bytes of a manifest, which is a decoder's job. A problem names `location`.
pub fn decode_manifest(location: &str, file: &[u8], task: &ManifestTask) -> Result<Manifest> {
    Manifest::read(file, task.inherited, &task.metrics_for)
        .map_err(|error| icesonde_reader::format_problem(location, error))
}
