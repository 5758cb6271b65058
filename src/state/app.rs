//! Opens what the URL names, and holds the state that outlives any one table.

use std::sync::Arc;

use icesonde_client::settings::saved::{AuthKind, SavedConnection};
use icesonde_client::{OpenRequest, Opened, open_location};
use icesonde_core::quoting::Engine;
use icesonde_core::{Problem, Result};
use icesonde_protocol::scan::DEFAULT_BUDGET_BYTES;
use icesonde_ui_model::route::{OpenTarget, Route};
use icesonde_ui_model::secret_store::MissingInput;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use super::router::remember_connection;
use super::{
    BrowsedCatalog, CatalogTree, Connections, InventoryState, QueueState, RankingState, Router,
    TaskSlot, TrinoChangeState, TrinoConnectionState, WriteState,
};
use crate::clock::now_ms;
use crate::net::BrowserPlatform;
use crate::prompts;
use crate::secrets::with_secret_store;
use crate::session::Session;

/// The locations of the tables that come with the site. The first is the one that links lead to.
pub const DEMO_TABLES: [&str; 3] = [
    "demo://sales/orders",
    "demo://sales/customers",
    "demo://logs/clicks",
];

/// How far the page has got with opening what the URL names.
#[derive(Clone)]
pub enum OpenState {
    /// The URL names nothing.
    Nothing,
    /// It cannot be opened until the user gives a secret, or their consent.
    Needs(MissingInput),
    /// It is being opened.
    Busy,
    /// It could not be opened, or the user cancelled.
    Failed(Problem),
    /// A catalog is open. The name is that of the namespace or view that was named, or is empty.
    Catalog(Vec<String>),
    /// A table, or plain files, are open.
    Open(Arc<Session>),
}

/// The state that lasts as long as the page does.
#[derive(Clone, Copy)]
pub struct App {
    /// The route, which names what is to be open.
    pub router: Router,
    /// What is open, or why nothing is.
    pub open_state: RwSignal<OpenState>,
    /// The locations of the local folder's tables or, if it has none, of the files that can open.
    pub local_locations: RwSignal<Vec<String>>,
    /// What the user last opened. It fills the form, as the next table is likely on the same store.
    pub last_typed: StoredValue<Option<OpenTarget>>,
    /// A scan that may read more bytes than this asks first.
    pub budget_bytes: RwSignal<u64>,
    /// Why the files that were last attached could not be taken, if they could not.
    pub attach_problem: RwSignal<Option<Problem>>,
    /// The location of the first file or table among those that were last attached.
    pub attached_location: RwSignal<String>,
    /// The site's connections and the user's saved ones.
    pub connections: Connections,
    /// The catalog that is being browsed, if any.
    pub tree: CatalogTree,
    /// Whether writing is on, and the change that is in hand.
    pub writing: WriteState,
    /// The Trino that statements are run on.
    pub trino: TrinoConnectionState,
    /// The fix that is in hand for Trino.
    pub trino_change: TrinoChangeState,
    /// The queue of a catalog's compactions.
    pub queue: QueueState,
    /// The latest ranking of the tables around the open one.
    pub ranking: RankingState,
    /// The latest inventory of those tables.
    pub inventory: InventoryState,
    /// The engine that writes the open table, or most of the open catalog's, if that is known.
    pub writing_engine: RwSignal<Option<Engine>>,
    /// Whether the boxes for a statement's catalog and table names are unfolded.
    pub shows_statement_names: RwSignal<bool>,
    /// Whether the network panel is shown.
    pub shows_network: RwSignal<bool>,
    /// It fires to open again what the URL already names.
    reopen: Trigger,
    /// The work of opening, which the next attempt cancels.
    pub(super) task: TaskSlot,
}

impl App {
    /// Provides the state to every view, and from then on opens whatever the URL names.
    pub fn start() -> Self {
        let tree = CatalogTree::default();
        // The saved connections come before the router, as the page's link may mean one of them.
        let connections = Connections::new();
        let router = Router::start();
        let open_state = RwSignal::new(OpenState::Nothing);
        let open_session = Signal::derive(move || match &*open_state.read() {
            OpenState::Open(session) => Some(session.clone()),
            _ => None,
        });
        let writing = WriteState::new(router, tree);
        let trino = TrinoConnectionState::new();
        let app = Self {
            router,
            open_state,
            local_locations: RwSignal::default(),
            last_typed: StoredValue::default(),
            budget_bytes: RwSignal::new(DEFAULT_BUDGET_BYTES),
            attach_problem: RwSignal::default(),
            attached_location: RwSignal::default(),
            connections,
            tree,
            writing,
            trino,
            trino_change: TrinoChangeState::new(open_session, trino, writing),
            queue: QueueState::new(writing),
            ranking: RankingState::new(),
            inventory: InventoryState::new(),
            writing_engine: RwSignal::default(),
            shows_statement_names: RwSignal::default(),
            shows_network: RwSignal::default(),
            reopen: Trigger::new(),
            task: TaskSlot::new(),
        };

        let target = router.select(|route| route.target.clone());
        Effect::new(move || {
            app.reopen.track();
            app.start_opening(target.get());
        });
        app.drop_outdated_rankings();
        provide_context(app);
        app
    }

