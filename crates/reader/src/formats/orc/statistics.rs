//! Reads what a stripe's statistics say of one column.

use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::FieldStats;
use icesonde_spec::value_kind::ValueKind;

use super::footer::OrcFooter;

/// Writers before this version merged the bounds of strings wrongly (HIVE-8732).
const FIRST_VERSION_WITH_STRING_BOUNDS: u32 = 1;

/// What is known of one column in one stripe. The default knows nothing.
#[derive(Default)]
pub(crate) struct StripeStats {
    pub stats: FieldStats,
    pub nulls: Option<u64>,
}

/// Returns a column's statistics, or `None` if there are none or they contradict themselves.
///
/// Writers disagree on the bounds of floats, decimals and timestamps, so those give only their null
/// counts.
pub(crate) fn stripe_stats(
    footer: &OrcFooter,
    stripe: usize,
    column: usize,
    kind: ValueKind,
) -> Option<StripeStats> {
    let statistics = footer.statistics.get(stripe)?.col_stats.get(column)?;
    let rows = footer.stripes.get(stripe)?.number_of_rows();
    let rows_without_value = rows.checked_sub(statistics.number_of_values?)?;
    let is_top_level = footer.types.first()?.subtypes.contains(&(column as u32));

    let nulls = match statistics.has_null {
        Some(true) if rows_without_value == 0 => return None,
        Some(false) if rows_without_value > 0 && is_top_level => return None,
        // A row whose struct is null counts neither as a value nor as a null.
        Some(false) | None if rows_without_value > 0 => None,
        _ => Some(rows_without_value),
    };

    let [lower, upper] = match kind {
        ValueKind::Integer if let Some(bounds) = &statistics.int_statistics => {
            [bounds.minimum, bounds.maximum].map(|bound| bound.map(Datum::Long))
        }
        ValueKind::Date if let Some(bounds) = &statistics.date_statistics => {
            [bounds.minimum, bounds.maximum].map(|bound| bound.map(|days| Datum::Long(days.into())))
        }
        ValueKind::String
            if let Some(bounds) = &statistics.string_statistics
                && footer.writer_version >= FIRST_VERSION_WITH_STRING_BOUNDS =>
        {
            [&bounds.minimum, &bounds.maximum]
                .map(|bound| bound.clone().map(|text| Datum::Bytes(text.into_bytes())))
        }
        _ => [None, None],
    };
    Some(StripeStats {
        stats: FieldStats::from_bounds(kind, lower, upper, nulls, rows)?,
        nulls,
    })
}
