//! The six comparisons of SQL.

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
    pub fn negated_unless(self, holds: bool) -> Self {
        if holds {
            self
        } else {
            [
                Self::GtEq,
                Self::Gt,
                Self::LtEq,
                Self::Lt,
                Self::NotEq,
                Self::Eq,
            ][self as usize]
        }
    }

    pub fn mirrored(self) -> Self {
        [
            Self::Gt,
            Self::GtEq,
            Self::Lt,
            Self::LtEq,
            Self::Eq,
            Self::NotEq,
        ][self as usize]
    }

    pub fn sign(self) -> &'static str {
        ["<", "<=", ">", ">=", "=", "<>"][self as usize]
    }
}
