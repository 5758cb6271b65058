//! Whether writing is on, and the change that is in hand.
//!
//! Nothing in the URL or in storage leads to either.

use std::rc::Rc;

use icesonde_core::catalog::TableIdentity;
use icesonde_core::coverage::Coverage;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, Draft};
use icesonde_protocol::diagnosis::Block;
use icesonde_ui_model::route::{OpenTarget, Route};
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use super::{BrowsedCatalog, CatalogTree, Router, TaskSlot};
use crate::change_client::{ChangeClient, ChangeObject};
use crate::net::site;
use crate::throttled::Throttled;

/// What the writer is doing for the change in hand.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteActivity {
    /// It is working out what would change.
    Previewing,
    /// It is writing new files, and has not changed the table yet.
    Writing,
    /// It is committing. This cannot be cancelled, or its outcome would not be known.
    Committing,
    /// It is deleting files that the table no longer needs.
    Deleting,
    /// It is deleting what a cancelled write has stored.
    Clearing,
}

/// The connection for which Trino may change tables.
#[derive(Clone, PartialEq)]
enum WritePlace {
    Catalog(BrowsedCatalog),
    /// A table that was opened by itself.
    Table(Box<OpenTarget>),
}

/// Turns writing on and off, and takes one change at a time through its stages.
#[derive(Clone, Copy)]
pub struct WriteState {
    /// Whether the site has writing at all, or why not. It is `None` until its settings are read.
    pub site_permission: RwSignal<Option<Result<()>>>,
    /// The catalog that writing is on for, or `None` while it is off.
    pub writable_catalog: RwSignal<Option<BrowsedCatalog>>,
    /// Whether writing went off because the user left that catalog.
    pub has_lapsed: RwSignal<bool>,
    /// The last form that got no preview, to be filled in again when the user comes back to it.
    pub unfinished_draft: RwSignal<Option<Draft>>,
    /// The stage that the change in hand has reached, or `None` if there is no such change.
    pub stage: RwSignal<Option<ChangeStage>>,
    /// Why the last form or statement got no preview.
    pub preview_problem: RwSignal<Option<Problem>>,
    /// What the writer is doing, or `None` while it waits for the user.
    pub activity: RwSignal<Option<WriteActivity>>,
    /// How far that activity has got.
    pub progress: RwSignal<Coverage>,
    /// Counts the steps that may have changed something.
    pub change_count: RwSignal<u32>,
    /// Where writing is on for Trino alone, which can change tables that the page cannot.
    trino_place: RwSignal<Option<WritePlace>>,
    client: StoredValue<Option<SendWrapper<Rc<ChangeClient>>>>,
    router: Router,
    tree: CatalogTree,
    task: TaskSlot,
}

/// Describes a step that ended with no word from the writer on how far it got.
fn interrupted_stage(problem: Problem) -> ChangeStage {
    let warning = "The change may or may not have been applied. Check the table's history before \
        you try again.";
    ChangeStage {
        state: ChangeState::Failed,
        title: "The write was interrupted".to_owned(),
        table: None,
        writes_files: false,
        needs_table_name: false,
        blocks: vec![Block::Warning(warning.to_owned()), Block::Problem(problem)],
        text: String::new(),
        unneeded: None,
        new_name: None,
    }
}

/// Refuses a change to `main` if the page is pinned to something else.
pub fn pinned_refusal(route: &Route) -> Option<Problem> {
    let at = route.at.as_ref().filter(|at| *at != "main")?;
    let detail = format!("{at} is selected, but this change would be committed to the main branch");
    Some(Problem::new(Cause::Refused, detail).with_remedy(
        "Select main in the top bar. A query can still read earlier snapshots with t FOR VERSION \
         AS OF.",
    ))
}

