//! Spark's functions, under names or with arguments that Trino does not have.

use chrono::Datelike;
use icesonde_core::Result;
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha256, Sha512};

use super::datetimes::extract_field;
use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::json::{Json, compact, find};
use crate::numbers::division_by_zero;
use crate::problems::unsupported;
use crate::temporal;
use crate::temporal::{DateUnit, NANOS_PER_SECOND};
use crate::types::SqlType;
use crate::value::SqlValue;

/// The functions that are tried after Trino's own, so that they never hide one.
pub(super) const ALL: &[Definition] = &[
    define("date_add(datetime, integer) -> date", |call| {
        Ok((epoch_day(call, 0)? + call.integer(1)).into())
    }),
    define("date_sub(datetime, integer) -> date", |call| {
        Ok((epoch_day(call, 0)? - call.integer(1)).into())
    }),
    define("datediff(datetime, datetime) -> integer", |call| {
        Ok((epoch_day(call, 0)? - epoch_day(call, 1)?).into())
    }),
    define("add_months(datetime, integer) -> date", |call| {
        Ok(temporal::add(
            DateUnit::Month,
            call.integer(1),
            epoch_day(call, 0)?,
            &SqlType::Date,
        )?
        .into())
    }),
    define("dayofweek(datetime) -> integer", |call| {
        extract_field(call, |time| time.weekday().number_from_sunday())
    }),
    define("weekday(datetime) -> integer", |call| {
        extract_field(call, |time| time.weekday().num_days_from_monday())
    }),
    define("unix_timestamp(timestamptz) -> bigint", |call| {
        Ok((call.integer(0) / NANOS_PER_SECOND).into())
    }),
    define("size(array(T)) -> integer", |call| {
        Ok(call.list(0).len().into())
    }),
    define("size(map(K, V)) -> integer", |call| {
        Ok(call.value(0).entries().len().into())
    }),
    define("contains(varchar, varchar) -> boolean", |call| {
        Ok(call.text(0).contains(call.text(1)).into())
    }),
    define("startswith(varchar, varchar) -> boolean", |call| {
        Ok(call.text(0).starts_with(call.text(1)).into())
    }),
    define("endswith(varchar, varchar) -> boolean", |call| {
        Ok(call.text(0).ends_with(call.text(1)).into())
    }),
    define("pmod(bigint, bigint) -> bigint", positive_modulus),
    define("md5(varchar) -> varchar", |call| {
        Ok(hex::encode(Md5::digest(call.bytes(0))).into())
    }),
    define("sha1(varchar) -> varchar", |call| {
        Ok(hex::encode(Sha1::digest(call.bytes(0))).into())
    }),
    define("sha2(varchar, bigint) -> varchar", sha2),
    define("get_json_object(varchar, varchar) -> varchar", json_object),
];

fn epoch_day(call: &RowArguments, index: usize) -> Result<i128> {
    temporal::convert(call.integer(index), call.type_of(index), &SqlType::Date)
}

/// Gives a string at the path without its quotes, and anything else as JSON.
fn json_object(call: &RowArguments) -> Result<SqlValue> {
    let Some(found) = find(call.text(0), call.text(1))? else {
        return Ok(SqlValue::Null);
    };
    Ok(match Json::parse(found)? {
        Json::Null => SqlValue::Null,
        Json::String(text) => text.into(),
        _ => compact(found)?.into(),
    })
}

fn positive_modulus(call: &RowArguments) -> Result<SqlValue> {
    let divisor = call.integer(1);
    let remainder = call
        .integer(0)
        .checked_rem(divisor)
        .ok_or_else(division_by_zero)?;
    if remainder < 0 {
        Ok(((remainder + divisor) % divisor).into())
    } else {
        Ok(remainder.into())
    }
}

fn sha2(call: &RowArguments) -> Result<SqlValue> {
    match call.integer(1) {
        0 | 256 => Ok(hex::encode(Sha256::digest(call.bytes(0))).into()),
        512 => Ok(hex::encode(Sha512::digest(call.bytes(0))).into()),
        other => Err(unsupported(
            format!("sha2 has no hash of {other} bits here"),
            "Ask for 256 or 512.",
        )),
    }
}
