//! Lists the same files in fewer manifests.

use icesonde_core::units::bytes;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::manifest_list::ManifestContent;

use super::rewrite_data_files::LEAST_TARGET;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::planned::Planned;
use crate::tasks::rewrite_manifests::RewriteManifestsTask;

/// Their entries are sorted in memory.
const MAX_MANIFEST_BYTES: u64 = 64 << 20;
const USUAL_MANIFEST_BYTES: u64 = 8 << 20;

/// The plan for rewriting manifests.
#[derive(PartialEq)]
pub struct ManifestsPlan {
    /// The most bytes of a new manifest.
    pub target: u64,
    /// How many manifests the table has.
    pub before: u64,
    /// How many it has afterwards.
    pub predicted: u64,
    /// The size of those that are read.
    pub read_bytes: u64,
    /// The manifests that are merged. It is empty if none can be.
    pub merged: Vec<MergedManifests>,
}

/// The manifests of one spec, of data or of deletes.
#[derive(PartialEq)]
pub struct MergedManifests {
    /// The partition spec.
    pub spec_id: i32,
    /// Whether they list data or deletes.
    pub content: ManifestContent,
    /// How many live files they list.
    pub entries: u64,
    /// How many they are.
    pub before: u64,
    /// How many they become.
    pub after: u64,
}

/// With no `target`, it is the table's own.
pub(crate) async fn plan(
    target: Option<u64>,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<ManifestsPlan>> {
    check_unencrypted(base)?;
    let stated = base
        .metadata()
        .properties
        .get("commit.manifest.target-size-bytes")
        .and_then(|text| text.trim().parse().ok());
    let target = target
        .or(stated)
        .unwrap_or(USUAL_MANIFEST_BYTES)
        .max(LEAST_TARGET);
    let task =
        RewriteManifestsTask::new(base, base.version.contents(context.progress).await?, target)?;
    let merged = task.piles.iter().map(|pile| MergedManifests {
        spec_id: pile.spec_id,
        content: pile.content,
        entries: pile.entries,
        before: pile.manifests.len() as u64,
        after: pile.outputs(),
    });
    let read_bytes = task.piles.iter().map(|pile| pile.bytes).sum();
    let effect = ManifestsPlan {
        target,
        before: task.contents.manifests().count() as u64,
        predicted: task.predicted(),
        read_bytes,
        merged: merged.collect(),
    };
    if effect.merged.is_empty() {
        return Ok(Planned::nothing(effect));
    }
    let refusal = (read_bytes > MAX_MANIFEST_BYTES).then(|| {
        let detail = format!(
            "the manifests take {}, and the limit for rewriting them is {}",
            bytes(read_bytes),
            bytes(MAX_MANIFEST_BYTES)
        );
        Problem::new(Cause::TooLarge, detail).remedy("Run the statement in an engine.")
    });
    Ok(Planned {
        refusal,
        ..Planned::writing(effect, task)
    })
}
