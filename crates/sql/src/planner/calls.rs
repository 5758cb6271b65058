//! Decides which kind of function a call means, and hands it to the planner of that kind.

use sqlparser::ast;
use sqlparser::ast::{FunctionArguments, Ident};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, wrong_arguments};
use super::expressions::concat;
use super::function_names::unknown_function;
use super::partition_transforms::{call_transform, fits_truncate_transform, is_system_transform};
use super::scope::Scope;
use super::special_functions::SPECIAL_NAMES;
use super::syntax::{arguments_of, function_name, identifiers};
use super::typed::TypedExpr;
use super::{lambdas, window_functions};

/// The functions that are called without brackets, even where a column has the same name.
const NAMES_WITHOUT_BRACKETS: [&str; 3] = ["current_date", "current_timestamp", "localtimestamp"];

impl ClausePlanner<'_> {
    /// Plans a call of a scalar function, an aggregate or a window function.
    pub(super) fn plan_function(
        &mut self,
        function: &ast::Function,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let name = function_name(function);
        let parts = identifiers(&function.name);
        // The parser takes some words, such as `user`, for calls.
        if function.args == FunctionArguments::None
            && !NAMES_WITHOUT_BRACKETS.contains(&&*name)
            && (name == "user" || scope.find(&parts)?.is_some())
        {
            return self.plan_column(&parts, scope);
        }
        if parts.len() > 1 && !is_system_transform(&name, &parts) {
            return Err(PlanError::mistake(
                format!("there is no function {}", function.name),
                "Leave out the prefix before the dot.",
            ));
        }

        let is_window_function = window_functions::NAMES.contains(&&*name);
        if is_window_function && let Some(over) = &function.over {
            return self.plan_window_function(&name, function, over, scope);
        }
        if self.planner.is_aggregate(&name) {
            return self.plan_aggregate(&name, function, scope);
        }
        if is_window_function {
            return Err(PlanError::mistake(
                format!("{name} needs a window"),
                "Add OVER (ORDER BY …).",
            ));
        }

        if !self.planner.is_scalar(&name) {
            return Err(unknown_function(&name, self.planner.state));
        }
        if has_aggregate_syntax(function) {
            return Err(PlanError::mistake(
                format!("{name} is not an aggregate"),
                "Leave out DISTINCT, ORDER BY, FILTER and OVER.",
            ));
        }
        self.plan_scalar_function(&name, &parts, arguments_of(function)?, scope)
    }

    /// `name` is the last of `name_parts`, in lower case.
    fn plan_scalar_function(
        &mut self,
        name: &str,
        name_parts: &[Ident],
        arguments: Vec<&ast::Expr>,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        if name == "datediff" && arguments.len() == 3 {
            return Err(wrong_arguments(name, "date_diff('day', start, d)"));
        }
        if name == "unix_timestamp" && arguments.len() != 1 {
            let example = "to_unixtime(now()), or to_unixtime(parse_datetime(text, 'yyyy-MM-dd'))";
            return Err(wrong_arguments(name, example));
        }
        if lambdas::NAMES.contains(&name) {
            return self.plan_higher_order_call(name, &arguments, scope);
        }

        let arguments = self.plan_all(arguments, scope)?;
        match name {
            "bucket" => call_transform("bucket", arguments, name_parts.len()),
            "truncate"
                if is_system_transform(name, name_parts) || fits_truncate_transform(&arguments) =>
            {
                call_transform("$truncate", arguments, name_parts.len())
            }
            "concat" => concat(arguments),
            _ if SPECIAL_NAMES.contains(&name) => self.plan_special_function(name, arguments),
            _ => match self.planner.call_datafusion_function(name, &arguments)? {
                Some(result) => Ok(result),
                None => TypedExpr::call(name, arguments),
            },
        }
    }
}

/// Returns whether the call has a part that only an aggregate or a window function can have.
fn has_aggregate_syntax(function: &ast::Function) -> bool {
    let has_modifier = match &function.args {
        FunctionArguments::List(list) => {
            list.duplicate_treatment.is_some() || !list.clauses.is_empty()
        }
        _ => false,
    };
    has_modifier
        || function.over.is_some()
        || function.filter.is_some()
        || function.null_treatment.is_some()
        || !function.within_group.is_empty()
}
