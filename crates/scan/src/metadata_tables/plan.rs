//! A table's metadata as tables, under Spark's names and columns.

use std::sync::Arc;

use icesonde_core::relation::{MetadataTable, ReadTotals};
use icesonde_core::{Result, SnapshotId};
use icesonde_spec::schema::NestedField;
use icesonde_table::table::Table;

use super::{entries, logs, manifests, partitions};
use crate::planned_scan::PlannedScan;

pub(crate) fn fields(table: &Arc<Table>, part: MetadataTable) -> Result<Vec<NestedField>> {
    Ok(match part {
        MetadataTable::Snapshots => logs::snapshots(table).fields(),
        MetadataTable::History => logs::history(table).fields(),
        MetadataTable::Refs => logs::refs(table).fields(),
        MetadataTable::MetadataLogEntries => logs::metadata_log(table).fields(),
        MetadataTable::Properties => logs::properties().fields(),
        MetadataTable::Manifests => manifests::columns(table).fields(),
        MetadataTable::Partitions => partitions::columns(table).fields(),
        _ => entries::columns(table, part).fields(),
    })
}

pub(crate) fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    part: MetadataTable,
    wanted: Vec<NestedField>,
) -> PlannedScan {
    let table = table.clone();
    let start =
        move |storage| {
            let (table, wanted, metadata) = (table.clone(), wanted.clone(), &table.metadata);
            fn ready<T>(rows: Vec<T>) -> futures::future::Ready<Result<Vec<T>>> {
                futures::future::ok(rows)
            }
            match part {
                MetadataTable::Snapshots => {
                    logs::snapshots(&table).of(wanted, ready(metadata.snapshots().to_vec()))
                }
                MetadataTable::History => {
                    logs::history(&table).of(wanted, ready(metadata.snapshot_log.clone()))
                }
                MetadataTable::Refs => logs::refs(&table)
                    .of(wanted, ready(metadata.refs.clone().into_iter().collect())),
                MetadataTable::MetadataLogEntries => {
                    logs::metadata_log(&table).of(wanted, ready(logs::metadata_files(&table)))
                }
                MetadataTable::Properties => logs::properties()
                    .of(wanted, ready(Vec::from_iter(metadata.properties.clone()))),
                MetadataTable::Manifests => {
                    manifests::columns(&table).of(wanted, manifests::rows(table.clone(), snapshot))
                }
                MetadataTable::Partitions => partitions::columns(&table)
                    .of(wanted, partitions::rows(table.clone(), snapshot)),
                _ => {
                    let rows = entries::rows(table.clone(), storage, snapshot, part, &wanted);
                    entries::columns(&table, part).batches(wanted, rows)
                }
            }
        };
    PlannedScan {
        start: Box::new(start),
        reads: ReadTotals::default(),
        rows: None,
        is_exact: false,
        notes: Vec::new(),
    }
}