impl WriteState {
    /// Makes the state, with writing off.
    pub fn new(router: Router, tree: CatalogTree) -> Self {
        let writing = Self {
            site_permission: RwSignal::default(),
            writable_catalog: RwSignal::default(),
            has_lapsed: RwSignal::default(),
            unfinished_draft: RwSignal::default(),
            stage: RwSignal::default(),
            preview_problem: RwSignal::default(),
            activity: RwSignal::default(),
            progress: RwSignal::default(),
            change_count: RwSignal::default(),
            trino_place: RwSignal::default(),
            client: StoredValue::default(),
            router,
            tree,
            task: TaskSlot::new(),
        };
        // Leaving a connection turns writing off, once any commit has ended.
        Effect::new(move || {
            if writing.has_left_connection() && !writing.is_commit_under_way() {
                writing.set_enabled(false);
                writing.has_lapsed.set(true);
            }
        });
        writing
    }

    fn has_left_connection(self) -> bool {
        let writable = self.writable_catalog.get();
        let trino_place = self.trino_place.get();
        (writable.is_some() && writable != *self.tree.browsed.read())
            || (trino_place.is_some() && trino_place != self.current_place())
    }

    fn current_place(self) -> Option<WritePlace> {
        let table = || self.router.route.with(Route::opened_target).map(Box::new);
        let catalog = self.tree.browsed.get().map(WritePlace::Catalog);
        catalog.or_else(|| table().map(WritePlace::Table))
    }

    /// Says why Trino may change no table, whatever the user turns on, if that is so.
    pub fn trino_refusal(self) -> Option<Problem> {
        let site_refusal = self.site_permission.get().and_then(Result::err);
        site_refusal.or_else(|| site::launcher()?.trino?.write_refusal)
    }

    /// Whether Trino may change the tables of what is open. The page's own switch allows that too.
    pub fn is_on_for_trino(self) -> bool {
        let is_on = self.writable_catalog.read().is_some() || self.trino_place.read().is_some();
        is_on && !self.has_left_connection() && self.trino_refusal().is_none()
    }

    /// Lets Trino, but not the page itself, change the tables of what is open.
    pub fn enable_for_trino(self) {
        if self.site_permission.get_untracked() == Some(Ok(())) {
            self.trino_place.set(untrack(|| self.current_place()));
            self.has_lapsed.set(false);
        }
    }

    fn is_commit_under_way(self) -> bool {
        matches!(
            self.activity.get(),
            Some(WriteActivity::Writing | WriteActivity::Committing | WriteActivity::Clearing)
        )
    }

    /// Reads whether the site has writing. Settings that cannot be read allow nothing.
    pub async fn read_site_permission(self) {
        let permission = match site::config().await {
            Ok(config) if config.is_read_only => Err(Problem::new(
                Cause::Refused,
                "this site is read-only",
            )
            .with_remedy("The Health and Maintenance views give SQL to run in Spark or Trino.")),
            Ok(_) => Ok(()),
            Err(problem) => Err(problem),
        };
        self.site_permission.set(Some(permission));
    }

    /// Whether the site's settings have been read, and say that it is read-only.
    pub fn is_site_read_only(self) -> bool {
        let permission = self.site_permission.read();
        matches!(&*permission, Some(Err(problem)) if problem.cause == Cause::Refused)
    }

    /// Turns writing on for the catalog that is being browsed, if the site allows it, or off.
    pub fn set_enabled(self, is_enabled: bool) {
        let is_allowed = is_enabled && self.site_permission.get_untracked() == Some(Ok(()));
        let new = if is_allowed {
            self.tree.browsed.get_untracked()
        } else {
            None
        };

        if let Some(old) = &*self.writable_catalog.read_untracked() {
            old.client.set_writable(false);
        }
        if let Some(new) = &new {
            new.client.set_writable(true);
        }
        self.writable_catalog.set(new);
        self.trino_place.set(None);
        self.has_lapsed.set(false);
        self.unfinished_draft.set(None);
    }

    /// Sets `progress` back to zero, and returns the listener that moves it on.
    fn restart_progress(self) -> Rc<dyn Fn(Coverage)> {
        self.progress.set(Coverage::default());
        let throttle = Throttled::new(move |coverage| self.progress.set(coverage));
        Rc::new(move |coverage| throttle.set(coverage))
    }

