//! `manifests`: a snapshot's manifest list.

use std::sync::Arc;

use icesonde_core::{Result, SnapshotId};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::schema::PrimitiveType::{Boolean, Int, Long, String as Text};
use icesonde_spec::schema::Type;
use icesonde_spec::value::Value;
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

use super::columns::{MetadataColumns, field, list_of};

pub(crate) async fn rows(
    table: Arc<Table>,
    snapshot: Option<SnapshotId>,
) -> Result<Vec<ManifestFile>> {
    let Some(snapshot) = snapshot else {
        return Ok(Vec::new());
    };
    Ok(table.manifest_list(snapshot).await?.to_vec())
}

pub(crate) fn columns(table: &Arc<Table>) -> MetadataColumns<ManifestFile> {
    let mut columns = MetadataColumns::<ManifestFile>::new()
        .with("content", Int, |file| file.content as i32)
        .with("path", Text, |file| Value::from(&*file.manifest_path))
        .with("length", Long, |file| file.manifest_length)
        .with("partition_spec_id", Int, |file| file.partition_spec_id)
        .with("added_snapshot_id", Long, |file| file.added_snapshot_id);
    for (kind, content) in [
        ("data", ManifestContent::Data),
        ("delete", ManifestContent::Deletes),
    ] {
        for (place, status) in ["added", "existing", "deleted"].into_iter().enumerate() {
            columns = columns.with(&format!("{status}_{kind}_files_count"), Int, move |file| {
                if file.content == content {
                    [
                        file.added_files_count,
                        file.existing_files_count,
                        file.deleted_files_count,
                    ][place]
                } else {
                    Some(0)
                }
            });
        }
    }
    let summary = vec![
        field("contains_null", Boolean),
        field("contains_nan", Boolean),
        field("lower_bound", Text),
        field("upper_bound", Text),
    ];
    let table = table.clone();
    columns.with(
        "partition_summaries",
        list_of(Type::Struct(summary)),
        move |file| {
            let spec = file
                .partition_spec_id
                .and_then(|id| table.metadata.partition_spec(id));
            Value::list(file.partitions.iter().enumerate().map(|(place, summary)| {
                let kind = spec
                    .and_then(|spec| spec.fields.get(place))
                    .map_or(ValueKind::Opaque, |one| table.columns.partition_kind(one));
                let text = |bound: &Option<Vec<u8>>| {
                    Value::from(
                        bound
                            .as_deref()
                            .map(|bytes| kind.bound_text(bytes))
                            .as_deref(),
                    )
                };
                Value::Struct(vec![
                    summary.contains_null.into(),
                    summary.contains_nan.into(),
                    text(&summary.lower_bound),
                    text(&summary.upper_bound),
                ])
            }))
        },
    )
}
