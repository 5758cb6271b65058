//! Runs one change in the writer, and plays the page's part in it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::executor::block_on;
use icesonde_client::catalog_io::CatalogIo;
use icesonde_client::write_request::{WriteRequest, WriteResponse};
use icesonde_client::{CatalogClient, Connection, parse_table_name};
use icesonde_core::Result;
use icesonde_core::catalog::{CatalogKind, ChangeTarget, TableIdentity};
use icesonde_core::relation::TableVersionRef;
use icesonde_core::subquery::{PinnedVersion, SubqueryRequest, SubqueryResult};
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, Draft};
use icesonde_protocol::grid::GridQuery;
use icesonde_protocol::ipc;
use icesonde_protocol::question::ResultBatch;
use icesonde_table::manifest_decoder::InlineDecoder;
use icesonde_transaction::write_env::{MemoryLimits, QueryRunner};
use icesonde_ui_model::names::OPEN_TABLE_ALIAS;
use icesonde_ui_model::sources::{QuerySource, locate_in_catalog};
use icesonde_views::ChangeSession as Writer;
use send_wrapper::SendWrapper;

use super::catalog::TestCatalog;
use super::session::{Session, storage};
use super::{owned, sorted, sql};

/// A change is one proposed action, which a test takes through its steps.
pub struct Change {
    writer: Writer,
    catalog: Rc<CatalogClient>,
    stage: RefCell<ChangeStage>,
}

impl Change {
    /// Previews an action with its form's values. With no table, the catalog is the target.
    pub(super) async fn propose(
        test_catalog: &TestCatalog,
        table: Option<&str>,
        action: &str,
        values: &[(&str, &str)],
    ) -> Result<Self> {
        let catalog = test_catalog.client.clone();
        catalog.check_takes_pointers().await?;
        let table = table.map(parse_table_name).transpose()?;
        let connection = catalog.connection(table.as_deref()).await?;
        let target = ChangeTarget {
            catalog_kind: CatalogKind::Ecs {
                root: catalog.root().unwrap().to_owned(),
            },
            table: table.clone(),
            paths: connection.path_resolution(""),
            identity: TableIdentity {
                catalog: "iceberg".to_owned(),
                name: table.clone().unwrap_or_default(),
                ..TableIdentity::default()
            },
        };
        let storage = storage(&connection);
        let page = Page {
            catalog: catalog.clone(),
            connection,
            table,
            last_now_ms: test_catalog.last_now_ms.clone(),
            results: RefCell::default(),
        };
        let page = Arc::new(PageIo(SendWrapper::new(page)));
        let writer = Writer::new(icesonde_transaction::write_env::WriteEnv {
            decoder: Arc::new(InlineDecoder(storage.clone())),
            storage,
            catalog_io: page.clone(),
            queries: page,
            memory_limits: MemoryLimits::default(),
        });
        let stage = writer
            .propose(
                target,
                Draft {
                    action: action.to_owned(),
                    values: owned(values),
                },
                &|_| (),
            )
            .await?;
        Ok(Self {
            writer,
            catalog,
            stage: RefCell::new(stage),
        })
    }

    /// Returns the stage that the preview or the latest successful step gave.
    pub fn stage(&self) -> ChangeStage {
        self.stage.borrow().clone()
    }

    /// Takes one step. After a commit, the catalog's store counts as proven.
    pub fn advance(&self, step: ChangeStep) -> Result<ChangeStage> {
        let stage = block_on(self.writer.advance(step, &|_| ()))?;
        if stage.state == ChangeState::Committed {
            self.catalog.has_verified_conditions.set(true);
        }
        self.stage.replace(stage.clone());
        Ok(stage)
    }

    /// Tries to commit the change, and returns the stage that it reaches or the writer's error.
    pub fn try_commit(&self) -> Result<ChangeStage> {
        self.advance(ChangeStep::Commit {
            has_verified_conditions: self.catalog.has_verified_conditions.get(),
        })
    }

    /// Tries to commit the change, and panics on an error. The stage may still be a failure.
    #[track_caller]
    pub fn commit(&self) -> ChangeStage {
        self.try_commit().unwrap()
    }

