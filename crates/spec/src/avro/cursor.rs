//! Avro's binary encoding of longs, bytes, arrays and maps.

use crate::Error;

/// The error for bytes that do not fit the schema. It carries nothing, which keeps the hot path's
/// results in registers.
#[derive(Debug)]
pub(crate) struct Malformed;

/// A decoded value, or the sign that its bytes do not fit the schema.
pub(crate) type Decoded<T> = Result<T, Malformed>;

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::corrupt("a record does not fit the file's own Avro schema")
    }
}

/// Reads Avro's primitive encodings from the front of a slice.
pub(crate) struct Cursor<'a> {
    /// The bytes that have not been read yet.
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// Reads an int or a long, which Avro stores as a zigzag varint.
    #[inline]
    pub(crate) fn long(&mut self) -> Decoded<i64> {
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(i64::from(byte >> 1) ^ -i64::from(byte & 1));
        }
        let mut zigzag = 0_u64;
        for shift in (0..64).step_by(7) {
            let (&byte, rest) = self.rest.split_first().ok_or(Malformed)?;
            self.rest = rest;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err(Malformed)
    }

    /// Moves past a long without decoding it.
    #[inline]
    pub(crate) fn skip_long(&mut self) -> Decoded<()> {
        loop {
            let (&byte, rest) = self.rest.split_first().ok_or(Malformed)?;
            self.rest = rest;
            if byte < 0x80 {
                return Ok(());
            }
        }
    }

    /// Moves past `count` longs. A long ends at a byte without its top bit, so they can be counted
    /// a word at a time.
    #[inline]
    pub(crate) fn skip_longs(&mut self, mut count: usize) -> Decoded<()> {
        while count >= 8
            && let Some((word, rest)) = self.rest.split_first_chunk()
        {
            count -= (!u64::from_le_bytes(*word) & 0x8080_8080_8080_8080).count_ones() as usize;
            self.rest = rest;
        }
        (0..count).try_for_each(|_| self.skip_long())
    }

    /// Reads a long that is a length, a count or an index, and so cannot be negative.
    #[inline]
    pub(crate) fn length(&mut self) -> Decoded<usize> {
        usize::try_from(self.long()?).map_err(|_| Malformed)
    }

    /// Reads the next `length` bytes as they are.
    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or(Malformed)?;
        self.rest = rest;
        Ok(taken)
    }

    /// Reads the next `N` bytes as they are.
    pub(crate) fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Malformed)
    }

    /// Reads a string or a bytes value: a length, and then that many bytes.
    #[inline]
    pub(crate) fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    /// Calls `item` for each item of an array or map.
    #[inline]
    pub(crate) fn items(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<()>) -> Decoded<()> {
        self.blocks(|cursor, count| (0..count).try_for_each(|_| item(cursor)))
    }

    /// Calls `block` with the number of items in each block of an array or map. Items must take at
    /// least a byte, which bounds the work.
    #[inline]
    pub(crate) fn blocks(
        &mut self,
        mut block: impl FnMut(&mut Self, usize) -> Decoded<()>,
    ) -> Decoded<()> {
        // A copy stays in registers.
        let mut local = Self { rest: self.rest };
        loop {
            let count = local.long()?;
            if count == 0 {
                self.rest = local.rest;
                return Ok(());
            }
            // A negative count is followed by the block's size in bytes.
            if count < 0 {
                local.skip_long()?;
            }
            if count.unsigned_abs() > local.rest.len() as u64 {
                return Err(Malformed);
            }
            block(&mut local, count.unsigned_abs() as usize)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Cursor;

    proptest! {
        #[test]
        fn skipping_many_longs_ends_where_skipping_each_does(bytes: Vec<u8>, count in 0..60_usize) {
            let mut at_once = Cursor { rest: &bytes };
            let mut one_by_one = Cursor { rest: &bytes };
            let skipped = (0..count).try_for_each(|_| one_by_one.skip_long());
            let expected = skipped.ok().map(|()| one_by_one.rest);
            prop_assert_eq!(at_once.skip_longs(count).ok().map(|()| at_once.rest), expected);
        }
    }
}
