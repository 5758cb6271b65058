//! The queries that the writer has the page run.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_client::{Address, CatalogClient, Connection, Locator};
use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::relation::{ReadTotals, TableVersionRef};
use icesonde_core::sql_text::EngineQueries;
use icesonde_core::subquery::{PINNED_TABLE, PinnedVersion, SubqueryRequest, SubqueryResult};
use icesonde_core::units::bytes;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlJob};
use icesonde_ui_model::names::OPEN_TABLE_ALIAS;
use icesonde_ui_model::sources::locate_in_catalog;

use crate::name_resolution::{NameResolution, list_names, resolve_name};
use crate::session::Session;
use crate::workers::{SqlCallHandler, WriterCallHandler, new_id, run_sql_job};

/// Runs the queries of one change, and reads their names against the change's target.
pub struct SubqueryRunner {
    /// The target's catalog, or `None` for a table that takes no commit.
    pub catalog: Option<Rc<CatalogClient>>,
    /// The connection to the target's storage.
    pub connection: Rc<Connection>,
    /// The table or the catalog that is being changed.
    pub target: ChangeTarget,
}

impl WriterCallHandler for SubqueryRunner {
    fn catalog(&self) -> Option<Rc<CatalogClient>> {
        self.catalog.clone()
    }

    fn run_query<'a>(
        &'a self,
        session: SessionId,
        request: &'a SubqueryRequest,
    ) -> LocalBoxFuture<'a, Result<SubqueryResult>> {
        self.run(session, request).boxed_local()
    }
}

impl SubqueryRunner {
    async fn run(&self, session: SessionId, request: &SubqueryRequest) -> Result<SubqueryResult> {
        // A folder that was empty when it was listed may have become an ECS catalog since.
        if let Some(catalog) = &self.catalog
            && catalog.locator_of(&[OPEN_TABLE_ALIAS.to_owned()]).is_none()
        {
            catalog.clear_listings();
            catalog.children(&[]).await?;
        }
        let open = match (&self.target.table, &self.catalog) {
            (None, Some(catalog)) => {
                Session::for_catalog(catalog.clone(), self.connection.clone())?
            }
            (name, _) => self.open_table(name.as_deref().unwrap_or_default()).await?,
        };

        let running = RunningSubquery {
            runner: self,
            request,
            open,
            other_sessions: RefCell::default(),
            rows: Cell::default(),
            reads_text: Cell::default(),
        };
        let run = new_id();
        let job = SqlJob::Query {
            session,
            run,
            sql: request.sql.clone(),
        };
        let notes = run_sql_job(job, Some(&running))
            .await
            .map_err(|error| without_marked_place(error.problem))?;

        Ok(SubqueryResult {
            run,
            notes,
            rows: running.rows.get(),
            reads_text: running.reads_text.get(),
        })
    }

    async fn open_table(&self, name: &[String]) -> Result<Session> {
        let located = match (&self.catalog, &self.target.catalog_kind) {
            (Some(catalog), _) => locate_in_catalog(catalog, &self.connection, name).await?,
            (None, CatalogKind::Outside { location, .. }) => {
                let address = Address::parse(&Address::text_for(location))?;
                Locator::at(self.connection.clone(), address)
                    .locate()
                    .await?
            }
            (None, _) => return Err(Problem::cancelled()),
        };
        Session::start(located, self.catalog.clone()).await
    }
}

/// Rewords a query's problem for the writer, whose queries no editor shows.
fn without_marked_place(problem: Problem) -> Problem {
    let remedy = problem.remedy.replace(" at the marked place", "");
    problem.with_remedy(remedy)
}

struct RunningSubquery<'a> {
    runner: &'a SubqueryRunner,
    request: &'a SubqueryRequest,
    open: Session,
    /// The sessions that were opened for the query, which must last as long as it does.
    other_sessions: RefCell<Vec<Session>>,
    rows: Cell<u64>,
    reads_text: Cell<bool>,
}

impl RunningSubquery<'_> {
    async fn look_up(&self, name: &[String]) -> Result<NameResolution> {
        let target = &self.runner.target;
        let catalog = &target.identity.catalog;
        match (name, &self.request.pinned) {
            ([only], Some(PinnedVersion { table, version })) if only == PINNED_TABLE => {
                let pinned = self.runner.open_table(table).await?;
                let name = resolve_name(&pinned, version, catalog, &[OPEN_TABLE_ALIAS.to_owned()])
                    .await?
                    .name;
                Ok(NameResolution {
                    name,
                    opened: Some(pinned),
                })
            }
            ([only], _)
                if only.eq_ignore_ascii_case(OPEN_TABLE_ALIAS) && target.table.is_none() =>
            {
                let detail = "t stands for the open table, but no table is open";
                Err(Problem::new(Cause::BadInput, detail)
                    .with_remedy("Write the table's name, as in sales.orders."))
            }
            _ => resolve_name(&self.open, &TableVersionRef::Pinned(None), catalog, name).await,
        }
    }
}

impl SqlCallHandler for RunningSubquery<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<ResolvedName>> {
        let resolve = async move {
            let resolution = self.look_up(&name).await?;
            if resolution.name.target.may_be_text() {
                self.reads_text.set(true);
            }
            self.other_sessions.borrow_mut().extend(resolution.opened);
            Ok(resolution.name)
        };
        resolve.boxed_local()
    }

    fn list(&self, request: NamesRequest) -> LocalBoxFuture<'_, Result<NamesResponse>> {
        list_names(&self.open, request).boxed_local()
    }

    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        let limit = self.request.max_bytes;
        let approval = if planned.bytes > limit {
            let detail = format!(
                "the query may read {}, and the scan limit is {}",
                bytes(planned.bytes),
                bytes(limit)
            );
            Err(Problem::new(Cause::TooLarge, detail).with_remedy(
                "Run the statement in Spark or Trino, or change fewer rows at a time.",
            ))
        } else {
            Ok(())
        };
        std::future::ready(approval).boxed_local()
    }

    fn report(&self, progress: ResultProgress) {
        self.rows.set(progress.rows);
    }
}
