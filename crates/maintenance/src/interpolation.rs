//! Values between two bounds, and even samples.

use icesonde_spec::datum::Datum;

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The eight bytes from `start`, padded with zeros.
pub(crate) fn u64_at(bytes: &[u8], start: usize) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|place| {
        bytes.get(start + place).copied().unwrap_or(0)
    }))
}

/// The value at `part` of the way from one to the other.
pub fn between([lower, upper]: &[Datum; 2], part: f64) -> Datum {
    let whole = |low: i128, high: i128| {
        low.saturating_add(((high.saturating_sub(low) as f64 + 1.0) * part) as i128)
            .min(high)
    };
    let value = match (lower, upper) {
        (Datum::Long(low), Datum::Long(high)) => {
            Datum::Long(whole((*low).into(), (*high).into()) as i64)
        }
        (Datum::Decimal(low), Datum::Decimal(high)) => Datum::Decimal(whole(*low, *high)),
        (Datum::Double(low), Datum::Double(high)) => {
            Datum::double(low.get() * (1.0 - part) + high.get() * part)
        }
        (Datum::Bytes(low), Datum::Bytes(high)) => {
            let shared = common_prefix(low, high);
            let next = whole(u64_at(low, shared).into(), u64_at(high, shared).into()) as u64;
            Datum::Bytes([&low[..shared], &next.to_be_bytes()].concat())
        }
        _ => if part < 0.5 { lower } else { upper }.clone(),
    };
    value.max(lower.clone()).min(upper.clone())
}

/// The inverse of [`between`].
pub fn part_of([lower, upper]: &[Datum; 2], value: &Datum) -> f64 {
    let offset = |value: &Datum| match (lower, upper, value) {
        (Datum::Long(low), _, Datum::Long(own)) => (i128::from(*own) - i128::from(*low)) as f64,
        (Datum::Decimal(low), _, Datum::Decimal(own)) => own.saturating_sub(*low) as f64,
        (Datum::Double(low), _, Datum::Double(own)) => {
            own.get().min(f64::MAX) / 2.0 - low.get().max(f64::MIN) / 2.0
        }
        (Datum::Bytes(low), Datum::Bytes(high), Datum::Bytes(own)) => {
            let shared = common_prefix(low, high);
            u64_at(own, shared).saturating_sub(u64_at(low, shared)) as f64
        }
        _ => f64::from(u8::from(value > lower)),
    };
    if offset(upper) > 0.0 {
        (offset(value) / offset(upper)).clamp(0.0, 1.0)
    } else {
        0.5
    }
}

/// `count` of the items, evenly through their weights. A heavy one comes several times.
pub(crate) fn sample_by_weight<T>(
    items: &[T],
    weight: impl Fn(&T) -> u64,
    count: u64,
) -> impl Iterator<Item = &T> {
    let (all, mut passed, mut taken) = (
        items
            .iter()
            .map(&weight)
            .map(u128::from)
            .sum::<u128>()
            .max(1),
        0,
        0,
    );
    items.iter().flat_map(move |item| {
        passed += u128::from(weight(item));
        let due = (passed * u128::from(count) + all / 2) / all;
        std::iter::repeat_n(item, (due - std::mem::replace(&mut taken, due)) as usize)
    })
}
