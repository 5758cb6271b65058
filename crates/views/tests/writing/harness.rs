//! This is an ECS catalog in memory, which can hold the demo's tables.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::FutureExt;
use icesonde_client::catalog_io::CatalogIo;
use icesonde_client::ecs::{EcsFormat, with_scheme};
use icesonde_client::java_properties;
use icesonde_client::write_request::{
    Children, MultipartStep, WriteCondition, WriteRequest, WriteResponse, WriteStatus,
};
use icesonde_core::catalog::{CatalogKind, ChangeTarget, TableIdentity};
use icesonde_core::name::parse_table_name;
use icesonde_core::subquery::{SubqueryRequest, SubqueryResult};
use icesonde_core::{Cause, MemoryStorage, Problem, Result, Storage};
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, Draft};
use icesonde_table::manifest_decoder::InlineDecoder;
use icesonde_transaction::write_env::{MemoryLimits, QueryRunner, WriteEnv};
use icesonde_views::ChangeSession;
use serde_json::Value as Json;

/// The store's clock stands at this time, in milliseconds since the Unix epoch.
pub const NOW_MS: i64 = 1_800_000_000_000;

/// A refusal is an action's name, its values, and part of the reason that must be given.
pub type Refusal = (
    &'static str,
    &'static [(&'static str, &'static str)],
    &'static str,
);

/// A hook answers the next swap or removal of a pointer, in place of the store.
type SwapHook = Box<dyn FnOnce(&Store, WriteRequest) -> WriteResponse>;

/// An interceptor sees each request first, and may change or refuse it.
type Interceptor = Box<dyn FnMut(&mut WriteRequest) -> Result<()>>;

/// A store is an ECS catalog at `s3://demo`. Its clones share its files, hooks and uploads.
#[derive(Clone, Default)]
pub struct Store {
    /// These are all the objects, by their locations.
    pub files: Arc<MemoryStorage>,
    /// This runs once, at the next swap or removal of a table's pointer.
    pub swap_hook: Rc<RefCell<Option<SwapHook>>>,
    /// Each proposed change gets these memory limits.
    pub bounds: MemoryLimits,
    /// This holds the parts of each multipart upload that is open.
    pub uploads: Rc<RefCell<BTreeMap<String, Vec<Vec<u8>>>>>,
    /// This sees every request until it is taken away.
    pub interceptor: Rc<RefCell<Option<Interceptor>>>,
}

/// Returns the response to a request that may or may not have taken effect.
pub fn lost_reply() -> WriteResponse {
    WriteStatus::Unknown(Problem::new(Cause::Unreachable, "no reply")).into()
}

impl Store {
    /// Returns a store with the demo's files, and pointers to `sales.orders` and `sales.customers`.
    pub fn demo() -> Self {
        let store = Self::default();
        store
            .files
            .put_folder(
                "s3://demo",
                &Path::new(env!("CARGO_MANIFEST_DIR")).join("../../demo/warehouse"),
            )
            .unwrap();
        store.files.put("s3://demo/sales.namespace", "");
        for table in ["s3://demo/sales/orders", "s3://demo/sales/customers"] {
            let newest = store
                .names(&format!("{table}/metadata"))
                .into_iter()
                .rfind(|name| name.ends_with(".json"))
                .unwrap();
            store.files.put(
                &format!("{table}.table"),
                format!("iceberg_metadata_location={table}/metadata/{newest}"),
            );
        }
        store
    }

    /// Returns an object's bytes, or `None` if it is absent. The location may lack its scheme.
    pub fn read(&self, location: &str) -> Option<Vec<u8>> {
        self.files
            .read(&with_scheme(location))
            .now_or_never()
            .unwrap()
            .ok()
            .map(Vec::from)
    }

    /// Returns the text of an object, which must exist.
    pub fn text(&self, location: &str) -> String {
        String::from_utf8(self.read(location).unwrap()).unwrap()
    }

