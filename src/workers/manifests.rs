//! Fetches manifests for the decoders. The last ones are kept, so that a filter need not fetch them
//! again.

use std::cell::RefCell;

use icesonde_core::Result;
use icesonde_core::cache::{Cache, Capacity};
use icesonde_protocol::message::SessionId;

use super::decoders::{self, Decoded};
use super::sessions;
use crate::net::{FileBytes, JsBytes};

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

/// Has a decoder do the encoded `task` on a manifest, and returns the decoder's encoded result.
/// `read` is awaited unless the cache will do.
pub async fn fetch_and_decode(
    session: SessionId,
    location: &str,
    task: Vec<u8>,
    cache_use: CacheUse,
    read: impl Future<Output = Result<FileBytes>>,
) -> Result<JsBytes> {
    let key = (session, location.to_owned());
    let cached = CACHE.with_borrow_mut(|cache| cache.get(&key).cloned());
    let file = match (cached, cache_use) {
        (Some(file), CacheUse::Read) => file.copied(),
        _ => read.await?.bytes,
    };

    let Decoded { result, file } = decoders::decode(location, task, file).await?;
    // The session may have been closed meanwhile.
    if cache_use == CacheUse::Fill && sessions::connection(session).is_ok() {
        let size = file.size() as usize;
        CACHE.with_borrow_mut(|cache| cache.put(key, file, size));
    }
    Ok(result)
}

/// Drops the cached manifests of a session.
pub fn forget(session: SessionId) {
    CACHE.with_borrow_mut(|cache| cache.remove_where(|(owner, _)| *owner == session));
}
