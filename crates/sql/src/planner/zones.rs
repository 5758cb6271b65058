//! Handles times whose zones may differ from row to row.
//!
//! Only their instants are kept, so whatever needs such a time's zone must get it from the call
//! that makes the time, or be refused.

use icesonde_functions::{Function, SqlTimeZone, SqlType, SqlValue, canonical_name};

use super::error::Result;
use super::typed::TypedExpr;
use crate::execution::{FunctionCall, as_function_call, call};

/// The functions that make a time from a text, which may name any zone.
const TEXT_PARSERS: [&str; 4] = [
    Function::CAST,
    "TRY_CAST",
    "from_iso8601_timestamp",
    "parse_datetime",
];
/// The functions that can give the local time in each row's zone, in place of an instant.
const LOCAL_TIME_MAKERS: [&str; 5] = [
    "at_timezone",
    "from_iso8601_timestamp",
    "from_unixtime",
    "parse_datetime",
    "with_timezone",
];
/// The functions that need only the local date and time of day of their arguments.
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
/// The functions that need the zone itself.
const ZONE_USERS: [&str; 7] = [
    "date_add",
    "date_diff",
    "date_trunc",
    "format_datetime",
    "timezone_hour",
    "timezone_minute",
    "to_iso8601",
];
/// The units that are as long in every zone.
const FIXED_LENGTH_UNITS: [&str; 4] = ["millisecond", "second", "minute", "hour"];

/// Puts a function's arguments in the form in which it can use their zones, and fails if it needs
/// a zone that is not kept.
pub(super) fn prepare_arguments(name: &str, arguments: Vec<TypedExpr>) -> Result<Vec<TypedExpr>> {
    let name = canonical_name(name);
    let unit = arguments
        .first()
        .and_then(TypedExpr::constant_text)
        .map(str::to_lowercase);
    let counts_fixed_units = ["date_add", "date_diff"].contains(&name)
        && unit.is_some_and(|unit| FIXED_LENGTH_UNITS.contains(&&*unit));

    let prepare = |argument: TypedExpr| {
        if name == "at_timezone" {
            Ok(argument.parsed_in_zone(SqlTimeZone::Mixed))
        } else if LOCAL_TIME_USERS.contains(&name) {
            argument.into_local_time()
        } else if ZONE_USERS.contains(&name) && !counts_fixed_units {
            argument.with_known_zone()
        } else {
            Ok(argument)
        }
    };
    arguments.into_iter().map(prepare).collect()
}

impl TypedExpr {
    /// Gives this zone to a time that is parsed from a text, and leaves anything else as it is. A
    /// text in another zone is then refused when it is read. [`SqlTimeZone::Mixed`] takes any text.
    pub(super) fn parsed_in_zone(self, zone: SqlTimeZone) -> Self {
        let parses_text = |function: &Function| {
            TEXT_PARSERS.contains(&function.name)
                && function.parameters.first() == Some(&SqlType::Varchar)
        };
        match self.data_type {
            SqlType::TimestampTz(digits, SqlTimeZone::UTC | SqlTimeZone::Mixed) => {
                self.with_result_type(parses_text, SqlType::TimestampTz(digits, zone))
            }
            _ => self,
        }
    }

    /// Returns the value with one zone for all rows, and fails if its rows may differ in zone.
    pub(super) fn with_known_zone(self) -> Result<Self> {
        let time = self.parsed_in_zone(SqlTimeZone::UTC);
        match time.data_type {
            SqlType::TimestampTz(digits, SqlTimeZone::Mixed)
                if time.constant() == Some(SqlValue::Null) =>
            {
                Self::null(&SqlType::TimestampTz(digits, SqlTimeZone::UTC))
            }
            SqlType::TimestampTz(_, SqlTimeZone::Mixed) => {
                Err(SqlTimeZone::mixed_zones_problem().into())
            }
            _ => Ok(time),
        }
    }

    /// Returns the value in a form whose local date and time of day are known, and fails if there
    /// is none.
    pub(super) fn into_local_time(self) -> Result<Self> {
        let SqlType::TimestampTz(digits, SqlTimeZone::UTC | SqlTimeZone::Mixed) = self.data_type
        else {
            return Ok(self);
        };
        let can_make_local_time = |function: &Function| {
            LOCAL_TIME_MAKERS.contains(&function.name)
                && function.parameters.last() == Some(&SqlType::Varchar)
        };
        self.with_result_type(can_make_local_time, SqlType::Timestamp(digits))
            .with_known_zone()
    }

    /// Changes the type of its result, if it is a call of a function for which `applies_to` holds.
    fn with_result_type(self, applies_to: impl Fn(&Function) -> bool, data_type: SqlType) -> Self {
        let Some(FunctionCall {
            function,
            arguments,
        }) = as_function_call(&self.expr)
        else {
            return self;
        };
        if !applies_to(function) {
            return self;
        }

        let mut function = function.clone();
        function.result = data_type.clone();
        Self {
            expr: call(function, arguments.to_vec()),
            data_type,
        }
    }
}