    /// Lists the objects at any depth under `folder`, by their paths relative to it.
    pub fn names(&self, folder: &str) -> BTreeSet<String> {
        self.files
            .list_all(folder)
            .now_or_never()
            .unwrap()
            .unwrap()
            .into_iter()
            .map(|file| file.name)
            .collect()
    }

    /// Returns the location of the metadata file that the table's pointer names.
    pub fn location(&self, table: &str) -> String {
        let pointer = java_properties::parse(
            &self.text(&format!("s3://demo/{}.table", table.replace('.', "/"))),
        );
        with_scheme(EcsFormat::find_location(&pointer).unwrap().1)
    }

    /// Parses the table's current metadata file.
    pub fn metadata(&self, table: &str) -> Json {
        serde_json::from_str(&self.text(&self.location(table))).unwrap()
    }

    /// Changes the table's current metadata file in place, with no commit.
    pub fn edit(&self, table: &str, change: impl FnOnce(&mut Json)) {
        let mut metadata = self.metadata(table);
        change(&mut metadata);
        self.files.put(&self.location(table), metadata.to_string());
    }

    /// Has the hook answer the next swap or removal of a table's pointer.
    pub fn on_next_swap(
        &self,
        swap_hook: impl FnOnce(&Self, WriteRequest) -> WriteResponse + 'static,
    ) {
        self.swap_hook.replace(Some(Box::new(swap_hook)));
    }

    /// Carries out a request, past any hook or interceptor. An object's content is its ETag.
    pub fn execute(&self, request: WriteRequest) -> WriteResponse {
        let etag = |location: &str| {
            self.read(location)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        match request {
            WriteRequest::Get { location } => match self.read(&location) {
                Some(body) => {
                    return WriteResponse {
                        version: etag(&location),
                        date_ms: Some(NOW_MS),
                        body,
                        ..WriteResponse::default()
                    };
                }
                None => return WriteStatus::Absent(Problem::new(Cause::NotFound, "absent")).into(),
            },
            WriteRequest::List { folder } => {
                let names = self.names(&folder);
                let branches = BTreeSet::from_iter(
                    names
                        .iter()
                        .filter_map(|name| Some(name.split_once('/')?.0.to_owned())),
                );
                let leaves = names
                    .into_iter()
                    .filter(|name| !name.contains('/'))
                    .collect();
                return WriteResponse {
                    children: Children {
                        branches: branches.into_iter().collect(),
                        leaves,
                        views: vec![],
                    },
                    ..WriteResponse::default()
                };
            }
            WriteRequest::Put {
                location,
                bytes,
                condition,
                ..
            } => {
                if condition.is_some_and(|condition| {
                    condition
                        != etag(&location).map_or(WriteCondition::IsAbsent, WriteCondition::HasEtag)
                }) {
                    return WriteStatus::Conflict(Problem::new(Cause::Conflict, "it has changed"))
                        .into();
                }
                self.files.put(&with_scheme(&location), bytes);
            }
            WriteRequest::Upload { location, step } => {
                let mut uploads = self.uploads.borrow_mut();
                match step {
                    MultipartStep::Begin => {
                        uploads.insert(location.clone(), Vec::new());
                    }
                    MultipartStep::Part { id, bytes, .. } => {
                        uploads.get_mut(&id).unwrap().push(bytes)
                    }
                    MultipartStep::Complete { id, .. } => self
                        .files
                        .put(&location, uploads.remove(&id).unwrap().concat()),
                    MultipartStep::Abort { id } => {
                        uploads.remove(&id);
                    }
                }
                return WriteResponse {
                    version: Some(location),
                    ..WriteResponse::default()
                };
            }
            WriteRequest::Delete { folder, name } => {
                self.files.remove(&with_scheme(&format!("{folder}/{name}")));
            }
            WriteRequest::DeletePointer { location } => {
                self.files.remove(&location);
            }
            other => panic!("an ECS catalog was sent {other:?}"),
        }
        WriteResponse::default()
    }

    /// Previews an action with its form's values. If `table` is empty, the catalog is the target.
    pub fn propose(
        &self,
        table: &str,
        action: &str,
        values: &[(&str, &str)],
    ) -> Result<(ChangeSession, ChangeStage)> {
        #[allow(
            clippy::arc_with_non_send_sync,
            reason = "a CatalogIo need not be Send"
        )]
        let store = Arc::new(self.clone());
        let session = ChangeSession::new(WriteEnv {
            storage: self.files.clone(),
            decoder: Arc::new(InlineDecoder(self.files.clone())),
            catalog_io: store.clone(),
            queries: store,
            memory_limits: self.bounds,
        });
        let name = parse_table_name(table).unwrap();
        let target = ChangeTarget {
            catalog_kind: CatalogKind::Ecs {
                root: "s3://demo".into(),
            },
            table: (!name.is_empty()).then(|| name.clone()),
            paths: Default::default(),
            identity: TableIdentity {
                catalog: "lake".into(),
                name,
                ..TableIdentity::default()
            },
        };
        let draft = Draft {
            action: action.into(),
            values: values
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        };
        let stage = run_to_completion(session.propose(target, draft, &|_| ()))?;
        Ok((session, stage))
    }

    /// Previews an action and commits it, which must succeed.
    #[track_caller]
    pub fn apply(&self, table: &str, action: &str, values: &[(&str, &str)]) -> ChangeStage {
        let stage = commit(&self.propose(table, action, values).unwrap().0);
        assert_eq!(stage.state, ChangeState::Committed, "{}", stage.text);
        stage
    }

    /// Asserts that an action cannot be previewed, and that the reason contains `words`.
    #[track_caller]
    pub fn assert_refused(&self, table: &str, action: &str, values: &[(&str, &str)], words: &str) {
        let message = self
            .propose(table, action, values)
            .map(|(_, stage)| stage.text)
            .unwrap_err()
            .to_string();
        assert!(message.contains(words), "{message}");
    }
}

