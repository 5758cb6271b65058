//! The table metadata file, versions 1 to 3.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value as Json;

use crate::compression::gunzip;
use crate::lenient::text_map;
use crate::partition::{PartitionSpec, SortOrder, WirePartitionField, WireSpec};
use crate::schema::Schema;
use crate::snapshot::{
    MetadataLogEntry, RefType, Snapshot, SnapshotId, SnapshotLogEntry, SnapshotRef, optional_id,
};
use crate::statistics::StatisticsFile;
use crate::{Error, Result, json};

const NEWEST_FORMAT_VERSION: u32 = 3;
const MAX_SNAPSHOTS: usize = 200_000;
pub const MAIN_BRANCH: &str = "main";

#[derive(Debug, Clone)]
pub struct TableMetadata {
    pub format_version: u32,
    pub table_uuid: Option<String>,
    pub location: String,
    pub last_updated_ms: Option<i64>,
    pub schemas: Vec<Schema>,
    pub current_schema_id: i32,
    pub partition_specs: Vec<PartitionSpec>,
    pub default_spec_id: i32,
    pub sort_orders: Vec<SortOrder>,
    pub default_sort_order_id: i32,
    pub properties: BTreeMap<String, String>,
    pub current_snapshot_id: Option<SnapshotId>,
    /// Includes `main` even where the file only implies it.
    pub refs: BTreeMap<String, SnapshotRef>,
    pub snapshot_log: Vec<SnapshotLogEntry>,
    pub metadata_log: Vec<MetadataLogEntry>,
    pub statistics: Vec<StatisticsFile>,
    pub partition_statistics: Vec<StatisticsFile>,
    snapshots: Vec<Snapshot>,
    snapshot_index: HashMap<SnapshotId, usize>,
}

impl TableMetadata {
    /// `file` may be gzip, whatever its name.
    pub fn read(file: &[u8]) -> Result<Self> {
        let text = json_text(file)?;
        match serde_json::from_slice::<WireMetadata>(&text) {
            Ok(wire) => wire.try_into(),
            Err(error) => Err(explain_parse_error(&text, &error)),
        }
    }

    /// Oldest first: by sequence number, then time.
    pub fn snapshots(&self) -> &[Snapshot] {
        &self.snapshots
    }

    pub fn snapshot_position(&self, id: SnapshotId) -> Option<usize> {
        self.snapshot_index.get(&id).copied()
    }

    pub fn snapshot(&self, id: SnapshotId) -> Option<&Snapshot> {
        self.snapshots.get(self.snapshot_position(id)?)
    }

    /// The snapshot and then its ancestors, as far as they have not expired. Ends even if parents form a cycle.
    pub fn ancestry(&self, id: SnapshotId) -> impl Iterator<Item = &Snapshot> {
        std::iter::successors(self.snapshot(id), |child| {
            self.snapshot(child.parent_snapshot_id?)
        })
        .take(self.snapshots.len())
    }

    /// What `main` was at that time, by the snapshot log.
    pub fn snapshot_id_as_of(&self, timestamp_ms: i64) -> Option<SnapshotId> {
        let earlier = self
            .snapshot_log
            .iter()
            .filter(|entry| entry.timestamp_ms <= timestamp_ms);
        earlier
            .max_by_key(|entry| entry.timestamp_ms)
            .map(|entry| entry.snapshot_id)
    }

    pub fn schema(&self, id: i32) -> Option<&Schema> {
        self.schemas.iter().find(|schema| schema.schema_id == id)
    }

    /// The default one, unless the table is unsorted.
    pub fn sort_order(&self) -> Option<&SortOrder> {
        self.sort_orders
            .iter()
            .find(|order| order.order_id == self.default_sort_order_id && !order.fields.is_empty())
    }

    pub fn partition_spec(&self, id: i32) -> Option<&PartitionSpec> {
        self.partition_specs.iter().find(|spec| spec.spec_id == id)
    }
}

/// The JSON in a metadata file: unpacked, and without the byte-order mark that an editor may have added.
pub fn json_text(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    let text = match file {
        [0x1f, 0x8b, ..] => Cow::Owned(gunzip(file)?),
        _ => Cow::Borrowed(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)),
    };
    json::check_size(&text).map(|()| text)
}

fn check_version(version: u32) -> Result<()> {
    if (1..=NEWEST_FORMAT_VERSION).contains(&version) {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "it has format version {version}; versions 1 to {NEWEST_FORMAT_VERSION} are read"
    )))
}

