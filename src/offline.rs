//! Keeps the site in the browser, through `hosting/offline.js`. Only a secure page can.

use gloo_timers::future::TimeoutFuture;
use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::Cache;

use crate::net::log::traffic;
use crate::net::site;

/// The site's own files are fetched once none of the user's requests has ended for this long.
const QUIET_MS: u32 = 1500;
/// After this many waits they are fetched anyway.
const MAX_WAITS: usize = 10;

/// How much of the site works with no network.
#[derive(Clone, Copy, PartialEq)]
pub enum OfflineStatus {
    /// The browser does not let this page keep the site.
    Impossible,
    /// The service worker is not ready yet.
    NotYet,
    /// Everything is kept except the SQL worker.
    WithoutSql,
    /// The SQL worker is being downloaded.
    FetchingSql,
    /// The SQL worker could not be downloaded, but the rest is kept.
    SqlFailed,
    /// Everything is kept.
    Complete,
}

thread_local! {
    static STATUS: ArcRwSignal<OfflineStatus> = ArcRwSignal::new(OfflineStatus::NotYet);
}

/// Returns the signal that says how much of the site is kept.
pub fn offline_status() -> ArcRwSignal<OfflineStatus> {
    STATUS.with(Clone::clone)
}

/// Installs the service worker in the background.
pub fn start() {
    spawn_local(async {
        let status = install().await.unwrap_or(OfflineStatus::Impossible);
        offline_status().set(status);
    });
}

async fn install() -> Result<OfflineStatus, JsValue> {
    let workers = window().navigator().service_worker();
    // Each launch has an address of its own, for which a kept copy would never be used again.
    if workers.is_undefined() || site::launcher().is_some() {
        return Err(JsValue::UNDEFINED);
    }

    wait_for_quiet().await;
    JsFuture::from(workers.register(&site::versioned("offline.js"))).await?;
    JsFuture::from(workers.ready()?).await?;

    if is_sql_cached().await? {
        Ok(OfflineStatus::Complete)
    } else {
        Ok(OfflineStatus::WithoutSql)
    }
}

async fn wait_for_quiet() {
    let request_count = || traffic().get_untracked().requests;
    for _ in 0..MAX_WAITS {
        let before = request_count();
        TimeoutFuture::new(QUIET_MS).await;
        if request_count() == before {
            break;
        }
    }
}

/// Opens this release's cache, by the name that the service worker also uses.
async fn open_cache() -> Result<Cache, JsValue> {
    let name = format!("{} {}", site::url(), site::versioned(""));
    let cache = JsFuture::from(window().caches()?.open(&name)).await?;
    Ok(cache.unchecked_into())
}

fn sql_files() -> [String; 2] {
    ["sql.js", "sql_bg.wasm"].map(site::versioned)
}

async fn is_sql_cached() -> Result<bool, JsValue> {
    let cache = open_cache().await?;
    let [_, wasm_file] = sql_files();
    let response = JsFuture::from(cache.match_with_str(&wasm_file)).await?;
    Ok(response.is_truthy())
}

/// Adds the SQL worker to the kept files. It does nothing where the site cannot be kept.
pub fn keep_sql() {
    spawn_local(async {
        if cache_sql().await.is_err() {
            offline_status().set(OfflineStatus::SqlFailed);
        }
    });
}

async fn cache_sql() -> Result<(), JsValue> {
    let status = offline_status();
    while status.get_untracked() == OfflineStatus::NotYet {
        TimeoutFuture::new(QUIET_MS).await;
    }
    if !matches!(
        status.get_untracked(),
        OfflineStatus::WithoutSql | OfflineStatus::SqlFailed
    ) {
        return Ok(());
    }

    status.set(OfflineStatus::FetchingSql);
    if !is_sql_cached().await? {
        let files = Array::from_iter(sql_files().map(JsValue::from));
        JsFuture::from(open_cache().await?.add_all_with_str_sequence(&files)).await?;
    }
    status.set(OfflineStatus::Complete);
    Ok(())
}
