//! What is open, as the URL says.

use std::sync::Arc;

use icesonde_client::settings::saved::{AuthKind, SavedConnection};
use icesonde_client::{Address, ConnectionSettings, OpenRequest, Opened, enter};
use icesonde_core::{Problem, Result};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::scan::DEFAULT_BUDGET_BYTES;
use icesonde_ui_model::route::{OpenTarget, Route};
use icesonde_ui_model::secret_store::MissingInput;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use wasm_bindgen::JsValue;

use super::{BrowsedCatalog, CatalogTree, Connections, TaskSlot, WriteState};
use crate::net::BrowserPlatform;
use crate::prompts::with_secret_store;
use crate::session::Session;
use crate::{now_ms, prompts};

pub const DEMO_TABLES: [&str; 3] = [
    "demo://sales/orders",
    "demo://sales/customers",
    "demo://logs/clicks",
];

#[derive(Clone)]
pub enum OpenState {
    Nothing,
    Needs(MissingInput),
    Busy,
    Failed(Problem),
    /// With the namespace or view that was named, if any.
    Catalog(Vec<String>),
    Open(Arc<Session>),
}

#[derive(Clone, Copy)]
pub struct App {
    pub route: RwSignal<Route>,
    pub opening: RwSignal<OpenState>,
    /// The tables, or else the files, of the local folder.
    pub local_entrances: RwSignal<Vec<String>>,
    /// Fills the form for the next table, which is likely on the same store.
    pub last_typed: StoredValue<Option<OpenTarget>>,
    /// A scan that may read more bytes than this asks first.
    pub budget: RwSignal<u64>,
    /// Why the files that were last given to a query could not be taken.
    pub attach_problem: RwSignal<Option<Problem>>,
    /// The location of the last of them that was.
    pub attached: RwSignal<String>,
    pub connections: Connections,
    pub tree: CatalogTree,
    pub writing: WriteState,
    pub shows_network: RwSignal<bool>,
    reopen: Trigger,
    /// The URL's fragment when it last agreed with `route`.
    followed_fragment: StoredValue<String>,
    pub(super) task: TaskSlot,
}

impl App {
    pub fn start() -> Self {
        // The saved connections come first, as the page's link may mean one of them.
        let (tree, connections) = (CatalogTree::default(), Connections::new());
        let app = Self {
            route: RwSignal::new(from_url()),
            opening: RwSignal::new(OpenState::Nothing),
            local_entrances: RwSignal::default(),
            last_typed: StoredValue::default(),
            budget: RwSignal::new(DEFAULT_BUDGET_BYTES),
            attach_problem: RwSignal::default(),
            attached: RwSignal::default(),
            connections,
            tree,
            writing: WriteState::new(tree),
            shows_network: RwSignal::default(),
            reopen: Trigger::new(),
            followed_fragment: StoredValue::new(fragment()),
            task: TaskSlot::new(),
        };
        window_event_listener(leptos::ev::hashchange, move |_| app.follow_url());
        let place = app.select(|route| route.place.clone());
        Effect::new(move || {
            app.reopen.track();
            app.enter(place.get());
        });
        provide_context(app);
        app
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// A part of the route, which changes only when that part does.
    pub fn select<T: PartialEq + Send + Sync + 'static>(self, part: fn(&Route) -> T) -> Memo<T> {
        Memo::new(move |_| self.route.with(part))
    }

    /// Where the page would be after `change`.
    pub fn href(self, change: impl FnOnce(&mut Route)) -> String {
        let mut route = self.route.get();
        change(&mut route);
        route.fragment()
    }

    pub fn link_href(self, link: CellLink) -> String {
        self.href(|route| match link {
            CellLink::Metadata(location) => {
                route.follow(CellLink::Metadata(Address::text_for(&location)))
            }
            other => route.follow(other),
        })
    }

    pub fn go(self, change: impl FnOnce(&mut Route)) {
        self.change_route(change);
        location()
            .set_hash(&self.route.with_untracked(Route::fragment))
            .unwrap_or_default();
        self.followed_fragment.set_value(fragment());
        remember_connection(None);
    }

    /// Like [`Self::go`], with no new entry in the browser's history.
    pub fn replace(self, change: impl FnOnce(&mut Route)) {
        self.change_route(change);
        replace_url(&self.route.read_untracked());
        self.followed_fragment.set_value(fragment());
    }

    /// A link changes the URL at once, but the browser may deliver the next key or click before it says so.
    fn change_route(self, change: impl FnOnce(&mut Route)) {
        if *self.followed_fragment.read_value() != fragment() {
            self.follow_url();
        }
        self.route.update(change);
    }

    fn follow_url(self) {
        let route = from_url();
        self.followed_fragment.set_value(fragment());
        if *self.route.read_untracked() != route {
            self.route.set(route);
        }
    }

    pub fn open(self, typed: &OpenRequest) {
        match with_secret_store(|vault| vault.admit(typed, now_ms())) {
            Ok(place) => self.visit_typed(place),
            Err(problem) => self.fail(problem),
        }
    }

