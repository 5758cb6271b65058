//! Says why an engine gets no statement for a rewrite.

use std::collections::BTreeSet;

use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::safeguards;

use super::writer::refusal_text;

/// The note of an engine that cannot compact format version 3.
pub(super) const NO_VERSION_3: &str =
    "This engine does not document compaction for format version 3.";

/// The note of a rewrite that would move rows out of a spec that must keep them.
pub(super) const MOVES_ROWS: &str = "An engine would move rows from an older partition spec to the \
    current spec, where the equality deletes of a running job would no longer apply to them. \
    Icesonde can rewrite the rows within their current partitions, or move them once that job has \
    stopped.";

/// Says in sentences why no engine is to rewrite these partitions, or returns `None` if one may.
pub(super) fn rewrite_refusal(
    partitions: &BTreeSet<u32>,
    context: &SnapshotContext,
    kept_specs: &[i32],
) -> Option<String> {
    if let Some(reason) = safeguards::data_rewrite_refusal(context) {
        return Some(refusal_text(&reason));
    }
    has_kept_spec(context, partitions, kept_specs).then(|| MOVES_ROWS.to_owned())
}

/// Tells whether any of these partitions is of one of `kept_specs`.
pub(super) fn has_kept_spec(
    context: &SnapshotContext,
    partitions: &BTreeSet<u32>,
    kept_specs: &[i32],
) -> bool {
    let is_of_kept_spec = |id: &u32| kept_specs.contains(&context.live.partitions.get(*id).spec_id);
    partitions.iter().any(is_of_kept_spec)
}
