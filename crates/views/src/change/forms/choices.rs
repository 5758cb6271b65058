//! Works out what a form offers or suggests for one table.

use std::collections::BTreeSet;

use icesonde_maintenance::expire_snapshots::effective_retention;
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::partition::Transform;
use icesonde_spec::schema::{PrimitiveType, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_transaction::actions::column_path::ColumnPath;
use icesonde_transaction::actions::refs::ref_type_name;
use icesonde_transaction::actions::update_spec::named_terms;
use icesonde_transaction::base::BaseVersion;

use crate::ages::short_age;
use crate::change::preview::builder::terms_text;

/// Pairs of a value and its label.
type FormChoices = Vec<(String, String)>;

/// Puts an empty value with this label first, where it is the default.
fn with_default(label: &str, mut choices: FormChoices) -> FormChoices {
    choices.insert(0, (String::new(), label.to_owned()));
    choices
}

/// Puts a prompt first, for a list from which something must be chosen.
fn with_prompt(choices: FormChoices) -> FormChoices {
    let prompt = if choices.is_empty() {
        "None available"
    } else {
        "Choose…"
    };
    with_default(prompt, choices)
}

/// Lists the current schema's columns that pass a test, less those in a map's key.
fn columns_where(base: &BaseVersion, is_offered: fn(&ColumnPath) -> bool) -> FormChoices {
    let columns = base.schema().map(ColumnPath::all).unwrap_or_default();
    columns
        .into_iter()
        .filter(|column| !column.is_in_map_key() && is_offered(column))
        .map(|column| {
            let label = format!("{} ({})", column.path().join("."), column.field.field_type);
            (column.name(), label)
        })
        .collect()
}

/// Offers the columns that have a name of their own, unlike a list's element or a map's value.
pub(super) fn named_columns(base: &BaseVersion) -> FormChoices {
    with_prompt(columns_where(base, |column| column.is_struct_field()))
}

/// Offers the columns that can be made optional.
pub(super) fn required_columns(base: &BaseVersion) -> FormChoices {
    with_prompt(columns_where(base, |column| column.field.required))
}

/// Offers the columns whose type has a wider one.
pub(super) fn widenable_columns(base: &BaseVersion) -> FormChoices {
    with_prompt(columns_where(base, |column| {
        match column.field.field_type {
            Type::Primitive(PrimitiveType::Int | PrimitiveType::Float) => true,
            Type::Primitive(PrimitiveType::Decimal { precision, .. }) => precision < 38,
            _ => false,
        }
    }))
}

/// Offers the positions that a column can move to: first, or after another.
pub(super) fn column_positions(base: &BaseVersion) -> FormChoices {
    let after = columns_where(base, |column| column.is_struct_field())
        .into_iter()
        .map(|(name, _)| (name.clone(), format!("After {name}")));
    with_default("First", after.collect())
}

fn labelled_refs(base: &BaseVersion) -> FormChoices {
    let refs = base.metadata().refs.iter();
    refs.map(|(name, reference)| {
        let label = format!("{name} ({})", ref_type_name(reference.ref_type));
        (name.clone(), label)
    })
    .collect()
}

/// Offers every branch and tag.
pub(super) fn refs(base: &BaseVersion) -> FormChoices {
    with_prompt(labelled_refs(base))
}

/// Offers every branch and tag but `main`.
pub(super) fn droppable_refs(base: &BaseVersion) -> FormChoices {
    let mut refs = labelled_refs(base);
    refs.retain(|(name, _)| name != MAIN_BRANCH);
    with_prompt(refs)
}

/// Offers, by field id, the columns whose partitions may be stretches of time.
pub(super) fn dated_columns(base: &BaseVersion) -> FormChoices {
    let source_ids: BTreeSet<_> = base
        .metadata()
        .partition_specs
        .iter()
        .flat_map(|spec| &spec.fields)
        .map(|field| &field.term)
        .filter(|term| {
            !matches!(
                term.transform,
                Transform::Bucket(_) | Transform::Truncate(_)
            )
        })
        .flat_map(|term| &term.source_ids)
        .collect();

    let mut choices = Vec::new();
    for column in base.schema().map(Schema::flatten).unwrap_or_default() {
        let may_be_dated = matches!(
            column.field.field_type.value_kind(),
            ValueKind::Date | ValueKind::Timestamp { .. } | ValueKind::String
        );
        if may_be_dated && source_ids.contains(&column.field.id) {
            choices.push((column.field.id.to_string(), column.path));
        }
    }
    with_default("First date or time column", choices)
}

/// Suggests the age at which snapshots expire by default, or nothing if that cannot be read.
pub(super) fn usual_age(base: &BaseVersion) -> String {
    effective_retention(base.version.table())
        .map(|retention| short_age(retention.max_age_ms))
        .unwrap_or_default()
}

/// Suggests how many snapshots an expiry keeps by default, or nothing if that cannot be read.
pub(super) fn usual_count(base: &BaseVersion) -> String {
    effective_retention(base.version.table())
        .map(|retention| retention.retain_last.to_string())
        .unwrap_or_default()
}

/// Suggests the table's identifier fields as an upsert's key, or an example if it has none.
pub(super) fn usual_key(base: &BaseVersion) -> String {
    match base.schema() {
        Ok(schema) if !schema.identifier_field_ids.is_empty() => {
            let ids = schema.identifier_field_ids.iter();
            Vec::from_iter(ids.map(|id| base.version.column_name(*id))).join(", ")
        }
        _ => "e.g. id".to_owned(),
    }
}

/// Says how the table is partitioned now, or nothing if its schema or its spec is missing.
pub(super) fn current_partitioning(base: &BaseVersion) -> String {
    let (Ok(schema), Ok(spec)) = (base.schema(), base.spec()) else {
        return String::new();
    };
    format!("currently {}", terms_text(&named_terms(schema, spec)))
}
