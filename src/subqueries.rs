//! The queries that the writer has the page run.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_client::{Address, CatalogClient, Connection, Locator};
use icesonde_core::catalog::{CatalogKind, ChangeTarget};
use icesonde_core::relation::{ReadTotals, TableVersionRef};
use icesonde_core::sql_text::EngineQueries;
use icesonde_core::subquery::{PINNED, SubqueryRequest, SubqueryResult};
use icesonde_core::units::bytes;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlJob};
use icesonde_ui_model::names::OPEN;
use icesonde_ui_model::sources::in_catalog;

use crate::session::Session;
use crate::workers::SqlCallHandler;
use crate::{sources, workers};

/// What names in a query are read against.
pub struct SubqueryRunner {
    /// None for a table that takes no commit.
    pub catalog: Option<Rc<CatalogClient>>,
    pub connection: Rc<Connection>,
    pub target: ChangeTarget,
}

struct RunningSubquery<'a> {
    runner: &'a SubqueryRunner,
    query: &'a SubqueryRequest,
    open: Session,
    others: RefCell<Vec<Session>>,
    rows: Cell<u64>,
    reads_text: Cell<bool>,
}

impl SubqueryRunner {
    /// The result is held under `session`.
    pub async fn run(&self, session: SessionId, query: &SubqueryRequest) -> Result<SubqueryResult> {
        // A folder that was empty when it was listed may have become an ECS catalog since.
        if let Some(catalog) = self
            .catalog
            .as_ref()
            .filter(|catalog| catalog.origin_of(&[OPEN.to_owned()]).is_none())
        {
            catalog.forget();
            catalog.children(&[]).await?;
        }
        let open = match (&self.target.table, &self.catalog) {
            (None, Some(catalog)) => Session::of_catalog(catalog.clone(), self.connection.clone())?,
            (name, _) => self.open(name.as_deref().unwrap_or_default()).await?,
        };
        let (others, rows, reads_text) = Default::default();
        let (running, run) = (
            RunningSubquery {
                runner: self,
                query,
                open,
                others,
                rows,
                reads_text,
            },
            workers::new_id(),
        );
        let notes = workers::perform(
            SqlJob::Query {
                session,
                run,
                sql: query.sql.clone(),
            },
            Some(&running),
        )
        .await;
        Ok(SubqueryResult {
            run,
            notes: notes.map_err(|error| without_marked_place(error.problem))?,
            rows: running.rows.get(),
            reads_text: running.reads_text.get(),
        })
    }

    async fn open(&self, name: &[String]) -> Result<Session> {
        let located = match (&self.catalog, &self.target.venue) {
            (Some(catalog), _) => in_catalog(catalog, &self.connection, name).await?,
            (None, CatalogKind::Outside { location, .. }) => {
                Locator::at(
                    self.connection.clone(),
                    Address::parse(&Address::text_for(location))?,
                )
                .locate()
                .await?
            }
            (None, _) => return Err(Problem::cancelled()),
        };
        Session::start(located, self.catalog.clone()).await
    }
}

/// No editor marks the place.
fn without_marked_place(problem: Problem) -> Problem {
    let remedy = problem.remedy.replace(" at the marked place", "");
    problem.remedy(remedy)
}

impl SqlCallHandler for RunningSubquery<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<ResolvedName>> {
        let resolve = async move {
            let catalog = &self.runner.target.subject.catalog;
            let (resolved, other) = match (&name[..], &self.query.pinned) {
                ([only], Some((table, version))) if only == PINNED => {
                    let pinned = self.runner.open(table).await?;
                    (
                        sources::resolve(&pinned, version, catalog, &[OPEN.to_owned()])
                            .await?
                            .0,
                        Some(pinned),
                    )
                }
                ([only], _)
                    if only.eq_ignore_ascii_case(OPEN) && self.runner.target.table.is_none() =>
                {
                    return Err(Problem::new(
                        Cause::BadInput,
                        "t is the open table, and none is open",
                    )
                    .remedy("Write its name, as in sales.orders."));
                }
                _ => {
                    sources::resolve(&self.open, &TableVersionRef::Pinned(None), catalog, &name)
                        .await?
                }
            };
            self.reads_text
                .set(self.reads_text.get() || resolved.target.may_be_text());
            self.others.borrow_mut().extend(other);
            Ok(resolved)
        };
        resolve.boxed_local()
    }

    fn list(&self, listed: NamesRequest) -> LocalBoxFuture<'_, Result<NamesResponse>> {
        sources::list(&self.open, listed).boxed_local()
    }

    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        let detail = format!(
            "it may read {}, and the limit is {}",
            bytes(planned.bytes),
            bytes(self.query.most_bytes)
        );
        let refusal = Problem::new(Cause::TooLarge, detail)
            .remedy("Run the statement in an engine, or take less at a time.");
        std::future::ready(if planned.bytes > self.query.most_bytes {
            Err(refusal)
        } else {
            Ok(())
        })
        .boxed_local()
    }

    fn report(&self, filled: ResultProgress) {
        self.rows.set(filled.rows);
    }
}
