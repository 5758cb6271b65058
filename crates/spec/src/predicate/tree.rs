//! A predicate: a tree of ANDs and ORs whose leaves each test one field.

use crate::datum::Datum;
use crate::value_kind::ValueKind;

/// It has no NOT: parsing pushes that down into the tests.
#[derive(Debug, Clone, PartialEq)]
pub enum Predicate {
    /// Rules nothing out.
    Unknown,
    Never,
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Test(FieldTest),
}

#[derive(Debug, Clone, PartialEq)]
pub struct FieldTest {
    /// Of a column or, after projection, of a partition field.
    pub field_id: i32,
    pub kind: ValueKind,
    pub op: Op,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Op {
    IsNull,
    NotNull,
    Lt(Datum),
    LtEq(Datum),
    Gt(Datum),
    GtEq(Datum),
    In(Vec<Datum>),
    NotIn(Vec<Datum>),
    StartsWith(Vec<u8>),
    NotStartsWith(Vec<u8>),
    /// Only in a filter that was parsed [for rows](Purpose::Rows).
    Like {
        pattern: String,
        negated: bool,
        ignores_case: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FilterPurpose {
    /// The predicate may pass more rows than the condition does, under any engine's reading of it.
    Pruning,
    /// The predicate passes just the rows that the condition does, unless a part is unused.
    Rows,
}

/// A SQL condition, bound to a schema.
#[derive(Debug, Clone, PartialEq)]
pub struct BoundFilter {
    pub predicate: Predicate,
    /// The parts that are of no use for its purpose, as SQL.
    pub unused: Vec<String>,
}

impl Predicate {
    /// Sorted, and each once.
    pub fn field_ids(&self) -> Vec<i32> {
        let mut ids = match self {
            Self::Unknown | Self::Never => Vec::new(),
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::field_ids).collect(),
            Self::Test(test) => vec![test.field_id],
        };
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
