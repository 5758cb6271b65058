//! The six comparisons of SQL.

use sqlparser::ast::BinaryOperator;

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Lt,
    LtEq,
    Gt,
    GtEq,
    Eq,
    NotEq,
}

impl Comparison {
    pub fn of(operator: &BinaryOperator) -> Option<Self> {
        Some(match operator {
            BinaryOperator::Lt => Self::Lt,
            BinaryOperator::LtEq => Self::LtEq,
            BinaryOperator::Gt => Self::Gt,
            BinaryOperator::GtEq => Self::GtEq,
            BinaryOperator::Eq => Self::Eq,
            BinaryOperator::NotEq => Self::NotEq,
            _ => return None,
        })
    }

    pub fn negated_unless(self, holds: bool) -> Self {
        if holds { self } else { [Self::GtEq, Self::Gt, Self::LtEq, Self::Lt, Self::NotEq, Self::Eq][self as usize] }
    }

    pub fn mirrored(self) -> Self {
        [Self::Gt, Self::GtEq, Self::Lt, Self::LtEq, Self::Eq, Self::NotEq][self as usize]
    }

    pub fn sign(self) -> &'static str {
        ["<", "<=", ">", ">=", "=", "<>"][self as usize]
    }
}
