//! Resolves the page's pin: a snapshot, and a filter that is bound to its schema.

use icesonde_core::Result;
use icesonde_core::selection::FilterText;
use icesonde_protocol::report::PinReport;
use icesonde_table::pin::{PinnedSnapshot, pin};
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

/// Pins the snapshot that `at` names, by default the current one.
///
/// A filter that does not bind is left out, and its problem is reported with the pin.
pub(crate) fn pin_with_filter(
    table: &Table,
    at: Option<&str>,
    filter: Option<String>,
) -> Result<PinReport> {
    let PinnedSnapshot {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        follows_branch: moves,
    } = pin(table, at)?;
    let mut pinned = PinReport {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        follows_branch: moves,
        filter: filter.map(|sql| FilterText { sql, schema_id }),
        filter_problem: None,
        unused_in_filter: Vec::new(),
    };
    match Pruner::for_optional_filter(table, pinned.filter.as_ref()) {
        Ok(Some(pruner)) => pinned.unused_in_filter = pruner.filter.unused,
        Ok(None) => {}
        Err(problem) => {
            pinned.filter = None;
            pinned.filter_problem = Some(problem);
        }
    }
    Ok(pinned)
}
