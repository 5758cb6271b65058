//! Previews changes to the schema, the partitioning and the properties.

use icesonde_core::name::dotted_name;
use icesonde_protocol::cell::Cell;
use icesonde_spec::metadata::TableMetadata;
use icesonde_transaction::actions::update_properties::PropertyChange;
use icesonde_transaction::actions::update_schema::{
    ColumnChange, PropertyEffect, UpdateSchemaPlan,
};
use icesonde_transaction::actions::update_spec::UpdateSpecPlan;

use super::builder::{Preview, code, terms_text};

const SPEC_TITLE: &str = "Change the partition spec";

fn schema_title(plan: &UpdateSchemaPlan) -> String {
    let name = dotted_name(&plan.path);
    match plan.change {
        ColumnChange::Add(_) => format!("Add the column {name}"),
        ColumnChange::Rename { .. } => format!("Rename the column {name}"),
        ColumnChange::Widen { .. } => format!("Widen the column {name}"),
        ColumnChange::MakeOptional => format!("Make the column {name} optional"),
        ColumnChange::Move { .. } => format!("Move the column {name}"),
        ColumnChange::Drop(_) => format!("Drop the column {name}"),
    }
}

/// Says that a column already is as it was asked to be.
pub(super) fn unchanged_schema(plan: &UpdateSchemaPlan) -> Preview {
    Preview::new(schema_title(plan)).text(match plan.change {
        ColumnChange::Rename { .. } => "The column already has that name.",
        ColumnChange::Widen { .. } => "The column already has that type.",
        ColumnChange::MakeOptional => "The column is already optional.",
        _ => "The column is already in that position.",
    })
}

/// Shows a change of one column, and the properties that change with it.
pub(super) fn schema(plan: &UpdateSchemaPlan) -> Preview {
    let mut preview = Preview::new(schema_title(plan));
    for effect in &plan.property_effects {
        preview = preview.aside(match effect {
            PropertyEffect::Set(names) => format!("This also sets {}.", names.join(", ")),
            PropertyEffect::Removed(names) => format!("This also removes {}.", names.join(", ")),
        });
    }

    let parents = &plan.path[..plan.path.len().saturating_sub(1)];
    let column = code(dotted_name(&plan.path));
    match &plan.change {
        ColumnChange::Add(field) => preview
            .columns(parents, std::slice::from_ref(field))
            .text("The column is added last, and is null in existing rows.")
            .warn_if(
                plan.is_name_mapped_elsewhere,
                warning_on_mapping(&field.name),
            ),
        ColumnChange::Rename {
            new_name,
            type_name,
        } => {
            let new_path = [parents, std::slice::from_ref(new_name)].concat();
            let row = [column, code(dotted_name(&new_path)), code(type_name)];
            preview
                .table(["Before", "After", "Type"], [row])
                .text(
                    "The column keeps its values. Queries and writers that use the old name fail.",
                )
                .warn_if(plan.is_name_mapped_elsewhere, warning_on_mapping(new_name))
        }
        ColumnChange::Widen { from, to } => {
            let row = [column, code(from), code(to)];
            preview
                .table(["Column", "Before", "After"], [row])
                .text("No file is rewritten. A column cannot be narrowed again.")
        }
        ColumnChange::MakeOptional => {
            let row = [column, Cell::text("required"), Cell::text("optional")];
            preview.table(["Column", "Before", "After"], [row])
        }
        ColumnChange::Move {
            before, afterwards, ..
        } => {
            let rows = before
                .iter()
                .zip(afterwards)
                .map(|(old, new)| [code(old), code(new)]);
            preview
                .table(["Before", "After"], rows)
                .text("A writer that inserts by position must follow the new order.")
        }
        ColumnChange::Drop(field) => preview.columns(parents, std::slice::from_ref(field)).warn(
            "A rollback does not restore the column, and a new column with this name starts out \
             empty.",
        ),
    }
}

fn warning_on_mapping(name: &str) -> String {
    format!(
        "The name mapping keeps the name {name} for an older column, so that files without field \
         ids read as before. If you add more such files, their column {name} is also read as that \
         older column. Choose another name to avoid this."
    )
}

/// Says that the table already has the partition fields that were asked for.
pub(super) fn unchanged_spec(metadata: &TableMetadata) -> Preview {
    let order = if metadata.format_version == 1 {
        " In format version 1 their order cannot change."
    } else {
        ""
    };
    Preview::new(SPEC_TITLE).text(format!(
        "The table already has these partition fields.{order}"
    ))
}

/// Shows the partition fields before and after the change.
pub(super) fn spec(plan: &UpdateSpecPlan) -> Preview {
    let rows = [
        [Cell::text("Before"), code(terms_text(&plan.before))],
        [Cell::text("After"), code(terms_text(&plan.after))],
    ];
    let mut preview = Preview::new(SPEC_TITLE)
        .table(["Partition spec", "Partitioned by"], rows)
        .text("Existing data files keep their partitions until they are rewritten.");
    if plan.has_stopped_job {
        preview = preview.aside(
            "Before you restart the stopped jobs, run a full compaction that moves the rows of \
             older partition specs to the current spec.",
        );
    }
    preview
}

/// Shows each property that changes, and warns if the table's files can then be deleted.
pub(super) fn properties(changes: &[PropertyChange]) -> Preview {
    let preview = Preview::new("Set properties");
    if changes.is_empty() {
        return preview.text("The table already has these property values.");
    }
    let value_cell = |value: &Option<String>| value.as_ref().map_or(Cell::text("not set"), code);
    let rows = changes.iter().map(|change| {
        [
            code(&change.name),
            value_cell(&change.before),
            value_cell(&change.after),
        ]
    });
    preview
        .table(["Property", "Before", "After"], rows)
        .warn_if(
            changes.iter().any(PropertyChange::enables_gc),
            "With this change, the table's files can be deleted. Make sure that no other table or \
             catalog uses those files.",
        )
}
