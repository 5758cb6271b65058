//! This is an ECS catalog in a folder, with writing turned on, and with PyIceberg as its other
//! user.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::{CatalogClient, OpenRequest, Opened, open_location};
use icesonde_core::Problem;
use icesonde_protocol::change::{ChangeStage, ChangeState};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::change::Change;
use super::platform::{TestPlatform, store_settings};
use super::python::Peer;
use super::table::{Row, Table};
use super::{assert_matches, sorted};

const WAREHOUSE: &str = "s3://lake/wh";

/// This describes a table as PyIceberg reads it.
#[derive(Debug, Deserialize, Serialize)]
pub struct PyIcebergTable {
    /// Each column is a name and a type, such as `id long!`, where `!` means required.
    pub columns: Vec<String>,
    /// Each partition field is a transform of a column, such as `identity(day)`.
    pub spec: Vec<String>,
    /// These are the table's properties, by their names.
    pub properties: BTreeMap<String, String>,
    /// This gives the snapshot id of each branch and tag, by its name.
    pub refs: BTreeMap<String, String>,
    /// These are the rows of the current snapshot.
    pub rows: Vec<Row>,
    /// This gives each snapshot's number of rows by its id, oldest first.
    pub history: serde_json::Map<String, Json>,
}

/// This is one of the actions of `tour.py`.
#[derive(Deserialize)]
pub struct TourAction {
    /// This is the action's name, such as `add-column`.
    pub action: String,
    values: BTreeMap<String, String>,
}

impl TourAction {
    /// Returns the values of the action's form, as [`TestCatalog::apply`] takes them.
    pub fn values(&self) -> Vec<(&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (&**name, &**value))
            .collect()
    }
}

/// A test catalog lies in the folder `wh` of the bucket `lake`, and its keys are those of that
/// bucket. So `db.t` has the pointer `wh/db/t.table`.
pub struct TestCatalog {
    /// All of our requests go through this, and none of PyIceberg's.
    pub platform: Rc<TestPlatform>,
    pub(super) client: Rc<CatalogClient>,
    /// This is the last time that the writer was given, in milliseconds since the Unix epoch.
    pub(super) last_now_ms: Rc<Cell<i64>>,
    peer: RefCell<Peer>,
    _folder: TempDir,
}

/// Returns the key of a table's folder, if the table has not been renamed.
pub fn table_folder(table: &str) -> String {
    format!("wh/{}", table.replace('.', "/"))
}

/// Asserts that a change is in this state, and that its text matches the regular expression.
#[track_caller]
pub fn assert_stage(stage: &ChangeStage, state: ChangeState, pattern: &str) {
    assert_eq!(stage.state, state, "{}", stage.text);
    assert_matches(&stage.text, pattern);
}

impl TestCatalog {
    /// Creates an empty catalog in a temporary folder, and starts PyIceberg on it.
    pub fn new() -> Rc<Self> {
        let folder = TempDir::with_prefix("icesonde-").unwrap();
        let platform = TestPlatform::new(folder.path());
        let request = OpenRequest::new(WAREHOUSE, store_settings().with("warehouse", WAREHOUSE));
        let Opened::Catalog {
            catalog: client, ..
        } = block_on(open_location(platform.clone(), &request, None)).unwrap()
        else {
            panic!("{WAREHOUSE} is no catalog")
        };
        client.set_writable(true);
        let peer = RefCell::new(Peer::start(folder.path()));
        Rc::new(Self {
            platform,
            client,
            last_now_ms: Rc::default(),
            peer,
            _folder: folder,
        })
    }

    /// Calls `peer.py`, and panics if it fails. `call` lists a function's name and its arguments.
    #[track_caller]
    pub fn peer(&self, call: Json) -> Json {
        self.try_peer(call)
            .unwrap_or_else(|traceback| panic!("{traceback}"))
    }

    /// Calls `peer.py` as [`Self::peer`] does. The error is Python's traceback.
    pub fn try_peer(&self, call: Json) -> Result<Json, String> {
        self.peer.borrow_mut().call(&call)
    }

