//! Function calls: which function a name means, and those that are more than a function of their arguments' values.

use sqlparser::ast;
use sqlparser::ast::FunctionArguments;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, wrong_arguments};
use super::expressions::concat;
use super::function_names::unknown_function;
use super::partition_transforms::{iceberg_transform, is_partition_transform};
use super::scope::Scope;
use super::special_functions::SPECIAL_NAMES;
use super::syntax::{arguments_of, function_name};
use super::typed::TypedExpr;
use super::{lambdas, window_functions};

/// They are called without brackets.
const NAMES_WITHOUT_BRACKETS: [&str; 3] = ["current_date", "current_timestamp", "localtimestamp"];

impl ClausePlanner<'_> {
    pub(crate) fn plan_function(
        &mut self,
        function: &ast::Function,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let name = function_name(function);
        let parts: Vec<_> = function
            .name
            .0
            .iter()
            .filter_map(|part| part.as_ident().cloned())
            .collect();
        // The parser takes some words, such as `user`, for calls.
        if function.args == FunctionArguments::None
            && !NAMES_WITHOUT_BRACKETS.contains(&&*name)
            && (name == "user" || scope.find(&parts)?.is_some())
        {
            return self.plan_column(&parts, scope);
        }
        let is_of_iceberg = matches!(&parts[..], [.., schema, _] if schema.value.eq_ignore_ascii_case("system"))
            && ["bucket", "truncate"].contains(&&*name);
        if parts.len() > 1 && !is_of_iceberg {
            return Err(PlanError::mistake(
                format!("there is no function {}", function.name),
                "Leave out what stands before the dot.",
            ));
        }
        if function.over.is_some() && window_functions::NAMES.contains(&&*name) {
            return self.plan_window_function(&name, function, scope);
        }
        if self.planner.is_aggregate(&name) {
            return self.plan_aggregate(&name, function, scope);
        }
        if window_functions::NAMES.contains(&&*name) {
            return Err(PlanError::mistake(
                format!("{name} needs a window"),
                "Add OVER (ORDER BY …).",
            ));
        }
        if !self.planner.is_scalar(&name) {
            return Err(unknown_function(&name, self.planner.state));
        }
        let has_modifier = matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment.is_some() || !list.clauses.is_empty());
        if has_modifier
            || function.over.is_some()
            || function.filter.is_some()
            || function.null_treatment.is_some()
            || !function.within_group.is_empty()
        {
            return Err(PlanError::mistake(
                format!("{name} is not an aggregate"),
                "Leave out DISTINCT, ORDER BY, FILTER and OVER.",
            ));
        }
        let arguments = arguments_of(function)?;
        if name == "datediff" && arguments.len() == 3 {
            return Err(wrong_arguments(&name, "date_diff('day', start, d)"));
        }
        if name == "unix_timestamp" && arguments.len() != 1 {
            return Err(wrong_arguments(
                &name,
                "to_unixtime(now()), or to_unixtime(parse_datetime(text, 'yyyy-MM-dd'))",
            ));
        }
        if lambdas::NAMES.contains(&&*name) {
            return self.plan_higher_order_call(&name, &arguments, scope);
        }
        let arguments = self.plan_all(arguments, scope)?;
        match &*name {
            "bucket" => iceberg_transform("bucket", arguments, parts.len()),
            "truncate" if is_of_iceberg || is_partition_transform(&arguments) => {
                iceberg_transform("$truncate", arguments, parts.len())
            }
            "concat" => concat(arguments),
            _ if SPECIAL_NAMES.contains(&&*name) => self.plan_special_function(&name, arguments),
            _ => self
                .planner
                .call_datafusion_function(&name, arguments.clone())?
                .map_or_else(|| TypedExpr::call(&name, arguments), Ok),
        }
    }
}
