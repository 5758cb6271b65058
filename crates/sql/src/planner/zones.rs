//! Times whose zones may differ from row to row. Only their instants are kept, so whatever needs such a time's zone must
//! get it from the call that makes the time, or be refused.

use icesonde_functions::{Function, SqlTimeZone, SqlType, SqlValue, defined_name};

use super::error::Result;
use super::typed::TypedExpr;
use crate::execution::{as_function_call, call};

/// They make a time from a text, which may name any zone.
const TEXT_PARSERS: [&str; 4] = [
    Function::CAST,
    "TRY_CAST",
    "from_iso8601_timestamp",
    "parse_datetime",
];
/// They can give what the clocks of each row's zone show, in place of an instant.
const LOCAL_TIME_MAKERS: [&str; 5] = [
    "at_timezone",
    "from_iso8601_timestamp",
    "from_unixtime",
    "parse_datetime",
    "with_timezone",
];
/// They need only the date and the time of day of their arguments.
const LOCAL_TIME_USERS: [&str; 19] = [
    "add_months",
    "date_format",
    "date_sub",
    "datediff",
    "day",
    "day_of_week",
    "day_of_year",
    "dayofweek",
    "hour",
    "last_day_of_month",
    "millisecond",
    "minute",
    "month",
    "quarter",
    "second",
    "week",
    "weekday",
    "year",
    "year_of_week",
];
/// They need the zone itself.
const ZONE_USERS: [&str; 7] = [
    "date_add",
    "date_diff",
    "date_trunc",
    "format_datetime",
    "timezone_hour",
    "timezone_minute",
    "to_iso8601",
];
/// These are as long in every zone.
const FIXED_LENGTH_UNITS: [&str; 4] = ["millisecond", "second", "minute", "hour"];

/// The arguments of a function, in the form in which it can use their zones.
pub(crate) fn prepare_arguments(name: &str, arguments: Vec<TypedExpr>) -> Result<Vec<TypedExpr>> {
    let name = defined_name(name);
    let unit = arguments
        .first()
        .and_then(TypedExpr::constant_text)
        .map(str::to_lowercase);
    let counts_clock_units = ["date_add", "date_diff"].contains(&name)
        && unit.is_some_and(|unit| FIXED_LENGTH_UNITS.contains(&&*unit));
    let prepare = |argument: TypedExpr| match name {
        "at_timezone" => Ok(argument.parsed_in_zone(SqlTimeZone::Mixed)),
        _ if LOCAL_TIME_USERS.contains(&name) => argument.into_local_time(),
        _ if ZONE_USERS.contains(&name) && !counts_clock_units => argument.with_known_zone(),
        _ => Ok(argument),
    };
    arguments.into_iter().map(prepare).collect()
}

impl TypedExpr {
    /// If it is a time that is read from a text, the same time with this zone. A text in another zone is then refused
    /// when it is read. [`SqlTimeZone::Mixed`] takes every text.
    pub(crate) fn parsed_in_zone(self, zone: SqlTimeZone) -> Self {
        let reads_text = |function: &Function| {
            TEXT_PARSERS.contains(&function.name)
                && function.parameters.first() == Some(&SqlType::Varchar)
        };
        match self.data_type {
            SqlType::TimestampTz(digits, SqlTimeZone::UTC | SqlTimeZone::Mixed) => {
                self.with_result_type(reads_text, SqlType::TimestampTz(digits, zone))
            }
            _ => self,
        }
    }

    /// As a time whose zone is known.
    pub(crate) fn with_known_zone(self) -> Result<Self> {
        let time = self.parsed_in_zone(SqlTimeZone::UTC);
        match time.data_type {
            SqlType::TimestampTz(digits, SqlTimeZone::Mixed)
                if time.constant() == Some(SqlValue::Null) =>
            {
                Self::null(&SqlType::TimestampTz(digits, SqlTimeZone::UTC))
            }
            SqlType::TimestampTz(_, SqlTimeZone::Mixed) => Err(SqlTimeZone::mixed().into()),
            _ => Ok(time),
        }
    }

    /// As a time whose date and time of day are known.
    pub(crate) fn into_local_time(self) -> Result<Self> {
        let SqlType::TimestampTz(digits, SqlTimeZone::UTC | SqlTimeZone::Mixed) = self.data_type
        else {
            return Ok(self);
        };
        let makes_clock = |function: &Function| {
            LOCAL_TIME_MAKERS.contains(&function.name)
                && function.parameters.last() == Some(&SqlType::Varchar)
        };
        self.with_result_type(makes_clock, SqlType::Timestamp(digits))
            .with_known_zone()
    }

    /// If it is a call of a function that `is_meant`, the same call with another type of result.
    fn with_result_type(self, is_meant: impl Fn(&Function) -> bool, data_type: SqlType) -> Self {
        let Some((function, arguments)) =
            as_function_call(&self.expr).filter(|(function, _)| is_meant(function))
        else {
            return self;
        };
        let mut function = function.clone();
        function.result = data_type.clone();
        Self {
            expr: call(function, arguments.to_vec()),
            data_type,
        }
    }
}
