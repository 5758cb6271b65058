//! The page's pin: a snapshot, and a filter that is bound to its schema.

use icesonde_core::Result;
use icesonde_core::selection::FilterText;
use icesonde_protocol::report::Pinned;
use icesonde_table::pin::{PinnedSnapshot, pin};
use icesonde_table::pruning::Pruner;
use icesonde_table::table::Table;

/// A filter that does not bind is left out, and its problem is reported with the pin.
pub(crate) fn pin_with_filter(
    table: &Table,
    at: Option<&str>,
    filter: Option<String>,
) -> Result<Pinned> {
    let PinnedSnapshot {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        moves,
    } = pin(table, at)?;
    let filter = filter.map(|sql| FilterText { sql, schema_id });
    let (unused_in_filter, filter_problem) = match Pruner::of(table, filter.as_ref()) {
        Ok(pruner) => (
            pruner
                .map(|pruner| pruner.filter.unused)
                .unwrap_or_default(),
            None,
        ),
        Err(problem) => (Vec::new(), Some(problem)),
    };
    let filter = filter.filter(|_| filter_problem.is_none());
    Ok(Pinned {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        moves,
        filter,
        filter_problem,
        unused_in_filter,
    })
}
