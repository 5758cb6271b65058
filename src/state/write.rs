//! Whether writing is on, and the change that is in hand. Nothing in the URL or in storage leads to either.

use std::rc::Rc;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, Draft};
use icesonde_protocol::diagnosis::Block;
use icesonde_ui_model::route::Route;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use super::{App, BrowsedCatalog, CatalogTree, TaskSlot};
use crate::change_client::{ChangeClient, ChangeObject};
use crate::net::site;
use crate::throttled::Throttled;

#[derive(Clone, Copy, PartialEq)]
pub enum Busy {
    Previewing,
    Writing,
    /// It cannot be cancelled, or its outcome would not be known.
    Committing,
    Deleting,
    /// What a cancelled write has stored.
    Clearing,
}

#[derive(Clone, Copy)]
pub struct WriteState {
    /// Whether the site has writing at all. `None` until its settings are read.
    pub site_permission: RwSignal<Option<Result<()>>>,
    /// The catalog that it is on for.
    pub on: RwSignal<Option<BrowsedCatalog>>,
    /// Whether it went off because the user left that catalog.
    pub has_lapsed: RwSignal<bool>,
    /// The last form that got no preview, to be filled in again when the user comes back to it.
    pub unfinished: RwSignal<Option<Draft>>,
    pub stage: RwSignal<Option<ChangeStage>>,
    /// Why the last form got no preview.
    pub preview_problem: RwSignal<Option<Problem>>,
    pub busy: RwSignal<Option<Busy>>,
    pub progress: RwSignal<Coverage>,
    /// Counts the steps that may have changed something.
    pub changes: RwSignal<u32>,
    client: StoredValue<Option<SendWrapper<Rc<ChangeClient>>>>,
    tree: CatalogTree,
    task: TaskSlot,
}

fn stopped(problem: Problem) -> ChangeStage {
    let warning = "It is not known how far this got. See the table's history before you try again."
        .to_owned();
    let (title, blocks) = (
        "The writer stopped".to_owned(),
        vec![Block::Warning(warning), Block::Problem(problem)],
    );
    ChangeStage {
        state: ChangeState::Failed,
        title,
        table: None,
        writes_files: false,
        blocks,
        text: String::new(),
        unneeded: None,
        new_name: None,
    }
}

/// For a change to `main`, while the page shows something else.
pub fn pinned_refusal(route: &Route) -> Option<Problem> {
    let at = route.at.as_ref().filter(|at| *at != "main")?;
    Some(
        Problem::new(Cause::Refused, format!("the page shows {at}, and this would change the branch main"))
            .remedy("Choose main in the top bar. A query can still read the past, with t FOR VERSION AS OF."),
    )
}

impl WriteState {
    pub fn new(tree: CatalogTree) -> Self {
        let this = Self {
            site_permission: RwSignal::default(),
            on: RwSignal::default(),
            has_lapsed: RwSignal::default(),
            unfinished: RwSignal::default(),
            stage: RwSignal::default(),
            preview_problem: RwSignal::default(),
            busy: RwSignal::default(),
            progress: RwSignal::default(),
            changes: RwSignal::default(),
            client: StoredValue::default(),
            tree,
            task: TaskSlot::new(),
        };
        // Leaving a connection turns it off, once any commit has ended.
        Effect::new(move || {
            let has_left = this.on.read().is_some() && *this.on.read() != *tree.browsing.read();
            if has_left
                && !matches!(
                    this.busy.get(),
                    Some(Busy::Writing | Busy::Committing | Busy::Clearing)
                )
            {
                this.turn(false);
                this.has_lapsed.set(true);
            }
        });
        this
    }

    /// Settings that cannot be read allow nothing.
    pub async fn read_site_permission(self) {
        let removed = || {
            Problem::new(Cause::Refused, "this site is read-only")
                .remedy("The diagnoses give statements for Spark and Trino.")
        };
        self.site_permission
            .set(Some(site::settings().await.and_then(|site| {
                if site.is_read_only {
                    Err(removed())
                } else {
                    Ok(())
                }
            })));
    }

    pub fn is_site_read_only(self) -> bool {
        matches!(
            *self.site_permission.read(),
            Some(Err(Problem {
                cause: Cause::Refused,
                ..
            }))
        )
    }

