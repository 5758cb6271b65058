//! Plans a scan of files that belong to no table.

use std::rc::Rc;

use icesonde_core::relation::ReadTotals;
use icesonde_external::{ExternalFile, ExternalTable};
use icesonde_reader::{FieldIds, FileScanTask, Scan};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::{FieldStats, FieldTest};
use icesonde_spec::reserved::row_position_fields;
use icesonde_spec::schema::NestedField;
use icesonde_spec::value::Value;

use crate::planned_scan::PlannedScan;

/// Returns the metadata columns that such files have, which are `_file` and `_pos`.
pub(crate) fn reserved_fields() -> Vec<NestedField> {
    row_position_fields().into()
}

/// Maps the stored columns by name, as such files share no field ids.
pub(crate) fn field_ids(table: &ExternalTable) -> FieldIds {
    FieldIds::ByName(name_mapping::from_fields(
        &table.fields[..table.stored_field_count],
    ))
}

/// Plans a scan of the files whose folders' values might match.
pub(crate) fn plan(table: &Rc<ExternalTable>, scan: Rc<Scan>) -> PlannedScan {
    let kept_indices: Rc<[usize]> = (0..table.files.len())
        .filter(|index| might_match(&table.files[*index], &scan))
        .collect();
    let kept_files = || kept_indices.iter().map(|index| &table.files[*index].file);
    let reads = kept_files()
        .map(|file| ReadTotals {
            files: 1,
            bytes: file.size.unwrap_or(0),
        })
        .sum();
    let rows = kept_files().map(|file| file.record_count).sum();

    let table = table.clone();
    let start = move |storage| {
        let table = table.clone();
        let kept_indices = kept_indices.clone();
        let tasks = (0..kept_indices.len()).map(move |position| {
            let kept = &table.files[kept_indices[position]];
            Ok(FileScanTask::without_manifest(
                kept.file.clone(),
                kept.folder_values.clone(),
            ))
        });
        scan.clone().run(storage, tasks)
    };
    PlannedScan {
        start: Box::new(start),
        sharing: None,
        reads,
        rows,
        is_exact: false,
        notes: Vec::new(),
    }
}

fn might_match(file: &ExternalFile, scan: &Scan) -> bool {
    let stats = |test: &FieldTest| match file.folder_values.get(&test.field_id) {
        Some(Value::Primitive(value)) => FieldStats::from_value(Some(value)),
        Some(_) => FieldStats::from_value(None),
        None => FieldStats::default(),
    };
    scan.pruning_filter.ruled_out_by(&stats).is_none()
}
