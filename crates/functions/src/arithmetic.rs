//! `+`, `-`, `*`, `/` and `%`, for numbers, times and intervals.

use arrow::array::{ArrayRef, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, i256};
use icesonde_core::{Cause, Problem, Result};

use crate::columns::conform;
use crate::function::{Function, RowArguments, RowFunction};
use crate::numbers::{division_by_zero, out_of_range};
use crate::problems::invalid;
use crate::temporal::{DateUnit, NANOS_PER_DAY, NANOS_PER_MILLI};
use crate::types::SqlType;
use crate::value::SqlValue;
use crate::{decimal, temporal};

/// How many more digits after the point a quotient of decimals has than its dividend. Trino's has
/// none.
const QUOTIENT_DIGITS: u8 = 6;

/// An operator that computes with two values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArithmeticOperator {
    /// The operator `+`.
    Add,
    /// The operator `-`.
    Subtract,
    /// The operator `*`.
    Multiply,
    /// The operator `/`, which for integers drops the fraction.
    Divide,
    /// The operator `%`, whose result has the sign of the dividend.
    Modulus,
}

impl ArithmeticOperator {
    const ALL: [Self; 5] = [
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::Modulus,
    ];

    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulus => "%",
        }
    }

    fn from_function(function: &Function) -> Self {
        Self::ALL
            .into_iter()
            .find(|operator| operator.symbol() == function.name)
            .unwrap_or(Self::Add)
    }

    /// Gives the operator for operands of these types, and fails if there is none.
    pub fn function(self, left: &SqlType, right: &SqlType) -> Result<Function> {
        if [left, right].contains(&&SqlType::StoredInterval) {
            let detail = format!("{} does not take a file's own interval", self.symbol());
            return Err(Problem::new(Cause::BadInput, detail)
                .with_remedy("Cast it to interval day to second."));
        }
        let in_place_of_null = |other: &SqlType| match other {
            SqlType::Unknown => SqlType::Integer,
            _ if other.is_numeric() => other.clone(),
            _ if matches!(self, Self::Add | Self::Subtract) && other.is_interval() => other.clone(),
            _ if other.is_interval() => SqlType::Integer,
            _ => SqlType::IntervalDayToSecond,
        };
        let function = match (left, right) {
            (SqlType::Unknown, _) => return self.function(&in_place_of_null(right), right),
            (_, SqlType::Unknown) => return self.function(left, &in_place_of_null(left)),
            _ if left.is_numeric() && right.is_numeric() => self.for_numbers(left, right),
            _ => self.for_times(left, right),
        };
        function.ok_or_else(|| {
            let remedy = match (left, right) {
                (SqlType::Varchar, SqlType::Varchar) => {
                    "To join texts write a || b, and to compute with them cast them first."
                }
                _ if left.is_datetime() => {
                    "Add an interval, as in d + INTERVAL '1' DAY, or use date_add or date_diff."
                }
                _ if left.is_numeric() && right.is_numeric() => {
                    "Cast one of them to fewer digits, or to double."
                }
                _ => "Cast both sides to numbers.",
            };
            Problem::new(
                Cause::BadInput,
                format!("{left} {} {right} cannot be computed", self.symbol()),
            )
            .with_remedy(remedy)
        })
    }

    fn for_numbers(self, left: &SqlType, right: &SqlType) -> Option<Function> {
        let common = left.common_supertype(right)?;
        if let SqlType::Decimal { .. } = common {
            let result = self.decimal_result(left, right)?;
            return Some(Function::new(
                self.symbol(),
                vec![left.clone(), right.clone()],
                result,
                compute_decimals,
            ));
        }
        let body = if common.is_floating() {
            compute_floats
        } else {
            compute_integers
        };
        let function = Function::new(self.symbol(), vec![common.clone(); 2], common.clone(), body);
        Some(Function {
            kernel: Some(compute_arrays),
            can_fail: !common.is_floating(),
            ..function
        })
    }

    fn decimal_result(self, left: &SqlType, right: &SqlType) -> Option<SqlType> {
        let left_shape = left.precision_and_scale()?;
        let right_shape = right.precision_and_scale()?;
        let left_whole = left_shape.precision - left_shape.scale;
        let right_whole = right_shape.precision - right_shape.scale;
        let (whole, scale) = match self {
            Self::Add | Self::Subtract => (
                left_whole.max(right_whole) + 1,
                left_shape.scale.max(right_shape.scale),
            ),
            Self::Multiply => (
                left_whole + right_whole,
                left_shape.scale + right_shape.scale,
            ),
            Self::Divide => (
                left_whole + right_shape.scale,
                (left_shape.scale + QUOTIENT_DIGITS).max(right_shape.scale),
            ),
            Self::Modulus => (
                left_whole.min(right_whole),
                left_shape.scale.max(right_shape.scale),
            ),
        };
        // A result stays within the 38 digits that a table can hold, unless our own further digits
        // need more.
        let is_wide = self == Self::Divide
            || left_shape.precision.max(right_shape.precision).max(scale)
                > DECIMAL128_MAX_PRECISION;
        let limit = if is_wide {
            DECIMAL256_MAX_PRECISION
        } else {
            DECIMAL128_MAX_PRECISION
        };
        (scale <= limit).then(|| SqlType::Decimal {
            precision: whole.saturating_add(scale).clamp(1, limit),
            scale,
        })
    }

    fn for_times(self, left: &SqlType, right: &SqlType) -> Option<Function> {
        let is_sum = matches!(self, Self::Add | Self::Subtract);
        let operand_types = || vec![left.clone(), right.clone()];
        let factor = |number: &SqlType| {
            if number.is_integer() {
                SqlType::Bigint
            } else {
                SqlType::Double
            }
        };
        let (parameters, result, body): (_, _, RowFunction) = match self {
            _ if is_sum && left.is_interval() && left == right => {
                (operand_types(), left.clone(), compute_integers)
            }
            _ if is_sum && right.is_interval() => {
                (operand_types(), shifted_type(left, right)?, shift_time)
            }
            Self::Add if left.is_interval() => {
                (operand_types(), shifted_type(right, left)?, shift_time)
            }
            _ if is_sum && *left == SqlType::Date && right.is_integer() => {
                (operand_types(), SqlType::Date, compute_integers)
            }
            Self::Multiply | Self::Divide if left.is_interval() && right.is_numeric() => (
                vec![left.clone(), factor(right)],
                left.clone(),
                scale_interval,
            ),
            Self::Multiply if left.is_numeric() && right.is_interval() => (
                vec![factor(left), right.clone()],
                right.clone(),
                scale_interval,
            ),
            Self::Subtract => {
                let common = left
                    .common_supertype(right)
                    .filter(|common| common.is_datetime() || matches!(common, SqlType::Time(_)))?;
                (vec![common; 2], SqlType::IntervalDayToSecond, difference)
            }
            _ => return None,
        };
        Some(Function::new(self.symbol(), parameters, result, body))
    }
}

