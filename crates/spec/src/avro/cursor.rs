use crate::Error;

/// Bytes that do not fit the schema. It carries nothing, which keeps the hot path's results in registers.
#[derive(Debug)]
pub(crate) struct Malformed;

pub(crate) type Decoded<T> = Result<T, Malformed>;

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::corrupt("a record does not fit the file's own Avro schema")
    }
}

/// Reads Avro's primitive encodings from the front of a slice.
pub(crate) struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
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

    /// A long ends at a byte without its top bit, so they can be counted a word at a time.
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

    #[inline]
    pub(crate) fn length(&mut self) -> Decoded<usize> {
        usize::try_from(self.long()?).map_err(|_| Malformed)
    }

    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or(Malformed)?;
        self.rest = rest;
        Ok(taken)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Malformed)
    }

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

    /// Calls `block` with the number of items in each block. Items must take at least a byte, which bounds the work.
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
            let (mut at_once, mut one_by_one) = (Cursor { rest: &bytes }, Cursor { rest: &bytes });
            let expected = (0..count).try_for_each(|_| one_by_one.skip_long()).ok().map(|()| one_by_one.rest);
            prop_assert_eq!(at_once.skip_longs(count).ok().map(|()| at_once.rest), expected);
        }
    }
}
