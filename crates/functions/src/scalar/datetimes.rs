//! Date and time functions.

use chrono::{Datelike, NaiveDateTime, Timelike};
use icesonde_core::Result;

use super::definition::{Definition, define};
use crate::cast::cast;
use crate::function::{Argument, Function, RowArguments};
use crate::numbers::out_of_range;
use crate::problems::{invalid, quoted, unsupported};
use crate::temporal;
use crate::temporal::{DatePattern, DateUnit, NANOS_PER_MILLI, NANOS_PER_SECOND, SqlTimeZone};
use crate::types::SqlType;
use crate::value::SqlValue;

/// The functions of dates, times, timestamps and intervals.
pub(super) const ALL: &[Definition] = &[
    define("year(datetime) -> bigint", |call| {
        extract_field(call, |time| time.year())
    }),
    define("quarter(datetime) -> bigint", |call| {
        extract_field(call, |time| time.quarter())
    }),
    define("month(datetime) -> bigint", |call| {
        extract_field(call, |time| time.month())
    }),
    define("week(datetime) -> bigint", |call| {
        extract_field(call, |time| time.iso_week().week())
    }),
    define("year_of_week(datetime) -> bigint", |call| {
        extract_field(call, |time| time.iso_week().year())
    }),
    define("day(datetime) -> bigint", |call| {
        extract_field(call, |time| time.day())
    }),
    define("day_of_year(datetime) -> bigint", |call| {
        extract_field(call, |time| time.ordinal())
    }),
    define("day_of_week(datetime) -> bigint", |call| {
        extract_field(call, |time| time.weekday().number_from_monday())
    }),
    define("hour(temporal) -> bigint", |call| {
        extract_field(call, |time| time.hour())
    }),
    define("minute(temporal) -> bigint", |call| {
        extract_field(call, |time| time.minute())
    }),
    define("second(temporal) -> bigint", |call| {
        extract_field(call, |time| time.second())
    }),
    define("millisecond(temporal) -> bigint", |call| {
        extract_field(call, |time| time.nanosecond() / 1_000_000)
    }),
    define("year(interval year to month) -> bigint", |call| {
        Ok((call.integer(0) / 12).into())
    }),
    define("month(interval year to month) -> bigint", |call| {
        Ok((call.integer(0) % 12).into())
    }),
    define("day(interval day to second) -> bigint", |call| {
        Ok((call.integer(0) / 86_400_000).into())
    }),
    define("hour(interval day to second) -> bigint", |call| {
        Ok((call.integer(0) / 3_600_000 % 24).into())
    }),
    define("minute(interval day to second) -> bigint", |call| {
        Ok((call.integer(0) / 60_000 % 60).into())
    }),
    define("second(interval day to second) -> bigint", |call| {
        Ok((call.integer(0) / 1000 % 60).into())
    }),
    define("millisecond(interval day to second) -> bigint", |call| {
        Ok((call.integer(0) % 1000).into())
    }),
    define(
        "to_milliseconds(interval day to second) -> bigint",
        |call| Ok(call.value(0).clone()),
    ),
    define("timezone_hour(timestamptz) -> bigint", |call| {
        Ok((offset_minutes(call)? / 60).into())
    }),
    define("timezone_minute(timestamptz) -> bigint", |call| {
        Ok((offset_minutes(call)? % 60).into())
    }),
    define("current_timezone() -> varchar", |_| {
        Ok(SqlTimeZone::UTC.to_string().into())
    }),
    define("last_day_of_month(datetime) -> date", last_day_of_month),
    define("date_trunc(varchar, temporal) -> $2", |call| {
        let unit = DateUnit::parse_for_type(call.text(0), call.type_of(1))?;
        Ok(temporal::truncate(unit, call.integer(1), call.type_of(1))?.into())
    }),
    define("date_add(varchar, bigint, temporal) -> $3", |call| {
        let unit = DateUnit::parse_for_type(call.text(0), call.type_of(2))?;
        Ok(temporal::add(unit, call.integer(1), call.integer(2), call.type_of(2))?.into())
    }),
    define(
        "date_diff(varchar, temporal, temporal) -> bigint",
        date_diff,
    )
    .typed_by(check_comparable),
    define("date_format(datetime, varchar) -> varchar", |call| {
        let pattern = DatePattern::mysql(call.text(1))?;
        Ok(pattern.format(call.integer(0), call.type_of(0))?.into())
    })
    .typed_by(check_mysql_pattern),
    define("date_parse(varchar, varchar) -> timestamp(3)", |call| {
        let pattern = DatePattern::mysql(call.text(1))?;
        Ok(pattern.parse(call.text(0))?.local.into())
    })
    .typed_by(check_mysql_pattern),
    define("format_datetime(datetime, varchar) -> varchar", |call| {
        let pattern = DatePattern::joda(call.text(1))?;
        Ok(pattern.format(call.integer(0), call.type_of(0))?.into())
    }),
    define(
        "parse_datetime(varchar, varchar) -> timestamp(3) with time zone",
        |call| {
            let time = DatePattern::joda(call.text(1))?.parse(call.text(0))?;
            Ok(time.instant(&call.function.result)?.into())
        },
    )
    .typed_by(type_in_parsed_zone),
    define("to_iso8601(datetime) -> varchar", |call| {
        Ok(temporal::to_iso_text(call.integer(0), call.type_of(0))?.into())
    }),
    define("from_iso8601_date(varchar) -> date", |call| {
        Ok(temporal::parse_iso_date(call.text(0))?.into())
    }),
    define(
        "from_iso8601_timestamp(varchar) -> timestamp(3) with time zone",
        |call| {
            let instant =
                temporal::parse_iso_timestamp(call.text(0))?.instant(&call.function.result)?;
            Ok((instant - instant.rem_euclid(NANOS_PER_MILLI)).into())
        },
    )
    .typed_by(type_in_iso_zone),
    define("to_unixtime(timestamptz) -> double", to_unixtime),
    define(
        "from_unixtime(double) -> timestamp(3) with time zone",
        from_unixtime,
    ),
    define(
        "from_unixtime(double, varchar) -> timestamp(3) with time zone",
        from_unixtime,
    )
    .typed_by(type_in_named_zone),
    define("at_timezone(timestamptz, varchar) -> $1", |call| {
        let zone = SqlTimeZone::parse(call.text(1))?;
        Ok(zone
            .instant_as_value(call.integer(0), &call.function.result)?
            .into())
    })
    .typed_by(type_in_named_zone),
    define(
        "at_timezone(timestamptz, interval day to second) -> $1",
        |call| Ok(call.value(0).clone()),
    )
    .typed_by(type_in_named_zone),
    define("with_timezone(datetime, varchar) -> $1", with_timezone).typed_by(type_of_with_timezone),
    define("$epoch_nanos(timestamptz) -> decimal(30,0)", |call| {
        Ok(call.value(0).unscaled().into())
    }),
];

