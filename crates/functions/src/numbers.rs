//! The range of each numeric type, and the errors of arithmetic.

use icesonde_core::{Cause, Problem, Result};

use crate::decimal::power_of_ten;
use crate::types::SqlType;
use crate::value::SqlValue;

/// Makes the error for a value that its type cannot hold.
pub(crate) fn out_of_range(data_type: &SqlType) -> Problem {
    let problem = Problem::new(
        Cause::BadInput,
        format!("a value overflows the type {data_type}"),
    );
    match data_type {
        SqlType::Decimal { .. } => problem
            .with_remedy("Cast to a decimal with more digits before the point, or to double."),
        _ if data_type.is_integer() => {
            problem.with_remedy("Cast to a wider type first, such as BIGINT or DECIMAL(38, 0).")
        }
        _ => problem.with_remedy("Use a smaller value."),
    }
}

/// Makes the error for an exact number that is divided by zero.
pub(crate) fn division_by_zero() -> Problem {
    Problem::new(Cause::BadInput, "it divides by zero")
        .with_remedy("Divide by nullif(x, 0) to get a null there.")
}

/// Fails for an integer or a decimal that its type cannot hold.
pub(crate) fn check_range(value: &SqlValue, data_type: &SqlType) -> Result<()> {
    let has_at_most = |digits: u8| {
        power_of_ten(digits.into()).is_some_and(|limit| value.unscaled().wrapping_abs() < limit)
    };
    let fits = match data_type {
        SqlType::Tinyint => i8::try_from(value.integer()).is_ok(),
        SqlType::Smallint => i16::try_from(value.integer()).is_ok(),
        SqlType::Integer => i32::try_from(value.integer()).is_ok(),
        SqlType::Bigint => i64::try_from(value.integer()).is_ok(),
        SqlType::WideBigint => has_at_most(38),
        SqlType::Decimal { precision, .. } => has_at_most(*precision),
        _ => true,
    };
    if fits {
        Ok(())
    } else {
        Err(out_of_range(data_type))
    }
}
