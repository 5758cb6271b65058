//! The columns by which a row's new version is told from another row.

use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, PrimitiveType};

use crate::update_key::KeyedColumns;

/// The key by which a trace recognises an update.
#[derive(Clone)]
pub(super) struct TraceKey {
    /// The key's columns, of which there may be none.
    pub columns: Vec<NestedField>,
    pub basis: KeyBasis,
}

/// How a key's columns were chosen, which says how far they can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyBasis {
    /// They are the identifier fields, or the columns that the user named. A row that differs in
    /// one of them is another row.
    Declared,
    /// They are named like ids. An update may change some of them, but hardly all.
    Ids,
    /// They are the columns that the condition tests. An update may change them all.
    Condition,
}

impl TraceKey {
    /// Takes the declared key or, failing that, guesses one from the top-level primitive columns.
    pub(super) fn choose(stored: &KeyedColumns, condition: &Predicate) -> Self {
        if !stored.key.is_empty() {
            return Self {
                columns: stored.key.clone(),
                basis: KeyBasis::Declared,
            };
        }

        let primitives = || {
            let fields = stored.fields.iter();
            fields
                .filter(|field| field.field_type.children().is_empty())
                .cloned()
        };
        let id_columns: Vec<_> = primitives().filter(looks_like_id).collect();
        if !id_columns.is_empty() {
            return Self {
                columns: id_columns,
                basis: KeyBasis::Ids,
            };
        }

        let tested_ids = condition.field_ids();
        Self {
            columns: primitives()
                .filter(|field| tested_ids.contains(&field.id))
                .collect(),
            basis: KeyBasis::Condition,
        }
    }

    /// Returns a note on a guessed key, which the user may want to correct.
    pub(super) fn note(&self) -> Option<String> {
        if self.basis == KeyBasis::Declared {
            return None;
        }
        let names: Vec<_> = self.columns.iter().map(|field| &*field.name).collect();
        let names = names.join(", ");
        let consequence = if names.is_empty() {
            "an update cannot be distinguished from a delete and an insert".to_owned()
        } else {
            format!("updates are matched on {names}")
        };
        Some(format!(
            "The table has no identifier fields, so {consequence}. To choose the key, fill in Key \
             columns."
        ))
    }
}

/// Accepts any UUID, and names such as `id`, `order_id`, `orderId` and TPC-H's `orderkey`.
fn looks_like_id(field: &NestedField) -> bool {
    let name = field.name.to_lowercase();
    let last_word = name.rsplit(['_', ' ', '-']).next().unwrap_or_default();
    matches!(last_word, "id" | "uuid" | "guid" | "pk")
        || last_word.ends_with("key")
        || field.name.ends_with("Id")
        || field.field_type == PrimitiveType::Uuid.into()
}
