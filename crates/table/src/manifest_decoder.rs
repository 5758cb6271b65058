//! Turns a manifest's file into columns, on this thread or on another.

use std::sync::Arc;

use async_trait::async_trait;
use icesonde_core::{Result, Storage};
use icesonde_spec::manifest::{InheritedMetadata, Manifest};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::value_kind::ValueKind;

/// What a decoder needs besides a manifest's bytes. It can be sent to another worker.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct ManifestTask {
    inherited: InheritedMetadata,
    /// The ids of the columns whose metrics are wanted.
    metrics_for: Vec<i32>,
    /// The ids and kinds of the columns whose metrics are to be added up instead.
    totals_for: Vec<(i32, ValueKind)>,
}

impl ManifestTask {
    /// Makes the task for the manifest whose row in the list is `file`.
    pub fn new(file: &ManifestFile, metrics_for: Vec<i32>) -> Self {
        Self {
            inherited: file.into(),
            metrics_for,
            totals_for: Vec::new(),
        }
    }

    /// Makes the task that adds up these columns' metrics over that manifest.
    pub fn for_totals(file: &ManifestFile, totals_for: Vec<(i32, ValueKind)>) -> Self {
        Self {
            totals_for,
            ..Self::new(file, Vec::new())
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
    let manifest = if task.totals_for.is_empty() {
        Manifest::read(file, task.inherited, &task.metrics_for)
    } else {
        Manifest::read_with_totals(file, task.inherited, task.totals_for.clone())
    };
    manifest.map_err(|error| icesonde_reader::format_problem(location, error))
}