    /// Tries to commit a change that needs the table's name, with the name that the user typed.
    pub fn confirm(&self, typed_name: &str) -> Result<ChangeStage> {
        self.advance(ChangeStep::ConfirmAndCommit {
            has_verified_conditions: self.catalog.has_verified_conditions.get(),
            typed_name: typed_name.to_owned(),
        })
    }

    /// Asks to delete the unneeded files, with the name that the user typed to confirm it.
    pub fn delete_files(&self, typed_name: &str) -> Result<ChangeStage> {
        self.advance(ChangeStep::DeleteFiles {
            typed_name: typed_name.to_owned(),
        })
    }

    /// Returns the sorted keys of the files that the change would delete.
    pub fn unneeded_keys(&self) -> Vec<String> {
        let list = block_on(self.writer.unneeded_files_csv()).unwrap();
        let records = csv::Reader::from_reader(list.as_bytes()).into_records();
        sorted(records.map(|record| record.unwrap()[0].replace("s3://lake/", "")))
    }
}

/// This is what the page holds on behalf of one change.
struct Page {
    catalog: Rc<CatalogClient>,
    connection: Rc<Connection>,
    table: Option<Vec<String>>,
    last_now_ms: Rc<Cell<i64>>,
    /// This gives the session that holds each run's rows.
    results: RefCell<HashMap<u32, Rc<Session>>>,
}

impl Page {
    async fn open(&self, table: &[String]) -> Result<Rc<Session>> {
        Session::start(
            locate_in_catalog(&self.catalog, &self.connection, table).await?,
            Some(self.catalog.clone()),
        )
        .await
    }
}

/// This answers the writer's requests and queries as the page does.
struct PageIo(SendWrapper<Page>);

#[async_trait(?Send)]
impl CatalogIo for PageIo {
    async fn perform(&self, request: WriteRequest) -> Result<WriteResponse> {
        self.0.catalog.perform(&self.0.connection, request).await
    }

    async fn pause(&self, _: u32) -> Result<()> {
        Ok(())
    }

    /// Never gives a time twice, as a commit and the expiry after it may otherwise fall in one
    /// millisecond.
    fn now_ms(&self) -> i64 {
        let last_now_ms = &self.0.last_now_ms;
        last_now_ms.set(
            self.0
                .connection
                .platform()
                .now_ms()
                .max(last_now_ms.get() + 1),
        );
        last_now_ms.get()
    }
}

#[async_trait(?Send)]
impl QueryRunner for PageIo {
    async fn query(&self, query: SubqueryRequest) -> Result<SubqueryResult> {
        let page = &*self.0;
        if page
            .catalog
            .locator_of(&[OPEN_TABLE_ALIAS.to_owned()])
            .is_none()
        {
            page.catalog.clear_listings();
            page.catalog.children(&[]).await?;
        }
        let open = match &page.table {
            Some(table) => page.open(table).await?,
            None => Rc::new(Session::new(QuerySource::from_catalog(
                page.catalog.clone(),
                page.connection.clone(),
            )?)),
        };
        let pinned = match query.pinned {
            Some(PinnedVersion { table, version }) => Some((page.open(&table).await?, version)),
            None => None,
        };
        let finished = sql::query(
            (open.clone(), TableVersionRef::Pinned(None)),
            pinned,
            &query.sql,
        )
        .await;
        let sql::QueryResult {
            run,
            filled,
            notes,
            reads_text,
            ..
        } = finished.map_err(|error| error.problem)?;
        page.results.borrow_mut().insert(run, open);
        Ok(SubqueryResult {
            run,
            rows: filled.rows,
            notes,
            reads_text,
        })
    }

    async fn rows(&self, run: u32, offset: u64) -> Result<RecordBatch> {
        let session = self.0.results.borrow()[&run].clone();
        let query = GridQuery::all(run);
        ipc::decode(
            session
                .ask(ResultBatch {
                    query,
                    offset: offset as u32,
                })
                .await?,
        )
    }
}
