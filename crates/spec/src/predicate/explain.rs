//! Says in words why the evaluator keeps or rules out some rows.

use super::{FieldStats, FieldTest, Op, Predicate};
use crate::datum::Datum;
use crate::value_kind::ValueKind;

impl Predicate {
    /// Returns the predicate's leaves, from left to right.
    pub fn tests(&self) -> Vec<&FieldTest> {
        match self {
            Self::Unknown | Self::Never => Vec::new(),
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::tests).collect(),
            Self::Test(test) => vec![test],
        }
    }

    /// Returns the tests that together prove that no row can match or, if one might, the tests that
    /// let it.
    pub fn deciding_tests(&self, stats: &dyn Fn(&FieldTest) -> FieldStats) -> Vec<&FieldTest> {
        let is_ruled_out = self.ruled_out_by(stats).is_some();
        let (Self::And(parts) | Self::Or(parts)) = self else {
            return self.tests();
        };

        // One part is enough to rule out an AND, or to keep an OR.
        let is_one_enough = matches!(self, Self::And(_)) == is_ruled_out;
        let mut tests = Vec::new();
        for part in parts {
            if part.ruled_out_by(stats).is_some() == is_ruled_out {
                tests.extend(part.deciding_tests(stats));
                if is_one_enough {
                    break;
                }
            }
        }
        tests
    }
}

impl Op {
    /// Returns the constants that a value is compared with. A prefix is one, and a pattern is not.
    pub fn values(&self) -> Vec<Datum> {
        match self {
            Self::IsNull | Self::NotNull | Self::InBucket { .. } | Self::Like { .. } => Vec::new(),
            Self::Lt(value) | Self::LtEq(value) | Self::Gt(value) | Self::GtEq(value) => {
                vec![value.clone()]
            }
            Self::In(values) | Self::NotIn(values) => values.clone(),
            Self::StartsWith(prefix) | Self::NotStartsWith(prefix) => {
                vec![Datum::Bytes(prefix.clone())]
            }
        }
    }
}

impl FieldTest {
    fn literal_text(&self, value: &Datum) -> String {
        let text = self.kind.text(value);
        if self.kind == ValueKind::String {
            format!("'{text}'")
        } else {
            text
        }
    }

    /// Writes the test for a field called `name`, such as `amount > 100`.
    pub fn text(&self, name: &str) -> String {
        let values = Vec::from_iter(
            self.op
                .values()
                .iter()
                .map(|value| self.literal_text(value)),
        )
        .join(" or ");
        let relation = match self.op {
            Op::IsNull => return format!("{name} IS NULL"),
            Op::NotNull | Op::Like { .. } => return format!("{name} IS NOT NULL"),
            Op::InBucket { count, bucket } => return format!("bucket({count}, {name}) = {bucket}"),
            Op::Lt(_) => "<",
            Op::LtEq(_) => "<=",
            Op::Gt(_) => ">",
            Op::GtEq(_) => ">=",
            Op::In(_) => "=",
            Op::NotIn(_) => "<>",
            Op::StartsWith(_) => "starts with",
            Op::NotStartsWith(_) => "does not start with",
        };
        format!("{name} {relation} {values}")
    }

    /// Whether only a NaN that was not counted could pass.
    pub fn only_nan_might_match(&self, stats: &FieldStats) -> bool {
        self.might_match(stats) && !self.might_match(&stats.clone().without_nan())
    }

    /// Words the statistic that decides the test as a clause, such as `its upper bound is 90`.
    pub fn evidence(&self, stats: &FieldStats) -> String {
        let is_kept = self.might_match(stats);
        let [lower, upper] = stats
            .bounds()
            .map(|bound| bound.map(|bound| self.literal_text(bound)));
        let are_rows_too_low = || {
            self.op
                .values()
                .iter()
                .all(|value| !stats.might_be_at_least(value))
        };
        let are_rows_too_high = || {
            self.op
                .values()
                .iter()
                .all(|value| !stats.might_be_at_most(value))
        };

        match (&self.op, lower, upper) {
            (Op::IsNull, ..) if is_kept => "the column may contain nulls".to_owned(),
            (Op::IsNull, ..) => "the column has no nulls".to_owned(),
            _ if self.only_nan_might_match(stats) => {
                "the column may contain NaN, which sorts above every number".to_owned()
            }
            _ if stats.is_all_null_or_nan && stats.has_no_nan => "every value is null".to_owned(),
            _ if stats.is_all_null_or_nan => "every value is null or NaN".to_owned(),
            (Op::NotNull | Op::InBucket { .. }, ..) => "the column may contain a value".to_owned(),
            (_, Some(lower), Some(upper)) if lower == upper => format!("the only value is {lower}"),
            (op, Some(lower), _)
                if !is_kept && (matches!(op, Op::Lt(_)) || are_rows_too_high()) =>
            {
                format!("the lower bound is {lower}")
            }
            (op, _, Some(upper)) if !is_kept && (matches!(op, Op::Gt(_)) || are_rows_too_low()) => {
                format!("the upper bound is {upper}")
            }
            (_, Some(lower), Some(upper)) => format!("the values range from {lower} to {upper}"),
            (_, Some(lower), None) => format!("there is only a lower bound, {lower}"),
            (_, None, Some(upper)) => format!("there is only an upper bound, {upper}"),
            (_, None, None) => "there are no usable bounds".to_owned(),
        }
    }
}
