//! Decodes ORC's two run-length encodings of unsigned integers, which `orc_rust` keeps private.
//!
//! Arithmetic wraps, as it does in the writers, which put negative numbers in these streams too.

use std::io;
use std::io::{BufReader, Read};

/// The bit widths that a 5-bit code stands for, past the first 24.
const WIDE_BIT_WIDTHS: [u32; 8] = [26, 28, 30, 32, 40, 48, 56, 64];

// The first two bits of a run in version 2 give its encoding. The fourth is delta.
const SHORT_REPEAT: u8 = 0;
const DIRECT: u8 = 1;
const PATCHED_BASE: u8 = 2;

/// The version of the run-length encoding that a column's encoding names.
#[derive(Clone, Copy)]
pub(super) enum RleVersion {
    V1,
    V2,
}

/// A decoder of one stream of integers.
pub(super) struct UnsignedRle<R> {
    bytes: BufReader<R>,
    version: RleVersion,
    /// What is left of the current run.
    run: std::vec::IntoIter<u64>,
}

impl<R: Read> UnsignedRle<R> {
    /// Makes a decoder of a stream that is already decompressed.
    pub(super) fn new(stream: R, version: RleVersion) -> Self {
        Self {
            bytes: BufReader::new(stream),
            version,
            run: Vec::new().into_iter(),
        }
    }

    /// Returns the next integer. It is an error if the stream has ended or is damaged.
    pub(super) fn next(&mut self) -> io::Result<u64> {
        loop {
            if let Some(value) = self.run.next() {
                return Ok(value);
            }
            let header = self.byte()?;
            let run = match self.version {
                RleVersion::V1 => self.run_v1(header)?,
                RleVersion::V2 => self.run_v2(header)?,
            };
            self.run = run.into_iter();
        }
    }

    fn run_v1(&mut self, header: u8) -> io::Result<Vec<u64>> {
        // A negative header counts the literal values that follow.
        if header >= 0x80 {
            return (0..header.wrapping_neg()).map(|_| self.varint()).collect();
        }
        let step = self.byte()? as i8;
        let first = self.varint()?;
        Ok(arithmetic_sequence(
            first,
            step.into(),
            usize::from(header) + 3,
        ))
    }

    fn run_v2(&mut self, header: u8) -> io::Result<Vec<u64>> {
        let encoding = header >> 6;
        if encoding == SHORT_REPEAT {
            let repeated = self.big_endian((header >> 3 & 7) + 1)?;
            return Ok(vec![repeated; usize::from(header & 7) + 3]);
        }

        let width_code = header >> 1 & 31;
        let count = (usize::from(header & 1) << 8 | usize::from(self.byte()?)) + 1;
        match encoding {
            DIRECT => self.bit_packed(count, bit_width(width_code)),
            PATCHED_BASE => self.patched_base(count, bit_width(width_code)),
            _ => self.delta(count, width_code),
        }
    }

    fn patched_base(&mut self, count: usize, value_width: u32) -> io::Result<Vec<u64>> {
        let third_byte = self.byte()?;
        let fourth_byte = self.byte()?;
        let base_bytes = (third_byte >> 5) + 1;
        let patch_width = bit_width(third_byte & 31);
        let gap_width = u32::from(fourth_byte >> 5) + 1;
        let patch_count = usize::from(fourth_byte & 31);
        let invalid =
            || io::Error::new(io::ErrorKind::InvalidData, "a run has an impossible patch");
        let entry_width = (0..32)
            .map(bit_width)
            .find(|width| *width >= patch_width + gap_width)
            .ok_or_else(invalid)?;

        let sign_bit = 1 << (base_bytes * 8 - 1);
        let mut base = self.big_endian(base_bytes)?;
        if base & sign_bit != 0 {
            base = (base ^ sign_bit).wrapping_neg();
        }

        // Each entry has the gap to the next patched value, and then that value's high bits.
        let mut values = self.bit_packed(count, value_width)?;
        let mut index = 0;
        for entry in self.bit_packed(patch_count, entry_width)? {
            index += usize::from((entry >> patch_width) as u8);
            let patch = entry & ((1 << patch_width) - 1);
            *values.get_mut(index).ok_or_else(invalid)? |=
                patch.checked_shl(value_width).ok_or_else(invalid)?;
        }

        for value in &mut values {
            *value = value.wrapping_add(base);
        }
        Ok(values)
    }

    fn delta(&mut self, count: usize, width_code: u8) -> io::Result<Vec<u64>> {
        let first = self.varint()?;
        let zigzag = self.varint()?;
        let step = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        if width_code == 0 {
            return Ok(arithmetic_sequence(first, step, count));
        }

        // The other deltas are unsigned, and have the sign of the first.
        let mut values = arithmetic_sequence(first, step, count.min(2));
        let mut last = first.wrapping_add_signed(step);
        for delta in self.bit_packed(count.saturating_sub(2), bit_width(width_code))? {
            last = if step < 0 {
                last.wrapping_sub(delta)
            } else {
                last.wrapping_add(delta)
            };
            values.push(last);
        }
        Ok(values)
    }

    /// The most significant bit comes first, and the last byte is padded.
    fn bit_packed(&mut self, count: usize, width: u32) -> io::Result<Vec<u64>> {
        let mask = u64::MAX >> (64 - width);
        let mut buffer = 0_u128;
        let mut buffered_bits = 0;
        let mut values = Vec::with_capacity(count);
        for _ in 0..count {
            while buffered_bits < width {
                buffer = buffer << 8 | u128::from(self.byte()?);
                buffered_bits += 8;
            }
            buffered_bits -= width;
            values.push((buffer >> buffered_bits) as u64 & mask);
        }
        Ok(values)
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

/// Returns the number of bits that a 5-bit code stands for.
fn bit_width(code: u8) -> u32 {
    match code.checked_sub(24) {
        Some(index) => WIDE_BIT_WIDTHS[usize::from(index)],
        None => u32::from(code) + 1,
    }
}

fn arithmetic_sequence(first: u64, step: i64, count: usize) -> Vec<u64> {
    std::iter::successors(Some(first), |value| Some(value.wrapping_add_signed(step)))
        .take(count)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::RleVersion::{V1, V2};
    use super::{RleVersion, UnsignedRle};

    fn decode(bytes: &[u8], version: RleVersion) -> Vec<u64> {
        let mut decoder = UnsignedRle::new(bytes, version);
        std::iter::from_fn(|| decoder.next().ok()).collect()
    }

    #[test]
    fn the_specs_examples() {
        assert_eq!(
            decode(&[0x61, 0xff, 0x64], V1),
            Vec::from_iter((1..=100).rev())
        );
        assert_eq!(
            decode(&[0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b], V1),
            [2, 3, 6, 7, 11]
        );
        assert_eq!(decode(&[0x0a, 0x27, 0x10], V2), [10_000; 5]);
        let direct = [0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef];
        assert_eq!(decode(&direct, V2), [23_713, 43_806, 57_005, 48_879]);
        let delta = [0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46];
        assert_eq!(decode(&delta, V2), [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]);
        let patched = [
            0x8e, 0x09, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46,
            0x50, 0x5a, 0xfc, 0xe8,
        ];
        assert_eq!(
            decode(&patched, V2),
            [
                2030, 2000, 2020, 1_000_000, 2040, 2050, 2060, 2070, 2080, 2090
            ]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_bytes_give_numbers_or_an_error(bytes: Vec<u8>, is_version_2: bool) {
            decode(&bytes, if is_version_2 { V2 } else { V1 });
        }
    }
}
