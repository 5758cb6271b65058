//! Makes up values between two bounds, and even samples, for estimates that read no rows.

use icesonde_spec::datum::Datum;

/// Returns the value at `fraction` of the way through a range, where 0 is its lower bound and 1
/// its upper.
pub fn interpolate([lower, upper]: &[Datum; 2], fraction: f64) -> Datum {
    let value = match (lower, upper) {
        (Datum::Long(low), Datum::Long(high)) => {
            Datum::Long(integer_between((*low).into(), (*high).into(), fraction) as i64)
        }
        (Datum::Decimal(low), Datum::Decimal(high)) => {
            Datum::Decimal(integer_between(*low, *high, fraction))
        }
        (Datum::Double(low), Datum::Double(high)) => {
            Datum::double(low.get() * (1.0 - fraction) + high.get() * fraction)
        }
        (Datum::Bytes(low), Datum::Bytes(high)) => {
            let shared = common_prefix_len(low, high);
            let low_rest = u64_at(low, shared).into();
            let high_rest = u64_at(high, shared).into();
            let rest = integer_between(low_rest, high_rest, fraction) as u64;
            Datum::Bytes([&low[..shared], &rest.to_be_bytes()].concat())
        }
        _ if fraction < 0.5 => lower.clone(),
        _ => upper.clone(),
    };
    value.max(lower.clone()).min(upper.clone())
}

/// Returns how far through a range a value lies, from 0 to 1. It is 0.5 if the range has no width.
pub fn fraction_of_range([lower, upper]: &[Datum; 2], value: &Datum) -> f64 {
    let offset = |value: &Datum| match (lower, upper, value) {
        (Datum::Long(low), _, Datum::Long(number)) => {
            (i128::from(*number) - i128::from(*low)) as f64
        }
        (Datum::Decimal(low), _, Datum::Decimal(number)) => number.saturating_sub(*low) as f64,
        // Both are halved, so that their difference is finite.
        (Datum::Double(low), _, Datum::Double(number)) => {
            number.get().min(f64::MAX) / 2.0 - low.get().max(f64::MIN) / 2.0
        }
        (Datum::Bytes(low), Datum::Bytes(high), Datum::Bytes(bytes)) => {
            let shared = common_prefix_len(low, high);
            u64_at(bytes, shared).saturating_sub(u64_at(low, shared)) as f64
        }
        _ => f64::from(u8::from(value > lower)),
    };

    let width = offset(upper);
    if width > 0.0 {
        (offset(value) / width).clamp(0.0, 1.0)
    } else {
        0.5
    }
}

fn integer_between(low: i128, high: i128, fraction: f64) -> i128 {
    let value_count = high.saturating_sub(low) as f64 + 1.0;
    low.saturating_add((value_count * fraction) as i128)
        .min(high)
}

fn common_prefix_len(left: &[u8], right: &[u8]) -> usize {
    left.iter()
        .zip(right)
        .take_while(|(left, right)| left == right)
        .count()
}

/// Reads the eight bytes from `start` as a big-endian number, padded with zeros.
pub(crate) fn u64_at(bytes: &[u8], start: usize) -> u64 {
    let padded = std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0));
    u64::from_be_bytes(padded)
}

/// Gives `count` of the items, evenly through their weights. A heavy one comes several times, and
/// none comes if they weigh nothing.
pub(crate) fn sample_by_weight<T>(
    items: &[T],
    weight: impl Fn(&T) -> u64,
    count: u64,
) -> impl Iterator<Item = &T> {
    let total_weight = items
        .iter()
        .map(&weight)
        .map(u128::from)
        .sum::<u128>()
        .max(1);
    let mut weight_so_far = 0;
    let mut taken = 0;
    items.iter().flat_map(move |item| {
        weight_so_far += u128::from(weight(item));
        let due = (weight_so_far * u128::from(count) + total_weight / 2) / total_weight;
        let repeats = due - taken;
        taken = due;
        std::iter::repeat_n(item, repeats as usize)
    })
}
