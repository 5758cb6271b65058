//! The benchmark's floor. It shares no code with the product, so that a slower product cannot raise
//! it.

use flate2::Decompress;
use flate2::FlushDecompress;
use flate2::Status;
use wasm_bindgen::prelude::*;

const SYNC_BYTES: usize = 16;
const MAX_BLOCK_BYTES: usize = 1 << 20;

/// This holds an Avro file with the deflate codec, already in WebAssembly's memory.
#[wasm_bindgen]
pub struct Packed(Vec<u8>);

#[wasm_bindgen]
impl Packed {
    /// Takes the bytes of a whole Avro file, so that copying them is not part of what is timed.
    #[wasm_bindgen(constructor)]
    pub fn new(file: Vec<u8>) -> Self {
        Self(file)
    }

    /// Inflates every block, and returns how many records they claim, or `None` for a damaged file.
    pub fn inflate(&self) -> Option<u32> {
        let mut rest = self.0.get(b"Obj\x01".len()..)?;
        let mut records = 0;
        while let pairs @ 1.. = read_length(&mut rest)? {
            for _ in 0..pairs * 2 {
                read_bytes(&mut rest)?;
            }
        }
        let mut inflater = Decompress::new(false);
        let mut block = vec![0; MAX_BLOCK_BYTES];
        while rest.len() > SYNC_BYTES {
            rest = &rest[SYNC_BYTES..];
            records += read_length(&mut rest)? as u32;
            inflater.reset(false);
            let status = inflater
                .decompress(read_bytes(&mut rest)?, &mut block, FlushDecompress::Finish)
                .ok()?;
            if status != Status::StreamEnd {
                return None;
            }
        }
        Some(records)
    }
}

/// Takes a non-negative Avro long off the front of `rest`.
fn read_length(rest: &mut &[u8]) -> Option<usize> {
    let digits = rest.split_off(..=rest.iter().position(|byte| *byte < 0x80)?)?;
    Some(
        digits
            .iter()
            .rfold(0, |value, digit| value << 7 | usize::from(digit & 0x7f))
            >> 1,
    )
}

/// Takes a length and that many bytes off the front of `rest`.
fn read_bytes<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_length(rest)?;
    rest.split_off(..length)
}
