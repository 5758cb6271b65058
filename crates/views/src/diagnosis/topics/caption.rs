//! The caption of a view that a selection narrows.

use crate::diagnosis::analysis::Analysis;

/// What a narrowed view is about.
pub(super) fn scope_caption(analysis: &Analysis) -> String {
    match (
        &analysis.request.scope.selection.partition,
        &analysis.request.scope.filter,
    ) {
        (Some(partition), _) => format!("only {}", partition.label()),
        (None, Some(_)) => {
            "the whole snapshot: a selected partition narrows this view, but the filter does not"
                .to_owned()
        }
        (None, None) => "the whole snapshot".to_owned(),
    }
}
