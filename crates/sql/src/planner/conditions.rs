//! Builds comparisons, `IN`, `LIKE` and `CASE` from expressions that are already planned.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Case, Expr, Like, Operator, binary_expr, lit};
use icesonde_functions::{ComparisonOperator, SqlType, SqlValue};

use super::error::{PlanError, Result};
use super::operations::common_type;
use super::query_planner::QueryPlanner;
use super::typed::TypedExpr;
use crate::execution::{Closure, Evaluation, FunctionCall, as_function_call};

/// An operand with more nodes than this is not written out twice.
const MAX_REPEATED_NODES: usize = 12;

/// Whether a pattern tells upper from lower case.
#[derive(Clone, Copy)]
pub(super) enum LetterCase {
    /// Letters must match in case, as in `LIKE`.
    Matters,
    /// Letters match in any case, as in `ILIKE`.
    Ignored,
}

impl TypedExpr {
    /// Returns the `AND` of two booleans.
    pub(super) fn and(self, other: Self) -> Self {
        Self::boolean(self.expr.and(other.expr))
    }

    /// Returns the `OR` of two booleans.
    pub(super) fn or(self, other: Self) -> Self {
        Self::boolean(self.expr.or(other.expr))
    }

    /// Returns the `NOT` of a boolean.
    pub(super) fn negated(self) -> Self {
        Self::boolean(Expr::Not(self.expr.into()))
    }