/// Applies `read` to the first argument's date and time in its own zone.
pub(super) fn extract_field<T: Into<SqlValue>>(
    call: &RowArguments,
    read: fn(NaiveDateTime) -> T,
) -> Result<SqlValue> {
    Ok(read(temporal::local_datetime(call.integer(0), call.type_of(0))?).into())
}

fn offset_minutes(call: &RowArguments) -> Result<i128> {
    Ok(call.type_of(0).zone().offset_at(call.integer(0))? / NANOS_PER_SECOND / 60)
}

fn last_day_of_month(call: &RowArguments) -> Result<SqlValue> {
    extract_field(call, |time| {
        time.date().to_epoch_days() + i32::from(time.num_days_in_month()) - time.day() as i32
    })
}

fn check_comparable(function: &Function, _: &[Argument]) -> Result<SqlType> {
    match &function.parameters[..] {
        [_, start, end] if start.common_supertype(end).is_none() => Err(invalid(format!(
            "date_diff cannot compare {start} with {end}"
        ))),
        _ => Ok(SqlType::Bigint),
    }
}

fn date_diff(call: &RowArguments) -> Result<SqlValue> {
    let common = match call.type_of(1).common_supertype(call.type_of(2)) {
        Some(SqlType::TimestampTz(digits, _)) => {
            SqlType::TimestampTz(digits, call.type_of(1).zone())
        }
        other => other.unwrap_or(SqlType::Unknown),
    };
    let [start, end] = [1, 2].map(|index| cast(call.value(index), call.type_of(index), &common));
    let unit = DateUnit::parse_for_type(call.text(0), &common)?;
    Ok(temporal::between(unit, start?.integer(), end?.integer(), &common)?.into())
}

fn constant_text(arguments: &[Argument], index: usize) -> Option<&str> {
    arguments
        .get(index)?
        .constant
        .as_ref()
        .filter(|value| !value.is_null())
        .map(SqlValue::text)
}

/// Refuses a constant pattern with no `%`, as Trino would give Spark's `yyyy-MM-dd` back as it is.
fn check_mysql_pattern(function: &Function, arguments: &[Argument]) -> Result<SqlType> {
    match constant_text(arguments, 1) {
        Some(pattern) if !pattern.contains('%') => Err(unsupported(
            format!("the pattern {} has no % field", quoted(pattern)),
            "Write it as '%Y-%m-%d %H:%i:%s', or give 'yyyy-MM-dd HH:mm:ss' to format_datetime \
             or parse_datetime.",
        )),
        _ => Ok(function.result.clone()),
    }
}

