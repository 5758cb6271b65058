//! Says why a query cannot be planned, and where in its text.

use datafusion::error::DataFusionError;
use icesonde_core::{Cause, Problem};
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use crate::errors::to_problem;

/// The outcome of planning any part of a query.
pub(super) type Result<T> = std::result::Result<T, PlanError>;

/// The reason that a query cannot be planned.
#[derive(Debug)]
pub(crate) struct PlanError {
    /// What is wrong, and its remedy.
    pub problem: Box<Problem>,
    /// The part of the query that is at fault, if that is known.
    pub span: Option<Span>,
}

impl PlanError {
    /// Makes an error that has no span yet.
    pub(super) fn new(cause: Cause, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Problem::new(cause, detail).with_remedy(remedy).into()
    }

    /// Makes the error for a query that Trino would refuse too.
    pub(super) fn mistake(detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Cause::BadInput, detail, remedy)
    }

    /// Makes the error that says that `form`, which may be good SQL elsewhere, does not run here.
    pub(super) fn unsupported(form: &str, remedy: impl Into<String>) -> Self {
        Self::new(
            Cause::Unsupported,
            format!("{form} does not run here"),
            remedy,
        )
    }

    /// Points the error at `span`, unless it already has one, which is then the narrower.
    pub(super) fn at(mut self, span: Span) -> Self {
        if self.span.is_none() && span != Span::empty() {
            self.span = Some(span);
        }
        self
    }
}

impl From<Problem> for PlanError {
    fn from(problem: Problem) -> Self {
        Self {
            problem: problem.into(),
            span: None,
        }
    }
}

impl From<DataFusionError> for PlanError {
    fn from(error: DataFusionError) -> Self {
        to_problem(error).into()
    }
}

/// Makes the error for a call whose arguments do not fit, with an example of one that is right.
pub(super) fn wrong_arguments(name: &str, example: &str) -> PlanError {
    PlanError::mistake(
        format!("{name} does not take these arguments"),
        format!("Write it as {example}."),
    )
}

/// Makes the error for a call with `count` arguments, where the function takes another number.
pub(super) fn wrong_argument_count(name: &str, count: usize) -> PlanError {
    PlanError::mistake(
        format!("{name} does not take {count} arguments"),
        "Check its arguments and brackets.",
    )
}

/// Makes the error for a kind of expression that the planner does not know.
pub(super) fn unsupported_expression(expr: &ast::Expr) -> PlanError {
    PlanError::unsupported(
        &format!("the expression {:.80}", expr.to_string()),
        "Write it with Trino's functions and operators.",
    )
}
