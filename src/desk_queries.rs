//! The queries that the writer has the page run.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_client::{Address, Catalog, Connection, Origin};
use icesonde_core::catalog::{Target, Venue};
use icesonde_core::relation::{Reads, Version};
use icesonde_core::sql_text::Handoff;
use icesonde_core::subquery::{PINNED, Queried, Query};
use icesonde_core::units::bytes;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::Filled;
use icesonde_protocol::sql::{Job, Listed, Names, Resolved};
use icesonde_ui_model::names::OPEN;
use icesonde_ui_model::sources::in_catalog;

use crate::session::Session;
use crate::workers::Caller;
use crate::{sources, workers};

/// What names in a query are read against.
pub struct Querier {
    /// None for a table that takes no commit.
    pub catalog: Option<Rc<Catalog>>,
    pub connection: Rc<Connection>,
    pub target: Target,
}

struct Running<'a> {
    querier: &'a Querier,
    query: &'a Query,
    open: Session,
    others: RefCell<Vec<Session>>,
    rows: Cell<u64>,
    reads_text: Cell<bool>,
}

impl Querier {
    /// The result is held under `session`.
    pub async fn run(&self, session: SessionId, query: &Query) -> Result<Queried> {
        // A folder that was empty when it was listed may have become an ECS catalog since.
        if let Some(catalog) = self.catalog.as_ref().filter(|catalog| catalog.origin_of(&[OPEN.to_owned()]).is_none()) {
            catalog.forget();
            catalog.children(&[]).await?;
        }
        let open = match (&self.target.table, &self.catalog) {
            (None, Some(catalog)) => Session::of_catalog(catalog.clone(), self.connection.clone())?,
            (name, _) => self.open(name.as_deref().unwrap_or_default()).await?,
        };
        let (others, rows, reads_text) = Default::default();
        let (running, run) = (Running { querier: self, query, open, others, rows, reads_text }, workers::new_id());
        let notes = workers::perform(Job::Query { session, run, sql: query.sql.clone() }, Some(&running)).await;
        Ok(Queried {
            run,
            notes: notes.map_err(|error| unplaced(error.problem))?,
            rows: running.rows.get(),
            reads_text: running.reads_text.get(),
        })
    }

    async fn open(&self, name: &[String]) -> Result<Session> {
        let located = match (&self.catalog, &self.target.venue) {
            (Some(catalog), _) => in_catalog(catalog, &self.connection, name).await?,
            (None, Venue::Outside { location, .. }) => {
                Origin::at(self.connection.clone(), Address::parse(&Address::text_for(location))?).locate().await?
            }
            (None, _) => return Err(Problem::cancelled()),
        };
        Session::start(located, self.catalog.clone()).await
    }
}

/// No editor marks the place.
fn unplaced(problem: Problem) -> Problem {
    let remedy = problem.remedy.replace(" at the marked place", "");
    problem.remedy(remedy)
}

impl Caller for Running<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<Resolved>> {
        let resolve = async move {
            let catalog = &self.querier.target.subject.catalog;
            let (resolved, other) = match (&name[..], &self.query.pinned) {
                ([only], Some((table, version))) if only == PINNED => {
                    let pinned = self.querier.open(table).await?;
                    (sources::resolve(&pinned, version, catalog, &[OPEN.to_owned()]).await?.0, Some(pinned))
                }
                ([only], _) if only.eq_ignore_ascii_case(OPEN) && self.querier.target.table.is_none() => {
                    return Err(Problem::new(Cause::BadInput, "t is the open table, and none is open")
                        .remedy("Write its name, as in sales.orders."));
                }
                _ => sources::resolve(&self.open, &Version::Pinned(None), catalog, &name).await?,
            };
            self.reads_text.set(self.reads_text.get() || resolved.target.may_be_text());
            self.others.borrow_mut().extend(other);
            Ok(resolved)
        };
        resolve.boxed_local()
    }

    fn list(&self, listed: Listed) -> LocalBoxFuture<'_, Result<Names>> {
        sources::list(&self.open, listed).boxed_local()
    }

    fn begin(&self, planned: Reads, _: Handoff) -> LocalBoxFuture<'_, Result<()>> {
        let detail = format!("it may read {}, and the limit is {}", bytes(planned.bytes), bytes(self.query.most_bytes));
        let refusal =
            Problem::new(Cause::TooLarge, detail).remedy("Run the statement in an engine, or take less at a time.");
        std::future::ready(if planned.bytes > self.query.most_bytes { Err(refusal) } else { Ok(()) }).boxed_local()
    }

    fn report(&self, filled: Filled) {
        self.rows.set(filled.rows);
    }
}
