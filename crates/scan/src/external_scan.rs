//! Plans a scan of files that belong to no table.

use std::rc::Rc;

use icesonde_core::relation::ReadTotals;
use icesonde_external::{ExternalFile, ExternalTable};
use icesonde_reader::{FieldIds, FileTask, Scan};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::{FieldStats, FieldTest};
use icesonde_spec::reserved::row_place_fields;
use icesonde_spec::schema::NestedField;
use icesonde_spec::value::Value;

use crate::planned_scan::PlannedScan;

pub(crate) fn reserved_fields() -> Vec<NestedField> {
    row_place_fields().into()
}

pub(crate) fn field_ids(files: &ExternalTable) -> FieldIds {
    FieldIds::ByName(name_mapping::of_fields(&files.fields[..files.stored]))
}

pub(crate) fn plan(table: &Rc<ExternalTable>, scan: Rc<Scan>) -> PlannedScan {
    let might_match = |place: &usize| {
        let stats = |test: &FieldTest| match table.files[*place].folder_values.get(&test.field_id) {
            Some(Value::Primitive(value)) => FieldStats::of_value(Some(value)),
            Some(_) => FieldStats::of_value(None),
            None => FieldStats::default(),
        };
        scan.pruning.ruled_out_by(&stats).is_none()
    };
    let kept: Rc<[usize]> = (0..table.files.len()).filter(might_match).collect();
    let files = || kept.iter().map(|place| &table.files[*place].file);
    let reads = files()
        .map(|file| ReadTotals {
            files: 1,
            bytes: file.size.unwrap_or(0),
        })
        .sum();
    let (rows, table) = (files().map(|file| file.record_count).sum(), table.clone());
    let start = move |storage| {
        let (table, kept) = (table.clone(), kept.clone());
        let tasks = (0..kept.len()).map(move |index| {
            let ExternalFile {
                file,
                folder_values,
            } = &table.files[kept[index]];
            Ok(FileTask::plain(file.clone(), folder_values.clone()))
        });
        scan.clone().run(storage, tasks)
    };
    PlannedScan {
        start: Box::new(start),
        reads,
        rows,
        is_exact: false,
        notes: Vec::new(),
    }
}
