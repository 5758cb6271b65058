//! Checks that a column may be changed, or may have a name.

use icesonde_core::{Problem, Result};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::reserved::METADATA_COLUMN_NAMES;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::snapshot::RefType;

use super::column_path::ColumnPath;
use crate::base::BaseVersion;

/// Finds a column that is not within a map's key.
pub(super) fn find_changeable<'a>(schema: &'a Schema, path: &[String]) -> Result<ColumnPath<'a>> {
    let column = ColumnPath::find(schema, path)?;
    if column.is_in_map_key() {
        return Err(Problem::bad_input("a map's key cannot be changed"));
    }
    Ok(column)
}

/// Does as [`find_changeable`], for a change that only a struct's field can take.
pub(super) fn find_struct_field<'a>(schema: &'a Schema, path: &[String]) -> Result<ColumnPath<'a>> {
    let column = find_changeable(schema, path)?;
    if !column.is_struct_field() {
        return Err(Problem::bad_input(
            "a list's element and a map's value cannot be renamed, moved or dropped",
        ));
    }
    Ok(column)
}

/// Fails unless a new or renamed column may have its name.
pub(super) fn check_name_is_free(base: &BaseVersion, column: &ColumnPath) -> Result<()> {
    let NestedField { id, name, .. } = column.field;
    for sibling in column.siblings(base.schema()?) {
        if sibling.id != *id && sibling.name.to_lowercase() == name.to_lowercase() {
            return Err(Problem::bad_input(format!(
                "a column called {} already exists",
                sibling.name
            ))
            .with_remedy("Choose a name that differs in more than letter case."));
        }
    }

    // Only the column's own identity field may share its name, even once that is void.
    let is_identity_of_column = |term: &Term| {
        term.source_ids == [*id] && matches!(term.transform, Transform::Identity | Transform::Void)
    };
    let path = column.path().join(".");
    let specs = &base.metadata().partition_specs;
    let mut partition_fields = specs.iter().flat_map(|spec| &spec.fields);
    if partition_fields.any(|field| field.name == path && !is_identity_of_column(&field.term)) {
        return Err(
            Problem::bad_input(format!("a partition field is already called {name}"))
                .with_remedy("Choose another name."),
        );
    }

    if name.contains(char::is_control) {
        return Err(Problem::bad_input(
            "the column name contains a line break or a control character",
        ));
    }
    if column.parents.is_empty() {
        check_unreserved(name)?;
    }
    Ok(())
}

/// Refuses the name of a metadata column, in any letter case, for a top-level column.
pub fn check_unreserved(name: &str) -> Result<()> {
    let is_reserved = METADATA_COLUMN_NAMES
        .iter()
        .any(|reserved| reserved.eq_ignore_ascii_case(name));
    if is_reserved {
        let detail = format!(
            "the name {name} is reserved for a metadata column, and Spark could not read the table"
        );
        let remedy = format!("Choose another name. In a query, write {name} AS old{name}.");
        return Err(Problem::bad_input(detail).with_remedy(remedy));
    }
    Ok(())
}

/// Fails if the column is or holds one of the schema's identifier fields.
pub(super) fn check_no_identifier_field(base: &BaseVersion, column: &ColumnPath) -> Result<()> {
    let identifier_ids = &base.schema()?.identifier_field_ids;
    if identifier_ids.iter().any(|id| column.contains_id(*id)) {
        return Err(Problem::refused(
            format!(
                "{} is or contains one of the table's identifier fields",
                column.name()
            ),
            "Change the identifier fields with a query engine first.",
        ));
    }
    Ok(())
}

/// Fails if any partition spec, or the default sort order, uses the column or a field within it.
pub(super) fn check_not_in_spec_or_sort_order(
    metadata: &TableMetadata,
    column: &ColumnPath,
) -> Result<()> {
    let name = column.name();
    let uses_column = |term: &Term| term.source_ids.iter().any(|id| column.contains_id(*id));

    for spec in &metadata.partition_specs {
        if spec.fields.iter().any(|field| uses_column(&field.term)) {
            let detail = format!(
                "partition spec {} uses {name}, \
                 and some engines cannot read a table whose specs name a dropped column",
                spec.spec_id
            );
            let remedy = "Keep the column, or drop it with the engine that reads this table.";
            return Err(Problem::refused(detail, remedy));
        }
    }

    let mut sort_fields = metadata
        .sort_orders
        .iter()
        .filter(|order| order.order_id == metadata.default_sort_order_id)
        .flat_map(|order| &order.fields);
    if sort_fields.any(|field| uses_column(&field.term)) {
        return Err(Problem::refused(
            format!("the table's sort order uses {name}"),
            "Change the sort order with a query engine first.",
        ));
    }
    Ok(())
}

/// Fails if any branch's equality deletes match on the column. All are read in the current schema.
pub(super) async fn check_not_in_equality_deletes(
    base: &BaseVersion,
    column: &ColumnPath<'_>,
) -> Result<()> {
    for (branch, reference) in &base.metadata().refs {
        if reference.ref_type != RefType::Branch {
            continue;
        }
        let equality_ids = base
            .version
            .equality_ids(Some(reference.snapshot_id))
            .await?;
        if equality_ids.iter().any(|id| column.contains_id(*id)) {
            let detail = format!(
                "equality deletes on {branch} match on {}, and Spark and Trino could not read the \
                 table without that column",
                column.name()
            );
            let remedy = "Remove those deletes with a full compaction first, and stop the job that \
                          writes them.";
            return Err(Problem::refused(detail, remedy));
        }
    }
    Ok(())
}
