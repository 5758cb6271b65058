//! One change in the writer.

use std::rc::Rc;

use icesonde_client::settings::ACCESS_KEY_ID;
use icesonde_client::{CatalogClient, Connection};
use icesonde_core::catalog::{CatalogKind, ChangeTarget, TableIdentity};
use icesonde_core::coverage::Coverage;
use icesonde_core::{Problem, Result};
use icesonde_protocol::change::{ActionForm, ChangeStage, ChangeState, ChangeStep, Draft};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Advance, FileList, Forms, Propose};

use crate::state::folder_sharing;
use crate::subqueries::SubqueryRunner;
use crate::workers;
use crate::workers::{ask, ask_with_progress};

/// Dropping it frees all that the writer holds for it.
pub struct ChangeClient {
    session: SessionId,
    pub target: ChangeTarget,
    pub catalog: Option<Rc<CatalogClient>>,
}

/// What a change is made to.
#[derive(Clone)]
pub enum ChangeObject {
    /// With no table, the catalog itself.
    InCatalog(Rc<CatalogClient>, Option<Vec<String>>),
    /// A metadata file, and why it takes no commit.
    Outside(Rc<Connection>, String, Problem),
}

impl ChangeClient {
    pub async fn open(object: ChangeObject, mut subject: TableIdentity) -> Result<Self> {
        let (connection, catalog, table, venue) = match object {
            ChangeObject::InCatalog(catalog, table) => {
                catalog.check_takes_pointers().await?;
                subject.is_in_nessie = catalog.is_nessie();
                let venue = match catalog.root() {
                    Some(root) => CatalogKind::Ecs {
                        root: root.to_owned(),
                    },
                    None => CatalogKind::Rest {
                        has_keys: catalog.has_setting(ACCESS_KEY_ID),
                    },
                };
                (
                    catalog.connection(table.as_deref()).await?,
                    Some(catalog),
                    table,
                    venue,
                )
            }
            ChangeObject::Outside(connection, location, reason) => (
                connection,
                None,
                Some(subject.name.clone()),
                CatalogKind::Outside { location, reason },
            ),
        };
        let target = ChangeTarget {
            venue,
            table,
            paths: connection.paths(""),
            subject,
        };
        let runner = SubqueryRunner {
            catalog: catalog.clone(),
            connection: connection.clone(),
            target: target.clone(),
        };
        Ok(Self {
            session: workers::connect(connection, Some(Rc::new(runner))),
            target,
            catalog,
        })
    }

    pub async fn forms(&self) -> Result<Vec<ActionForm>> {
        ask(
            self.session,
            Forms {
                target: self.target.clone(),
            },
        )
        .await
    }

    pub async fn propose(
        &self,
        draft: Draft,
        on_progress: Rc<dyn Fn(Coverage)>,
    ) -> Result<ChangeStage> {
        ask_with_progress(
            self.session,
            Propose {
                target: self.target.clone(),
                draft,
            },
            on_progress,
        )
        .await
    }

    pub fn is_proven(&self) -> bool {
        self.catalog
            .as_ref()
            .is_some_and(|catalog| catalog.is_proven.get())
    }

    pub fn commit_step(&self) -> ChangeStep {
        ChangeStep::Commit {
            is_proven: self.is_proven(),
        }
    }

    pub async fn advance(
        &self,
        step: ChangeStep,
        on_progress: Rc<dyn Fn(Coverage)>,
    ) -> Result<ChangeStage> {
        let stage = ask_with_progress(self.session, Advance { step }, on_progress).await?;
        if let Some(catalog) = self
            .catalog
            .as_ref()
            .filter(|_| stage.state == ChangeState::Committed)
        {
            catalog.is_proven.set(true);
            folder_sharing::forget();
        }
        Ok(stage)
    }

    pub async fn file_list(&self) -> Result<String> {
        ask(self.session, FileList {}).await
    }
}

impl Drop for ChangeClient {
    fn drop(&mut self) {
        workers::disconnect(self.session);
    }
}
