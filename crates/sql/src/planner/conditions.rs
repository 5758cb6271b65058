//! Comparisons, `IN`, `LIKE` and `CASE`, over expressions that are already planned.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Case, Expr, Like, Operator, binary_expr, lit};
use icesonde_functions::{ComparisonOperator, SqlType, SqlValue};

use super::error::{PlanError, Result};
use super::operations::common_type;
use super::query_planner::QueryPlanner;
use super::typed::TypedExpr;
use crate::execution::{Closure, Evaluation, as_function_call};

/// An operand with more parts than this is not written out twice.
const MAX_REPEATED_PARTS: usize = 12;

impl TypedExpr {
    pub(crate) fn and(self, other: Self) -> Self {
        Self::boolean(self.expr.and(other.expr))
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self::boolean(self.expr.or(other.expr))
    }

    pub(crate) fn negated_if(self, is_negated: bool) -> Self {
        if is_negated {
            Self::boolean(Expr::Not(self.expr.into()))
        } else {
            self
        }
    }

    pub(crate) fn is_null(&self) -> Self {
        Self::boolean(self.expr.clone().is_null())
    }

    pub(crate) fn is_not_null(&self) -> Self {
        Self::boolean(self.expr.clone().is_not_null())
    }

    /// A constant as a value of another type, if that changes no comparison. A column beside it then needs no cast,
    /// and so can rule out files.
    fn narrow_to(&self, to: &SqlType) -> Option<Self> {
        let common = self.data_type.common(to).filter(|_| self.is_constant())?;
        if common.is_floating() && !to.is_floating() || to.is_nested() {
            return None;
        }
        let wide = self.clone().cast(&common).ok()?;
        let narrow = wide.clone().cast(to).ok()?;
        (narrow.is_constant() && narrow.clone().cast(&common).ok()?.constant() == wide.constant())
            .then_some(narrow)
    }

    pub(crate) fn compare(self, comparison: ComparisonOperator, right: Self) -> Result<Self> {
        let left = self.interpret_beside(&right.data_type)?;
        let right = right.interpret_beside(&left.data_type)?;
        let right = right.narrow_to(&left.data_type).unwrap_or(right);
        let left = left.narrow_to(&right.data_type).unwrap_or(left);
        let common = left.data_type.common(&right.data_type).ok_or_else(|| {
            let detail = format!(
                "{} cannot be compared with {}",
                left.data_type, right.data_type
            );
            PlanError::mistake(detail, "Cast one side to the other's type.")
        })?;
        let left = if comparison.needs_order() {
            left.require_order("a comparison")?
        } else {
            left
        };
        // Nanoseconds end in the year 2262, and the other side may be later.
        if common.scale() > 6
            && [&left, &right].iter().all(|side| {
                matches!(
                    side.data_type,
                    SqlType::Timestamp(_) | SqlType::TimestampTz(..)
                )
            })
            && (left.data_type.scale().min(right.data_type.scale()) <= 6)
        {
            return Self::apply(
                comparison.function(&left.data_type, &right.data_type),
                vec![left, right],
            );
        }
        if let (SqlType::Row(fields), ComparisonOperator::Equal) = (&common, comparison)
            && let Some(pairs) = left
                .row_fields()
                .zip(right.row_fields())
                .filter(|_| !fields.is_empty())
        {
            let equalities = pairs
                .0
                .into_iter()
                .zip(pairs.1)
                .map(|(left, right)| left.compare(comparison, right));
            return Ok(balanced(equalities.collect::<Result<_>>()?, Self::and));
        }
        if common.is_nested() {
            return Self::apply(comparison.function(&common, &common), vec![left, right]);
        }
        let operator = match comparison {
            ComparisonOperator::Equal => Operator::Eq,
            ComparisonOperator::NotEqual => Operator::NotEq,
            ComparisonOperator::Less => Operator::Lt,
            ComparisonOperator::LessOrEqual => Operator::LtEq,
            ComparisonOperator::Greater => Operator::Gt,
            ComparisonOperator::GreaterOrEqual => Operator::GtEq,
            ComparisonOperator::Distinct => Operator::IsDistinctFrom,
            ComparisonOperator::NotDistinct => Operator::IsNotDistinctFrom,
        };
        Ok(Self::boolean(binary_expr(
            left.cast(&common)?.expr,
            operator,
            right.cast(&common)?.expr,
        )))
    }

    /// The fields of a row that is written out, as in `(a, b)`. Equalities of those can be the keys of a join.
    pub(crate) fn row_fields(&self) -> Option<Vec<Self>> {
        let (function, fields) =
            as_function_call(&self.expr).filter(|(function, _)| function.name == "ROW")?;
        Some(
            fields
                .iter()
                .zip(&function.parameters)
                .map(|(expr, data_type)| Self {
                    expr: expr.clone(),
                    data_type: data_type.clone(),
                })
                .collect(),
        )
    }