/// Computes all rows with Arrow's kernels, which fail on overflow as Trino does.
fn compute_arrays(function: &Function, arguments: &[&dyn Datum]) -> Option<ArrayRef> {
    let [left, right] = *arguments else {
        return None;
    };
    let kernel = match ArithmeticOperator::from_function(function) {
        _ if function.result == SqlType::WideBigint => return None,
        ArithmeticOperator::Add => numeric::add,
        ArithmeticOperator::Subtract => numeric::sub,
        ArithmeticOperator::Multiply => numeric::mul,
        ArithmeticOperator::Divide => numeric::div,
        ArithmeticOperator::Modulus => numeric::rem,
    };
    conform(&kernel(left, right).ok()?, &function.result).ok()
}

fn compute_integers(call: &RowArguments) -> Result<SqlValue> {
    let left = call.integer(0);
    let right = call.integer(1);
    let result = match ArithmeticOperator::from_function(call.function) {
        ArithmeticOperator::Add => left.checked_add(right),
        ArithmeticOperator::Subtract => left.checked_sub(right),
        ArithmeticOperator::Multiply => left.checked_mul(right),
        _ if right == 0 => return Err(division_by_zero()),
        ArithmeticOperator::Divide => left.checked_div(right),
        ArithmeticOperator::Modulus => left.checked_rem(right),
    };
    result
        .map(SqlValue::from)
        .ok_or_else(|| out_of_range(&call.function.result))
}

fn compute_floats(call: &RowArguments) -> Result<SqlValue> {
    let left = call.double(0);
    let right = call.double(1);
    Ok(SqlValue::Double(
        match ArithmeticOperator::from_function(call.function) {
            ArithmeticOperator::Add => left + right,
            ArithmeticOperator::Subtract => left - right,
            ArithmeticOperator::Multiply => left * right,
            ArithmeticOperator::Divide => left / right,
            ArithmeticOperator::Modulus => left % right,
        },
    ))
}

