//! Resolves the page's pin: a snapshot, and a filter that is bound to its schema.

use icesonde_core::Result;
use icesonde_core::selection::{FilterText, TypedFilter};
use icesonde_core::units::shorten;
use icesonde_dialect::filter::{FilterReading, SkipReason, SkippedPart, predicate_sql};
use icesonde_protocol::report::{FilterSummary, PinReport};
use icesonde_spec::partition::PartitionSpec;
use icesonde_table::pin::{PinnedSnapshot, pin};
use icesonde_table::table::Table;

use crate::filter_notes;
use crate::filter_notes::MAX_QUOTED;

/// Pins the snapshot that `at` names, by default the current one.
///
/// A filter that does not bind is left out, and its problem is reported with the pin.
pub(crate) fn pin_with_filter(
    table: &Table,
    at: Option<&str>,
    filter: Option<TypedFilter>,
) -> Result<PinReport> {
    let PinnedSnapshot {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        follows_branch,
    } = pin(table, at)?;
    let mut pinned = PinReport {
        snapshot,
        ref_name,
        schema_id,
        is_current,
        follows_branch,
        filter: None,
        filter_problem: None,
        filter_summary: FilterSummary::default(),
    };
    if let Some(typed) = filter {
        let filter = FilterText { typed, schema_id };
        match summarize(table, &filter) {
            Ok(summary) => {
                pinned.filter = Some(filter);
                pinned.filter_summary = summary;
            }
            Err(problem) => pinned.filter_problem = Some(problem),
        }
    }
    Ok(pinned)
}

/// Tells whether some spec partitions the table by the identity of each column that a part tests.
fn is_on_identities(table: &Table, part: &SkippedPart) -> bool {
    let has_all = |spec: &PartitionSpec| {
        part.field_ids
            .iter()
            .all(|id| spec.identity_field(*id).is_some())
    };
    !part.field_ids.is_empty() && table.metadata.partition_specs.iter().any(has_all)
}

fn summarize(table: &Table, filter: &FilterText) -> Result<FilterSummary> {
    let read = table.read_filter(FilterReading::Trino, filter)?;
    let mut summary = FilterSummary {
        assumptions: filter_notes::assumptions(table, &read),
        ..FilterSummary::default()
    };
    for part in &read.skipped {
        let sql = shorten(&part.sql, MAX_QUOTED);
        match part.reason {
            SkipReason::TextAsDate => {}
            _ if is_on_identities(table, part) => summary.assumptions.push(format!(
                "Trino tests {sql} on each partition's values, which only the Pruning view takes \
                 into account."
            )),
            reason if reason.is_judged() => summary.unused.push(sql),
            _ => summary.unjudged.push(sql),
        }
    }

    if !read.is_plain_condition {
        let rows = table.read_filter(FilterReading::Rows, filter)?;
        let schema = table.schema(filter.schema_id)?;
        let mut condition = predicate_sql(&rows.predicate(), schema);
        if !rows.skipped.is_empty() {
            condition += " /* Parts of the filter are left out. */";
        }
        summary.plain_condition = Some(condition);
    }
    Ok(summary)
}
