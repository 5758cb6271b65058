//! Every read of a table's files goes through here.

mod http;
pub mod local;
mod queue;
mod storage;

use std::ops::Range;
use std::rc::Rc;

use gloo_timers::future::TimeoutFuture;
use icesonde_access::{Address, Connection, Depth, ListPage, S3Options};
use icesonde_protocol::message::{Fetch, Fetched};
use icesonde_storage::{Cause, Listed, Problem, Result};
use js_sys::Uint8Array;
use leptos::prelude::document;
pub use queue::traffic;
pub use storage::PageStorage;

use crate::net::http::{Reply, Want};
use crate::net::local::LocalFolder;
use crate::net::queue::Priority;
use crate::now_ms;

/// The waits before a second and a third try, each stretched by up to a half at random.
const BACK_OFF_MS: [f64; 2] = [150.0, 600.0];
const MAX_LISTED: usize = 1_000_000;

pub enum Store {
    Remote(Connection),
    Local(Rc<LocalFolder>),
}

impl Store {
    pub fn new(address: &Address, options: &S3Options) -> Result<Self> {
        let page = document().base_uri().ok().flatten().unwrap_or_default();
        let site = web_sys::Url::new_with_base(".", &page).map(|url| url.href()).unwrap_or_default();
        match Connection::new(address, options, &site)? {
            Some(connection) => Ok(Self::Remote(connection)),
            None => local::holding(&address.location).map(Self::Local),
        }
    }

    /// For `Fetch::Decoded`, the whole file: decoding is the caller's.
    pub async fn fetch(&self, location: &str, what: &Fetch) -> Result<(Fetched, Uint8Array)> {
        let connection = match self {
            Self::Remote(connection) => connection,
            Self::Local(folder) => return folder.fetch(location, what).await,
        };
        let url = || connection.url(location, now_ms());
        let reply = match what {
            Fetch::Whole => get(url, Want::Whole, Priority::Foreground).await,
            Fetch::Decoded { .. } => get(url, Want::Whole, Priority::Bulk).await,
            Fetch::Range(range) => get(url, Want::Range(range.clone()), Priority::Foreground).await,
            Fetch::Size => size(url).await,
            Fetch::List | Fetch::ListAll => {
                let depth = if *what == Fetch::List { Depth::Direct } else { Depth::All };
                let listed =
                    list(connection, location, depth).await.map_err(|problem| connection.explain(location, problem))?;
                return Ok((Fetched { listed, file_size: None }, Uint8Array::new_with_length(0)));
            }
        };
        let Reply { file_size, bytes } = reply.map_err(|problem| connection.explain(location, problem))?;
        Ok((Fetched { file_size, listed: Vec::new() }, bytes))
    }
}

/// Each try is signed as it leaves the queue, so a URL cannot expire while it waits.
async fn get(url: impl Fn() -> Result<String>, want: Want, priority: Priority) -> Result<Reply> {
    let mut waits = BACK_OFF_MS.iter();
    loop {
        let turn = queue::turn(priority).await;
        let result = http::get(&url()?, &want).await;
        drop(turn);
        match (result, waits.next()) {
            (Err(failure), Some(wait)) if failure.may_pass => {
                TimeoutFuture::new((wait * (1.0 + js_sys::Math::random() / 2.0)) as u32).await;
            }
            (result, _) => return result.map_err(|failure| failure.problem),
        }
    }
}

/// A presigned URL refuses HEAD. Where CORS hides `Content-Range`, a plain GET is dropped after its headers.
async fn size(url: impl Fn() -> Result<String>) -> Result<Reply> {
    let first_byte = get(&url, Want::Range(Range { start: 0, end: 1 }), Priority::Foreground).await?;
    if first_byte.file_size.is_some() { Ok(first_byte) } else { get(url, Want::Length, Priority::Foreground).await }
}

async fn list(connection: &Connection, folder: &str, depth: Depth) -> Result<Vec<Listed>> {
    let (mut files, mut token) = (Vec::new(), None::<String>);
    for _ in 0..MAX_LISTED / 1000 {
        let url = || connection.list_url(folder, depth, token.as_deref(), now_ms());
        let page = ListPage::parse(&get(url, Want::Whole, Priority::Foreground).await?.bytes.to_vec(), folder)?;
        files.extend(page.files);
        token = page.next_token;
        if token.is_none() {
            return Ok(files);
        }
    }
    Err(Problem::new(Cause::NotListable, "its listing is past the limit of 1,000 pages"))
}
