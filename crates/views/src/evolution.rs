//! A schema's fields, and what changed between schemas, specs and sort orders.

use std::collections::{HashMap, HashSet};

use icesonde_protocol::cell::Cell;
use icesonde_protocol::report::{ChangeKind, EvolutionChange, EvolutionVersion, SchemaReport};
use icesonde_spec::partition::{PartitionField, PartitionSpec, SortField, SortOrder, Transform};
use icesonde_spec::schema::{NestedField, PlacedField, Schema};
use icesonde_table::columns::KnownColumns;
use icesonde_table::table::Table;

use crate::cells::TableCells;

const CHANGES_LISTED: usize = 50;

pub(super) fn defaults(field: &NestedField) -> Option<String> {
    match (&field.initial_default, &field.write_default) {
        (Some(initial), Some(write)) if initial == write => Some(initial.to_string()),
        (Some(initial), Some(write)) => Some(format!("initial {initial}, write {write}")),
        (Some(initial), None) => Some(format!("initial {initial}")),
        (None, write) => write.as_ref().map(|write| format!("write {write}")),
    }
}

pub(crate) fn schema_report(table: &Table) -> SchemaReport {
    let (metadata, columns) = (&table.metadata, &table.columns);
    let mut schemas = versions(
        metadata
            .schemas
            .iter()
            .map(|schema| (schema.schema_id, schema)),
        metadata.current_schema_id,
        |schema| {
            format!(
                "{} column{}",
                schema.fields.len(),
                if schema.fields.len() == 1 { "" } else { "s" }
            )
        },
        schema_changes,
    );
    for version in &mut schemas {
        let first = metadata
            .snapshots()
            .iter()
            .find(|snapshot| snapshot.schema_id == Some(version.id));
        version.first_snapshot = table.snapshot_cell(first.map(|snapshot| snapshot.snapshot_id));
    }
    let specs = versions(
        metadata
            .partition_specs
            .iter()
            .map(|spec| (spec.spec_id, spec)),
        metadata.default_spec_id,
        |spec| columns.spec_label(spec),
        |old, new| spec_changes(columns, old, new),
    );
    let sort_orders = versions(
        metadata
            .sort_orders
            .iter()
            .map(|order| (order.order_id, order)),
        metadata.default_sort_order_id,
        |order| sort_label(columns, order),
        |old, new| sort_changes(&sort_terms(columns, old), &sort_terms(columns, new)),
    );
    SchemaReport {
        schemas,
        specs,
        sort_orders,
    }
}

fn versions<'a, T: 'a>(
    all: impl Iterator<Item = (i32, &'a T)>,
    current_id: i32,
    describe: impl Fn(&T) -> String,
    compare: impl Fn(&T, &T) -> Vec<EvolutionChange>,
) -> Vec<EvolutionVersion> {
    let mut all: Vec<_> = all.collect();
    all.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
    let versions = all.iter().enumerate().map(|(index, (id, new))| {
        let mut changes = all
            .get(index + 1)
            .map(|(_, old)| compare(old, new))
            .unwrap_or_default();
        if let more @ 2.. = changes.len().saturating_sub(CHANGES_LISTED) {
            changes.truncate(CHANGES_LISTED);
            changes.push(changed(format!("and {more} more changes")));
        }
        EvolutionVersion {
            id: *id,
            is_current: *id == current_id,
            description: describe(new),
            first_snapshot: Cell::Missing,
            changes,
        }
    });
    versions.collect()
}

fn added(text: String) -> EvolutionChange {
    EvolutionChange {
        kind: ChangeKind::Added,
        text,
    }
}

fn dropped(text: String) -> EvolutionChange {
    EvolutionChange {
        kind: ChangeKind::Dropped,
        text,
    }
}

fn changed(text: String) -> EvolutionChange {
    EvolutionChange {
        kind: ChangeKind::Changed,
        text,
    }
}

/// By field id, so a name that was dropped and used again is two changes.
pub(crate) fn schema_changes(old_schema: &Schema, new_schema: &Schema) -> Vec<EvolutionChange> {
    let (old, new) = (old_schema.flatten(), new_schema.flatten());
    let old_by_id: HashMap<_, _> = old.iter().map(|placed| (placed.field.id, placed)).collect();
    let new_ids: HashSet<_> = new.iter().map(|placed| placed.field.id).collect();
    let named = |placed: &PlacedField| {
        format!(
            "{} ({}, id {})",
            placed.path, placed.field.field_type, placed.field.id
        )
    };

    let mut changes = Vec::new();
    for placed in &old {
        if !new_ids.contains(&placed.field.id)
            && placed
                .parent_id
                .is_none_or(|parent| new_ids.contains(&parent))
        {
            changes.push(dropped(named(placed)));
        }
    }
    for placed in &new {
        match old_by_id.get(&placed.field.id) {
            Some(before) => changes.extend(field_changes(before, placed).map(changed)),
            None if placed
                .parent_id
                .is_none_or(|id| old_by_id.contains_key(&id)) =>
            {
                changes.push(added(named(placed)))
            }
            None => {}
        }
    }
    let kept = |id: &i32| old_by_id.contains_key(id) && new_ids.contains(id);
    if !old
        .iter()
        .map(|one| one.field.id)
        .filter(kept)
        .eq(new.iter().map(|one| one.field.id).filter(kept))
    {
        changes.push(changed("fields reordered".to_owned()));
    }
    let identifiers = |schema: &Schema| {
        schema
            .identifier_field_ids
            .iter()
            .copied()
            .collect::<HashSet<_>>()
    };
    if identifiers(old_schema) != identifiers(new_schema) {
        let is_identifier =
            |one: &&PlacedField| new_schema.identifier_field_ids.contains(&one.field.id);
        let names: Vec<_> = new
            .iter()
            .filter(is_identifier)
            .map(|one| one.path.as_str())
            .collect();
        changes.push(changed(format!(
            "identifier fields: {}",
            if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            }
        )));
    }
    changes
}

