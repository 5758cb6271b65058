//! ORC's two run-length encodings of unsigned integers. `orc_rust` keeps its own decoders private.
//!
//! Arithmetic wraps, as it does in the writers, which put negative numbers in these streams too.

use std::io;
use std::io::{BufReader, Read};

/// The bit widths that a 5-bit code stands for, past the first 24.
const WIDE: [u32; 8] = [26, 28, 30, 32, 40, 48, 56, 64];

pub(crate) struct UnsignedRle<R> {
    bytes: BufReader<R>,
    is_version_2: bool,
    /// What is left of the current run.
    run: std::vec::IntoIter<u64>,
}

impl<R: Read> UnsignedRle<R> {
    pub(crate) fn new(stream: R, is_version_2: bool) -> Self {
        Self {
            bytes: BufReader::new(stream),
            is_version_2,
            run: Vec::new().into_iter(),
        }
    }

    pub(crate) fn next(&mut self) -> io::Result<u64> {
        loop {
            if let Some(value) = self.run.next() {
                return Ok(value);
            }
            let header = self.byte()?;
            self.run = if self.is_version_2 {
                self.run_v2(header)?
            } else {
                self.run_v1(header)?
            }
            .into_iter();
        }
    }

    fn run_v1(&mut self, header: u8) -> io::Result<Vec<u64>> {
        if header >= 0x80 {
            return (0..header.wrapping_neg()).map(|_| self.varint()).collect();
        }
        let step = self.byte()? as i8;
        Ok(sequence(
            self.varint()?,
            step.into(),
            usize::from(header) + 3,
        ))
    }

    fn run_v2(&mut self, header: u8) -> io::Result<Vec<u64>> {
        if header >> 6 == 0 {
            let repeated = self.big_endian((header >> 3 & 7) + 1)?;
            return Ok(vec![repeated; usize::from(header & 7) + 3]);
        }
        let width_code = header >> 1 & 31;
        let count = (usize::from(header & 1) << 8 | usize::from(self.byte()?)) + 1;
        match header >> 6 {
            1 => self.packed(count, width(width_code)),
            2 => self.patched_base(count, width(width_code)),
            _ => self.delta(count, width_code),
        }
    }

    fn patched_base(&mut self, count: usize, value_width: u32) -> io::Result<Vec<u64>> {
        let sizes = self.byte()?;
        let patches = self.byte()?;
        let base_bytes = (sizes >> 5) + 1;
        let patch_width = width(sizes & 31);
        let gap_width = u32::from(patches >> 5) + 1;
        let invalid =
            || io::Error::new(io::ErrorKind::InvalidData, "a run has an impossible patch");
        let entry_width = (0..32)
            .map(width)
            .find(|fixed| *fixed >= patch_width + gap_width)
            .ok_or_else(invalid)?;

        let sign = 1 << (base_bytes * 8 - 1);
        let base = self.big_endian(base_bytes)?;
        let base = if base & sign == 0 {
            base
        } else {
            (base ^ sign).wrapping_neg()
        };
        let mut values = self.packed(count, value_width)?;
        let mut place = 0;
        for entry in self.packed((patches & 31).into(), entry_width)? {
            place += usize::from((entry >> patch_width) as u8);
            let patch = entry & ((1 << patch_width) - 1);
            *values.get_mut(place).ok_or_else(invalid)? |=
                patch.checked_shl(value_width).ok_or_else(invalid)?;
        }
        Ok(values
            .into_iter()
            .map(|value| value.wrapping_add(base))
            .collect())
    }

    fn delta(&mut self, count: usize, width_code: u8) -> io::Result<Vec<u64>> {
        let first = self.varint()?;
        let zigzag = self.varint()?;
        let step = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        if width_code == 0 {
            return Ok(sequence(first, step, count));
        }
        let mut values = sequence(first, step, count.min(2));
        let mut last = first.wrapping_add_signed(step);
        for size in self.packed(count.saturating_sub(2), width(width_code))? {
            last = if step < 0 {
                last.wrapping_sub(size)
            } else {
                last.wrapping_add(size)
            };
            values.push(last);
        }
        Ok(values)
    }

    /// The most significant bit comes first, and the last byte is padded.
    fn packed(&mut self, count: usize, width: u32) -> io::Result<Vec<u64>> {
        let mut buffer = 0_u128;
        let mut bits = 0;
        let value = |_| {
            while bits < width {
                buffer = buffer << 8 | u128::from(self.byte()?);
                bits += 8;
            }
            bits -= width;
            Ok((buffer >> bits) as u64 & u64::MAX >> (64 - width))
        };
        (0..count).map(value).collect()
    }

    fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "a number has more than 64 bits",
        ))
    }

    fn big_endian(&mut self, bytes: u8) -> io::Result<u64> {
        (0..bytes).try_fold(0, |value, _| Ok(value << 8 | u64::from(self.byte()?)))
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.bytes.read_exact(&mut byte)?;
        Ok(byte[0])
    }
}

/// `code` has five bits.
fn width(code: u8) -> u32 {
    code.checked_sub(24)
        .map_or(u32::from(code) + 1, |place| WIDE[usize::from(place)])
}

fn sequence(first: u64, step: i64, count: usize) -> Vec<u64> {
    std::iter::successors(Some(first), |value| Some(value.wrapping_add_signed(step)))
        .take(count)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::UnsignedRle;

    fn decode(bytes: &[u8], is_version_2: bool) -> Vec<u64> {
        let mut decoder = UnsignedRle::new(bytes, is_version_2);
        std::iter::from_fn(|| decoder.next().ok()).collect()
    }

    #[test]
    fn the_specs_examples() {
        assert_eq!(
            decode(&[0x61, 0xff, 0x64], false),
            Vec::from_iter((1..=100).rev())
        );
        assert_eq!(
            decode(&[0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b], false),
            [2, 3, 6, 7, 11]
        );
        assert_eq!(decode(&[0x0a, 0x27, 0x10], true), [10_000; 5]);
        let direct = [0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef];
        assert_eq!(decode(&direct, true), [23_713, 43_806, 57_005, 48_879]);
        let delta = [0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46];
        assert_eq!(decode(&delta, true), [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]);
        let patched = [
            0x8e, 0x09, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46,
            0x50, 0x5a, 0xfc, 0xe8,
        ];
        assert_eq!(
            decode(&patched, true),
            [
                2030, 2000, 2020, 1_000_000, 2040, 2050, 2060, 2070, 2080, 2090
            ]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_give_numbers_or_an_error(bytes: Vec<u8>, is_version_2: bool) {
            decode(&bytes, is_version_2);
        }
    }
}
