//! A browser for tests, which answers each request from a closure and never waits.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use futures::executor::block_on;
use icesonde_client::platform::{
    AddressSpace, FetchError, HttpRequest, HttpResponse, LocalFiles, OutageNotice, WantedBytes,
};
use icesonde_client::response::ResponseHead;
use icesonde_client::{
    Address, CatalogClient, Connection, ConnectionSettings, OpenRequest, Opened, Platform,
    open_location,
};
use icesonde_core::{Problem, Result};

/// 2026-03-01 12:00 UTC.
pub const NOW_MS: i64 = 1_772_366_400_000;

/// The status by which a server has a request stall.
pub const STALL: u16 = 1;

type Server = dyn Fn(&HttpRequest) -> Option<(u16, String)>;

/// A page at `https://site.example/app/`, whose user agrees to nothing. `None` from its server is
/// no answer.
pub struct FakePlatform {
    server: Box<Server>,
    pub urls: RefCell<Vec<String>>,
    pub requests: RefCell<Vec<HttpRequest>>,
    pub paused_ms: Cell<u32>,
    /// Whether there is a user to tell of an outage.
    pub has_user: Cell<bool>,
    /// Each outage that was reported, after the milliseconds that had been paused by then.
    pub outages: RefCell<Vec<(u32, String)>>,
    /// The headers of every reply.
    pub head: RefCell<ResponseHead>,
}

impl FakePlatform {
    pub fn new(server: impl Fn(&HttpRequest) -> Option<(u16, String)> + 'static) -> Rc<Self> {
        Rc::new(Self {
            server: Box::new(server),
            urls: RefCell::default(),
            requests: RefCell::default(),
            paused_ms: Cell::new(0),
            has_user: Cell::new(false),
            outages: RefCell::default(),
            head: RefCell::default(),
        })
    }

    /// Opens a connection at the address `opened`, and reads `location` through it.
    pub fn read(
        self: &Rc<Self>,
        opened: &str,
        settings: &ConnectionSettings,
        location: &str,
    ) -> Result<()> {
        read(&*self.connect(opened, settings)?, location)
    }

    pub fn connect(
        self: &Rc<Self>,
        opened: &str,
        settings: &ConnectionSettings,
    ) -> Result<Rc<Connection>> {
        let address = Address::parse(opened)?;
        block_on(Connection::new(
            self.clone(),
            &address,
            &settings.cleaned()?,
        ))
    }

    /// Opens the REST catalog at `https://c.example`, unless the settings name another.
    pub fn catalog(self: &Rc<Self>, pairs: &[(&str, &str)]) -> Result<Rc<CatalogClient>> {
        let settings = settings(&[("uri", "https://c.example")]).merged(&settings(pairs));
        match block_on(open_location(
            self.clone(),
            &OpenRequest::new("", settings),
            None,
        ))? {
            Opened::Catalog { catalog, .. } => Ok(catalog),
            Opened::Data { .. } => panic!("it is no catalog"),
        }
    }

    pub fn last_request(&self) -> HttpRequest {
        self.requests.borrow().last().unwrap().clone()
    }
}

pub fn settings(pairs: &[(&str, &str)]) -> ConnectionSettings {
    let mut settings = ConnectionSettings::default();
    for (name, value) in pairs {
        settings.set(name, value);
    }
    settings
}

#[async_trait(?Send)]
impl Platform for FakePlatform {
    fn site_url(&self) -> String {
        "https://site.example/app/".into()
    }

    fn now_ms(&self) -> i64 {
        NOW_MS
    }

    async fn pause(&self, ms: u32) {
        self.paused_ms.set(self.paused_ms.get() + ms);
    }

    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError> {
        self.urls.borrow_mut().push(request.url.clone());
        self.requests.borrow_mut().push(request.clone());
        let (status, body) = (self.server)(request).ok_or(FetchError::NoAnswer)?;
        if status == STALL {
            return Err(FetchError::Stalled(request.silence_seconds.unwrap()));
        }
        Ok(HttpResponse {
            head: ResponseHead {
                status,
                ..self.head.borrow().clone()
            },
            body: Box::new(body.into_bytes()),
            file_size: None,
        })
    }

    fn report_outage(&self, reason: &str) -> Option<OutageNotice> {
        self.outages
            .borrow_mut()
            .push((self.paused_ms.get(), reason.to_owned()));
        self.has_user.get().then(|| Box::new(()) as OutageNotice)
    }

    async fn is_image(&self, _: &str) -> bool {
        false
    }

    async fn lacks_permission(&self, space: AddressSpace) -> bool {
        space == AddressSpace::Local
    }

    async fn new_secrets(&self, _: &ConnectionSettings, _: &Problem) -> Option<ConnectionSettings> {
        None
    }

    async fn may_fetch_from(&self, _: &str) -> bool {
        false
    }

    async fn is_site_signer(&self, _: &str) -> bool {
        false
    }

    fn local_files(&self, _: &str) -> Result<Rc<dyn LocalFiles>> {
        Err(Problem::cancelled())
    }
}

pub fn read(connection: &Connection, location: &str) -> Result<()> {
    block_on(connection.read(location, WantedBytes::Whole))?;
    Ok(())
}

/// Gives a request's header, or nothing if it has none of that name.
pub fn header<'a>(request: &'a HttpRequest, name: &str) -> &'a str {
    let found = request
        .headers
        .iter()
        .find(|(given, _)| given.eq_ignore_ascii_case(name));
    found.map_or("", |(_, value)| value)
}

/// Connects to the files of the catalog's table `db.t`.
pub fn table_connection(catalog: &CatalogClient) -> Result<Rc<Connection>> {
    block_on(catalog.connection(Some(&["db".into(), "t".into()])))
}
