//! Words the caption of a view that a selected partition narrows.

use crate::diagnosis::analysis::Analysis;

/// Says whether the view is about one partition or the whole snapshot.
pub(super) fn scope_caption(analysis: &Analysis) -> String {
    let scope = &analysis.request.scope;
    if let Some(partition) = &scope.selection.partition {
        format!("only {}", partition.label())
    } else if scope.filter.is_some() {
        "the whole snapshot; the filter does not apply here, but you can select a partition"
            .to_owned()
    } else {
        "the whole snapshot".to_owned()
    }
}
