//! Says what changed from each schema, partition spec and sort order to the next.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use icesonde_protocol::cell::Cell;
use icesonde_protocol::report::{
    EvolutionChange, EvolutionKind, EvolutionReport, EvolutionVersion,
};
use icesonde_spec::partition::{PartitionField, PartitionSpec, SortField, SortOrder, Transform};
use icesonde_spec::schema::{FlattenedField, NestedField, Schema};
use icesonde_table::columns::KnownColumns;
use icesonde_table::table::Table;

use crate::cells::TableCells;

const CHANGES_LISTED: usize = 50;

/// Lists every schema, spec and sort order, newest first, each with what it changed.
pub(crate) fn schema_report(table: &Table) -> EvolutionReport {
    let metadata = &table.metadata;
    let columns = &table.columns;

    let mut schemas = versions(
        metadata
            .schemas
            .iter()
            .map(|schema| (schema.schema_id, schema)),
        metadata.current_schema_id,
        schema_label,
        schema_changes,
    );
    for version in &mut schemas {
        let first = metadata
            .snapshots()
            .iter()
            .find(|snapshot| snapshot.schema_id == Some(version.id));
        version.first_used_ms = first.map(|snapshot| snapshot.timestamp_ms);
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
    EvolutionReport {
        schemas,
        specs,
        sort_orders,
    }
}

/// Orders versions by falling id, and compares each with the one that has the next lower id.
fn versions<'a, T: 'a>(
    by_id: impl Iterator<Item = (i32, &'a T)>,
    current_id: i32,
    describe: impl Fn(&T) -> String,
    compare: impl Fn(&T, &T) -> Vec<EvolutionChange>,
) -> Vec<EvolutionVersion> {
    let mut newest_first: Vec<_> = by_id.collect();
    newest_first.sort_by_key(|(id, _)| Reverse(*id));

    let mut versions = Vec::new();
    for (index, (id, new)) in newest_first.iter().enumerate() {
        let mut changes = match newest_first.get(index + 1) {
            Some((_, old)) => compare(old, new),
            None => Vec::new(),
        };
        let unlisted = changes.len().saturating_sub(CHANGES_LISTED);
        if unlisted >= 2 {
            changes.truncate(CHANGES_LISTED);
            changes.push(changed(format!("and {unlisted} more changes")));
        }
        versions.push(EvolutionVersion {
            id: *id,
            is_current: *id == current_id,
            description: describe(new),
            first_snapshot: Cell::Missing,
            first_used_ms: None,
            changes,
        });
    }
    versions
}

fn added(text: String) -> EvolutionChange {
    EvolutionChange {
        kind: EvolutionKind::Added,
        text,
    }
}

fn dropped(text: String) -> EvolutionChange {
    EvolutionChange {
        kind: EvolutionKind::Dropped,
        text,
    }
}

fn changed(text: String) -> EvolutionChange {
    EvolutionChange {
        kind: EvolutionKind::Changed,
        text,
    }
}

fn schema_label(schema: &Schema) -> String {
    let columns = schema.fields.len();
    let plural = if columns == 1 { "" } else { "s" };
    format!("{columns} column{plural}")
}

/// Compares two schemas by field id, so a name that was dropped and used again is two changes.
///
/// The fields inside one that was added or dropped are not listed.
pub(crate) fn schema_changes(old_schema: &Schema, new_schema: &Schema) -> Vec<EvolutionChange> {
    let old = old_schema.flatten();
    let new = new_schema.flatten();
    let old_by_id: HashMap<_, _> = old.iter().map(|placed| (placed.field.id, placed)).collect();
    let new_ids: HashSet<_> = new.iter().map(|placed| placed.field.id).collect();

    let mut changes = Vec::new();
    for placed in &old {
        let is_parent_kept = placed.parent_id.is_none_or(|id| new_ids.contains(&id));
        if is_parent_kept && !new_ids.contains(&placed.field.id) {
            changes.push(dropped(field_label(placed)));
        }
    }
    for placed in &new {
        if let Some(before) = old_by_id.get(&placed.field.id) {
            changes.extend(field_changes(before, placed));
        } else if placed
            .parent_id
            .is_none_or(|id| old_by_id.contains_key(&id))
        {
            changes.push(added(field_label(placed)));
        }
    }

    let is_in_both = |id: &i32| old_by_id.contains_key(id) && new_ids.contains(id);
    let old_order = old.iter().map(|placed| placed.field.id).filter(is_in_both);
    let new_order = new.iter().map(|placed| placed.field.id).filter(is_in_both);
    if !old_order.eq(new_order) {
        changes.push(changed("fields reordered".to_owned()));
    }

    let identifiers = identifier_ids(new_schema);
    if identifier_ids(old_schema) != identifiers {
        let names: Vec<_> = new
            .iter()
            .filter(|placed| identifiers.contains(&placed.field.id))
            .map(|placed| placed.path.as_str())
            .collect();
        let names = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        changes.push(changed(format!("identifier fields: {names}")));
    }
    changes
}

fn identifier_ids(schema: &Schema) -> HashSet<i32> {
    schema.identifier_field_ids.iter().copied().collect()
}

fn field_label(placed: &FlattenedField) -> String {
    let field = placed.field;
    format!("{} ({}, id {})", placed.path, field.field_type, field.id)
}

fn field_changes(before: &FlattenedField, after: &FlattenedField) -> Vec<EvolutionChange> {
    let old = before.field;
    let new = after.field;
    let path = &after.path;

    let mut changes = Vec::new();
    if old.name != new.name {
        changes.push(changed(format!("{} renamed to {path}", before.path)));
    }
    let old_type = old.field_type.to_string();
    let new_type = new.field_type.to_string();
    if old_type != new_type {
        changes.push(changed(format!("{path}: {old_type} to {new_type}")));
    }
    if old.required != new.required {
        changes.push(changed(format!("{path} made {}", requirement_name(new))));
    }
    let new_defaults = defaults_text(new);
    if defaults_text(old) != new_defaults {
        let defaults = new_defaults.as_deref().unwrap_or("removed");
        changes.push(changed(format!("{path}: default {defaults}")));
    }
    if old.doc != new.doc {
        changes.push(changed(format!("{path}: doc changed")));
    }
    changes
}

/// Returns the spec's word for whether a field may be null.
pub(crate) fn requirement_name(field: &NestedField) -> &'static str {
    if field.required {
        "required"
    } else {
        "optional"
    }
}

/// Writes a field's initial and write defaults, or returns `None` if it has neither.
pub(crate) fn defaults_text(field: &NestedField) -> Option<String> {
    match (&field.initial_default, &field.write_default) {
        (Some(initial), Some(write)) if initial == write => Some(initial.to_string()),
        (Some(initial), Some(write)) => Some(format!("initial {initial}, write {write}")),
        (Some(initial), None) => Some(format!("initial {initial}")),
        (None, Some(write)) => Some(format!("write {write}")),
        (None, None) => None,
    }
}

/// Lists a spec's fields, less the dropped ones, which format version 1 keeps as `void`.
pub(super) fn live_fields(spec: &PartitionSpec) -> impl Iterator<Item = &PartitionField> {
    spec.fields
        .iter()
        .filter(|field| field.term.transform != Transform::Void)
}

/// Compares two partition specs by their fields' terms. The dropped fields come first.
pub(crate) fn spec_changes(
    columns: &KnownColumns,
    old: &PartitionSpec,
    new: &PartitionSpec,
) -> Vec<EvolutionChange> {
    let mut changes = Vec::new();
    for field in live_fields(old) {
        if !live_fields(new).any(|other| other.term == field.term) {
            changes.push(dropped(partition_field_label(columns, field)));
        }
    }
    for field in live_fields(new) {
        match live_fields(old).find(|other| other.term == field.term) {
            None => changes.push(added(partition_field_label(columns, field))),
            Some(before) if before.name != field.name => {
                let renaming = format!("{} renamed to {}", before.name, field.name);
                changes.push(changed(renaming));
            }
            Some(_) => {}
        }
    }
    changes
}

fn partition_field_label(columns: &KnownColumns, field: &PartitionField) -> String {
    let expression = columns.expression(&field.term);
    if expression == field.name {
        format!("{expression} (id {})", field.field_id)
    } else {
        format!("{expression} as {} (id {})", field.name, field.field_id)
    }
}

/// Writes a sort order's fields with their directions, or says that it has none.
pub(crate) fn sort_label(columns: &KnownColumns, order: &SortOrder) -> String {
    if order.fields.is_empty() {
        "unsorted".to_owned()
    } else {
        sort_terms(columns, order).join(", ")
    }
}

fn sort_terms(columns: &KnownColumns, order: &SortOrder) -> Vec<String> {
    let term = |field: &SortField| {
        let expression = columns.expression(&field.term);
        let null_order = field.null_order.replace('-', " ");
        format!("{expression} {} {null_order}", field.direction)
    };
    order.fields.iter().map(term).collect()
}

fn sort_changes(old: &[String], new: &[String]) -> Vec<EvolutionChange> {
    let only_old = old.iter().filter(|term| !new.contains(term));
    let only_new = new.iter().filter(|term| !old.contains(term));

    let mut changes: Vec<_> = only_old.cloned().map(dropped).collect();
    changes.extend(only_new.cloned().map(added));
    if changes.is_empty() && old != new {
        changes.push(changed("fields reordered".to_owned()));
    }
    changes
}
