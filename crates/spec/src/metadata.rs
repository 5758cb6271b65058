//! Reads the table metadata file, in format versions 1 to 3 and in the draft of version 4.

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

/// The version that is still a draft, of which only the metadata file is read.
pub const DRAFT_FORMAT_VERSION: u32 = 4;
const MAX_SNAPSHOTS: usize = 200_000;
/// The name of the branch whose head is the table's current snapshot.
pub const MAIN_BRANCH: &str = "main";

/// The content of a metadata file. Version 1's single schema and spec become lists of one.
#[derive(Debug, Clone)]
pub struct TableMetadata {
    /// The version of the spec that the table follows, from 1 to 4.
    pub format_version: u32,
    /// The table's identity, which outlasts a rename. Version 1 may leave it out.
    pub table_uuid: Option<String>,
    /// The table's base folder as it is recorded, even if the table has since moved. Version 4 may
    /// leave it empty.
    pub location: String,
    /// When the table was last changed, in milliseconds since 1970.
    pub last_updated_ms: Option<i64>,
    /// Every schema that the table still records, of which there is at least one.
    pub schemas: Vec<Schema>,
    /// The schema that new rows are written with. A broken table's `schemas` may lack it.
    pub current_schema_id: i32,
    /// Every partition spec that the table still records, of which there is at least one.
    pub partition_specs: Vec<PartitionSpec>,
    /// The partition spec that new files are written with.
    pub default_spec_id: i32,
    /// Every sort order that the table still records. There may be none.
    pub sort_orders: Vec<SortOrder>,
    /// The sort order that new files should be written in.
    pub default_sort_order_id: i32,
    /// The table's properties. A value that is not a string is given as its JSON.
    pub properties: BTreeMap<String, String>,
    /// The current snapshot, or `None` for a table that has none.
    pub current_snapshot_id: Option<SnapshotId>,
    /// The branches and tags by name. They include `main` even where the file only implies it.
    pub refs: BTreeMap<String, SnapshotRef>,
    /// The changes of the current snapshot, in the file's order.
    pub snapshot_log: Vec<SnapshotLogEntry>,
    /// The table's earlier metadata files, in the file's order.
    pub metadata_log: Vec<MetadataLogEntry>,
    /// The Puffin files of table statistics.
    pub statistics: Vec<StatisticsFile>,
    /// The partition statistics files.
    pub partition_statistics: Vec<StatisticsFile>,
    snapshots: Vec<Snapshot>,
    /// The position of each snapshot in `snapshots`.
    snapshot_index: HashMap<SnapshotId, usize>,
}

impl TableMetadata {
    /// Parses a metadata file, which may be gzip whatever its name.
    pub fn read(file: &[u8]) -> Result<Self> {
        let text = json_text(file)?;
        match serde_json::from_slice::<WireMetadata>(&text) {
            Ok(wire) => wire.try_into(),
            Err(error) => Err(explain_parse_error(&text, &error)),
        }
    }

    /// Returns the snapshots, oldest first: by sequence number, and then by time.
    pub fn snapshots(&self) -> &[Snapshot] {
        &self.snapshots
    }

    /// Returns a snapshot's index in [`Self::snapshots`], or `None` if the table lacks it.
    pub fn snapshot_position(&self, id: SnapshotId) -> Option<usize> {
        self.snapshot_index.get(&id).copied()
    }

    /// Returns the snapshot with this id, or `None` if it has expired or never existed.
    pub fn snapshot(&self, id: SnapshotId) -> Option<&Snapshot> {
        self.snapshots.get(self.snapshot_position(id)?)
    }

    /// Returns the snapshot and then its ancestors, as far as they have not expired. It ends even
    /// if parents form a cycle.
    pub fn ancestry(&self, id: SnapshotId) -> impl Iterator<Item = &Snapshot> {
        std::iter::successors(self.snapshot(id), |child| {
            self.snapshot(child.parent_snapshot_id?)
        })
        .take(self.snapshots.len())
    }

    /// Returns the snapshot that was current at that time by the snapshot log, or `None` if the log
    /// starts later.
    pub fn snapshot_id_as_of(&self, timestamp_ms: i64) -> Option<SnapshotId> {
        let earlier = self
            .snapshot_log
            .iter()
            .filter(|entry| entry.timestamp_ms <= timestamp_ms);
        earlier
            .max_by_key(|entry| entry.timestamp_ms)
            .map(|entry| entry.snapshot_id)
    }

    /// Returns the schema with this id, if the table still records it.
    pub fn schema(&self, id: i32) -> Option<&Schema> {
        self.schemas.iter().find(|schema| schema.schema_id == id)
    }

    /// Returns the default sort order, or `None` if the table is unsorted.
    pub fn sort_order(&self) -> Option<&SortOrder> {
        self.sort_orders
            .iter()
            .find(|order| order.order_id == self.default_sort_order_id && !order.fields.is_empty())
    }

    /// Returns the partition spec with this id, if the table still records it.
    pub fn partition_spec(&self, id: i32) -> Option<&PartitionSpec> {
        self.partition_specs.iter().find(|spec| spec.spec_id == id)
    }