fn compute_decimals(call: &RowArguments) -> Result<SqlValue> {
    let operator = ArithmeticOperator::from_function(call.function);
    let [left, right] = [0, 1].map(|side| call.value(side).unscaled());
    let [left_scale, right_scale] = [0, 1].map(|side| i32::from(call.type_of(side).scale()));
    let scale = i32::from(call.function.result.scale());
    if right == i256::ZERO
        && matches!(
            operator,
            ArithmeticOperator::Divide | ArithmeticOperator::Modulus
        )
    {
        return Err(division_by_zero());
    }
    let aligned = |compute: fn(i256, i256) -> Option<i256>| {
        compute(
            decimal::rescale(left, scale - left_scale)?,
            decimal::rescale(right, scale - right_scale)?,
        )
    };
    let result = match operator {
        ArithmeticOperator::Add => aligned(i256::checked_add),
        ArithmeticOperator::Subtract => aligned(i256::checked_sub),
        ArithmeticOperator::Modulus => aligned(i256::checked_rem),
        ArithmeticOperator::Multiply => left.checked_mul(right),
        ArithmeticOperator::Divide => decimal::rescale(left, scale - left_scale + right_scale)
            .and_then(|dividend| decimal::divide_rounding(dividend, right)),
    };
    result
        .map(SqlValue::from)
        .ok_or_else(|| out_of_range(&call.function.result))
}

/// Gives the type of a time plus an interval, whose milliseconds it must hold.
fn shifted_type(time: &SqlType, interval: &SqlType) -> Option<SqlType> {
    let digits = if *interval == SqlType::IntervalDayToSecond {
        time.scale().max(3)
    } else {
        time.scale()
    };
    match time {
        SqlType::Date => Some(SqlType::Date),
        SqlType::Time(_) if *interval == SqlType::IntervalDayToSecond => {
            Some(SqlType::Time(digits))
        }
        SqlType::Timestamp(_) => Some(SqlType::Timestamp(digits)),
        SqlType::TimestampTz(_, zone) => Some(SqlType::TimestampTz(digits, *zone)),
        _ => None,
    }
}

/// Gives the index of the operand that is an interval.
fn interval_index(call: &RowArguments) -> usize {
    if call.type_of(0).is_interval() { 0 } else { 1 }
}

fn shift_time(call: &RowArguments) -> Result<SqlValue> {
    let interval = interval_index(call);
    let time = 1 - interval;
    let is_subtraction =
        ArithmeticOperator::from_function(call.function) == ArithmeticOperator::Subtract;
    let count = if is_subtraction {
        -call.integer(interval)
    } else {
        call.integer(interval)
    };
    let (unit, count) = match (call.type_of(interval), call.type_of(time)) {
        (SqlType::IntervalYearToMonth, _) => (DateUnit::Month, count),
        (_, SqlType::Date) if count * NANOS_PER_MILLI % NANOS_PER_DAY == 0 => {
            (DateUnit::Day, count * NANOS_PER_MILLI / NANOS_PER_DAY)
        }
        (_, SqlType::Date) => {
            return Err(invalid("only whole days can be added to a date")
                .with_remedy("Cast the date to timestamp first."));
        }
        _ => (DateUnit::Millisecond, count),
    };
    Ok(temporal::add(unit, count, call.integer(time), &call.function.result)?.into())
}

fn scale_interval(call: &RowArguments) -> Result<SqlValue> {
    let interval = interval_index(call);
    let SqlValue::Double(factor) = call.value(1 - interval) else {
        return compute_integers(call);
    };
    let count = call.integer(interval) as f64;
    let scaled = if ArithmeticOperator::from_function(call.function) == ArithmeticOperator::Divide {
        count / factor
    } else {
        count * factor
    };
    if scaled.is_finite() {
        Ok((scaled as i128).into())
    } else {
        Err(out_of_range(&call.function.result))
    }
}

fn difference(call: &RowArguments) -> Result<SqlValue> {
    let elapsed = call.integer(0) - call.integer(1);
    let nanos = if *call.type_of(0) == SqlType::Date {
        elapsed * NANOS_PER_DAY
    } else {
        elapsed
    };
    Ok((temporal::round(nanos, 3) / NANOS_PER_MILLI).into())
}
