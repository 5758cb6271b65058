//! Parses the forms that create, rename and drop namespaces and tables.

use icesonde_core::name::dotted_name;
use icesonde_core::{Problem, Result};
use icesonde_dialect::ddl;
use icesonde_transaction::action::Action;
use icesonde_transaction::actions::add_files::AddFiles;
use icesonde_transaction::actions::import_table::ImportTable;
use icesonde_transaction::actions::new_table::TableDefinition;
use icesonde_transaction::actions::tables::{DropTable, RegisterTable, Rename};
use icesonde_transaction::context::missing_value;

use super::values::FormValues;
use super::{data_actions, properties};

fn namespace(values: FormValues) -> Result<Vec<String>> {
    values.levels("name", "the namespace")
}

/// Parses the form `create-namespace`.
pub(super) fn create_namespace(values: FormValues) -> Result<Action> {
    Ok(Action::CreateNamespace(namespace(values)?))
}

/// Parses the form `rename-namespace`.
pub(super) fn rename_namespace(values: FormValues) -> Result<Action> {
    Ok(Action::RenameNamespace(Rename {
        from: namespace(values)?,
        to: values.levels("to", "the new name")?,
    }))
}

/// Parses the form `drop-namespace`.
pub(super) fn drop_namespace(values: FormValues) -> Result<Action> {
    Ok(Action::DropNamespace(namespace(values)?))
}

/// Parses a new table's format version, which is 2 if none is given.
pub(crate) fn format_version(text: Option<&str>) -> Result<u32> {
    match text.unwrap_or("2").parse() {
        Ok(version @ 1..=3) => Ok(version),
        _ => Err(Problem::bad_input("the format version is not 1, 2 or 3")),
    }
}

/// Parses the fields that the forms for a new table share.
fn table_definition(values: FormValues) -> Result<TableDefinition> {
    Ok(TableDefinition {
        format_version: format_version(values.text("format-version"))?,
        columns: match values.options.text("columns") {
            Some(columns) => ddl::parse_columns(columns)?,
            None => Vec::new(),
        },
        partitioning: ddl::parse_partition_terms(values.raw("partitioning"))?,
        name: values.levels("name", "the table's name")?,
        location: match values.text("location") {
            Some(location) => Some(parse_bucket_location(location)?.to_owned()),
            None => None,
        },
        properties: properties::parse(values.raw("properties"))?,
    })
}

/// Parses the form `create-table`, which alone of the three must be given columns.
pub(super) fn create_table(values: FormValues) -> Result<Action> {
    let columns = ddl::parse_columns(values.raw("columns"))?;
    Ok(Action::CreateTable(TableDefinition {
        columns,
        ..table_definition(values)?
    }))
}

/// Parses the form `import-table`, which creates a table from the rows of a file or a query.
pub(super) fn import_table(values: FormValues) -> Result<Action> {
    Ok(Action::ImportTable(ImportTable {
        input: data_actions::row_input(values)?,
        definition: table_definition(values)?,
        limit: values.limit()?,
    }))
}

/// Parses the form `adopt-folder`, which creates a table over the files of a Hive folder.
pub(super) fn add_files(values: FormValues) -> Result<Action> {
    Ok(Action::AddFiles(AddFiles {
        definition: table_definition(values)?,
        source_folder: parse_bucket_location(values.required("source", "the Hive folder")?)?
            .to_owned(),
        limit: values.limit()?,
    }))
}

/// Parses the form `register-table`.
pub(super) fn register_table(values: FormValues) -> Result<Action> {
    Ok(Action::RegisterTable(RegisterTable {
        metadata_file: parse_bucket_location(values.required("metadata", "the metadata file")?)?
            .to_owned(),
        name: values.levels("name", "the table's name")?,
    }))
}

/// Returns the open table's name or, in a catalog, the one that is typed.
fn old_name(values: FormValues) -> Result<Vec<String>> {
    match (&values.target.table, values.text("name")) {
        (Some(open), None) => Ok(open.clone()),
        (None, Some(_)) => values.levels("name", "the table"),
        (None, None) => Err(missing_value("the table")),
        (Some(_), Some(_)) => Err(Problem::bad_input("the table is named twice")
            .with_remedy("Leave out the \"name\" field to use the open table.")),
    }
}

/// Parses the form `rename-table`.
pub(super) fn rename_table(values: FormValues) -> Result<Action> {
    let from = old_name(values)?;
    let mut to = values.levels("to", "the new name")?;
    // As in SQL, a bare name stays in its namespace.
    if to.len() == 1
        && let [namespace @ .., _] = &from[..]
    {
        to = [namespace, &to].concat();
    }
    Ok(Action::RenameTable(Rename { from, to }))
}

/// Parses the form `drop-table`. A purge is allowed only if the table's full name is typed.
pub(super) fn drop_table(values: FormValues) -> Result<Action> {
    let name = old_name(values)?;
    Ok(Action::DropTable(DropTable {
        allows_purge: values.text("purge") == Some(&dotted_name(&name)),
        name,
    }))
}

/// Checks that a location is a path in a bucket, and gives it without a slash at its end.
pub(crate) fn parse_bucket_location(location: &str) -> Result<&str> {
    if let Some((scheme, path)) = location.split_once("://")
        && ["s3", "s3a", "s3n", "ecs"].contains(&scheme)
        && path.trim_matches('/').contains('/')
        && !path.contains(char::is_control)
    {
        return Ok(location.trim_end_matches('/'));
    }
    Err(Problem::bad_input("the location is not a path in a bucket")
        .with_remedy("Write the location as s3://bucket/path."))
}
