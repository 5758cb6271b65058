//! A predicate on rows, with the logic that pruning assumes.

use std::cmp::Ordering;

use arrow::buffer::BooleanBuffer;
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{FieldTest, Op, Predicate};
use icesonde_spec::value_kind::ValueKind;

use crate::leaf::{LeafColumn, Scalar};

pub(crate) struct RowFilter(Predicate);

impl RowFilter {
    pub(crate) fn new(predicate: &Predicate) -> Self {
        Self(prepared(predicate))
    }

    /// The rows that pass. A test on a column that `leaf` lacks passes them all.
    pub(crate) fn passing<'a>(
        &self,
        leaf: &dyn Fn(i32) -> Option<LeafColumn<'a>>,
        rows: usize,
    ) -> BooleanBuffer {
        passing(&self.0, leaf, rows)
    }
}

/// Joins the parts of a long IN list into one sorted test, and spells uuids as their columns do.
fn prepared(predicate: &Predicate) -> Predicate {
    let (is_all, parts) = match predicate {
        Predicate::And(parts) => (true, parts),
        Predicate::Or(parts) => (false, parts),
        Predicate::Test(test) if test.kind == ValueKind::Uuid => {
            return Predicate::Test(with_uuids_as_text(test.clone()));
        }
        other => return other.clone(),
    };
    let mut joined = Vec::<Predicate>::new();
    for mut part in parts.iter().map(prepared) {
        if let (Some(Predicate::Test(last)), Predicate::Test(next)) = (joined.last_mut(), &mut part)
            && last.field_id == next.field_id
            && let (true, Op::NotIn(all), Op::NotIn(more)) | (false, Op::In(all), Op::In(more)) =
                (is_all, &mut last.op, &mut next.op)
        {
            all.append(more);
        } else {
            joined.push(part);
        }
    }
    for part in &mut joined {
        if let Predicate::Test(FieldTest {
            op: Op::In(values) | Op::NotIn(values),
            ..
        }) = part
        {
            values.sort_unstable();
        }
    }
    match <[_; 1]>::try_from(joined) {
        Ok([only]) => only,
        Err(parts) if is_all => Predicate::And(parts),
        Err(parts) => Predicate::Or(parts),
    }
}

fn with_uuids_as_text(mut test: FieldTest) -> FieldTest {
    let values = match &mut test.op {
        Op::Lt(value) | Op::LtEq(value) | Op::Gt(value) | Op::GtEq(value) => {
            std::slice::from_mut(value)
        }
        Op::In(values) | Op::NotIn(values) => values,
        _ => &mut [],
    };
    values
        .iter_mut()
        .for_each(|value| *value = Datum::Bytes(ValueKind::Uuid.text(value).into()));
    test
}

fn passing<'a>(
    predicate: &Predicate,
    leaf: &dyn Fn(i32) -> Option<LeafColumn<'a>>,
    rows: usize,
) -> BooleanBuffer {
    let (all, none) = (
        || BooleanBuffer::new_set(rows),
        || BooleanBuffer::new_unset(rows),
    );
    match predicate {
        Predicate::Unknown => all(),
        Predicate::Never => none(),
        Predicate::And(parts) => parts
            .iter()
            .fold(all(), |so_far, part| &so_far & &passing(part, leaf, rows)),
        Predicate::Or(parts) => parts
            .iter()
            .fold(none(), |so_far, part| &so_far | &passing(part, leaf, rows)),
        Predicate::Test(FieldTest { field_id, op, .. }) => match leaf(*field_id) {
            Some(leaf) => BooleanBuffer::collect_bool(rows, |row| {
                leaf.get(row)
                    .map_or(*op == Op::IsNull, |value| passes(value, op))
            }),
            None => all(),
        },
    }
}

#[inline]
fn passes(value: Scalar, op: &Op) -> bool {
    let is = |order: fn(Ordering) -> bool, other: &Datum| value.sql_cmp(other).is_some_and(order);
    let is_among = |sorted: &[Datum]| {
        sorted
            .binary_search_by(|one| value.sql_cmp(one).map_or(Ordering::Less, Ordering::reverse))
            .is_ok()
    };
    let bytes = if let Scalar::Bytes(bytes) = value {
        bytes
    } else {
        &[]
    };
    match op {
        Op::IsNull => false,
        Op::NotNull => true,
        Op::Lt(other) => is(Ordering::is_lt, other),
        Op::LtEq(other) => is(Ordering::is_le, other),
        Op::Gt(other) => is(Ordering::is_gt, other),
        Op::GtEq(other) => is(Ordering::is_ge, other),
        Op::In(values) => is_among(values),
        Op::NotIn(values) => !is_among(values),
        Op::StartsWith(prefix) => bytes.starts_with(prefix),
        Op::NotStartsWith(prefix) => !bytes.starts_with(prefix),
        Op::Like {
            pattern,
            negated,
            ignores_case,
        } => {
            let text = String::from_utf8_lossy(bytes);
            *negated
                != if *ignores_case {
                    is_like(&text.to_lowercase(), &pattern.to_lowercase())
                } else {
                    is_like(&text, pattern)
                }
        }
    }
}

/// Arrow's own LIKE would bring a regex engine into the scanner's download.
fn is_like(text: &str, pattern: &str) -> bool {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Where to go on from if the last % takes one more character.
    let mut retry = None;
    loop {
        let is_match = match pattern.next() {
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                continue;
            }
            Some('_') => text.next().is_some(),
            Some('\\') => text.next() == Some(pattern.next().unwrap_or('\\')),
            None if text.as_str().is_empty() => return true,
            wanted => wanted.is_some() && text.next() == wanted,
        };
        if !is_match {
            let Some((from, rest)) = retry
                .as_mut()
                .and_then(|(from, rest)| from.next().map(|_| (from, rest)))
            else {
                return false;
            };
            (text, pattern) = (from.clone(), rest.clone());
        }
    }
}
