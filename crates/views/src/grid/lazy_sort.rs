//! Sorts rows only as far as they are asked for.
//!
//! So the first screen of a million rows does not wait for the rest. It is a radix sort from the
//! most significant digit. Rows that agree so far stay tied until a page touches them.

use std::ops::Range;

use super::sort_key::CellSortKey;

/// The order that rows are put in by their keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyOrder {
    Unsorted,
    Ascending,
    Descending,
}

/// The indexes of some rows, which are sorted a stretch at a time.
pub(super) struct LazySort {
    rows: Vec<u32>,
    /// Whether the row at each position may still have to change places with the one before it.
    is_tied: Vec<bool>,
    order: KeyOrder,
}

impl LazySort {
    /// Prepares to sort `rows`, which must ascend.
    ///
    /// Rows with equal keys keep that order, and missing keys come last in either direction.
    pub(super) fn new(rows: Vec<u32>, order: KeyOrder) -> Self {
        let mut is_tied = vec![order != KeyOrder::Unsorted; rows.len()];
        if let Some(first) = is_tied.first_mut() {
            *first = false;
        }
        Self {
            rows,
            is_tied,
            order,
        }
    }

    /// Returns the rows at these positions, or at as many of them as there are.
    pub(super) fn rows<'a>(
        &mut self,
        positions: Range<usize>,
        key: &dyn Fn(u32) -> CellSortKey<'a>,
    ) -> &[u32] {
        let end = positions.end.min(self.rows.len());
        let positions = positions.start.min(end)..end;
        for position in positions.clone() {
            while let Some(tie) = self.tie_at(position) {
                self.split(tie, key);
            }
        }
        &self.rows[positions]
    }

    /// Finds the positions that are tied with this one, or returns `None` if its row is final.
    fn tie_at(&self, position: usize) -> Option<Range<usize>> {
        let before = self.is_tied[..=position]
            .iter()
            .rev()
            .take_while(|is_tied| **is_tied)
            .count();
        let after = self.is_tied[position + 1..]
            .iter()
            .take_while(|is_tied| **is_tied)
            .count();
        (before + after > 0).then_some(position - before..position + after + 1)
    }

    /// Sorts tied rows by their next digit, and leaves tied only those that share it.
    fn split<'a>(&mut self, tie: Range<usize>, key: &dyn Fn(u32) -> CellSortKey<'a>) {
        let rows = &mut self.rows[tie.clone()];
        let is_tied = &mut self.is_tied[tie];
        let keys: Vec<_> = rows.iter().map(|row| key(*row)).collect();
        let Some(digits) = Digits::new(&keys) else {
            is_tied.fill(false);
            return;
        };

        // With the digit in the high half and the row in the low, equal digits sort by row.
        let is_descending = self.order == KeyOrder::Descending;
        let pack = |(key, row): (&CellSortKey, &u32)| {
            let digit = match digits.get(key) {
                None => u32::MAX,
                Some(digit) if is_descending => !digit,
                Some(digit) => digit,
            };
            u64::from(digit) << 32 | u64::from(*row)
        };
        let mut packed: Vec<_> = keys.iter().zip(&*rows).map(pack).collect();
        packed.sort_unstable();

        for (row, packed) in rows.iter_mut().zip(&packed) {
            *row = *packed as u32;
        }
        for (is_tied, pair) in is_tied[1..].iter_mut().zip(packed.windows(2)) {
            *is_tied = pair[0] >> 32 == pair[1] >> 32;
        }
    }
}

/// Gives some keys a digit each, in the keys' own order, so that at least two of the digits differ.
enum Digits {
    /// The keys mix numbers and texts, and a digit only says which of the two a key is.
    Kinds,
    /// A digit is a number's distance from the least, shifted right so that all fit in 31 bits.
    Numbers { least: i128, shift: u32 },
    /// A digit is the four bytes that follow the `shared` bytes with which all the texts start.
    Texts { shared: usize },
}

/// What the texts that have been looked at so far start with.
struct SharedPrefix<'a> {
    first_text: &'a [u8],
    length: usize,
    /// Whether any two of the texts differ.
    differs: bool,
}

