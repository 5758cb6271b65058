//! Array functions, and the parts from which the planner builds those that take a lambda.

use std::cmp::Ordering;

use icesonde_core::Result;
use indexmap::IndexSet;

use super::definition::{Definition, define};
use super::math::extreme;
use super::strings::slice_range;
use crate::cast::cast;
use crate::comparison::checked_order;
use crate::function::{Argument, Function, RowArguments};
use crate::problems::{invalid, unsupported};
use crate::temporal;
use crate::temporal::{DateUnit, NANOS_PER_DAY, NANOS_PER_MILLI};
use crate::types::SqlType;
use crate::value::{SqlValue, all, any};

/// Trino's limit on the elements of a `sequence`.
const MAX_SEQUENCE: usize = 10_000;
/// Trino's limit on the elements of a `repeat`.
const MAX_REPEAT: i128 = 100_000;

/// The functions of arrays, but for those in [`SHARED_NAMES`].
pub(super) const ALL: &[Definition] = &[
    define("$array() -> array(T)", |_| Ok(SqlValue::List(Vec::new()))),
    define("$array(T, ...) -> array(T)", |call| {
        Ok(call.values.iter().copied().collect())
    })
    .taking_nulls(),
    define("$subscript(array(T), bigint) -> T", subscript),
    define("element_at(array(T), bigint) -> T", element_at),
    define("cardinality(array(T)) -> bigint", |call| {
        Ok(call.list(0).len().into())
    }),
    define("contains(array(T), T) -> boolean", |call| {
        Ok(any(call
            .list(0)
            .iter()
            .map(|element| element.equals(call.value(1))))
        .into())
    }),
    define("array_position(array(T), T) -> bigint", |call| {
        Ok(call
            .list(0)
            .iter()
            .position(|element| element.equals(call.value(1)) == Some(true))
            .map_or(0, |index| index + 1)
            .into())
    }),
    define("array_remove(array(T), T) -> array(T)", |call| {
        Ok(call
            .list(0)
            .iter()
            .filter(|element| element.equals(call.value(1)) != Some(true))
            .collect())
    }),
    define("array_distinct(array(T)) -> array(T)", |call| {
        Ok(distinct(call.list(0)).into_iter().collect())
    }),
    define("array_union(array(T), array(T)) -> array(T)", |call| {
        Ok(distinct(call.list(0))
            .union(&distinct(call.list(1)))
            .copied()
            .collect())
    }),
    define("array_except(array(T), array(T)) -> array(T)", |call| {
        Ok(distinct(call.list(0))
            .difference(&distinct(call.list(1)))
            .copied()
            .collect())
    }),
    define("array_intersect(array(T), array(T)) -> array(T)", intersect),
    define("arrays_overlap(array(T), array(T)) -> boolean", overlap),
    define("array_max(array(T)) -> T", |call| {
        extreme(call.list(0).iter(), Ordering::Greater)
    }),
    define("array_min(array(T)) -> T", |call| {
        extreme(call.list(0).iter(), Ordering::Less)
    }),
    define("array_sort(array(T)) -> array(T)", sort),
    define("array_join(array(T), varchar) -> varchar", join).typed_by(check_elements_cast_to_text),
    define("array_join(array(T), varchar, varchar) -> varchar", join)
        .typed_by(check_elements_cast_to_text),
    define("flatten(array(array(T))) -> array(T)", |call| {
        Ok(call.list(0).iter().flat_map(SqlValue::list).collect())
    }),
    define("slice(array(T), bigint, bigint) -> array(T)", slice),
    define("trim_array(array(T), bigint) -> array(T)", trim),
    define("repeat(T, integer) -> array(T)", repeat).taking_nulls(),
    define("zip(array(A), array(B)) -> array(row(A, B))", zip),
    define(
        "zip(array(A), array(B), array(C)) -> array(row(A, B, C))",
        zip,
    ),
    define("sequence(bigint, bigint) -> array(bigint)", |call| {
        fixed_step_sequence(call, None)
    }),
    define(
        "sequence(bigint, bigint, bigint) -> array(bigint)",
        |call| fixed_step_sequence(call, Some(call.integer(2))),
    ),
    define("sequence(date, date) -> array(date)", |call| {
        fixed_step_sequence(call, None)
    }),
    define(
        "sequence(date, date, interval day to second) -> array(date)",
        day_sequence,
    ),
    define(
        "sequence(date, date, interval year to month) -> array(date)",
        month_sequence,
    ),
    define(
        "sequence(T, T, interval day to second) -> array(T)",
        |call| fixed_step_sequence(call, Some(call.integer(2) * NANOS_PER_MILLI)),
    )
    .typed_by(check_timestamp_sequence),
    define(
        "sequence(T, T, interval year to month) -> array(T)",
        month_sequence,
    )
    .typed_by(check_timestamp_sequence),
    define("$keep(array(T), array(boolean)) -> array(T)", |call| {
        Ok(call
            .list(0)
            .iter()
            .zip(call.list(1))
            .filter(|(_, is_kept)| is_kept.is_true())
            .map(|(element, _)| element)
            .collect())
    }),
    define("$any(array(boolean)) -> boolean", |call| {
        Ok(any(truths(call)).into())
    }),
    define("$all(array(boolean)) -> boolean", |call| {
        Ok(all(truths(call)).into())
    }),
    define("$percentile(array(double), double) -> double", |call| {
        percentile(&sorted_doubles(call), call.double(1))
    }),
    define(
        "$percentile(array(double), array(double)) -> array(double)",
        |call| {
            let sorted = sorted_doubles(call);
            call.list(1)
                .iter()
                .map(|share| percentile(&sorted, share.double()))
                .collect()
        },
    ),
    define("$only(T, bigint) -> T", scalar_subquery_value).taking_nulls(),
    define("$ordinals(array(T)) -> array(bigint)", |call| {
        Ok((1..=call.list(0).len()).collect())
    }),
];