    /// Closes the change in hand, and starts to preview the one that `draft` describes.
    pub fn preview(self, object: ChangeObject, identity: TableIdentity, draft: Draft) {
        self.close();
        self.activity.set(Some(WriteActivity::Previewing));
        self.task.start(async move {
            let stage = self.propose(object, identity, draft.clone()).await;
            let was_unfinished = self
                .unfinished_draft
                .read_untracked()
                .as_ref()
                .is_some_and(|old| old.action == draft.action);
            if stage.is_err() {
                self.unfinished_draft.set(Some(draft));
            } else if was_unfinished {
                self.unfinished_draft.set(None);
            }

            self.preview_problem.set(stage.as_ref().err().cloned());
            self.stage.set(stage.ok());
            self.activity.set(None);
        });
    }

    async fn propose(
        self,
        object: ChangeObject,
        identity: TableIdentity,
        draft: Draft,
    ) -> Result<ChangeStage> {
        let client = Rc::new(ChangeClient::open(object, identity).await?);
        self.client
            .set_value(Some(SendWrapper::new(client.clone())));
        client.propose(draft, self.restart_progress()).await
    }

    /// Returns the client of the change in hand, if there is one.
    pub fn client(self) -> Option<Rc<ChangeClient>> {
        self.client.get_value().map(SendWrapper::take)
    }

    /// Starts the next step of the change in hand, unless one is already under way.
    pub fn advance(self, step: ChangeStep) {
        let Some(client) = self.client() else { return };
        if self.activity.get_untracked().is_some() {
            return;
        }

        let writes_files = self
            .stage
            .read_untracked()
            .as_ref()
            .is_some_and(|stage| stage.writes_files);
        let activity = match step {
            ChangeStep::DeleteFiles { .. } => WriteActivity::Deleting,
            ChangeStep::Abandon => WriteActivity::Clearing,
            ChangeStep::Commit { .. } if writes_files => WriteActivity::Writing,
            _ => WriteActivity::Committing,
        };
        self.activity.set(Some(activity));

        self.task.start(async move {
            let stage = self
                .take_step(&client, step, activity)
                .await
                .unwrap_or_else(interrupted_stage);
            if let Some(name) = &stage.new_name {
                self.go_to_name(name);
            }
            self.refresh();
            self.stage.set(Some(stage));
            self.activity.set(None);
        });
    }

    /// A commit that writes files does so as a step of its own, which the user may cancel.
    async fn take_step(
        self,
        client: &ChangeClient,
        step: ChangeStep,
        activity: WriteActivity,
    ) -> Result<ChangeStage> {
        if activity == WriteActivity::Writing {
            let write = ChangeStep::Write {
                has_verified_conditions: client.has_verified_conditions(),
            };
            let written = client.advance(write, self.restart_progress()).await?;
            if !written.state.awaits_confirmation() {
                return Ok(written);
            }
            self.activity.set(Some(WriteActivity::Committing));
        }
        client.advance(step, self.restart_progress()).await
    }

    /// Opens a name in the writable catalog. An empty name means the catalog itself.
    fn go_to_name(self, name: &[String]) {
        let Some(catalog) = self.writable_catalog.get_untracked() else {
            return;
        };
        let location = if name.is_empty() {
            catalog.client.location()
        } else {
            catalog.client.location_of(name)
        };
        self.router
            .go(|route| *route = Route::opening(catalog.target(&location)));
    }

    /// Has the views and the tree read again what may have changed.
    pub fn refresh(self) {
        self.tree.refresh();
        *self.change_count.write() += 1;
    }

    /// Stops a write that is under way and clears its files away. Anything else is closed.
    pub fn cancel(self) {
        if self.activity.get_untracked() == Some(WriteActivity::Writing) {
            self.task.cancel();
            self.activity.set(None);
            self.advance(ChangeStep::Abandon);
        } else {
            self.close();
        }
    }

    /// Lets go of the change in hand, unless it is being committed or cleared away.
    pub fn close(self) {
        match self.activity.get_untracked() {
            Some(WriteActivity::Committing | WriteActivity::Clearing) => return,
            Some(WriteActivity::Deleting) => self.refresh(),
            _ => {}
        }
        self.task.cancel();
        self.client.set_value(None);
        self.stage.set(None);
        self.activity.set(None);
    }
}