    /// `CASE WHEN … THEN … ELSE … END`. Only the chosen branch is computed for a row.
    pub(crate) fn case(
        branches: Vec<(Self, Self)>,
        otherwise: Option<Self>,
        place: &str,
    ) -> Result<Self> {
        let (conditions, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
        results.push(otherwise.map_or_else(|| Self::null(&SqlType::Unknown), Ok)?);
        let mut results = Self::unify(results, place)?;
        let Some(otherwise) = results.pop() else {
            return Self::null(&SqlType::Unknown);
        };
        let branch = |(condition, result): (Self, Self)| {
            Ok((
                condition.coerce_to(&SqlType::Boolean, place)?.expr.into(),
                result.expr.into(),
            ))
        };
        let branches: Vec<_> = conditions
            .into_iter()
            .zip(results)
            .map(branch)
            .collect::<Result<_>>()?;
        if branches.is_empty() {
            return Ok(otherwise);
        }
        Ok(Self {
            expr: Expr::Case(Case::new(None, branches, Some(otherwise.expr.into()))),
            data_type: otherwise.data_type,
        })
    }

    /// The value where `condition` holds, and else a null.
    pub(crate) fn only_if(self, condition: Self) -> Result<Self> {
        Self::case(vec![(condition, self)], None, "a condition")
    }

    /// Without `ESCAPE`, a backslash stands for itself.
    pub(crate) fn like(
        self,
        pattern: Self,
        escape: Option<Self>,
        ignores_case: bool,
    ) -> Result<Self> {
        let text = self.coerce_to(&SqlType::Varchar, "LIKE")?;
        let arguments = [pattern]
            .into_iter()
            .chain(escape)
            .map(|argument| argument.coerce_to(&SqlType::Varchar, "LIKE"));
        let pattern = Self::call("$like_pattern", arguments.collect::<Result<_>>()?)?;
        Ok(Self::boolean(Expr::Like(Like::new(
            false,
            text.expr.into(),
            pattern.expr.into(),
            None,
            ignores_case,
        ))))
    }
}

/// Joins the conditions in a tree of the least depth.
pub(crate) fn balanced(
    mut conditions: Vec<TypedExpr>,
    join: fn(TypedExpr, TypedExpr) -> TypedExpr,
) -> TypedExpr {
    if conditions.len() < 2 {
        return conditions.pop().unwrap_or(TypedExpr::boolean(lit(false)));
    }
    let second_half = conditions.split_off(conditions.len() / 2);
    join(balanced(conditions, join), balanced(second_half, join))
}

impl QueryPlanner<'_> {
    /// What `build` makes of a value that it uses several times. A large or a random value is computed once.
    pub(super) fn with_shared_value(
        &self,
        value: TypedExpr,
        build: impl FnOnce(TypedExpr) -> Result<TypedExpr>,
    ) -> Result<TypedExpr> {
        let mut parts = 0;
        value.expr.apply(|_| {
            parts += 1;
            Ok(if parts > MAX_REPEATED_PARTS {
                TreeNodeRecursion::Stop
            } else {
                TreeNodeRecursion::Continue
            })
        })?;
        if parts <= MAX_REPEATED_PARTS && !value.expr.is_volatile() {
            return build(value);
        }
        let parameter = self.new_symbol("value", &value.data_type);
        let TypedExpr { expr, data_type } = build(parameter.typed())?;
        Ok(TypedExpr {
            expr: Closure::call(
                Evaluation::Let,
                vec![value.expr],
                &[parameter.column],
                expr,
                data_type.to_arrow(),
            )?,
            data_type,
        })
    }

    pub(super) fn coalesce(&self, values: Vec<TypedExpr>) -> Result<TypedExpr> {
        let mut values = TypedExpr::unify(values, "coalesce")?.into_iter().rev();
        let last = values.next().ok_or_else(|| {
            PlanError::mistake("coalesce has no arguments", "Give it two or more.")
        })?;
        values.try_fold(last, |rest, value| match value.constant() {
            Some(SqlValue::Null) => Ok(rest),
            Some(_) => Ok(value),
            None => self.with_shared_value(value, |value| {
                TypedExpr::case(vec![(value.is_not_null(), value)], Some(rest), "coalesce")
            }),
        })
    }

    pub(super) fn in_list(&self, value: TypedExpr, items: Vec<TypedExpr>) -> Result<TypedExpr> {
        let item = |item: TypedExpr| item.interpret_beside(&value.data_type);
        let items: Vec<_> = items.into_iter().map(item).collect::<Result<_>>()?;
        let value = match items.first() {
            Some(first) => value.interpret_beside(&first.data_type)?,
            None => value,
        };
        let mut common = common_type(
            [&value].into_iter().chain(&items).map(|one| &one.data_type),
            "IN",
        )?;
        let narrowed: Option<Vec<_>> = items
            .iter()
            .map(|item| item.clone().cast(&common).ok()?.narrow_to(&value.data_type))
            .collect();
        if narrowed.is_some() {
            common = value.data_type.clone();
        }
        let items = narrowed
            .unwrap_or(items)
            .into_iter()
            .map(|item| item.cast(&common));
        let items: Vec<_> = items.collect::<Result<_>>()?;
        let value = value.cast(&common)?;
        if common.is_nested() || !items.iter().all(TypedExpr::is_constant) {
            return self.with_shared_value(value, |value| {
                let equalities = items
                    .into_iter()
                    .map(|item| value.clone().compare(ComparisonOperator::Equal, item));
                Ok(balanced(equalities.collect::<Result<_>>()?, TypedExpr::or))
            });
        }
        // DataFusion looks a float up by its bits.
        let zero = items
            .iter()
            .find(|item| item.constant() == Some(SqlValue::Double(0.0)));
        let other_zero = zero
            .map(|zero| TypedExpr::call("$negate", vec![zero.clone()]))
            .transpose()?;
        Ok(TypedExpr::boolean(
            value.expr.in_list(
                items
                    .into_iter()
                    .chain(other_zero)
                    .map(|item| item.expr)
                    .collect(),
                false,
            ),
        ))
    }
}
