//! Previews new tables.

use icesonde_core::FileType;
use icesonde_core::name::dotted_name;
use icesonde_core::units::{bytes, count, counted};
use icesonde_external::index_of_name;
use icesonde_protocol::cell::Cell;
use icesonde_spec::name_mapping;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_transaction::actions::add_files::AddFilesPlan;
use icesonde_transaction::actions::import_table::{ImportTablePlan, ImportedRows};
use icesonde_transaction::actions::input::RowInput;
use icesonde_transaction::actions::limit::RowsRead;
use icesonde_transaction::actions::new_table::NewTablePlan;

use super::builder::{Preview, code, terms_text};
use super::rows::{Committer, uncounted, with_new_rows};
use crate::blocks::stat;

fn title(name: &[String]) -> String {
    format!("Create the table {}", dotted_name(name))
}

/// Lists a new table's settings and properties. `property_cell` is given a name and its value.
fn with_settings(
    preview: Preview,
    table: &NewTablePlan,
    property_cell: fn(&str, &str) -> Cell,
) -> Preview {
    let folder = if table.folder.is_empty() {
        Cell::text("chosen by the catalog")
    } else {
        code(&table.folder)
    };
    let partitioning = code(terms_text(&table.partitioning));
    let mut rows = vec![
        [Cell::text("Format version"), code(table.format_version)],
        [Cell::text("Partitioned by"), partitioning],
        [Cell::text("Table location"), folder],
    ];
    for (name, value) in &table.properties {
        rows.push([Cell::text(name), property_cell(name, value)]);
    }
    preview.table(["Setting", "Value"], rows)
}

/// Shows the columns and the settings of an empty table.
pub(super) fn create(table: &NewTablePlan) -> Preview {
    let preview = Preview::new(title(&table.name)).columns(&[], &table.columns);
    with_settings(preview, table, |_, value| code(value))
}

/// Shows a table that is made from rows, with the types that were inferred and the first rows.
pub(super) fn import(plan: &ImportTablePlan, committer: Committer) -> Preview {
    let ImportedRows { table, new_rows } = match &plan.imported {
        RowsRead::NotRead(reason) => {
            return uncounted(title(&plan.definition.name), reason, committer);
        }
        RowsRead::Read(imported) => imported,
    };
    let hint = match decimal_inferred_from_text(plan, table) {
        Some(field) => format!(
            " A later value with more decimal places than {} has here will not fit, so use double \
             if that column is a measurement.",
            field.name
        ),
        None => String::new(),
    };
    let preview = with_new_rows(Preview::new(title(&table.name)), &plan.input, new_rows)
        .columns(&[], &table.columns)
        .aside(format!(
            "To change a column's type, enter it under \"Column type overrides\", as in ts \
             timestamptz.{hint}"
        ))
        .sample(&new_rows.sample, 0..table.columns.len());
    with_settings(preview, table, |_, value| code(value))
}

/// Finds the first decimal column whose type comes neither from the user nor from a typed source.
fn decimal_inferred_from_text<'a>(
    plan: &ImportTablePlan,
    table: &'a NewTablePlan,
) -> Option<&'a NestedField> {
    let RowInput::Files { location, .. } = &plan.input else {
        return None;
    };
    if FileType::from_location(location) == Some(FileType::Parquet) {
        return None;
    }
    table.columns.iter().find(|field| {
        let given_names = plan.definition.columns.iter().map(|given| &given.name);
        matches!(
            field.field_type,
            Type::Primitive(PrimitiveType::Decimal { .. })
        ) && index_of_name(given_names, &field.name).is_none()
    })
}

/// Shows a table that is made over the files of a Hive folder.
pub(super) fn add_files(plan: &AddFilesPlan, committer: Committer) -> Preview {
    let added = match &plan.added {
        RowsRead::NotRead(reason) => {
            return uncounted(title(&plan.definition.name), reason, committer);
        }
        RowsRead::Read(added) => added,
    };
    let size = format!("{} in {}", bytes(added.files.bytes), plan.source_folder);
    let nulls = if added.null_partitions > 0 {
        format!("{} with a null value", count(added.null_partitions))
    } else {
        String::new()
    };
    let columns = counted(plan.columns.len() as u64, "column");
    let preview = Preview::new(title(&added.table.name))
        .stats(vec![
            stat("Files", count(added.files.files), size),
            stat("Rows", count(added.rows), "from file footers"),
            stat("Partitions", count(added.partitions), nulls),
        ])
        .notes(&added.notes)
        .text(format!(
            "No file is moved, renamed or changed. Before the table is added to the catalog, the \
             rows are read both from the folder and through the table, and the checksums of \
             {columns} are compared."
        ))
        .warn(
            "The table contains only the files that are in the folder now. It will not see files \
             that are added later, and it breaks if one of its files is deleted or overwritten.",
        )
        .columns(&[], &plan.columns);
    with_settings(preview, &added.table, |name, value| {
        if name == name_mapping::PROPERTY {
            Cell::text("maps each column by name")
        } else {
            code(value)
        }
    })
}
