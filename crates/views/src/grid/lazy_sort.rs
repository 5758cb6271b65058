//! Sorts only as far as it is asked to, so that the first screen of a million rows does not wait for the rest.
//!
//! It is a radix sort from the most significant digit. Rows that agree so far stay tied until a page touches them.

use std::ops::Range;

use super::sort_key::CellSortKey;

pub(crate) struct LazySort {
    rows: Vec<u32>,
    /// Whether each place may still have to change with the one before it.
    is_tied: Vec<bool>,
    descending: bool,
}

impl LazySort {
    /// `rows` ascend, and with no direction stay so. So do rows with equal keys, and missing keys come last either way.
    pub(crate) fn new(rows: Vec<u32>, descending: Option<bool>) -> Self {
        let mut is_tied = vec![descending.is_some(); rows.len()];
        is_tied.iter_mut().take(1).for_each(|first| *first = false);
        Self {
            is_tied,
            rows,
            descending: descending == Some(true),
        }
    }

    /// The rows at these places, or at as many of them as there are.
    pub(crate) fn rows<'a>(
        &mut self,
        places: Range<usize>,
        key: &dyn Fn(u32) -> CellSortKey<'a>,
    ) -> &[u32] {
        let end = places.end.min(self.rows.len());
        let places = places.start.min(end)..end;
        for place in places.clone() {
            while let Some(tie) = self.tie_at(place) {
                self.split(tie, key);
            }
        }
        &self.rows[places]
    }

    fn tie_at(&self, place: usize) -> Option<Range<usize>> {
        let before = self.is_tied[..=place]
            .iter()
            .rev()
            .take_while(|is_tied| **is_tied)
            .count();
        let after = self.is_tied[place + 1..]
            .iter()
            .take_while(|is_tied| **is_tied)
            .count();
        (before + after > 0).then_some(place - before..place + after + 1)
    }

    fn split<'a>(&mut self, tie: Range<usize>, key: &dyn Fn(u32) -> CellSortKey<'a>) {
        let (rows, is_tied) = (&mut self.rows[tie.clone()], &mut self.is_tied[tie]);
        let keys: Vec<_> = rows.iter().map(|row| key(*row)).collect();
        let Some(digits) = Digits::new(&keys) else {
            return is_tied.fill(false);
        };
        let pack = |(key, row): (&CellSortKey, &u32)| {
            let digit =
                digits.get(key).map_or(
                    u32::MAX,
                    |digit| if self.descending { !digit } else { digit },
                );
            u64::from(digit) << 32 | u64::from(*row)
        };
        let mut packed: Vec<_> = keys.iter().zip(&*rows).map(pack).collect();
        packed.sort_unstable();
        rows.iter_mut()
            .zip(&packed)
            .for_each(|(row, packed)| *row = *packed as u32);
        for (is_tied, pair) in is_tied[1..].iter_mut().zip(packed.windows(2)) {
            *is_tied = pair[0] >> 32 == pair[1] >> 32;
        }
    }
}

/// Gives keys numbers in their own order, of which at least two differ.
enum Digits {
    Kinds,
    Numbers { least: i128, shift: u32 },
    Texts { shared: usize },
}

impl Digits {
    /// `None` if the keys are all equal.
    fn new(keys: &[CellSortKey]) -> Option<Self> {
        let (mut numbers, mut text, mut has_missing) = (None, None::<(&[u8], usize, bool)>, false);
        for key in keys {
            match key {
                CellSortKey::Missing => has_missing = true,
                CellSortKey::Number(number) => {
                    let (least, most) = numbers.get_or_insert((*number, *number));
                    (*least, *most) = (i128::min(*least, *number), i128::max(*most, *number));
                }
                CellSortKey::Text(own) => {
                    let (first, shared, differs) =
                        text.get_or_insert((own.as_bytes(), own.len(), false));
                    *shared = shared_length(&first[..*shared], own.as_bytes());
                    *differs |= *shared < own.len().max(first.len());
                }
            }
        }
        match (numbers, text) {
            (Some(_), Some(_)) => Some(Self::Kinds),
            (Some((least, most)), None) if has_missing || least < most => Some(Self::Numbers {
                least,
                shift: (most.abs_diff(least) >> 31)
                    .checked_ilog2()
                    .map_or(0, |n| n + 1),
            }),
            (None, Some((_, shared, differs))) if has_missing || differs => {
                Some(Self::Texts { shared })
            }
            _ => None,
        }
    }