    /// Makes whole the paths that version 4 records relative to the table's location. `folder`
    /// stands in for a location that is not recorded.
    pub fn resolve_relative_paths(&mut self, folder: &str) {
        if self.format_version < DRAFT_FORMAT_VERSION {
            return;
        }
        if self.location.is_empty() {
            folder.clone_into(&mut self.location);
        }

        let lists = self
            .snapshots
            .iter_mut()
            .filter_map(|snapshot| snapshot.manifest_list.as_mut());
        let earlier_files = self
            .metadata_log
            .iter_mut()
            .map(|entry| &mut entry.metadata_file);
        let statistics = self
            .statistics
            .iter_mut()
            .chain(&mut self.partition_statistics);
        let statistics = statistics.map(|file| &mut file.statistics_path);
        for path in lists.chain(earlier_files).chain(statistics) {
            if !path.contains(":/") && !path.starts_with('/') {
                *path = format!("{}/{path}", self.location.trim_end_matches('/'));
            }
        }
    }
}

/// Returns the JSON in a metadata file: unpacked, and without the byte-order mark that an editor
/// may have added.
pub fn json_text(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    let text = match file {
        [0x1f, 0x8b, ..] => Cow::Owned(gunzip(file)?),
        _ => Cow::Borrowed(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file)),
    };
    json::check_size(&text)?;
    Ok(text)
}

fn check_version(version: u32) -> Result<()> {
    if (1..=DRAFT_FORMAT_VERSION).contains(&version) {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "the table has format version {version}, and only versions 1 to {DRAFT_FORMAT_VERSION} can \
         be read"
    )))
}

/// Names the likeliest reason that `text` did not parse.
fn explain_parse_error(text: &[u8], error: &serde_json::Error) -> Error {
    match text.trim_ascii_start() {
        [] => return Error::Truncated("the file is empty".into()),
        [b'<', ..] => {
            return Error::corrupt("the file contains a web page or XML, not table metadata");
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Error::corrupt("the file is saved as UTF-16, but metadata must be UTF-8");
        }
        _ if error.is_eof() => {
            return Error::Truncated(format!("the file's JSON stops after {} bytes", text.len()));
        }
        _ => {}
    }
    let json = match serde_json::from_slice::<Json>(text) {
        Ok(json) => json,
        Err(error) => {
            return json::too_deep(&error).unwrap_or(Error::corrupt(format!(
                "the file is not valid JSON ({error})"
            )));
        }
    };
    let version = json["format-version"]
        .as_u64()
        .and_then(|version| version.try_into().ok());
    if let Some(version) = version
        && let Err(unsupported) = check_version(version)
    {
        return unsupported;
    }
    Error::corrupt(format!(
        "the file is not valid Iceberg table metadata ({error})"
    ))
}

/// The file's JSON as it is written, with the fields of every version.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct WireMetadata {
    format_version: u32,
    table_uuid: Option<String>,
    view_uuid: Option<String>,
    location: Option<String>,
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
                "the file describes an Iceberg view, not a table".into(),
            ));
        }
        check_version(wire.format_version)?;
        if wire.location.is_none() && wire.format_version < DRAFT_FORMAT_VERSION {
            return Err(Error::corrupt("the table metadata has no location"));
        }

        let mut snapshots = wire.snapshots.unwrap_or_default();
        if snapshots.len() > MAX_SNAPSHOTS {
            return Err(Error::TooLarge(format!(
                "the table exceeds the limit of {} thousand snapshots",
                MAX_SNAPSHOTS / 1000
            )));
        }
        snapshots.sort_by_key(|snapshot| (snapshot.sequence_number, snapshot.timestamp_ms));
        let snapshot_index = snapshots
            .iter()
            .enumerate()
            .map(|(index, snapshot)| (snapshot.snapshot_id, index))
            .collect();

        // Version 1 may have one schema and one partition spec in place of the lists.
        let sole_schema_id = wire.schema.as_ref().map(|schema| schema.schema_id);
        let schemas = match (wire.schemas, wire.schema) {
            (Some(schemas), _) if !schemas.is_empty() => schemas,
            (_, Some(schema)) => vec![schema],
            _ => return Err(Error::corrupt("the table metadata has no schema")),
        };
        let mut partition_specs = wire.partition_specs.unwrap_or_default();
        if partition_specs.is_empty() {
            let fields = wire.partition_spec.unwrap_or_default();
            partition_specs.push(WireSpec { spec_id: 0, fields }.into());
        }

        // The current snapshot and the head of `main` each imply the other.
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
        let main_head = refs.get(MAIN_BRANCH).map(|main| main.snapshot_id);

        Ok(Self {
            format_version: wire.format_version,
            table_uuid: wire.table_uuid,
            location: wire.location.unwrap_or_default(),
            last_updated_ms: wire.last_updated_ms,
            schemas,
            current_schema_id: wire.current_schema_id.or(sole_schema_id).unwrap_or(0),
            partition_specs,
            default_spec_id: wire.default_spec_id.unwrap_or(0),
            sort_orders: wire.sort_orders.unwrap_or_default(),
            default_sort_order_id: wire.default_sort_order_id.unwrap_or(0),
            properties: wire.properties,
            current_snapshot_id: wire.current_snapshot_id.or(main_head),
            refs,
            snapshot_log: wire.snapshot_log.unwrap_or_default(),
            metadata_log: wire.metadata_log.unwrap_or_default(),
            statistics: wire.statistics.unwrap_or_default(),
            partition_statistics: wire.partition_statistics.unwrap_or_default(),
            snapshot_index,
            snapshots,
        })
    }
}
