//! Why a query cannot be planned, and where.

use datafusion::error::DataFusionError;
use icesonde_core::{Cause, Problem};
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use crate::errors::to_problem;

#[derive(Debug)]
pub struct PlanError {
    pub problem: Box<Problem>,
    pub span: Option<Span>,
}

impl PlanError {
    pub(super) fn new(cause: Cause, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Problem::new(cause, detail).remedy(remedy).into()
    }

    /// Trino would refuse it too.
    pub(super) fn mistake(detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Cause::BadInput, detail, remedy)
    }

    /// `form` may be good SQL elsewhere.
    pub(super) fn unsupported(form: &str, remedy: impl Into<String>) -> Self {
        Self::new(
            Cause::Unsupported,
            format!("{form} does not run here"),
            remedy,
        )
    }

    /// Unless it already has a place, which is then the narrower one.
    pub(super) fn at(self, span: Span) -> Self {
        Self {
            span: self
                .span
                .or(Some(span).filter(|span| *span != Span::empty())),
            ..self
        }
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

pub(crate) type Result<T> = std::result::Result<T, PlanError>;

pub(crate) fn wrong_arguments(name: &str, example: &str) -> PlanError {
    PlanError::mistake(
        format!("{name} does not take these arguments"),
        format!("Write it as {example}."),
    )
}

pub(crate) fn unsupported_expression(expr: &ast::Expr) -> PlanError {
    PlanError::unsupported(
        &format!("the expression {:.80}", expr.to_string()),
        "Write it with Trino's functions and operators.",
    )
}
