//! Shows each level of the metadata tree: the metadata file, a list, a manifest and an entry.

mod entry;
mod manifests;
mod statistics;
mod table;

pub(crate) use self::entry::{entry_facts, metric_rows, read_entry};
pub(crate) use self::manifests::{
    load_manifest, manifest_facts, manifest_rows, partition_ranges_text,
};
pub(crate) use self::statistics::statistics_rows;
pub(crate) use self::table::{metadata_json_rows, table_info};
