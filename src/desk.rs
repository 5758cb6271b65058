//! One change in the writer.

use std::rc::Rc;

use icesonde_client::settings::ACCESS_KEY_ID;
use icesonde_client::{Catalog, Connection};
use icesonde_core::catalog::{Subject, Target, Venue};
use icesonde_core::coverage::Coverage;
use icesonde_core::{Problem, Result};
use icesonde_protocol::change::{Draft, Form, Stage, State, Step};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Advance, FileList, Forms, Propose};

use crate::desk_queries::Querier;
use crate::state::neighbours;
use crate::workers;
use crate::workers::{ask, ask_with_progress};

/// Dropping it frees all that the writer holds for it.
pub struct Desk {
    session: SessionId,
    pub target: Target,
    pub catalog: Option<Rc<Catalog>>,
}

/// What a change is made to.
#[derive(Clone)]
pub enum Object {
    /// With no table, the catalog itself.
    InCatalog(Rc<Catalog>, Option<Vec<String>>),
    /// A metadata file, and why it takes no commit.
    Outside(Rc<Connection>, String, Problem),
}

impl Desk {
    pub async fn open(object: Object, mut subject: Subject) -> Result<Self> {
        let (connection, catalog, table, venue) = match object {
            Object::InCatalog(catalog, table) => {
                catalog.check_takes_pointers().await?;
                subject.is_in_nessie = catalog.is_nessie();
                let venue = match catalog.root() {
                    Some(root) => Venue::Ecs { root: root.to_owned() },
                    None => Venue::Rest { has_keys: catalog.has_setting(ACCESS_KEY_ID) },
                };
                (catalog.connection(table.as_deref()).await?, Some(catalog), table, venue)
            }
            Object::Outside(connection, location, reason) => {
                (connection, None, Some(subject.name.clone()), Venue::Outside { location, reason })
            }
        };
        let target = Target { venue, table, paths: connection.paths(""), subject };
        let querier = Querier { catalog: catalog.clone(), connection: connection.clone(), target: target.clone() };
        Ok(Self { session: workers::connect(connection, Some(Rc::new(querier))), target, catalog })
    }

    pub async fn forms(&self) -> Result<Vec<Form>> {
        ask(self.session, Forms { target: self.target.clone() }).await
    }

    pub async fn propose(&self, draft: Draft, on_progress: Rc<dyn Fn(Coverage)>) -> Result<Stage> {
        ask_with_progress(self.session, Propose { target: self.target.clone(), draft }, on_progress).await
    }

    pub fn is_proven(&self) -> bool {
        self.catalog.as_ref().is_some_and(|catalog| catalog.is_proven.get())
    }

    pub fn commit_step(&self) -> Step {
        Step::Commit { is_proven: self.is_proven() }
    }

    pub async fn advance(&self, step: Step, on_progress: Rc<dyn Fn(Coverage)>) -> Result<Stage> {
        let stage = ask_with_progress(self.session, Advance { step }, on_progress).await?;
        if let Some(catalog) = self.catalog.as_ref().filter(|_| stage.state == State::Committed) {
            catalog.is_proven.set(true);
            neighbours::forget();
        }
        Ok(stage)
    }

    pub async fn file_list(&self) -> Result<String> {
        ask(self.session, FileList {}).await
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        workers::disconnect(self.session);
    }
}
