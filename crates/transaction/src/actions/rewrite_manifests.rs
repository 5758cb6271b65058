//! Plans the listing of the same files in fewer manifests.

use icesonde_core::units::bytes;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::manifest_list::ManifestContent;

use super::rewrite_data_files::MIN_TARGET_BYTES;
use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::data::support::check_unencrypted;
use crate::planned::Planned;
use crate::tasks::rewrite_manifests::RewriteManifestsTask;

/// The most bytes of manifests that are rewritten here, as their entries are sorted in memory.
const MAX_READ_BYTES: u64 = 64 << 20;
/// Iceberg's default for `commit.manifest.target-size-bytes`.
const DEFAULT_TARGET_BYTES: u64 = 8 << 20;

/// The plan for rewriting manifests.
#[derive(PartialEq)]
pub struct RewriteManifestsPlan {
    /// The size in bytes that a new manifest should not pass.
    pub target_size: u64,
    /// How many manifests the table has.
    pub before: u64,
    /// How many manifests it has afterwards.
    pub predicted: u64,
    /// The size in bytes of the manifests that are rewritten.
    pub read_bytes: u64,
    /// The groups of manifests that are merged. It is empty if none can be.
    pub merged: Vec<MergedManifests>,
}

/// The manifests of one spec, either of data or of deletes.
#[derive(PartialEq)]
pub struct MergedManifests {
    /// The id of their partition spec.
    pub spec_id: i32,
    /// Whether they list data or deletes.
    pub content: ManifestContent,
    /// How many live files they list.
    pub entries: u64,
    /// How many manifests there are now.
    pub before: u64,
    /// How many manifests they become.
    pub after: u64,
}

/// Plans new manifests of up to `target_size` bytes, or else of the size that the table asks for.
pub(crate) async fn plan(
    target_size: Option<u64>,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<RewriteManifestsPlan>> {
    check_unencrypted(base)?;
    let table_target_size = base
        .metadata()
        .properties
        .get("commit.manifest.target-size-bytes")
        .and_then(|text| text.trim().parse().ok());
    let target_size = target_size
        .or(table_target_size)
        .unwrap_or(DEFAULT_TARGET_BYTES)
        .max(MIN_TARGET_BYTES);

    let contents = base.version.read_contents(context.progress).await?;
    let task = RewriteManifestsTask::new(base, contents, target_size)?;
    let merged = task.groups.iter().map(|group| MergedManifests {
        spec_id: group.spec_id,
        content: group.content,
        entries: group.entries,
        before: group.manifests.len() as u64,
        after: group.new_manifest_count(),
    });
    let effect = RewriteManifestsPlan {
        target_size,
        before: task.contents.manifests().count() as u64,
        predicted: task.predict_manifest_count(),
        read_bytes: task.groups.iter().map(|group| group.bytes).sum(),
        merged: merged.collect(),
    };
    if effect.merged.is_empty() {
        return Ok(Planned::nothing(effect));
    }

    Ok(Planned {
        refusal: check_read_bytes(effect.read_bytes).err(),
        ..Planned::writing(effect, task)
    })
}

fn check_read_bytes(read_bytes: u64) -> Result<()> {
    if read_bytes <= MAX_READ_BYTES {
        return Ok(());
    }
    let detail = format!(
        "the manifests total {}, and the limit for rewriting them is {}",
        bytes(read_bytes),
        bytes(MAX_READ_BYTES)
    );
    Err(Problem::new(Cause::TooLarge, detail).with_remedy("Run the statement in a query engine."))
}
