//! Functions of bytes: encodings and hashes.

use base64::Engine;
use base64::alphabet::{Alphabet, STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use icesonde_core::Result;
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha256, Sha512};
use twox_hash::XxHash64;

use super::definition::{Definition, define};
use super::strings::slice_range;
use crate::function::RowArguments;
use crate::problems::{invalid, quoted, unsupported};
use crate::value::SqlValue;

/// The functions that take or give a varbinary.
pub(super) const ALL: &[Definition] = &[
    define("to_utf8(varchar) -> varbinary", |call| {
        Ok(call.bytes(0).to_vec().into())
    }),
    define("from_utf8(varbinary) -> varchar", from_utf8),
    define("to_hex(varbinary) -> varchar", |call| {
        Ok(hex::encode_upper(call.bytes(0)).into())
    }),
    define("from_hex(varchar) -> varbinary", |call| {
        hex::decode(call.text(0))
            .map(SqlValue::from)
            .map_err(|_| invalid(format!("{} is not hexadecimal", quoted(call.text(0)))))
    }),
    define("to_base64(varbinary) -> varchar", |call| {
        Ok(base64(&STANDARD).encode(call.bytes(0)).into())
    }),
    define("to_base64url(varbinary) -> varchar", |call| {
        Ok(base64(&URL_SAFE).encode(call.bytes(0)).into())
    }),
    define("from_base64(varchar) -> varbinary", |call| {
        from_base64(call, &STANDARD)
    }),
    define("from_base64url(varchar) -> varbinary", |call| {
        from_base64(call, &URL_SAFE)
    }),
    define("to_big_endian_32(integer) -> varbinary", |call| {
        Ok((call.integer(0) as i32).to_be_bytes().to_vec().into())
    }),
    define("to_big_endian_64(bigint) -> varbinary", |call| {
        Ok((call.integer(0) as i64).to_be_bytes().to_vec().into())
    }),
    define("from_big_endian_32(varbinary) -> integer", |call| {
        Ok(i32::from_be_bytes(fixed_length_bytes(call)?).into())
    }),
    define("from_big_endian_64(varbinary) -> bigint", |call| {
        Ok(i64::from_be_bytes(fixed_length_bytes(call)?).into())
    }),
    define("md5(varbinary) -> varbinary", |call| {
        Ok(Md5::digest(call.bytes(0)).to_vec().into())
    }),
    define("sha1(varbinary) -> varbinary", |call| {
        Ok(Sha1::digest(call.bytes(0)).to_vec().into())
    }),
    define("sha256(varbinary) -> varbinary", |call| {
        Ok(Sha256::digest(call.bytes(0)).to_vec().into())
    }),
    define("sha512(varbinary) -> varbinary", |call| {
        Ok(Sha512::digest(call.bytes(0)).to_vec().into())
    }),
    define("crc32(varbinary) -> bigint", |call| {
        Ok(crc32fast::hash(call.bytes(0)).into())
    }),
    define("xxhash64(varbinary) -> varbinary", |call| {
        Ok(XxHash64::oneshot(0, call.bytes(0))
            .to_be_bytes()
            .to_vec()
            .into())
    }),
    define("length(varbinary) -> bigint", |call| {
        Ok(call.bytes(0).len().into())
    }),
    define("concat(varbinary, ...) -> varbinary", |call| {
        Ok(Vec::from_iter(call.values.iter().flat_map(|part| part.bytes()).copied()).into())
    }),
    define("substr(varbinary, bigint) -> varbinary", substr),
    define("substr(varbinary, bigint, bigint) -> varbinary", substr),
];

/// Gives a codec that, like Java's, reads text with or without padding.
fn base64(alphabet: &Alphabet) -> GeneralPurpose {
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    GeneralPurpose::new(alphabet, config.with_decode_allow_trailing_bits(true))
}

fn from_base64(call: &RowArguments, alphabet: &Alphabet) -> Result<SqlValue> {
    let text = call.text(0);
    let has_valid_padding = !text.ends_with('=') || text.len().is_multiple_of(4);
    match base64(alphabet).decode(text) {
        Ok(bytes) if has_valid_padding => Ok(bytes.into()),
        _ => Err(invalid(format!("{} is not base 64", quoted(text)))),
    }
}

/// Trino and Rust agree on the replacement for a stray byte, but not on how many a broken sequence
/// gets.
fn from_utf8(call: &RowArguments) -> Result<SqlValue> {
    let bytes = call.bytes(0);
    let text = String::from_utf8_lossy(bytes);
    if str::from_utf8(bytes).is_err() && text.contains("\u{fffd}\u{fffd}") {
        return Err(unsupported(
            "the bytes are not UTF-8",
            "Show them with to_hex.",
        ));
    }
    Ok(text.into_owned().into())
}

fn fixed_length_bytes<const LENGTH: usize>(call: &RowArguments) -> Result<[u8; LENGTH]> {
    call.bytes(0)
        .try_into()
        .map_err(|_| invalid(format!("{} takes {LENGTH} bytes", call.function.name)))
}

fn substr(call: &RowArguments) -> Result<SqlValue> {
    let bytes = call.bytes(0);
    Ok(bytes[slice_range(call, bytes.len())].to_vec().into())
}