/// The functions whose names also have a form for text. They are tried after those, so that a bare
/// `NULL` is taken for text.
pub(super) const SHARED_NAMES: &[Definition] = &[
    define("reverse(array(T)) -> array(T)", |call| {
        Ok(call.list(0).iter().rev().collect())
    }),
    define("concat(array(T), ...) -> array(T)", |call| {
        Ok(call.values.iter().flat_map(|array| array.list()).collect())
    }),
    define("concat(array(T), T) -> array(T)", |call| {
        Ok(call.list(0).iter().chain([call.value(1)]).collect())
    }),
    define("concat(T, array(T)) -> array(T)", |call| {
        Ok([call.value(0)].into_iter().chain(call.list(1)).collect())
    }),
];

fn distinct(elements: &[SqlValue]) -> IndexSet<&SqlValue> {
    elements.iter().collect()
}

fn truths<'a>(call: &RowArguments<'a>) -> impl Iterator<Item = Option<bool>> + use<'a> {
    call.list(0)
        .iter()
        .map(|truth| (!truth.is_null()).then(|| truth.is_true()))
}

fn subscript(call: &RowArguments) -> Result<SqlValue> {
    let element = usize::try_from(call.integer(1) - 1)
        .ok()
        .and_then(|index| call.list(0).get(index));
    element.cloned().ok_or_else(|| {
        invalid(format!(
            "an array of {} has no element {}",
            call.list(0).len(),
            call.integer(1)
        ))
        .with_remedy(
            "Arrays count from 1. Use element_at to get a null past the end, or to count \
                from the end.",
        )
    })
}

fn element_at(call: &RowArguments) -> Result<SqlValue> {
    let index = match call.integer(1) {
        0 => return Err(invalid("arrays count from 1, so there is no element 0")),
        from_end @ ..0 => call.list(0).len() as i128 + from_end,
        from_start => from_start - 1,
    };
    Ok(usize::try_from(index)
        .ok()
        .and_then(|index| call.list(0).get(index))
        .into())
}

