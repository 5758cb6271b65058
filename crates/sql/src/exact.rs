//! Keeps numbers right where DataFusion's defaults would round or wrap them. It runs before type coercion.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, TimeUnit};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::type_coercion::binary::BinaryTypeCoercer;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, Projection, Union, cast, lit};
use datafusion::optimizer::AnalyzerRule;
use icesonde_format::value_kind::ValueKind;

use icesonde_query::has_nanos;

use crate::checked::{can_overflow, checked};
use crate::context::UTC;
use crate::in_subqueries::{Use, check_in_subqueries};

/// Functions whose arguments are brought to one type.
const UNIFYING: [&str; 7] = ["coalesce", "nvl", "nvl2", "nullif", "greatest", "least", "make_array"];
/// A sum of decimals with more digits than this may not fit 128 bits.
const SAFE_DIGITS: u8 = 28;

#[derive(Debug)]
pub struct Exact {
    pub uuids: HashSet<String>,
}

impl AnalyzerRule for Exact {
    fn name(&self) -> &str {
        "exact"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewrite = |plan: LogicalPlan| match plan {
            // Its columns' types are settled, and a rewritten value must keep its own.
            LogicalPlan::Values(_) => plan.map_expressions(|expr| {
                let (none, is_plain) = (DFSchema::empty(), matches!(expr, Expr::Literal(..)));
                let Some(own) = expr.get_type(&none).ok().filter(|_| !is_plain) else {
                    return Ok(Transformed::no(expr));
                };
                let rewritten = expr.transform_up(|expr| self.rewrite(expr, &none).map(Transformed::yes))?;
                rewritten.map_data(|expr| expr.cast_to(&own, &none))
            }),
            LogicalPlan::Union(union) => with_floats_alike(union).map(Transformed::yes),
            _ => {
                plan.apply_expressions(|expr| {
                    check_in_subqueries(expr, Use::Conjunct).map(|()| TreeNodeRecursion::Continue)
                })?;
                let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
                let rewritten = plan.map_expressions(|expr| {
                    let name = names.save(&expr);
                    Ok(expr
                        .transform_up(|expr| self.rewrite(expr, &schema).map(Transformed::yes))?
                        .update_data(|expr| name.restore(expr)))
                });
                rewritten?.map_data(LogicalPlan::recompute_schema)
            }
        };
        plan.transform_up_with_subqueries(rewrite).data()
    }
}