/// Names the likeliest reason that `text` did not parse.
fn explain_parse_error(text: &[u8], error: &serde_json::Error) -> Error {
    match text.trim_ascii_start() {
        [] => return Error::Truncated("the file is empty".into()),
        [b'<', ..] => return Error::corrupt("it holds a web page or XML, not table metadata"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Error::corrupt("it is saved as UTF-16, but metadata must be UTF-8");
        }
        _ if error.is_eof() => {
            return Error::Truncated(format!("its JSON stops after {} bytes", text.len()));
        }
        _ => {}
    }
    let json = match serde_json::from_slice::<Json>(text) {
        Ok(json) => json,
        Err(error) => {
            return json::too_deep(&error)
                .unwrap_or(Error::corrupt(format!("it is not valid JSON ({error})")));
        }
    };
    let version = json["format-version"]
        .as_u64()
        .and_then(|version| version.try_into().ok());
    (version.and_then(|version| check_version(version).err())).unwrap_or_else(|| {
        Error::corrupt(format!("it is not valid Iceberg table metadata ({error})"))
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct WireMetadata {
    format_version: u32,
    table_uuid: Option<String>,
    view_uuid: Option<String>,
    location: String,
    last_updated_ms: Option<i64>,
    schema: Option<Schema>,
    schemas: Option<Vec<Schema>>,
    current_schema_id: Option<i32>,
    partition_spec: Option<Vec<WirePartitionField>>,
    partition_specs: Option<Vec<PartitionSpec>>,
    default_spec_id: Option<i32>,
    sort_orders: Option<Vec<SortOrder>>,
    default_sort_order_id: Option<i32>,
    #[serde(default, deserialize_with = "text_map")]
    properties: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "optional_id")]
    current_snapshot_id: Option<SnapshotId>,
    snapshots: Option<Vec<Snapshot>>,
    refs: Option<BTreeMap<String, SnapshotRef>>,
    snapshot_log: Option<Vec<SnapshotLogEntry>>,
    metadata_log: Option<Vec<MetadataLogEntry>>,
    statistics: Option<Vec<StatisticsFile>>,
    partition_statistics: Option<Vec<StatisticsFile>>,
}

impl TryFrom<WireMetadata> for TableMetadata {
    type Error = Error;

    fn try_from(wire: WireMetadata) -> Result<Self> {
        if wire.view_uuid.is_some() {
            return Err(Error::Unsupported(
                "it describes an Iceberg view, not a table".into(),
            ));
        }
        check_version(wire.format_version)?;
        let sole_schema_id = wire.schema.as_ref().map(|schema| schema.schema_id);
        let schemas = wire
            .schemas
            .filter(|all| !all.is_empty())
            .or(wire.schema.map(|schema| vec![schema]));
        let sole_spec = || {
            vec![
                WireSpec {
                    spec_id: 0,
                    fields: wire.partition_spec.unwrap_or_default(),
                }
                .into(),
            ]
        };

        let mut snapshots = wire.snapshots.unwrap_or_default();
        if snapshots.len() > MAX_SNAPSHOTS {
            return Err(Error::TooLarge(format!(
                "it is past the limit of {} thousand snapshots",
                MAX_SNAPSHOTS / 1000
            )));
        }
        snapshots.sort_by_key(|snapshot| (snapshot.sequence_number, snapshot.timestamp_ms));
        let mut refs = wire.refs.unwrap_or_default();
        if let Some(snapshot_id) = wire.current_snapshot_id {
            refs.entry(MAIN_BRANCH.to_owned()).or_insert(SnapshotRef {
                snapshot_id,
                ref_type: RefType::Branch,
                min_snapshots_to_keep: None,
                max_snapshot_age_ms: None,
                max_ref_age_ms: None,
            });
        }
        Ok(Self {
            format_version: wire.format_version,
            table_uuid: wire.table_uuid,
            location: wire.location,
            last_updated_ms: wire.last_updated_ms,
            schemas: schemas.ok_or_else(|| Error::corrupt("the table metadata has no schema"))?,
            current_schema_id: wire.current_schema_id.or(sole_schema_id).unwrap_or(0),
            partition_specs: wire
                .partition_specs
                .filter(|all| !all.is_empty())
                .unwrap_or_else(sole_spec),
            default_spec_id: wire.default_spec_id.unwrap_or(0),
            sort_orders: wire.sort_orders.unwrap_or_default(),
            default_sort_order_id: wire.default_sort_order_id.unwrap_or(0),
            properties: wire.properties,
            current_snapshot_id: wire
                .current_snapshot_id
                .or(refs.get(MAIN_BRANCH).map(|main| main.snapshot_id)),
            refs,
            snapshot_log: wire.snapshot_log.unwrap_or_default(),
            metadata_log: wire.metadata_log.unwrap_or_default(),
            statistics: wire.statistics.unwrap_or_default(),
            partition_statistics: wire.partition_statistics.unwrap_or_default(),
            snapshot_index: snapshots
                .iter()
                .enumerate()
                .map(|(index, snapshot)| (snapshot.snapshot_id, index))
                .collect(),
            snapshots,
        })
    }
}
