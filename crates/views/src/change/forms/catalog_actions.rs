//! The forms that create, rename and drop namespaces and tables.

use icesonde_core::name::dotted;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl;
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::add_files::AddFiles;
use icesonde_transaction::actions::append::ImportTable;
use icesonde_transaction::actions::new_table::TableDefinition;
use icesonde_transaction::actions::tables::{DropTable, RegisterTable, Rename, in_bucket};
use icesonde_transaction::context::missing;

use super::values::FormValues;
use super::{data_actions, properties};

fn namespace(values: FormValues) -> Result<Vec<String>> {
    values.levels("name", "the namespace")
}

pub(super) fn create_namespace(values: FormValues) -> Result<Action> {
    Ok(Action::CreateNamespace(namespace(values)?))
}

pub(super) fn rename_namespace(values: FormValues) -> Result<Action> {
    Ok(Action::RenameNamespace(Rename {
        from: namespace(values)?,
        to: values.levels("to", "the new name")?,
    }))
}

pub(super) fn drop_namespace(values: FormValues) -> Result<Action> {
    Ok(Action::DropNamespace(namespace(values)?))
}

/// With none given, it is 2.
pub(crate) fn format_version(text: Option<&str>) -> Result<u32> {
    let version = text
        .unwrap_or("2")
        .parse()
        .ok()
        .filter(|version| (1..=3).contains(version));
    version.ok_or_else(|| Problem::bad_input("the format version is not 1, 2 or 3"))
}

fn definition(values: FormValues) -> Result<TableDefinition> {
    Ok(TableDefinition {
        format_version: format_version(values.text("format-version"))?,
        columns: values
            .options
            .text("columns")
            .map(ddl::columns)
            .transpose()?
            .unwrap_or_default(),
        partitioning: ddl::partition_terms(values.raw("partitioning"))?,
        name: values.levels("name", "the table's name")?,
        location: values
            .text("location")
            .map(in_bucket)
            .transpose()?
            .map(str::to_owned),
        properties: properties::parse(values.raw("properties"))?,
    })
}

pub(super) fn create_table(values: FormValues) -> Result<Action> {
    // Only here must there be some.
    let columns = ddl::columns(values.raw("columns"))?;
    Ok(Action::CreateTable(TableDefinition {
        columns,
        ..definition(values)?
    }))
}

pub(super) fn import_table(values: FormValues) -> Result<Action> {
    Ok(Action::ImportTable(ImportTable {
        input: data_actions::input(values)?,
        definition: definition(values)?,
        limit: values.limit()?,
    }))
}

pub(super) fn adopt_folder(values: FormValues) -> Result<Action> {
    Ok(Action::AddFiles(AddFiles {
        definition: definition(values)?,
        source: in_bucket(values.required("source", "the Hive folder")?)?.to_owned(),
        limit: values.limit()?,
    }))
}

pub(super) fn register_table(values: FormValues) -> Result<Action> {
    Ok(Action::RegisterTable(RegisterTable {
        metadata_file: in_bucket(values.required("metadata", "the metadata file")?)?.to_owned(),
        name: values.levels("name", "the table's name")?,
    }))
}

/// The open table's name or, in a catalog, the one that is typed.
fn old_name(values: FormValues) -> Result<Vec<String>> {
    match (&values.target.table, values.text("name")) {
        (Some(open), None) => Ok(open.clone()),
        (None, Some(_)) => values.levels("name", "the table"),
        (None, None) => Err(missing("the table")),
        (Some(_), Some(_)) => {
            Err(Problem::bad_input("the table is named twice").remedy("Leave out the field name."))
        }
    }
}

pub(super) fn rename_table(values: FormValues) -> Result<Action> {
    let from = old_name(values)?;
    let mut to = values.levels("to", "the new name")?;
    // As in SQL, a bare name stays in its namespace.
    if let ([namespace @ .., _], [_]) = (&from[..], &to[..]) {
        to = [namespace, &to].concat();
    }
    Ok(Action::RenameTable(Rename { from, to }))
}

pub(super) fn drop_table(values: FormValues) -> Result<Action> {
    let name = old_name(values)?;
    Ok(Action::DropTable(DropTable {
        allows_purge: values.text("purge") == Some(&dotted(&name)),
        name,
    }))
}
