//! Turns a manifest's file into columns, on this thread or on another.

use std::sync::Arc;

use async_trait::async_trait;
use icesonde_core::{Result, Storage};
use icesonde_spec::manifest::{InheritedMetadata, Manifest};
use icesonde_spec::manifest_list::ManifestFile;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct ManifestTask {
    inherited: InheritedMetadata,
    metrics_for: Vec<i32>,
}

impl ManifestTask {
    pub(crate) fn new(file: &ManifestFile, metrics_for: Vec<i32>) -> Self {
        Self {
            inherited: file.into(),
            metrics_for,
        }
    }
}

/// Fetches and decodes a manifest, possibly on another thread. For a repeat, the bytes of the last time will do.
#[async_trait]
pub trait ManifestDecoder: Send + Sync {
    async fn decode(
        &self,
        location: &str,
        task: &ManifestTask,
        is_repeat: bool,
    ) -> Result<Manifest>;
}

/// Decodes on the caller's thread.
pub struct InlineDecoder(pub Arc<dyn Storage>);

#[async_trait]
impl ManifestDecoder for InlineDecoder {
    async fn decode(&self, location: &str, task: &ManifestTask, _: bool) -> Result<Manifest> {
        decode_manifest(location, &self.0.read(location).await?, task)
    }
}

/// The work of a helper.
pub fn decode_manifest(location: &str, file: &[u8], task: &ManifestTask) -> Result<Manifest> {
    Manifest::read(file, task.inherited, &task.metrics_for)
        .map_err(|error| icesonde_reader::problem(location, error))
}
