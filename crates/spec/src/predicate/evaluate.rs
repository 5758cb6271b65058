//! The one evaluator, for every level that has statistics.

use super::{FieldStats, FieldTest, Op, Predicate};
use crate::datum::Datum;

fn nan_passes(op: &Op) -> bool {
    match op {
        Op::NotNull | Op::GtEq(_) => true,
        Op::Gt(value) => !value.is_nan(),
        Op::LtEq(value) => value.is_nan(),
        Op::In(values) => values.iter().any(Datum::is_nan),
        Op::NotIn(values) => !values.iter().any(Datum::is_nan),
        Op::IsNull | Op::Lt(_) | Op::StartsWith(_) | Op::NotStartsWith(_) | Op::Like { .. } => {
            false
        }
    }
}

impl FieldTest {
    pub(crate) fn might_match(&self, stats: &FieldStats) -> bool {
        (self.op == Op::IsNull && !stats.has_no_null)
            || (self.kind.is_floating() && !stats.has_no_nan && nan_passes(&self.op))
            || (!stats.has_no_ordinary && stats.ordinary_might_pass(&self.op))
    }
}

impl Predicate {
    /// The part that proves that no row can match, or `None` if one might.
    pub fn ruled_out_by(&self, stats: &dyn Fn(&FieldTest) -> FieldStats) -> Option<&Self> {
        match self {
            Self::Unknown => None,
            Self::Never => Some(self),
            Self::And(parts) => parts.iter().find_map(|part| part.ruled_out_by(stats)),
            Self::Or(parts) => parts
                .iter()
                .all(|part| part.ruled_out_by(stats).is_some())
                .then_some(self),
            Self::Test(test) => (!test.might_match(&stats(test))).then_some(self),
        }
    }
}

impl FieldStats {
    pub(super) fn might_be_below(&self, value: &Datum, or_equal: bool) -> bool {
        self.lower
            .as_ref()
            .and_then(|lower| lower.sql_cmp(value))
            .is_none_or(|order| order.is_lt() || (or_equal && order.is_eq()))
    }

    pub(super) fn might_be_above(&self, value: &Datum, or_equal: bool) -> bool {
        self.upper
            .as_ref()
            .is_none_or(|upper| match (upper, value) {
                (Datum::Bytes(upper), Datum::Bytes(value))
                    if self.upper_is_prefix && value.starts_with(upper) =>
                {
                    true
                }
                _ => upper
                    .sql_cmp(value)
                    .is_none_or(|order| order.is_gt() || (or_equal && order.is_eq())),
            })
    }

    /// Whether a row that is neither null nor NaN might pass.
    fn ordinary_might_pass(&self, op: &Op) -> bool {
        let begins = |bound: &Option<Datum>, prefix: &[u8]| matches!(bound, Some(Datum::Bytes(bytes)) if bytes.starts_with(prefix));
        match op {
            Op::IsNull => false,
            Op::NotNull | Op::Like { .. } => true,
            Op::Lt(value) => self.might_be_below(value, false),
            Op::LtEq(value) => self.might_be_below(value, true),
            Op::Gt(value) => self.might_be_above(value, false),
            Op::GtEq(value) => self.might_be_above(value, true),
            Op::In(values) => values.iter().any(|value| {
                !value.is_nan()
                    && self.might_be_below(value, true)
                    && self.might_be_above(value, true)
            }),
            Op::NotIn(values) => values.iter().all(|value| {
                self.might_be_below(value, false) || self.might_be_above(value, false)
            }),
            Op::StartsWith(prefix) => {
                let least = Datum::Bytes(prefix.clone());
                (begins(&self.lower, prefix) || self.might_be_below(&least, true))
                    && self.might_be_above(&least, true)
            }
            Op::NotStartsWith(prefix) => {
                !(begins(&self.lower, prefix) && begins(&self.upper, prefix))
            }
        }
    }
}
