//! Leads from a metadata table's name to its columns and its rows.

use std::rc::Rc;
use std::sync::Arc;

use futures::future;
use icesonde_core::relation::{MetadataTable, ReadTotals};
use icesonde_core::{SnapshotId, Storage};
use icesonde_reader::Scan;
use icesonde_spec::schema::NestedField;
use icesonde_table::table::Table;

use super::{entries, logs, manifests, partitions};
use crate::planned_scan::{BatchStream, PlannedScan};

/// Returns a metadata table's columns, some of which depend on the table's schema and specs. The
/// top-level ones are numbered from 1, so that a condition can name them.
pub(crate) fn fields(table: &Arc<Table>, metadata_table: MetadataTable) -> Vec<NestedField> {
    let mut fields = match metadata_table {
        MetadataTable::Snapshots => logs::snapshots_columns(table).fields(),
        MetadataTable::History => logs::history_columns(table).fields(),
        MetadataTable::Refs => logs::refs_columns(table).fields(),
        MetadataTable::MetadataLogEntries => logs::metadata_log_columns(table).fields(),
        MetadataTable::Properties => logs::properties_columns().fields(),
        MetadataTable::Manifests => manifests::columns(table).fields(),
        MetadataTable::Partitions => partitions::columns(table).fields(),
        MetadataTable::Entries
        | MetadataTable::Files
        | MetadataTable::DataFiles
        | MetadataTable::DeleteFiles => entries::columns(table, metadata_table).fields(),
    };
    for (field, id) in fields.iter_mut().zip(1..) {
        field.id = id;
    }
    fields
}

/// Plans a scan of a metadata table, which may give rows that fail its conditions. Nothing is read
/// until it starts.
pub(crate) fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    metadata_table: MetadataTable,
    scan: Rc<Scan>,
) -> PlannedScan {
    let table = table.clone();
    let start = move |storage| read(&table, storage, snapshot, metadata_table, scan.clone());
    PlannedScan {
        start: Box::new(start),
        sharing: None,
        reads: ReadTotals::default(),
        rows: None,
        is_exact: false,
        notes: Vec::new(),
    }
}

fn read(
    table: &Arc<Table>,
    storage: Arc<dyn Storage>,
    snapshot: Option<SnapshotId>,
    metadata_table: MetadataTable,
    scan: Rc<Scan>,
) -> BatchStream {
    let metadata = &table.metadata;
    let wanted = scan.columns.clone();
    match metadata_table {
        MetadataTable::Snapshots => {
            let rows = future::ok(metadata.snapshots().to_vec());
            logs::snapshots_columns(table).scan(wanted, rows)
        }
        MetadataTable::History => {
            let rows = future::ok(metadata.snapshot_log.clone());
            logs::history_columns(table).scan(wanted, rows)
        }
        MetadataTable::Refs => {
            let rows = future::ok(metadata.refs.clone().into_iter().collect());
            logs::refs_columns(table).scan(wanted, rows)
        }
        MetadataTable::MetadataLogEntries => {
            let rows = future::ok(logs::metadata_log_rows(table));
            logs::metadata_log_columns(table).scan(wanted, rows)
        }
        MetadataTable::Properties => {
            let rows = future::ok(metadata.properties.clone().into_iter().collect());
            logs::properties_columns().scan(wanted, rows)
        }
        MetadataTable::Manifests => {
            let rows = manifests::rows(table.clone(), snapshot);
            manifests::columns(table).scan(wanted, rows)
        }
        MetadataTable::Partitions => {
            let rows = partitions::rows(table.clone(), snapshot);
            partitions::columns(table).scan(wanted, rows)
        }
        MetadataTable::Entries
        | MetadataTable::Files
        | MetadataTable::DataFiles
        | MetadataTable::DeleteFiles => {
            let chunks = entries::rows(table.clone(), storage, snapshot, metadata_table, scan);
            entries::columns(table, metadata_table).scan_chunks(wanted, chunks)
        }
    }
}
