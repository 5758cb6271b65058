//! The `manifests` table, which is a snapshot's manifest list.

use std::sync::Arc;

use icesonde_core::{Result, SnapshotId};
use icesonde_spec::manifest::EntryStatus;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::schema::PrimitiveType::{Boolean, Int, Long, String as Text};
use icesonde_spec::schema::Type;
use icesonde_spec::value::Value;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, field, list_of};

/// Reads the snapshot's manifest list. The empty table has no rows.
pub(super) async fn rows(
    table: Arc<Table>,
    snapshot: Option<SnapshotId>,
) -> Result<Vec<ManifestFile>> {
    let Some(snapshot) = snapshot else {
        return Ok(Vec::new());
    };
    Ok(table.manifest_list(snapshot).await?.to_vec())
}

/// Returns the columns of `manifests`.
pub(super) fn columns(table: &Arc<Table>) -> MetadataColumns<ManifestFile> {
    let mut columns = MetadataColumns::<ManifestFile>::new()
        .with("content", Int, |file| file.content as i32)
        .with("path", Text, |file| Value::from(&*file.manifest_path))
        .with("length", Long, |file| file.manifest_length)
        .with("partition_spec_id", Int, |file| file.partition_spec_id)
        .with("added_snapshot_id", Long, |file| file.added_snapshot_id);

    for (content_name, content) in [
        ("data", ManifestContent::Data),
        ("delete", ManifestContent::Deletes),
    ] {
        for (status_name, status) in [
            ("added", EntryStatus::Added),
            ("existing", EntryStatus::Existing),
            ("deleted", EntryStatus::Deleted),
        ] {
            let name = format!("{status_name}_{content_name}_files_count");
            columns = columns.with(&name, Int, move |file| file_count(file, content, status));
        }
    }

    let summary_type = Type::Struct(vec![
        field("contains_null", Boolean),
        field("contains_nan", Boolean),
        field("lower_bound", Text),
        field("upper_bound", Text),
    ]);
    let table = table.clone();
    columns.with("partition_summaries", list_of(summary_type), move |file| {
        partition_summaries(&table, file)
    })
}

/// Returns the list's count of a manifest's entries, which is 0 for the other kind of content.
fn file_count(file: &ManifestFile, content: ManifestContent, status: EntryStatus) -> Option<u64> {
    if file.content != content {
        return Some(0);
    }
    match status {
        EntryStatus::Added => file.added_files_count,
        EntryStatus::Existing => file.existing_files_count,
        EntryStatus::Deleted => file.deleted_files_count,
    }
}

/// Returns a struct for each partition field's summary, with its bounds as text.
fn partition_summaries(table: &Table, file: &ManifestFile) -> Value {
    let spec = file
        .partition_spec_id
        .and_then(|id| table.metadata.partition_spec(id));
    let summaries = file.partitions.iter().enumerate().map(|(index, summary)| {
        let kind = match spec.and_then(|spec| spec.fields.get(index)) {
            Some(partition_field) => table.columns.partition_kind(partition_field),
            None => ValueKind::Opaque,
        };
        let as_text = |bound: &Option<Vec<u8>>| {
            let text = bound.as_deref().map(|bytes| kind.bound_text(bytes));
            Value::from(text.as_deref())
        };
        Value::Struct(vec![
            summary.contains_null.into(),
            summary.contains_nan.into(),
            as_text(&summary.lower_bound),
            as_text(&summary.upper_bound),
        ])
    });
    Value::list(summaries)
}