fn field_changes(before: &PlacedField, after: &PlacedField) -> impl Iterator<Item = String> {
    let (old, new, path) = (before.field, after.field, &after.path);
    let (old_type, new_type) = (old.field_type.to_string(), new.field_type.to_string());
    let changes = [
        (old.name != new.name).then(|| format!("{} renamed to {path}", before.path)),
        (old_type != new_type).then(|| format!("{path}: {old_type} to {new_type}")),
        (old.required != new.required).then(|| {
            format!(
                "{path} made {}",
                if new.required { "required" } else { "optional" }
            )
        }),
        (defaults(old) != defaults(new)).then(|| {
            format!(
                "{path}: default {}",
                defaults(new).unwrap_or("removed".into())
            )
        }),
        (old.doc != new.doc).then(|| format!("{path}: doc changed")),
    ];
    changes.into_iter().flatten()
}

/// Version 1 keeps a dropped field as `void`.
pub(super) fn live_fields(spec: &PartitionSpec) -> impl Iterator<Item = &PartitionField> {
    spec.fields
        .iter()
        .filter(|field| field.term.transform != Transform::Void)
}

pub(crate) fn spec_changes(
    columns: &KnownColumns,
    old: &PartitionSpec,
    new: &PartitionSpec,
) -> Vec<EvolutionChange> {
    let named = |field: &PartitionField| match columns.expression(&field.term) {
        plain if plain == field.name => format!("{plain} (id {})", field.field_id),
        expression => format!("{expression} as {} (id {})", field.name, field.field_id),
    };
    let name_in = |spec, field: &PartitionField| {
        live_fields(spec)
            .find(|other| other.term == field.term)
            .map(|same| &same.name)
    };
    let gone = live_fields(old)
        .filter(|field| name_in(new, field).is_none())
        .map(|field| dropped(named(field)));
    let rest = live_fields(new).filter_map(|field| match name_in(old, field) {
        None => Some(added(named(field))),
        Some(name) => {
            (*name != field.name).then(|| changed(format!("{name} renamed to {}", field.name)))
        }
    });
    gone.chain(rest).collect()
}

pub(crate) fn sort_label(columns: &KnownColumns, order: &SortOrder) -> String {
    if order.fields.is_empty() {
        "unsorted".to_owned()
    } else {
        sort_terms(columns, order).join(", ")
    }
}

fn sort_terms(columns: &KnownColumns, order: &SortOrder) -> Vec<String> {
    let term = |field: &SortField| {
        format!(
            "{} {} {}",
            columns.expression(&field.term),
            field.direction,
            field.null_order.replace('-', " ")
        )
    };
    order.fields.iter().map(term).collect()
}

fn sort_changes(old: &[String], new: &[String]) -> Vec<EvolutionChange> {
    let gone = old
        .iter()
        .filter(|term| !new.contains(term))
        .cloned()
        .map(dropped);
    let changes: Vec<_> = gone
        .chain(
            new.iter()
                .filter(|term| !old.contains(term))
                .cloned()
                .map(added),
        )
        .collect();
    if changes.is_empty() && old != new {
        vec![changed("fields reordered".to_owned())]
    } else {
        changes
    }
}
