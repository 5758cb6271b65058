//! What a form offers or suggests for one table.

use std::collections::BTreeSet;

use icesonde_maintenance::expire_snapshots::usual_settings;
use icesonde_spec::metadata::MAIN_BRANCH;
use icesonde_spec::partition::Transform;
use icesonde_spec::schema::{PrimitiveType, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_transaction::actions::refs::ref_kind;
use icesonde_transaction::actions::schema_edit::ColumnPath;
use icesonde_transaction::actions::update_spec::named_terms;
use icesonde_transaction::base::BaseVersion;

use crate::ages::short_age;
use crate::change::preview::builder::terms_text;

/// A list from which something must be chosen.
fn choices(all: impl IntoIterator<Item = (String, String)>) -> Vec<(String, String)> {
    let all = Vec::from_iter(all);
    [(
        String::new(),
        if all.is_empty() {
            "There is none"
        } else {
            "Choose…"
        }
        .to_owned(),
    )]
    .into_iter()
    .chain(all)
    .collect()
}

fn listed(base: &BaseVersion, fits: impl Fn(&ColumnPath) -> bool) -> Vec<(String, String)> {
    let all = base
        .schema()
        .map(ColumnPath::all)
        .unwrap_or_default()
        .into_iter()
        .filter(|one| !one.is_in_map_key() && fits(one));
    choices(all.map(|one| {
        (
            one.name(),
            format!("{} ({})", one.path().join("."), one.field.field_type),
        )
    }))
}

pub(super) fn named_columns(base: &BaseVersion) -> Vec<(String, String)> {
    listed(base, |one| one.is_named())
}

pub(super) fn required_columns(base: &BaseVersion) -> Vec<(String, String)> {
    listed(base, |one| one.field.required)
}

pub(super) fn widenable_columns(base: &BaseVersion) -> Vec<(String, String)> {
    use PrimitiveType::{Decimal, Float, Int};
    listed(base, |one| {
        matches!(
            one.field.field_type,
            Type::Primitive(
                Int | Float
                    | Decimal {
                        precision: ..38,
                        ..
                    }
            )
        )
    })
}

pub(super) fn column_places(base: &BaseVersion) -> Vec<(String, String)> {
    let after = named_columns(base)
        .into_iter()
        .skip(1)
        .map(|(name, _)| (name.clone(), format!("After {name}")));
    [(String::new(), "First".to_owned())]
        .into_iter()
        .chain(after)
        .collect()
}

pub(super) fn refs(base: &BaseVersion) -> Vec<(String, String)> {
    choices(
        base.metadata()
            .refs
            .iter()
            .map(|(name, one)| (name.clone(), format!("{name} ({})", ref_kind(one.ref_type)))),
    )
}

pub(super) fn droppable_refs(base: &BaseVersion) -> Vec<(String, String)> {
    choices(
        refs(base)
            .into_iter()
            .skip(1)
            .filter(|(name, _)| name != MAIN_BRANCH),
    )
}

/// The columns whose partitions may be stretches of time.
pub(super) fn dated_columns(base: &BaseVersion) -> Vec<(String, String)> {
    let columns = base
        .schema()
        .map(|schema| schema.flatten())
        .unwrap_or_default();
    let terms = base
        .metadata()
        .partition_specs
        .iter()
        .flat_map(|spec| &spec.fields)
        .map(|field| &field.term);
    let ids = BTreeSet::from_iter(
        terms
            .filter(|term| {
                !matches!(
                    term.transform,
                    Transform::Bucket(_) | Transform::Truncate(_)
                )
            })
            .flat_map(|term| &term.source_ids),
    );
    let may_be_dated = |kind| {
        matches!(
            kind,
            ValueKind::Date | ValueKind::Timestamp { .. } | ValueKind::String
        )
    };
    let sources = columns.into_iter().filter(|one| {
        ids.contains(&one.field.id) && may_be_dated(one.field.field_type.value_kind())
    });
    [(String::new(), "The first dated column".to_owned())]
        .into_iter()
        .chain(sources.map(|one| (one.field.id.to_string(), one.path)))
        .collect()
}

pub(super) fn usual_age(base: &BaseVersion) -> String {
    usual_settings(base.version.table())
        .map(|(age_ms, _)| short_age(age_ms))
        .unwrap_or_default()
}

pub(super) fn usual_count(base: &BaseVersion) -> String {
    usual_settings(base.version.table())
        .map(|(_, count)| count.to_string())
        .unwrap_or_default()
}

pub(super) fn usual_key(base: &BaseVersion) -> String {
    let names = base.schema().map(|schema| {
        Vec::from_iter(
            schema
                .identifier_field_ids
                .iter()
                .map(|id| base.version.column_name(*id)),
        )
    });
    names
        .ok()
        .filter(|names| !names.is_empty())
        .map_or("e.g. id".to_owned(), |names| names.join(", "))
}

pub(super) fn current_partitioning(base: &BaseVersion) -> String {
    let (Ok(schema), Ok(spec)) = (base.schema(), base.spec()) else {
        return String::new();
    };
    format!("now {}", terms_text(&named_terms(schema, spec)))
}