    /// On, for the catalog that is being browsed.
    pub fn turn(self, is_on: bool) {
        let new = self
            .tree
            .browsing
            .get_untracked()
            .filter(|_| is_on && self.site_permission.get_untracked() == Some(Ok(())));
        self.on
            .read_untracked()
            .iter()
            .for_each(|old| old.catalog.set_writable(false));
        new.iter().for_each(|new| new.catalog.set_writable(true));
        self.on.set(new);
        self.has_lapsed.set(false);
        self.unfinished.set(None);
    }

    fn reporter(self) -> Rc<dyn Fn(Coverage)> {
        self.progress.set(Coverage::default());
        let paced = Throttled::new(move |done| self.progress.set(done));
        Rc::new(move |done| paced.set(done))
    }

    pub fn preview(self, object: ChangeObject, subject: TableIdentity, draft: Draft) {
        self.close();
        self.busy.set(Some(Busy::Previewing));
        self.task.start(async move {
            let propose = async {
                let client = Rc::new(ChangeClient::open(object, subject).await?);
                self.client
                    .set_value(Some(SendWrapper::new(client.clone())));
                client.propose(draft.clone(), self.reporter()).await
            };
            let stage = propose.await;
            if stage.is_err()
                || self
                    .unfinished
                    .read_untracked()
                    .as_ref()
                    .is_some_and(|old| old.action == draft.action)
            {
                self.unfinished.set(stage.is_err().then_some(draft));
            }
            self.preview_problem.set(stage.as_ref().err().cloned());
            self.stage.set(stage.ok());
            self.busy.set(None);
        });
    }

    pub fn client(self) -> Option<Rc<ChangeClient>> {
        self.client.get_value().map(SendWrapper::take)
    }

    pub fn advance(self, app: App, step: ChangeStep) {
        let Some(client) = self
            .client()
            .filter(|_| self.busy.get_untracked().is_none())
        else {
            return;
        };
        let writes_files = matches!(step, ChangeStep::Commit { .. })
            && self
                .stage
                .read_untracked()
                .as_ref()
                .is_some_and(|stage| stage.writes_files);
        self.busy.set(Some(match step {
            ChangeStep::DeleteFiles { .. } => Busy::Deleting,
            ChangeStep::Abandon => Busy::Clearing,
            _ if writes_files => Busy::Writing,
            _ => Busy::Committing,
        }));
        self.task.start(async move {
            let steps = async {
                if writes_files {
                    let written = client
                        .advance(
                            ChangeStep::Write {
                                is_proven: client.is_proven(),
                            },
                            self.reporter(),
                        )
                        .await?;
                    if !written.state.asks() {
                        return Ok(written);
                    }
                    self.busy.set(Some(Busy::Committing));
                }
                client.advance(step, self.reporter()).await
            };
            let stage = steps.await.unwrap_or_else(stopped);
            if let Some((name, browsing)) = stage.new_name.as_ref().zip(self.on.get_untracked()) {
                let location = if name.is_empty() {
                    browsing.catalog.location()
                } else {
                    browsing.catalog.location_of(name)
                };
                app.go(|route| *route = Route::opening(browsing.place(&location)));
            }
            self.refresh();
            self.stage.set(Some(stage));
            self.busy.set(None);
        });
    }

    /// Has the views and the tree read again what may have changed.
    fn refresh(self) {
        self.tree
            .browsing
            .read_untracked()
            .iter()
            .for_each(|browsing| browsing.catalog.forget());
        *self.tree.refreshes.write() += 1;
        *self.changes.write() += 1;
    }

    /// A write that is under way is stopped and cleared away, and anything else is closed.
    pub fn cancel(self, app: App) {
        if self.busy.get_untracked() != Some(Busy::Writing) {
            return self.close();
        }
        self.task.cancel();
        self.busy.set(None);
        self.advance(app, ChangeStep::Abandon);
    }

    pub fn close(self) {
        match self.busy.get_untracked() {
            Some(Busy::Committing | Busy::Clearing) => return,
            Some(Busy::Deleting) => self.refresh(),
            _ => {}
        }
        self.task.cancel();
        self.client.set_value(None);
        self.stage.set(None);
        self.busy.set(None);
    }
}