fn type_in_parsed_zone(_: &Function, arguments: &[Argument]) -> Result<SqlType> {
    let pattern = constant_text(arguments, 1).and_then(|pattern| DatePattern::joda(pattern).ok());
    let zone = match (pattern, constant_text(arguments, 0)) {
        (Some(pattern), _) if !pattern.has_zone() => Some(SqlTimeZone::UTC),
        (Some(pattern), Some(text)) => pattern.parse(text).ok().and_then(|time| time.zone),
        _ => None,
    };
    Ok(SqlType::TimestampTz(3, zone.unwrap_or(SqlTimeZone::Mixed)))
}

fn type_in_iso_zone(_: &Function, arguments: &[Argument]) -> Result<SqlType> {
    let time =
        constant_text(arguments, 0).and_then(|text| temporal::parse_iso_timestamp(text).ok());
    let zone = match time {
        Some(time) => time.zone.unwrap_or(SqlTimeZone::UTC),
        None => SqlTimeZone::Mixed,
    };
    Ok(SqlType::TimestampTz(3, zone))
}

/// Gives a timestamp in the zone of the second argument, which is a zone's name or its offset as an
/// interval.
fn type_in_named_zone(function: &Function, arguments: &[Argument]) -> Result<SqlType> {
    let zone = match arguments.get(1).and_then(|zone| zone.constant.as_ref()) {
        Some(SqlValue::Text(pattern))
            if function.name == "from_unixtime" && pattern.contains("yy") =>
        {
            let detail = "from_unixtime takes a time zone, and not a pattern as in Spark";
            let remedy = format!(
                "Write format_datetime(from_unixtime(seconds), {}).",
                quoted(pattern)
            );
            return Err(invalid(detail).with_remedy(remedy));
        }
        Some(SqlValue::Text(name)) => SqlTimeZone::parse(name)?,
        Some(SqlValue::Integer(millis)) => zone_from_offset(*millis)
            .ok_or_else(|| invalid("a zone's offset is whole minutes, up to 14 hours"))?,
        _ => SqlTimeZone::Mixed,
    };
    Ok(SqlType::TimestampTz(function.result.scale(), zone))
}

/// Of a time that the clocks show twice, Trino takes the earlier west of UTC and the later east of
/// it.
fn with_timezone(call: &RowArguments) -> Result<SqlValue> {
    let zone = SqlTimeZone::parse(call.text(1))?;
    let local = temporal::local_nanos(call.integer(0), call.type_of(0))?;
    let instant = zone.instant(local, Some(zone.offset_at(local)?))?;
    Ok(zone
        .instant_as_value(instant, &call.function.result)?
        .into())
}

fn type_of_with_timezone(function: &Function, arguments: &[Argument]) -> Result<SqlType> {
    if let SqlType::TimestampTz(..) = function.result {
        return Err(invalid("with_timezone takes a timestamp that has no zone")
            .with_remedy("Use AT TIME ZONE to change a zone."));
    }
    type_in_named_zone(function, arguments)
}

fn to_unixtime(call: &RowArguments) -> Result<SqlValue> {
    let millis = call.integer(0).div_euclid(NANOS_PER_MILLI) as f64;
    let nanos = call.integer(0).rem_euclid(NANOS_PER_MILLI) as f64;
    Ok((millis / 1e3 + nanos / 1e9).into())
}

fn from_unixtime(call: &RowArguments) -> Result<SqlValue> {
    /// Trino packs the milliseconds and the zone into one long.
    const MAX_MILLIS: f64 = (1_i64 << 51) as f64;
    let zone = match call.optional(1) {
        Some(name) => SqlTimeZone::parse(name.text())?,
        None => SqlTimeZone::UTC,
    };
    let millis = (call.double(0) * 1e3 + 0.5).floor();
    if millis.abs() >= MAX_MILLIS {
        return Err(out_of_range(&call.function.result)
            .with_remedy("Give it seconds, and so divide milliseconds by 1000."));
    }
    Ok(zone
        .instant_as_value(millis as i128 * NANOS_PER_MILLI, &call.function.result)?
        .into())
}

/// Gives `None` unless the offset is whole minutes, and one that a place on earth can have.
fn zone_from_offset(millis: i128) -> Option<SqlTimeZone> {
    if millis % 60_000 != 0 {
        return None;
    }
    SqlTimeZone::from_offset_minutes(i32::try_from(millis / 60_000).ok()?)
}