    /// `id` is its id in the vault.
    pub fn open_saved(self, id: &str, saved: &SavedConnection) {
        let place = OpenTarget {
            settings: saved.settings.public(),
            auth: saved.auth,
            ..OpenTarget::at(&saved.location)
        };
        with_secret_store(|vault| {
            vault.keep(id, saved);
            vault.choose(&place, Some(id));
        });
        self.visit_typed(place);
    }

    fn visit_typed(self, place: OpenTarget) {
        self.last_typed
            .set_value(Some(place.clone()).filter(|place| place.auth != AuthKind::Presigned));
        self.visit(place);
    }

    pub fn fail(self, problem: Problem) {
        self.task.cancel();
        self.opening.set(OpenState::Failed(problem));
    }

    /// Keeps the view and the pin if the URL already names this place, as after a reload.
    pub(super) fn visit(self, place: OpenTarget) {
        if self.route.with_untracked(Route::entry).as_ref() == Some(&place) {
            remember_connection(None);
            self.reopen.notify();
        } else {
            self.go(|route| *route = Route::opening(place));
        }
    }

    fn enter(self, place: Option<OpenTarget>) {
        self.task.cancel();
        prompts::reset();
        self.attach_problem.set(None);
        let browsing = self.tree.browsing.get_untracked();
        self.tree.show(
            browsing.filter(|browsing| place.as_ref().is_some_and(|place| browsing.holds(place))),
            &[],
        );
        let Some(place) = place else {
            return self.opening.set(OpenState::Nothing);
        };
        self.opening.set(OpenState::Busy);
        self.task.start(async move {
            let later = self.route.with_untracked(|route| route.later.clone());
            let entrance = || with_secret_store(|vault| vault.entrance(&place, later.as_deref()));
            if entrance().err() == Some(MissingInput::Consent) {
                self.connections.read_presets().await;
            }
            self.opening.set(match entrance() {
                Ok(entrance) => self
                    .arrive(&entrance, place.auth)
                    .await
                    .unwrap_or_else(OpenState::Failed),
                Err(need) => OpenState::Needs(need),
            });
        });
    }

    async fn arrive(self, entrance: &OpenRequest, auth: AuthKind) -> Result<OpenState> {
        let known = self
            .tree
            .browsing
            .get_untracked()
            .map(|browsing| browsing.catalog.take());
        let browsing = |catalog| BrowsedCatalog {
            catalog: SendWrapper::new(catalog),
            auth,
        };
        let (located, catalog) = match enter(BrowserPlatform::attended(), entrance, known).await? {
            Opened::Catalog(catalog, name) => {
                catalog.children(&[]).await?;
                self.tree.show(Some(browsing(catalog)), &name);
                return Ok(OpenState::Catalog(name));
            }
            Opened::Data(located, catalog) => (located, catalog),
        };
        let shared = located
            .connection
            .bundle()
            .and_then(|bundle| bundle.terms.snapshot.clone());
        let session = Session::open(located, catalog.clone()).await?;
        let name = catalog.as_ref().and_then(|catalog| {
            catalog.name_of(entrance.later.as_ref().unwrap_or(&entrance.location))
        });
        self.tree.show(
            catalog.map(browsing),
            name.unwrap_or_default()
                .split_last()
                .map_or(&[], |(_, namespace)| namespace),
        );
        if shared.is_some() && self.route.read_untracked().at.is_none() {
            self.replace(|route| route.at = shared);
        }
        Ok(OpenState::Open(Arc::new(session)))
    }
}

fn fragment() -> String {
    location().hash().unwrap_or_default()
}

/// A signature that came in a link is moved out of the address bar and the browser's history.
fn from_url() -> Route {
    let mut route = Route::parse(&fragment());
    let is_presigned = |place: &&OpenTarget| {
        Address::parse(&place.location).is_ok_and(|address| address.is_presigned())
    };
    if let Some(place) = route.place.as_ref().filter(is_presigned) {
        route.place = with_secret_store(|vault| {
            vault.admit(
                &OpenRequest::new(&place.location, ConnectionSettings::default()),
                now_ms(),
            )
        })
        .ok();
        replace_url(&route);
    }
    let remembered = window()
        .history()
        .and_then(|history| history.state())
        .ok()
        .and_then(|state| state.as_string());
    route
        .place
        .iter()
        .for_each(|place| with_secret_store(|vault| vault.choose(place, remembered.as_deref())));
    remember_connection(None);
    route
}

fn replace_url(route: &Route) {
    remember_connection(Some(&route.fragment()));
}

/// A link does not say which of several connections to a store is meant, so the history's entry does.
fn remember_connection(url: Option<&str>) {
    let id = with_secret_store(|vault| vault.current().map_or(JsValue::NULL, JsValue::from));
    window()
        .history()
        .and_then(|history| history.replace_state_with_url(&id, "", url))
        .unwrap_or_default();
}