impl Exact {
    fn rewrite(&self, mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
        match &mut expr {
            Expr::AggregateFunction(call) => widen_sum(call.func.name(), &mut call.params.args, schema),
            Expr::WindowFunction(call) => widen_sum(call.fun.name(), &mut call.params.args, schema),
            Expr::ScalarFunction(call) if UNIFYING.contains(&call.func.name()) => return self.unify(expr, schema),
            Expr::ScalarFunction(call) => return Ok(function(call, schema)?.unwrap_or(expr)),
            Expr::Cast(to) if matches!(to.field.data_type(), DataType::Timestamp(..)) => with_seconds(&mut to.expr),
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Divide, right })
                if let Some(quotient) = rounded_quotient(left, right, schema) =>
            {
                return Ok(quotient);
            }
            Expr::Negative(inner) if inner.get_type(schema).is_ok_and(|own| own.is_signed_integer()) => {
                return Ok(checked(cast(lit(0), inner.get_type(schema)?), Operator::Minus, (**inner).clone()));
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) if can_overflow(*op) => {
                if let (Ok(a), Ok(b)) = (left.get_type(schema), right.get_type(schema))
                    && a.is_integer()
                    && b.is_integer()
                {
                    // A literal past the largest long is unsigned.
                    let common = if a == DataType::UInt64 || b == DataType::UInt64 {
                        DataType::Decimal128(20, 0)
                    } else {
                        BinaryTypeCoercer::new(&a, op, &b).get_result_type()?
                    };
                    let [left, right] = [left, right].map(|side| (**side).clone().cast_to(&common, schema));
                    return Ok(if common.is_integer() {
                        checked(left?, *op, right?)
                    } else {
                        Expr::BinaryExpr(BinaryExpr::new(left?.into(), *op, right?.into()))
                    });
                }
                return self.unify(expr, schema);
            }
            Expr::BinaryExpr(_) | Expr::Between(_) | Expr::InList(_) | Expr::Case(_) => {
                return self.unify(expr, schema);
            }
            _ => {}
        }
        Ok(expr)
    }

    /// Beside a float, a decimal becomes a float and not the reverse. Beside a timestamp or a uuid, text becomes one.
    fn unify(&self, expr: Expr, schema: &DFSchema) -> Result<Expr> {
        let (mut types, mut has_uuid) = (Vec::new(), false);
        let expr = expr
            .map_children(|child| {
                types.extend(child.get_type(schema));
                has_uuid |= matches!(&child, Expr::Column(column) if self.uuids.contains(&column.name));
                Ok(Transformed::no(child))
            })?
            .data;
        let is_comparison = !matches!(&expr, Expr::BinaryExpr(binary) if binary.op.is_numerical_operators() || binary.op == Operator::StringConcat);
        let float = [DataType::Float64, DataType::Float32].into_iter().find(|float| types.contains(float));
        let timestamp = types
            .iter()
            .find(|one| matches!(one, DataType::Timestamp(TimeUnit::Microsecond, _)))
            .filter(|_| is_comparison);
        let convert = |child: Expr| match (&child, &float, timestamp) {
            (Expr::Literal(number, _), Some(float), _) if number.data_type().is_decimal() => {
                // By way of its text, which rounds to the nearest float.
                Ok(cast(cast(child, DataType::Utf8), if is_comparison { float.clone() } else { DataType::Float64 }))
            }
            (_, Some(_), _) if child.get_type(schema).is_ok_and(|own| own.is_decimal()) => {
                Ok(cast(child, DataType::Float64))
            }
            (Expr::Literal(ScalarValue::Utf8(Some(text)), _), _, Some(timestamp))
                if !has_nanos(text) && !matches!(expr, Expr::Case(_)) =>
            {
                let mut child = child;
                with_seconds(&mut child);
                Ok(cast(child, timestamp.clone()))
            }
            (_, _, Some(timestamp)) if child.get_type(schema).is_ok_and(|own| own == DataType::Date32) => {
                Ok(cast(child, timestamp.clone()))
            }
            (Expr::Literal(ScalarValue::Utf8(Some(text)), _), ..)
                if has_uuid && let Some(uuid) = ValueKind::Uuid.parse(text) =>
            {
                Ok(lit(ValueKind::Uuid.text(&uuid)))
            }
            _ => Ok::<_, datafusion::error::DataFusionError>(child),
        };
        if float.is_none() && timestamp.is_none() && !has_uuid {
            return Ok(expr);
        }
        expr.clone().map_children(|child| convert(child).map(Transformed::yes)).data()
    }
}

/// What to compute in place of a call, if anything.
fn function(call: &ScalarFunction, schema: &DFSchema) -> Result<Option<Expr>> {
    Ok(match (call.func.name(), &call.args[..]) {
        // These go by way of a double.
        ("floor" | "ceil" | "trunc" | "round", [whole]) if whole.get_type(schema).is_ok_and(|own| own.is_integer()) => {
            Some(whole.clone())
        }
        // In nanoseconds, it could not be compared with the year 9999.
        ("now", []) => {
            Some(cast(Expr::ScalarFunction(call.clone()), DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into()))))
        }
        ("get_field", [map, Expr::Literal(key, _)]) if let Ok(DataType::Map(entries, _)) = map.get_type(schema) => {
            match entries.data_type() {
                DataType::Struct(pair) if !pair.is_empty() => {
                    Some(call.func.call(vec![map.clone(), lit(key.cast_to(pair[0].data_type())?)]))
                }
                _ => None,
            }
        }
        _ => None,
    })
}

/// The page's filter takes `2026-03-14 09:30`, and Arrow does not.
fn with_seconds(expr: &mut Expr) {
    if let Expr::Literal(ScalarValue::Utf8(Some(text)), _) = expr
        && text.len() == "2026-03-14 09:30".len()
        && text.find(':') == Some(13)
    {
        text.push_str(":00");
    }
}

