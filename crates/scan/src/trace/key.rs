//! The columns by which a row's new version is told from another row.

use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, PrimitiveType};

use crate::update_key::StoredColumns;

#[derive(Clone)]
pub struct TraceKey {
    pub columns: Vec<NestedField>,
    pub basis: KeyBasis,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KeyBasis {
    /// The identifier fields, or the columns that the user named. A row that differs in one of them is another row.
    Declared,
    /// The columns that are named like ids. An update may change some of them, but hardly all.
    Ids,
    /// The columns that the condition tests. An update may change them all.
    Condition,
}

impl TraceKey {
    pub(crate) fn of(stored: &StoredColumns, condition: &Predicate) -> Self {
        if !stored.key.is_empty() {
            return Self {
                columns: stored.key.clone(),
                basis: KeyBasis::Declared,
            };
        }
        let primitives = || {
            stored
                .fields
                .iter()
                .filter(|field| field.field_type.children().is_empty())
                .cloned()
        };
        let ids = Vec::from_iter(primitives().filter(is_id));
        if !ids.is_empty() {
            return Self {
                columns: ids,
                basis: KeyBasis::Ids,
            };
        }
        let tested = condition.field_ids();
        Self {
            columns: primitives()
                .filter(|field| tested.contains(&field.id))
                .collect(),
            basis: KeyBasis::Condition,
        }
    }

    /// For a key that the user may want to correct.
    pub(crate) fn note(&self) -> Option<String> {
        let names = Vec::from_iter(self.columns.iter().map(|field| &*field.name)).join(", ");
        let how = match self.basis {
            KeyBasis::Declared => return None,
            _ if names.is_empty() => {
                "an update cannot be told from a delete and an insert".to_owned()
            }
            _ => format!("an update is told by the same {names}"),
        };
        Some(format!(
            "The table has no identifier fields, so {how}. To choose the key, fill in Key columns."
        ))
    }
}

/// Such as `id`, `order_id`, `orderId` and TPC-H's `orderkey`.
fn is_id(field: &NestedField) -> bool {
    let name = field.name.to_lowercase();
    let last_word = name.rsplit(['_', ' ', '-']).next().unwrap_or_default();
    matches!(last_word, "id" | "uuid" | "guid" | "pk")
        || last_word.ends_with("key")
        || field.name.ends_with("Id")
        || field.field_type == PrimitiveType::Uuid.into()
}
