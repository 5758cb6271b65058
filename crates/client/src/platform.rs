//! What the library needs of the browser.

use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::{ListedFile, Problem, Result};

use crate::s3::ListDepth;
use crate::settings::ConnectionSettings;

pub use crate::endpoint::AddressSpace;
pub use crate::http::{
    FetchError, FetchMode, HttpMethod, HttpRequest, HttpResponse, ResponseBody, WantedBytes,
};

#[async_trait(?Send)]
pub trait Platform {
    /// The URL of the page's own folder, ending in `/`.
    fn site(&self) -> String;

    fn now_ms(&self) -> i64;

    /// For at least this long, and up to half as long again, so that retries spread out.
    async fn pause(&self, ms: u32);

    /// One try. A failure's body is cut to a few kilobytes, and any other to its [`ResponseHead::window`].
    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError>;

    async fn is_image(&self, url: &str) -> bool;

    /// Whether the browser has a permission for this, and has not granted it.
    async fn lacks_permission(&self, space: AddressSpace) -> bool;

    /// Secrets to replace those of `stale`, which may take a while if the user must type them.
    async fn new_secrets(
        &self,
        stale: &ConnectionSettings,
        why: &Problem,
    ) -> Option<ConnectionSettings>;

    /// Whether the user agrees to unsigned requests to this origin.
    async fn may_fetch_from(&self, origin: &str) -> bool;

    /// Whether the site's settings name this signer.
    async fn is_site_signer(&self, url: &str) -> bool;

    /// The dropped or picked files among which `location` lies.
    fn folder(&self, location: &str) -> Result<Rc<dyn LocalFiles>>;
}

#[async_trait(?Send)]
pub trait LocalFiles {
    async fn read(&self, location: &str, want: &WantedBytes) -> Result<HttpResponse>;
    fn list(&self, folder: &str, depth: ListDepth) -> Vec<ListedFile>;
}