/// Gives the shared elements, in the order of the longer array.
fn intersect(call: &RowArguments) -> Result<SqlValue> {
    let mut longer = call.list(0);
    let mut shorter = call.list(1);
    if longer.len() < shorter.len() {
        std::mem::swap(&mut longer, &mut shorter);
    }
    Ok(distinct(longer)
        .intersection(&distinct(shorter))
        .copied()
        .collect())
}

fn overlap(call: &RowArguments) -> Result<SqlValue> {
    let [left, right] = [0, 1].map(|side| distinct(call.list(side)));
    let is_shared = left.intersection(&right).any(|shared| !shared.is_null());
    let is_unknown = !left.is_empty()
        && !right.is_empty()
        && (left.contains(&SqlValue::Null) || right.contains(&SqlValue::Null));
    Ok((is_shared || !is_unknown).then_some(is_shared).into())
}

/// Nulls come last.
fn sort(call: &RowArguments) -> Result<SqlValue> {
    let (nulls, mut known): (Vec<_>, Vec<_>) =
        call.list(0).iter().partition(|element| element.is_null());
    if known.len() > 1 {
        for element in &known {
            checked_order(element, element)?;
        }
    }
    known.sort_by(|left, right| left.compare(right).unwrap_or(Ordering::Equal));
    Ok(known.into_iter().chain(nulls).collect())
}

fn element_type(array: &SqlType) -> &SqlType {
    if let SqlType::Array(element) = array {
        element
    } else {
        &SqlType::Unknown
    }
}

/// Refuses an array whose elements cannot be cast to text.
fn check_elements_cast_to_text(function: &Function, _: &[Argument]) -> Result<SqlType> {
    if let Some(array) = function.parameters.first() {
        Function::cast(element_type(array), &SqlType::Varchar)?;
    }
    Ok(SqlType::Varchar)
}

fn join(call: &RowArguments) -> Result<SqlValue> {
    let mut parts = Vec::new();
    for element in call.list(0) {
        let text = cast(element, element_type(call.type_of(0)), &SqlType::Varchar)?;
        let text = if text.is_null() { call.value(2) } else { &text };
        if !text.is_null() {
            parts.push(text.text().to_owned());
        }
    }
    call.check_result_size(parts.len() as i128 * call.text(1).len() as i128)?;
    Ok(parts.join(call.text(1)).into())
}

fn slice(call: &RowArguments) -> Result<SqlValue> {
    if call.integer(1) == 0 || call.integer(2) < 0 {
        return Err(invalid(
            "slice counts from 1, and its length cannot be negative",
        ));
    }
    Ok(call.list(0)[slice_range(call, call.list(0).len())]
        .iter()
        .collect())
}

fn trim(call: &RowArguments) -> Result<SqlValue> {
    let kept = usize::try_from(call.integer(1))
        .ok()
        .and_then(|trimmed| call.list(0).len().checked_sub(trimmed));
    let kept = kept.ok_or_else(|| {
        invalid(format!(
            "an array of {} cannot lose {}",
            call.list(0).len(),
            call.integer(1)
        ))
    })?;
    Ok(call.list(0)[..kept].iter().collect())
}

fn repeat(call: &RowArguments) -> Result<SqlValue> {
    if call.value(1).is_null() {
        return Ok(SqlValue::Null);
    }
    if !(0..=MAX_REPEAT).contains(&call.integer(1)) {
        return Err(invalid(format!(
            "repeat makes from 0 to {MAX_REPEAT} elements"
        )));
    }
    call.check_result_size(call.value(0).size_in_bytes() as i128 * call.integer(1))?;
    Ok(std::iter::repeat_n(call.value(0), call.integer(1) as usize).collect())
}

/// A shorter array gives nulls.
fn zip(call: &RowArguments) -> Result<SqlValue> {
    let length = call
        .values
        .iter()
        .map(|array| array.list().len())
        .max()
        .unwrap_or(0);
    Ok((0..length)
        .map(|index| SqlValue::from_iter(call.values.iter().map(|array| array.list().get(index))))
        .collect())
}