/// Tries to commit a previewed change, and returns the stage that it reaches.
pub fn commit(session: &ChangeSession) -> ChangeStage {
    advance(
        session,
        ChangeStep::Commit {
            has_verified_conditions: false,
        },
    )
    .unwrap()
}

/// Takes one step of a change, and waits for it to end.
pub fn advance(session: &ChangeSession, step: ChangeStep) -> Result<ChangeStage> {
    run_to_completion(session.advance(step, &|_| ()))
}

/// Polls a future until it is ready, as nothing here waits for another thread. Unlike an executor,
/// this can be nested.
pub fn run_to_completion<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    std::iter::repeat_with(|| work.as_mut().now_or_never())
        .flatten()
        .next()
        .unwrap()
}

fn no_sql() -> Problem {
    Problem::new(Cause::Crashed, "the SQL engine runs only in a browser")
}

#[async_trait(?Send)]
impl CatalogIo for Store {
    async fn perform(&self, mut request: WriteRequest) -> Result<WriteResponse> {
        if let Some(interceptor) = self.interceptor.borrow_mut().as_mut() {
            interceptor(&mut request)?;
        }

        let is_swap = match &request {
            WriteRequest::Put { location, .. } | WriteRequest::DeletePointer { location } => {
                location.ends_with(".table")
            }
            _ => false,
        };
        let swap_hook = if is_swap { self.swap_hook.take() } else { None };
        Ok(match swap_hook {
            Some(swap_hook) => swap_hook(self, request),
            None => self.execute(request),
        })
    }

    async fn pause(&self, _: u32) -> Result<()> {
        Ok(())
    }

    fn now_ms(&self) -> i64 {
        NOW_MS
    }
}

#[async_trait(?Send)]
impl QueryRunner for Store {
    async fn query(&self, _: SubqueryRequest) -> Result<SubqueryResult> {
        Err(no_sql())
    }

    async fn rows(&self, _: u32, _: u64) -> Result<RecordBatch> {
        Err(no_sql())
    }
}