/// Arrow cuts a quotient of decimals off after four more digits than the dividend has. This rounds it at six.
fn rounded_quotient(left: &Expr, right: &Expr, schema: &DFSchema) -> Option<Expr> {
    let digits = |side: &DataType| match side {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            Some((*precision, u8::try_from(*scale).ok()?))
        }
        other => other.is_integer().then_some((20, 0)),
    };
    let (a, b) = (left.get_type(schema).ok()?, right.get_type(schema).ok()?);
    let ((precision, scale), divisor) = (digits(&a).filter(|_| a.is_decimal() || b.is_decimal())?, digits(&b)?);
    let wanted = Some(precision + divisor.1 + 6).filter(|digits| *digits < DECIMAL256_MAX_PRECISION)?;
    let dividend = cast(left.clone(), DataType::Decimal256(precision + 3, scale as i8 + 3));
    let quotient = dividend / cast(right.clone(), DataType::Decimal256(divisor.0, divisor.1 as i8));
    let decimal = if wanted <= DECIMAL128_MAX_PRECISION { DataType::Decimal128 } else { DataType::Decimal256 };
    Some(cast(quotient, decimal(wanted, scale as i8 + 6)))
}

/// A sum of longs becomes a decimal, which no number of them can overflow.
fn widen_sum(function: &str, arguments: &mut [Expr], schema: &DFSchema) {
    let [argument] = arguments else { return };
    let wider = match (function, argument.get_type(schema)) {
        ("sum", Ok(DataType::Int64 | DataType::UInt64)) if !is_small(argument) => DataType::Decimal128(20, 0),
        ("sum" | "avg", Ok(DataType::Decimal128(precision, scale))) if precision > SAFE_DIGITS => {
            DataType::Decimal256(precision, scale)
        }
        _ => return,
    };
    *argument = cast(argument.clone(), wider);
}

/// As in `sum(CASE WHEN … THEN 1 ELSE 0 END)`, which is a count.
fn is_small(expr: &Expr) -> bool {
    match expr {
        Expr::Literal(ScalarValue::Int64(Some(number)), _) => i32::try_from(*number).is_ok(),
        Expr::Case(case) => {
            case.when_then_expr.iter().map(|(_, then)| then).chain(&case.else_expr).all(|value| is_small(value))
        }
        _ => false,
    }
}

/// IN compares floats by their bits, though = takes -0 for 0. This runs last, as the optimiser makes lists of ORs.
pub fn with_both_zeros(plan: LogicalPlan) -> Result<LogicalPlan> {
    let other_zero = |item: &Expr| match item.as_literal()? {
        ScalarValue::Float64(Some(zero @ 0.0)) => Some(lit(-zero)),
        ScalarValue::Float32(Some(zero @ 0.0)) => Some(lit(-zero)),
        _ => None,
    };
    let complete = |mut expr: Expr| {
        let Expr::InList(list) = &mut expr else { return Ok(Transformed::no(expr)) };
        let more: Vec<_> = list.list.iter().filter_map(other_zero).collect();
        list.list.extend(more);
        Ok(Transformed::yes(expr))
    };
    let rewrite = |plan: LogicalPlan| {
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(expr.transform_up(complete)?.update_data(|expr| name.restore(expr)))
        })
    };
    plan.transform_up_with_subqueries(rewrite).data()
}

fn with_floats_alike(union: Union) -> Result<LogicalPlan> {
    let has_float = |place: usize| {
        union
            .inputs
            .iter()
            .any(|input| input.schema().fields().get(place).is_some_and(|field| field.data_type().is_floating()))
    };
    let convert = |input: &Arc<LogicalPlan>| {
        let columns = input.schema().iter().enumerate().map(|(place, (qualifier, field))| {
            let column = Expr::Column(Column::from((qualifier, field)));
            if field.data_type().is_decimal() && has_float(place) {
                cast(column, DataType::Float64).alias_qualified(qualifier.cloned(), field.name())
            } else {
                column
            }
        });
        Ok(Arc::new(LogicalPlan::Projection(Projection::try_new(columns.collect(), input.clone())?)))
    };
    Union::try_new_with_loose_types(union.inputs.iter().map(convert).collect::<Result<_>>()?).map(LogicalPlan::Union)
}
