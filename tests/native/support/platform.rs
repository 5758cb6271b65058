//! This is a platform whose every request goes to a [`Store`], and which never waits.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use chrono::DateTime;
use icesonde_client::platform::{
    AddressSpace, FetchError, HttpRequest, HttpResponse, LocalFiles, WantedBytes,
};
use icesonde_client::response::ResponseHead;
use icesonde_client::{ConnectionSettings, Platform};
use icesonde_core::{Problem, Result};

use super::store::{Response, Store, request_path};

/// This URL gives the store's folder as a web server does, with no listing.
pub const WEB: &str = "https://web.test";

/// A proxy stands between the platform and the store. It delivers the request by calling
/// [`Store::answer`], if at all.
type Proxy = dyn Fn(&HttpRequest, &Store) -> Response;

/// A test platform replaces the browser's network and clock.
pub struct TestPlatform {
    /// This answers every request, whatever its host.
    pub store: Store,
    /// These are the requests so far, in order and without their bodies.
    pub requests: RefCell<Vec<HttpRequest>>,
    proxy: RefCell<Option<Rc<Proxy>>>,
    /// This is the time of the platform and the store alike. With `None`, they tell the real time.
    pub fixed_now_ms: Cell<Option<i64>>,
}

/// Returns the settings of a connection to the store.
pub fn store_settings() -> ConnectionSettings {
    let properties = [
        ("s3.endpoint", "https://store.test"),
        ("s3.access-key-id", "key"),
        ("s3.secret-access-key", "secret"),
    ];
    ConnectionSettings::from_properties(super::owned(&properties))
}

impl TestPlatform {
    /// Returns a platform whose store serves the folder `root`.
    pub fn new(root: &Path) -> Rc<Self> {
        let store = Store {
            root: root.to_owned(),
        };
        Rc::new(Self {
            store,
            requests: RefCell::default(),
            proxy: RefCell::default(),
            fixed_now_ms: Cell::default(),
        })
    }

    /// Runs `work` with `proxy` before the store.
    pub fn with_proxy<T>(
        &self,
        proxy: impl Fn(&HttpRequest, &Store) -> Response + 'static,
        work: impl FnOnce() -> T,
    ) -> T {
        self.proxy.replace(Some(Rc::new(proxy)));
        let result = work();
        self.proxy.take();
        result
    }

    /// Returns each path requested so far that matches the regular expression, with repeats.
    pub fn requested_paths(&self, pattern: &str) -> Vec<String> {
        let pattern = regex::Regex::new(pattern).unwrap();
        self.requests
            .borrow()
            .iter()
            .map(request_path)
            .filter(|path| pattern.is_match(path))
            .collect()
    }
}

#[async_trait(?Send)]
impl Platform for TestPlatform {
    fn site_url(&self) -> String {
        "https://site.test/".into()
    }

    fn now_ms(&self) -> i64 {
        self.fixed_now_ms.get().unwrap_or_else(|| {
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_millis() as i64
        })
    }

    async fn pause(&self, _: u32) {}

    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError> {
        self.requests.borrow_mut().push(HttpRequest {
            body: None,
            ..request.clone()
        });
        let proxy = self.proxy.borrow().clone();
        let Response {
            status,
            mut headers,
            body,
        } = match proxy {
            Some(proxy) => proxy(request, &self.store),
            None => self.store.answer(request),
        };
        headers
            .entry("date")
            .or_insert_with(|| http_date(self.now_ms()));
        let head = ResponseHead::new(status, |name| headers.get(name).cloned());
        if head.is_failure() {
            return Ok(HttpResponse {
                head,
                body: Box::new(body),
                file_size: None,
            });
        } else if request.want == WantedBytes::Length {
            return Ok(HttpResponse {
                file_size: head.content_length,
                head,
                body: Box::new(Vec::new()),
            });
        }
        let window = head.window(if let WantedBytes::Range(range) = &request.want {
            Some(range)
        } else {
            None
        })?;
        let clamp = |position: u64| position.min(body.len() as u64) as usize;
        let kept = body[clamp(window.keep.start)..clamp(window.keep.end)].to_vec();
        Ok(HttpResponse {
            head,
            body: Box::new(kept),
            file_size: window.file_size,
        })
    }

    async fn is_image(&self, _: &str) -> bool {
        false
    }

    async fn lacks_permission(&self, _: AddressSpace) -> bool {
        false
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
        panic!("dropped files are tested in the browser")
    }
}

/// Formats milliseconds since the Unix epoch as the value of a `Date` header.
pub fn http_date(ms: i64) -> String {
    DateTime::from_timestamp_millis(ms)
        .unwrap()
        .format("%a, %d %b %Y %H:%M:%S GMT")
        .to_string()
}