    /// Applies the `NOT` that a test such as `IN` or `LIKE` may be written with.
    pub(super) fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { self.negated() } else { self }
    }

    /// Returns the test `IS NULL` of this value.
    pub(super) fn is_null(&self) -> Self {
        Self::boolean(self.expr.clone().is_null())
    }

    /// Returns the test `IS NOT NULL` of this value.
    pub(super) fn is_not_null(&self) -> Self {
        Self::boolean(self.expr.clone().is_not_null())
    }

    /// Returns a constant as a value of another type, if that changes no comparison. A column
    /// beside it then needs no cast, and so can rule out files.
    fn narrow_to(&self, to: &SqlType) -> Option<Self> {
        if !self.is_constant() {
            return None;
        }
        let common = self.data_type.common_supertype(to)?;
        if (common.is_floating() && !to.is_floating()) || to.is_nested() {
            return None;
        }

        let wide = self.clone().cast(&common).ok()?;
        let narrow = wide.clone().cast(to).ok()?;
        let is_lossless = narrow.is_constant()
            && narrow.clone().cast(&common).ok()?.constant() == wide.constant();
        is_lossless.then_some(narrow)
    }

    /// Compares it with `right` in their common type. It fails if there is none, or if the
    /// comparison needs an order that the type lacks.
    pub(super) fn compare(self, comparison: ComparisonOperator, right: Self) -> Result<Self> {
        let left = self.interpret_beside(&right.data_type)?;
        let right = right.interpret_beside(&left.data_type)?;
        let right = right.narrow_to(&left.data_type).unwrap_or(right);
        let mut left = left.narrow_to(&right.data_type).unwrap_or(left);

        let Some(common) = left.data_type.common_supertype(&right.data_type) else {
            let detail = format!(
                "{} cannot be compared with {}",
                left.data_type, right.data_type
            );
            return Err(PlanError::mistake(
                detail,
                "Cast one side to the other's type.",
            ));
        };
        if comparison.needs_order() {
            left = left.require_order("a comparison")?;
        }

        // Nanoseconds end in the year 2262, and the other side may be later.
        let casts_to_nanos = is_timestamp(&left.data_type)
            && is_timestamp(&right.data_type)
            && common.scale() > 6
            && left.data_type.scale().min(right.data_type.scale()) <= 6;
        if casts_to_nanos {
            let function = comparison.function(&left.data_type, &right.data_type);
            return Self::apply(function, vec![left, right]);
        }

        if comparison == ComparisonOperator::Equal
            && matches!(&common, SqlType::Row(fields) if !fields.is_empty())
            && let Some(left_fields) = left.row_fields()
            && let Some(right_fields) = right.row_fields()
        {
            let equalities = left_fields
                .into_iter()
                .zip(right_fields)
                .map(|(left, right)| left.compare(comparison, right))
                .collect::<Result<_>>()?;
            return Ok(balanced_tree(equalities, Self::and));
        }
        if common.is_nested() {
            return Self::apply(comparison.function(&common, &common), vec![left, right]);
        }

        let left = left.cast(&common)?.expr;
        let right = right.cast(&common)?.expr;
        Ok(Self::boolean(binary_expr(
            left,
            datafusion_operator(comparison),
            right,
        )))
    }

    /// Returns the fields of a row that is written out, as in `(a, b)`, and `None` for any other
    /// value. Equalities of those fields can be the keys of a join.
    pub(super) fn row_fields(&self) -> Option<Vec<Self>> {
        let FunctionCall {
            function,
            arguments,
        } = as_function_call(&self.expr)?;
        if function.name != "ROW" {
            return None;
        }
        let fields = arguments
            .iter()
            .zip(&function.parameters)
            .map(|(expr, data_type)| Self {
                expr: expr.clone(),
                data_type: data_type.clone(),
            });
        Some(fields.collect())
    }

    /// Builds `CASE WHEN … THEN … ELSE … END`, with a result for each condition. Only the chosen
    /// result is computed for a row. `context` names the construct, for errors.
    pub(super) fn case(
        conditions: Vec<Self>,
        mut results: Vec<Self>,
        otherwise: Option<Self>,
        context: &str,
    ) -> Result<Self> {
        results.push(match otherwise {
            Some(otherwise) => otherwise,
            None => Self::null(&SqlType::Unknown)?,
        });
        let mut results = Self::unify(results, context)?;
        let Some(otherwise) = results.pop() else {
            return Self::null(&SqlType::Unknown);
        };

        let mut branches = Vec::new();
        for (condition, result) in conditions.into_iter().zip(results) {
            let condition = condition.coerce_to(&SqlType::Boolean, context)?;
            branches.push((condition.expr.into(), result.expr.into()));
        }
        if branches.is_empty() {
            return Ok(otherwise);
        }
        Ok(Self {
            expr: Expr::Case(Case::new(None, branches, Some(otherwise.expr.into()))),
            data_type: otherwise.data_type,
        })
    }

    /// Builds a [`CASE`](Self::case) with one condition.
    pub(super) fn if_else(
        condition: Self,
        then: Self,
        otherwise: Option<Self>,
        context: &str,
    ) -> Result<Self> {
        Self::case(vec![condition], vec![then], otherwise, context)
    }

    /// Returns the value where `condition` holds, and else a null.
    pub(super) fn only_if(self, condition: Self) -> Result<Self> {
        Self::if_else(condition, self, None, "a condition")
    }

    /// Tests it against a pattern. Without `escape`, a backslash stands for itself.
    pub(super) fn like(
        self,
        pattern: Self,
        escape: Option<Self>,
        letter_case: LetterCase,
    ) -> Result<Self> {
        let text = self.coerce_to(&SqlType::Varchar, "LIKE")?;
        let mut arguments = vec![pattern.coerce_to(&SqlType::Varchar, "LIKE")?];
        if let Some(escape) = escape {
            arguments.push(escape.coerce_to(&SqlType::Varchar, "LIKE")?);
        }
        let pattern = Self::call("$like_pattern", arguments)?;

        Ok(Self::boolean(Expr::Like(Like {
            negated: false,
            expr: text.expr.into(),
            pattern: pattern.expr.into(),
            escape_char: None,
            case_insensitive: matches!(letter_case, LetterCase::Ignored),
        })))
    }
}

fn is_timestamp(data_type: &SqlType) -> bool {
    matches!(data_type, SqlType::Timestamp(_) | SqlType::TimestampTz(..))
}

fn datafusion_operator(comparison: ComparisonOperator) -> Operator {
    match comparison {
        ComparisonOperator::Equal => Operator::Eq,
        ComparisonOperator::NotEqual => Operator::NotEq,
        ComparisonOperator::Less => Operator::Lt,
        ComparisonOperator::LessOrEqual => Operator::LtEq,
        ComparisonOperator::Greater => Operator::Gt,
        ComparisonOperator::GreaterOrEqual => Operator::GtEq,
        ComparisonOperator::Distinct => Operator::IsDistinctFrom,
        ComparisonOperator::NotDistinct => Operator::IsNotDistinctFrom,
    }
}