impl Digits {
    /// Chooses the digits for these keys, or returns `None` if the keys are all equal.
    fn new(keys: &[CellSortKey]) -> Option<Self> {
        let mut number_range = None;
        let mut prefix = None;
        let mut has_missing = false;
        for key in keys {
            match key {
                CellSortKey::Missing => has_missing = true,
                CellSortKey::Number(number) => {
                    let (least, most) = number_range.get_or_insert((*number, *number));
                    *least = i128::min(*least, *number);
                    *most = i128::max(*most, *number);
                }
                CellSortKey::Text(text) => {
                    let text = text.as_bytes();
                    let prefix = prefix.get_or_insert(SharedPrefix {
                        first_text: text,
                        length: text.len(),
                        differs: false,
                    });
                    prefix.length = shared_length(&prefix.first_text[..prefix.length], text);
                    prefix.differs |= prefix.length < text.len().max(prefix.first_text.len());
                }
            }
        }

        match (number_range, prefix) {
            (Some(_), Some(_)) => Some(Self::Kinds),
            (Some((least, most)), None) if has_missing || least < most => {
                let excess = most.abs_diff(least) >> 31;
                let shift = excess.checked_ilog2().map_or(0, |top_bit| top_bit + 1);
                Some(Self::Numbers { least, shift })
            }
            (None, Some(prefix)) if has_missing || prefix.differs => Some(Self::Texts {
                shared: prefix.length,
            }),
            _ => None,
        }
    }

    /// Returns a key's digit, or `None` for a missing key.
    ///
    /// A digit is never 0 or `u32::MAX`, which leaves the last place in either direction free.
    fn get(&self, key: &CellSortKey) -> Option<u32> {
        let digit = match (self, key) {
            (_, CellSortKey::Missing) => return None,
            (Self::Numbers { least, shift }, CellSortKey::Number(number)) => {
                (number.abs_diff(*least) >> shift) as u32
            }
            (Self::Texts { shared }, CellSortKey::Text(text)) => {
                // UTF-8 has no byte 255, so there is room for a text's end before 0.
                let byte_at = |offset| {
                    text.as_bytes()
                        .get(shared + offset)
                        .map_or(0, |byte| u32::from(*byte) + 1)
                };
                (0..4).fold(0, |digit, offset| digit << 8 | byte_at(offset))
            }
            (_, CellSortKey::Number(_)) => 0,
            (_, CellSortKey::Text(_)) => 1,
        };
        Some(digit + 1)
    }
}

/// Counts the bytes with which both start, eight at a time as far as it can.
fn shared_length(left: &[u8], right: &[u8]) -> usize {
    let (left_words, _) = left.as_chunks::<8>();
    let (right_words, _) = right.as_chunks::<8>();
    let equal_words = left_words
        .iter()
        .zip(right_words)
        .take_while(|(left, right)| u64::from_le_bytes(**left) == u64::from_le_bytes(**right))
        .count();

    let start = 8 * equal_words;
    let equal_bytes = left[start..]
        .iter()
        .zip(&right[start..])
        .take_while(|(left, right)| left == right)
        .count();
    start + equal_bytes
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
                .prop_map(|(shared, suffix)| CellSortKey::Text(
                    ("p".repeat(shared) + &String::from_iter(suffix)).into()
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
            let key_order = if descending { KeyOrder::Descending } else { KeyOrder::Ascending };
            let mut order = LazySort::new(sorted.clone(), key_order);
            sorted.sort_by(|left, right| {
                let left = &keys[*left as usize];
                let right = &keys[*right as usize];
                let by_key = if descending { right.cmp(left) } else { left.cmp(right) };
                (*left == CellSortKey::Missing).cmp(&(*right == CellSortKey::Missing)).then(by_key)
            });

            let key = |row: u32| keys[row as usize].clone();
            for (start, length) in pages.into_iter().chain([(0, 70)]) {
                let wanted = Vec::from_iter(sorted.iter().copied().skip(start).take(length));
                prop_assert_eq!(order.rows(start..start + length, &key), wanted);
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
        let mut order = LazySort::new((0..100_000).collect(), KeyOrder::Ascending);
        assert_eq!(order.rows(0..3, &key), [0, 1000, 2000]);
        assert!(looks.get() < 101_500, "{looks:?}");
    }
}
