//! Plans a scan of files that belong to no table.

use std::rc::Rc;

use icesonde_core::relation::Reads;
use icesonde_external::{PlainFile, PlainTable};
use icesonde_reader::{FieldIds, FileTask, Scan};
use icesonde_spec::name_mapping;
use icesonde_spec::predicate::{Stats, Test};
use icesonde_spec::reserved::row_place_fields;
use icesonde_spec::schema::NestedField;
use icesonde_spec::value::Value;

use crate::planned::Planned;

pub fn reserved_fields() -> Vec<NestedField> {
    row_place_fields().into()
}

pub fn field_ids(files: &PlainTable) -> FieldIds {
    FieldIds::ByName(name_mapping::of_fields(&files.fields[..files.stored]))
}

pub fn plan(table: &Rc<PlainTable>, scan: Rc<Scan>) -> Planned {
    let might_match = |place: &usize| {
        let stats = |test: &Test| match table.files[*place].folder_values.get(&test.field_id) {
            Some(Value::Primitive(value)) => Stats::of_value(Some(value)),
            Some(_) => Stats::of_value(None),
            None => Stats::default(),
        };
        scan.pruning.ruled_out_by(&stats).is_none()
    };
    let kept: Rc<[usize]> = (0..table.files.len()).filter(might_match).collect();
    let files = || kept.iter().map(|place| &table.files[*place].file);
    let reads = files().map(|file| Reads { files: 1, bytes: file.size.unwrap_or(0) }).sum();
    let (rows, table) = (files().map(|file| file.record_count).sum(), table.clone());
    let start = move |storage| {
        let (table, kept) = (table.clone(), kept.clone());
        let tasks = (0..kept.len()).map(move |index| {
            let PlainFile { file, folder_values } = &table.files[kept[index]];
            Ok(FileTask::plain(file.clone(), folder_values.clone()))
        });
        scan.clone().run(storage, tasks)
    };
    Planned { start: Box::new(start), reads, rows, is_exact: false, notes: Vec::new() }
}