/// Combines the conditions in a tree of the least depth. With none, it gives `FALSE`.
fn balanced_tree(
    mut conditions: Vec<TypedExpr>,
    combine: fn(TypedExpr, TypedExpr) -> TypedExpr,
) -> TypedExpr {
    if conditions.len() < 2 {
        return conditions.pop().unwrap_or(TypedExpr::boolean(lit(false)));
    }
    let second_half = conditions.split_off(conditions.len() / 2);
    combine(
        balanced_tree(conditions, combine),
        balanced_tree(second_half, combine),
    )
}

/// Returns whether the expression is small and not random, and so may be written out again.
fn can_repeat(expr: &Expr) -> Result<bool> {
    let mut node_count = 0;
    expr.apply(|_| {
        node_count += 1;
        Ok(if node_count > MAX_REPEATED_NODES {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    })?;
    Ok(node_count <= MAX_REPEATED_NODES && !expr.is_volatile())
}

impl QueryPlanner<'_> {
    /// Returns what `build` makes of a value that it may use several times. A large or a random
    /// value is computed only once for a row.
    pub(super) fn with_shared_value(
        &self,
        value: TypedExpr,
        build: impl FnOnce(TypedExpr) -> Result<TypedExpr>,
    ) -> Result<TypedExpr> {
        if can_repeat(&value.expr)? {
            return build(value);
        }
        let parameter = self.new_symbol("value", &value.data_type);
        let body = build(parameter.typed())?;
        let expr = Closure::call(
            Evaluation::Let,
            vec![value.expr],
            &[parameter.column],
            body.expr,
            body.data_type.to_arrow(),
        )?;
        Ok(TypedExpr { expr, ..body })
    }

    /// Returns the first of the values that is not null, in their common type.
    pub(super) fn coalesce(&self, values: Vec<TypedExpr>) -> Result<TypedExpr> {
        let mut values = TypedExpr::unify(values, "coalesce")?;
        let Some(mut result) = values.pop() else {
            return Err(PlanError::mistake(
                "coalesce has no arguments",
                "Give it two or more.",
            ));
        };
        for value in values.into_iter().rev() {
            result = match value.constant() {
                Some(SqlValue::Null) => result,
                Some(_) => value,
                None => self.with_shared_value(value, |value| {
                    TypedExpr::if_else(value.is_not_null(), value, Some(result), "coalesce")
                })?,
            };
        }
        Ok(result)
    }

    /// Builds `value IN (items)`. Plain constants are looked up, and other items become equalities.
    pub(super) fn in_list(&self, mut value: TypedExpr, items: Vec<TypedExpr>) -> Result<TypedExpr> {
        let mut items: Vec<_> = items
            .into_iter()
            .map(|item| item.interpret_beside(&value.data_type))
            .collect::<Result<_>>()?;
        if let Some(first) = items.first() {
            value = value.interpret_beside(&first.data_type)?;
        }

        let operands = [&value].into_iter().chain(&items);
        let mut common = common_type(operands.map(|operand| &operand.data_type), "IN")?;
        let narrowed_items: Option<Vec<_>> = items
            .iter()
            .map(|item| item.clone().cast(&common).ok()?.narrow_to(&value.data_type))
            .collect();
        if let Some(narrowed_items) = narrowed_items {
            items = narrowed_items;
            common = value.data_type.clone();
        }
        let mut items: Vec<_> = items
            .into_iter()
            .map(|item| item.cast(&common))
            .collect::<Result<_>>()?;
        let value = value.cast(&common)?;

        if common.is_nested() || !items.iter().all(TypedExpr::is_constant) {
            return self.with_shared_value(value, |value| {
                let equalities = items
                    .into_iter()
                    .map(|item| value.clone().compare(ComparisonOperator::Equal, item))
                    .collect::<Result<_>>()?;
                Ok(balanced_tree(equalities, TypedExpr::or))
            });
        }

        // DataFusion looks a float up by its bits, so the list needs both zeros.
        let is_zero = |item: &&TypedExpr| item.constant() == Some(SqlValue::Double(0.0));
        if let Some(zero) = items.iter().find(is_zero) {
            items.push(TypedExpr::call("$negate", vec![zero.clone()])?);
        }
        let list = items.into_iter().map(|item| item.expr).collect();
        Ok(TypedExpr::boolean(value.expr.in_list(list, false)))
    }
}