    /// Never 0 or `u32::MAX`, which leaves the last place in either direction to a missing key.
    fn get(&self, key: &CellSortKey) -> Option<u32> {
        let digit = match (self, key) {
            (_, CellSortKey::Missing) => return None,
            (Self::Numbers { least, shift }, CellSortKey::Number(number)) => {
                (number.abs_diff(*least) >> shift) as u32
            }
            (Self::Texts { shared }, CellSortKey::Text(text)) => {
                let byte = |place| {
                    text.as_bytes()
                        .get(shared + place)
                        .map_or(0, |byte| u32::from(*byte) + 1)
                };
                // UTF-8 has no byte 255, so there is room for a text's end before 0.
                (0..4).fold(0, |digit, place| digit << 8 | byte(place))
            }
            (_, other) => matches!(other, CellSortKey::Text(_)).into(),
        };
        Some(digit + 1)
    }
}

fn shared_length(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let whole = 8 * words
        .take_while(|(a, b)| u64::from_le_bytes(**a) == u64::from_le_bytes(**b))
        .count();
    whole
        + a[whole..]
            .iter()
            .zip(&b[whole..])
            .take_while(|(a, b)| a == b)
            .count()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;

    fn any_key() -> impl Strategy<Value = CellSortKey<'static>> {
        prop_oneof![
            Just(CellSortKey::Missing),
            (-3..3_i128).prop_map(CellSortKey::Number),
            (0..127_u32, -1..2_i128)
                .prop_map(|(power, near)| CellSortKey::Number((1 << power) + near)),
            prop_oneof![Just(i128::MIN), Just(i128::MAX), any::<i128>()]
                .prop_map(CellSortKey::Number),
            (
                0..12_usize,
                prop::collection::vec(prop::sample::select(&['\0', 'a', 'é', char::MAX]), 0..7)
            )
                .prop_map(|(shared, own)| CellSortKey::Text(
                    ("p".repeat(shared) + &String::from_iter(own)).into()
                )),
        ]
    }

    proptest! {
        #[test]
        fn any_pages_in_any_order_are_those_of_a_full_sort(
            keys in prop::collection::vec(any_key(), 0..60),
            pages in prop::collection::vec((0..70_usize, 0..9_usize), 0..5),
            descending: bool,
        ) {
            let mut sorted = Vec::from_iter(0..keys.len() as u32);
            let mut order = LazySort::new(sorted.clone(), Some(descending));
            sorted.sort_by(|a, b| {
                let (a, b) = (&keys[*a as usize], &keys[*b as usize]);
                (*a == CellSortKey::Missing).cmp(&(*b == CellSortKey::Missing)).then(if descending { b.cmp(a) } else { a.cmp(b) })
            });
            for (start, length) in pages.into_iter().chain([(0, 70)]) {
                let wanted = Vec::from_iter(sorted.iter().copied().skip(start).take(length));
                prop_assert_eq!(order.rows(start..start + length, &|row| keys[row as usize].clone()), wanted);
            }
        }
    }

    #[test]
    fn a_page_looks_again_only_at_the_rows_that_it_is_tied_with() {
        let looks = Cell::new(0);
        let key = |row: u32| {
            looks.set(looks.get() + 1);
            CellSortKey::Text(
                format!("s3://b/t/data/day={:04}/{row:05}.parquet", row % 1000).into(),
            )
        };
        let mut order = LazySort::new((0..100_000).collect(), Some(false));
        assert_eq!(order.rows(0..3, &key), [0, 1000, 2000]);
        assert!(looks.get() < 101_500, "{looks:?}");
    }
}
