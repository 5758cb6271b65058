//! An ECS catalog in a folder, with writing turned on, and with PyIceberg as its other user.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures::executor::block_on;
use icesonde_client::{CatalogClient, OpenRequest, Opened, enter};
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

/// A table as PyIceberg reads it.
#[derive(Debug, Deserialize, Serialize)]
pub struct PyIcebergTable {
    /// Such as `id long!`, which is required.
    pub columns: Vec<String>,
    pub spec: Vec<String>,
    pub properties: BTreeMap<String, String>,
    /// This gives the snapshot id of each branch and tag, by its name.
    pub refs: BTreeMap<String, String>,
    pub rows: Vec<Row>,
    /// Each snapshot's number of rows, oldest first.
    pub history: serde_json::Map<String, Json>,
}

/// One of the actions of `tour.py`.
#[derive(Deserialize)]
pub struct TourAction {
    pub action: String,
    values: BTreeMap<String, String>,
}

impl TourAction {
    pub fn values(&self) -> Vec<(&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (&**name, &**value))
            .collect()
    }
}

/// Keys are those of the bucket `lake`, whose folder `wh` is the catalog. So `db.t` has the pointer `wh/db/t.table`.
pub struct TestCatalog {
    pub platform: Rc<TestPlatform>,
    pub(super) client: Rc<CatalogClient>,
    /// The last time that the writer was told.
    pub(super) last_now_ms: Rc<Cell<i64>>,
    peer: RefCell<Peer>,
    _folder: TempDir,
}

/// The key of a table's folder, if it has not been renamed.
pub fn table_folder(table: &str) -> String {
    format!("wh/{}", table.replace('.', "/"))
}

#[track_caller]
pub fn assert_stage(stage: &ChangeStage, state: ChangeState, pattern: &str) {
    assert_eq!(stage.state, state, "{}", stage.text);
    assert_matches(&stage.text, pattern);
}

impl TestCatalog {
    pub fn new() -> Rc<Self> {
        let folder = TempDir::with_prefix("icesonde-").unwrap();
        let platform = TestPlatform::new(folder.path());
        let request = OpenRequest::new(WAREHOUSE, store_settings().with("warehouse", WAREHOUSE));
        let Opened::Catalog(client, _) = block_on(enter(platform.clone(), &request, None)).unwrap()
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

    /// `call` is a list of a function of `peer.py` and its arguments.
    #[track_caller]
    pub fn peer(&self, call: Json) -> Json {
        self.try_peer(call)
            .unwrap_or_else(|traceback| panic!("{traceback}"))
    }

    pub fn try_peer(&self, call: Json) -> Result<Json, String> {
        self.peer.borrow_mut().call(&call)
    }

    /// Has PyIceberg write its usual table, of three commits, and gives its metadata file.
    pub fn make_table(&self, table: &str, version: u8) -> String {
        self.peer(json!(["make", table_folder(table), version]))
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Every action on metadata, for a table from [`Self::make`].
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

    /// `key` may be a whole location.
    pub fn get(&self, key: &str) -> Vec<u8> {
        self.platform
            .store
            .get(&store_path(key))
            .unwrap_or_else(|| panic!("there is no {key}"))
    }

    pub fn put(&self, key: &str, body: impl AsRef<[u8]>) {
        self.platform.store.put(&store_path(key), body);
    }

    pub fn remove(&self, key: &str) {
        self.platform.store.remove(&store_path(key));
    }

    pub fn keys(&self, prefix: &str) -> Vec<String> {
        self.platform
            .store
            .paths(&store_path(prefix))
            .iter()
            .map(|path| path["lake/".len()..].to_owned())
            .collect()
    }

    /// Of the files under `prefix`, in order.
    pub fn extensions(&self, prefix: &str) -> Vec<String> {
        sorted(
            self.keys(prefix)
                .iter()
                .map(|key| key.rsplit('.').next().unwrap().to_owned()),
        )
    }

    /// Gives a function that puts the catalog's folder back as it is now.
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

    /// Every table's name, from the pointers. A drop that was cut short leaves one that names no version.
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

    /// Of the table's current metadata file.
    pub fn location(&self, table: &str) -> String {
        let pointer =
            String::from_utf8(self.get(&format!("{}.table", table_folder(table)))).unwrap();
        let line = pointer
            .lines()
            .find(|line| line.starts_with("iceberg"))
            .unwrap();
        line.split_once('=').unwrap().1.replace('\\', "")
    }

    pub fn metadata(&self, table: &str) -> Json {
        serde_json::from_slice(&self.get(&self.location(table))).unwrap()
    }

    /// Their ids, oldest first.
    pub fn snapshots(&self, table: &str) -> Vec<String> {
        let metadata = self.metadata(table);
        metadata["snapshots"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|snapshot| snapshot["snapshot-id"].to_string())
            .collect()
    }

    pub fn open(&self, table: &str) -> Table {
        Table::open(
            &self.platform,
            &format!("s3://lake/{}.table", table_folder(table)),
            store_settings(),
        )
    }

    #[track_caller]
    pub fn read_by_pyiceberg(&self, table: &str) -> PyIcebergTable {
        serde_json::from_value(self.peer(json!(["read", self.location(table)]))).unwrap()
    }

    /// Holds our columns, our rows, and our count of each snapshot's rows to PyIceberg's.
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

    /// With no table, it is the catalog that changes.
    pub fn propose(
        &self,
        table: Option<&str>,
        action: &str,
        values: &[(&str, &str)],
    ) -> Result<Change, Problem> {
        block_on(Change::propose(self, table, action, values))
    }

    /// Why it cannot even be previewed.
    #[track_caller]
    pub fn refusal(&self, table: Option<&str>, action: &str, values: &[(&str, &str)]) -> Problem {
        self.propose(table, action, values)
            .map(|change| change.stage().text)
            .unwrap_err()
    }

    #[track_caller]
    pub fn preview(&self, table: Option<&str>, action: &str, values: &[(&str, &str)]) -> Change {
        let change = self.propose(table, action, values).unwrap();
        assert_stage(&change.stage(), ChangeState::Previewed, "");
        change
    }

    /// Previews it and commits it.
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
