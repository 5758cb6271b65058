//! Fetches manifests for the helpers. The last ones are kept, so that a filter need not fetch them
//! again.

use std::cell::RefCell;

use icesonde_client::Connection;
use icesonde_client::platform::WantedBytes;
use icesonde_core::Result;
use icesonde_core::cache::{Cache, Capacity};
use icesonde_protocol::message::SessionId;
use js_sys::Uint8Array;

use super::helpers;
use crate::net::{JsBytes, read_file};

const CACHE_BYTES: usize = 128 << 20;

thread_local! {
    /// Each manifest's bytes, by its session and its location.
    static CACHE: RefCell<Cache<(SessionId, String), JsBytes>> =
        RefCell::new(Cache::new(Capacity::weight(CACHE_BYTES)));
}

/// How one read of a manifest uses the cache.
#[derive(Clone, Copy, PartialEq)]
pub enum CacheUse {
    /// A first read never takes from the cache, so a file that was damaged is always fetched anew.
    Fill,
    /// A repeat never adds to the cache. Otherwise a pass over more than the cache holds would push
    /// out each manifest just before its turn.
    Read,
}

/// Has a helper do the encoded `task` on a manifest, and returns the helper's encoded result.
pub async fn fetch_and_decode(
    session: SessionId,
    connection: &Connection,
    location: &str,
    task: Vec<u8>,
    cache_use: CacheUse,
) -> Result<Uint8Array> {
    let key = (session, location.to_owned());
    let cached = CACHE.with_borrow_mut(|cache| cache.get(&key).cloned());
    let file = match (cached, cache_use) {
        (Some(file), CacheUse::Read) => file,
        _ => {
            read_file(connection, location, WantedBytes::Bulk)
                .await?
                .bytes
        }
    };

    let copy = file.joined();
    if cache_use == CacheUse::Fill {
        CACHE.with_borrow_mut(|cache| cache.put(key, file, copy.length() as usize));
    }
    helpers::decode(location, task, copy).await
}

/// Drops the cached manifests of a session.
pub fn forget(session: SessionId) {
    CACHE.with_borrow_mut(|cache| cache.remove_where(|(owner, _)| *owner == session));
}