/// Collects `element(0)`, `element(1)` and so on, until one passes the second argument.
fn sequence(
    call: &RowArguments,
    step: i128,
    element: impl Fn(i128) -> Result<i128>,
) -> Result<SqlValue> {
    let start = call.integer(0);
    let stop = call.integer(1);
    if step == 0 || (stop - start).signum() == -step.signum() {
        return Err(invalid(
            "the step of a sequence must lead from its start to its end",
        ));
    }
    let mut elements = Vec::new();
    for index in 0..=MAX_SEQUENCE as i128 {
        let next = element(index)?;
        if (next - stop).signum() == step.signum() {
            return Ok(SqlValue::List(elements));
        }
        elements.push(next.into());
    }
    let remedy = "For more rows, write FROM generate_series(1, 100000).";
    Err(invalid(format!("a sequence is limited to {MAX_SEQUENCE} elements")).with_remedy(remedy))
}

fn fixed_step_sequence(call: &RowArguments, step: Option<i128>) -> Result<SqlValue> {
    let is_descending = call.integer(1) < call.integer(0);
    let step = step.unwrap_or(if is_descending { -1 } else { 1 });
    sequence(call, step, |index| Ok(call.integer(0) + index * step))
}

fn day_sequence(call: &RowArguments) -> Result<SqlValue> {
    let nanos = call.integer(2) * NANOS_PER_MILLI;
    if nanos % NANOS_PER_DAY != 0 {
        return Err(invalid("a sequence of dates needs a step of whole days"));
    }
    fixed_step_sequence(call, Some(nanos / NANOS_PER_DAY))
}

fn month_sequence(call: &RowArguments) -> Result<SqlValue> {
    sequence(call, call.integer(2), |index| {
        temporal::add(
            DateUnit::Month,
            index * call.integer(2),
            call.integer(0),
            call.type_of(0),
        )
    })
}

/// Refuses ends that are not timestamps, and a constant step that their digits cannot hold.
fn check_timestamp_sequence(function: &Function, arguments: &[Argument]) -> Result<SqlType> {
    let step = arguments.last().and_then(|step| step.constant.as_ref());
    let step_has_fraction = function.parameters.last() == Some(&SqlType::IntervalDayToSecond)
        && step.is_some_and(|step| step.integer() % 1000 != 0);
    match element_type(&function.result) {
        SqlType::Timestamp(..3) if step_has_fraction => Err(unsupported(
            "the step is finer than the timestamps",
            "Cast them to timestamp(3).",
        )),
        SqlType::Timestamp(_) => Ok(function.result.clone()),
        other => Err(unsupported(
            format!("a sequence with an interval cannot be of {other}"),
            "Cast its ends to date or to timestamp.",
        )),
    }
}

fn sorted_doubles(call: &RowArguments) -> Vec<f64> {
    let mut numbers: Vec<_> = call
        .list(0)
        .iter()
        .filter(|number| !number.is_null())
        .map(SqlValue::double)
        .collect();
    numbers.sort_unstable_by(f64::total_cmp);
    numbers
}

/// Gives the value that this share of all values comes before. Trino's estimate is the same until
/// it merges values.
fn percentile(sorted: &[f64], share: f64) -> Result<SqlValue> {
    if !(0.0..=1.0).contains(&share) {
        return Err(invalid("a percentile is from 0 to 1").with_remedy("Write 0.5 for the median."));
    }
    Ok(sorted
        .get((share * sorted.len() as f64) as usize)
        .or(sorted.last())
        .copied()
        .into())
}

/// Gives the value of a scalar subquery, and fails if the second argument counts several rows.
/// `try` does not hide the error.
fn scalar_subquery_value(call: &RowArguments) -> Result<SqlValue> {
    if call.integer(1) > 1 {
        return Err(unsupported(
            "a subquery that stands for one value gives several rows",
            "Aggregate it, or add LIMIT 1.",
        ));
    }
    Ok(call.value(0).clone())
}
