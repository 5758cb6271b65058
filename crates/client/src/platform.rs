//! What this crate needs of the browser.

use std::any::Any;
use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::{ListedFile, Problem, Result};

pub use crate::endpoint::AddressSpace;
pub use crate::http::{
    FetchError, FetchMode, HttpMethod, HttpRequest, HttpResponse, MAX_SILENCE_SECONDS,
    ResponseBody, WantedBytes, stall_problem,
};
use crate::launcher::Launcher;
use crate::settings::ConnectionSettings;
use crate::store_request::ListDepth;

/// The platform's hold on its notice of an outage.
pub type OutageNotice = Box<dyn Any>;

/// The browser and its user, as this crate sees them. Native tests bring their own.
#[async_trait(?Send)]
pub trait Platform {
    /// Gives the URL of the page's own folder, which ends in `/`.
    fn site_url(&self) -> String;

    /// Gives what the launcher says of itself, or `None` if no launcher serves the page.
    fn launcher(&self) -> Option<Launcher> {
        None
    }

    /// Gives the time by this computer's clock, in milliseconds since 1970.
    fn now_ms(&self) -> i64;

    /// Waits for at least this long, and up to half as long again, so that retries spread out.
    async fn pause(&self, ms: u32);

    /// Sends a request once. The body of a failure is cut to a few kilobytes, and any other to its
    /// [window](crate::response::ResponseHead::window).
    async fn send(&self, request: &HttpRequest) -> std::result::Result<HttpResponse, FetchError>;

    /// Tells the user that requests keep failing, until the result is dropped. It gives `None` if
    /// there is no user, and then no work waits for the server to come back.
    fn report_outage(&self, _reason: &str) -> Option<OutageNotice> {
        None
    }

    /// Whether the URL loads as an image, which a page can find out without CORS.
    async fn is_image(&self, url: &str) -> bool;

    /// Whether the browser has a permission for reaching this network, and has not granted it.
    async fn lacks_permission(&self, space: AddressSpace) -> bool;

    /// Gets secrets to replace those of `stale`, which may take a while if the user must type them.
    /// It gives `None` if there are none to be had.
    async fn new_secrets(
        &self,
        stale: &ConnectionSettings,
        why: &Problem,
    ) -> Option<ConnectionSettings>;

    /// Whether the user agrees to unsigned requests to this origin.
    async fn may_fetch_from(&self, origin: &str) -> bool;

    /// Whether the site's own settings name the signer at this URL.
    async fn is_site_signer(&self, url: &str) -> bool;

    /// Gives the dropped or picked files among which `location` lies, or an error if the page does
    /// not hold them.
    fn local_files(&self, location: &str) -> Result<Rc<dyn LocalFiles>>;
}

/// Files on this computer that the user has dropped or picked.
#[async_trait(?Send)]
pub trait LocalFiles {
    /// Reads the wanted bytes of a file, and gives them as a successful response.
    async fn read(&self, location: &str, want: &WantedBytes) -> Result<HttpResponse>;
    /// Lists the files in `folder`, by their paths below it.
    fn list(&self, folder: &str, depth: ListDepth) -> Vec<ListedFile>;
}
