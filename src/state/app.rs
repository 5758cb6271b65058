//! What is open, as the URL says, and the secrets that the URL leaves out.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use icesonde_access::{Address, S3Options, Scheme, local_entrances, local_sources};
use icesonde_present::names::Known;
use icesonde_present::route::{Auth, Place, Route};
use icesonde_protocol::cell::Link;
use icesonde_protocol::scan::DEFAULT_BUDGET_BYTES;
use icesonde_storage::{Cause, Problem, Result};
use leptos::prelude::*;

use crate::net::Store;
use crate::net::local::LocalFolder;
use crate::session::Session;
use crate::sources::{self, Source};
use crate::state::Task;

pub const DEMO_TABLES: [&str; 3] = ["demo://sales/orders", "demo://sales/customers", "demo://logs/clicks"];

#[derive(Clone)]
pub enum Opening {
    Nothing,
    /// The link's author used a secret that this tab does not have.
    NeedsSecret(Auth),
    Busy,
    Failed(Problem),
    Open(Arc<Session>),
}

/// In memory only. Keys are filed under their endpoint and region, so a link cannot send them elsewhere.
#[derive(Default)]
struct Secrets {
    keys: HashMap<(String, String), S3Options>,
    presigned: HashMap<String, Address>,
}

#[derive(Clone, Copy)]
pub struct App {
    pub route: RwSignal<Route>,
    pub opening: RwSignal<Opening>,
    /// The tables, or else the files, of the local folder.
    pub local_entrances: RwSignal<Vec<String>>,
    /// Fills the form for the next table, which is likely on the same store.
    pub last_typed: StoredValue<Option<Place>>,
    /// A scan that may read more bytes than this asks first.
    pub budget: RwSignal<u64>,
    /// Why the files that were last given to a query could not be taken.
    pub attach_problem: RwSignal<Option<Problem>>,
    secrets: StoredValue<Secrets>,
    reopen: Trigger,
    task: Task,
}

impl App {
    pub fn start() -> Self {
        let from_url = || Route::parse(&location().hash().unwrap_or_default());
        let app = Self {
            route: RwSignal::new(from_url()),
            opening: RwSignal::new(Opening::Nothing),
            local_entrances: RwSignal::default(),
            last_typed: StoredValue::default(),
            budget: RwSignal::new(DEFAULT_BUDGET_BYTES),
            attach_problem: RwSignal::default(),
            secrets: StoredValue::default(),
            reopen: Trigger::new(),
            task: Task::new(),
        };
        window_event_listener(leptos::ev::hashchange, move |_| {
            if app.route.with_untracked(|route| *route != from_url()) {
                app.route.set(from_url());
            }
        });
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

    pub fn link_href(self, link: Link) -> String {
        self.href(|route| match link {
            Link::Metadata(location) => route.follow(Link::Metadata(Address::text_for(&location))),
            other => route.follow(other),
        })
    }

    pub fn go(self, change: impl FnOnce(&mut Route)) {
        self.route.update(change);
        location().set_hash(&self.route.with_untracked(Route::fragment)).unwrap_or_default();
    }

    /// Keeps the view and the pin if the URL already names this place, as after a reload.
    pub fn open(self, address: &Address, options: &S3Options) {
        let mut place = Place { location: address.public_text(), ..Place::default() };
        if address.scheme == Scheme::S3 {
            (place.endpoint, place.region) = match options.public_settings() {
                Ok(settings) => settings,
                Err(problem) => return self.fail(problem),
            };
            place.path_style = options.path_style;
        }
        self.secrets.update_value(|secrets| {
            if address.is_presigned() {
                place.auth = Auth::Presigned;
                secrets.presigned.insert(place.location.clone(), address.clone());
            } else if address.scheme == Scheme::S3 && options.has_keys() {
                place.auth = Auth::Keys;
                secrets.keys.insert((place.endpoint.clone(), place.region.clone()), options.clone());
            }
        });
        self.last_typed.set_value(Some(place.clone()).filter(|place| place.auth != Auth::Presigned));
        self.visit(place);
    }

    pub fn open_local(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        self.opening.set(Opening::Busy);
        self.task.start(async move {
            let folder = match folder.await {
                Ok(folder) => folder,
                Err(problem) => return self.opening.set(Opening::Failed(problem)),
            };
            let entrances = local_entrances(folder.locations());
            let named = self.route.with_untracked(|route| Some(route.place.as_ref()?.location.clone()));
            let named = named.filter(|named| entrances.contains(named));
            folder.install();
            self.local_entrances.set(entrances.clone());
            match named.or(entrances.into_iter().next()) {
                Some(location) => self.visit(Place { location, ..Place::default() }),
                None => self.opening.set(Opening::Failed(nothing_to_read())),
            }
        });
    }

    /// Gives files to queries, and leaves the open table as it is.
    pub fn attach(self, folder: impl Future<Output = Result<LocalFolder>> + 'static) {
        let attach = async {
            let folder = Rc::new(folder.await?);
            let (found, store) = (local_sources(folder.locations()), Rc::new(Store::Local(folder.clone())));
            for (location, is_table) in &found {
                let folders = Vec::from_iter(location.split('/').skip(2).map(str::to_owned));
                let known = if *is_table { Known::table(&folders, location) } else { Known::files(location) };
                sources::remember(Source {
                    known,
                    address: Address::parse(location)?,
                    store: store.clone(),
                    is_table: *is_table,
                });
            }
            found.first().map(drop).ok_or_else(nothing_to_read)
        };
        wasm_bindgen_futures::spawn_local(async move { self.attach_problem.set(attach.await.err()) });
    }

    pub fn fail(self, problem: Problem) {
        self.task.cancel();
        self.opening.set(Opening::Failed(problem));
    }

    /// The keys that were entered for this place, if any.
    pub fn options_for(self, place: &Place) -> S3Options {
        let store = (place.endpoint.clone(), place.region.clone());
        let keys =
            self.secrets.with_value(|secrets| secrets.keys.get(&store).filter(|_| place.auth == Auth::Keys).cloned());
        S3Options { endpoint: store.0, region: store.1, path_style: place.path_style, ..keys.unwrap_or_default() }
    }

    fn visit(self, place: Place) {
        if self.route.with_untracked(|route| route.place.as_ref() == Some(&place)) {
            self.reopen.notify();
        } else {
            self.go(|route| *route = Route::opening(place));
        }
    }

    fn enter(self, place: Option<Place>) {
        self.task.cancel();
        let Some(place) = place else { return self.opening.set(Opening::Nothing) };
        let options = self.options_for(&place);
        let presigned = self.secrets.with_value(|secrets| secrets.presigned.get(&place.location).cloned());
        let address = match (place.auth, presigned) {
            (Auth::Presigned, Some(address)) => Ok(address),
            (Auth::Presigned, None) => return self.opening.set(Opening::NeedsSecret(place.auth)),
            (Auth::Keys, _) if !options.has_keys() => return self.opening.set(Opening::NeedsSecret(place.auth)),
            _ => Address::parse(&place.location),
        };
        self.opening.set(Opening::Busy);
        self.task.start(async move {
            let session = async { Session::open(&address?, &options).await }.await;
            self.opening.set(session.map(Arc::new).map_or_else(Opening::Failed, Opening::Open));
        });
    }
}

fn nothing_to_read() -> Problem {
    Problem::new(Cause::NotFound, "what was given holds no table metadata, and no Parquet, CSV or JSON Lines file")
        .remedy("Give a table's folder, which holds metadata/, or a file with one of those extensions.")
}
