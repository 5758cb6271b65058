//! What a stripe's statistics say of one column.

use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::FieldStats;
use icesonde_spec::value_kind::ValueKind;

use super::footer::OrcFooter;

/// Writers before this version merged the bounds of strings wrongly (HIVE-8732).
const SOUND_STRINGS_VERSION: u32 = 1;

#[derive(Default)]
pub(crate) struct StripeStats {
    pub stats: FieldStats,
    pub nulls: Option<u64>,
}

/// `None` if there are none, or if they contradict themselves. Writers disagree on the bounds of floats, decimals and
/// timestamps, so those give only their null counts.
pub(crate) fn stripe_stats(
    footer: &OrcFooter,
    stripe: usize,
    column: usize,
    kind: ValueKind,
) -> Option<StripeStats> {
    let own = footer.statistics.get(stripe)?.col_stats.get(column)?;
    let rows = footer.stripes.get(stripe)?.number_of_rows();
    let absent = rows.checked_sub(own.number_of_values?)?;
    let is_top_level = footer.types.first()?.subtypes.contains(&(column as u32));
    let nulls = match own.has_null {
        Some(true) if absent == 0 => return None,
        Some(false) if absent > 0 && is_top_level => return None,
        // A row whose struct is null counts neither as a value nor as a null.
        Some(false) | None if absent > 0 => None,
        _ => Some(absent),
    };
    let [lower, upper] = match kind {
        ValueKind::Integer if let Some(ends) = &own.int_statistics => {
            [ends.minimum, ends.maximum].map(|end| end.map(Datum::Long))
        }
        ValueKind::Date if let Some(ends) = &own.date_statistics => {
            [ends.minimum, ends.maximum].map(|end| end.map(|days| Datum::Long(days.into())))
        }
        ValueKind::String
            if let Some(ends) = &own.string_statistics
                && footer.writer_version >= SOUND_STRINGS_VERSION =>
        {
            [&ends.minimum, &ends.maximum]
                .map(|end| end.clone().map(|text| Datum::Bytes(text.into_bytes())))
        }
        _ => [None, None],
    };
    Some(StripeStats {
        stats: FieldStats::of_bounds(kind, lower, upper, nulls, rows)?,
        nulls,
    })
}