    /// Has PyIceberg write its usual table, of three commits, and returns its metadata file's
    /// location.
    pub fn make_table(&self, table: &str, version: u8) -> String {
        self.peer(json!(["make", table_folder(table), version]))
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Returns every action on metadata, for a table from [`Self::make_table`].
    pub fn tour_actions(&self, table: &str) -> Vec<TourAction> {
        serde_json::from_value(self.peer(json!(["tour_actions", self.snapshots(table)[0]])))
            .unwrap()
    }

    /// Has PyIceberg append the rows with these ids.
    pub fn append(&self, table: &str, ids: &[u32]) {
        self.peer(json!([
            "append",
            table_folder(table),
            self.location(table),
            ids
        ]));
    }

    /// Returns the bytes of an object, which must exist. `key` may be a whole location.
    pub fn get(&self, key: &str) -> Vec<u8> {
        self.platform
            .store
            .get(&store_path(key))
            .unwrap_or_else(|| panic!("there is no {key}"))
    }

    /// Writes an object directly, with no request. `key` may be a whole location.
    pub fn put(&self, key: &str, body: impl AsRef<[u8]>) {
        self.platform.store.put(&store_path(key), body);
    }

    /// Deletes an object directly, if it exists. `key` may be a whole location.
    pub fn remove(&self, key: &str) {
        self.platform.store.remove(&store_path(key));
    }

    /// Returns the sorted keys that start with `prefix`.
    pub fn keys(&self, prefix: &str) -> Vec<String> {
        self.platform
            .store
            .paths(&store_path(prefix))
            .iter()
            .map(|path| path["lake/".len()..].to_owned())
            .collect()
    }

    /// Returns the sorted extensions of the files under `prefix`, one for each file.
    pub fn extensions(&self, prefix: &str) -> Vec<String> {
        sorted(
            self.keys(prefix)
                .iter()
                .map(|key| key.rsplit('.').next().unwrap().to_owned()),
        )
    }

    /// Returns a function that puts the catalog's folder back as it is now.
    pub fn save_state(&self) -> impl Fn() {
        let saved = BTreeMap::from_iter(
            self.keys("wh/")
                .into_iter()
                .map(|key| (key.clone(), self.get(&key))),
        );
        move || {
            for key in self
                .keys("wh/")
                .iter()
                .filter(|key| !saved.contains_key(*key))
            {
                self.remove(key);
            }
            for (key, body) in &saved {
                self.put(key, body);
            }
        }
    }

    /// Returns every table's name, from the pointers. It skips a pointer that names no version,
    /// which a drop that was cut short leaves.
    pub fn tables(&self) -> Vec<String> {
        let name = |key: &String| {
            Some(
                key.strip_prefix("wh/")?
                    .strip_suffix(".table")?
                    .replace('/', "."),
            )
        };
        let is_live = |key: &&String| {
            !self
                .get(key)
                .windows(16)
                .any(|part| part == b"icesonde_dropped")
        };
        self.keys("wh/")
            .iter()
            .filter(|key| key.ends_with(".table"))
            .filter(is_live)
            .filter_map(name)
            .collect()
    }

    /// Returns the location of the table's current metadata file.
    pub fn location(&self, table: &str) -> String {
        let pointer =
            String::from_utf8(self.get(&format!("{}.table", table_folder(table)))).unwrap();
        let line = pointer
            .lines()
            .find(|line| line.starts_with("iceberg"))
            .unwrap();
        line.split_once('=').unwrap().1.replace('\\', "")
    }

    /// Parses the table's current metadata file, which must not be compressed.
    pub fn metadata(&self, table: &str) -> Json {
        serde_json::from_slice(&self.get(&self.location(table))).unwrap()
    }

    /// Returns the ids of the table's snapshots, oldest first.
    pub fn snapshots(&self, table: &str) -> Vec<String> {
        let metadata = self.metadata(table);
        metadata["snapshots"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|snapshot| snapshot["snapshot-id"].to_string())
            .collect()
    }

    /// Opens the table through its pointer, in a new session.
    pub fn open(&self, table: &str) -> Table {
        Table::open(
            &self.platform,
            &format!("s3://lake/{}.table", table_folder(table)),
            store_settings(),
        )
    }

    /// Has PyIceberg read the table's current version.
    #[track_caller]
    pub fn read_by_pyiceberg(&self, table: &str) -> PyIcebergTable {
        serde_json::from_value(self.peer(json!(["read", self.location(table)]))).unwrap()
    }

    /// Asserts that our columns, our rows, and our count of each snapshot's rows are PyIceberg's,
    /// and returns what PyIceberg read.
    #[track_caller]
    pub fn read_by_both(&self, table: &str) -> PyIcebergTable {
        let theirs = self.read_by_pyiceberg(table);
        let table = self.open(table);
        let ours = table.sql("SELECT * FROM t");
        assert_eq!(
            ours.columns,
            Vec::from_iter(
                theirs
                    .columns
                    .iter()
                    .map(|column| column.split(' ').next().unwrap())
            )
        );
        assert_eq!(sorted(&ours.rows), sorted(&theirs.rows));
        for (snapshot, count) in &theirs.history {
            assert_eq!(
                table
                    .sql_at(Some(snapshot), "SELECT * FROM t")
                    .unwrap()
                    .rows
                    .len(),
                *count,
                "at {snapshot}"
            );
        }
        theirs
    }

    /// Proposes an action with its form's values. With no table, it is the catalog that changes.
    pub fn propose(
        &self,
        table: Option<&str>,
        action: &str,
        values: &[(&str, &str)],
    ) -> Result<Change, Problem> {
        block_on(Change::propose(self, table, action, values))
    }

    /// Returns why an action cannot even be previewed, and panics if it can.
    #[track_caller]
    pub fn refusal(&self, table: Option<&str>, action: &str, values: &[(&str, &str)]) -> Problem {
        self.propose(table, action, values)
            .map(|change| change.stage().text)
            .unwrap_err()
    }

    /// Proposes an action, which must reach the state `Previewed`.
    #[track_caller]
    pub fn preview(&self, table: Option<&str>, action: &str, values: &[(&str, &str)]) -> Change {
        let change = self.propose(table, action, values).unwrap();
        assert_stage(&change.stage(), ChangeState::Previewed, "");
        change
    }

    /// Previews an action and commits it, which must succeed.
    #[track_caller]
    pub fn apply(&self, table: Option<&str>, action: &str, values: &[(&str, &str)]) -> Change {
        let change = self.preview(table, action, values);
        assert_stage(&change.commit(), ChangeState::Committed, "");
        change
    }
}

fn store_path(key: &str) -> String {
    format!("lake/{}", key.strip_prefix("s3://lake/").unwrap_or(key))
}