    /// A ranking or an inventory is out of date once its tables have been left, or may have been changed from here.
    fn drop_outdated_rankings(self) {
        let sources = Memo::new(move |_| {
            (
                self.tree.browsed.get(),
                self.local_locations.get(),
                self.writing.change_count.get(),
                self.queue.is_active(),
            )
        });
        Effect::watch(
            move || sources.get(),
            move |_, _, _| self.forget_table_lists(),
            false,
        );
    }

    /// Forgets the ranking and the inventory.
    pub fn forget_table_lists(self) {
        self.ranking.clear();
        self.inventory.clear();
    }

    /// Returns a link that opens another table of the catalog, the demo or the local folder in the
    /// view that is shown. It tracks the route.
    pub fn table_href(self, location: &str) -> String {
        let target = match &*self.tree.browsed.read() {
            Some(catalog) => catalog.target(location),
            None => OpenTarget::at(location),
        };
        self.router.route.read().switching_to(target).fragment()
    }

    /// Returns the page's state.
    pub fn get() -> Self {
        expect_context()
    }

    /// Opens what the user typed. Its secrets go to the secret store, and the rest to the URL.
    pub fn open(self, typed: &OpenRequest) {
        match with_secret_store(|secrets| secrets.admit(typed, now_ms())) {
            Ok(target) => self.visit_typed(target),
            Err(problem) => self.fail(problem),
        }
    }

    /// Opens a named connection, whose id in the secret store is `id`.
    pub fn open_saved(self, id: &str, saved: &SavedConnection) {
        let target = OpenTarget {
            settings: saved.settings.public(),
            auth: saved.auth,
            ..OpenTarget::at(&saved.location)
        };
        with_secret_store(|secrets| {
            secrets.keep_saved(id, saved);
            secrets.choose(&target, Some(id));
        });
        self.visit_typed(target);
    }

    fn visit_typed(self, target: OpenTarget) {
        let is_reusable = target.auth != AuthKind::Presigned;
        self.last_typed
            .set_value(is_reusable.then(|| target.clone()));
        self.visit(target);
    }

    /// Stops any opening that is under way, and shows `problem` as its outcome.
    pub fn fail(self, problem: Problem) {
        self.task.cancel();
        self.open_state.set(OpenState::Failed(problem));
    }

    /// Opens `target`. The view and the pin stay if the URL already names it, as after a reload.
    pub(super) fn visit(self, target: OpenTarget) {
        if self
            .router
            .route
            .with_untracked(Route::opened_target)
            .as_ref()
            == Some(&target)
        {
            remember_connection();
            self.reopen.notify();
        } else {
            self.router.go(|route| *route = Route::opening(target));
        }
    }

    fn start_opening(self, target: Option<OpenTarget>) {
        self.task.cancel();
        prompts::reset();
        self.attach_problem.set(None);

        let kept_catalog = self.tree.browsed.get_untracked().filter(|catalog| {
            target
                .as_ref()
                .is_some_and(|target| catalog.contains(target))
        });
        self.tree.show(kept_catalog, &[]);

        let Some(target) = target else {
            self.open_state.set(OpenState::Nothing);
            return;
        };
        self.open_state.set(OpenState::Busy);
        self.task.start(async move {
            let state = self.open_target(&target).await;
            self.open_state.set(state);
        });
    }

    async fn open_target(self, target: &OpenTarget) -> OpenState {
        let later = self
            .router
            .route
            .with_untracked(|route| route.later_version.clone());
        let request =
            || with_secret_store(|secrets| secrets.open_request(target, later.as_deref()));

        // No consent is needed for a store that one of the site's own connections names.
        if request().err() == Some(MissingInput::Consent) {
            self.connections.read_presets().await;
        }
        match request() {
            Ok(request) => self
                .open_request(&request, target.auth)
                .await
                .unwrap_or_else(OpenState::Failed),
            Err(missing) => OpenState::Needs(missing),
        }
    }

    async fn open_request(self, request: &OpenRequest, auth: AuthKind) -> Result<OpenState> {
        let known_catalog = self
            .tree
            .browsed
            .get_untracked()
            .map(|catalog| catalog.client.take());
        let browsed = |client| BrowsedCatalog {
            client: SendWrapper::new(client),
            auth,
        };
        let (located, catalog) =
            match open_location(BrowserPlatform::attended(), request, known_catalog).await? {
                Opened::Catalog { catalog, name } => {
                    catalog.children(&[]).await?;
                    self.tree.show(Some(browsed(catalog)), &name);
                    return Ok(OpenState::Catalog(name));
                }
                Opened::Data { located, catalog } => (located, catalog),
            };

        let bundle_snapshot = located
            .connection
            .bundle()
            .and_then(|bundle| bundle.terms.snapshot.clone());
        let session = Session::open(located, catalog.clone()).await?;

        let location = request.later_version.as_ref().unwrap_or(&request.location);
        let mut namespace = catalog
            .as_ref()
            .and_then(|catalog| catalog.name_of(location))
            .unwrap_or_default();
        namespace.pop();
        self.tree.show(catalog.map(browsed), &namespace);

        if bundle_snapshot.is_some() && self.router.route.read_untracked().at.is_none() {
            self.router.replace(|route| route.at = bundle_snapshot);
        }
        Ok(OpenState::Open(Arc::new(session)))
    }
}
