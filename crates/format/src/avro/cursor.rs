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
    pub fn long(&mut self) -> Decoded<i64> {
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
    pub fn skip_long(&mut self) -> Decoded<()> {
        loop {
            let (&byte, rest) = self.rest.split_first().ok_or(Malformed)?;
            self.rest = rest;
            if byte < 0x80 {
                return Ok(());
            }
        }
    }

    #[inline]
    pub fn length(&mut self) -> Decoded<usize> {
        usize::try_from(self.long()?).map_err(|_| Malformed)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or(Malformed)?;
        self.rest = rest;
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Malformed)
    }

    #[inline]
    pub fn bytes(&mut self) -> Decoded<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    /// Calls `item` for each item of an array or map. Items must take at least a byte, which bounds the work.
    #[inline]
    pub fn items(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<()>) -> Decoded<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            if count < 0 {
                self.skip_long()?;
            }
            if count.unsigned_abs() > self.rest.len() as u64 {
                return Err(Malformed);
            }
            for _ in 0..count.unsigned_abs() as usize {
                item(self)?;
            }
        }
    }
}
