//! Manifests on their way to a helper. The last ones are kept, so that a filter need not fetch them again.

use std::cell::RefCell;

use icesonde_client::Connection;
use icesonde_client::platform::WantedBytes;
use icesonde_core::Result;
use icesonde_core::cache::Cache;
use icesonde_protocol::message::SessionId;
use js_sys::Uint8Array;

use super::helpers;
use crate::net;
use crate::net::JsBytes;

const CACHE_BYTES: usize = 128 << 20;

thread_local! {
    static CACHE: RefCell<Cache<(SessionId, String), JsBytes>> = RefCell::new(Cache::new(icesonde_core::cache::Capacity::weight(CACHE_BYTES)));
}

/// The helper's encoded result. Only a repeat uses the cache, so a file that was damaged is always fetched anew.
pub async fn decoded(
    session: SessionId,
    connection: &Connection,
    location: &str,
    task: Vec<u8>,
    is_repeat: bool,
) -> Result<Uint8Array> {
    let key = (session, location.to_owned());
    let file = match CACHE.with_borrow_mut(|cache| cache.get(&key).filter(|_| is_repeat).cloned()) {
        Some(file) => file,
        None => net::read(connection, location, WantedBytes::Bulk).await?.1,
    };
    let copy = file.joined();
    // A pass over more than the cache holds would otherwise push out each manifest just before its turn.
    if !is_repeat {
        CACHE.with_borrow_mut(|cache| cache.put(key, file, copy.length() as usize));
    }
    helpers::decode(location, task, copy).await
}

pub fn forget(session: SessionId) {
    CACHE.with_borrow_mut(|cache| cache.forget(|(own, _)| *own == session));
}
