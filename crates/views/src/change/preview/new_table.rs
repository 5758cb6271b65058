//! Previews of new tables.

use icesonde_core::FileType;
use icesonde_core::name::dotted;
use icesonde_core::units::{bytes, count, counted};
use icesonde_external::convert::place_of;
use icesonde_protocol::cell::Cell;
use icesonde_spec::name_mapping;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_transaction::actions::add_files::AddFilesPlan;
use icesonde_transaction::actions::append::{ImportPlan, ImportedRows};
use icesonde_transaction::actions::input::RowInput;
use icesonde_transaction::actions::limit::RowsRead;
use icesonde_transaction::actions::new_table::NewTablePlan;

use super::builder::{Preview, code, terms_text};
use super::rows::{uncounted, with_new_rows};

fn title(name: &[String]) -> String {
    format!("Create the table {}", dotted(name))
}

/// `property_cell` shows one property's value.
fn with_settings(
    preview: Preview,
    table: &NewTablePlan,
    property_cell: fn(&str, &str) -> Cell,
) -> Preview {
    let folder = if table.folder.is_empty() {
        Cell::text("the catalog's choice")
    } else {
        code(&table.folder)
    };
    let settings = [
        ("Format version", code(table.format_version)),
        ("Partitioned by", code(terms_text(&table.partitioning))),
        ("Folder", folder),
    ];
    let properties = table
        .properties
        .iter()
        .map(|(name, value)| (name.as_str(), property_cell(name, value)));
    preview.table(
        ["Setting", "Value"],
        settings
            .into_iter()
            .chain(properties)
            .map(|(label, value)| [Cell::text(label), value]),
    )
}

pub(super) fn create(table: &NewTablePlan) -> Preview {
    with_settings(
        Preview::new(title(&table.name)).columns(&[], &table.columns),
        table,
        |_, value| code(value),
    )
}

pub(super) fn import(plan: &ImportPlan, is_handed_off: bool) -> Preview {
    let ImportedRows { table, new_rows } = match &plan.imported {
        RowsRead::No(reason) => {
            return uncounted(title(&plan.definition.name), reason, is_handed_off);
        }
        RowsRead::Yes(imported) => imported,
    };
    let is_from_text = matches!(&plan.input, RowInput::Files(location, _) if FileType::of(location) != Some(FileType::Parquet));
    let is_inferred_decimal = |field: &&NestedField| {
        matches!(
            field.field_type,
            Type::Primitive(PrimitiveType::Decimal { .. })
        ) && place_of(
            plan.definition.columns.iter().map(|given| &given.name),
            &field.name,
        )
        .is_none()
    };
    let hint = match table.columns.iter().find(is_inferred_decimal) {
        Some(field) if is_from_text => format!(
            " A later value with more decimals than {} has here will not fit, so give double if it is a measurement.",
            field.name
        ),
        _ => String::new(),
    };
    let preview = with_new_rows(Preview::new(title(&table.name)), &plan.input, new_rows)
        .columns(&[], &table.columns)
        .aside(format!(
            "To change a type, give it under Types, as in ts timestamptz.{hint}"
        ))
        .sample(&new_rows.trial, 0..table.columns.len());
    with_settings(preview, table, |_, value| code(value))
}

pub(super) fn add_files(plan: &AddFilesPlan, is_handed_off: bool) -> Preview {
    let added = match &plan.added {
        RowsRead::No(reason) => {
            return uncounted(title(&plan.definition.name), reason, is_handed_off);
        }
        RowsRead::Yes(added) => added,
    };
    let nulls = if added.null_partitions > 0 {
        format!("{} with a null", count(added.null_partitions))
    } else {
        String::new()
    };
    let preview = Preview::new(title(&added.table.name)).stats([
        ("Files", count(added.files.files), format!("{} in {}", bytes(added.files.bytes), plan.source)),
        ("Rows", count(added.rows), "by their footers".to_owned()),
        ("Partitions", count(added.partitions), nulls),
    ]).notes(&added.notes)
    .text(format!("No file is moved, renamed or changed. Before the table gets its name, its rows are read both ways, and the checksums of {} are compared.", counted(plan.columns.len() as u64, "column")))
    .warn("The table has the files that are there now. It misses any that come later, and breaks if one is deleted or overwritten.").columns(&[], &plan.columns);
    with_settings(preview, &added.table, |name, value| {
        if name == name_mapping::PROPERTY {
            Cell::text("each column by its name")
        } else {
            code(value)
        }
    })
}
